"""Optimistic, pessimistic and empirical backups on environment x automaton."""

from typing import NamedTuple

import numba
import numpy as np

from learners.environments.chart import RESET
from learners.learning.confidence import largest_mean
from learners.product.jumps import after_jump
from learners.product.tables import Floats, Graph, Ints, Rules

OPTIMISTIC, PESSIMISTIC, FROZEN = 0, 1, 2


class Evidence(NamedTuple):
    graph: Graph  # With empirical probabilities.
    radius: Floats  # By [memory, pair]; a single row serves every memory.
    all_states_seen: bool


@numba.njit(cache=True, inline="always")
def _peak(evidence: Evidence, rules: Rules, values: Floats, memory: int, sign: float) -> float:
    """At least ``sign * value`` at ``memory`` and any state, seen or not."""
    if not evidence.all_states_seen:
        return rules.high[memory] if sign > 0 else -rules.low[memory]
    return values[memory].max() if sign > 0 else -values[memory].min()


@numba.njit(cache=True, inline="always")
def _top(rules: Rules, peaks: Floats, memory: int, sign: float) -> float:
    """At least ``sign * (reward + discount * value)`` for every letter and next state."""
    top = -np.inf
    for letter in range(rules.reward.shape[1] - 1):
        ahead = rules.discount[memory, letter] * peaks[rules.target[memory, letter]]
        top = max(top, sign * rules.reward[memory, letter] + ahead)
    return top + 2.0**-48 * rules.magnitude


@numba.njit(cache=True, inline="always")
def _backup(
    evidence: Evidence,
    rules: Rules,
    values: Floats,
    memory: int,
    pair: int,
    sign: float,
    top: float,
    shortfall: Floats,
    probability: Floats,
) -> float:
    """At least ``sign * E[reward + discount * value]`` under the pair's true distribution."""
    graph = evidence.graph
    first, size = graph.first_cell[pair], graph.first_cell[pair + 1] - graph.first_cell[pair]
    for i in range(size):
        letter = graph.letter[first + i]
        ahead = values[rules.target[memory, letter], graph.next_state[first + i]]
        value = rules.reward[memory, letter] + rules.discount[memory, letter] * ahead
        shortfall[i], probability[i] = max(0.0, top - sign * value), graph.probability[first + i]
    radius = evidence.radius[min(memory, len(evidence.radius) - 1), pair]
    return top + largest_mean(probability, shortfall, size, radius, rules.magnitude)


@numba.njit(cache=True)
def tighten(
    evidence: Evidence,
    rules: Rules,
    values: Floats,
    choice: Ints,
    mode: int,
    sweeps: int,
    settled: float,
) -> float:
    """Sweep, and return the bound at the start. Every sweep leaves valid bounds.

    OPTIMISTIC keeps ``values >= optimum`` and makes ``choice`` greedy. PESSIMISTIC improves
    ``choice`` and keeps ``values <= its value``; FROZEN does so without changing ``choice``.
    Sweeping pauses when no value moves by ``settled``.
    """
    graph, sign = evidence.graph, 1.0 if mode == OPTIMISTIC else -1.0
    shortfall, probability = np.empty(len(graph.letter)), np.empty(len(graph.letter))
    peaks = np.array([_peak(evidence, rules, values, m, sign) for m in range(len(values))])
    for _ in range(sweeps):
        moved = 0.0
        for memory in range(len(values) - 1, -1, -1):
            if rules.low[memory] == rules.high[memory]:
                continue
            top = _top(rules, peaks, memory, sign)
            for state in range(values.shape[1] - 1, -1, -1):
                first, last = graph.first_pair[state], graph.first_pair[state + 1]
                if first == last:
                    continue
                best, chosen = -np.inf, choice[memory, state]
                for pair in range(first, last):
                    if mode == FROZEN and pair - first != chosen:
                        continue
                    bound = sign * _backup(
                        evidence, rules, values, memory, pair, sign, top, shortfall, probability
                    )
                    if bound > best:
                        best, chosen = bound, pair - first
                for jump in range(rules.first_jump[memory], rules.first_jump[memory + 1]):
                    bound = after_jump(rules, values, jump, state, sign)
                    if bound > best and (mode != FROZEN or ~jump == chosen):
                        best, chosen = bound, ~jump
                gain = sign * (values[memory, state] - best)
                if gain > 0:
                    values[memory, state], moved = best, max(moved, gain)
                if gain > 0 or mode == OPTIMISTIC:
                    choice[memory, state] = chosen
            peaks[memory] = _peak(evidence, rules, values, memory, sign)
        if moved <= settled:
            break
    return sign * _backup(evidence, rules, values, 0, RESET, sign, peaks[0], shortfall, probability)


@numba.njit(cache=True, inline="always")
def _empirical(graph: Graph, rules: Rules, values: Floats, memory: int, pair: int) -> float:
    if graph.first_cell[pair] == graph.first_cell[pair + 1]:
        return rules.low[memory]
    mean = 0.0
    for cell in range(graph.first_cell[pair], graph.first_cell[pair + 1]):
        letter = graph.letter[cell]
        ahead = values[rules.target[memory, letter], graph.next_state[cell]]
        value = rules.reward[memory, letter] + rules.discount[memory, letter] * ahead
        mean += graph.probability[cell] * value
    return mean


@numba.njit(cache=True)
def estimate(
    graph: Graph, rules: Rules, values: Floats, choice: Ints, sweeps: int, settled: float
) -> float:
    """Value iteration on the empirical model. It steers the learner, and certifies nothing."""
    for _ in range(sweeps):
        moved = 0.0
        for memory in range(len(values) - 1, -1, -1):
            for state in range(values.shape[1] - 1, -1, -1):
                first, last = graph.first_pair[state], graph.first_pair[state + 1]
                best = -np.inf
                for pair in range(first, last):
                    mean = _empirical(graph, rules, values, memory, pair)
                    if mean > best:
                        best, choice[memory, state] = mean, pair - first
                if first < last:
                    for jump in range(rules.first_jump[memory], rules.first_jump[memory + 1]):
                        mean = after_jump(rules, values, jump, state, 0.0)
                        if mean > best:
                            best, choice[memory, state] = mean, ~jump
                    moved = max(moved, abs(best - values[memory, state]))
                    values[memory, state] = best
        if moved <= settled:
            break
    return _empirical(graph, rules, values, 0, RESET)
