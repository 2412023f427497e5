"""Certain bounds on ``x[k] = max(constant + weights x)`` (Lemma 1 of docs/evaluating.md)."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gmpy2 import mpq

from learners.evaluation.linear import LinearSystem, Weights, weighted
from learners.results.result import CERTIFIED
from type2 import BudgetExceeded
from type2.budget import Budget
from type2.rationals import ZERO, bits_for, two_to

_SPARE_BITS = 20


class Option(NamedTuple):
    constant: mpq
    weights: Weights


def enclose(
    options: Sequence[Sequence[Option]], known: tuple[mpq, mpq], width: mpq, budget: Budget
) -> tuple[mpq, mpq, str]:
    """Narrow ``known``, which encloses x[0], to ``width``; and say why that stopped.

    Whichever option each unknown takes, the powers of the matrix of weights must tend to 0.
    """
    bounds = [known]

    def narrow() -> None:
        for lower, upper in _enclosures(options, width):
            bounds.append((max(lower, bounds[-1][0]), min(upper, bounds[-1][1])))

    try:
        budget.enforce(narrow)
    except BudgetExceeded:
        return *bounds[-1], f"The budget timeout={budget.timeout:g} s ran out. Raise it."
    return *bounds[-1], CERTIFIED


def _enclosures(options: Sequence[Sequence[Option]], width: mpq) -> Iterator[tuple[mpq, mpq]]:
    """Policy iteration with a bonus on each step for the upper bound, and a fine for the lower."""
    chosen = [own[0] for own in options]
    if not any(option.weights for option in options[0]):
        yield (max(option.constant for option in options[0]),) * 2
        return
    system, above = LinearSystem([option.weights for option in chosen]), [ZERO] * len(options)
    bonus = two_to(-bits_for(width) - _SPARE_BITS)
    while True:
        tolerance = bonus * two_to(-_SPARE_BITS)
        above = system.solve([option.constant + bonus for option in chosen], above, tolerance)
        if _improve(options, chosen, above):
            system = LinearSystem([option.weights for option in chosen])
            continue
        below = system.solve([option.constant - bonus for option in chosen], above, bonus)
        yield below[0], above[0]
        if (gap := above[0] - below[0]) <= width:
            return
        bonus *= two_to(-bits_for(width / gap) - _SPARE_BITS)


def _improve(options: Sequence[Sequence[Option]], chosen: list[Option], values: list[mpq]) -> bool:
    """Choose the best option wherever one exceeds ``values``, and say whether any does."""
    improved = False
    for k, own in enumerate(options):
        best = values[k]
        for option in own:
            if option is chosen[k]:  # The bonus keeps it below.
                continue
            if (value := option.constant + weighted(option.weights, values)) > best:
                best, chosen[k], improved = value, option, True
    return improved
