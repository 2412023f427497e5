"""Whose steps say what about a kind's chances (Lemma 24 of docs/guarantee.md).

Equal entries in a pair's list cannot be told apart, so the pair splits its kind's positions into
blocks. Its steps inform each partition of that kind whose blocks are unions of its own.
"""

import math
from array import array

import numpy as np

from learners.arrays import Floats, Ints, sums_by


class Partitions:
    """Partition p has the blocks ``first_block[p]`` up to ``first_block[p + 1]``.

    Attributes:
        kind: By partition, the number of its kind.
        block_at: By partition and position, the block that holds the position.
        log_shares: By partition, log(1 / its share of the chance of failure).
        refines: Two columns of partitions, the finer and the coarser. Each refines itself.
        within: Two columns of their blocks, of which the first lies within the second.
    """

    def __init__(self) -> None:
        self.kind = array("q")
        self.block_at: list[Ints] = []
        self.first_block = array("q", [0])
        self.log_shares: list[float] = []
        self.refines = array("q"), array("q")
        self.within = array("q"), array("q")
        self._numbers: dict[tuple[int, tuple[int, ...]], int] = {}
        self._of_kind: dict[int, tuple[Ints, Ints]] = {}  # Its partitions, and rows of leaders.
        self._batches = 0

    @property
    def sizes(self) -> Ints:
        """By partition, the number of its blocks."""
        return np.diff(self.first_block)

    @property
    def of_block(self) -> Ints:
        return np.repeat(np.arange(len(self.kind)), self.sizes)

    def number(self, kind: int, leaders: tuple[int, ...]) -> int:
        """Of the partition in which position i goes with ``leaders[i]``, the first of its block."""
        if (kind, leaders) not in self._numbers:
            self._numbers[kind, leaders] = len(self.kind)
            self._add(kind, np.array(leaders))
        return self._numbers[kind, leaders]

    def share_out(self) -> None:
        """Batch j of new partitions gets 4 / (j (j + 1) (j + 2)), in equal parts.

        One with a single block is certain, and needs no part.
        """
        new = self.sizes[len(self.log_shares) :]
        uncertain = int((new > 1).sum())
        self._batches += uncertain > 0
        j = self._batches
        log_share = math.log(j * (j + 1) * (j + 2) / 4 * uncertain) if uncertain else math.inf
        self.log_shares += [log_share] * len(new)

    def pooled(self, own: Floats) -> Floats:
        """By block, the steps known to have fallen in it, given those of the partition's pairs."""
        finer, coarser = map(np.array, self.within)
        return sums_by(coarser, own[finer], len(own))

    def informed(self, worth: Floats) -> Floats:
        """By partition, the sum of ``worth`` over those that it informs."""
        finer, coarser = map(np.array, self.refines)
        return sums_by(finer, worth[coarser], len(worth))

    def _add(self, kind: int, leaders: Ints) -> None:
        new = len(self.kind)
        firsts, blocks = np.unique(leaders, return_inverse=True)
        self.kind.append(kind)
        self.block_at.append(self.first_block[-1] + blocks)
        self.first_block.append(self.first_block[-1] + len(firsts))
        self._link(new, new, firsts)
        if kind not in self._of_kind:
            self._of_kind[kind] = np.array([new]), leaders[None]
            return
        others, theirs = self._of_kind[kind]
        for coarser in others[(theirs[:, leaders] == theirs).all(axis=1)]:
            self._link(new, coarser, firsts)
        for finer in np.flatnonzero((leaders[theirs] == leaders).all(axis=1)):
            self._link(others[finer], new, np.unique(theirs[finer]))
        self._of_kind[kind] = np.append(others, new), np.vstack([theirs, leaders])

    def _link(self, finer: int, coarser: int, positions: Ints) -> None:
        """``positions`` has one from each block of the finer partition."""
        for side, partition in enumerate([finer, coarser]):
            self.refines[side].append(partition)
            self.within[side].extend(self.block_at[partition][positions].tolist())
