"""A policy as the content of a file. It holds what the policy does, and no rewards."""

from collections.abc import Container
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from learners.results.decoding import decode, decode_hashable
from learners.results.document import Malformed, array, integer, members
from learners.results.encoding import encode
from learners.results.experience_file import chart_from, state_row
from learners.results.fallback import Fallback
from learners.results.policy import AutomatonPolicy, HistoryPolicy, Memories, Past, Policy
from type2 import InvalidInput
from type2.alphabets import Alphabet


def content_of(policy: Policy) -> dict[str, Any]:
    if type(policy) is AutomatonPolicy:
        return _automaton_content(policy)
    if type(policy) is HistoryPolicy:
        return _history_content(policy)
    raise InvalidInput(
        f"A {type(policy).__name__} cannot be saved, since a file holds no code. Only a policy "
        "from plan, learn or load can: give your class a save method of its own."
    )


def policy_from(content: Any) -> Policy:
    memory = content.get("memory") if type(content) is dict else None
    if memory == "automaton":
        return _automaton_policy(content)
    if memory == "history":
        return _history_policy(content)
    raise Malformed("its memory is neither automaton nor history")


def _automaton_content(policy: AutomatonPolicy) -> dict[str, Any]:
    chart, memories = policy._chart, policy._memories
    known = min(len(chart.states), policy._choice.shape[1])
    live = [number for number in range(known) if number not in chart.tails]
    choices = policy._choice[:, live].astype(np.int64)
    jumps = choices < 0  # The file names a jump by its target.
    choices[jumps] = ~np.array(memories.jump_targets, np.int64)[~choices[jumps]]
    return {
        "memory": "automaton",
        "letters": [encode(letter, "letter") for letter in memories.alphabet],
        "states": [state_row(chart, number) for number in live],
        "targets": [list(map(int, row)) for row in memories.targets],
        "choices": choices.tolist(),
        **_fallback_content(policy._default.tabulated(), {chart.states[n] for n in live}),
    }


def _automaton_policy(content: Any) -> Policy:
    names = "memory", "letters", "states", "targets", "choices", "usual", "exceptions"
    _, letters, states, targets, choices, *fallback = members(content, "the content", *names)
    alphabet, chart = _alphabet(letters), chart_from(states)
    size = integer(len(array(targets, "targets")), "the number of memories", 1)
    _table(targets, "targets", size, len(alphabet), 0, size)
    choice = _table(choices, "choices", size, len(chart.states), -size, np.diff(chart.first_pair))
    if chart.tails:
        raise Malformed("a state has no actions")
    _require_no_cycle(choice)
    memories = Memories(alphabet, targets, range(size))
    return AutomatonPolicy(memories, chart, choice, _fallback(*fallback))


def _table(rows: Any, what: str, height: int, width: int, start: int, stop: Any) -> NDArray[Any]:
    for row in array(rows, what, height):
        if not set(map(type, array(row, f"a row of {what}", width))) <= {int}:
            raise Malformed(f"{what} holds something other than integers")
    try:
        table = np.array(rows, np.int64)
        if ((start <= table) & (table < stop)).all():
            return table
    except OverflowError:
        pass
    raise Malformed(f"{what} holds a number out of range")


def _require_no_cycle(choice: NDArray[Any]) -> None:
    """Or else the policy could jump for ever."""
    jumps = {m: set((~row[row < 0]).tolist()) for m, row in enumerate(choice) if (row < 0).any()}
    try:
        TopologicalSorter(jumps).prepare()
    except CycleError:
        raise Malformed("its jumps form a cycle") from None


def _history_content(policy: HistoryPolicy) -> dict[str, Any]:
    return {
        "memory": "history",
        "letters": [encode(letter, "letter") for letter in policy._alphabet],
        "horizon": policy._horizon,
        "entries": [
            [
                [[encode(then, "state"), policy._alphabet.index(letter)] for then, letter in past],
                encode(state, "state"),
                encode(action, "action"),
            ]
            for (past, state), action in policy._table.items()
        ],
        **_fallback_content(policy._default.tabulated(), ()),
    }


def _history_policy(content: Any) -> Policy:
    names = "memory", "letters", "horizon", "entries", "usual", "exceptions"
    _, letters, horizon, entries, *fallback = members(content, "the content", *names)
    alphabet, table = _alphabet(letters), {}
    for entry in array(entries, "entries"):
        past, state, action = array(entry, "an entry", 3)
        table[_past(past, alphabet), decode_hashable(state)] = decode(action)
    if len(table) != len(entries):
        raise Malformed("a history is listed twice")
    return HistoryPolicy(table, alphabet, integer(horizon, "horizon"), _fallback(*fallback))


def _past(steps: Any, alphabet: Alphabet) -> Past:
    return tuple(
        (decode_hashable(state), alphabet.letters[integer(letter, "a letter", 0, len(alphabet))])
        for state, letter in (array(step, "a step", 2) for step in array(steps, "a history"))
    )


def _alphabet(letters: Any) -> Alphabet:
    alphabet = Alphabet([decode_hashable(letter) for letter in array(letters, "letters")])
    if len(alphabet) != len(letters):
        raise Malformed("a letter is listed twice")
    return alphabet


def _fallback_content(fallback: Fallback, decided: Container[Any]) -> dict[str, Any]:
    return {
        "usual": encode(fallback.usual, "action"),
        "exceptions": [
            [encode(state, "state"), encode(action, "action")]
            for state, action in fallback.exceptions.items()
            if state not in decided
        ],
    }


def _fallback(usual: Any, exceptions: Any) -> Fallback:
    rows = (array(row, "an exception", 2) for row in array(exceptions, "exceptions"))
    return Fallback(decode(usual), {decode_hashable(s): decode(action) for s, action in rows})
