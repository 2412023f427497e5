"""Backups on environment x automaton, rounded outward.

A sweep takes the memories from last to first, so that one suffices for an automaton without cycles.
Even ``turns`` take the states backwards and odd ones forwards, so values travel far both ways.
"""

import numba
import numpy as np
from numpy.typing import NDArray

from learners.product.jumps import after_jump
from learners.product.tables import Floats, Graph, Ints, Rules

Mask = NDArray[np.bool_]

_ROUNDING = 2.0**-51
_index = numba.uint64  # An unsigned index needs no test for being negative: that halves the time.


@numba.njit(cache=True, inline="always")
def _span(firsts: Ints, k: int) -> tuple[int, int]:
    return _index(firsts[_index(k)]), _index(firsts[_index(k) + _index(1)])


@numba.njit(cache=True, inline="always")
def expectation(
    graph: Graph, rules: Rules, values: Floats, memory: int, pair: int, sign: float
) -> float:
    """``E[reward + discount * values]``, rounded up if ``sign`` is 1 and down if it is -1."""
    first, last = _span(graph.first_cell, pair)
    row, total = _index(memory), 0.0
    for cell in range(first, last):
        letter, state = _index(graph.letter[cell]), _index(graph.next_state[cell])
        ahead = rules.discount[row, letter] * values[_index(rules.target[row, letter]), state]
        total += graph.probability[cell] * (rules.reward[row, letter] + ahead)
    return total + sign * (numba.int64(last - first) + 8) * (_ROUNDING * rules.magnitude)


@numba.njit(cache=True, nogil=True)
def sweep_lower(
    graph: Graph,
    rules: Rules,
    reached: Mask,
    lower: Floats,
    choice: Ints,
    states: Ints,
    turns: tuple[int, int],
) -> float:
    """Keeps ``lower <= value of choice``. Gives the greatest rise in the last sweep."""
    rise = 0.0
    for turn in range(*turns):
        rise = 0.0
        for memory in range(len(lower) - 1, -1, -1):
            for k in range(len(states)):
                state = _index(states[k if turn % 2 else len(states) - 1 - k])
                if not reached[memory, state]:
                    continue
                best, chosen = -np.inf, 0
                first, last = _span(graph.first_pair, state)
                for pair in range(first, last):
                    value = expectation(graph, rules, lower, memory, pair, -1.0)
                    if value > best:
                        best, chosen = value, numba.int64(pair - first)
                for jump in range(rules.first_jump[memory], rules.first_jump[memory + 1]):
                    value = after_jump(rules, lower, jump, state, -1.0)
                    if value > best:
                        best, chosen = value, ~jump
                if best > lower[memory, state]:
                    rise = max(rise, best - lower[memory, state])
                    lower[memory, state], choice[memory, state] = best, chosen
        if not rise:
            break
    return rise


@numba.njit(cache=True, nogil=True)
def sweep_upper(
    graph: Graph,
    rules: Rules,
    reached: Mask,
    values: Floats,
    upper: Floats,
    states: Ints,
    turns: tuple[int, int],
) -> float:
    """Sets ``values = min(upper, their backup)``. Gives the greatest step in the last sweep.

    If ``values`` is ``upper`` itself, that keeps ``optimum <= upper``. The step is infinite if any
    value rose. If none did, ``values >= min(upper, their backup)``, and so they too are bounds.
    """
    step = 0.0
    for turn in range(*turns):
        step = 0.0
        for memory in range(len(values) - 1, -1, -1):
            for k in range(len(states)):
                state = _index(states[k if turn % 2 else len(states) - 1 - k])
                if not reached[memory, state]:
                    continue
                best = -np.inf
                first, last = _span(graph.first_pair, state)
                for pair in range(first, last):
                    best = max(best, expectation(graph, rules, values, memory, pair, 1.0))
                for jump in range(rules.first_jump[memory], rules.first_jump[memory + 1]):
                    best = max(best, after_jump(rules, values, jump, state, 1.0))
                best, before = min(best, upper[memory, state]), values[memory, state]
                step = max(step, before - best if best <= before else np.inf)
                values[memory, state] = best
        if not step:
            break
    return step
