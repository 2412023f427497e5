"""Policy iteration, for discounts so near 1 that sweeps crawl.

It only proposes bounds. They are taken if one backup, rounded outward, confirms them everywhere.
"""

from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from learners.arrays import Floats, Ints
from learners.kernels import inner_kernel, kernel
from learners.planning.interval_iteration import IntervalIteration
from learners.product.bellman import DOWN, UP, expectation, jump_term, outcome_edge
from learners.product.product import ProductMDP
from learners.product.sparse import SparseSolver
from type2 import BudgetExceeded
from type2.automata.policy_iteration import policy_iteration
from type2.budget import Budget

_BONUSES = 2.0 ** np.array([-45, -40, -35])  # For each step, in units of the magnitude.
_MOST_ROUNDS = 500


class Proposal(NamedTuple):
    """A policy, at the reached states of the product where something is still to be decided."""

    mdp: ProductMDP
    policy: Ints
    unknowns: Ints  # Rows of (memory, state).
    numbers: Ints  # By [memory, state]: its row, or -1.


def propose_bounds(bounds: IntervalIteration, budget: Budget) -> bool:
    """With a bonus on each step, the optimum is above its own backup; with a fine, below.

    Says whether the bounds were taken.
    """
    with suppress(BudgetExceeded):
        if found := budget.enforce(partial(_confirmed_tables, bounds)):
            policy, below, above = found
            # Each entry keeps the choice that supports it, so the table stays below its backup.
            np.copyto(bounds.choice, policy, where=below > bounds.lower)
            np.maximum(bounds.lower, below, out=bounds.lower)
            np.minimum(bounds.upper, above, out=bounds.upper)
            return True
    return False


def _confirmed_tables(bounds: IntervalIteration) -> tuple[Ints, Floats, Floats] | None:
    automaton, transitions = bounds.mdp
    is_live = np.diff(transitions.first_pair) > 0
    is_open = bounds.reached & is_live & (automaton.low < automaton.high)[:, None]
    if not is_open.any():
        return None
    numbers = np.full(is_open.shape, -1)
    numbers[is_open] = np.arange(is_open.sum())
    proposal = Proposal(bounds.mdp, bounds.choice.copy(), np.argwhere(is_open), numbers)

    for bonus in _BONUSES * automaton.magnitude:
        evaluate = partial(policy_values, proposal, bonus, bounds.upper.copy())
        improved = partial(improve, proposal, margin=bonus / 2)
        above = policy_iteration(evaluate, improved, _MOST_ROUNDS)
        below = policy_values(proposal, -bonus, bounds.lower.copy())
        if confirmed(proposal, below, above):
            return proposal.policy, below, above
    return None


def policy_values(proposal: Proposal, bonus: float, values: Floats) -> Floats:
    """``values``, in which the unknowns are solved for, given the rest."""
    size = len(proposal.unknowns)
    unknowns = tuple(proposal.unknowns.T)
    paid, rows, columns, weights = _equations(proposal, values)
    matrix = sparse.eye_array(size) - sparse.csc_array((weights, (rows, columns)), (size, size))
    solver = SparseSolver(matrix)
    tolerance = abs(bonus) * size**0.5 / 32
    solution = solver.solve(paid + bonus, x0=values[unknowns], rtol=0, atol=tolerance, maxiter=10)
    if solver.is_direct:
        solution += solver.solve(paid + bonus - matrix @ solution)
    values[unknowns] = solution
    return values


@kernel
def _equations(proposal: Proposal, values: Floats) -> tuple[Floats, Ints, Ints, Floats]:
    """``value[row] = paid[row] + sum(weight * value[column])`` under the policy."""
    automaton, transitions = proposal.mdp
    paid = np.zeros(len(proposal.unknowns))
    rows = [0]  # An idle entry tells Numba the types.
    columns = [0]
    weights = [0.0]

    def add(row: int, p: float, reward: float, discount: float, memory: int, state: int) -> None:
        paid[row] += p * reward
        if proposal.numbers[memory, state] < 0:
            paid[row] += p * discount * values[memory, state]
        else:
            rows.append(row)
            columns.append(proposal.numbers[memory, state])
            weights.append(p * discount)

    for row, (memory, state) in enumerate(proposal.unknowns):
        option = proposal.policy[memory, state]
        if option < 0:
            reward = automaton.jump_reward[~option]
            discount = automaton.jump_discount[~option]
            add(row, 1.0, reward, discount, automaton.jump_target[~option], state)
            continue
        pair = transitions.first_pair[state] + option
        for outcome in range(transitions.first_outcome[pair], transitions.first_outcome[pair + 1]):
            reward, discount, target, following = outcome_edge(proposal.mdp, memory, outcome)
            add(row, transitions.probability[outcome], reward, discount, target, following)
    return paid, np.array(rows), np.array(columns), np.array(weights)


@inner_kernel
def _q_value(
    mdp: ProductMDP, values: Floats, memory: int, state: int, option: int, rounding: float
) -> float:
    if option < 0:
        return jump_term(mdp.automaton, values, ~option, state, rounding)
    return expectation(mdp, values, memory, mdp.transitions.first_pair[state] + option, rounding)


@kernel
def _options(mdp: ProductMDP, memory: int, state: int) -> list[int]:
    first_pair = mdp.transitions.first_pair
    first_jump = mdp.automaton.first_jump
    actions = list(range(first_pair[state + 1] - first_pair[state]))
    return actions + list(range(-first_jump[memory + 1], -first_jump[memory]))


@kernel
def improve(proposal: Proposal, values: Floats, margin: float) -> bool:
    """Switches to each option that is better by ``margin``, and says whether there was one."""
    mdp, policy, unknowns, _ = proposal
    changed = False
    for memory, state in unknowns:
        best = _q_value(mdp, values, memory, state, policy[memory, state], UP) + margin
        for option in _options(mdp, memory, state):
            value = _q_value(mdp, values, memory, state, option, UP)
            if value > best:
                best = value
                policy[memory, state] = option
                changed = True
    return changed


@kernel
def confirmed(proposal: Proposal, lower: Floats, upper: Floats) -> bool:
    """Whether ``lower <= its backup under the policy`` and ``every backup of upper <= upper``."""
    mdp, policy, unknowns, _ = proposal
    for memory, state in unknowns:
        size = max(abs(lower[memory, state]), abs(upper[memory, state]))
        if not size <= 1.5 * mdp.automaton.magnitude:  # The allowance for rounding would not hold.
            return False
        backup = _q_value(mdp, lower, memory, state, policy[memory, state], DOWN)
        if not lower[memory, state] <= backup:
            return False
        for option in _options(mdp, memory, state):
            if not _q_value(mdp, upper, memory, state, option, UP) <= upper[memory, state]:
                return False
    return True
