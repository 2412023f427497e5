"""Rolling out a policy: compiled for an MDP, interpreted for a Simulator."""

from typing import Any, NamedTuple

import numba
import numpy as np

from learners.environments.chart import RESET
from learners.learning.sampling import Sampler
from learners.learning.sources import Table, Track
from learners.learning.walk import NOWHERE, Pace
from learners.product.tables import Floats, Ints, Rules

_ROUNDING = 2.0**-50
_MOST_GROUPS = 2**16
_MOST_LISTED = 2**12  # Lists are faster to index than arrays, but take time to make.


class Course(NamedTuple):
    """A policy, and when its episodes end. The tables are by ``[memory, state]``."""

    choice: Ints
    lower: Floats  # What an episode that ends here is credited with.
    upper: Floats
    negligible: float  # An episode ends when the discount so far times the gap is at most this.
    group_size: int
    waiting: Floats  # The sum of the discounts so far, of the group's episodes that were cut here.
    credited: Floats  # The same, of all the episodes that ended here.


class Group(NamedTuple):
    """Episodes that give one return, their mean. Those under way share their steps."""

    state: int = NOWHERE
    memory: int = 0
    weight: float = 0.0  # The sum of the discounts so far, of those under way.
    earned: float = 0.0
    length: int = 0
    begun: int = 0


class RolledOut(NamedTuple):
    group: Group
    steps: int
    resets: int
    gap_at_cuts: float  # The sum of the discounted gaps, where a time limit ended an episode.
    returns: Floats  # Of the finished groups, rounded down.


def roll_out(sampler: Sampler, rules: Rules, course: Course, group: Group, pace: Pace) -> RolledOut:
    if isinstance(sampler.source, Table):
        return _compiled_roll_out(
            sampler.source.stock(pace.most + 1), sampler.track, rules, course, group, pace
        )

    def listed(part: Any) -> Any:
        small = isinstance(part, np.ndarray) and part.size <= _MOST_LISTED + pace.usual
        return part.tolist() if small else part

    tables = {name: listed(getattr(course, name)) for name in ("choice", "lower", "upper")}
    course = course._replace(**tables)
    return _roll_out(sampler.source, sampler.track, Rules(*map(listed, rules)), course, group, pace)


def _roll_out(
    source: Any, track: Track, rules: Rules, course: Course, group: Group, pace: Pace
) -> RolledOut:
    """An episode's return is at most ``earned + discount so far * course.lower`` where it ends."""
    state, memory, weight, earned, length, begun = group
    first_pair, _, next_state, letters, counts = track
    reward, discount, target = rules.reward, rules.discount, rules.target
    choice, lower, upper, negligible, group_size, waiting, credited = course
    returns = np.empty(min(pace.usual, _MOST_GROUPS))
    steps = resets = groups = 0
    planned, usual, most, gap_at_cuts = credited.shape[1], pace.usual, pace.most, 0.0
    stops = [(memory, state) for _ in range(0)]  # Where episodes wait. This tells Numba the type.
    for stop in np.ndindex(waiting.shape if begun else (0, 0)):
        if waiting[stop]:
            stops.append(stop)
    while steps < most and steps + resets <= most:
        if state == NOWHERE:
            if not begun and (steps + resets >= usual or groups == len(returns)):
                break
            pair, memory, weight, begun, resets = RESET, 0, 1.0, begun + 1, resets + 1
        else:
            action = choice[memory][state] if state < planned else 0
            while action < 0:
                earned += weight * rules.jump_reward[~action]
                weight *= rules.jump_discount[~action]
                memory, length = rules.jump_target[~action], length + 1
                action = choice[memory][state]
            pair, steps = first_pair[state] + action, steps + 1

        outcome, cut = source.draw(pair)
        counts[outcome] += 1
        state, letter, length = next_state[outcome], letters[outcome], length + 1
        earned += weight * reward[memory][letter]
        weight *= discount[memory][letter]
        memory = target[memory][letter]

        if state < planned:
            low, high = lower[memory][state], upper[memory][state]
            if stops and (memory, state) in stops:
                weight, waiting[memory, state] = weight + waiting[memory, state], 0.0
                stops.remove((memory, state))
        else:
            low, high = rules.low[memory], rules.high[memory]
        settled = weight * (high - low) <= negligible or first_pair[state] == first_pair[state + 1]
        if not (cut or settled):
            continue

        gap_at_cuts += 0.0 if settled else weight * (high - low)
        if state >= planned:
            earned += weight * low
        elif settled:
            earned, credited[memory, state] = (
                earned + weight * low,
                credited[memory, state] + weight,
            )
        else:
            waiting[memory, state] = weight
            stops.append((memory, state))
        state = NOWHERE
        if begun == group_size:
            for stop in stops:
                earned += waiting[stop] * lower[stop[0]][stop[1]]
                credited[stop], waiting[stop] = credited[stop] + waiting[stop], 0.0
            stops.clear()
            slack = (length + 2.0) ** 2 * _ROUNDING * rules.magnitude
            returns[groups] = earned / begun - slack
            groups, earned, length, begun = groups + 1, 0.0, 0, 0
    group = Group(state, memory, weight, earned, length, begun)
    return RolledOut(group, steps, resets, gap_at_cuts, returns[:groups])


_compiled_roll_out = numba.njit(cache=True)(_roll_out)
