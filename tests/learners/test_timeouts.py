"""Every stage looks at one clock. Here that clock moves only when a test says so."""

import pydoc
import threading
from fractions import Fraction

import pytest
import scipy.sparse

import learners
import objectives
import type2
from learners.learning import value_bounds
from learners.planning import interval_iteration, schedule
from learners.product import reachable, sparse
from tests.benchmarks.timeouts import FIRST, REWARD, Built, Slow, counter_rows, model
from tests.support import oracles
from type2 import Budget, watchdog
from type2.budget import clock

TIMEOUT = 0.05  # Real seconds pass only while the watchdog waits to read the clock again.
LATEST = 1.1 * TIMEOUT + 2


class FakeTime:
    seconds = 0.0

    def stall(self, *_):
        """Work that would never end, and takes a tenth of a second at each turn."""
        for _ in range(100):
            self.seconds += 0.1
            threading.Event().wait(0.03)
        pytest.fail("Nothing interrupted this stage.")


@pytest.fixture
def fake(monkeypatch):
    fake = FakeTime()
    monkeypatch.setattr(clock, "now", lambda: fake.seconds)
    return fake


def slowly(fake, seconds):
    env = Slow(0)
    step = env.step

    def timed(action):
        fake.seconds += seconds
        return step(action)

    env.step = timed
    return env


def test_budgets_share_a_running_clock_and_its_overtime(fake):
    whole = Budget(30)
    fake.seconds = 20
    assert (Budget(whole).seconds_left, whole.less(4).seconds_left) == (10, 6)
    assert whole.share(0.1).overtime(0.5).seconds_left == 12.5
    fake.seconds = 31
    assert whole.for_seconds(60).seconds_left == pytest.approx(0.75)
    assert (whole.is_overdue(0.1), whole.is_overdue(0.3)) == (True, False)


@pytest.mark.parametrize("method", ["certified", "uniform"])
@pytest.mark.parametrize("seconds", [0.01, 0.5])
def test_a_round_of_slow_steps_is_cut_short(fake, seconds, method):
    env = slowly(fake, seconds)
    result = learners.learn(REWARD, env, epsilon=0.01, timeout=3, seed=0, method=method)
    assert 3 <= fake.seconds <= 5.3
    assert "timeout=3 s" in result.reason
    assert result.samples == result.experience.samples == round(fake.seconds / seconds)
    assert result.lower <= 50 <= result.upper


def test_a_method_that_never_reports_is_stopped(fake):
    class Heedless(learners.Method):
        def learn(self, run):
            while True:
                run.reset()
                run.step(0)

    with pytest.raises(type2.BudgetExceeded, match="timeout=3 s"):
        learners.learn(REWARD, slowly(fake, 0.1), epsilon=0.01, timeout=3, method=Heedless())
    assert fake.seconds <= 5.3


SOLVERS = {
    "plan": lambda f, mdp, **options: learners.plan(f, mdp, **options),
    "learn": lambda f, mdp, **options: learners.learn(f, mdp, max_samples=100, **options),
    "evaluate": lambda f, mdp, **options: learners.evaluate(FIRST, f, mdp, **options),
    "rollouts": lambda f, mdp, **options: learners.evaluate(
        FIRST, f, mdp.as_black_box(), max_samples=100, **options
    ),
}


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_check_of_assumptions_gets_only_a_part_of_what_is_left(fake, solver):
    left = []

    class Checked(Built):
        def build_automaton(self, epsilon, budget):
            fake.seconds = 20
            return super().build_automaton(epsilon, budget.share(1))

        def challenge_assumptions(self, n, budget):
            left.append(budget.seconds_left)

    SOLVERS[solver](Checked(counter_rows(3)), model(2, 2), epsilon=0.1, timeout=200)
    assert 0 < max(left) <= 45


@pytest.mark.slow
@pytest.mark.parametrize(
    ("solver", "stage"),
    [
        ("plan", "learners.product.product.automaton_arrays"),
        ("plan", "learners.planning.interval_iteration.reachable_states"),
        ("plan", "type2.Automaton.repeating"),
        ("plan", "learners.product.tails.Tails.note"),
        ("learn", "learners.product.product.automaton_arrays"),
        ("learn", "type2.Automaton.repeating"),
        ("learn", "learners.product.reachable.reachable_states"),
        ("learn", "learners.product.tails.Tails.note"),
        ("evaluate", "learners.evaluation.exact.unseen_names"),
        ("rollouts", "learners.evaluation.episodes.automaton_arrays"),
    ],
)
def test_a_stage_that_stalls_leaves_true_bounds_in_time(fake, solver, stage, monkeypatch):
    f = Built(counter_rows(3))
    mdp = model(2, 2, ends=True)
    truth = SOLVERS["plan" if solver in ("plan", "learn") else "evaluate"](f, mdp, epsilon=1e-6)
    module, name = stage.rsplit(".", 1)
    usual = getattr(pydoc.locate(module), name)

    def stalling_once(*arguments):
        monkeypatch.setattr(stage, usual)
        fake.stall()

    monkeypatch.setattr(stage, stalling_once)
    found = SOLVERS[solver](f, mdp, epsilon=1e-6, timeout=TIMEOUT)
    assert TIMEOUT < fake.seconds <= LATEST
    assert found.lower <= truth.lower <= truth.upper <= found.upper


@pytest.mark.slow
@pytest.mark.parametrize("call", ["plan", "evaluate", "pareto", "check"])
def test_any_other_stage_that_stalls_ends_the_call_in_time(fake, call, monkeypatch):
    f = objectives.probability("GF a").on(lambda reward: {"a"} if reward else set())
    monkeypatch.setattr(type(f), "automaton", fake.stall)
    monkeypatch.setattr(type(f), "indicator", fake.stall)
    if call == "check":
        assert "timeout" in type2.check(f, timeout=TIMEOUT).reason
    else:
        solve = SOLVERS.get(call, lambda f, mdp, **options: learners.pareto(f, f, mdp, **options))
        with pytest.raises(type2.BudgetExceeded, match="timeout"):
            solve(f, model(2, 2), epsilon=0.1, timeout=TIMEOUT)
    assert fake.seconds <= LATEST


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("blocks_in_time", [1, 5, 10**9])
def test_sweeps_pause_between_blocks_of_memories(fake, seed, blocks_in_time, monkeypatch):
    monkeypatch.setattr(schedule, "_OUTCOMES_PER_BLOCK", 1)
    monkeypatch.setattr(reachable, "_OUTCOMES_PER_CALL", 1)
    blocks = []

    def counted(kernel):
        def sweep(*arguments):
            blocks.append(arguments[-1])
            fake.seconds = 100 * (len(blocks) >= blocks_in_time)
            return kernel(*arguments)

        return sweep

    for name in "sweep_lower", "sweep_upper":
        monkeypatch.setattr(interval_iteration, name, counted(getattr(interval_iteration, name)))
    monkeypatch.setattr(Budget, "enforce", lambda self, work, overtime=None: work())
    problem = oracles.random_problem(seed)
    result = learners.plan(problem.objective(), problem.mdp(), epsilon=1e-6, timeout=10)
    assert problem.holds(result)
    assert {last - first for first, last in blocks} == {1}
    assert len(blocks) <= blocks_in_time
    assert result.within_epsilon or ("timeout" in result.reason and len(blocks) == blocks_in_time)


def test_no_factorisation_begins_that_would_outlast_the_timeout(fake):
    matrix = scipy.sparse.random_array((1500, 1500), density=0.005, random_state=0)
    matrix += 10 * scipy.sparse.eye_array(1500)
    direct = [Budget(s).enforce(lambda: sparse.SparseSolver(matrix).is_direct) for s in (0.5, 60)]
    assert direct == [False, True]


def test_the_watchdog_sees_only_this_librarys_loading():
    def seen_under(caller):
        loader = eval("lambda look: look()", {"__name__": "importlib._bootstrap"})
        call = eval("lambda loader, look: loader(look)", {"__name__": caller})
        return call(loader, lambda: watchdog._is_loading(threading.get_ident()))

    assert (seen_under("learners.planning.plan"), seen_under("mine")) == (True, False)


@pytest.mark.parametrize("seed", range(4))
def test_the_learners_sweeps_stop_once_it_is_late(fake, seed, monkeypatch):
    sweep = value_bounds.sweep_lower_table
    back_up = value_bounds.ValueBounds.back_up
    turns = []

    def late(sets, table, frozen, limits):
        turns.append(None)
        if len(turns) == 4:
            fake.seconds = LATEST
            for _ in range(1000):
                limits.is_late[0] or threading.Event().wait(0.01)
        return sweep(sets, table, frozen, limits)

    def watched(bounds, *arguments):
        was_late = bool(fake.seconds)
        tables = [bounds.lower.values, bounds.upper.highest, bounds.estimates]
        before = [table.copy() for table in tables]
        back_up(bounds, *arguments)
        if fake.seconds:
            moved.append(
                was_late or any((a != b).any() for a, b in zip(tables, before, strict=True))
            )

    moved = []
    monkeypatch.setattr(value_bounds, "sweep_lower_table", late)
    monkeypatch.setattr(value_bounds.ValueBounds, "back_up", watched)
    problem = oracles.slow_chain(Fraction(1, 2 + seed), Fraction(9, 10))
    result = learners.learn(
        problem.objective(), problem.mdp(), epsilon=1e-3, seed=seed, timeout=TIMEOUT
    )
    assert moved == [False]
    assert len(turns) == 4
    assert problem.holds(result)


def test_loading_never_brings_a_deadline_forward(fake, monkeypatch):
    looks = []

    def is_loading(thread):
        looks.append(None)
        fake.seconds = 2.01 if len(looks) > 1 else 0
        return len(looks) == 1

    monkeypatch.setattr(watchdog, "_is_loading", is_loading)
    rung = threading.Event()
    alarm = watchdog.Alarm(2.02, rung.set)
    alarm.start()
    while len(looks) < 4 and not rung.wait(0.01):
        pass
    alarm.cancel()
    assert not rung.is_set()
