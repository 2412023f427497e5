"""Steps until a policy is in truth epsilon-optimal: one definition, for every learner."""

import itertools
import statistics
from typing import NamedTuple

IN_A_ROW = 3


class Steps(NamedTuple):
    """A count of steps, or a cap that did not suffice. Every cap sorts after every count."""

    capped: bool
    count: int

    def __str__(self):
        return f"{'> ' * self.capped}{self.count:,}"


def grid():
    """100, 141, 200, 283, ..."""
    return (round(100 * 2 ** (k / 2)) for k in itertools.count())


def steps_to_optimal(regrets, epsilon, cap):
    """The first budget at which, and at the next two, the policy loses at most epsilon.

    ``regrets`` gives what it loses at each budget of the grid, and may end early.
    """
    streak, failed = [], 0
    for budget, regret in zip(grid(), regrets, strict=False):
        if regret <= epsilon:
            streak.append(budget)
        else:
            streak, failed = [], budget
        if len(streak) == IN_A_ROW:
            return Steps(False, streak[0])
        if failed >= cap:
            break
    return Steps(True, failed)


def median(counts):
    return statistics.median_high(counts)


def best_setting(regrets, settings, seeds, epsilon, cap):
    """The least median over ``regrets(setting, seed)``, and its setting. This flatters a peer."""
    best = None
    for setting in settings:
        counts = []
        for seed in seeds:
            counts.append(steps_to_optimal(regrets(setting, seed), epsilon, cap))
            if 2 * sum(count.capped for count in counts) >= len(seeds):
                counts = [min(count for count in counts if count.capped)]  # The median is a cap.
                break
        found = median(counts)
        if best is None or found < best[0]:
            best = found, setting
        if not found.capped:
            cap = min(cap, found.count)  # A later setting matters only if it does better.
    return best
