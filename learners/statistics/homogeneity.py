"""Likelihoods for testing whether draws that were seen only in part share one distribution.

As in ``independence``, a mixture is set against the best single distribution, so the ratio passes
1 / p with probability at most p whenever it is read. No bound rests on these.
"""

from typing import Any

import numpy as np

from learners.arrays import Floats, Ints, sums_by
from learners.statistics.independence import JEFFREYS

_EM_STEPS = 200


def log_mixtures(cell: Ints, counts: Floats, categories: Ints) -> Floats:
    """By cell, the log-probability of its counts under a Dirichlet mixture over its categories."""
    from scipy.special import gammaln  # Slow to import.

    mass = JEFFREYS * categories
    seen = np.bincount(cell, gammaln(counts + JEFFREYS) - gammaln(JEFFREYS), len(mass))
    return seen + gammaln(mass) - gammaln(mass + np.bincount(cell, counts, len(mass)))


def evidence_of_two_coins(hits: Floats, trials: Floats, all_hits: Floats, total: Floats) -> Floats:
    """The log-likelihood ratio for some trials having another chance than the rest of the total."""
    from scipy.special import betaln, xlogy  # Slow to import.

    def mixture(hits: Floats, trials: Floats) -> Floats:
        return betaln(hits + JEFFREYS, trials - hits + JEFFREYS) - betaln(JEFFREYS, JEFFREYS)

    best_single = xlogy(all_hits, all_hits / total) + xlogy(total - all_hits, 1 - all_hits / total)
    return mixture(hits, trials) + mixture(all_hits - hits, total - trials) - best_single


def best_log_likelihoods(holds: Any, counts: Floats, group_of_set: Ints, group: Ints) -> Floats:
    """By group, at least the greatest log-likelihood of one distribution over its categories.

    ``counts[i]`` draws, at least one, fell somewhere in set i. The sparse ``holds[i, j]`` says
    whether that has category j, which is of ``group[j]``. Expectation-maximisation comes near the
    best distribution, and Jensen's inequality bounds what is left.
    """
    groups = group.max() + 1
    totals = np.bincount(group_of_set, counts, groups)
    spread = holds.T.tocsr()
    chances = np.ones(len(group))
    growth = 1 / np.bincount(group)[group]
    for _ in range(_EM_STEPS):
        chances *= growth
        of_set = holds @ chances
        growth = spread @ (counts / of_set) / np.maximum(totals, 1)[group]
        if growth.max() < 1 + 0.1 / totals.max():
            break
    greatest = np.ones(groups)
    np.maximum.at(greatest, group, growth)
    return sums_by(group_of_set, counts * np.log(of_set), groups) + totals * np.log(greatest)
