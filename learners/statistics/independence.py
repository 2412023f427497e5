"""Testing whether a context predicts a category, within groups that each have one distribution.

The statistic is a likelihood ratio: a Dirichlet mixture for each context against the best single
distribution. It passes 1 / p with probability about p at most, however the contexts came about and
whenever it is read. A test only ever refuses a run, so no bound rests on it.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

JEFFREYS = 0.5
FALSE_ALARM = 1e-6
_STAKES = 0.5, 1 / 16  # A low stake makes the groups that tell nothing cost little.


class Contingency(NamedTuple):
    """Columns of natural numbers. Equal rows add up."""

    group: NDArray[Any]
    context: NDArray[Any]
    category: NDArray[Any]
    count: NDArray[Any]  # type: ignore[assignment]


def dependent_group(table: Contingency, tests: float, prior: float = JEFFREYS) -> int | None:
    """The group with most evidence that context matters, if that or all together is significant.

    This is one of so many ``tests``. A small ``prior`` suits categories that a context rules out.
    """
    table = Contingency(*(column[table.count > 0] for column in table))
    if not len(table.count):
        return None
    evidence = _log_likelihood_ratios(table, prior)
    jointly = [np.logaddexp(math.log1p(-s), math.log(s) + evidence).sum() for s in _STAKES]
    singly = evidence.max() - math.log(len(evidence))
    if max(singly, *jointly) > math.log((1 + len(_STAKES)) * tests / FALSE_ALARM):
        return int(evidence.argmax())
    return None


def _log_likelihood_ratios(table: Contingency, prior: float) -> NDArray[Any]:
    from scipy.special import gammaln  # Slow to import.

    def totals(*columns: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """The group and the count of each combination that occurs."""
        keys = table.group, *columns
        flat = np.ravel_multi_index(keys, [key.max() + 1 for key in keys])
        _, first, combination = np.unique(flat, return_index=True, return_inverse=True)
        return table.group[first], np.bincount(combination, table.count)

    group, count = totals(table.category)
    mass = prior * np.bincount(group)
    best_single = np.bincount(group, count * np.log(count / np.bincount(group, count)[group]))
    group, count = totals(table.context, table.category)
    mixture = np.bincount(group, gammaln(count + prior) - gammaln(prior))
    group, count = totals(table.context)
    mixture += np.bincount(group, gammaln(mass[group]) - gammaln(mass[group] + count))
    return mixture - best_single
