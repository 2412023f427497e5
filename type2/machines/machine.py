"""The interface of every objective."""

from __future__ import annotations

import functools
import inspect
import operator
from collections.abc import Callable, Iterable
from typing import Any

from gmpy2 import mpq

from type2.alphabets import require_whole_names
from type2.automata.automaton import Automaton
from type2.budget import MAX_SIZE, TIMEOUT, Budget
from type2.constraints import Constrainable
from type2.errors import InvalidInput, brief, counted
from type2.levels import Levels
from type2.machines import operations
from type2.machines.composite import Composite
from type2.machines.computable import Computable
from type2.name_sets import ListedSets, UnlistedSets, has_many_letters
from type2.rationals import is_number, natural, positive
from type2.reading.tape import Reader, Tape
from type2.reals.real import Real, computed
from type2.streams import Stream


class Machine(Computable, Constrainable):
    r"""A computable objective (Definition 7): ``f(w)`` is a Real.

    Get one from ``program``, ``recurrence`` or the package ``objectives``, or combine others with
    ``+``, ``-``, ``*``, ``/``, ``**`` and ``abs``. A subclass need only define ``build_automaton``;
    it then reads as that automaton does.

    Args:
        alphabet: Its letters, which are finitely many and hashable.
        name: What messages call it.

    Raises:
        InvalidInput: If the alphabet is empty, or a letter is not hashable.

    Example:
        >>> f = objectives.discounted_reward(gamma=0.5)
        >>> w = type2.Stream.lasso([], [1])
        >>> print(f(w), (f * f - 1)(w), sep="\n")
        2.0000000000 ± 1e-10
        3.0000000000 ± 1e-10
    """

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        own = vars(cls)
        if "_automaton" in own and "build_automaton" not in own:  # Its name in the first release.
            cls.build_automaton = own["_automaton"]  # type: ignore[method-assign]

    def __call__(self, w: Iterable[Any], *misplaced: object) -> Real:
        if misplaced:
            raise InvalidInput(
                f"{self.name} is an objective, and takes only a stream. For its answer at n, use "
                ".approx(w, n). For recursion, call a helper function that has no decorator."
            )
        stream = Stream(w)
        return computed(lambda n: self.approx(stream, n), self)

    def approx(
        self, w: Iterable[Any], n: int, *, timeout: Any = TIMEOUT, max_size: int = MAX_SIZE
    ) -> mpq:
        """A rational within ``2**-n`` of the value of ``w``.

        Args:
            w: A Stream, or any endless iterable of letters.
            n: The precision in bits, 0 or more.
            timeout: Seconds allowed, or None for no limit.
            max_size: How many edges may be built, or letters read.

        Returns:
            A ``gmpy2.mpq``.

        Raises:
            InvalidInput: If the stream ends, or has a letter that is not in the alphabet.
            ProgramError: If the objective's own code fails.
            BudgetExceeded: If time or size runs out.

        Example:
            >>> f = objectives.discounted_reward(gamma=0.5)
            >>> answer = f.approx(type2.Stream.lasso([], [1]), 10)
            >>> abs(answer - 2) <= type2.Q(1, 2**10)
            True
        """
        stream = Stream(w)
        budget = Budget(timeout, max_size)
        n = budget.bits("n", n)
        require_whole_names(stream, self.alphabet.propositions)
        tape = Tape(lambda k: self.alphabet.canonical(stream[k]), budget)
        return budget.enforce(lambda: self.approx_on_tape(tape, n, budget))

    def automaton(
        self, epsilon: Any, *, timeout: Any = TIMEOUT, max_size: int = MAX_SIZE
    ) -> Automaton:
        """An automaton whose ``error``, on every stream, is at most ``epsilon``.

        Args:
            epsilon: The greatest error allowed, above 0.
            timeout: Seconds allowed, or None for no limit.
            max_size: How many edges may be built, or letters read.

        Returns:
            The automaton, built in full. Its ``assumptions`` say what was taken on trust.

        Raises:
            NotContinuous: If the objective is seen not to be continuous.
            AssumptionViolated: If a stated bound or slope is seen to be false.
            ProgramError: If the objective's own code fails.
            BudgetExceeded: If time or size runs out.

        Example:
            >>> objectives.reach(gamma=0.9).automaton(0.01)
            <Automaton: 2 states, 2 letters, exact; from the recurrence reach>
        """
        epsilon, budget = positive("epsilon", epsilon), Budget(timeout, max_size)
        return budget.enforce(lambda: self.checked_automaton(epsilon, budget))

    def map(self, function: Callable[[mpq], Any], *, lipschitz: Any) -> Machine:
        """``function`` of this objective's value, given that its slope is at most ``lipschitz``.

        Args:
            function: A pure function from a rational to a number or a Real.
            lipschitz: A bound on its slope. It is tried at a few points, and otherwise trusted.

        Returns:
            An objective over the same alphabet.

        Raises:
            InvalidInput: If ``function`` is not callable, or ``lipschitz`` is negative.

        Example:
            >>> f = objectives.discounted_reward(gamma=0.5)
            >>> capped = f.map(lambda x: min(x, 1), lipschitz=1)
            >>> print(capped(type2.Stream.lasso([], [1])).digits(3))
            1.000
        """
        return Combination(operations.lipschitz_image(as_operand(self), function, lipschitz))

    def on(self, letter_map: Any, *, alphabet: Iterable[Any]) -> Machine:
        """This objective over ``alphabet``, whose letters a function or mapping translates.

        Args:
            letter_map: A function or a mapping from the new letters to this objective's. It is read
                once, now.
            alphabet: The new letters.

        Returns:
            An objective over ``alphabet``.

        Raises:
            InvalidInput: If a letter is translated to one that this objective does not read.
            ProgramError: If ``letter_map`` fails on a letter.

        Example:
            >>> f = objectives.reach(gamma=0.5).on({"ice": 0, "goal": 1}, alphabet=["ice", "goal"])
            >>> print(f(type2.Stream.lasso(["ice"], ["goal"])).digits(3))
            0.500
        """
        return _as_machine(operations.relabelled(as_operand(self), letter_map, alphabet))

    def __add__(self, other: Any) -> Machine:
        return _linear((1, self), (1, other))

    def __sub__(self, other: Any) -> Machine:
        return _linear((1, self), (-1, other))

    def __rsub__(self, other: Any) -> Machine:
        return _linear((1, other), (-1, self))

    def __neg__(self) -> Machine:
        return _linear((-1, self))

    def __mul__(self, other: Any) -> Machine:
        return _as_machine(operations.product(as_operand(self), as_operand(other)))

    def __truediv__(self, divisor: Any) -> Machine:
        if not isinstance(divisor, Real) and not is_number(divisor):
            return NotImplemented
        return self * (1 / Real(divisor))

    def __pow__(self, exponent: int) -> Machine:
        return functools.reduce(operator.mul, [self] * natural("The exponent", exponent, least=1))

    def __abs__(self) -> Machine:
        return Combination(operations.Extreme("maximum", [as_operand(self), as_operand(-self)]))

    __radd__ = __add__
    __rmul__ = __mul__

    def __repr__(self) -> str:
        if isinstance(self.alphabet, UnlistedSets):
            return f"<Machine {self.name} over {counted(len(self.alphabet.propositions), 'name')}>"
        return f"<Machine {self.name} over {counted(len(self.alphabet), 'letter')}>"


class Combination(Machine):
    """The Machine of a composite."""

    prefers_whole = True  # That has no copy of each state for each depth.

    def __init__(self, composite: Composite) -> None:
        self.composite = composite
        self.is_linear = composite.is_linear
        # The boxes of an automaton on demand would remember how each reward was rounded.
        self.runs_on_demand = not isinstance(composite.alphabet, Levels)
        super().__init__(composite.alphabet, composite.name)

    @property
    def name(self) -> str:
        """It is kept by the composite, which is what further operations see."""
        return self.composite.name

    @name.setter
    def name(self, name: str) -> None:
        self.composite.name = name

    def depends_on(self) -> list[Any]:
        return [self.composite]

    def restricted_to(self, letters: Iterable[Any]) -> Any:
        names = self.alphabet.propositions
        if self.remake or names is None or not has_many_letters(self.alphabet):
            return super().restricted_to(letters)
        return self.on(lambda letter: letter, alphabet=ListedSets(names, letters))

    def build_automaton(self, epsilon: mpq, budget: Budget) -> Automaton:
        return self.composite.build_automaton(epsilon, budget)

    def approx_on_tape(self, tape: Tape, n: int, budget: Budget) -> mpq:
        return self.composite.approx_on_tape(tape, n, budget)

    def reader_at(self, n: int, budget: Budget) -> Reader:
        return self.composite.reader_at(n, budget)

    def depth_at(self, n: int, budget: Budget) -> int:
        return self.composite.depth_at(n, budget)

    def assumptions_at(self, n: int) -> tuple[str, ...]:
        return self.composite.assumptions_at(n)

    def challenge_assumptions(self, n: int, budget: Budget) -> None:
        self.composite.challenge_assumptions(n, budget)

    def on_demand(self, epsilon: mpq, budget: Budget) -> Any:
        from type2.machines.on_demand import combination_on_demand  # This loads NumPy.

        return combination_on_demand(self.composite, epsilon, budget)


def as_operand(value: Any) -> Any:
    """The composite of a combination, so that an operation sees its parts. All else is itself."""
    return value.composite if isinstance(value, Combination) else value


def _as_machine(result: Any) -> Any:
    return Combination(result) if isinstance(result, Composite) else result


def _linear(*weighted: tuple[int, Any]) -> Any:
    return _as_machine(operations.linear(*((weight, as_operand(x)) for weight, x in weighted)))


def require_machine(candidate: object) -> Machine:
    if isinstance(candidate, Machine):
        return candidate
    remedy = (
        "Decorate a function with @type2.program(alphabet=...) or @type2.recurrence(...), or call "
        "one of `objectives`."
    )
    if inspect.isfunction(candidate) and candidate.__module__.startswith("objectives."):
        remedy = f"Call it first, as in objectives.{candidate.__name__}(...)."
    remedy = getattr(candidate, "objective_hint", remedy)
    raise InvalidInput(f"{brief(candidate)} is not an objective. {remedy}")
