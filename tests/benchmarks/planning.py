"""``plan`` beside Storm's sound mode, on a slippery grid times a counter."""

import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from tests.benchmarks.measure import heading, in_new_process, row, timed

EPSILON = 1e-6  # The width of the interval, on both sides.
SLIP = "0.2"
PERIOD = 23  # Of the pattern of marked cells.


class Task(NamedTuple):
    """Visit the marks a, b, c and d in turn, for ever; each ``memories``-th visit pays 1.

    With no ``gamma``, the memory is a clock, and each step on an a pays 1 until it runs out.
    """

    side: int
    memories: int
    gamma: str | None

    def __str__(self):
        goal = f"patrol, gamma {self.gamma}" if self.gamma else "finite horizon"
        return f"{self.side}² × {self.memories:,}, {goal}"


def mark(x, y):
    """0 to 3 for a to d. Any other number is floor."""
    return (x * x + 3 * y * y + x * y + 7 * x + 11) % (PERIOD * PERIOD)


def drawing(side):
    marks = [["abcd."[min(mark(x, y), 4)] for x in range(side)] for y in range(side)]
    marks[0][0] = "A"
    return "\n".join(map("".join, marks))


def objective(task):
    import type2

    def patrol(visits, letter):
        visits += letter == {"abcd"[visits % 4]}
        return int(visits == task.memories), task.gamma, visits % task.memories

    def clock(steps, letter):
        return int("a" in letter), int(steps + 1 < task.memories), steps + 1

    letters = [frozenset(name) for name in ["", *"abcd"]]
    return type2.recurrence(alphabet=letters, start=0)(patrol if task.gamma else clock)


def prism(task):
    """The same product. The discount is a chance of going on, and stopped runs share one state."""
    last = task.side - 1
    moves = ["(y'=max(y-1,0))", f"(x'=min(x+1,{last}))", f"(y'=min(y+1,{last}))", "(x'=max(x-1,0))"]
    stop = f"(x'=0)&(y'=0)&(m'={task.memories})"
    if task.gamma:
        going_on, memory = f"m<{task.memories}", f"hit ? mod(m+1,{task.memories}) : m"
        pays, ending = f"m={task.memories - 1} & hit", f"[] m={task.memories} -> true;"
    else:
        going_on, memory = f"m<{task.memories - 1}", "m+1"
        pays, ending = f"m<{task.memories} & mark=0", f"[] m>={task.memories - 1} -> {stop};"
    commands = [
        f"[] {going_on} -> "
        + " + ".join(
            f"gamma*{chance}: {moves[(action + turn) % 4]}&(m'={memory})"
            for turn, chance in [(0, "(1-slip)"), (1, "slip/2"), (-1, "slip/2")]
        )
        + (f" + 1-gamma: {stop};" if task.gamma else ";")
        for action in range(4)
    ]
    return "\n".join(
        [
            "mdp",
            f"const double gamma={task.gamma or 1}; const double slip={SLIP};",
            f"formula mark=mod(x*x+3*y*y+x*y+7*x+11,{PERIOD * PERIOD});",
            "formula hit=mark=mod(m,4);",
            f"module walk x:[0..{last}]; y:[0..{last}]; m:[0..{task.memories}];",
            *commands,
            ending,
            "endmodule",
            f"rewards {pays}: 1; endrewards",
            f'label "stopped"=m={task.memories};',
        ]
    )


def with_type2(task):
    import learners

    def build():
        world = learners.GridWorld(drawing(task.side), slip=SLIP, reads="leaving")
        return learners.MDP.from_gymnasium(world, world.label)

    began = time.process_time()
    mdp, building = timed(build)
    result, solving = timed(
        lambda: learners.plan(objective(task), mdp, epsilon=EPSILON, timeout=None)
    )
    assert result.within_epsilon
    return building, solving, time.process_time() - began, result.lower, result.upper


def with_storm(task, method=None):
    import stormpy

    def build():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "walk.nm")
            path.write_text(prism(task))
            program = stormpy.parse_prism_program(str(path))
        goal = stormpy.parse_property('Rmax=? [F "stopped"]', program)
        return stormpy.build_model(program, options=stormpy.BuilderOptions(build_full=True)), goal

    sound = stormpy.environments.sound()
    sound.solver().min_max().relative_termination_criterion = False
    sound.solver().min_max().precision = stormpy.Rational(EPSILON / 2)  # To either side.
    if method:
        sound.solver().min_max().method = getattr(stormpy.environments.MinMaxMethod, method)
    began = time.process_time()
    (model, goal), building = timed(build)
    result, solving = timed(
        lambda: stormpy.model_checking(model, goal, only_initial_states=True, environment=sound)
    )
    value = result.get_value(model.initial_states[0])
    return building, solving, time.process_time() - began, value, model.nr_states


TASKS = [
    Task(158, 4, "0.99"),
    Task(500, 4, "0.99"),
    Task(158, 4, "0.999"),
    Task(158, 40, "0.99"),
    Task(32, 1000, None),
    Task(32, 10_000, None),
]


def compare(task):
    (*ours, lower, upper), our_peak = in_new_process(with_type2, task)
    (*theirs, value, states), their_peak = in_new_process(with_storm, task)
    assert lower - EPSILON / 2 <= value <= upper + EPSILON / 2
    row(
        task,
        f"{states:,}",
        *(f"{build:.1f} + {solve:.1f} ({cpu:.1f})" for build, solve, cpu in (ours, theirs)),
        f"{sum(ours[:2]) / sum(theirs[:2]):.2f} ({ours[2] / theirs[2]:.2f})",
        f"{our_peak:.0f}",
        f"{their_peak:.0f}",
        f"{float(max(lower - value, value - upper, 0)):.1g}",
    )


def main():
    in_new_process(with_type2, Task(8, 4, "0.9"))  # So that the kernels are in the cache.
    heading(
        "grid × memories",
        "states reached",
        "type2: build + solve (CPU), s",
        "Storm, likewise",
        "ratio (CPU)",
        "type2, MB",
        "Storm, MB",
        "Storm's value outside by",
    )
    for task in TASKS:
        compare(task)
