"""``between=``: any reward in a range (Lemma 26)."""

import json
import math
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import learners
import objectives
import type2
from learners.environments.rounding import RandomRounding
from objectives import discounted_reward, finite_horizon_reward
from tests.support.real_rewards import NoisyRing, best_value, noisy_ring, random_table
from type2 import InvalidInput, Q, Stream
from type2.cli import application

FIXTURES = Path(__file__).parents[1] / "fixtures"
RANGE = (-1, 2)
HALVING = [Fraction(1, 2**k) for k in range(70)]
COARSE = discounted_reward(between=RANGE, levels=21, gamma=0.5)  # They are 0.15 apart.
CUT = Fraction(1, 2**60)  # More than the oracle leaves out.


def model(table, **options):
    return learners.MDP(table, start=0, label=lambda step: step.reward, **options)


def paying(reward):
    return model({0: {"go": [(1, 0, reward)]}})


def holds(result, truth):
    return result.within_epsilon and result.lower - CUT <= truth <= result.upper + CUT


def linear_objectives():
    """Each with the weight of each step's reward, and a constant."""
    f = discounted_reward(between=RANGE, gamma=0.5)
    g = finite_horizon_reward(between=RANGE, horizon=3)
    h = discounted_reward(between=RANGE, gamma=0.25)
    yield f, HALVING, 0
    yield g, [1, 1, 1], 0
    yield 3 * f - g + 1, [3 * w - (k < 3) for k, w in enumerate(HALVING)], 1
    yield f / 4 - h, [w / 4 - w * w for w in HALVING], 0


@pytest.mark.parametrize("tail", [0, 0.123])
@pytest.mark.parametrize("seed", range(3))
def test_planning_and_evaluating_are_exact(seed, tail):
    table = random_table(seed)
    mdp = model(table, after_end=tail)
    odd = learners.Policy.from_function(lambda state: state % 2)
    for f, weights, constant in linear_objectives():
        optimum = best_value(table, weights, tail) + constant
        result = learners.plan(f, mdp, epsilon=1e-7)
        assert holds(result, optimum)
        assert learners.evaluate(result.policy, f, mdp, epsilon=1e-7).upper >= result.lower
        value = best_value(table, weights, tail, lambda state: state % 2) + constant
        assert holds(learners.evaluate(odd, f, mdp, epsilon=1e-7), value)
        least = constant - best_value(table, [-w for w in weights], tail)
        assert holds(learners.plan(objectives.minimize(f), mdp, epsilon=1e-7), least)


def test_planning_goes_below_the_precision_of_floats():
    f = discounted_reward(between=RANGE, gamma=0.5)
    assert holds(learners.plan(f, paying(0.123), epsilon=1e-17), Fraction(246, 1000))
    ending = model({0: {"go": [(1, 1, 0.123, True)]}}, after_end=0.123)
    result = learners.plan(f, ending, epsilon=1e-17)
    assert result.lower <= Fraction(246, 1000) <= result.upper < result.lower + 1e-12


def test_a_constraint_reads_real_rewards():
    mdp = model({0: {"low": [(1, 0, 0.11)], "high": [(1, 0, 0.93)]}})
    f = finite_horizon_reward(between=RANGE, horizon=2)
    first = finite_horizon_reward(between=(0, 1), horizon=1)
    result = learners.plan(f, mdp, epsilon=1e-6, subject_to=[first <= 0.5])
    assert holds(result, Fraction(143, 100))


@pytest.mark.parametrize(
    "reward",
    [0.1 + 0.2, np.float32(0.37), np.float16(0.37), np.int8(-1), Fraction(1, 3), Decimal("1.99")],
    ids=repr,
)
def test_any_kind_of_number_is_read_exactly(reward):
    exact = Fraction(str(reward))
    for f, weights, constant in linear_objectives():
        truth = exact * sum(weights) + constant
        assert abs(f.approx(Stream.lasso([], [reward]), 40) - truth) <= 2**-39
        assert abs(f.automaton(2**-40).value([reward], [reward]) - truth) <= 2**-39
        assert abs(type2.expectation(f, {reward: 1}).approx(30) - truth) <= 2**-29
        assert holds(learners.plan(f, paying(reward), epsilon=1e-9), truth)


def test_an_irrational_scale_is_linear_too():
    f = finite_horizon_reward(between=RANGE, horizon=2) * type2.sqrt(2)
    result = learners.plan(f, paying(0.123), epsilon=1e-6)
    assert result.lower <= 0.246 * math.sqrt(2) <= result.upper


@pytest.mark.parametrize("reward", [0.013, -0.999, Fraction(1, 3), 1.9999, 0.5, 0])
def test_random_rounding_has_no_bias(reward):
    rounding = RandomRounding(COARSE.alphabet, seed=0)
    counts = Counter(rounding(reward) for _ in range(10_000))
    assert len(counts) <= 2
    assert all(abs(level - Q(reward)) < 0.15 for level in counts)
    mean = sum(level * count for level, count in counts.items()) / 10_000
    assert abs(mean - Q(reward)) < 4 * 0.075 / 100


@pytest.mark.parametrize("as_black_box", [False, True])
@pytest.mark.parametrize(
    "stated",
    [{}, {"deterministic": True}, {"min_probability": 1}, {"label_by_state": True}],
    ids=str,
)
def test_a_sure_reward_between_levels_is_learnt(stated, as_black_box):
    """Its nearest level is 0.05, which alone would pass for the one outcome."""
    env = paying(0.09).as_black_box() if as_black_box else paying(0.09)
    result = learners.learn(COARSE, env, epsilon=0.03, delta=1e-4, seed=0, **stated)
    assert holds(result, Fraction(18, 100))
    assert all(f"did not use {name}=" in " ".join(result.notes) for name in stated)


@pytest.mark.parametrize("method", ["certified", "uniform"])
def test_learning_with_a_tail_between_levels(method):
    table = random_table(1)
    env = model(table, after_end=0.123).as_black_box()
    f = discounted_reward(between=RANGE, gamma=0.5)
    result = learners.learn(f, env, epsilon=0.4, delta=1e-4, seed=0, method=method)
    assert holds(result, best_value(table, HALVING, 0.123))
    odd = learners.Policy.from_function(lambda state: state % 2)
    value = best_value(table, HALVING, 0.123, lambda state: state % 2)
    assert holds(learners.evaluate(odd, f, env, epsilon=0.2, delta=1e-4, seed=0), value)


def test_a_policy_that_is_evaluated_sees_the_exact_reward():
    mdp = model({0: {"first": [(1, 0, 0.123)], "same": [(1, 0, 1.01)], "other": [(1, 0, -1)]}})
    policy = learners.Policy.from_function(
        lambda last, state: {None: "first", 0.123: "same"}.get(last, "other"),
        next_memory=lambda last, state, reward: reward,
    )
    f = finite_horizon_reward(between=RANGE, horizon=2)
    for env in mdp, mdp.as_black_box():
        assert holds(learners.evaluate(policy, f, env, epsilon=0.02, seed=0), Fraction(1133, 1000))


def test_noise_is_learnt_repeatably_in_a_small_index_and_saved(tmp_path):
    f = discounted_reward(between=(0, 1), gamma=0.5)
    result, again = (learners.learn(f, noisy_ring(), epsilon=0.1, seed=0) for _ in range(2))
    assert holds(result, NoisyRing.optimum(0.5))
    assert result.history == again.history
    result.experience.save(tmp_path / "experience.json")
    result.policy.save(tmp_path / "policy.json")
    saved = json.loads((tmp_path / "experience.json").read_text())
    assert len(saved["content"]["outcomes"]) <= 1 + 12 * 23 < result.samples / 2

    policy = learners.Policy.load(tmp_path / "policy.json")
    assert policy.next_memory(0, 0, np.float32(0.123)) == result.policy.next_memory(0, 0, 0.77)
    with pytest.raises(InvalidInput, match=r"outside between=\(0, 1\)"):
        policy.next_memory(0, 0, 1.5)
    assert learners.evaluate(policy, f, noisy_ring(), epsilon=0.1, seed=0).upper >= result.lower

    experience = learners.Experience.load(tmp_path / "experience.json")
    longer = finite_horizon_reward(between=(0, 1), horizon=3)
    more = learners.learn(longer, noisy_ring(), epsilon=0.01, max_samples=50, experience=experience)
    assert more.experience.samples == result.samples + 50
    doubled = learners.Simulator(NoisyRing(), lambda step: 2 * step.reward)
    with pytest.raises(InvalidInput, match="another label"):
        learners.learn(f, doubled, epsilon=0.1, experience=experience)


@pytest.mark.parametrize("method", ["certified", "uniform"])
def test_a_structure_may_list_real_rewards(method):
    table = random_table(1)
    mdp = model(table)

    class Steps(learners.Environment):
        state_count = 4
        reset = mdp.reset
        step = mdp.step
        actions = mdp.actions

    def structure(state, action):
        return "die", [row[1:] for row in table[state][action]]

    env = Steps(lambda step: step.reward, 0.123, structure=structure)
    f = discounted_reward(between=RANGE, gamma=0.5)
    result = learners.learn(f, env, epsilon=0.2, delta=1e-4, seed=0, method=method)
    assert holds(result, best_value(table, HALVING, 0.123))
    assert result.policy.next_memory(0, 0, 0.777) == 0
    assert learners.learn(f, env, epsilon=0.5, experience=result.experience).samples == 0


def test_workers_round_too():
    f = discounted_reward(between=(0, 1), gamma=0.5)
    with ThreadPoolExecutor(2) as pool:
        result = learners.learn(f, noisy_ring, epsilon=0.1, seed=0, executor=pool, workers=2)
    assert holds(result, NoisyRing.optimum(0.5))


@pytest.mark.parametrize("as_black_box", [False, True])
def test_exact_experience_can_be_rounded_and_not_the_reverse(as_black_box, tmp_path):
    mdp = model({0: {"go": [(0.5, 0, 0.09), (0.25, 0, 0.11), (0.25, 0, 2)]}})
    env = mdp.as_black_box() if as_black_box else mdp
    listed = discounted_reward(rewards=[0.09, 0.11, 2], gamma=0.5)
    f = discounted_reward(between=RANGE, gamma=0.5)
    exact = learners.learn(listed, env, epsilon=1e-3, max_samples=5000, seed=0).experience
    result = learners.learn(f, env, epsilon=0.7, max_samples=0, seed=0, experience=exact)
    assert result.experience.samples == 5000
    assert holds(result, Fraction(1145, 1000))

    result.experience.save(tmp_path / "experience.json")
    rounded = learners.Experience.load(tmp_path / "experience.json")
    assert learners.learn(f, env, epsilon=0.7, experience=rounded).samples == 0
    estimate = learners.plan(f, rounded.to_mdp(), epsilon=0.01)
    assert abs(estimate.lower - 1.145) < 0.1
    assert "rounded at random" in str(estimate)
    on_its_levels = objectives.maximum_reward(rewards=f.alphabet.letters, gamma=0.5)
    for other in listed, on_its_levels, COARSE, discounted_reward(between=(-1, 5), gamma=0.5):
        with pytest.raises(InvalidInput, match=r"rounded at random for between=\(-1, 2\)"):
            learners.learn(other, env, epsilon=0.4, experience=rounded)


def test_counts_are_rounded_with_no_bias():
    index = paying(0.09).index
    rounding = RandomRounding(COARSE.alphabet, seed=0)
    rounded, (starts, *counts) = rounding.of_counts(index, [7, 10**12])
    assert (starts, sum(counts)) == (7, 10**12)
    _, below, above = (outcome.letter for outcome in rounded.outcomes)
    assert abs((below * counts[0] + above * counts[1]) / 10**12 - 0.09) < 3e-7


def test_the_wrapper_pays_the_reward_itself():
    f = discounted_reward(between=(0, 1), gamma=0.9)
    plain = NoisyRing()
    wrapped = learners.ObjectiveWrapper(NoisyRing(), f, lambda step: step.reward, epsilon=0.01)
    plain.reset(seed=0)
    wrapped.reset(seed=0)
    assert [wrapped.step(1)[1] for _ in range(50)] == [plain.step(1)[1] for _ in range(50)]
    assert wrapped.policy(lambda observation: 1).next_memory(0, 0, 0.123) == 0


def test_check_env_rounds_as_learn_does():
    assert not learners.check_env(noisy_ring(), discounted_reward(between=(0, 1), gamma=0.9)).notes
    with pytest.raises(InvalidInput, match="outside"):
        learners.check_env(noisy_ring(), discounted_reward(between=(0, 0.5), gamma=0.9))


@pytest.mark.parametrize(
    "operation",
    [
        lambda f: f * f,
        lambda f: f**2,
        lambda f: abs(f),
        lambda f: type2.minimum(f, 1),
        lambda f: type2.exp(2 * f + 1),
        lambda f: f.map(lambda x: x, lipschitz=1),
        lambda f: objectives.cvar(f, 0.5),
        lambda f: objectives.cvar(objectives.minimize(f + f), 0.5),
        lambda f: objectives.reach(gamma=0.5).on(lambda x: x > 0, alphabet=f.alphabet),
        lambda f: type2.program(alphabet=f.alphabet)(lambda w, n: w[0] ** 2),
        lambda f: type2.recurrence(alphabet=f.alphabet, start=0)(lambda s, x: (x * x, 0, s)),
        lambda f: type2.Automaton.from_rows(
            f.alphabet, [[(1, x > 0 and 0.5, 0) for x in f.alphabet]]
        ),
    ],
)
def test_what_is_not_linear_is_refused(operation):
    with pytest.raises(InvalidInput, match=r"not linear in the rewards.* rewards="):
        operation(discounted_reward(between=RANGE, gamma=0.5))


def test_sums_need_one_range_and_orlc_none():
    f = discounted_reward(between=RANGE, gamma=0.5)
    on_its_levels = objectives.maximum_reward(rewards=f.alphabet.letters, gamma=0.5)
    for g in on_its_levels, COARSE, discounted_reward(between=(0, 1), gamma=0.5):
        for one, other in (f, g), (g, f):
            with pytest.raises(InvalidInput, match="the same between="):
                one + other
    with pytest.raises(InvalidInput, match="ORLC"):
        learners.learn(f, paying(0.123), epsilon=1, method="orlc")


@pytest.mark.parametrize(
    ("reward", "message"),
    [
        (2.0000000000000004, r"2.0000000000000004 is outside between=\(-1, 2\)"),
        (math.nan, "nan is not a finite number"),
        (np.float32("-inf"), "-inf is not a finite number"),
        (np.array([0.5, 1]), "not a number.* take one entry"),
        ("0.5", "not a number"),
    ],
)
def test_a_bad_reward_is_named(reward, message):
    f = discounted_reward(between=RANGE, gamma=0.5)
    mdp = paying(reward)
    go = learners.Policy.from_function(lambda state: "go")
    for attempt in (
        lambda: f(Stream.lasso([], [reward])).approx(5),
        lambda: (f + f)(Stream.lasso([], [reward])).approx(5),
        lambda: learners.plan(f, mdp, epsilon=0.1),
        lambda: learners.learn(f, mdp, epsilon=0.1),
        lambda: learners.learn(f, mdp.as_black_box(), epsilon=0.1),
        lambda: learners.evaluate(go, f, mdp, epsilon=0.1),
        lambda: learners.evaluate(go, f, mdp.as_black_box(), epsilon=0.1),
    ):
        with pytest.raises(InvalidInput, match=message):
            attempt()


@pytest.mark.parametrize(
    "between", [1, (1,), (0, 1, 2), "01", {0, 1}, (2, 1), (0, math.inf)], ids=str
)
def test_a_bad_range_is_named(between):
    with pytest.raises(InvalidInput, match="between"):
        finite_horizon_reward(between=between, horizon=2)


@pytest.mark.parametrize(
    "options", [{"levels": 5}, *({"between": RANGE, "levels": n} for n in (1, 2.5, 10**9))], ids=str
)
def test_a_bad_number_of_levels_is_named(options):
    with pytest.raises(InvalidInput, match="levels"):
        discounted_reward(gamma=0.5, **options)


def test_files_of_the_first_version_with_a_range_still_open():
    f = finite_horizon_reward(between=(0, 1), levels=3, horizon=2)
    policy = learners.Policy.load(FIXTURES / "version4" / "range.policy.json")
    assert holds(learners.evaluate(policy, f, paying(0.123), epsilon=1e-9), Fraction(246, 1000))
    experience = learners.Experience.load(FIXTURES / "version3" / "range.experience.json")
    result = learners.learn(f, paying(0.123), epsilon=0.01, max_samples=10, experience=experience)
    assert result.experience.samples == 110


def test_a_range_excludes_a_list_and_need_not_hold_zero():
    with pytest.raises(InvalidInput, match="Give one of them"):
        discounted_reward(rewards=(0, 1), between=(0, 1), gamma=0.5)
    f = discounted_reward(between=np.array([5, 6], np.float32), gamma=0.5)
    ending = model({0: {"go": [(1, 1, 5.123, True)]}})
    assert holds(learners.plan(f, ending, epsilon=1e-9), Fraction(5123, 1000))
    with pytest.raises(InvalidInput, match="outside"):
        learners.plan(f, paying(3), epsilon=0.1)


@pytest.mark.parametrize("reward", [0.1 + 0.2, float(np.float32(0.3)), np.float32(0.1) * 3.1])
def test_a_float_that_misses_its_letter_leads_to_between(reward):
    with pytest.raises(InvalidInput, match=r"between=\(low, high\)"):
        learners.plan(discounted_reward(rewards=[0.3], gamma=0.5), paying(reward), epsilon=0.1)


def test_the_command_takes_a_range(tmp_path):
    (tmp_path / "task.py").write_text(
        "import learners\n"
        "mdp = learners.MDP({0: {0: [(1, 0, -0.123)]}}, start=0, label=lambda t: t.reward)"
    )
    line = f"plan discounted_reward {tmp_path}/task.py:mdp --between -1,1 --gamma 0.5 --json"
    answer = json.loads(CliRunner().invoke(application(), line.split()).stdout)
    assert answer["lower"] <= -0.246 <= answer["upper"]
