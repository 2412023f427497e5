"""Confidence radii that hold at all times, and the largest mean that a radius allows.

The lemmas are those of docs/guarantee.md. A ``risk`` is the logarithm of one over a probability.
"""

import math
from collections.abc import Sequence

import numba
import numpy as np
from numba.extending import register_jitable

from learners.product.tables import Floats

_PRIOR_MASS = 0.5
_ROUNDING = 2.0**-40
_MAX_RADIUS = 100.0
_NEWTON_STEPS = 8


@register_jitable
def ball_radius(counts: Sequence[float] | Floats, outcomes: float, risk: float) -> float:
    """Lemma 2: ``KL(empirical, true) <= radius``, for a pair with so many possible outcomes."""
    total = 0.0
    for count in counts:
        total += count
    prior = _PRIOR_MASS / outcomes
    regret = math.lgamma(total + _PRIOR_MASS) - math.lgamma(_PRIOR_MASS)
    for count in counts:
        regret += count * math.log(count / total) - math.lgamma(count + prior) + math.lgamma(prior)
    slack = _ROUNDING * (len(counts) + 8) * (total * math.log(total) + risk + 100 * len(counts))
    return (risk + regret + slack) / total


@numba.njit(cache=True)
def largest_mean(
    probability: Floats, shortfall: Floats, size: int, radius: float, magnitude: float
) -> float:
    """Lemma 1: an upper bound on ``mean - top``, given the ``size`` seen values as ``top - value``.

    For every t > 0, ``mean - top <= t - exp(sum(probability * log(t + shortfall)) - radius)``.
    The search for a good t affects only tightness.
    """
    if radius > _MAX_RADIUS:
        return 0.0
    mean = variance = 0.0
    for i in range(size):
        mean += probability[i] * shortfall[i]
    for i in range(size):
        variance += probability[i] * (shortfall[i] - mean) ** 2
    least = _ROUNDING * magnitude
    t = max(least, math.sqrt(variance / (2 * radius)) - mean)

    best = 0.0
    for _ in range(_NEWTON_STEPS):
        log_mean = inverse = inverse_square = 0.0
        for i in range(size):
            log_mean += probability[i] * math.log(t + shortfall[i])
            inverse += probability[i] / (t + shortfall[i])
            inverse_square += probability[i] / (t + shortfall[i]) ** 2
        slack = (size + 8) * _ROUNDING * (t + magnitude)
        best = min(best, t - math.exp(log_mean - radius) + slack)

        # The best t has divergence == radius, and divergence ** -0.5 is nearly linear in t.
        divergence = log_mean + math.log(inverse)
        slope = inverse_square / inverse - inverse
        if abs(divergence - radius) < 0.05 * radius or (t == least and divergence < radius):
            break
        if divergence <= 0 or slope <= 0:
            t = least
            continue
        step = 2 * divergence * (math.sqrt(divergence / radius) - 1) / slope
        if t == least:  # The divergence is too steep here for Newton's method.
            step = max(step, mean * math.exp(-radius / min(1.0, radius + 0.1)) / 4)
        t = max(least, t + step, t / 16 if t > mean / 256 else 0.0)
    return best


@numba.njit(cache=True)
def ball_radii(first_cell: np.ndarray, counts: Floats, outcomes: float, risks: Floats) -> Floats:
    """``ball_radius`` for each pair, and infinity for a pair that was never tried."""
    radii = np.full(len(risks), np.inf)
    for pair in range(len(risks)):
        if first_cell[pair] < first_cell[pair + 1]:
            cells = counts[first_cell[pair] : first_cell[pair + 1]]
            radii[pair] = ball_radius(cells, outcomes, risks[pair])
    return radii
