"""Experience as the content of a file. States, pairs and outcomes keep their numbers."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from learners.environments.ages import NEW_EPISODE
from learners.environments.index import RESET, Outcome, StateIndex, Transition
from learners.environments.recorder import NO_TRACES, Traces
from learners.storage.decoding import decode, decode_hashable
from learners.storage.document import (
    EXACT_INTEGERS,
    FilePath,
    Malformed,
    array,
    integer,
    members,
    read_document,
    write_document,
)
from learners.storage.encoding import Unstorable, encode, encode_extra
from learners.storage.ranges import range_member, take_range
from learners.storage.stand_ins import PartialInfo
from type2.errors import brief
from type2.levels import Levels

_MOST_RUNS = 2**32


@dataclass(frozen=True, eq=False)
class ExperienceRecord:
    """All that a chain of runs hands on to the next."""

    index: StateIndex
    counts: tuple[int, ...]  # By outcome.
    fingerprint: Hashable
    runs: int  # Each run draws from its own random stream, even under the same seed.
    evaluations: int  # Policy evaluations share their part of delta across a chain of runs.
    progress: tuple[Any, ...] | None = None  # An evaluation that the next run may go on with.
    traces: Traces = NO_TRACES
    levels: Levels | None = None  # Those that the steps' rewards were rounded to, if any.


def write_experience(path: FilePath, record: ExperienceRecord) -> None:
    version = 3 if record.levels else 2 if any(record.traces) else 1
    write_document(path, "experience", lambda: _content(record), version)


def read_experience(path: FilePath, max_bytes: int) -> ExperienceRecord:
    return read_document(path, "experience", max_bytes, _record)


def _content(record: ExperienceRecord) -> dict[str, Any]:
    index = record.index
    outcomes = zip(index.outcomes, record.counts, index.examples, strict=True)
    return {
        **(record.traces._asdict() if any(record.traces) else {}),
        **range_member(record.levels),
        "runs": int(record.runs),
        "trials": int(record.evaluations),
        "progress": encode(record.progress, "progress", nan=True),
        "states": [state_row(index, number) for number in range(len(index.states))],
        "outcomes": [
            [int(pair), int(next_state), encode(letter, "letter"), count, *_example(step)]
            for (pair, next_state, letter), count, step in outcomes
        ],
        # Last, so that a value in it that cannot be stored is refused as a state or a letter.
        "environment": encode(record.fingerprint, "environment"),
    }


def state_row(index: StateIndex, number: int) -> list[Any]:
    state = encode(index.states[number], "state")
    if number in index.tails:
        return [state, [], encode(index.tails[number], "letter")]
    return [state, [encode(action, "action") for action in index.actions_of(number)]]


def _example(step: Transition | None) -> list[Any]:
    """The reward and ``info``, as far as they can be stored. They serve only to check a label."""
    if step is None:
        return []
    try:
        return [encode_extra(step.reward), [_entry(step.info, key) for key in step.info]]
    except Unstorable:
        return []


def _entry(info: Any, key: Hashable) -> list[Any]:
    name = encode_extra(key)
    try:
        return [name, encode_extra(info[key])]
    except (Unstorable, KeyError):  # The second, if it was lost in an earlier save.
        return [name]


def _record(content: Any) -> ExperienceRecord:
    names = "environment", "runs", "trials", "progress", "states", "outcomes"
    levels = take_range(content)
    if type(content) is dict:
        content = {"positions": [], "episodes": []} | content  # Version 1 has neither.
    environment, runs, trials, progress, states, outcomes, positions, episodes = members(
        content, "the content", *names, "positions", "episodes"
    )
    index = index_from(states)
    sources = [RESET] + [state for state in range(len(index.states)) for _ in index.pairs(state)]
    array(outcomes, "outcomes").reverse()  # Each row is freed once it is read.
    counts = tuple(_read_outcome(index, sources, outcomes.pop()) for _ in range(len(outcomes)))
    if len(index.outcomes) != len(counts):
        raise Malformed("an outcome is listed twice")
    integer(sum(counts), "the sum of the counts", 0, EXACT_INTEGERS)
    progress = decode(progress)
    if progress is not None and type(progress) is not tuple:
        raise Malformed("progress is neither null nor a tuple")
    traces = Traces(
        tuple(integer(position, "a position") for position in array(positions, "positions")),
        tuple(integer(k, "a step", NEW_EPISODE, len(counts)) for k in array(episodes, "episodes")),
    )
    return ExperienceRecord(
        index=index,
        counts=counts,
        fingerprint=decode_hashable(environment),
        runs=integer(runs, "runs", 1, _MOST_RUNS),
        evaluations=integer(trials, "trials", 0, _MOST_RUNS),
        progress=progress,
        traces=traces,
        levels=levels,
    )


def index_from(states: Any) -> StateIndex:
    index = StateIndex()
    for row in array(states, "states"):
        written, actions, *tail = array(row, "a row of states", 2, 3)
        state = decode_hashable(written)
        if state in index.numbers:
            raise Malformed(f"the state {brief(written)} is listed twice")
        if bool(array(actions, "a state's actions")) == bool(tail):
            raise Malformed(f"the state {brief(written)} must have actions or a last letter")
        if tail:
            index.final_state(state, decode_hashable(tail[0]))
        else:
            index.live_state(state, {state: list(map(decode, actions))}.__getitem__)
    return index


def _read_outcome(index: StateIndex, sources: list[int], row: Any) -> int:
    """Add the outcome to the index, and give its count."""
    pair, target, letter, count, *example = array(row, "a row of outcomes", 4, 6)
    integer(pair, "an outcome's pair", 0, len(index.actions))
    ends = integer(target, "an outcome's next state", 0, len(index.states)) in index.tails
    if pair == RESET and (ends or letter is not None or example):
        raise Malformed(f"{brief(row)} is not the outcome of a reset")
    step = None
    if example:
        step = Transition(
            state=index.states[sources[pair]],
            action=index.actions[pair],
            reward=decode(example[0]),
            next_state=index.states[target],
            terminated=ends,
            info=_info(example[1]),
        )
    index.outcome(Outcome(pair, target, decode_hashable(letter)), step)
    return integer(count, "an outcome's count")


def _info(entries: Any) -> Any:
    keys = []
    kept = {}
    for entry in array(entries, "an outcome's info"):
        keys.append(decode_hashable(array(entry, "an entry of info", 1, 2)[0]))
        if len(entry) == 2:
            kept[keys[-1]] = decode(entry[1])
    return kept if len(kept) == len(keys) else PartialInfo(keys, kept)
