"""The best CVaR, as the greatest ``t + E[min(return - t, 0)] / level`` over policies and t.

Each round solves one product from each side, for all the thresholds t that may still be best.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from learners.arrays import Floats, Ints
from learners.planning.interval_iteration import IntervalIteration
from learners.planning.proposals import propose_bounds
from learners.planning.risk.bounds import Strategy, TailBounds
from learners.planning.risk.distribution import Coarseness, distribution
from learners.product.bellman import DOWN, UP
from learners.product.returns import Returns
from learners.product.shortfall import (
    SNAP,
    Moves,
    NeedGrid,
    ShortfallProduct,
    moves_of,
    shortfall_product,
)
from learners.rounding import TERM_ROUNDING
from type2.budget import Budget, clock

# None of these affects the validity of the bounds.
_FIRST_POINTS = 128
_MOST_GROWTH = 16
_FINEST = 2.0**-44  # Of the magnitude.
_MOST_LISTED = 100_000  # Returns on a lattice, or outcomes in one step.
_MOST_FOLLOWED = 1_000_000  # Outcomes in all steps.
_LISTING_SECONDS = 2.0
_USUAL_SWEEPS = 3000  # After which policy iteration is tried.


class Contenders(NamedTuple):
    """Intervals of thresholds. Every policy that beats the best so far has its own in one."""

    low: Floats
    high: Floats


def rounds(returns: Returns, level: float, gap: float, budget: Budget) -> Iterator[TailBounds]:
    """On ever finer grids, for as long as they fit."""
    low, high = returns.range
    finest = _FINEST * returns.automaton.magnitude
    unit = returns.unit or 1.0
    spacing = unit * 2.0 ** math.floor(math.log2(max((high - low) / _FIRST_POINTS, finest) / unit))
    contenders = _possible_returns(returns, max(gap / 8, finest), budget)
    moves = moves_of(returns)
    lower = low
    width = high - low
    solved = math.inf  # The last spacing that fitted.
    while spacing < min(solved, 4 * (high - low)) and budget.seconds_left > 0:
        began = clock.now()
        slack = max(gap / 8, min(width / 256, spacing))
        found = _round(returns, level, _RoundPlan(moves, contenders, spacing, slack, lower), budget)
        if found is None:
            spacing *= 2
            continue
        bounds, contenders = found
        yield bounds
        lower = max(lower, bounds.lower)
        width = max(min(width, bounds.upper - lower), finest)
        affordable = budget.seconds_left / (clock.now() - began + 1e-3)
        growth = min(1.2 * width / max(gap, finest), _MOST_GROWTH, affordable / 2)
        solved = spacing
        spacing /= 2.0 ** math.ceil(math.log2(max(2, growth)))


def _possible_returns(returns: Returns, tolerance: float, budget: Budget) -> Contenders:
    """A policy's best threshold is one of its returns. Where those are few, this finds them."""
    low, high = returns.range
    magnitude = returns.automaton.magnitude
    if high - low < _MOST_LISTED * returns.unit:
        multiples: Any = np.arange(round(low / returns.unit), round(high / returns.unit) + 1)
        return Contenders(multiples * returns.unit, multiples * returns.unit)
    if returns.has_jumps:
        return Contenders(np.array([low]), np.array([high]))
    cell = _FINEST * magnitude
    detail = Coarseness(cell, tolerance, 0.0, _MOST_LISTED, _MOST_FOLLOWED)
    seconds = min(_LISTING_SECONDS, budget.seconds_left / 8)
    found = distribution(returns, detail, Budget(max(seconds, 1e-3)))
    error = found.steps * cell + found.rounding * magnitude
    order = np.argsort(found.low)
    lows = np.clip(found.low[order] - error, low, high)
    highs = np.maximum.accumulate(np.clip(found.high[order] + error, low, high))
    is_apart = lows[1:] > highs[:-1]
    return Contenders(lows[np.append(True, is_apart)], highs[np.append(is_apart, True)])


class _RoundPlan(NamedTuple):
    moves: Moves
    contenders: Contenders
    spacing: float
    slack: float  # What each solution may lose, in CVaR.
    lower: float  # The best so far.


def _round(
    returns: Returns, level: float, task: _RoundPlan, budget: Budget
) -> tuple[TailBounds, Contenders] | None:
    spacing = task.spacing
    magnitude = returns.automaton.magnitude
    cells = _cells(task.contenders, spacing, SNAP * magnitude, budget.max_size)
    if cells is None:
        return None
    pieces, left, right = cells
    points, position = np.unique(left, return_inverse=True)
    grids = NeedGrid(spacing, np.union1d(points, right), DOWN), NeedGrid(spacing, points, UP)
    below = shortfall_product(returns, task.moves, grids[0], budget)
    above = below and shortfall_product(returns, task.moves, grids[1], budget)
    if not (below and above):
        return None
    allowance = TERM_ROUNDING * below.arrays.magnitude / level

    iteration = _solved(below, returns, level * task.slack, budget.share(0.5))
    thresholds = grids[0].thresholds * spacing
    lows = thresholds + below.by_threshold(iteration.lower) / level - allowance
    best = int(lows.argmax())
    strategy = Strategy(below.arrays, iteration.choice, int(below.firsts[best]))

    iteration = _solved(above, returns, level * task.slack, budget)
    ends = np.maximum(pieces.high, pieces.low + (left * spacing - pieces.low) / level)
    highs = ends + above.by_threshold(iteration.upper)[position] / level + allowance
    may_be_best = highs >= min(max(task.lower, lows[best]), highs.max())
    contenders = Contenders(pieces.low[may_be_best], pieces.high[may_be_best])
    is_stalled = spacing <= _FINEST * magnitude or highs.max() - lows[best] <= 4 * allowance
    bounds = TailBounds(lows[best], highs.max(), float(thresholds[best]), is_stalled, strategy)
    return bounds, contenders


def _cells(
    contenders: Contenders, spacing: float, snap: float, most: int
) -> tuple[Contenders, Ints, Ints] | None:
    """The contenders, cut at the points of the grid, with the points on either side of each."""
    first = np.floor((contenders.low + snap) / spacing).astype(np.int64)
    last = np.ceil((contenders.high - snap) / spacing).astype(np.int64)
    sizes = np.maximum(last - first, 1)
    if sizes.sum() > max(most, 8 * len(sizes)):
        return None
    whole = np.repeat(np.arange(len(sizes)), sizes)
    left = np.arange(len(whole)) + (first + sizes - np.cumsum(sizes))[whole]
    right = np.minimum(left + 1, last[whole])
    low = np.where(left == first[whole], contenders.low[whole], left * spacing)
    high = np.where(right == last[whole], contenders.high[whole], right * spacing)
    return Contenders(low, high), left, right


def _solved(
    product: ShortfallProduct, returns: Returns, gap: float, budget: Budget
) -> IntervalIteration:
    """From the inside out. The memories before any cycle need only one sweep."""
    gap = min(gap, product.arrays.magnitude)
    nothing = np.zeros_like(product.reached)
    iteration = IntervalIteration(product, returns.transitions, gap / 2, nothing, budget)
    for part in product.cyclic_parts:
        iteration.extend(product.reached & part[:, None])
        _narrow(iteration, gap, budget)
    iteration.extend(product.reached)
    return iteration


def _narrow(iteration: IntervalIteration, gap: float, budget: Budget) -> None:
    proposal_due: float = iteration.sweeps + _USUAL_SWEEPS
    turn = 1
    while (iteration.upper - iteration.lower).max(where=iteration.reached, initial=0) > gap:
        if iteration.sweeps > proposal_due:
            propose_bounds(iteration, budget)
            proposal_due = math.inf
        if budget.seconds_left <= 0 or not iteration.advance(turn):
            return
        turn += 1
