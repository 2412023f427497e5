"""Drawing outcomes from a known model or from a black box, and counting them."""

from __future__ import annotations

import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from itertools import accumulate, islice, pairwise
from typing import Any, NamedTuple, NoReturn

import numpy as np

from learners.arrays import Floats, Ints, Mask, ints
from learners.environments.ages import NEW_EPISODE
from learners.environments.environment import Environment
from learners.environments.index import RESET, Outcome, StateIndex, Transition, freeze
from learners.environments.kinds import compare_pairs
from learners.environments.letters import letter_positions, outcome_position, tail_letter
from learners.environments.listing import ListedOutcomes
from learners.environments.recorder import NO_TRACES, Recorder, Traces, require_room
from learners.environments.replay import Drawn, exclusive_use
from learners.environments.rounding import RandomRounding
from learners.learning.empirical import CountColumns, EmpiricalModel, own_model, pooled_model
from learners.results.experience import rounded_for
from learners.storage.experience_file import ExperienceRecord
from type2 import InvalidInput
from type2.alphabets import Alphabet
from type2.budget import TO_START, Budget
from type2.errors import brief
from type2.levels import Levels, levels_of

_LEAST_DRAWN_AHEAD = 2**12
_FIRST_COMPARISON = 2**10  # Draws, before the pairs of a kind are compared.


class OutcomeCounts(NamedTuple):
    """What a sampling loop reads and writes: arrays for a model, growing lists for a black box."""

    first_pair: Any
    pair: Any  # This and the rest are by outcome.
    next_state: Any
    letter: Any
    counts: Any


class BatchCounts(NamedTuple):
    """What a worker adds to the index that it was given, and its counts."""

    states: list[tuple[Hashable, list[Any], Hashable]]  # With their actions, or their tail.
    outcomes: list[tuple[Outcome, Transition | None]]
    counts: Ints
    after_set_state: Ints
    episodes: list[int]
    drawn: Drawn


class SamplingStopped(Exception):
    """No more steps can be taken. The message, if there is one, says why."""


class Sampler(ABC):
    """One run's access to an environment. It starts from a copy of the earlier counts."""

    index: StateIndex
    outcomes: OutcomeCounts
    draw: Callable[[int], tuple[int, bool]]  # A pair's outcome, and whether it was truncated.

    def __init__(
        self, env: Environment, alphabet: Alphabet, seed: int | None, earlier: ExperienceRecord
    ) -> None:
        self.env = env
        self.alphabet = alphabet
        self.evaluations = earlier.evaluations
        self.progress = earlier.progress
        self._runs = earlier.runs
        self._random = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(self._runs,)))
        self.outcomes = OutcomeCounts(
            first_pair=self.index.first_pair,
            pair=[outcome.pair for outcome in self.index.outcomes],
            next_state=[outcome.next_state for outcome in self.index.outcomes],
            letter=letter_positions(self.index, alphabet),
            counts=list(earlier.counts) or [0] * len(self.index.outcomes),
        )
        self.after_set_state = ints([])  # By outcome: that part of its count.
        self._pairs = ints(self.outcomes.pair)  # Kept as an array, since `visits` runs often.
        self._size_at_first = len(self.index.states), len(self.index.outcomes)
        self._draws_at_first = sum(earlier.counts)
        self.listing: ListedOutcomes | None = None  # If the environment's structure is used.
        self._comparison_due = _FIRST_COMPARISON

    @abstractmethod
    def run_loop(self, loop: Any, most_draws: int, *arguments: Any) -> Any:
        """Call the kernel ``loop(source, outcomes, *arguments)``, where ``source`` has ``draw``."""

    @abstractmethod
    def _draw_from_own_state(self, pair: int, times: int) -> None:
        """Count so many outcomes of a pair."""

    def indexable(self, table: Any, largest: float = math.inf) -> Any:
        """The table in the form that ``run_loop`` reads fastest."""
        return table

    def exclusive_use(self) -> AbstractContextManager[None]:
        return nullcontext()

    def watching(self) -> AbstractContextManager[None]:
        """Around a stretch of draws, in which no random numbers may be replayed."""
        return nullcontext()

    def test_assumptions(self, *, only_if_due: bool) -> None:
        """A model meets them by construction. A structure is tested as the draws double."""
        if self.listing is None:
            return
        draws = sum(self.outcomes.counts)
        if not only_if_due or draws >= self._comparison_due:
            self._comparison_due = 2 * draws
            self.listing.update()
            compare_pairs(self.listing, self.outcomes.counts)

    def stop(self) -> None:  # noqa: B027
        """Make the next draw raise SamplingStopped. A compiled loop is short, and runs on."""

    @property
    def has_new_counts(self) -> bool:
        return int(np.sum(self.outcomes.counts)) > self._draws_at_first

    def keep_time(self, budget: Budget) -> None:  # noqa: B027
        """Likewise once the budget is overdue, since a round of slow steps may take any time."""

    def fresh_seed(self) -> int:
        return int(self._random.integers(2**63))

    def draw_with_set_state(self, wanted: Ints) -> None:
        """Draw each pair so many times, with no walk to its state."""
        before = np.array(self.outcomes.counts, np.int64)
        for pair in np.flatnonzero(wanted).tolist():
            self._draw_from_own_state(pair, int(wanted[pair]))
        after = np.array(self.outcomes.counts, np.int64)
        after[: len(before)] -= before
        after[: len(self.after_set_state)] += self.after_set_state
        self.after_set_state = after

    def visits(self) -> Floats:
        """By pair."""
        if len(self._pairs) < len(self.outcomes.pair):
            self._pairs = ints(self.outcomes.pair)
        counts = np.asarray(self.outcomes.counts, np.float64)
        return np.bincount(self._pairs, counts, len(self.index.actions)).astype(np.float64)

    def letters_given(self) -> list[Hashable]:
        """The label's results on the steps that were taken, and on those that are listed."""
        letters = [outcome.letter for outcome in self.index.outcomes if outcome.pair != RESET]
        return letters + (self.listing.letters if self.listing else [])

    def empirical_model(self, with_unseen: Mask | None = None) -> EmpiricalModel:
        """What was seen. Under a structure, the pairs ``with_unseen`` keep their whole lists."""
        seen = CountColumns(*(np.asarray(part, np.int64) for part in self.outcomes[1:]))
        if self.listing:
            return pooled_model(self.listing, self.alphabet, seen, with_unseen)
        return own_model(self.index, seen, seen.counts > 0)

    def record(self) -> ExperienceRecord:
        return ExperienceRecord(
            index=self._without_listed(self.index),
            counts=tuple(map(int, self.outcomes.counts)),
            fingerprint=self._fingerprint(),
            runs=self._runs + 1,
            evaluations=self.evaluations,
            progress=self.progress,
            traces=self._traces(),
            levels=levels_of(self.alphabet),
        )

    def record_after_error(self) -> ExperienceRecord:
        """Without what a step that was never counted has added to the index."""
        record = self.record()
        states, outcomes = self._size_at_first
        outcomes = max(outcomes, len(np.trim_zeros(np.array(record.counts, np.int64), "b")))
        for pair, next_state, _ in islice(self.index.outcomes, outcomes):
            states = max(states, 1 + self.index.state_of(pair), 1 + next_state)
        episodes = tuple(k for k in record.traces.episodes if k < outcomes)
        return replace(
            record,
            index=self._without_listed(self.index.prefix(states, outcomes)),
            counts=record.counts[:outcomes],
            traces=record.traces._replace(episodes=episodes),
        )

    def batch_counts(self, given: StateIndex) -> BatchCounts:
        """What was drawn, by a sampler that began with the index ``given`` and no counts."""
        index = self.index
        new_states = range(len(given.states), len(index.states))
        outcomes = list(zip(index.outcomes, index.examples, strict=True))
        return BatchCounts(
            states=[(index.states[s], index.actions_of(s), index.tails.get(s)) for s in new_states],
            outcomes=outcomes[len(given.outcomes) :],
            counts=np.asarray(self.outcomes.counts, np.int64),
            after_set_state=self.after_set_state,
            episodes=[],
            drawn={},
        )

    def merge(self, batches: list[BatchCounts], given: StateIndex) -> None:
        """Count the workers' draws, as if they were made here and in this order."""
        for batch in batches:
            self._add_counts(batch, range(len(given.outcomes)))

    def _add_counts(self, batch: BatchCounts, numbers: Any) -> None:
        """``numbers`` are those that the batch's outcomes have here."""
        counts = self.outcomes.counts.copy()
        for theirs in np.flatnonzero(batch.counts).tolist():
            counts[numbers[theirs]] += int(batch.counts[theirs])
        self.outcomes.counts[:] = counts  # At once, so that no signal leaves half a batch counted.
        missing = len(counts) - len(self.after_set_state)
        self.after_set_state = np.pad(self.after_set_state, (0, missing))
        self.after_set_state[ints(numbers[: len(batch.after_set_state)])] += batch.after_set_state

    def _without_listed(self, index: StateIndex) -> StateIndex:
        """Experience holds only what was seen, so that it serves with any structure, or none."""
        return index.met_part() if self.listing else index

    def _fingerprint(self) -> Hashable:
        return self.env.fingerprint()

    def _traces(self) -> Traces:
        return NO_TRACES


def sampler_for(
    env: Environment,
    alphabet: Alphabet,
    seed: int | None,
    earlier: ExperienceRecord | None = None,
    set_state: Any = None,
) -> Sampler:
    earlier = earlier or ExperienceRecord(StateIndex(), (), None, runs=0, evaluations=0)
    earlier = rounded_for(alphabet, earlier, seed)
    if env.known_model is not None:
        return ModelSampler(env, alphabet, seed, earlier)
    return BlackBoxSampler(env, alphabet, seed, earlier, set_state)


class ModelDraws(NamedTuple):
    """A model with random numbers drawn ahead, since a generator is slow to hand to a kernel."""

    first_outcome: Ints
    cumulative: Floats
    chances: Floats
    used: Ints  # One number.

    def draw(self, pair: int) -> tuple[int, bool]:
        """This also runs compiled."""
        outcome = self.first_outcome[pair]
        last = self.first_outcome[pair + 1] - 1
        chance = self.chances[self.used[0]]
        self.used[0] += 1
        while outcome < last:
            middle = (outcome + last) // 2
            if self.cumulative[middle] > chance:
                last = middle
            else:
                outcome = middle + 1
        return outcome, False


class ModelSampler(Sampler):
    """Its loops run compiled. The probabilities serve only to draw outcomes."""

    def __init__(
        self, env: Environment, alphabet: Alphabet, seed: int | None, earlier: ExperienceRecord
    ) -> None:
        mdp = env.known_model.rounded_to(alphabet)
        self.index = mdp.index
        super().__init__(env, alphabet, seed, earlier)
        self.outcomes = OutcomeCounts(*map(ints, self.outcomes))
        cumulative = [
            float(p)
            for start, end in pairwise(mdp.first_outcome)
            for p in accumulate(mdp.probabilities[start:end])
        ]
        first_outcome = ints(mdp.first_outcome)
        self._draws = ModelDraws(first_outcome, np.array(cumulative), np.zeros(0), ints([0]))
        self._known_as = env.fingerprint()  # Now, since a large model's takes long.

    def _fingerprint(self) -> Hashable:
        return self._known_as

    def draw(self, pair: int) -> tuple[int, bool]:
        return self._drawn_ahead(1).draw(pair)

    def run_loop(self, loop: Any, most_draws: int, *arguments: Any) -> Any:
        return loop(self._drawn_ahead(most_draws), self.outcomes, *arguments)

    def _drawn_ahead(self, draws: int) -> ModelDraws:
        if self._draws.used[0] + draws > len(self._draws.chances):
            chances = self._random.random(2 * draws + _LEAST_DRAWN_AHEAD)
            self._draws = self._draws._replace(chances=chances, used=ints([0]))
        return self._draws

    def _draw_from_own_state(self, pair: int, times: int) -> None:
        outcomes = slice(*self._draws.first_outcome[pair : pair + 2])
        chances = np.diff(self._draws.cumulative[outcomes], prepend=0)
        self.outcomes.counts[outcomes] += self._random.multinomial(times, chances)


class BlackBoxSampler(Sampler):
    """Its loops run interpreted, and its index grows as new outcomes are met."""

    def __init__(
        self,
        env: Environment,
        alphabet: Alphabet,
        seed: int | None,
        earlier: ExperienceRecord,
        set_state: Any,
    ) -> None:
        self.index = earlier.index.copy()
        super().__init__(env, alphabet, seed, earlier)
        first_seed = self.fresh_seed()
        rounding = None
        if isinstance(alphabet, Levels):
            rounding = RandomRounding(alphabet, self.fresh_seed())
        self._recorder = Recorder(
            env, self.index, first_seed, set_state, self._add_last_outcome, earlier.traces, rounding
        )
        self.draw = self._recorder.draw

    def run_loop(self, loop: Any, most_draws: int, *arguments: Any) -> Any:
        return inspect.unwrap(loop)(self, self.outcomes, *arguments)

    def indexable(self, table: Any, largest: float = math.inf) -> Any:
        """A list is faster to index than an array, but takes time to make."""
        return table.tolist() if isinstance(table, np.ndarray) and table.size <= largest else table

    def exclusive_use(self) -> AbstractContextManager[None]:
        return exclusive_use(self.env)

    def watching(self) -> AbstractContextManager[None]:
        return self._recorder.replay.watching()

    def test_assumptions(self, *, only_if_due: bool) -> None:
        if not only_if_due or self._recorder.ages.is_due:
            self._recorder.ages.run()
        super().test_assumptions(only_if_due=only_if_due)

    def stop(self) -> None:
        """Replacing ``draw`` lets the step under way finish, and costs other steps nothing."""
        self.draw = _refuse

    def keep_time(self, budget: Budget) -> None:
        draw = self.draw

        def timely(pair: int) -> tuple[int, bool]:
            return _refuse(pair) if budget.is_overdue(TO_START) else draw(pair)

        if budget.timeout is not None:
            self.draw = timely

    def batch_counts(self, given: StateIndex) -> BatchCounts:
        batch = super().batch_counts(given)
        return batch._replace(episodes=self._recorder.ages.log, drawn=self._recorder.replay.drawn)

    def merge(self, batches: list[BatchCounts], given: StateIndex) -> None:
        self._recorder.replay.merge(batch.drawn for batch in batches)
        for batch in batches:
            numbers = self._add_to_index(batch, given)
            self._add_counts(batch, numbers)
            self._recorder.ages.log += [
                k if k == NEW_EPISODE else numbers[k] for k in batch.episodes
            ]

    def _add_to_index(self, batch: BatchCounts, given: StateIndex) -> list[int]:
        """The numbers that the batch's outcomes have here."""
        index = self.index
        states = list(range(len(given.states)))
        pairs = list(range(len(given.actions)))
        for state, actions, tail in batch.states:
            if actions:
                states.append(index.live_state(state, {state: actions}.__getitem__))
            else:
                states.append(index.final_state(state, tail))
            pairs += index.pairs(states[-1])
            if freeze(actions) != freeze(index.actions_of(states[-1])):
                raise InvalidInput(
                    f"Two workers list the actions of state {brief(state)} differently. Give "
                    "actions= in one order everywhere: as a list, and not as a set."
                )
        require_room(self.env, index)
        numbers = list(range(len(given.outcomes)))
        for (pair, state, letter), example in batch.outcomes:
            numbers.append(index.outcome(Outcome(pairs[pair], states[state], letter), example))
            if numbers[-1] == len(self.outcomes.counts):
                self._add_last_outcome()
        return numbers

    def _add_last_outcome(self) -> None:
        outcome = next(reversed(self.index.outcomes))
        state = outcome.next_state
        self.outcomes.letter.append(outcome_position(outcome, self.alphabet))
        self.outcomes.pair.append(outcome.pair)
        self.outcomes.next_state.append(state)
        self.outcomes.counts.append(0)
        if state in self.index.tails:
            tail_letter(self.index.states[state], self.index.tails[state], self.alphabet)

    def _draw_from_own_state(self, pair: int, times: int) -> None:
        state = self.index.state_of(pair)
        counts = self.outcomes.counts
        for _ in range(times):
            if pair != RESET:
                self._recorder.go_to(state)
            outcome, _ = self.draw(pair)
            counts[outcome] += 1

    def _traces(self) -> Traces:
        return self._recorder.traces


def _refuse(pair: int) -> NoReturn:
    raise SamplingStopped
