"""Planning in rationals, where the rounding of floats keeps the bounds apart."""

from dataclasses import replace

import numpy as np
from more_itertools import flatten

from learners.environments.mdp import MDP
from learners.planning.undiscounted.transient import DecisionProblem, exact_optimum
from learners.product.arrivals import with_arrivals
from learners.product.explicit import (
    explicit_product,
    node_values,
    outcome_memories,
    stationary_policy,
)
from learners.product.models import known_model
from learners.results.certificate import CERTIFIED, out_of_time
from learners.results.result import Bounds, Result
from learners.results.starts import overall
from type2 import Automaton
from type2.budget import Budget
from type2.criteria import REJECTED, BuchiTable
from type2.rationals import ONE, ZERO


def narrowed_in_rationals(result: Result, automaton: Automaton, mdp: MDP, budget: Budget) -> Result:
    """One within its epsilon, if time allows, and else one with the same bounds."""
    if any(automaton.alphabet.neighbours(tail).share for tail in mdp.layout.tails.values()):
        return result  # A final state loops on one letter here, and this lies between two.
    model = known_model(mdp, automaton.alphabet)
    table = BuchiTable(
        targets=[
            [to if discount else REJECTED for _, discount, to in row] for row in automaton.edges
        ],
        accepting=[],
        jumps=[[jump.target for jump in row] for row in automaton.jumps],
    )
    product = explicit_product(model, table)
    first_pair, first_outcome, _, letter, _ = product.transitions
    rows = [[*row, (ZERO, ONE)] for row in automaton.edges]  # The last letter is the idle one.
    terms = [edge[:2] for edge in flatten([*rows, *automaton.jumps])]
    option = np.repeat(product.option, np.diff(first_outcome))
    of_edge = outcome_memories(product) * len(rows[0]) + letter
    of_jump = len(rows) * len(rows[0]) + ~option
    transitions = product.transitions._replace(letter=np.where(option < 0, of_jump, of_edge))
    problem = DecisionProblem(transitions, terms, product.origin, mdp.probabilities)

    error = automaton.error
    found = exact_optimum(problem, first_pair[:-1], result.epsilon - 2 * error, budget)
    if found is None or found.reason != CERTIFIED:
        return replace(result, reason=out_of_time(budget))
    lower, upper, by_start = overall(
        mdp, [(low - error, high + error) for low, high in found.bounds]
    )
    # The earlier lower bounds were about another policy.
    history = [bounds._replace(lower=min(bounds.lower, lower)) for bounds in result.history]
    narrowed = replace(
        result,
        policy=stationary_policy(model, table, product, found.choice),
        history=(*history, Bounds(0, lower, min(upper, result.upper))),
        reason=CERTIFIED,
        values=node_values(model, table, product, found.by_node, error),
        by_start=by_start,
    )
    return with_arrivals(narrowed, model.transitions)
