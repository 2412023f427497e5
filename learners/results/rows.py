"""Rows that people can read: in a DataFrame, a spreadsheet, a notebook or a terminal."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from gmpy2 import RoundDown, RoundUp, mpq

from learners.storage.document import FilePath
from learners.storage.spreadsheet import cell_text, write_csv
from type2.errors import counted
from type2.notebook import grid
from type2.rationals import decimal_text

_MOST_SHOWN = 30
_LONGEST_CELL = 80
_ROUNDINGS = {"lower": RoundDown, "upper": RoundUp}


class PolicyRow(NamedTuple):
    """``lower <= what the policy has still to earn <= upper``, or None where no bound is known."""

    state: Any
    memory: Any
    action: Any
    lower: float | None
    upper: float | None


class MixtureRow(NamedTuple):
    """``probability`` is the chance that an episode follows the part that ``memory`` names."""

    state: Any
    memory: tuple[int, int]
    action: Any
    lower: None
    upper: None
    probability: float


class PolicyRows(Sequence[Any]):
    """What a policy does, as named tuples ``(state, memory, action, lower, upper)``.

    Get them from ``Result.rows`` or ``Policy.rows``. ``pandas.DataFrame(rows)`` takes them as they
    are, and a notebook shows the first as a table. Each is made only when it is read.

    Attributes:
        columns: The names of a row's fields. A random policy also has ``probability``.

    Example:
        >>> mdp = learners.MDP({"s": {"go": [(1, "s", 1)]}}, start="s", label=lambda t: t.reward)
        >>> rows = learners.plan(objectives.discounted_reward(gamma=0.5), mdp, epsilon=0.01).rows()
        >>> rows[0].action, rows[0].lower <= 2 <= rows[0].upper
        ('go', True)
    """

    columns: tuple[str, ...]

    def __init__(
        self, count: int, row_at: Callable[[int], Any], columns: tuple[str, ...], remark: str
    ) -> None:
        self._positions = range(count)
        self._row_at = row_at
        self._remark = remark
        self.columns = columns

    def __len__(self) -> int:
        return len(self._positions)

    def __getitem__(self, position: Any) -> Any:
        if isinstance(position, slice):
            return list(map(self._row_at, self._positions[position]))
        return self._row_at(self._positions[position])

    def to_csv(self, path: FilePath) -> None:
        """Write the rows for a spreadsheet, in UTF-8. The file is replaced whole or not at all.

        Text that a spreadsheet would take for a formula, a date or another number gets a leading
        apostrophe.

        Args:
            path: The file.

        Raises:
            InvalidInput: The file cannot be written.

        Example:
            >>> mdp = learners.MDP({0: {"=1+1": [(1, 0, 1)]}}, start=0, label=lambda t: t.reward)
            >>> result = learners.plan(objectives.discounted_reward(gamma=0.5), mdp, epsilon=0.01)
            >>> result.rows().to_csv("policy.csv")
            >>> with open("policy.csv", encoding="utf-8-sig") as file:
            ...     print(file.read())
            "state","memory","action","lower","upper"
            0,0,"'=1+1",1.99...,2.0
        """
        write_csv(path, self.columns, self)

    def __repr__(self) -> str:
        lines = [self.columns, *self._shown()]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        table = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
        return "\n".join([*table, self._caption()])

    def _repr_html_(self) -> str:
        return grid(self.columns, self._shown(), self._caption())

    def _shown(self) -> list[list[str]]:
        return [list(map(_short_text, self.columns, row)) for row in self[:_MOST_SHOWN]]

    def _caption(self) -> str:
        part = f"The first {_MOST_SHOWN} of " if len(self) > _MOST_SHOWN else ""
        return f"{part}{counted(len(self), 'row')}. {self._remark}"


def _short_text(column: str, value: Any) -> str:
    if column in _ROUNDINGS and value is None:
        return "unknown"
    if column in _ROUNDINGS and abs(value) < float("inf"):
        return decimal_text(mpq(value), _ROUNDINGS[column], 6)
    text = cell_text(value)
    text = text if text.isprintable() else repr(text)
    return text if len(text) <= _LONGEST_CELL else f"{text[: _LONGEST_CELL - 3]}..."
