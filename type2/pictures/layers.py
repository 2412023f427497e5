"""Boxes in layers, so that none overlap, with links as straight as that allows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations, pairwise
from statistics import fmean

import numpy as np

Link = tuple[int, int]

_SWEEPS = 12


def ranks(count: int, links: Iterable[Link]) -> list[int]:
    """A layer for each node. Linked nodes differ, and only links that close a cycle point back."""
    successors: dict[int, list[int]] = defaultdict(list)
    for source, target in links:
        successors[source].append(target)
    seen: set[int] = set()
    finished: list[int] = []

    def visit(node: int) -> None:
        if node not in seen:
            seen.add(node)
            for following in reversed(successors[node]):
                visit(following)
            finished.append(node)

    for node in range(count):
        visit(node)
    rank = [0] * count
    for earlier, later in combinations(reversed(finished), 2):
        if later in successors[earlier] or earlier in successors[later]:
            rank[later] = max(rank[later], rank[earlier] + 1)
    return rank


def offsets(
    layer_of: Sequence[int], reach: Sequence[tuple[float, float]], links: Sequence[Link]
) -> list[float]:
    """Each box's place in its layer, given its ``reach`` to either side. Links span one layer."""
    from scipy.optimize import isotonic_regression  # It is slow to load.

    neighbours: dict[int, list[int]] = defaultdict(list)
    for one, other in links:
        neighbours[one].append(other)
        neighbours[other].append(one)
    layers = _ordered(layer_of, neighbours)
    place = [0.0] * len(layer_of)
    for layer in [*layers, *reversed(layers)] * _SWEEPS:
        packed = np.cumsum([0, *(reach[a][1] + reach[b][0] for a, b in pairwise(layer))])
        wished = [fmean(place[n] for n in neighbours[box] or [box]) for box in layer]
        # The nearest places to those wished for that keep the order and the distances.
        for box, at in zip(layer, isotonic_regression(wished - packed).x + packed, strict=True):
            place[box] = float(at)
    return place


def _ordered(layer_of: Sequence[int], neighbours: dict[int, list[int]]) -> list[list[int]]:
    """The order with the fewest crossings that sorting by the neighbours' mean place meets."""
    layers: list[list[int]] = [[] for _ in range(max(layer_of) + 1)]
    for box, number in enumerate(layer_of):
        layers[number].append(box)

    def towards(fixed: list[int], layer: list[int]) -> dict[int, list[int]]:
        position = {box: k for k, box in enumerate(fixed)}
        return {box: [position[n] for n in neighbours[box] if n in position] for box in layer}

    def crossings(order: list[list[int]]) -> int:
        return sum(
            a > b
            for fixed, layer in pairwise(order)
            for first, second in combinations(towards(fixed, layer).values(), 2)
            for a in first
            for b in second
        )

    tried = []
    for sweep in range(_SWEEPS):
        for fixed, layer in pairwise(layers[::-1] if sweep % 2 else layers):
            ends = towards(fixed, layer)
            mean = {box: fmean(ends[box] or [k]) for k, box in enumerate(layer)}
            layer.sort(key=mean.__getitem__)
        tried.append([list(layer) for layer in layers])
    return min(tried, key=crossings)
