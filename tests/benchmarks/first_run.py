"""What a first run spends on compiling, in processor time."""

import os
import resource
import subprocess
import sys
import tempfile

from tests.benchmarks.measure import heading, row

LAKE = """
import gymnasium, learners, objectives
lake, f = gymnasium.make("FrozenLake-v1"), objectives.reach(gamma=0.9)
label = lambda step: step.reward
"""
RUNS = {
    "learn": "learners.learn(f, learners.Simulator(lake, label), epsilon=0.05, seed=0)",
    "plan": "learners.plan(f, learners.MDP.from_gymnasium(lake, label), epsilon=1e-6)",
}
EARLIER = {"learn": 24.2, "plan": 6.8}  # The first run of commit 19e6c2c, on the manual's machine.


def seconds(program, cache):
    def used():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    variables = os.environ | {"NUMBA_CACHE_DIR": cache}
    subprocess.run([sys.executable, "-c", program], env=variables, check=True, capture_output=True)
    return used() - before


def main():
    heading("call", "first run", "second run", "first run of 19e6c2c", "ratio")
    for name, call in RUNS.items():
        with tempfile.TemporaryDirectory() as cache:
            first, second = (seconds(LAKE + call, cache) for _ in range(2))
        times = (f"{figure:.1f} s" for figure in (first, second, EARLIER[name]))
        row(f"`{name}`", *times, f"{first / EARLIER[name]:.2f}")
