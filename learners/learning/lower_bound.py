"""The policy with the best lower bound, by its table or by rollouts, and when rollouts pay."""

import math
from typing import NamedTuple

from learners.learning.lower_table import LowerTable
from learners.learning.method import RunParts
from learners.learning.policy_evaluation import PolicyEvaluation
from learners.learning.sampling_loops import StepCounts, StepLimits
from learners.learning.value_bounds import ValueBounds
from learners.product.product import Product

# None of these affects the validity of the bounds.
_ROLLOUTS_FROM = 1.25  # Times the target: the part of the gap that is above the estimate.
_ROLLOUT_BIAS = 3  # Rollouts count for more, since their steps also narrow the upper bound.
_PRIOR_EPISODES = 16
_REFREEZE = 1.5  # The growth of the exploration after which another policy may be frozen.
_CLOSING = 0.55  # The part of a budget after which the policy in hand is certified.
_LATE_CLOSING = 0.85  # Likewise, while the upper bound is vague.
_VAGUE = 0.15  # Of the range, above the estimate.


class Candidate(NamedTuple):
    """A policy, with a lower bound on its value at the start."""

    lower: float
    table: LowerTable


class LowerBound:
    """``log_inverse_delta`` is that of event E, or None if there are to be no rollouts."""

    def __init__(
        self,
        parts: RunParts,
        product: Product,
        bounds: ValueBounds,
        log_inverse_delta: float | None,
        target: float,
    ) -> None:
        self._parts = parts
        self._product = product
        self._bounds = bounds
        self._log_inverse_delta = log_inverse_delta
        self._best_evaluated = Candidate(-math.inf, bounds.lower)
        self.target = target
        self.evaluation: PolicyEvaluation | None = None
        self.is_closing = False  # Whether a budget will end the run far from its target.

    @property
    def best(self) -> Candidate:
        by_table = Candidate(self._bounds.start_lower, self._bounds.lower)
        return by_table if by_table.lower >= self._best_evaluated.lower else self._best_evaluated

    @property
    def is_under_way(self) -> bool:
        return self.evaluation is not None and self.evaluation.is_under_way

    def likeliest(self, may_lose: bool) -> Candidate:
        """For a run cut short: the policy with the best bound is often a poor one."""
        bounds = self._bounds
        best = self.best
        table = bounds.lower_table(bounds.greedy)
        greedy = Candidate(bounds.back_up_frozen(table, effort=16), table)
        gain = bounds.start_estimate - bounds.estimate(best.table.choice)
        loss = max(0.0, best.lower - greedy.lower)
        return best if gain <= loss / 4 or (loss and not may_lose) else greedy

    def back_up(self) -> None:
        if evaluation := self.evaluation:
            evaluation.back_up()
            if evaluation.lower > self._best_evaluated.lower:
                self._best_evaluated = Candidate(evaluation.lower, evaluation.table)

    def roll_out(self, explored: int, limits: StepLimits) -> StepCounts:
        """Lemma 8, for the frozen policy, or else for the greedy one."""
        sampler, workers, monitor, *_ = self._parts
        if self.evaluation is None:
            assert self._log_inverse_delta is not None
            sampler.evaluations += 1
            self.evaluation = PolicyEvaluation.of_greedy_policy(
                self._product, self._bounds, sampler.evaluations, self._log_inverse_delta
            )
            self.evaluation.explored_before = explored
        width = max(self.target / 4, self.target - self._above_estimate)
        if self.is_closing:
            draws_left = monitor.draws * (1 / monitor.part_used - 1)
            width = max(width, self.evaluation.width_after(draws_left))
        return self.evaluation.roll_out(workers, width, self.target / 25, limits)

    def rollouts_pay(self, explorable_gap: float, explored: int, is_finding_pairs: bool) -> bool:
        """The two sides of the gap fall alike with their steps, so compare gap per step."""
        if self._log_inverse_delta is None or not explored:
            return False
        automaton = self._product.arrays
        is_far = self._above_estimate >= _ROLLOUTS_FROM * self.target
        is_vague = is_far and self._above_estimate > _VAGUE * (automaton.high[0] - automaton.low[0])
        closing = _LATE_CLOSING if is_vague else _CLOSING
        self.is_closing = is_far and self._parts.monitor.part_used >= closing
        is_shown = self._bounds.start_estimate - self.best.lower <= self.target / 4
        if is_far and (is_shown or not self.is_closing):
            return False
        if is_finding_pairs and self._parts.monitor.part_used < _CLOSING:
            return False  # A policy that is frozen now would only use up a part of event E.
        evaluation = self.evaluation
        if evaluation is None or not evaluation.draws:
            return True
        # A few unlucky returns must not end an evaluation, so the estimate also has a say.
        bets = evaluation.bets
        weight = _PRIOR_EPISODES / (_PRIOR_EPISODES + bets.episodes)
        mean = bets.mean + weight * max(0.0, self._bounds.start_estimate - bets.mean)
        width = mean - bets.bound
        if explored > _REFREEZE * evaluation.explored_before:
            regret = self._bounds.start_estimate - self._bounds.estimate(evaluation.table.choice)
            if regret > min(width / 2, self.target):
                self.evaluation = None
                return True
        noise = min(width, mean + width / 2 - self.best.lower)
        pays = _ROLLOUT_BIAS * noise / evaluation.draws >= explorable_gap / explored
        return bool(is_vague or pays)

    @property
    def _above_estimate(self) -> float:
        return float(self._bounds.start_upper - self._bounds.start_estimate)
