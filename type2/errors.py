"""Every error that the three packages raise."""

import reprlib
from collections.abc import Callable
from typing import Any


class Error(Exception):
    """The base of all errors. Each message names the cause and the remedy.

    Attributes:
        experience: If the error ended a run of ``learn``, the steps until then. Otherwise None.

    Example:
        >>> try:
        ...     type2.Q("half")
        ... except type2.Error as error:
        ...     print(error)
        'half' is not a finite number. Write it like 0.9 or 9/10.
    """

    experience: Any = None


class InvalidInput(Error, ValueError):
    """An argument, a letter or a file is not acceptable.

    Example:
        >>> type2.Stream.lasso([1], [])
        Traceback (most recent call last):
        type2.errors.InvalidInput: A lasso's cycle is empty. Give it at least one letter to repeat.
    """


class BudgetExceeded(Error):
    """Time, size or precision ran out before there was an answer.

    Attributes:
        fitting_epsilon: Where known, an error at which the automaton would have fitted.

    Example:
        >>> objectives.finite_horizon_reward(horizon=1000).automaton(0.1, max_size=100)
        Traceback (most recent call last):
        type2.errors.BudgetExceeded: The budget max_size=100 ran out while listing the states ...
    """

    fitting_epsilon: Any = None
    is_timeout = False


class ProgramError(Error):
    """The user's code raised (see ``__cause__``), or gave an answer that it may not give.

    Attributes:
        letters: Where known, what the program had read, by cell.

    Example:
        >>> broken = type2.program(alphabet=[0, 1])(lambda w, n: 1 / w[0])
        >>> broken.approx(type2.Stream.lasso([], [0]), 5)
        Traceback (most recent call last):
        type2.errors.ProgramError: <lambda> raised ZeroDivisionError (division by zero) at n = ...
    """

    letters: dict[int, Any] | None = None
    shows_impurity = False


class Undecidable(Error, TypeError):
    """The question cannot be answered from finitely many approximations.

    Example:
        >>> type2.sqrt(2) ** 2 == 2
        Traceback (most recent call last):
        type2.errors.Undecidable: Whether two reals are equal, or one is 0, cannot be decided. ...
    """


class AssumptionViolated(Error):
    """There is evidence against an assumption that the bounds would rest on.

    Example:
        >>> @type2.recurrence(alphabet=[0, 1], start=0, bound=(0, 1))
        ... def total(steps, reward):
        ...     return reward, 0.9, steps + 1
        >>> total.automaton(0.01)
        Traceback (most recent call last):
        type2.errors.AssumptionViolated: bound= of total is too narrow: it says [0, 1] in state ...
    """

    discredits_steps = False  # Whether the counts so far are wrong, in a way that they do not show.


def discrediting(message: str) -> AssumptionViolated:
    error = AssumptionViolated(message)
    error.discredits_steps = True
    return error


class NotContinuous(Error):
    r"""No prefix settles the objective's value.

    Args:
        message: The cause and the remedy.
        families: For each k, a pair of streams that share k letters. Their values stay apart
            however large k is.
        nearest: A learnable objective that is close to it, or None.

    Attributes:
        streams: One of those pairs.

    Example:
        >>> try:
        ...     objectives.eventually("goal")
        ... except type2.NotContinuous as error:
        ...     print(*error.families(2), sep="\n")
        Stream.lasso([], [{}])
        Stream.lasso([{}, {}], [{'goal'}])
    """

    def __init__(
        self, message: str, families: Callable[[int], tuple[Any, Any]], nearest: Any = None
    ) -> None:
        super().__init__(message)
        self.families = families
        self.streams = families(3)
        self.nearest = nearest


TOO_DEEP = (
    "Its calls nest deeper than the stack allows. Check that the recursion ends on every stream; "
    "if it does, write it as a loop or as a @type2.recurrence."
)
_LONGEST = 160


class _Short(reprlib.Repr):
    def repr_int(self, x: int, level: int) -> str:
        if x.bit_length() > 2000:  # Python may refuse to write more than 640 digits.
            return f"<{'a negative' if x < 0 else 'an'} integer of {x.bit_length():,} bits>"
        return super().repr_int(x, level)


_SHORT = _Short()
_SHORT.maxstring = _SHORT.maxother = 80


def brief(value: object) -> str:
    """``value`` as it should appear in a message: escaped, and never long."""
    return excerpt(_SHORT.repr(value).replace("\n", " "))


def excerpt(text: str) -> str:
    """Like ``brief``, for text that is shown without quotes."""
    if len(text) > _LONGEST:
        text = f"{text[: _LONGEST - 43]}...{text[-40:]}"
    return printable(text)


def printable(text: str) -> str:
    """With escapes for whatever would steer a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def plain(value: object) -> str:
    """Like ``brief``, for a number, which is shown as it was written: 9/10, not mpq(9,10)."""
    try:
        return excerpt(str(value))
    except ValueError:  # Too many digits.
        return brief(value)


def counted(number: int, noun: str) -> str:
    """Such as "1 state" or "2,000 memories"."""
    plural = f"{noun[:-1]}ies" if noun.endswith("y") else f"{noun}s"
    return f"{number:,} {noun if number == 1 else plural}"


def raised(who: str, error: BaseException, where: str) -> ProgramError:
    """The error to raise ``from`` an exception of the user's code."""
    if isinstance(error, RecursionError):
        return ProgramError(f"{who} raised RecursionError {where}. {TOO_DEEP}")
    return ProgramError(
        f"{who} raised {type(error).__name__} ({error}) {where}. Correct it for this input."
    )
