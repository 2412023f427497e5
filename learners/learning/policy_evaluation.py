"""Rollouts of one frozen policy, and the lower bound that Lemma 8 gives from them."""

from __future__ import annotations

import copy
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from learners.arrays import Floats, Ints
from learners.learning.gap import contributions_to_lower
from learners.learning.samplers import Sampler
from learners.learning.sampling_loops import (
    EpisodeGroup,
    RolloutPolicy,
    RolloutReturns,
    StepCounts,
    StepLimits,
    roll_out,
)
from learners.learning.value_bounds import ValueBounds
from learners.learning.workers import Workers
from learners.product.product import AutomatonArrays, Product
from learners.statistics.betting import BettingSequence

_WORTH_FETCHING = 2.0  # Times the width that is aimed at.
_FIRST_ROUND = 16  # It is shorter by this factor, since it shows what a time limit costs.
_MOST_LISTED = 2**12  # Entries of a table, beyond the steps to be taken, that repay a conversion.


class PolicyEvaluation:
    """``lower`` bounds the value of ``table.choice``, given ``bets`` on that policy alone."""

    def __init__(
        self, product: Product, bounds: ValueBounds, choice: Ints, bets: BettingSequence
    ) -> None:
        self._product = product
        self._bounds = bounds
        self.bets = bets
        self.table = bounds.lower_table(choice)
        self.lower = max(bets.bound, bounds.back_up_frozen(self.table, effort=16))
        self.draws = 0
        self.explored_before = 0  # The learner's other draws, when this policy was frozen.
        self._group = EpisodeGroup(waiting=product.table(0.0))
        self._credited = product.table(0.0)
        self._gap_at_truncation = 0.0

    @classmethod
    def of_greedy_policy(
        cls, product: Product, bounds: ValueBounds, j: int, log_inverse_delta: float
    ) -> PolicyEvaluation:
        """Evaluation j gets 4 / (j (j + 1) (j + 2)) of event E."""
        threshold = log_inverse_delta + math.log(j * (j + 1) * (j + 2) / 4)
        automaton = product.arrays
        bets = BettingSequence(
            automaton.low[0], automaton.high[0], threshold, bounds.start_estimate
        )
        return cls(product, bounds, bounds.greedy.copy(), bets)

    def record(self) -> tuple[Any, ...]:
        """Plain values for ``restored``. Experience files keep them, so their order is for good."""
        bets = copy.copy(self.bets)
        if self.is_under_way:
            bets.forfeit()
        choices = tuple(self.table.choice.ravel().tolist())
        return choices, bets.record(), self.draws, self.explored_before, self._gap_at_truncation

    @classmethod
    def restored(
        cls, product: Product, bounds: ValueBounds, record: tuple[Any, ...]
    ) -> PolicyEvaluation:
        """Raises ValueError or TypeError if the record does not fit the product."""
        choices, bets, draws, explored_before, gap_at_truncation = record
        automaton = product.arrays
        choice = np.array(choices, np.int64).reshape(len(automaton.low), -1)
        actions = np.maximum(1, np.diff(product.index.first_pair))[: choice.shape[1]]
        first_jump = automaton.first_jump[:, None]
        is_jump = (first_jump[:-1] <= ~choice) & (~choice < first_jump[1:])
        if len(actions) != choice.shape[1]:
            raise ValueError("no such state")
        if not (is_jump | (choice >= 0) & (choice < actions)).all():
            raise ValueError("no such choice")
        bets = BettingSequence.restored(automaton.low[0], automaton.high[0], bets)
        evaluation = cls(product, bounds, choice, bets)
        evaluation.draws = int(draws)
        evaluation.explored_before = int(explored_before)
        evaluation._gap_at_truncation = float(gap_at_truncation)
        return evaluation

    @property
    def is_under_way(self) -> bool:
        """Whether a group is unfinished. To drop it would favour short episodes."""
        return self._group.begun > 0

    def back_up(self) -> None:
        """Take in the new confidence sets."""
        self._group = self._group._replace(waiting=self._product.table(0.0, self._group.waiting))
        self._credited = self._product.table(0.0, self._credited)
        self.table = self._bounds.lower_table(self.table.choice, self.table)
        self.lower = max(self.lower, self._bounds.back_up_frozen(self.table))

    def width_after(self, draws: float) -> float:
        """About how far below the mean the bound can come with so many more draws."""
        episodes = self.bets.episodes
        return self.bets.width_after(episodes * (1 + draws / max(1, self.draws)) if episodes else 1)

    def contributions(self) -> Floats:
        """By pair, its part in what returns lose where they end with a mere lower bound."""
        credited = self._credited / max(1, self.bets.episodes)
        return contributions_to_lower(self._bounds, self.table, credited)

    def roll_out(
        self, workers: Workers, width: float, negligible: float, limits: StepLimits
    ) -> StepCounts:
        """Take about ``limits.usual`` draws, with bets that suit a bound of this ``width``."""
        if not self.is_under_way:  # A bet must not depend on any step of the group that settles it.
            self.bets.aim(width, self._gap_at_truncation)
        policy = RolloutPolicy(
            automaton=self._product.arrays,
            choice=self.table.choice,
            lower=self.table.values,
            upper=self._bounds.within_reach_of(self.table),
            negligible=float(negligible),
            group_size=self.bets.group_size,
            worth_fetching=_WORTH_FETCHING * width if self.bets.group_size > 1 else math.inf,
        )
        if not self.draws:
            limits = limits._replace(usual=limits.usual // _FIRST_ROUND + 1)
        total = StepCounts()
        for batch in workers.run(RolloutTask(policy, self._group), limits):
            self.bets.add(batch.returns)
            if workers.keep_their_place:
                self._group = batch.unfinished
            elif batch.unfinished.begun:
                self.bets.forfeit()
            self._credited += batch.credited
            self._gap_at_truncation += batch.gap_at_truncation
            total = total.then(batch.taken)
        self.draws += total.draws
        self.lower = max(self.lower, self.bets.bound)
        return total


@dataclass(frozen=True)
class RolloutTask:
    policy: RolloutPolicy
    group: EpisodeGroup

    def run(self, sampler: Sampler, limits: StepLimits, workers: int) -> RolloutReturns:
        def indexable(table: Any) -> Any:
            return sampler.indexable(table, _MOST_LISTED + limits.usual)

        automaton = AutomatonArrays(*map(indexable, self.policy.automaton))
        policy = RolloutPolicy(automaton, *map(indexable, self.policy[1:]))
        return sampler.run_loop(roll_out, limits.most + 1, policy, self.group, limits)
