"""A program as a register automaton.

One that never branches on a letter is run once, with every letter unknown. Any other is folded as
usual, but what it does with its totals is recorded, and a test on one keeps both branches. If
that would have to remember letters, its runs are joined into one instead.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, partial
from typing import Any, NamedTuple

from gmpy2 import mpq

from type2.alphabets import Alphabet
from type2.budget import Budget
from type2.errors import Error, InvalidInput
from type2.folding.merge.explore import GraphBuilder
from type2.folding.merge.graph import in_order
from type2.folding.merge.segments import Copy, Cutoff
from type2.folding.run.affine import FLOAT_SIZES, Affine, Symbolic, is_inexact
from type2.folding.run.interpreter import Interpreter
from type2.folding.run.lazy import View
from type2.folding.run.settings import own_settings
from type2.folding.run.stand_ins import LetterFunction
from type2.folding.signals import Refuted, Signal, Speculation, Unfoldable
from type2.folding.trace.arrays import are_vectors
from type2.folding.trace.controls import Answers, PausedControls, whole_stream_controls
from type2.folding.trace.joins import JoinedRuns
from type2.folding.trace.numbers import PYTHON_KINDS, SMALL_INTEGERS
from type2.folding.trace.trace import Trace, numpy_acts_on_errors
from type2.purity import PurityMonitor
from type2.rationals import Q, is_number
from type2.reading.samples import Sample
from type2.registers.automaton import RegisterAutomaton
from type2.registers.reduction import MOST_REGISTERS, TooManyRegisters, TracedControl, reduced

_MOST_STEPS = 2_000_000
_STEPS_BETWEEN_LETTERS = 100_000
_PLAIN_LETTERS = {bool, int, float, Fraction, mpq, str, frozenset}
_MOST_LETTERS = 256  # For a trace of the whole stream.
_REAL_FLOATS = "No float that it computes from its totals overflows, or is NaN or complex."


class Traced(NamedTuple):
    automaton: RegisterAutomaton
    assumptions: tuple[str, ...]  # Beyond those of any program.
    uses_arrays: bool


def register_automaton(
    function: Callable[..., Any],
    n: int,
    alphabet: Alphabet,
    samples: Sequence[Sample],
    monitor: PurityMonitor,
    bits: int,
    budget: Budget,
) -> Traced:
    """The automaton of all runs at precision n, or Unfoldable."""
    if numpy_acts_on_errors():
        raise Unfoldable("NumPy is set to act on errors in floats", "Leave np.seterr as it is")
    sampled = max(max(sample.letters, default=0) for sample in samples)
    cutoff = Cutoff(min(2 * sampled + 16, budget.max_depth), _STEPS_BETWEEN_LETTERS)
    whole_stream = _WholeStream(function, n, alphabet, monitor, budget)
    obstacle = None
    try:
        return whole_stream.in_one_run()
    except Unfoldable as error:
        obstacle = error
    except _Branches:
        pass

    joined = cache(partial(whole_stream.in_joined_runs, cutoff))
    trace = Trace()
    builder = GraphBuilder(function, n, alphabet, monitor, 2 * bits, budget, trace)
    try:
        with trace.active():
            start = builder.explore(cutoff, takes_reals=False)
        paused = PausedControls(in_order(start), trace.numbers.table, budget)
        if paused.goes_far_back and (traced := joined()):
            return traced
        return _finished(paused.controls(len(alphabet)), trace, budget)
    except Unfoldable as error:
        budget.rewind()
        if traced := joined():
            return traced
        raise obstacle or error from None


class _Branches(Exception):
    """The program needs a letter itself, or does something else that only paused runs can."""


@dataclass
class _WholeStream:
    function: Any
    n: int
    alphabet: Alphabet
    monitor: PurityMonitor
    budget: Budget

    def in_one_run(self) -> Traced:
        def paths(trace: Trace, start: Copy) -> Answers:
            interpreter = trace.interpreter
            interpreter.letters.unread = trace.unread
            return trace.paths(lambda: _as_number(trace, interpreter.run(start(), _MOST_STEPS)))

        return self._traced(paths, set(Speculation))

    def in_joined_runs(self, cutoff: Cutoff) -> Traced | None:
        def paths(trace: Trace, start: Copy) -> Answers:
            runs = JoinedRuns(trace, self.monitor, self.alphabet.letters, cutoff)
            return [((), runs.answer(start, partial(_as_number, trace), self.budget))]

        with suppress(_Branches, Unfoldable):
            return self._traced(paths, set())
        return None

    def _traced(self, paths: Callable[[Trace, Copy], Answers], refuted: set[Speculation]) -> Traced:
        letters = tuple(self.alphabet.letters)
        are_plain = set(map(type, letters)) <= _PLAIN_LETTERS or are_vectors(letters)
        if len(letters) > _MOST_LETTERS or not are_plain:
            raise _Branches
        trace = Trace(letters)
        interpreter = Interpreter(self.monitor, refuted)
        trace.interpreter = interpreter
        start = partial(interpreter.start, self.function, View(interpreter.letters), self.n)
        outer = FLOAT_SIZES.set({})
        try:
            with own_settings(), trace.active():
                found = paths(trace, start)
        except (Signal, Exception) as error:
            if isinstance(error, Refuted) and error.speculation not in refuted:
                return self._traced(paths, refuted | {error.speculation})
            if isinstance(error, Error) and not isinstance(error, InvalidInput):
                raise
            raise _Branches from error
        finally:
            FLOAT_SIZES.reset(outer)
        if self.monitor.change():
            raise _Branches
        controls = whole_stream_controls(found, trace.numbers, len(letters))
        return _finished(controls, trace, self.budget)


def _as_number(trace: Trace, answer: Any) -> Affine:
    if type(answer) is LetterFunction:
        answer = trace.apply(Q, answer)
    if not isinstance(answer, Symbolic):
        return Affine.of(Q(answer if is_number(answer) else None))
    number = trace.numbers.number(answer)
    is_float = is_inexact(PYTHON_KINDS.get(number.kind, number.kind))
    return number.rounded(mpq) if is_float else number


def _finished(controls: list[TracedControl], trace: Trace, budget: Budget) -> Traced:
    places = "; ".join(list(filter(None, trace.places))[:3])
    try:
        states = reduced(controls, trace.numbers.table, budget)
    except TooManyRegisters:
        raise Unfoldable(
            f"it needs more than {MOST_REGISTERS} totals at once",
            "Go through the letters once, keeping a few running totals",
            places or None,
        ) from None
    automaton = RegisterAutomaton(states, f"the totals that are not merely added up ({places})")
    assumptions = [_REAL_FLOATS]
    if trace.numbers.uses_numpy_integers:
        assumptions.append(SMALL_INTEGERS)
    return Traced(automaton, tuple(assumptions), trace.uses_arrays)
