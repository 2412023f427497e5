"""Objectives with jumps: chosen by the agent as it goes, or in hindsight."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from gmpy2 import mpq

from type2.alphabets import Alphabet
from type2.automata.automaton import Automaton, working_bits
from type2.automata.edges import Edge, Rows
from type2.budget import MAX_SIZE, TIMEOUT, Budget
from type2.machines.composite import short
from type2.machines.machine import Combination, Machine
from type2.machines.operations import OnlineJumps, Relabelled
from type2.rationals import ZERO, two_to
from type2.streams import Stream, is_lasso, lasso_parts

Build = Callable[[Budget], tuple[Rows, Rows]]  # The edges and the jumps of an Automaton.


class BestRun(Machine):
    """The value of an exact automaton, under the jumps that are best for the whole stream."""

    def __init__(self, alphabet: Alphabet, name: str, build: Build) -> None:
        super().__init__(alphabet, short(name))
        self._build = build
        self._built: dict[int, Automaton] = {}

    def approx(
        self, w: Iterable[Any], n: int, *, timeout: Any = TIMEOUT, max_size: int = MAX_SIZE
    ) -> mpq:
        """A lasso is solved at once: at discounts near 1, reading takes millions of letters."""
        stream = Stream(w)
        budget = Budget(timeout, max_size)
        n = budget.bits("n", n)
        if not is_lasso(stream):
            return super().approx(stream, n, timeout=timeout, max_size=max_size)
        return budget.enforce(
            lambda: self.checked_automaton(two_to(-n), budget).value(*lasso_parts(stream))
        )

    def build_automaton(self, epsilon: mpq, budget: Budget) -> Automaton:
        bits = 1 << working_bits(epsilon).bit_length()  # Nearby precisions share one.
        if bits not in self._built:
            budget.describe(
                f"listing the states of {self.name}",
                "Use a smaller formula or automaton, or fewer propositions",
            )
            edges, jumps = self._build(budget)
            budget.describe(
                f"following the runs of {self.name}",
                "Use discounts further from 1, or a larger epsilon",
            )
            self._built[bits] = Automaton(
                self.alphabet, edges, jumps=jumps, error=ZERO, bits=bits, origin=f"from {self.name}"
            )
        return self._built[bits]


class Online(BestRun, OnlineJumps):
    """On one stream it is the best run, but an agent must choose each jump from the past alone."""

    def affine(self, offset: mpq, scale: mpq) -> Online:
        def moved(rows: Rows) -> Rows:
            scaled = [[Edge(scale * r, d, t + 1) for r, d, t in row] for row in rows]
            return [[Edge(offset + r, d, t) for r, d, t in scaled[0]], *scaled]

        def build(budget: Budget) -> tuple[Rows, Rows]:
            edges, jumps = self._build(budget)
            return moved(edges), moved(jumps)

        image = Online(self.alphabet, f"({scale} * {self.name} + {offset})", build)
        if remake := self.remake:
            image.remake = lambda alphabet: remake(alphabet).affine(offset, scale)
        return image

    def relabelled(self, alphabet: Alphabet, positions: Sequence[int]) -> Online:
        def build(budget: Budget) -> tuple[Rows, Rows]:
            edges, jumps = self._build(budget)
            return [[row[k] for k in positions] for row in edges], jumps

        return Online(alphabet, self.name, build)


class Hindsight(Combination):
    """The best run as a function of the stream. Its automaton follows all runs, with no jumps."""

    def __init__(self, runs: BestRun) -> None:
        unchanged = tuple(range(len(runs.alphabet)))
        super().__init__(Relabelled(runs, runs.alphabet, unchanged))
        self._runs = runs

    def approx(
        self, w: Iterable[Any], n: int, *, timeout: Any = TIMEOUT, max_size: int = MAX_SIZE
    ) -> mpq:
        return self._runs.approx(w, n, timeout=timeout, max_size=max_size)

    def build_automaton(self, epsilon: mpq, budget: Budget) -> Automaton:
        budget.advise('With jumps="online" the automaton is exact, and far smaller.')
        return super().build_automaton(epsilon, budget)
