"""Objectives that are chosen after seeing the counts, and the method that holds for them."""

import itertools
import math
from collections import Counter
from fractions import Fraction

import pytest

import learners
import objectives
import type2
from learners.learning.events import events_for_every_objective
from tests.support import adversaries, oracles
from type2 import Q

FACES = 80
THROWS = 20_000
SEEDS = range(12)


def die(label):
    """It shows each face with the same chance, and then is thrown again."""
    throw = {"throw": [(Fraction(1, FACES), 0, face) for face in range(FACES)]}
    return learners.MDP({0: throw}, start=0, label=lambda step: label(step.reward))


def faces_shown_too_seldom(env, f, seed):
    """Experience, and the faces that it has less than their share of."""
    experience = learners.learn(f, env, epsilon=1e-6, max_samples=THROWS, seed=seed).experience
    record = experience.record
    shown = Counter(
        {o.letter: n for o, n in zip(record.index.outcomes, record.counts, strict=True)}
    )
    return experience, [letter for letter in env.step_letters if shown[letter] * FACES < THROWS]


def first_in(letters, alphabet):
    return type2.recurrence(alphabet=alphabet, start=0)(lambda _, x: (int(x in letters), 0, 0))


def by_reward(seed):
    env = die(int)
    experience, rare = faces_shown_too_seldom(env, first_in([0], range(FACES)), seed)
    return first_in(rare, range(FACES)), env, experience, Fraction(len(rare), FACES)


def by_discount(seed):
    """It pays for the second throw, if the first was a rare face."""
    env = die(int)
    experience, rare = faces_shown_too_seldom(env, first_in([0], range(FACES)), seed)

    @type2.recurrence(alphabet=range(FACES), start=False)
    def f(thrown, face):
        return (1, 0, True) if thrown else (0, int(face in rare), True)

    return f, env, experience, Fraction(len(rare), FACES)


def by_penalty(seed):
    """It fines the faces that were shown too often, at every throw."""
    env = die(int)
    experience, rare = faces_shown_too_seldom(env, first_in([0], range(FACES)), seed)
    f = type2.recurrence(alphabet=range(FACES), start=0)(
        lambda _, face: (0 if face in rare else "-0.9", "0.1", 0)
    )
    return f, env, experience, Fraction(len(rare), FACES) - 1


@pytest.mark.parametrize("tailor", [by_reward, by_discount, by_penalty])
@pytest.mark.slow
def test_a_tailored_objective_breaks_the_default_method_which_says_so_and_not_the_uniform(tailor):
    false = Counter()
    for seed, method in itertools.product(SEEDS, ["certified", "uniform"]):
        f, env, experience, value = tailor(seed)
        options = {"epsilon": 1e-6, "max_samples": 0, "max_starts": 1, "experience": experience}
        result = learners.learn(f, env, method=method, **options)
        false[method] += not result.lower <= value <= result.upper
        assert result.upper - result.lower < 0.5
        listed = [text for text in result.assumptions if "not tailored" in text]
        assert len(listed) == (method == "certified")
        assert all('method="uniform"' in text for text in listed)
    assert false["certified"] >= len(SEEDS) / 3
    assert false["uniform"] == 0


def test_the_assumption_is_listed_just_when_counts_are_reused(tmp_path):
    def lists_it(**options):
        result = learners.learn(first_in([0], range(FACES)), die(int), epsilon=0.5, **options)
        return any("not tailored" in text for text in result.assumptions)

    path = tmp_path / "checkpoint"
    assert [lists_it(), lists_it(checkpoint=path), lists_it(checkpoint=path)] == [
        False,
        False,
        True,
    ]


def test_the_parts_of_delta_sum_to_no_more_over_all_alphabets():
    """There are at most 257**(k - 1) lists of names that are written with k symbols."""

    def part(alphabet):
        return math.exp(-events_for_every_objective(Q(1, 20), alphabet).confidence_sets)

    plain = objectives.discounted_reward(gamma=0.5).alphabet
    alike = math.exp(-events_for_every_objective(Q(1, 20), plain).all_alike)
    # The end of the name and the end of the list are two more symbols.
    named = sum(257 ** (k + 1) * part(type2.subsets("a" * k)) for k in range(1, 100))
    assert named < part(plain)
    assert 0.0494 < 2 * part(plain) + alike <= 0.0495  # Event F has the rest.


def holds(problem, **options):
    return problem.holds(
        learners.learn(problem.objective(), problem.mdp(), method="uniform", **options)
    )


@pytest.mark.parametrize("seed", range(40))
def test_the_uniform_bounds_hold(seed):
    limit = [30, 300, 3000, 30_000][seed % 4]
    assert holds(
        oracles.random_problem(seed), epsilon=0.1, delta=0.01, seed=seed, max_samples=limit
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "problem",
    [
        adversaries.rare_jackpot(Fraction(1, 40)),
        adversaries.leaky_chain(20, Fraction(1, 600)),
        adversaries.noisy_chain(6),
        adversaries.near_ties(12),
        adversaries.uncertain_start(Fraction(1, 4)),
    ],
)
def test_they_hold_on_problems_built_against_the_bounds(problem):
    options = {"epsilon": 0.02, "delta": 0.1, "max_samples": 1500}
    assert sum(not holds(problem, seed=seed, **options) for seed in range(40)) <= 4


@pytest.mark.parametrize("seed", range(6))
def test_it_certifies(seed):
    problem = oracles.random_problem(seed)
    result = learners.learn(
        problem.objective(), problem.mdp(), epsilon=0.3, seed=0, method="uniform"
    )
    assert result.within_epsilon
    assert problem.holds(result)
