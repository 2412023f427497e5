"""Searching graphs whose edges carry acceptance marks."""

import graphlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

Node = TypeVar("Node", bound=Hashable)
Marks = frozenset[int]
NO_MARKS: Marks = frozenset()


class Link(NamedTuple):
    source: int
    target: int
    marks: Marks = NO_MARKS
    guard: int | None = None  # None for a jump.


class Pair(NamedTuple):
    """A run meets it if it sees none of ``finitely``, and all of ``infinitely``, for ever."""

    finitely: Marks
    infinitely: Marks


def explore(
    starts: Iterable[Node], moves: Callable[[Node], Iterable[tuple[Node, Marks, int | None]]]
) -> tuple[list[Node], list[Link]]:
    """The nodes that can be reached, breadth first from the starts, and the links between them."""
    nodes = list(dict.fromkeys(starts))
    numbers = {node: number for number, node in enumerate(nodes)}
    links = []
    for source, node in enumerate(nodes):  # The list grows as nodes are reached.
        for target, marks, guard in moves(node):
            if target not in numbers:
                numbers[target] = len(nodes)
                nodes.append(target)
            links.append(Link(source, numbers[target], marks, guard))
    return nodes, links


def components(links: Sequence[Link]) -> list[list[Link]]:
    """The links inside each strongly connected component that has any."""
    if not links:
        return []
    from scipy.sparse import csgraph, csr_array  # Slow to import.

    sources, targets = [link.source for link in links], [link.target for link in links]
    size = 1 + max(*sources, *targets)
    graph = csr_array(([1] * len(links), (sources, targets)), shape=(size, size))
    labels = csgraph.connected_components(graph, connection="strong")[1].tolist()
    inside: dict[int, list[Link]] = defaultdict(list)
    for link in links:
        if labels[link.source] == labels[link.target]:
            inside[labels[link.source]].append(link)
    return list(inside.values())


def accepting_components(links: Sequence[Link], pairs: Iterable[Pair]) -> list[list[Link]]:
    """Sets of links such that going round all of one, for ever, meets some pair."""
    return [
        inside
        for finitely, infinitely in pairs
        for inside in components([link for link in links if finitely.isdisjoint(link.marks)])
        if infinitely <= NO_MARKS.union(*(link.marks for link in inside))
    ]


def accepting_nodes(links: Sequence[Link], pairs: Iterable[Pair]) -> set[int]:
    """The nodes from which some run meets a pair."""
    goals = [inside[0].source for inside in accepting_components(links, pairs)]
    return set(search([Link(link.target, link.source) for link in links], goals))


def search(links: Iterable[Link], starts: Iterable[int]) -> dict[int, Any]:
    """The nodes that can be reached, nearest first, each with the link that first reached it."""
    leaving: dict[int, list[Link]] = defaultdict(list)
    for link in links:
        leaving[link.source].append(link)
    came_by: dict[int, Link | None] = dict.fromkeys(starts)
    nodes = list(came_by)
    for node in nodes:  # The list grows as nodes are reached.
        for link in leaving[node]:
            if link.target not in came_by:
                came_by[link.target] = link
                nodes.append(link.target)
    return came_by


def path(links: Iterable[Link], starts: Iterable[int], goal: int) -> list[Link]:
    """A shortest path to a goal that can be reached."""
    came_by, steps = search(links, starts), []
    while link := came_by[goal]:
        steps.append(link)
        goal = link.source
    return steps[::-1]


def depths(links: Sequence[Link], size: int) -> list[int]:
    """By node, a number that is equal within a component and rises along every other link."""
    leader = list(range(size))
    for inside in components(links):
        for link in inside:
            leader[link.source] = inside[0].source
    sorter = graphlib.TopologicalSorter(dict.fromkeys(leader, ()))
    for link in links:
        if leader[link.source] != leader[link.target]:
            sorter.add(leader[link.target], leader[link.source])
    rank = {node: number for number, node in enumerate(sorter.static_order())}
    return [rank[node] for node in leader]
