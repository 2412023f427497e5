"""Limits on time and size, which hold even while the user's code runs."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from type2.errors import BudgetExceeded, brief
from type2.rationals import natural, positive
from type2.stack import UNWINDING_SECONDS, raise_in_thread

T = TypeVar("T")

TIMEOUT = 60
MAX_SIZE = 2_000_000
QUICK_SIZE = 30_000  # A program whose totals are tested outgrows this within a second.
_MOST_BITS = 2**22
_REPEAT_SECONDS = 0.01
_FOR_EVER = int(threading.TIMEOUT_MAX)


class Interrupt(BaseException):
    """Unwinds the user's code. It is no ``Exception``, so that their handlers let it pass."""


class Clock:
    """The seconds that budgets count: all but those spent compiling."""

    def __init__(self) -> None:
        # One tuple, since other threads read it: the seconds left out, and the time if stopped.
        self._state: tuple[float, float | None] = 0.0, None

    def now(self) -> float:
        left_out, stopped_at = self._state
        return time.monotonic() - left_out if stopped_at is None else stopped_at

    @contextmanager
    def stopped(self) -> Iterator[None]:
        """For one thread at a time."""
        stopped_at = self.now()
        self._state = 0.0, stopped_at
        try:
            yield
        finally:
            self._state = time.monotonic() - stopped_at, None


clock = Clock()


class Budget:
    """The time and the size that one call may use. ``Machine.build_automaton`` is given one.

    Args:
        timeout: Seconds from now, or None for no limit.
        max_size: How many edges may be built, or letters read.

    Raises:
        InvalidInput: If a limit is not positive.

    Example:
        >>> type2.Budget(timeout=5, max_size=100).max_size
        100
    """

    def __init__(self, timeout: Any = TIMEOUT, max_size: Any = MAX_SIZE) -> None:
        self.timeout = (
            None if timeout is None else float(min(positive("timeout", timeout), _FOR_EVER))
        )
        self.max_size = natural("max_size", max_size, least=1)
        self.spent = 0
        self.task = "running the objective"
        self.remedy = "Check that the program halts on every stream"
        self.advice = ""
        self.fitting_epsilon: Any = None
        self._deadline = clock.now() + (self.timeout or 0)

    @property
    def max_depth(self) -> int:
        """How far into a stream one run may read."""
        return max(100, self.max_size // 10)

    @property
    def max_width(self) -> int:
        """How many runs may differ at one letter before folding gives up."""
        return max(100, self.max_size // 200)

    @property
    def seconds_left(self) -> float:
        if self.timeout is None:
            return _FOR_EVER
        return self._deadline - clock.now()

    def share(self, part: float, max_size: int | None = None) -> "Budget":
        """A budget with nothing spent, and this part of the time that is left."""
        share = Budget(self.timeout, min(self.max_size, max_size or self.max_size))
        share._deadline = clock.now() + part * self.seconds_left
        return share

    def bits(self, name: str, value: Any) -> int:
        """A precision. No timeout stops GMP, which ends the process if memory runs out."""
        n = natural(name, value)
        most = max(_MOST_BITS, self.max_size)
        if n > most:
            raise BudgetExceeded(
                f"{name} is {brief(n)}, but at most {most:,} bits are allowed. Ask for fewer, or "
                f"raise max_size to {name}."
            )
        return n

    def describe(self, task: str | None = None, remedy: str | None = None) -> None:
        """Say what is being done and what would make it cheaper, for the message if it runs out."""
        if task is not None:
            self.task = task
        if remedy is not None:
            self.remedy = remedy

    def advise(self, sentence: str) -> None:
        """End that message with ``sentence``, whatever the task is by then."""
        self.advice = f" {sentence}"

    def suggest_epsilon(self, epsilon: Any) -> None:
        """Note an error at which the work has fitted, for ``BudgetExceeded.fitting_epsilon``."""
        self.fitting_epsilon = epsilon

    def spend(self, size: int = 1) -> None:
        """Count some work against ``max_size``.

        Args:
            size: How many edges were built, or letters read.

        Raises:
            BudgetExceeded: If the total is now above ``max_size``.

        Example:
            >>> type2.Budget(max_size=100).spend(101)
            Traceback (most recent call last):
            type2.errors.BudgetExceeded: The budget max_size=100 ran out while ...
        """
        self.spent += size
        if self.spent > self.max_size:
            raise self.exceeded("max_size", f"{self.max_size:,}")

    def charge(self, size: int) -> None:
        """Like ``spend``, for a caller that looks at ``is_overspent`` where it can stop."""
        self.spent += size

    def allow(self, size: int) -> None:
        """Note work that is no sign of an explosion. Only a ``Trial`` heeds it."""

    @property
    def is_overspent(self) -> bool:
        return self.spent > self.max_size

    def rewind(self, spent: int = 0) -> None:
        """Go back to an earlier value of ``spent``, since what was built after it is dropped."""
        self.spent = spent

    def require_time(self) -> None:
        """Raise if time is up. The user's code may have swallowed the interrupt."""
        if self.seconds_left <= 0:
            raise self.exceeded("timeout", f"{self.timeout:g} s")

    def exceeded(self, option: str, limit: str) -> BudgetExceeded:
        error = BudgetExceeded(
            f"The budget {option}={limit} ran out while {self.task}. "
            f"{self.remedy}, or raise {option}.{self.advice}"
        )
        error.fitting_epsilon = self.fitting_epsilon
        return error

    def enforce(self, work: Callable[[], T]) -> T:
        """``work()``, interrupted when time is up, even in a loop that never calls back."""
        if self.timeout is None:
            return work()
        watchdog = _Watchdog(self.seconds_left)
        try:
            try:
                watchdog.start()
                answer = work()
            finally:
                watchdog.armed = False
                watchdog.finished.set()
                watchdog.join()
        except (watchdog.expired, Exception):
            if not watchdog.fired:
                raise
        if watchdog.fired:  # A bare `except` may have swallowed it, and spoilt the answer.
            raise self.exceeded("timeout", f"{self.timeout:g} s")
        return answer


class Trial(Budget):
    """Gives up at ``size``, and whatever it is allowed besides, within another budget's limits."""

    def __init__(self, whole: Budget, size: int) -> None:
        super().__init__(whole.timeout, min(whole.max_size, size))
        self._whole = whole
        self._deadline = clock.now() + whole.seconds_left

    @property
    def max_depth(self) -> int:
        return self._whole.max_depth

    @property
    def max_width(self) -> int:
        return min(self._whole.max_width, 3 * super().max_width)

    def allow(self, size: int) -> None:
        self.max_size = min(self._whole.max_size, self.max_size + size)


class _Watchdog(threading.Thread):
    """Raises in the thread that made it. Signals would serve the main thread on Unix only."""

    def __init__(self, seconds: float) -> None:
        super().__init__(daemon=True)
        self.armed = True
        self.fired = False
        self.finished = threading.Event()
        # A class of its own, so that nested budgets each catch only their own expiry.
        self.expired: type[Interrupt] = type("Expired", (Interrupt,), {})
        self._deadline = clock.now() + max(seconds, _REPEAT_SECONDS)
        self._watched = threading.get_ident()

    def run(self) -> None:
        while self.armed and (left := self._deadline - clock.now()) > 0:
            self.finished.wait(min(max(left, _REPEAT_SECONDS), _FOR_EVER))
        pause = UNWINDING_SECONDS
        while self.armed:  # Again and again: a bare `except` may swallow one.
            self.fired = True
            raise_in_thread(self._watched, self.expired)
            self.finished.wait(pause)
            pause = _REPEAT_SECONDS
