"""Steps until the policy is in truth epsilon-optimal, beside learners that certify nothing."""

import json
import os
import subprocess
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path

from tests.benchmarks import q_learning
from tests.benchmarks.budgets import Steps, best_setting
from tests.benchmarks.learning import until_optimal
from tests.benchmarks.measure import heading, row
from tests.support.tasks import chosen, seeds

ROOT = Path(__file__).parents[2]
RLBERRY = Path(os.environ.get("RLBERRY") or ROOT / ".rlberry")
CAP = 3_276_800
# UCBVI plans after every episode, so it is stopped once it is well behind.
UCBVI_CAP = 51_200
UCBVI_CAPS = {"lake8-firm": 3200, "office1": 3200, "office3": 9051, "taxi": 25_600, "craft": 18_102}


def horizon(task):
    return task.limit or task.model.horizon(task.epsilon)


def cells(steps, setting):
    return steps, "" if steps.capped else setting


def crm(task):
    run = partial(q_learning.regrets, task.model, horizon(task))
    return cells(*best_setting(run, q_learning.SETTINGS, seeds(), task.epsilon, CAP))


def ask(worker, task, cap):
    request = {
        "model": {name: part.tolist() for name, part in asdict(task.model).items()},
        "horizon": horizon(task),
        "epsilon": task.epsilon,
        "seeds": len(seeds()),
        "cap": cap,
    }
    print(json.dumps(request, default=str), file=worker.stdin, flush=True)
    if not (answer := worker.stdout.readline()):
        raise SystemExit(f"UCBVI stopped. Remove {RLBERRY}, and run `make rlberry` again.")
    steps, setting = json.loads(answer)
    return cells(Steps(*steps), setting)


@contextmanager
def ucbvi():
    """rlberry needs an older Gymnasium than this project, so it runs in another process."""
    if not (RLBERRY / "installed").exists():
        print("Skipped UCBVI: it needs rlberry, which `make rlberry` installs.")
        yield lambda task, cap: ("skipped", "")
        return
    command = [RLBERRY / "bin/python", "-m", "tests.benchmarks.ucbvi"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=ROOT, stdin=pipe, stdout=pipe, text=True) as worker:
        yield partial(ask, worker)


def main():
    tasks = chosen()
    with ucbvi() as run_ucbvi:
        heading("task", "type2", "Q-learning", "its best setting", "UCBVI", "its best setting")
        for name, task in tasks:
            peers = *crm(task), *run_ucbvi(task, UCBVI_CAPS.get(name, UCBVI_CAP))
            row(name, until_optimal(task, CAP), *peers)
