"""Machines made of other machines. All become terms, and so automata, in the same way."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple

from gmpy2 import mpq

from type2.alphabets import Alphabet
from type2.automata.automaton import Automaton, working_bits
from type2.automata.horizon import horizon, settle
from type2.budget import QUICK_SIZE, Budget, Trial
from type2.errors import BudgetExceeded, InvalidInput
from type2.graphs import reachable
from type2.levels import Levels, levels_of
from type2.machines.computable import Computable
from type2.name_sets import LetterClasses, common_letters, reads_every_set
from type2.rationals import ZERO, two_to
from type2.reading.tape import Reader, Tape
from type2.reals.real import Real, computed
from type2.streams import Stream, view
from type2.terms.algebra import Bounds, Source, Sum, Term
from type2.terms.derive import derive
from type2.terms.runs import best_run

if TYPE_CHECKING:  # This loads NumPy.
    from type2.unfolding.layers import OnDemand

Letters = tuple[int, ...]  # For each letter of the whole objective, its position in a part's own.
_LONGEST_NAME = 60


class Approximation(NamedTuple):
    """A term that is within ``error`` of a machine on every stream."""

    term: Sum
    error: mpq
    has_derivatives: bool = True  # Not if it holds a ``ProgramValue``.


class ProgramValue(Term):
    """The answer of a program that has only an automaton on demand. It has no derivatives."""

    def __init__(self, objective: OnDemand, letters: Letters) -> None:
        super().__init__(id(self))
        self.objective = objective
        self.letters = letters

    def _enclose(self) -> Bounds:
        low, high = self.objective.finite_range()
        return mpq(low), mpq(high)

    def after(self, letter: int) -> Sum:
        raise NotImplementedError


class Composite(Computable):
    """An operation on ``operands``. The user holds it as a ``Combination``."""

    def __init__(self, operands: Sequence[Computable], name: str, alphabet: Any = None) -> None:
        for operand in operands:
            if operand.has_online_jumps:
                raise InvalidInput(
                    f"In {operand.name} the agent chooses the jumps, so it is no function of the "
                    "stream alone. It can be scaled by a positive rational and shifted; to combine "
                    'it in other ways, use jumps="hindsight".'
                )
        super().__init__(common_alphabet(operands) if alphabet is None else alphabet, short(name))
        self.operands = tuple(operands)
        self.letter_maps = [self._letter_map(operand) for operand in operands]

    def depends_on(self) -> list[Any]:
        return list(self.operands)

    def parts(self) -> list[Computable]:
        """The objectives that must be computable for it to be."""
        return list(self.operands)

    def require_defined(self, precision: int, budget: Budget) -> None:
        """Raise if its own operation fails on its operands, or is seen to break an assumption."""
        return

    def _letter_map(self, operand: Computable) -> Letters:
        return tuple(map(operand.alphabet.index, self.alphabet))

    @abstractmethod
    def value_from(self, operands: list[Real]) -> Real:
        """Its value on a stream, given theirs."""

    @abstractmethod
    def term_from(self, operands: list[Approximation], bits: int, budget: Budget) -> Approximation:
        """Its term, given theirs. Any rounding of its own must be at about ``bits`` bits."""

    def own_assumptions(self) -> tuple[str, ...]:
        return ()

    def assumptions_at(self, n: int) -> tuple[str, ...]:
        return Expansion(self, two_to(-n - 1), Budget(None)).assumptions

    def challenge_assumptions(self, n: int, budget: Budget) -> None:
        for f in reachable(self.operands, _operands_of):
            if not isinstance(f, Composite):
                f.challenge_assumptions(n, budget)

    def approx_on_tape(self, tape: Tape, n: int, budget: Budget) -> mpq:
        return tape.run(lambda w: self.on_stream(w, budget).approx(n))

    def on_stream(self, w: Stream[Any], budget: Budget) -> Real:
        def value(operand: Computable, letters: Letters) -> Real:
            def own_letter(k: int) -> Any:
                if isinstance(self.alphabet, Levels):  # The operand has the same.
                    return w[k]
                return operand.alphabet.letters[letters[self.alphabet.index(w[k])]]

            own = view(own_letter)
            if isinstance(operand, Composite):
                return operand.on_stream(own, budget)
            return computed(
                cache(lambda n: operand.approx_on_tape(Tape(own.__getitem__, budget), n, budget))
            )

        return self.value_from(list(map(value, self.operands, self.letter_maps)))

    def build_automaton(self, epsilon: mpq, budget: Budget) -> Automaton:
        expansion = Expansion(self, epsilon / 4, budget)
        return derived(self, expansion.approximation, epsilon, budget, expansion.assumptions)

    # Its automaton may be far larger than its operands', which suffice to say how far it reads.

    def depth_at(self, n: int, budget: Budget) -> int:
        return Expansion(self, two_to(-n - 1), budget, settled=True).horizon()

    def reader_at(self, n: int, budget: Budget) -> Reader:
        expansion = Expansion(self, two_to(-n - 1), budget, settled=True)
        length = expansion.horizon()
        return lambda tape: tape.run(
            lambda w: expansion.value(list(map(self.alphabet.index, w[:length])).__getitem__)
        )


def _operands_of(f: Computable) -> Sequence[Computable]:
    return f.operands if isinstance(f, Composite) else ()


def short(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 3] + "..."


def derived(
    f: Computable,
    approximation: Approximation,
    epsilon: mpq,
    budget: Budget,
    assumptions: tuple[str, ...] = (),
) -> Automaton:
    """The automaton of f, whose states are the derivatives of a term for it."""
    term, error, _ = approximation
    budget.describe(f"building the automaton of {f.name}")
    rows, rounding = derive(term, len(f.alphabet), epsilon - error, budget)
    return Automaton(
        f.alphabet,
        rows,
        error=error + rounding,
        bits=working_bits(epsilon),
        origin=f"from the derivatives of {f.name}",
        assumptions=assumptions,
    )


class Expansion:
    """Any machine as a term over automata, within ``tolerance``.

    With ``settled``, the tolerance also allows for reading each automaton only to its horizon.
    With ``on_demand``, a program whose automaton is large stands in it as a ``ProgramValue``.
    """

    def __init__(
        self,
        f: Computable,
        tolerance: mpq,
        budget: Budget,
        *,
        settled: bool = False,
        on_demand: bool = False,
    ) -> None:
        self._f = f
        self._budget = budget
        self._on_demand = on_demand
        self._too_large: set[Computable] = set()
        self._restricted = cache(_restricted)
        self.each = tolerance / 4 if isinstance(f, Composite) else tolerance
        while True:
            self._bits = working_bits(self.each)
            self._automata: dict[Computable, Automaton] = {}
            self._programs: dict[Computable, OnDemand] = {}
            self._sources: dict[tuple[Computable, Letters], Source | ProgramValue] = {}
            self._trusted: dict[str, None] = {}
            self.approximation = self._build(_whole, self.each if settled else ZERO)
            if self.approximation.error <= tolerance:
                break
            self.each *= two_to(-2) * tolerance / self.approximation.error

    @property
    def sources(self) -> list[Source | ProgramValue]:
        return list(self._sources.values())

    @property
    def assumptions(self) -> tuple[str, ...]:
        parts: list[Automaton | OnDemand] = [*self._automata.values(), *self._programs.values()]
        inherited = [line for part in parts for line in part.assumptions]
        return tuple(dict.fromkeys([*inherited, *self._trusted]))

    def horizon(self) -> int:
        return max(
            (horizon(automaton, self.each) for automaton in self._automata.values()), default=0
        )

    def value(self, letter_at: Callable[[int], int]) -> mpq:
        """Within the tolerance, and a negligible rounding. Automata read ``horizon`` letters."""

        def settled(source: Source | ProgramValue) -> Sum:
            part = source.automaton if isinstance(source, Source) else source.objective

            def own_letter(k: int) -> Any:
                return part.alphabet.letters[source.letters[letter_at(k)]]

            if isinstance(part, Automaton):
                return Sum(settle(part, map(own_letter, count()), self.each))
            return Sum(part.reader(Tape(own_letter, self._budget)))

        return sum(self._build(settled, ZERO).term.bounds) / 2

    def _build(self, leaf: Callable[[Source | ProgramValue], Sum], slack: mpq) -> Approximation:
        built: dict[tuple[Computable, Letters], Approximation] = {}

        def build(f: Computable, letters: Letters) -> Approximation:
            if (f, letters) in built:
                return built[f, letters]
            if isinstance(f, Composite):
                maps = [tuple(own[k] for k in letters) for own in f.letter_maps]
                operands = list(map(build, f.operands, maps))
                built[f, letters] = f.term_from(operands, self._bits, self._budget)._replace(
                    has_derivatives=all(operand.has_derivatives for operand in operands)
                )
                self._trusted.update(dict.fromkeys(f.own_assumptions()))
            elif isinstance(source := self._source(*self._restricted(f, letters)), Source):
                built[f, letters] = Approximation(leaf(source), source.automaton.error + slack)
            else:
                built[f, letters] = Approximation(leaf(source), source.objective.error, False)
            return built[f, letters]

        return build(self._f, tuple(range(len(self._f.alphabet))))

    def _source(self, f: Computable, letters: Letters) -> Source | ProgramValue:
        if f not in self._automata and f not in self._programs:
            spent = self._budget.spent
            self._approximate(f)
            self._budget.rewind(spent)  # Each automaton may have the whole size.
        if (f, letters) not in self._sources:
            self._sources[f, letters] = (
                Source(self._automata[f], letters)
                if f in self._automata
                else ProgramValue(self._programs[f], letters)
            )
        return self._sources[f, letters]

    def _approximate(self, f: Computable) -> None:
        constant = f.automaton_of_range()
        if constant is not None and constant.error <= self.each:
            self._automata[f] = constant
            return
        if not (self._on_demand and f.runs_on_demand):
            self._automata[f] = f.checked_automaton(self.each, self._budget)
            return
        if f not in self._too_large:
            quick = Trial(self._budget.share(0.125), QUICK_SIZE)
            with suppress(BudgetExceeded):
                self._automata[f] = quick.enforce(lambda: f.checked_automaton(self.each, quick))
                return
            self._too_large.add(f)
        self._programs[f] = f.on_demand(self.each, self._budget)


def _restricted(f: Computable, letters: Letters) -> tuple[Computable, Letters]:
    """An operand with many letters may be made anew, for those that the whole can give it."""
    if f.remake is None or 2 * len(set(letters)) > len(f.alphabet):
        return f, letters
    used = [f.alphabet.letters[k] for k in letters]
    own = f.restricted_to(used)
    return own, tuple(map(own.alphabet.index, used))


def _whole(source: Source | ProgramValue) -> Sum:
    if isinstance(source, ProgramValue):
        return Sum.of(source)
    return best_run(source) if source.automaton.has_jumps else source.value


def common_alphabet(machines: Sequence[Computable]) -> Alphabet:
    first = machines[0].alphabet
    if all(_same_letters(first, f.alphabet) for f in machines):
        return first
    if any(isinstance(f.alphabet, Levels) for f in machines):
        named = " and ".join(dict.fromkeys(repr(f.alphabet) for f in machines))
        raise InvalidInput(
            f"Objectives over {named} cannot be combined. Give each the same between=, or list "
            "the same rewards= for each."
        )
    alphabets = [f.alphabet for f in machines]
    if all(map(reads_every_set, alphabets)):
        return common_letters(alphabets)
    other = next(f for f in machines if not _same_letters(first, f.alphabet))
    raise InvalidInput(
        f"{machines[0].name} reads {first}, but {other.name} reads {other.alphabet}. Put them on "
        "one alphabet with f.on(letter_map, alphabet=...)."
    )


def _same_letters(one: Alphabet, other: Alphabet) -> bool:
    if one is other:
        return True
    if isinstance(one, LetterClasses) or isinstance(other, LetterClasses):
        return False  # Other classes may have the same examples.
    if levels_of(one) != levels_of(other):
        return False
    try:
        positions = sorted(map(other.index, one))
    except InvalidInput:
        return False
    return one.propositions == other.propositions and positions == list(range(len(other)))
