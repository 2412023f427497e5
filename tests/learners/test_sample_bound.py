"""Lemma 23 of docs/steps.md, part by part, and ``sample_bound``."""

import math
import random
from fractions import Fraction

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import learners
import objectives
import type2
from learners.learning import exploration, lower_bound, optimism, reward_free, rounds
from learners.learning.sampling_loops import StepCounts
from learners.statistics.kl import greatest_kl_radius, kl_radius, kl_upper_bound
from tests.support import oracles
from tests.support.envs import lake, reward
from tests.support.tasks import random_table


@given(
    st.lists(st.integers(1, 10**5), min_size=1, max_size=6), st.integers(0, 50), st.floats(1, 40)
)
def test_no_counts_give_a_radius_above_one_that_falls_with_their_sum(counts, unseen, rho):
    outcomes = len(counts) + unseen
    draws = np.arange(sum(counts), sum(counts) + 2.0)
    greatest, next_greatest = greatest_kl_radius(draws, outcomes, rho)
    assert kl_radius(counts, outcomes, rho) <= greatest + 1e-9
    assert next_greatest < greatest


@given(st.lists(st.tuples(st.integers(1, 99), st.floats(0, 1)), min_size=1), st.floats(1e-9, 9))
def test_a_pessimistic_backup_is_no_wider_than_pinskers_inequality(outcomes, radius):
    counts, shortfalls = (np.array(part, float) for part in zip(*outcomes, strict=True))
    chances = counts / counts.sum()
    bound = kl_upper_bound(chances, shortfalls, radius, 1.0)
    assert bound + chances @ shortfalls <= math.sqrt(radius / 2) + 1e-9


def test_an_optimistic_backup_is_no_wider_than_pinskers_inequality(monkeypatch):
    """With no useful bet, the radius alone has to close the upper bound."""
    table = {0: {"toss": [(Fraction(1, 2), 0, 0, False), (Fraction(1, 2), 0, 1, False)]}}
    problem = oracles.Problem(table, {0: 1}, oracles.discounted(Fraction(1, 2)))
    true = rounds.ValueBounds._optimism

    def with_no_bet(self, thresholds):
        return true(self, thresholds._replace(by_state=thresholds.by_state + 1e30))

    monkeypatch.setattr(rounds.ValueBounds, "_optimism", with_no_bet)
    result = learners.learn(
        problem.objective(), problem.mdp(), epsilon=0.3, seed=0, max_samples=10**5
    )
    assert result.within_epsilon
    assert problem.holds(result)
    bound = np.array([0.9, 0.3])
    optimism._limit_by_pinsker(np.array([0.2, 0.1]), bound, 0.5)
    assert bound.tolist() == [0.7, 0.6]


def combination_lock(length, seed):
    """Of three actions, one goes on, and the others end the episode."""
    rng = random.Random(seed)
    table = {}
    for state in range(length):
        last = state == length - 1
        onward = [(Fraction(9, 10), state + 1, int(last), last), (Fraction(1, 10), state, 0, False)]
        table[state] = {action: [(1, "lost", 0, True)] for action in range(3)}
        table[state][rng.randrange(1, 3)] = onward
    return oracles.Problem(table, {0: 1}, oracles.discounted(Fraction(9, 10), (0, 1)))


@pytest.fixture
def schedule_alone(monkeypatch):
    """All other steps are wasted on the first action of the first state."""

    def waste(self, contributions, visits, target, limits):
        sampler = self._workers._sampler
        wanted = np.zeros(len(visits), np.int64)
        wanted[:2] = 1, min(limits.usual, limits.most)
        sampler.draw_with_set_state(wanted)
        return StepCounts(steps=int(wanted[1]), resets=1)

    monkeypatch.setattr(exploration.Explorer, "explore", waste)
    monkeypatch.setattr(lower_bound.LowerBound, "rollouts_pay", lambda *_: False)


@pytest.mark.parametrize("method", ["certified", "uniform"])
@pytest.mark.parametrize("seed", range(2))
def test_the_schedule_alone_opens_a_lock_and_certifies(schedule_alone, seed, method):
    problem = combination_lock(8, seed)
    task = problem.objective(), problem.mdp()
    result = learners.learn(*task, epsilon=0.5, seed=seed, method=method, max_samples=10**8)
    assert result.within_epsilon
    assert problem.holds(result)
    assert result.samples <= learners.sample_bound(*task, epsilon=0.5, method=method)
    record = result.experience.record
    visits = zip(record.index.outcomes, record.counts, strict=True)
    scheduled = sum(count for outcome, count in visits if outcome.pair > 1)
    assert 0 < scheduled <= result.samples / reward_free.SHARE


def test_without_the_schedule_that_lock_stays_shut(schedule_alone, monkeypatch):
    monkeypatch.setattr(reward_free.RewardFreeSchedule, "is_due", lambda *_: False)
    problem = combination_lock(8, 0)
    result = learners.learn(problem.objective(), problem.mdp(), epsilon=0.5, max_samples=10**8)
    assert not result.within_epsilon


def greatest_uncertainty(problem, record, tau):
    """G of the lemma, for the counts of a run, by value iteration on the true table."""
    index = record.index
    visits = np.bincount([o.pair for o in index.outcomes], record.counts, len(index.actions))
    automaton = problem.objective().automaton(1e-6)
    spans = [float(high - low) for low, high in map(automaton.bounds, range(len(automaton)))]
    values = {}

    def backup(q, state, action):
        doubt = tau(visits[index.pair_of(index.numbers[state], action)])
        onward = 0.0
        for p, following, letter, _ in problem.table[state][action]:
            _, discount, target = automaton.step(q, letter)
            onward += float(p * oracles.fraction(discount)) * values.get((target, following), 0)
        return doubt * spans[q] + (1 - doubt) * onward

    for _ in range(200):
        for q in range(len(automaton)):
            for state in problem.table.keys() & index.numbers.keys():
                values[q, state] = max(backup(q, state, action) for action in problem.table[state])
    at_start = sum(float(p) * values[0, state] for state, p in problem.starts.items())
    return tau(visits[0]) * spans[0] + (1 - tau(visits[0])) * at_start


@pytest.mark.parametrize("seed", range(12))
def test_the_tables_close_to_six_times_the_greatest_uncertainty(seed):
    problem = oracles.random_problem(seed)
    f = problem.objective()
    env = problem.mdp()
    options = {"epsilon": 1e-7, "max_samples": 3 * 10**6, "method": "uniform", "set_state": True}
    result = learners.learn(f, env, seed=seed, **options)
    outcomes = env.state_count * len(f.alphabet)

    def tau(n):
        return min(1, math.sqrt((12 + outcomes * math.log(2 * outcomes * n)) / n / 2)) if n else 1

    uncertainty = greatest_uncertainty(problem, result.experience.record, tau)
    assert result.upper - result.lower <= 6 * uncertainty + 1e-7


def bound(states=10, actions=2, horizon=8, ratio=10, delta=0.05, **options):
    f = objectives.finite_horizon_reward(horizon=horizon)
    env = learners.Simulator(random_table(states, actions, seed=0), reward)
    return learners.sample_bound(f, env, epsilon=horizon / ratio, delta=delta, **options)


@pytest.mark.parametrize(
    ("larger", "least", "most"),
    [
        ({"states": 20}, 3.5, 4.5),
        ({"actions": 4}, 1.8, 2.2),
        ({"horizon": 16}, 3, 4.5),
        ({"ratio": 20}, 4, 4.5),
        ({"delta": 0.05**8}, 1.01, 2),
    ],
    ids=str,
)
def test_the_bound_grows_as_the_theorem_says(larger, least, most):
    assert least <= bound(**larger) / bound() <= most


def test_the_papers_bound_is_exponential_in_the_horizon():
    histories = sum(20**length for length in range(1, 9))
    order = histories * 2 * 8**3 * 30**2 * math.log(20)
    assert bound(method="orlc") == pytest.approx(order, rel=1e-3)
    assert bound(horizon=64, method="orlc") > 20**64 > bound(horizon=64)


def test_a_model_and_a_black_box_of_one_size_have_one_bound():
    world = lake(max_episode_steps=-1)
    f = objectives.reach(gamma=0.9)
    listed = learners.Simulator(world, reward, actions=lambda state: range(4))
    alike = [listed, learners.Simulator(world, reward), learners.MDP.from_gymnasium(world, reward)]
    assert len({learners.sample_bound(f, env, epsilon=0.1) for env in alike}) == 1


def test_a_structure_has_a_bound_and_a_schedule(monkeypatch):
    monkeypatch.setattr(reward_free, "SHARE", 2)
    monkeypatch.setattr(reward_free, "SMALLEST_BATCH", 50)
    taken = []
    true = reward_free.RewardFreeSchedule.take

    def take(self, sets, limits):
        assert (sets.radius <= self._confidence.greatest_radii(sets)).all()
        taken.append(true(self, sets, limits))
        return taken[-1]

    monkeypatch.setattr(reward_free.RewardFreeSchedule, "take", take)
    grid = learners.GridWorld("A.\n.g", slip=0.2)
    task = (
        objectives.discounted_ltl("F g", gamma=0.8),
        learners.Simulator(grid, grid.label, structure=grid.structure),
    )
    result = learners.learn(*task, epsilon=0.02, seed=0)
    assert result.within_epsilon
    assert taken
    assert result.samples <= learners.sample_bound(*task, epsilon=0.02)


def test_a_time_limit_below_the_horizon_is_warned_of():
    env = learners.Simulator(gymnasium.make("FrozenLake-v1"), reward)
    with pytest.warns(UserWarning, match="ends them after 100"):
        learners.sample_bound(objectives.reach(gamma=0.99), env, epsilon=0.05)


def test_what_has_no_bound_is_refused_with_a_remedy():
    f = objectives.reach(gamma=0.9)
    world = gymnasium.make("CartPole-v1")
    env = learners.Simulator(world, reward, state=tuple, states=9, actions=lambda state: [0])
    with pytest.raises(type2.InvalidInput, match="max_actions="):
        learners.sample_bound(f, env, epsilon=0.1)
    assert learners.sample_bound(f, env, epsilon=0.1, max_actions=2) > 0
    with pytest.raises(type2.InvalidInput, match="No bound is known for 'q'"):
        learners.sample_bound(f, env, epsilon=0.1, method="q")
    grid = learners.GridWorld("A.g")
    with pytest.raises(type2.NotContinuous):
        learners.sample_bound(
            objectives.probability("F g"), learners.Simulator(grid, grid.label), epsilon=0.1
        )


def test_a_bound_may_be_beyond_the_floats():
    env = learners.MDP({0: {0: [(1, 0, 1)]}}, start=0, label=reward)
    assert learners.sample_bound(objectives.reach(gamma=0.5), env, epsilon=1e-300) > 10**600
