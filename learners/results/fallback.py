"""What a policy does in a state for which it has no entry."""

import itertools
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from gymnasium import spaces

from learners.environments.chart import Chart, freeze
from learners.environments.mdp import MDP
from learners.environments.simulator import Simulator
from learners.results.stand_ins import equal
from type2 import Error

_MOST_OBSERVATIONS = 100_000


class Fallback(NamedTuple):
    """First actions as a table, which needs no environment."""

    usual: Any
    exceptions: dict[Hashable, Any]

    def __call__(self, state: Hashable) -> Any:
        return self.exceptions.get(state, self.usual)

    def tabulated(self) -> "Fallback":
        return self


class FirstAction:
    """The first action that the environment offers."""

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

    def __reduce__(self) -> tuple[Any, ...]:
        """A policy goes to another process without its environment, whose label may be a lambda."""
        return Fallback, tuple(self.tabulated())

    def tabulated(self) -> Fallback:
        """The same answers in every state that can be listed, and a likely one elsewhere."""
        chart = self._chart
        listed = _listed_states(getattr(self._actions, "__self__", None))
        firsts = {state: self(state) for state in itertools.chain(chart.states, listed or ())}
        usual = self(next(iter(firsts), None))
        if listed is None:
            usual = next(_offered_everywhere(chart), usual)
        return Fallback(usual, {s: a for s, a in firsts.items() if not _same(a, usual)})


def _same(action: Any, other: Any) -> bool:
    return action is other or (type(action) is type(other) and equal(freeze(action), freeze(other)))


def _offered_everywhere(chart: Chart) -> Iterator[Any]:
    live = (number for number in range(len(chart.states)) if number not in chart.tails)
    offers = [[chart.actions[pair] for pair in chart.pairs(number)] for number in live]
    for action in offers[0] if offers else ():
        if all(any(_same(action, other) for other in offer) for offer in offers):
            yield action


def _listed_states(env: Any) -> list[Hashable] | None:
    """Every state that has actions, where the environment can say."""
    if isinstance(env, MDP):
        return list(env._table)
    if not isinstance(env, Simulator):
        return None
    if isinstance(table := getattr(env._actions, "__self__", None), Mapping):
        return list(table)
    observations = _points(getattr(env.env, "observation_space", None))
    if observations is None:
        return None
    states = []
    for observation in observations:
        with suppress(Error):  # It may never occur, or state= may need its info.
            states.append(env.state(observation, {}))
    return states or None


def _points(space: Any) -> Sequence[Any] | None:
    if isinstance(space, spaces.Discrete):
        points = range(int(space.start), int(space.start) + int(space.n))
        return points if space.n <= _MOST_OBSERVATIONS else None
    if isinstance(space, spaces.Tuple) or (
        isinstance(space, spaces.MultiDiscrete) and space.nvec.ndim == 1
    ):
        return _product(space[index] for index in range(len(space)))
    if isinstance(space, spaces.Dict) and (rows := _product(space.values())) is not None:
        return [dict(zip(space, row, strict=True)) for row in rows]
    return None


def _product(parts: Iterable[Any]) -> list[tuple[Any, ...]] | None:
    rows: list[tuple[Any, ...]] = [()]
    for points in map(_points, parts):
        if points is None or len(rows) * len(points) > _MOST_OBSERVATIONS:
            return None
        rows = [(*row, point) for row in rows for point in points]
    return rows
