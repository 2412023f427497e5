"""The upper table of a probability: a trap is worth no more than its best exit (Lemma 22)."""

import numpy as np

from learners.arrays import Floats
from learners.kernels import kernel, loop_kernel
from learners.learning.lower_table import SweepLimits
from learners.learning.optimism import Anchor, Optimism, optimistic_backup
from learners.learning.seen_graph import Traps
from learners.learning.unseen import anchors_from_below, best_outcome, best_states
from learners.learning.upper_table import sweep_upper_table


@loop_kernel
def _deflate(given: Optimism, traps: Traps, below: Floats, above: Floats, best: Floats) -> None:
    """``below`` and ``above`` enclose each memory's anchor. ``best`` is just room."""
    automaton, transitions = given.sets.empirical
    values, highest = given.table[:2]
    for trap in range(len(traps.first_node) - 1):
        best[:] = 0.0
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
            best[:] = greatest
        for k in range(traps.first_node[trap], traps.first_node[trap + 1]):
            highest[traps.nodes[k, 0], traps.nodes[k, 1]] = greatest
            for j in range(len(best)):
                values[traps.nodes[k, 0], traps.nodes[k, 1], j] = best[j]


@kernel
def sweep_and_deflate(given: Optimism, traps: Traps, limits: SweepLimits) -> None:
    """Backups alone would leave a trap at 1 for ever. Every sweep leaves valid bounds."""
    highest = given.table.highest
    below = anchors_from_below(given.sets, given.lower)
    above = np.empty(len(below))
    room = np.empty(len(given.bound))
    for _ in range(limits.most):
        before = highest.copy()
        sweep_upper_table(given, SweepLimits(1, 0.0, limits.is_late))
        if limits.is_late[0]:
            break
        best_by_memory = best_states(given.sets, highest, 1.0)
        for memory in range(len(above)):
            above[memory], _ = best_outcome(given.sets, highest, best_by_memory, memory, 1.0)
        _deflate(given, traps, below, above, room)
        moved = 0.0
        for place, value in np.ndenumerate(highest):
            moved = max(moved, abs(float(value - before[place])))
        if moved <= limits.settled:
            break
