"""Interval iteration on environment x automaton, rounded outward."""

import numba
import numpy as np
from numpy.typing import NDArray

from learners.product.jumps import after_jump
from learners.product.tables import Floats, Graph, Ints, Rules

_ROUNDING = 2.0**-51


@numba.njit(cache=True, inline="always")
def expectation(
    graph: Graph, rules: Rules, lower: Floats, upper: Floats, memory: int, pair: int
) -> tuple[float, float]:
    """``low <= E[reward + discount * lower]`` and ``E[reward + discount * upper] <= high``."""
    first, last = graph.first_cell[pair], graph.first_cell[pair + 1]
    low = high = 0.0
    for cell in range(first, last):
        letter, state = graph.letter[cell], graph.next_state[cell]
        reward, discount = rules.reward[memory, letter], rules.discount[memory, letter]
        target = rules.target[memory, letter]
        low += graph.probability[cell] * (reward + discount * lower[target, state])
        high += graph.probability[cell] * (reward + discount * upper[target, state])
    slack = (last - first + 8) * _ROUNDING * rules.magnitude
    return low - slack, high + slack


@numba.njit(cache=True)
def sweep(
    graph: Graph,
    rules: Rules,
    reached: NDArray[np.bool_],
    lower: Floats,
    upper: Floats,
    choice: Ints,
    times: int,
) -> bool:
    """Keeps ``lower <= value of choice <= optimum <= upper``. False once nothing changes."""
    for _ in range(times):
        changed = False
        for memory in range(lower.shape[0] - 1, -1, -1):
            for state in range(lower.shape[1] - 1, -1, -1):
                first, last = graph.first_pair[state], graph.first_pair[state + 1]
                if first == last or not reached[memory, state]:
                    continue
                best = -np.inf
                for pair in range(first, last):
                    low, high = expectation(graph, rules, lower, upper, memory, pair)
                    best = max(best, high)
                    if low > lower[memory, state]:
                        lower[memory, state], choice[memory, state] = low, pair - first
                        changed = True
                for jump in range(rules.first_jump[memory], rules.first_jump[memory + 1]):
                    best = max(best, after_jump(rules, upper, jump, state, 1.0))
                    low = after_jump(rules, lower, jump, state, -1.0)
                    if low > lower[memory, state]:
                        lower[memory, state], choice[memory, state] = low, ~jump
                        changed = True
                if best < upper[memory, state]:
                    upper[memory, state] = best
                    changed = True
        if not changed:
            return False
    return True
