"""Steps, time and memory to certify, and steps until the policy is in truth epsilon-optimal."""

import itertools
import statistics
import time

import learners
from tests.benchmarks.budgets import Steps, grid, median, steps_to_optimal
from tests.benchmarks.measure import heading, in_new_process, peak_megabytes, row, timed
from tests.support.tasks import TASKS, chosen, seeds

CAP = 50_000_000


def learn(task, env, seed, max_samples=CAP, **options):
    options |= {"seed": seed, "max_samples": max_samples, "progress": False}
    return learners.learn(task.f, env, epsilon=task.epsilon, **options)


def steps_to_certify(result):
    return Steps(not result.within_epsilon, result.samples)


def power_of_ten(count):
    exponent = len(str(count)) - 1
    return f"{count / 10**exponent:.0f}e{exponent}"


def confirmed(task, results):
    return f"{sum(map(task.model.confirms, results))} of {len(results)}"


def regrets(task, env, seed, **options):
    for budget in grid():
        result = learn(task, env, seed, budget, **options)
        regret = task.model.optimum - task.model.value_of(result.policy)
        yield regret
        if result.within_epsilon:  # A larger budget would go unused.
            yield from itertools.repeat(regret)


def until_optimal(task, cap=CAP, **options):
    env = task.quick_environment()
    runs = (regrets(task, env, seed, **options) for seed in seeds())
    return median(steps_to_optimal(run, task.epsilon, cap) for run in runs)


def certify(name):
    task = TASKS[name]()
    env = task.environment()
    learn(task, env, 0, 1000)  # Loads the kernels.
    runs = [timed(lambda seed=seed: learn(task, env, seed), time.process_time) for seed in seeds()]
    peak = peak_megabytes()  # Before the oracle adds to it.
    results, seconds = zip(*runs, strict=True)
    steps = sorted(map(steps_to_certify, results))
    return steps, confirmed(task, results), statistics.median(seconds), peak


def main():
    tasks = chosen()
    counts = "steps to certify", "range over seeds", "bounds hold", "`sample_bound`"
    heading("task", "epsilon", "optimum", *counts, "CPU seconds", "peak MB")
    for name, task in tasks:
        (steps, held, seconds, peak), _ = in_new_process(certify, name)
        row(
            name,
            task.epsilon,
            f"{task.model.optimum:.6f}",
            median(steps),
            f"{steps[0]} to {steps[-1]}",
            held,
            power_of_ten(learners.sample_bound(task.f, task.mdp(), epsilon=task.epsilon)),
            f"{seconds:.1f}",
            f"{peak:.0f}",
        )
