"""Which states of the product can be reached."""

import inspect

import numpy as np

from learners.arrays import Ints, Mask
from learners.environments.index import RESET
from learners.kernels import inner_kernel, loop_kernel
from learners.product.product import ProductMDP

_OUTCOMES_PER_CALL = 20_000_000  # A timeout can interrupt between calls.
_MOST_UNCOMPILED = 2000  # Outcomes. Python follows them far sooner than Numba compiles the search.


def reachable_states(mdp: ProductMDP) -> Mask:
    """By ``[memory, state]``: whether some path from the start arrives with a positive discount."""
    reached = np.zeros((len(mdp.automaton.low), len(mdp.transitions.first_pair) - 1), np.bool_)
    stack = np.empty((reached.size, 2), np.int64)
    is_small = len(reached) * len(mdp.transitions.letter) <= _MOST_UNCOMPILED
    search = inspect.unwrap(_search) if is_small else _search
    size = search(mdp, reached, stack, 0, _OUTCOMES_PER_CALL)
    while size:
        size = search(mdp, reached, stack, size, _OUTCOMES_PER_CALL)
    return reached


@loop_kernel
def _search(mdp: ProductMDP, reached: Mask, stack: Ints, size: int, work: int) -> int:
    """Follows about ``work`` outcomes, and gives the size of the stack that is left."""
    automaton, transitions = mdp
    first_pair, first_outcome, next_state, letters, _ = transitions
    for outcome in range(first_outcome[RESET + 1]):
        size = _push(reached, stack, size, 0, next_state[outcome])
    while size and work > 0:
        size -= 1
        memory = stack[size, 0]
        state = stack[size, 1]
        first = first_outcome[first_pair[state]]
        last = first_outcome[first_pair[state + 1]]
        work -= 1 + last - first
        for outcome in range(first, last):
            edge = memory, letters[outcome]
            if automaton.discount[edge] > 0:
                size = _push(reached, stack, size, automaton.target[edge], next_state[outcome])
        for jump in range(automaton.first_jump[memory], automaton.first_jump[memory + 1]):
            size = _push(reached, stack, size, automaton.jump_target[jump], state)
    return size


@inner_kernel
def _push(reached: Mask, stack: Ints, size: int, memory: int, state: int) -> int:
    """Unless it was reached before. Gives the stack's new size."""
    if reached[memory, state]:
        return size
    reached[memory, state] = True
    stack[size, 0] = memory
    stack[size, 1] = state
    return size + 1
