"""The course of one run: its budgets, the history of its bounds, and their display."""

import math
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from gmpy2 import RoundDown, RoundUp, mpq
from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from learners.results.result import CERTIFIED, Bounds
from type2 import AssumptionViolated
from type2.budget import Budget
from type2.errors import raised
from type2.rationals import decimal_text

Callback = Callable[[Bounds], object]

_RESETS_PER_SAMPLE, _FREE_RESETS = 10, 10_000
_ROUNDING = 2.0**-30


class Risks(NamedTuple):
    """The four parts of delta, each as the logarithm of one over it."""

    ball: float
    upper: float
    alike: float
    trials: float


_PERCENTAGES = Risks(3, 50, 25, 22)


class Run:
    def __init__(
        self,
        epsilon: mpq,
        delta: mpq,
        max_samples: int | None,
        budget: Budget,
        callback: Callback | None = None,
    ) -> None:
        self.epsilon, self.delta, self.budget = epsilon, delta, budget
        self._max_samples = sys.maxsize if max_samples is None else max_samples
        self.samples = self._resets = 0
        self.risks = Risks(*(self.risk(100) - math.log(part) for part in _PERCENTAGES))
        self.history: list[Bounds] = []
        self._display: Progress | None = None
        self._callback, self.to_go_on = callback, " Go on with experience=result.experience."
        self.halted: str | None = None  # Why the run is to stop, if no budget is the cause.
        self.called_off = False  # Whether the callback stopped it, perhaps for its lower bound.

    @property
    def samples_left(self) -> int:
        return self._max_samples - self.samples

    @property
    def draws(self) -> int:
        return self.samples + self._resets

    @property
    def notes(self) -> tuple[str, ...]:
        if self._resets <= self.samples + _FREE_RESETS:
            return ()
        return (
            f"It also took {self._resets:,} resets to learn where episodes begin. If you know the "
            "number of start states, give max_starts=.",
        )

    def risk(self, shares: int) -> float:
        """``log(shares / delta)``, for one of so many equal shares of delta."""
        numerator, denominator = int(self.delta.numerator), int(self.delta.denominator)
        return math.log(shares * denominator) * (1 + _ROUNDING) - math.log(numerator) + _ROUNDING

    def count(self, steps: int, resets: int) -> None:
        self.samples += steps
        self._resets += resets

    def restate(self, lower: mpq) -> None:
        """End on the lower bound of another policy, keeping the history monotone."""
        self.history = [bounds._replace(lower=min(bounds.lower, lower)) for bounds in self.history]

    def record(self, lower: mpq, upper: mpq) -> None:
        if lower > upper:
            raise AssumptionViolated(
                "The lower bound has passed the upper one. Unless this is the chance delta, the "
                "steps depend on more than (state, action): learners.check_env can say on what."
            )
        if len(self.history) > 1 and self.history[-2][1:] == self.history[-1][1:] == (lower, upper):
            self.history.pop()  # Of a stretch with no change, keep the two ends.
        self.history.append(Bounds(self.samples, lower, upper))
        self._call_back()
        if self._display is not None:
            text = (
                f"{self.samples:,} steps   "
                f"[{decimal_text(lower, RoundDown, 4)}, {decimal_text(upper, RoundUp, 4)}]   "
                f"gap {decimal_text(upper - lower, RoundUp, 3)}, goal {decimal_text(self.epsilon)}"
            )
            self._display.update(self._display.task_ids[0], description=text)

    def _call_back(self) -> None:
        try:
            answer = self._callback and not self.halted and self._callback(self.history[-1])
        except Exception as error:
            raise raised("callback=", error, f"after {self.samples:,} steps") from error
        # Only a truth value counts, since `write` and the like return something too.
        if isinstance(answer, bool | np.bool_) and answer:
            self.halted, self.called_off = f"The callback stopped the run.{self.to_go_on}", True

    def reason_to_stop(self, gap: mpq | float) -> str | None:
        remedy = f"Raise it{self.to_go_on.replace(' Go', ', or go') or '.'}"
        if gap <= self.epsilon:
            return CERTIFIED
        if self.halted:
            return self.halted
        # A reset is no sample, but where only the start is in doubt it is all that is drawn.
        if (
            self.samples_left <= 0
            or self._resets > _RESETS_PER_SAMPLE * self._max_samples + _FREE_RESETS
        ):
            return f"The budget max_samples={self._max_samples:,} ran out. {remedy}"
        if self.budget.seconds_left <= 0:
            return f"The budget timeout={self.budget.timeout:g} s ran out. {remedy}"
        return None

    @contextmanager
    def interruptible(self, halt: Callable[[], None] = lambda: None) -> Iterator[None]:
        """Let Ctrl-C end the run at a point where all is consistent. A second one raises."""
        usual = signal.default_int_handler
        if (
            threading.current_thread() is not threading.main_thread()
            or signal.getsignal(signal.SIGINT) is not usual
        ):
            yield
            return

        def interrupt(*_: object) -> None:
            signal.signal(signal.SIGINT, usual)
            self.halted = f"The run was interrupted.{self.to_go_on}"
            halt()

        signal.signal(signal.SIGINT, interrupt)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, usual)

    @contextmanager
    def displayed(self, wanted: bool | None) -> Iterator[None]:
        """Show progress on standard error; unless told, only if that is a terminal."""
        if not (sys.stderr.isatty() if wanted is None else wanted):
            yield
            return
        columns = (
            SpinnerColumn(),
            TextColumn("{task.description}", markup=False),
            TimeElapsedColumn(),
        )
        console = Console(stderr=True)
        display = Progress(
            *columns, console=console, transient=console.is_terminal, redirect_stdout=False
        )
        with display as self._display:
            display.add_task("preparing", total=None)
            yield
