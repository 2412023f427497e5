"""Policies with finite memory."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from learners.environments.chart import Chart, freeze
from type2 import Automaton, Error, InvalidInput
from type2.alphabets import Alphabet
from type2.errors import brief


class Policy(ABC):
    """Acts on the user's states, with a hashable memory of the letters so far.

    ::

        memory = policy.initial_memory
        action = policy.action(memory, state)
        memory = policy.next_memory(memory, state, letter)  # The state before the step.
    """

    initial_memory: Any

    @abstractmethod
    def action(self, memory: Any, state: Any) -> Any:
        """The action to take. In a state that it never saw, that is the first one."""

    @abstractmethod
    def next_memory(self, memory: Any, state: Any, letter: Any) -> Any:
        """The memory after a step from ``state`` whose label is ``letter``."""

    @staticmethod
    def from_function(
        act: Callable[..., Any],
        *,
        initial_memory: Any = None,
        next_memory: Callable[[Any, Any, Any], Any] | None = None,
    ) -> Policy:
        """``act(state)``; ``act(memory, state)`` with ``next_memory(memory, state, letter)``."""
        from learners.results.function_policy import FunctionPolicy

        return FunctionPolicy(act, initial_memory, next_memory)


def _as_state(state: Any) -> Any:
    if type(state) is tuple and len(state) == 2 and type(state[1]) is dict:
        raise InvalidInput(
            f"{brief(state)} looks like all that reset() returns. Give only the state."
        )
    return freeze(state)


class FirstAction:
    """What to do where a policy has no entry."""

    def __init__(self, actions: Callable[[Any], Sequence[Any]], chart: Chart) -> None:
        self._actions = actions
        self._chart = chart

    def __call__(self, state: Hashable) -> Any:
        number = self._chart.numbers.get(state)
        if number is not None and number not in self._chart.tails:
            return self._chart.actions[self._chart.first_pair[number]]
        try:
            return self._actions(state)[0]
        except Error:  # The episode has ended, or there is no such state: any action will do.
            return self._chart.actions[1] if len(self._chart.actions) > 1 else None


class AutomatonPolicy(Policy):
    """Remembers the state of the objective's automaton. Any jumps are taken before it acts."""

    initial_memory = Automaton.start

    def __init__(
        self, automaton: Automaton, chart: Chart, choice: NDArray[Any], default: FirstAction
    ) -> None:
        self._automaton, self._chart = automaton, chart
        self._choice, self._default = choice, default
        self._jump_targets = [jump.target for row in automaton.jumps for jump in row]

    def action(self, memory: int, state: Any) -> Any:
        state = _as_state(state)
        _, pair = self._decide(memory, state)
        return self._default(state) if pair is None else self._chart.actions[pair]

    def next_memory(self, memory: int, state: Any, letter: Any) -> int:
        memory, _ = self._decide(memory, freeze(state))
        return self._automaton.step(memory, freeze(letter)).target

    def _decide(self, memory: int, state: Hashable) -> tuple[int, int | None]:
        """The memory after its jumps, and the pair that it then takes, if it has an entry."""
        self._require_memory(memory)
        number = self._chart.numbers.get(state)
        if number is None or number >= self._choice.shape[1] or number in self._chart.tails:
            return memory, None
        while (choice := int(self._choice[memory, number])) < 0:
            memory = self._jump_targets[~choice]
        return memory, self._chart.first_pair[number] + choice

    def _require_memory(self, memory: Any) -> None:
        if memory not in range(len(self._automaton)):
            raise InvalidInput(
                f"{brief(memory)} is no memory of this policy. Give the memory first, from "
                "initial_memory or next_memory, and then the state."
            )

    def __repr__(self) -> str:
        memories, states = self._choice.shape
        return f"<Policy over {states:,} states, with {memories:,} memories>"


Past = tuple[tuple[Hashable, Hashable], ...]  # The state and the letter of each step so far.


class HistoryPolicy(Policy):
    """Remembers the first ``horizon`` steps in full, as the paper's policies do."""

    initial_memory: Past = ()

    def __init__(
        self,
        table: Mapping[tuple[Past, Hashable], Any],
        alphabet: Alphabet,
        horizon: int,
        default: FirstAction,
    ) -> None:
        self._table, self._alphabet, self._horizon, self._default = (
            table,
            alphabet,
            horizon,
            default,
        )

    def action(self, memory: Past, state: Any) -> Any:
        key = memory, _as_state(state)
        return self._table[key] if key in self._table else self._default(key[1])

    def next_memory(self, memory: Past, state: Any, letter: Any) -> Past:
        return (*memory, (freeze(state), self._alphabet.canonical(freeze(letter))))[: self._horizon]

    def __repr__(self) -> str:
        return f"<Policy over {len(self._table):,} histories>"
