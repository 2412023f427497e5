"""What the analyses and the learners ask of an objective."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any

from gmpy2 import mpq

from type2.alphabets import Alphabet
from type2.automata.automaton import Automaton, constant_automaton
from type2.automata.horizon import horizon, settle
from type2.budget import QUICK_SIZE, Budget
from type2.errors import BudgetExceeded, ProgramError, brief, plain
from type2.levels import Levels
from type2.name_sets import LIST_THE_LETTERS, ListedSets, has_many_letters, single_names
from type2.purity.monitor import Dependent
from type2.rationals import two_to
from type2.reading.tape import Reader, Tape

_LEAST_EDGE_SIZE = 4  # In units of max_size.


class Computable(Dependent, ABC):
    """A function from streams to reals, given by automata that approximate it.

    ``Machine`` adds the operators. They make composites, which derive from this class alone.
    """

    computability_proof: str | None = None  # Given where no exact automaton is the proof.
    has_online_jumps = False  # Whether the agent chooses jumps, so that the stream is not all.
    runs_on_demand = False  # Whether it has `on_demand`, as programs and combinations do.
    prefers_whole = False  # Whether even a large whole automaton is tried before that.
    can_be_coarser = True  # Whether a larger error may give it a smaller automaton.
    value_range: tuple[mpq, mpq] | None = None  # Of all its values, if known without an automaton.
    is_linear = False  # Whether it is known to be linear in letters that are numbers.
    remake: Callable[[Alphabet], Any] | None = None  # Gives it over any list of sets of its names.

    def __init__(self, alphabet: Iterable[Any], name: str) -> None:
        if isinstance(alphabet, Levels) and not self.is_linear:
            alphabet.refuse(name)
        self.alphabet = alphabet if isinstance(alphabet, Alphabet) else Alphabet(alphabet)
        self.name = name

    @abstractmethod
    def build_automaton(self, epsilon: mpq, budget: Budget) -> Automaton:
        """The one method that a new kind of objective defines. Others call ``automaton``.

        Args:
            epsilon: The greatest error that the automaton may have, a positive rational.
            budget: Its timeout is enforced from outside. Call ``budget.spend`` to obey its size.

        Returns:
            An automaton over ``self.alphabet``, as ``Automaton.from_rows`` makes one.

        Example:
            >>> class FirstLetter(type2.Machine):
            ...     def build_automaton(self, epsilon, budget):
            ...         row = [(letter, 0, 0) for letter in self.alphabet]
            ...         return type2.Automaton.from_rows(self.alphabet, [row])
            >>> print(FirstLetter([3, 5], "first").approx(type2.Stream.lasso([5], [3]), 10))
            5
        """

    def checked_automaton(self, epsilon: mpq, budget: Budget) -> Automaton:
        """That of ``build_automaton``, once it is seen to be what was asked for."""
        if has_many_letters(self.alphabet):
            self._require_room_for_letters(epsilon, budget)
        automaton = self.build_automaton(epsilon, budget)
        if not isinstance(automaton, Automaton):
            fault = f"{brief(automaton)}. Return type2.Automaton.from_rows(self.alphabet, rows)"
        elif tuple(automaton.alphabet) != tuple(self.alphabet):
            fault = f"an automaton that reads {automaton.alphabet}. Build it over self.alphabet"
        elif automaton.error > epsilon:
            fault = (
                f"an error of {plain(automaton.error)} for an epsilon of {plain(epsilon)}. "
                "Build a finer automaton as epsilon shrinks"
            )
        else:
            return automaton
        raise ProgramError(f"build_automaton of {self.name} gave {fault}.")

    def restricted_to(self, letters: Iterable[Any]) -> Computable:
        """With the same values on streams of these letters, and perhaps for no others."""
        names = self.alphabet.propositions
        if self.remake is None or names is None or not has_many_letters(self.alphabet):
            return self
        return self.remake(ListedSets(names, letters))

    def _require_room_for_letters(self, epsilon: mpq, budget: Budget) -> None:
        """A state takes long to list, so its states are first counted on a few letters."""
        letters = len(self.alphabet)
        if self.remake is None:
            budget.advise(f"It has {letters:,} letters: an alphabet of fewer would help.")
            return
        advice = f"It has {letters:,} letters. {LIST_THE_LETTERS}"
        few = self.remake(single_names(self.alphabet))
        trial = budget.share(1, QUICK_SIZE + 8 * budget.max_size * len(few.alphabet) // letters)
        try:
            states = len(few.build_automaton(epsilon, trial)) - 1  # The end is not listed.
            fits = _LEAST_EDGE_SIZE * states * letters <= budget.max_size
        except BudgetExceeded:
            fits = False
        budget.advise(advice)
        if not fits:
            budget.describe(f"listing the states of {self.name}", "Use fewer names")
            raise budget.exceeded("max_size", f"{budget.max_size:,}")

    def automaton_of_range(self) -> Automaton | None:
        """The one that gives every stream the middle of ``value_range``, if that is known."""
        if self.value_range is None:
            return None
        origin = f"from the range of {self.name}"
        return constant_automaton(self.alphabet, *self.value_range, origin, self.assumptions_at(0))

    def approx_on_tape(self, tape: Tape, n: int, budget: Budget) -> mpq:
        """The n-th approximation on one stream."""
        return self.reader_at(n, budget)(tape)

    def reader_at(self, n: int, budget: Budget) -> Reader:
        """The n-th approximation, to be run on many streams."""
        automaton, spread = self._settling(n, budget)
        return lambda tape: tape.run(lambda w: settle(automaton, w, spread))

    def depth_at(self, n: int, budget: Budget) -> int:
        """The longest prefix that ``reader_at(n)`` reads."""
        return horizon(*self._settling(n, budget))

    def assumptions_at(self, n: int) -> tuple[str, ...]:
        """What is taken on trust in the n-th approximation."""
        return ()

    def challenge_assumptions(self, n: int, budget: Budget) -> None:
        """Raise if a few runs refute what the n-th approximation takes on trust."""
        return

    def on_demand(self, epsilon: mpq, budget: Budget) -> Any:
        """An ``unfolding.OnDemand`` whose error is at most ``epsilon``."""
        raise NotImplementedError

    def _settling(self, n: int, budget: Budget) -> tuple[Automaton, mpq]:
        automaton = self.checked_automaton(two_to(-n - 2), budget)
        return automaton, 2 * (two_to(-n) - automaton.error)
