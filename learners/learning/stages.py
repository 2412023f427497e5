"""Learning with an automaton on demand, which is built anew as the empirical model grows.

The automaton then depends on the counts. Events A and C hold for every automaton at once, and each
evaluation of event E is fresh, so the bounds of all stages hold together.
"""

from typing import NamedTuple

import numpy as np
from gmpy2 import mpq
from more_itertools import last

from learners.environments.index import StateIndex
from learners.learning.events import Events
from learners.learning.method import Run
from learners.learning.robust import RobustInduction
from learners.learning.rounds import Learner
from learners.options import RunLimits
from learners.planning.refinement import Goal, Guide, most_nodes, refinements
from learners.product.layered import LayeredProduct, with_tails
from learners.product.product import Transitions
from learners.results.policy import Policy
from type2.budget import Budget
from type2.registers.intervals import Interval
from type2.unfolding.layers import LEAF, Layer, OnDemand

# None of these affects the validity of the bounds.
_GRID_SHARE = 0.35  # Of the gap that a stage aims at, for the grid. The rest is for sampling.
_PROGRESS = 0.4  # A stage aims at this part of the gap that it finds.
_TIME_SHARE = 0.5  # Of the time that is left, for building a stage's automaton.
_LEAST_DRAWS = 64
_MOST_BOXES = 60_000  # In the tables. Beyond that, backward induction is the cheaper way.


class _Legacy(NamedTuple):
    """What the stages so far have found."""

    lower: mpq
    upper: mpq
    policy: Policy | None  # The one that `lower` is about. Without one, it holds of any.
    guide: Guide | None


class StageGrid(NamedTuple):
    layers: list[Layer]
    guide: Guide | None
    can_be_finer: bool


def learn_in_stages(run: Run, objective: OnDemand, events: Events) -> Policy:
    low, high = map(mpq, objective.finite_range())
    legacy = _Legacy(low - objective.error, high + objective.error, None, None)
    while True:
        stage = _Stage(run, objective, events, legacy)
        if stage.run_rounds():
            return stage.final_policy()
        legacy = stage.legacy()
        del stage  # Its tables are large.


class _Stage(Learner):
    """Its grid is only as fine as the steps so far can make use of."""

    def __init__(self, run: Run, objective: OnDemand, events: Events, before: _Legacy) -> None:
        sampler = run.parts.sampler
        transitions, _, visits = sampler.empirical_model()
        aim = stage_aim(objective, run.epsilon, before.upper - before.lower)
        budget = stage_budget(run.parts.limits)
        grid = grid_for(objective, transitions, sampler.index, aim, budget, before.guide)
        run.product = LayeredProduct(objective, grid.layers, sampler.index)
        super().__init__(run, events)

        self._objective = objective
        self._before = before
        self._guide = grid.guide
        self._induction = RobustInduction(objective, sampler)
        self._can_be_finer = grid.can_be_finer
        self._grid_gap = 0.0  # As last measured.
        self._outcomes = len(transitions.letter)
        self._began = int(visits.sum())
        self._measured_at = self._began

    def enclosure(self) -> tuple[mpq, mpq]:
        lower, upper = super().enclosure()
        return max(lower, self._before.lower), min(upper, self._before.upper)

    def is_out_of_date(self) -> bool:
        sets = self.bounds.sets
        draws = int(sets.visits.sum())
        if len(sets.empirical.transitions.letter) > self._outcomes:
            wait = max(_LEAST_DRAWS, min(self._began // 2, self.bounds.sweep_cost))
            return draws - self._began >= wait
        if draws < 1.5 * max(self._measured_at, _LEAST_DRAWS):
            return False
        self._measured_at = draws
        self._grid_gap = self.bounds.optimistic_estimate() - self.bounds.start_estimate
        lower, upper = self.enclosure()
        is_coarse = self._grid_gap > 1.5 * _GRID_SHARE * self.target
        is_in_the_way = is_coarse and self._grid_gap > _GRID_SHARE * (upper - lower)
        if is_in_the_way and not self._can_be_finer and self._induction.is_due(draws):
            self._narrow_by_induction(float(upper - lower))
        return is_in_the_way and self._can_be_finer

    def obstacle(self, gap: float) -> str | None:
        """If even the empirical model's bounds are too far apart, more steps will not help."""
        grid_gap = min(self._grid_gap, self._induction.grid_gap)
        is_stuck = 0.9 * self.target <= grid_gap >= (gap - 2 * self._objective.error) / 1.2
        if self._guide is None or (is_stuck and not self._can_be_finer):
            return self._objective.too_large
        return super().obstacle(gap)

    def evaluation_key(self) -> None:
        return None

    def final_policy(self) -> Policy:
        if self._before.policy and self._before.lower > super().enclosure()[0]:
            return self._before.policy
        return super().final_policy()

    def legacy(self) -> _Legacy:
        lower, upper = self.enclosure()
        policy = self._before.policy if self._before.lower == lower else self.certified_policy()
        return _Legacy(lower, upper, policy, self._guide)

    def _narrow_by_induction(self, gap: float) -> None:
        budget = stage_budget(self.run.parts.limits)
        if found := self._induction.bounds(self.bounds.sets, gap, self.target, budget):
            lower, upper, policy = found
            self._before = self._before._replace(upper=min(upper, self._before.upper))
            if lower > self._before.lower:
                self._before = self._before._replace(lower=lower, policy=policy)


def stage_aim(objective: OnDemand, epsilon: mpq, gap: mpq) -> float:
    return float(max(epsilon - 2 * objective.error, _PROGRESS * gap))


def grid_for(
    objective: OnDemand,
    seen: Transitions,
    index: StateIndex,
    aim: float,
    budget: Budget,
    guide: Guide | None,
) -> StageGrid:
    """One that takes only its share of a gap of ``aim``, if the budget allows."""
    model = with_tails(seen, index, objective.alphabet)
    wanted = _GRID_SHARE * aim
    room = most_nodes(model, len(objective.alphabet), budget, is_dense=True)
    goal = Goal(wanted, min(room, _MOST_BOXES) if objective.has_registers else room, True)
    solution = last(refinements(objective, model, goal, budget, guide), None)
    if solution is None:
        return StageGrid([_lone_leaf(objective)], None, False)
    return StageGrid(solution.layers, solution.guide, solution.upper - solution.lower <= wanted)


def stage_budget(limits: RunLimits) -> Budget:
    budget = limits.analysis_budget()
    return budget if limits.timeout is None else budget.share(_TIME_SHARE)


def _lone_leaf(objective: OnDemand) -> Layer:
    """The layer that says only what holds of any stream."""
    shape = 1, len(objective.alphabet)
    reward = Interval(*(np.full(shape, end) for end in objective.finite_range()))
    return Layer(np.full(shape, LEAF, np.int32), reward, np.ones(shape, bool))
