"""Which approximation of an objective a solver gets.

That is its whole automaton, or one on demand, or else the finest that fits the budget.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

from gmpy2 import mpq

from learners.product.coarsening import finest_that_fits
from learners.results.certificate import CERTIFIED
from type2 import Automaton, BudgetExceeded, Machine
from type2.alphabets import Alphabet
from type2.automata.automaton import constant_automaton
from type2.budget import QUICK_SIZE, Budget, Trial
from type2.criteria import BuchiTable
from type2.rationals import bits_for
from type2.unfolding.layers import OnDemand

Answer = TypeVar("Answer", bound=Any)  # A frozen dataclass with a certificate's fields.

_FIRST_SHARE = 0.8  # Of the time. The rest is kept for another approximation.
_WHOLE_SHARE = 0.35  # Likewise, where a large automaton is tried before one on demand.
_CHALLENGE_SHARE = 0.25  # Of the time that is left.
_ON_DEMAND_PARTS = 16  # Of epsilon, for the error of the program's own answer.
_TO_SOLVE = 0.4  # Of the overtime: an earlier answer must still be handed over.
_COARSE_GOAL = mpq(9, 4)  # Times the error, which is lost on both sides.
_STOOD_IN = "A coarser automaton stood in for the one that epsilon needs."


class BuchiObjective(NamedTuple):
    """The probability that a table accepts. No automaton with rewards comes close to it."""

    table: BuchiTable
    alphabet: Alphabet
    assumptions: tuple[str, ...] = ()


class Fit(NamedTuple):
    """An approximation, and the gap that a solver is to reach with it."""

    approximation: Automaton | OnDemand
    goal: mpq
    shortfall: str = ""  # Why it is coarser than was asked for, if it is.

    @property
    def is_bounded(self) -> bool:
        """Whether it bounds the value of every stream, which sampling needs."""
        if isinstance(self.approximation, Automaton):
            return True
        low, high = self.approximation.value_range()
        return math.isfinite(high - low)

    def of_its_range(self, failure: BudgetExceeded) -> "Fit":
        """For a whole automaton that there was no time to use."""
        whole = self.approximation
        assert isinstance(whole, Automaton)
        low, high = whole.bounds()
        ends = low - whole.error, high + whole.error
        constant = constant_automaton(whole.alphabet, *ends, whole.origin, whole.assumptions)
        return Fit(
            constant, max(self.goal, _COARSE_GOAL * constant.error), f"{_STOOD_IN} {failure}"
        )

    def reported(self, answer: Answer, epsilon: mpq) -> Answer:
        """An answer for ``goal``, as one for ``epsilon``."""
        answer = replace(answer, epsilon=epsilon)
        if answer.within_epsilon:
            return replace(answer, reason=CERTIFIED)
        reasons = [self.shortfall, "" if answer.reason == CERTIFIED else answer.reason]
        return replace(answer, reason=" ".join(filter(None, reasons)))


class Approximations:
    """Those of ``f`` for a certificate, or only the ``whole`` automata among them.

    The error of a whole automaton is one of so many ``parts`` of ``epsilon``.
    """

    def __init__(
        self, f: Machine, epsilon: mpq, parts: int, budget: Budget, *, whole: bool = False
    ) -> None:
        self._f = f
        self._may_unfold = f.runs_on_demand and not whole
        self._epsilon = epsilon
        self._error = epsilon / parts
        self._budget = budget
        self._failures: list[BudgetExceeded] = []

    def narrowest(self, solve: Callable[[Fit], Answer]) -> Answer:
        """For a model, where a second try costs only time."""
        answers = []
        for fit in self._in_order(whole_for_ties=False):
            try:
                answer = self._budget.enforce(partial(solve, fit), _TO_SOLVE)
                answers.append(fit.reported(answer, self._epsilon))
            except BudgetExceeded as error:
                self._failures.append(error)
            if answers and (answers[-1].within_epsilon or self._budget.seconds_left <= 0):
                break
        if not answers:
            raise self._failures[-1]
        return min(answers, key=lambda answer: answer.upper - answer.lower)

    def for_sampling(self) -> Fit:
        """Steps are taken once, so this is the one that is likeliest to serve."""
        for fit in self._in_order(whole_for_ties=True):
            if fit.is_bounded:
                return fit
            assert isinstance(fit.approximation, OnDemand)
            self._failures.append(fit.approximation.unbounded())
        raise self._failures[-1]

    def _in_order(self, *, whole_for_ties: bool) -> Iterator[Fit]:
        """Each is built only if those before it have not served."""
        budget = self._budget
        first = budget.share(_FIRST_SHARE)
        build = small_automaton if self._may_unfold else whole_automaton
        if self._may_unfold and self._f.prefers_whole:
            first = budget.share(_WHOLE_SHARE)
            build = whole_automaton
        if whole := self._fit(build, self._error, first):
            yield whole
            has_another_way = self._may_unfold and budget.seconds_left > 0
            if self._failures and self._failures[-1].is_timeout and not has_another_way:
                yield whole.of_its_range(self._failures[-1])
                return
            if not (self._may_unfold and self._failures):  # Else its product was too large.
                return
        if self._may_unfold and (fit := self._fit(_on_demand, self._epsilon / _ON_DEMAND_PARTS)):
            objective = fit.approximation
            assert isinstance(objective, OnDemand)
            is_small = objective.may_have_a_small_automaton
            # Only the floats themselves can decide a tie.
            tries_whole = first.seconds_left > 0 and (is_small or objective.has_ties)
            is_whole_first = tries_whole and (is_small or whole_for_ties)
            if not is_whole_first:
                yield fit
            share = budget.share(0.5 if is_whole_first else 1)
            if tries_whole and (whole := self._fit(whole_automaton, self._error, share)):
                yield whole
                return
            if is_whole_first:
                yield fit
            if not is_small:
                return
        yield from self._coarser()

    def _fit(
        self,
        build: Callable[[Machine, mpq, Budget], Automaton | OnDemand],
        error: mpq,
        budget: Budget | None = None,
    ) -> Fit | None:
        try:
            approximation = build(self._f, error, budget or self._budget.share(1))
        except BudgetExceeded as failure:
            self._failures.append(failure)
            return None
        challenge(self._f, error, self._budget)
        return Fit(approximation, self._epsilon)

    def _coarser(self) -> Iterator[Fit]:
        failure = self._failures[-1]
        build = partial(_either if self._may_unfold else whole_automaton, self._f)
        found = finest_that_fits(self._f, build, self._error, failure, self._budget)
        if found is not None:
            challenge(self._f, found.error, self._budget)
            goal = max(self._epsilon, _COARSE_GOAL * found.error)
            yield Fit(found, goal, f"{_STOOD_IN} {failure}")


def whole_automaton(f: Machine, error: mpq, budget: Budget) -> Automaton:
    return budget.enforce(lambda: f.checked_automaton(error, budget))


def small_automaton(f: Machine, error: mpq, budget: Budget) -> Automaton:
    """The whole automaton, unless it soon proves to be large."""
    return whole_automaton(f, error, Trial(budget, QUICK_SIZE))


def challenge(f: Machine, error: mpq, budget: Budget) -> None:
    own = budget.for_seconds(_CHALLENGE_SHARE * budget.seconds_left)
    with suppress(BudgetExceeded):  # It is only a spot check of a stated assumption.
        own.enforce(lambda: f.challenge_assumptions(max(1, bits_for(error)), own))


def _on_demand(f: Machine, error: mpq, budget: Budget) -> OnDemand:
    return f.on_demand(error, budget)


def _either(f: Machine, error: mpq, budget: Budget) -> Automaton | OnDemand:
    with suppress(BudgetExceeded):
        return small_automaton(f, error, budget)
    objective = _on_demand(f, error, budget)
    return whole_automaton(f, error, budget) if objective.may_have_a_small_automaton else objective
