"""How far each stage overruns a timeout, on an input that would take it far longer."""

import functools
import itertools
import math
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import learners
import objectives
import type2
from learners import evaluate, learn, pareto, plan
from tests.benchmarks.measure import heading, row
from type2.budget import clock

TIMEOUT = 3
BITS = [0, 1]
FINE = {"epsilon": 1e-9, "max_size": 10**9}
FIRST = learners.Policy.from_function(lambda state: 0)
REWARD = objectives.discounted_reward(gamma=0.99)
PATIENT = objectives.discounted_reward(gamma=1 - 1e-7)


def model(states, outcomes, ends=False):
    """Each step pays 0 or 1, and leads to one of so many states, picked at random."""
    source = np.random.default_rng(0)

    def rows():
        targets = source.choice(states, outcomes, replace=False).tolist()
        chance = type2.Q(1, outcomes + ends)
        listed = [(chance, target, int(source.random() < 0.5)) for target in targets]
        return listed + [(chance, "end", 1, True)] * ends

    table = {state: {action: rows() for action in BITS} for state in range(states)}
    return learners.MDP(table, start=0, label=lambda step: step.reward)


@functools.cache
def cube(side=32):
    """A walk in three dimensions mixes slowly, and its factors fill in."""

    def rows(cell, drift):
        for axis, move in itertools.product(range(3), (-1, 1)):
            there = list(cell)
            there[axis] = min(max(cell[axis] + move, 0), side - 1)
            chance = type2.Q(4 + move * drift * (axis == 0), 24)
            yield chance, tuple(there), int(sum(there) % side == 0)

    cells = itertools.product(range(side), repeat=3)
    table = {cell: {action: list(rows(cell, action)) for action in BITS} for cell in cells}
    return learners.MDP(table, start=(0, 0, 0), label=lambda step: step.reward)


def counter_rows(size):
    gamma = type2.Q("0.99")
    return [[(k * x % 7, gamma, (3 * k + x + 1) % size) for x in BITS] for k in range(size)]


class Built(type2.Machine):
    """Its automaton is ready when the clock starts, so the later stages get all the time."""

    can_be_coarser = False

    def __init__(self, rows):
        super().__init__(BITS, "counter")
        self._built = type2.Automaton.from_rows(self.alphabet, rows)

    def build_automaton(self, epsilon, budget):
        return self._built


@functools.cache
def built(size):
    return Built(counter_rows(size))


class Bounded(type2.Machine):
    def __init__(self, rows):
        super().__init__(BITS, "counter")
        self._rows = rows

    def build_automaton(self, epsilon, budget):
        return type2.Automaton.from_rows(self.alphabet, self._rows)


def history():
    @type2.recurrence(alphabet=BITS, start=(), bound=(0, 10))
    def remembers_all(past, letter):
        return 2 * sum(past) > len(past), 0.9, (*past, letter)

    return remembers_all


def scrambled():
    @type2.program(alphabet=BITS, bound=(0, 1))
    def hashed(w, n):
        state = 0
        for k in range(60):
            state = (state * 48271 + w[k] + 1) % 2147483647
        return state % 2

    return hashed


def totals(length):
    @type2.program(alphabet=BITS, bound=(0, 1000))
    def spread(w, n):
        sums = [sum(gamma**k * w[k] for k in range(length)) for gamma in (0.999, 0.998, 0.997)]
        return math.sqrt(sums[0] * sums[1] + sums[2])

    return spread


class Slow(learners.Environment):
    state_count = 20

    def __init__(self, seconds=0.02):
        super().__init__(lambda step: step.reward)
        self.seconds = seconds

    def actions(self, state):
        return BITS

    def reset(self, *, seed=None):
        if seed is not None:
            self.source = np.random.default_rng(seed)
        return 0, {}

    def step(self, action):
        time.sleep(self.seconds)
        return int(self.source.integers(20)), int(self.source.integers(2)), False, False, {}


def log_of(mdp):
    source = np.random.default_rng(0)
    mdp.reset(seed=0)

    def episode():
        state, _ = mdp.reset()
        while state != "end":
            action = int(source.integers(2))
            following, reward, ends, _, _ = mdp.step(action)
            yield state, action, reward, following, ends
            state = following

    return learners.Log([list(episode()) for _ in range(1000)], mdp.label)


def with_workers(**options):
    pool = ThreadPoolExecutor(2)
    try:
        return learn(REWARD, functools.partial(Slow, 0.05), executor=pool, **options)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def cases():
    """Each is a stage, and what makes the function and its arguments."""
    small = model(4, 2)
    wide = functools.cache(lambda: model(60, 20, ends=True))
    dense = functools.cache(lambda: model(300, 300))
    hard = objectives.probability(" & ".join(f"(GF a{k} -> GF b{k})" for k in range(14)))
    hard = hard.on(lambda reward: {"a0"} if reward else set())
    long = objectives.finite_horizon_reward(horizon=10**6)
    average = objectives.average_reward()
    tail = objectives.cvar(REWARD, 0.1)
    return {
        "folding, `plan`": lambda: (plan, scrambled(), small),
        "folding, `learn`": lambda: (learn, scrambled(), small),
        "folding, `check`": lambda: (type2.check, scrambled()),
        "tracing, `plan`": lambda: (plan, totals(3000), small),
        "layers on demand, `learn`": lambda: (learn, totals(40), small),
        "layers on demand, `evaluate`": lambda: (evaluate, FIRST, totals(40), small),
        "listing states, `plan`": lambda: (plan, history(), small),
        "listing states, `learn`": lambda: (learn, history(), small),
        "listing states, `evaluate`": lambda: (evaluate, FIRST, history(), small),
        "listing states, `modulus`": lambda: (type2.modulus, history()),
        "derivatives and minimising, `plan`": lambda: (plan, REWARD * REWARD * long, small),
        "bounding an automaton, `plan`": lambda: (plan, Bounded(counter_rows(300_000)), small),
        "LTL translation, `plan`": lambda: (plan, hard, small),
        "LTL translation, `check`": lambda: (type2.check, hard),
        "arrays and tails, `plan`": lambda: (plan, built(100_000), wide()),
        "digest, tails and tables, `learn`": lambda: (learn, built(100_000), wide()),
        "tables in a black box, `learn`": lambda: (learn, built(100_000), wide().as_black_box()),
        "equations, `evaluate`": lambda: (evaluate, FIRST, built(100_000), wide()),
        "rollouts, `evaluate`": lambda: (evaluate, FIRST, built(100_000), wide().as_black_box()),
        "a product's reachable part, `plan`": lambda: (plan, built(20_000), dense()),
        "sweeps, `plan`": lambda: (plan, built(1000), dense()),
        "sweeps, `learn`": lambda: (learn, built(20_000), dense()),
        "linear solves, `plan`": lambda: (plan, PATIENT, cube()),
        "linear solves, `evaluate`": lambda: (evaluate, FIRST, PATIENT, cube()),
        "a large model, `learn`": lambda: (learn, REWARD, cube()),
        "an average, `plan`": lambda: (plan, average, cube()),
        "a horizon, `plan`": lambda: (plan, objectives.total_reward(horizon=30_000), cube()),
        "a CVaR, `plan`": lambda: (plan, tail, cube()),
        "a CVaR, `evaluate`": lambda: (evaluate, FIRST, tail, cube()),
        "constraints, `plan`": lambda: (
            functools.partial(plan, subject_to=PATIENT <= 315_000),
            PATIENT,
            cube(),
        ),
        "joint memories, `pareto`": lambda: (pareto, built(20_000), built(1000), wide()),
        "linear programs, `pareto`": lambda: (pareto, REWARD, built(11), model(200, 3)),
        "sweeps of a log, `learn`": lambda: (learn, built(20_000), log_of(wide())),
        "sweeps of a log, `evaluate`": lambda: (evaluate, FIRST, built(20_000), log_of(wide())),
        "steps of 20 ms, `learn`": lambda: (learn, REWARD, Slow()),
        "steps of 20 ms, `evaluate`": lambda: (evaluate, FIRST, REWARD, Slow()),
        "steps of 50 ms, `learn` with workers": lambda: (with_workers,),
    }


def measured(function, *arguments):
    """The seconds, leaving out those spent compiling, and how the call ended."""
    options = {"max_size": FINE["max_size"]} if function is type2.check else FINE
    began = clock.now()
    try:
        answer = function(*arguments, timeout=TIMEOUT, **options)
        ending = "unknown" if isinstance(answer, type2.Report) else "bounds"
        said = getattr(answer, "reason", "")
    except type2.BudgetExceeded as error:
        ending = "`BudgetExceeded`"
        said = str(error)
    seconds = clock.now() - began
    return seconds, ending if "timeout" in said else f"{ending}, for another reason"


def main(*wanted):
    for solve in plan, functools.partial(learn, max_samples=100):  # Loading is no stage.
        solve(REWARD, model(4, 2), epsilon=0.1)
    heading("stage", f"seconds, for `timeout={TIMEOUT}`", "ends with")
    for stage, make in cases().items():
        if not wanted or any(word in stage for word in wanted):
            seconds, ending = measured(*make())
            late = " (too late)" if seconds > 1.1 * TIMEOUT + 2 else ""
            row(stage, f"{seconds:.1f}{late}", ending)


if __name__ == "__main__":
    main(*sys.argv[1:])
