"""The examples of the README and the manual, run as a reader would run them."""

import doctest
import re
import runpy
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from type2.cli import application

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SLOW = {"long-runs.md", "recipes.md", "study.md"}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def pages_with(language):
    pages = [
        pytest.param(page, id=page.name, marks=[pytest.mark.slow] if page.name in SLOW else [])
        for page in PAGES
        if blocks(page, language)
    ]
    return pytest.mark.parametrize("page", pages)


def matches(expected, printed):
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    return doctest.OutputChecker().check_output(expected, printed, flags)


@pages_with("python")
def test_python_examples_print_what_they_say(page, tmp_path, capsys, monkeypatch):
    """A page's blocks are one program, and its lines that start with ``#>`` are the output."""
    code = "\n".join(blocks(page, "python"))
    (tmp_path / "example.py").write_text(code)
    monkeypatch.chdir(ROOT)
    runpy.run_path(str(tmp_path / "example.py"))
    expected = "\n".join(re.findall(r"^\s*#> (.*)", code, re.MULTILINE))
    printed = capsys.readouterr().out
    assert matches(expected, printed), printed


@pages_with("console")
def test_commands_print_what_they_say(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    for block in blocks(page, "console"):
        for example in block.split("$ type2 ")[1:]:
            line, _, expected = example.partition("\n")
            printed = CliRunner().invoke(application(), shlex.split(line)).output
            assert matches(expected, printed), printed


def test_links_and_paths_lead_somewhere():
    for page in PAGES:
        text = page.read_text()
        for link in re.findall(r"\]\((?!http)([^)#]+)", text):
            assert (page.parent / link).exists(), (page.name, link)
        for path in re.findall(r"`((?:type2|objectives|learners|tests|docs)/[\w/.]*)`", text):
            assert (ROOT / path).exists(), (page.name, path)
