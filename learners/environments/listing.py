"""All that a stated structure says can happen from the starts seen so far."""

from array import array
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice

import numpy as np

from learners.arrays import Floats, Ints, sums_by
from learners.environments.environment import Environment, offered_actions
from learners.environments.index import RESET, Outcome, StateIndex, Transition
from learners.environments.partitions import Partitions
from learners.environments.structure import Entry, is_near, read_structure
from type2 import AssumptionViolated, BudgetExceeded, InvalidInput, ProgramError, Q
from type2.errors import brief, counted
from type2.rationals import is_number
from type2.sizes import limits, to_raise

UNLISTED = -1  # In place of a block or a partition.


class ListedOutcomes:
    """Adds to ``index`` each state that the lists lead to, and finds each real outcome in them.

    Attributes:
        kinds: The user's names for them.
        letters: The label's distinct results on the listed steps.
        pair: By listed outcome, as are ``next_state``, ``letter`` and ``block``. Equal entries of
            a list are one outcome, and a ``letter`` is a position in ``letters``.
    """

    def __init__(
        self, env: Environment, index: StateIndex, must_stop: Callable[[], bool] = lambda: False
    ) -> None:
        self._env = env
        self._must_stop = must_stop
        self.index = index
        self.partitions = Partitions()
        self.kinds: list[Hashable] = []
        self.letters: list[Hashable] = []
        self.pair = array("q")
        self.next_state = array("q")
        self.letter = array("q")
        self.block = array("q")
        self._rows: dict[int, range] = {}  # By pair: its listed outcomes.
        self._kinds: dict[Hashable, tuple[int, int, int]] = {}  # Its number, length and first pair.
        self._letter_numbers: dict[Hashable, int] = {}
        self._reached: set[int] = set()
        self._waiting: deque[int] = deque()
        self._drawn = array("q")  # By outcome of the index: the listed one. A start has none.

    @property
    def is_up_to_date(self) -> bool:
        """Unless it is, the time ran out, and some steps may be missing from the counts."""
        return len(self._drawn) == len(self.index.outcomes)

    def update(self) -> None:
        """Take in the new outcomes of the index. Raises if one is off its pair's list."""
        index = self.index
        known = len(self._drawn)
        new = list(islice(index.outcomes, known, None))
        for outcome in new:
            if outcome.pair == RESET and not self._close_from(outcome.next_state):
                return
        for outcome, example in zip(new, index.examples[known:], strict=True):
            self._drawn.append(UNLISTED if outcome.pair == RESET else self._find(outcome, example))

    def steps(self, counts: Sequence[int] | Ints) -> tuple[Ints, Ints, Floats]:
        """From the counts of the index's outcomes: the pair, block and count of those of steps."""
        drawn = np.array(self._drawn)
        is_step = drawn != UNLISTED
        rows = drawn[is_step]
        times = np.asarray(counts, np.float64)[: len(drawn)][is_step]
        return np.array(self.pair)[rows], np.array(self.block)[rows], times

    def pooled_counts(self, counts: Sequence[int] | Ints) -> Floats:
        """By block. A partition with only one needs no step, and has a count of at least 1."""
        partitions = self.partitions
        _, blocks, times = self.steps(counts)
        pooled = partitions.pooled(sums_by(blocks, times, partitions.first_block[-1]))
        return np.maximum(pooled, partitions.sizes[partitions.of_block] == 1)

    def partition_of_pairs(self) -> Ints:
        found = np.full(len(self.index.actions), UNLISTED)
        found[np.array(self.pair)] = self.partitions.of_block[np.array(self.block)]
        return found

    def _close_from(self, start: int) -> bool:
        """Whether it got to the end. The partitions that a start adds are one batch."""
        self._reach(start)
        while self._waiting:
            if self._must_stop():
                return False
            for pair in self.index.pairs(self._waiting.popleft()):
                self._list(pair)
            self._require_room()
        self.partitions.share_out()
        return True

    def _reach(self, state: int) -> None:
        if state not in self._reached:
            self._reached.add(state)
            self._waiting.append(state)

    def _read(self, pair: int) -> tuple[Hashable, list[Entry]]:
        index = self.index
        return read_structure(self._env, index.states[index.state_of(pair)], index.actions[pair])

    def _list(self, pair: int) -> None:
        kind, entries = self._read(pair)
        first: dict[tuple[int, int], int] = {}  # By next state and letter: the first position.
        leaders = []
        for position, entry in enumerate(entries):
            outcome = self._arrive(pair, entry), self._letter_number(entry.letter)
            leaders.append(first.setdefault(outcome, position))
        partition = self.partitions.number(self._kind_number(kind, pair, entries), tuple(leaders))
        self._rows[pair] = range(len(self.pair), len(self.pair) + len(first))
        for block, (state, letter) in enumerate(first, self.partitions.first_block[partition]):
            self.pair.append(pair)
            self.next_state.append(state)
            self.letter.append(letter)
            self.block.append(block)
            self._reach(state)

    def _arrive(self, pair: int, entry: Entry) -> int:
        index = self.index
        state = entry.step.next_state
        ends = entry.step.terminated
        if state in index.numbers and ends != (index.numbers[state] in index.tails):
            raise AssumptionViolated(
                f"{index.describe(pair)} leads to {brief(state)} with terminated={ends}, according "
                "to structure=. A step that was taken, or another list, says otherwise. Make "
                "`terminated` depend only on the next state, as the environment gives it."
            )
        if ends:
            return index.final_state(state, entry.tail)
        return index.live_state(state, partial(offered_actions, self._env))

    def _kind_number(self, kind: Hashable, pair: int, entries: list[Entry]) -> int:
        if kind not in self._kinds:
            self._kinds[kind] = len(self.kinds), len(entries), pair
            self.kinds.append(kind)
        number, length, first = self._kinds[kind]
        if length != len(entries):
            raise ProgramError(
                f"The lists of kind {brief(kind)} in structure= differ in length. "
                f"{self.index.describe(first)} has {counted(length, 'outcome')}. "
                f"{self.index.describe(pair)} has {len(entries):,}. Keep every position, repeating "
                "an outcome where several agree, or give these pairs different kinds."
            )
        return number

    def _letter_number(self, letter: Hashable) -> int:
        """Equal numbers are one letter, as in an alphabet."""
        if letter not in self._letter_numbers:
            exact = letter
            with suppress(InvalidInput):
                exact = Q(letter) if is_number(letter) else letter
            number = self._letter_numbers.setdefault(exact, len(self.letters))
            self._letter_numbers[letter] = number
            if number == len(self.letters):
                self.letters.append(letter)
        return self._letter_numbers[letter]

    def _require_room(self) -> None:
        states = self.index.states
        if len(states) > self._env.state_count:
            raise AssumptionViolated(
                f"With those that structure= lists there are more than {self._env.state_count:,} "
                f"states, the number assumed; the last are {brief(states[-3:])}. List only states "
                "of the environment, in the form that it gives them, or give a larger states=."
            )
        if max(len(self.pair), len(self.partitions.within[0])) > limits.listed_outcomes:
            raise BudgetExceeded(
                f"structure= leads to {len(states):,} states and more, whose lists are beyond the "
                f"limit of {limits.listed_outcomes:,} outcomes. Put a cap on what grows in the "
                f"state, or leave structure= out. {to_raise('listed_outcomes')}"
            )

    def _find(self, outcome: Outcome, example: Transition | None) -> int:
        """The listed outcome that a real one is."""
        pair, state, letter = outcome
        if pair not in self._rows:
            raise AssumptionViolated(
                f"{self.index.describe(pair)} was taken, but the lists of structure= lead to that "
                "state from no start. Correct them, or leave structure= out."
            )
        number = self._letter_number(letter)
        following = self.index.states[state]
        _, entries = self._read(pair)
        similar = [
            entry
            for entry in entries
            if self.index.numbers.get(entry.step.next_state) == state
            and (example is None or is_near(entry.step.reward, example.reward))
        ]
        for row in self._rows[pair] if similar else ():
            if (self.next_state[row], self.letter[row]) == (state, number):
                return row
        if similar:
            raise AssumptionViolated(
                f"{self.index.describe(pair)} led to {brief(following)} with the letter "
                f"{brief(letter)}, but on the step that structure= lists the label gives "
                f"{brief(similar[0].letter)}. If only rounding parts them, compute the reward as "
                "the environment does, or round it in the label. The label must read nothing but "
                "its step."
            )
        reward = "" if example is None else f" with the reward {brief(example.reward)}"
        listed = [(step.next_state, step.reward, step.terminated) for step, _, _ in entries]
        raise AssumptionViolated(
            f"{self.index.describe(pair)} led to {brief(following)}{reward}, which is not on its "
            f"list in structure=: {brief(listed)}. Add that outcome, or leave structure= out."
        )
