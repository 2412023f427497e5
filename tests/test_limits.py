"""Past each limit, the refusal names the option that raises it, and raising it works."""

import dataclasses
import sys
from contextlib import suppress

import pytest
from typer.testing import CliRunner

import learners
import objectives
import type2
from objectives.reward_machines.listing import tail_horizon
from tests.support import sized_inputs as inputs
from type2 import Q, Real, limits
from type2.cli import application


@pytest.fixture(autouse=True)
def restored():
    before, stack = dataclasses.asdict(limits), sys.getrecursionlimit()
    sys.setrecursionlimit(1000)  # Python's default, which plugins may have raised.
    yield
    for name, value in before.items():
        setattr(limits, name, value)
    sys.setrecursionlimit(stack)


# An input, its size, and the limit that just admits it. The benchmark tries the defaults.
CASES = [
    ("file_bytes", inputs.machine_bytes, 500),
    ("file_bytes", inputs.hoa_bytes, 500),
    ("formula_characters", inputs.formula_characters, 500),
    ("nesting", inputs.nesting, 101),
    ("propositions", inputs.propositions, 201),
    ("hoa_states", inputs.hoa_states, 50),
    ("rabin_pairs", inputs.rabin_pairs, 9),
    ("letters", inputs.letters, 50),
    ("map_cells", inputs.map_cells, 100),
    ("product_states", inputs.product_states, 500),
    ("listed_outcomes", inputs.listed_outcomes, 500),
]


def test_every_limit_has_a_case():
    assert {name for name, _, _ in CASES} == dataclasses.asdict(limits).keys()


@pytest.mark.parametrize(("name", "case", "size"), CASES)
def test_a_limit_is_exact_and_can_be_raised(name, case, size, tmp_path):
    work = case(size, tmp_path)
    setattr(limits, name, size - 1)
    with pytest.raises(type2.Error, match=f"type2.limits.{name} .*--limit {name}=N"):
        work()
    setattr(limits, name, size)
    work()


@pytest.mark.parametrize(
    ("name", "enough", "work"),
    [
        ("letters", 8, lambda: type2.subsets("a", "b", "c")),
        ("formula_characters", 450, lambda: objectives.spectrl("achieve a", horizon=1)),
        ("nesting", 3, lambda: objectives.spectrl("achieve !!a", horizon=1)),
    ],
)
def test_the_same_limits_hold_elsewhere(name, enough, work):
    setattr(limits, name, enough - 1)
    with pytest.raises(type2.InvalidInput, match=f"limits.{name}"):
        work()
    setattr(limits, name, enough)
    work()


LOGICS = {
    "ldba": objectives.ldba,
    "ltl": objectives.ltl,
    "ltlf": lambda text: objectives.ltlf(text, horizon=2),
    "gltl": objectives.gltl,
    "discounted_ltl": lambda text: objectives.discounted_ltl(text, gamma=0.5),
}


@pytest.mark.parametrize("depth", [100, 1000])
@pytest.mark.parametrize("logic", LOGICS)
@pytest.mark.parametrize("layers", [["!", "!"], ["a & (", "b | ("], ["b -> (", "b -> ("]])
@pytest.mark.slow
def test_the_deepest_formula_fits_the_stack(depth, logic, layers):
    limits.nesting = depth
    text = "".join(layers) * (depth // 2) + "a"
    made = LOGICS[logic](text + ")" * text.count("("))
    if logic == "ldba":
        assert made.accepts([], ["a"])
    else:
        assert made.automaton(0.1).value([], ["a"]) == 1


def test_the_deepest_task_and_the_most_names_fit_the_stack():
    limits.propositions = 2000
    assert "1999" in inputs.propositions(2000, None)()
    limits.nesting = 1000
    f = objectives.spectrl("achieve " + "!" * 998 + "a", horizon=1)
    assert f.automaton(1).value([], ["a"]) == 1


@pytest.mark.parametrize("make", [objectives.ldba, objectives.bounded_ltl, LOGICS["ltlf"]])
def test_a_wide_formula_names_the_limit_that_deepens_the_stack(make):
    text = "(" + " | ".join(f"F[{k}..{k}] a" for k in range(1, 1500)) + ") xor b"
    with pytest.raises(type2.InvalidInput, match=r"limits\.nesting"):
        make(text).automaton(1)


@pytest.mark.parametrize("make", [objectives.bounded_ltl, LOGICS["ltlf"]])
def test_a_formula_that_unfolds_exponentially_is_refused(make):
    text = " & ".join(f"F[{k}..{k}] a" for k in range(1, 23))
    text += "".join(f" | F[{k}..{k}] a & F[{k + 11}..{k + 11}] a" for k in range(1, 12))
    limits.formula_characters = 1000
    with pytest.raises(type2.BudgetExceeded, match=r"limits\.formula_characters"):
        make(text)
    limits.formula_characters = 100_000
    make(text)


def test_a_chain_of_xor_is_not_expanded():
    assert LOGICS["ltlf"](" xor ".join("a" * 99)).automaton(1).value([], ["a"]) == 1


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("nesting", 1001, "at most 1,000"),
        ("propositions", 2001, "at most 2,000"),
        ("letters", 0, "1 or more"),
        ("letters", "many", "not a finite number"),
        ("leters", 5, "no limit 'leters'"),
    ],
)
def test_a_bad_limit_is_refused_and_changes_nothing(name, value, message):
    before = dataclasses.asdict(limits)
    with pytest.raises(type2.InvalidInput, match=message):
        setattr(limits, name, value)
    done = CliRunner().invoke(application(), ["--limit", f"{name}={value}", "ldba", "a"])
    assert (done.exit_code, message in done.stderr) == (2, True)
    assert dataclasses.asdict(limits) == before


def test_the_command_line_raises_limits():
    command = ["ldba", "!" * 400 + "a"]
    refused = CliRunner().invoke(application(), command)
    assert (refused.exit_code, "--limit nesting=N" in refused.stderr) == (2, True)
    raised = ["--limit", "nesting=400", "--limit", "letters=1e6"]
    assert CliRunner().invoke(application(), raised + command).exit_code == 0
    assert limits.letters == 10**6


def nearly_singular(**options):
    return (1 / (type2.sqrt(Real(2) + Q(1, 2**300)) - type2.sqrt(2))).approx(0, **options)


def tiny_epsilon(**options):
    return type2.modulus(
        objectives.listing_1(objectives.fire_and_goal(gamma=0.5)), 1e-60, **options
    )


@pytest.mark.parametrize(
    ("option", "work"),
    [
        ("max_size", lambda **o: objectives.finite_horizon_reward(horizon=99).automaton(1, **o)),
        ("max_size", lambda **o: objectives.ldba("X[200] a", **o)),
        ("max_size", tiny_epsilon),
        ("max_precision", nearly_singular),
    ],
)
def test_a_budget_names_its_option(option, work):
    with pytest.raises(type2.BudgetExceeded, match=f"raise {option}"):
        work(**{option: 100})
    assert work(**{option: 100_000})


REACH, AT_ONCE = objectives.reach(gamma=0.5), type2.Stream.lasso([], [1])


@pytest.mark.parametrize(
    ("option", "work"),
    [
        ("max_precision", lambda n, **o: type2.sqrt(2).approx(n, **o)),
        ("max_size", lambda n, **o: REACH.approx(AT_ONCE, n, **o)),
    ],
)
def test_a_huge_precision_is_refused_until_it_is_allowed(option, work):
    for n in 2**22 + 1, 10**12:
        with pytest.raises(type2.BudgetExceeded, match=f"raise {option}"):
            work(n)
    assert work(2**22 + 1, **{option: 2**23}) > 0


def test_check_refuses_a_huge_precision():
    with pytest.raises(type2.BudgetExceeded, match="raise max_size"):
        type2.check(REACH, precision=10**12)


def test_the_edges_of_a_hoa_file_count_towards_max_size(tmp_path):
    path = tmp_path / "dense.hoa"
    path.write_text(f"HOA: v1 Start: 0 Acceptance: 0 t --BODY-- State: [t] 0 {'0 ' * 100}--END--")
    with pytest.raises(type2.BudgetExceeded, match="raise max_size"):
        objectives.load_hoa(path, max_size=100)
    assert objectives.load_hoa(path, max_size=1000).accepts([], [[]])


def test_a_saved_file_too_large_for_the_memory_is_an_error(fixtures, monkeypatch):
    def exhausted(_):
        raise MemoryError

    monkeypatch.setattr("json.loads", exhausted)
    with pytest.raises(type2.BudgetExceeded, match="Memory ran out"):
        learners.Policy.load(fixtures / "version1" / "jumps.policy.json")


def test_a_tiny_epsilon_gives_a_wider_interval():
    mdp = learners.MDP({0: {"a": [(1, 0)]}}, start=0, label=lambda t: 1)
    result = learners.plan(
        objectives.discounted_reward(gamma=0.9), mdp, epsilon="1e-9999", timeout=2
    )
    assert result.lower <= 10 <= result.upper


@pytest.mark.parametrize("make", [objectives.gltl, objectives.discounted_ltl])
def test_a_discount_near_1_runs_out_of_budget_and_not_of_memory(make):
    with suppress(type2.BudgetExceeded):
        assert make("F{0.999999999999} a").automaton(0.1, max_size=1000).value([], ["a"]) > 0.9


def test_a_long_horizon_is_still_the_least_that_suffices():
    gamma = Q("0.99999")
    horizon = tail_horizon(gamma, Q(1), 3)
    before = 8 * gamma ** (horizon - 1)
    assert before * gamma <= 1 - gamma < before


def test_prism_models_have_limits_too(tmp_path):
    (path := tmp_path / "model.nm").write_text(
        "mdp module m x : [0..9]; [] x<9 -> (x'=x+1); endmodule"
    )
    with pytest.raises(type2.BudgetExceeded, match="raise max_states"):
        learners.MDP.from_prism(path, max_states=9)
    learners.MDP.from_prism(path, max_states=10)
    doubling = "".join(f"formula f{k + 1} = f{k} + f{k};" for k in range(50))
    path.write_text(path.read_text().replace("x<9", "f50<1") + f" formula f0 = x; {doubling}")
    with pytest.raises(type2.BudgetExceeded, match="raise timeout"):
        learners.MDP.from_prism(path, timeout=1)
