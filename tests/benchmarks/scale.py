"""Open slippery grids with the goal in the far corner, and a run on one that is cut short."""

import time
from functools import partial

import learners
import objectives
from tests.benchmarks.learning import learn
from tests.benchmarks.measure import heading, row, timed
from tests.support.tasks import on_grid

GRIDS = (10, 0.95, 10**7), (32, 0.99, 10**7), (100, 0.999, 1_900_000)


def open_grid(side, gamma):
    cells = "A" + "." * (side * side - 2) + "g"
    drawing = "\n".join(cells[start : start + side] for start in range(0, len(cells), side))
    world = learners.GridWorld(drawing, slip=0.1)
    return on_grid(objectives.discounted_ltl("F g", gamma=gamma), world, 0.05)


def main():
    heading("cells", "gamma", "steps", "lower", "optimum", "upper", "CPU seconds")
    for side, gamma, budget in GRIDS:
        task = open_grid(side, gamma)
        mdp = task.mdp()
        run = partial(learn, task, mdp, 0, budget)
        result, seconds = timed(run, time.process_time)
        optimum = learners.plan(task.f, mdp, epsilon=1e-4).lower
        bounds = (f"{float(value):.3f}" for value in (result.lower, optimum, result.upper))
        row(f"{side * side:,}", gamma, f"{result.samples:,}", *bounds, f"{seconds:.1f}")
