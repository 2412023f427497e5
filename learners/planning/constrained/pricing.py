"""For each weighting of the objectives, a deterministic policy and a bound on all policies."""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from gmpy2 import mpq

from learners.arrays import Ints
from learners.environments.mdp import MDP
from learners.planning.constrained.joint import joint_product
from learners.planning.constrained.memory import JointTable
from learners.planning.constrained.parts import Part
from learners.planning.constrained.rational import exact_earnings
from learners.planning.constrained.weighted import WeightedProblem
from learners.planning.undiscounted.transient import Range
from learners.product.explicit import explicit_product, stationary_policy
from learners.product.models import KnownModel, known_model
from learners.results.policy import Policy
from type2 import BudgetExceeded, Criterion, Machine
from type2.alphabets import Alphabet
from type2.budget import TO_FINISH, Budget
from type2.criteria import names_read_by
from type2.rationals import ONE, ZERO

FIRST_PATIENCE = 4
_MOST_PATIENCE = 2**15
RARE_VISITS = (
    "The best average is approached only by visiting accepting edges ever more rarely, and the "
    "policy cannot count so many steps. Use a larger epsilon."
)


class Effort(NamedTuple):
    """How fine a product and its solutions are."""

    tolerances: Sequence[mpq]  # By part: for what is dropped of it.
    width: mpq  # Of each enclosure, for weights that sum to 1.
    patience: int  # The steps that an average is given between visits to accepting edges.


class Column(NamedTuple):
    """By part, ``lower <= earnings <= upper``, if the jumps are the policy's own."""

    choice: Ints
    lower: list[mpq]
    upper: list[mpq]


def shared_model(mdp: MDP, objectives: Sequence[Machine | Criterion]) -> KnownModel:
    """Its alphabet is all that the label gives, and each objective reads that in its own way."""
    for f in objectives:
        mdp = mdp.with_propositions(names_read_by(f))
    return known_model(mdp, Alphabet(mdp.distinct_letters))


def remarks(parts: Sequence[Part], mdp: MDP) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The assumptions and the notes of an answer."""
    assumptions = dict.fromkeys(text for part in parts for text in part.assumptions)
    notes = dict.fromkeys(note for part in parts for note in part.notes)
    return mdp.assumptions(*assumptions), (*mdp.notes, *notes)


def coarseness(parts: Sequence[Part]) -> str:
    """Why an automaton has a greater error than was asked for, if one has."""
    return next((part.shortfall for part in parts if part.shortfall), "")


def trades_visits(parts: Sequence[Part]) -> bool:
    """Whether visits to accepting edges may cost an average something, unless they are rare."""
    return any(part.is_average for part in parts) and any(part.needs_visits for part in parts)


def more_patience(patience: int, excess: Any) -> int:
    """What visits cost falls as one over the patience. It was ``excess`` times too much."""
    return min(patience * math.ceil(min(2 * excess, _MOST_PATIENCE)), _MOST_PATIENCE)


class Pricing:
    def __init__(
        self, model: KnownModel, parts: Sequence[Part], effort: Effort, budget: Budget
    ) -> None:
        self._model = model
        self._parts = parts
        self._effort = effort
        self._budget = budget
        patience = effort.patience if trades_visits(parts) else 0
        states = len(model.transitions.first_pair) - 1
        joint = JointTable(parts, effort.tolerances, patience, states)
        joint.build(budget.share(1))
        budget.describe("weighing the objectives", "Use a larger epsilon or a smaller model")
        self._table = joint.table
        self._errors = joint.errors
        self._explicit = explicit_product(model, joint.table)
        self._product = joint_product(model, joint, self._explicit)
        self._problem = WeightedProblem(self._product, budget)
        self.has_admissible_policy = self._problem.has_admissible_policy
        self.may_lose_infinity = self._problem.may_lose_infinity

    def best(self, weights: Sequence[mpq]) -> tuple[Column, mpq]:
        """A policy, and a bound on the weighted earnings of every admissible policy."""
        return self._budget.enforce(partial(self._best, weights), TO_FINISH)

    def _best(self, weights: Sequence[mpq]) -> tuple[Column, mpq]:
        upper, choice = self._optimum(weights)
        problem = WeightedProblem(self._product.chain(choice), self._budget)
        assert problem.has_admissible_policy
        lows, highs = zip(*(self._earnings(problem, k) for k in range(len(weights))), strict=True)
        return Column(choice, list(lows), list(highs)), upper

    def exactly(self, column: Column, budget: Budget) -> Column:
        """With exact earnings for each constraint that the product has without an error."""
        chain = self._product.chain(column.choice)
        lower = list(column.lower)
        upper = list(column.upper)
        for k in range(1, len(self._parts)):
            if lower[k] < upper[k] and not self._errors[k]:
                lower[k] = upper[k] = budget.enforce(partial(exact_earnings, chain, k))
        return column._replace(lower=lower, upper=upper)

    def earnings(self, column: Column, part: int, budget: Budget) -> Range:
        """With the best jumps, as in ``evaluate``. Those of the policy may have been worse."""
        own = self._parts[part]
        if own.is_hard or not any(own.jumps):
            return column.lower[part], column.upper[part]
        upper = own.known[1]
        with suppress(BudgetExceeded):
            budget.require_time()
            chain = self._product.chain(column.choice).model
            alone = Pricing(chain, [own], self._effort, budget)
            upper = min(upper, alone._optimum([ONE])[0])
        return column.lower[part], upper

    def policy(self, column: Column) -> Policy:
        return stationary_policy(self._model, self._table, self._explicit, column.choice)

    def _optimum(self, weights: Sequence[mpq]) -> tuple[mpq, Ints]:
        self._budget.require_time()
        total = sum(weights, ZERO)
        found = self._problem.optimum([weight / total for weight in weights], self._effort.width)
        error = sum(weight * own for weight, own in zip(weights, self._errors, strict=True))
        return total * found.upper + error, found.choice

    def _earnings(self, chain: WeightedProblem, part: int) -> Range:
        own = self._parts[part]
        if own.is_hard:
            return ZERO, ZERO
        found = chain.optimum([mpq(k == part) for k in range(len(self._parts))], self._effort.width)
        low, high = own.known
        error = self._errors[part]
        return max(found.lower - error, low), min(found.upper + error, high)
