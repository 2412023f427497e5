"""Calling the user's ``structure``, and reading what it lists for one pair."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Set
from typing import Any, NamedTuple

import numpy as np

from learners.environments.environment import PLAIN, Environment
from learners.environments.index import Transition, equal, freeze
from type2 import Error, InvalidInput, ProgramError
from type2.errors import brief, raised

_SEQUENCES = tuple, list
_ROUNDING = 1e-6  # Relative. It allows for a float32.


class Entry(NamedTuple):
    """One position in a pair's list, with what the label makes of it."""

    step: Transition
    letter: Hashable
    tail: Hashable  # If the step ends the episode.


class _AbsentInfo(Mapping[str, Any]):
    """Notes that it was read. An empty dict would let ``info.get`` give a wrong letter unseen."""

    was_read = False

    def __getitem__(self, key: str) -> Any:
        self.was_read = True
        raise KeyError(key)

    def __iter__(self) -> Iterator[str]:
        self.was_read = True
        return iter(())

    def __len__(self) -> int:
        self.was_read = True
        return 0

    def __getattr__(self, name: str) -> Any:
        self.was_read = True  # As for `copy`, which a dict has.
        raise AttributeError(name)


def read_structure(env: Environment, state: Hashable, action: Any) -> tuple[Hashable, list[Entry]]:
    """The kind of a pair, and its list."""
    assert env.structure is not None
    try:
        answer = env.structure(state, action)
        is_pair = isinstance(answer, _SEQUENCES) and len(answer) == 2
        rows = list(answer[1]) if is_pair and _is_ordered(answer[1]) else None
    except Exception as error:
        raise raised("structure=", error, _where(state, action)) from error
    if not rows:
        raise ProgramError(
            f"structure= returned {brief(answer)} {_where(state, action)}. Return (kind, "
            "outcomes), with a list of at least one (next_state, reward, terminated)."
        )
    kind = _hashable(answer[0], "kind", state, action)
    info = _AbsentInfo()
    try:
        entries = [_entry(env, state, action, row, info) for row in rows]
    except Error:
        if not info.was_read:
            raise
    if info.was_read:
        raise InvalidInput(
            "The label reads `info`, which structure= cannot give for a step that was never taken. "
            "Compute the letter from the state, action, reward, next_state and terminated, or "
            "leave structure= out."
        )
    return kind, entries


def is_near(one: Any, other: Any) -> bool:
    """Whether two rewards are equal, or are numbers or vectors that differ only by rounding."""
    if equal(one, other):
        return True
    try:
        first, second = (np.asarray(reward, np.float64) for reward in (one, other))
    except (ArithmeticError, TypeError, ValueError):
        return False
    return first.shape == second.shape and np.allclose(first, second, _ROUNDING, _ROUNDING**2, True)


def _entry(env: Environment, state: Hashable, action: Any, row: Any, info: Any) -> Entry:
    if not (isinstance(row, _SEQUENCES) and len(row) == 3 and _is_truth_value(row[2])):
        raise ProgramError(
            f"structure= listed {brief(row)} {_where(state, action)}. Give each outcome as "
            "(next_state, reward, terminated), with True or False last, and no probability."
        )
    following = _hashable(row[0], "next state", state, action)
    step = Transition(state, action, row[1], following, bool(row[2]), info)
    tail = env.tail(following, info, step.reward) if step.terminated else None
    return Entry(step, env.letter(step), tail)


def _is_ordered(rows: Any) -> bool:
    return isinstance(rows, Iterable) and not isinstance(rows, Set | Mapping | str)


def _is_truth_value(value: Any) -> bool:
    return isinstance(value, int | np.bool_ | np.integer) and value in (0, 1)


def _hashable(value: Any, role: str, state: Hashable, action: Any) -> Hashable:
    if type(value) in PLAIN:
        return value
    try:
        hash(frozen := freeze(value))
    except TypeError:
        raise ProgramError(
            f"structure= gave the {role} {brief(value)} {_where(state, action)}, which is not "
            "hashable. Use a number, a string or a tuple."
        ) from None
    return frozen


def _where(state: Hashable, action: Any) -> str:
    return f"for action {brief(action)} in state {brief(state)}"
