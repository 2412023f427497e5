"""Following a policy and counting outcomes: compiled for an MDP, interpreted for a Simulator."""

from typing import Any, NamedTuple

import numba
import numpy as np
from numba.extending import overload

from learners.environments.chart import RESET
from learners.learning.sampling import Sampler, Table, Track
from learners.product.tables import Floats, Ints, Rules

_ROUNDING = 2.0**-50
_MOST_EPISODES = 2**16


class Course(NamedTuple):
    """A policy, and when its episodes end. The tables are by ``[memory, state]``."""

    choice: Ints
    lower: Floats  # What an episode that ends here is credited with.
    upper: Floats
    negligible: float  # An episode ends when the discount so far times the gap is at most this.
    exploring: bool
    visits_left: Ints  # By pair, when exploring: visits until the plan is out of date.


class Episode(NamedTuple):
    state: int = -1  # Negative between episodes.
    memory: int = 0
    weight: float = 1.0
    earned: float = 0.0
    length: int = 0


class Pace(NamedTuple):
    """Steps until a walk pauses. Only exploration pauses inside an episode before ``most``."""

    if_stale: int
    usual: int
    most: int


class Walked(NamedTuple):
    episode: Episode
    steps: int
    returns: Floats  # Of the finished episodes, rounded down.
    cuts: int  # Episodes that a time limit ended.
    gap_at_cuts: float  # The sum of their discounted gaps.


def walk(sampler: Sampler, rules: Rules, course: Course, episode: Episode, pace: Pace) -> Walked:
    kernel = _compiled_walk if isinstance(sampler.source, Table) else _walk
    return kernel(sampler.source, sampler.track, rules, course, episode, pace)


def _draw(source: Any, pair: int) -> tuple[int, bool]:
    return source.draw(pair)


@overload(_draw)
def _compiled_draw(self, pair):  # type: ignore[no-untyped-def]  # Numba compares annotations.
    return _draw_from_table


def _draw_from_table(self, pair):  # type: ignore[no-untyped-def]
    return _jitted_draw(self, pair)


_jitted_draw = numba.njit(inline="always")(Table.draw)


def _walk(
    source: Any, track: Track, rules: Rules, course: Course, episode: Episode, pace: Pace
) -> Walked:
    """Each return is at most ``earned + discount so far * course.lower`` where its episode ends."""
    state, memory, weight, earned, length = episode
    first_pair, _, next_state, letters, counts = track
    choice, lower, upper, negligible, exploring, visits_left = course
    returns = np.empty(min(pace.usual, _MOST_EPISODES))
    steps = episodes = cuts = 0
    pause, gap_at_cuts, planned = pace.usual, 0.0, choice.shape[1]
    while steps < pace.most and episodes < len(returns):
        if steps >= pause and (exploring or state < 0):
            break
        if state < 0:
            outcome, _ = _draw(source, RESET)
            counts[outcome] += 1
            state, memory, weight, earned, length = next_state[outcome], 0, 1.0, 0.0, 0

        while state < planned and choice[memory, state] < 0:
            jump = ~choice[memory, state]
            earned += weight * rules.jump_reward[jump]
            weight *= rules.jump_discount[jump]
            memory, length = rules.jump_target[jump], length + 1
        pair = first = first_pair[state]
        if state < planned:
            pair += choice[memory, state]
        if exploring and state >= planned:
            pair, pause = first + (steps + state) % (first_pair[state + 1] - first), pace.if_stale
        elif exploring:
            if visits_left[pair] <= 0:  # Until the next plan, spread the visits.
                pair = first + np.argmax(visits_left[first : first_pair[state + 1]])
            visits_left[pair] -= 1
            if visits_left[pair] <= 0:
                pause = pace.if_stale

        outcome, cut = _draw(source, pair)
        counts[outcome] += 1
        state, letter = next_state[outcome], letters[outcome]
        earned += weight * rules.reward[memory, letter]
        weight *= rules.discount[memory, letter]
        memory = rules.target[memory, letter]
        steps, length = steps + 1, length + 1

        if state < planned:
            low, high = lower[memory, state], upper[memory, state]
        else:
            low, high = rules.low[memory], rules.high[memory]
        if cut:
            cuts, gap_at_cuts = cuts + 1, gap_at_cuts + weight * (high - low)
        if cut or weight * (high - low) <= negligible or first_pair[state] == first_pair[state + 1]:
            slack = (length + 2.0) ** 2 * _ROUNDING * rules.magnitude
            returns[episodes] = earned + weight * low - slack
            episodes, state = episodes + 1, -1
    episode = Episode(state, memory, weight, earned, length)
    return Walked(episode, steps, returns[:episodes], cuts, gap_at_cuts)


_compiled_walk = numba.njit(cache=True)(_walk)
