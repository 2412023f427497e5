"""``plan`` with constraints: ever finer products, until the answer is narrow enough."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from gmpy2 import mpq

from learners.environments.mdp import MDP
from learners.planning.constrained.parts import Part, nothing, part_of
from learners.planning.constrained.pricing import (
    FIRST_PATIENCE,
    RARE_VISITS,
    Effort,
    Pricing,
    coarseness,
    more_patience,
    remarks,
    shared_model,
    trades_visits,
)
from learners.planning.constrained.search import ColumnGeneration, boundary_budget
from learners.product.arrivals import with_arrivals
from learners.results.certificate import CERTIFIED, ROUNDING_REMAINS, out_of_time
from learners.results.constrained import INFEASIBLE, UNDECIDED, ConstrainedResult
from learners.results.policy import mixture_of
from learners.results.result import Bounds, ConstraintBounds
from learners.results.starts import mean_bounds
from type2 import BudgetExceeded, Criterion, Machine
from type2.budget import TO_FINISH, Budget, clock
from type2.constraints import Constraint
from type2.criteria import with_sense
from type2.rationals import ZERO

METHOD = "column generation"

# None of these affects the validity of the bounds.
_MOST_ATTEMPTS = 6
_SEARCH_SHARE = 0.9  # Of the time. The rest is for the bounds on the constraints.
_BOUNDARY_FINENESS = 2**12
_FLOAT_NOISE = 1e-9  # Of a threshold. No finer product would decide a smaller shortfall.


class ConstrainedPlanning:
    def __init__(
        self,
        f: Machine | Criterion,
        constraints: Sequence[Constraint],
        mdp: MDP,
        epsilon: mpq,
        *,
        minimizes: bool,
    ) -> None:
        self._constraints = constraints
        self._epsilon = epsilon
        self._objectives = [f, *(with_sense(c.objective)[0] for c in constraints)]
        self._signs = [-1 if minimizes else 1, *(1 if c.is_at_least else -1 for c in constraints)]
        self._model = shared_model(mdp, self._objectives)
        self._patience = FIRST_PATIENCE
        self._fineness = 1
        self._parts: list[Part] = []  # Of the last attempt.

    def result(self, budget: Budget) -> ConstrainedResult:
        began = clock.now()
        best = self._attempt(budget)
        for _ in range(_MOST_ATTEMPTS - 1):
            if best.within_epsilon or budget.seconds_left <= 0:
                break
            if shortfall := coarseness(self._parts):
                return replace(best, reason=shortfall)
            doubt = _doubt(best)
            is_boundary = doubt <= self._epsilon
            own = budget
            if is_boundary:
                if all(map(_is_a_tie, best.constraints)):
                    break
                own = boundary_budget(budget, began)
                self._fineness *= _BOUNDARY_FINENESS
            elif trades_visits(self._parts):
                earlier = self._patience
                self._patience = more_patience(earlier, doubt / self._epsilon)
                if self._patience == earlier:
                    return replace(best, reason=RARE_VISITS)
                self._fineness *= 2
            else:
                self._fineness *= 16 * math.ceil(min(doubt / self._epsilon, _BOUNDARY_FINENESS))
            try:
                best = min(best, own.enforce(partial(self._attempt, own), TO_FINISH), key=_rank)
            except BudgetExceeded as error:
                return best if is_boundary else replace(best, reason=str(error))
            if is_boundary:
                return best if best.feasible is not None else replace(best, reason=UNDECIDED)
        return best

    def _attempt(self, budget: Budget) -> ConstrainedResult:
        width = self._epsilon / (16 * self._fineness)
        # An error in a constraint counts as many times as its multiplier says.
        tolerances = [self._epsilon / 8, *[width / 16] * len(self._constraints)]
        errors = [self._epsilon / 16, *[width] * len(self._constraints)]
        effort = Effort(tolerances, width, self._patience)
        first, *others = (
            part_of(f, sign, self._model, error, budget.share(1))
            for f, sign, error in zip(self._objectives, self._signs, errors, strict=True)
        )
        parts = [first]
        for part, constraint in zip(others, self._constraints, strict=True):
            parts.append(part.required_to_earn(part.earnings_at(constraint.threshold)))
        self._parts = parts
        found = self._solved(parts, effort, budget)
        if found.feasible is not False or not first.may_lose_infinity:
            return found
        # No feasible policy has a finite total. Perhaps another is feasible.
        aimless = replace(nothing(self._model), sign=first.sign, notes=first.notes)
        found = self._solved([aimless, *parts[1:]], effort, budget)
        if found.feasible is False:
            return found
        ends = first.values_at(-math.inf, -math.inf if found.feasible else math.inf)
        return replace(found, history=(Bounds(0, *ends),))

    def _solved(self, parts: list[Part], effort: Effort, budget: Budget) -> ConstrainedResult:
        share = budget.share(_SEARCH_SHARE)
        pricing = Pricing(self._model, parts, effort, share)
        if not pricing.has_admissible_policy:
            return self._infeasible(parts)
        least = {
            k: parts[k].earnings_at(constraint.threshold)
            for k, constraint in enumerate(self._constraints, start=1)
            if not parts[k].is_hard
        }
        search = ColumnGeneration(pricing, len(parts), least, effort.width, share)
        search.run(self._epsilon)
        if search.is_infeasible:
            return self._infeasible(parts)

        weights, columns = zip(*search.mixture, strict=True)
        bounds = []
        for k, constraint in enumerate(self._constraints, start=1):
            each = [pricing.earnings(column, k, budget.share(1)) for column in columns]
            means = mean_bounds(weights, each, "part of the policy")
            bounds.append(ConstraintBounds(constraint, *parts[k].values_at(*means)))
        is_feasible = all(own.is_met for own in bounds)
        high = parts[0].known[1]
        history = [*search.history[:-1], (search.lower, search.upper)]
        if is_feasible and search.upper - search.lower <= self._epsilon:
            reason = CERTIFIED
        elif share.seconds_left <= 0:
            reason = out_of_time(budget)
        else:
            reason = ROUNDING_REMAINS if is_feasible else UNDECIDED
        result = self._result(
            parts,
            [(lower, min(upper, high)) for lower, upper in history],
            policy=mixture_of(weights, list(map(pricing.policy, columns))),
            reason=reason,
            feasible=is_feasible or None,
            constraints=tuple(bounds),
        )
        return with_arrivals(result, self._model.transitions)

    def _infeasible(self, parts: list[Part]) -> ConstrainedResult:
        history = [(-math.inf, -math.inf)]
        return self._result(parts, history, policy=None, reason=INFEASIBLE, feasible=False)

    def _result(
        self, parts: list[Part], history: list[tuple[Any, Any]], **fields: Any
    ) -> ConstrainedResult:
        assumptions, notes = remarks(parts, self._model.mdp)
        return ConstrainedResult(
            history=tuple(Bounds(0, *parts[0].values_at(*ends)) for ends in history),
            epsilon=self._epsilon,
            delta=ZERO,
            method=METHOD,
            assumptions=assumptions,
            notes=notes,
            minimizes=parts[0].sign < 0,
            **fields,
        )


def _doubt(result: ConstrainedResult) -> Any:
    """The width of the bounds, or the most by which a constraint may be missed."""
    width = 0 if result.lower == result.upper else result.upper - result.lower
    return max([width, *(own.shortfall for own in result.constraints)])


def _is_a_tie(own: ConstraintBounds) -> bool:
    return own.shortfall <= _FLOAT_NOISE * max(1, abs(own.constraint.threshold))


def _rank(result: ConstrainedResult) -> tuple[bool, bool, Any]:
    return not result.within_epsilon, _doubt(result) > result.epsilon, _doubt(result)
