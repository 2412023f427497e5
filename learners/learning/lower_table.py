"""The lower table, by pessimistic backups (Lemma 7)."""

from typing import NamedTuple

import numpy as np

from learners.arrays import Floats, Ints, Mask, ShortFloats
from learners.environments.index import RESET
from learners.kernels import inner_kernel, loop_kernel
from learners.learning.confidence_sets import ConfidenceSets
from learners.learning.unseen import best_outcome, best_start, best_state
from learners.product.bellman import ANY, DOWN, bellman_term, best_jump, unsigned
from learners.rounding import TERM_ROUNDING
from learners.statistics.kl import kl_upper_bound

NEVER_LATE = np.zeros(1, bool)

_Option = tuple[float, int]  # A value, and the choice that has it.


class SweepLimits(NamedTuple):
    """Sweeping pauses after ``most`` sweeps, or after one that moves no value by ``settled``.

    It also stops, between two memories, as soon as another thread sets ``is_late[0]``.
    """

    most: int
    settled: float
    is_late: Mask = NEVER_LATE


class LowerTable(NamedTuple):
    """By ``[memory, state]``: ``values`` are at most those of the policy ``choice``."""

    values: Floats
    choice: Ints
    width: ShortFloats  # What the bound takes from the empirical mean, in magnitudes.
    finals: int  # How many final states have their values.


class _Pessimism(NamedTuple):
    sets: ConfidenceSets
    values: Floats
    shortfall: Floats  # Room for the outcomes of a pair.


@inner_kernel
def pessimistic_backup(
    given: _Pessimism, memory: int, pair: int, top: float, to_beat: float
) -> tuple[float, float]:
    """Lemma 1 for minus the values: at most the true mean Bellman term; and the empirical mean.

    No outcome is below ``-top``. If the mean is not above ``to_beat``, the bound is just that.
    """
    sets, values, shortfall = given
    automaton, transitions = sets.empirical
    first = transitions.first_outcome[pair]
    size = transitions.first_outcome[pair + 1] - first
    mean = 0.0
    worst = np.inf
    for i in range(size):
        shortfall[i] = bellman_term(sets.empirical, values, memory, unsigned(first + i))
        mean += transitions.probability[first + i] * shortfall[i]
        worst = min(worst, shortfall[i])
    if sets.complete[pair]:
        top = TERM_ROUNDING * automaton.magnitude - worst
    if size == 0:
        return -top, -top
    if mean <= to_beat:
        return -top, mean
    for i in range(size):
        shortfall[i] = max(0.0, top + shortfall[i])
    chances = transitions.probability[first : first + size]
    return -top - kl_upper_bound(chances, shortfall, sets.radius[pair], automaton.magnitude), mean


@inner_kernel
def enter_better(
    values: Floats, choice: Ints, place: tuple[int, int], acting: _Option, jumping: _Option
) -> float:
    """Enter the better of the two at ``[memory, state]``, and give the change in value."""
    before = values[place]
    values[place], choice[place] = jumping if jumping[0] > acting[0] else acting
    return abs(values[place] - before)


def sweep_lower_table(
    sets: ConfidenceSets, table: LowerTable, frozen: bool, limits: SweepLimits
) -> float:
    """Lemma 7: raise the values, and give the bound at the start. Every sweep leaves valid bounds.

    Unless ``frozen``, the policy is improved.
    """
    given = _Pessimism(sets, table.values, np.empty(len(sets.empirical.transitions.letter)))
    return _sweep(given, table, frozen, limits, np.empty(len(table.values)))


@loop_kernel
def _sweep(
    given: _Pessimism, table: LowerTable, frozen: bool, limits: SweepLimits, worst_by_memory: Floats
) -> float:
    sets = given.sets
    automaton, transitions = sets.empirical
    values, choice, width, _ = table
    for memory in range(len(values)):
        worst_by_memory[memory] = best_state(sets, values, memory, -1.0)
    for _ in range(limits.most):
        moved = 0.0
        for memory in range(len(values) - 1, -1, -1):
            if limits.is_late[0]:
                break
            if automaton.low[memory] == automaton.high[memory]:
                continue
            top, _ = best_outcome(sets, values, worst_by_memory, memory, -1.0)
            for state in range(values.shape[1] - 1, -1, -1):
                first = transitions.first_pair[state]
                last = transitions.first_pair[state + 1]
                if first == last:
                    continue
                best = values[memory, state]
                chosen = choice[memory, state]
                for pair in range(first, last):
                    if frozen and pair - first != chosen:
                        continue
                    to_beat = -np.inf if frozen else best
                    bound, mean = pessimistic_backup(given, memory, pair, top, to_beat)
                    if frozen:
                        possible = mean if sets.visits[pair] else automaton.high[memory]
                        width[memory, state] = (possible - bound) / automaton.magnitude
                    if bound > best:
                        best = bound
                        chosen = pair - first
                only = chosen if frozen else ANY
                jumping = best_jump(automaton, values, memory, state, DOWN, only)
                moved = max(
                    moved, enter_better(values, choice, (memory, state), (best, chosen), jumping)
                )
            worst_by_memory[memory] = best_state(sets, values, memory, -1.0)
        if moved <= limits.settled:
            break
    return pessimistic_backup(given, 0, RESET, best_start(sets, values, -1.0), -np.inf)[0]
