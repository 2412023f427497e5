"""A policy as the content of a file. It holds what the policy does, and no rewards."""

from collections.abc import Container, Hashable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from gmpy2 import mpq
from numpy.typing import NDArray

from learners.environments.first_actions import FirstAction, FirstActionTable
from learners.environments.index import StateIndex
from learners.storage.decoding import decode, decode_hashable
from learners.storage.document import (
    FilePath,
    Malformed,
    array,
    integer,
    members,
    read_document,
    write_document,
)
from learners.storage.encoding import encode
from learners.storage.experience_file import index_from, state_row
from learners.storage.names import name_members, take_name_members, with_names
from learners.storage.ranges import range_member, take_range
from learners.storage.tables import packed, require_range, table_from
from type2.alphabets import Alphabet
from type2.graphs import successors_first
from type2.levels import Levels

_MOST_LISTED = 2**18  # Entries of a policy's tables. Larger ones are packed.
_UNPACKED = 8  # Times max_bytes, for each table.

Past = tuple[tuple[Hashable, Hashable], ...]  # The state and the letter of each step so far.


class AutomatonTable(NamedTuple):
    """A policy whose memory is the state of an automaton."""

    alphabet: Alphabet
    targets: Sequence[Sequence[int]]  # By memory, then by the letter's position.
    jump_targets: Sequence[int]
    states: StateIndex
    choice: NDArray[Any]  # By [memory, state]: the position of an action, or ~j for jump j.
    default: FirstAction | FirstActionTable


class HistoryTable(NamedTuple):
    """A policy whose memory is the first ``horizon`` steps."""

    alphabet: Alphabet
    horizon: int
    actions: Mapping[tuple[Past, Hashable], Any]  # By past and state.
    default: FirstAction | FirstActionTable


class MixtureTable(NamedTuple):
    """A policy that draws one of its parts at the start of an episode."""

    weights: Sequence[mpq]
    parts: Sequence[AutomatonTable]


def write_automaton_policy(path: FilePath, table: AutomatonTable) -> None:
    is_packed = _is_large(table)
    content = partial(_automaton_content, table, is_packed=is_packed)
    is_new = isinstance(table.alphabet, Levels) or name_members(table.alphabet)
    version = 4 if is_new else 2 if is_packed else 1
    write_document(path, "policy", content, version)


def write_history_policy(path: FilePath, table: HistoryTable) -> None:
    version = 4 if name_members(table.alphabet) else 1
    write_document(path, "policy", lambda: _history_content(table), version)


def write_mixture_policy(path: FilePath, table: MixtureTable) -> None:
    write_document(path, "policy", lambda: _mixture_content(table), version=3)


def read_policy(path: FilePath, max_bytes: int) -> AutomatonTable | HistoryTable | MixtureTable:
    return read_document(path, "policy", max_bytes, partial(_any_table, max_bytes))


def _is_large(table: AutomatonTable) -> bool:
    return table.choice.size + len(table.targets) * len(table.alphabet) > _MOST_LISTED


def _any_table(max_bytes: int, content: Any) -> AutomatonTable | HistoryTable | MixtureTable:
    memory = content.get("memory") if type(content) is dict else None
    if memory == "automaton":
        return _automaton_table(content, max_bytes)
    if memory == "history":
        return _history_table(content)
    if memory == "mixture":
        return _mixture_table(content, max_bytes)
    raise Malformed("its memory is neither automaton nor history nor mixture")


def _mixture_content(table: MixtureTable) -> dict[str, Any]:
    return {
        "memory": "mixture",
        "weights": [encode(weight, "weight") for weight in table.weights],
        "parts": [_automaton_content(part, is_packed=_is_large(part)) for part in table.parts],
    }


def _mixture_table(content: Any, max_bytes: int) -> MixtureTable:
    _, written, parts = members(content, "the content", "memory", "weights", "parts")
    weights = [decode(weight) for weight in array(written, "weights")]
    if not all(type(weight) is mpq and weight > 0 for weight in weights) or sum(weights) != 1:
        raise Malformed("its weights are not positive rationals that sum to 1")
    for part in array(parts, "parts", len(weights)):
        if type(part) is not dict or part.get("memory") != "automaton":
            raise Malformed("the memory of a part is not automaton")
    return MixtureTable(weights, [_automaton_table(x, max_bytes // len(parts)) for x in parts])


def _automaton_content(table: AutomatonTable, *, is_packed: bool) -> dict[str, Any]:
    index = table.states
    known = min(len(index.states), table.choice.shape[1])
    live = [number for number in range(known) if number not in index.tails]
    choices = table.choice[:, live]
    if choices.min(initial=0) < 0:  # The file names a jump by its target.
        choices = choices.astype(np.int64)
        jumps = choices < 0
        choices[jumps] = ~np.array(table.jump_targets, np.int64)[~choices[jumps]]
    written: Any = packed if is_packed else np.ndarray.tolist
    return {
        "memory": "automaton",
        "letters": [encode(letter, "letter") for letter in table.alphabet],
        **range_member(table.alphabet),
        **name_members(table.alphabet),
        "states": [state_row(index, number) for number in live],
        "targets": written(np.asarray(table.targets)),
        "choices": written(choices),
        **_default_content(table.default.tabulated(), {index.states[n] for n in live}),
    }


def _automaton_table(content: Any, max_bytes: int) -> AutomatonTable:
    names = "memory", "letters", "states", "targets", "choices", "usual", "exceptions"
    levels = take_range(content)
    sets = take_name_members(content)
    _, letters, states, targets, choices, *default = members(content, "the content", *names)
    alphabet = with_names(_alphabet(letters), sets)
    if levels is not None and levels.letters != alphabet.letters:
        raise Malformed("its letters are not the levels of its range")
    index = index_from(states)
    rows: Any = table_from(targets, "targets", len(alphabet), _UNPACKED * max_bytes)
    size = integer(len(rows), "the number of memories", 1)
    require_range(rows, "targets", 0, size)
    choice = table_from(choices, "choices", len(index.states), _UNPACKED * max_bytes)
    if len(choice) != size:
        raise Malformed(f"choices has {len(choice):,} rows, for {size:,} memories")
    require_range(choice, "choices", -size, np.diff(index.first_pair))
    if index.tails:
        raise Malformed("a state has no actions")
    _require_jumps_to_end(choice)
    return AutomatonTable(levels or alphabet, rows, range(size), index, choice, _default(*default))


def _require_jumps_to_end(choice: NDArray[Any]) -> None:
    jumping = np.flatnonzero(choice.min(axis=1, initial=0) < 0).tolist()
    jumps = {memory: set((~choice[memory][choice[memory] < 0]).tolist()) for memory in jumping}
    among = {memory: targets & jumps.keys() for memory, targets in jumps.items()}
    if len(successors_first(among)) < len(among):
        raise Malformed("its jumps form a cycle")


def _history_content(table: HistoryTable) -> dict[str, Any]:
    return {
        "memory": "history",
        "letters": [encode(letter, "letter") for letter in table.alphabet],
        **name_members(table.alphabet),
        "horizon": table.horizon,
        "entries": [
            [
                [[encode(then, "state"), table.alphabet.index(letter)] for then, letter in past],
                encode(state, "state"),
                encode(action, "action"),
            ]
            for (past, state), action in table.actions.items()
        ],
        **_default_content(table.default.tabulated(), ()),
    }


def _history_table(content: Any) -> HistoryTable:
    names = "memory", "letters", "horizon", "entries", "usual", "exceptions"
    sets = take_name_members(content)
    _, letters, horizon, entries, *default = members(content, "the content", *names)
    alphabet = with_names(_alphabet(letters), sets)
    actions = {}
    for entry in array(entries, "entries"):
        past, state, action = array(entry, "an entry", 3)
        actions[_past(past, alphabet), decode_hashable(state)] = decode(action)
    if len(actions) != len(entries):
        raise Malformed("a history is listed twice")
    return HistoryTable(alphabet, integer(horizon, "horizon"), actions, _default(*default))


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


def _default_content(default: FirstActionTable, decided: Container[Any]) -> dict[str, Any]:
    return {
        "usual": encode(default.usual, "action"),
        "exceptions": [
            [encode(state, "state"), encode(action, "action")]
            for state, action in default.exceptions.items()
            if state not in decided
        ],
    }


def _default(usual: Any, exceptions: Any) -> FirstActionTable:
    rows = (array(row, "an exception", 2) for row in array(exceptions, "exceptions"))
    return FirstActionTable(
        decode(usual), {decode_hashable(s): decode(action) for s, action in rows}
    )
