"""The types of the arrays that kernels take."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
ShortFloats = NDArray[np.float32]  # For tables that only steer, and that no bound rests on.
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]


def ints(values: Iterable[int]) -> Ints:
    return np.fromiter(values, dtype=np.int64)


def sums_by(groups: Ints, weights: NDArray[Any], count: int) -> Floats:
    """By group, the sum of its weights. NumPy would give integers where there is no weight."""
    return np.bincount(groups, weights, count).astype(np.float64)
