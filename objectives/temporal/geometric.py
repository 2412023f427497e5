"""Geometric LTL (Littman et al., 2017), the objective of the paper's Appendix G."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from gmpy2 import mpq

from objectives.logic.letters import letters_of_formulas
from objectives.logic.syntax import NEXT, TEMPORAL, Syntax, Written, parse, title
from objectives.omega.structure import Letter
from objectives.temporal.discounted import geometric_length
from type2 import Machine
from type2.alphabets import Alphabet
from type2.graphs import Numbering
from type2.machines.contracting import Contracting
from type2.machines.over_names import over_names
from type2.rationals import ONE, ZERO, discount_factor
from type2.terms.algebra import Sum
from type2.terms.mixture import Mixture

# An attempt at a formula is True or False once it has ended, and until then the tuple of the
# attempts at its operands. The empty tuple is a fresh one.
_Attempt = Any
_Chances = dict[_Attempt, mpq]
_FRESH = ()


def gltl(formula: Written, *, mu: Any = None) -> Machine:
    """Geometric LTL: the chance that the formula's probabilistic automaton accepts.

    ``a U{m} b`` survives each step with probability m, and rejects otherwise.

    Args:
        formula: The formula as text, or the ``pathlib.Path`` of a file that holds it.
        mu: That chance, in [0, 1), for each F, G and U that has none written.

    Returns:
        An objective over the sets of its names.

    Raises:
        InvalidInput: If the formula is malformed, is not GLTL, or has an operator that never
            expires.

    Example:
        >>> f = objectives.gltl("!fire U{0.9} goal")
        >>> print(f(type2.Stream.lasso([[], []], ["goal"])).digits(3))
        0.810
    """
    syntax = parse(formula)
    default = None if mu is None else discount_factor("mu", mu)
    survival: dict[Syntax, mpq] = {}
    for part in syntax.parts():
        if part.window is not None or part.operator in (*NEXT, "W", "R", "M", "IFF", "XOR"):
            raise part.refusal(
                "is not part of GLTL. Use !, &, |, ->, and F, G and U with no bound."
            )
        if part.operator in TEMPORAL:
            survival[part] = default if part.discount is None else part.discount
            if survival[part] in (None, 1):
                raise part.refusal(
                    "never expires, so no prefix need settle it. Give it a chance below 1 of "
                    f"surviving a step, as in {part.token}{{0.9}}, or give mu=."
                )
    name = f"gltl({title(formula)})"
    automaton = _Attempts(survival)
    attempts: Numbering[_Attempt] = Numbering([_FRESH])
    # To go on for H steps, some outermost operator must survive them all.
    longest = max(survival.values(), default=ZERO)
    count = max(1, _outermost(syntax))

    def make(alphabet: Alphabet) -> Machine:
        @functools.cache
        def chances(state: int, letter: int) -> tuple[mpq, list[tuple[int, mpq]]]:
            outcomes = automaton.step(syntax, attempts.nodes[state], alphabet.letters[letter])
            going_on = [attempt for attempt in outcomes if isinstance(attempt, tuple)]
            return outcomes.get(True, ZERO), [(attempts(a), outcomes[a]) for a in going_on]

        term = Sum.of(Mixture(chances, ((0, ONE),)))
        return Contracting(
            alphabet, name, term, lambda spread: geometric_length(longest, spread / count)
        )

    return over_names(name, letters_of_formulas(syntax), make)


def _outermost(part: Syntax) -> int:
    return 1 if part.operator in TEMPORAL else sum(map(_outermost, part.operands))


class _Attempts:
    def __init__(self, survival: dict[Syntax, mpq]) -> None:
        self._survival = survival
        self.step = functools.cache(self._step)

    def _step(self, part: Syntax, attempt: _Attempt, letter: Letter) -> _Chances:
        operator = part.operator
        if isinstance(attempt, bool):
            return {attempt: ONE}
        if not part.operands:
            return {operator == "TRUE" or part.name in letter: ONE}
        if operator == "NOT":
            return _negated(self.step(part.operands[0], attempt, letter))
        attempts = attempt or [_FRESH] * len(part.operands)
        sides = [self.step(f, own, letter) for f, own in zip(part.operands, attempts, strict=True)]
        if operator == "IMPLIES":
            return _junction([_negated(sides[0]), sides[1]], True, negated_first=True)
        if operator in ("AND", "OR"):
            return _junction(sides, operator == "OR")
        if operator == "G":
            return _negated(_merged(_until([_negated(sides[0])], self._survival[part])))
        return _merged(_until(sides, self._survival[part]))


def _negated(chances: _Chances) -> _Chances:
    return {not a if isinstance(a, bool) else a: p for a, p in chances.items()}


def _junction(sides: list[_Chances], decisive: bool, *, negated_first: bool = False) -> _Chances:
    """The sides run with independent coins, until one is decisive or all have ended."""
    joint: _Chances = {(): ONE}
    for side in sides:
        joint = _merged(
            (decisive if so_far is decisive or own is decisive else (*so_far, own), p * q)
            for so_far, p in joint.items()
            for own, q in side.items()
        )

    def settled(attempts: _Attempt) -> _Attempt:
        if attempts is decisive:
            return decisive
        if all(isinstance(own, bool) for own in attempts):
            return not decisive
        if negated_first and attempts[0] is False:  # An attempt is kept as its operand gave it.
            return (True, *attempts[1:])
        return attempts

    return _merged((settled(attempts), p) for attempts, p in joint.items())


def _until(sides: list[_Chances], survival: mpq) -> Iterator[tuple[_Attempt, mpq]]:
    """With one side it is F: the left always holds."""
    for left, p in (sides[0] if len(sides) == 2 else {True: ONE}).items():
        for right, q in sides[-1].items():
            if right is True or left is False:
                yield right is True, p * q
                continue
            restarted = [_FRESH if isinstance(own, bool) else own for own in (left, right)]
            yield tuple(restarted[-len(sides) :]) if any(restarted) else _FRESH, p * q * survival
            yield False, p * q * (1 - survival)


def _merged(outcomes: Iterable[tuple[_Attempt, mpq]]) -> _Chances:
    chances: _Chances = defaultdict(mpq)
    for attempt, chance in outcomes:
        if chance:
            chances[attempt] += chance
    return dict(chances)
