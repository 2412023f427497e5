"""LTLf, the logic of finite traces, and the restraining bolts of De Giacomo et al."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

from gmpy2 import mpq

from objectives.building import TRUTH_VALUES, discounted_by, named_recurrence
from objectives.logic.diagrams import FALSE, TRUE
from objectives.logic.letters import letters_of_formulas
from objectives.logic.normal_form import Formula
from objectives.logic.progression import Progression, too_deep
from objectives.logic.syntax import Syntax, Written, parse, title, without_discounts
from objectives.omega.structure import Letter
from type2 import InvalidInput, Machine
from type2.errors import brief
from type2.rationals import named, natural

_NEXT = ("strong", "weak")


def ltlf(formula: Written, *, horizon: int, plain_next: str | None = None) -> Machine:
    """1 if the first ``horizon`` letters satisfy ``formula``, and otherwise 0.

    Args:
        formula: The formula as text, or the ``pathlib.Path`` of a file that holds it.
        horizon: The length of the trace.
        plain_next: Whether a plain ``X`` is ``"strong"`` or ``"weak"``, where the formula does not
            show it.

    Returns:
        An objective over the sets of its names.

    Raises:
        InvalidInput: If the formula is malformed, or does not show what a plain ``X`` means.

    Example:
        >>> f = objectives.ltlf("F(a & last)", horizon=3)
        >>> print(f(type2.Stream.lasso([[], []], ["a"])).digits(3))
        1.000
    """
    monitor = _TraceAutomaton(formula, plain_next)
    steps = natural("horizon", horizon)

    def step(state: tuple[int, int], letter: Letter) -> Any:
        residue, left = state
        if not left:
            return monitor.accepts_empty, 0, state
        holds, residue = monitor.step(residue, letter)
        goes_on = left > 1 and residue not in (TRUE, FALSE)
        return holds if left == 1 else residue == TRUE, goes_on, (residue, left - 1)

    alphabet = letters_of_formulas(monitor.syntax)
    return named_recurrence(
        f"ltlf({title(formula)})", step, alphabet, (monitor.start, steps), value_range=TRUTH_VALUES
    )


def restraining_bolts(
    bolts: Mapping[str, Any], *, gamma: Any, plain_next: str | None = None
) -> Machine:
    """Each LTLf formula pays on every step at which the trace so far satisfies it.

    Args:
        bolts: ``{formula: reward}``.
        gamma: The discount, in [0, 1].
        plain_next: Whether a plain ``X`` is ``"strong"`` or ``"weak"``, where the formula does not
            show it.

    Returns:
        An objective over the sets of its names.

    Raises:
        InvalidInput: If there is no bolt, a formula is malformed, or ``gamma`` is out of range.
        NotContinuous: If ``gamma`` is 1 and no prefix settles the value.

    Example:
        >>> f = objectives.restraining_bolts({"F goal": 1}, gamma=0.5)
        >>> print(f(type2.Stream.lasso([[]], ["goal"])).digits(3))
        1.000
    """
    if not isinstance(bolts, Mapping) or not bolts:
        raise InvalidInput(f'{brief(bolts)} are no bolts. Give {{"F goal": 1, "G !fire": 0.1}}.')
    monitors = [_TraceAutomaton(formula, plain_next) for formula in bolts]
    rewards = [named(f"the reward of {formula}", reward) for formula, reward in bolts.items()]
    alphabet = letters_of_formulas(*(monitor.syntax for monitor in monitors))

    def make(gamma: mpq) -> Machine:
        def step(residues: tuple[int, ...], letter: Letter) -> Any:
            moves = [m.step(residue, letter) for m, residue in zip(monitors, residues, strict=True)]
            paid = sum(reward for reward, (holds, _) in zip(rewards, moves, strict=True) if holds)
            return paid, gamma, tuple(residue for _, residue in moves)

        start = tuple(monitor.start for monitor in monitors)
        value_range = None
        if gamma < 1:
            least = sum(min(0, reward) for reward in rewards)
            most = sum(max(0, reward) for reward in rewards)
            value_range = least / (1 - gamma), most / (1 - gamma)
        return named_recurrence(
            f"restraining_bolts({', '.join(map(title, bolts))})",
            step,
            alphabet,
            start,
            value_range=value_range,
        )

    return discounted_by(gamma, make)


class _TraceAutomaton:
    """A formula's deterministic automaton. A state is what a nonempty rest must satisfy."""

    def __init__(self, formula: Written, plain_next: str | None) -> None:
        self.syntax = syntax = _with_last(without_discounts(parse(formula)))
        self._progression = Progression(syntax.names, None, finite=True)
        normal = self._progression.formulas.read(syntax, strong_next=_is_strong(syntax, plain_next))
        self.start = self._progression.start(normal)
        self.accepts_empty = _holds_on_empty(normal)

    def step(self, residue: int, letter: Letter) -> tuple[bool, int]:
        """Whether a trace that ends with this letter is accepted, and the next state."""
        try:
            ending, going_on = self._progression.by_ending(self._progression.after(residue, letter))
        except RecursionError:
            raise too_deep("reading the formula") from None
        return ending == TRUE, going_on


def _with_last(syntax: Syntax) -> Syntax:
    if syntax.token == "last":
        return Syntax("last", syntax.token)
    return dataclasses.replace(syntax, operands=tuple(map(_with_last, syntax.operands)))


def _is_strong(syntax: Syntax, plain_next: str | None) -> bool:
    if plain_next is not None:
        if plain_next not in _NEXT:
            raise InvalidInput(f"plain_next is {brief(plain_next)}. Use one of {list(_NEXT)}.")
        return plain_next == "strong"
    parts = {part.operator: part for part in reversed(list(syntax.parts()))}
    if "X" in parts and ("STRONG_X" in parts) == ("WEAK_X" in parts):
        raise parts["X"].refusal(
            "is false at the end of a trace in LTLf2DFA and Syft, but true there in Spot. Write "
            'X[!] or WX, or give plain_next="strong" or "weak".'
        )
    return "WEAK_X" in parts


def _holds_on_empty(formula: Formula) -> bool:
    """No name holds there, nothing happens eventually or next, and everything holds always."""

    @functools.cache  # Each xor uses its operands twice.
    def holds(f: Formula) -> bool:
        if f.operator in ("and", "or"):
            return (all if f.operator == "and" else any)(map(holds, f.operands))
        return not f.detail if f.operator == "X" else f.operator in ("not", "R")

    return holds(formula)
