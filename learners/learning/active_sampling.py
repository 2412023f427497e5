"""Taking steps at the pairs that contribute most to the gap. No bound's validity rests on this."""

from dataclasses import dataclass

import numpy as np

from learners.arrays import Floats, Ints, Mask
from learners.environments.index import RESET
from learners.kernels import loop_kernel
from learners.learning.samplers import Sampler
from learners.learning.sampling_loops import ExplorationPolicy, StepCounts, StepLimits, explore
from learners.product.product import Transitions

_FADING = 8  # A pair's reward falls with this power of its visits, as another will take the lead.
_QUOTA = 0.05  # The growth of a pair's visits that calls for a new exploration policy.
_FEW_VISITS = 8


@dataclass(frozen=True)
class ActiveSamplingTask:
    """Rewards a visit by the pair's contribution to the gap, and plans for that reward.

    It takes about ``limits.usual`` draws, or fewer if a new state calls for a new plan.
    """

    transitions: Transitions
    visits: Floats  # This and the next two are by pair.
    contributions: Floats
    is_frontier: Mask
    all_alike: bool
    deterministic: bool
    sets_state: bool
    values: Floats  # By state, under the exploration reward of the round before.
    state: int

    def run(self, sampler: Sampler, limits: StepLimits, workers: int) -> tuple[StepCounts, Floats]:
        values = self.values.copy()
        total = StepCounts(self.state)
        now = at_first = sampler.visits()
        while (
            total.draws < limits.usual and total.steps < limits.most and len(now) == len(at_first)
        ):
            visits = self.visits + workers * (now - at_first)  # The others do much the same.
            reward = self._reward(visits)
            wanted = (_QUOTA * visits / workers + 1).astype(np.int64)
            left = limits._replace(usual=limits.usual - total.draws, most=limits.most - total.steps)
            if self.sets_state:
                wanted[reward < reward.max() / 2] = 0
                taken = _draw_with_set_state(sampler, wanted, left)
            else:
                # A pair may be passed for another's sake, and then it needs no quota.
                wanted[(reward < reward.max() / 1000) & (visits > 0)] = limits.usual
                wanted[RESET] = limits.usual // 8 + 1 if reward[RESET + 1 :].any() else limits.usual
                counts = visits.astype(np.int64)
                tables = self._best_pairs(reward, values), counts, counts + wanted
                policy = ExplorationPolicy(*map(sampler.indexable, tables))
                taken = sampler.run_loop(explore, left.usual, policy, total.state, left)
            total = total.then(taken)
            now = sampler.visits()
        return total, values

    def _reward(self, visits: Floats) -> Floats:
        reward = self.contributions * ((self.visits + 3) / (visits + 3)) ** _FADING / (visits + 1)
        if self.deterministic:
            reward[1:][visits[1:] > 0] = 0
        reward /= reward.max() or 1
        is_frontier = self.is_frontier & (visits < few_visits(self.all_alike))
        return np.maximum(reward, np.where(is_frontier, 1 / (visits + 1), 0))

    def _best_pairs(self, reward: Floats, values: Floats) -> Ints:
        chosen = np.full(len(values), RESET)
        if self.all_alike:  # A reward is used up in a few visits, so old values would mislead.
            _plan_for_reward(self.transitions, reward, np.zeros(len(values)), chosen, 0.92, 40)
        else:
            _plan_for_reward(self.transitions, reward, values, chosen, 0.99, 20)
        return chosen


def few_visits(all_alike: bool) -> int:
    return 1 if all_alike else _FEW_VISITS


def _draw_with_set_state(sampler: Sampler, wanted: Ints, limits: StepLimits) -> StepCounts:
    steps = np.minimum(np.cumsum(wanted[RESET + 1 :]), limits.most)
    wanted[RESET + 1 :] = np.diff(steps, prepend=0)
    sampler.draw_with_set_state(wanted)
    return StepCounts(steps=int(wanted[RESET + 1 :].sum()), resets=int(wanted[RESET]))


@loop_kernel
def _plan_for_reward(
    transitions: Transitions,
    reward: Floats,
    values: Floats,
    chosen: Ints,
    discount: float,
    sweeps: int,
) -> None:
    """Value iteration, in place: by state, the best pair to take, which may be the reset."""
    first_pair, first_outcome, next_state, _, probability = transitions
    states = len(first_pair) - 1
    for sweep in range(sweeps):
        by_reset = reward[RESET]
        for outcome in range(first_outcome[RESET], first_outcome[RESET + 1]):
            by_reset += discount * probability[outcome] * values[next_state[outcome]]
        for place in range(states):
            state = place if sweep % 3 == 2 else states - 1 - place
            best = by_reset
            chosen[state] = RESET
            for pair in range(first_pair[state], first_pair[state + 1]):
                ahead = values[state] if first_outcome[pair] == first_outcome[pair + 1] else 0.0
                for outcome in range(first_outcome[pair], first_outcome[pair + 1]):
                    ahead += probability[outcome] * values[next_state[outcome]]
                if reward[pair] + discount * ahead >= best:
                    best = reward[pair] + discount * ahead
                    chosen[state] = pair
            values[state] = best
