"""Confidence sets in Kullback-Leibler divergence that hold at all times, and the means they allow.

The lemmas are those of docs/guarantee.md. A ``log_inverse_delta`` is log(1 / chance of failure).
"""

import math
from collections.abc import Sequence

import numpy as np
from numba.extending import register_jitable

from learners.arrays import Floats, Ints
from learners.kernels import kernel, loop_kernel
from learners.rounding import KL_ROUNDING, SCALAR_ROUNDING

_PRIOR_MASS = 0.5
SPARSE_SHARE = 0.1  # Of the chance of failure, where Lemma 24 tries two priors.
_MAX_RADIUS = 100.0
_NEWTON_STEPS = 8


@loop_kernel
def kl_upper_bound(
    probability: Floats, shortfall: Floats, radius: float, magnitude: float
) -> float:
    """Lemma 1: at least ``mean - top``, given the values that were seen as ``top - value``.

    For every t > 0, ``mean - top <= t - exp(sum(probability * log(t + shortfall)) - radius)``.
    The search for a good t affects only tightness, and Pinsker's inequality backs it up.
    """
    if radius > _MAX_RADIUS:
        return 0.0
    size = len(probability)
    mean = variance = widest = 0.0
    for i in range(size):
        mean += probability[i] * shortfall[i]
        widest = max(widest, shortfall[i])
    for i in range(size):
        variance += probability[i] * (shortfall[i] - mean) ** 2
    least = KL_ROUNDING * magnitude
    t = max(least, math.sqrt(variance / (2 * radius)) - mean)

    best = min(0.0, widest * math.sqrt(radius / 2) - mean + (size + 8) * least)
    for _ in range(_NEWTON_STEPS):
        log_mean = inverse = inverse_square = 0.0
        for i in range(size):
            log_mean += probability[i] * math.log(t + shortfall[i])
            inverse += probability[i] / (t + shortfall[i])
            inverse_square += probability[i] / (t + shortfall[i]) ** 2
        rounding = (size + 8) * KL_ROUNDING * (t + magnitude)
        best = min(best, t - math.exp(log_mean - radius) + rounding)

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


@register_jitable
def kl_radius(
    counts: Sequence[float] | Floats,
    outcomes: float,
    log_inverse_delta: float,
    prior_mass: float = _PRIOR_MASS,
) -> float:
    """Lemma 2: ``KL(empirical, true) <= radius``, where there are so many possible outcomes."""
    total = 0.0
    for count in counts:
        total += count
    prior = prior_mass / outcomes
    regret = math.lgamma(total + prior_mass) - math.lgamma(prior_mass)
    for count in counts:
        regret += count * math.log(count / total) - math.lgamma(count + prior) + math.lgamma(prior)
    terms = total + (prior_mass - _PRIOR_MASS)
    size = terms * math.log(terms) + log_inverse_delta + 100 * len(counts)
    return (log_inverse_delta + regret + KL_ROUNDING * (len(counts) + 8) * size) / total


def kl_radii(first: Ints, counts: Floats, outcomes: float, log_inverse_deltas: Floats) -> Floats:
    """``kl_radius`` of each ``counts[first[k]:first[k + 1]]``, and infinity where that is empty."""
    radii = np.full(len(log_inverse_deltas), np.inf)
    _enter_radii(first, counts, outcomes, log_inverse_deltas, radii)
    return radii


@loop_kernel
def _enter_radii(
    first: Ints, counts: Floats, outcomes: float, log_inverse_deltas: Floats, radii: Floats
) -> None:
    for k in range(len(radii)):
        if first[k] < first[k + 1]:
            radii[k] = kl_radius(counts[first[k] : first[k + 1]], outcomes, log_inverse_deltas[k])


@kernel
def categorical_radii(
    first: Ints, counts: Floats, outcomes: Floats, log_inverse_deltas: Floats
) -> Floats:
    """Lemma 24: as ``kl_radii``, where slice k has at most ``outcomes[k]`` possible outcomes.

    A prior of 1/2 on each is the better one if most occur, and that of Lemma 2 if few do.
    """
    radii = np.full(len(log_inverse_deltas), np.inf)
    for k in range(len(radii)):
        own = counts[first[k] : first[k + 1]]
        seen = own[own > 0]
        if len(seen):
            for share, mass in (1 - SPARSE_SHARE, outcomes[k] / 2), (SPARSE_SHARE, _PRIOR_MASS):
                threshold = log_inverse_deltas[k] - math.log(share)
                radii[k] = min(radii[k], kl_radius(seen, outcomes[k], threshold, mass))
    return radii


def greatest_kl_radius(
    draws: Floats, outcomes: Floats | float, log_inverse_delta: Floats
) -> Floats:
    """At least ``kl_radius`` before rounding, whatever the counts. It falls as the draws grow."""
    some = np.maximum(draws, 1)
    radius = (log_inverse_delta + outcomes * np.log(2 * outcomes * some)) / some
    return np.where(draws > 0, radius, np.inf)


def missing_mass_radius(draws: Floats, log_inverse_delta: float) -> Floats:
    """Lemma 5: a KL radius for each distribution, while none has shown a second outcome."""
    return log_inverse_delta / np.maximum(draws - 1, 2.0**-100)


def bernstein_width(variance: float, radius: float) -> float:
    """Lemma 9: how far the mean of values in [0, 1] can be from their empirical mean."""
    root = math.sqrt(2 * radius)
    if root >= 0.99:
        return math.inf
    return (math.sqrt(variance) * root + radius) / (1 - root) + SCALAR_ROUNDING
