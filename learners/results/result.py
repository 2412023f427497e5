"""A policy with its certificate."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from gmpy2 import mpq
from numpy.typing import NDArray

from learners.environments.chart import Chart
from learners.results.certificate import Certificate, as_floats
from learners.results.experience import Experience
from learners.results.policy import Policy


class Bounds(NamedTuple):
    """The certificate after some number of steps."""

    samples: int
    lower: mpq
    upper: mpq


class Values(NamedTuple):
    """By ``[memory, state]``, where ``reached``: ``lower`` <= what the policy has still to earn.

    That is on the automaton, which is within ``error`` of the objective. Only pictures read it.
    """

    chart: Chart
    lower: NDArray[Any]
    reached: NDArray[Any]
    error: mpq


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result(Certificate):
    """``lower <= value of policy <= optimum <= upper``, under ``assumptions``.

    That is certain if ``delta`` is 0, and otherwise has probability at least ``1 - delta``.
    ``reason`` says why the run stopped, and ``notes`` what may be a surprise.
    """

    policy: Policy
    history: tuple[Bounds, ...]
    epsilon: mpq
    delta: mpq
    method: str
    reason: str
    assumptions: tuple[str, ...]
    notes: tuple[str, ...]
    experience: Experience | None = None
    _values: Values | None = None

    @property
    def lower(self) -> mpq:
        return self.history[-1].lower

    @property
    def upper(self) -> mpq:
        return self.history[-1].upper

    @property
    def samples(self) -> int:
        """Every call of ``step`` in this run."""
        return self.history[-1].samples

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"history": [as_floats(*bounds) for bounds in self.history]}


CERTIFIED = "The bounds are within epsilon."
