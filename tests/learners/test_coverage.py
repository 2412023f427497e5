"""The certificate against exact values, over many runs."""

import math
from fractions import Fraction

import pytest
from gymnasium.wrappers import TimeLimit
from scipy.stats import binom

import learners
import type2
from learners.learning import certified, events, value_bounds
from tests.support import adversaries, oracles
from tests.support.envs import black_box, reward


def outcome(problem, env, **options):
    """Whether the certificate failed, and whether the run was cut short."""
    try:
        result = learners.learn(problem.objective(), env, **options)
    except type2.AssumptionViolated:  # The bounds crossed.
        return True, False
    return not problem.holds(result), not result.within_epsilon


def allowed(runs, delta):
    return binom.ppf(0.999, runs, delta)


@pytest.mark.parametrize(("delta", "seeds"), [(0.1, range(400)), (0.5, range(400, 600))])
@pytest.mark.slow
def test_the_bounds_fail_no_more_often_than_delta_allows(delta, seeds):
    outcomes = []
    for seed in seeds:
        if seed % 10 == 9:
            problem = oracles.slow_chain(Fraction(1, 50 + seed), Fraction(49, 50))
        else:
            problem = oracles.random_problem(seed)
        env, limit = problem.mdp(), [30, 300, 3000, 200_000][seed % 4]
        if seed % 7 == 0 and limit <= 3000:
            env = learners.Simulator(black_box(problem), reward, actions=problem.table)
        options = {"epsilon": 0.1, "delta": delta, "seed": seed, "max_samples": limit}
        outcomes.append(outcome(problem, env, **options))
    failed, cut_short = map(sum, zip(*outcomes, strict=True))
    assert failed <= allowed(len(seeds), delta)
    assert len(seeds) / 10 < cut_short < 0.9 * len(seeds)


# Each with the part of delta that it leans on most.
ADVERSARIES = {
    "a rare jackpot": (adversaries.rare_jackpot(Fraction(1, 40)), "all_alike"),
    "a rare ruin": (adversaries.rare_ruin(Fraction(1, 40)), "all_alike"),
    "a leaky chain": (adversaries.leaky_chain(20, Fraction(1, 600)), "all_alike"),
    "a noisy chain": (adversaries.noisy_chain(6), "upper_table"),
    "one of many coins": (adversaries.one_of_many_coins(4), "upper_table"),
    "near ties": (adversaries.near_ties(12), "confidence_sets"),
    "one coin": (adversaries.near_ties(1), "evaluations"),
    "an uncertain start": (adversaries.uncertain_start(Fraction(1, 4)), "upper_table"),
}
RUNS = 40


def failures(problem, delta, runs=RUNS, **options):
    """A sole start is stated, so that no slack in the reset's bound hides a fault in the rest."""
    env = problem.mdp()
    stated = {"max_starts": 1} if len(problem.starts) == 1 else {}
    options = {"epsilon": 0.02, "max_samples": 1500} | stated | options
    return sum(outcome(problem, env, delta=delta, seed=seed, **options)[0] for seed in range(runs))


@pytest.mark.parametrize("delta", [0.1, 0.5])
@pytest.mark.parametrize("name", ADVERSARIES)
@pytest.mark.slow
def test_the_bounds_hold_on_problems_built_against_them(name, delta):
    assert failures(ADVERSARIES[name][0], delta) <= allowed(RUNS, delta)


@pytest.mark.parametrize("name", ADVERSARIES)
@pytest.mark.slow
def test_each_of_those_problems_catches_a_narrower_bound(monkeypatch, name):
    problem, part = ADVERSARIES[name]
    if part == "upper_table":
        parts = "by_state", "by_margin", "cap", "pool"

        def narrowed(*arguments):
            true = events.thresholds_of_bets(*arguments)
            return true._replace(**{name: getattr(true, name) / 100 for name in parts})

        monkeypatch.setattr(value_bounds, "thresholds_of_bets", narrowed)
    else:  # At delta 0.1, these leave next to no threshold.
        percent = {"all_alike": 990, "evaluations": 1490, "confidence_sets": 10**6}[part]

        def overspent(delta):
            true = events.events_for_one_objective(delta)
            return true._replace(**{part: math.log(100 / delta / percent)})

        monkeypatch.setattr(certified, "events_for_one_objective", overspent)
    epsilon = 0.3 if part == "evaluations" else 0.02
    runs = 3 * RUNS if name == "an uncertain start" else RUNS  # It fails only one time in three.
    assert failures(problem, 0.1, runs, epsilon=epsilon) > allowed(runs, 0.1)


@pytest.mark.parametrize(
    "told",
    [
        {"max_outcomes": 3},
        {"min_probability": "1/70"},
        {"set_state": True},
        {"max_starts": None},
        {"label_by_state": True},
    ],
    ids=lambda told: next(iter(told)),
)
@pytest.mark.slow
def test_the_bounds_hold_with_what_the_user_knows(told):
    failed = 0
    for seed in range(RUNS):
        problem = oracles.random_problem(seed)
        if "max_starts" in told:
            told = {"max_starts": len(problem.starts)}
        if "label_by_state" in told:
            for rows in (rows for actions in problem.table.values() for rows in actions.values()):
                rows[:] = [(p, state, int(state == 0), ends) for p, state, _, ends in rows]
        options = {"epsilon": 0.05, "delta": 0.02, "max_samples": [100, 5000][seed % 2]}
        failed += outcome(problem, problem.mdp(), seed=seed, **options, **told)[0]
    assert failed <= allowed(RUNS, 0.02)


@pytest.mark.parametrize("as_black_box", [False, True])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_jackpot_too_rare_to_have_been_seen_is_inside_the_bounds(as_black_box, sign):
    rare = Fraction(1, 10**6)
    table = {0: {"play": [(1 - rare, 0, 0, False), (rare, 0, 1, False)]}}
    problem = oracles.Problem(table, {0: 1}, oracles.discounted(Fraction(1, 2), (0, sign * 10**6)))
    env = problem.mdp()
    if as_black_box:
        env = learners.Simulator(black_box(problem), reward, actions=["play"])
    result = learners.learn(problem.objective(), env, epsilon=0.1, seed=0, max_samples=5000)
    assert problem.optimum() == 2 * sign
    assert problem.holds(result)
    assert 0 in (result.lower, result.upper)  # Neither would be, had the jackpot been seen.


def test_rollouts_under_a_time_limit_are_completed_from_below():
    for seed in range(10):
        problem = oracles.random_problem(seed)
        env = learners.Simulator(TimeLimit(black_box(problem), 3), reward, actions=problem.table)
        result = learners.learn(
            problem.objective(), env, epsilon=0.3, seed=seed, max_samples=20_000
        )
        assert problem.holds(result)
