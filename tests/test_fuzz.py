"""The first cases of each fuzz target. ``make fuzz`` runs many more."""

import pytest

import type2
from tests.fuzz.harness import accepts
from tests.fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_any_input_gives_a_result_or_an_error(name, tmp_path):
    cases = range(30 if name == "prism" else 200)
    assert {accepts(TARGETS[name], case, tmp_path / "input") for case in cases} == {True, False}


@pytest.mark.parametrize(
    "fault",
    [KeyError(), type2.ProgramError(), type2.InvalidInput("x" * 2000), type2.InvalidInput("\x1b")],
    ids=["foreign", "blamed", "long", "unprintable"],
)
def test_the_harness_lets_no_fault_pass(fault):
    def target(rng, path):
        raise fault

    with pytest.raises((KeyError, type2.ProgramError, AssertionError)):
        accepts(target, 0, None)
