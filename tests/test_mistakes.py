"""What a hurried user writes: it works as meant, or the message names the remedy."""

import pickle
import random

import gymnasium
import numpy as np
import pytest

import learners
import objectives
import type2
from learners.commands.environments import Whereabouts, find_environment
from learners.commands.folder import claimed
from type2 import AssumptionViolated, InvalidInput, Q, Stream

REACH = objectives.reach(gamma=0.5)
WORLD = learners.GridWorld("A.g")
GRID = learners.MDP.from_gymnasium(WORLD, WORLD.label)


def reward(step):
    return step.reward


def paying(label=reward):
    return learners.MDP({0: {"go": [(1, 0, 1, False)]}}, start=0, label=label)


@pytest.mark.parametrize(
    ("mistake", "remedy"),
    [
        (lambda: type2.program(lambda w, n: 0), r"@type2.program\(alphabet="),
        (lambda: type2.program([0, 1]), r"@type2.program\(alphabet="),
        (lambda: type2.recurrence(), r"@type2.recurrence\(alphabet=.*start="),
        (lambda: REACH(Stream.lasso([], [1]), 3), r"\.approx\(w, n\)"),
        (lambda: min(REACH, REACH), "type2.minimum"),
        (lambda: bool(type2.check(REACH)), "verdict"),
        (lambda: f"{type2.sqrt(2):10.3e}", r"float\(x\)"),
        (lambda: Stream.lasso([], {"goal"}), r"\[\{'goal'\}\]"),
        (lambda: objectives.bounded_ltl("goal").approx(Stream.lasso([], "goal"), 1), "in a list"),
        (lambda: objectives.ldba("F goal").accepts([], "goal"), "in a list"),
        (lambda: REACH.automaton(0.1).bounds(-1), "no state -1"),
        (lambda: objectives.discounted_reward(gamma=0.5, rewards={1: 10}), "List the rewards"),
        (
            lambda: objectives.RewardMachine([(0, 1, "a", 1)], start=0, gamma=0.5, terminal=["1"]),
            "the same way in both",
        ),
        (lambda: learners.GridWorld("AX", legend={"X": "exit"}), "other than the wall"),
        (lambda: WORLD.label(2), "Transition"),
        (lambda: learners.plan(GRID, REACH, epsilon=0.1), "objective comes first"),
        (lambda: learners.plan(objectives.reach, GRID, epsilon=0.1), "Call it first"),
        (lambda: learners.plan(objectives.ldba("GF g"), GRID, epsilon=0.1), "bozkurt"),
        (lambda: learners.learn(REACH, paying, epsilon=0.1), "only with executor="),
        (lambda: learners.learn(REACH, paying(), epsilon=0.1, workers=8), "without executor="),
        (lambda: learners.learn(REACH, paying(), epsilon=0.1, experience="a.json"), r"\.load\("),
    ],
)
def test_a_mistake_is_refused_with_its_remedy(mistake, remedy):
    with pytest.raises(InvalidInput, match=remedy):
        mistake()


def test_a_real_is_formatted_to_its_places_and_not_rounded():
    assert f"{type2.sqrt(2):.20f}" in ("1.41421356237309504880", "1.41421356237309504881")
    with pytest.raises(type2.Undecidable, match="digits"):
        round(type2.sqrt(2), 3)


def test_a_hoa_file_is_not_read_as_a_formula(tmp_path):
    (tmp_path / "a.hoa").write_text(objectives.ldba("GF a").to_hoa())
    with pytest.raises(InvalidInput, match="load_hoa"):
        objectives.ldba(tmp_path / "a.hoa")


def test_empty_braces_are_the_letter_in_which_nothing_holds():
    f = objectives.bounded_ltl("!a & X a")
    assert f.approx(Stream.lasso([{}], [{"a"}]), 5) == 1
    result = learners.plan(objectives.bounded_ltl("!a"), paying(lambda _: {}), epsilon=0.01)
    assert result.lower > 0.99


def test_a_legend_gives_several_names_or_a_wall():
    world = learners.GridWorld("A#\nb.", legend={"#": "X", "b": ["key", "lit"]})
    assert world.cells == ((0, 0), (1, 0), (1, 1))
    assert world.label(learners.Transition(0, 1, 0, 1, False, {})) == {"key", "lit"}


def discounted(letters_at):
    @type2.program(alphabet=[0, 1])
    def total(w, n):
        return sum(Q("0.9") ** k * w[k] for k in range(letters_at(n)))

    return total


@pytest.mark.parametrize("solve", [learners.plan, learners.learn])
@pytest.mark.parametrize("dress", [lambda f: f, lambda f: 1 + 2 * (f + REACH)])
def test_a_horizon_that_is_too_short_gets_no_certificate(solve, dress):
    with pytest.raises(AssumptionViolated, match="read further"):
        solve(dress(discounted(lambda n: n)), paying(), epsilon=0.1)


def test_a_horizon_that_is_just_long_enough_gets_one():
    def least(n):
        return next(h for h in range(999) if 10 * Q("0.9") ** h <= Q(1) / 2**n)

    result = learners.plan(discounted(least), paying(), epsilon=0.1)
    assert result.lower <= 10 <= result.upper


class Coin(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, on_reset, toss):
        self.on_reset, self.toss = on_reset, toss

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.on_reset(self)
        return 0, {}

    def step(self, action):
        return 1, int(self.toss(self) < 0.5), True, False, None


def own(make):
    return lambda env: setattr(env, "rng", make(0)), lambda env: env.rng.random()


def certify(how, env):
    simulator = learners.Simulator(env, reward)
    if how == "learn":
        return learners.learn(REACH, simulator, epsilon=0.2, seed=0)
    policy = learners.Policy.from_function(lambda _: 0)
    return learners.evaluate(policy, REACH, simulator, epsilon=0.2, seed=0)


@pytest.mark.parametrize("how", ["learn", "evaluate"])
@pytest.mark.parametrize(
    "habits",
    [
        own(np.random.default_rng),
        own(np.random.RandomState),
        own(random.Random),
        (lambda env: gymnasium.Env.reset(env, seed=1), lambda env: env.np_random.random()),
        (lambda _: random.seed(0), lambda _: random.random()),
        (lambda _: np.random.seed(0), lambda _: np.random.random()),
    ],
)
def test_an_environment_that_replays_its_episodes_gets_no_certificate(how, habits):
    with pytest.raises(AssumptionViolated, match="replay"):
        certify(how, Coin(*habits))


@pytest.mark.parametrize("how", ["learn", "evaluate"])
def test_a_seeded_generator_that_only_lays_out_the_world_is_harmless(how):
    def lay_out(env):
        env.layout = random.Random(0)
        env.layout.random()

    result = certify(how, Coin(lay_out, lambda env: env.np_random.random()))
    assert result.within_epsilon
    assert result.lower <= REACH(Stream.lasso([1], [0])).approx(30) / 2 <= result.upper


def test_a_label_that_never_pays_is_noted():
    def notes(label):
        return " ".join(learners.plan(REACH, paying(label), epsilon=0.1).notes)

    assert "only ever produced 0" in notes(lambda _: False)
    assert "only ever" not in notes(reward)


def test_a_policy_for_another_environment_is_noted():
    f = objectives.bounded_ltl("X X g")
    online = objectives.bozkurt("FG g", gamma=0.5, gamma_accept=0.25, jumps="online")
    policy = learners.plan(f, GRID, epsilon=0.1).policy
    other = learners.GridWorld("g.\n..\n.A")
    mdp, simulator = (
        learners.MDP.from_gymnasium(other, other.label),
        learners.Simulator(other, other.label),
    )
    for evaluation in [
        learners.evaluate(policy, f, mdp, epsilon=0.3),
        learners.evaluate(policy, f, simulator, epsilon=0.3),
        learners.evaluate(policy, online, simulator, epsilon=0.3),
        learners.satisfaction(policy, objectives.ldba("F g"), mdp, epsilon=0.3),
    ]:
        assert "never saw the state 5" in str(evaluation.notes)
    assert not learners.evaluate(policy, f, GRID, epsilon=0.3).notes


def test_a_policy_goes_to_another_process_without_its_label():
    mdp = learners.MDP.from_gymnasium(WORLD, lambda step: step.next_state == 2)
    policy = learners.plan(REACH, mdp, epsilon=0.01).policy
    copy = pickle.loads(pickle.dumps(policy))
    assert [copy.action(0, s) for s in range(5)] == [policy.action(0, s) for s in range(5)]


@pytest.mark.parametrize("written", ["false", "False", "FALSE", " false", "0"])
def test_false_on_the_command_line_is_false(written):
    env, _ = find_environment(Whereabouts("FrozenLake-v1", settings=[f"is_slippery={written}"]))
    assert len(env.unwrapped.P[0][1]) == 1


@pytest.mark.parametrize(
    ("setting", "remedy"),
    [
        ("is_slippery=no", "true or false"),
        ("is_slippery=false,map_name=8x8", "Repeat --env-arg"),
        ("is_slippery=false map_name=8x8", "Repeat --env-arg"),
        ("desc=['SF','FG']", "double quotes"),
    ],
)
def test_a_setting_that_would_be_misread_is_refused(setting, remedy):
    with pytest.raises(InvalidInput, match=remedy):
        find_environment(Whereabouts("FrozenLake-v1", settings=[setting]))


def test_a_file_is_not_taken_for_the_folder_of_a_run(tmp_path):
    for arguments in [(tmp_path / "policy.json",), (None, tmp_path / "experience.json")]:
        with pytest.raises(InvalidInput, match="looks like a file"), claimed(*arguments):
            pass
    assert not list(tmp_path.iterdir())


def test_check_speaks_of_its_own_options():
    @type2.recurrence(alphabet=[0, 1], start=0, bound=(0, 100))
    def history(seen, letter):
        return letter, 0.99, 2 * seen + letter

    reason = type2.check(history, max_size=1000, timeout=None).reason
    assert "a lower precision" in reason
