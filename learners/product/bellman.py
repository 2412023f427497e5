"""The Bellman term, ``reward + discount * value``, and its expectation.

A ``rounding`` is UP, DOWN or NEAREST.
"""

import math

import numba

from learners.arrays import Floats, Ints
from learners.environments.index import RESET
from learners.kernels import inner_kernel, loop_kernel
from learners.product.product import AutomatonArrays, ProductMDP
from learners.rounding import EXPECTATION_ROUNDING, TERM_ROUNDING

UP = 1.0
DOWN = -1.0
NEAREST = 0.0
ANY = 2**62  # In place of a choice.

unsigned = numba.uint64  # Such an index needs no test for being negative: that halves the time.


@inner_kernel
def span(firsts: Ints, k: int) -> tuple[int, int]:
    """The start and the stop of the pairs of state k, or of the outcomes of pair k."""
    return unsigned(firsts[unsigned(k)]), unsigned(firsts[unsigned(k) + unsigned(1)])


@inner_kernel
def outcome_edge(mdp: ProductMDP, memory: int, outcome: int) -> tuple[float, float, int, int]:
    """The reward and the discount of an outcome, and the memory and the state that it leads to."""
    automaton, transitions = mdp
    edge = unsigned(memory), unsigned(transitions.letter[unsigned(outcome)])
    state = unsigned(transitions.next_state[unsigned(outcome)])
    return automaton.reward[edge], automaton.discount[edge], unsigned(automaton.target[edge]), state


@inner_kernel
def bellman_term(mdp: ProductMDP, values: Floats, memory: int, outcome: int) -> float:
    reward, discount, target, state = outcome_edge(mdp, memory, outcome)
    return reward + discount * values[target, state]


@inner_kernel
def jump_term(
    automaton: AutomatonArrays, values: Floats, jump: int, state: int, rounding: float
) -> float:
    """The Bellman term of a jump, in which the memory moves and the environment does not."""
    ahead = automaton.jump_discount[jump] * values[automaton.jump_target[jump], state]
    return automaton.jump_reward[jump] + ahead + rounding * TERM_ROUNDING * automaton.magnitude


@inner_kernel
def best_jump(
    automaton: AutomatonArrays, values: Floats, memory: int, state: int, rounding: float, only: int
) -> tuple[float, int]:
    """The greatest term of a jump, or -inf; and that choice. ``only`` is a choice, or ANY."""
    best = -math.inf
    chosen = 0
    for jump in range(automaton.first_jump[memory], automaton.first_jump[memory + 1]):
        value = jump_term(automaton, values, jump, state, rounding)
        if value > best and only in (ANY, ~jump):
            best = value
            chosen = ~jump
    return best, chosen


@inner_kernel
def expectation(mdp: ProductMDP, values: Floats, memory: int, pair: int, rounding: float) -> float:
    """The mean Bellman term of a pair."""
    first, last = span(mdp.transitions.first_outcome, pair)
    total = 0.0
    for outcome in range(first, last):
        total += mdp.transitions.probability[outcome] * bellman_term(mdp, values, memory, outcome)
    return total + rounding * expectation_error(mdp.automaton, last - first)


@inner_kernel
def expectation_error(automaton: AutomatonArrays, outcomes: int) -> float:
    return float(numba.int64(outcomes) + 8) * (EXPECTATION_ROUNDING * automaton.magnitude)


@loop_kernel
def value_at_start(mdp: ProductMDP, values: Floats, rounding: float) -> float:
    return expectation(mdp, values, 0, RESET, rounding)
