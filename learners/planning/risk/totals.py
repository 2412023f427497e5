"""The best CVaR of an undiscounted total, whose rewards have one sign.

The shortfall below a threshold is again such a total, in a copy of the product for each *need*.
Needs count whole units, so nothing is rounded.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from gmpy2 import mpq

from learners.arrays import Ints
from learners.environments.index import RESET
from learners.planning.risk.bounds import TOO_LARGE, BestTail, TailTask
from learners.planning.undiscounted.criteria import (
    END_COMPONENTS,
    reward_problem,
    unfulfilled_value,
)
from learners.planning.undiscounted.reductions import Reductions
from learners.planning.undiscounted.transient import DecisionProblem
from learners.product.explicit import (
    ENDS,
    ExplicitProduct,
    outcome_memories,
    policy_of,
    stationary_policy,
)
from learners.product.models import NO_OUTCOME, KnownModel
from learners.product.product import Transitions
from learners.product.returns import common_unit
from learners.product.rewards import is_read_from_letters
from learners.results.certificate import out_of_time
from learners.results.policy import Policy
from learners.results.starts import mean_bounds
from type2 import BudgetExceeded, InvalidInput
from type2.budget import TO_FINISH
from type2.criteria import BuchiTable, TotalReward
from type2.rationals import ONE, ZERO, is_number
from type2.sizes import limits

_NEAREST = "Use objectives.discounted_reward or objectives.finite_horizon_reward."


class _Counted(NamedTuple):
    """A total, in whole units."""

    table: BuchiTable
    product: ExplicitProduct
    problem: DecisionProblem
    unit: mpq  # It is negative for costs.
    units: Ints  # By outcome.
    unfulfilled: float | None


def total_tail(f: TotalReward, task: TailTask, sign: int) -> BestTail:
    """That of ``sign`` times the total."""
    model, chances, level, epsilon, budget = task
    total = _counted(f, task, sign)
    solved = Reductions(total.problem, level * epsilon, budget).total(total.unfulfilled)
    lower, upper = mean_bounds(chances, solved.bounds, "start")
    if lower == math.inf:
        raise InvalidInput(
            f"The mean of {f.name} can be infinite, which cvar cannot bound. {_NEAREST}"
        )
    policy = partial(stationary_policy, model, total.table, total.product, solved.choice)
    found = BestTail(
        lower=min(lower / level, ZERO) if lower > -math.inf else lower,
        upper=upper,
        epsilon=epsilon,
        method=END_COMPONENTS,
        reason=solved.reason,
        policy=policy,
    )
    if math.inf in (-lower, upper):
        return found
    answers = [found]
    with suppress(BudgetExceeded):
        more = _ever_more_thresholds(total, task, lower, upper)
        while latest := budget.enforce(partial(next, more, None), TO_FINISH):
            answers.append(latest)
    found = answers[-1]
    return found if budget.seconds_left > 0 else replace(found, reason=out_of_time(budget))


def _ever_more_thresholds(
    total: _Counted, task: TailTask, lower: mpq, upper: mpq
) -> Iterator[BestTail]:
    """Until none beyond them can be best. The best mean lies between ``lower`` and ``upper``."""
    unit = total.unit
    # For gains this is Markov's inequality. For costs, no threshold is below its CVaR.
    farthest = upper / (1 - task.level) if unit > 0 else lower / task.level
    edges = len(total.table.targets) * len(task.model.alphabet)
    room = min(task.budget.max_size // edges, limits.product_states // (4 * len(total.units)))
    needs = 1 + math.ceil(2 * lower / unit)
    while True:
        needs = max(1, min(needs, 1 + math.floor(farthest / unit), room))
        found = _over_thresholds(total, task, needs, upper)
        if found.lower == -math.inf:  # Time ran out.
            return
        if unit < 0:
            farthest = max(farthest, found.lower)
        if needs > farthest / unit:
            yield found
            return
        beyond = upper if unit > 0 else min(upper, needs * unit)
        yield replace(found, upper=max(found.upper, beyond), reason=TOO_LARGE)
        if needs >= room:
            return
        needs *= 4


def _counted(f: TotalReward, task: TailTask, sign: int) -> _Counted:
    if not (is_number(f.reward) or is_read_from_letters(f, task.model)):
        raise InvalidInput(
            f"For a CVaR of {f.name}, a policy must see each reward in its letter, and a reward "
            "structure is not there. Use objectives.steps, or give total_reward a reward= that is "
            "a function of the letter. Or give the MDP label=lambda step: step.reward, and use "
            "total_reward() with no condition and no reward=."
        )
    table, product, rewards, problem = reward_problem(f, task.model, sign, task.budget)
    if min(rewards) < 0 < max(rewards):
        raise InvalidInput(f"cvar takes {f.name} only if its rewards have one sign. {_NEAREST}")
    largest = max(rewards, key=abs) or ONE
    unit = common_unit([*rewards, largest], abs(largest)) * (1 if largest > 0 else -1)
    if not unit:
        raise InvalidInput(
            f"cvar counts the rewards of {f.name} in a common unit, and theirs is too small. Round "
            "them, as with reward=lambda r: round(float(r), 2)."
        )
    units = np.array([int(reward / unit) for reward in rewards])[problem.transitions.letter]
    unfulfilled = None if f.until is None else unfulfilled_value(rewards, sign)
    return _Counted(table, product, problem, sign * unit, units, unfulfilled)


def _over_thresholds(total: _Counted, task: TailTask, needs: int, mean: mpq) -> BestTail:
    """Those of fewer than so many units. No CVaR is above the ``mean``."""
    model, chances, level, epsilon, budget = task
    solved = Reductions(_copies(total, needs), level * epsilon, budget).total(total.unfulfilled)

    def bounds_at(need: int) -> list[Any]:
        own = solved.bounds[need * len(chances) : (need + 1) * len(chances)]
        threshold = need * total.unit
        ends = mean_bounds(chances, own, "start")
        return [
            end if math.isinf(end) else threshold + (end - max(threshold, 0)) / level
            for end in ends
        ]

    lows, highs = zip(*map(bounds_at, range(needs)), strict=True)
    best = max(range(needs), key=lows.__getitem__)
    return BestTail(
        lower=lows[best],
        upper=min(max(highs), mean),
        epsilon=epsilon,
        method=END_COMPONENTS,
        reason=solved.reason,
        value_at_risk=float(best * total.unit),
        policy=partial(_policy, model, total, solved.choice, best),
    )


def _copies(total: _Counted, needs: int) -> DecisionProblem:
    """Gains are paid until the need is met, and costs once it is used up. Each copy has starts."""
    first_pair, first_outcome, next_state, _, probability = total.problem.transitions
    nodes = len(total.product.state)
    starts = first_outcome[RESET + 1]
    need = np.arange(needs)[:, None]
    used = np.minimum(total.units, need)
    paid, positions = np.unique(used if total.unit > 0 else total.units - used, return_inverse=True)
    within = next_state + nodes * (need - used)
    targets = np.where(next_state < nodes, within, next_state + nodes * (needs - 1))

    def starts_first(column: Any) -> Any:
        rows = np.broadcast_to(column, used.shape)
        return np.append(rows[:, :starts], rows[:, starts:])

    pairs = np.tile(np.diff(first_pair)[:nodes], needs)
    outcomes = np.tile(np.diff(first_outcome)[RESET + 1 :], needs)
    transitions = Transitions(
        first_pair=np.cumsum(np.concatenate([[RESET + 1], pairs, [0] * ENDS])),
        first_outcome=np.cumsum(np.append([0, needs * starts], outcomes)),
        next_state=starts_first(targets),
        letter=starts_first(positions.reshape(used.shape)),
        probability=starts_first(probability),
    )
    terms = [(units * total.unit, ONE) for units in paid.tolist()]
    origin = starts_first(total.problem.origin)
    return DecisionProblem(transitions, terms, origin, total.problem.probabilities)


def _policy(model: KnownModel, total: _Counted, pairs: Ints, threshold: int) -> Policy:
    """Its memory is the units so far, up to the threshold, with a state of the table."""
    product = total.product
    once = np.array(total.table.targets)
    units = np.zeros(once.shape, np.int64)
    is_step = (product.origin != NO_OUTCOME) & (product.transitions.letter < once.shape[1])
    edges = outcome_memories(product)[is_step], product.transitions.letter[is_step]
    units[edges] = total.units[is_step]
    so_far = np.arange(threshold + 1)[:, None]
    done = len(so_far) * len(once)
    targets = once + len(once) * np.minimum(so_far[:, None] + units, threshold)
    targets = np.where(once < 0, done, targets).reshape(done, -1)
    taken = pairs[(threshold - so_far) * len(product.state) + np.arange(len(product.state))]
    options = product.option[RESET + 1 :]
    choice = np.zeros((done + 1, model.mdp.state_count), np.int32)
    nodes = so_far * len(once) + product.memory, product.state
    choice[nodes] = np.where(taken > RESET, options[(taken - RESET - 1) % len(options)], 0)
    return policy_of(model, np.vstack([targets, np.full(once.shape[1], done)]), choice, [])
