"""Where a graph of choices and chances can be won for certain. Probabilities play no part."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csgraph, csr_array

Marks = frozenset[int]
DEAD = -1  # A target with no moves.


class Move(NamedTuple):
    """A choice at ``source``, after which chance picks one of ``targets``."""

    source: int
    targets: frozenset[int]
    marks: Marks = frozenset()


def accepting_ends(moves: Sequence[Move], pairs: Iterable[tuple[Marks, Marks]]) -> set[int]:
    """The nodes of end components with none of a pair's first marks, and all of its second."""
    return {
        move.source
        for finitely, infinitely in pairs
        for inside in _end_components([move for move in moves if finitely.isdisjoint(move.marks)])
        if infinitely <= frozenset().union(*(move.marks for move in inside))
        for move in inside
    }


def possibly_reaching(moves: Sequence[Move], goals: set[int]) -> set[int]:
    entering, found, queue = _entering(moves), set(goals), list(goals)
    for node in queue:  # The list grows as nodes are reached.
        sources = {moves[k].source for k in entering[node]} - found
        found |= sources
        queue += sources
    return found


def surely_reaching(moves: Sequence[Move], goals: set[int]) -> set[int]:
    """The nodes from which some choices reach ``goals``, end components, with probability 1."""
    while True:
        hopeful = possibly_reaching(moves, goals)
        kept = _closed([move for move in moves if move.source in hopeful])
        if len(kept) == len(moves):
            return hopeful
        moves = kept


def _end_components(moves: list[Move]) -> Iterable[list[Move]]:
    """The maximal ones: drop moves that can leave their strongly connected part, until none can."""
    while moves := _closed(moves):
        sources, targets = np.array([(move.source, t) for move in moves for t in move.targets]).T
        size = 1 + sources.max()
        graph = csr_array((np.ones(len(sources)), (sources, targets)), shape=(size, size))
        part = csgraph.connected_components(graph, connection="strong")[1].tolist()
        kept = [move for move in moves if all(part[t] == part[move.source] for t in move.targets)]
        if len(kept) == len(moves):
            break
        moves = kept
    inside = defaultdict(list)
    for move in moves:
        inside[part[move.source]].append(move)
    return inside.values()


def _closed(moves: Sequence[Move]) -> list[Move]:
    """The most moves such that each of their targets has one of them."""
    left: dict[int, set[int]] = defaultdict(set)
    for k, move in enumerate(moves):
        left[move.source].add(k)
    entering = _entering(moves)
    stuck = [node for node in entering if node not in left]
    for node in stuck:  # The list grows as nodes lose their last move.
        for k in entering[node]:
            if k in (own := left[moves[k].source]):
                own.remove(k)
                if not own:
                    stuck.append(moves[k].source)
    return [move for k, move in enumerate(moves) if k in left[move.source]]


def _entering(moves: Sequence[Move]) -> dict[int, list[int]]:
    entering = defaultdict(list)
    for k, move in enumerate(moves):
        for target in move.targets:
            entering[target].append(k)
    return entering
