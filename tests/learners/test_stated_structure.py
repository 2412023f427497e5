"""``structure=``: what it saves, what it works with, and how a false one is refused."""

import json
import time
from fractions import Fraction

import numpy as np
import pytest
from typer.testing import CliRunner

import learners
import objectives
import type2
from learners import MDP, GridWorld, Simulator, check_env, learn, plan
from tests.support import structured
from tests.support.envs import Inline, Scripted, lake, reward
from tests.support.structured import Mechanism
from type2.cli import application

COUNT = objectives.discounted_reward(gamma=0.5)
GOAL = objectives.discounted_ltl("!f U g", gamma=0.9)
ROOM = ["A...f.", ".X....", "...f.g"]


def room(slip=0.2, stated=True):
    grid = GridWorld(ROOM, slip=slip)
    return Simulator(grid, grid.label, structure=grid.structure if stated else None)


def confirm(result, f, env):
    model = MDP.from_gymnasium(env.env, env.label)
    best = plan(f, model, epsilon=result.epsilon / 50)
    value = learners.evaluate(result.policy, f, model, epsilon=result.epsilon / 50)
    assert result.within_epsilon
    assert result.lower <= value.upper
    assert best.lower <= result.upper


def claims_it(result):
    return any("structure" in assumption for assumption in result.assumptions)


def coin(structure, label=reward, states=2):
    """It pays 0 or 1, and stays in state 0."""
    env = Scripted(lambda env, _: (0, int(env.np_random.integers(2)), False), states=states)
    return Simulator(env, label, structure=structure)


def fair(state, action):
    return "coin", [(0, 0, False), (0, 1, False)]


def test_it_saves_steps_and_is_listed_among_the_assumptions():
    told = learn(GOAL, room(), epsilon=0.1, seed=0)
    confirm(told, GOAL, room())
    untold = learn(GOAL, room(stated=False), epsilon=0.1, seed=0, max_samples=3 * told.samples)
    assert not untold.within_epsilon
    assert claims_it(told)
    assert not claims_it(untold)


def test_states_never_visited_have_good_actions():
    grid = GridWorld(["g" + "." * 29] + ["." * 30] * 28 + ["." * 29 + "A"], slip=0.1)
    f = objectives.discounted_ltl("F g", gamma=0.99)
    env = Simulator(grid, grid.label, structure=grid.structure)
    result = learn(f, env, epsilon=0.1, seed=0, max_samples=50)
    assert result.lower > 0.2
    assert not result.notes  # No step came to g, and that is no surprise.
    memory = result.policy.initial_memory
    assert {result.policy.action(memory, state) for state in range(1, 900)} == {0, 3}


@pytest.mark.parametrize("grid", [GridWorld(["SFH", "FFG"], slip=0.3), GridWorld.safe_absorbing()])
def test_the_structure_of_a_grid_is_its_table_without_the_chances(grid):
    for state, actions in grid.P.items():
        for action, rows in actions.items():
            _, outcomes = grid.structure(state, action)
            assert outcomes == [row[1:] for row in rows] * (3 // len(rows))
    with pytest.raises(type2.InvalidInput, match="no move in this grid"):
        grid.structure((0, 0), 1)


def test_a_kind_with_one_position_needs_no_step():
    grid = GridWorld(ROOM)
    env = Simulator(grid, grid.label, structure=lambda s, a: (a, grid.structure(s, a)[1][:1]))
    result = learn(GOAL, env, epsilon=1e-6, max_starts=1, seed=0)
    confirm(result, GOAL, env)
    assert result.samples < 10


def test_outcomes_that_the_objective_cannot_tell_apart_are_certain():
    env = coin(fair, label=lambda step: {"on", "heads" if step.reward else "tails"})
    f = objectives.discounted_ltl("X X on", gamma=0.5)
    assert learn(f, env, epsilon=1e-6, max_starts=1, max_samples=20).within_epsilon


def test_a_kind_that_was_never_drawn_is_worth_no_more_than_its_list():
    def structure(state, action):
        return state, [
            (min(state + 1, 3), paid, False) for paid in ((0, 1) if state == 3 else (0, 0))
        ]

    env = Simulator(Mechanism(structure, lambda *_: [0.5, 0.5], 4, 1), reward, structure=structure)
    f = objectives.discounted_reward(rewards=[-9, 0, 1, 9], gamma=0.5)
    result = learn(f, env, epsilon=0.01, max_starts=1, max_samples=2)
    assert (float(result.lower), float(result.upper)) == pytest.approx((0, 0.25), abs=0.01)


def test_a_kind_for_each_pair():
    grid = GridWorld("A.g", slip=0.2)
    env = Simulator(grid, grid.label, structure=lambda s, a: ([s, a], grid.structure(s, a)[1]))
    confirm(learn(GOAL, env, epsilon=0.1, seed=0), GOAL, env)


def test_the_explorer_goes_where_demand_is_not_censored():
    task, structure = structured.inventory(cap=12, most=6)
    env = Simulator(task.env, task.label, structure=structure)
    result = learn(task.f, env, epsilon=1, seed=0)
    assert result.within_epsilon
    assert task.model.confirms(result)
    index, counts = result.experience.record.index, result.experience.record.counts
    held = [
        index.states[index.state_of(o.pair)] + (index.actions[o.pair] or 0) for o in index.outcomes
    ]
    assert np.sum(counts, where=np.array(held) >= 6) > 0.8 * result.samples


def test_rewards_in_a_range_are_counted_exactly():
    def structure(state, action):  # Both rewards lie between the same two levels.
        return action, [(0, 0.51, False), (0, 0.53, False)] if action else [(0, 0.515, False)]

    world = Mechanism(structure, lambda _, action: [0.25, 0.75] if action else [1], 1, 2)
    env = Simulator(world, reward, structure=structure)
    f = objectives.discounted_reward(between=(0, 1), gamma=0.5)
    check_env(env, f, steps=200)
    result = learn(f, env, epsilon=0.01, seed=0)
    assert result.within_epsilon
    assert result.lower <= Fraction(105, 100) <= result.upper
    listed = objectives.discounted_reward(rewards=[0.51, 0.515, 0.53], gamma=0.5)
    assert learn(listed, env, epsilon=0.01, experience=result.experience).samples == 0
    rounded = learn(f, Simulator(world, reward), epsilon=0.01, max_samples=10).experience
    with pytest.raises(type2.InvalidInput, match="no structure="):
        learn(f, env, epsilon=0.01, experience=rounded)


def test_experience_is_shared_with_runs_that_state_nothing(tmp_path):
    file = tmp_path / "experience.json"
    first = learn(GOAL, room(), epsilon=0.05, seed=0, max_samples=12, checkpoint=file)
    assert len(first.experience.record.index.states) <= 13
    second = learn(GOAL, room(stated=False), epsilon=0.05, max_samples=20_000, checkpoint=file)
    third = learn(GOAL, room(), epsilon=0.1, experience=second.experience, checkpoint=file)
    assert (third.samples, third.experience.samples) == (0, 20_012)
    confirm(third, GOAL, room())
    assert learn(GOAL, room(), epsilon=0.1, checkpoint=file).upper == third.upper


@pytest.mark.parametrize(
    "options",
    [
        {"method": "uniform"},
        {"set_state": lambda grid, state: setattr(grid, "_state", state)},
        {"max_outcomes": 3, "min_probability": 0.1, "label_by_state": True, "max_starts": 1},
        {"executor": Inline(), "workers": 2},
    ],
    ids=lambda options: next(iter(options)),
)
def test_it_works_with_other_options(options):
    env = room if "executor" in options else room()
    result = learn(GOAL, env, epsilon=0.15, seed=0, max_samples=20_000, **options)
    confirm(result, GOAL, room())
    assert claims_it(result)
    assert learn(GOAL, room(), epsilon=0.15, experience=result.experience, seed=0).within_epsilon


def test_a_deterministic_kind_takes_one_step():
    result = learn(GOAL, room(slip=0), epsilon=1e-4, deterministic=True, max_starts=1, seed=0)
    confirm(result, GOAL, room(slip=0))
    assert result.samples < 100


@pytest.mark.parametrize(("slip", "chance"), [(0, 0), (0.5, 1)])
@pytest.mark.slow
def test_a_probability_does_not_rest_on_a_listed_outcome_that_is_impossible(slip, chance):
    grid = GridWorld(["A.", "Xg"], slip=slip)
    env = Simulator(grid, grid.label, actions=[1], structure=grid.structure)
    f = objectives.probability("F g")
    result = learn(f, env, epsilon=0.05, min_probability=0.25, seed=0)
    assert result.within_epsilon
    assert result.lower <= chance <= result.upper


@pytest.mark.slow
def test_an_automaton_on_demand():
    @type2.program(alphabet=[0, 1])
    def enough(w, n):
        return int(sum(0.95**k * w[k] for k in range(24)) >= 7)

    result = learn(enough, coin(fair), epsilon=0.2, seed=0)
    returns = np.random.default_rng(0).integers(2, size=(10**5, 24)) @ 0.95 ** np.arange(24)
    assert result.arrivals is not None
    assert result.within_epsilon
    assert result.lower < np.mean(returns >= 7) < result.upper


def test_a_method_that_ignores_it_does_not_claim_it():
    f = objectives.finite_horizon_reward(horizon=1)
    result = learn(f, coin(lambda *_: None), epsilon=0.5, method="orlc", max_samples=50)
    assert not claims_it(result)
    assert "structure was not used" in str(result)


def test_a_subclass_may_write_it_as_a_method():
    class Coin(Simulator):
        def structure(self, state, action):
            return fair(state, action)

    assert claims_it(learn(COUNT, Coin(coin(None).env, reward), epsilon=0.5, seed=0))


@pytest.mark.parametrize(
    ("answer", "error", "message"),
    [
        (None, type2.ProgramError, r"returned None for action 0 in state 0\. Return \(kind"),
        ([(0, 0, False), (0, 1, False)], type2.ProgramError, "listed 0 for action"),
        (("coin", []), type2.ProgramError, "at least one"),
        (("coin", {(0, 0, False), (0, 1, False)}), type2.ProgramError, "with a list"),
        (("coin", [(0.5, 0, 0, False)]), type2.ProgramError, "no probability"),
        (("coin", [(0, False, 0.5)]), type2.ProgramError, "True or False last"),
        ((bytearray(), [(0, 0, False)]), type2.ProgramError, "kind .* not hashable"),
        (("coin", [(0, 0, False)]), type2.AssumptionViolated, "reward 1, which is not on its list"),
        (("coin", [(1, 0, False), (1, 1, False)]), type2.AssumptionViolated, "not on its list"),
        (("coin", [(0, 0, False), (0, 1, True)]), type2.AssumptionViolated, "terminated=True"),
        (("coin", [(0, 0, 0), (0, 1 + 2e-16, 0)]), type2.AssumptionViolated, "only rounding"),
        (("coin", [(s, 0, False) for s in range(3)]), type2.AssumptionViolated, "more than 2 st"),
        (("coin", [(0, k, False) for k in range(3)]), type2.InvalidInput, "structure= lists"),
    ],
)
def test_a_malformed_or_false_list_is_explained(answer, error, message):
    f = objectives.discounted_reward(rewards=[0, 1, 1 + 2e-16], gamma=0.5)
    with pytest.raises(error, match=message):
        learn(f, coin(lambda *_: answer), epsilon=0.01, seed=0)
    with pytest.raises(error, match=message):
        check_env(coin(lambda *_: answer), f, steps=50)


def test_other_mistakes_are_explained():
    with pytest.raises(type2.InvalidInput, match="not a function"):
        coin({})
    with pytest.raises(type2.ProgramError, match=r"structure= raised ZeroDivisionError.*action 0"):
        learn(COUNT, coin(lambda state, action: 1 / action), epsilon=0.1)
    with pytest.raises(type2.ProgramError, match="kind 'coin' in structure= differ in length"):
        learn(COUNT, coin(lambda s, a: ("coin", fair(s, a)[1] * (1 + a))), epsilon=0.1)


@pytest.mark.parametrize("read", [lambda i: i["age"], lambda i: i.get("won"), lambda i: "a" in i])
def test_a_label_that_reads_info_is_refused(read):
    with pytest.raises(type2.InvalidInput, match="reads `info`"):
        learn(COUNT, coin(fair, label=lambda step: bool(read(step.info))), epsilon=0.1)


def test_equal_numbers_are_one_outcome():
    env = Scripted(lambda *_: (0, 0.3, False))
    env = Simulator(env, reward, structure=lambda *_: (0, [(np.int64(0), Fraction(3, 10), 0)]))
    f = objectives.discounted_reward(rewards=[0, 0.3], gamma=0.5)
    assert learn(f, env, epsilon=0.1).within_epsilon


def test_the_clock_ends_a_closure_with_bounds_that_hold():
    def endless(state, action):
        time.sleep(0.001)
        return "coin", [(0, 0, False), (0, 1, False), (state + 1, 0, False)]

    learn(COUNT, coin(fair), epsilon=0.5)  # Loads the kernels.
    result = learn(COUNT, coin(endless, states=10**9), epsilon=0.1, timeout=0.3)
    assert "timeout" in result.reason
    assert result.lower <= 1 <= result.upper


def ring(chances, states=40, entries=lambda state, action: (0, 1, 2)):
    """Each step pays what its entry says, and all pairs are said to be of one kind."""

    def structure(state, action):
        return "die", [((state + 1) % states, paid, False) for paid in entries(state, action)]

    return Simulator(Mechanism(structure, chances, states, 2), reward, structure=structure)


USUAL, ODD = [0.6, 0.3, 0.1], [0.1, 0.3, 0.6]
DIFFERING = {
    "one pair": ring(lambda s, a: ODD if (s, a) == (7, 1) else USUAL),
    "one action": ring(lambda s, a: ODD if a else USUAL, states=1000),
    "a region, seldom visited": ring(lambda s, a: ODD if s > 700 else USUAL, states=1000),
    "scattered pairs": ring(lambda s, a: np.roll([1, 0, 0], s * s // 7 + a), states=300),
    "a coarser partition": ring(
        lambda s, a: ODD if s % 2 else USUAL, 1000, lambda s, a: (0, 1 - s % 2, 2)
    ),
    "partitions that cross": ring(
        lambda s, a: ODD if s % 2 else USUAL, 1000, lambda s, a: (0, 2 * (1 - s % 2), 2)
    ),
}


@pytest.mark.parametrize("name", DIFFERING)
def test_pairs_of_a_kind_that_differ_are_an_error(name):
    with pytest.raises(type2.AssumptionViolated, match="kind 'die' in structure= differ"):
        check_env(DIFFERING[name], steps=6000 if name == "one pair" else 3000)


def test_learn_notices_a_pair_that_it_had_no_need_to_take():
    f = objectives.discounted_reward(rewards=[0, 1, 2], gamma=0.9)
    env = ring(lambda s, a: ODD if (s, a) == (7, 1) else USUAL, states=10)
    with pytest.raises(type2.AssumptionViolated, match="Action 1 in state 7 drew"):
        learn(f, env, epsilon=0.2, seed=0)


def test_pairs_that_agree_raise_no_alarm():
    def entries(state, action):
        return 0, (state + action) % 3, state % 2

    for seed in range(5):
        check_env(ring(lambda *_: USUAL, 6 + 30 * seed, entries), steps=2000, seed=seed)


def test_the_lake_of_the_benchmarks_is_as_stated():
    env = lake(map_name="8x8")
    check_env(Simulator(env, reward, structure=structured.lake_structure(env)), steps=2000)


def test_the_command():
    def run(*words):
        return CliRunner().invoke(application(), ["learn", *words, "--structure", "--json"])

    done = run("fire_and_goal", "fire_and_goal", "--gamma", "0.9", "--slip", "0.1", "--seed", "0")
    assert done.exit_code == 0
    assert any("structure" in line for line in json.loads(done.stdout)["assumptions"])
    refused = run("reach", "FrozenLake-v1", "--gamma", "0.9")
    assert refused.exit_code != 0
    assert "has no structure" in refused.output
