"""Which entries of a policy's table become rows, and in what order."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import Any

import numpy as np

from learners.arrays import Ints, Mask, ints
from learners.environments.index import RESET, StateIndex
from learners.results.rows import MixtureRow, PolicyRow, PolicyRows
from learners.storage.policy_file import AutomatonTable, HistoryTable, MixtureTable

PolicyTable = AutomatonTable | HistoryTable | MixtureTable
RowBounds = Callable[[int, int], tuple[float | None, float | None]]  # By memory and state's number.

NO_BOUNDS = "No bounds on their values are known."
_MOST_SORTED = 100_000
_MOST_OUTCOMES = 1_000_000  # That are followed at once.


def no_bounds(memory: int, state: int) -> tuple[None, None]:
    return None, None


def rows_of(
    policy: Any,
    model: Any = None,
    bounds: RowBounds = no_bounds,
    remark: str = NO_BOUNDS,
    *,
    visited: bool = False,
) -> PolicyRows:
    """Every entry; or with the ``Transitions`` of a ``model``, those that can be come to."""
    table: PolicyTable = policy.table
    if isinstance(table, HistoryTable):
        rows = [PolicyRow(s, past, a, None, None) for (past, s), a in table.actions.items()]
        return PolicyRows(len(rows), rows.__getitem__, PolicyRow._fields, NO_BOUNDS)
    if isinstance(table, MixtureTable):
        parts = [rows_of(part, model, visited=visited) for _, part in policy.mixture]
        return _mixed(parts, list(map(float, table.weights)))

    states = _live_in_order(table.states)
    places: Any = range(len(table.targets) * len(states))
    if model is not None:
        places = np.flatnonzero(_reached(table, model, visited=visited)[:, states])

    def row_at(position: int) -> PolicyRow:
        memory, rank = divmod(int(places[position]), len(states))
        number = int(states[rank])
        state = table.states.states[number]
        return PolicyRow(state, memory, policy.action(memory, state), *bounds(memory, number))

    return PolicyRows(len(places), row_at, PolicyRow._fields, remark)


def _mixed(parts: Sequence[PolicyRows], weights: Sequence[float]) -> PolicyRows:
    firsts = list(accumulate(map(len, parts), initial=0))

    def row_at(position: int) -> MixtureRow:
        part = bisect_right(firsts, position) - 1
        state, memory, action, *_ = parts[part][position - firsts[part]]
        return MixtureRow(state, (part, memory), action, None, None, weights[part])

    return PolicyRows(firsts[-1], row_at, MixtureRow._fields, NO_BOUNDS)


def _live_in_order(index: StateIndex) -> Ints:
    live = np.flatnonzero(np.diff(index.first_pair))
    if len(live) <= _MOST_SORTED:
        states: Any = index.states
        with suppress(TypeError, ValueError):  # States need not compare.
            return ints(sorted(live.tolist(), key=states.__getitem__))
    return live


def _reached(table: AutomatonTable, model: Any, *, visited: bool) -> Mask:
    """By ``[memory, state]``: under any actions, or if ``visited`` under the policy's own."""
    first_pair, first_outcome, next_state, letter, _ = model
    targets = np.asarray(table.targets)
    is_live = np.diff(table.states.first_pair) > 0
    reached = np.zeros((len(targets), len(is_live)), bool)
    widest = int(np.diff(first_outcome[first_pair]).max(initial=1))
    batch = max(1, _MOST_OUTCOMES // widest)
    waiting: list[Ints] = []

    def arrive(memories: Ints, states: Ints) -> None:
        is_new = is_live[states] & ~reached[memories, states]
        nodes = np.unique(memories[is_new].astype(np.int64) * len(is_live) + states[is_new])
        reached.flat[nodes] = True
        waiting.extend(nodes[first : first + batch] for first in range(0, len(nodes), batch))

    starts = next_state[: first_outcome[RESET + 1]]
    arrive(np.zeros_like(starts), starts)
    while waiting:
        memories, states = np.divmod(waiting.pop(), len(is_live))
        memories, choices = _after_jumps(table, memories, states)
        first = first_pair[states] + (choices if visited else 0)
        last = first + 1 if visited else first_pair[states + 1]
        sizes = first_outcome[last] - first_outcome[first]
        outcomes = np.arange(sizes.sum()) + np.repeat(first_outcome[last] - sizes.cumsum(), sizes)
        arrive(targets[np.repeat(memories, sizes), letter[outcomes]], next_state[outcomes])
    return reached


def _after_jumps(table: AutomatonTable, memories: Ints, states: Ints) -> tuple[Ints, Ints]:
    """The memories with which the policy acts, and the positions of its actions."""
    has_entry = states < table.choice.shape[1]  # The rest were met after the policy was frozen.
    choices = np.zeros_like(states)
    while True:
        choices[has_entry] = table.choice[memories[has_entry], states[has_entry]]
        jumping = choices < 0
        if not jumping.any():
            return memories, choices
        memories[jumping] = [table.jump_targets[jump] for jump in (~choices[jumping]).tolist()]
