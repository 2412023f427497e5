"""Objectives over more names than their sets can be listed for."""

import json
import random
from fractions import Fraction

import pytest
from more_itertools import powerset_of_sets

import learners
import objectives
import type2
from learners.learning.events import events_for_every_objective
from tests.support import logic
from type2.name_sets import LetterClasses

HALF = Fraction(1, 2)
SIZES = pytest.mark.parametrize("size", [pytest.param(16, marks=pytest.mark.slow), 20])
BOOLEAN = ["!", "&", "|", "->"]


def names(size):
    return [f"p{k}" for k in range(size)]


def corridor(size):
    """Walking on shows p0, p1, ... in turn, and then nothing. Straying shows the last name."""
    table = {k: {"stray": [(1, "lost", {f"p{size - 1}"})]} for k in range(size)}
    for k in range(size):
        table[k]["on"] = [(1, k + 1, {f"p{k}", "other"})]
    table |= {state: {"stay": [(1, state, set())]} for state in ("lost", size)}
    return learners.MDP(table, start=0, label=lambda step: step.reward)


def letters(size):
    return [set(), *({name} for name in names(size))]


def avoiding(size):
    """It has four classes of letters."""
    *hazards, last = names(size)
    return f"!({last} | {' | '.join(hazards[3:])}) U p2"


def in_order(size, wait="X"):
    """Every set of its names is a class."""
    *firsts, last = names(size)
    return "".join(f"{name} & {wait}(" for name in firsts) + last + ")" * len(firsts)


def machine(size):
    edges = [(k, k + 1, name, int(k == size - 1)) for k, name in enumerate(names(size))]
    return objectives.RewardMachine(edges, start=0, terminal=[size], gamma=HALF)


FEW_CLASSES = {
    "bounded": (lambda n: objectives.bounded_ltl(avoiding(n).replace(" U ", " U<=5 ")), 1),
    "discounted": (lambda n: objectives.discounted_ltl(avoiding(n), gamma=HALF), HALF**2),
    "gltl": (lambda n: objectives.gltl(avoiding(n), mu=HALF), HALF**2),
    "ltlf": (lambda n: objectives.ltlf(avoiding(n), horizon=4), 1),
    "bolts": (lambda n: objectives.restraining_bolts({avoiding(n): 1}, gamma=HALF), HALF),
    "probability": (lambda n: objectives.probability(avoiding(n)), 1),
    "sum": (
        lambda n: (
            objectives.discounted_ltl(avoiding(n), gamma=HALF)
            + objectives.bounded_ltl(f"X({' | '.join(names(n)[::-1])})")
        ),
        1 + HALF**2,
    ),
}
MANY_CLASSES = {
    "bounded": (lambda n: objectives.bounded_ltl(in_order(n)), lambda n: 1),
    "discounted": (
        lambda n: objectives.discounted_ltl(in_order(n), gamma=HALF),
        lambda n: 1,
    ),
    "machine": (machine, lambda n: HALF ** (n - 1)),
    "spectrl": (
        lambda n: objectives.spectrl("; ".join(f"achieve {x}" for x in names(n)), horizon=n),
        lambda n: 1,
    ),
    "probability": (lambda n: objectives.probability(in_order(n, "X F")), lambda n: 1),
}


@pytest.mark.parametrize("size", [16, 30])
@pytest.mark.parametrize("kind", FEW_CLASSES)
def test_few_classes_are_learned_in_a_black_box(kind, size, tmp_path):
    make, optimum = FEW_CLASSES[kind]
    box = corridor(size).as_black_box()
    result = learners.learn(make(size), box, epsilon=0.05, seed=0, deterministic=True)
    assert result.lower <= optimum <= result.upper
    assert result.within_epsilon
    assert not any("p2'" in note or "p0'" in note for note in result.notes)
    result.policy.save(tmp_path / "file")
    loaded = learners.Policy.load(tmp_path / "file")
    for letter in [*letters(size), {"p2", "p7"}, {"p7", "p9"}]:
        assert loaded.next_memory(0, 0, letter) == result.policy.next_memory(0, 0, letter)
    value = learners.evaluate(loaded, make(size), corridor(size), epsilon=0.01)
    assert value.lower <= optimum <= value.upper


@pytest.mark.parametrize(
    ("kind", "size"), [*((kind, 17) for kind in MANY_CLASSES), ("bounded", 30)]
)
def test_many_classes_are_planned_on_the_letters_of_a_model(kind, size):
    make, optimum = MANY_CLASSES[kind]
    f = make(size)
    result = learners.plan(f, corridor(size), epsilon=1e-12)
    assert result.lower <= optimum(size) <= result.upper
    assert result.within_epsilon
    value = learners.evaluate(result.policy, f, corridor(size), epsilon=1e-12)
    assert value.lower <= optimum(size) <= value.upper


@pytest.mark.parametrize("size", [pytest.param(13, marks=pytest.mark.slow), 17])
@pytest.mark.parametrize("jumps", ["online", "hindsight"])
def test_a_surrogate_takes_every_solver(jumps, size):
    f = objectives.bozkurt(in_order(size, "X F"), gamma=0.9, gamma_accept=0.5, jumps=jumps)
    mdp = corridor(size)
    best = learners.plan(f, mdp, epsilon=1e-3)
    assert 0.1 < best.lower < 0.3
    assert learners.learn(f, mdp, epsilon=0.05, deterministic=True).upper >= best.lower
    assert learners.plan(f, mdp, epsilon=0.01, subject_to=f >= 0.1).feasible
    if jumps == "hindsight":
        assert learners.plan(objectives.minimize(f), mdp, epsilon=0.01).upper < 0.01
        assert learners.plan(objectives.cvar(f, 0.5), mdp, epsilon=0.01).upper >= best.lower


def test_a_combination_keeps_to_the_letters_of_a_model():
    f = 2 * objectives.bounded_ltl(in_order(13)) - objectives.bounded_ltl("F<=3 p12")
    result = learners.plan(f, corridor(13), epsilon=0.01, max_size=20_000)
    assert result.lower <= 2 <= result.upper < 2.01


def test_a_policy_for_some_letters_refuses_the_others(tmp_path):
    f = objectives.bounded_ltl(f"({in_order(20)}) | X X spare")
    policy = learners.plan(f, corridor(20), epsilon=0.01).policy
    policy.save(tmp_path / "file")
    for own in policy, learners.Policy.load(tmp_path / "file"):
        assert own.next_memory(0, 0, {"p0", "unmentioned"}) == policy.next_memory(0, 0, {"p0"})
        for letter in {"spare"}, {"p0", "p1"}:
            with pytest.raises(type2.InvalidInput, match="none of"):
                own.next_memory(0, 0, letter)


@pytest.mark.parametrize(
    ("kind", "size"),
    [
        ("bounded", 30),
        ("machine", 20),
        ("probability", 20),
        pytest.param("bounded", 16, marks=pytest.mark.slow),
    ],
)
def test_a_black_box_is_refused_with_a_hint_that_works(kind, size):
    make, optimum = MANY_CLASSES[kind]
    f = make(size)
    box = corridor(size).as_black_box()
    options = {"epsilon": 0.05, "seed": 0, "deterministic": True}
    try:
        said = learners.learn(f, box, **options, max_samples=10).reason
    except type2.BudgetExceeded as error:
        said = str(error)
    assert "f.on(lambda names: names, alphabet=[" in said
    result = learners.learn(f.on(lambda names: names, alphabet=letters(size)), box, **options)
    assert result.lower <= optimum(size) <= result.upper
    assert result.within_epsilon


@SIZES
def test_the_analyses_answer_or_give_the_hint(size):
    few = objectives.discounted_ltl(avoiding(size), gamma=HALF)
    assert type2.modulus(few, 0.01) <= 9
    assert type2.check(objectives.probability(in_order(size, "X F"))).verdict.value == "refuted"
    many = objectives.bounded_ltl(in_order(size))
    with pytest.raises(type2.BudgetExceeded, match="alphabet="):
        type2.modulus(many, 0.5)
    assert "alphabet=" in type2.check(many).reason
    assert type2.modulus(many.on(lambda x: x, alphabet=letters(size)), 0.5) == size


MAKERS = {
    "bozkurt": lambda x: objectives.bozkurt(x, gamma=HALF, gamma_accept=0.25, jumps="online"),
    "discounted": lambda x: objectives.discounted_ltl(x, gamma=HALF),
    "gltl": lambda x: objectives.gltl(x, mu=HALF),
    "ltlf": lambda x: objectives.ltlf(x, horizon=3),
    "sum": lambda x: (
        objectives.ltlf(x, horizon=2) + objectives.bounded_ltl("(d ^ a) U<=1 (c <-> b)")
    ),
}


@pytest.mark.parametrize("kind", MAKERS)
def test_classes_change_no_value(kind, monkeypatch):
    """Against the same objective over every set."""
    source = random.Random(kind)
    merged = 0
    for _ in range(15):
        formula = logic.random_formula(source, 7, [*BOOLEAN, "&", "|", "F", "G", "U"], "abcd")
        whole = MAKERS[kind](logic.text(formula))
        with monkeypatch.context() as patch:
            patch.setattr("type2.name_sets.MOST_LISTED_NAMES", 0)
            by_classes = MAKERS[kind](logic.text(formula))
        merged += len(by_classes.alphabet) < len(whole.alphabet)
        for _ in range(6):
            w = type2.Stream.lasso(*logic.random_lasso(source, "abcd"))
            assert abs(by_classes.approx(w, 8) - whole.approx(w, 8)) <= 2**-7
    assert merged


def test_a_reward_machines_classes_follow_its_first_guards(monkeypatch):
    edges = [(0, 0, "a & !b | c", 1), (0, 1, "d", 2), (1, 0, "!a", 3)]
    monkeypatch.setattr("type2.name_sets.MOST_LISTED_NAMES", 0)
    f = objectives.RewardMachine(edges, start=0, gamma=HALF)
    assert len(f.alphabet) == 6
    for x in powerset_of_sets("abcd"):
        first = 1 if ("a" in x and "b" not in x) or "c" in x else 2 if "d" in x else 0
        assert (f.transition(0, x)[1], f.transition(1, x)[1]) == (first, 3 * ("a" not in x))


def test_the_users_own_code_still_sees_every_set():
    f = objectives.bounded_ltl(" | ".join(names(11)))
    assert isinstance(f.alphabet, LetterClasses)
    count = type2.recurrence(alphabet=f.alphabet, start=0)(lambda _, letter: (len(letter), 0, 0))
    assert count.approx(type2.Stream.lasso([], [{"p1", "p2", "p3"}]), 5) == 3


def test_the_bound_for_every_objective_pays_for_the_classes():
    classes = objectives.bounded_ltl(" | ".join(names(11))).alphabet
    merged, plain = (
        events_for_every_objective(type2.Q("0.05"), alphabet).confidence_sets
        for alphabet in (classes, type2.subsets(*names(11)))
    )
    assert merged > plain + 8 * 4 * 21 * 0.69  # Four bytes for each of 21 nodes.


def test_the_released_policy_acts(fixtures, tmp_path):
    path = fixtures / "version4" / "names.policy.json"
    value = learners.evaluate(
        learners.Policy.load(path), FEW_CLASSES["bounded"][0](20), corridor(20), epsilon=0.01
    )
    assert value.lower > 0.99
    assert "classes" in json.loads(path.read_text())["content"]
