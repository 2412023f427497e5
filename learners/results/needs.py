"""Where a log most needs more steps."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from type2.errors import brief, counted

_MOST_NAMED = 3


class DataNeed(NamedTuple):
    """A pair, how often the log has it, and an estimate of its share of the gap.

    For the start of an episode, ``state`` and ``action`` are both None.
    """

    state: Any
    action: Any
    visits: int
    share: float

    @property
    def is_start(self) -> bool:
        return self.state is None and self.action is None

    def to_dict(self) -> dict[str, Any]:
        return self._asdict() | {"state": _for_json(self.state), "action": _for_json(self.action)}

    def __str__(self) -> str:
        if self.is_start:
            return f"the start ({counted(self.visits, 'episode')})"
        seen = counted(self.visits, "step") if self.visits else "never taken"
        return f"action {brief(self.action)} in state {brief(self.state)} ({seen})"


def too_few_steps(needs: Sequence[DataNeed]) -> str:
    named = ", ".join(map(str, needs[:_MOST_NAMED]))
    return f"The log has too few steps. It most needs more data on: {named}."


def _for_json(value: Any) -> Any:
    if isinstance(value, tuple):
        return list(map(_for_json, value))
    return value if value is None or isinstance(value, int | float | str) else str(value)
