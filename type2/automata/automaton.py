"""The narrow waist: all that analysis and learners see of an objective."""

import operator
from collections.abc import Iterable, Sequence
from functools import partial
from numbers import Integral
from typing import Any

from gmpy2 import RoundDown, RoundUp, mpq

from type2.alphabets import Alphabet, Neighbours, require_whole_names
from type2.automata import drawing
from type2.automata.edges import Edge, Rows, follow, lasso_value
from type2.automata.extremes import extremes
from type2.automata.jumps import best_on_lasso
from type2.automata.rows import checked_rows
from type2.errors import InvalidInput, brief, counted, plain
from type2.graphs import Numbering
from type2.levels import Levels
from type2.rationals import ONE, ZERO, bits_for, decimal_text, named, shorten
from type2.streams import Stream, lasso_parts

_SPARE_BITS = 128


def working_bits(epsilon: mpq) -> int:
    """A precision at which rounding is negligible beside ``epsilon``."""
    return _SPARE_BITS + bits_for(epsilon)


def _edge(row: Sequence[Edge], neighbours: Neighbours) -> Edge:
    """A number between two levels is paid in proportion."""
    below, above, share = neighbours
    edge = row[below]
    if not share:
        return edge
    return edge._replace(reward=edge.reward + share * (row[above].reward - edge.reward))


class Automaton:
    """A finite, deterministic automaton whose value is within ``error`` of a machine's.

    Its states are ``range(len(automaton))``. The value of a stream is the sum of the rewards on
    its edges, each times the discounts before it. Discounts lie in [0, 1], and multiply to less
    than 1 around every cycle. Get one from ``Machine.automaton``.

    ``jumps[state]`` are edges that read no letter, and that the agent may take before it acts.
    They form no cycle among themselves. On a given stream, the value is that of the best jumps.

    Args:
        alphabet: Its letters.
        edges: For each state, an edge for each letter. The constructor does not check them:
            ``from_rows`` does.
        error: How far its value may be from the objective's, on any stream.
        bits: The precision to which bounds are rounded.
        origin: How it was obtained, in words.
        assumptions: What was taken on trust, in sentences.
        jumps: For each state, its jumps. By default there are none.

    Example:
        >>> automaton = objectives.reach(gamma=0.5).automaton(0.01)
        >>> len(automaton), automaton.error == 0
        (2, True)
    """

    start = 0

    def __init__(
        self,
        alphabet: Alphabet,
        edges: Rows,
        *,
        error: mpq,
        bits: int,
        origin: str,
        assumptions: tuple[str, ...] = (),
        jumps: Rows | None = None,
    ) -> None:
        self.alphabet = alphabet
        self.edges = tuple(map(tuple, edges))
        self.jumps = tuple(map(tuple, jumps or [()] * len(self.edges)))
        self.has_jumps = any(self.jumps)
        if isinstance(alphabet, Levels) and not self._ignores_letters():
            alphabet.refuse("An automaton whose path depends on its letters")
        self.error = error
        self.origin = origin
        self.assumptions = assumptions
        self._bits = bits
        self._bounds = extremes(list(map(operator.add, self.edges, self.jumps)), bits)

    @staticmethod
    def from_rows(alphabet: Iterable[Any], rows: Iterable[Any], *, error: Any = 0) -> "Automaton":
        """The automaton with the given edges, for ``Machine.build_automaton`` to return.

        Args:
            alphabet: Its letters.
            rows: For each state, from the start on, a ``(reward, discount, target)`` for each
                letter in order. A target is the number of a row, and is ignored if the discount
                is 0.
            error: How far its value may be from the objective's, on any stream. It is trusted.

        Returns:
            An automaton with one more state, the end. States that cannot be reached are worth 0.

        Raises:
            InvalidInput: If a row or an edge is malformed, or ``error`` is negative.
            NotContinuous: If a cycle of discount 1 leaves the value unsettled.

        Example:
            >>> total = type2.Automaton.from_rows([0, 1], [[(0, 0.9, 0), (1, 0.9, 0)]])
            >>> print(total.value([], [1]))
            10
        """
        letters = alphabet if isinstance(alphabet, Alphabet) else Alphabet(alphabet)
        error = named("error", error)
        if error < 0:
            raise InvalidInput(f"error is {plain(error)}. Give a bound on the error, 0 or more.")
        trusted = "The automaton is within its stated error of the objective, on every stream."
        return Automaton(
            letters,
            checked_rows(rows, letters, error),
            error=error,
            bits=working_bits(error or ONE),
            origin="from its rows",
            assumptions=(trusted,) if error else (),
        )

    def _ignores_letters(self) -> bool:
        """Whether they decide only the rewards, as Lemma 26 needs."""
        return not self.has_jumps and all(
            len({edge[1:] for edge in row}) == 1 for row in self.edges
        )

    def __len__(self) -> int:
        return len(self.edges)

    def step(self, state: int, letter: Any) -> Edge:
        """The edge for reading ``letter`` in ``state``.

        Args:
            state: A number below ``len(automaton)``.
            letter: A letter of its alphabet.

        Returns:
            The named tuple ``(reward, discount, target)``.

        Raises:
            InvalidInput: If there is no such state or letter.

        Example:
            >>> automaton = objectives.reach(gamma=0.5).automaton(0.01)
            >>> reward, discount, target = automaton.step(automaton.start, 0)
            >>> print(reward, discount, target)
            0 1/2 0
        """
        return _edge(self.edges[self._known(state)], self.alphabet.neighbours(letter))

    def bounds(self, state: int = 0) -> tuple[mpq, mpq]:
        """An enclosure of the automaton's value from ``state``, over all streams and jumps.

        Args:
            state: A number below ``len(automaton)``.

        Returns:
            Rationals ``(low, high)``.

        Raises:
            InvalidInput: If there is no such state.

        Example:
            >>> automaton = objectives.reach(gamma=0.5).automaton(0.01)
            >>> print(*automaton.bounds())
            0 1
        """
        return self._bounds[self._known(state)]

    def _known(self, state: Any) -> int:
        if not isinstance(state, int | Integral) or not 0 <= int(state) < len(self.edges):
            raise InvalidInput(
                f"The automaton has no state {brief(state)}. Give a number from 0 to "
                f"{len(self) - 1:,}, such as its start or the target of an edge."
            )
        return int(state)

    def repeating(self, letter: Any) -> list[tuple[mpq, mpq]]:
        """For each state, an enclosure of the value of reading ``letter`` for ever.

        Args:
            letter: A letter of its alphabet.

        Returns:
            Rationals ``(low, high)``, in a list by state.

        Raises:
            InvalidInput: If there is no such letter.

        Example:
            >>> automaton = objectives.reach(gamma=0.5).automaton(0.01)
            >>> print(*automaton.repeating(1)[automaton.start])
            1 1
        """
        neighbours = self.alphabet.neighbours(letter)
        if self.has_jumps:
            best = best_on_lasso(self.edges, self.jumps, [], [neighbours.below], range(len(self)))
            return [(value, value) for value in best]
        states = range(len(self))
        step = [_edge(row, neighbours) for row in self.edges].__getitem__
        lows, highs = (
            follow(states, step, {}, partial(shorten, bits=self._bits, rounding=rounding))
            for rounding in (RoundDown, RoundUp)
        )
        return [(lows[state], highs[state]) for state in states]

    def value(self, prefix: Iterable[Any], cycle: Iterable[Any]) -> mpq:
        """The automaton's exact value on the stream ``Stream.lasso(prefix, cycle)``.

        Args:
            prefix: The letters that are read once.
            cycle: The letters that are then repeated for ever.

        Returns:
            A rational, within ``error`` of the objective's value.

        Raises:
            InvalidInput: If the cycle is empty, or a letter is not in the alphabet.

        Example:
            >>> automaton = objectives.reach(gamma=0.5).automaton(0.01)
            >>> print(automaton.value([0, 0], [1]))
            1/4
        """
        w = Stream.lasso(prefix, cycle)
        require_whole_names(w, self.alphabet.propositions)
        read = Numbering[Neighbours]()
        once, repeated = ([read(self.alphabet.neighbours(x)) for x in xs] for xs in lasso_parts(w))
        edges = self.edges
        if any(neighbours.share for neighbours in read):
            edges = tuple(tuple(_edge(row, neighbours) for neighbours in read) for row in edges)
        else:
            once, repeated = ([read.nodes[k].below for k in part] for part in (once, repeated))
        if self.has_jumps:
            return best_on_lasso(edges, self.jumps, once, repeated, [self.start])[0]
        return lasso_value(edges, self.start, once, repeated)

    def to_table(self) -> str:
        """The edges as aligned text, for reading. Long rationals are shown to six digits.

        Returns:
            A heading, and a line for each edge. Letters with the same effect share one.

        Example:
            >>> automaton = objectives.reach(gamma=0.5).automaton(0.01)
            >>> print(automaton.to_table())
            state  letters  reward  discount  next
            0      0        0       1/2       0
            0      1        1       0         end
        """
        return drawing.table(self.edges, self.jumps, self.alphabet)

    def to_graphviz(self) -> str:
        """The automaton in Graphviz's DOT language.

        Returns:
            Text for the ``dot`` program.

        Example:
            >>> automaton = objectives.reach(gamma=0.5).automaton(0.01)
            >>> automaton.to_graphviz().startswith("digraph")
            True
        """
        return drawing.graphviz(self.edges, self.jumps, self.alphabet)

    def __repr__(self) -> str:
        error = f"error about {decimal_text(self.error, digits=3)}" if self.error else "exact"
        sizes = [counted(len(self), "state"), counted(len(self.alphabet), "letter")]
        if self.has_jumps:
            sizes.append(counted(sum(map(len, self.jumps)), "jump"))
        return f"<Automaton: {', '.join(sizes)}, {error}; {self.origin}>"


def constant_automaton(
    alphabet: Alphabet, low: mpq, high: mpq, origin: str, assumptions: tuple[str, ...]
) -> Automaton:
    """For an objective whose values lie between ``low`` and ``high``."""
    return Automaton(
        alphabet,
        [[Edge(value, ZERO, 1)] * len(alphabet) for value in ((low + high) / 2, ZERO)],
        error=(high - low) / 2,
        bits=working_bits(ONE),
        origin=origin,
        assumptions=assumptions,
    )
