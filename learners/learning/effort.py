"""How many draws a round takes, and how many backups. No bound's validity rests on this."""

import math
import sys

from learners.learning.confidence_sets import ConfidenceSets
from learners.learning.lower_bound import LowerBound
from learners.learning.method import RunParts
from learners.learning.sampling_loops import StepLimits
from learners.learning.value_bounds import ValueBounds

MOST_DRAWS = 2**19  # Between two looks at the clock. A round has fewer than four times as many.

_GROWTH = 16, 40  # A round adds one part in so many to the draws, at most and at least.
_REPLANS = 32  # At most, in a round.
_NEAR = 1.5  # Times the target, as is the next.
_NEARLY_THERE = 1.06
_BACKUPS_PER_DRAW = 5, 20  # Far from the target, and near it.
_MOST_REPEATS = 64  # Of the backups between two rounds, where a few steps say much.
_STILL = 8  # Times the move at which sweeps pause: a smaller one is not worth a repeat.


class RoundEffort:
    """In its methods, ``explored`` counts the draws other than those of the rollouts."""

    def __init__(self, parts: RunParts, bounds: ValueBounds, lower: LowerBound) -> None:
        self._parts = parts
        self._bounds = bounds
        self._lower = lower

    def step_limits(self, explored: int) -> StepLimits:
        _, _, monitor, _, known, checkpoints = self._parts
        sweep_cost = self._bounds.sweep_cost
        least = max(8, sweep_cost // 16)  # Backups must not dwarf the steps.
        if known.structure:  # The steps that are needed do not grow with the product.
            least = min(least, max(math.isqrt(sweep_cost), explored // 4))
        left = monitor.samples_left
        longest = checkpoints.most_draws(monitor.draws) if checkpoints else sys.maxsize
        usual = min(monitor.draws // self._growth, longest // 2)
        usual = min(max(usual, 2 * least), MOST_DRAWS)
        most = min(usual + usual // 4 + 1000, max(2 * usual, longest), left)
        return StepLimits(max(least // 4, usual // _REPLANS), usual, most, left)

    def back_up(self, sets: ConfidenceSets, draws: int, explored: int) -> None:
        """The backups follow the draws. Where few say much, they go on while the tables move."""
        _, _, monitor, _, known, _ = self._parts
        bounds = self._bounds
        is_near = self._is_within(_NEAR)
        per_draw = _BACKUPS_PER_DRAW[is_near and bounds.contracts]  # Or else they never settle.
        backups = per_draw * max(draws, explored // self._growth)
        few_say_much = known.structure or known.most_outcomes == 1
        bounds.is_decisive = few_say_much or sets.all_alike or is_near or self._lower.is_closing
        bounds.back_up(sets, backups)
        for _ in range(_MOST_REPEATS if few_say_much else 0):
            if monitor.is_out_of_time():
                return
            before = bounds.upper.highest - bounds.lower.values
            bounds.back_up(sets, backups)
            moved = (before - bounds.upper.highest + bounds.lower.values).max(initial=0)
            if moved <= _STILL * bounds.sweeps.most * bounds.sweeps.settled:
                return

    def _is_within(self, factor: float) -> bool:
        gap = self._bounds.start_upper - self._lower.best.lower
        return bool(gap < factor * self._lower.target)

    @property
    def _growth(self) -> int:
        """Rounds are shorter where there are many pairs to balance, and toward the end."""
        least, most = _GROWTH
        if self._is_within(_NEARLY_THERE):
            return 2 * most
        if self._is_within(_NEAR):
            return most
        pairs = len(self._parts.sampler.index.actions)
        return min(max(math.isqrt(pairs), least), most)
