"""What a result and an evaluation share: two bounds, and how they are told."""

from typing import Any

from gmpy2 import RoundDown, RoundUp, mpq

from type2.errors import counted
from type2.notebook import card
from type2.rationals import decimal_text, to_float


class Certificate:
    """A subclass has ``lower``, ``upper`` and ``samples``, and the fields that are read here."""

    @property
    def _claim(self) -> str:
        return "policy's value <= optimum"

    @property
    def within_epsilon(self: Any) -> bool:
        return self.upper - self.lower <= self.epsilon

    def to_dict(self: Any) -> dict[str, Any]:
        """Plain data for JSON. The bounds are floats, rounded outward."""
        return as_floats(self.samples, self.lower, self.upper) | {
            "within_epsilon": self.within_epsilon,
            "epsilon": float(self.epsilon),
            "delta": float(self.delta),
            "method": self.method,
            "reason": self.reason,
            "assumptions": list(self.assumptions),
            "notes": list(self.notes),
        }

    def _rounded(self: Any) -> tuple[str, str]:
        """The bounds, rounded outward to the digits that epsilon calls for."""
        size = max(abs(self.lower), abs(self.upper))
        digits = max(4, 2 + len(str(size // self.epsilon)))
        lower = decimal_text(self.lower, RoundDown, digits)
        return lower, decimal_text(self.upper, RoundUp, digits)

    def _verdict(self: Any) -> str:
        verdict = "Certified" if self.within_epsilon else "Not certified"
        return f"{verdict} within {decimal_text(self.epsilon)}"

    def _confidence(self: Any) -> str:
        return f"with probability {decimal_text(1 - self.delta, RoundDown, 20)}"

    def __str__(self: Any) -> str:
        lower, upper = self._rounded()
        sentence = f"{self._verdict()}: {lower} <= {self._claim} <= {upper}"
        if self.delta:
            sentence += f", {self._confidence()}, after {counted(self.samples, 'step')}"
        stopped = [] if self.within_epsilon else [self.reason]
        return "\n".join([sentence + ".", *stopped, *self.notes])

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self}>"

    def _repr_html_(self: Any) -> str:
        lower, upper = self._rounded()
        rows = {
            "bounds": [f"{lower} <= {self._claim} <= {upper}".replace("<=", "≤")],
            "they hold": [self._confidence() if self.delta else "for certain"],
            "steps": [f"{self.samples:,}"] if self.delta else [],
            "method": [self.method],
            "stopped": [] if self.within_epsilon else [self.reason],
            "notes": self.notes,
            "assumptions": self.assumptions,
        }
        return card(self._verdict(), rows)


def as_floats(samples: int, lower: mpq, upper: mpq) -> dict[str, Any]:
    low, high = to_float(lower, RoundDown), to_float(upper, RoundUp)
    return {"samples": samples, "lower": low, "upper": high}
