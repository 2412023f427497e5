"""Trying each pair once, by the shortest way that is known. No bound's validity rests on this."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from learners.arrays import Ints, Mask
from learners.environments.index import RESET
from learners.learning.confidence_sets import ConfidenceSets
from learners.learning.samplers import Sampler
from learners.learning.sampling_loops import BETWEEN_EPISODES, StepCounts, StepLimits
from learners.learning.workers import Workers
from learners.product.product import Transitions

_UNTRIED = -1  # This and the next stand in place of a pair's successor.
_NOT_WANTED = -2

_DRAWS_PER_FIRST_VISIT = 6  # At most, in the round before, where steps are random.
_LONGEST_WALK = 32  # Likewise.
_LONGEST_DETOUR = 2  # Where one visit settles a pair, the tables may show that it is needless.
_DEEPEST = 1024


class FirstVisits:
    """It goes less deep after a round whose new states have turned out not to matter."""

    def __init__(self, workers: Workers) -> None:
        self._workers = workers
        self._tried = 0  # Pairs, a round ago.
        self._known_before: Mask | None = None  # By state, if that round was its own.
        self._depth = _DEEPEST

    def new_pairs(self, sets: ConfidenceSets) -> int:
        """How many were tried since ``take`` was last called."""
        return int(np.count_nonzero(sets.visits)) - self._tried

    def take(
        self, sets: ConfidenceSets, frontier: Mask, draws: int, state: int, limits: StepLimits
    ) -> StepCounts:
        """Take no step, unless the last round, of so many ``draws``, found new pairs cheaply."""
        transitions = sets.empirical.transitions
        new = self.new_pairs(sets)
        self._tried += new
        is_wanted = frontier & (sets.visits == 0)
        self._adapt_depth(transitions, is_wanted, sets.visits == 0)
        total = StepCounts(state)
        if new <= (0 if sets.all_alike else draws / _DRAWS_PER_FIRST_VISIT) or not is_wanted.any():
            return total
        self._known_before = _is_reached(transitions)
        is_exact = sets.all_alike and sets.complete[RESET + 1 :].any()
        task = _FirstVisitsTask(
            successor=_successors(transitions, is_wanted),
            is_reached=self._known_before,
            depth=self._depth,
            longest_walk=math.inf if sets.all_alike else _LONGEST_WALK,
            longest_detour=_LONGEST_DETOUR if is_exact else math.inf,
            state=state,
        )
        for taken in self._workers.run(task, limits):
            total = total.then(taken)
        return total

    def _adapt_depth(self, transitions: Transitions, is_wanted: Mask, is_untried: Mask) -> None:
        if self._known_before is None:
            return
        is_new = _is_reached(transitions)
        is_new[: len(self._known_before)] &= ~self._known_before
        self._known_before = None
        of_new = np.append(False, np.repeat(is_new, np.diff(transitions.first_pair)))
        wanted = np.count_nonzero(of_new & is_wanted)
        is_worthwhile = 2 * wanted >= np.count_nonzero(of_new & is_untried)
        self._depth = min(2 * self._depth + 1, _DEEPEST) if is_worthwhile else 0


def _is_reached(transitions: Transitions) -> Mask:
    return np.bincount(transitions.next_state, minlength=len(transitions.first_pair) - 1) > 0


def _successors(transitions: Transitions, is_wanted: Mask) -> Ints:
    """By pair, where it most often led. Of those never tried, some are wanted."""
    outcomes = np.diff(transitions.first_outcome)
    pairs = np.repeat(np.arange(len(outcomes)), outcomes)
    by_chance = np.lexsort((transitions.probability, pairs))
    successor = np.where(is_wanted, _UNTRIED, _NOT_WANTED)
    likeliest = by_chance[transitions.first_outcome[1:][outcomes > 0] - 1]
    successor[outcomes > 0] = transitions.next_state[likeliest]
    return successor


@dataclass(frozen=True)
class _FirstVisitsTask:
    """It searches anew at each dead end, which costs far less than a plan for all states."""

    successor: Ints  # By pair.
    is_reached: Mask  # By state.
    depth: int  # How far beyond those states it may go.
    longest_walk: float  # It gives up after so many draws that find nothing new.
    longest_detour: float  # It pauses before a longer route, once it has found enough.
    state: int

    def run(self, sampler: Sampler, limits: StepLimits, workers: int) -> StepCounts:
        first_pair, _, next_state, _, counts = sampler.outcomes
        graph = _Graph(sampler.index.first_pair, self.successor, self.is_reached, self.depth)
        state = self.state
        route: list[tuple[int, int]] = []
        steps = resets = truncations = walked = 0
        while steps + resets < limits.usual and steps < limits.most and walked < self.longest_walk:
            if state == BETWEEN_EPISODES or first_pair[state] == first_pair[state + 1]:
                route = [(state, RESET)]
            elif not route or route[-1][0] != state:
                route = graph.route_to_untried(state)
                if len(route) > self.longest_detour + 1 and steps - walked >= limits.if_stale:
                    break
            if not route:
                break
            _, pair = route.pop()
            outcome, truncated = sampler.draw(pair)
            counts[outcome] += 1
            walked = 0 if graph.successor[pair] == _UNTRIED else walked + 1
            state = graph.add(state, pair, int(next_state[outcome]))
            if truncated:
                state = BETWEEN_EPISODES
            steps += pair != RESET
            resets += pair == RESET
            truncations += truncated
        return StepCounts(state, steps, resets, truncations)


class _Graph:
    """The environment, as if each pair always led where it last did."""

    def __init__(
        self, first_pair: list[int], successor: Ints, is_reached: Mask, depth: int
    ) -> None:
        self._first_pair = first_pair  # It grows as states are met.
        self.successor = dict(enumerate(successor.tolist()))
        self._depths = dict.fromkeys(np.flatnonzero(is_reached).tolist(), 0)
        self._greatest_depth = depth

    def add(self, state: int, pair: int, following: int) -> int:
        self.successor[pair] = following
        depth = 0 if pair == RESET else self._depths[state] + 1
        before = self._depths.get(following, np.inf)
        if depth < before:
            self._depths[following] = depth
        if before > self._greatest_depth:  # None of its pairs was tried.
            mark = _UNTRIED if depth <= self._greatest_depth else _NOT_WANTED
            self.successor.update(dict.fromkeys(self._pairs(following), mark))
        return following

    def route_to_untried(self, start: int) -> list[tuple[int, int]]:
        """The (state, pair)s on the way to the nearest wanted pair, last first; or none."""
        ways: dict[int, tuple[int, int] | None] = {start: None}
        queue = deque([start])
        while queue:
            state = queue.popleft()
            for pair in (*self._pairs(state), RESET):
                following = self.successor[pair]
                if following == _UNTRIED:
                    route = [(state, pair)]
                    while way := ways[route[-1][0]]:
                        route.append(way)
                    return route
                if following >= 0 and following not in ways:
                    ways[following] = state, pair
                    queue.append(following)
        return []

    def _pairs(self, state: int) -> range:
        return range(self._first_pair[state], self._first_pair[state + 1])
