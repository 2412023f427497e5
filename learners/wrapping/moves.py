"""An automaton's edges as the steps of an episode with one discount factor."""

from collections.abc import Hashable
from typing import Any, NamedTuple

from type2 import Automaton, InvalidInput
from type2.automata.edges import Edge
from type2.automata.jumps import targets_first
from type2.budget import Budget
from type2.levels import Levels
from type2.rationals import ONE, ZERO, named

GOES_ON = object()  # In place of a tail. None may be a letter.


class FloatEdge(NamedTuple):
    """An edge in floats. Discount 0 means that ``reward`` includes all that is left."""

    reward: float
    discount: float
    target: int


class RewardSteps:
    """A step takes one of the ``choices`` of jumps, and then reads a letter."""

    def __init__(self, automaton: Automaton, budget: Budget) -> None:
        self._automaton = automaton
        self._chains = _chains(automaton, budget)
        self.choices = max(map(len, self._chains))
        self._moves: dict[tuple[int, int, Hashable, Hashable], FloatEdge] = {}
        self._tails: dict[Hashable, list[Any]] = {}

    def choices_at(self, memory: int) -> int:
        """The first so many are distinct. Any other takes no jump."""
        return len(self._chains[memory])

    def gamma(self, asked: Any) -> float:
        """``asked`` if no discount exceeds it; by default the largest discount."""
        edges = (edge for row in self._automaton.edges for edge in row)
        least = float(max(self._settled(edge).discount for edge in edges))
        if asked is None:
            return least or 1.0
        gamma = named("gamma", asked)
        if not 0 < gamma <= 1 or float(gamma) < least:
            raise InvalidInput(
                f"gamma is {asked}, but must be above 0, at most 1, and no less than the "
                f"objective's largest discount, {least!r}. Leave it out, and give the wrapper's "
                "gamma to the learning algorithm."
            )
        return float(gamma)

    def move(self, memory: int, choice: int, letter: Any, tail: Any = GOES_ON) -> FloatEdge:
        """The letters are canonical. ``tail``, if any, then repeats for ever."""
        key = memory, choice, letter, tail
        if isinstance(self._automaton.alphabet, Levels):  # A real reward may never come again.
            return self._new_move(*key)
        if key not in self._moves:
            self._moves[key] = self._new_move(*key)
        return self._moves[key]

    def _new_move(self, memory: int, choice: int, letter: Any, tail: Any) -> FloatEdge:
        chains = self._chains[memory]
        jumps = chains[choice if choice < len(chains) else 0]
        edge = _then(jumps, self._automaton.step(jumps.target, letter))
        edge = self._settled(edge) if tail is GOES_ON else self._with_tail(edge, tail)
        try:
            return FloatEdge(float(edge.reward), float(edge.discount), edge.target)
        except OverflowError:
            raise InvalidInput(
                "The objective's values are too large for floats. Scale its rewards down."
            ) from None

    def _settled(self, edge: Edge) -> Edge:
        """Where no letter matters any more, further steps would teach the agent nothing."""
        low, high = self._automaton.bounds(edge.target)
        return _then(edge, Edge(low, ZERO, edge.target)) if low == high else edge

    def _with_tail(self, edge: Edge, tail: Hashable) -> Edge:
        if tail not in self._tails:
            self._tails[tail] = self._automaton.repeating(tail)
        low, _ = self._tails[tail][edge.target]  # The two ends agree beyond a float's digits.
        return _then(edge, Edge(low, ZERO, edge.target))


def _then(first: Edge, second: Edge) -> Edge:
    reward = first.reward + first.discount * second.reward
    return Edge(reward, first.discount * second.discount, second.target)


def _chains(automaton: Automaton, budget: Budget) -> list[list[Edge]]:
    """By memory, each sequence of jumps as one edge. The empty one is first."""
    budget.describe("listing the sequences of jumps", "Use a smaller automaton")
    chains = [[Edge(ZERO, ONE, memory)] for memory in range(len(automaton))]
    for memory in targets_first(automaton.jumps):
        jumps = automaton.jumps[memory]
        budget.spend(sum(len(chains[jump.target]) for jump in jumps))
        chains[memory] += dict.fromkeys(
            _then(jump, rest) for jump in jumps for rest in chains[jump.target]
        )
    return chains
