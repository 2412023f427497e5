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
# Sweeps allocate nothing, and counting references to the arrays would take most of their time.
_kernel = numba.njit(cache=True, nogil=True, _nrt=False)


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
    return total + sign * _slack(rules, last - first)


@numba.njit(cache=True, inline="always")
def _slack(rules: Rules, cells: int) -> float:
    return float(numba.int64(cells) + 8) * (_ROUNDING * rules.magnitude)


@numba.njit(cache=True)
def sole_letters(graph: Graph) -> Ints:
    """By state: the letter of every step from it, or -1 if they differ."""
    sole = np.full(len(graph.first_pair) - 1, -1)
    for state in range(len(sole)):
        first, last = graph.first_pair[state], graph.first_pair[state + 1]
        letters = graph.letter[graph.first_cell[first] : graph.first_cell[last]]
        if len(letters) and letters.min() == letters.max():
            sole[state] = letters[0]
    return sole


@numba.njit(cache=True, inline="always")
def _backup(
    graph: Graph, rules: Rules, sole: Ints, values: Floats, memory: int, state: int, sign: float
) -> tuple[float, int]:
    """The greatest value of an action or a jump, rounded as ``sign`` says, and which it is."""
    best, chosen = -np.inf, 0
    first, last = _span(graph.first_pair, state)
    if sole[state] >= 0:  # Most states are like this, and one edge then serves all their cells.
        edge = _index(memory), _index(sole[state])
        reward, discount, row = rules.reward[edge], rules.discount[edge], _index(rules.target[edge])
        for pair in range(first, last):
            start, end = _span(graph.first_cell, pair)
            ahead = 0.0
            for cell in range(start, end):
                ahead += graph.probability[cell] * values[row, _index(graph.next_state[cell])]
            value = reward + discount * ahead + sign * _slack(rules, end - start)
            if value > best:
                best, chosen = value, numba.int64(pair - first)
    else:
        for pair in range(first, last):
            value = expectation(graph, rules, values, memory, pair, sign)
            if value > best:
                best, chosen = value, numba.int64(pair - first)
    for jump in range(rules.first_jump[memory], rules.first_jump[memory + 1]):
        value = after_jump(rules, values, jump, state, sign)
        if value > best:
            best, chosen = value, ~jump
    return best, chosen


@_kernel
def sweep_lower(
    graph: Graph,
    rules: Rules,
    sole: Ints,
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
                best, chosen = _backup(graph, rules, sole, lower, memory, state, -1.0)
                if best > lower[memory, state]:
                    rise = max(rise, best - lower[memory, state])
                    lower[memory, state], choice[memory, state] = best, chosen
        if not rise:
            break
    return rise


@_kernel
def sweep_upper(
    graph: Graph,
    rules: Rules,
    sole: Ints,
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
                best, _ = _backup(graph, rules, sole, values, memory, state, 1.0)
                best, before = min(best, upper[memory, state]), values[memory, state]
                step = max(step, before - best if best <= before else np.inf)
                values[memory, state] = best
        if not step:
            break
    return step
