import json

import pytest
from typer.testing import CliRunner

import learners
from type2.cli import application

PROGRAMS = """
import type2

print("loading")

@type2.program(alphabet=[0, 1])
def third(w, n):
    return w[2]

@type2.program(alphabet=[0, 1])
def broken(w, n):
    return 1 // w[0]

@type2.program(alphabet=[0, 1])
def waiting(w, n):
    return next(x for x in w if x)

def moved(step):
    return step.state != step.next_state
"""


@pytest.fixture
def run(tmp_path, fixtures, monkeypatch):
    (tmp_path / "mine.py").write_text(PROGRAMS)
    for name in ("coffee.txt", "yard.txt"):
        (tmp_path / name).write_text((fixtures / name).read_text())
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(application(), line, catch_exceptions=False)


def test_modulus(run):
    assert json.loads(run("modulus mine.py:third --json").stdout)["modulus"] == 3
    assert "share 7 letters" in run("modulus finite_horizon_reward --horizon 7").stdout


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("plan coffee.txt yard.txt --gamma 0.5", 0.5**7),
        ("plan reach FrozenLake-v1 --gamma 1/2 --env-arg is_slippery=False", 0.5**5),
        ("plan mine.py:third office --label mine.py:moved", 1),
        ("learn fire_and_goal fire_and_goal --gamma 0.9 --seed 1", 0.9**4),
        ("learn discounted_reward CliffWalking-v1 --gamma 0 --rewards=-1,-100 --epsilon 5", -1),
    ],
)
def test_certified_runs_exit_with_0(run, line, value):
    done = run(line + " --json")
    answer = json.loads(done.stdout)
    assert (done.exit_code, answer["within_epsilon"]) == (0, True)
    assert answer["lower"] <= value <= answer["upper"]


def test_a_run_is_kept_and_resumed(run, tmp_path):
    line = "learn fire_and_goal fire_and_goal --gamma 0.9 --slip 0.1 --seed 0 "
    assert "--resume kept" in run(line + "--max-samples 500 --out kept").stdout
    refused = run(line + "--out kept")
    assert (refused.exit_code, "--resume kept" in refused.stderr) == (2, True)
    assert "no experience.json" in run(line + "--resume elsewhere").stderr

    assert run(line + "--resume kept --out more --max-samples 70").exit_code == 3
    assert learners.Experience.load(tmp_path / "more/experience.json").samples == 570
    done = run(line + "--resume kept --json --plot kept/picture.png")
    answer = json.loads(done.stdout)
    assert (done.exit_code, answer) == (0, json.loads((tmp_path / "kept/result.json").read_text()))
    assert (
        learners.Experience.load(tmp_path / "kept/experience.json").samples
        == 500 + answer["samples"]
    )
    assert learners.Policy.load(tmp_path / "kept/policy.json").action(0, 0) in range(4)
    assert (tmp_path / "kept/picture.png").read_bytes().startswith(b"\x89PNG")


def test_what_the_user_knows_can_be_stated(run):
    line = "learn fire_and_goal fire_and_goal --gamma 0.9 --seed 0 --json "
    told = "--deterministic --max-outcomes 2 --min-probability 1/2 --label-by-state"
    plain, informed = (json.loads(run(line + flags).stdout) for flags in ("", told))
    assert informed["samples"] < plain["samples"] / 5
    assert len(informed["assumptions"]) == len(plain["assumptions"]) + 3


def test_a_seed_repeats_a_run(run):
    line = "learn fire_and_goal fire_and_goal --gamma 0.5 --slip 0.2 --json --seed "
    assert run(line + "1").stdout == run(line + "1").stdout != run(line + "2").stdout


@pytest.mark.parametrize(
    "line", ["learn reach FrozenLake-v1 --gamma 0.9 --max-samples 50", "modulus mine.py:waiting"]
)
def test_a_spent_budget_exits_with_3(run, line):
    done = run(line)
    assert done.exit_code == 3
    assert "max_s" in done.output


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("modulus reach", "Add --gamma"),
        ("modulus reach --gamma 1", "[0, 1)"),
        ("modulus reach --gamma 0.5 --epsilon 0", "above 0"),
        ("modulus reach --gamma 0.5 --horizon 3", "--horizon does not apply"),
        ("modulus nothing", "no objective"),
        ("modulus mine.py", "file.py:name"),
        ("modulus mine.py:absent", "defines no"),
        ("modulus yard.txt --gamma 0.5", "line 1, column 1"),
        ("modulus . --gamma 0.5", "Cannot read"),
        ("plan reach Nowhere-v0 --gamma 0.5", "cannot make"),
        ("plan reach Taxi-v4 --gamma 0.5", "not in the alphabet"),
        ("plan reach FrozenLake-v1 --gamma 0.5 --slip 0.1", "applies to maps"),
        ("learn reach CartPole-v1 --gamma 0.5", "state="),
    ],
)
def test_bad_input_is_one_message_and_exits_with_2(run, line, message):
    done = run(line)
    assert done.exit_code == 2
    (shown,) = done.stderr.replace("loading\n", "").splitlines()
    assert message in shown


def test_a_fault_in_the_users_program_shows_where(run):
    done = run("modulus mine.py:broken")
    assert done.exit_code == 2
    assert "return 1 // w[0]" in done.stderr


def test_show_explains_and_lists(run):
    shown = run("show mine.py:third").stdout
    assert all(part in shown for part in ("4 states", "by folding", "is pure", "2      1  "))
    assert run("show reach --gamma 0.5 --dot").stdout.startswith("digraph {")
    assert "--table" in run("show finite_horizon_reward --horizon 100").stdout
    assert (
        json.loads(run("show finite_horizon_reward --horizon 100 --json").stdout)["states"] == 101
    )


@pytest.mark.parametrize(
    ("line", "verdict", "code"),
    [
        ("reach --gamma 0.9", "proved", 0),
        ("mine.py:third", "consistent", 4),
        ("mine.py:broken", "refuted", 5),
        ("infinitely_often", "refuted", 5),
        ("mine.py:waiting", "unknown", 3),
    ],
)
def test_check_has_an_exit_code_for_each_verdict(run, line, verdict, code):
    done = run(f"check {line} --json")
    assert (json.loads(done.stdout)["verdict"], done.exit_code) == (verdict, code)


SAFE = "(FG a | FG b) & G !c"
ONLINE = "--gamma 0.99 --gamma-accept 0.9 --jumps online"


@pytest.mark.parametrize("saved_as", [None, "task.HOA", "task.txt", "task.ltl"])
def test_a_formula_or_a_hoa_file_is_an_objective(saved_as, tmp_path):
    name = SAFE
    if saved_as:
        hoa = CliRunner().invoke(application(), ["ldba", SAFE, "--jumps", "epsilon"]).output
        (name := tmp_path / saved_as).write_text(SAFE if saved_as.endswith("ltl") else hoa)
    arguments = ["plan", str(name), "safe_absorbing", *ONLINE.split(), "--json"]
    answer = json.loads(CliRunner().invoke(application(), arguments).output)
    assert answer["lower"] <= 0.7505164175 <= answer["upper"] <= answer["lower"] + 1e-6


@pytest.mark.parametrize(
    ("arguments", "code", "text"),
    [
        (["check", "GFa"], 5, "not finitary"),
        (["modulus", "a & X b"], 0, "share 2 letters"),
        (["check", "F a", "--as", "gltl", "--mu", "0.9"], 0, "Proved"),
        (["show", "FG a", *ONLINE.split()], 0, "(jump)"),
        (["check", "F{0.9} a"], 2, "--as gltl or --as discounted_ltl"),
        (["check", "GF a", "--gamma", "0.9"], 2, "Add --gamma-accept"),
        (["check", "missing.hoa"], 2, "There is no objective"),
        (["check", "a U"], 2, "column 4"),
    ],
)
def test_how_formulas_are_read(arguments, code, text):
    answer = CliRunner().invoke(application(), arguments)
    assert answer.exit_code == code
    assert text in answer.output
