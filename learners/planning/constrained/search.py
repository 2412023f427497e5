"""Column generation: mix the policies so far, and ask the multipliers for another (Lemma 20)."""

from collections.abc import Sequence
from contextlib import suppress

from gmpy2 import mpq

from learners.planning.constrained.mixing import Mixing, best_mixing
from learners.planning.constrained.pricing import Column, Pricing
from learners.planning.constrained.weighted import FLOAT_REACH
from type2 import BudgetExceeded
from type2.budget import Budget, clock
from type2.rationals import ONE, ZERO, shorten

_MULTIPLIER_BITS = 64  # Any multipliers give a bound.
_BOUNDARY_SECONDS = 2


class ColumnGeneration:
    """Part 0 is to be large, and each part k in ``least`` is to earn at least ``least[k]``.

    If neither a feasible mixture nor a proof that there is none is found, all thresholds are
    lowered by ``slack``. ``upper`` then bounds the optimum of that easier problem.
    """

    def __init__(
        self, pricing: Pricing, parts: int, least: dict[int, mpq], width: mpq, budget: Budget
    ) -> None:
        self._pricing = pricing
        self._parts = parts
        self._least = least
        self._width = width
        self._budget = budget
        self._began = clock.now()
        self._boundary: list[mpq] | None = None  # The weights for which no policy does better.
        self._is_exact = False
        self.slack = ZERO
        self.is_infeasible = False
        self.history: list[tuple[mpq, mpq]] = []
        first, self.upper = pricing.best(self._weights(ONE, [ZERO] * len(least)))
        self._columns = [first]
        self._mix()

    @property
    def mixture(self) -> list[tuple[mpq, Column]]:
        return [(weight, self._columns[k]) for k, weight in sorted(self._mixing.weights.items())]

    @property
    def lower(self) -> mpq:
        return sum((weight * column.lower[0] for weight, column in self.mixture), ZERO)

    def run(self, epsilon: mpq) -> None:
        """Until the bounds are within ``epsilon``, or no policy helps, or time is up."""
        with suppress(BudgetExceeded):
            while self._mixing.shortfall and not self.is_infeasible:
                if not self._add_column() and self._mixing.shortfall and not self.is_infeasible:
                    self._settle_the_boundary()
            while not self.is_infeasible and self.upper - self.lower > epsilon:
                if not self._add_column():
                    return

    def _add_column(self) -> bool:
        """Whether it was better than the others, for the multipliers that it answers."""
        seeks_feasibility = self._mixing.shortfall > 0
        multipliers = [shorten(y, _MULTIPLIER_BITS) for y in self._mixing.multipliers]
        weights = self._weights(ZERO if seeks_feasibility else ONE, multipliers)
        column, bound = self._pricing.best(weights)
        bound -= sum(weights[k] * (least - self.slack) for k, least in self._least.items())
        if seeks_feasibility:
            self.is_infeasible = bound < 0
        else:
            self.upper = min(self.upper, bound)
        column = self._sharpened(column)
        best = max(_weighted(weights, other.lower) for other in self._columns)
        self._columns.append(column)
        self._mix()
        return _weighted(weights, column.lower) - best > sum(weights) * self._width / FLOAT_REACH**2

    def _settle_the_boundary(self) -> None:
        """The thresholds are as near as the enclosures are wide to the best that can be had."""
        if self._boundary is not None:
            self.slack += self._mixing.shortfall + self._width / FLOAT_REACH
            self._is_exact = False
        else:
            self._boundary = self._weights(ZERO, self._mixing.multipliers)
            self._is_exact = True
            self._columns = [self._sharpened(column) for column in self._columns]
        self._mix()

    def _sharpened(self, column: Column) -> Column:
        """Only a policy that may be on the boundary can be part of a feasible mixture."""
        weights = self._boundary
        if not (weights and self._is_exact):
            return column
        needed = sum(weights[k] * least for k, least in self._least.items())
        if _weighted(weights, column.upper) < needed - self._width:
            return column
        try:
            return self._pricing.exactly(column, boundary_budget(self._budget, self._began))
        except BudgetExceeded:
            self._is_exact = False
            return column

    def _mix(self) -> None:
        margins = [
            [column.lower[k] - least + self.slack for column in self._columns]
            for k, least in self._least.items()
        ]
        self._mixing: Mixing = best_mixing([column.lower[0] for column in self._columns], margins)
        if not self._mixing.shortfall:
            self.history.append((self.lower, self.upper))

    def _weights(self, first: mpq, multipliers: Sequence[mpq]) -> list[mpq]:
        given = {0: first, **dict(zip(self._least, multipliers, strict=True))}
        return [given.get(k, ZERO) for k in range(self._parts)]


def boundary_budget(budget: Budget, began: float) -> Budget:
    """A tie may never be decided, so it gets only about as much time as all before it took."""
    seconds = _BOUNDARY_SECONDS + clock.now() - began
    return Budget(max(min(seconds, budget.seconds_left / 2), 1e-3), budget.max_size)


def _weighted(weights: Sequence[mpq], earnings: Sequence[mpq]) -> mpq:
    return sum((weight * own for weight, own in zip(weights, earnings, strict=True)), ZERO)
