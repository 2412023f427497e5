"""What a result and an evaluation share: two bounds, and how they are told."""

import math
from collections.abc import Hashable, Mapping
from typing import Any

from gmpy2 import RoundDown, RoundUp, mpq

from learners.results.needs import DataNeed
from type2.budget import Budget
from type2.errors import counted
from type2.notebook import card
from type2.rationals import decimal_text, to_float

# Reasons for which a run stops.
CERTIFIED = "The bounds are within epsilon."
ROUNDING_REMAINS = "Floating-point rounding keeps the bounds this far apart. Use a larger epsilon."


def out_of_time(budget: Budget) -> str:
    return f"The budget timeout={budget.timeout:g} s ran out. Raise it, or epsilon."


def out_of_samples(max_samples: int) -> str:
    return f"The budget max_samples={max_samples:,} ran out. Raise it, or epsilon."


class Certificate:
    """A subclass has ``lower``, ``upper`` and ``samples``, and the fields that are read here."""

    minimizes = False
    needs_data: tuple[DataNeed, ...] = ()
    by_start: Mapping[Hashable, tuple[Any, Any]] | None = None
    value_at_risk: float | None = None
    statement: str | None = None
    holds: bool | None = None

    @property
    def start_bounds(self: Any) -> list[tuple[Any, Any]]:
        return list(self.by_start.values()) if self.by_start else [(self.lower, self.upper)]

    @property
    def _claim(self) -> str:
        return "optimum <= policy's value" if self.minimizes else "policy's value <= optimum"

    @property
    def within_epsilon(self: Any) -> bool:
        """Whether ``upper - lower`` is at most ``epsilon``; with ``by_start``, at each start."""
        bounds = self.start_bounds
        return all(lower == upper or upper - lower <= self.epsilon for lower, upper in bounds)

    def to_dict(self: Any) -> dict[str, Any]:
        """Give the certificate as plain data for JSON.

        Returns:
            Its fields. The bounds are floats, rounded outward, or the text "inf" or "-inf".

        Example:
            >>> import learners, objectives
            >>> mdp = learners.MDP({0: {"go": [(1, 0, 1)]}}, start=0, label=lambda t: t.reward)
            >>> result = learners.plan(objectives.discounted_reward(gamma=0.5), mdp, epsilon=0.01)
            >>> result.to_dict()["within_epsilon"]
            True
        """
        fields = as_floats(self.samples, self.lower, self.upper)
        if self.statement is not None:
            fields["holds"] = self.holds
        if self.minimizes:
            fields["minimizes"] = True
        if self.needs_data:
            fields["needs_data"] = [need.to_dict() for need in self.needs_data]
        if self.value_at_risk is not None:
            fields["value_at_risk"] = self.value_at_risk
        if self.by_start:
            fields["by_start"] = [
                {"state": str(state), **as_floats(self.samples, *bounds)}
                for state, bounds in self.by_start.items()
            ]
        return fields | {
            "within_epsilon": self.within_epsilon,
            "epsilon": float(self.epsilon),
            "delta": float(self.delta),
            "method": self.method,
            "reason": self.reason,
            "assumptions": list(self.assumptions),
            "notes": list(self.notes),
        }

    def __str__(self: Any) -> str:
        lower, upper = bounds_text(self)
        sentence = f"{verdict_text(self)}: {lower} <= {self._claim} <= {upper}"
        if self.delta:
            sentence += f", {confidence_text(self)}, after {counted(self.samples, 'step')}"
        stopped = [] if self.within_epsilon else [self.reason]
        return "\n".join([*_answer(self), sentence + ".", *stopped, *self.notes])

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self}>"

    def _repr_html_(self: Any) -> str:
        lower, upper = bounds_text(self)
        rows = {
            "answer": _answer(self),
            "bounds": [f"{lower} <= {self._claim} <= {upper}".replace("<=", "≤")],
            "they hold": [confidence_text(self) if self.delta else "for certain"],
            "steps": [f"{self.samples:,}"] if self.delta else [],
            "method": [self.method],
            "stopped": [] if self.within_epsilon else [self.reason],
            "notes": self.notes,
            "assumptions": self.assumptions,
        }
        return card(verdict_text(self), rows)


def _answer(certificate: Certificate) -> list[str]:
    if certificate.statement is None:
        return []
    if certificate.holds is None:
        return [f"Unknown, since the bounds do not settle it: {certificate.statement}"]
    return [f"{certificate.holds}: {certificate.statement}"]


def bounds_text(certificate: Any) -> tuple[str, str]:
    return interval_text(certificate.lower, certificate.upper, certificate.epsilon)


def interval_text(low: Any, high: Any, epsilon: mpq) -> tuple[str, str]:
    """The bounds, rounded outward to the digits that epsilon calls for."""
    ends = low, high
    size = max((abs(end) for end in ends if not _is_infinite(end)), default=0)
    digits = max(4, 2 + len(str(size // epsilon)))
    lower, upper = (
        str(end) if _is_infinite(end) else decimal_text(end, rounding, digits)
        for end, rounding in zip(ends, (RoundDown, RoundUp), strict=True)
    )
    return lower, upper


def _is_infinite(bound: mpq | float) -> bool:
    return bound in (-math.inf, math.inf)


def verdict_text(certificate: Any) -> str:
    if getattr(certificate, "feasible", None) is False:
        return "Certified infeasible"
    verdict = "Certified" if certificate.within_epsilon else "Not certified"
    starts = certificate.by_start
    where = f" at each of {counted(len(starts), 'initial state')}" if starts else ""
    return f"{verdict} within {decimal_text(certificate.epsilon)}{where}"


def confidence_text(certificate: Any) -> str:
    return f"with probability {decimal_text(1 - certificate.delta, RoundDown, 20)}"


def as_floats(samples: int, lower: mpq, upper: mpq) -> dict[str, Any]:
    return {
        "samples": samples,
        "lower": str(lower) if _is_infinite(lower) else to_float(lower, RoundDown),
        "upper": str(upper) if _is_infinite(upper) else to_float(upper, RoundUp),
    }
