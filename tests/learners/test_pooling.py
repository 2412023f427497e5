"""Lemma 24: its counts, shares and radius against direct computations, and its coverage."""

import math
import random
from fractions import Fraction

import numpy as np
import pytest
from scipy.special import rel_entr
from scipy.stats import binom

import learners
import type2
from learners.environments.partitions import Partitions
from learners.learning import pooling
from learners.statistics.kl import categorical_radii
from tests.support import oracles
from tests.support.envs import reward
from tests.support.structured import Mechanism

HALF = Fraction(1, 2)
RUNS = 24


def test_a_partition_counts_the_steps_of_just_those_that_refine_it():
    rng = random.Random(0)
    partitions, sets_of = Partitions(), {}
    for _ in range(60):
        kind, entries = rng.randrange(2), [rng.randrange(4) for _ in range(5)]
        number = partitions.number(kind, tuple(map(entries.index, entries)))
        blocks = [{k for k in range(5) if entries[k] == e} for e in dict.fromkeys(entries)]
        sets_of[number] = kind, blocks
    listed = [sets_of[number] for number in range(len(sets_of))]
    own = [[rng.randrange(100) for _ in blocks] for _, blocks in listed]
    expected = [
        sum(
            count
            for (other, finer), counts in zip(listed, own, strict=True)
            if other == kind and all(any(part <= whole for whole in blocks) for part in finer)
            for part, count in zip(finer, counts, strict=True)
            if part <= block
        )
        for kind, blocks in listed
        for block in blocks
    ]
    assert partitions.pooled(np.concatenate(own).astype(float)).tolist() == expected
    assert expected != np.concatenate(own).tolist()


def test_the_shares_of_delta_sum_to_almost_one():
    partitions = Partitions()
    for batch in range(40):
        for kind in range(3 * batch, 3 * batch + 1 + batch % 3):
            partitions.number(kind, (0, 1))
            partitions.number(kind, (0, 0))
        partitions.share_out()
        partitions.share_out()  # A start that adds nothing costs nothing.
    assert 0.99 < np.exp(-np.array(partitions.log_shares))[partitions.sizes > 1].sum() <= 1


@pytest.mark.parametrize("counts", [[3, 1], [40, 0, 7], [5] * 11, [30] + [0] * 50, [0, 1]])
def test_the_radius_is_that_of_the_better_mixture(counts):
    def regret(prior):
        mixture, so_far = Fraction(1), 0
        for count in counts:
            for k in range(count):
                mixture *= (k + prior) / (so_far + prior * len(counts))
                so_far += 1
        return math.log(math.prod(Fraction(c, so_far) ** c for c in counts) / mixture)

    dense, sparse = regret(HALF) - math.log(0.9), regret(HALF / len(counts)) - math.log(0.1)
    exact = (3 + min(dense, sparse)) / sum(counts)
    first, outcomes = np.array([0, len(counts)]), np.full(1, float(len(counts)))
    assert (
        exact
        <= categorical_radii(first, np.array(counts, float), outcomes, np.full(1, 3.0))
        < exact + 1e-7
    )


@pytest.mark.parametrize("p", [0.02, 0.3])
def test_a_coin_leaves_its_radius_within_delta_and_would_leave_a_narrower_one(p):
    def chance_of_leaving(scale):
        inside = np.ones(1)
        for n in range(1, 400):
            inside = np.convolve(inside, [1 - p, p])
            heads = np.arange(n + 1.0)
            counts = np.column_stack([heads, n - heads]).ravel()
            thresholds = np.full(n + 1, math.log(2))
            radii = categorical_radii(
                np.arange(0, 2 * n + 3, 2), counts, np.full(n + 1, 2.0), thresholds
            )
            inside[rel_entr(heads / n, p) + rel_entr(1 - heads / n, 1 - p) > scale * radii] = 0
        return 1 - inside.sum()

    assert chance_of_leaving(1) <= 0.5 < chance_of_leaving(0.2)


def world(lists, chances, starts=(1,), gamma=HALF):
    """``lists[state][action]`` is a kind and its (next state, reward)s."""

    def structure(state, action):
        kind, entries = lists[state][action]
        return kind, [(following, paid, False) for following, paid in entries]

    env = Mechanism(
        structure, lambda s, a: chances[lists[s][a][0]], len(lists), len(lists[0]), starts
    )
    problem = oracles.Problem(env.P, dict(enumerate(starts)), oracles.discounted(gamma))
    return problem, learners.Simulator(env, reward, structure=structure)


def hidden_position():
    """Only the last state of a ring tells apart the two positions that decide its reward."""
    blind = [[("die", [(s + 1, 0), (s + 1, 0), (s, 0)])] for s in range(3)]
    decisive = [("die", [(0, 1), (0, 0), (3, 0)])]
    chances = {"die": [Fraction(3, 10), Fraction(2, 10), HALF]}
    return world([*blind, decisive], chances, gamma=Fraction(9, 10))


def many_kinds():
    arms = [(arm, [(0, 1), (0, 0)]) for arm in range(12)]
    return world([arms], {arm: [HALF, HALF] for arm in range(12)})


def rare_outcome():
    """It leads where rewards are certain."""
    lists = [[("rare", [(0, 0), (1, 0)])], [("sure", [(1, 1)])]]
    return world(lists, {"rare": [Fraction(39, 40), Fraction(1, 40)], "sure": [1]})


def late_starts():
    """Each start has a kind of its own."""
    lists = [[(s, [(s, 1), (s, 0)])] for s in range(4)]
    chances = {s: [Fraction(s + 1, 5), Fraction(4 - s, 5)] for s in range(4)}
    return world(lists, chances, [Fraction(k, 15) for k in (8, 4, 2, 1)])


def failures(built, steps=200):
    problem, env = built
    f, failed = problem.objective(), 0
    options = {
        "epsilon": 1e-3,
        "delta": 0.5,
        "max_samples": steps,
        "max_starts": len(problem.starts),
    }
    for seed in range(RUNS):
        try:
            result = learners.learn(f, env, seed=seed, **options)
            failed += not problem.holds(result)
        except type2.AssumptionViolated:  # The bounds crossed.
            failed += 1
    return failed


ALLOWED = binom.ppf(0.99, RUNS, 0.5)


@pytest.mark.parametrize("built", [hidden_position, many_kinds, rare_outcome, late_starts])
@pytest.mark.slow
def test_the_bounds_hold_on_problems_built_against_them_and_narrower_ones_fail(built, monkeypatch):
    assert failures(built()) <= RUNS / 4
    monkeypatch.setattr(pooling, "categorical_radii", lambda *a: categorical_radii(*a) / 50)
    assert failures(built()) > ALLOWED


@pytest.mark.parametrize(
    "counts_for",
    [lambda seen, block: min(seen) in block, lambda seen, block: seen <= block],
    ids=["censored steps as their first position", "only the steps that were not censored"],
)
@pytest.mark.slow
def test_wrong_pooling_of_censored_steps_is_noticed(counts_for, monkeypatch):
    def pooled(self, own):
        sets = [set(np.flatnonzero(at == b)) for at in self.block_at for b in np.unique(at)]
        return np.array([[counts_for(seen, block) for seen in sets] for block in sets]) @ own

    monkeypatch.setattr(Partitions, "pooled", pooled)
    monkeypatch.setattr("learners.learning.samplers.compare_pairs", lambda *_: None)
    assert failures(hidden_position(), steps=2500) > ALLOWED


@pytest.mark.slow
def test_the_bounds_hold_on_random_structures():
    failed = certified = 0
    for seed in range(RUNS):
        rng = random.Random(seed)
        weights = [[1, *rng.choices([0, 1, 5, 30], k=rng.randrange(4))] for _ in range(3)]
        chances = [[Fraction(w, sum(row)) for w in row] for row in weights]
        lists = [
            [
                (kind, [(rng.randrange(4), rng.randrange(2)) for _ in chances[kind]])
                for kind in rng.choices(range(3), k=2)
            ]
            for _ in range(4)
        ]
        problem, env = world(lists, chances, [HALF, HALF])
        problem.rules = oracles.random_rules(rng, 2, 2)
        options = {"epsilon": 0.3, "delta": 0.5, "max_samples": [30, 3000][seed % 2]}
        result = learners.learn(problem.objective(), env, seed=seed, **options)
        failed += not problem.holds(result)
        certified += result.within_epsilon
    assert failed <= RUNS / 4 <= certified
