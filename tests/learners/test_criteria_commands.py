"""Properties, probabilities, totals and minimising, at the command line."""

import json
import shutil

import pytest
from typer.testing import CliRunner

import objectives
from tests.conftest import ROOT
from type2.cli import application

COURIER = "courier.prism --env-arg N=3"
FILE = f"courier.props {COURIER}"
MINE = """
import objectives

trip = objectives.steps("home")
careful = objectives.probability("F broken") <= 0.05
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    for name in ("courier.prism", "courier.props"):
        shutil.copy(ROOT / "docs" / "examples" / name, tmp_path)
    (tmp_path / "mine.py").write_text(MINE)
    (tmp_path / "home.hoa").write_text(objectives.ldba("F home").to_hoa())
    (tmp_path / "row.txt").write_text("A.g")
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(application(), line, catch_exceptions=False)


@pytest.mark.parametrize(
    ("line", "value"),
    [
        (f"""'Pmin=? [ F "home" ]' {COURIER}""", 0.729),
        (f"""'P=? [ F "home" ]' {COURIER} --minimize""", 0.729),
        (f"""'const N; const k; Pmax=? [ F<=k x=N ]' {COURIER} --env-arg k=3""", 0.729),
        (f"'F home' {COURIER} --as probability --minimize", 0.729),
        (f"home.hoa {COURIER} --as probability --minimize", 0.729),
        ("'a R<=1 F[1..1] g' row.txt", 1),
        (f"steps {COURIER} --until home --minimize", 6),
        (f"mine.py:trip {COURIER} --minimize", 6),
        (f"total_reward {COURIER} --reward energy --horizon 1", 3),
        (f"total_reward {COURIER} --reward energy --until 'home | broken'", 8.13),
        (f"average_reward {COURIER}", 0),
        pytest.param(f"'Pmin=? [ F home ]' {COURIER} --cvar 0.9", 0.81, marks=pytest.mark.slow),
        ("'F g' row.txt --as discounted_ltl --gamma 0.5 --minimize", 0),
    ],
)
def test_plan(run, line, value):
    done = run(f"plan {line} --json")
    answer = json.loads(done.stdout)
    assert (done.exit_code, answer["within_epsilon"]) == (0, True)
    assert answer["lower"] - 1e-15 <= value <= answer["upper"] + 1e-15


@pytest.mark.slow
@pytest.mark.parametrize(
    "line",
    [
        "'Pmax=? [ F<=1 home ]' --subject-to 'P<=0.05 [ F<=1 broken ]'",
        "'multi(Pmax=? [ F<=1 home ], R{2}<=2 [ C<=1 ])'",
        "'F<=1 home' --subject-to mine.py:careful",
    ],
)
def test_under_a_constraint_the_courier_tosses_a_coin(run, line):
    done = run(f"plan {line} courier.prism --env-arg N=1 --json --out kept --plot a.png")
    answer = json.loads(done.stdout)
    assert (done.exit_code, answer["feasible"], len(answer["constraints"])) == (0, True, 1)
    assert answer["lower"] <= 0.7 <= answer["upper"]


@pytest.mark.slow
@pytest.mark.parametrize(("risk", "code"), [(0.06, 0), (0.04, 5)])
def test_multi_without_a_question_asks_for_a_feasible_policy(run, risk, code, tmp_path):
    text = f"multi(P>=0.7 [ F<=1 home ], P<={risk} [ F broken ])"
    done = run(f"plan '{text}' courier.prism --env-arg N=1 --json --out kept --plot a.png")
    assert (done.exit_code, json.loads(done.stdout)["holds"]) == (code, not code)
    assert (tmp_path / "kept" / "policy.json").exists() == (not code)


@pytest.mark.slow
def test_multi_with_two_questions_asks_for_a_front(run, tmp_path):
    text = "multi(Pmax=? [ F<=1 home ], Pmin=? [ F broken ])"
    done = run(f"plan '{text}' courier.prism --env-arg N=1 --json --out kept --plot a.png")
    corners = [[round(x, 3) for x in corner] for corner in json.loads(done.stdout)["inner"]]
    assert (done.exit_code, corners) == (0, [[0.5, 0], [0.9, 0.1]])
    assert (tmp_path / "kept" / "policy-1.json").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    "objective", ["'F home' --as probability --minimize", "'Pmin=? [ F home & x=N ]'"]
)
def test_learn_takes_a_probability_only_with_a_least_chance(run, objective):
    line = f"learn {objective} courier.prism --env-arg N=1 --epsilon 0.2 --seed 0 --json"
    assert "--min-probability" in json.loads(run(line).stdout)["message"]
    done = run(f"{line} --min-probability 0.1 --plot a.png")
    answer = json.loads(done.stdout)
    assert (done.exit_code, answer["minimizes"]) == (0, True)
    assert answer["lower"] <= 0.9 <= answer["upper"]


def test_by_default_a_property_has_six_digits_however_small(run, tmp_path):
    (tmp_path / "rare.pm").write_text(
        "dtmc module m s:[0..2]; [] s=0 -> 1e-9:(s'=1) + 0.1:(s'=2) + 0.9-1e-9:true; endmodule"
    )
    answer = json.loads(run("plan 'P=? [ F s=1 ]' rare.pm --json").stdout)
    assert 0 < answer["upper"] - answer["lower"] <= 1e-14
    assert answer["lower"] <= 1e-9 / (0.1 + 1e-9) <= answer["upper"]


def test_a_file_has_each_answer_under_its_name(run):
    done = run(f"plan {FILE} --env-arg deadline=3")
    assert done.exit_code == 0
    headings = [block.split(":")[0] for block in done.stdout.split("\n\n")]
    assert headings == ["ends", "in_time", "quickest"]
    chosen = json.loads(run(f"plan {FILE} --property quickest --property 1 --json").stdout)
    assert [answer["name"] for answer in chosen["properties"]] == ["quickest", "ends"]


def test_a_refused_property_leaves_the_others_their_answers(run):
    done = run(f"plan {FILE} --json")
    ends, in_time, quickest = json.loads(done.stdout)["properties"]
    assert (done.exit_code, ends["holds"], in_time["error"]) == (2, True, "InvalidInput")
    assert "--env-arg deadline=1" in in_time["message"]
    assert quickest["lower"] <= 6 <= quickest["upper"]


@pytest.mark.parametrize(("bound", "code"), [("<=0.3", 0), ("<=0.2", 5), ("<=0.271", 3)])
def test_the_exit_code_tells_true_from_false_and_unknown(run, bound, code):
    assert run(f"plan 'P{bound} [ F broken ]' {COURIER}").exit_code == code


def test_a_saved_policy_is_evaluated_on_a_whole_file(run):
    assert run(f"plan {FILE} --property in_time --env-arg deadline=3 --out kept").exit_code == 0
    done = run(f"evaluate kept {FILE} --env-arg deadline=3 --json")
    _, in_time, quickest = json.loads(done.stdout)["properties"]
    assert in_time["lower"] <= 0.729 <= in_time["upper"]
    assert quickest["lower"] == "inf"


def test_several_initial_states_are_listed_or_picked_from(run, tmp_path):
    text = (
        (tmp_path / "courier.prism").read_text().replace(" init 0", "").replace(" init false", "")
    )
    (tmp_path / "any.prism").write_text(text + "init x<2 & !broken endinit")
    line = "plan 'Tmin=? [ F home ]' any.prism --env-arg N=3"
    assert run(f"{line} --plot a.png").stdout.count("\n  ") == 2
    answer = json.loads(run(f"{line} --start x=1 --json").stdout)
    assert answer["lower"] <= 4 <= answer["upper"] < 5


@pytest.mark.parametrize(
    "line",
    [
        "steps row.txt --until g",
        "steps row.txt --until g --minimize",
        "'G !g' row.txt --as discounted_ltl --gamma 0.5 --minimize",
    ],
)
def test_infinite_and_least_values_are_kept_and_drawn(run, line, tmp_path):
    assert run(f"plan {line} --out kept --plot a.png").exit_code == 0
    assert json.loads((tmp_path / "kept" / "result.json").read_text())["within_epsilon"]
    assert (tmp_path / "a.png").stat().st_size


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"plan {FILE} --out kept", "--property ends"),
        (f"plan {FILE} --property fastest", "there is no 'fastest'"),
        (f"plan {FILE} --env-arg dedline=3", "no constant 'dedline'"),
        (f"plan {FILE} --gamma 0.9", "--gamma does not apply"),
        (f"plan steps {COURIER} --property 1", "chooses from a file"),
        ("plan courier.prism courier.props", "Give the properties first"),
        ("plan steps row.txt --start x=1", "--start applies"),
        (f"plan 'F home' {COURIER}", "--as probability"),
        (f"plan steps {COURIER} --subject-to 'P=? [ F home ]'", "has no threshold"),
        (f"plan steps {COURIER} --subject-to 'P>0.5 [ F home ]'", "Write >= for >"),
        (f"plan 'P>0 [ F home ]' {COURIER} --subject-to mine.py:careful", "all policies"),
        (f"plan 'Pmax [ F home ]' {COURIER}", "Put =?"),
        ("check 'Pmax=? [ F a ]'", "type2 plan"),
        ("modulus average_reward", "type2 plan"),
    ],
)
def test_a_refusal_names_the_remedy(run, line, message):
    done = run(line)
    assert done.exit_code == 2
    assert message in done.stderr
