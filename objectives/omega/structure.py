"""The states and links of an automaton on infinite words."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from dataclasses import dataclass

from objectives.logic.diagrams import FALSE, Diagrams
from objectives.logic.letters import letters_of_guards
from objectives.logic.syntax import Syntax
from objectives.omega import graphs
from objectives.omega.graphs import MarkedLink, Pair
from type2.alphabets import Alphabet
from type2.graphs import reachable

Letter = frozenset[str]


@dataclass(frozen=True, eq=False, repr=False)
class OmegaStructure:
    """What the HOA writer needs of an ``OmegaAutomaton``, which in turn calls the writer."""

    name: str
    propositions: tuple[str, ...]
    guards: Diagrams  # Variable k is proposition k.
    size: int
    starts: tuple[int, ...]
    links: tuple[MarkedLink, ...]
    pairs: tuple[Pair, ...]
    formula: Syntax | None = None  # If `ldba` translated one, which makes it good for MDPs.

    def __len__(self) -> int:
        return self.size

    @functools.cached_property
    def is_deterministic(self) -> bool:
        """Whether no stream has two runs."""
        return not self.starts or (len(self.starts) == 1 and not self.choosing)

    @functools.cached_property
    def is_limit_deterministic(self) -> bool:
        """Whether no choice is left once a run has entered an accepting component."""
        entries = [c[0].source for c in graphs.accepting_components(self.links, self.pairs)]
        return self.choosing.isdisjoint(graphs.reached(self.links, entries))

    @functools.cached_property
    def choosing(self) -> frozenset[int]:
        """The states that have a jump, or two links for one letter."""
        found = {state for state in range(self.size) if self.jumps[state]}
        for state, links in enumerate(self.edges):
            covered = FALSE
            for guard in (link.guard for link in links if link.guard):
                if self.guards.both(covered, guard):
                    found.add(state)
                covered = self.guards.either(covered, guard)
        return frozenset(found)

    @functools.cached_property
    def edges(self) -> list[list[MarkedLink]]:
        """By state, the links that read a letter."""
        edges: list[list[MarkedLink]] = [[] for _ in range(self.size)]
        for link in self.links:
            if link.guard:
                edges[link.source].append(link)
        return edges

    @functools.cached_property
    def jumps(self) -> list[list[int]]:
        """By state, the targets of its jumps."""
        jumps: list[list[int]] = [[] for _ in range(self.size)]
        for link in self.links:
            if link.guard is None:
                jumps[link.source].append(link.target)
        return jumps

    @functools.cached_property
    def alphabet(self) -> Alphabet:
        guards = [link.guard for link in self.links if link.guard]
        return letters_of_guards(self.propositions, lambda _: guards, self.guards)

    def reading(self, state: int, letter: Letter) -> list[MarkedLink]:
        holding = {k for k, name in enumerate(self.propositions) if name in letter}
        return [link for link in self.edges[state] if self.guards.given(link.guard or 0, holding)]

    def after_jumps(self, states: Iterable[int]) -> list[int]:
        """These states, and all that jumps lead to from them."""
        return list(reachable(states, self.jumps.__getitem__))

    def spelt(self, links: Iterable[MarkedLink]) -> list[Letter]:
        """A word that these links read."""
        cubes = (next(self.guards.cubes(link.guard)) for link in links if link.guard)
        return [frozenset(self.propositions[k] for k in cube if cube[k]) for cube in cubes]
