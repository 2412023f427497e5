"""Environments with known mechanics and unknown chances."""

import math
import random
from bisect import bisect
from itertools import accumulate

import gymnasium
import numpy as np
from gymnasium import spaces

import learners
import objectives
from tests.support.envs import lake, reward
from tests.support.tasks import Task, frozen_lake


class Mechanism(gymnasium.Env):
    """Draws a position by ``chances(state, action)``, and follows that entry of ``structure``."""

    def __init__(self, structure, chances, states, actions, starts=(1,)):
        self.structure, self.initial_state_distrib = structure, starts
        self.observation_space = spaces.Discrete(states)
        self.action_space = spaces.Discrete(actions)
        self._random = random.Random()
        self.P = {
            state: {
                action: [
                    (p, *entry)
                    for p, entry in zip(
                        chances(state, action), structure(state, action)[1], strict=True
                    )
                    if p
                ]
                for action in range(actions)
            }
            for state in range(states)
        }

    def _pick(self, chances):
        return bisect(list(accumulate(map(float, chances)))[:-1], self._random.random())

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            self._random.seed(seed)
        self.s = self._pick(self.initial_state_distrib)
        return self.s, {}

    def step(self, action):
        rows = self.P[self.s][action]
        _, self.s, paid, terminated = rows[self._pick(row[0] for row in rows)]
        return self.s, paid, terminated, False, {}


def lake_structure(env):
    """From the map alone, as in the manual."""
    tiles = env.unwrapped.desc
    rows, columns = tiles.shape

    def structure(state, action):
        outcomes = []
        for turn in (-1, 0, 1):
            down, right = [(0, -1), (1, 0), (0, 1), (-1, 0)][(action + turn) % 4]
            row = min(max(state // columns + down, 0), rows - 1)
            column = min(max(state % columns + right, 0), columns - 1)
            tile = tiles[row, column]
            outcomes.append((row * columns + column, int(tile == b"G"), tile in (b"G", b"H")))
        return "slip", outcomes

    return structure


def lake8():
    task = frozen_lake(map_name="8x8")
    return task, lake_structure(task.env)


def large_lake(size=100, seed=0):
    tiles = np.where(np.random.default_rng(seed).random((size, size)) < 0.02, "H", "F")
    tiles[0, 0], tiles[-1, -1] = "S", "G"
    env = lake(desc=list(map("".join, tiles)), success_rate=0.9, max_episode_steps=-1)
    return Task(objectives.reach(gamma=0.999), env, reward, 0.05), lake_structure(env)


def _paying(env, gamma, epsilon):
    rewards = {row[2] for actions in env.P.values() for rows in actions.values() for row in rows}
    f = objectives.discounted_reward(rewards=sorted(rewards), gamma=gamma)
    return Task(f, env, reward, epsilon), env.structure


def inventory(cap=60, most=10):
    """Unmet demand is lost, so a low stock hides how large it was."""
    weights = [math.exp(-((demand - 4) ** 2) / 10) for demand in range(most + 1)]
    chances = [weight / sum(weights) for weight in weights]

    def structure(stock, order):
        held = min(cap, stock + order)
        cost = 0.3 * order + 0.02 * held + (order > 0)
        sales = [min(held, demand) for demand in range(most + 1)]
        return "demand", [(held - sold, round((sold - cost) / 10, 3), False) for sold in sales]

    return _paying(Mechanism(structure, lambda *_: chances, cap + 1, most + 1), 0.95, 0.25)


def two_queues(cap=20):
    """A server picks a queue. Both get arrivals, and each has its own rate of service."""
    events = [(a, b, served) for a in (0, 1) for b in (0, 1) for served in (0, 1)]

    def structure(state, action):
        outcomes = []
        for *arrivals, served in events:
            lengths = list(divmod(state, cap + 1))
            lengths[action] = max(0, lengths[action] - served)
            first, second = (min(cap, n + new) for n, new in zip(lengths, arrivals, strict=True))
            outcomes.append((first * (cap + 1) + second, -(2 * first + second) / 10, False))
        return action, outcomes

    def chances(state, action):
        rates = 0.2, 0.3, (0.5, 0.8)[action]
        return [
            math.prod(p if happens else 1 - p for p, happens in zip(rates, event, strict=True))
            for event in events
        ]

    return _paying(Mechanism(structure, chances, (cap + 1) ** 2, 2), 0.95, 2)


def slippery_office():
    """Coffee, and then the office, past no plant."""
    world = learners.GridWorld.office(slip=0.2)
    edges = [(0, 1, "f & !n", 0), (0, 0, "!f & !n", 0), (1, 2, "g & !n", 1), (1, 1, "!g & !n", 0)]
    f = objectives.RewardMachine(edges, start=0, gamma=0.99)
    return Task(f, world, world.label, 0.05), world.structure
