"""Errors and signals that end a run, and two runs in one checkpoint."""

import errno
import itertools
import os
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest

import learners
import objectives
import type2
from learners import Experience, Simulator, learn
from learners.learning.policy_evaluation import PolicyEvaluation
from learners.learning.samplers import BlackBoxSampler
from tests.support import adversaries
from tests.support.envs import Inline, Scripted, black_box, lake, reward

COIN = adversaries.near_ties(2)
REACH = objectives.reach(gamma=0.9)
posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and SIGKILL")


def coin(label=reward, **options):
    return Simulator(black_box(COIN), label, actions=[0, 1], states=3, **options)


def failing(function, at, fault=lambda: 1 / 0):
    calls = itertools.count(1)

    def spoilt(*arguments):
        if next(calls) == at:
            fault()
        return function(*arguments)

    return spoilt


def failing_coin(at, *fault):
    env = coin()
    env.env.move = failing(env.env.move, at, *fault)
    return env


def same(observation):
    return observation


def is_resumable(experience, tmp_path, **options):
    experience.save(tmp_path / "kept.json")
    kept = Experience.load(tmp_path / "kept.json")
    result = learn(COIN.objective(), coin(**options), epsilon=0.3, seed=0, experience=kept)
    assert result.experience.samples == experience.samples + result.samples
    assert any("lost" in sentence for sentence in result.assumptions)
    return result.within_epsilon and COIN.holds(result)


@pytest.mark.parametrize("where", ["step", "reset", "label", "state", "callback"])
def test_an_error_in_the_users_code_carries_the_steps_before_it(where, tmp_path):
    options = {"state": failing(same, 300)} if where == "state" else {}
    env = coin(failing(reward, 300) if where == "label" else reward, **options)
    if where == "step":
        env.env.move = failing(env.env.move, 300)
    if where == "reset":
        env.env.start = failing(env.env.start, 30)
    callback = failing(len, 20) if where == "callback" else None
    path = tmp_path / "run.json"
    with pytest.raises(type2.ProgramError, match=r"error\.experience and in .*assumes") as caught:
        learn(COIN.objective(), env, epsilon=0.01, seed=0, callback=callback, checkpoint=path)
    experience = caught.value.experience
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    lost = {"label": [1], "state": [0, 1]}.get(where, [0])  # A reset has a state too.
    assert experience.samples > 0
    assert env.env.steps - experience.samples in lost
    assert Experience.load(path).samples == experience.samples
    assert is_resumable(experience, tmp_path, **({"state": same} if options else {}))


@pytest.mark.parametrize(
    ("options", "kind"),
    [
        ({"label": lambda step: 7 if step.next_state == 5 else step.reward}, type2.InvalidInput),
        ({"label": lambda step: 7 if step.action is None else step.reward}, type2.InvalidInput),
        ({"label": reward, "states": 6}, type2.AssumptionViolated),
    ],
)
def test_the_step_that_was_refused_leaves_no_trace(options, kind, tmp_path):
    with pytest.raises(kind) as caught:
        learn(REACH, Simulator(lake(), **options), epsilon=0.01, seed=0)
    caught.value.experience.save(tmp_path / "kept.json")
    kept = Experience.load(tmp_path / "kept.json")
    index = kept.record.index
    assert min(kept.record.counts) > 0
    assert {outcome.next_state for outcome in index.outcomes} == set(range(len(index.states)))
    mended = Simulator(lake(), reward, states=options.get("states"))
    result = learn(REACH, mended, epsilon=0.01, max_samples=0, experience=kept)
    assert result.experience.samples == kept.samples > 0


def test_a_statement_that_the_steps_refute_can_be_withdrawn():
    with pytest.raises(type2.AssumptionViolated, match="only if") as caught:
        learn(REACH, Simulator(lake(), reward), epsilon=0.01, seed=0, max_outcomes=2)
    kept = caught.value.experience
    result = learn(REACH, Simulator(lake(), reward), epsilon=0.01, max_samples=9, experience=kept)
    assert result.experience.samples == kept.samples + 9 > 9


def test_replayed_steps_stay_out_of_the_checkpoint(tmp_path):
    def start(world):
        world.own = np.random.default_rng(0)
        return 0

    def move(world, action):
        return int(world.age > 3), int(world.own.integers(2)), world.age > 3

    env = Simulator(Scripted(move, start=start), reward)
    with pytest.raises(type2.AssumptionViolated, match="begin anew") as caught:
        learn(REACH, env, epsilon=0.01, seed=0, checkpoint=tmp_path / "run.json")
    assert caught.value.experience.samples > Experience.load(tmp_path / "run.json").samples == 0


@pytest.mark.parametrize("on_workers", [False, True])
def test_rollouts_that_an_error_cut_off_are_not_continued(on_workers, tmp_path, monkeypatch):
    """Else the returns since the last save would count only if they met no error."""
    first = learn(COIN.objective(), coin(), epsilon=0.1, seed=0).experience
    assert first.record.progress
    env = (lambda: failing_coin(2)) if on_workers else failing_coin(50)
    options = {"executor": Inline() if on_workers else None, "checkpoint": tmp_path / "run.json"}
    with pytest.raises(type2.ProgramError) as caught:
        learn(COIN.objective(), env, epsilon=0.05, experience=first, **options)
    assert caught.value.experience.record.progress is None
    kept = Experience.load(tmp_path / "run.json")
    monkeypatch.setattr(PolicyEvaluation, "restored", lambda *_: pytest.fail("it was continued"))
    result = learn(COIN.objective(), coin(), epsilon=0.07, seed=0, experience=kept)
    assert result.experience.record.evaluations > kept.record.evaluations > 0


def press_twice():
    signal.raise_signal(signal.SIGINT)
    signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize(
    ("fault", "kind"),
    [(press_twice, KeyboardInterrupt), (lambda: signal.raise_signal(signal.SIGTERM), SystemExit)],
)
def test_a_signal_carries_the_steps_too(fault, kind, tmp_path):
    path = tmp_path / "run.json"
    with pytest.raises(kind) as caught:
        learn(COIN.objective(), failing_coin(200, fault), epsilon=0.01, checkpoint=path)
    assert caught.value.experience.samples == Experience.load(path).samples == 199
    assert "error.experience" in caught.value.__notes__[0]
    assert getattr(caught.value, "code", 143) == 143
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL


def test_a_signal_while_a_new_outcome_is_entered_leaves_a_whole_index(tmp_path, monkeypatch):
    enter = failing(BlackBoxSampler._add_last_outcome, 4, press_twice)
    monkeypatch.setattr(BlackBoxSampler, "_add_last_outcome", enter)
    with pytest.raises(KeyboardInterrupt) as caught:
        learn(COIN.objective(), coin(), epsilon=0.01, seed=0)
    assert len(caught.value.experience.record.counts) == 3
    assert is_resumable(caught.value.experience, tmp_path)


def test_a_handler_of_the_users_own_is_left_alone():
    heard = []
    signal.signal(signal.SIGTERM, lambda *_: heard.append(True))
    try:
        env = failing_coin(5, lambda: signal.raise_signal(signal.SIGTERM))
        assert learn(COIN.objective(), env, epsilon=0.3, seed=0).within_epsilon
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
    assert heard


def test_a_full_disk_leaves_the_last_checkpoint_and_hands_over_the_rest(tmp_path, monkeypatch):
    def no_room(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "run.json"
    env = failing_coin(200, lambda: monkeypatch.setattr(os, "fsync", no_room))
    with pytest.raises(type2.InvalidInput, match=r"No space.*in error\.experience\. ") as caught:
        learn(COIN.objective(), env, epsilon=0.01, checkpoint=path, checkpoint_interval=1e-6)
    assert Experience.load(path).samples < 200 <= caught.value.experience.samples == env.env.steps
    monkeypatch.undo()
    options = {"experience": caught.value.experience, "checkpoint": path}
    assert learn(COIN.objective(), coin(), epsilon=0.3, **options).within_epsilon


@type2.program(alphabet=[0, 1])
def squared(w, n):
    return sum(w[k] * 0.5**k for k in range(n + 4)) ** 2


@pytest.mark.slow
@pytest.mark.parametrize("way", ["on demand", "probability", "orlc", "executor", "structure"])
def test_every_way_to_learn_hands_over_its_steps(way):
    grid = learners.GridWorld("fA..g", slip=0.2)
    f, label, options = {
        "on demand": (squared, lambda step: step.next_state % 2, {}),
        "probability": (objectives.probability("!f U g"), grid.label, {"min_probability": 0.1}),
        "orlc": (objectives.finite_horizon_reward(horizon=3), reward, {"method": "orlc"}),
        "executor": (objectives.discounted_ltl("F g", gamma=0.9), grid.label, {}),
        "structure": (objectives.discounted_ltl("F g", gamma=0.9), grid.label, {}),
    }[way]
    spoilt = failing(label, 600)

    def make(label=spoilt):
        structure = grid.structure if way == "structure" else None
        return Simulator(learners.GridWorld("fA..g", slip=0.2), label, structure=structure)

    run = {"executor": Inline(), "workers": 2} if way == "executor" else options
    with pytest.raises(type2.ProgramError, match=r"error\.experience") as caught:
        learn(f, make if way == "executor" else make(), epsilon=0.001, seed=0, **run)
    kept = caught.value.experience
    assert 200 < kept.samples < 600
    options.pop("method", None)
    result = learn(f, make(label), epsilon=0.001, max_samples=500, experience=kept, **options)
    best = learners.plan(f, learners.MDP.from_gymnasium(grid, label), epsilon=0.05)
    assert result.lower <= best.upper
    assert best.lower <= result.upper


def test_a_checkpoint_serves_one_run_at_a_time(tmp_path):
    path = tmp_path / "run.json"
    refusals = []

    def second_run(_):
        with pytest.raises(type2.InvalidInput, match="Another run") as caught:
            learn(COIN.objective(), coin(), epsilon=0.3, checkpoint=tmp_path / "." / "run.json")
        refusals.append(caught.value)

    first = learn(COIN.objective(), coin(), epsilon=0.3, checkpoint=path, callback=second_run)
    assert len(refusals) > 1
    assert Experience.load(path).samples == first.samples
    assert learn(COIN.objective(), coin(), epsilon=0.3, checkpoint=path).within_epsilon
    assert os.listdir(tmp_path) == ["run.json"]


ORPHANING = """
import os, signal, sys
from pathlib import Path
from learners.storage.locks import sole_writer

with sole_writer(Path(sys.argv[1]), "in use"):
    if os.fork():
        sys.stdin.readline()
        os.kill(os.getpid(), signal.SIGKILL)
    print("forked", flush=True)
    os.read(int(sys.argv[2]), 1)
    os._exit(0)
"""


@posix
@pytest.mark.slow
def test_a_killed_run_holds_no_lock_though_its_worker_lives_on(tmp_path):
    path = tmp_path / "run.json"
    waited_on, ends_the_worker = os.pipe()
    command = [sys.executable, "-c", ORPHANING, path, str(waited_on)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "pass_fds": [waited_on]}
    with (
        open(ends_the_worker, "wb"),
        open(waited_on, "rb"),
        subprocess.Popen(command, cwd=Path(__file__).parents[2], **pipes) as run,
    ):
        run.stdout.readline()
        with pytest.raises(type2.InvalidInput, match="Another run"):
            learn(COIN.objective(), coin(), epsilon=0.3, checkpoint=path)
        run.stdin.close()
        assert run.wait() == -signal.SIGKILL
        assert learn(COIN.objective(), coin(), epsilon=0.3, checkpoint=path).within_epsilon


@posix
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_sigterm_still_ends_a_process_that_was_forked_during_a_run():
    def fork(_):
        with ProcessPoolExecutor(1, get_context("fork")) as pool:
            ending = pool.submit(signal.raise_signal, signal.SIGTERM).exception()
        assert type(ending).__name__ == "BrokenProcessPool"
        return True

    learn(COIN.objective(), coin(), epsilon=0.3, callback=fork)
