"""``learn`` and ``evaluate`` on a log, against exact values."""

import json
import math
import random
from fractions import Fraction

import gymnasium
import numpy as np
import pytest

import learners
import objectives
import type2
from learners import Log, Policy
from learners.environments.rounding import RandomRounding
from learners.learning import confidence_sets
from tests.support import adversaries, oracles, structured
from tests.support.logs import BEHAVIOURS, episodes_of, log_of, reward, stubborn
from tests.support.oracles import Problem, fraction
from type2 import AssumptionViolated, InvalidInput, Q
from type2.levels import Levels

HALF = Fraction(1, 2)
PAID = objectives.discounted_reward(gamma=0.5)
FIRST = objectives.finite_horizon_reward(horizon=1)


def encloses(found, value):
    return fraction(found.lower) <= value <= fraction(found.upper)


def gap(found):
    return float(found.upper - found.lower)


def policies_for(problem, seed):
    """One of the state alone, and one that remembers the last letter."""
    rng = random.Random(seed)
    table = {(x, s): rng.choice([*rows]) for s, rows in problem.table.items() for x in range(3)}
    yield Policy.from_function(lambda state: table[0, state])
    yield Policy.from_function(
        lambda last, state: table[last, state], initial_memory=0, next_memory=lambda _, s, x: x
    )


def all_hold(seed, steps, delta):
    problem = oracles.random_problem(seed)
    options = {"states": None} if seed % 3 == 0 else {}
    log = log_of(problem, steps, seed, BEHAVIOURS[seed % len(BEHAVIOURS)], **options)
    f = problem.objective()
    result = learners.learn(f, log, epsilon=0.01, delta=delta)
    return problem.holds(result) and all(
        encloses(learners.evaluate(p, f, log, epsilon=0.01, delta=delta), problem.value_of(p))
        for p in (result.policy, *policies_for(problem, seed))
    )


def bandit(**chances):
    arms = {
        arm: [(p, "end", 1, True), (1 - p, "end", 0, True)]
        for arm, p in zip(chances, map(Fraction, chances.values()), strict=True)
    }
    return Problem({"s": arms}, {"s": Fraction(1)}, oracles.discounted(HALF))


@pytest.mark.parametrize("seed", range(1000, 1015))
def test_the_bounds_contain_the_truth(seed):
    assert all_hold(seed, [3, 100, 3000][seed % 3], delta=0.05)


@pytest.mark.slow
def test_they_do_on_200_logs_by_poor_and_changing_policies():
    assert [k for k in range(200) if not all_hold(k, [10, 100, 1000, 5000][k % 4], 0.05)] == []


def test_narrower_confidence_sets_would_be_noticed(monkeypatch):
    radii = confidence_sets.kl_radii
    monkeypatch.setattr(confidence_sets, "kl_radii", lambda *given: radii(*given) / 200)
    assert not all(all_hold(seed, 1000, 0.05) for seed in range(20))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_they_close_as_the_log_grows(seed):
    problem = oracles.random_problem(seed)
    f = problem.objective()
    policy, _ = policies_for(problem, seed)
    logs = [log_of(problem, steps, seed) for steps in (500, 5000, 50_000)]
    for solve in learners.learn, lambda *given, **more: learners.evaluate(policy, *given, **more):
        small, medium, large = (gap(solve(f, log, epsilon=1e-4)) for log in logs)
        assert large <= medium / 2 + 1e-4
        assert medium <= small / 1.5 + 1e-4


@pytest.mark.parametrize(
    "problem", [adversaries.rare_jackpot(Fraction(1, 40)), adversaries.leaky_chain(5, HALF**6)]
)
def test_what_the_log_has_not_shown_counts_against_both_bounds(problem):
    f = problem.objective()
    policy, _ = policies_for(problem, 0)
    for seed in range(8):
        log = log_of(problem, 40, seed)
        assert problem.holds(learners.learn(f, log, epsilon=0.01))
        assert encloses(learners.evaluate(policy, f, log, epsilon=0.01), problem.value_of(policy))


def test_a_state_that_the_policy_never_seemed_to_reach_still_counts():
    leak = Fraction(1, 300)
    table = {
        "poor": {
            "wait": [(1 - leak, "poor", 0, False), (leak, "rich", 0, False)],
            "go": [(1, "rich", 0, False)],
        },
        "rich": {"wait": [(1, "rich", 1, False)]},
    }
    problem = Problem(table, {"poor": Fraction(1)}, oracles.discounted(Fraction(99, 100)))
    episodes = [[("poor", "wait", 0, "poor", False)] * 100, [("poor", "go", 0, "rich", False)]]
    log = Log(episodes * 3, reward, states=2, actions=table)
    plain = Policy.from_function(lambda state: "wait")
    opaque = Policy.from_function(lambda *_: "wait", initial_memory=0, next_memory=lambda *_: 0)
    for wait in plain, opaque:
        found = learners.evaluate(wait, problem.objective(), log, epsilon=1)
        assert encloses(found, problem.value_of(wait))


def test_an_objective_may_be_tailored_to_the_log():
    faces = range(60)
    rng = random.Random(0)
    throws = [rng.choice(faces) for _ in range(6000)]
    log = Log([[(0, "throw", face, 1, True)] for face in throws], reward, states=2)
    rare = {face for face in faces if throws.count(face) < 100}
    f = type2.recurrence(alphabet=faces, start=0)(lambda _, x: (int(x in rare), 0, 0))
    result = learners.learn(f, log, epsilon=0.01)
    assert encloses(result, Fraction(len(rare), 60))
    assert (result.method, result.samples) == ("uniform", 6000)
    assert not any("not tailored" in text for text in result.assumptions)


def test_the_policy_is_the_best_that_is_certified_and_the_result_names_what_is_lacking():
    episodes = [*episodes_of(bandit(known="0.6"), 3000, 0), [("s", "lucky", 1, "end", True)]]
    log = Log(episodes, reward, states=2, actions=["lucky", "new", "known"])
    result = learners.learn(FIRST, log, epsilon=0.1)
    assert result.policy.action(0, "s") == "known"
    assert 0.5 < result.lower < 0.6 < 1 <= result.upper
    needs = {(need.state, need.action, need.visits) for need in result.needs_data[:2]}
    assert needs == {("s", "lucky", 1), ("s", "new", 0)}
    assert "action 'new' in state 's' (never taken)" in str(result)
    assert json.loads(json.dumps(result.to_dict()))["needs_data"][0]["state"] == "s"


def test_adding_the_steps_that_are_asked_for_certifies():
    problem = bandit(a="0.2", b="0.7", c="0.1")
    episodes = list(episodes_of(problem, 50, 0, stubborn))
    for seed in range(1, 12):
        result = learners.learn(FIRST, Log(episodes, reward, actions="abc"), epsilon=0.3)
        if result.within_epsilon:
            break
        arm = next(need.action for need in result.needs_data if need.action)
        episodes += episodes_of(bandit(**{arm: problem.table["s"][arm][0][0]}), 500, seed)
    assert result.within_epsilon
    assert problem.holds(result)


def test_the_default_actions_are_those_of_the_log_and_the_result_says_so():
    log = log_of(bandit(good="0.9", poor="0.1"), 2000, 0, stubborn, actions=None)
    result = learners.learn(FIRST, log, epsilon=0.2)
    assert result.within_epsilon
    listed = log_of(bandit(good="0.9", poor="0.1"), 2000, 0, stubborn, actions=["poor"])
    assert result.lower < learners.learn(FIRST, listed, epsilon=0.2).lower  # Lemma 25's price.
    assert "optimum is over the 1 action that the log shows, ['poor']" in str(result)
    assert any("1 action that the log shows" in text for text in result.assumptions)
    found = learners.evaluate(Policy.from_function(lambda _: "good"), FIRST, log, epsilon=0.2)
    assert found.lower <= 0 < 1 <= found.upper
    assert found.needs_data[0][:3] == ("s", "good", 0)


def test_an_action_outside_those_listed_is_refused():
    log = log_of(bandit(a="0.5"), 10, 0)
    with pytest.raises(InvalidInput, match="takes the action 'b' in state 's'"):
        learners.evaluate(Policy.from_function(lambda _: "b"), FIRST, log, epsilon=0.2)


def test_evaluating_the_learnt_policy_gives_its_lower_bound():
    problem = oracles.random_problem(5)
    log, f = log_of(problem, 3000, 0), problem.objective()
    result = learners.learn(f, log, epsilon=0.01)
    found = learners.evaluate(result.policy, f, log, epsilon=0.01)
    assert abs(found.lower - result.lower) < gap(result) / 10
    assert found.upper <= result.upper + gap(result) / 10


def test_a_policy_with_a_clock_is_followed_as_far_as_fits(monkeypatch):
    monkeypatch.setattr("learners.evaluation.logged_chain._MOST_NODES", 2)
    log = Log([[(0, a, a, 0, False)] * 300 for a in (0, 1)] * 20, reward, states=1)
    late = Policy.from_function(
        lambda t, _: int(t > 5), initial_memory=0, next_memory=lambda t, *_: t + 1
    )
    found = learners.evaluate(late, PAID, log, epsilon=0.01)
    assert encloses(found, Fraction(1, 32))
    assert "followed through 4 pairs" in str(found)


def test_a_random_policy_is_refused_unless_it_is_a_mixture():
    problem = bandit(a="0.9", b="0.1")
    log = log_of(problem, 4000, 0)
    with pytest.raises(AssumptionViolated, match="Asked again"):
        learners.evaluate(Policy.from_function(lambda _: random.choice("ab")), PAID, log, epsilon=1)
    mixture = learners.plan(PAID, problem.mdp(), epsilon=1e-6, subject_to=[PAID <= 0.5]).policy
    found = learners.evaluate(mixture, PAID, log, epsilon=0.25)
    assert len(mixture.mixture) == 2
    assert encloses(found, HALF)
    assert found.within_epsilon


def test_a_policy_may_read_names_that_the_objective_does_not():
    """A hint says which door pays. Merged for the objective, the two hints would be one."""
    table = {"hall": {"look": [(HALF, "doors", 1), (HALF, "doors", 2)]}}
    table["doors"] = {"left": [(1, "end", 3, True)], "right": [(1, "end", 0, True)]}
    names = [set(), {"l"}, {"r"}, {"win"}]
    mdp = learners.MDP(table, start="hall", label=lambda step: names[step.reward])
    table["hall"]["look"] = [(*row, False) for row in table["hall"]["look"]]
    log = Log(episodes_of(Problem(table, {"hall": 1}, {}), 20_000, 0), mdp.label, states=3)
    obeying = objectives.discounted_ltl("(l & X win) | (r & X !win)", gamma=0.9)
    stored = learners.plan(obeying, mdp, epsilon=1e-6).policy
    written = Policy.from_function(
        lambda hint, state: "look" if state == "hall" else "left" if "l" in hint else "right",
        initial_memory=frozenset(),
        next_memory=lambda _, state, letter: letter,
    )
    f = objectives.discounted_ltl("F win", gamma=0.9)
    for policy in stored, written:
        found = learners.evaluate(policy, f, log, epsilon=0.25)
        assert encloses(found, Fraction(9, 20))
        assert found.within_epsilon


def test_what_is_stated_is_used_and_checked():
    episodes = [[(0, "go", 0, 1, False), (1, "go", 1, 2, True)]]
    stated = {"epsilon": 1e-6, "deterministic": True, "max_starts": 1}
    result = learners.learn(PAID, Log(episodes, reward), **stated)
    assert result.within_epsilon
    assert encloses(result, HALF)
    assert gap(learners.learn(PAID, Log(episodes, reward), epsilon=1e-6)) > 1
    with pytest.raises(AssumptionViolated, match="has had 2 outcomes"):
        learners.learn(PAID, Log([*episodes, [(0, "go", 1, 1, False)]], reward), **stated)


def test_minimising():
    result = learners.learn(
        objectives.minimize(FIRST), log_of(bandit(a="0.8", b="0.3"), 5000, 0), epsilon=0.2
    )
    assert result.policy.action(0, "s") == "b"
    assert encloses(result, Fraction(3, 10))
    assert result.within_epsilon


def named(step):
    return {"goal"} if step.reward else set()


@pytest.mark.slow
def test_a_probability_closes_with_a_least_probability_and_holds_without():
    table = {0: {"wait": [(1, 0, 0, False)], "try": [(HALF, 1, 1, True), (HALF, 2, 0, True)]}}
    log = Log(episodes_of(Problem(table, {0: 1}, {}), 10_000, 0), named, states=3)
    f = objectives.probability("F goal")
    told = learners.learn(f, log, epsilon=0.2, min_probability=0.1)
    untold = learners.learn(f, log, epsilon=0.2)
    found = learners.evaluate(told.policy, f, log, epsilon=0.2)
    assert all(encloses(each, HALF) and each.lower > 0.4 for each in (told, untold, found))
    assert [each.within_epsilon for each in (told, untold, found)] == [True, False, True]
    assert "min_probability=" in untold.reason


@pytest.mark.slow
def test_an_objective_on_demand():
    @type2.program(alphabet=[0, 1])
    def f(w, n):
        return math.sqrt(sum(0.8**k * w[k] for k in range(30)))

    problem = oracles.horizon_three()
    truth = learners.plan(f, problem.mdp(), epsilon=0.01)
    log = log_of(problem, 100_000, 0)
    result = learners.learn(f, log, epsilon=0.3)
    stay = Policy.from_function(lambda state: "stay")
    value = learners.evaluate(stay, f, problem.mdp(), epsilon=0.01)
    for found, exact in (result, truth), (learners.evaluate(stay, f, log, epsilon=0.3), value):
        assert found.lower <= exact.lower <= exact.upper <= found.upper
        assert found.within_epsilon


def noisy(steps, kind=float):
    noise = np.random.default_rng(0).random(steps)
    return ([(0, k % 2, kind(u / 2 + k % 2 / 4), 1, True)] for k, u in enumerate(noise))


@pytest.mark.parametrize("kind", [float, np.float32])
def test_real_rewards_are_kept_as_numbers_and_rounded_for_the_objective(kind):
    log = Log(noisy(20_000, kind), reward, states=2)
    f = objectives.finite_horizon_reward(between=(0, 1), horizon=1)
    result = learners.learn(f, log, epsilon=0.1)
    assert len(log.logged.counts) < 5000
    assert result.samples == result.experience.samples == log.experience.samples == 20_000
    assert encloses(result, HALF)
    assert result.within_epsilon
    found = learners.evaluate(Policy.from_function(lambda _: 0), f, log, epsilon=0.1)
    assert encloses(found, Fraction(1, 4))
    with pytest.raises(InvalidInput, match="between="):
        learners.learn(FIRST, log, epsilon=0.1)
    with pytest.raises(InvalidInput, match="is outside"):
        learners.learn(objectives.discounted_reward(between=(0, 0.7), gamma=0.5), log, epsilon=1)
    counting = Policy.from_function(
        lambda *_: 0, initial_memory=0, next_memory=lambda _, state, paid: paid > 0.3
    )
    with pytest.raises(InvalidInput, match="memory depends on the rewards"):
        learners.evaluate(counting, f, log, epsilon=0.1)


@pytest.mark.parametrize(("low", "size"), [(-1, 40_000), (2**44, 2000)])  # Floats decide, or not.
def test_rounding_many_floats_at_once_has_no_bias(low, size):
    levels = Levels(Q(low), Q(low + 10), 21)
    rewards = np.repeat([low + 0.125, low + 10, 0], size)
    counts = RandomRounding(levels, 0).of_floats(rewards)
    assert counts[0] + counts[1] == counts[levels.count - 1] == counts[levels.neutral] == size
    assert abs(counts[1] - size / 4) < 2 * math.sqrt(size)


def test_the_ends_that_a_policy_never_comes_to_keep_their_value():
    table = {
        0: {"stay": [(HALF, 0, 0, False), (HALF, "won", 1, True)], "go": [(1, "lost", 0, True)]}
    }
    log = log_of(Problem(table, {0: Fraction(1)}, {}), 2000, 0)
    f = objectives.finite_horizon_reward(horizon=100)
    found = learners.evaluate(Policy.from_function(lambda _: "stay"), f, log, epsilon=0.5)
    assert encloses(found, 1 - HALF**100)
    assert found.within_epsilon


@pytest.mark.slow
def test_a_policy_may_tell_apart_letters_that_an_objective_of_many_names_merges():
    names = [f"n{k}" for k in range(12)]
    table = {"hall": {"look": [(HALF, "doors", 1, False), (HALF, "doors", 2, False)]}}
    table["doors"] = {"left": [(1, "end", 3, True)], "right": [(1, "end", 0, True)]}
    letters = [set(), {"n0"}, {"n1"}, set(names)]
    mdp = learners.MDP(table, start="hall", label=lambda step: letters[step.reward])
    log = Log(episodes_of(Problem(table, {"hall": 1}, {}), 100_000, 0), mdp.label, states=3)
    obeying = objectives.discounted_ltl("(n0 & X n2) | (n1 & X !n2)", gamma=0.9)
    policy = learners.plan(obeying, mdp, epsilon=1e-6).policy
    f = objectives.discounted_ltl(f"F ({' & '.join(names)})", gamma=0.9)
    assert encloses(learners.evaluate(policy, f, log, epsilon=0.25), Fraction(9, 20))


@pytest.mark.parametrize("between", [None, (-1, 1)])
def test_a_structure_bounds_actions_that_the_log_never_takes(between):
    task, structure = structured.inventory(cap=6, most=3)
    problem = Problem(task.env.P, {0: 1}, {})
    episodes = list(episodes_of(problem, 20_000, 0, stubborn, longest=5))
    letters = {"between": between} if between else {"rewards": task.f.alphabet.letters}
    f = objectives.discounted_reward(gamma=0.5, **letters)
    mdp = learners.MDP.from_gymnasium(task.env, reward)
    log = Log(episodes, reward, states=7, actions=4, structure=structure)
    result = learners.learn(f, log, epsilon=0.05)
    policy = Policy.from_function(lambda stock: 1)
    for found, exact in [
        (result, learners.plan(f, mdp, epsilon=1e-9)),
        (result, learners.evaluate(result.policy, f, mdp, epsilon=1e-9)),
        tuple(learners.evaluate(policy, f, env, epsilon=0.05) for env in (log, mdp)),
    ]:
        assert found.lower <= exact.upper
        assert exact.lower <= found.upper
        assert found.within_epsilon
        assert any("structure is true" in text for text in found.assumptions)
    assert gap(learners.learn(f, Log(episodes, reward, states=7, actions=4), epsilon=0.05)) > 0.2
    wrong = Log([[(0, 0, 0, 6, False)]], reward, actions=4, structure=structure)
    with pytest.raises(AssumptionViolated, match="not on its list"):
        learners.evaluate(policy, f, wrong, epsilon=1)


STEP = 0, "a", 0, 1, False


@pytest.mark.parametrize(
    ("episodes", "options", "message"),
    [
        ([], {}, "no steps"),
        ("steps.csv", {}, "from_csv"),
        ([STEP], {}, r"episodes\[0\]\[0\]: 0 is not a step"),
        ([[STEP[:4]]], {}, "is not a step"),
        ([[(0, "a", 0, 1, "False")]], {}, "True or False"),
        ([[], [STEP, STEP]], {}, r"episodes\[1\]\[1\]: The state is 0, but .* next_state 1"),
        ([[(0, "a", 0, 1, True), (1, "a", 0, 1, True)]], {}, "goes on after"),
        ([[STEP], [(0, "a", 0, 1, True)]], {}, "Some episodes end in state 1"),
        ([[STEP]], {"states": 1}, "more than 1 states"),
        ([[STEP]], {"states": [0, 2]}, "1 is not among states="),
        ([[STEP]], {"actions": 2}, "'a' is not among"),
        ([[(bytearray(), "a", 0, 1, False)]], {}, "not hashable"),
    ],
)
def test_a_bad_log_is_refused(episodes, options, message):
    with pytest.raises(type2.Error, match=message):
        Log(episodes, reward, **options)


def test_what_needs_steps_or_a_model_refuses_a_log(tmp_path):
    log = Log([[STEP]], reward)
    policy = Policy.from_function(lambda _: "a")
    for use, message in [
        (log.reset, "cannot be stepped"),
        (lambda: learners.Simulator(log, reward), "cannot be stepped"),
        (lambda: learners.ObjectiveWrapper(log, PAID, reward, epsilon=1), "cannot be stepped"),
        (lambda: learners.learn(PAID, log, epsilon=1, method="orlc"), "cannot be stepped"),
        (lambda: learners.learn(PAID, log, epsilon=1, checkpoint=tmp_path / "c"), "checkpoint="),
        (lambda: learners.learn(PAID, log, epsilon=1, experience=log), "experience="),
        (lambda: learners.plan(PAID, log, epsilon=1), "or use learn"),
        (lambda: learners.evaluate(policy, objectives.cvar(PAID, 0.1), log, epsilon=1), "A log"),
    ]:
        with pytest.raises(InvalidInput, match=message):
            use()


def test_evidence_against_the_assumptions_is_found():
    assert "3,000 steps" in str(learners.check_env(log_of(oracles.horizon_three(), 3000, 0), PAID))
    timed = [[(0, "a", 0, 0, False)] * 9 + [(0, "a", 0, "end", True)]] * 200
    with pytest.raises(AssumptionViolated, match="time limit"):
        learners.learn(PAID, Log(timed, reward), epsilon=1)
    rng = random.Random(0)
    moody = ([(0, "a", rng.randrange(2), 0, False)] * 10 for _ in range(100))
    with pytest.raises(AssumptionViolated, match="the step before"):
        learners.check_env(Log(moody, reward))


@pytest.mark.parametrize("black_box", [False, True])
def test_a_log_starts_an_online_run(black_box, tmp_path):
    problem = oracles.horizon_three()
    env = problem.mdp().as_black_box() if black_box else problem.mdp()
    log = log_of(problem, 20_000, 0, actions=None, states=None)
    log.experience.save(tmp_path / "saved")
    options = {"epsilon": 0.15, "seed": 0}
    alone = learners.learn(problem.objective(), env, **options)
    for experience in log, log.experience, learners.Experience.load(tmp_path / "saved"):
        result = learners.learn(problem.objective(), env, experience=experience, **options)
        assert problem.holds(result)
        assert result.within_epsilon
        assert result.samples < alone.samples
        assert result.experience.samples == 20_000 + result.samples
        assert any("chose the log's actions" in text for text in result.assumptions)
    options |= {"experience": log, "checkpoint": tmp_path / "c", "epsilon": 1e-3, "max_samples": 50}
    runs = [learners.learn(problem.objective(), env, **options) for _ in range(2)]
    assert [run.experience.samples for run in runs] == [20_050, 20_100]


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (("0", 1, 0, "4", False), "the state '0'"),
        ((0, "down", 0, 4, False), "the action 'down'"),
        ((0, 1, 1, 4, False), "label gives"),
    ],
)
def test_a_log_from_elsewhere_starts_none(step, message):
    lake = learners.Simulator(gymnasium.make("FrozenLake-v1"), lambda t: t.next_state == 15)
    with pytest.raises(InvalidInput, match=message):
        learners.learn(PAID, lake, epsilon=0.1, experience=Log([[step]], reward))


def test_noisy_rewards_lead_to_fewer_levels():
    rng = random.Random(0)
    log = Log([[(0, 0, rng.random(), 0, False) for _ in range(1000)]], reward, states=1)
    noisy = [objectives.discounted_reward(between=(0, 1), levels=k, gamma=0.5) for k in (41, 3)]
    many, few = (learners.learn(f, log, epsilon=0.01) for f in noisy)
    assert "levels=" in many.reason
    assert "levels=" not in few.reason
    assert few.upper - few.lower < many.upper - many.lower
