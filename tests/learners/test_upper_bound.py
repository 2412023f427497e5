"""Lemmas 3 to 6 of docs/guarantee.md against a direct computation."""

import math
from fractions import Fraction
from types import SimpleNamespace

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import learners
from learners.arrays import ints
from learners.learning import events, optimism, value_bounds
from learners.learning.confidence_sets import ConfidenceSets
from learners.learning.policy_evaluation import PolicyEvaluation
from learners.product.product import AutomatonArrays, ProductMDP, Transitions
from learners.statistics.thresholds import pooled_thresholds
from tests.support import adversaries
from tests.support.envs import Scripted, reward
from type2 import Q

COLOURS = 3


def of_bets(log_inverse_delta, most_states, memories, states, own_anchors=False):
    zero = events.zero_thresholds(memories, states, pairs=1)
    is_drawn = np.ones(states + 1, bool)
    return events.thresholds_of_bets(zero, log_inverse_delta, most_states, is_drawn, own_anchors)


@given(
    st.lists(st.tuples(st.floats(1e-6, 0.25), st.floats(-20, 20), st.booleans()), min_size=1),
    st.floats(0.01, 30),
)
def test_while_the_product_is_small_the_excesses_fit_the_cap_and_the_pool(martingales, rho):
    stakes, logs, has_moved = map(np.array, zip(*martingales, strict=True))
    logs *= has_moved
    factors = zip(stakes.tolist(), logs.tolist(), strict=True)
    product = mpmath.fprod(1 - stake + stake * mpmath.exp(log) for stake, log in factors)
    each, cap, pool = pooled_thresholds(max(rho, float(mpmath.log(product))), stakes, has_moved)
    excess = np.maximum(0, logs - each)
    assert excess.max() <= cap
    assert excess.sum() <= pool


@pytest.mark.parametrize("states", [1, 7, 300])
def test_the_cap_and_the_pool_are_no_larger_than_the_product_allows(states):
    stakes = np.full(states, 0.01)
    each, cap, pool = pooled_thresholds(5.0, stakes, np.ones(states, bool))

    def product(excess, sharing):
        """The others have lost all."""
        factor = 0.99 + 0.01 * math.exp(each[0] + excess / sharing)
        return sharing * math.log(factor) + (states - sharing) * math.log(0.99)

    assert product(1.01 * cap, 1) > 5
    assert min(product(1.03 * pool, sharing) for sharing in range(1, states + 1)) > 5


@pytest.mark.parametrize("states", [1, 10])
def test_gamblers_who_stop_when_ahead_overdraw_the_pool_as_often_as_allowed_at_most(states):
    """The most that a martingale ever reaches is above x with chance up to 1 / x."""
    thresholds = of_bets(math.log(5), states, memories=1, states=states)
    random = np.random.default_rng(0)
    aim = thresholds.by_state + 1.001 * min(thresholds.cap, thresholds.pool)
    overdrawn = (random.exponential(size=(40_000, states + 1)) > aim).any(axis=1)
    assert 0.2 / 60 < overdrawn.mean() < 0.2


@pytest.mark.parametrize("own_anchors", [False, True])
def test_the_weights_of_the_bets_of_a_state_sum_to_one(own_anchors):
    thresholds = of_bets(3.0, 2**64, memories=40, states=2, own_anchors=own_anchors)
    total = (1 + own_anchors * math.exp(-optimism._OWN_ANCHOR)) * np.exp(
        -np.add.outer(thresholds.by_memory, thresholds.by_margin)
    ).sum()
    assert 0.999 < total <= 1


def one_pair(counts, values):
    """Outcome i leads to state i, with no reward and no discount."""
    size, zeros, n = len(counts), np.zeros(0), counts.sum(keepdims=True)
    outcomes = ints([0, size]), ints(range(size)), ints([0] * size), counts / n
    edge = np.zeros((1, 1)), np.ones((1, 1)), np.zeros((1, 1), np.int64)
    automaton = AutomatonArrays(*edge, zeros, zeros, 1.0, ints([0]), zeros, zeros, ints([]))
    mdp = ProductMDP(automaton, Transitions(ints([0]), *outcomes))
    sets = ConfidenceSets(mdp, n, *[zeros] * 6)
    table = optimism.UpperTable(values[None], *[zeros] * 5)
    room = np.empty((3, values.shape[1]))
    return optimism.Optimism(sets, of_bets(3.0, 50, 1, 1), zeros, table, *room)


def back_up(given, below, colour, threshold, above):
    sets, thresholds, _, table, *room = given
    optimism._certainty_equivalents(sets.empirical, table.values, 0, 0, below, room)
    optimism._add_exploration_bonus(
        thresholds, given.bound, colour, sets.visits[0], threshold, above
    )


unit = st.floats(0, 1)
by_colour = st.lists(unit, min_size=COLOURS, max_size=COLOURS)


@given(
    st.lists(
        st.tuples(st.integers(1, 5) | st.integers(1, 3000), by_colour), min_size=1, max_size=4
    ),
    by_colour.filter(lambda weights: sum(weights) > 0.01),
    st.tuples(*[st.floats(1e-3, 3) | st.just(1e-3)] * 3),
    st.floats(0, 8),
    st.booleans(),
)
def test_the_average_q_value_is_above_every_mean_that_the_wealth_allows(
    cells, weights, gaps, allowed, smooth
):
    counts, values = (np.array(part, float) for part in zip(*cells, strict=True))
    weights, n = np.array(weights) / sum(weights), counts.sum()
    below, nu, above = values.max() + np.cumsum(gaps)
    given = one_pair(counts, values)
    back_up(given, below if smooth else -np.inf, 1, allowed, above)

    excess = min(given.thresholds.cap, weights[1] * given.thresholds.pool)
    logs = [mpmath.log(nu - mpmath.mpf(value)) for value in values @ weights]
    largest = nu - mpmath.exp((mpmath.fdot(counts, logs) - allowed - excess) / n)
    assert largest <= weights @ given.bound + 1e-12


def test_with_many_visits_the_q_value_is_as_tight_as_the_wealth():
    n, nu = 1e6, 100.0
    given = one_pair(np.array([n / 2, n / 2]), np.array([[0.0], [1.0]]))
    back_up(given, nu, 0, 2.0, nu)
    exact = nu - math.sqrt(nu * (nu - 1)) * math.exp(-(2 + given.thresholds.cap) / n)
    assert 1 <= (given.bound[0] - 0.5) / (exact - 0.5) <= 1.01


@pytest.mark.parametrize("steps", [30, 400])
@pytest.mark.parametrize("wins", [0, 1])
def test_steps_that_are_all_alike_rule_out_just_what_they_should(steps, wins):
    """Another outcome of chance p stays hidden for n - 1 repeats with chance (1 - p)**(n - 1)."""
    problem = adversaries.rare_jackpot(Fraction(wins))
    options = {"epsilon": 1e-6, "delta": 0.1, "max_samples": steps, "max_starts": 1}
    result = learners.learn(problem.objective(), problem.mdp(), method="uniform", **options)
    hidden = 1 - (0.1 / 4) ** (1 / (steps - 1))
    assert hidden <= result.upper - result.lower <= 1.1 * hidden


def test_a_leak_on_a_long_path_is_paid_for_once():
    problem, steps = adversaries.leaky_chain(12, Fraction(0)), 12 * 500
    options = {"epsilon": 1e-6, "delta": 0.1, "max_samples": steps, "max_starts": 1}
    result = learners.learn(problem.objective(), problem.mdp(), **options)
    index, counts = result.experience.record.index, result.experience.record.counts
    visits = {o.pair: n for o, n in zip(index.outcomes, counts, strict=True) if o.pair}
    worst = max(0.99 ** (pair - 1) * (1 - 0.022 ** (1 / (n - 1))) for pair, n in visits.items())
    assert worst <= result.upper <= 1.5 * worst


def test_a_hidden_start_and_a_hidden_outcome_are_paid_for_together():
    """The reset is under event B and the steps under C, so both may hide as much as they can."""
    episodes = 1000
    log = learners.Log([[(0, 0, 0, 1, True)]] * episodes, reward, states=4, actions=1)
    f = adversaries.rare_jackpot(Fraction(0)).objective()
    env = learners.Simulator(Scripted(lambda *_: (1, 0, True), states=4, actions=1), reward)
    result = learners.learn(f, env, epsilon=1e-4, experience=log, max_samples=0)
    start = 1 - (0.05 * 0.36) ** (1 / episodes)
    outcome = 1 - (0.05 * 0.22) ** (1 / (episodes - 1))
    assert start + (1 - start) * outcome <= result.upper < 0.02


def test_the_colours_merge_at_every_new_draw_once_a_second_outcome_is_seen(monkeypatch):
    """The weights of the colours change then, so only their maximum is still a bound."""
    sweep = value_bounds.sweep_upper_table
    calls = []

    def spying(given, limits):
        before = np.ptp(given.table.values, axis=2).max(initial=0)
        sweep(given, limits)
        after = np.ptp(given.table.values, axis=2).max(initial=0)
        calls.append((given.sets.all_alike, before, after))

    monkeypatch.setattr(value_bounds, "sweep_upper_table", spying)
    problem = adversaries.leaky_chain(3, Fraction(1, 2000))
    learners.learn(problem.objective(), problem.mdp(), epsilon=1e-5, seed=0, max_samples=20_000)
    switch = [alike for alike, _, _ in calls].index(False)
    assert calls[switch - 1][1] > 0
    assert all(before == 0 < after for _, before, after in calls[switch:])


def test_the_parts_of_delta_sum_to_no_more(monkeypatch):
    parts = events.events_for_one_objective(Q(1, 20))
    assert 0.0494 < sum(math.exp(-part) for part in parts) <= 0.0495  # Event F has the rest.

    def keep_bets(self, product, bounds, choice, bets):
        self.threshold = bets.record()[0]

    monkeypatch.setattr(PolicyEvaluation, "__init__", keep_bets)
    product = SimpleNamespace(arrays=SimpleNamespace(low=[0], high=[1]))
    bounds = SimpleNamespace(start_estimate=0, greedy=[])
    frozen = [PolicyEvaluation.of_greedy_policy(product, bounds, j, 0.0) for j in range(1, 200)]
    assert 0.999 < sum(math.exp(-evaluation.threshold) for evaluation in frozen) <= 1
