"""The share of the steps that makes their number provable (Lemma 23 of docs/steps.md).

It follows the policy that meets the most uncertainty, whatever the rewards, as reward-free
exploration does (Kaufmann et al., 2021).
"""

import numpy as np
from gmpy2 import mpq

from learners.learning.confidence_sets import ConfidenceSequence, ConfidenceSets
from learners.learning.following import PolicyFollower
from learners.learning.lower_table import SweepLimits
from learners.learning.sampling_loops import RolloutPolicy, StepCounts, StepLimits
from learners.learning.value_iteration import Prior, value_iteration
from learners.learning.workers import Workers
from learners.product.product import Product
from type2 import Automaton
from type2.automata.horizon import horizon

# The proof and `sample_bound` depend on these.
SHARE = 64  # One draw in so many.
SMALLEST_BATCH = 2**12
TAIL = mpq(1, 100)  # Of the target: what may be left when an episode ends.


def sweeps_for(automaton: Automaton, letters: int) -> int:
    """Enough to carry a value over so many letters, and the jumps between them."""
    return (letters + 1) * (1 + sum(map(bool, automaton.jumps)))


class RewardFreeSchedule:
    """A batch has as many draws as its plan takes backups, and waits until it fits the share."""

    def __init__(
        self,
        automaton: Automaton,
        product: Product,
        workers: Workers,
        confidence: ConfidenceSequence,
        target: mpq,
    ) -> None:
        self._automaton = automaton
        self._product = product
        self._confidence = confidence
        self._follower = PolicyFollower(workers)
        self._tail = TAIL * target
        self._sweeps = 0  # Until the horizon is known.
        self._horizon_due = SHARE * SMALLEST_BATCH
        self._policy: RolloutPolicy | None = None
        self._draws = self._left_in_batch = 0

    def is_due(self, draws: int) -> bool:
        """``draws`` are all those of the run."""
        if self._left_in_batch > 0 or self._follower.is_under_way:
            return True
        if not self._sweeps and draws >= self._horizon_due:
            self._look_for_horizon(draws)
        return self._sweeps > 0 and draws >= SHARE * (self._draws + self._batch)

    def take(self, sets: ConfidenceSets, limits: StepLimits) -> StepCounts:
        """The next round of a batch, which ends with an episode."""
        if self._policy is None or (self._left_in_batch <= 0 and not self._follower.is_under_way):
            self._policy = self._most_uncertain(sets)
            self._left_in_batch = self._batch
        usual = max(1, min(limits.usual, self._left_in_batch))
        taken = self._follower.follow(self._policy, limits._replace(usual=usual))
        self._draws += taken.draws
        self._left_in_batch -= taken.draws
        return taken

    @property
    def _backups_per_sweep(self) -> int:
        return len(self._automaton) * len(self._product.index.actions)

    @property
    def _batch(self) -> int:
        return max(SMALLEST_BATCH, self._sweeps * self._backups_per_sweep)

    def _look_for_horizon(self, draws: int) -> None:
        """A long one takes long to find, so the search goes no further than a batch could."""
        longest = draws // (SHARE * self._backups_per_sweep)
        letters = horizon(self._automaton, self._tail, most=longest)
        if letters < longest:
            self._sweeps = sweeps_for(self._automaton, letters)
        self._horizon_due = 2 * draws

    def _most_uncertain(self, sets: ConfidenceSets) -> RolloutPolicy:
        """Greedy for F of Lemma 23 in the empirical model, which is approached from below."""
        product = self._product
        automaton = product.arrays
        no_reward = automaton._replace(
            reward=np.zeros_like(automaton.reward), jump_reward=np.zeros_like(automaton.jump_reward)
        )
        spans = automaton.high - automaton.low
        prior = Prior(np.minimum(1, np.sqrt(self._confidence.greatest_radii(sets) / 2)), spans)
        choice = product.table(0)
        model = sets.empirical._replace(automaton=no_reward)
        value_iteration(
            model, prior, product.table(0.0), choice, False, SweepLimits(self._sweeps, 0.0)
        )
        lower = product.table(automaton.low)
        upper = product.table(automaton.high)
        return RolloutPolicy(automaton, choice, lower, upper, float(self._tail))
