"""Reading text maps. docs/formats.md describes the two styles."""

import os
import string
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from type2 import InvalidInput
from type2.errors import brief
from type2.sizes import limits, to_raise
from type2.text import NOT_UTF_8, UNREADABLE, with_plain_lines

Cell = tuple[int, int]  # Row and column, from the top left.
Legend = Mapping[str, str | Collection[str]]

_WALL, _STARTS, _FLOOR = "X", "AS", " ."
_FENCES = "+-|"
_NO_NAMES = frozenset[str]()


@dataclass(frozen=True)
class Map:
    names: dict[Cell, frozenset[str]]  # Every cell that can be stood on.
    start: Cell
    fences: frozenset[frozenset[Cell]]  # Neighbours with a wall between them.


def parse_map(text: str, legend: Legend, name: str = "the map") -> Map:
    meanings = _meanings(legend)
    try:
        return _parse(text, meanings)
    except InvalidInput as error:
        raise InvalidInput(f"In {name}, {error}") from None


def _meanings(legend: Any) -> dict[str, frozenset[str]]:
    refusal = InvalidInput(
        f"legend is {brief(legend)}. Give a name, or a list of names, for each character other "
        f"than the wall {_WALL}, as in {{'f': 'fire'}}."
    )
    if not isinstance(legend, Mapping):
        raise refusal
    meanings = {}
    for mark, meaning in legend.items():
        names = meaning if isinstance(meaning, list | tuple | set | frozenset) else [meaning]
        if not all(isinstance(x, str) for x in [mark, *names]) or len(mark) != 1 or mark == _WALL:
            raise refusal
        meanings[mark] = frozenset(names)
    return meanings


def _parse(text: str, legend: Mapping[str, frozenset[str]]) -> Map:
    numbers, lines, margin = _drawn_lines(text, comments="#" not in legend)
    # With a corner at the top left, the lines and columns that hold a + are walls between cells.
    fenced = lines[0].startswith("+")
    rows = [y for y, line in enumerate(lines) if not (fenced and line.startswith("+"))]
    columns = [x for x, mark in enumerate(lines[0]) if not (fenced and mark == "+")]
    if len(rows) * len(columns) > limits.map_cells:
        raise InvalidInput(
            f"there are more than {limits.map_cells:,} cells. Crop it. {to_raise('map_cells')}"
        )

    known = {mark: frozenset(mark) for mark in string.ascii_lowercase + "H"} | dict(legend)
    walls = {_WALL, *(mark for mark, meaning in legend.items() if meaning == {_WALL})}
    names: dict[Cell, frozenset[str]] = {}
    starts = []
    row_of, column_of = ({at: k for k, at in enumerate(axis)} for axis in (rows, columns))
    for y, x, mark in _marks(lines):
        is_cell = y in row_of and x in column_of
        allowed = mark in known or mark in _WALL + _STARTS + _FLOOR
        if not (allowed if is_cell else mark in _FENCES + " "):
            remedy = (
                "Use X for a wall, A for the start, . or a space for floor, a-z or H for a label."
                if is_cell
                else "Between cells, use +, - or | for a wall and a space for a door."
            )
            cause = f"{brief(mark)} has no meaning here. {remedy}"
            raise _refusal(numbers[y], margin + x, f"{NOT_UTF_8}." if mark == UNREADABLE else cause)
        if is_cell and mark not in walls:
            cell = row_of[y], column_of[x]
            names[cell] = known.get(mark, _NO_NAMES)
            starts += [cell] * (mark in _STARTS)
    if len(starts) != 1:
        cause = f"there are {len(starts)} starts. Mark exactly one cell with A."
        if not starts:
            raise InvalidInput(cause)
        raise _refusal(numbers[rows[starts[1][0]]], margin + columns[starts[1][1]], cause)

    fences = set()
    for row, column in names:
        y, x = rows[row], columns[column]
        if (row, column + 1) in names and lines[y][x + 1 : columns[column + 1]].strip():
            fences.add(frozenset([(row, column), (row, column + 1)]))
        if (row + 1, column) in names and any(ln[x] != " " for ln in lines[y + 1 : rows[row + 1]]):
            fences.add(frozenset([(row, column), (row + 1, column)]))
    return Map(names, starts[0], frozenset(fences))


def _drawn_lines(text: str, *, comments: bool) -> tuple[list[int], list[str], int]:
    """The numbers of the lines of the drawing, those lines, and the indentation taken off them."""
    numbered = enumerate(with_plain_lines(text).split("\n"), 1)
    drawn = {number: line.rstrip() for number, line in numbered if line.strip()}
    notes = {n: drawn.pop(n) for n in list(drawn) if comments and drawn[n].lstrip()[0] == "#"}
    first = min(drawn, default=0)
    for number, note in notes.items():
        if not drawn or len(note) == len(drawn[first]):  # Other programs draw walls with #.
            raise _refusal(
                number,
                note.index("#"),
                "this could be a comment or a row. Use X for a wall, and give a comment a length "
                "other than the rows'.",
            )
    if not drawn:
        raise InvalidInput("the drawing is empty. Draw at least a start, A.")
    indents = [line.removesuffix(line.lstrip()) for line in drawn.values()]
    margin = len(os.path.commonprefix(indents))  # noqa: RUF071  These are no paths.
    for number, line in drawn.items():
        if (tab := line.find("\t", margin)) >= 0:
            raise _refusal(number, tab, "a tab could be any number of cells. Use . or spaces.")
    for number, line in drawn.items():
        if len(line) != len(drawn[first]):
            raise _refusal(
                number,
                min(len(line), len(drawn[first])),
                f"line {number} has {len(line)} characters, but line {first} has "
                f"{len(drawn[first])}. Make them equal, with . for floor at the edge.",
            )
    return list(drawn), [line[margin:] for line in drawn.values()], margin


def _refusal(line: int, offset: int, cause: str) -> InvalidInput:
    return InvalidInput(f"line {line}, column {offset + 1}: {cause}")


def _marks(lines: list[str]) -> Iterator[tuple[int, int, str]]:
    return ((y, x, mark) for y, line in enumerate(lines) for x, mark in enumerate(line))
