"""Rewards that are vectors, as MO-Gymnasium's are."""

import math
from collections import Counter, namedtuple
from fractions import Fraction

import gymnasium
import numpy as np
import pytest

import learners
import objectives
import type2
from tests.support import totals
from tests.type2.test_unfolding import on_demand, widest_enclosure
from type2.unfolding import guard
from type2.unfolding.grids import Grid

pytestmark = pytest.mark.filterwarnings("ignore:.*precision lowered")

Reward = namedtuple("Reward", "gold time")
LETTERS = [(0, 0), (0, -1), (0.7, -1)]
WEIGHTS = np.array([2.0, 0.5])


@type2.recurrence(alphabet=LETTERS, start=None)
def scalarised(state, reward):
    return 10 * type2.Q(reward[0]) + reward[1], 0.5, state


class Dig(gymnasium.Env):
    """Two steps, of which the second finds 0.7. It writes each reward over the last."""

    observation_space = gymnasium.spaces.Discrete(3)
    action_space = gymnasium.spaces.Discrete(1)

    def __init__(self, form=lambda reward: reward):
        self._form = form
        self._reward = np.array([0, -1], np.float32)

    def reset(self, *, seed=None, options=None):
        self.s = 0
        return 0, {}

    def step(self, action):
        self.s += 1
        self._reward[0] = 0.7 * (self.s == 2)
        return self.s, self._form(self._reward), self.s == 2, False, {}


@pytest.mark.parametrize(
    ("form", "label"),
    [
        (lambda r: r, lambda t: t.reward),
        (lambda r: r, lambda t: tuple(t.reward)),
        (lambda r: r, lambda t: (t.reward[0], t.reward[1])),
        (lambda r: r, lambda t: t.reward.astype(float).round(3)),
        (list, lambda t: t.reward),
        (Reward._make, lambda t: (t.reward.gold, t.reward.time)),
        (lambda r: Reward(*r)._asdict(), lambda t: (t.reward["gold"], t.reward["time"])),
    ],
)
def test_the_label_reads_a_vector_after_the_end_too(form, label, tmp_path):
    value = -1 + 6 / 2
    env = learners.Simulator(Dig(form), label)
    assert not learners.check_env(env, scalarised, steps=50).notes
    result = learners.learn(scalarised, env, epsilon=0.01, deterministic=True, max_starts=1)
    assert value - 0.01 <= result.lower <= value <= result.upper

    result.experience.save(tmp_path / "experience.json")
    result.policy.save(tmp_path / "policy.json")
    experience = learners.Experience.load(tmp_path / "experience.json")
    learners.learn(scalarised, env, epsilon=0.01, max_samples=2, experience=experience)
    policy = learners.Policy.load(tmp_path / "policy.json")
    evaluation = learners.evaluate(policy, scalarised, env, epsilon=0.5, seed=0)
    assert value - 0.5 <= evaluation.lower <= value <= evaluation.upper

    first, second = (form(np.array([gold, -1], np.float32)) for gold in (0, 0.7))
    table = {0: {0: [(1, 1, first)]}, 1: {0: [(1, 2, second, True)]}}
    planned = learners.plan(scalarised, learners.MDP(table, start=0, label=label), epsilon=1e-9)
    assert value - 1e-9 <= planned.lower <= value <= planned.upper

    wrapped = learners.ObjectiveWrapper(Dig(form), scalarised, label, epsilon=0.01)
    wrapped.reset()
    assert [wrapped.step(0)[1] for _ in range(2)] == [-1, 6]


def test_one_entry_of_a_vector_is_a_real_reward():
    env = learners.Simulator(Dig(), lambda step: step.reward[0])
    f = objectives.finite_horizon_reward(between=(0, 3), horizon=5)
    result = learners.learn(f, env, epsilon=0.2, seed=0)
    assert result.within_epsilon
    assert result.lower <= 0.7 <= result.upper


def test_an_alphabet_may_be_an_array_and_a_letter_too():
    f = type2.program(alphabet=np.array(LETTERS, np.float32))(lambda w, n: w[0][0] * w[1][1])
    assert f.alphabet.letters == tuple(LETTERS)
    w = type2.Stream.lasso([np.array([0.7, -1], np.float32)], [[Fraction(0), -1.0]])
    assert f.approx(w, 10) == type2.Q(-0.7)
    with pytest.raises(type2.InvalidInput, match="give a float32 array as it is"):
        f.alphabet.index(np.array([0.7, -1], np.float32).tolist())


def least_total(w, n):
    return np.sum(w[:n], axis=0).min()


def unpacked_totals(w, n):
    gold, time = np.array(w[:n]).sum(axis=0)
    return gold / (1 - time)


def discounted_columns(w, n):
    return np.prod(0.5 ** np.arange(n) @ np.array(w[:n]) + 2)


def running_vector(w, n):
    total = np.zeros(2)
    for k in range(n):
        total += WEIGHTS * w[k]
    return total[0] * total[1]


def one_column(w, n):
    return np.asarray(w[:n])[:, 1].std() + np.dot(WEIGHTS, w[0])


def entries(w, n):
    return np.mean([letter[0] for letter in w[:n]]) * w[1][-1]


def tuples_stay_tuples(w, n):
    try:
        return np.sum(w[0] + w[1]) * len(2 * w[2]) + w[0] @ w[1]
    except TypeError:
        return (w[0] < w[1]) + 2 * (w[1] == w[2]) + 4 * (w[2] == (0, 0)) + max(w[:3])[0]


def caught(expression):
    """A stand-in for a letter must not raise what the program could catch."""

    def function(w, n):
        try:
            return expression(w)
        except Exception:
            return -5

    return function


TUPLES = [
    lambda w: sum(w[0]) * max(w[1]),
    lambda w: math.hypot(*w[0]) + len(w[1][:1]) + (0 in w[2]) + w[1].count(0),
    lambda w: sum(x * y for x, y in zip(w[0], w[1], strict=True)),
    lambda w: w[0][2],
    lambda w: sorted(w[:3])[1][1] + sorted(w[0])[0],
    lambda w: len(np.unique(w[:3])) + len(Counter(w[:3])) + w[:3].count((0, 0)),
    lambda w: np.sort(w[:3])[1][0] + np.median(w[:3]),
    lambda w: np.diff(w[:3]).sum() + np.cumsum(w[:3], axis=0).min() + np.var(w[:3]),
    lambda w: np.concatenate(w[:2])[2] + np.stack(w[:3])[2, 1] + np.append(w[0], w[1])[3],
    lambda w: np.argmax(w[:3]) + np.count_nonzero(w[:3]) + np.ptp(w[:3]),
    lambda w: (np.array(w[0]) == w[1]).sum() + np.square(w[2]).sum(),
    lambda w: (np.float64(2) * w[0])[0],
    lambda w: np.array([w[0], 1]).sum(),
]
NUMPY = [least_total, unpacked_totals, discounted_columns, running_vector, one_column, entries]


@pytest.mark.parametrize("letters", [LETTERS, [(0, 0), (1, 0), (0, -2)]], ids=["mixed", "integers"])
@pytest.mark.parametrize("function", [*NUMPY, tuples_stay_tuples, *map(caught, TUPLES)])
def test_a_trace_of_vectors_encloses_every_word(function, letters, monkeypatch):
    monkeypatch.setattr(guard, "first_difference", lambda *_: None)
    objective = on_demand(lambda w, n: function(w, 3), letters)
    by_word = totals.answers(lambda w, n: function(w, 3), letters, 3)
    assert widest_enclosure(objective, by_word, 10**6)[1] < 1e-6


@pytest.mark.parametrize("function", NUMPY)
def test_numpy_on_vectors_needs_no_run_for_each_word(function):
    assert isinstance(on_demand(lambda w, n: function(w, 20), LETTERS), Grid)


def test_deep_sea_treasure_agrees_with_its_published_front():
    mo_gymnasium = pytest.importorskip("mo_gymnasium")
    sea = mo_gymnasium.make("deep-sea-treasure-v0")
    front = sea.unwrapped.pareto_front(gamma=1)

    @type2.recurrence(alphabet=[(0, 0), (0, -1), *((x, -1) for x, _ in front)], start=1)
    def impatient(steps, reward):
        if reward[0] or steps == 20:
            return reward[0] - steps**2 / 20, 0, None
        return 0, 1, steps + 1

    env = learners.Simulator(sea, lambda step: tuple(step.reward))
    result = learners.learn(impatient, env, epsilon=0.01, deterministic=True, max_starts=1, seed=0)
    assert result.within_epsilon
    assert result.lower - 1e-9 <= max(x - time**2 / 20 for x, time in front) <= result.upper + 1e-9
