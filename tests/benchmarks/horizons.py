"""The paper's construction beside the default learner, as the horizon grows."""

import learners
import objectives
from tests.benchmarks.budgets import median
from tests.benchmarks.learning import (
    confirmed,
    learn,
    power_of_ten,
    steps_to_certify,
    until_optimal,
)
from tests.benchmarks.measure import heading, row
from tests.support.envs import reward
from tests.support.tasks import Task, random_table, seeds

CAP = 409_600
HORIZONS = 1, 2, 3, 4, 8, 16, 64


def main():
    counts = "`sample_bound`", "steps to certify", "bounds hold", "steps to a good policy"
    heading("horizon", "method", *counts)
    running = {"certified", "orlc"}
    for horizon in HORIZONS:
        f = objectives.finite_horizon_reward(horizon=horizon)
        task = Task(f, random_table(10, 2, seed=0), reward, horizon / 20)
        for method in "certified", "orlc":
            bound = learners.sample_bound(f, task.mdp(), epsilon=task.epsilon, method=method)
            if method not in running:
                row(horizon, method, power_of_ten(bound), "", "", "")
                continue
            results = [learn(task, task.mdp(), seed, CAP, method=method) for seed in seeds()]
            steps = median(map(steps_to_certify, results))
            good = until_optimal(task, CAP, method=method)
            row(horizon, method, power_of_ten(bound), steps, confirmed(task, results), good)
            if steps.capped:  # Longer horizons would only spend the cap again.
                running.remove(method)
