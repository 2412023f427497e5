"""All that fixed confidence sets prove: sweeping the tables until they settle."""

from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np
from gmpy2 import mpq

from learners.environments.environment import Environment
from learners.environments.index import StateIndex
from learners.learning.confidence_sets import ConfidenceSets
from learners.learning.events import Events
from learners.learning.monitor import Monitor
from learners.learning.probability_bounds import ProbabilityBounds
from learners.learning.robust import RobustInduction
from learners.learning.stages import grid_for, stage_aim, stage_budget
from learners.learning.value_bounds import ValueBounds
from learners.options import RunLimits
from learners.product.approximation import BuchiObjective
from learners.product.buchi import BuchiProduct
from learners.product.layered import LayeredProduct
from learners.product.product import Product
from learners.results.policy import Policy
from type2 import Automaton
from type2.unfolding.layers import OnDemand

# None of these affects the validity of the bounds.
_EFFORT = 2**18  # Backups between two looks at the clock.
_SETTLED = 1e-3  # Of the gap, that is left to the sweeps that are never made.
_WORTHWHILE = 0.7  # A finer grid is tried if the last one left less than this part of the gap.
_LAST_TRY = 8  # After a near miss, one more grid is tried, this many times as fine.


@dataclass(frozen=True)
class Evidence:
    """Confidence sets that will not change. Their ``empirical`` has no automaton yet."""

    env: Environment
    index: StateIndex
    sets: ConfidenceSets
    events: Events
    own_anchors: bool


class Settled(NamedTuple):
    """``lower`` is about ``policy``. ``bounds`` are the latest tables, over ``product``."""

    lower: mpq
    upper: mpq
    policy: Policy
    product: Product
    bounds: ValueBounds
    obstacle: str = ""  # What else than the data keeps the bounds apart.


def settle(
    objective: Automaton | OnDemand | BuchiObjective,
    evidence: Evidence,
    epsilon: mpq,
    monitor: Monitor,
    limits: RunLimits,
) -> Settled:
    if isinstance(objective, OnDemand):
        return _on_ever_finer_grids(objective, evidence, epsilon, monitor, limits)
    if isinstance(objective, BuchiObjective):
        product: Product = BuchiProduct(objective.table, objective.alphabet, evidence.index)
    else:
        product = Product(objective, evidence.index, monitor.budget)
    return _swept(product, evidence, epsilon, monitor)


def _swept(product: Product, evidence: Evidence, epsilon: mpq, monitor: Monitor) -> Settled:
    env = evidence.env
    sets = evidence.sets
    kind: Any = ProbabilityBounds if isinstance(product, BuchiProduct) else ValueBounds
    bounds: ValueBounds = kind(product, evidence.events, env.state_count, evidence.own_anchors)
    bounds.is_late = monitor.is_late
    sets = sets._replace(empirical=sets.empirical._replace(automaton=product.arrays))
    widths = product.table(product.arrays.high - product.arrays.low)
    while True:
        bounds.back_up(sets, _EFFORT)
        before = widths
        widths = np.minimum(before, bounds.upper.highest - bounds.lower.values)
        gap = max(bounds.start_upper - bounds.start_lower, float(min(epsilon, 2**1000)) / 16)
        is_settled = (before - widths).max() <= _SETTLED * gap * bounds.contraction_gap
        if is_settled or monitor.reason_to_give_up():
            lower, upper = product.enclose(bounds.start_lower, bounds.start_upper)
            return Settled(lower, upper, product.policy(bounds.lower.choice, env), product, bounds)


def _on_ever_finer_grids(
    objective: OnDemand,
    evidence: Evidence,
    epsilon: mpq,
    monitor: Monitor,
    limits: RunLimits,
) -> Settled:
    """The events hold for every automaton at once, so the best bounds of all grids are kept."""
    index = evidence.index
    seen = evidence.sets.empirical.transitions
    low, high = map(mpq, objective.finite_range())
    gap = high - low
    best = guide = None
    is_last_try = False
    while True:
        aim = stage_aim(objective, epsilon, gap) / (_LAST_TRY if is_last_try else 1)
        grid = grid_for(objective, seen, index, aim, stage_budget(limits), guide)
        found = _swept(LayeredProduct(objective, grid.layers, index), evidence, epsilon, monitor)
        best = found if best is None else _with(found, best.lower, best.upper, best.policy)
        guide = grid.guide
        has_stalled = best.upper - best.lower >= _WORTHWHILE * gap
        gap = best.upper - best.lower
        if gap <= epsilon or monitor.reason_to_give_up():
            return best
        is_near_miss = gap - epsilon < aim / 2  # The grid may be to blame, and not the data.
        if is_last_try or not grid.can_be_finer or (has_stalled and not is_near_miss):
            break
        is_last_try = has_stalled
    if grid.can_be_finer:
        return best
    induction = RobustInduction(objective, cast(Any, evidence))
    if induction.is_due(0):
        target = float(epsilon - 2 * objective.error)
        budget = stage_budget(limits)
        if closer := induction.bounds(best.bounds.sets, float(gap), target, budget):
            best = _with(best, *closer)
    return best._replace(obstacle=objective.too_large)


def _with(found: Settled, lower: mpq, upper: mpq, policy: Policy) -> Settled:
    """The better of each bound."""
    found = found._replace(upper=min(upper, found.upper))
    return found._replace(lower=lower, policy=policy) if lower > found.lower else found
