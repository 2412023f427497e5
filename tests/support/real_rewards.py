"""Tasks whose rewards are real numbers, and their optima in fractions, found without type2."""

import random
from fractions import Fraction

import gymnasium
import numpy as np

import learners


def random_table(seed, states=3):
    """Rewards in [-1, 2] that fall between levels. Some rows end the episode."""
    draw = random.Random(seed)

    def row(chance):
        target = draw.randrange(states + 1)
        return chance, target, round(draw.uniform(-1, 2), 7), target == states

    chances = Fraction(1, 2), Fraction(1, 3), Fraction(1, 6)
    return {s: {a: list(map(row, chances)) for a in range(2)} for s in range(states)}


def best_value(table, weights, tail=0, act=None):
    """Of the sum of ``weights[k] * reward[k]`` from state 0, by backward induction."""
    values = dict.fromkeys(table, Fraction(0))
    after_end = Fraction(0)
    for weight in reversed(weights):
        values = {
            state: max(
                sum(
                    p * (weight * Fraction(str(reward)) + (after_end if ends else values[target]))
                    for p, target, reward, ends in rows
                )
                for action, rows in actions.items()
                if act is None or action == act(state)
            )
            for state, actions in table.items()
        }
        after_end += weight * Fraction(str(tail))
    return values[0]


class NoisyRing(gymnasium.Env):
    """Action 0 stays, and action 1 mostly moves on. The noise has mean 0 and variance ``sd**2``."""

    MEANS = ((0.31, 0.42), (0.37, 0.29), (0.68, 0.53), (0.45, 0.61))
    observation_space = gymnasium.spaces.Discrete(4)
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, noise="uniform", sd=0.15):
        self.noise = noise
        self.sd = sd

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.s = 0
        return self.s, {}

    def step(self, action):
        reward = self.MEANS[self.s][action]
        chance = self.np_random.random()
        if self.noise == "uniform":
            reward += self.sd * 3**0.5 * (2 * chance - 1)
        else:
            reward = round(reward + (self.sd if chance < 0.5 else -self.sd), 6)
        if action and self.np_random.random() < 0.8:
            self.s = (self.s + 1) % 4
        return self.s, reward, False, False, {}

    def two_values(self):
        return [round(m + s * self.sd, 6) for row in self.MEANS for m in row for s in (-1, 1)]

    @classmethod
    def optimum(cls, gamma):
        means = np.array(cls.MEANS)
        values = np.zeros(4)
        for _ in range(int(40 / (1 - gamma))):
            later = np.stack([values, 0.8 * np.roll(values, -1) + 0.2 * values], axis=1)
            values = (means + gamma * later).max(axis=1)
        return values[0]


def noisy_ring(**settings):
    return learners.Simulator(NoisyRing(**settings), lambda step: step.reward)
