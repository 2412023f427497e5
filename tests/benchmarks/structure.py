"""What ``structure=`` saves, through Gymnasium."""

import statistics
import time

import learners
from tests.benchmarks.budgets import median
from tests.benchmarks.learning import confirmed, learn, steps_to_certify
from tests.benchmarks.measure import heading, row
from tests.support import structured
from tests.support.tasks import seeds

TASKS = {
    "lake8": structured.lake8,
    "lake100": structured.large_lake,
    "inventory": structured.inventory,
    "slippery-office": structured.slippery_office,
    "two-queues": structured.two_queues,
}


def gap_without_it(task, steps):
    results = [learn(task, task.simulator(), seed, steps) for seed in seeds()]
    return statistics.median(float(result.upper - result.lower) for result in results)


def main():
    counts = "steps to certify", "range over seeds", "bounds hold", "seconds"
    heading("task", "states", "epsilon", "optimum", *counts, "gap after as many, unstated")
    for name, make in TASKS.items():
        task, structure = make()
        env = learners.Simulator(task.env, task.label, structure=structure)
        if name == next(iter(TASKS)):
            learn(task, env, 0, 1000)  # Loads the kernels.
        results, seconds = [], []
        for seed in seeds():
            began = time.process_time()
            results.append(learn(task, env, seed))
            seconds.append(time.process_time() - began)
        steps = sorted(map(steps_to_certify, results))
        row(
            name,
            f"{env.state_count:,}",
            task.epsilon,
            f"{task.model.optimum:.6f}",
            median(steps),
            f"{steps[0]} to {steps[-1]}",
            confirmed(task, results),
            f"{statistics.median(seconds):.1f}",
            f"{gap_without_it(task, median(steps).count):.2f}",
        )
