"""Which states of the product can be reached."""

import numba
import numpy as np
from numpy.typing import NDArray

from learners.environments.chart import RESET
from learners.product.tables import Graph, Rules


@numba.njit(cache=True)
def reachable(graph: Graph, rules: Rules) -> NDArray[np.bool_]:
    """By ``[memory, state]``: whether some path from the start arrives with a positive discount."""
    reached = np.zeros((len(rules.low), len(graph.first_pair) - 1), np.bool_)
    stack = [(0, -1)]
    while stack:
        memory, state = stack.pop()
        first, last = (
            (RESET, RESET + 1)
            if state < 0
            else (graph.first_pair[state], graph.first_pair[state + 1])
        )
        for cell in range(graph.first_cell[first], graph.first_cell[last]):
            letter, following = graph.letter[cell], graph.next_state[cell]
            target = rules.target[memory, letter]
            if rules.discount[memory, letter] > 0 and not reached[target, following]:
                reached[target, following] = True
                stack.append((target, following))
        for jump in range(rules.first_jump[memory], rules.first_jump[memory + 1]):
            if state >= 0 and not reached[rules.jump_target[jump], state]:
                reached[rules.jump_target[jump], state] = True
                stack.append((rules.jump_target[jump], state))
    return reached
