"""The best, or the worst, that an outcome not yet seen could be."""

from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from learners.product.tables import Floats, Graph, Ints, Rules

_ROUNDING = 2.0**-48


class Evidence(NamedTuple):
    graph: Graph  # With empirical probabilities.
    visits: Floats  # This and the next two are by pair.
    radius: Floats  # At least KL(empirical, true).
    complete: NDArray[np.bool_]  # Whether the pair is known to have no other outcome.
    all_states_seen: bool
    label_by_state: bool
    letter_of: Ints  # By state: the one letter that leads to it, or -1 if any may.


@numba.njit(cache=True)
def peak(evidence: Evidence, rules: Rules, values: Floats, memory: int, sign: float) -> float:
    """At least ``sign * value`` at every state that more than one letter may lead to."""
    if not evidence.all_states_seen:
        return rules.high[memory] if sign > 0 else -rules.low[memory]
    best, letter_of = -np.inf, evidence.letter_of
    for state in range(values.shape[1]):
        if letter_of[state] < 0:
            best = max(best, sign * values[memory, state])
    return best


@numba.njit(cache=True)
def peaks(evidence: Evidence, rules: Rules, values: Floats, sign: float) -> Floats:
    found = np.empty(len(values))
    for memory in range(len(values)):
        found[memory] = peak(evidence, rules, values, memory, sign)
    return found


@numba.njit(cache=True)
def top(
    evidence: Evidence, rules: Rules, values: Floats, peaks: Floats, memory: int, sign: float
) -> tuple[float, int]:
    """At least ``sign * (reward + discount * value)`` for any outcome, and a letter that has it."""
    reward, discount, target = rules.reward[memory], rules.discount[memory], rules.target[memory]
    best, by_letter = -np.inf, 0
    for letter in range(len(reward) - 1):
        if peaks[target[letter]] > -np.inf:
            value = sign * reward[letter] + discount[letter] * peaks[target[letter]]
            if value > best:
                best, by_letter = value, letter
    for state in range(values.shape[1] if evidence.label_by_state else 0):
        letter = evidence.letter_of[state]
        if letter >= 0:
            value = sign * (reward[letter] + discount[letter] * values[target[letter], state])
            if value > best:
                best, by_letter = value, letter
    return best + _ROUNDING * rules.magnitude, by_letter


@numba.njit(cache=True)
def top_of_reset(evidence: Evidence, rules: Rules, values: Floats, sign: float) -> float:
    """At least ``sign * value`` at every start."""
    if not evidence.all_states_seen:
        return rules.high[0] if sign > 0 else -rules.low[0]
    best = -np.inf
    for value in values[0]:
        best = max(best, sign * value)
    return best


@numba.njit(cache=True)
def least_tops(evidence: Evidence, rules: Rules, lower: Floats) -> Floats:
    """By memory: some outcome is worth at least this, given lower bounds on the values."""
    best, tops = np.full(len(lower), -np.inf), np.empty(len(lower))
    for memory in range(0 if evidence.label_by_state else len(lower)):
        for value in lower[memory]:
            best[memory] = max(best[memory], value)
    for memory in range(len(lower)):
        highest, _ = top(evidence, rules, lower, best, memory, 1.0)
        tops[memory] = highest - 2 * _ROUNDING * rules.magnitude
    return tops
