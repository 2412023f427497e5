"""What is saved by telling ``learn`` what the user knows."""

from tests.benchmarks.budgets import median
from tests.benchmarks.learning import confirmed, learn, steps_to_certify
from tests.benchmarks.measure import heading, row
from tests.support.tasks import TASKS, Absent, office, seeds, whole_craft


def report(name, told, task, results):
    row(name, told, median(map(steps_to_certify, results)), confirmed(task, results))


def offices(tasks):
    def run(task, earlier=None):
        kept = [result.experience for result in earlier] if earlier else [None] * len(seeds())
        env = task.simulator()
        return [
            learn(task, env, seed, deterministic=True, experience=experience)
            for seed, experience in zip(seeds(), kept, strict=True)
        ]

    alone = {name: run(task) for name, task in tasks.items()}
    for name, task in tasks.items():
        report(name, "`deterministic=True`", task, alone[name])
    for first in ["office1", "office3"] if tasks else []:
        for name in sorted(tasks.keys() - {first}):
            told = f"the same, and the `experience=` of {first}"
            report(name, told, tasks[name], run(tasks[name], alone[first]))


def lakes():
    for name in "lake8", "lake8-reward":
        task = TASKS[name]()
        mdp = task.mdp()
        for told, options in [
            ("nothing", {}),
            ("`max_outcomes=3`", {"max_outcomes": 3}),
            ("`min_probability=0.33`", {"min_probability": 0.33}),
            ("`label_by_state=True`", {"label_by_state": True}),
            ("`set_state=True`", {"set_state": True}),
        ]:
            results = [learn(task, mdp, seed, **options) for seed in seeds()]
            report(f"{name}, as an MDP", told, task, results)


def main():
    try:
        tasks = {f"office{number}": office(number) for number in (1, 2, 3, 4)}
    except Absent as reason:
        print(f"Skipped the office: it {reason}.")
        tasks = {}
    heading("task", "what `learn` is told", "steps to certify", "bounds hold")
    offices(tasks)
    if tasks:
        task = whole_craft()
        results = [learn(task, task.simulator(), seed, deterministic=True) for seed in seeds()]
        report("craft task 10, on the whole map", "`deterministic=True`", task, results)
    lakes()
