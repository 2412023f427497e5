"""``Experience.to_mdp``, against counts that the environment keeps itself."""

import random
from collections import Counter
from fractions import Fraction

import pytest

import learners
import objectives
import type2
from tests.support import oracles
from tests.support.saved import REWARD


class Counting(learners.Environment):
    state_count = 6

    def __init__(self, problem):
        super().__init__(lambda step: step.reward)
        self.problem = problem
        self.starts = Counter()
        self.steps = {}

    def actions(self, state):
        return list(self.problem.table[state])

    def reset(self, *, seed=None):
        if seed is not None:
            self.random = random.Random(seed)
        (self.at,) = self.random.choices(*zip(*self.problem.starts.items(), strict=True))
        self.starts[self.at] += 1
        return self.at, {}

    def step(self, action):
        rows = self.problem.table[self.at][action]
        (row,) = self.random.choices(rows, [row[0] for row in rows])
        self.steps.setdefault(self.at, {}).setdefault(action, Counter())[row[1:]] += 1
        self.at = row[1]
        return *row[1:], False, {}

    def empirical(self, filler):
        def rows(counts):
            return [(Fraction(n, counts.total()), *outcome) for outcome, n in counts.items()]

        table = {s: {self.actions(s)[0]: [(1, s, filler, False)]} for s in self.problem.table}
        table |= {s: {a: rows(c) for a, c in tried.items()} for s, tried in self.steps.items()}
        starts = {s: Fraction(n, self.starts.total()) for s, n in self.starts.items()}
        return oracles.Problem(table, starts, self.problem.rules)


@pytest.mark.parametrize("seed", range(20))
def test_planning_in_it_solves_the_frequencies(seed, tmp_path):
    problem = oracles.random_problem(seed)
    env = Counting(problem)
    steps = [2, 5, 300][seed % 3]
    wide = objectives.discounted_reward(rewards=[0, 1, 2], gamma=0.9)
    learners.learn(wide, env, epsilon=0.01, seed=0, max_samples=steps, checkpoint=tmp_path / "e")
    model = learners.Experience.load(tmp_path / "e").to_mdp(untried=1)
    result = learners.plan(problem.objective(), model, epsilon=1e-9)
    assert env.empirical(filler=1).holds(result)
    assert result.within_epsilon
    assert f"{steps} steps, so bounds on it certify nothing" in str(result)


def chain(label):
    table = {s: {"on": [(1, s + 1, 5)], "off": [(1, s, 0)]} for s in range(9)}
    return learners.MDP(table | {9: {"off": [(1, 9, 0)]}}, start=0, label=label)


class Onward(learners.Method):
    def learn(self, run):
        run.reset()
        run.step("on")
        run.step("on")
        return learners.Policy.from_function(lambda state: "on")


def test_what_was_never_tried_is_left_out_and_told():
    f = objectives.discounted_ltl("G a", gamma=0.5)
    model = learners.learn(
        f, chain(lambda t: {"a"}), epsilon=0.1, method=Onward()
    ).experience.to_mdp()
    assert (model.state_count, model.actions(0), model.actions(2)) == (3, ("on",), ("on",))
    result = learners.plan(objectives.total_reward(), model, epsilon=1e-6)
    assert result.lower <= 10 <= result.upper
    assert "4 pairs" in result.notes[0]
    assert "In 1 state no action was, and there the model stays for ever on the letter {}" in str(
        result
    )
    assert learners.plan(objectives.probability("G a"), model, epsilon=1e-6).upper == 0


def test_it_can_be_stepped_with_its_letters_and_tails():
    table = {0: {None: [(0.5, "end", 1, True), (0.5, "end", 0, True)]}}
    coin = learners.MDP(table, start=0, label=lambda t: t.reward, after_end=1)
    model = learners.learn(REWARD, coin, epsilon=0.1, seed=0).experience.to_mdp()
    exact = learners.plan(REWARD, model, epsilon=1e-9)
    sampled = learners.evaluate(exact.policy, REWARD, model.as_black_box(), epsilon=0.2, seed=0)
    assert 1.3 < sampled.lower <= exact.lower <= sampled.upper < 1.7


def test_no_steps_make_no_model():
    experience = learners.learn(REWARD, chain(lambda t: 0), epsilon=0.1, max_samples=0).experience
    with pytest.raises(type2.InvalidInput, match="there is no model"):
        experience.to_mdp()
