"""What each device of the proof buys: the steps to certify without it, over those with it."""

import math
from contextlib import ExitStack
from unittest import mock

import numpy as np

from learners.learning import certified, confidence_sets, events, reward_free, value_bounds
from tests.benchmarks.budgets import median
from tests.benchmarks.learning import learn, steps_to_certify
from tests.benchmarks.measure import heading, row
from tests.support.tasks import TASKS, seeds

NAMES = "lake4", "lake8-unlimited", "lake8-firm", "river-swim", "random10"
MOST = 4  # Times the steps with all devices.


def colours(count):
    return [(value_bounds, "_COLOURS", (count,) * 3)]


def margins(sizes, weights):
    return [(events, "_MARGINS", np.array(sizes)), (events, "_MARGIN_WEIGHTS", np.array(weights))]


def without_event_c():
    """Its part of delta goes to events B and E."""
    update = confidence_sets.ConfidenceSequence.update

    def parts(delta):
        a, b, e = (math.log(100 / float(delta) / percent) for percent in (2, 47, 50))
        return events.Events(a, b, math.inf, e)

    def never_alike(self):
        return update(self)._replace(all_alike=False)

    return [
        (certified, "events_for_one_objective", parts),
        (confidence_sets.ConfidenceSequence, "update", never_alike),
    ]


POWERS = np.arange(-5, 11)
VARIANTS = {
    "one colour, and so no pool": colours(1),
    "4 colours": colours(4),
    "16 colours": colours(16),
    "one margin": margins([0.8], [1.0]),
    "3 margins": margins([0.0, 0.8, 12.8], [1.0, 1.0, 0.5]),
    "17 margins": margins([0.0, *3.0**POWERS], [1.4, *(1.0 + abs(POWERS)) ** -2]),
    "no event C, with its part of delta reused": without_event_c(),
    "no reward-free schedule": [(reward_free.RewardFreeSchedule, "is_due", lambda *_: False)],
}


def steps(task, cap):
    mdp = task.mdp()
    return median(steps_to_certify(learn(task, mdp, seed, cap)) for seed in seeds())


def main():
    tasks = [TASKS[name]() for name in NAMES]
    usual = [steps(task, 10**7).count for task in tasks]
    heading("with", *NAMES)
    for name, patches in VARIANTS.items():
        with ExitStack() as stack:
            for patch in patches:
                stack.enter_context(mock.patch.object(*patch))
            found = [steps(task, MOST * count) for task, count in zip(tasks, usual, strict=True)]
        ratios = zip(found, usual, strict=True)
        row(name, *(f"{'> ' * one.capped}{one.count / count:.2f}" for one, count in ratios))
