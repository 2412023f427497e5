"""From an automaton on infinite words, and a score for each of its edges, to a Machine."""

import os
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import Any, NamedTuple, cast

from gmpy2 import mpq

from objectives.building import named_recurrence
from objectives.in_the_limit.undiscounted import close_cycles
from objectives.omega.automaton import OmegaAutomaton
from objectives.omega.graphs import Marks
from objectives.omega.structure import Letter
from objectives.omega.translation import ldba
from type2 import InvalidInput, Machine
from type2.alphabets import Alphabet
from type2.automata.edges import Edge, Rows
from type2.budget import Budget
from type2.errors import brief
from type2.graphs import Numbering
from type2.machines.online import BestRun, Hindsight, Online
from type2.machines.over_names import over_names
from type2.rationals import ONE, ZERO

JUMPS = ("hindsight", "online")
# From a memory and an edge's marks: the reward, the discount and the next memory.
Score = Callable[[Any, Marks], tuple[mpq, mpq, Hashable]]


class _Position(NamedTuple):
    state: int
    memory: Hashable


_Move = tuple[mpq, mpq, Hashable]
_END: _Move = ZERO, ZERO, None


def automaton_of(specification: Any, *, generalised: bool = False) -> OmegaAutomaton:
    if isinstance(specification, OmegaAutomaton):
        return specification
    if not isinstance(specification, str | os.PathLike) or str(specification).lower().endswith(
        ".hoa"
    ):
        raise InvalidInput(
            f"{brief(specification)} is neither a formula nor an automaton. Give text such as "
            '"GF a", or read a file with objectives.load_hoa(path).'
        )
    return ldba(specification, generalised=generalised)


def scored(
    title: str, automaton: OmegaAutomaton, score: Score, memory: Hashable, gamma: mpq, jumps: str
) -> Machine:
    """The scores of a run, which ends where it has no edge. A jump pays 0 and discounts by gamma.

    No reward may be negative, unless the automaton is deterministic.
    """
    if jumps not in JUMPS:
        raise InvalidInput(f"jumps is {brief(jumps)}. Use one of {list(JUMPS)}.")
    name = f"{title}({automaton.name})"
    alphabet = automaton.alphabet

    def step(at: Any, letter: Letter) -> _Move:
        moves = [
            (reward, discount, _Position(link.target, following))
            for link in (automaton.reading(at.state, letter) if at else ())
            for reward, discount, following in [score(at.memory, link.marks)]
        ]
        return _one_of(moves)

    start = _one_of([(ZERO, ONE, _Position(state, memory)) for state in automaton.starts])[2]
    if automaton.is_deterministic:
        return named_recurrence(name, step, alphabet, start)

    def build(alphabet: Alphabet, budget: Budget) -> tuple[Rows, Rows]:
        nodes: Numbering[Any] = Numbering([start])

        def edge(reward: mpq, discount: mpq, node: Hashable) -> Edge:
            return Edge(reward, discount, nodes(node) if discount else -1)

        rows = []
        jump_rows = []
        for node in nodes:
            budget.spend(4 * len(alphabet))
            if isinstance(node, _Position):
                reward = ZERO
                discount = ONE
                reader = node
                options = [
                    (ZERO, gamma, _Position(t, node.memory)) for t in automaton.jumps[node.state]
                ]
            else:  # A choice among edges. To read on without a jump is to take the first.
                options = list(node)
                reward, discount, reader = options[0]
            moves = [step(reader, letter) for letter in alphabet]
            rows.append([edge(reward + discount * r, discount * d, t) for r, d, t in moves])
            jump_rows.append([edge(*option) for option in options])
        rows.append([edge(*_END)] * len(alphabet))
        edges, options_by_state = (
            [[Edge(r, d, t % len(rows)) for r, d, t in row] for row in table]
            for table in (rows, [*jump_rows, []])
        )
        if gamma < 1:
            return edges, options_by_state
        return close_cycles(edges, options_by_state, alphabet)

    def best_run(letters: Alphabet) -> Machine:
        kind = Online if jumps == "online" else BestRun
        return kind(letters, name, partial(build, letters))

    def in_hindsight(letters: Alphabet) -> Machine:
        return Hindsight(cast(BestRun, over_names(name, letters, best_run)))

    return over_names(name, alphabet, best_run if jumps == "online" else in_hindsight)


def _one_of(moves: Iterable[_Move]) -> _Move:
    """Several edges for one letter lead, at no cost, to a state that chooses among them."""
    distinct = tuple(dict.fromkeys(moves))
    return (ZERO, ONE, distinct) if len(distinct) > 1 else next(iter(distinct), _END)
