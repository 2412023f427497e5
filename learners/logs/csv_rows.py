"""The rows of a log's CSV file, one at a time."""

import csv
import os
import re
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice
from operator import itemgetter
from typing import Any, NamedTuple

from learners.logs.cells import BadCell, CellReader, Listed
from type2 import InvalidInput
from type2.errors import brief
from type2.text import read_lines

LOG_SUFFIXES = ".csv", ".tsv"
COLUMNS = "episode", "state", "action", "reward", "next_state", "terminated"

_DELIMITERS = ",;\t|"
_LINES_BEFORE_HEADER = 50
_CELLS_REMEMBERED = 2**16


class _Header(NamedTuple):
    line: int  # From 0.
    delimiter: str
    names: list[str]  # Those of COLUMNS, and "" for any other.


class CsvRows:
    """Gives each row's episode, and its (state, action, reward, next_state, terminated)."""

    def __init__(self, path: str | os.PathLike[str], listed: Listed) -> None:
        self._path = path
        self._listed = listed
        self._row = 0

    @property
    def place(self) -> str:
        """Of the latest row, as a spreadsheet numbers it."""
        return f"{self._path}, row {self._row}"

    def __iter__(self) -> Iterator[tuple[Hashable, tuple[Any, ...]]]:
        lines = read_lines(self._path)
        top = list(islice(lines, _LINES_BEFORE_HEADER))
        header = self._header(top)
        self._row = header.line + 1
        try:
            yield from self._steps(_split(chain(top[self._row :], lines), header.delimiter), header)
        except csv.Error as error:
            self._row += 1
            raise InvalidInput(f"{self.place}: {error}. Check its quotes.") from None

    def _steps(
        self, rows: Iterator[list[str]], header: _Header
    ) -> Iterator[tuple[Hashable, tuple[Any, ...]]]:
        reader = CellReader(header.delimiter, self._listed)
        places = [header.names.index(column) for column in COLUMNS]
        needed = itemgetter(*places)
        episode_of, state_of, action_of, reward_of, flag_of, last_state_of = map(
            lru_cache(_CELLS_REMEMBERED),
            (
                reader.episode,
                reader.state,
                reader.action,
                reader.reward,
                reader.flag,
                reader.last_state,
            ),
        )
        width = len(header.names)
        doubted_at = ""
        for cells in rows:
            self._row += 1
            if len(cells) > width and "".join(cells[width:]).strip():
                raise InvalidInput(
                    f"{self.place} has {len(cells)} cells, and the header {width}. Put quotes "
                    f"around a cell that holds {header.delimiter!r}, as a tuple or a number may."
                )
            try:
                episode, state, action, reward, following, flag = needed(cells)
                key = episode_of(episode)
                ends = flag_of(flag)
                arrival_of = last_state_of if ends else state_of
                step = (
                    state_of(state),
                    action_of(action),
                    reward_of(reward),
                    arrival_of(following),
                    ends,
                )
            except (BadCell, IndexError):
                if "".join(cells).strip() and _names(cells) != header.names:  # Files were joined.
                    raise self._bad_row(cells, places, reader) from None
                continue
            if reader.doubtful and not doubted_at:
                doubted_at = self.place
            yield key, step
        if reader.doubtful:
            raise InvalidInput(
                f"{doubted_at}: the mark in {reader.doubtful} may be a decimal one, or one for "
                "thousands. Write numbers with no mark for thousands; and with decimal points, "
                "put commas between the cells."
            )

    def _bad_row(self, cells: list[str], places: list[int], reader: CellReader) -> InvalidInput:
        """Read it again, a cell at a time."""
        cells = [*cells, *[""] * (max(places) + 1 - len(cells))]
        readers: dict[str, Callable[[str], Any]] = {
            "episode": reader.episode,
            "action": reader.action,
            "reward": reader.reward,
            "terminated": reader.flag,
        }
        with suppress(BadCell):
            if reader.flag(cells[places[-1]]):
                readers["next_state"] = reader.last_state
        for column, place in zip(COLUMNS, places, strict=True):
            try:
                readers.get(column, reader.state)(cells[place])
            except BadCell as cause:
                shown = brief(cells[place]) if cells[place].strip() else "an empty cell"
                return InvalidInput(f"{self.place}, column {column}: {shown} {cause}.")
        return InvalidInput(f"{self.place} has too few cells. Fill it in.")

    def _header(self, top: list[str]) -> _Header:
        """The first line with the most of the columns. A title may stand above it."""
        candidates = [_Header(0, ",", [])]
        for number, line in enumerate(top):
            for delimiter in _DELIMITERS:
                with suppress(csv.Error):
                    names = _names(next(_split(iter([line]), delimiter), []))
                    candidates.append(_Header(number, delimiter, names))
        header = max(candidates, key=lambda header: len(set(header.names) - {""}))
        self._row = header.line + 1
        if missing := [column for column in COLUMNS if column not in header.names]:
            raise InvalidInput(
                f"{self.place}: the header has no column {', '.join(missing)}. A log needs "
                f"{', '.join(COLUMNS)}; terminated is true only where the task itself has ended."
            )
        for column in COLUMNS:
            if header.names.count(column) > 1:
                raise InvalidInput(f"{self.place}: two columns are called {column}. Rename one.")
        return header


def _split(lines: Iterator[str], delimiter: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)


def _names(cells: list[str]) -> list[str]:
    """Whatever their case and spacing."""
    columns = {column.replace("_", ""): column for column in COLUMNS}
    return [columns.get(re.sub(r"[\s_.#\ufeff-]", "", cell).casefold(), "") for cell in cells]
