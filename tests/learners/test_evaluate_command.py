import json
import shlex

import pytest
from typer.testing import CliRunner

import learners
import objectives
from tests.support.envs import lake, reward
from type2.cli import application

PROGRAMS = """
def down(state):
    return 1

def balance(observation):
    return int(observation[2] + observation[3] > 0)

def names(step):
    return {"goal"} if step.next_state == 15 else set()

number = 3
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(PROGRAMS)
    monkeypatch.chdir(tmp_path)

    def run(line):
        done = CliRunner().invoke(application(), ["evaluate", *shlex.split(line), "--json"])
        return done.exit_code, json.loads(done.stdout)

    return run


@pytest.mark.parametrize("where", [".", "policy.json"])
def test_a_saved_policy_exactly_and_by_rollouts(run, where):
    mdp = learners.MDP.from_gymnasium(lake(), reward)
    result = learners.plan(objectives.reach(gamma=0.9), mdp, epsilon=1e-8)
    result.policy.save("policy.json")
    line = f"{where} reach FrozenLake-v1 --gamma 0.9"
    code, exact = run(line)
    assert (code, exact["samples"]) == (0, 0)
    assert exact["lower"] == pytest.approx(float(result.lower), abs=1e-6)
    code, sampled = run(f"{line} --rollouts --seed 0 --max-samples 500")
    assert (code, sampled["samples"]) == (3, 500)


def test_an_environment_without_a_table_is_sampled(run):
    code, answer = run("mine.py:balance discounted_reward CartPole-v1 --gamma 0.5 --seed 0")
    assert (code, answer["method"]) == (0, "rollouts")
    assert answer["lower"] > 1.9


def test_satisfaction_stands_beside_the_surrogate(run):
    line = "mine.py:down 'F goal' FrozenLake-v1 --gamma 0.9 --gamma-accept 0.5"
    code, answer = run(f"{line} --label mine.py:names --satisfies 'F goal'")
    assert code == 0
    assert 0 < answer["upper"] < answer["satisfaction"]["lower"] < 0.1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("absent.json reach FrozenLake-v1", "absent.json"),
        ("mine.py:number reach FrozenLake-v1", "not a policy"),
        ("mine.py:balance reach CartPole-v1 --satisfies 'F a'", "No number of samples"),
    ],
)
def test_bad_input_exits_with_2(run, line, message):
    code, answer = run(f"{line} --gamma 0.5")
    assert code == 2
    assert message in answer["message"]
