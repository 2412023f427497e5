"""The upper table: one for each colour of states, some average of which is above the optimum.

The states share one pool of excess, and table j supposes that it all fell on colour j. So an
error is paid for once, and not at each state of a path. docs/guarantee.md has the proof.
"""

import numpy as np

from learners.arrays import Floats
from learners.environments.index import RESET
from learners.kernels import inner_kernel, loop_kernel
from learners.learning.lower_table import SweepLimits
from learners.learning.optimism import Anchor, Optimism, UpperTable, fill, optimistic_backup
from learners.learning.unseen import (
    anchors_from_below,
    best_outcome,
    best_start,
    best_state,
)
from learners.product.bellman import UP, jump_term
from learners.product.product import AutomatonArrays


def upper_table(
    high: Floats, states: int, pairs: int, colours: int, earlier: UpperTable | None = None
) -> UpperTable:
    """At ``high`` wherever ``earlier`` has no entry. Colours that change become their maximum."""
    memories = len(high)
    if earlier is not None and earlier.values.shape == (memories, states, colours):
        return earlier
    table = UpperTable(
        values=np.broadcast_to(high[:, None, None], (memories, states, colours)).copy(),
        highest=np.repeat(high[:, None], states, axis=1),
        q_values=np.full((memories, pairs), np.inf),
        width=np.zeros((memories, pairs), np.float32),
        unseen_mass=np.zeros((memories, pairs), np.float32),
        unseen_letter=np.full(memories, -1),
    )
    if earlier is not None:
        _, known, colours_before = earlier.values.shape
        same_colours = colours == colours_before
        table.highest[:, :known] = earlier.highest
        table.values[:, :known] = earlier.values if same_colours else earlier.highest[..., None]
    return table


def sweep_upper_table(given: Optimism, limits: SweepLimits) -> None:
    """Apply Lemma 6 at every state of the product. Every sweep leaves valid bounds."""
    below = anchors_from_below(given.sets, given.lower)
    sweep_from_anchors(given, limits, below, np.empty(len(below)), np.empty(len(given.bound)))


@loop_kernel
def sweep_from_anchors(
    given: Optimism, limits: SweepLimits, below: Floats, best_by_memory: Floats, best: Floats
) -> None:
    """It leaves ``best_state`` in ``best_by_memory``. ``best`` is just room, by colour.

    This is one function since each level above ``optimistic_backup`` would compile it again.
    """
    sets = given.sets
    automaton = sets.empirical.automaton
    first_pair = sets.empirical.transitions.first_pair
    values, highest, q_values, _, _, unseen_letter = given.table
    bound = given.bound
    for memory in range(len(highest)):
        best_by_memory[memory] = best_state(sets, highest, memory, 1.0)
    for sweep in range(limits.most):
        moved = 0.0
        for memory in range(len(highest) - 1, -1, -1):
            if limits.is_late[0]:
                break
            if automaton.low[memory] == automaton.high[memory]:
                continue
            top, letter = best_outcome(sets, highest, best_by_memory, memory, 1.0)
            unseen_letter[memory] = letter if sets.all_states_seen else -1
            anchor = Anchor(below[memory], top)
            for state in range(values.shape[1] - 1, -1, -1):
                first = first_pair[state]
                last = first_pair[state + 1]
                if first == last:
                    continue
                leader = _leader(q_values, memory, first, last)
                fill(best, -np.inf)
                least = -np.inf
                for turn in range(first - 1, last):  # The leader first, so others may be skipped.
                    pair = leader if turn < first else turn
                    if turn != leader and (sweep == 0 or q_values[memory, pair] > least):
                        optimistic_backup(given, memory, state, pair, anchor)
                        least = _raise_to(best, bound)
                moved = max(moved, _enter(automaton, values, highest, memory, state, best))
            best_by_memory[memory] = best_state(sets, highest, memory, 1.0)
        if moved <= limits.settled:
            break


@inner_kernel
def _leader(q_values: Floats, memory: int, first: int, last: int) -> int:
    leader = first
    for pair in range(first, last):
        if q_values[memory, pair] > q_values[memory, leader]:
            leader = pair
    return leader


@inner_kernel
def _raise_to(best: Floats, bound: Floats) -> float:
    """In each colour. Gives the least colour."""
    least = np.inf
    for j in range(len(best)):
        best[j] = max(best[j], bound[j])
        least = min(least, best[j])
    return least


@inner_kernel
def _enter(
    automaton: AutomatonArrays,
    values: Floats,
    highest: Floats,
    memory: int,
    state: int,
    best: Floats,
) -> float:
    """Enter the best of the actions and the jumps, and give the largest change."""
    colours = len(best)
    for jump in range(automaton.first_jump[memory], automaton.first_jump[memory + 1]):
        for j in range(colours):
            best[j] = max(best[j], jump_term(automaton, values[:, :, j], jump, state, UP))
    greatest = -np.inf
    for j in range(colours):
        greatest = max(greatest, best[j])
    if greatest > automaton.high[memory]:  # Lowering only some would lower their average.
        greatest = automaton.high[memory]
        fill(best, greatest)
    moved = 0.0
    for j in range(colours):
        moved = max(moved, abs(values[memory, state, j] - best[j]))
        values[memory, state, j] = best[j]
    highest[memory, state] = greatest
    return moved


def upper_at_start(given: Optimism) -> float:
    """An upper bound on the optimum: Lemma 6 for the reset, which must not draw on the pool."""
    _back_up_reset(given, given.lower[0].max(initial=-np.inf))
    return float(given.table.q_values[0, RESET])


@loop_kernel
def _back_up_reset(given: Optimism, below: float) -> None:
    anchor = Anchor(below, best_start(given.sets, given.table.highest, 1.0))
    optimistic_backup(given, 0, len(given.thresholds.by_state) - 1, RESET, anchor)
