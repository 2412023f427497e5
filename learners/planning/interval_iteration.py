"""Interval iteration, with the guesses of optimistic value iteration (Hartmanns and Kaminski)."""

import math
from functools import partial

import numpy as np

from learners.arrays import Floats, Mask
from learners.environments.index import RESET
from learners.planning.schedule import Schedule
from learners.planning.sweeps import known_product, sweep_lower, sweep_upper
from learners.product.bellman import DOWN, UP, value_at_start
from learners.product.product import Product, ProductMDP, Transitions
from learners.product.reachable import reachable_states
from type2.budget import Budget

_OUTCOMES_PER_CALL = 100_000_000  # The clock is read between calls.
_LOWER_PER_UPPER = 8
_NOISE = 2.0**-44  # Above the usual allowance for rounding, in units of the magnitude.


class IntervalIteration:
    """Keeps ``lower <= value of choice <= optimum <= upper`` at every state that is reached.

    Sweeps bring ``upper`` down only as fast as the slowest policy forgets where it began. So most
    of them go to ``lower``, and once that settles, ``lower + gap`` is tried as an upper bound.
    """

    def __init__(
        self,
        product: Product,
        transitions: Transitions,
        gap: float,
        reached: Mask | None = None,
        budget: Budget | None = None,
    ) -> None:
        self.mdp = ProductMDP(product.arrays, transitions)
        self.lower = product.table(product.arrays.low)
        self.upper = product.table(product.arrays.high)
        for state in product.index.tails:
            self.lower[:, state], self.upper[:, state] = product.final_values(state)
        self.choice = np.zeros(self.lower.shape, np.int64)
        self.reached = reachable_states(self.mdp) if reached is None else reached
        self.sweeps = self._upper_sweeps = 0
        self._schedule = Schedule(transitions, len(self.lower), budget)
        self._known = known_product(product.arrays, transitions, self.reached)
        self._gap = gap
        self._contraction_gap = product.contraction_gap
        # At one discount, the guess holds once no backup raises `lower` by as much as this.
        self._tolerance = gap * product.contraction_gap

    def advance(self, sweeps: int) -> bool:
        """Up to so many sweeps, as fit in a fraction of a second. False once nothing changes."""
        sweeps = min(sweeps, 1 + _OUTCOMES_PER_CALL // self._schedule.cost)
        turns = range(self.sweeps, self.sweeps + sweeps)
        rise = self._schedule.run(partial(sweep_lower, self._known, self.lower, self.choice), turns)
        self.sweeps += sweeps

        due = math.ceil(self.sweeps / _LOWER_PER_UPPER) - self._upper_sweeps if rise else sweeps
        fall = self._sweep_upper(self.upper, due) if due > 0 else np.inf
        if fall and rise <= self._tolerance:
            self._tolerance = rise / 4 if rise else -1  # For the next guess, should this one fail.
            # Where `lower` is all but exact, a gap far below the one asked for is likely to hold.
            narrow = 2 * (rise + _NOISE * self.mdp.automaton.magnitude) / self._contraction_gap
            if not (narrow < self._gap / 2 and self._guess(narrow, tries=2)):
                self._guess(self._gap, tries=max(sweeps, 4))
        return bool(rise or fall)

    def extend(self, reached: Mask) -> None:
        """From now on these states count as reached. Both tables get one sweep, in order."""
        self.reached[:] = reached
        self._tolerance = self._gap * self._contraction_gap
        self._schedule.run(partial(sweep_lower, self._known, self.lower, self.choice), range(1))
        self._schedule.run(partial(sweep_upper, self._known, self.upper, self.upper), range(1))

    def at_start(self) -> tuple[float, float]:
        lower = value_at_start(self.mdp, self.lower, DOWN)
        upper = value_at_start(self.mdp, self.upper, UP)
        return max(lower, self.mdp.automaton.low[0]), min(upper, self.mdp.automaton.high[0])

    def by_start(self) -> list[tuple[float, float]]:
        """By outcome of the reset."""
        transitions = self.mdp.transitions
        starts = transitions.next_state[: transitions.first_outcome[RESET + 1]]
        lows = np.maximum(self.lower[0, starts], self.mdp.automaton.low[0])
        highs = np.minimum(self.upper[0, starts], self.mdp.automaton.high[0])
        return list(zip(lows.tolist(), highs.tolist(), strict=True))

    def _guess(self, gap: float, tries: int) -> bool:
        """Whether ``lower + gap`` was taken, which needs a sweep in which no value rises."""
        guess = self.upper.copy()
        is_live = np.diff(self.mdp.transitions.first_pair) > 0  # No sweep checks the rest.
        np.minimum(self.lower + gap, self.upper, out=guess, where=self.reached & is_live)
        if holds := any(self._sweep_upper(guess, 1) < np.inf for _ in range(tries)):
            self.upper[:] = guess
        return holds

    def _sweep_upper(self, values: Floats, sweeps: int) -> float:
        turns = range(self._upper_sweeps, self._upper_sweeps + sweeps)
        self._upper_sweeps += sweeps
        return self._schedule.run(partial(sweep_upper, self._known, values, self.upper), turns)
