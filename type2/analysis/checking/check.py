"""``check``: a verdict on any machine, by the way it was made."""

import dataclasses
from contextlib import suppress
from typing import Any

from type2.analysis.checking.programs import ProgramCheck
from type2.analysis.checking.report import Report, Verdict, Witness, discontinuity, unknown
from type2.budget import MAX_SIZE, TO_GIVE_UP, Budget
from type2.criteria import Criterion, Probability, with_sense
from type2.errors import BudgetExceeded, Error, NotContinuous
from type2.machines.composite import Composite
from type2.machines.computable import Computable
from type2.machines.machine import Machine, as_operand, require_machine
from type2.machines.program import Program
from type2.machines.recurrence import Recurrence
from type2.rationals import ONE, two_to

_WORST_FIRST = Verdict.REFUTED, Verdict.UNKNOWN, Verdict.CONSISTENT, Verdict.PROVED


def check(
    f: Machine | Criterion, *, precision: int = 8, timeout: Any = 10, max_size: int = MAX_SIZE
) -> Report:
    """Whether ``f`` computes an objective: ``Verdict`` has the four answers.

    Args:
        f: The objective. Of an ``objectives.probability``, the formula is checked.
        precision: The greatest n at which a program's answers are compared.
        timeout: Seconds allowed, or None for no limit.
        max_size: How many edges may be built, or letters read.

    Returns:
        A Report. If a budget runs out, its verdict is unknown.

    Raises:
        InvalidInput: If ``f`` is not an objective.

    Example:
        >>> too_short = type2.program(alphabet=[0, 1])(lambda w, n: sum(w[:n]))
        >>> print(type2.check(too_short).verdict)
        refuted
        >>> print(type2.check(objectives.reach(gamma=0.9)).verdict)
        proved
    """
    budget = Budget(timeout, max_size)
    precision = budget.bits("precision", precision)
    f, _ = with_sense(f)
    try:
        return budget.enforce(lambda: _check(f, precision, budget), TO_GIVE_UP)
    except BudgetExceeded as error:
        return unknown(str(error))


def _check(f: Any, precision: int, budget: Budget) -> Report:
    if isinstance(f, Probability):
        try:
            indicator = f.indicator(budget)
        except NotContinuous as error:
            return discontinuity(error)
        if indicator is None:
            return unknown("the automaton is not deterministic. Give its formula, or one that is.")
        f = indicator
    return _check_machine(require_machine(f), precision, budget)


def _check_machine(f: Machine, precision: int, budget: Budget) -> Report:
    moduli: dict[int, int] = {}
    report = _judge(as_operand(f), precision, budget, moduli, {})
    if report.verdict is Verdict.REFUTED:
        return report
    if report.verdict is not Verdict.UNKNOWN:
        with suppress(Error):  # A combination runs its parts beyond the precision checked.
            for n in range(len(moduli), precision + 1):
                budget.rewind()
                moduli[n] = budget.enforce(lambda: f.depth_at(n, budget))  # noqa: B023
    return dataclasses.replace(report, moduli=moduli)


def _judge(
    f: Computable,
    precision: int,
    budget: Budget,
    moduli: dict[int, int],
    done: dict[Computable, Report],
) -> Report:
    if isinstance(f, Program):
        return ProgramCheck(f, precision, budget, moduli).report()
    parts = []
    for operand in f.parts() if isinstance(f, Composite) else ():
        if operand not in done:
            done[operand] = _judge(as_operand(operand), precision, budget, {}, done)
        parts.append((operand, done[operand]))
    worst = min(parts, key=lambda part: _WORST_FIRST.index(part[1].verdict), default=None)
    inherited = worst and dataclasses.replace(
        worst[1], reason=f"in {worst[0].name}, {worst[1].reason}"
    )
    if inherited is not None and inherited.verdict in _WORST_FIRST[:2]:
        return inherited
    try:
        budget.rewind()
        own = budget.enforce(lambda: _by_construction(f, precision, budget))
    except BudgetExceeded as error:
        return unknown(str(error))
    except NotContinuous as error:
        return discontinuity(error)
    except Error as error:
        return _fault(error)
    if inherited is not None and inherited.verdict is Verdict.CONSISTENT:
        return inherited
    return own


def _by_construction(f: Computable, precision: int, budget: Budget) -> Report:
    if f.computability_proof:
        return Report(Verdict.PROVED, f.computability_proof)
    if isinstance(f, Composite):
        f.require_defined(precision, budget)
        if trusted := f.own_assumptions():
            return Report(Verdict.CONSISTENT, f"it is computable, given this: {trusted[0]}")
        return Report(
            Verdict.PROVED, f"{f.name} is a computable function of computable objectives."
        )
    automaton = f.checked_automaton(two_to(-precision), budget)
    if isinstance(f, Recurrence):
        doubt = f.doubt(budget)
    elif automaton.error or automaton.edges != f.checked_automaton(ONE, budget).edges:
        doubt = "its error is as it says"
    else:
        doubt = ""
    if doubt:
        return Report(
            Verdict.CONSISTENT,
            f"{f.name} has an automaton within 2**-{precision}, given that {doubt}.",
        )
    return Report(
        Verdict.PROVED,
        f"{f.name} has finitely many states, and discounts around every cycle that matters.",
    )


def _fault(error: Error) -> Report:
    word = tuple((getattr(error, "letters", None) or {}).values())
    witness = Witness(word[:-1], word[-1:], exception=error.__cause__ or error) if word else None
    return Report(Verdict.REFUTED, str(error), witness)
