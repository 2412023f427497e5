"""What is saved by telling ``learn`` what the user knows."""

from tests.benchmarks.budgets import median
from tests.benchmarks.learning import confirmed, learn, steps_to_certify
from tests.benchmarks.measure import heading, row
from tests.benchmarks.tasks import TASKS, Absent, office, seeds


def report(name, told, task, results):
    row(name, told, median(map(steps_to_certify, results)), confirmed(task, results))


def place(env, state):
    env.unwrapped.s = state


def offices(tasks):
    first = None
    for name, task in tasks.items():
        env = task.simulator()
        results = [learn(task, env, seed, deterministic=True) for seed in seeds()]
        report(name, "`deterministic=True`", task, results)
        if first is None:
            first = results
            continue
        continued = [
            learn(task, env, seed, deterministic=True, experience=earlier.experience)
            for seed, earlier in zip(seeds(), first, strict=True)
        ]
        report(name, "the same, and the `experience=` of office1", task, continued)


def lakes():
    name = "lake8-unlimited"
    task = TASKS[name]()
    mdp, simulator = task.mdp(), task.simulator()
    for told, env, options in [
        ("nothing", mdp, {}),
        ("`max_outcomes=3`", mdp, {"max_outcomes": 3}),
        ('`min_probability="1/3"`', mdp, {"min_probability": "1/3"}),
        ("`label_by_state=True`", mdp, {"label_by_state": True}),
        ("`set_state=True`", mdp, {"set_state": True}),
        ("`set_state=` a function, through Gymnasium", simulator, {"set_state": place}),
    ]:
        report(name, told, task, [learn(task, env, seed, **options) for seed in seeds()])


def main():
    try:
        tasks = {f"office{number}": office(number) for number in (1, 2, 3, 4)}
    except Absent as reason:
        print(f"Skipped the office: it {reason}.")
        tasks = {}
    heading("task", "what `learn` is told", "steps to certify", "bounds hold")
    offices(tasks)
    lakes()
