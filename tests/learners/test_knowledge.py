"""Options by which the user states what they know, and evidence against them."""

import contextlib
from fractions import Fraction

import pytest

import objectives
import type2
from learners import MDP, GridWorld, Simulator, learn
from tests.support import adversaries
from tests.support.envs import black_box, lake, reward
from type2 import Q

REACH = objectives.reach(gamma=0.9)
LAKE_OPTIMUM = 0.068891


def place(env, state):
    env.unwrapped.s = state


def test_a_deterministic_office_takes_few_steps_and_a_second_task_almost_none(fixtures):
    world = GridWorld.office()
    env, options = Simulator(world, world.label), {"epsilon": 0.005, "deterministic": True}
    coffee = objectives.load_reward_machine(fixtures / "coffee.txt", gamma=0.9)
    first = learn(coffee, env, seed=0, **options)
    assert first.within_epsilon
    assert first.lower <= Q(0.9) ** 14 <= first.upper
    assert first.samples <= 5000

    mail = objectives.RewardMachine([(0, 1, "e", 1), (0, 0, "!e", 0)], start=0, gamma=0.9)
    second = learn(mail, env, seed=0, experience=first.experience, **options)
    assert second.within_epsilon
    assert second.samples < learn(mail, env, seed=0, **options).samples / 2


@pytest.mark.parametrize(
    ("told", "listed"),
    [
        ({"max_outcomes": 3}, "at most 3 outcomes"),
        ({"min_probability": 0.33}, "at least 0.33"),
        ({"label_by_state": True}, "next state alone"),
        ({"set_state": place}, "after set_state"),
    ],
)
@pytest.mark.slow
def test_what_is_stated_is_listed_among_the_assumptions(told, listed):
    result = learn(REACH, Simulator(lake(), reward), epsilon=0.08, seed=0, **told)
    assert result.within_epsilon
    assert result.lower <= LAKE_OPTIMUM <= result.upper
    assert any(listed in assumption for assumption in result.assumptions)


@pytest.mark.parametrize(
    "told", [{"max_outcomes": 3}, {"min_probability": 0.33}, {"label_by_state": True}]
)
def test_knowledge_rules_out_a_goal_that_pays_for_ever(told):
    f, mdp = objectives.discounted_reward(gamma=0.99), MDP.from_gymnasium(lake(), reward)
    plain, informed = (
        [learn(f, mdp, epsilon=0.01, seed=k, max_samples=8000, **known).upper for k in range(4)]
        for known in ({}, told)
    )
    assert min(informed) >= 0.542026
    assert sum(informed) < sum(plain)


@pytest.mark.parametrize("limit", [1, 333])
def test_steps_in_place_are_counted(limit):
    env = Simulator(lake(), reward)
    result = learn(REACH, env, epsilon=0.01, seed=0, max_samples=limit, set_state=place)
    assert result.samples == result.experience.samples == limit


@pytest.mark.parametrize(
    ("label", "told", "message"),
    [
        (reward, {"deterministic": True}, "outcomes"),
        (reward, {"max_outcomes": 2}, "has had 3 outcomes"),
        (reward, {"min_probability": 0.4}, "has had 3 outcomes"),
        (lambda t: int(t.action == 9 or t.state == 14), {"label_by_state": True}, "the letters"),
        (reward, {"set_state": lambda env, state: None}, "differently after set_state"),
    ],
)
def test_evidence_against_what_was_stated_is_an_error(label, told, message):
    with pytest.raises(type2.AssumptionViolated, match=message):
        learn(REACH, Simulator(lake(), label), epsilon=0.001, seed=0, max_samples=10**5, **told)


def test_an_outcome_rarer_than_stated_is_an_error():
    problem = adversaries.rare_jackpot(Fraction(1, 5))
    with pytest.raises(type2.AssumptionViolated, match="well below min_probability"):
        learn(problem.objective(), problem.mdp(), epsilon=0.001, seed=0, min_probability=0.3)


@pytest.mark.parametrize(
    ("told", "message"),
    [
        ({"deterministic": "no"}, "True or False"),
        ({"max_outcomes": 0}, "max_outcomes"),
        ({"min_probability": 2}, "min_probability"),
        ({"set_state": True}, "give a function"),
        ({"set_state": place, "env": MDP.from_gymnasium(lake(), reward)}, "give True"),
        ({"deterministic": True, "method": "orlc"}, "ORLC cannot"),
    ],
)
def test_bad_options_are_explained(told, message):
    with pytest.raises(type2.InvalidInput, match=message):
        learn(**{"f": REACH, "env": Simulator(lake(), reward), "epsilon": 0.1} | told)


def test_a_stated_start_saves_the_resets():
    problem = adversaries.uncertain_start(Fraction(1))
    del problem.starts[1]
    problem.table[0]["go"] = [(1, *adversaries.LOST)]
    options = {"epsilon": 1e-4, "seed": 0, "deterministic": True}
    env = Simulator(black_box(problem), reward, actions=["go"])
    assert "max_starts=" in str(learn(problem.objective(), env, max_samples=10, **options))
    told = learn(problem.objective(), env, max_starts=1, **options)
    assert told.within_epsilon
    assert "max_starts=" not in str(told)
    assert problem.holds(told)


def test_more_starts_than_stated_is_an_error():
    problem = adversaries.uncertain_start(Fraction(1, 2))
    with pytest.raises(type2.AssumptionViolated, match="max_starts=1"):
        learn(problem.objective(), problem.mdp(), epsilon=0.01, seed=0, max_starts=1)


def test_resets_alone_cannot_outlast_max_samples():
    problem = adversaries.uncertain_start(Fraction(1, 2))
    options = {"epsilon": 1e-7, "max_samples": 50, "deterministic": True}
    result = learn(problem.objective(), problem.mdp(), seed=0, **options)
    assert "max_samples" in result.reason
    assert problem.holds(result)


@pytest.mark.parametrize("stated", [{"max_outcomes": 2}, {"min_probability": "1/100"}])
def test_results_of_the_label_that_are_one_letter_do_not_complete_a_pair(stated):
    rows = [("0.495", 0, frozenset()), ("0.495", 0, frozenset(["cloudy"])), ("0.01", 0, "goal")]
    mdp = MDP({0: {"wait": rows}}, start=0, label=lambda step: step.reward)
    f = objectives.discounted_ltl("F goal", gamma=0.99)
    uppers = []
    for seed in range(20):
        with contextlib.suppress(type2.AssumptionViolated):  # It has seen all three results.
            uppers.append(learn(f, mdp, epsilon=0.1, seed=seed, max_samples=40, **stated).upper)
    assert uppers
    assert min(uppers) >= 0.5025
