"""With which memory a policy first comes to each state."""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from learners.environments.index import RESET
from learners.product.product import Transitions
from learners.results.policy import AutomatonPolicy, MixturePolicy
from learners.results.result import Result
from learners.storage.policy_file import AutomatonTable, MixtureTable

_PATIENCE = 200  # Steps in which no new state is met.


AnyResult = TypeVar("AnyResult", bound=Result)


def with_arrivals(result: AnyResult, transitions: Transitions) -> AnyResult:
    """For a picture of a policy, each of whose memories may suit only a few states."""
    result = replace(result, transitions=transitions)
    if isinstance(result.policy, MixturePolicy):
        return replace(result, arrivals=partial(_likeliest, result.policy.table, transitions))
    assert isinstance(result.policy, AutomatonPolicy)
    return replace(result, arrivals=partial(_first_memories, result.policy.table, transitions))


def _likeliest(table: MixtureTable, transitions: Transitions) -> dict[Hashable, tuple[int, int]]:
    part = table.weights.index(max(table.weights))
    memories = _first_memories(table.parts[part], transitions)
    return {state: (part, memory) for state, memory in memories.items()}


def _first_memories(table: AutomatonTable, transitions: Transitions) -> dict[Hashable, int]:
    """At each step, only the likeliest path to each state is followed."""
    first_pair, first_outcome, next_state, letter, probability = transitions
    starts = range(first_outcome[RESET + 1])
    paths = {int(next_state[k]): (probability[k], 0) for k in starts}
    found: dict[int, int] = {}
    idle = 0
    while paths and idle < _PATIENCE:
        idle = idle + 1 if paths.keys() <= found.keys() else 0
        following: dict[int, tuple[float, int]] = {}
        for state, (chance, memory) in paths.items():
            found.setdefault(state, memory)
            if state >= table.choice.shape[1] or first_pair[state] == first_pair[state + 1]:
                continue
            while table.choice[memory, state] < 0:
                memory = table.jump_targets[~table.choice[memory, state]]
            pair = first_pair[state] + table.choice[memory, state]
            for k in range(first_outcome[pair], first_outcome[pair + 1]):
                path = chance * probability[k], int(table.targets[memory][letter[k]])
                arrival = int(next_state[k])
                following[arrival] = max(path, following.get(arrival, path))
        paths = following
    return {table.states.states[state]: memory for state, memory in found.items()}
