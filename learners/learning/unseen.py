"""The best, or the worst, that an outcome not yet seen could be.

With the sign -1, each function bounds minus the values from above.
"""

import numpy as np

from learners.arrays import Floats
from learners.kernels import inner_kernel, loop_kernel
from learners.learning.confidence_sets import ConfidenceSets
from learners.rounding import TERM_ROUNDING


@inner_kernel
def best_state(sets: ConfidenceSets, values: Floats, memory: int, sign: float) -> float:
    """At least ``sign * value`` at every state that more than one letter may lead to."""
    automaton = sets.empirical.automaton
    if not sets.all_states_seen:
        return automaton.high[memory] if sign > 0 else -automaton.low[memory]
    letter_of = sets.letter_of
    best = -np.inf
    for state in range(values.shape[1]):
        if letter_of[state] < 0:
            best = max(best, sign * values[memory, state])
    return best


@inner_kernel
def best_outcome(
    sets: ConfidenceSets, values: Floats, best_by_memory: Floats, memory: int, sign: float
) -> tuple[float, int]:
    """``top``: at least ``sign *`` the Bellman term of any outcome; and a letter that has it."""
    automaton = sets.empirical.automaton
    reward = automaton.reward[memory]
    discount = automaton.discount[memory]
    target = automaton.target[memory]
    best = -np.inf
    best_letter = 0
    for letter in range(len(reward) - 1):
        if best_by_memory[target[letter]] > -np.inf:
            value = sign * reward[letter] + discount[letter] * best_by_memory[target[letter]]
            if value > best:
                best = value
                best_letter = letter
    if sets.label_by_state:
        for state in range(len(sets.letter_of)):
            letter = sets.letter_of[state]
            if letter >= 0:
                value = sign * (reward[letter] + discount[letter] * values[target[letter], state])
                if value > best:
                    best = value
                    best_letter = letter
    return best + TERM_ROUNDING * automaton.magnitude, best_letter


@inner_kernel
def best_start(sets: ConfidenceSets, values: Floats, sign: float) -> float:
    """``top`` for the reset: at least ``sign * value`` at every start."""
    if not sets.all_states_seen:
        automaton = sets.empirical.automaton
        return automaton.high[0] if sign > 0 else -automaton.low[0]
    best = -np.inf
    for state in range(values.shape[1]):
        best = max(best, sign * values[0, state])
    return best


def anchors_from_below(sets: ConfidenceSets, lower: Floats) -> Floats:
    """By memory: some outcome is worth at least this, given lower bounds on the values."""
    best_by_memory = np.full(len(lower), -np.inf)
    if not sets.label_by_state and lower.size:
        best_by_memory = lower.max(axis=1)
    tops = np.empty(len(lower))
    _best_outcomes(sets, lower, best_by_memory, tops)
    return tops - 2 * TERM_ROUNDING * sets.empirical.automaton.magnitude


@loop_kernel
def _best_outcomes(
    sets: ConfidenceSets, values: Floats, best_by_memory: Floats, tops: Floats
) -> None:
    for memory in range(len(tops)):
        tops[memory], _ = best_outcome(sets, values, best_by_memory, memory, 1.0)
