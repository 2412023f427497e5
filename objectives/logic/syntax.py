"""The one grammar of temporal formulas, with Spot's precedence. docs/formats.md describes it."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import lark
from gmpy2 import mpq

from type2 import InvalidInput, Q
from type2.errors import brief, excerpt
from type2.sizes import limits, to_raise
from type2.text import NOT_UTF_8, UNREADABLE, read_text, unexpected, with_plain_lines

T = TypeVar("T")
Written = str | os.PathLike[str]  # A formula, or the Path of a file that holds one.

# An operator's terminal is named after it. F, G and X may touch what follows them, as in GFa.
_GRAMMAR = r"""
    ?formula: exclusive ((IMPLIES | IFF) formula)?
    ?exclusive: disjunction | exclusive XOR disjunction
    ?disjunction: conjunction (OR conjunction)*
    ?conjunction: binary (AND binary)*
    ?binary: unary ((U | W | R | M) (WINDOW | DISCOUNT)? binary)?
    ?unary: (F | G | X | STRONG_X | WEAK_X) (WINDOW | DISCOUNT)? unary | NOT unary | primary
    ?primary: "(" formula ")" | TRUE | FALSE | NAME | COMPARISON | QUOTED

    IMPLIES.3: /--?>|=>|→|⇒|IMP\b/
    IFF.3: /<--?>|<=>|↔|⇔|BIIMP\b/
    XOR.3: /\^|⊕|(xor|XOR)\b/
    OR.3: /\|\|?|\\\/|\u2228|OR\b/
    AND.3: /&&?|\/\\|∧|AND\b/
    NOT.3: /[!~¬]|NOT\b/
    U.3: /U\b/
    W.3: /W\b/
    R.3: /[RV]\b/
    M.3: /M\b/
    TRUE.5: /([Tt]rue|TRUE|tt|1)\b/
    FALSE.5: /([Ff]alse|FALSE|ff|0)\b/
    STRONG_X.4: /X\s*\[\s*!\s*\]/
    WEAK_X.4: /WX\b|N\b(?=\s*(?!(U|W|R|V|M|xor|XOR|OR|AND)\b|!=)[\w(!~"'])/
    F.2: /F(?![0-9])|<>|◇/
    G.2: /G(?![0-9])|\[\]|□/
    X.2: /X(?![0-9])|○/
    WINDOW.1: /\[\s*[0-9]{1,9}\s*((\.\.|[:,])\s*[0-9]{1,9}\s*)?\]|(<=|≤)\s*[0-9]{1,9}/
    DISCOUNT: /\{[^{}]*\}/
    COMPARISON.1: /[^\W\d][\w.]*\s*([<>!=]=|[<>=])\s*-?[0-9]+(\.[0-9]+)?/
    NAME: /[^\W\d][\w.]*/
    QUOTED: /"[^"\n]+"|'[^'\n]+'|\u201c[^\u201d\n]+\u201d|\u2018[^\u2019\n]+\u2019/
    %ignore /[\s\ufeff]+/
    %ignore /#[^\n]*/
"""
TEMPORAL = ("F", "G", "U", "W", "R", "M")
NEXT = ("X", "STRONG_X", "WEAK_X")
_EXAMPLE = 'Write it like "G(request -> F grant) & !fire U goal".'


class Window(NamedTuple):
    """The steps from now at which a bounded operator looks."""

    first: int
    last: int


@dataclass(frozen=True, eq=False)
class Syntax:
    """A formula as it was written. ``operator`` is the name of a terminal, and NAME for an atom."""

    operator: str
    token: lark.Token
    operands: tuple[Syntax, ...] = ()
    name: str = ""
    window: Window | None = None
    discount: mpq | None = None

    def parts(self) -> Iterator[Syntax]:
        """Every subformula, this one first."""
        waiting = [self]
        while waiting:
            yield (part := waiting.pop())
            waiting += reversed(part.operands)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(part.name for part in self.parts() if part.name))

    def refusal(self, cause: str) -> InvalidInput:
        """The error for a formula in which this operator, as ``cause`` goes on to say, is amiss."""
        return _refusal(self.token, f"{excerpt(self.token)} {cause}")


def parse(formula: Any) -> Syntax:
    return read_with(_parse, formula)


def read_with(parser: Callable[[str], T], written: Any) -> T:
    """``parser`` on the text, or on the file's text. A complaint then names the file."""
    if isinstance(written, str):
        if re.fullmatch(r"[\w./\\:-]+\.(ltlf?|hoa)", written, re.IGNORECASE):
            raise InvalidInput(
                f"{brief(written)} looks like a path. Give a formula's file as a pathlib.Path, "
                "read a HOA file with load_hoa, or put a name in quotes."
            )
        return parser(with_plain_lines(written))
    if not isinstance(written, os.PathLike):
        raise InvalidInput(f"The formula {brief(written)} is not text. {_EXAMPLE}")
    text = read_text(written)
    if text.lstrip().startswith("HOA:"):
        raise InvalidInput(f"{written} holds an automaton, not a formula. Read it with load_hoa.")
    try:
        return parser(text)
    except InvalidInput as error:
        raise InvalidInput(f"{written}: {error}") from None


def title(formula: Written) -> str:
    """A formula that parses, on one line and without its comments."""
    text = with_plain_lines(formula) if isinstance(formula, str) else read_text(formula)
    if "#" in text:
        text = "".join(t for t in _parser().lex(text, dont_ignore=True) if not t.startswith("#"))
    return " ".join(text.split())


def _parse(text: str) -> Syntax:
    if len(text) > limits.formula_characters:
        raise InvalidInput(
            f"The formula has more than {limits.formula_characters:,} characters. Split it, or "
            f"load an automaton for it with load_hoa. {to_raise('formula_characters')}"
        )
    try:
        syntax = _read(_parser().parse(text), 0)
    except lark.UnexpectedInput as error:
        raise _syntax_error(text, error) from None
    if len(syntax.names) > limits.propositions:
        raise InvalidInput(
            f"The formula has more than {limits.propositions} propositions. Merge some in the "
            f"label. {to_raise('propositions')}"
        )
    return syntax


def without_discounts(syntax: Syntax) -> Syntax:
    for part in syntax.parts():
        if part.discount is not None:
            raise part.refusal("has a discount. Leave it out, or use gltl or discounted_ltl.")
    return syntax


@functools.cache
def _parser() -> Any:
    return lark.Lark(_GRAMMAR, start="formula", parser="lalr", lexer="basic")


def _read(node: Any, depth: int) -> Syntax:
    if isinstance(node, lark.Token):
        if node.type in ("TRUE", "FALSE"):
            return Syntax(node.type, node)
        if UNREADABLE in node:
            raise _refusal(node, f"{NOT_UTF_8}.")
        name = node[1:-1] if node.type == "QUOTED" else "".join(node.split())
        return Syntax("NAME", node, name=name)
    children = list(node.children)
    operator = children.pop(0 if node.data == "unary" else 1)
    if depth >= limits.nesting:
        raise _refusal(
            operator,
            f"operators are nested more than {limits.nesting} deep. Flatten it: X[n] is n times X. "
            + to_raise("nesting"),
        )
    operands, window, discount = [], None, None
    for child in children:
        kind = getattr(child, "type", None)
        if kind == "WINDOW":
            window = _window(child, operator)
        elif kind == "DISCOUNT":
            discount = _discount(child)
        elif kind != operator.type or kind not in ("AND", "OR"):
            operands.append(_read(child, depth + 1))
    return Syntax(operator.type, operator, tuple(operands), window=window, discount=discount)


def _window(token: lark.Token, operator: lark.Token) -> Window:
    steps = [int(number) for number in re.findall("[0-9]+", token)]
    window = Window(steps[0] if token.startswith("[") else 0, steps[-1])
    if operator.type in ("W", "M", "STRONG_X", "WEAK_X"):
        raise _refusal(token, f"{excerpt(operator)} takes no bound. Bound U, R, F, G or X.")
    if operator.type == "X" and window.first != window.last:
        raise _refusal(token, "X looks at one step. Write X[n], or use F or G for a range.")
    if operator.type != "X" and token.startswith("[") and len(steps) == 1:
        raise _refusal(
            token,
            f"{excerpt(token)} could mean at that step or within it. Write "
            f"{operator}[{window.last}..{window.last}] or {operator}<={window.last}.",
        )
    if window.first > window.last:
        raise _refusal(token, f"the bound {excerpt(token)} is empty. Put the smaller number first.")
    return window


def _discount(token: lark.Token) -> mpq:
    try:
        discount = Q(token[1:-1].strip())
    except InvalidInput as error:
        raise _refusal(token, str(error)) from None
    if not 0 <= discount <= 1:
        raise _refusal(
            token, f"{excerpt(token)} is not in [0, 1]. A bound on steps is written as F<=5."
        )
    return discount


def _syntax_error(text: str, error: lark.UnexpectedInput) -> InvalidInput:
    found = getattr(error, "token", None) or getattr(error, "char", "")
    if not found:
        lines = text.rstrip().split("\n")
        cause = "a ( is not closed" if text.count("(") > text.count(")") else "it ends too soon"
        line, column = len(lines), len(lines[-1]) + 1
    else:
        cause, line, column = unexpected(found), error.line, error.column
    start = max(0, column - 50)
    shown = "".join(
        c if c.isprintable() else " " for c in text.split("\n")[line - 1][start : column + 20]
    )
    pointer = " " * (column - 1 - start) + "^"
    place = lark.Token("", "", line=line, column=column)
    return _refusal(place, f"{cause}. {_EXAMPLE}\n  {shown}\n  {pointer}")


def _refusal(token: lark.Token, cause: str) -> InvalidInput:
    return InvalidInput(f"In the formula, line {token.line}, column {token.column}: {cause}")
