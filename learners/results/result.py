"""A policy with its certificate."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from gmpy2 import RoundDown, RoundUp, mpq
from numpy.typing import NDArray

from learners.environments.chart import Chart
from learners.results.experience import Experience
from learners.results.policy import Policy
from type2.notebook import card
from type2.rationals import decimal_text, to_float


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
class Result:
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

    @property
    def within_epsilon(self) -> bool:
        return self.upper - self.lower <= self.epsilon

    def to_dict(self) -> dict[str, Any]:
        """Plain data for JSON. The bounds are floats, rounded outward."""
        history = [
            {"samples": n, "lower": to_float(lower, RoundDown), "upper": to_float(upper, RoundUp)}
            for n, lower, upper in self.history
        ]
        return history[-1] | {
            "within_epsilon": self.within_epsilon,
            "epsilon": float(self.epsilon),
            "delta": float(self.delta),
            "method": self.method,
            "reason": self.reason,
            "assumptions": list(self.assumptions),
            "notes": list(self.notes),
            "history": history,
        }

    def _rounded(self) -> tuple[str, str]:
        """The bounds, rounded outward to the digits that epsilon calls for."""
        size = max(abs(self.lower), abs(self.upper))
        digits = max(4, 2 + len(str(int(size / self.epsilon))))
        lower = decimal_text(self.lower, RoundDown, digits)
        return lower, decimal_text(self.upper, RoundUp, digits)

    def _verdict(self) -> str:
        verdict = "Certified" if self.within_epsilon else "Not certified"
        return f"{verdict} within {decimal_text(self.epsilon)}"

    def _confidence(self) -> str:
        return f"with probability {decimal_text(1 - self.delta, RoundDown, 20)}"

    def __str__(self) -> str:
        lower, upper = self._rounded()
        sentence = f"{self._verdict()}: {lower} <= policy's value <= optimum <= {upper}"
        if self.delta:
            sentence += f", {self._confidence()}, after {self.samples:,} steps"
        stopped = [] if self.within_epsilon else [self.reason]
        return "\n".join([sentence + ".", *stopped, *self.notes])

    def __repr__(self) -> str:
        return f"<Result: {self}>"

    def _repr_html_(self) -> str:
        lower, upper = self._rounded()
        rows = {
            "bounds": [f"{lower} ≤ policy's value ≤ optimum ≤ {upper}"],
            "they hold": [self._confidence() if self.delta else "for certain"],
            "steps": [f"{self.samples:,}"] if self.delta else [],
            "method": [self.method],
            "stopped": [] if self.within_epsilon else [self.reason],
            "notes": self.notes,
            "assumptions": self.assumptions,
        }
        return card(self._verdict(), rows)


CERTIFIED = "The bounds are within epsilon."
