"""From the text of a log's cell to its value. Nothing is evaluated."""

import ast
import math
import re
import unicodedata
import warnings
from collections.abc import Collection, Hashable, Mapping
from typing import Any

from learners.environments.index import freeze
from type2.errors import brief
from type2.text import NOT_UTF_8, UNREADABLE, composed

_NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:([.,])[0-9]*)?|([.,])[0-9]+)(?:[eE][+-]?[0-9]+)?")
_WHOLE = re.compile(r"([+-]?[0-9]{1,600})(?:[.,]0*)?")
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")  # Its mark may be one for thousands.
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}(?:(?:[\s'][0-9]{3})+|(?:,[0-9]{3}){2,})")
_WIDE = {0x2212: "-"} | {ord(c) + 0xFEE0: c for c in "+-.0123456789"}  # Other forms of these.
_COUNTER = re.compile(r"0|[1-9][0-9]{0,17}")
_CODE = re.compile(r"0[0-9]+")  # As a number it would lose its zeros, and might become another.
_MISSING = re.compile(r"|nan|<na>|n/a|null|#n/a|#[a-z/0]+[!?]")
_BRACKETED = re.compile(r"(?:array)?[(\[{].*[)\]}]|[-+0-9][-+0-9., ]*", re.DOTALL)
_NUMPY_TYPES = re.compile(r"\b(?:np\.\w+|array)(?=\()|, dtype=\w+|\bnp\.(True|False)_")
_NUMPY_SPACES = re.compile(r"(?<=[\w.\]])\s+(?=[-\w\[])")
_MARKS = {".": "point", ",": "comma"}
# Spreadsheets write these in the user's language.
_TRUE = "true", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"
_FALSE = "false", "falsch", "faux", "falso", "onwaar"
_TRUTH = dict.fromkeys(_TRUE, True) | dict.fromkeys(_FALSE, False)
_ANSWERS = _TRUTH | {"yes": True, "y": True, "t": True, "no": False, "n": False, "f": False}

Listed = Mapping[str, Collection[str]]  # By "states" or "actions": those that are text.


class BadCell(Exception):
    """The message is the cause and the remedy."""


class CellReader:
    """For one file, whose numbers all have the same decimal mark.

    Attributes:
        doubtful: A number such as 1.234, while nothing has shown that its mark is a decimal one.
    """

    def __init__(self, delimiter: str, listed: Listed) -> None:
        """``listed`` has "states" and "actions", if the user has given a list of them."""
        self._listed = listed
        self._usual_mark = "," if delimiter == ";" else "."
        self._commas_list = delimiter == ","  # Whether a state such as 0,1 is a tuple.
        self._examples: dict[str, str] = {}  # By mark.
        self._spellings: dict[tuple[str, Hashable], str] = {}  # The first of each that is alike.
        self._is_settled = False
        self.doubtful: str | None = None

    def episode(self, cell: str) -> Hashable:
        text = _present(cell)
        return int(text) if _COUNTER.fullmatch(text) else text  # A number takes less room.

    def state(self, cell: str) -> Hashable:
        return self._name("states", cell)

    def action(self, cell: str) -> Hashable:
        return self._name("actions", cell)

    def last_state(self, cell: str) -> Hashable:
        """The one in which an episode has terminated, which people often leave out."""
        is_missing = _MISSING.fullmatch(cell.strip().casefold())
        return None if is_missing and not self._is_listed("states", cell) else self.state(cell)

    def reward(self, cell: str) -> Any:
        text = _present(cell)
        if (number := self._number(text)) is not None:
            return number
        if text.endswith((")", "]")) and (vector := _tuple(text)) is not None:
            return vector
        if text.casefold() in _TRUTH:
            return _TRUTH[text.casefold()]
        raise BadCell("is not a number. Write it plainly, with no unit or mark for thousands")

    def flag(self, cell: str) -> bool:
        text = _present(cell).casefold()
        answer = _ANSWERS[text] if text in _ANSWERS else self._number(text)
        if answer not in (0, 1):
            raise BadCell("is neither true nor false. Write TRUE or FALSE, or 1 or 0")
        return bool(answer)

    def _is_listed(self, kind: str, cell: str) -> bool:
        return cell.strip() in self._listed.get(kind, ())

    def _name(self, kind: str, cell: str) -> Hashable:
        if self._is_listed(kind, cell):  # It is text, whatever it looks like.
            return cell.strip()
        text = _present(cell)
        if _CODE.fullmatch(text):
            return text
        if _THOUSANDS.fullmatch(text):
            raise BadCell(
                "may be a number or a tuple. Write it with no mark for thousands, or in parentheses"
            )
        is_list = self._commas_list and "," in text and not _GROUPED.fullmatch(text)
        if not is_list and (number := self._number(text)) is not None:
            if "," in text and (other := self._spellings.setdefault((kind, number), text)) != text:
                raise BadCell(
                    f"is the same number as {other}. Write it alike, or if it is a pair, in "
                    "parentheses"
                )
            return number
        if (items := _tuple(text)) is not None:
            return items
        if text.casefold() in _TRUTH:
            return _TRUTH[text.casefold()]
        loosely = unicodedata.normalize("NFKC", text).casefold().removesuffix(".")
        other = self._spellings.setdefault((kind, loosely), text)
        if other != text and len(loosely) > 1 and kind not in self._listed:
            raise BadCell(
                f"looks like {brief(other)} above. Spell them alike, or if they differ, give a "
                f"list of {kind}="
            )
        return text

    def _number(self, text: str) -> int | float | None:
        text = text if text.isascii() else text.translate(_WIDE)
        if not (found := _NUMBER.fullmatch(text)):
            return None
        mark = found[1] or found[2]
        if mark and not (self._is_settled and mark in self._examples):
            self._note(mark, text)
        number = float(text.replace(",", "."))
        if not math.isfinite(number):
            raise BadCell("is too large for a float. Scale it down")
        if not number.is_integer():
            return number
        return int(whole[1]) if (whole := _WHOLE.fullmatch(text)) else int(number)

    def _note(self, mark: str, text: str) -> None:
        for other in self._examples.keys() - {mark}:
            raise BadCell(
                f"has a {_MARKS[mark]}, but {self._examples[other]} above has a {_MARKS[other]}. "
                "Use one decimal mark throughout, and none for thousands"
            )
        self._examples.setdefault(mark, text)
        self._is_settled = mark == self._usual_mark or not _GROUPED.fullmatch(text)
        self.doubtful = None if self._is_settled else self.doubtful or text


def _present(cell: str) -> str:
    text = cell.strip()
    if _MISSING.fullmatch(text.casefold()):
        raise BadCell("is no value. Fill it in")
    if UNREADABLE in text:
        raise BadCell(f"cannot be read: {NOT_UTF_8}")
    return composed(text)


def _tuple(text: str) -> Hashable | None:
    """A tuple, list, array or dict as Python or NumPy prints it, frozen as a Simulator would."""
    if not _BRACKETED.fullmatch(text):
        return None
    text = _NUMPY_TYPES.sub(r"\1", text)
    if text.startswith("[") and not re.search("[,'\"]", text):
        text = _NUMPY_SPACES.sub(", ", text)
    try:
        with warnings.catch_warnings(action="ignore"):
            hash(value := freeze(ast.literal_eval(text)))
    except (MemoryError, RecursionError, SyntaxError, TypeError, ValueError):
        return None
    return value if isinstance(value, tuple | frozenset) else None
