"""A numbering of an environment's states, actions and outcomes. It holds no probabilities."""

from __future__ import annotations

import bisect
import copy
from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from type2 import AssumptionViolated
from type2.errors import brief

RESET = 0  # Resetting is a pair too: its outcomes are the start states.


class Transition(NamedTuple):
    """What a label sees of one step.

    Args:
        state: The state before the step.
        action: The action, or None for the step that repeats after the episode has ended.
        reward: The environment's reward.
        next_state: The state after the step.
        terminated: Whether the episode has ended.
        info: The environment's ``info``.

    Example:
        >>> from learners import Transition
        >>> def label(step):
        ...     return {"goal"} if step.terminated and step.reward else set()
        >>> label(Transition(14, 2, 1.0, 15, True, {}))
        {'goal'}
    """

    state: Any
    action: Any
    reward: Any
    next_state: Any
    terminated: bool
    info: dict[str, Any]


class Outcome(NamedTuple):
    """One way that a (state, action) pair can turn out. ``letter`` is the label's raw result."""

    pair: int
    next_state: int
    letter: Hashable


class StandIn:
    """What a file gives back for an object of the user's own class. It equals that object."""

    class_name_: str  # The underscore leaves the plain names to the user's fields.


class StateIndex:
    """State s has the pairs ``first_pair[s]`` up to ``first_pair[s + 1]``; a final one has none."""

    def __init__(self) -> None:
        self.states: list[Hashable] = []
        self.numbers: dict[Hashable, int] = {}
        self.first_pair = [RESET + 1]
        self.actions: list[Any] = [None]  # By pair.
        self.tails: dict[int, Hashable] = {}  # The letter that each final state repeats.
        self.outcomes: dict[Outcome, int] = {}
        self.examples: list[Transition | None] = []  # By outcome.

    def copy(self) -> StateIndex:
        twin = StateIndex()
        vars(twin).update({name: copy.copy(part) for name, part in vars(self).items()})
        return twin

    def prefix(self, states: int, outcomes: int) -> StateIndex:
        """As it was when it had so many of each."""
        part = StateIndex()
        part.states = self.states[:states]
        part.numbers = {state: number for number, state in enumerate(part.states)}
        part.first_pair = self.first_pair[: states + 1]
        part.actions = self.actions[: part.first_pair[-1]]
        part.tails = {state: tail for state, tail in self.tails.items() if state < states}
        part.outcomes = dict(islice(self.outcomes.items(), outcomes))
        part.examples = self.examples[:outcomes]
        return part

    def met_part(self) -> StateIndex:
        """With only the states of its outcomes, numbered as they were met. Outcomes keep theirs."""
        part = StateIndex()

        def meet(state: int) -> int:
            if state in self.tails:
                return part.final_state(self.states[state], self.tails[state])
            return part.live_state(self.states[state], lambda _: self.actions_of(state))

        for (pair, following, letter), example in zip(self.outcomes, self.examples, strict=True):
            if pair != RESET:
                state = self.state_of(pair)
                pair += part.first_pair[meet(state)] - self.first_pair[state]
            part.outcome(Outcome(pair, meet(following), letter), example)
        return part

    def pairs(self, state: int) -> range:
        return range(self.first_pair[state], self.first_pair[state + 1])

    def state_of(self, pair: int) -> int:
        return bisect.bisect_right(self.first_pair, pair) - 1

    def actions_of(self, state: int) -> list[Any]:
        return self.actions[self.first_pair[state] : self.first_pair[state + 1]]

    def pair_of(self, state: int, action: Any) -> int | None:
        for pair in self.pairs(state):
            offered = self.actions[pair]
            if offered is action or equal(freeze(offered), freeze(action)):
                return pair
        return None

    def describe(self, pair: int) -> str:
        state = self.states[self.state_of(pair)]
        return f"Action {brief(self.actions[pair])} in state {brief(state)}"

    def live_state(self, state: Hashable, actions: Callable[[Any], Sequence[Any]]) -> int:
        number = self.numbers.get(state)
        if number is None:
            return self._add(state, actions(state))
        if number in self.tails:
            raise _both_live_and_final(state)
        if self.states[number] is not state and holds(self.states[number], StandIn):
            self._adopt(number, state, actions)
        return number

    def final_state(self, state: Hashable, tail: Hashable) -> int:
        number = self.numbers.get(state)
        if number is None:
            number = self._add(state, ())
            self.tails[number] = tail
        if number not in self.tails:
            raise _both_live_and_final(state)
        if self.tails[number] != tail:
            raise AssumptionViolated(
                f"After the episode ended in state {brief(state)}, the label gave both "
                f"{brief(self.tails[number])} and {brief(tail)}. Name the letter with after_end=."
            )
        return number

    def outcome(self, outcome: Outcome, example: Transition | None) -> int:
        if outcome not in self.outcomes:
            self.outcomes[outcome] = len(self.outcomes)
            self.examples.append(example)
        return self.outcomes[outcome]

    def _adopt(self, number: int, state: Hashable, actions: Callable[[Any], Sequence[Any]]) -> None:
        """The environment's own state and actions take the place of those from a file."""
        if holds(state, StandIn):
            return
        offered = actions(state)
        if not equal(freeze(list(offered)), freeze(self.actions_of(number))):
            raise AssumptionViolated(
                f"The experience was gathered with other actions in state {brief(state)}. Use the "
                "same ones, or leave experience= out."
            )
        self.states[number] = state
        self.actions[self.first_pair[number] : self.first_pair[number + 1]] = offered

    def _add(self, state: Hashable, actions: Sequence[Any]) -> int:
        self.numbers[state] = len(self.states)
        self.states.append(state)
        self.actions += actions
        self.first_pair.append(len(self.actions))
        return self.numbers[state]


def _both_live_and_final(state: Hashable) -> AssumptionViolated:
    return AssumptionViolated(
        f"The episode sometimes ends in state {brief(state)} and sometimes goes on from it, but "
        "`terminated` must depend only on the next state. If the number of steps ends it, that is "
        "a time limit: report it as `truncated` alone, or put that number in the state. If the "
        "observation is only a partial view, give a state= that returns all of it. Only if the "
        "action or chance ends it, give a Simulator state=lambda observation, terminated: "
        "(observation, terminated), and give an MDP a separate final state. With structure=, "
        "first check the `terminated` that it lists."
    )


def holds(value: Any, kind: Any) -> bool:
    """Whether a state is of this kind, or has such a part."""
    if isinstance(value, kind):
        return True
    return isinstance(value, tuple | frozenset) and any(holds(part, kind) for part in value)


def equal(one: Any, other: Any) -> bool:
    """``==``, even where a NumPy scalar meets a tuple and takes it for an array."""
    try:
        return bool(one == other)
    except (ArithmeticError, TypeError, ValueError):
        return False


def freeze(value: Any) -> Any:
    """``value`` with arrays, lists, sets and dicts made hashable, and NumPy integers plain."""
    if isinstance(value, int | str | frozenset):
        return value
    if isinstance(value, np.integer | np.bool_):
        return value.item()
    if isinstance(value, np.ndarray):
        return freeze(value[()]) if value.ndim == 0 else tuple(map(freeze, value))
    if type(value) in (tuple, list):
        return tuple(map(freeze, value))
    if isinstance(value, set):
        return frozenset(value)
    if isinstance(value, Mapping):
        return tuple((key, freeze(value[key])) for key in sorted(value, key=repr))
    return value
