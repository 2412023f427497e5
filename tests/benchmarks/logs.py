"""How the bounds from a log close, and what a large one costs."""

import csv
import statistics
import tempfile
import time
from pathlib import Path

import gymnasium
import numpy as np

import learners
import objectives
from tests.benchmarks.measure import heading, in_new_process, row
from tests.support import oracles
from tests.support.logs import BEHAVIOURS, COLUMNS, episodes_of, log_of, reward, rows_of

PROBLEMS = 200


def coverage():
    heading("steps", "`learn` holds", "median gap", "`evaluate` holds", "median gap")
    for steps in 100, 1000, 10_000:
        held, gaps = [], []
        for seed in range(PROBLEMS):
            problem = oracles.random_problem(seed)
            f = problem.objective()
            log = log_of(problem, steps, seed, BEHAVIOURS[seed % len(BEHAVIOURS)])
            result = learners.learn(f, log, epsilon=0.001)
            found = learners.evaluate(result.policy, f, log, epsilon=0.001)
            value = problem.value_of(result.policy)
            lower, upper = map(oracles.fraction, (found.lower, found.upper))
            held.append((problem.holds(result), lower <= value <= upper))
            gaps.append([float(each.upper - each.lower) for each in (result, found)])
        holding = [f"{sum(column)} of {PROBLEMS}" for column in zip(*held, strict=True)]
        medians = [f"{statistics.median(column):.2g}" for column in zip(*gaps, strict=True)]
        row(f"{steps:,}", holding[0], medians[0], holding[1], medians[1])


def write(path, steps, is_noisy):
    lake = oracles.Problem(gymnasium.make("FrozenLake-v1").unwrapped.P, {0: 1}, {})
    rows = rows_of(episodes_of(lake, steps, 0, longest=200))
    if is_noisy:
        noise = np.random.default_rng(0).uniform(-0.01, 0.01, steps).tolist()
        rows = (
            [*cells[:3], cells[3] + x, *cells[4:]] for cells, x in zip(rows, noise, strict=True)
        )
    with open(path, "w", newline="") as file:
        csv.writer(file).writerow(COLUMNS)
        csv.writer(file).writerows(rows)


def load_and_learn(path, is_noisy):
    between = {"between": (-0.01, 1.01)} if is_noisy else {}
    f = objectives.discounted_reward(gamma=0.9, **between)
    began = time.process_time()
    log = learners.Log.from_csv(path, reward, states=16, actions=4)
    loaded = time.process_time()
    result = learners.learn(f, log, epsilon=0.05)
    return loaded - began, time.process_time() - loaded, float(result.upper - result.lower)


def scale():
    heading("rows", "rewards", "CPU seconds to load", "to certify", "peak MB", "gap")
    with tempfile.TemporaryDirectory() as folder:
        for steps, is_noisy in (10**6, False), (10**7, False), (10**6, True):
            write(path := Path(folder, "log.csv"), steps, is_noisy)
            (loading, learning, gap), peak = in_new_process(load_and_learn, path, is_noisy)
            rewards = "all distinct" if is_noisy else "0 and 1"
            row(
                f"{steps:,}",
                rewards,
                f"{loading:.1f}",
                f"{learning:.1f}",
                round(peak),
                f"{gap:.2g}",
            )


def main():
    coverage()
    scale()
