"""Under a stated structure: each pair's radius from its kind's steps, and what a step is worth."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from learners.arrays import Floats, Ints, Mask
from learners.environments.listing import UNLISTED, ListedOutcomes
from learners.statistics.kl import SPARSE_SHARE, categorical_radii

_RESET_SHARE = 0.1  # Of event A. The partitions have the rest.

# These do not affect the validity of the bounds.
_CERTAIN = 1e-12  # The radius of a single block. A smaller one would cost more in rounding.
_OWN_WORTH = 0.3  # Of the most informative step: the most that a pair's own visit adds.


def reset_radius(counts: Floats, most_starts: int, log_inverse_delta: float) -> float:
    """From the counts of the starts that were seen."""
    threshold = np.array([log_inverse_delta - math.log(_RESET_SHARE)])
    first = np.array([0, len(counts)])
    return categorical_radii(first, counts, np.array([float(most_starts)]), threshold)[0]


def greatest_log_share(states: int, pairs: int) -> float:
    """At least what a threshold adds to event A's. Each start brings at most one batch."""
    batches = states + 1
    parts = batches * (batches + 1) * (batches + 2) * pairs
    return math.log(parts) - math.log(_RESET_SHARE * SPARSE_SHARE)


class PooledCounts:
    """The steps that inform each partition, at one moment (Lemma 24)."""

    def __init__(self, listing: ListedOutcomes, counts: Ints) -> None:
        self._listing = listing
        self._partitions = partitions = listing.partitions
        self._partition = listing.partition_of_pairs()
        self._by_block = listing.pooled_counts(counts)
        self._draws = np.bincount(partitions.of_block, self._by_block, len(partitions.kind))

    @property
    def is_listed(self) -> Mask:
        """By pair, as are the rest. The reset has no list."""
        return self._partition != UNLISTED

    @property
    def has_shown_all(self) -> Mask:
        """Whether each outcome on its list is known to be possible."""
        partitions = self._partitions
        unseen = np.bincount(partitions.of_block, self._by_block == 0, len(partitions.kind))
        return self._by_pair(unseen == 0, False)

    def radii(self, log_inverse_delta: float) -> Floats:
        partitions = self._partitions
        if not self._listing.is_up_to_date:  # The lemma needs every step counted.
            return np.full(len(self._partition), np.inf)
        thresholds = np.add(partitions.log_shares, log_inverse_delta - math.log1p(-_RESET_SHARE))
        first = np.array(partitions.first_block)
        radii = categorical_radii(first, self._by_block, partitions.sizes.astype(float), thresholds)
        radii[partitions.sizes == 1] = _CERTAIN
        return self._by_pair(radii, np.inf)

    def outcomes_and_thresholds(
        self, log_inverse_delta: float, states: int
    ) -> tuple[Floats, Floats]:
        """K and rho of Lemma 2, for which its radius is at least the pair's, or the reset's."""
        partitions = self._partitions
        shares = np.where(partitions.sizes > 1, partitions.log_shares, 0) - math.log1p(
            -_RESET_SHARE
        )
        thresholds = self._by_pair(shares, -math.log(_RESET_SHARE))
        thresholds += log_inverse_delta - math.log(SPARSE_SHARE)
        return self._by_pair(partitions.sizes.astype(np.float64), states), thresholds

    def credited(self, contributions: Floats, own_visits: Floats) -> Floats:
        """Contributions to the gap, as the explorer is to see them. This only steers.

        A step removes about contribution / draws from each partition that it informs, and the
        explorer divides by the pair's own visits. Among steps that inform alike, it prefers those
        that test the structure: at pairs that matter, or that were seldom taken.
        """
        listed = self.is_listed
        partitions = self._partitions
        owed = np.bincount(self._partition[listed], contributions[listed], len(partitions.kind))
        owed = np.where(partitions.sizes > 1, np.maximum(owed, 0), 0)
        worth = self._by_pair(partitions.informed(owed / (self._draws + 1)), 0.0)
        own = np.maximum(contributions, 0) + owed.sum() / len(listed)
        own = np.where(worth > 0, own / (own_visits + 1), 0)
        worth += _OWN_WORTH * worth * own / (own.max() or 1)
        return np.where(listed, worth * (own_visits + 1), contributions)

    def _by_pair(self, by_partition: NDArray[Any], otherwise: float) -> NDArray[Any]:
        return np.append(by_partition, otherwise)[self._partition]
