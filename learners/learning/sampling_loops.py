"""The two loops that take steps. Each runs compiled for a model, interpreted for a black box."""

from typing import Any, NamedTuple

import numba
import numpy as np
from numba.extending import overload_method

from learners.arrays import Floats, Ints
from learners.environments.index import RESET
from learners.kernels import kernel
from learners.learning.samplers import ModelDraws, OutcomeCounts
from learners.product.product import AutomatonArrays
from learners.rounding import RETURN_ROUNDING

BETWEEN_EPISODES = -1  # In place of a state.

_MOST_GROUPS = 2**16


class StepLimits(NamedTuple):
    """After how many draws, resets among them, a loop pauses."""

    if_stale: int  # Once the exploration policy is out of date.
    usual: int
    most: int  # After so many, even a rollout pauses.
    left: int  # The steps that the run may still take.


class StepCounts(NamedTuple):
    """What a loop took, and where it left the environment."""

    state: int = BETWEEN_EPISODES
    steps: int = 0
    resets: int = 0
    truncations: int = 0

    @property
    def draws(self) -> int:
        return self.steps + self.resets

    def then(self, later: "StepCounts") -> "StepCounts":
        return StepCounts(
            state=later.state,
            steps=self.steps + later.steps,
            resets=self.resets + later.resets,
            truncations=self.truncations + later.truncations,
        )


class ExplorationPolicy(NamedTuple):
    pair: Ints  # By state: the pair to take, which may be the reset.
    visits: Ints  # By pair, as is `quota`. The loop adds to them.
    quota: Ints  # The visits at which the policy is out of date.


class RolloutPolicy(NamedTuple):
    """A policy, and when its episodes end. The tables are by ``[memory, state]``."""

    automaton: AutomatonArrays
    choice: Ints
    lower: Floats  # What an episode that ends here is credited with.
    upper: Floats
    negligible: float  # An episode ends when the discount so far times the gap is at most this.
    group_size: int = 1
    worth_fetching: float = np.inf  # The gap of those that wait, for which a group is prolonged.


class EpisodeGroup(NamedTuple):
    """Episodes that give one return, their mean. Those under way share their steps."""

    waiting: Floats  # By [memory, state]: the weight of the episodes that were truncated here.
    state: int = BETWEEN_EPISODES
    memory: int = 0
    weight: float = 0.0  # The sum of the discounts so far, of those under way.
    earned: float = 0.0
    length: int = 0
    begun: int = 0
    fetching: float = 0.0  # The discount so far of an episode that has no weight of its own.


class RolloutReturns(NamedTuple):
    returns: Floats  # Of the finished groups, rounded down.
    unfinished: EpisodeGroup
    credited: Floats  # By [memory, state]: the weight of the episodes that ended here.
    gap_at_truncation: float  # The sum of the discounted gaps, where a time limit ended an episode.
    taken: StepCounts


_compiled_draw = numba.njit(inline="always")(ModelDraws.draw)


@overload_method(numba.types.BaseNamedTuple, "draw", inline="always")
def _draw_method(self, pair):  # type: ignore[no-untyped-def]  # Numba compares annotations.
    """Numba keeps only the fields of a named tuple, so ModelDraws has to be given its method."""
    if self.instance_class is not ModelDraws:
        return None
    return lambda self, pair: _compiled_draw(self, pair)


@kernel
def explore(
    source: Any, outcomes: OutcomeCounts, policy: ExplorationPolicy, state: int, limits: StepLimits
) -> StepCounts:
    """Follow the policy, and where it is out of date take the least visited pair."""
    first_pair, _, next_state, _, counts = outcomes
    planned_pair, visits, quota = policy
    planned_states = len(planned_pair)
    if_stale, pause, most, _ = limits
    steps = resets = truncations = 0
    while steps + resets < pause and steps < most:
        if state == BETWEEN_EPISODES or first_pair[state] == first_pair[state + 1]:
            pair = RESET
        elif state >= planned_states:
            actions = first_pair[state + 1] - first_pair[state]
            pair = first_pair[state] + (steps + state) % actions
            pause = min(pause, if_stale)
        else:
            pair = planned_pair[state]
            if visits[pair] >= quota[pair]:
                pair = first_pair[state]
                for other in range(pair + 1, first_pair[state + 1]):
                    if visits[other] < visits[pair]:
                        pair = other
                if visits[pair]:
                    pause = min(pause, if_stale)
            visits[pair] += 1

        outcome, truncated = source.draw(pair)
        counts[outcome] += 1
        state = next_state[outcome]
        if truncated:
            state = BETWEEN_EPISODES
            truncations += 1
        if pair == RESET:
            resets += 1
        else:
            steps += 1
    return StepCounts(state, steps, resets, truncations)


@kernel
def roll_out(
    source: Any,
    outcomes: OutcomeCounts,
    policy: RolloutPolicy,
    group: EpisodeGroup,
    limits: StepLimits,
) -> RolloutReturns:
    """An episode's return is ``earned + discount so far * policy.lower`` where it ends."""
    first_pair, _, next_state, letters, counts = outcomes
    automaton, choice, lower, upper, negligible, group_size, worth_fetching = policy
    reward, discount, target = automaton[:3]
    waiting, state, memory, weight, earned, length, begun, fetching = group
    _, usual, most, _ = limits

    waiting = waiting.copy()
    credited = np.zeros(waiting.shape)
    planned_states = waiting.shape[1]
    waiting_at = [(memory, state) for _ in range(0)]  # This tells Numba the type.
    is_awaited = [0] * planned_states  # Under so many memories.
    if begun:
        for row in range(len(waiting)):
            for column in range(planned_states):
                if waiting[row, column]:
                    waiting_at.append((row, column))
                    is_awaited[column] += 1
    returns = np.empty(min(usual, _MOST_GROUPS))
    steps = resets = truncations = groups = 0
    gap_at_truncation = 0.0

    while steps < most and steps + resets <= most:
        if state == BETWEEN_EPISODES:
            if not begun and (steps + resets >= usual or groups == len(returns)):
                break
            pair = RESET
            memory = 0
            weight = 1.0 if begun < group_size else 0.0
            fetching = 1.0 - weight
            begun += 1
            resets += 1
        else:
            action = choice[memory][state] if state < planned_states else 0
            while action < 0:
                earned += weight * automaton.jump_reward[~action]
                weight *= automaton.jump_discount[~action]
                memory = automaton.jump_target[~action]
                length += 1
                action = choice[memory][state]
            pair = first_pair[state] + action
            steps += 1

        outcome, truncated = source.draw(pair)
        counts[outcome] += 1
        length += 1
        state = next_state[outcome]
        letter = letters[outcome]
        earned += weight * reward[memory][letter]
        factor = discount[memory][letter]
        weight *= factor
        fetching *= factor
        memory = target[memory][letter]

        if state < planned_states:
            low = lower[memory][state]
            high = upper[memory][state]
            if is_awaited[state] and (memory, state) in waiting_at:  # The two go on together.
                weight += float(waiting[memory, state])  # NumPy's scalars are slow in Python.
                waiting[memory, state] = 0.0
                waiting_at.remove((memory, state))
                is_awaited[state] -= 1
        else:
            low = automaton.low[memory]
            high = automaton.high[memory]
        is_final = first_pair[state] == first_pair[state + 1]
        settled = is_final or (weight + fetching) * (high - low) <= negligible
        if not (truncated or settled):
            continue

        if not settled:
            truncations += 1
            gap_at_truncation += weight * (high - low)
        if state >= planned_states:
            earned += weight * low
        elif settled:
            earned += weight * low
            credited[memory, state] += weight
        else:
            waiting[memory, state] = weight
            waiting_at.append((memory, state))
            is_awaited[state] += 1
        state = BETWEEN_EPISODES

        if begun >= group_size:
            at_stake = 0.0
            for place in waiting_at:
                at_stake += waiting[place] * (upper[place[0]][place[1]] - lower[place[0]][place[1]])
            extra = begun - group_size
            if extra < group_size and at_stake > worth_fetching * (1 + extra) ** 0.5:
                continue
            for place in waiting_at:
                earned += waiting[place] * lower[place[0]][place[1]]
                credited[place] += waiting[place]
                waiting[place] = 0.0
                is_awaited[place[1]] = 0
            waiting_at.clear()
            rounding = (length + 2.0) ** 2 * RETURN_ROUNDING * automaton.magnitude
            returns[groups] = earned / group_size - rounding
            groups += 1
            earned = 0.0
            length = begun = 0

    unfinished = EpisodeGroup(waiting, state, memory, weight, earned, length, begun, fetching)
    taken = StepCounts(BETWEEN_EPISODES, steps, resets, truncations)
    return RolloutReturns(returns[:groups], unfinished, credited, gap_at_truncation, taken)
