"""A policy's rows against exact values, and as people read them."""

import csv
import json
import math
import random
from dataclasses import replace
from fractions import Fraction
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import learners
import objectives
import type2
from tests.support import oracles, saved, undiscounted
from tests.support.saved import REWARD
from type2.cli import application


def nodes_of(problem, policy, visited=False):
    """Each (state, recurrence's state, memory) that can occur. The second is None at its end."""
    found = [(state, 0, policy.initial_memory) for state in problem.starts]
    for state, q, memory in found:
        for action in [policy.action(memory, state)] if visited else problem.table[state]:
            for _, following, letter, ends in problem.table[state][action]:
                _, discount, target = problem.rules.get((q, letter), (0, 0, None))
                after = policy.next_memory(memory, state, letter)
                node = following, target if discount else None, after
                if not ends and node not in found:
                    found.append(node)
    return found


def started(problem, state, q):
    """The same problem from there. The oracle begins in the recurrence's state 0."""
    swap = {0: q, q: 0}
    rules = {
        (swap.get(source, source), x): (reward, discount, swap.get(target, target))
        for (source, x), (reward, discount, target) in problem.rules.items()
    }
    return oracles.Problem(problem.table, {state: Fraction(1)}, rules)


def from_memory(policy, memory):
    return learners.Policy.from_function(
        policy.action, initial_memory=memory, next_memory=policy.next_memory
    )


def widest_row(problem, result):
    """Asserts that each row is true."""
    rows = {(row.state, row.memory): row for row in result.rows()}
    width = 0
    for state, q, memory in nodes_of(problem, result.policy):
        if result.delta and (state, memory) not in rows:
            continue
        row = rows.pop((state, memory))
        value = optimum = 0
        if q is not None:
            value = started(problem, state, q).value_of(from_memory(result.policy, memory))
            optimum = started(problem, state, q).optimum()
        assert row.lower <= value <= optimum <= row.upper
        assert row.action == result.policy.action(memory, state)
        width = max(width, row.upper - row.lower)
    assert not rows
    return width


@pytest.mark.parametrize("seed", range(25))
def test_each_planned_row_encloses_its_exact_values(seed):
    problem = oracles.random_problem(seed)
    result = learners.plan(problem.objective(), problem.mdp(), epsilon=1e-7)
    widest_row(problem, result)
    assert all(row.upper - row.lower < 0.01 for row in result.rows(visited=True))
    visited = {(state, memory) for state, _, memory in nodes_of(problem, result.policy, True)}
    assert {row[:2] for row in result.rows(visited=True)} == visited


@pytest.mark.parametrize("method", ["certified", "uniform"])
@pytest.mark.parametrize("seed", range(12))
def test_each_learned_row_encloses_its_exact_values(seed, method):
    problem = oracles.random_problem(seed)
    options = {"epsilon": 0.1, "seed": seed, "max_samples": 10 ** (1 + seed % 4), "method": method}
    widest_row(problem, learners.learn(problem.objective(), problem.mdp(), **options))


def test_learned_rows_narrow():
    problem = oracles.slow_chain(Fraction(1, 2), Fraction(1, 2))
    result = learners.learn(problem.objective(), problem.mdp(), epsilon=0.05, seed=0)
    assert widest_row(problem, result) < 0.3
    assert "with probability 0.95" in str(result.rows())


@pytest.mark.parametrize("seed", range(8))
def test_the_rows_of_a_minimum_are_in_its_own_units(seed):
    problem = oracles.random_problem(seed)
    opposite = replace(problem, rules={k: (-r, d, q) for k, (r, d, q) in problem.rules.items()})
    result = learners.plan(objectives.minimize(problem.objective()), problem.mdp(), epsilon=1e-6)
    for row in result.rows():
        if row.memory == result.policy.initial_memory:
            least = -started(opposite, row.state, 0).optimum()
            value = started(problem, row.state, 0).value_of(result.policy)
            assert row.lower <= least <= value <= row.upper < row.lower + 0.01


def test_an_inexact_automaton_widens_each_row():
    @type2.recurrence(alphabet=[0, 1], start=0, bound=(0, 2))
    def counting(steps, reward):
        return reward, 0.5, steps + 1

    table = {s: {"stay": [(1, s, s)]} for s in (0, 1)}
    mdp = learners.MDP(table, start={0: 0.5, 1: 0.5}, label=lambda t: t.reward)
    poor, rich = learners.plan(counting, mdp, epsilon=0.5).rows()[:2]
    assert poor.lower <= 0 <= poor.upper < rich.lower <= 2 <= rich.upper


def reaching(chain, is_goal):
    paid = {
        n: [(p, -1, 1) if is_goal(t) else (p, t, 0) for p, t, _ in rows]
        for n, rows in chain.items()
    }
    return undiscounted.total(paid | {-1: [(1, -1, 0)]})


CRITERIA = {
    "probability": (objectives.probability("F goal"), reaching),
    "average": (objectives.average_reward(), lambda chain, _: undiscounted.average(chain)),
    "total": (objectives.total_reward(), lambda chain, _: undiscounted.total(chain)),
}


@pytest.mark.parametrize("best", [max, min])
@pytest.mark.parametrize("name", CRITERIA)
@pytest.mark.parametrize("seed", range(10))
def test_each_row_of_a_criterion_encloses_its_exact_values(seed, name, best):
    f, exact = CRITERIA[name]
    table = undiscounted.random_table(random.Random(seed), 5, rewards=(0, 0, 0, 1, 2))

    def letter(state, following, reward):
        return {"goal"} if following == 3 else set()

    mdp = learners.MDP(table, start=0, label=lambda t: letter(t.state, t.next_state, t.reward))
    result = learners.plan(f if best is max else objectives.minimize(f), mdp, epsilon=1e-6)
    for row in result.rows():
        if row.memory != result.policy.initial_memory:
            continue
        swap = {0: row.state, row.state: 0}

        def value(chain, swap=swap):
            renamed = {
                swap.get(s, s): [(p, swap.get(t, t), r) for p, t, r in rows]
                for s, rows in chain.items()
            }
            return exact(renamed, lambda node: swap.get(node, node) == 3)

        optimum = best(map(value, undiscounted.memoryless_chains(table)))
        own = value({s: table[s][result.policy.action(row.memory, s)] for s in table})
        assert row.lower <= min(own, optimum) <= max(own, optimum) <= row.upper
        if result.lower < result.upper:  # Otherwise the graph settled the start, and no more.
            assert row.lower == row.upper or row.upper - row.lower < 1e-3


def test_the_rows_of_rationals_and_of_a_scaled_property(load):
    problem = oracles.slow_chain(Fraction(1, 2), Fraction(1, 2))
    assert widest_row(problem, learners.plan(REWARD, problem.mdp(), epsilon=1e-30)) < 1e-15
    text = "dtmc module m s : [0..3]; [] s=0 -> 0.5:(s'=1) + 0.5:(s'=2); "
    mdp = load(text + "[] s=1 -> 0.25:(s'=3) + 0.75:(s'=2); endmodule")
    result = learners.plan(objectives.prism_property("1 - 2 * P=? [F s=3]"), mdp, epsilon=1e-6)
    for row, value in zip(result.rows(), [0.75, 0.5, 1, -1], strict=False):
        assert row.lower <= value <= row.upper < row.lower + 1e-3


def test_rows_follow_the_jumps():
    f, mdp = saved.fork()
    result = learners.plan(f, mdp, epsilon=0.01)
    committed = result.policy.next_memory(0, "home", {"a"})
    rows = {row[:2]: row for row in result.rows(visited=True)}
    assert set(rows) == {("start", 0), ("home", 0), ("home", committed)}
    assert rows["home", committed].action == "stay"
    assert 0.99 < rows["home", committed].lower <= 1 <= rows["home", committed].upper


def gamble():
    table = {"s": {"safe": [(1, "s", 1)], "bold": [(0.5, "s", 4), (0.5, "end", 0, True)]}}
    return learners.MDP(table, start="s", label=lambda step: step.reward)


def test_where_only_the_start_has_bounds_the_rest_say_so():
    result = learners.plan(objectives.total_reward(horizon=3), gamble(), epsilon=1e-6)
    first, *others = result.rows()
    assert first.lower <= 4 <= first.upper < 4.001
    assert [row.action for row in (first, *others[:2])] == ["safe", "safe", "bold"]
    assert {row[3:] for row in others} == {(None, None)}
    assert "unknown" in str(result.rows())


def test_a_mixture_has_the_rows_of_each_part():
    f = objectives.total_reward(horizon=1)
    safe = objectives.total_reward(reward=lambda x: x == 1, horizon=1)
    result = learners.plan(f, gamble(), epsilon=1e-6, subject_to=safe >= 0.25)
    firsts = {row.action: row.probability for row in result.rows() if row.memory[1] == 0}
    assert firsts == pytest.approx({"safe": 0.25, "bold": 0.75})
    assert all(row.action == result.policy.action(row.memory, "s") for row in result.policy.rows())
    with pytest.raises(type2.InvalidInput, match="No policy meets"):
        learners.plan(f, gamble(), epsilon=1e-6, subject_to=safe >= 2).rows()


def test_other_policies_have_rows_or_say_why_not():
    three = oracles.horizon_three()
    orlc = learners.learn(three.objective(), three.mdp(), epsilon=1, method="orlc", max_samples=60)
    assert ((), 0) in {(row.memory, row.state) for row in orlc.rows()}
    loaded = learners.Policy.load(saved.VERSION_1 / "jumps.policy.json")
    assert ("start", 0, "bold", None, None) in loaded.rows()
    assert learners.Policy.from_function(abs)._repr_html_() is None
    with pytest.raises(type2.InvalidInput, match="made of code"):
        learners.Policy.from_function(abs).rows()


def ring_of(states):
    table = {s: {s: [(1, t, 1)]} for s, t in zip(states, [*states[1:], states[0]], strict=True)}
    mdp = learners.MDP(table, start=states[0], label=lambda t: t.reward)
    return learners.plan(REWARD, mdp, epsilon=0.01)


GUARDED = ["=1+1", "-2+3", "+1", "@SUM(A1)", "\t=1", " =1", "\uff1d1", "'x", "007", "1/2", "1e5"]
UNCHANGED = ["Zürich 東京", 'a,"b"\n=1', "3rd floor", "12", "", -3, 2.5, 10**20]


def test_text_stays_text_and_numbers_stay_numbers(tmp_path):
    others = {-math.inf: "'-inf", Fraction(-1, 3): "'-1/3", (1, "a"): "(1, 'a')"}
    others |= {saved.Move.GO: "Move.GO", np.float32(0.1): 0.1, "\ud800": "\\ud800"}
    ring_of([*GUARDED, *UNCHANGED, *others]).rows().to_csv(path := tmp_path / "rows.csv")
    assert path.read_bytes().startswith(b'\xef\xbb\xbf"state"')
    with open(path, encoding="utf-8-sig", newline="") as file:
        _, *rows = csv.reader(file, quoting=csv.QUOTE_NONNUMERIC)
    expected = [*("'" + text for text in GUARDED), *UNCHANGED, *others.values()]
    assert [row[0] for row in rows] == [row[2] for row in rows] == expected
    assert all(row[3] <= 2 <= row[4] for row in rows)


def test_rows_make_a_data_frame():
    frame = pd.DataFrame(ring_of([(2, 1), (0, 5)]).rows())
    assert list(frame.columns) == ["state", "memory", "action", "lower", "upper"]
    assert list(frame.state) == [(0, 5), (2, 1)]
    assert frame.lower.dtype == float


def test_a_notebook_gets_a_short_table_of_plain_text():
    result = ring_of(["<script>$x$</script>" + "y" * 500, *range(100)])
    for shown in result.rows(), result.policy:
        tags = []
        texts = []
        parser = HTMLParser()
        parser.handle_starttag = lambda tag, _, tags=tags: tags.append(tag)
        parser.handle_data = texts.append
        parser.feed(shown._repr_html_())
        assert "script" not in tags
        assert tags.count("tr") == 31
        assert "<script>$x$</script>yyy" in "".join(texts)
        assert "y" * 100 not in "".join(texts)
        assert "The first 30 of" in "".join(texts)


@pytest.mark.parametrize(("room", "said"), [(100, ""), (8, "only the rows"), (1, "left out")])
def test_out_writes_the_rows(tmp_path, monkeypatch, room, said):
    monkeypatch.setattr("learners.commands.folder.MOST_SPREADSHEET_ROWS", room)
    (tmp_path / "map.txt").write_text("A.g\n...\n")
    line = [
        "plan",
        "F g",
        "--gamma=0.5",
        "--as=discounted_ltl",
        str(tmp_path / "map.txt"),
        "--json",
        "--out",
        str(tmp_path / "out"),
    ]
    ran = CliRunner().invoke(application(), line, catch_exceptions=False)
    assert said in ran.stderr
    assert (tmp_path / "out" / "policy.csv").exists() == (room > 1)
    if room > 1:
        first = pd.read_csv(tmp_path / "out" / "policy.csv").iloc[0]
        assert first.lower == pytest.approx(json.loads(ran.stdout)["lower"])


def test_a_log_gives_rows_and_a_model():
    problem = oracles.slow_chain(Fraction(1, 2), Fraction(1, 2))
    rich = [("rich", "wait", 1, "rich", False)] * 5
    source = random.Random(0)
    episodes = []
    for _ in range(300):
        waits = [("poor", "wait", 0, "poor", False)] * int(-math.log2(1 - source.random()))
        episodes.append([*waits, ("poor", "wait", 0, "rich", False), *rich])
    result = learners.learn(REWARD, learners.Log(episodes, lambda t: t.reward), epsilon=0.01)
    assert widest_row(problem, result) < 1
    assert abs(learners.plan(REWARD, result.experience.to_mdp(), epsilon=0.01).lower - 0.67) < 0.1
