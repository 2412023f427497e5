"""The cost of a learning step beside that of a bare one, in processor time within one run."""

import random
import time
from dataclasses import replace

from tests.benchmarks.learning import learn
from tests.benchmarks.measure import heading, row
from tests.benchmarks.tasks import TASKS

BARE_STEPS = 100_000


def bare_rate(env):
    """Steps a second under random actions, with a reset whenever an episode ends."""
    actions = random.Random(0).choices(range(env.action_space.n), k=BARE_STEPS)
    env.reset(seed=0)
    began = time.process_time()
    for action in actions:
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            env.reset()
    return BARE_STEPS / (time.process_time() - began)


def rates(task, env):
    """Of ``learn``, and of bare steps taken before and after it, since a machine's pace drifts."""
    learn(task, env, 1, 20_000)  # Loads the kernels.
    before, began = bare_rate(task.env), time.process_time()
    steps = learn(task, env, 0, None).samples
    rate = steps / (time.process_time() - began)
    return rate, (before + bare_rate(task.env)) / 2


def main():
    heading("task", "epsilon", "learned as", "steps a second", "bare steps a second", "ratio")
    for name in "lake4", "lake8":
        task = TASKS[name]()
        learn(task, task.mdp(), 1)  # Also loads the kernels that only a run's end needs.
        rate, bare = rates(task, task.simulator())
        ratio = f"{bare / rate:.2f} × the time"
        row(name, task.epsilon, "a Simulator", f"{rate:,.0f}", f"{bare:,.0f}", ratio)
        for epsilon in task.epsilon, 0.005:  # In a short run, planning takes most of the time.
            rate, bare = rates(replace(task, epsilon=epsilon), task.mdp())
            ratio = f"{rate / bare:.0f} × the steps"
            row(name, epsilon, "an MDP", f"{rate:,.0f}", f"{bare:,.0f}", ratio)
