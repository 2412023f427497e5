"""Objectives written as the paper writes them: a function of a stream and a precision."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import product
from typing import Any, TypeVar

from gmpy2 import mpq

from type2.automata.automaton import Automaton, working_bits
from type2.automata.minimise import minimise
from type2.budget import TO_START, Budget, Trial
from type2.collector import rare_collection
from type2.errors import (
    AssumptionViolated,
    BudgetExceeded,
    InvalidInput,
    ProgramError,
    brief,
    raised,
)
from type2.folding.fold import Folded
from type2.folding.merge.endings import Ending
from type2.folding.replay import differs
from type2.folding.signals import Unfoldable, UnusableEnding
from type2.machines.approximant import Approximant
from type2.machines.bounds import checked_pair
from type2.machines.decorators import takes_keywords
from type2.machines.machine import Machine
from type2.name_sets import spelt_out
from type2.purity import PurityMonitor
from type2.rationals import ZERO, Q, bits_for, decimal_text, is_number, two_to
from type2.reading.samples import REPLAY_ONE_IN, Sample, impure, require_repeatable, sample_runs
from type2.reading.tape import Reader, Tape
from type2.reading.tree import DecisionTree
from type2.reals.real import Real
from type2.stack import with_deep_stack
from type2.streams import Stream

T = TypeVar("T")
Runs = Folded | DecisionTree

_TRACED_SIZE = 400_000
_MOST_LOOP_ERROR = 16  # Times that of the chain. Beyond it, the horizon is part of the objective.
_MOST_ENDING_ERROR = Q(5, 4)  # Times 2**-n. With more rounding, the floats themselves must serve.
_SAFETY = Q(5, 4)
_LOOP_ERROR = Q(33, 16)  # Times that of the chain, if the program is as accurate as it says.
_EDGES_PER_TOTAL = 4  # Folding charges at least so many for each run that it keeps apart.
_LONG_RUN = 256  # Letters. A shorter chain is cheap to fold again.
_CHALLENGE_LETTERS = 10_000
_FLOAT_SLACK = two_to(-20)  # Relative, and enough for single precision.


@takes_keywords("alphabet=[0, 1]")
def program(
    *, alphabet: Iterable[Any], bound: Any = None
) -> Callable[[Callable[..., Any]], Machine]:
    """Make a Machine of a pure ``f(w, n)`` that answers within ``2**-n`` of the value of ``w``.

    Args:
        alphabet: Its letters: a finite list of hashable values, or ``subsets(...)``.
        bound: ``(low, high)``, between which all its values lie. It is trusted, and serves where
            the program cannot be analysed. An answer outside it is an error.

    Returns:
        A decorator that turns the function into a Machine. Its answers are trusted: ``check`` tests
        them.

    Raises:
        InvalidInput: If the alphabet is empty, or is not given by name, or the bound is no pair.

    Example:
        >>> @type2.program(alphabet=[0, 1])
        ... def binary(w, n):
        ...     return sum(type2.Q(w[k], 2 ** (k + 1)) for k in range(n))
        >>> print(binary(type2.Stream.lasso([], [0, 1])))
        0.3333333333 ± 1e-10
    """
    return lambda function: Program(function, spelt_out(alphabet), bound)


class Program(Machine):
    runs_on_demand = True

    def __init__(
        self, function: Callable[..., Any], alphabet: Iterable[Any], bound: Any = None
    ) -> None:
        if not callable(function):
            raise InvalidInput(f"{brief(function)} is not callable. Give a function of (w, n).")
        super().__init__(alphabet, getattr(function, "__name__", type(function).__name__))
        self.function = function
        self.__doc__ = function.__doc__
        self.bound = None if bound is None else checked_pair(bound, "bound= is")
        self.value_range = self.bound
        self._recurses_deeply = False

    def depends_on(self) -> list[Any]:
        return [self.function, self.alphabet.letters]

    def approx_on_tape(self, tape: Tape, n: int, budget: Budget) -> mpq:
        return self._run(tape, n, halved=False)[0]

    def _run(self, tape: Tape, n: int, *, halved: bool) -> tuple[mpq, bool]:
        """The answer, and whether it was a Real.

        A Real has to be approximated in turn, so it and the program each get half of the error.
        """

        def answer_on(w: Stream[Any]) -> tuple[Any, bool]:
            answer = None if halved else self.function(w, n)
            if halved or isinstance(answer, Real):
                answer = self.function(w, n + 1)
            return (answer.approx(n + 1), True) if isinstance(answer, Real) else (answer, False)

        def call(w: Stream[Any]) -> tuple[Any, bool]:
            try:
                return self._with_room(lambda: answer_on(w))
            except BudgetExceeded:
                raise
            except Exception as error:
                raise raised(self.name, error, f"at n = {n}, {tape.where()}") from error

        try:
            answer, is_real = tape.run(call)
            with suppress(InvalidInput):
                value = Q(answer if is_number(answer) else None)
                self._require_within_bound(value, two_to(-n), tape.where)
                return value, is_real
            raise ProgramError(
                f"{self.name} returned {brief(answer)}, which is not a finite number, at n = {n}, "
                f"{tape.where()}. Return a rational, a float or a Real on every path."
            )
        except ProgramError as error:
            error.letters = tape.reads
            raise

    def _require_within_bound(self, answer: mpq, error: mpq, where: Callable[[], str]) -> None:
        if self.bound is not None and not self.bound[0] - error <= answer <= self.bound[1] + error:
            low, high = map(decimal_text, self.bound)
            raise AssumptionViolated(
                f"bound= of {self.name} is too narrow: it says [{low}, {high}], but the answer is "
                f"{decimal_text(answer)} {where()}. Widen it to hold every value."
            )

    def _with_room(self, work: Callable[[], T]) -> T:
        """``work()``, on a deep stack once the usual one has proved too small."""
        if not self._recurses_deeply:
            with suppress(RecursionError):
                return work()
            self._recurses_deeply = True
        return with_deep_stack(work)

    def challenge_assumptions(self, n: int, budget: Budget) -> None:
        """Most often a horizon is too short. Then letters just past it move the answer too far."""
        letters = self.alphabet.letters
        read = 0
        extremes = [letters[k] for k in dict.fromkeys([-1 % len(letters), 0, len(letters) // 2])]
        for early, late in product(extremes, repeat=2):
            if read > _CHALLENGE_LETTERS:
                return
            coarse = Tape(_overlaid({}, early), budget)
            fine = Tape(_overlaid(coarse.reads, late), budget)
            try:
                before = self.approx_on_tape(coarse, n - 1, budget)
                after = self.approx_on_tape(fine, n, budget)
            except ProgramError:  # Building its automaton reports the faults that matter.
                return
            read += len(coarse.reads) + len(fine.reads)
            if abs(after - before) > 3 * two_to(-n) + _FLOAT_SLACK * max(abs(before), abs(after)):
                raise AssumptionViolated(
                    f"{self.name} answers {decimal_text(before)} at n = {n - 1} and "
                    f"{decimal_text(after)} at n = {n}, {fine.where()}. Both cannot be within "
                    "2**-n of its value, so no bound would hold. Make it read further; type2.check "
                    "tests it."
                )

    def reader_at(self, n: int, budget: Budget) -> Reader:
        return self._sampled(n, budget)[0]

    def _sampled(self, n: int, budget: Budget) -> tuple[Reader, list[Sample], bool]:
        """The plain function; a few runs, which show most faults; and whether it gives Reals."""
        gives_reals = halved = False

        def reader(tape: Tape) -> mpq:
            nonlocal gives_reals
            answer, is_real = self._run(tape, n, halved=halved)
            gives_reals |= is_real
            return answer

        samples = sample_runs(reader, self.alphabet, budget)
        if halved := gives_reals:  # One call a run, then, and not two.
            samples = sample_runs(reader, self.alphabet, budget)
        return reader, samples, halved

    def depth_at(self, n: int, budget: Budget) -> int:
        def depth(runs: Runs) -> int:
            if isinstance(runs, Folded) and runs.ending.can_raise:
                self.approximant(runs, n)  # Only the ranges of its parts tell whether it does.
            return runs.depth

        return self.from_runs(n, budget, depth)

    def from_runs(
        self, n: int, budget: Budget, use: Callable[[Runs], T], *, takes_endings: bool = True
    ) -> T:
        """``use`` of all runs at precision n: folded if that works, and else as a decision tree."""
        sampled = self._sampled(n, budget)
        return self._with_room(lambda: self._fold_or_list(n, budget, use, takes_endings, *sampled))

    @rare_collection()
    def _fold_or_list(
        self,
        n: int,
        budget: Budget,
        use: Callable[[Runs], T],
        takes_endings: bool,
        reader: Reader,
        samples: list[Sample],
        halved: bool,
    ) -> T:
        outside = PurityMonitor(self.depends_on())
        spent = budget.spent
        budget.describe(
            f"folding {self.name} at n = {n}",
            "Use a larger epsilon, keep fewer values across reads",
        )
        folded = partial(
            Folded,
            self.function,
            n + halved,
            self.alphabet,
            takes_reals=halved,
            plain=reader,
            samples=samples,
            monitor=outside,
            bits=_bits(n, samples),
            budget=budget,
        )
        try:
            with suppress(UnusableEnding):
                return use(folded(takes_endings=takes_endings))
            budget.rewind(spent)
            return use(folded(takes_endings=False))
        except Unfoldable as obstacle:
            cause = f"it does not fold: {obstacle}"
            rewrite = obstacle.rewrite

        self._require_purity(reader, samples, outside, budget)
        shortest = min(len(sample.letters) for sample in samples)
        if shortest * math.log(len(self.alphabet)) > math.log(budget.max_size):
            raise BudgetExceeded(
                f"At n = {n}, {self.name} reads {shortest:,} letters or more, too many for a "
                f"decision tree under max_size={budget.max_size:,}, and {cause}. {rewrite}."
            )
        budget.rewind(spent)
        budget.describe(f"listing every run of {self.name} at n = {n}, since {cause}", rewrite)
        tree = DecisionTree(reader, self.alphabet, budget)
        self._require_purity(reader, tree.samples, outside, budget)
        tree.origin += f", since {cause}. {rewrite}"
        return use(tree)

    def _require_purity(
        self, reader: Reader, runs: list[Sample], outside: PurityMonitor, budget: Budget
    ) -> None:
        """A change outside may be a harmless memo or log, so then every run is tried again."""
        change = outside.change()
        if change and change.is_random:
            raise impure(f"it draws random numbers from {change.name}")
        for run in reversed(runs[:: 1 if change else REPLAY_ONE_IN]):
            require_repeatable(reader, run, self.alphabet, budget)

    def build_automaton(self, epsilon: mpq, budget: Budget) -> Automaton:
        first = bits_for(epsilon)
        if self._may_roll(first, budget):  # A loop errs by as much again, and so needs room.
            first = bits_for(epsilon / _LOOP_ERROR)
        # Where the least n leaves too little room for rounding, the next leaves half of epsilon.
        for n in range(first, first + 2):
            chain = self._simplest_at(n, budget)
            if chain.error <= chain.error_allowed(epsilon):
                if chain.ending.is_linear:
                    self._require_within_bounds(chain.parts[0])
                return self._automaton_of(chain, epsilon, budget)
        raise BudgetExceeded(
            f"Rounding in {self.name}'s floats may move its answer by "
            f"{decimal_text(chain.error - two_to(-n), digits=2)}, too much for an error of "
            f"{decimal_text(epsilon)}. Use exact numbers such as type2.Q, or a larger epsilon."
        )

    def _automaton_of(self, chain: Approximant, epsilon: mpq, budget: Budget) -> Automaton:
        """Where the grid for an ending is too large, its totals may yet have few values."""
        best = self._in_a_loop(chain, epsilon, budget)
        budget.describe(f"building the automaton of {self.name}")
        spent = budget.spent
        try:
            return best.automaton(epsilon, budget)
        except BudgetExceeded:
            budget.rewind(spent)
            if not chain.has_few_totals(budget.max_size // _EDGES_PER_TOTAL):
                raise
            with suppress(BudgetExceeded):
                use = partial(self.approximant, n=best.n)
                [exact] = self.from_runs(best.n, budget, use, takes_endings=False).parts
                if exact.error <= epsilon:
                    self._require_within_bounds(exact)
                    return exact
            raise

    def _may_roll(self, n: int, budget: Budget) -> bool:
        """Whether it reads far, and a little further for each bit, as a discounted sum does."""

        def length(n: int) -> int:
            tape = Tape(_overlaid({}, self.alphabet.letters[0]), budget)
            self.approx_on_tape(tape, n, budget)
            return len(tape.reads)

        here = length(n)
        with suppress(BudgetExceeded):
            return here >= _LONG_RUN and here < length(n + 2) <= 1.5 * here
        return False

    def _require_within_bounds(self, automaton: Automaton) -> None:
        for extreme in automaton.bounds():
            self._require_within_bound(extreme, 2 * automaton.error, lambda: "on some stream")

    def _in_a_loop(self, chain: Approximant, epsilon: mpq, budget: Budget) -> Approximant:
        """The chain with time rolled into a loop, if that can be done within ``epsilon``."""
        allowed = chain.error_allowed(epsilon)
        loop = chain.rolled()
        # In a trial, the grid for an ending is too likely to fail to be worth a second fold.
        may_refold = chain.ending.is_linear or not isinstance(budget, Trial)
        if may_refold and loop and allowed < loop.error <= _MOST_LOOP_ERROR * chain.error:
            # The loop goes on where the program stops, so the program must stop later.
            finer = chain.n + bits_for(allowed / loop.error / _SAFETY)
            with suppress(BudgetExceeded):
                budget.rewind()
                loop = self._simplest_at(finer, budget).rolled()
        return loop if loop is not None and loop.error <= loop.error_allowed(epsilon) else chain

    def _simplest_at(self, n: int, budget: Budget) -> Approximant:
        return self.from_runs(n, budget, partial(self.approximant, n=n)).simplified(budget)

    def approximant(self, runs: Runs, n: int) -> Approximant:
        """For use within ``from_runs``, which folds again if an ending proves unusable."""
        bits = _bits(n, runs.samples)
        ending = runs.ending if isinstance(runs, Folded) else Ending()
        parts = []
        for rows, error in runs.parts() if isinstance(runs, Folded) else [(runs.rows(), ZERO)]:
            least_rows, rounding = minimise(rows, self.alphabet.neutral, bits)
            automaton = Automaton(
                self.alphabet,
                least_rows,
                error=two_to(-n) + error + rounding,
                bits=bits,
                origin=f"{self.name} at n = {n}, {runs.origin}",
                assumptions=self.assumptions_at(n) + ending.assumptions,
            )
            parts.append(automaton)
        result = Approximant(n, ending, parts)
        if not ending.is_linear and result.error > _MOST_ENDING_ERROR * two_to(-n):
            raise UnusableEnding
        return result

    def assumptions_at(self, n: int) -> tuple[str, ...]:
        assumptions = [
            f"The program {self.name} is pure: its answer depends only on w and n.",
            f"Its answer at n = {n} is within 2**-{n} of the objective's value.",
        ]
        if self.bound is not None:
            low, high = map(decimal_text, self.bound)
            assumptions.append(f"Its values lie between {low} and {high}.")
        return tuple(assumptions)

    def on_demand(self, epsilon: mpq, budget: Budget) -> Any:
        """Its register automaton on a grid, or else its prefix tree."""
        from type2.folding.registers import register_automaton  # These load NumPy.
        from type2.unfolding.grids import Grid
        from type2.unfolding.guard import first_difference
        from type2.unfolding.prefixes import PrefixTree

        n = bits_for(epsilon)
        budget.describe(f"running {self.name} at n = {n}")
        reader, samples, gives_reals = budget.enforce(lambda: self._sampled(n, budget))
        outside = PurityMonitor(self.depends_on())
        common = self.name, self.alphabet, reader, two_to(-n), self.bound
        share = budget.for_seconds(0.75 * budget.seconds_left, _TRACED_SIZE)
        share.describe(f"tracing {self.name}", "Keep fewer values across reads")

        def on_a_grid() -> Grid:
            if gives_reals:
                raise Unfoldable("it returns a Real", "Return a float or a rational")
            automaton, assumptions, uses_arrays = register_automaton(
                self.function, n, self.alphabet, samples, outside, _bits(n, samples), share
            )
            grid = Grid(*common, self.assumptions_at(n) + assumptions, automaton, not uses_arrays)
            if run := first_difference(grid, samples, share):
                raise differs([self.alphabet.letters[run.letters[k]] for k in sorted(run.letters)])
            return grid

        try:
            return share.enforce(lambda: self._with_room(on_a_grid))
        except Unfoldable as error:
            obstacle = f"{error}. {error.rewrite}"
        except BudgetExceeded:
            obstacle = "following its runs takes too long. Keep fewer values across reads"
        budget.enforce(lambda: self._require_purity(reader, samples, outside, budget), TO_START)
        return PrefixTree(*common, self.assumptions_at(n), obstacle, budget)


def _bits(n: int, samples: Sequence[Sample]) -> int:
    """Rounding is relative, so large answers need more bits."""
    return working_bits(two_to(-n) / max(1, *(abs(sample.answer) for sample in samples)))


def _overlaid(cells: dict[int, Any], otherwise: Any) -> Callable[[int], Any]:
    return lambda k: cells.get(k, otherwise)
