"""The letters of a formula: sets of names, of which it may tell only a few classes apart."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce

from objectives.logic.diagrams import FALSE, TRUE, Diagrams
from objectives.logic.syntax import Syntax
from type2.alphabets import Alphabet
from type2.budget import Budget
from type2.errors import BudgetExceeded
from type2.name_sets import MOST_CLASSES, LetterClasses, classes_by, every_set

_BOOLEAN = ("NAME", "TRUE", "FALSE", "NOT", "AND", "OR", "IMPLIES", "IFF", "XOR")
_MOST_NODES = 100_000
_MOST_ENTRIES = 300_000  # Classes times guards.

Guards = Callable[[Diagrams], Iterable[int]]


def letters_of_formulas(*formulas: Syntax) -> Alphabet:
    """Sets are alike if they agree on each greatest subformula that has no temporal operator."""
    names = list(dict.fromkeys(name for formula in formulas for name in formula.names))

    def guards(diagrams: Diagrams) -> list[int]:
        reader = _BooleanParts(diagrams, names)
        wholes = [reader.read(formula) for formula in formulas]
        return [*reader.guards, *filter(None, wholes)]

    return letters_of_guards(names, guards)


def letters_of_guards(
    names: Sequence[str], guards: Guards, diagrams: Diagrams | None = None
) -> Alphabet:
    """Sets are alike if the same guards hold. Variable k of the diagrams is name k."""
    own = diagrams or Diagrams(Budget(None, _MOST_NODES))
    return every_set(names, partial(_classes, names, guards, own))


def _classes(names: Sequence[str], guards: Guards, diagrams: Diagrams) -> LetterClasses | None:
    try:
        start = tuple(dict.fromkeys(guards(diagrams)))
    except BudgetExceeded:
        return None

    def after(left: tuple[int, ...], k: int, holds: bool) -> tuple[int, ...]:
        holding = (k,) if holds else ()
        return tuple(diagrams.given(guard, holding, k + 1) for guard in left)

    return classes_by(names, start, after, min(MOST_CLASSES, _MOST_ENTRIES // (1 + len(start))))


class _BooleanParts:
    def __init__(self, diagrams: Diagrams, names: Sequence[str]) -> None:
        self._diagrams = diagrams
        self._numbers = {name: k for k, name in enumerate(names)}
        self.guards: list[int] = []

    def read(self, part: Syntax) -> int | None:
        """Its diagram; or None if it is temporal, and then its Boolean parts are guards."""
        operands = list(map(self.read, part.operands))
        plain = [operand for operand in operands if operand is not None]
        if part.operator in _BOOLEAN and len(plain) == len(operands):
            return self._joined(part, plain)
        self.guards += [self._joined(part, plain)] if part.operator in ("AND", "OR") else plain
        return None

    def _joined(self, part: Syntax, operands: list[int]) -> int:
        diagrams = self._diagrams
        match part.operator:
            case "NAME":
                return diagrams.variable(self._numbers[part.name])
            case "TRUE" | "AND":
                return diagrams.all(operands)
            case "FALSE" | "OR":
                return diagrams.any(operands)
            case "NOT":
                return diagrams.negation(operands[0])
            case "IMPLIES":
                return diagrams.choice(operands[0], operands[1], TRUE)
        differs = reduce(lambda f, g: diagrams.choice(f, diagrams.negation(g), g), operands, FALSE)
        return differs if part.operator == "XOR" else diagrams.negation(differs)
