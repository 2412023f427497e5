"""The upper table of a probability: a trap is worth no more than its best exit (Lemma 22)."""

import numpy as np

from learners.arrays import Floats
from learners.kernels import inner_kernel, loop_kernel
from learners.learning.lower_table import SweepLimits
from learners.learning.optimism import Anchor, Optimism, fill, optimistic_backup
from learners.learning.seen_graph import Traps
from learners.learning.unseen import anchors_from_below, best_outcome
from learners.learning.upper_table import sweep_from_anchors


@inner_kernel
def _deflate(given: Optimism, traps: Traps, below: Floats, above: Floats, best: Floats) -> None:
    """``below`` and ``above`` enclose each memory's anchor. ``best`` is just room."""
    automaton, transitions = given.sets.empirical
    values, highest = given.table[:2]
    for trap in range(len(traps.first_node) - 1):
        fill(best, 0.0)
        for k in range(traps.first_exit[trap], traps.first_exit[trap + 1]):
            memory = traps.exits[k, 0]
            state = traps.exits[k, 1]
            choice = traps.exits[k, 2]
            if choice < 0:
                for j in range(len(best)):
                    given.bound[j] = values[automaton.jump_target[~choice], state, j]
            else:
                anchor = Anchor(below[memory], above[memory])
                pair = transitions.first_pair[state] + choice
                optimistic_backup(given, memory, state, pair, anchor)
            for j in range(len(best)):
                best[j] = max(best[j], given.bound[j])
        greatest = 0.0
        for j in range(len(best)):
            greatest = max(greatest, best[j])
        if greatest > 1:  # Lowering only some colours would lower their average.
            greatest = 1.0
            fill(best, greatest)
        for k in range(traps.first_node[trap], traps.first_node[trap + 1]):
            highest[traps.nodes[k, 0], traps.nodes[k, 1]] = greatest
            for j in range(len(best)):
                values[traps.nodes[k, 0], traps.nodes[k, 1], j] = best[j]


def sweep_and_deflate(given: Optimism, traps: Traps, limits: SweepLimits) -> None:
    """Backups alone would leave a trap at 1 for ever. Every sweep leaves valid bounds."""
    below = anchors_from_below(given.sets, given.lower)
    highest = given.table.highest
    room = np.empty_like(below), np.empty_like(below), np.empty_like(given.bound)
    _alternate(given, traps, limits, below, room, highest.copy())


@loop_kernel
def _alternate(
    given: Optimism,
    traps: Traps,
    limits: SweepLimits,
    below: Floats,
    room: tuple[Floats, Floats, Floats],
    before: Floats,
) -> None:
    highest = given.table.highest
    above, best_by_memory, best = room
    for _ in range(limits.most):
        one_sweep = SweepLimits(1, 0.0, limits.is_late)
        sweep_from_anchors(given, one_sweep, below, best_by_memory, best)
        if limits.is_late[0]:
            break
        for memory in range(len(above)):
            above[memory], _ = best_outcome(given.sets, highest, best_by_memory, memory, 1.0)
        _deflate(given, traps, below, above, best)
        moved = 0.0
        for memory in range(len(highest)):
            for state in range(highest.shape[1]):
                moved = max(moved, abs(highest[memory, state] - before[memory, state]))
                before[memory, state] = highest[memory, state]
        if moved <= limits.settled:
            break
