"""Bounds on one policy."""

from dataclasses import dataclass
from typing import Any

from gmpy2 import mpq

from learners.results.certificate import Certificate
from type2.rationals import ZERO


@dataclass(frozen=True, repr=False, kw_only=True)
class Evaluation(Certificate):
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
    def _claim(self) -> str:
        return self.quantity

    def to_dict(self) -> dict[str, Any]:
        return {"quantity": self.quantity} | super().to_dict()
