"""Playing one episode of a policy, for an interval around its return."""

from abc import ABC, abstractmethod
from collections.abc import Hashable

from gmpy2 import RoundDown, RoundUp, mpq

from learners.environments.letters import tail_position
from learners.evaluation.acting import ClosedLoop
from learners.options import RunLimits
from learners.product.product import automaton_arrays, require_magnitude
from learners.product.tails import Tails
from learners.rounding import RETURN_ROUNDING
from type2 import Automaton
from type2.budget import Budget
from type2.rationals import to_float
from type2.reading.tape import Tape
from type2.unfolding.layers import OnDemand


class Episodes(ABC):
    """Plays episodes, and gives an interval around the return of each."""

    approximation: Automaton | OnDemand
    bounds: tuple[mpq, mpq]  # On any return.
    magnitude: float
    notes: tuple[str, ...] = ()

    def __init__(self, loop: ClosedLoop, max_samples: int | None) -> None:
        self.loop = loop
        self.max_samples = max_samples
        self.samples = self.truncations = 0
        self.positions: dict[Hashable, int] = {}  # Of the letters seen.

    @abstractmethod
    def finish(self, negligible: float) -> tuple[float, float] | None:
        """Play the episode that has begun, unless the steps run out."""


class AutomatonEpisodes(Episodes):
    def __init__(self, automaton: Automaton, loop: ClosedLoop, max_samples: int | None) -> None:
        super().__init__(loop, max_samples)
        arrays = automaton_arrays(automaton)
        self.approximation = self._automaton = automaton
        self.bounds = automaton.bounds()
        self.magnitude = arrays.magnitude
        self._tails = Tails(automaton)
        columns = arrays.reward.tolist(), arrays.discount.tolist(), arrays.target.tolist()
        self._edges = [list(zip(*row, strict=True)) for row in zip(*columns, strict=True)]
        self._low = arrays.low.tolist()
        self._high = arrays.high.tolist()

    def finish(self, negligible: float) -> tuple[float, float] | None:
        loop = self.loop
        positions = self.positions
        began = self.samples
        earned = 0.0
        weight = 1.0
        memory = Automaton.start
        while self.samples != self.max_samples:
            self.samples += 1
            letter, terminated, truncated = loop.step()
            if letter in positions:
                reward, discount, memory = self._edges[memory][positions[letter]]
            else:
                reward, discount, memory = self._new_edge(memory, letter)
            earned += weight * reward
            weight *= discount
            low = self._low[memory]
            high = self._high[memory]
            if terminated and weight:
                tail = loop.tail()
                low, high = map(float, self._tails.enter(loop.state, tail, memory))
                self._note(tail)
                self.notes = self._tails.notes
            elif weight * (high - low) > negligible:
                if not truncated:
                    continue
                self.truncations += 1
            rounding = RETURN_ROUNDING * (self.samples - began + 2) ** 2 * self.magnitude
            return earned + weight * low - rounding, earned + weight * high + rounding
        return None

    def _new_edge(self, memory: int, letter: Hashable) -> tuple[float, float, int]:
        self._note(letter)
        reward, discount, target = self._automaton.step(memory, letter)
        return float(reward), float(discount), target

    def _note(self, letter: Hashable) -> None:
        """A real reward may never come again, so its levels are noted in its place."""
        alphabet = self._automaton.alphabet
        below, above, share = alphabet.neighbours(letter)
        if share:
            self.positions |= {alphabet.letters[k]: k for k in (below, above)}
        else:
            self.positions[letter] = below


class _Unfinished(Exception):
    """The program asks for a letter that the episode cannot give."""


class ProgramEpisodes(Episodes):
    """The program itself reads the episode, which takes a step whenever it needs a letter."""

    def __init__(self, objective: OnDemand, loop: ClosedLoop, limits: RunLimits) -> None:
        super().__init__(loop, limits.max_samples)
        low, high = objective.finite_range()
        self.approximation = self._objective = objective
        self.bounds = mpq(low), mpq(high)
        self.magnitude = require_magnitude(max(-low, high))
        self._budget = Budget(None, limits.max_size)

    def finish(self, negligible: float) -> tuple[float, float] | None:
        self._word: list[int] = []
        self._tail: int | None = None
        self._is_truncated = False
        try:
            answer = self._objective.reader(Tape(self._letter, self._budget))
        except _Unfinished:
            if not self._is_truncated:
                return None
            self.truncations += 1
            return self._objective.bounds_after(self._word)
        return to_float(answer, RoundDown), to_float(answer, RoundUp)

    def _letter(self, cell: int) -> Hashable:
        alphabet = self._objective.alphabet
        while len(self._word) <= cell and self._tail is None:
            if self._is_truncated or self.samples == self.max_samples:
                raise _Unfinished
            self.samples += 1
            letter, terminated, self._is_truncated = self.loop.step()
            if letter not in self.positions:
                self.positions[letter] = alphabet.index(letter)
            self._word.append(self.positions[letter])
            if terminated:
                tail = self.loop.tail()
                self._tail = self.positions[tail] = tail_position(self.loop.state, tail, alphabet)
        position = self._word[cell] if cell < len(self._word) else self._tail
        assert position is not None
        return alphabet.letters[position]
