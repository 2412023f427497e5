"""Solving a sparse linear system in floats. No bound rests on how well that goes."""

from typing import Any

import numpy as np
from scipy.sparse import csgraph, linalg, sparray

from learners.arrays import Floats
from type2.budget import seconds_enforced

_MOST_OPERATIONS = 2e10  # Of a factorisation, at worst.
_OPERATIONS_PER_SECOND = 5e8
_LEAST_SECONDS = 0.25


class SparseSolver:
    """By LU, unless the matrix would fill in. Such a graph mixes fast, which suits GMRES."""

    def __init__(self, matrix: sparray) -> None:
        self._matrix = matrix
        # Nothing can interrupt a factorisation, so it must fit in the time that is left.
        affordable = _OPERATIONS_PER_SECOND * max(seconds_enforced(), _LEAST_SECONDS)
        self.is_direct = _operations(matrix) <= min(_MOST_OPERATIONS, affordable)
        self._factors: Any = linalg.splu(matrix.tocsc()) if self.is_direct else None

    def solve(self, constants: Floats, **for_gmres: Any) -> Floats:
        if self.is_direct:
            return self._factors.solve(constants)
        return linalg.gmres(self._matrix, constants, restart=40, **for_gmres)[0]


def _operations(matrix: sparray) -> float:
    pattern = (abs(matrix) + abs(matrix.T)).tocsr()
    if not np.diff(pattern.indptr).all():  # It is singular, as LU will find at once.
        return 0.0
    rank = np.argsort(csgraph.reverse_cuthill_mckee(pattern, symmetric_mode=True))
    widths = rank - np.minimum.reduceat(rank[pattern.indices], pattern.indptr[:-1])
    return float(np.square(widths, dtype=float).sum())
