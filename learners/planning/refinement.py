"""Planning with an automaton on demand: backward induction, on ever finer layers."""

import math
import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from learners.arrays import Floats
from learners.planning.induction import Unfolding, backward_induction
from learners.product.layered import RandomPolicyReach, pair_visits, sampled_word
from learners.product.product import Transitions
from type2 import BudgetExceeded
from type2.budget import Budget, clock
from type2.sizes import limits
from type2.unfolding.guard import require_enclosed
from type2.unfolding.layers import Detail, Layer, OnDemand, flat_models

_FIRST_RESOLUTION = 16.0
_FIRST_TOLERANCE = 0.01  # Of the range. The first solution serves mostly to guide the second.
_FIRST_FACTOR = 5.0  # That guidance gains more than the nodes do.
_FACTORS = 1.5, 8.0  # By which the resolution may grow.
_ORDERS = 0.5, 2.0  # The gap is taken to fall with such a power of the nodes.
_GUARD_STREAMS = 4  # Of the policy's for each solution, and as many of a random one's.
_COMPACT = 10  # So many edges or states of these arrays take the room of one elsewhere.


class Goal(NamedTuple):
    gap: float
    room: int  # The most nodes.
    is_flat: bool = False  # Whether the edges' intervals alone must give that gap.


class Guide(NamedTuple):
    """What one solution has found for the next."""

    resolution: float
    visits: Floats  # Of its policy, by pair.


class Solution(NamedTuple):
    """``lower <= value of choice <= optimum <= upper``, for the n-th approximation."""

    unfolding: Unfolding
    choice: NDArray[Any]  # By [memory, state].
    lower: float
    upper: float
    guide: Guide

    @property
    def layers(self) -> list[Layer]:
        return self.unfolding.layers


def most_nodes(transitions: Transitions, letters: int, budget: Budget, *, is_dense: bool) -> int:
    """Backward induction keeps values for two layers only. A learner's tables are ``is_dense``."""
    states = max(1, len(transitions.first_pair) - 1)
    entries = limits.product_states // 4 if is_dense else limits.product_states
    nodes = min(budget.max_size // letters, entries // states)
    return nodes if is_dense else _COMPACT * nodes


def refinements(
    objective: OnDemand,
    transitions: Transitions,
    goal: Goal,
    budget: Budget,
    guide: Guide | None = None,
) -> Iterator[Solution]:
    """Until the goal is met, or a finer one would not fit or would not help.

    ``transitions`` have no final states.
    """
    pairs = len(transitions.first_outcome) - 1
    detail = Detail(guide.resolution if guide else _FIRST_RESOLUTION, tolerance=goal.gap / 8)
    visits = guide.visits if guide and len(guide.visits) == pairs else np.zeros(pairs)
    low, high = objective.value_range()
    if guide is None and objective.has_registers and math.isfinite(high - low):
        detail = detail._replace(tolerance=max(detail.tolerance, _FIRST_TOLERANCE * (high - low)))
    sizes: list[int] = []
    gaps: list[float] = []
    source = random.Random(0)
    overhead = math.inf  # The time that does not grow with the nodes.

    def checked(detail: Detail, visits: Floats) -> Solution:
        solution = _solved(objective, transitions, goal, detail, visits, budget)
        choices = [solution.choice, solution.choice[:0]] * _GUARD_STREAMS
        words = [sampled_word(transitions, solution.layers, own, source) for own in choices]
        require_enclosed(objective, solution.layers, words, budget)
        return solution

    with suppress(BudgetExceeded):
        while True:
            began = clock.now()
            solution = budget.enforce(partial(checked, detail, visits))
            yield solution
            sizes.append(len(solution.choice))
            gaps.append(solution.upper - solution.lower)
            if gaps[-1] <= goal.gap or sizes[-3:] == sizes[-1:] * 3:
                return

            seconds = clock.now() - began
            overhead = min(overhead, 0.9 * seconds)
            affordable = (0.8 * budget.seconds_left - overhead) / (seconds - overhead)
            fitting = 0.8 * goal.room / sizes[-1]
            factor = min(_wanted_growth(sizes, gaps, goal.gap), fitting, affordable)
            if factor < _FACTORS[0]:
                return
            detail = Detail(factor * detail.resolution, tolerance=goal.gap / 8)
            visits = solution.guide.visits
            del solution  # Its layers are large.


def _solved(
    objective: OnDemand,
    transitions: Transitions,
    goal: Goal,
    detail: Detail,
    visits: Floats,
    budget: Budget,
) -> Solution:
    letters = len(objective.alphabet)
    reach = RandomPolicyReach(transitions, letters, visits)
    layers = objective.unfold(reach, detail, goal.room * letters, budget)
    models = (
        partial(flat_models, layers)
        if goal.is_flat
        else objective.edge_models(layers, detail.tolerance)
    )
    unfolding = Unfolding(layers, models, reach.reached, transitions)
    choice, lower, upper = backward_induction(unfolding, budget)
    guide = Guide(detail.resolution, pair_visits(transitions, layers, choice))
    return Solution(unfolding, choice, lower, upper, guide)


def _wanted_growth(sizes: Sequence[int], gaps: Sequence[float], gap: float) -> float:
    if len(sizes) > 1 and sizes[-1] <= sizes[-2]:  # Only far smaller cells will part any boxes.
        return _FACTORS[1] ** 2
    order = 1.0
    if len(gaps) > 1 and gaps[-1] < gaps[-2] < math.inf:
        seen = math.log(gaps[-2] / gaps[-1]) / math.log(sizes[-1] / sizes[-2])
        order = min(max(seen, _ORDERS[0]), _ORDERS[1])
    wanted = min(1.25 * gaps[-1] / gap, 2.0**100) ** (1 / order)
    most = _FACTORS[1] if len(gaps) > 1 else _FIRST_FACTOR
    return float(min(max(wanted, _FACTORS[0]), most))
