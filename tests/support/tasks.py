"""The learning tasks. ``TASKS=lake4,office*`` chooses among them, and ``SEEDS=1`` runs fewer."""

import os
import random
from dataclasses import dataclass
from fnmatch import fnmatch
from fractions import Fraction
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import gymnasium
from gymnasium.envs.toy_text.frozen_lake import generate_random_map

import learners
import objectives
import type2
from tests.support.envs import lake, reward
from tests.support.float_models import Model
from tests.support.oracles import distribution
from tests.support.table_env import TableEnv

CORPUS = Path(__file__).parents[3] / "shared/corpus/toro-icarte"


class Absent(Exception):
    """Something that is not distributed with the project is missing."""


@dataclass
class Task:
    """``env`` is a Gymnasium environment with a table ``P``. Nothing is earned after its end."""

    f: type2.Machine
    env: gymnasium.Env
    label: Any
    epsilon: float

    @property
    def limit(self):
        return self.env.spec and self.env.spec.max_episode_steps

    def simulator(self):
        return learners.Simulator(self.env, self.label)

    def mdp(self):
        return learners.MDP.from_gymnasium(self.env, self.label)

    def environment(self):
        """An MDP runs compiled, but has no time limit."""
        return self.simulator() if self.limit else self.mdp()

    def quick_environment(self):
        """The same distribution and time limit, without the cost of Gymnasium's own step."""
        if not self.limit:
            return self.mdp()
        inner = self.env.unwrapped
        env = TableEnv(inner.P, inner.initial_state_distrib)
        return learners.Simulator(gymnasium.wrappers.TimeLimit(env, self.limit), self.label)

    @cached_property
    def model(self):
        automaton = self.f.automaton(self.epsilon / 128)
        assert automaton.error == 0
        inner = self.env.unwrapped
        return Model.of(inner.P, inner.initial_state_distrib, self._letter, automaton)

    def _letter(self, *step):
        return self.label(learners.Transition(*step, {}))


def from_corpus(name):
    if not (CORPUS / name).exists():
        raise Absent(f"needs {name} of Toro Icarte et al. in ../shared/corpus")
    return CORPUS / name


def frozen_lake(objective=objectives.reach, **options):
    return Task(objective(gamma=0.99), lake(**options), reward, 0.05)


def generated_lake(size, seed):
    drawing = generate_random_map(size, p=0.9, seed=seed)
    return frozen_lake(desc=drawing, max_episode_steps=-1)


def on_grid(f, world, epsilon):
    return Task(f, world, world.label, epsilon)


def office(number):
    f = objectives.load_reward_machine(from_corpus(f"office/t{number}.txt"), gamma=0.9)
    return on_grid(f, learners.GridWorld.office(), 0.01 if number == 1 else 0.005)


def craft():
    """The quarter of the map below and right of the start: the whole takes minutes a seed."""
    f = objectives.load_reward_machine(from_corpus("craft/t3.txt"), gamma=0.96)
    lines = from_corpus("maps/map_0.txt").read_text().splitlines()
    quarter = "\n".join(line[20:] for line in lines[20:])
    return on_grid(f, learners.GridWorld(quarter, slip=0.1), 0.05)


def whole_craft():
    f = objectives.load_reward_machine(from_corpus("craft/t10.txt"), gamma=0.99)
    return on_grid(f, learners.GridWorld(from_corpus("maps/map_0.txt").read_text()), 0.01)


def safe_absorbing():
    f = objectives.bozkurt("(FG a | FG b) & G !c", gamma=0.99, gamma_accept=0.9, jumps="online")
    return on_grid(f, learners.GridWorld.safe_absorbing(), 0.05)


def taxi():
    @type2.recurrence(alphabet=(-10, -1, 0, 20), start=None)
    def until_delivery(state, paid):
        return paid, 0 if paid == 20 else "0.95", state

    return Task(until_delivery, gymnasium.make("Taxi-v4", max_episode_steps=-1), reward, 1)


def river_swim(length=6):
    """After Strehl and Littman: a crumb at the near bank, and a prize far up the current."""
    crumb, last = Fraction(1, 200), length - 1
    table = {}
    for state in range(length):
        moves = {0: {0: 8, 1: 12}, last: {-1: 8, 0: 12}}.get(state, {-1: 1, 0: 12, 1: 7})
        table[state] = {
            0: [(1, max(state - 1, 0), 0 if state else crumb, False)],
            1: [
                (Fraction(weight, 20), state + move, int(state + move == state == last), False)
                for move, weight in moves.items()
            ],
        }
    f = objectives.discounted_reward(rewards=[0, crumb, 1], gamma=0.95)
    return Task(f, TableEnv(table, [1] + [0] * last), reward, 0.25)


def random_table(states, actions, seed):
    """Each pair leads to three states, and a fifth of the outcomes pay 1."""
    rng = random.Random(seed)

    def rows():
        ends = zip(distribution(rng, 3), rng.sample(range(states), 3), strict=True)
        return [(p, following, int(rng.random() < 0.2), False) for p, following in ends]

    table = {state: {action: rows() for action in range(actions)} for state in range(states)}
    return TableEnv(table, [1] + [0] * (states - 1))


def random_mdp(states, actions, seed):
    f = objectives.discounted_reward(gamma=0.9)
    return Task(f, random_table(states, actions, seed), reward, 0.1)


TASKS = {
    "lake4": partial(frozen_lake, map_name="4x4"),
    "lake8": partial(frozen_lake, map_name="8x8"),
    "lake8-unlimited": partial(frozen_lake, map_name="8x8", max_episode_steps=-1),
    "lake8-reward": partial(frozen_lake, objectives.discounted_reward, map_name="8x8"),
    "lake8-firm": partial(frozen_lake, map_name="8x8", is_slippery=False),
    "office1": partial(office, 1),
    "office3": partial(office, 3),
    "taxi": taxi,
    "craft": craft,
    "safe-absorbing": safe_absorbing,
    "river-swim": river_swim,
    "random10": partial(random_mdp, 10, 2, seed=0),
    "random20": partial(random_mdp, 20, 3, seed=1),
    "random50": partial(random_mdp, 50, 4, seed=2),
    "generated5": partial(generated_lake, 5, seed=0),
    "generated6": partial(generated_lake, 6, seed=1),
    "generated8": partial(generated_lake, 8, seed=2),
    "generated10": partial(generated_lake, 10, seed=3),
}


def seeds():
    return range(int(os.environ.get("SEEDS") or 5))


def chosen():
    """The (name, task) of each that was asked for and can be had."""
    patterns = (os.environ.get("TASKS") or "*").split(",")
    for pattern in patterns:
        if not any(fnmatch(name, pattern) for name in TASKS):
            raise SystemExit(f"No task matches {pattern!r}. The tasks are {', '.join(TASKS)}.")
    tasks = []
    for name, make in TASKS.items():
        if any(fnmatch(name, pattern) for pattern in patterns):
            try:
                tasks.append((name, make()))
            except Absent as reason:
                print(f"Skipped {name}: it {reason}.")
    return tasks
