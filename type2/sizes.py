"""Limits on the size of input, past which it is refused at once."""

import sys
from dataclasses import dataclass, fields
from typing import Any

from type2.errors import InvalidInput, brief
from type2.rationals import natural

# Formulas and decision diagrams are walked by recursion, with so many frames for each unit.
_FRAMES = {"nesting": 10, "propositions": 5}
_DEEPEST_STACK = 10_000  # Much more would overflow the stack of C, and end the process.


@dataclass(slots=True)
class Limits:
    """Assign to one to change it, for the whole process: ``type2.limits.letters = 2**18``.

    Attributes:
        file_bytes: Bytes of a text file.
        formula_characters: Characters of a formula.
        nesting: Depth of operators.
        propositions: Names in a formula or a HOA file.
        hoa_states: States of a HOA file.
        rabin_pairs: Rabin pairs of a HOA file.
        letters: Letters of an alphabet.
        map_cells: Cells of a map.
        product_states: States of the environment times states of the automaton.
        listed_outcomes: Outcomes that an environment's ``structure`` lists, over all its pairs.

    Example:
        >>> type2.limits.letters
        65536
    """

    file_bytes: int = 4 * 2**20
    formula_characters: int = 100_000
    nesting: int = 100
    propositions: int = 200
    hoa_states: int = 1_000_000
    rabin_pairs: int = 256
    letters: int = 2**16
    map_cells: int = 250_000
    product_states: int = 20_000_000
    listed_outcomes: int = 3_000_000

    def __setattr__(self, name: str, value: Any) -> None:
        names = [field.name for field in fields(self)]
        if name not in names:
            raise InvalidInput(f"There is no limit {brief(name)}. Use one of {', '.join(names)}.")
        number = natural(f"The limit {name}", value, least=1)
        frames = number * _FRAMES.get(name, 0)
        if frames > _DEEPEST_STACK:
            raise InvalidInput(
                f"The limit {name} is {brief(number)}, which Python's stack cannot hold. "
                f"Give at most {_DEEPEST_STACK // _FRAMES[name]:,}."
            )
        if hasattr(self, name) and frames > sys.getrecursionlimit():
            sys.setrecursionlimit(frames)
        object.__setattr__(self, name, number)


limits = Limits()


def to_raise(name: str) -> str:
    """The last sentence of a refusal."""
    return f"Or raise type2.limits.{name} (at the command line, type2 --limit {name}=N ...)."
