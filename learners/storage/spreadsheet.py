"""Rows as CSV, in which text stays text when a spreadsheet opens it."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from enum import Enum
from typing import Any

import numpy as np

from learners.storage.atomic import write_atomically
from learners.storage.document import FilePath

MOST_SPREADSHEET_ROWS = 2**20 - 1  # Excel shows no more under a heading.

_FORMULA = re.compile(r"[\t\r\n']|\s*[-+=@]")
_NUMBER_OR_DATE = re.compile(r"[\s.(]*\d[-+\d\s.,:/%eE]*")
_PLAIN_INTEGER = re.compile(r"0|[1-9][0-9]{0,14}")  # It is shown just as it was written.


def write_csv(path: FilePath, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(columns)
    writer.writerows(map(_cell, row) for row in rows)
    # Without the byte-order mark, Excel takes the file for the machine's own code page.
    write_atomically(path, text.getvalue().encode("utf-8-sig", "backslashreplace"))


def cell_text(value: Any) -> str:
    """A set's own order changes from one process to the next, and an IntEnum prints its number."""
    if isinstance(value, frozenset):
        return "{" + ", ".join(sorted(map(repr, value))) + "}"
    if isinstance(value, Enum):
        return f"{type(value).__name__}.{value.name}"
    return str(value)


def _cell(value: Any) -> Any:
    if isinstance(value, np.integer | np.floating):
        value = float(str(value)) if isinstance(value, np.floating) else int(value)
    if value is None or type(value) is int or (type(value) is float and math.isfinite(value)):
        return value
    text = cell_text(value)
    return f"'{text}" if _would_be_misread(text) else text


def _would_be_misread(text: str) -> bool:
    plain = unicodedata.normalize("NFKC", text)  # Some locales take full-width signs too.
    if _FORMULA.match(plain):
        return True
    return bool(_NUMBER_OR_DATE.fullmatch(plain)) and not _PLAIN_INTEGER.fullmatch(text)
