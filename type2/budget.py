"""Limits on time and size, which hold even while the user's code runs."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

from type2.errors import BudgetExceeded, brief
from type2.rationals import natural, positive
from type2.watchdog import FOR_EVER, Watchdog
from type2.watchdog import Interrupt as Interrupt
from type2.watchdog import clock as clock

T = TypeVar("T")

TIMEOUT = 60
MAX_SIZE = 2_000_000
QUICK_SIZE = 30_000  # A program whose totals are tested outgrows this within a second.
_MOST_BITS = 2**22
# A call may overrun its timeout by a tenth and two seconds. These are parts of that allowance.
TO_START = 0.15  # Until then, what has an answer at any time goes on to get its first.
TO_FINISH = 0.35  # Until then, work without which there is no answer goes on.
TO_GIVE_UP = 0.65  # The rest is for freeing memory.
_LEAST_OVERTIME = 0.15  # Seconds, so that what is small gets done however late it is.

_enforced: ContextVar[tuple["Budget", ...]] = ContextVar("enforced", default=())


class Budget:
    """The time and the size that one call may use. ``Machine.build_automaton`` is given one.

    Args:
        timeout: Seconds from now, or None for no limit. Another Budget shares its clock.
        max_size: How many edges may be built, or letters read.

    Raises:
        InvalidInput: If a limit is not positive.

    Example:
        >>> type2.Budget(timeout=5, max_size=100).max_size
        100
    """

    def __init__(self, timeout: Any = TIMEOUT, max_size: Any = MAX_SIZE) -> None:
        self.timeout: float | None = None
        if isinstance(timeout, Budget):
            self.timeout = timeout.timeout
            self._deadline: float = timeout._deadline
            self._last_deadline: float = timeout._last_deadline  # That of the whole call.
        else:
            if timeout is not None:
                self.timeout = float(min(positive("timeout", timeout), FOR_EVER))
            self._deadline = self._last_deadline = clock.now() + (self.timeout or 0)
        self.max_size = natural("max_size", max_size, least=1)
        self.spent = 0
        self.task = "running the objective"
        self.remedy = "Check that the program halts on every stream"
        self.advice = ""
        self.fitting_epsilon: Any = None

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
            return FOR_EVER
        return self._deadline - clock.now()

    def share(self, part: float, max_size: int | None = None) -> "Budget":
        """A budget with nothing spent, and this part of the time that is left."""
        share = Budget(self, min(self.max_size, max_size or self.max_size))
        share._deadline = clock.now() + part * self.seconds_left
        return share

    def for_seconds(self, seconds: float, max_size: int | None = None) -> "Budget":
        """Likewise, with so many seconds; but not for longer than the call may take to finish."""
        if self.timeout is None:
            return Budget(max(seconds, _LEAST_OVERTIME), self.share(1, max_size).max_size)
        share = self.share(1, max_size)
        latest = self._last_deadline + TO_FINISH * self._allowance
        share._deadline = max(min(clock.now() + seconds, latest), clock.now() + _LEAST_OVERTIME)
        return share

    def overtime(self, part: float = TO_FINISH) -> "Budget":
        """One that ends this part of the allowance after the whole call's timeout."""
        late = self.share(1)
        late.describe(self.task, self.remedy)
        end = self._last_deadline + part * self._allowance
        late._deadline = max(end, clock.now() + _LEAST_OVERTIME)
        return late

    def is_overdue(self, part: float) -> bool:
        """Whether this part of the allowance has passed."""
        return bool(self.timeout) and clock.now() > self._last_deadline + part * self._allowance

    def less(self, seconds: float) -> "Budget":
        """As if it had begun so much earlier."""
        rest = self.share(1)
        rest._deadline -= seconds
        rest._last_deadline -= seconds
        return rest

    @property
    def _allowance(self) -> float:
        return (self.timeout or 0) / 10 + 2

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
        error.is_timeout = option == "timeout"
        return error

    def enforce(self, work: Callable[[], T], overtime: float | None = None) -> T:
        """``work()``, interrupted when time is up, even in a loop that never calls back.

        With ``overtime``, a part of the allowance, that is so long after the whole call's timeout.
        """
        if self.timeout is None:
            return work()
        watchdog = Watchdog((self if overtime is None else self.overtime(overtime)).seconds_left)
        outer = _enforced.get()
        try:
            try:
                _enforced.set((*outer, self))
                watchdog.start()
                answer = work()
            finally:
                watchdog.armed = False
                _enforced.set(outer)
                watchdog.finished.set()
                watchdog.join()
        except (watchdog.expired, Exception):
            if not watchdog.fired:
                raise
        if watchdog.fired:  # A bare `except` may have swallowed it, and spoilt the answer.
            raise self.exceeded("timeout", f"{self.timeout:g} s")
        return answer


def seconds_enforced() -> float:
    """What is left of the budgets that are being enforced, for a call that nothing can cut off."""
    return min((budget.seconds_left for budget in _enforced.get()), default=FOR_EVER)


def running(timeout: Any) -> Budget | None:
    """A ``timeout`` that starts now, however many budgets are then made from it."""
    return None if timeout is None else Budget(timeout)


class Trial(Budget):
    """Gives up at ``size``, and whatever it is allowed besides, within another budget's limits."""

    def __init__(self, whole: Budget, size: int) -> None:
        super().__init__(whole, min(whole.max_size, size))
        self._whole = whole

    @property
    def max_depth(self) -> int:
        return self._whole.max_depth

    @property
    def max_width(self) -> int:
        return min(self._whole.max_width, 3 * super().max_width)

    def allow(self, size: int) -> None:
        self.max_size = min(self._whole.max_size, self.max_size + size)
