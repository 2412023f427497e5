"""SPECTRL (Jothimurugan et al., 2019): tasks over a finite run, and how robustly it meets them."""

import functools
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import lark
from gmpy2 import mpq

from objectives.building import NEAREST_GAMMA, named_recurrence
from objectives.logic.syntax import Written, read_with
from type2 import InvalidInput, Machine, NotContinuous, ProgramError, Q
from type2.alphabets import Alphabet
from type2.errors import brief, raised
from type2.machines.over_names import over_names
from type2.name_sets import every_set
from type2.rationals import ONE, ZERO, is_number, natural
from type2.sizes import limits, to_raise
from type2.streams import spell_letter
from type2.text import unexpected

_GRAMMAR = r"""
    ?choice: sequence ("or" sequence)*
    ?sequence: ensuring (";" ensuring)*
    ?ensuring: task | ensuring "ensuring" any
    ?task: "achieve" any -> achieve | "(" choice ")"
    ?any: all ("|" all)*
    ?all: atom ("&" atom)*
    ?atom: NAME | "!" atom -> negation | "(" any ")" | TRUE -> true | FALSE -> false
    TRUE.1: /([Tt]rue|TRUE)\b/
    FALSE.1: /([Ff]alse|FALSE)\b/
    NAME: /[^\W\d]\w*/
    %ignore /\s+/
    %ignore /#[^\n]*/
"""
_EXAMPLE = 'Write it like "(achieve key; achieve door) ensuring !fire".'


def spectrl(
    task: Written,
    *,
    horizon: int | None,
    predicates: Mapping[str, Callable[[Any], Any]] | None = None,
    alphabet: Iterable[Any] | None = None,
) -> Machine:
    """1 if the first ``horizon`` letters meet the task, and otherwise 0.

    With ``predicates`` it is the robustness: ``achieve`` and ``or`` are maxima, ``ensuring`` and
    ``;`` minima, and ``!`` is minus.

    Args:
        task: The task as text, or the ``pathlib.Path`` of a file that holds it.
        horizon: How many letters count, or None for all.
        predicates: For each name, a function from a letter to a number.
        alphabet: The letters that the predicates take.

    Returns:
        An objective over ``alphabet``, or else over the sets of its names.

    Raises:
        InvalidInput: If the task is malformed, or only one of ``predicates`` and ``alphabet`` is
            given.
        NotContinuous: If ``horizon`` is None and no prefix settles the value.

    Example:
        >>> f = objectives.spectrl("(achieve key; achieve door) ensuring !fire", horizon=10)
        >>> print(f(type2.Stream.lasso(["key"], ["door"])).digits(3))
        1.000
    """
    if not isinstance(task, str | os.PathLike):
        raise InvalidInput(f"The task {brief(task)} is not text. {_EXAMPLE}")
    tree = read_with(_parse, task)
    names = sorted({str(name) for name in tree.scan_values(lambda token: token.type == "NAME")})
    if (predicates is None) != (alphabet is None):
        raise InvalidInput("predicates= and alphabet= go together. Give both, or neither.")
    name = f"spectrl({task})"
    make = functools.partial(_objective, name, tree, names, predicates, horizon)
    if alphabet is not None:
        return make(Alphabet(alphabet))
    return over_names(name, every_set(names, lambda: None), make)


def _objective(
    name: str, tree: Any, names: list[str], predicates: Any, horizon: Any, letters: Alphabet
) -> Machine:
    values = {letter: {x: _value(predicates, x, letter) for x in names} for letter in letters}
    # Beyond every value of a predicate, negated or not. A sequence too long for the run is worth
    # the floor.
    top = max((abs(value) for row in values.values() for value in row.values()), default=ONE)
    floor, ceiling = (ZERO, ONE) if predicates is None else (-top, top)
    monitor = _TaskMonitor(values, floor, ceiling)

    def make(steps: int | None) -> Machine:
        def step(state: tuple[Any, int, mpq], letter: Any) -> Any:
            registers, k, paid = state
            registers, value = monitor.step(tree, registers, ceiling if k == 0 else floor, letter)
            if steps is None:
                return value - paid, 1, (registers, 1, value)
            return value if k + 1 == steps else 0, k + 1 < steps, (registers, k + 1, paid)

        return named_recurrence(name, step, letters, (None, 0, ZERO), value_range=(floor, ceiling))

    if horizon is not None:
        return make(natural("horizon", horizon, least=1))
    try:
        (endless := make(None)).automaton(1)
    except NotContinuous as error:
        error.nearest = make(int(1 / (1 - NEAREST_GAMMA)))
        raise
    return endless


def _value(predicates: Any, name: str, letter: Any) -> mpq:
    if predicates is None:
        return Q(name in letter)
    if not isinstance(predicates, Mapping) or name not in predicates:
        raise InvalidInput(
            f"predicates= has no {brief(name)}. Give {{name: function of a letter}}."
        )
    try:
        value = predicates[name](letter)
    except Exception as error:
        raise raised(f"The predicate {name}", error, f"on {spell_letter(letter)}") from error
    if not is_number(value) or isinstance(value, bool):
        raise ProgramError(
            f"The predicate {name} gave {brief(value)}. Return a number that is above 0 where it "
            "holds, and below 0 where it does not."
        )
    return Q(value)


class _TaskMonitor:
    """For each point of the task, the best value of any way of having got there."""

    def __init__(self, values: dict[Any, dict[str, mpq]], floor: mpq, ceiling: mpq) -> None:
        self._values = values
        self._floor = floor
        self._ceiling = ceiling

    def step(
        self, task: Any, registers: Any, entry: mpq, letter: Any, cap: mpq | None = None
    ) -> tuple[Any, mpq]:
        """The registers after a letter, and the task's value if the run ends with it.

        ``entry`` is the value of beginning the task at this letter, and ``cap`` the least of the
        conditions being ensured.
        """
        cap = self._ceiling if cap is None else cap
        if task.data == "ensuring":
            inner, condition = task.children
            return self.step(
                inner, registers, entry, letter, min(cap, self._holds(condition, letter))
            )
        if task.data == "achieve":
            begun, achieved = registers or (self._floor, self._floor)
            begun = min(cap, max(begun, entry))
            here = min(begun, self._holds(task.children[0], letter))
            achieved = min(cap, max(achieved, here))
            return (begun, achieved), achieved
        before = registers or [(None, self._floor)] * len(task.children)
        # In a sequence, each part begins on the letter after the one with which the last ended.
        later = [value if task.data == "sequence" else entry for _, value in before[:-1]]
        after = tuple(
            self.step(part, own, start, letter, cap)
            for part, (own, _), start in zip(task.children, before, [entry, *later], strict=True)
        )
        return after, after[-1][1] if task.data == "sequence" else max(value for _, value in after)

    def _holds(self, condition: Any, letter: Any) -> mpq:
        if isinstance(condition, lark.Token):
            return self._values[letter][condition]
        if condition.data in ("true", "false"):
            return self._ceiling if condition.data == "true" else self._floor
        values = [self._holds(part, letter) for part in condition.children]
        if condition.data == "negation":
            return self._floor + self._ceiling - values[0]
        return max(values) if condition.data == "any" else min(values)


def _parse(task: str) -> Any:
    if len(task) > limits.formula_characters // 50:
        raise InvalidInput(
            f"The task has more than {limits.formula_characters // 50:,} characters, a fiftieth of "
            f"the limit for formulas. Shorten it. {to_raise('formula_characters')}"
        )
    try:
        tree = _parser().parse(task)
    except lark.UnexpectedInput as error:
        found = getattr(error, "token", None) or getattr(error, "char", "")
        cause = unexpected(found) if found else "it ends too soon"
        place = f"line {error.line}, column {error.column}"
        raise InvalidInput(f"In the task, {place}: {cause}. {_EXAMPLE}") from None
    level = [tree]
    for _ in range(min(limits.nesting, len(task))):
        level = [part for node in level for part in node.children if isinstance(part, lark.Tree)]
    if level:
        raise InvalidInput(
            f"The task is nested more than {limits.nesting} deep. Flatten it. {to_raise('nesting')}"
        )
    return tree


@functools.cache
def _parser() -> Any:
    return lark.Lark(_GRAMMAR, start="choice", parser="lalr", lexer="basic")
