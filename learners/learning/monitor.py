"""Watching over one run: its budgets, the history of its bounds, and their display."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from gmpy2 import RoundDown, RoundUp, mpq
from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from learners.options import RunLimits
from learners.results.certificate import CERTIFIED
from learners.results.result import Bounds, turned
from type2 import AssumptionViolated, InvalidInput
from type2.budget import TO_START, Budget
from type2.errors import brief, raised
from type2.rationals import decimal_text
from type2.watchdog import Alarm

Callback = Callable[[Bounds], object]

TIME_LIMIT_IN_THE_WAY = (
    "The environment's time limit keeps the bounds from closing: episodes are truncated while much "
    "is still unknown, and that says nothing of what would follow. Raise or remove the limit, as "
    "in gymnasium.make(id, max_episode_steps=-1), or use a larger epsilon."
)
_RESETS_PER_SAMPLE = 10
_FREE_RESETS = 10_000
_TRUNCATIONS_PER_PAIR = 30


class Monitor:
    def __init__(
        self,
        epsilon: mpq,
        limits: RunLimits,
        callback: Callback | None,
        resumable: bool,
        offset: mpq | None = None,
    ) -> None:
        """With an ``offset``, the user is shown that less the value that is made large."""
        if callback is not None and not callable(callback):
            raise InvalidInput(
                f"callback is {brief(callback)}. Give a function of the bounds so far."
            )
        self._epsilon = epsilon
        self._max_samples = sys.maxsize if limits.max_samples is None else limits.max_samples
        self._callback = callback
        self._offset = offset
        self._display: Progress | None = None
        self._go_on = " Go on with experience=result.experience." if resumable else ""
        self._remedy = (
            "Raise it, or go on with experience=result.experience." if resumable else "Raise it."
        )
        self.budget = Budget(limits.timeout)
        self.is_late = np.zeros(
            1, bool
        )  # Kernels read it as they sweep, and another thread sets it.
        self._alarm: Alarm | None = None
        self.samples = self._resets = 0
        self.history: list[Bounds] = []
        self.halted: str | None = None  # Why the run is to stop, if no budget is the cause.
        self.halted_by_callback = False
        self.on_interrupt: Callable[[], None] = lambda: None  # Cuts a long round short.

    @property
    def samples_left(self) -> int:
        return self._max_samples - self.samples

    @property
    def part_used(self) -> float:
        """Of the budget that is nearest its end."""
        timeout = self.budget.timeout
        of_time = 0 if timeout is None else 1 - self.budget.seconds_left / timeout
        return min(1, max(of_time, self.samples / max(1, self._max_samples)))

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

    def is_out_of_time(self) -> bool:
        """Whether the clock, or the user, has ended the run."""
        return bool(self.halted) or self.budget.seconds_left <= 0

    def settle_for(self, epsilon: mpq) -> None:
        self._epsilon = epsilon

    def count(self, steps: int, resets: int) -> None:
        self.samples += steps
        self._resets += resets

    def halt(self, reason: str) -> None:
        self.halted = self.halted or reason

    def interrupt(self) -> None:
        self.halted = f"The run was interrupted.{self._go_on}"
        self.on_interrupt()

    def restate(self, lower: mpq) -> None:
        """End on the lower bound of another policy, keeping the history monotone."""
        self.history = [bounds._replace(lower=min(bounds.lower, lower)) for bounds in self.history]

    def retract(self, lower: mpq, upper: mpq) -> None:
        """The bounds so far were unfounded, and these hold of any policy."""
        self.history = [Bounds(bounds.samples, lower, upper) for bounds in self.history]

    def record(self, lower: mpq, upper: mpq) -> None:
        if lower > upper:
            raise AssumptionViolated(
                "The lower bound has passed the upper one. Unless this is the chance delta, the "
                "steps depend on more than (state, action): learners.check_env can say on what."
            )
        if len(self.history) > 1 and self.history[-2][1:] == self.history[-1][1:] == (lower, upper):
            self.history.pop()  # Of a stretch with no change, keep the two ends.
        self.history.append(Bounds(self.samples, lower, upper))
        shown = self.history[-1] if self._offset is None else turned(self.history[-1], self._offset)
        self._call_back(shown)
        if self._display is not None:
            _, lower, upper = shown
            text = (
                f"{self.samples:,} steps   "
                f"[{decimal_text(lower, RoundDown, 4)}, {decimal_text(upper, RoundUp, 4)}]   "
                f"gap {decimal_text(upper - lower, RoundUp, 3)}, goal {decimal_text(self._epsilon)}"
            )
            self._display.update(self._display.task_ids[0], description=text)

    def _call_back(self, bounds: Bounds) -> None:
        try:
            answer = self._callback and not self.halted and self._callback(bounds)
        except Exception as error:
            raise raised("callback=", error, f"after {self.samples:,} steps") from error
        # Only a truth value counts, since `write` and the like return something too.
        if isinstance(answer, bool | np.bool_) and answer:
            self.halt(f"The callback stopped the run.{self._go_on}")
            self.halted_by_callback = True

    def reason_to_stop(self, gap: mpq) -> str | None:
        return CERTIFIED if gap <= self._epsilon else self.reason_to_give_up()

    def reason_to_give_up(self) -> str | None:
        if self.halted:
            return self.halted
        # A reset is no sample, but where only the start is in doubt it is all that is drawn.
        most_resets = _RESETS_PER_SAMPLE * self._max_samples + _FREE_RESETS
        if self.samples_left <= 0 or self._resets > most_resets:
            return f"The budget max_samples={self._max_samples:,} ran out. {self._remedy}"
        if self.budget.seconds_left <= 0:
            return f"The budget timeout={self.budget.timeout:g} s ran out. {self._remedy}"
        return None

    @contextmanager
    def keeping_time(self) -> Iterator[None]:
        try:
            self.set_alarm()
            yield
        finally:
            self._cancel_alarm()

    def set_alarm(self) -> None:
        """For when the timeout is well past, but not at once."""
        self._cancel_alarm()
        self.is_late[0] = False
        if self.budget.timeout is not None:
            seconds = self.budget.overtime(TO_START).seconds_left
            self._alarm = Alarm(seconds, lambda: self.is_late.fill(True))
            self._alarm.start()

    def _cancel_alarm(self) -> None:
        if self._alarm is not None:
            self._alarm.cancel()

    @contextmanager
    def displayed(self, wanted: bool | None) -> Iterator[None]:
        """Show progress on standard error; unless told, only if that is a terminal."""
        if not (sys.stderr.isatty() if wanted is None else wanted):
            yield
            return
        console = Console(stderr=True)
        columns = (
            SpinnerColumn("line" if console.options.ascii_only else "dots"),
            TextColumn("{task.description}", markup=False),
            TimeElapsedColumn(),
        )
        display = Progress(
            *columns, console=console, transient=console.is_terminal, redirect_stdout=False
        )
        with display as self._display:
            display.add_task("preparing", total=None)
            yield


class TimeLimitWatch:
    """Compares the gap each time the steps have tripled. A wrong verdict costs only tightness."""

    def __init__(self) -> None:
        self._steps = self._episodes = self._truncations = 0
        self._gap = float("inf")

    def add(self, episodes: int, truncations: int) -> None:
        self._episodes += episodes
        self._truncations += truncations

    def is_in_the_way(self, steps: int, gap: float, pairs_tried: int) -> bool:
        if steps < 3 * self._steps:
            return False
        verdict = (
            gap > 0.9 * self._gap  # Sampling alone would have cut it by over 40%.
            and self._truncations > _TRUNCATIONS_PER_PAIR * max(pairs_tried, 10)
            and self._truncations > self._episodes / 8
        )
        self._steps = steps
        self._gap = gap
        self._episodes = self._truncations = 0
        return verdict
