"""The best CVaR of a Machine, by its whole automaton or one on demand."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
from gmpy2 import mpq
from scipy.sparse import csgraph, csr_array

from learners.environments.mdp import MDP
from learners.planning.refinement import Goal, most_nodes, refinements
from learners.planning.risk.bounds import TOO_LARGE, BestTail, Strategy, TailTask
from learners.planning.risk.distribution import chain_bounds
from learners.planning.risk.thresholds import rounds
from learners.product.approximation import Approximations, Fit
from learners.product.explicit import policy_of
from learners.product.models import KnownModel, transitions_of
from learners.product.product import LARGEST_MAGNITUDE, Product, ProductMDP
from learners.product.reachable import reachable_states
from learners.product.returns import Returns, layered_returns, returns_of
from learners.results.certificate import CERTIFIED, ROUNDING_REMAINS, out_of_time
from learners.results.policy import Policy
from type2 import Automaton, BudgetExceeded, Machine
from type2.budget import TO_FINISH, Budget
from type2.sizes import limits
from type2.unfolding.layers import OnDemand

SHORTFALLS = "interval iteration over thresholds"
DISTRIBUTION = "the distribution of the return"
_LEAST_LEVEL = 1e-15  # Below this, floats say nothing.


def machine_tail(f: Machine, task: TailTask) -> BestTail:
    def solve(fit: Fit) -> BestTail:
        approximation = fit.approximation
        error = approximation.error  # It is lost on both sides, but not divided by the level.
        own = task._replace(epsilon=fit.goal - 2 * error)
        if isinstance(approximation, Automaton):
            found = _of_automaton(approximation, own)
        else:
            found = _on_demand(approximation, own)
        return replace(
            found,
            lower=found.lower - error,
            upper=found.upper + error,
            assumptions=approximation.assumptions,
        )

    return Approximations(f, task.epsilon, 8, task.budget).narrowest(solve)


def _of_automaton(automaton: Automaton, task: TailTask) -> BestTail:
    notes = _tail_notes(automaton, task.model.mdp, task.budget)
    found = _of_returns(returns_of(automaton, task.model), task)
    low, high = automaton.bounds()
    return replace(found, lower=max(found.lower, low), upper=min(found.upper, high), notes=notes)


def _tail_notes(automaton: Automaton, mdp: MDP, budget: Budget) -> tuple[str, ...]:
    if not mdp.layout.tails or len(automaton) * mdp.state_count > limits.product_states:
        return ()
    product = Product(automaton, mdp.layout, budget)
    reached = reachable_states(ProductMDP(product.arrays, transitions_of(mdp, automaton.alphabet)))
    return product.tail_notes(mdp.layout.tails, reached)


def _on_demand(objective: OnDemand, task: TailTask) -> BestTail:
    """The CVaR is monotone, so it lies between those of the least and of the greatest rewards."""
    model, _, level, epsilon, budget = task
    lower, upper = objective.value_range()
    policy = partial(_policy, model, None)
    best = BestTail(
        lower=lower, upper=upper, epsilon=epsilon, method=SHORTFALLS, reason="", policy=policy
    )
    room = most_nodes(model.transitions, len(objective.alphabet), budget, is_dense=True)
    gap = float(min(level * epsilon / 4, LARGEST_MAGNITUDE))  # For the mean, which is a guide.
    for solution in refinements(
        objective, model.transitions, Goal(gap, room, is_flat=True), budget
    ):
        ends = layered_returns(solution.layers, solution.unfolding.reached, model.transitions)
        if ends is None:
            continue
        # While the layers are coarse, a close answer for them would be wasted.
        doubt = mpq(min(solution.upper - solution.lower, LARGEST_MAGNITUDE))
        own = task._replace(epsilon=max(epsilon, doubt) / 3)
        below = _of_returns(ends[0], own._replace(budget=budget.share(0.4)))
        above = _of_returns(ends[1], own._replace(budget=budget.share(0.7)))
        if below.lower >= best.lower:
            best = below
        upper = min(upper, above.upper)
        if upper <= best.lower + epsilon or budget.seconds_left <= 0:
            break
    if not math.isfinite(upper - best.lower):
        raise objective.unbounded()
    return replace(best, lower=mpq(best.lower), upper=mpq(upper), reason=objective.too_large)


def _of_returns(returns: Returns, task: TailTask) -> BestTail:
    """The narrowest bounds of all rounds, with the policy of the lower one."""
    model, _, level, epsilon, budget = task
    lower, upper = returns.range
    threshold = lower if lower == upper else None
    strategy = None
    gap = float(min(epsilon, mpq(upper - lower))) * (1 - 2**-40)
    reason = TOO_LARGE if level >= _LEAST_LEVEL else ROUNDING_REMAINS
    refine = rounds if returns.has_choices else chain_bounds
    is_open = level >= _LEAST_LEVEL and lower < upper
    answers = refine(returns, float(level), gap, budget) if is_open else iter(())
    with suppress(BudgetExceeded):
        while found := budget.enforce(partial(next, answers, None), TO_FINISH):
            if found.lower > lower or threshold is None:
                threshold = float(f"{found.threshold:.12g}")
                strategy = found.strategy
            lower = max(lower, found.lower)
            upper = max(lower, min(upper, found.upper))
            if upper - lower <= gap or found.is_stalled:
                reason = ROUNDING_REMAINS
                break
    if mpq(upper) - mpq(lower) <= epsilon:
        reason = CERTIFIED
    elif budget.seconds_left <= 0:
        reason = out_of_time(budget)
    return BestTail(
        lower=mpq(lower),
        upper=mpq(upper),
        epsilon=epsilon,
        method=SHORTFALLS if returns.has_choices else DISTRIBUTION,
        reason=reason,
        value_at_risk=threshold,
        policy=partial(_policy, model, strategy),
    )


def _policy(model: KnownModel, strategy: Strategy | None) -> Policy:
    """Its memories are those that follow from its threshold, which becomes memory 0."""
    letters = len(model.alphabet)
    if strategy is None:
        anything = np.zeros((1, model.mdp.state_count), np.int8)
        return policy_of(model, np.zeros((1, letters), np.int64), anything, [])
    automaton, choice, first = strategy
    targets = automaton.target[:, :letters]
    memories = np.arange(len(targets))
    jumping = np.repeat(memories, np.diff(automaton.first_jump))
    ends = (
        np.append(np.repeat(memories, letters), jumping),
        np.append(targets, automaton.jump_target),
    )
    graph = csr_array((np.ones(len(ends[0]), bool), ends), (len(memories),) * 2)
    kept = csgraph.breadth_first_order(graph, first, return_predecessors=False)
    numbers = np.zeros(len(memories), np.int64)
    numbers[kept] = np.arange(len(kept))
    return policy_of(
        model, numbers[targets[kept]], choice[kept], numbers[automaton.jump_target].tolist()
    )
