"""The upper table: one for each colour of states, some average of which is above the optimum.

The states share one pool of excess, and table j supposes that it all fell on colour j. So an
error is paid for once, and not at each state of a path. docs/guarantee.md has the proof.
"""

import numpy as np

from learners.arrays import Floats
from learners.environments.index import RESET
from learners.kernels import kernel, loop_kernel
from learners.learning.lower_table import SweepLimits
from learners.learning.optimism import Anchor, Optimism, UpperTable, optimistic_backup
from learners.learning.unseen import (
    anchors_from_below,
    best_outcome,
    best_start,
    best_state,
    best_states,
)
from learners.product.bellman import UP, jump_term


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


@loop_kernel
def _sweep_memory(
    given: Optimism, memory: int, anchor: Anchor, every_pair: bool, best: Floats
) -> float:
    """Back up each state under one memory, and give the largest change. ``best`` is just room."""
    automaton, transitions = given.sets.empirical
    values, highest, q_values = given.table[:3]
    colours = values.shape[2]
    moved = 0.0
    for state in range(values.shape[1] - 1, -1, -1):
        first = transitions.first_pair[state]
        last = transitions.first_pair[state + 1]
        if first == last:
            continue
        leader = first
        for pair in range(first, last):
            if q_values[memory, pair] > q_values[memory, leader]:
                leader = pair
        best[:] = -np.inf
        least = -np.inf
        for turn in range(first - 1, last):  # The leader first, so that others may be skipped.
            pair = leader if turn < first else turn
            if turn != leader and (every_pair or q_values[memory, pair] > least):
                optimistic_backup(given, memory, state, pair, anchor)
                least = np.inf
                for j in range(colours):
                    best[j] = max(best[j], given.bound[j])
                    least = min(least, best[j])
        for jump in range(automaton.first_jump[memory], automaton.first_jump[memory + 1]):
            for j in range(colours):
                best[j] = max(best[j], jump_term(automaton, values[:, :, j], jump, state, UP))

        greatest = -np.inf
        for j in range(colours):
            greatest = max(greatest, best[j])
        if greatest > automaton.high[memory]:  # Lowering only some would lower their average.
            greatest = automaton.high[memory]
            best[:] = greatest
        for j in range(colours):
            moved = max(moved, abs(values[memory, state, j] - best[j]))
            values[memory, state, j] = best[j]
        highest[memory, state] = greatest
    return moved


@kernel
def sweep_upper_table(given: Optimism, limits: SweepLimits) -> None:
    """Apply Lemma 6 at every state of the product. Every sweep leaves valid bounds."""
    sets = given.sets
    automaton = sets.empirical.automaton
    highest = given.table.highest
    anchors_below = anchors_from_below(sets, given.lower)
    best_by_memory = best_states(sets, highest, 1.0)
    room = np.empty(len(given.bound))
    for sweep in range(limits.most):
        moved = 0.0
        for memory in range(len(highest) - 1, -1, -1):
            if limits.is_late[0]:
                break
            if automaton.low[memory] == automaton.high[memory]:
                continue
            top, letter = best_outcome(sets, highest, best_by_memory, memory, 1.0)
            given.table.unseen_letter[memory] = letter if sets.all_states_seen else -1
            anchor = Anchor(anchors_below[memory], top)
            moved = max(moved, _sweep_memory(given, memory, anchor, sweep == 0, room))
            best_by_memory[memory] = best_state(sets, highest, memory, 1.0)
        if moved <= limits.settled:
            break


@kernel
def upper_at_start(given: Optimism) -> float:
    """An upper bound on the optimum: Lemma 6 for the reset, which must not draw on the pool."""
    below = given.lower[0].max() if given.lower.size else -np.inf
    anchor = Anchor(below, best_start(given.sets, given.table.highest, 1.0))
    reset = len(given.thresholds.by_state) - 1
    optimistic_backup(given, np.int64(0), reset, np.int64(RESET), anchor)
    return given.table.q_values[0, RESET]
