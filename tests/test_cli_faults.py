"""The command under closed pipes, narrow consoles, errors, signals and a second run."""

import io
import json
import os
import shlex
import sys

import pytest
from typer.testing import CliRunner

import learners
from learners.commands.advice import in_flags
from type2.cli import application, main

LEARN = "learn reach FrozenLake-v1 --gamma 0.9 --seed 0 --max-samples 400"
LABELS = """
import itertools, os, signal
from typer.testing import CliRunner
from type2.cli import application

calls = itertools.count()

def after_300(fault):
    return lambda step: fault() if next(calls) == 300 else step.reward

def intrude():
    for command in "learn", "plan":
        done = CliRunner().invoke(application(), f"{command} reach office --gamma 0.5 --out kept")
        assert (done.exit_code, "Another run" in done.stderr) == (2, True), done.output
    open("intruded", "w").close()
    return 0

broken = after_300(lambda: 1 / 0)
terminated = after_300(lambda: signal.raise_signal(signal.SIGTERM))
interrupted = after_300(lambda: [signal.raise_signal(signal.SIGINT) for _ in range(2)])
intruding = after_300(intrude)
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    (tmp_path / "labels.py").write_text(LABELS)
    (tmp_path / "m.nm").write_text("mdp module m s:[0..1]; [] true -> (s'=1); endmodule")
    (tmp_path / "m.props").write_text('"目標": Pmax=? [ F s=1 ]', "utf-8")
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(application(), line, catch_exceptions=False)


def exit_code(line, stream, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "argv", ["type2", *shlex.split(line)])
        patch.setattr(sys, "stdout", stream)
        patch.setattr(sys, "stderr", stream)
        with pytest.raises(SystemExit) as ending:
            main()
    stream.flush()
    return ending.value.code


LINES = [
    (f"{LEARN} --out 目標", 3),
    (f"{LEARN} --out 目標 --json", 3),
    ("plan reach FrozenLake-v1 --gamma 0.9 --out 目標", 0),
    pytest.param("plan m.props m.nm --out 目標", 0, marks=pytest.mark.slow),
    ("""show 'X "目標"'""", 0),
    ("""show 'X "目標"' --dot""", 0),
    ("""check 'GF "目標"'""", 5),
    ("""modulus 'X "目標"' --json""", 0),
    ("""ldba 'F "目標"'""", 0),
    ("evaluate 目標 reach office --gamma 0.5 --json", 2),
    ("ldba --help", 0),
]


@pytest.mark.parametrize("console", ["closed pipe", "cp1252", "ascii"])
@pytest.mark.parametrize(("line", "code"), LINES)
def test_output_that_fails_loses_nothing(line, code, console, run, tmp_path, monkeypatch):
    if console == "closed pipe":
        reader, writer = os.pipe()
        os.close(reader)
        stream = open(writer, "w", buffering=1, encoding="utf-8")  # noqa: SIM115
    else:
        stream = io.TextIOWrapper(io.BytesIO(), console)
    with stream:
        assert exit_code(line, stream, monkeypatch) == code
        if console != "closed pipe" and line.startswith("ldba 'F"):
            assert "目標" in stream.buffer.getvalue().decode("utf-8")
    if "--out" in line:
        learners.Policy.load(tmp_path / "目標/policy.json")
        assert json.loads((tmp_path / "目標/result.json").read_text())


@pytest.mark.parametrize("line", [LEARN, "plan reach FrozenLake-v1 --gamma 0.9"])
def test_the_files_are_there_before_the_answer_is_printed(line, run, tmp_path, monkeypatch):
    class Watching(io.StringIO):
        def write(self, text):
            if "optimum" in text:
                seen.append((tmp_path / "kept/policy.json").exists())

    seen = []
    exit_code(f"{line} --out kept", Watching(), monkeypatch)
    assert seen == [True]


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        ("--label labels.py:broken", 2),
        ("--label labels.py:broken --method orlc --epsilon 0.9", 2),
        ("--label labels.py:terminated", 143),
        ("--label labels.py:interrupted", 130),
        ("--deterministic", 2),
    ],
)
def test_a_run_that_fails_is_saved_for_resume(flags, code, run, tmp_path):
    line = "learn finite_horizon_reward FrozenLake-v1 --horizon 3 --seed 0 --max-samples 400"
    done = run(f"{line} --out kept {flags}")
    steps = learners.Experience.load(tmp_path / "kept/experience.json").samples
    assert done.exit_code == code
    assert f"The experience of {steps} steps is saved for --resume kept." in done.stderr
    run(f"{line} --resume kept")
    assert learners.Experience.load(tmp_path / "kept/experience.json").samples == steps + 400


def test_without_a_folder_no_python_is_advised(run):
    shown = run(f"{LEARN} --deterministic").stderr
    assert "would have been saved with --out" in shown
    assert "--deterministic" in shown


def test_the_advice_on_a_probability_can_be_typed(run):
    shown = run("learn Fg office --as probability").stderr
    surrogate = "--as bozkurt --gamma-accept 0.9 --gamma 0.99 --jumps online"
    assert all(advice in shown for advice in ("--min-probability", "type2 plan takes", surrogate))
    assert run(f"learn Fg office {surrogate} --max-samples 10").exit_code == 3


def test_a_folder_serves_one_run_at_a_time(run, tmp_path):
    assert run(f"{LEARN} --label labels.py:intruding --out kept").exit_code == 3
    assert (tmp_path / "intruded").exists()
    assert not list(tmp_path.glob("kept/*.lock"))


@pytest.mark.parametrize(
    ("python", "flags"),
    [
        ("Raise epsilon, or give max_samples.", "Raise epsilon, or give --max-samples."),
        ("Give min_probability= or seed=3.", "Give --min-probability or --seed 3."),
        ('deterministic=True, method="uniform"', "--deterministic, --method uniform"),
        ("'seed=3' in a/max_size, f(x, seed=1)", "'seed=3' in a/max_size, f(x, seed=1)"),
    ],
)
def test_advice_is_given_in_flags(python, flags):
    assert in_flags(python) == flags
