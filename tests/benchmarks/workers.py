"""A slow simulator, in one process and in two."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor

import gymnasium

import learners
import objectives
from tests.benchmarks.measure import heading, row
from tests.support.envs import lake, reward

SEEDS = range(10)  # One run may take half as many steps again as another.


class Slow(gymnasium.Wrapper):
    def step(self, action):
        done = time.process_time() + 0.001
        while time.process_time() < done:
            pass
        return super().step(action)


def make():
    return learners.Simulator(Slow(lake()), reward)


def measure(env, **options):
    f, options = objectives.reach(gamma=0.9), {"epsilon": 0.15, "progress": False} | options
    learners.learn(f, env, seed=0, max_samples=500, **options)  # Loads the kernels.
    began = time.perf_counter()
    results = [learners.learn(f, env, seed=seed, **options) for seed in SEEDS]
    assert all(result.within_epsilon for result in results)
    return sum(result.samples for result in results), time.perf_counter() - began


def main():
    runs = {"no executor": measure(make())}
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        runs["two processes"] = measure(make, executor=pool, workers=2)
    heading("steps taken by", "steps", "seconds", "times as fast")
    for name, (steps, seconds) in runs.items():
        row(name, f"{steps:,}", f"{seconds:.1f}", f"{runs['no executor'][1] / seconds:.2f}")
