"""Each end component as one node, which may be left by any of its pairs or stayed in (Lemma 17)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

from learners.arrays import Ints, Mask
from learners.environments.index import RESET
from learners.kernels import loop_kernel
from learners.planning.undiscounted.transient import DecisionProblem, Optimum, transient_optimum
from learners.product.end_components import NONE, ChoiceGraph, EndComponents
from learners.product.models import NO_OUTCOME
from learners.product.product import Transitions
from type2.budget import Budget
from type2.rationals import ONE


class Staying(NamedTuple):
    """Where a policy may settle for a known value, which is the same throughout a component."""

    values: Sequence[mpq]
    position: Ints  # By node: of its value, or NONE.
    choice: Ints  # By node: the pair that earns it.


class Reduction(NamedTuple):
    allowed: Mask  # The pairs that a policy may take. A node with none, and no value, is an end.
    components: EndComponents  # Of allowed pairs that pay nothing and do not discount.
    staying: Staying


def reduced_optimum(
    problem: DecisionProblem,
    graph: ChoiceGraph,
    reduction: Reduction,
    width: mpq,
    budget: Budget,
    enough: mpq | None = None,
) -> Optimum:
    allowed, components, staying = reduction
    class_of, leaders = _classes(components)
    stayers = leaders[staying.position[leaders] != NONE]
    pairs = np.flatnonzero(allowed & ~components.inside)
    # A stay is a further pair with one outcome, which leads to a further node.
    originals = np.concatenate([[RESET], pairs, len(allowed) + np.arange(len(stayers))])
    owners = np.concatenate([[NONE], class_of[graph.source[pairs]], class_of[stayers]])
    order = np.argsort(owners, kind="stable")
    originals = originals[order]
    first_pair = np.searchsorted(owners[order], np.arange(len(leaders) + 2))
    quotient = _quotient(problem, class_of, originals, first_pair, staying.position[stayers])
    terms = [*problem.terms, *((value, ONE) for value in staying.values)]
    found = transient_optimum(quotient._replace(terms=terms), width, budget, enough)

    taken = originals[found.choice[found.choice != NONE]]
    exits = np.zeros_like(allowed)
    exits[taken[taken < len(allowed)]] = True
    choice = graph.through(components.inside, exits)
    by_node = None if found.by_node is None else found.by_node[:, class_of]
    return found._replace(choice=np.where(choice == NONE, staying.choice, choice), by_node=by_node)


def _classes(components: EndComponents) -> tuple[Ints, Ints]:
    """By node its class, and by class its first node."""
    nodes = np.arange(len(components.of_node))
    members = nodes[components.of_node != NONE]
    _, firsts = np.unique(components.of_node[members], return_index=True)
    leader = nodes.copy()
    leader[members] = members[firsts][components.of_node[members]]
    is_leader = leader == nodes
    return (np.cumsum(is_leader) - 1)[leader], nodes[is_leader]


def _quotient(
    problem: DecisionProblem, class_of: Ints, originals: Ints, first_pair: Ints, stays: Ints
) -> DecisionProblem:
    """Its outcomes lead to classes. ``stays`` has the position of each one's value."""
    sizes = np.append(np.diff(problem.transitions.first_outcome), np.ones_like(stays))
    first_outcome = np.append(0, np.cumsum(sizes[originals]))
    next_state, letter, origin = (np.empty(first_outcome[-1], np.int64) for _ in range(3))
    transitions = Transitions(first_pair, first_outcome, next_state, letter, np.ones(len(letter)))
    letters = len(problem.terms) + stays
    _copy(problem.transitions, problem.origin, class_of, originals, letters, transitions, origin)
    return problem._replace(transitions=transitions, origin=origin)


@loop_kernel
def _copy(
    given: Transitions,
    given_origin: Ints,
    class_of: Ints,
    originals: Ints,
    stay_letters: Ints,
    own: Transitions,
    origin: Ints,
) -> None:
    pairs = len(given.first_outcome) - 1
    for pair, original in enumerate(originals):
        outcome = own.first_outcome[pair]
        if original >= pairs:
            own.next_state[outcome] = len(own.first_pair) - 2
            own.letter[outcome] = stay_letters[original - pairs]
            origin[outcome] = NO_OUTCOME
            continue
        for k in range(given.first_outcome[original], given.first_outcome[original + 1]):
            own.next_state[outcome] = class_of[given.next_state[k]]
            own.letter[outcome] = given.letter[k]
            own.probability[outcome] = given.probability[k]
            origin[outcome] = given_origin[k]
            outcome += 1
