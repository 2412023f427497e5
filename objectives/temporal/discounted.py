"""Discounted LTL (Almagor et al., 2014; Alur et al., 2023)."""

import functools
from typing import Any

from gmpy2 import mpq

from objectives.logic.letters import letters_of_formulas
from objectives.logic.syntax import NEXT, TEMPORAL, Syntax, Written, parse, title
from objectives.reward_machines.listing import tail_horizon
from objectives.temporal.finitary import ltl
from type2 import Machine
from type2.alphabets import Alphabet
from type2.machines.contracting import Contracting
from type2.machines.over_names import over_names
from type2.rationals import ONE, ZERO, bits_for, discount_factor
from type2.terms.algebra import Sum
from type2.terms.lattice import Form, Lattice, constant, highest, lowest, ramp, stretched


def discounted_ltl(formula: Written, *, gamma: Any = None) -> Machine:
    """``a U{d} b`` is the best, over times k, of ``d**k * b`` and each earlier ``d**j * a``.

    ``&`` is the minimum, ``|`` the maximum, ``!a`` is ``1 - a``, and ``X{d} a`` is d times the next
    value of a.

    Args:
        formula: The formula as text, or the ``pathlib.Path`` of a file that holds it.
        gamma: The discount, in [0, 1), of each F, G, U and R that has none written.

    Returns:
        An objective over the sets of its names.

    Raises:
        InvalidInput: If the formula is malformed, has a bound, W or M, or discounts only some of
            its F, G, U and R.
        NotContinuous: If nothing is discounted, and the formula is not finitary.

    Example:
        >>> f = objectives.discounted_ltl("F{0.9} goal")
        >>> print(f(type2.Stream.lasso([[], []], ["goal"])).digits(3))
        0.810
    """
    syntax = parse(formula)
    default = ONE if gamma is None else discount_factor("gamma", gamma)
    discounts = {
        part: part.discount if part.discount is not None else default if is_loop else ONE
        for part in syntax.parts()
        for is_loop in [part.operator in TEMPORAL]
    }
    if gamma is None and all(part.discount is None for part in syntax.parts()):
        return ltl(formula)
    for part, discount in discounts.items():
        if part.window is not None or part.operator in ("W", "M"):
            raise part.refusal("is not part of discounted LTL. Use X, F, G, U or R, with no bound.")
        if part.operator in TEMPORAL and discount == 1:
            raise part.refusal(
                "is undiscounted, so no prefix need settle it. Give it a discount below 1, as in "
                f"{part.token}{{0.9}}, or give gamma=."
            )

    def free_steps(part: Syntax) -> int:
        is_free = part.operator in NEXT and discounts[part] == 1
        return int(is_free) + max(map(free_steps, part.operands), default=0)

    slowest = max((d for d in discounts.values() if d < 1), default=ZERO)
    name = f"discounted_ltl({title(formula)})"

    def make(alphabet: Alphabet) -> Machine:
        unknowns = _Unknowns(discounts, alphabet.letters)
        return Contracting(
            alphabet,
            name,
            Sum.of(Lattice(unknowns.derivative, unknowns.of(syntax, True))),
            lambda spread: free_steps(syntax) + geometric_length(slowest, spread),
        )

    return over_names(name, letters_of_formulas(syntax), make)


def geometric_length(ratio: mpq, spread: mpq) -> int:
    """An H of at least 1 with ``ratio**H <= spread``."""
    return max(1, tail_horizon(ratio, 1 - ratio, bits_for(spread)))


class _Unknowns:
    """One for each subformula, and one for its negation."""

    def __init__(self, discounts: dict[Syntax, mpq], letters: tuple[frozenset[str], ...]) -> None:
        self._discounts = discounts
        self._letters = letters
        self._meanings = [(part, wanted) for part in discounts for wanted in (True, False)]
        self._numbers: dict[tuple[Syntax, bool], int] = {}
        spellings: dict[object, int] = {}  # A subformula that is written twice is one unknown.
        for number, (part, wanted) in reversed(list(enumerate(self._meanings))):
            operands = tuple(self._numbers[operand, True] for operand in part.operands)
            key = part.operator, part.name, discounts[part], operands, wanted
            self._numbers[part, wanted] = spellings.setdefault(key, number)
        self.derivative = functools.cache(self._derivative)

    def of(self, part: Syntax, wanted: bool) -> Form:
        return ramp(self._numbers[part, wanted])

    def _derivative(self, unknown: int, letter: int) -> Form:
        part, wanted = self._meanings[unknown]
        operator = part.operator
        operands = part.operands
        discount = self._discounts[part]

        def now(k: int, positive: bool = True) -> Form:
            return self.derivative(self._numbers[operands[k], positive == wanted], letter)

        def later(f: Syntax, fades: bool) -> Form:
            """One step on, a value tends to 0 if it ``fades``, and otherwise to 1."""
            return stretched(
                self.of(f, wanted), ZERO if fades == wanted else 1 - discount, discount
            )

        best, worst = (highest, lowest) if wanted else (lowest, highest)
        match operator:
            case "NAME" | "TRUE" | "FALSE":
                holds = operator == "TRUE" or part.name in self._letters[letter]
                return constant(mpq(holds == wanted))
            case "NOT":
                return now(0, False)
            case "AND" | "OR":
                return (worst if operator == "AND" else best)(map(now, range(len(operands))))
            case "IMPLIES":
                return best([now(0, False), now(1)])
            case "IFF" | "XOR":
                # As (a -> b) & (b -> a), and its negation.
                if operator == "IFF":
                    return worst([best([now(0, x), now(1, not x)]) for x in (True, False)])
                return best([worst([now(0, x), now(1, not x)]) for x in (True, False)])
            case "F":
                return best([now(0), later(part, True)])
            case "G":
                return worst([now(0), later(part, False)])
            case "U":
                return best([now(1), worst([now(0), later(part, True)])])
            case "R":
                return worst([now(1), best([now(0), later(part, False)])])
        return later(operands[0], True)
