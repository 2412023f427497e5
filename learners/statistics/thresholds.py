"""Sharing a chance of failure among martingales (Lemmas 3 and 4 of docs/guarantee.md)."""

import math
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

from learners.arrays import Floats, Mask
from learners.rounding import SCALAR_ROUNDING

_SLOPES = 0.9, 0.99  # Any between 0 and 1 would be valid.


class PooledThresholds(NamedTuple):
    """At any one time, the log of martingale i is at most ``each[i] + excess[i]``.

    No excess is above ``cap``, and their sum is at most ``pool``.
    """

    each: Floats
    cap: float
    pool: float


def log_inverse(delta: mpq, shares: int) -> float:
    """``log(shares / delta)``, rounded up: for one of so many equal shares of delta."""
    whole = math.log(shares * int(delta.denominator)) * (1 + SCALAR_ROUNDING)
    return whole - math.log(int(delta.numerator)) + SCALAR_ROUNDING


def union_thresholds(weights: Floats) -> Floats:
    """What each martingale of a mixture with these weights adds to the mixture's threshold."""
    return np.log(math.fsum(weights) / weights) + SCALAR_ROUNDING


def pooled_thresholds(
    log_inverse_delta: float, stakes: Floats, has_moved: Mask
) -> PooledThresholds:
    """Lemma 4, for the product of ``1 - stake + stake * martingale`` over all of them.

    A smaller slope lowers each threshold, and enlarges the pool. That pays where many share it.
    """
    budget = (log_inverse_delta - np.log1p(-stakes[has_moved]).sum()) * (1 + SCALAR_ROUNDING)
    slope = -math.expm1(-budget / math.sqrt(max(1, has_moved.sum())))
    slope = min(max(slope, _SLOPES[0]), _SLOPES[1])
    entropy = -slope * math.log(slope) - (1 - slope) * math.log1p(-slope)
    return PooledThresholds(
        each=np.log(1 / stakes - 1) - entropy / slope + SCALAR_ROUNDING,
        cap=budget + entropy / slope,
        pool=budget / slope,
    )
