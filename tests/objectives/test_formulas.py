"""The grammar."""

import pytest

import objectives
import type2
from objectives.logic.syntax import parse


def shape(syntax):
    return syntax.operator, syntax.name, syntax.window, *map(shape, syntax.operands)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("a & b -> c", "(a & b) -> c"),
        ("a -> b <-> c", "a -> (b <-> c)"),
        ("a | b xor c & d", "(a | b) xor (c & d)"),
        ("a & b U c R d", "a & (b U (c R d))"),
        ("F a U !b W X c", "(F a) U ((!b) W (X c))"),
        ("GFa", "G(F(a))"),
        ("Foo", "F oo"),
        ("F100", '"F100"'),
        ("aUb", '"aUb"'),
        ("Rzero M Rone", '"Rzero" M "Rone"'),
        ("NOT a AND tt OR ff => ~b", "((!a & true) | false) -> !b"),
        ("[]<>a && b || 1 <=> 0", "((GFa & b) | true) <-> false"),
        ("¬a ∧ b → c", "(!a & b) -> c"),
        ("a /\\ b \\/ c V d", "(a & b) | (c R d)"),
        ("G F s >= 3 & X s=-1", 'GF"s>=3" & X"s=-1"'),
        ("F'x>2' & \u201cy\u201d", 'F"x>2" & y'),
        ("F<=5 a U[2:4] b", "F[0..5] a U[2..4] b"),
        ("N a & N", 'WX a & "N"'),
        ("\ufeff# a comment\r\n\tG\n(a)\n", "G a"),
    ],
)
def test_spellings_and_precedence(written, meant):
    assert shape(parse(written)) == shape(parse(meant))


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("G(a -> F b", r"column 11: a \( is not closed"),
        ("a & & b", r"column 5: '&' is unexpected(.|\n)*\n  a & & b\n      \^$"),
        ("a\n| $", r"line 2, column 3: '\$' is unexpected"),
        ("", "column 1: it ends too soon"),
        ("a U{0.9} b", "column 3: U has a discount"),
        ("F{5} a", "column 2: .* written as F<=5"),
        ("F[5] a", r"F\[5..5\] or F<=5"),
        ("F[5..2] a", "is empty"),
        ("a W[0..2] b", "takes no bound"),
        ("X" * 200 + "a", "nested more than 100"),
        (" & ".join(f"a{k}" for k in range(201)), "more than 200 propositions"),
        (None, "is not text"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_errors_point_at_the_column(formula, message):
    with pytest.raises(type2.InvalidInput, match=message):
        objectives.ldba(formula)


def test_every_formula_file_of_the_corpus_parses(corpus):
    lines = [
        line
        for pattern in ("*/*.ltl", "deep-ltl/*.txt", "*/*.ltlf")
        for path in corpus.glob(pattern)
        for line in path.read_text().splitlines()
        if line.strip()
    ]
    assert len(lines) > 350
    assert all(parse(line).operator for line in lines)
