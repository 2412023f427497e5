"""A log's counts as experience, and as that of the environment which the log is from."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from learners.environments.environment import Environment, offered_actions
from learners.environments.index import (
    RESET,
    Outcome,
    StandIn,
    StateIndex,
    Transition,
    equal,
    holds,
)
from learners.environments.letters import letter_positions
from learners.environments.logged import LoggedSteps
from learners.environments.recorder import NO_TRACES, Traces, require_room
from learners.environments.rounding import RandomRounding, may_be_recorded
from learners.storage.experience_file import ExperienceRecord
from type2 import InvalidInput, ProgramError
from type2.alphabets import Alphabet
from type2.errors import brief
from type2.levels import levels_of

LOG_FINGERPRINT = "Log", ()  # A log does not say which environment it is from.
# One log always gives the same bounds. No seed that people pick for their data gives this stream.
_ROUNDING_SEED = 0x9E3779B97F4A7C15


def log_record(logged: LoggedSteps, alphabet: Alphabet | None = None) -> ExperienceRecord:
    """With its real rewards rounded, if ``alphabet`` has levels."""
    levels = None if alphabet is None else levels_of(alphabet)
    index = logged.index.copy()
    counts = list(logged.counts)
    traces = Traces(episodes=logged.episodes) if levels is None and not logged.reals else NO_TRACES
    if levels is not None:
        rounding = RandomRounding(levels, _ROUNDING_SEED)
        index, counts = rounding.of_counts(index, counts)
    elif alphabet is not None:  # So as not to list a million letters that it lacks.
        letter_positions(index, alphabet)
    outcomes = list(logged.index.outcomes)
    for like, reals in logged.reals:
        letters: Any
        if levels is None:
            letters, times = np.unique(reals, return_counts=True)
            letters = letters.tolist() if letters.dtype == float else letters
        else:
            letters = levels.letters
            times = rounding.of_floats(reals)
        for letter, count in compress(zip(letters, times.tolist(), strict=True), times):
            number = index.outcome(outcomes[like]._replace(letter=letter), None)
            counts += [0] * (number == len(counts))
            counts[number] += count
    return ExperienceRecord(index, tuple(counts), LOG_FINGERPRINT, 1, 0, None, traces, levels)


def is_of_a_log(record: ExperienceRecord) -> bool:
    return equal(record.fingerprint, LOG_FINGERPRINT)


def renumbered(record: ExperienceRecord, env: Environment) -> ExperienceRecord:
    """A log's counts, as if its steps had been taken in ``env``. Refuses what ``env`` rules out."""
    model = env.known_model
    index = StateIndex() if model is None else model.rounded_to(record.levels).index
    counts = [0] * len(index.outcomes)
    logged = record.index
    listed = set(env.listed_states() or ()) if env.observes_state else None
    # Lemma 3 needs the states in the order in which they were met, which is that of the outcomes.
    for outcome, step, count in zip(logged.outcomes, logged.examples, record.counts, strict=True):
        state = logged.states[outcome.next_state]
        tail = logged.tails.get(outcome.next_state)
        if (listed and state not in listed) or (model is not None and state not in index.numbers):
            raise _foreign(f"the state {brief(state)}, which the environment lacks")
        if step is not None:
            _require_same_label(env, step, outcome, record)
        if outcome.next_state in logged.tails:
            target = index.final_state(state, tail)
        else:
            target = index.live_state(state, partial(offered_actions, env))
        own = Outcome(_pair_in(index, logged, outcome.pair), target, outcome.letter)
        if model is None:
            index.outcome(own, step)
            counts.append(count)
        elif own in index.outcomes:
            counts[index.outcomes[own]] += count
        elif count:
            what = f"the step {brief(step[:5])}" if step else f"an arrival in {brief(state)}"
            raise _foreign(f"{what}, which has no chance in the model")
    require_room(env, index)
    traces = record.traces if model is None else NO_TRACES
    fingerprint = env.fingerprint()
    return replace(
        record, index=index, counts=tuple(counts), fingerprint=fingerprint, traces=traces
    )


def _pair_in(index: StateIndex, logged: StateIndex, pair: int) -> int:
    if pair == RESET:
        return RESET
    state = logged.states[logged.state_of(pair)]
    action = logged.actions[pair]
    own = index.pair_of(index.numbers[state], action) if state in index.numbers else None
    if own is None:
        raise _foreign(f"the action {brief(action)}, which state {brief(state)} lacks")
    return own


def _require_same_label(
    env: Environment, step: Transition, outcome: Outcome, record: ExperienceRecord
) -> None:
    if holds((step.state, step.action, step.next_state), StandIn):  # `is` would misjudge one.
        return
    with suppress(ProgramError):  # The label may need an `info`, which a log does not have.
        if not may_be_recorded(letter := env.letter(step), outcome.letter, record.levels):
            raise _foreign(
                f"the letter {brief(outcome.letter)} on the step {brief(step[:5])}, where the "
                f"environment's label gives {brief(letter)}"
            )
        tail = record.index.tails.get(outcome.next_state)
        if step.terminated and not equal(env.tail(step.next_state, {}, step.reward), tail):
            raise _foreign(f"another letter after the end in state {brief(step.next_state)}")


def _foreign(evidence: str) -> InvalidInput:
    return InvalidInput(
        f"The log has {evidence}. Give the log the environment's own states, actions and label, or "
        "leave experience= out."
    )
