"""Interval iteration, with the guesses of optimistic value iteration (Hartmanns and Kaminski)."""

from functools import partial

import numpy as np

from learners.environments.chart import RESET
from learners.planning.schedule import Schedule
from learners.planning.sweeps import Mask, expectation, sole_letters, sweep_lower, sweep_upper
from learners.product.tables import Floats, Graph, Ints, Rules

_CELLS_PER_CALL = 100_000_000  # The clock is read between calls.
_LOWER_PER_UPPER = 8
_NOISE = 2.0**-44  # Above the usual allowance for rounding, in units of the magnitude.


class IntervalIteration:
    """Keeps ``lower <= value of choice <= optimum <= upper`` at every state that is reached.

    Sweeps bring ``upper`` down only as fast as the slowest policy forgets where it began. So most
    of them go to ``lower``, and once that settles, ``lower + gap`` is tried as an upper bound.
    """

    def __init__(
        self, graph: Graph, rules: Rules, reached: Mask, lower: Floats, upper: Floats, gap: float
    ) -> None:
        self.lower, self.upper = lower, upper
        self.choice: Ints = np.zeros(lower.shape, np.int64)
        self.sweeps = 0
        self._graph, self._rules, self._reached, self._gap = graph, rules, reached, gap
        self._schedule = Schedule(graph, len(lower))
        self._upper_sweeps = 0
        # Sweeps of a large graph wait on memory, so they read narrower numbers.
        narrow = Graph._make([*(part.astype(np.uint32) for part in graph[:-1]), graph.probability])
        self._model = narrow, rules, sole_letters(graph), reached
        self.leak = 1 - rules.discount.max(where=rules.discount < 1, initial=0)
        # At one discount, the guess holds once no backup raises `lower` by as much as this.
        self._settled = gap * self.leak

    def advance(self, sweeps: int) -> bool:
        """Up to so many sweeps, as fit in a fraction of a second. False once nothing changes."""
        sweeps = min(sweeps, 1 + _CELLS_PER_CALL // self._schedule.cost)
        turns = range(self.sweeps, self.sweeps + sweeps)
        rise = self._schedule.run(
            partial(sweep_lower, *self._model, self.lower, self.choice), turns
        )
        self.sweeps += sweeps

        due = -(-self.sweeps // _LOWER_PER_UPPER) - self._upper_sweeps if rise else sweeps
        fall = self._sweep_upper(self.upper, due) if due > 0 else np.inf
        if fall and rise <= self._settled:
            self._settled = rise / 4 if rise else -1  # For the next guess, should this one fail.
            # Where `lower` is all but exact, a gap far below the one asked for is likely to hold.
            narrow = 2 * (rise + _NOISE * self._rules.magnitude) / self.leak
            if not (narrow < self._gap / 2 and self._guess(narrow, tries=2)):
                self._guess(self._gap, tries=max(sweeps, 4))
        return bool(rise or fall)

    def at_start(self) -> tuple[float, float]:
        graph, rules = self._graph, self._rules
        return (
            expectation(graph, rules, self.lower, 0, RESET, -1.0),
            expectation(graph, rules, self.upper, 0, RESET, 1.0),
        )

    def _guess(self, gap: float, tries: int) -> bool:
        """Whether ``lower + gap`` was taken, which needs a sweep in which no value rises."""
        guess = self.upper.copy()
        swept = self._reached & (np.diff(self._graph.first_pair) > 0)  # Nothing checks the rest.
        np.minimum(self.lower + gap, self.upper, out=guess, where=swept)
        if holds := any(self._sweep_upper(guess, 1) < np.inf for _ in range(tries)):
            self.upper[:] = guess
        return holds

    def _sweep_upper(self, values: Floats, sweeps: int) -> float:
        kernel = partial(sweep_upper, *self._model, values, self.upper)
        self._upper_sweeps += sweeps
        return self._schedule.run(kernel, range(self._upper_sweeps - sweeps, self._upper_sweeps))
