"""The first run: its notice, its clock, Ctrl-C, and an installation that cannot be written."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numba
import pytest
from numba.core import event

import learners
import learners.kernels
import type2
from learners.compiling import compiler
from tests.support import adversaries
from tests.support.envs import black_box, reward
from type2 import budget

COIN = adversaries.near_ties(2)


def uncompiled(module="learners.kernels"):
    def double(x):
        return 2 * x

    double.__module__ = module
    return numba.njit(double)


@contextmanager
def in_each_pass(act):
    class Acting(event.Listener):
        def on_start(self, _):
            act()

        def on_end(self, _):
            pass

    with event.install_listener("numba:run_pass", Acting()):
        yield


def learn_coin(**options):
    env = learners.Simulator(black_box(COIN), reward, actions=[0, 1], states=3)
    return learners.learn(COIN.objective(), env, epsilon=0.3, seed=0, **options)


def test_the_notice_comes_once_and_only_for_our_kernels(monkeypatch, capsys):
    monkeypatch.setattr(compiler, "is_silent", False)
    uncompiled("mine")(1)
    assert capsys.readouterr() == ("", "")
    uncompiled()(1)
    uncompiled()(1)
    printed, notice = capsys.readouterr()
    assert (printed, notice.count("compiling")) == ("", 1)


@pytest.mark.parametrize(("module", "certified"), [("learners.kernels", True), ("mine", False)])
def test_compiling_is_not_part_of_a_timeout(module, certified, monkeypatch):
    hours = []
    fake = SimpleNamespace(monotonic=lambda: 3600.0 * len(hours))
    monkeypatch.setattr("type2.watchdog.time", fake)
    monkeypatch.setattr(budget.clock, "_state", (0.0, None))
    kernel = uncompiled(module)
    with in_each_pass(lambda: hours.append(1)):
        result = learn_coin(timeout=60, callback=lambda _: kernel(1))
    assert hours
    assert result.within_epsilon == certified


def test_the_watchdog_waits_for_the_compiler_and_then_fires():
    kernel, doubled = uncompiled(), []

    def work():
        doubled.append(kernel(1))
        while True:
            pass

    with in_each_pass(lambda: time.sleep(0.03)), pytest.raises(type2.BudgetExceeded):
        type2.Budget(timeout=0.5).enforce(work)
    assert doubled == [2]


@pytest.mark.parametrize("when", ["in a pass", "before the first step"])
def test_ctrl_c_ends_the_compiling(when):
    learn_coin()
    kernel, passes = uncompiled(), []

    def press():
        passes.append(1)
        if when == "in a pass":
            signal.raise_signal(signal.SIGINT)

    def callback(_):
        if when == "before the first step":
            signal.raise_signal(signal.SIGINT)
        kernel(1)

    with in_each_pass(press), pytest.raises(KeyboardInterrupt) as caught:
        learn_coin(callback=callback)
    assert len(passes) <= 1
    assert caught.value.experience.samples == 0
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert kernel(1) == 2


def test_ctrl_c_is_not_lost_where_the_compiler_would_swallow_it():
    class Finalised:
        def __del__(self):
            signal.raise_signal(signal.SIGINT)

    with in_each_pass(Finalised), pytest.raises(KeyboardInterrupt):
        uncompiled()(1)


ONE_KERNEL = """
import numpy as np
from learners.statistics.kl import kl_radii
print(kl_radii(np.arange(2), np.ones(1), 2.0, np.ones(1))[0] > 0)
"""


@pytest.mark.slow
@pytest.mark.parametrize("home_is_writable", [False, True])
def test_an_installation_that_cannot_be_written(home_is_writable, tmp_path):
    """A file stands where each folder would be made, which stops even root."""
    package = tmp_path / "learners"
    source = Path(learners.__file__).parent
    shutil.copytree(source, package, ignore=shutil.ignore_patterns("__pycache__"))
    for marker in package.rglob("__init__.py"):
        marker.with_name("__pycache__").touch()
    home = tmp_path / "home"
    home.mkdir() if home_is_writable else home.touch()
    variables = {name: value for name, value in os.environ.items() if "CACHE" not in name}
    variables |= {"HOME": str(home), "PYTHONPATH": str(source.parent)}

    def notice():
        command = [sys.executable, "-c", ONE_KERNEL]
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env=variables)
        assert done.stdout == "True\n", done.stderr
        return done.stderr

    if not home_is_writable:
        assert "NUMBA_CACHE_DIR" in notice()
        return
    assert "compiling" in notice()
    assert notice() == ""
    with open(package / "rounding.py", "a") as imported:
        imported.write("# An upgrade.\n")
    assert "compiling" in notice()
