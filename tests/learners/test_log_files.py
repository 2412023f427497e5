"""A log as a CSV file, in the forms in which people save one."""

import csv
import io
import json
import re
from itertools import zip_longest

import gymnasium
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import learners
import objectives
from learners import Log
from tests.support import oracles
from tests.support.logs import COLUMNS, episodes_of, reward, rows_of
from type2 import Error, text
from type2.cli import application

F = objectives.discounted_reward(rewards=[0, 0.5], gamma=0.5)
EPISODES = [
    [(s, a, r / 2, 2 if ends else to, ends) for s, a, r, to, ends in episode]
    for episode in episodes_of(oracles.horizon_three(), 400, 0)
]
ROWS = list(rows_of(EPISODES))
HEADER = ",".join(COLUMNS) + "\n"


def written(rows, header=COLUMNS, **dialect):
    file = io.StringIO()
    csv.writer(file, **{"lineterminator": "\n"} | dialect).writerows([header, *rows])
    return file.getvalue()


def interleaved():
    episodes = [[[k, *step] for step in episode] for k, episode in enumerate(EPISODES)][::-1]
    return [row for rows in zip_longest(*episodes) for row in rows if row]


CLEAN = written(ROWS)
FORMS = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "German": "sep=;\n"
    + CLEAN.translate(str.maketrans(",.", ";,")).replace("True", "WAHR").replace("False", "FALSCH"),
    "semicolons and points": CLEAN.replace(",", ";"),
    "capitals": CLEAN.replace("True", "TRUE").replace("False", "FALSE"),
    "floats": written([[x if isinstance(x, str) else float(x) for x in row] for row in ROWS]),
    "quoted": written(ROWS, quoting=csv.QUOTE_ALL),
    "spaces": CLEAN.replace(",", " , "),
    "other columns": written(
        [["a,\nb", *row[::-1], ""] for row in ROWS], ["x", *COLUMNS[::-1], ""]
    ),
    "header": written(ROWS, ["Episode", "STATE", " action", "Reward ", "Next State", "Terminated"]),
    "title and blanks": "Steps, May\n,,,\n\n" + CLEAN + "\n,,,,,\n  \n",
    "joined files": written(ROWS[:99]) + "\ufeff" + written(ROWS[99:]),
    "pandas": pd.DataFrame(ROWS, columns=COLUMNS).to_csv(),
    "interleaved": written(interleaved()),
}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "log.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return Log.from_csv(path, reward, **options)

    return read


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_result(form, read, monkeypatch):
    monkeypatch.setattr(text, "_CHUNK", 7)
    expected = learners.learn(F, Log(EPISODES, reward), epsilon=0.1)
    assert learners.learn(F, read(FORMS[form]), epsilon=0.1).to_dict() == expected.to_dict()


@pytest.mark.parametrize(
    ("cell", "state"),
    [
        ("3.0", 3),
        ("\N{MINUS SIGN}2.5", -2.5),
        ("9007199254740993", 2**53 + 1),
        ("0110", "0110"),
        ("TRUE", True),
        ("(14, 10, False)", (14, 10, False)),
        ("0,1", (0, 1)),
        ("[[0, 1], ['a b']]", ((0, 1), ("a b",))),
        (str(np.array([[1, -20], [3, 4]])), ((1, -20), (3, 4))),
        (repr(np.array([1, 2], np.int8)), (1, 2)),
        (repr((np.int64(1), np.True_)), (1, True)),
        ("{'y': 1, 'x': 0}", (("x", 0), ("y", 1))),
        ("(5)", "(5)"),
        ("NA", "NA"),
        ("=1+1", "=1+1"),
        ("(print('ran'), 1)", "(print('ran'), 1)"),
        ("(" * 5000 + ")" * 5000, "(" * 5000 + ")" * 5000),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_policy_acts_on_the_states_that_the_cells_stand_for(cell, state, read, capsys):
    rows = [[k, cell, "good", 0.5, "", True] for k in range(50)]
    rows += [[k, "other", "usual", 0, "", True] for k in range(50, 150)]
    policy = learners.learn(F, read(written(rows)), epsilon=0.1).policy
    assert (policy.action(0, state), policy.action(0, "unseen")) == ("good", "usual")
    assert not capsys.readouterr().out


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the header has no column episode, state"),
        (HEADER, "no steps"),
        (HEADER.replace("terminated", "done"), "row 1: the header has no column terminated"),
        ("Reward," + HEADER, "two columns are called reward"),
        (HEADER + "1,0,a,,1,0", "row 2, column reward: an empty cell is no value"),
        (HEADER + "1,0,a,$5,1,0", "row 2, column reward: '$5' is not a number"),
        (HEADER + "1,0,a,(5),1,0", "column reward: '(5)' is not a number"),
        (HEADER + "1,0,a,1e999,1,0", "too large"),
        (HEADER + "1,0,a,0,#REF!,0", "column next_state: '#REF!' is no value"),
        (HEADER + "1,0,a,0,1,0\n\n,1,a,0,1,0", "row 4, column episode"),
        (HEADER + "1,0,a,0,1,maybe", "column terminated: 'maybe' is neither"),
        (HEADER + "1,0,a,0", "column next_state: an empty cell"),
        (HEADER + "1,0,a,0,5,1,0", "row 2 has 7 cells, and the header 6"),
        (HEADER + '1,0,a,"1,250",1,0', "row 2: the mark in 1,250 may be"),
        (HEADER + '1,0,a,0.5,0,0\n1,0,a,"1,250",1,0', "row 3, column reward: '1,250' has a comma"),
        (HEADER.replace(",", ";") + "1;0;a;1.250;1;0", "the mark in 1.250"),
        (HEADER.replace(",", ";") + "1;1,1;a;0;1,10;0", "the same number as"),
        (HEADER + "1,0,up,0,0,0\n1,0,UP.,0,0,0", "row 3, column action: 'UP.' looks like 'up'"),
        (HEADER + "1,1 200,a,0,0,0", "may be a number or a tuple"),
        (HEADER + '1,"0,a,0,1,0\n1,1,a,0,1,0', "row 2: unexpected end of data"),
        ((HEADER + "1,café,a,0,1,0").encode("cp1252"), "column state: 'caf\ufffd' cannot be read"),
        (HEADER + "7,0,a,0,1,0\n7,2,a,0,1,0", "row 3, episode 7: The state is 2"),
        (HEADER + "7,0,a,0,1,1\n7,0,a,0,1,1", "row 3, episode 7: The episode goes on"),
    ],
)
def test_a_bad_file_gets_its_row_column_and_cause(content, message, read):
    with pytest.raises(Error, match=re.escape(message)):
        read(content)


def test_names_that_look_alike_may_be_listed(read):
    log = read(HEADER + "1,Up,up,0,Up,0\n1,Up,UP,0,Up,0", actions=["up", "UP"])
    assert repr(log) == "<Log of 2 steps in 1 episode>"


def test_a_missing_file(tmp_path):
    with pytest.raises(Error, match="Cannot read"):
        Log.from_csv(tmp_path / "absent.csv", reward)


def test_the_command_learns_evaluates_and_goes_on_online(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lake = learners.MDP.from_gymnasium(gymnasium.make("FrozenLake-v1"), reward)
    table = gymnasium.make("FrozenLake-v1").unwrapped.P
    problem = oracles.Problem(table, {0: 1}, {})
    (tmp_path / "steps.CSV").write_text(written(rows_of(episodes_of(problem, 5000, 0))))

    def run(line):
        answer = CliRunner().invoke(application(), [*line.split(), "--gamma", "0.9", "--json"])
        return answer.exit_code, json.loads(answer.stdout)

    code, learnt = run("learn reach steps.CSV --env-arg states=16 --env-arg actions=4 --out run")
    assert (code, learnt["samples"]) == (3, 5000)
    assert "at most 16 states" in learnt["assumptions"][0]
    assert learnt["needs_data"][0]["action"] in range(4)
    policy = learners.Policy.load("run/policy.json")
    value = learners.evaluate(policy, objectives.reach(gamma=0.9), lake, epsilon=1e-6)
    _, found = run("evaluate run reach steps.CSV")
    assert max(learnt["lower"], found["lower"]) <= value.upper <= found["upper"] < 1
    _, online = run("learn reach FrozenLake-v1 --resume run --max-samples 100")
    assert online["upper"] < learnt["upper"]
    assert learners.Experience.load("run/experience.json").samples == 5100
    assert "or use learn" in run("plan reach steps.CSV")[1]["message"]
    assert "no setting 'size'" in run("learn reach steps.CSV --env-arg size=4")[1]["message"]
    assert "is text" in run("learn reach steps.CSV --env-arg actions=up,down")[1]["message"]


def test_what_is_listed_as_text_stays_text(tmp_path):
    (path := tmp_path / "log.csv").write_text(HEADER + "1,1.1,0,0,1.10,no\n1,1.10,TRUE,0,null,yes")
    steps = []
    names = {"states": ["1.1", "1.10", "null"], "actions": ["0", "TRUE"]}
    Log.from_csv(path, lambda step: steps.append(step[:4]) or 0, **names)
    assert steps[:2] == [("1.1", "0", 0, "1.10"), ("1.10", "TRUE", 0, "null")]
