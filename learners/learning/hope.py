"""The optimistic backup of one pair, in every colour (Lemma 6 of docs/guarantee.md)."""

import math
from typing import NamedTuple

import numba
import numpy as np

from learners.learning.allowance import Allowance
from learners.product.tables import Floats, Graph, Rules

ROUNDING = 2.0**-48


class Anchor(NamedTuple):
    """An enclosure of the value of the best outcome, which is what the bets are placed against."""

    below: float
    above: float


@numba.njit(cache=True, error_model="numpy", _nrt=False, forceinline=True)
def best_rung(
    allowance: Allowance, allowed: float, visits: float, span: float, anchor: Anchor,
    seen: tuple[float, float, float],
) -> tuple[float, int]:  # fmt: skip
    """The width to expect of the best margin, and its position. Any margin is valid."""
    (mean, variance, largest), least, chosen = seen, np.inf, 0
    for rung in range(len(allowance.margins)):
        margin = allowance.margins[rung] * span
        radius = (allowed + allowance.pool / 8 + allowance.by_margin[rung]) / visits
        premium = largest - mean
        if anchor.below + margin > largest:
            premium = min(premium, variance / (2 * (anchor.below + margin) - mean - largest))
        width = premium + (anchor.above + margin - mean) * radius / (1 + radius / 2)
        if width < least:
            least, chosen = width, rung
        if premium == 0 or margin * allowed > least * visits:
            break
    return least, chosen


@numba.njit(cache=True, _nrt=False, forceinline=True)
def moments(
    graph: Graph, rules: Rules, values: Floats, memory: int, pair: int
) -> tuple[float, float, float]:
    """The mean, variance and maximum of ``reward + discount * value`` over the seen outcomes."""
    mean, square, largest = 0.0, 0.0, -np.inf
    for cell in range(graph.first_cell[pair], graph.first_cell[pair + 1]):
        letter = graph.letter[cell]
        ahead = values[rules.target[memory, letter], graph.next_state[cell]]
        value = rules.reward[memory, letter] + rules.discount[memory, letter] * ahead
        mean += graph.probability[cell] * value
        square += graph.probability[cell] * value * value
        largest = max(largest, value)
    return mean, max(0.0, square - mean * mean), largest


@numba.njit(cache=True, error_model="numpy", _nrt=False, forceinline=True)
def equivalents(
    graph: Graph, rules: Rules, values: Floats, memory: int, pair: int, nu: float,
    mean: Floats, most: Floats, hope: Floats,
) -> None:  # fmt: skip
    """By colour, ``hope >= nu - geometric mean of (nu - value)`` over the seen outcomes.

    ``nu`` is above all their values, or is -inf, which asks for just their maximum.
    """
    cells, colours = range(graph.first_cell[pair], graph.first_cell[pair + 1]), len(hope)
    for j in range(colours):
        mean[j], most[j], hope[j] = 0.0, -np.inf, 0.0 if nu > -np.inf else np.inf
    for cell in cells:
        letter, state, p = graph.letter[cell], graph.next_state[cell], graph.probability[cell]
        reward, discount = rules.reward[memory, letter], rules.discount[memory, letter]
        target = rules.target[memory, letter]
        for j in range(colours):
            value = reward + discount * values[target, state, j]
            mean[j] += p * value
            most[j] = max(most[j], value)
    for cell in cells if nu > -np.inf else range(0):
        letter, state, p = graph.letter[cell], graph.next_state[cell], graph.probability[cell]
        reward, discount = rules.reward[memory, letter], rules.discount[memory, letter]
        target = rules.target[memory, letter]
        for j in range(colours):
            value = reward + discount * values[target, state, j]
            hope[j] += p * (value - mean[j]) ** 2 / (2 * (nu - max(value, mean[j])))
    for j in range(colours):
        hope[j] = min(mean[j] + hope[j], most[j])


@numba.njit(cache=True, error_model="numpy", _nrt=False, forceinline=True)
def add_luck(
    hope: Floats, colour: int, allowance: Allowance, allowed: float, visits: float, nu: float,
    tolerated: float, to_beat: float,
) -> float:  # fmt: skip
    """Move each hope toward ``nu`` by what chance may have hidden, and give the part moved.

    Either every colour is charged the cap, or this state's colour alone the whole pool. Both are
    valid; the second is taken if it costs under ``tolerated``, unless the first is ``to_beat``.
    """
    if visits <= 0:
        hope[:] = nu
        return 1.0
    lowest, other = np.inf, hope[colour - 1]
    for j in range(len(hope)):
        lowest = min(lowest, hope[j])
    charge = allowance.pool / visits * (nu - lowest)
    pooled = (
        len(hope) > 1
        and visits > 3 * allowance.pool
        and charge < tolerated
        and other + (allowed + allowance.cap) / visits * (nu - other) >= to_beat
    )
    moved = -math.expm1(-(allowed if pooled else allowed + allowance.cap) / visits)
    for j in range(len(hope)):
        hope[j] += moved * (nu - hope[j])
    if pooled:
        hope[colour] += (1 - moved) * charge
    return moved
