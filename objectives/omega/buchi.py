"""From any acceptance condition to generalised Büchi."""

import dataclasses
from collections.abc import Iterator

from objectives.omega.automaton import OmegaAutomaton
from objectives.omega.graphs import NO_MARKS, Marks, Pair, explore
from objectives.omega.reduction import reduced, trimmed

_WAITING = -1


def generalised_buchi(automaton: OmegaAutomaton) -> OmegaAutomaton:
    """The same language, with one pair whose sets 0, 1, ... must each be seen infinitely often.

    Where the condition is a choice or has a Fin, a jump guesses the pair, and the time from which
    its finite sets are over. From a deterministic automaton, that is good for MDPs.
    """
    pairs = _needed_pairs(automaton)
    count = max([1, *(len(pair.infinitely) for pair in pairs)])
    acceptance = (Pair(NO_MARKS, frozenset(range(count))),)

    def renumbered(marks: Marks, pair: Pair) -> Marks:
        wanted = sorted(pair.infinitely)
        return frozenset(
            k for k in range(count) if not wanted or wanted[min(k, len(wanted) - 1)] in marks
        )

    if len(pairs) == 1 and not pairs[0].finitely:
        links = [
            link._replace(marks=renumbered(link.marks, pairs[0])) if link.guard else link
            for link in automaton.links
        ]
        return dataclasses.replace(automaton, links=tuple(links), pairs=acceptance)

    def moves(node: tuple[int, int]) -> Iterator[tuple[tuple[int, int], Marks, int | None]]:
        state, guess = node
        for _, target, marks, guard in automaton.edges[state]:
            if guess == _WAITING:
                yield (target, guess), NO_MARKS, guard
            elif pairs[guess].finitely.isdisjoint(marks):
                yield (target, guess), renumbered(marks, pairs[guess]), guard
        yield from (((target, guess), NO_MARKS, None) for target in automaton.jumps[state])
        if guess == _WAITING:
            yield from (((state, k), NO_MARKS, None) for k in range(len(pairs)))

    nodes, links = explore([(start, _WAITING) for start in automaton.starts], moves)
    guessing = dataclasses.replace(
        automaton,
        size=len(nodes),
        starts=tuple(range(len(automaton.starts))),
        links=tuple(links),
        pairs=acceptance,
    )
    return reduced(guessing) if automaton.is_deterministic else trimmed(guessing)


def _needed_pairs(automaton: OmegaAutomaton) -> list[Pair]:
    """Where every edge has a mark, ``Inf(1) | Fin(0)`` is just ``Inf(1)``, and so on."""
    seen = {link.marks for link in automaton.links if link.guard}
    used = NO_MARKS.union(*seen)
    pairs = [
        Pair(finitely & used, infinitely)
        for finitely, infinitely in automaton.pairs
        if infinitely <= used
    ]

    def implies(pair: Pair, other: Pair) -> bool:
        allowed = [marks for marks in seen if pair.finitely.isdisjoint(marks)]
        missing = other.infinitely - pair.infinitely
        return all(missing <= marks and other.finitely.isdisjoint(marks) for marks in allowed)

    pairs = list(dict.fromkeys(pairs))
    for pair in sorted(pairs, key=lambda pair: not pair.finitely):
        if any(implies(pair, other) for other in pairs if other != pair):
            pairs.remove(pair)
    return pairs


def advanced(level: int, marks: Marks, count: int) -> tuple[int, bool]:
    """Waiting for sets 0, 1, ... in turn: the next to wait for, and whether a lap has ended."""
    while level in marks:
        level += 1
    return level % count, level == count
