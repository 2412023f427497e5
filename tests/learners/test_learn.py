import json
import subprocess
import sys
from fractions import Fraction

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import learners
import objectives
import type2
from learners import MDP, GridWorld, Simulator, learn
from tests.support import oracles
from tests.support.envs import Scripted, black_box, lake, reward
from tests.support.tasks import TASKS
from type2 import Q
from type2.budget import Budget

REACH = objectives.reach(gamma=0.9)


@pytest.mark.parametrize("method", ["certified", "orlc"])
@pytest.mark.parametrize(
    "f",
    [
        objectives.finite_horizon_reward(horizon=3),
        type2.program(alphabet=[0, 1])(lambda w, n: sum(w[:3])),
    ],
)
def test_both_methods_certify_a_horizon_of_three(method, f):
    problem = oracles.horizon_three()
    env = black_box(problem)
    simulator = Simulator(env, reward, actions=problem.table)
    result = learn(f, simulator, epsilon=0.4, seed=1, method=method)
    assert result.within_epsilon
    assert problem.holds(result)
    assert result.samples == env.steps == result.experience.samples


@pytest.mark.parametrize("seed", range(12))
def test_orlc_holds_when_cut_short(seed):
    problem = oracles.random_problem(seed)
    letters = {letter for _, letter in problem.rules}
    problem.rules = {(k, x): (Fraction(x - k), int(k < 1), 1) for k in (0, 1) for x in letters}
    result = learn(
        problem.objective(), problem.mdp(), epsilon=0.01, seed=seed, max_samples=4000, method="orlc"
    )
    assert result.samples == 4000
    assert problem.holds(result)


def test_the_office_as_a_black_box(fixtures):
    world = GridWorld.office()
    f = objectives.load_reward_machine(fixtures / "coffee.txt", gamma=0.9)
    result = learn(f, Simulator(world, world.label), epsilon=0.01, seed=0)
    assert result.within_epsilon
    assert result.lower <= Q(0.9) ** 14 <= result.upper
    assert result.samples <= 110_000


@pytest.mark.parametrize(
    ("size", "value", "most"), [("4x4", 0.542026, 630_000), ("8x8", 0.414640, 1_500_000)]
)
def test_the_lakes_certify_within_their_steps(size, value, most):
    mdp = MDP.from_gymnasium(lake(map_name=size), reward)
    result = learn(objectives.reach(gamma=0.99), mdp, epsilon=0.05, seed=0, max_samples=most)
    assert result.within_epsilon
    assert result.lower <= value <= result.upper


@pytest.mark.parametrize("limit", [0, 1, 777])
def test_max_samples_counts_every_step(limit):
    env = Scripted(lambda env, action: (action, int(env.np_random.random() < 0.3), False))
    result = learn(REACH, Simulator(env, reward), epsilon=1e-4, seed=0, max_samples=limit)
    assert env.steps == result.samples == limit
    assert not result.within_epsilon
    assert "max_samples" in str(result)
    assert result.policy.action(result.policy.initial_memory, 1) in (0, 1)


@pytest.mark.parametrize("scale", [Fraction(1, 10**50), Fraction(10**50)])
@pytest.mark.parametrize("set_state", [None, True])
def test_the_scale_of_the_rewards_does_not_matter(scale, set_state):
    problem = oracles.slow_chain(Fraction(1, 3), Fraction(1, 2))
    problem.rules = oracles.discounted(Fraction(1, 2), (0, scale))
    options = {"epsilon": scale / 10, "seed": 0, "max_samples": 10**5, "set_state": set_state}
    result = learn(problem.objective(), problem.mdp(), **options)
    assert result.within_epsilon
    assert problem.holds(result)


def test_a_run_cut_short_returns_a_good_policy_before_it_can_prove_so(fixtures):
    world = GridWorld.office()
    f = objectives.load_reward_machine(fixtures / "coffee.txt", gamma=0.9)
    result = learn(f, Simulator(world, world.label), epsilon=0.01, seed=0, max_samples=5000)
    policy, (state, _), letters = result.policy, world.reset(), []
    memory = policy.initial_memory
    for _ in range(15):
        following, *_ = world.step(action := policy.action(memory, state))
        letters.append(world.label(learners.Transition(state, action, 0, following, False, {})))
        memory, state = policy.next_memory(memory, state, letters[-1]), following
    assert result.lower < 0.2
    assert {"f"} in letters
    assert letters[-1] == {"g"}


def test_a_timeout_gives_the_bounds_so_far():
    result = learn(REACH, MDP.from_gymnasium(lake(), reward), epsilon=1e-7, timeout=0.3)
    assert "timeout" in result.reason
    assert result.lower <= 0.0688 <= 0.0689 <= result.upper


@pytest.mark.parametrize("make", [Simulator, MDP.from_gymnasium])
def test_a_seed_repeats_a_run_but_not_its_continuation(make):
    def run(**options):
        return learn(REACH, make(lake(), reward), epsilon=1e-3, seed=5, max_samples=3000, **options)

    first = run()
    assert run().history == first.history
    second = run(experience=first.experience)
    assert (second.samples, second.experience.samples) == (3000, 6000)
    assert first.experience.samples == 3000
    assert run(experience=first.experience).history == second.history


def test_a_continuation_draws_fresh_randomness():
    draws = []
    env = Scripted(lambda env, action: (0, draws.append(env.np_random.random()) or 0, False))
    options = {"epsilon": 1e-3, "seed": 5, "max_samples": 50}
    first = learn(REACH, Simulator(env, reward), **options)
    learn(REACH, Simulator(env, reward), experience=first.experience, **options)
    assert len(set(draws)) == 100


def test_experience_serves_an_objective_with_other_names():
    world = GridWorld("bA.a", slip=0.2)
    env, mdp = Simulator(world, world.label), MDP.from_gymnasium(world, world.label)
    f, g = (
        objectives.RewardMachine([(0, 1, x, 1), (0, 0, "True", 0)], start=0, gamma=0.8)
        for x in "ab"
    )
    first = learn(f, env, epsilon=0.02, seed=0)
    second = learn(g, env, epsilon=0.2, seed=0, experience=first.experience)
    exact = learners.plan(g, mdp, epsilon=1e-9)
    assert second.samples < learn(g, env, epsilon=0.2, seed=0).samples
    assert second.lower <= exact.lower <= exact.upper <= second.upper
    assert learn(f, env, epsilon=0.1, experience=first.experience).samples == 0


@pytest.mark.parametrize(
    "other",
    [
        lambda: Simulator(lake(is_slippery=False), reward),
        lambda: Simulator(lake(), lambda t: t.terminated),
        lambda: Simulator(lake(), reward, after_end=1),
        lambda: Simulator(lake(), reward, actions=[3, 2, 1, 0]),
        lambda: MDP.from_gymnasium(lake(), reward),
    ],
)
def test_foreign_experience_is_refused(other):
    first = learn(REACH, Simulator(lake(), reward), epsilon=0.1, seed=0, max_samples=500)
    with pytest.raises(type2.InvalidInput, match="one environment and label"):
        learn(REACH, other(), epsilon=0.1, experience=first.experience)


@pytest.mark.parametrize("method", ["certified", "orlc"])
def test_a_time_limit_that_hides_the_goal_ends_the_run(method):
    corridor = Scripted(
        lambda env, a: (min(env.state + 1, 5), int(env.state == 4), False), states=6
    )
    env = Simulator(gymnasium.wrappers.TimeLimit(corridor, 2), reward, actions=[0])
    f = objectives.finite_horizon_reward(horizon=5)
    result = learn(f, env, epsilon=0.1, seed=0, method=method, max_samples=10**6)
    assert "time limit" in str(result)
    assert result.lower <= 1 <= result.upper


def test_actions_keep_the_start_of_their_space():
    env = Scripted(
        lambda env, a: (0, {-7: 0, -6: 1}[a], False), actions=spaces.Discrete(2, start=-7)
    )
    policy = learn(REACH, Simulator(env, reward), epsilon=0.1, seed=0).policy
    assert policy.action(policy.initial_memory, np.int64(0)) == -6


def test_blackjack_needs_terminated_in_its_state():
    f, game = (
        objectives.finite_horizon_reward(rewards=[-1, 1], horizon=9),
        gymnasium.make("Blackjack-v1"),
    )
    with pytest.raises(type2.AssumptionViolated, match="observation, terminated"):
        learn(f, Simulator(game, reward), epsilon=0.1, seed=0, max_samples=5000)
    env = Simulator(game, reward, state=lambda observation, terminated: (observation, terminated))
    result = learn(f, env, epsilon=0.1, seed=0, max_samples=5000)
    assert result.lower <= -0.04 <= result.upper


def test_a_result_as_text_and_as_data():
    result = learn(REACH, MDP.from_gymnasium(lake(), reward), epsilon=0.05, seed=0)
    data = json.loads(json.dumps(result.to_dict()))
    assert data["lower"] <= result.lower <= result.upper <= data["upper"]
    assert data["samples"] == result.samples == result.history[-1].samples
    for earlier, later in zip(result.history, result.history[1:], strict=False):
        assert earlier.lower <= later.lower <= later.upper <= earlier.upper
    assert str(result).startswith("Certified within 0.05: ")
    assert f"with probability 0.95, after {result.samples:,} steps." in str(result)


def test_progress_goes_to_standard_error_and_only_on_request(capsys):
    mdp = MDP.from_gymnasium(lake(), reward)
    learn(REACH, mdp, epsilon=0.5, seed=0)
    assert capsys.readouterr() == ("", "")
    result = learn(REACH, mdp, epsilon=0.5, seed=0, progress=True)
    shown = capsys.readouterr()
    assert not shown.out
    assert f"{result.samples:,} steps" in shown.err
    assert "gap" in shown.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epsilon": 0}, "epsilon"),
        ({"epsilon": 1e-15}, "too small"),
        ({"delta": 1}, "delta"),
        ({"seed": -1}, "seed"),
        ({"max_samples": 0.5}, "max_samples"),
        ({"method": "q"}, "orlc"),
        ({"env": lake()}, "Simulator"),
        ({"env": Simulator(lake(), lambda t: 7)}, "letter 7 is not in the alphabet"),
        ({"env": Simulator(lake(), lambda t: 0 * t.action)}, "after_end="),
        ({"env": Simulator(lake(), lambda t: {"a": 1})}, "no letter"),
        ({"env": Simulator(lake(), reward, states=3)}, "more than 3 states"),
    ],
)
def test_bad_input_is_explained(options, message):
    defaults = {"f": REACH, "env": Simulator(lake(), reward), "epsilon": 0.1, "seed": 0}
    with pytest.raises(type2.Error, match=message):
        learn(**defaults | options)


def test_importing_loads_no_numba():
    code = "import sys, type2, objectives, learners; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_clock_is_read_during_a_long_rollout(monkeypatch):
    def move(env, action):
        lucky = env.state == 0 and env.np_random.random() < 0.99
        return (1, 1, True) if lucky else (2, 0, False)

    world, readings = Scripted(move, states=3, actions=1), []
    clock = property(lambda budget: readings.append(world.steps) or 1000)
    monkeypatch.setattr(Budget, "seconds_left", clock)
    f, env = objectives.reach(gamma=0.99999), Simulator(world, reward)
    for seed in range(3):
        result = learn(f, env, epsilon=0.05, seed=seed, max_samples=40_000)
        assert result.lower <= 0.99 <= result.upper
    assert np.diff([*readings, world.steps]).max() < 5000


def test_experience_is_refused_across_a_parameter_sweep():
    class Coin(Scripted):
        def __init__(self, bias):
            super().__init__(lambda env, a: (1, int(env.np_random.random() < bias), True))
            self.bias = bias

    first = learn(REACH, Simulator(Coin(0.9), reward), epsilon=0.5, seed=0)
    learn(REACH, Simulator(Coin(0.9), reward), epsilon=0.5, experience=first.experience)
    with pytest.raises(type2.InvalidInput, match="another environment"):
        learn(REACH, Simulator(Coin(0.1), reward), epsilon=0.5, experience=first.experience)


def test_slips_in_calling_a_policy_are_caught():
    policy = learn(REACH, Simulator(lake(), reward), epsilon=0.5, seed=0).policy
    with pytest.raises(type2.InvalidInput, match="memory first"):
        policy.action(14, policy.initial_memory)
    with pytest.raises(type2.InvalidInput, match="reset"):
        policy.action(policy.initial_memory, lake().reset())


def test_listing_1_is_learned_as_a_plain_program():
    world, machine = GridWorld.fire_and_goal(), objectives.fire_and_goal(gamma=0.9)
    plain, direct = (
        learn(f, Simulator(world, world.label), epsilon=0.01, seed=0)
        for f in (objectives.listing_1(machine), machine)
    )
    assert plain.within_epsilon
    assert plain.lower <= Q(0.9) ** 4 <= plain.upper
    assert plain.samples <= 2 * direct.samples


@pytest.mark.parametrize(
    ("name", "seed", "usual"),
    [("safe-absorbing", 141, 200_000), ("river-swim", 38, 280_000), ("random20", 26, 1_000_000)],
)
def test_an_unlucky_or_poor_first_trial_does_not_end_the_rollouts(name, seed, usual):
    """Without rollouts these take three to ten times the usual steps."""
    task = TASKS[name]()
    options = {"epsilon": task.epsilon, "seed": seed, "max_samples": 2 * usual}
    assert learners.learn(task.f, task.mdp(), **options).within_epsilon


def test_no_policy_is_frozen_while_new_pairs_are_being_found():
    """At first the best stream seems within reach, and so the upper bound seems close."""
    cliff = learners.MDP.from_gymnasium(gymnasium.make("CliffWalking-v1"), reward)
    f = objectives.discounted_reward(rewards=[-100, -1, 0], gamma=0.9)
    result = learn(f, cliff, epsilon=5, seed=0)
    assert result.within_epsilon
    assert result.experience.record.evaluations == 1


def test_a_deterministic_maze_takes_few_more_steps_than_it_has_pairs():
    cells = ["A" + "." * 19, *["." * 20] * 18, "." * 19 + "g"]
    world = learners.GridWorld("\n".join(cells))
    f = objectives.discounted_ltl("F g", gamma=0.99)
    result = learn(f, Simulator(world, world.label), epsilon=0.01, seed=0, deterministic=True)
    assert result.within_epsilon
    assert result.samples < 1.2 * 4 * 400


def test_states_beyond_the_horizon_are_left_alone():
    """A binary tree without end, of which three levels matter."""
    tree = Scripted(lambda env, action: (2 * env.state + 1 + action, action, False), states=2**62)
    f = objectives.finite_horizon_reward(horizon=3)
    result = learn(f, Simulator(tree, reward), epsilon=0.01, seed=0, deterministic=True)
    assert result.lower > 2.99
    assert result.samples < 200


def test_a_run_that_is_cut_short_ends_by_certifying_its_policy():
    cells = ["A" + "." * 15, *["." * 16] * 14, "." * 15 + "g"]
    world = learners.GridWorld("\n".join(cells), slip=0.1)
    mdp = learners.MDP.from_gymnasium(world, world.label)
    f = objectives.discounted_ltl("F g", gamma=0.99)
    result = learn(f, mdp, epsilon=0.01, seed=0, max_samples=40_000)
    value = learners.evaluate(result.policy, f, mdp, epsilon=1e-6).lower
    assert not result.within_epsilon
    assert 0.8 * value < result.lower <= value
