"""Objectives written one letter at a time."""

import itertools
from collections.abc import Callable, Hashable, Iterable
from typing import Any

from gmpy2 import mpq

from type2.automata.automaton import Automaton, working_bits
from type2.automata.continuity import close_undiscounted_cycles
from type2.automata.extremes import extremes
from type2.automata.unroll import unroll
from type2.budget import Budget
from type2.errors import (
    AssumptionViolated,
    BudgetExceeded,
    InvalidInput,
    ProgramError,
    brief,
    raised,
)
from type2.machines.decorators import takes_keywords
from type2.machines.machine import Machine
from type2.rationals import ONE, ZERO, Q, bits_for, decimal_text, two_to
from type2.reading.tape import Tape
from type2.streams import Stream, spell_letter


@takes_keywords("alphabet=[0, 1], start=0")
def recurrence(
    *, alphabet: Iterable[Any], start: Hashable, bound: Any = None
) -> Callable[[Callable[[Any, Any], Any]], Machine]:
    """Make a Machine of a pure ``step(state, letter) -> (reward, discount, next_state)``.

    ``value(state, w) = reward + discount * value(next_state, w[1:])``, and a discount of 0 ends the
    stream. With infinitely many states, give ``bound``: a pair ``(low, high)`` that holds the value
    of every stream from every state, or a function from the state to such a pair.
    """
    return lambda step: Recurrence(step, alphabet, start, bound)


class Recurrence(Machine):
    _if_too_large = "If it has infinitely many, give bound=(low, high) so that it can be cut"

    def __init__(
        self,
        step: Callable[[Any, Any], Any],
        alphabet: Iterable[Any],
        start: Hashable,
        bound: Any = None,
    ) -> None:
        super().__init__(alphabet, getattr(step, "__name__", type(step).__name__))
        try:
            hash(start)
        except TypeError:
            raise InvalidInput(
                f"The start state {brief(start)} is not hashable. Use a tuple or a frozenset."
            ) from None
        self._function, self._start, self._bound = step, start, bound
        self._exact: dict[int, Automaton] = {}
        self.__doc__ = step.__doc__
        if bound is not None and not callable(bound):
            self._bound_at(start)

    def _is_finite(self, budget: Budget) -> bool:
        """Whether all its states fit in the budget. If so, any bound is checked at each of them."""
        try:
            states, rows, _ = unroll(self._step, self._start, None, self.alphabet, ONE, budget)
        except BudgetExceeded:
            return False
        rows = close_undiscounted_cycles(rows, self.alphabet, ZERO)
        for state, values in zip(states, extremes(rows, working_bits(ONE)), strict=False):
            self._require_within_bound(state, values, ZERO)
        return True

    def _step(self, state: Any, letter: Any) -> tuple[mpq, mpq, Hashable]:
        def where() -> str:
            return f"in state {brief(state)} on the letter {spell_letter(letter)}"

        try:
            answer = self._function(state, letter)
        except Exception as error:
            raise raised(self.name, error, where()) from error
        try:
            reward, discount, target = answer
            reward, discount = Q(reward), Q(discount)
            hash(target)
        except (TypeError, ValueError):
            raise ProgramError(
                f"{self.name} returned {brief(answer)} {where()}. Return (reward, discount, "
                "next_state): two finite numbers and a hashable state."
            ) from None
        if not 0 <= discount <= 1:
            raise ProgramError(
                f"{self.name} returned the discount {discount} {where()}. Keep it in [0, 1]."
            )
        return reward, discount, target

    def _bound_at(self, state: Any) -> tuple[mpq, mpq]:
        try:
            bound = self._bound(state) if callable(self._bound) else self._bound
        except Exception as error:
            raise raised("bound=", error, f"in state {brief(state)}") from error
        try:
            low, high = bound
            if Q(low) <= Q(high):
                return Q(low) - _float_margin(low), Q(high) + _float_margin(high)
        except (TypeError, ValueError):
            pass
        raise InvalidInput(
            f"bound= gives {brief(bound)} in state {brief(state)}. "
            "Give a pair of finite numbers (low, high) with low <= high."
        )

    def _automaton(self, epsilon: mpq, budget: Budget) -> Automaton:
        # Rounded up, so that nearby precisions share one exact automaton.
        bits = 1 << working_bits(epsilon).bit_length()
        if bits in self._exact:
            return self._exact[bits]
        budget.task = f"listing the states of {self.name}"
        if self._bound is None:
            budget.remedy = self._if_too_large
        else:
            budget.remedy = "Use a larger epsilon, a tighter bound=, a state that remembers less"
        bound = None if self._bound is None else self._bound_at
        states, rows, error = unroll(self._step, self._start, bound, self.alphabet, epsilon, budget)
        automaton = Automaton(
            self.alphabet,
            close_undiscounted_cycles(rows, self.alphabet, error),
            error=error,
            bits=bits,
            origin=f"from the recurrence {self.name}" + ", cut by its bound" * bool(error),
            assumptions=self._assumptions_at(bits_for(epsilon)),
        )
        if self._bound is not None:
            self._challenge_bound(states, automaton)
        elif budget.seconds_left > 0:  # Otherwise a step may have swallowed the interrupt.
            self._exact[bits] = automaton
        return automaton

    def _assumptions_at(self, n: int) -> tuple[str, ...]:
        pure = f"The recurrence {self.name} is pure: a step depends only on its state and letter."
        if self._bound is None:
            return (pure,)
        return pure, f"The bound= of {self.name} holds the value of every stream from each state."

    def _challenge_bound(self, states: list[Hashable], automaton: Automaton) -> None:
        """A true bound holds the automaton's values, within its error, and fits each step."""
        self._require_within_bound(self._start, automaton.bounds(), automaton.error)
        for state, letter in itertools.product(states, self.alphabet):
            reward, discount, target = self._step(state, letter)
            low, high = self._bound_at(target) if discount else (ZERO, ZERO)
            # Some stream is worth at most the first of these, and some at least the second.
            values = reward + discount * high, reward + discount * low
            self._require_within_bound(state, values, ZERO)

    def _require_within_bound(self, state: Hashable, values: tuple[mpq, mpq], slack: mpq) -> None:
        (least, most), (low, high) = values, self._bound_at(state)
        slack += (abs(low) + abs(high)) * two_to(-64) + two_to(-100)  # For rounding in `values`.
        if least < low - slack or most > high + slack:
            worth = decimal_text(most if most > high + slack else least)
            raise AssumptionViolated(
                f"bound= of {self.name} is too narrow: it says [{decimal_text(low)}, "
                f"{decimal_text(high)}] in state {brief(state)}, but "
                f"by the recurrence a stream from there reaches {worth}. "
                "Widen it to hold the whole discounted sum, not one reward."
            )

    def _answer(self, tape: Tape, n: int, budget: Budget) -> mpq:
        """With a bound, follow the one stream: the automaton of a history is exponential in n."""
        answer = None if self._bound is None else tape.run(lambda w: self._follow(w, n))
        return super()._answer(tape, n, budget) if answer is None else answer

    def _follow(self, w: Stream[Any], n: int) -> mpq | None:
        """None on a cycle of discount 1, about which only the automaton can tell."""
        letters = iter(w)
        state, earned, weight = self._start, ZERO, ONE
        since_discount: set[Hashable] = set()
        while state not in since_discount:
            low, high = self._bound_at(state) if weight else (ZERO, ZERO)
            if weight * (high - low) <= two_to(1 - n):
                return earned + weight * (low + high) / 2
            since_discount.add(state)
            reward, discount, state = self._step(state, next(letters))
            earned, weight = earned + weight * reward, weight * discount
            if discount < 1:
                since_discount.clear()
        return None


def _float_margin(end: Any) -> mpq:
    """A bound such as ``1 / (1 - 0.99)`` comes out a little too narrow in floats."""
    return abs(Q(end)) * two_to(-30) if isinstance(end, float) else ZERO
