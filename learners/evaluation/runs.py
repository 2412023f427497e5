"""The runs of an automaton on infinite words along a chain (Lemma 3 of docs/evaluating.md)."""

from collections.abc import Hashable, Iterable, Sequence
from functools import cache
from typing import Any, Protocol, runtime_checkable

from gmpy2 import mpq

from learners.evaluation import components
from learners.evaluation.chain import Chain, Numbering
from learners.evaluation.components import DEAD, Marks, Move
from learners.evaluation.equations import Option
from type2.alphabets import names_in
from type2.budget import Budget
from type2.rationals import ZERO

_Edges = frozenset[tuple[int, Marks]]  # Each with its target.


@runtime_checkable
class Acceptor(Protocol):
    """What ``objectives.ldba`` and ``objectives.load_hoa`` give."""

    @property
    def propositions(self) -> Sequence[str]: ...
    @property
    def starts(self) -> Sequence[int]: ...
    @property
    def pairs(self) -> Sequence[tuple[Marks, Marks]]: ...
    @property
    def is_limit_deterministic(self) -> bool: ...
    def reading(self, state: int, letter: frozenset[str]) -> Sequence[Any]: ...
    def after_jumps(self, states: Iterable[int]) -> Sequence[int]: ...


class Runs:
    """The places of chain x automaton from which acceptance is sure, and those with some hope."""

    def __init__(self, chain: Chain, automaton: Acceptor, budget: Budget) -> None:
        self._chain, self._starts, self._budget = chain, automaton.starts, budget
        propositions = frozenset(automaton.propositions)

        @cache
        def edges(state: int, letter: Hashable) -> _Edges:
            """Jumps are folded into the letter after them."""
            names, sources = names_in(letter, propositions), automaton.after_jumps([state])
            links = (link for source in sources for link in automaton.reading(source, names))
            return frozenset((link.target, link.marks) for link in links)

        self._edges = edges
        self._places = Numbering[tuple[int, int | _Edges]]()
        moves = self._moves()
        goals = components.accepting_ends(moves, automaton.pairs)
        self._hopeful = components.possibly_reaching(moves, goals)
        self._sure = components.surely_reaching(moves, goals)

    def equations(self) -> list[list[Option]]:
        """Unknown 0 is the probability that some run comes to a sure place.

        Each other is a node of the chain, with the hopeful states that runs are in.
        """
        chain, numbers = self._chain, self._places.numbers
        unknowns = Numbering[tuple[int, frozenset[int]]]()
        unknowns((DEAD, frozenset()))

        def option(steps: Iterable[tuple[mpq, int, Iterable[int]]]) -> Option:
            won, weights = ZERO, dict[int, mpq]()
            for p, node, states in steps:
                self._budget.spend()
                alive = frozenset(q for q in states if numbers[node, q] in self._hopeful)
                if any(numbers[node, q] in self._sure for q in alive):
                    won += p
                elif alive:
                    unknown = unknowns((node, alive))
                    weights[unknown] = weights.get(unknown, ZERO) + p
            return Option(won, weights)

        options = [[option((p, node, self._starts) for p, node in chain.starts)]]
        while len(options) < len(unknowns.keys):
            node, states = unknowns.keys[len(options)]
            steps = [
                (p, following, [target for q in states for target, _ in self._edges(q, letter)])
                for p, letter, following in chain.steps(node)
            ]
            options.append([option(steps)])
        return options

    def _moves(self) -> list[Move]:
        """Where a letter has several edges, a place of its own chooses among them."""
        places, moves = self._places, []
        for _, node in self._chain.starts:
            for q in self._starts:
                places((node, q))
        for source, (node, at) in enumerate(places.keys):
            if isinstance(at, frozenset):
                moves += [Move(source, frozenset([places((node, q))]), marks) for q, marks in at]
                continue
            targets, seen = set(), set[int]()
            for _, letter, following in self._chain.steps(node):
                self._budget.spend()
                edges = self._edges(at, letter)
                if len(edges) == 1:
                    [(q, marks)] = edges
                    targets.add(places((following, q)))
                    seen |= marks
                else:
                    targets.add(places((following, edges)) if edges else DEAD)
            moves.append(Move(source, frozenset(targets), frozenset(seen)))
        return moves
