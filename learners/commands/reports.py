"""How ``plan`` and ``evaluate`` answer one objective, or each property of a file."""

import json
import math
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, NoReturn

import typer
from gmpy2 import mpq

from learners.results.certificate import CERTIFIED
from type2 import BudgetExceeded, Error
from type2.cli import ExitCode
from type2.properties import is_property

USUAL_EPSILON = mpq(1, 10**6)
_MOST_REFINEMENTS = 3
_MOST_STARTS = 10  # Whose bounds are printed.
_BY_GRAVITY = ExitCode.DONE, ExitCode.REFUTED, ExitCode.BUDGET_RAN_OUT, ExitCode.BAD_INPUT


class Reply(NamedTuple):
    text: str
    fields: dict[str, Any]
    code: ExitCode


def reply_to(found: Any) -> Reply:
    """``found`` is a result, an evaluation or a Pareto front."""
    if getattr(found, "feasible", True) is False:
        code = ExitCode.REFUTED
    elif getattr(found, "statement", None) is None:
        code = ExitCode.DONE if found.within_epsilon else ExitCode.BUDGET_RAN_OUT
    else:
        codes = {True: ExitCode.DONE, False: ExitCode.REFUTED, None: ExitCode.BUDGET_RAN_OUT}
        code = codes[found.holds]
    fields = found.to_dict()
    return Reply("\n".join([str(found), *_starts(fields.get("by_start", []))]), fields, code)


def gravest(*codes: ExitCode) -> ExitCode:
    return max(codes, key=_BY_GRAVITY.index)


def report(
    objectives: Mapping[str, Any],
    answer: Callable[[Any], Reply],
    as_json: bool,
    save: Callable[[], None] = lambda: None,
) -> NoReturn:
    """A property that is refused does not keep the others of its file from their answers.

    ``save`` runs before an answer is printed, and the answer is printed even if that fails.
    """
    if "" in objectives:
        text, fields, code = answer(objectives[""])
        try:
            save()
        finally:
            print(json.dumps(fields) if as_json else text)
        raise typer.Exit(code)
    entries: list[dict[str, Any]] = []
    code = ExitCode.DONE
    for name, f in objectives.items():
        if not as_json:
            print("\n" * bool(entries) + f"{name}: {f.name}", flush=True)
        try:
            text, fields, own = answer(f)
            try:
                save()
            finally:
                if not as_json:
                    print(text, flush=True)
        except Error as error:
            print(f"error: {error}", file=sys.stderr)
            fields = {"error": type(error).__name__, "message": str(error)}
            ran_out = isinstance(error, BudgetExceeded)
            own = ExitCode.BUDGET_RAN_OUT if ran_out else ExitCode.BAD_INPUT
        entries.append({"name": name, "property": f.name, **fields})
        code = gravest(code, own)
    if as_json:
        print(json.dumps({"properties": entries}))
    raise typer.Exit(code)


def within(epsilon: str | None, f: Any, solve: Callable[[Any], Any]) -> Any:
    """``solve(epsilon)``. By default a property's value gets six digits, as in a model checker."""
    found = solve(USUAL_EPSILON if epsilon is None else epsilon)
    if epsilon is not None or not is_property(f) or found.statement is not None:
        return found
    for _ in range(_MOST_REFINEMENTS):
        wanted = _relative_epsilon(found)
        if wanted is None or (found.within_epsilon and wanted >= found.epsilon):
            break
        if (restated := replace(found, epsilon=wanted, reason=CERTIFIED)).within_epsilon:
            return restated
        try:
            if not found.within_epsilon or not (closer := solve(wanted)).within_epsilon:
                break
        except BudgetExceeded:  # All tries share one timeout.
            break
        found = closer
    return found


def _relative_epsilon(found: Any) -> mpq | None:
    """A power of ten, at most a millionth of each value. None if a value may have either sign."""
    unsettled = [(lower, upper) for lower, upper in found.start_bounds if lower != upper]
    if not unsettled or any(a < 0 < b or math.inf in (-a, b) for a, b in unsettled):
        return None
    size = min(abs(end) for pair in unsettled for end in pair if end)
    power = mpq(10) ** (len(str(size.numerator)) - len(str(size.denominator)))
    return USUAL_EPSILON * (power if power <= size else power / 10)


def _starts(listed: list[dict[str, Any]]) -> list[str]:
    lines = [f"  {x['state']}: [{x['lower']}, {x['upper']}]" for x in listed[:_MOST_STARTS]]
    return lines + ["  --json lists them all."] * (len(listed) > _MOST_STARTS)
