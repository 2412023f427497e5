"""The part of a product that can be reached, as an MDP of its own, whose states are *nodes*."""

from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from gmpy2 import mpq
from more_itertools import flatten
from numpy.typing import NDArray

from learners.arrays import Floats, Ints, Mask, ints
from learners.environments.first_actions import FirstAction
from learners.environments.index import RESET
from learners.kernels import loop_kernel
from learners.product.layered import arrays_of
from learners.product.models import NO_OUTCOME, KnownModel
from learners.product.product import AutomatonArrays, ProductMDP, Transitions, require_room
from learners.product.reachable import reachable_states
from learners.results.policy import AutomatonPolicy, Policy
from learners.results.values import PolicyValues
from learners.storage.policy_file import AutomatonTable
from type2.criteria import BuchiTable
from type2.rationals import ZERO

ENDS = 2  # The last nodes, which have no pairs: REJECTED and ACCEPTED index them.


class ExplicitProduct(NamedTuple):
    """A jump is a pair with one outcome. Its letter, like that of a reset, is the idle one."""

    transitions: Transitions
    origin: Ints  # By outcome: the MDP's own, or NO_OUTCOME.
    option: Ints  # By pair: the position of its action, or ~j for jump j.
    memory: Ints  # By node, without the ends.
    state: Ints


def explicit_product(model: KnownModel, table: BuchiTable) -> ExplicitProduct:
    return product_with(model.transitions, model.origin, table)


def product_with(transitions: Transitions, origin: Ints, table: BuchiTable) -> ExplicitProduct:
    require_room(len(table.targets), len(transitions.first_pair) - 1)
    mdp = ProductMDP(_arrays(table), transitions)
    memory, state = np.nonzero(reachable_states(mdp))
    nodes = np.ascontiguousarray(memory), np.ascontiguousarray(state)
    product = _empty(mdp, *nodes)
    numbers = np.empty((len(table.targets), len(transitions.first_pair) - 1), np.int32)
    numbers[nodes] = np.arange(len(state))
    _expand(mdp, origin, numbers, product)
    return product


def _arrays(table: BuchiTable) -> AutomatonArrays:
    arrays = arrays_of(np.zeros(np.shape(table.targets)), table.targets, end=-1, magnitude=1.0)
    return arrays._replace(
        discount=(arrays.target >= 0).astype(float),
        low=np.zeros(len(table.targets)),
        first_jump=ints(accumulate(map(len, table.jumps), initial=0)),
        jump_target=ints(flatten(table.jumps)),
    )


def _empty(mdp: ProductMDP, memory: Ints, state: Ints) -> ExplicitProduct:
    """It has the right sizes, and each outcome is as that of a jump."""
    first_pair, first_outcome, *_ = mdp.transitions
    jumps = np.diff(mdp.automaton.first_jump)[memory]
    pairs = np.cumsum(np.append(RESET + 1, jumps + np.diff(first_pair)[state]))
    steps = np.diff(first_outcome[first_pair])[state]
    outcomes = first_outcome[RESET + 1] + jumps.sum() + steps.sum()
    transitions = Transitions(
        first_pair=np.append(pairs, [pairs[-1]] * ENDS),
        first_outcome=np.zeros(pairs[-1] + 1, np.int64),
        next_state=np.empty(outcomes, np.int64),
        letter=np.full(outcomes, mdp.automaton.target.shape[1] - 1),
        probability=np.ones(outcomes),
    )
    origin = np.full(outcomes, NO_OUTCOME)
    return ExplicitProduct(transitions, origin, np.zeros(pairs[-1], np.int64), memory, state)


@loop_kernel
def _expand(mdp: ProductMDP, origin: Ints, numbers: NDArray[Any], product: ExplicitProduct) -> None:
    automaton, (first_pair, first_outcome, next_state, letter, probability) = mdp
    own = product.transitions
    nodes = len(product.state) + ENDS
    pair = RESET
    outcome = 0
    for node in range(-1, len(product.state)):  # The reset comes first.
        memory = 0 if node < 0 else product.memory[node]
        first = RESET if node < 0 else first_pair[product.state[node]]
        last = RESET + 1 if node < 0 else first_pair[product.state[node] + 1]
        for action in range(last - first):
            for k in range(first_outcome[first + action], first_outcome[first + action + 1]):
                target = automaton.target[memory, letter[k]]
                is_end = target < 0
                own.next_state[outcome] = (
                    nodes + target if is_end else numbers[target, next_state[k]]
                )
                own.letter[outcome] = letter[k]
                own.probability[outcome] = probability[k]
                product.origin[outcome] = origin[k]
                outcome += 1
            product.option[pair] = action
            pair += 1
            own.first_outcome[pair] = outcome
        if node < 0:
            continue
        for jump in range(automaton.first_jump[memory], automaton.first_jump[memory + 1]):
            own.next_state[outcome] = numbers[automaton.jump_target[jump], product.state[node]]
            outcome += 1
            product.option[pair] = ~jump
            pair += 1
            own.first_outcome[pair] = outcome


def outcome_memories(product: ExplicitProduct) -> Ints:
    """By outcome, the memory that it leaves."""
    first_pair, first_outcome, *_ = product.transitions
    sizes = np.diff(first_outcome[first_pair[: len(product.memory) + 1]], prepend=0)
    return np.repeat(np.append(0, product.memory), sizes)


def accepting_outcomes(product: ExplicitProduct, table: BuchiTable) -> Mask:
    accepting = np.pad(np.array(table.accepting, bool), ((0, 0), (0, 1)))
    return accepting[outcome_memories(product), product.transitions.letter]


def stationary_policy(
    model: KnownModel, table: BuchiTable, product: ExplicitProduct, pairs: Ints
) -> Policy:
    """``pairs`` is by node. Where it has none, and after either end, any action will do."""
    done = len(table.targets)
    targets = np.array([*table.targets, [done] * len(model.alphabet)])
    choice = np.zeros((done + 1, model.mdp.state_count), np.int32)
    choice[product.memory, product.state] = product.option[np.maximum(pairs[:-ENDS], RESET)]
    jumps = list(flatten(table.jumps))
    return policy_of(model, np.where(targets < 0, done, targets), choice, jumps)


def node_values(
    model: KnownModel,
    table: BuchiTable,
    product: ExplicitProduct,
    by_node: Floats | None,
    error: mpq = ZERO,
) -> PolicyValues | None:
    """For ``stationary_policy``, whose last memory stands for both ends and so has no bounds."""
    if by_node is None:
        return None
    lower, upper = tables = np.full((2, len(table.targets) + 1, model.mdp.state_count), np.nan)
    tables[:, product.memory, product.state] = by_node[:, :-ENDS]
    return PolicyValues(model.mdp.layout, lower, upper, ~np.isnan(lower), error)


def policy_of(model: KnownModel, targets: Any, choice: NDArray[Any], jumps: list[int]) -> Policy:
    index = model.mdp.layout
    default = FirstAction(model.mdp, index)
    return AutomatonPolicy(AutomatonTable(model.alphabet, targets, jumps, index, choice, default))
