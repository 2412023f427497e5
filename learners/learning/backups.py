"""Pessimistic and empirical backups on environment x automaton."""

from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from learners.environments.chart import RESET
from learners.learning import unseen
from learners.learning.confidence import largest_mean
from learners.learning.unseen import Evidence
from learners.product.jumps import after_jump
from learners.product.tables import Floats, Graph, Ints, Rules

_ROUNDING = 2.0**-48


class Assured(NamedTuple):
    """By ``[memory, state]``: ``values`` are at most those of the policy ``choice``."""

    values: Floats
    choice: Ints
    width: NDArray[np.float32]  # What the bound takes from the empirical mean, in magnitudes.
    ended: int  # How many final states have their values.


@numba.njit(cache=True, _nrt=False, forceinline=True)
def _backup(
    evidence: Evidence, rules: Rules, values: Floats, memory: int, pair: int, top: float,
    to_beat: float, shortfall: Floats,
) -> tuple[float, float]:  # fmt: skip
    """At most ``E[reward + discount * value]``, given that no outcome is below ``-top``; and the
    empirical mean. Where that mean is not above ``to_beat``, the bound is not worked out."""
    graph = evidence.graph
    first, size = graph.first_cell[pair], graph.first_cell[pair + 1] - graph.first_cell[pair]
    mean, worst = 0.0, np.inf
    for i in range(size):
        letter = graph.letter[first + i]
        ahead = values[rules.target[memory, letter], graph.next_state[first + i]]
        shortfall[i] = rules.reward[memory, letter] + rules.discount[memory, letter] * ahead
        mean, worst = mean + graph.probability[first + i] * shortfall[i], min(worst, shortfall[i])
    if evidence.complete[pair]:
        top = _ROUNDING * rules.magnitude - worst
    if size == 0 or mean <= to_beat:
        return -top, mean if size else -top
    for i in range(size):
        shortfall[i] = max(0.0, top + shortfall[i])
    chances = graph.probability[first : first + size]
    return -top - largest_mean(
        chances, shortfall, size, evidence.radius[pair], rules.magnitude
    ), mean


@numba.njit(cache=True)
def assure(
    evidence: Evidence, rules: Rules, assured: Assured, frozen: bool, sweeps: int, settled: float
) -> float:
    """Sweep, and return the bound at the start. Every sweep leaves valid bounds.

    Unless ``frozen``, the policy is improved. Sweeping pauses when no value moves by ``settled``.
    """
    graph, (values, choice, width, _) = evidence.graph, assured
    shortfall = np.empty(len(graph.letter))
    peaks = unseen.peaks(evidence, rules, values, -1.0)
    for _ in range(sweeps):
        moved = 0.0
        for memory in range(len(values) - 1, -1, -1):
            if rules.low[memory] == rules.high[memory]:
                continue
            top = unseen.top(evidence, rules, values, peaks, memory, -1.0)[0]
            for state in range(values.shape[1] - 1, -1, -1):
                first, last = graph.first_pair[state], graph.first_pair[state + 1]
                if first == last:
                    continue
                best, chosen = values[memory, state], choice[memory, state]
                for pair in range(first, last):
                    if frozen and pair - first != chosen:
                        continue
                    to_beat = -np.inf if frozen else best
                    bound, mean = _backup(
                        evidence, rules, values, memory, pair, top, to_beat, shortfall
                    )
                    if frozen:
                        hoped = mean if evidence.visits[pair] else rules.high[memory]
                        width[memory, state] = (hoped - bound) / rules.magnitude
                    if bound > best:
                        best, chosen = bound, pair - first
                for jump in range(rules.first_jump[memory], rules.first_jump[memory + 1]):
                    bound = after_jump(rules, values, jump, state, -1.0)
                    if bound > best and (not frozen or ~jump == chosen):
                        best, chosen = bound, ~jump
                moved = max(moved, best - values[memory, state])
                values[memory, state], choice[memory, state] = best, chosen
            peaks[memory] = unseen.peak(evidence, rules, values, memory, -1.0)
        if moved <= settled:
            break
    top = unseen.top_of_reset(evidence, rules, values, -1.0)
    return _backup(evidence, rules, values, 0, RESET, top, -np.inf, shortfall)[0]


@numba.njit(cache=True, _nrt=False, forceinline=True)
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
    graph: Graph,
    rules: Rules,
    values: Floats,
    choice: Ints,
    frozen: bool,
    sweeps: int,
    settled: float,
) -> float:
    """Value iteration on the empirical model. It steers the learner, and certifies nothing."""
    for _ in range(sweeps):
        moved = 0.0
        for memory in range(len(values) - 1, -1, -1):
            for state in range(values.shape[1] - 1, -1, -1):
                first, last = graph.first_pair[state], graph.first_pair[state + 1]
                best = -np.inf
                for pair in range(first, last):
                    if frozen and pair - first != choice[memory, state]:
                        continue
                    mean = _empirical(graph, rules, values, memory, pair)
                    if mean > best:
                        best, choice[memory, state] = mean, pair - first
                if first < last:
                    for jump in range(rules.first_jump[memory], rules.first_jump[memory + 1]):
                        mean = after_jump(rules, values, jump, state, 0.0)
                        if mean > best and (not frozen or ~jump == choice[memory, state]):
                            best, choice[memory, state] = mean, ~jump
                    moved = max(moved, abs(best - values[memory, state]))
                    values[memory, state] = best
        if moved <= settled:
            break
    return _empirical(graph, rules, values, 0, RESET)
