"""A Gymnasium environment as a black box."""

import inspect
import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from enum import EnumType
from functools import cached_property
from typing import Any, TypeGuard

from gymnasium import spaces

from learners.environments.description import describe_all, settings_of
from learners.environments.environment import (
    ASSUMED_STATES,
    Environment,
    Label,
    StepAnswer,
    Structure,
)
from learners.environments.index import freeze
from learners.environments.spaces import MAX_STATES, discrete_points, points, size
from learners.environments.wrappers import require_single_env, wrapper_names
from type2 import Error, InvalidInput
from type2.errors import brief, raised
from type2.rationals import natural

_EXTRAS = ("info", "terminated")


class Simulator(Environment):
    """A Gymnasium environment, seen through ``reset`` and ``step``.

    ``learn`` needs finitely many states and actions; ``evaluate`` does not.

    Args:
        env: A single Gymnasium environment.
        label: A function from a ``Transition`` to its letter.
        state: A function from an observation to a hashable state. It is also given ``info`` and
            ``terminated`` if it has parameters of those names.
        states: A bound on the number of states, where the observation space gives none.
        actions: A list of actions, or a function or mapping from a state to one. By default
            they are those of a discrete action space.
        after_end: The letter that repeats for ever after ``terminated``.
        structure: States what can happen. ``structure(state, action)`` returns ``(kind,
            outcomes)``, with a list of ``(next_state, reward, terminated)``. Pairs of one kind draw
            the same position in their lists with the same unknown chances, so ``learn`` pools
            their steps.

    Raises:
        InvalidInput: ``env`` is no single Gymnasium environment, or an option is malformed.

    Example:
        >>> import gymnasium, learners
        >>> lake = learners.Simulator(gymnasium.make("FrozenLake-v1"), lambda step: step.reward)
        >>> lake.state_count, lake.actions(0)
        (16, (0, 1, 2, 3))
    """

    def __init__(
        self,
        env: Any,
        label: Label,
        *,
        state: Callable[..., Any] | None = None,
        states: int | None = None,
        actions: Any = None,
        after_end: Any = None,
        structure: Structure | None = None,
    ) -> None:
        super().__init__(label, after_end, structure=structure)
        require_single_env(env)
        if state is not None and not callable(state):
            raise InvalidInput(
                f"state={brief(state)} is not a function. Give one of the observation."
            )
        self.env = env
        self.observes_state = state is None
        self._state = state
        self._extras = _extras_of(state)
        self._actions = action_lister(env.action_space, actions)
        self.has_fixed_actions = not (_is_function(actions) or isinstance(actions, Mapping))
        self._stated = None if states is None else natural("states", states, least=1)

    @cached_property
    def state_count(self) -> int:  # type: ignore[override]
        """Learning needs it and rollouts do not, so what cannot be counted is refused only here."""
        return self._count_states(self._stated)

    @cached_property
    def countable(self) -> bool:  # type: ignore[override]
        try:
            return self.state_count > 0
        except InvalidInput:
            return False

    def reset(self, *, seed: int | None = None) -> tuple[Any, dict[str, Any]]:
        return self.env.reset(seed=seed)

    def step(self, action: Any) -> StepAnswer:
        return self.env.step(action)

    def close(self) -> None:
        self.env.close()

    def state(self, observation: Any, info: dict[str, Any], terminated: bool = False) -> Any:
        if self._state is None:
            return freeze(observation)
        extras: dict[str, Any] = {}
        for name in self._extras:
            extras[name] = info if name == "info" else terminated
        try:
            state = freeze(self._state(observation, **extras))
            hash(state)
        except Exception as error:
            raise raised("state=", error, f"on the observation {brief(observation)}") from error
        return state

    def actions(self, state: Any) -> Sequence[Any]:
        if self._actions is None:
            raise _unlisted(self.env.action_space)
        try:
            return tuple(self._actions(state))
        except Exception as error:
            raise raised("actions=", error, f"in state {brief(state)}") from error

    def fingerprint(self) -> Hashable:
        inner = getattr(self.env, "unwrapped", self.env)
        traits = {
            "class": type(inner).__name__,
            "wrappers": wrapper_names(self.env),
            "observation space": self._observation_space,
            "action space": self.env.action_space,
            "use of state=": not self.observes_state,
            "bound on states": self.state_count,
        }
        return "Simulator", describe_all(traits | settings_of(inner))

    def listed_states(self) -> list[Hashable] | None:
        table = getattr(self._actions, "__self__", None)
        if isinstance(table, Mapping):
            return list(table)
        states = []
        for observation in points(self._observation_space) or ():
            with suppress(Error):  # It may never occur, or state= may need its info.
                states.append(self.state(observation, {}))
        return states or None

    @property
    def underlying(self) -> Any:
        return self.env

    @property
    def _observation_space(self) -> Any:
        return getattr(self.env, "observation_space", None)

    def __repr__(self) -> str:
        return f"<Simulator of {self.env}>"

    def _count_states(self, stated: int | None) -> int:
        space = self._observation_space
        observations = size(space)
        if self._state is None and observations == math.inf:
            raise InvalidInput(
                f"The observations, {brief(space)}, are continuous or cannot be counted, and the "
                "bounds need finitely many states. Give state=, a function from an observation to "
                "a hashable state."
            )
        if stated is not None:
            return min(stated, MAX_STATES)
        if "terminated" in self._extras:
            observations *= 2
        if self._state is not None and ("info" in self._extras or observations > MAX_STATES):
            return ASSUMED_STATES
        if observations > MAX_STATES:
            raise InvalidInput(
                f"The observation space {brief(space)} has more than 2**64 points. Give states=, "
                "a bound on how many can occur, or state=, a function to a smaller state."
            )
        return int(observations)


def _extras_of(state: Callable[..., Any] | None) -> list[str]:
    try:
        parameters = list(inspect.signature(state).parameters) if state else []
    except ValueError:  # Built-ins such as int and tuple have no signature.
        parameters = []
    return [name for name in parameters[1:] if name in _EXTRAS]


def action_lister(space: Any, actions: Any) -> Callable[[Any], Iterable[Any]] | None:
    if _is_function(actions):
        return actions
    if isinstance(actions, Mapping):
        return actions.__getitem__
    if actions is None and isinstance(space, spaces.Discrete):
        actions = discrete_points(space)
    if actions is None:  # A policy that is only evaluated needs no list.
        return None
    if not isinstance(actions, Iterable):
        raise _unlisted(actions)
    listed = tuple(actions)
    return lambda _: listed


def _is_function(actions: Any) -> TypeGuard[Callable[[Any], Iterable[Any]]]:
    """An enum can be called too, but stands for its members."""
    return callable(actions) and not isinstance(actions, EnumType)


def _unlisted(actions: Any) -> InvalidInput:
    return InvalidInput(
        f"The actions {brief(actions)} cannot be listed. Give actions=, a finite list of them or "
        "a function from a state to such a list."
    )
