"""Learning a probability under ``min_probability``, against exact values."""

from fractions import Fraction

import pytest
from gymnasium.wrappers import TimeLimit
from scipy.stats import binom

import learners
import objectives
import type2
from learners.learning import ceiling
from learners.learning.knowledge import Knowledge
from objectives import minimize, probability
from tests.learners.test_probability import random_case
from tests.support import logic, tools
from tests.support import undiscounted as exact
from tests.support.envs import Inline, Scripted, lake
from type2.streams import lasso_parts

RARE = Fraction(1, 100)
HALF = Fraction(1, 2)
RUNS = 20


def goal(step):
    return {"goal"} if step.reward else set()


def model(table):
    """The steps into states with a name have that name."""
    rows = {
        state: {action: [(p, t, 0) for t, p in own.items()] for action, own in actions.items()}
        for state, actions in table.items()
    }
    return learners.MDP(rows, start=0, label=lambda step: set(str(step.next_state)) & set("ab"))


def value_of(policy, f, mdp):
    return learners.evaluate(policy, f, mdp, epsilon=1e-9)


def holds(result, optimum, f, mdp):
    own = value_of(result.policy, f, mdp)
    return result.lower <= min(own.upper, optimum) <= max(own.lower, optimum) <= result.upper


SINKS = {"a": {0: {"a": 1}}, "b": {0: {"b": 1}}}
COIN = {"a": HALF, "b": HALF}
NOISY = (1 - RARE) / 2
# Each looks like an end component, and has one exit of just the least probability.
HIDDEN_EXITS = {
    "a good exit": (probability("F a"), {0: {0: {0: 1 - RARE, "a": RARE}}}, 1),
    "a bad exit": (probability("G !b"), {0: {0: {0: 1 - RARE, "b": RARE}}}, 0),
    "a good exit among noise": (
        probability("FG a"),
        {0: {0: {0: NOISY, 1: NOISY, "a": RARE}}, 1: {0: {0: 1}}},
        1,
    ),
    "a bad exit among noise": (
        probability("GF a"),
        {0: {0: {0: NOISY, "a1": NOISY, "b": RARE}}, "a1": {0: {0: 1}}},
        0,
    ),
    "a bad exit for the minimiser": (
        minimize(probability("F b")),
        {0: {0: {0: 1 - RARE, "b": RARE}}},
        1,
    ),
}


def failures(name, delta):
    f, table, optimum = HIDDEN_EXITS[name]
    mdp = model(table | SINKS)
    options = {"epsilon": 0.3, "delta": delta, "min_probability": RARE, "max_starts": 1}
    results = [learners.learn(f, mdp, seed=seed, **options) for seed in range(RUNS)]
    assert all(result.within_epsilon for result in results)
    return sum(not result.lower <= optimum <= result.upper for result in results)


@pytest.mark.parametrize("delta", [0.1, 0.5])
@pytest.mark.parametrize("name", HIDDEN_EXITS)
@pytest.mark.slow
def test_the_bounds_hold_where_an_exit_is_hidden(name, delta):
    assert failures(name, delta) <= binom.ppf(0.999, RUNS, delta)


def hasty(monkeypatch):
    true = Knowledge.complete
    monkeypatch.setattr(Knowledge, "complete", lambda own, k, radius: true(own, k, radius / 100))


@pytest.mark.parametrize("name", HIDDEN_EXITS)
@pytest.mark.slow
def test_each_hidden_exit_catches_completeness_that_comes_too_early(name, monkeypatch):
    hasty(monkeypatch)
    assert failures(name, 0.1) > binom.ppf(0.999, RUNS, 0.1)


def test_an_outcome_of_a_pair_that_seemed_complete_retracts_the_bounds(monkeypatch):
    """The loop seems a trap at first, whose best exit is the coin."""
    hasty(monkeypatch)
    f = probability("F a")
    mdp = model(
        {0: {0: {1: 1 - RARE, "a": RARE}}, 1: {0: {0: 1}, 1: {0: HALF, 2: HALF}}, 2: {0: COIN}}
        | SINKS
    )
    retracted = 0
    for seed in range(4):
        result = learners.learn(
            f, mdp, epsilon=0.02, min_probability=RARE, seed=seed, max_samples=3000
        )
        if any("found anew" in note for note in result.notes):
            retracted += 1
            assert all(bounds.upper == 1 for bounds in result.history)
            assert holds(result, 1, f, mdp)
    assert retracted


@pytest.mark.parametrize(
    "seeds", [range(4), pytest.param(range(4, 100), marks=pytest.mark.slow)], ids=len
)
def test_random_formulas_against_storm(seeds, tmp_path):
    pytest.importorskip("stormpy")
    failed = uncertified = 0
    for seed in seeds:
        table, names, formula, mdp = random_case(seed)
        least = min(p for own in table.values() for rows in own.values() for p, _, _ in rows)
        f = probability(logic.text(formula))
        result = learners.learn(
            f if seed % 2 else minimize(f),
            mdp,
            epsilon=0.1,
            delta=0.1,
            seed=seed,
            min_probability=least,
            max_samples=300 if seed % 5 == 4 else 200_000,
            method="uniform" if seed % 7 == 3 else "certified",
        )
        query = f"P{'max' if seed % 2 else 'min'}=? [ {tools.in_prism(formula)} ]"
        optimum = tools.storm_exactly(table, names, query, tmp_path)
        chain, states = exact.chain_of(result.policy, table, lambda state, *_, of=names: of[state])
        played = {node: {0: rows} for node, rows in chain.items()}
        own = tools.storm_exactly(played, [names[state] for state in states], query, tmp_path)
        failed += not result.lower <= min(own, optimum) <= max(own, optimum) <= result.upper
        uncertified += not result.within_epsilon
    assert failed <= binom.ppf(0.99, len(seeds), 0.1)
    assert uncertified <= len(seeds) / 5


def ladder(rungs):
    """A fall is nine times as likely as a climb, so a run takes about 10**rungs steps."""
    climbs = {k: {0: {0: Fraction(9, 10), k + 1: Fraction(1, 10)}} for k in range(rungs)}
    climbs[0][1] = {0: 1}
    return model(climbs | {rungs: {0: COIN}} | SINKS)


def ladder_uppers(seeds):
    options = {"epsilon": 0.01, "min_probability": 0.1, "set_state": True}
    f = probability("FG a")
    runs = (learners.learn(f, ladder(6), seed=s, max_samples=20_000, **options) for s in seeds)
    return [result.upper for result in runs]


@pytest.mark.slow
def test_the_upper_bound_comes_down_where_sweeps_would_take_a_million_rounds():
    uppers = ladder_uppers(range(5))
    assert HALF <= min(uppers) <= max(uppers) < 0.85


def test_a_proposal_that_is_not_above_its_backup_is_not_taken(monkeypatch):
    monkeypatch.setattr(ceiling, "_BONUS", -1e-7)
    assert ladder_uppers([0])[0] > 0.95


@pytest.mark.parametrize("delta", [0.1, 0.5])
@pytest.mark.slow
def test_the_bounds_hold_where_a_trap_has_many_exits_that_nearly_tie(delta):
    exits = {k: {"a": HALF - k * RARE / 4, "b": HALF + k * RARE / 4} for k in range(1, 5)}
    mdp = model({0: {0: {0: HALF, 1: HALF}, **exits}, 1: {0: {0: 1}, 1: COIN}} | SINKS)
    f = probability("GF a")
    options = {"epsilon": 0.02, "delta": delta, "min_probability": 0.4, "max_samples": 3000}
    results = [learners.learn(f, mdp, seed=seed, **options) for seed in range(RUNS)]
    assert max(result.upper - result.lower for result in results) < 0.4
    failed = sum(not holds(result, HALF, f, mdp) for result in results)
    assert failed <= binom.ppf(0.999, RUNS, delta)


@pytest.mark.slow
def test_the_lake_through_gymnasium():
    f = probability("F goal")
    env = learners.Simulator(lake(), goal)
    result = learners.learn(f, env, epsilon=0.05, min_probability=0.3, seed=0)
    assert result.within_epsilon
    assert result.samples < 1_000_000
    assert holds(result, Fraction(14, 17), f, learners.MDP.from_gymnasium(lake(), goal))


@pytest.mark.parametrize("options", [{"deterministic": True}, {"min_probability": 1}], ids=str)
def test_a_policy_keeps_visiting_both_and_is_saved(options, tmp_path):
    grid = learners.GridWorld("a.A.b\n..c..")
    f = probability("GF a & GF b & G !c")
    result = learners.learn(f, learners.Simulator(grid, grid.label), epsilon=0.1, seed=0, **options)
    result.policy.save(tmp_path / "policy.json")
    policy = learners.Policy.load(tmp_path / "policy.json")
    assert result.within_epsilon
    assert value_of(policy, f, learners.MDP.from_gymnasium(grid, grid.label)).lower == 1


@pytest.mark.parametrize("formula", ["FG a", "GF b", "F b & FG !a"])
def test_the_letter_after_the_end_repeats(formula):
    table = {0: {0: [(HALF, "a", 0, True), (HALF, "b", 0, True)], 1: [(1, 0, 0, False)]}}
    mdp = learners.MDP(table, start=0, label=lambda step: {step.next_state} - {0})
    f = probability(formula)
    result = learners.learn(f, mdp, epsilon=0.2, min_probability=HALF, seed=0)
    assert result.within_epsilon
    assert holds(result, HALF, f, mdp)


@pytest.mark.slow
def test_a_time_limit_is_not_blamed_for_the_wait_until_a_pair_is_complete():
    env = learners.Simulator(TimeLimit(Scripted(lambda *_: (0, 0, False)), 5), goal)
    result = learners.learn(probability("F goal"), env, epsilon=0.1, min_probability=0.0005, seed=0)
    assert result.within_epsilon
    assert result.samples > 10_000


def test_a_time_limit_that_hides_the_goal_is_named():
    walk = Scripted(lambda env, _: (min(env.state + 1, 9), env.state == 8, False), states=10)
    env = learners.Simulator(TimeLimit(walk, 4), goal)
    result = learners.learn(probability("F goal"), env, epsilon=0.1, min_probability=0.5, seed=0)
    assert result.upper == 1
    assert "time limit" in result.reason


GAMBLE = model({0: {0: {0: 1}, 1: COIN, 2: {"b": 1}}} | SINKS)


def test_a_run_goes_on_from_its_checkpoint(tmp_path):
    f = probability("GF a")
    options = {"epsilon": 0.1, "min_probability": HALF, "seed": 0, "checkpoint": tmp_path / "c"}
    first = learners.learn(f, GAMBLE, **options)
    again = learners.learn(f, GAMBLE, **options)
    assert first.within_epsilon
    assert holds(again, HALF, f, GAMBLE)
    assert again.samples < first.samples / 4


def test_rollouts_are_not_reused_for_an_automaton_that_differs_only_in_what_accepts():
    mdp = model({0: {0: {"a": Fraction(4, 5), "b": Fraction(1, 5)}}} | SINKS)
    options = {"epsilon": 0.1, "min_probability": 0.2, "seed": 0}
    first = learners.learn(probability("GF a"), mdp, **options)
    second = learners.learn(probability("GF !a"), mdp, experience=first.experience, **options)
    assert first.experience.record.progress is not None
    assert second.lower <= Fraction(1, 5) <= second.upper


@pytest.mark.parametrize(
    "options", [{"executor": Inline(), "workers": 2}, {"set_state": True}], ids=["workers", "set"]
)
def test_other_ways_to_take_steps(options):
    f = probability("FG a")
    env = (lambda: GAMBLE) if "executor" in options else GAMBLE
    result = learners.learn(f, env, epsilon=0.2, min_probability=HALF, seed=0, **options)
    assert result.within_epsilon
    assert holds(result, HALF, f, GAMBLE)


@pytest.mark.parametrize(
    ("f", "optimum"),
    [
        (probability("F<=2 a"), HALF),
        (minimize(probability("F<=2 !a")), HALF),
        (probability("a & (GF b | FG !b)"), HALF),
        (probability("X c").on(lambda letter: {"c"} if "a" in letter else set()), HALF),
    ],
    ids=str,
)
def test_a_continuous_formula_needs_nothing_stated(f, optimum):
    result = learners.learn(f, GAMBLE, epsilon=0.2, delta=1e-4, seed=0)
    assert result.within_epsilon
    assert holds(result, optimum, f, GAMBLE)


def test_automata_are_learned_or_refused(tmp_path):
    def loaded(formula, **options):
        (tmp_path / "f.hoa").write_text(objectives.ldba(formula, **options).to_hoa())
        return probability(objectives.load_hoa(tmp_path / "f.hoa"))

    result = learners.learn(loaded("FG a"), GAMBLE, epsilon=0.2, min_probability=HALF, seed=0)
    assert holds(result, HALF, probability("FG a"), GAMBLE)
    assert learners.learn(loaded("X a"), GAMBLE, epsilon=0.2, seed=0).within_epsilon
    with pytest.raises(type2.InvalidInput, match=r"nondeterministic.*min_probability="):
        learners.learn(loaded("FG a"), GAMBLE, epsilon=0.2)
    assert type2.check(loaded("FG a")).verdict == "unknown"
    for f in loaded("GF a & GF b", generalised=True), loaded("G !b"):
        with pytest.raises(type2.NotContinuous) as caught:
            learners.learn(f, GAMBLE, epsilon=0.2)
        verdicts = [f.language.accepts(*lasso_parts(w)) for w in caught.value.families(5)]
        assert sorted(verdicts) == [False, True]
