"""Start states from a file, as the user's own objects, since ``structure=`` is called on them."""

import dataclasses
from collections.abc import Iterator
from enum import Enum
from functools import partial
from typing import Any

from learners.environments.environment import offered_actions
from learners.environments.index import RESET, StandIn, holds
from learners.environments.replay import ReplayGuard
from learners.learning.samplers import Sampler
from learners.storage.classes import using_classes
from learners.storage.decoding import decode
from learners.storage.encoding import encode
from type2 import InvalidInput
from type2.errors import brief

_MOST_RESETS = 1000


def restore_starts(sampler: Sampler) -> None:
    """Put real objects in place of stand-ins. The lists then do so for all the other states.

    The classes are taken from new starts. Those are never counted, however they turn out.
    """
    env = sampler.env
    index = sampler.index
    starts = (index.states[state] for pair, state, _ in index.outcomes if pair == RESET)
    loaded = [state for state in starts if holds(state, StandIn)]
    if not loaded:
        return
    guard = ReplayGuard(env)
    classes: set[type] = set()
    for resets in range(_MOST_RESETS):
        start = env.state(*guard.reset(None if resets else sampler.fresh_seed()))
        if (shown := set(_classes_in(start))) <= classes:
            continue
        classes |= shown
        with using_classes([kind for kind in classes if not issubclass(kind, StandIn)]):
            loaded = [decode(encode(state, "state")) for state in loaded]
        if not any(map(_has_stand_in, loaded)):
            for state in loaded:
                index.live_state(state, partial(offered_actions, env))
            return
    raise InvalidInput(
        f"structure= needs your own objects, but the start {brief(max(loaded, key=_has_stand_in))} "
        "is a stand-in from a file. Give experience=learners.Experience.load(path, classes=[...]), "
        "with the classes in your states, and give any checkpoint= a new name."
    )


def _has_stand_in(value: Any) -> bool:
    return any(issubclass(kind, StandIn) for kind in _classes_in(value))


def _classes_in(value: Any) -> Iterator[type]:
    """Those of its dataclasses, enums, named tuples and stand-ins."""
    parts: Any = ()
    if isinstance(value, StandIn | Enum):
        yield type(value)
    elif dataclasses.is_dataclass(value):
        yield type(value)
        parts = [getattr(value, field.name, None) for field in dataclasses.fields(value)]
    elif isinstance(value, tuple | frozenset):
        if hasattr(value, "_fields"):
            yield type(value)
        parts = value
    for part in parts:
        yield from _classes_in(part)
