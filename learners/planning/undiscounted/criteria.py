"""A probability, a total or an average in a known model: its product, its bounds and its policy."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

from learners.arrays import Ints
from learners.environments.mdp import MDP
from learners.planning.undiscounted.horizon import FiniteHorizon
from learners.planning.undiscounted.reductions import Reductions
from learners.planning.undiscounted.transient import DecisionProblem, Optimum, Range
from learners.product.explicit import (
    ExplicitProduct,
    accepting_outcomes,
    explicit_product,
    node_values,
    stationary_policy,
)
from learners.product.models import KnownModel
from learners.product.rewards import outcome_rewards, tail_notes
from learners.results.certificate import CERTIFIED, ROUNDING_REMAINS
from learners.results.policy import Policy
from learners.results.values import PolicyValues
from type2 import InvalidInput
from type2.budget import Budget
from type2.criteria import (
    ACCEPTED,
    REJECTED,
    BuchiTable,
    Criterion,
    Probability,
    RewardCriterion,
    StepBound,
    TotalReward,
)
from type2.rationals import ONE, ZERO

END_COMPONENTS = "end components and interval iteration"
BACKWARD_INDUCTION = "backward induction"


class Solved(NamedTuple):
    """The optimum and the policy's value both lie within the bounds of each start."""

    bounds: list[Range]
    policy: Callable[[], Policy]  # Only for a model that is no chain.
    method: str
    reason: str
    notes: tuple[str, ...] = ()
    values: Callable[[], PolicyValues | None] = lambda: None  # As for the policy.


def solve(
    criterion: Criterion, model: KnownModel, width: mpq, budget: Budget, *, minimizes: bool
) -> Solved:
    if isinstance(criterion, Probability):
        meant = criterion.complement() if minimizes else criterion
        found = _probability(meant, model, width, budget)
        offset = ONE
    else:
        assert isinstance(criterion, RewardCriterion)
        found = _reward(criterion, model, -1 if minimizes else 1, width, budget)
        found = found._replace(notes=tail_notes(criterion, model))
        offset = ZERO
    if not minimizes:
        return found
    return found._replace(
        bounds=[(_less(offset, b), _less(offset, a)) for a, b in found.bounds],
        values=lambda: (values := found.values()) and values.transformed(-ONE, offset),
    )


def _less(offset: mpq, value: mpq | float) -> mpq | float:
    return -value if isinstance(value, float) else offset - value


def table_and_step_bound(
    criterion: Probability, model: KnownModel, budget: Budget
) -> tuple[BuchiTable, StepBound | None]:
    """With a bound, the table has no jumps, and the caller counts the steps."""
    if bound := criterion.step_bound:
        table = bound.unbounded.table(model.alphabet, budget)
        if not any(table.jumps):
            return table, bound
    return criterion.table(model.alphabet, budget), None


def _probability(criterion: Probability, model: KnownModel, width: mpq, budget: Budget) -> Solved:
    table, bound = table_and_step_bound(criterion, model, budget)
    product = explicit_product(model, table)
    problem = _problem(model, product, [ZERO], np.zeros_like(product.origin))
    if bound is None:
        accepting = accepting_outcomes(product, table)
        found = Reductions(problem, width, budget).probability(accepting)
        return _stationary(model, table, product, found)
    horizon = FiniteHorizon(model, table, product, bound.letters)
    verdicts = _verdicts(problem, bound)
    bounds = horizon.bounds(problem, verdicts, budget)
    if any(high >= 1 for _, high in bounds):  # Only a 0 is known to be exact, so count from 1.
        below_one = horizon.bounds(problem, verdicts - 1, budget)
        bounds = [
            (low + 1, high + 1) if first else (ZERO, ZERO)
            for (_, first), (low, high) in zip(bounds, below_one, strict=True)
        ]
    return _finite([(max(low, ZERO), min(high, ONE)) for low, high in bounds], horizon, width)


def _verdicts(problem: DecisionProblem, bound: StepBound) -> np.ndarray:
    verdicts = np.full(len(problem.transitions.first_pair) - 1, float(bound.is_met))
    verdicts[ACCEPTED] = 1
    verdicts[REJECTED] = 0
    return verdicts


def _reward(
    criterion: RewardCriterion, model: KnownModel, sign: int, width: mpq, budget: Budget
) -> Solved:
    table, product, rewards, problem = reward_problem(criterion, model, sign, budget)
    if not isinstance(criterion, TotalReward):
        return _stationary(model, table, product, Reductions(problem, width, budget).average())
    if criterion.horizon is not None:
        horizon = FiniteHorizon(model, table, product, criterion.horizon)
        nothing = np.zeros(len(product.transitions.first_pair) - 1)
        return _finite(horizon.bounds(problem, nothing, budget), horizon, width)
    unfulfilled = None if criterion.until is None else unfulfilled_value(rewards, sign)
    return _stationary(model, table, product, Reductions(problem, width, budget).total(unfulfilled))


def reward_problem(
    criterion: RewardCriterion, model: KnownModel, sign: int, budget: Budget
) -> tuple[BuchiTable, ExplicitProduct, list[mpq], DecisionProblem]:
    """The problem pays ``sign`` times the rewards."""
    table = counting_table(criterion, model, budget)
    product = explicit_product(model, table)
    rewards, positions = outcome_rewards(criterion, model, product)
    if model.mdp.letter_precedes_step:  # The condition held before the step that shows it.
        ends = len(product.transitions.first_pair) - 1
        positions[product.transitions.next_state == ends + ACCEPTED] = 0
    problem = _problem(model, product, [sign * reward for reward in rewards], positions)
    return table, product, rewards, problem


def counting_table(criterion: RewardCriterion, model: KnownModel, budget: Budget) -> BuchiTable:
    """Rewards count until it comes to ACCEPTED. It never comes to REJECTED."""
    letters = len(model.alphabet)
    until = criterion.until if isinstance(criterion, TotalReward) else None
    if until is None:
        return BuchiTable([[0] * letters], [[False] * letters], [[]])
    _require_labels(criterion, until, model.mdp)
    targets = until.on(criterion.translated).table(model.alphabet, budget).targets
    hopeless = len(targets)
    rows = [[hopeless if target == REJECTED else target for target in row] for row in targets]
    rows.append([hopeless] * letters)
    return BuchiTable(rows, [[False] * letters] * len(rows), [[]] * len(rows))


def _require_labels(criterion: RewardCriterion, until: Probability, mdp: MDP) -> None:
    """A function for the reward is given the model's own letters, which show no condition."""
    if criterion.translation or mdp.with_propositions(until.propositions).label is mdp.label:
        return
    raise InvalidInput(
        f"{criterion.name} reads its reward from the model's labels, so until= can name only "
        "labels too. Give the condition a label in the model, or give reward= a number or the name "
        "of a reward structure."
    )


def unfulfilled_value(rewards: Sequence[mpq], sign: int) -> float:
    """Infinity has the sign of the rewards. Among both signs it is the worst for the agent."""
    if min(rewards) >= 0:
        return sign * math.inf
    return -sign * math.inf if max(rewards) <= 0 else -math.inf


def _problem(
    model: KnownModel, product: ExplicitProduct, rewards: Sequence[mpq], positions: Ints
) -> DecisionProblem:
    transitions = product.transitions._replace(letter=positions)
    terms = [(reward, ONE) for reward in rewards]
    return DecisionProblem(transitions, terms, product.origin, model.mdp.probabilities)


def _stationary(
    model: KnownModel, table: BuchiTable, product: ExplicitProduct, found: Optimum
) -> Solved:
    policy = partial(stationary_policy, model, table, product, found.choice)
    values = partial(node_values, model, table, product, found.by_node)
    return Solved(found.bounds, policy, END_COMPONENTS, found.reason, values=values)


def _finite(bounds: list[Range], horizon: FiniteHorizon, width: mpq) -> Solved:
    is_narrow = all(high - low <= width for low, high in bounds)
    reason = CERTIFIED if is_narrow else ROUNDING_REMAINS
    return Solved(bounds, horizon.policy, BACKWARD_INDUCTION, reason)
