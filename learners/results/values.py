"""Bounds on what a policy has still to earn, at each state and memory (docs/rows.md)."""

import math
from typing import Any, NamedTuple

from gmpy2 import RoundDown, RoundUp, mpq

from learners.arrays import Floats, Mask
from learners.environments.index import StateIndex
from type2.rationals import ONE, ZERO, to_float


class PolicyValues(NamedTuple):
    """By ``[memory, state]``: ``lower <= value of the policy <= optimum <= upper``, or NaN.

    That is on the automaton, which is within ``error`` of the objective that was made large. The
    user's objective is ``offset + scale`` times that one.
    """

    states: StateIndex
    lower: Floats
    upper: Floats
    reached: Mask
    error: mpq
    scale: mpq = ONE
    offset: mpq = ZERO

    def transformed(self, scale: mpq, offset: mpq) -> "PolicyValues":
        return self._replace(scale=scale * self.scale, offset=offset + scale * self.offset)

    def at(self, memory: int, state: int) -> tuple[float, float] | None:
        """In the user's units, and rounded outward."""
        if state >= self.upper.shape[1] or math.isnan(self.lower[memory, state]):
            return None
        low = self._image(self.lower[memory, state], -self.error)
        high = self._image(self.upper[memory, state], self.error)
        return outward(low, high) if self.scale > 0 else outward(high, low)

    def _image(self, bound: float, error: mpq) -> mpq | float:
        if math.isinf(bound) or (abs(self.scale) == 1 and not error and not self.offset):
            return float(bound if self.scale > 0 else 0 - bound)
        return self.offset + self.scale * (mpq(bound) + error)


def outward(low: Any, high: Any) -> tuple[float, float]:
    """Each is a rational, or a float already."""
    return (
        low if isinstance(low, float) else to_float(low, RoundDown),
        high if isinstance(high, float) else to_float(high, RoundUp),
    )
