from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import objectives
import type2
from objectives.reward_machines.listing import tail_horizon
from type2 import Q, Stream


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "machine.txt"
        path.write_bytes(content.encode())
        return objectives.load_reward_machine(path, gamma=0.5).automaton(1)

    return load


def edge(source, target, guard, reward):
    return f"({source},{target},'{guard}',ConstantRewardFunction({reward}))\n"


def test_falling_off_pays_nothing(load):
    machine = load("0\n[1]\n" + edge(0, 0, "!g&!n", 0) + edge(0, 1, "g&!n", 1))
    assert machine.value([""], ["g"]) == Q(1, 2)
    assert machine.value(["n"], ["g"]) == 0


def test_the_first_matching_line_wins_and_every_line_counts(load):
    machine = load(
        "0\n[1]\n" + edge(0, 1, "a", 2) + edge(0, 1, "b", "-1/3") + edge(1, 1, "True", 9)
    )
    assert [machine.value([], [x]) for x in ("a", "b", {"a", "b"})] == [2, Q(-1, 3), 2]


@pytest.mark.parametrize(
    ("guard", "holds"),
    [
        ("a & ab", [0, 0, 0, 1]),
        ("ab | a&False", [0, 0, 1, 1]),
        ("!!a | !ab", [1, 1, 0, 1]),
        ("!False", [1, 1, 1, 1]),
    ],
)
def test_guards(load, guard, holds):
    machine = load("0\n[1]\n" + edge(0, 1, guard, 1))
    assert [machine.value([], [x]) for x in ([], ["a"], ["ab"], ["a", "ab"])] == holds


def test_the_older_dialect_has_no_terminal_line(load):
    assert load("0\n" + edge(0, 1, "a", 1) + edge(1, 1, "True", 0)).value([], ["a"]) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1.*ends too soon"),
        ("0\n[1]\n(0,1,'a',RewardControl())", "line 3, column 10.*not a simple"),
        ("0\n[1]\n" + edge(0, 1, "!(a&b)", 1), "line 3, column 6.*parentheses"),
        ("0\n[1]\n" + edge(0, 1, "true", 1), "Write True"),
        ("0\n[1]\n" + edge(0, 1, "a", "1/0"), "line 3.*denominator"),
        ("0\n[1]\n" + edge(0, 1, "a", "0,5"), "line 3"),
        ("5\n[1]\n" + edge(0, 1, "a", 1), "initial state 5"),
    ],
)
def test_faults_are_located(load, text, message):
    with pytest.raises(type2.InvalidInput, match=message):
        load(text)


def test_a_file_is_never_evaluated(load, tmp_path):
    with pytest.raises(type2.InvalidInput):
        load("0\n[1]\n" + edge(0, 1, "a", f"open({str(tmp_path / 'made')!r}, 'w')"))
    assert not (tmp_path / "made").exists()


def test_our_own_file_has_its_value(fixtures):
    f = objectives.load_reward_machine(fixtures / "coffee.txt", gamma=0.9)
    assert f.automaton(1).bounds() == (0, type2.Q(9, 10))


def test_every_corpus_file_loads_or_is_not_simple(corpus):
    refused = set()
    paths = [*corpus.glob("toro-icarte/*/t*.txt"), corpus / "ltl2rm" / "rm.txt"]
    for path in paths:
        if "RewardControl" in path.read_text():
            with pytest.raises(type2.InvalidInput, match="not a simple"):
                objectives.load_reward_machine(path, gamma=0.9)
            refused.add(path.parent.name)
        else:
            assert 0 < objectives.load_reward_machine(path, gamma=0.9).automaton(1).bounds()[1] <= 1
    assert (len(paths), refused) == (27, {"cheetah"})


letters = st.lists(st.frozensets(st.sampled_from("ab")), max_size=5)


@given(letters, letters.filter(bool), st.sampled_from([0, 0.5, 0.9]), st.integers(0, 20))
def test_listing_1_approximates_its_machine(prefix, cycle, gamma, n):
    edges = [(0, 1, "a", 3), (0, 0, "!b", -5), (1, 0, "b", "1/2"), (1, 1, "True", 1)]
    machine = objectives.RewardMachine(edges, start=0, gamma=gamma)
    answer = objectives.listing_1(machine)(Stream.lasso(prefix, cycle)).approx(n)
    assert abs(answer - machine.automaton(1).value(prefix, cycle)) <= Q(1, 2**n)


@given(st.fractions(0, "99/100"), st.fractions(0, 50), st.integers(0, 12))
def test_the_horizon_is_the_least_that_suffices(gamma, reward, n):
    horizon = tail_horizon(Q(gamma), Q(reward), n)
    allowed = (1 - gamma) * Fraction(1, 2**n)
    assert reward * gamma**horizon <= allowed
    assert horizon == 0 or reward * gamma ** (horizon - 1) > allowed


@pytest.mark.slow
def test_listing_1_folds_to_one_state_a_letter_and_rolls_into_two(monkeypatch):
    machine = objectives.fire_and_goal(gamma=0.99)
    f = objectives.listing_1(machine)
    assert type2.modulus(f, 0.001) == 1217
    loop = f.automaton(Q(3, 4096))
    assert len(loop) == 2
    assert abs(loop.value([[]] * 1000, ["goal"]) - Q(0.99) ** 1000) <= loop.error

    monkeypatch.setattr("type2.machines.approximant._rolled", lambda chain: None)
    automaton = objectives.listing_1(machine).automaton(Q(3, 4096))
    assert len(automaton) == 1217 + 69 + 1  # It reads for one more bit, to leave room for a loop.
    assert abs(automaton.value([[]] * 1000, ["goal"]) - Q(0.99) ** 1000) < 1e-30
