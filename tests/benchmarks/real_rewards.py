"""What ``between=`` costs: uniform noise on rewards, against two values of the same variance."""

import learners
from objectives import discounted_reward
from tests.benchmarks.budgets import median
from tests.benchmarks.measure import heading, row
from tests.support.real_rewards import NoisyRing, noisy_ring
from tests.support.tasks import seeds

CASES = [  # The range, the noise's standard deviation, gamma, epsilon, the method and the levels.
    ((0, 1), 0.15, 0.8, 0.1, "certified", 41),
    ((-1.5, 2.5), 1, 0.8, 1.5, "certified", 41),
    ((-10, 10), 0.05, 0.8, 0.5, "certified", 41),
    ((-10, 10), 0.05, 0.5, 0.04, "certified", 41),
    ((0, 1), 0.15, 0.5, 0.2, "uniform", 41),
    ((0, 1), 0.15, 0.5, 0.2, "uniform", 6),
]


def steps(f, env, optimum, **options):
    results = [learners.learn(f, env, seed=seed, **options) for seed in seeds()]
    assert all(each.within_epsilon and each.lower <= optimum <= each.upper for each in results)
    return median(each.samples for each in results)


def main():
    heading(
        "range",
        "deviation",
        "gamma",
        "epsilon",
        "method",
        "levels",
        "two values",
        "uniform",
        "ratio",
    )
    for between, sd, gamma, epsilon, method, levels in CASES:
        options = {"optimum": NoisyRing.optimum(gamma), "epsilon": epsilon, "method": method}
        rewards = [*NoisyRing(sd=sd).two_values(), *between]  # So both are told the same range.
        listed = discounted_reward(rewards=rewards, gamma=gamma)
        two = steps(listed, noisy_ring(noise="two values", sd=sd), **options)
        real = discounted_reward(between=between, levels=levels, gamma=gamma)
        uniform = steps(real, noisy_ring(sd=sd), **options)
        row(
            between,
            sd,
            gamma,
            epsilon,
            method,
            levels,
            f"{two:,}",
            f"{uniform:,}",
            f"{uniform / two:.2f}",
        )
