"""Guards: formulas in disjunctive normal form, such as ``a & !b | c``."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from objectives.logic.diagrams import Diagrams
from type2.errors import InvalidInput, brief

_LITERAL = re.compile(r"\s*(?P<negations>(?:!\s*)*)(?P<name>\w+)\s*")
_CONSTANTS = {"True": True, "False": False}


class _Clause(NamedTuple):
    required: frozenset[str]
    forbidden: frozenset[str]


class Guard:
    def __init__(self, text: str) -> None:
        if not isinstance(text, str):
            raise InvalidInput(f"The guard {brief(text)} is not text. Write it like 'a & !b'.")
        self.names: set[str] = set()
        self._clauses: list[_Clause] = []
        for clause in text.split("|"):
            literals = [_literal(part, text) for part in clause.split("&")]
            named = [(name, wanted) for name, wanted in literals if name not in _CONSTANTS]
            self.names.update(name for name, _ in named)
            if all(_CONSTANTS.get(name, wanted) == wanted for name, wanted in literals):
                required = frozenset(name for name, wanted in named if wanted)
                forbidden = frozenset(name for name, wanted in named if not wanted)
                self._clauses.append(_Clause(required, forbidden))

    def holds(self, letter: frozenset[str]) -> bool:
        return any(c.required <= letter and c.forbidden.isdisjoint(letter) for c in self._clauses)

    def diagram(self, diagrams: Diagrams, names: Sequence[str]) -> int:
        def conjunction(clause: _Clause) -> int:
            wanted, unwanted = ([diagrams.variable(names.index(x)) for x in xs] for xs in clause)
            return diagrams.both(diagrams.all(wanted), diagrams.negation(diagrams.any(unwanted)))

        return diagrams.any(map(conjunction, self._clauses))


def _literal(part: str, guard: str) -> tuple[str, bool]:
    match = _LITERAL.fullmatch(part)
    if match is None:
        raise InvalidInput(
            f"In the guard {brief(guard)}, {brief(part.strip())} is not a name or a negated name. "
            "Join names, True and False with !, & and |, without parentheses."
        )
    name = match["name"]
    if name not in _CONSTANTS and name.capitalize() in _CONSTANTS:
        raise InvalidInput(
            f"In the guard {brief(guard)}, {name} could be a name or a constant. "
            f"Write {name.capitalize()} for the constant, or choose another name."
        )
    return name, match["negations"].count("!") % 2 == 0
