"""Rollouts under a time limit, whose cut episodes go on with later ones."""

from fractions import Fraction

import numpy as np
import pytest
from gymnasium.wrappers import TimeLimit

from learners import Simulator
from learners.learning.samplers import sampler_for
from learners.learning.sampling_loops import EpisodeGroup, RolloutPolicy, StepLimits, roll_out
from learners.product.product import automaton_arrays
from learners.statistics.betting import BettingSequence
from tests.support import oracles
from tests.support.envs import black_box, reward

HALF = Fraction(1, 2)
SWITCHING = oracles.Problem(
    {state: {0: [(HALF, 0, state, False), (HALF, 1, state, False)]} for state in (0, 1)},
    {0: Fraction(1)},
    oracles.discounted(Fraction(9, 10)),
)


def mean_return(group_size, credit, pause=10**6, worth_fetching=np.inf):
    env = Simulator(TimeLimit(black_box(SWITCHING), 4), reward, actions=[0])
    f = SWITCHING.objective()
    sampler, credit = sampler_for(env, f.alphabet, 0), np.array([credit], float)
    automaton = automaton_arrays(f.automaton(1e-9))
    tables = np.zeros((1, 2), int), credit, credit + 1
    policy = RolloutPolicy(automaton, *tables, 0, group_size, worth_fetching)
    group, returns = EpisodeGroup(np.zeros((1, 2))), []
    while len(returns) * group_size < 4000:
        batch = sampler.run_loop(roll_out, pause, policy, group, StepLimits(0, 1000, pause, pause))
        group, returns = batch.unfinished, [*returns, *batch.returns]
    return np.mean(returns)


@pytest.mark.parametrize(("group_size", "pause"), [(1, 10**6), (8, 10**6), (8, 7)])
def test_with_the_true_values_as_credit_the_mean_is_the_policys_value(group_size, pause):
    assert SWITCHING.optimum() == 4.5
    assert mean_return(group_size, [4.5, 5.5], pause) == pytest.approx(4.5, abs=0.06)


@pytest.mark.parametrize("pause", [10**6, 7])
def test_episodes_that_only_fetch_others_add_nothing_of_their_own(pause):
    assert mean_return(4, [4.5, 5.5], pause, worth_fetching=0) == pytest.approx(4.5, abs=0.06)
    assert mean_return(4, [0, 0]) + 0.5 < mean_return(4, [0, 0], pause, worth_fetching=0) < 4.5


def test_with_no_credit_a_larger_group_loses_less():
    alone, some, many = (mean_return(size, [0, 0]) for size in (1, 8, 64))
    assert alone == pytest.approx(0.5 * (0.9 + 0.81 + 0.729), abs=0.05)
    assert alone + 1.5 < some < many < 4.5


def test_an_unfinished_group_counts_as_the_least_return():
    forfeited, least = BettingSequence(-2.0, 1.0, 1.0, 0.0), BettingSequence(-2.0, 1.0, 1.0, 0.0)
    forfeited.forfeit()
    least.add(np.array([-2.0]))
    assert forfeited.record() == least.record() != BettingSequence(-2.0, 1.0, 1.0, 0.0).record()
