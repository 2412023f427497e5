"""Tabular Q-learning with counterfactual updates for reward machines (CRM, Toro Icarte et al.)."""

import itertools
from typing import NamedTuple

import numba
import numpy as np

from tests.benchmarks.budgets import grid


class Setting(NamedTuple):
    optimistic: bool  # Start at the objective's greatest value, or else at 0.
    exploration: float
    rate: float  # The n-th update of a pair has the step size rate / n**decay.
    decay: float

    def __str__(self):
        start = "optimistic" if self.optimistic else "from 0"
        rate = f"n^-{self.decay}" if self.decay else self.rate
        return f"{start}, explores {self.exploration}, rate {rate}"


SETTINGS = [
    Setting(optimistic, exploration, rate, decay)
    for optimistic, exploration, (rate, decay) in itertools.product(
        [True, False], [0.1, 0.5], [(0.5, 0), (0.1, 0), (1, 0.5), (1, 0.7), (1, 0)]
    )
]


def regrets(model, horizon, setting, seed):
    """What the greedy policy loses at each budget of the grid."""
    random = np.random.default_rng(seed)
    values = np.full(model.shape, model.bounds[1] * setting.optimistic)
    visits = np.zeros(model.chance.shape[:2])
    world = model.starts, model.chance, model.following, model.letter, model.ends
    rules = model.reward, model.discount, model.target
    position, rates = (0, 0, 0), tuple(map(float, setting[1:]))
    for before, budget in itertools.pairwise(itertools.chain([0], grid())):
        steps = budget - before
        position = _train(values, visits, position, steps, horizon, world, rules, rates, random)
        yield model.optimum - model.value_of_choices(values.argmax(-1).ravel())


@numba.njit(cache=True)
def _pick(chances, random):
    left = random.random()
    for k in range(len(chances)):
        left -= chances[k]
        if left < 0:
            return k
    return chances.argmax()  # The sum was rounded down.


@numba.njit(cache=True)
def _greedy(values, random):
    """Ties are broken at random: from equal values, nothing would be explored otherwise."""
    best, ties = 0, 1
    for k in range(1, len(values)):
        if values[k] > values[best]:
            best, ties = k, 1
        elif values[k] == values[best]:
            ties += 1
            if random.random() * ties < 1:
                best = k
    return best


@numba.njit(cache=True)
def _train(values, visits, position, steps, horizon, world, rules, rates, random):
    """Each step updates its action under every automaton state and every option."""
    starts, chance, following, letters, ends = world
    reward, discount, target = rules
    exploration, rate, decay = rates
    q, state, left = position
    actions = chance.shape[1]
    for _ in range(steps):
        if not left:
            q, state, left = 0, _pick(starts, random), horizon
        if random.random() < exploration:
            choice = int(random.random() * values.shape[2])
        else:
            choice = _greedy(values[q, state], random)
        option, action = divmod(choice, actions)
        step = state, action, _pick(chance[state, action], random)
        visits[state, action] += 1
        size = rate / visits[state, action] ** decay if decay else rate
        for other in range(reward.shape[0]):
            for way in range(reward.shape[1]):
                rule, cell = (other, way, letters[step]), (other, state, way * actions + action)
                aim = reward[rule]
                if discount[rule] and not ends[step]:
                    aim += discount[rule] * values[target[rule], following[step]].max()
                values[cell] += size * (aim - values[cell])
        rule = q, option, letters[step]
        left = left - 1 if discount[rule] and not ends[step] else 0
        q, state = target[rule], following[step]
    return q, state, left
