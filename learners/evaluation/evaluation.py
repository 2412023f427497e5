"""Bounds on one policy."""

from dataclasses import dataclass
from typing import Any

from gmpy2 import RoundDown, RoundUp, mpq

from type2.rationals import ZERO, decimal_text, to_float


@dataclass(frozen=True, repr=False, kw_only=True)
class Evaluation:
    """``lower <= quantity <= upper``, under ``assumptions``.

    That is certain if ``delta`` is 0, and otherwise has probability at least ``1 - delta``.
    ``reason`` says why the run stopped, and ``notes`` what may be a surprise.
    """

    lower: mpq
    upper: mpq
    epsilon: mpq
    method: str
    reason: str
    assumptions: tuple[str, ...]
    notes: tuple[str, ...] = ()
    delta: mpq = ZERO
    samples: int = 0
    quantity: str = "policy's value"

    @property
    def within_epsilon(self) -> bool:
        return self.upper - self.lower <= self.epsilon

    def to_dict(self) -> dict[str, Any]:
        """Plain data for JSON. The bounds are floats, rounded outward."""
        return {
            "quantity": self.quantity,
            "lower": to_float(self.lower, RoundDown),
            "upper": to_float(self.upper, RoundUp),
            "samples": self.samples,
            "within_epsilon": self.within_epsilon,
            "epsilon": float(self.epsilon),
            "delta": float(self.delta),
            "method": self.method,
            "reason": self.reason,
            "assumptions": list(self.assumptions),
            "notes": list(self.notes),
        }

    def __str__(self) -> str:
        size = max(abs(self.lower), abs(self.upper))
        digits = max(4, 2 + (size // self.epsilon).num_digits())
        lower = decimal_text(self.lower, RoundDown, digits)
        upper = decimal_text(self.upper, RoundUp, digits)
        verdict = "Certified" if self.within_epsilon else "Not certified"
        sentence = (
            f"{verdict} within {decimal_text(self.epsilon)}: {lower} <= {self.quantity} <= {upper}"
        )
        if self.delta:
            confidence = decimal_text(1 - self.delta, RoundDown, 20)
            sentence += f", with probability {confidence}, after {self.samples:,} steps"
        stopped = [] if self.within_epsilon else [self.reason]
        return " ".join([sentence + ".", *stopped, *self.notes])

    def __repr__(self) -> str:
        return f"<Evaluation: {self}>"
