"""Sweeps of interval iteration, rounded outward.

A sweep takes the memories from last to first, so that one suffices for an automaton without cycles.
Even ``turns`` take the states backwards and odd ones forwards, so values travel far both ways.
"""

from typing import Any, NamedTuple

import numba
import numpy as np

from learners.arrays import Floats, Ints, Mask
from learners.kernels import inner_kernel, loop_kernel
from learners.product.bellman import (
    ANY,
    DOWN,
    UP,
    best_jump,
    expectation,
    expectation_error,
    span,
    unsigned,
)
from learners.product.product import ProductMDP, Transitions


class KnownProduct(NamedTuple):
    mdp: ProductMDP
    reached: Mask
    sole_letter: Ints  # By state: the letter of every step from it, or -1 if they differ.


def known_product(automaton: Any, transitions: Transitions, reached: Mask) -> KnownProduct:
    # Sweeps of a large model wait on memory, so they read narrower numbers.
    columns = [column.astype(np.uint32) for column in transitions[:-1]]
    narrow = Transitions._make([*columns, transitions.probability])
    return KnownProduct(ProductMDP(automaton, narrow), reached, _sole_letters(transitions))


def _sole_letters(transitions: Transitions) -> Ints:
    firsts = transitions.first_outcome[transitions.first_pair].astype(np.int64)
    live = np.flatnonzero(np.diff(firsts))
    letters = transitions.letter[: firsts[-1]]
    least = np.minimum.reduceat(letters, firsts[live])
    is_sole = least == np.maximum.reduceat(letters, firsts[live])
    sole = np.full(len(firsts) - 1, -1)
    sole[live[is_sole]] = least[is_sole]
    return sole


@inner_kernel
def _backup(
    known: KnownProduct, values: Floats, memory: int, state: int, rounding: float
) -> tuple[float, int]:
    """The greatest value of an action or a jump, and which it is."""
    automaton, transitions = known.mdp
    best = -np.inf
    chosen = 0
    first, last = span(transitions.first_pair, state)
    if known.sole_letter[state] >= 0:  # Most states are like this: one edge serves all outcomes.
        edge = unsigned(memory), unsigned(known.sole_letter[state])
        target = unsigned(automaton.target[edge])
        for pair in range(first, last):
            start, end = span(transitions.first_outcome, pair)
            ahead = 0.0
            for outcome in range(start, end):
                following = unsigned(transitions.next_state[outcome])
                ahead += transitions.probability[outcome] * values[target, following]
            value = automaton.reward[edge] + automaton.discount[edge] * ahead
            value += rounding * expectation_error(automaton, end - start)
            if value > best:
                best = value
                chosen = numba.int64(pair - first)
    else:
        for pair in range(first, last):
            value = expectation(known.mdp, values, memory, pair, rounding)
            if value > best:
                best = value
                chosen = numba.int64(pair - first)
    value, jump = best_jump(automaton, values, memory, state, rounding, ANY)
    return (value, jump) if value > best else (best, chosen)


@inner_kernel
def _state_at(states: Ints, k: int, turn: int) -> int:
    return unsigned(states[k if turn % 2 else len(states) - 1 - k])


@loop_kernel
def sweep_lower(
    known: KnownProduct,
    lower: Floats,
    choice: Ints,
    states: Ints,
    turns: tuple[int, int],
    memories: tuple[int, int],
) -> float:
    """Keeps ``lower <= value of choice``. Gives the greatest rise in the last sweep."""
    rise = 0.0
    for turn in range(*turns):
        rise = 0.0
        for memory in range(memories[1] - 1, memories[0] - 1, -1):
            for k in range(len(states)):
                state = _state_at(states, k, turn)
                if not known.reached[memory, state]:
                    continue
                best, chosen = _backup(known, lower, memory, state, DOWN)
                if best > lower[memory, state]:
                    rise = max(rise, best - lower[memory, state])
                    lower[memory, state] = best
                    choice[memory, state] = chosen
        if not rise:
            break
    return rise


@loop_kernel
def sweep_upper(
    known: KnownProduct,
    values: Floats,
    upper: Floats,
    states: Ints,
    turns: tuple[int, int],
    memories: tuple[int, int],
) -> float:
    """Sets ``values = min(upper, their backup)``. Gives the greatest fall in the last sweep.

    If ``values`` is ``upper`` itself, that keeps ``optimum <= upper``. The answer is infinite if
    any value rose. If none did, ``values >= min(upper, their backup)``, so they too are bounds.
    """
    fall = 0.0
    for turn in range(*turns):
        fall = 0.0
        for memory in range(memories[1] - 1, memories[0] - 1, -1):
            for k in range(len(states)):
                state = _state_at(states, k, turn)
                if not known.reached[memory, state]:
                    continue
                before = values[memory, state]
                best = min(_backup(known, values, memory, state, UP)[0], upper[memory, state])
                fall = max(fall, before - best if best <= before else np.inf)
                values[memory, state] = best
        if not fall:
            break
    return fall
