"""Where outcomes come from, and the counts of them."""

from collections.abc import Hashable
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from learners.environments.chart import RESET, Chart, Outcome, Transition
from learners.environments.environment import Environment
from learners.environments.letters import letter_positions, outcome_position, tail_position
from learners.environments.mdp import MDP
from learners.environments.recorder import Recorder, require_room
from learners.environments.simulator import Simulator
from learners.product.tables import Floats, Graph, Ints, Product, ints
from learners.results.experience import Experience
from type2.alphabets import Alphabet

_LEAST_STOCK = 2**12


class Track(NamedTuple):
    """What a walk reads and writes. Arrays for an MDP; lists, which grow, for a Simulator."""

    first_pair: Any
    pair: Any  # This and the rest are by outcome.
    next_state: Any
    letter: Any
    counts: Any


class Stock(NamedTuple):
    """An MDP with random numbers drawn ahead, since a generator is slow to hand to a kernel."""

    first_outcome: Ints
    cumulative: Floats
    chances: Floats
    used: Ints  # One number.

    def draw(self, pair: int) -> tuple[int, bool]:
        """This also runs compiled."""
        outcome, last = self.first_outcome[pair], self.first_outcome[pair + 1] - 1
        chance = self.chances[self.used[0]]
        self.used[0] += 1
        while outcome < last:
            middle = (outcome + last) // 2
            if self.cumulative[middle] > chance:
                last = middle
            else:
                outcome = middle + 1
        return outcome, False


class Table:
    """An MDP as a simulator."""

    def __init__(self, mdp: MDP, random: np.random.Generator) -> None:
        cumulative = [
            float(p)
            for start, end in pairwise(mdp.first_outcome)
            for p in accumulate(mdp.probabilities[start:end])
        ]
        self._random = random
        self._stock = Stock(ints(mdp.first_outcome), np.array(cumulative), np.zeros(0), ints([0]))

    def stock(self, draws: int) -> Stock:
        """Good for so many draws."""
        if self._stock.used[0] + draws > len(self._stock.chances):
            chances = self._random.random(2 * draws + _LEAST_STOCK)
            self._stock = self._stock._replace(chances=chances, used=ints([0]))
        return self._stock

    def draw(self, pair: int) -> tuple[int, bool]:
        return self.stock(1).draw(pair)

    def tally(self, pair: int, times: int, counts: Ints) -> None:
        """Add to ``counts`` the outcomes of so many draws."""
        outcomes = slice(*self._stock.first_outcome[pair : pair + 2])
        chances = np.diff(self._stock.cumulative[outcomes], prepend=0)
        counts[outcomes] += self._random.multinomial(times, chances)


class Halted(Exception):
    """No more steps can be taken. The message, if there is one, says why."""


class Findings(NamedTuple):
    """What a worker adds to the chart that it was given, and its counts."""

    states: list[tuple[Hashable, list[Any], Hashable]]  # With their actions, or their tail.
    outcomes: list[tuple[Outcome, Transition | None]]
    counts: Ints
    placed: Ints | None


class _BlackBox:
    """A Recorder that lengthens the track whenever it meets a new outcome."""

    def __init__(self, recorder: Recorder, chart: Chart, track: Track, alphabet: Alphabet) -> None:
        self._recorder, self._chart, self._track, self._alphabet = recorder, chart, track, alphabet

    def draw(self, pair: int) -> tuple[int, bool]:
        drawn = self._recorder.draw(pair)
        if drawn[0] == len(self._track.counts):
            self.lengthen()
        return drawn

    def halt(self) -> None:
        """Replacing ``draw`` lets the step under way finish, and costs other steps nothing."""
        vars(self)["draw"] = _refuse

    def lengthen(self) -> None:
        """For the chart's last outcome."""
        outcome = next(reversed(self._chart.outcomes))
        self._track.letter.append(outcome_position(outcome, self._alphabet))
        self._track.pair.append(outcome.pair)
        self._track.next_state.append(outcome.next_state)
        self._track.counts.append(0)
        if outcome.next_state in self._chart.tails:
            tail_position(self._chart, outcome.next_state, self._alphabet)

    def tally(self, pair: int, times: int, counts: list[int]) -> None:
        """Add to ``counts`` the outcomes of so many draws, each from the pair's own state."""
        state = self._chart.state_of(pair)
        for _ in range(times):
            if pair != RESET:
                self._recorder.go_to(state)
            number, _ = self.draw(pair)
            counts[number] += 1


def _refuse(pair: int) -> None:
    raise Halted


class Sampler:
    """One run's access to an environment, starting from a copy of any earlier experience."""

    def __init__(
        self,
        env: Environment,
        alphabet: Alphabet,
        seed: int | None,
        earlier: Experience | None,
        set_state: Any = None,
    ) -> None:
        self.env, self.alphabet = env, alphabet
        self._runs, self.trials = (earlier._runs, earlier._trials) if earlier else (0, 0)
        self.progress = earlier._progress if earlier else None
        self._random = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(self._runs,)))
        if isinstance(env, MDP):
            self.chart = env.chart
        else:
            self.chart = earlier._chart.copy() if earlier else Chart()
        outcomes = self.chart.outcomes
        self.track = Track(
            self.chart.first_pair,
            [outcome.pair for outcome in outcomes],
            [outcome.next_state for outcome in outcomes],
            letter_positions(self.chart, alphabet),
            list(earlier._counts) if earlier else [0] * len(outcomes),
        )
        # By outcome, how many of its counts came after setting the state, if that can be done.
        self.placed: Ints | None = np.zeros(0, np.int64) if set_state else None
        self.source: Table | _BlackBox
        if isinstance(env, MDP):
            self.track = Track(*map(ints, self.track))
            self.source = Table(env, self._random)
        else:
            assert isinstance(env, Simulator)
            recorder = Recorder(env, self.chart, self.fresh_seed(), set_state)
            self.source = _BlackBox(recorder, self.chart, self.track, alphabet)

    def fresh_seed(self) -> int:
        return int(self._random.integers(2**63))

    def halt(self) -> None:
        """A compiled walk is short, and is left to finish."""
        if isinstance(self.source, _BlackBox):
            self.source.halt()

    def findings(self, given: Chart) -> Findings:
        """What was drawn, by a sampler that began with the chart ``given`` and no counts."""
        chart, known = self.chart, len(given.outcomes)
        states = [
            (chart.states[s], [chart.actions[p] for p in chart.pairs(s)], chart.tails.get(s))
            for s in range(len(given.states), len(chart.states))
        ]
        outcomes = list(zip(list(chart.outcomes)[known:], chart.examples[known:], strict=True))
        return Findings(states, outcomes, np.asarray(self.track.counts, np.int64), self.placed)

    def take_in(self, findings: Findings, given: Chart) -> None:
        """Count a worker's draws, as if they were made here and now."""
        chart, counts = self.chart, self.track.counts
        states, pairs = list(range(len(given.states))), list(range(len(given.actions)))
        for state, actions, tail in findings.states:
            if actions:
                states.append(chart.live_state(state, {state: actions}.__getitem__))
            else:
                states.append(chart.final_state(state, tail))
            pairs += chart.pairs(states[-1])
        require_room(self.env, chart)
        numbers = list(range(len(given.outcomes)))
        for (pair, state, letter), example in findings.outcomes:
            numbers.append(chart.outcome(Outcome(pairs[pair], states[state], letter), example))
            if isinstance(self.source, _BlackBox) and numbers[-1] == len(counts):
                self.source.lengthen()
        for theirs in np.flatnonzero(findings.counts).tolist():
            counts[numbers[theirs]] += int(findings.counts[theirs])
        if self.placed is not None and findings.placed is not None:
            self.placed = np.pad(self.placed, (0, len(counts) - len(self.placed)))
            self.placed[numbers[: len(findings.placed)]] += findings.placed

    def draw_in_place(self, wanted: Ints) -> None:
        """Draw each pair so many times, with no walk to its state."""
        assert self.placed is not None
        before = np.array(self.track.counts, np.int64)
        for pair in np.flatnonzero(wanted).tolist():
            self.source.tally(pair, int(wanted[pair]), self.track.counts)
        placed = np.array(self.track.counts, np.int64)
        placed[: len(before)] -= before
        placed[: len(self.placed)] += self.placed
        self.placed = placed

    def visits(self) -> Floats:
        """By pair."""
        pairs = np.asarray(self.track.pair, np.int64)
        return np.bincount(pairs, self.track.counts, len(self.chart.actions)).astype(np.float64)

    def empirical(self, product: Product) -> tuple[Graph, Floats, Floats]:
        """The graph of what was seen, the count of each of its cells, and of each pair.

        Outcomes whose raw labels are the same letter are one cell.
        """
        _, pair, next_state, letter, counts = (np.asarray(part, np.int64) for part in self.track)
        seen = counts > 0
        shape = len(self.chart.actions), max(1, len(self.chart.states)), len(self.alphabet) + 1
        keys = np.ravel_multi_index((pair[seen], next_state[seen], letter[seen]), shape)
        cells, cell_of = np.unique(keys, return_inverse=True)
        pair, next_state, letter = map(np.ascontiguousarray, np.unravel_index(cells, shape))
        by_cell = np.bincount(cell_of, counts[seen], len(cells)).astype(np.float64)
        by_pair = np.bincount(pair, by_cell, shape[0]).astype(np.float64)
        return product.graph(pair, next_state, letter, by_cell / by_pair[pair]), by_cell, by_pair

    def experience(self) -> Experience:
        counts = tuple(map(int, self.track.counts))
        runs, fingerprint = self._runs + 1, self.env.fingerprint()
        return Experience(self.chart, counts, fingerprint, runs, self.trials, self.progress)
