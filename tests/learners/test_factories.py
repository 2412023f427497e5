"""Environments that a factory makes: their passing faults, and their closing."""

import itertools
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import gymnasium
import pytest

import objectives
import type2
from learners import Simulator, learn
from learners.learning import workers
from tests.support.envs import Inline, lake, reward

REACH = objectives.reach(gamma=0.9)
OPTIONS = {"epsilon": 0.01, "seed": 0, "workers": 2, "max_samples": 1500}


class Marked(gymnasium.Wrapper):
    """It has a file in ``folder`` while it is open, and is of no use after a fault."""

    def __init__(self, folder, fault):
        super().__init__(lake())
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
            self.mark = Path(file.name)
        self.fault, self.is_broken = fault, False

    def step(self, action):
        assert self.mark.exists()
        assert not self.is_broken
        if error := self.fault():
            self.is_broken = True
            raise error
        return super().step(action)

    def close(self):
        self.mark.unlink()


def make(folder, fault=bool):
    return Simulator(Marked(folder, fault), reward)


def at_steps(error, *steps):
    calls = itertools.count(1)
    return lambda: error if next(calls) in steps else None


def test_a_passing_oserror_changes_nothing(tmp_path):
    expected = learn(REACH, partial(make, tmp_path), executor=Inline(), **OPTIONS)
    fault = at_steps(ConnectionResetError(), 1, 400, 401, 402, 1300)
    result = learn(REACH, partial(make, tmp_path, fault), executor=Inline(), **OPTIONS)
    assert result.history == expected.history
    assert result.experience.record.counts == expected.experience.record.counts
    assert not list(tmp_path.iterdir())


def test_a_lasting_oserror_ends_the_run_with_its_whole_rounds(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "_PAUSES", (0, 0))
    fault = at_steps(OSError("gone"), *range(700, 800))
    with pytest.raises(type2.ProgramError, match=r"OSError \(gone\)") as caught:
        learn(REACH, partial(make, tmp_path, fault), executor=Inline(), **OPTIONS)
    whole = learn(REACH, partial(make, tmp_path), executor=Inline(), **OPTIONS)
    assert 0 < caught.value.experience.samples in {bounds.samples for bounds in whole.history}


@pytest.mark.parametrize("ending", ["result", "error", "refusal"])
def test_every_environment_of_a_factory_is_closed(ending, tmp_path):
    fault = at_steps(KeyError(), 700) if ending == "error" else bool
    options = OPTIONS | {"delta": 2 if ending == "refusal" else 0.05}
    with (
        ThreadPoolExecutor(2) as pool,
        nullcontext() if ending == "result" else pytest.raises(type2.Error),
    ):
        learn(REACH, partial(make, tmp_path, fault), executor=pool, **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_processes_close_theirs_though_they_live_on(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "_CLOSING_SECONDS", 60)
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        list(pool.map(time.sleep, [0.1] * 2))
        learn(REACH, partial(make, tmp_path), executor=pool, **OPTIONS)
        assert not list(tmp_path.iterdir())
        monkeypatch.setattr(workers, "_CLOSING_SECONDS", 0)
        learn(REACH, partial(make, tmp_path), executor=pool, **OPTIONS)
        assert list(tmp_path.iterdir())
    assert not list(tmp_path.iterdir())  # Those that the run did not reach, on their exit.


def test_the_users_own_environment_stays_open(tmp_path):
    env = make(tmp_path)
    learn(REACH, env, epsilon=0.01, max_samples=100)
    with pytest.raises(type2.InvalidInput, match="inside the function"):
        learn(REACH, lambda: env, executor=Inline(), **OPTIONS)
    assert env.env.mark.exists()
