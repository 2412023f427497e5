"""Objectives written one letter at a time."""

from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import Any

from gmpy2 import mpq

from type2.automata.automaton import Automaton, working_bits
from type2.automata.continuity import close_undiscounted_cycles
from type2.automata.unroll import StateTable, Step, nearest_states, unroll
from type2.budget import Budget
from type2.errors import BudgetExceeded, InvalidInput, brief
from type2.machines.bounds import ValueBound
from type2.machines.decorators import takes_keywords
from type2.machines.machine import Machine
from type2.machines.steps import MonitoredStep, checked_step
from type2.name_sets import spelt_out
from type2.purity.libraries import noting_system_calls
from type2.purity.memo import Memo
from type2.purity.monitor import Dependent
from type2.rationals import ONE, ZERO, bits_for, two_to
from type2.reading.tape import Tape
from type2.streams import Stream

_FIRST_STEPS = 1000  # Tried against a bound=, wherever it would cut.
_FEW_STATES = 20_000  # As a max_size.
_GIVE_A_BOUND = "If it has infinitely many, give bound=(low, high) so that it can be cut"


@takes_keywords("alphabet=[0, 1], start=0")
def recurrence(
    *, alphabet: Iterable[Any], start: Hashable, bound: Any = None
) -> Callable[[Callable[[Any, Any], Any]], Machine]:
    """Make a Machine of a pure ``step(state, letter) -> (reward, discount, next_state)``.

    ``value(state, w) = reward + discount * value(next_state, w[1:])``. Discounts lie in [0, 1], and
    0 ends the stream.

    Args:
        alphabet: Its letters: a finite list of hashable values, or ``subsets(...)``.
        start: The first state. States are hashable, and equal ones must behave alike.
        bound: Needed with infinitely many states: a pair ``(low, high)`` that holds the value of
            every stream from every state, or a function from the state to such a pair. Beyond the
            states that are listed, it is trusted.

    Returns:
        A decorator that turns the step into a Machine.

    Raises:
        InvalidInput: If the alphabet is empty, or ``start`` is not hashable.

    Example:
        >>> @type2.recurrence(alphabet=[0, 1], start=None)
        ... def total(state, reward):
        ...     return reward, 0.9, state
        >>> print(total(type2.Stream.lasso([], [1])).digits(3))
        10.000
    """
    return lambda step: Recurrence(step, spelt_out(alphabet), start, bound)


class _EarlierListings(Dependent):
    """What earlier listings gave. An automaton serves again only if the new edges are its own."""

    def __init__(self) -> None:
        self.automata: dict[int, Automaton] = {}  # By their bits.
        self.doubt = ""


class Recurrence(Machine):
    """``is_own`` says that the step is this library's: it is pure, and runs no code of the user.

    ``size_remedy`` is the advice for when its states do not fit in the budget.
    """

    def __init__(
        self,
        step: Callable[[Any, Any], Any],
        alphabet: Iterable[Any],
        start: Hashable,
        bound: Any = None,
        *,
        is_own: bool = False,
        size_remedy: str = _GIVE_A_BOUND,
    ) -> None:
        super().__init__(alphabet, getattr(step, "__name__", type(step).__name__))
        try:
            hash(start)
        except TypeError:
            raise InvalidInput(
                f"The start state {brief(start)} is not hashable. Use a tuple or a frozenset."
            ) from None
        self.__doc__ = step.__doc__
        self._function = step
        self._start = start
        self._bound = None if bound is None else ValueBound(bound, self.name)
        self.can_be_coarser = bound is not None
        self._is_own = is_own
        self._size_remedy = size_remedy
        self._memo = Memo(self.depends_on)
        self._earlier = _EarlierListings()
        if self._bound is not None and not callable(bound):
            self._bound(start)

    def depends_on(self) -> list[Any]:
        if self._is_own:
            return []
        bound = self._bound and self._bound.given
        may_change = self.alphabet.propositions is None  # Sets of names cannot.
        return [self._function, self._start, self.alphabet.letters if may_change else (), bound]

    def _step(self, state: Any, letter: Any) -> Any:
        return checked_step(self._function, self.name, state, letter)

    def _listed(
        self,
        list_states: Callable[[Step], StateTable],
        budget: Budget,
        system_calls: set[str] | None = None,
    ) -> tuple[StateTable, str]:
        """The table, once nothing refutes its purity or its bound; and any doubt that is left."""
        doubt = ""
        if self._is_own:
            table = list_states(self._step)
        else:
            function = self._function
            if system_calls is not None:
                function = noting_system_calls(function, system_calls)
            step = MonitoredStep(function, self.name, self.depends_on())
            with step.listing():
                table = list_states(step)
            step.require_purity(table, budget, thorough=system_calls is not None)
            # A flag that is set once is seen to change only in the first listing.
            doubt = step.doubt or ("" if step.is_complete else self._earlier.doubt)
            self._earlier.doubt = doubt
        if self._bound is not None:
            self._bound.challenge(table)
        budget.require_time()
        return table, doubt

    def _unrolled(self, bound: ValueBound | None, epsilon: mpq, budget: Budget) -> Any:
        return partial(
            unroll,
            start=self._start,
            bound=bound,
            alphabet=self.alphabet,
            epsilon=epsilon,
            budget=budget,
            names_parts=not self._is_own,
        )

    def build_automaton(self, epsilon: mpq, budget: Budget) -> Automaton:
        # Rounded up, so that nearby precisions share one exact automaton.
        bits = 1 << working_bits(epsilon).bit_length()
        build = partial(self._built, epsilon, bits, budget)
        if self._bound is None:
            return self._memo.get(bits, build)
        self._challenge_first_steps(self._bound, budget)
        return build()

    def _built(self, epsilon: mpq, bits: int, budget: Budget) -> Automaton:
        if self._bound is None:
            remedy = self._size_remedy
        else:
            remedy = "Use a larger epsilon, a tighter bound=, a state that remembers less"
        budget.describe(f"listing the states of {self.name}", remedy)
        table, _ = self._listed(self._unrolled(self._bound, epsilon, budget), budget)
        rows = close_undiscounted_cycles(table.rows(), self.alphabet, table.error)
        if self._bound is not None:
            self._bound.challenge_cuts(table, self._step)
        edges = tuple(map(tuple, rows))
        latest = self._earlier.automata.get(bits)
        if latest is None or (latest.edges, latest.error) != (edges, table.error):
            cut = ", cut by its bound" if table.error else ""
            latest = self._earlier.automata[bits] = Automaton(
                self.alphabet,
                edges,
                error=table.error,
                bits=bits,
                origin=f"from the recurrence {self.name}{cut}",
                assumptions=self.assumptions_at(bits_for(epsilon)),
            )
        return latest

    def _challenge_first_steps(self, bound: ValueBound, budget: Budget) -> None:
        """A bound that is too narrow cuts early, and would hide the steps that refute it."""

        def list_states(step: Step) -> StateTable:
            return nearest_states(step, self._start, bound, self.alphabet, _FIRST_STEPS)

        budget.describe(f"listing the states of {self.name}")
        self._memo.get("first steps", lambda: self._listed(list_states, budget)[1])

    def doubt(self, budget: Budget) -> str:
        """What keeps its automaton from being a proof, if anything does. It lists the states anew.

        Raises if that refutes it.
        """
        if self._is_own and self._bound is None:
            return ""
        system_calls: set[str] = set()
        size = Budget(None, budget.max_size if self._bound is None else _FEW_STATES)
        try:
            table, doubt = self._listed(self._unrolled(None, ONE, size), budget, system_calls)
        except BudgetExceeded:
            if self._bound is None:
                raise
            return "its bound= holds. No stream was found to break it"
        close_undiscounted_cycles(table.rows(), self.alphabet, ZERO)
        if system_calls:
            doubt = f"it calls {min(system_calls)}"
        return doubt and f"it is pure. No step was seen to differ, but {doubt}"

    def assumptions_at(self, n: int) -> tuple[str, ...]:
        pure = f"The recurrence {self.name} is pure: a step depends only on its state and letter."
        if self._bound is None:
            return (pure,)
        return pure, f"The bound= of {self.name} holds the value of every stream from each state."

    def approx_on_tape(self, tape: Tape, n: int, budget: Budget) -> mpq:
        """With a bound, follow the one stream: the automaton of a history is exponential in n."""
        answer = None
        if (bound := self._bound) is not None:
            self._challenge_first_steps(bound, budget)
            answer = tape.run(lambda w: self._follow(w, n, bound))
        return super().approx_on_tape(tape, n, budget) if answer is None else answer

    def _follow(self, w: Stream[Any], n: int, bound: ValueBound) -> mpq | None:
        """None on a cycle of discount 1, about which only the automaton can tell."""
        letters = iter(w)
        state = self._start
        earned = ZERO
        weight = ONE
        since_discount: set[Hashable] = set()
        while state not in since_discount:
            low, high = bound(state) if weight else (ZERO, ZERO)
            if weight * (high - low) <= two_to(1 - n):
                bound.require(self._start, earned + weight * high, earned + weight * low)
                return earned + weight * (low + high) / 2
            since_discount.add(state)
            reward, discount, state = self._step(state, next(letters))
            earned += weight * reward
            weight *= discount
            if discount < 1:
                since_discount.clear()
        return None
