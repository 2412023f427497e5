"""A Pareto front: each side of the inner polygon is a weighting to ask about (Lemma 20)."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

from gmpy2 import mpq

from learners.environments.mdp import MDP
from learners.planning.constrained.parts import Part, part_of
from learners.planning.constrained.pricing import (
    FIRST_PATIENCE,
    RARE_VISITS,
    Column,
    Effort,
    Pricing,
    coarseness,
    more_patience,
    remarks,
    shared_model,
    trades_visits,
)
from learners.results.certificate import CERTIFIED, ROUNDING_REMAINS, out_of_time
from learners.results.front import Pair, ParetoFront, ParetoPoint
from type2 import BudgetExceeded, Criterion, InvalidInput, Machine
from type2.budget import TO_FINISH, Budget
from type2.criteria import with_sense
from type2.rationals import ONE, ZERO, shorten

# None of these affects the validity of the bounds.
_SEARCH_SHARE = 0.8  # Of the time. The rest is for the policies and their bounds.
_WEIGHT_BITS = 64
_MOST_ATTEMPTS = 5


def front_of(
    objectives: Sequence[Machine | Criterion], mdp: MDP, epsilon: mpq, budget: Budget
) -> ParetoFront:
    senses = list(map(with_sense, objectives))
    model = shared_model(mdp, [f for f, _ in senses])
    parts = [part_of(f, -1 if least else 1, model, epsilon / 16, budget) for f, least in senses]

    def attempt(patience: int) -> ParetoFront:
        share = budget.share(_SEARCH_SHARE)
        pricing = Pricing(model, parts, Effort([epsilon / 8] * 2, epsilon / 16, patience), share)
        if not pricing.has_admissible_policy:
            raise InvalidInput(
                f"Under every policy, {' or '.join(_unbounded(parts))} is infinite, so there is no "
                "front. Leave out until=, to count until the episode ends, or use horizon=."
            )
        sandwich = _Sandwich(pricing, epsilon)
        sandwich.narrow()
        reason = coarseness(parts) or ROUNDING_REMAINS
        reason = reason if share.seconds_left > 0 else out_of_time(budget)
        return _front(sandwich, parts, model.mdp, reason, budget)

    patience = FIRST_PATIENCE
    best = attempt(patience)
    for _ in range(_MOST_ATTEMPTS - 1):
        if best.within_epsilon or not trades_visits(parts):
            break
        earlier = patience
        patience = more_patience(patience, best.gap / epsilon)
        if patience == earlier:
            return replace(best, reason=RARE_VISITS)
        try:
            best = min(
                best,
                budget.enforce(partial(attempt, patience), TO_FINISH),
                key=lambda front: front.gap,
            )
        except BudgetExceeded as error:
            return replace(best, reason=str(error))
    return best


class _Sandwich:
    """In earnings. A weighting is a number w, for w times the first and 1 - w times the second."""

    def __init__(self, pricing: Pricing, epsilon: mpq) -> None:
        self.pricing = pricing
        self.epsilon = epsilon
        self._columns: dict[Pair, Column] = {}  # By what they surely earn.
        self._bounds: dict[mpq, mpq] = {}  # By weighting.
        self._ask(ONE)
        self._ask(ZERO)

    def narrow(self) -> None:
        with suppress(BudgetExceeded):
            while wide := [w for gap, w in self._gaps() if gap > self.epsilon and self._is_new(w)]:
                for weighting in wide:
                    self._ask(weighting)
                self._columns = {corner: self._columns[corner] for corner in self._corners()}

    @property
    def gap(self) -> mpq:
        return self._gaps()[0][0]

    def columns(self) -> list[Column]:
        return [self._columns[corner] for corner in self._inner()]

    def outer(self) -> list[Pair]:
        """Where the lines of neighbouring weightings meet."""
        corners = []
        for (left, low), (right, high) in pairwise(self._envelope()):
            slope = (high - low) / (right - left)
            corners.append((low + (1 - left) * slope, low - left * slope))
        return corners

    def _is_new(self, weighting: mpq) -> bool:
        return shorten(weighting, _WEIGHT_BITS) not in self._bounds

    def _ask(self, weighting: mpq) -> None:
        weighting = shorten(weighting, _WEIGHT_BITS)
        column, self._bounds[weighting] = self.pricing.best([weighting, 1 - weighting])
        self._columns[column.lower[0], column.lower[1]] = column

    def _corners(self) -> list[Pair]:
        """Those that no mixture matches in both earnings. The first rises along them."""
        hull = _upper_hull(self._columns)
        return hull[hull.index(max(hull, key=lambda corner: corner[::-1])) :]

    def _inner(self) -> list[Pair]:
        """Without ends that may only be ties with their neighbours."""
        corners = self._corners()
        right = corners[-1][0] - self.epsilon / 8
        top = corners[0][1] - self.epsilon / 8
        while len(corners) > 1 and corners[-2][0] >= right:
            corners.pop()
        while len(corners) > 1 and corners[1][1] >= top:
            corners.pop(0)
        return corners

    def _envelope(self) -> list[Pair]:
        """The optimum is convex in the weighting, so it is below the lower hull of its bounds."""
        return [(w, -b) for w, b in _upper_hull((w, -b) for w, b in self._bounds.items())]

    def _gaps(self) -> list[tuple[mpq, mpq]]:
        """For each side of the inner polygon, the widest first: its gap and its weighting."""
        corners = self._inner()
        sides = [(ZERO, corners[0]), (ONE, corners[-1])]
        sides += [((b - d) / (b - d + c - a), (a, b)) for (a, b), (c, d) in pairwise(corners)]
        envelope = self._envelope()

        def gap(w: mpq, corner: Pair) -> mpq:
            k = max(1, bisect_left(envelope, w, key=lambda point: point[0]))
            (left, low), (right, high) = envelope[k - 1 : k + 1]
            bound = low + (high - low) * (w - left) / (right - left)
            return bound - w * corner[0] - (1 - w) * corner[1]

        return sorted(((gap(w, corner), w) for w, corner in sides), reverse=True)


def _upper_hull(points: Iterable[Pair]) -> list[Pair]:
    hull: list[Pair] = []
    for x, y in dict(sorted(points)).items():
        while len(hull) > 1:
            (a, b), (c, d) = hull[-2:]
            if (d - b) * (x - a) > (y - b) * (c - a):
                break
            hull.pop()
        hull.append((x, y))
    return hull


def _front(
    sandwich: _Sandwich, parts: Sequence[Part], mdp: MDP, shortfall: str, budget: Budget
) -> ParetoFront:
    pricing = sandwich.pricing
    first, second = parts

    def point(column: Column) -> ParetoPoint:
        ends = [p.values_at(*pricing.earnings(column, k, budget)) for k, p in enumerate(parts)]
        lower, upper = zip(*ends, strict=True)
        return ParetoPoint(pricing.policy(column), lower, upper)

    def values(x: Any, y: Any) -> Pair:
        return first.offset + first.sign * x, second.offset + second.sign * y

    assumptions, notes = remarks(parts, mdp)
    if pricing.may_lose_infinity:
        names = " or ".join(_unbounded(parts))
        notes += (f"The front leaves out the policies under which {names} is infinite.",)
    gap = sandwich.gap
    return ParetoFront(
        points=tuple(map(point, sandwich.columns())),
        outer=tuple(values(*corner) for corner in sandwich.outer()),
        gap=gap,
        epsilon=sandwich.epsilon,
        names=(first.name, second.name),
        minimizes=(first.sign < 0, second.sign < 0),
        reason=CERTIFIED if gap <= sandwich.epsilon else shortfall,
        assumptions=assumptions,
        notes=notes,
    )


def _unbounded(parts: Sequence[Part]) -> list[str]:
    return [part.name for part in parts if part.may_lose_infinity]
