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
from learners.learning import hope, optimism
from learners.learning.allowance import Allowances, pool_for
from learners.learning.run import Run
from learners.learning.trial import Trial
from learners.product.tables import Graph, Rules, ints
from tests.support import adversaries
from type2 import Q
from type2.budget import Budget

COLOURS = 3


@pytest.mark.parametrize(("rate", "risk"), [(0.25, 3), (3, 0.7), (3, 4), (3, 30), (1, 150)])
def test_the_pool_is_the_quantile_of_a_compound_poisson_sum(rate, risk):
    def tail(x):
        """The sum passes x if fewer arrivals than its terms fit in x."""
        fewer, total = mpmath.mpf(0), mpmath.mpf(0)
        for terms in range(1, 400):
            fewer += mpmath.exp(-x) * mpmath.mpf(x) ** (terms - 1) / mpmath.factorial(terms - 1)
            total += mpmath.exp(-rate) * mpmath.mpf(rate) ** terms / mpmath.factorial(terms) * fewer
        return total

    pool = pool_for(rate, risk)
    assert tail(pool) <= mpmath.exp(-risk) < tail(0.9 * pool)


@pytest.mark.parametrize("states", [1, 7, 300])
def test_the_excesses_pass_the_cap_or_the_pool_as_often_as_allowed_and_not_far_less(states):
    allowance = Allowances(math.log(10), states, memories=5, own_anchors=False).for_states(states)
    luck = np.random.default_rng(0).exponential(size=(20_000, states + 1))
    excess = np.maximum(0, luck - allowance.by_state)
    capped, pooled = excess.max(axis=1) > allowance.cap, excess.sum(axis=1) > allowance.pool
    assert 0.02 < capped.mean() < 0.033
    assert 0.04 < pooled.mean() < 0.075


@pytest.mark.parametrize("own_anchors", [False, True])
def test_the_weights_of_the_bets_of_a_state_sum_to_one(own_anchors):
    allowance = Allowances(3.0, 10**400, memories=40, own_anchors=own_anchors).for_states(2)
    total = (1 + own_anchors * math.exp(-optimism._OWN)) * np.exp(
        -np.add.outer(allowance.by_memory, allowance.by_margin)
    ).sum()
    assert 0.999 < total <= 1


def one_pair(probabilities):
    """Outcome i leads to state i, with no reward and no discount."""
    size, zeros = len(probabilities), np.zeros(0)
    graph = Graph(ints([0]), ints([0, size]), ints(range(size)), ints([0] * size), probabilities)
    edge = np.zeros((1, 1)), np.ones((1, 1)), np.zeros((1, 1), np.int64)
    return graph, Rules(*edge, zeros, zeros, 1.0, ints([0]), zeros, zeros, ints([]))


unit = st.floats(0, 1)
by_colour = st.lists(unit, min_size=COLOURS, max_size=COLOURS)


@given(
    st.lists(st.tuples(st.integers(1, 3000), by_colour), min_size=1, max_size=4),
    by_colour.filter(lambda weights: sum(weights) > 0.01),
    st.tuples(*[st.floats(1e-3, 3) | st.just(1e-3)] * 3),
    st.floats(0, 8),
    st.booleans(),
    st.booleans(),
)
def test_the_average_hope_is_above_every_mean_that_the_wealth_allows(
    cells, weights, gaps, allowed, pooled, smooth
):
    counts, values = (np.array(part, float) for part in zip(*cells, strict=True))
    weights, n = np.array(weights) / sum(weights), counts.sum()
    below, nu, above = values.max() + np.cumsum(gaps)
    allowance = Allowances(3.0, 50, 1, False).for_states(1)
    mean, most, hopes = np.empty((3, COLOURS))
    tables = *one_pair(counts / n), values[None]
    hope.equivalents(*tables, 0, 0, below if smooth else -np.inf, mean, most, hopes)
    hope.add_luck(hopes, 1, allowance, allowed, n, above, np.inf if pooled else 0.0, -np.inf)

    excess = min(allowance.cap, weights[1] * allowance.pool)
    logs = [mpmath.log(nu - mpmath.mpf(value)) for value in values @ weights]
    largest = nu - mpmath.exp((mpmath.fdot(counts, logs) - allowed - excess) / n)
    assert largest <= weights @ hopes + 1e-12


def test_with_many_visits_the_hope_is_as_tight_as_the_wealth():
    values, n, nu = np.array([[[0.0], [1.0]]]), 1e6, 100.0
    allowance = Allowances(3.0, 50, 1, False).for_states(1)
    mean, most, hopes = np.empty((3, 1))
    hope.equivalents(*one_pair(np.array([0.5, 0.5])), values, 0, 0, nu, mean, most, hopes)
    hope.add_luck(hopes, 0, allowance, 2.0, n, nu, 0.0, -np.inf)
    exact = nu - math.sqrt(nu * (nu - 1)) * math.exp(-(2 + allowance.cap) / n)
    assert 1 <= (hopes[0] - 0.5) / (exact - 0.5) <= 1.01


@pytest.mark.parametrize("steps", [30, 400])
@pytest.mark.parametrize("wins", [0, 1])
def test_steps_that_are_all_alike_rule_out_just_what_they_should(steps, wins):
    """Another outcome of chance p stays hidden for n - 1 repeats with chance (1 - p)**(n - 1)."""
    problem = adversaries.rare_jackpot(Fraction(wins))
    options = {"epsilon": 1e-6, "delta": 0.1, "max_samples": steps, "max_starts": 1}
    result = learners.learn(problem.objective(), problem.mdp(), **options)
    hidden = 1 - (0.1 / 4) ** (1 / (steps - 1))
    assert hidden <= result.upper - result.lower <= 1.1 * hidden


def test_a_leak_on_a_long_path_is_paid_for_once():
    problem, steps = adversaries.leaky_chain(12, Fraction(0)), 12 * 500
    options = {"epsilon": 1e-6, "delta": 0.1, "max_samples": steps, "max_starts": 1}
    result = learners.learn(problem.objective(), problem.mdp(), **options)
    chart, counts = result.experience._chart, result.experience._counts
    visits = {o.pair: n for o, n in zip(chart.outcomes, counts, strict=True) if o.pair}
    worst = max(0.99 ** (pair - 1) * (1 - 0.025 ** (1 / (n - 1))) for pair, n in visits.items())
    assert worst <= result.upper <= 1.5 * worst


def test_the_colours_merge_when_a_second_outcome_is_seen(monkeypatch):
    """The weights of the colours change then, so only their maximum is still a bound."""
    tighten, calls = optimism.tighten, []

    def spying(evidence, allowance, rules, lower, hopes, *rest):
        calls.append((allowance.uncounted, np.ptp(hopes.values, axis=2).max(initial=0)))
        tighten(evidence, allowance, rules, lower, hopes, *rest)

    monkeypatch.setattr(optimism, "tighten", spying)
    problem = adversaries.leaky_chain(3, Fraction(1, 2000))
    learners.learn(problem.objective(), problem.mdp(), epsilon=1e-5, seed=0, max_samples=20_000)
    switch = [alike for alike, _ in calls].index(0)
    assert calls[switch - 1][1] > 0 == calls[switch][1]


def test_the_parts_of_delta_sum_to_no_more(monkeypatch):
    risks = Run(Q(1), Q(1, 20), None, Budget()).risks
    assert 0.0499 < sum(math.exp(-risk) for risk in risks) <= 0.05

    monkeypatch.setattr(Trial, "__init__", lambda self, *parts: setattr(self, "bets", parts[-1]))
    product = SimpleNamespace(rules=SimpleNamespace(low=[0], high=[1]))
    model = SimpleNamespace(start_estimate=0, likely_choice=[])
    trials = [Trial.numbered(product, model, j, 0.0) for j in range(1, 200)]
    assert 0.999 < sum(math.exp(-trial.bets._risk) for trial in trials) <= 1
