"""The clock that budgets read, and the thread that interrupts work when their time is up."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from type2.stack import UNWINDING_SECONDS, raise_in_thread

FOR_EVER = int(threading.TIMEOUT_MAX)
_REPEAT_SECONDS = 0.01
_WATCHED_SECONDS = 2.0  # The last ones before a deadline, of which loading takes none.
_LOADERS = "importlib._bootstrap", "numba.core.dispatcher"
_OWN_PACKAGES = "type2.", "objectives.", "learners."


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


class Watchdog(threading.Thread):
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
            self.finished.wait(min(max(left - _WATCHED_SECONDS, _REPEAT_SECONDS), FOR_EVER))
            if _is_loading(self._watched):
                self._deadline = max(self._deadline, clock.now() + min(left, _WATCHED_SECONDS))
        self._fire()

    def _fire(self) -> None:
        pause = UNWINDING_SECONDS
        while self.armed:  # Again and again: a bare `except` may swallow one.
            self.fired = True
            raise_in_thread(self._watched, self.expired)
            self.finished.wait(pause)
            pause = _REPEAT_SECONDS


class Alarm(Watchdog):
    """Calls ``ring`` instead, for work that must stop at a place of its own choosing."""

    def __init__(self, seconds: float, ring: Callable[[], object]) -> None:
        super().__init__(seconds)
        self._ring = ring

    def cancel(self) -> None:
        self.armed = False
        self.finished.set()
        self.join()

    def _fire(self) -> None:
        if self.armed:
            self._ring()


def _is_loading(thread: int) -> bool:
    """Whether this library is importing a module or loading a kernel, which must not be cut off."""
    frame = sys._current_frames().get(thread)
    inner = ""
    while frame is not None:
        module = str(frame.f_globals.get("__name__"))
        if inner.startswith(_LOADERS) and module.startswith(_OWN_PACKAGES):
            return True
        inner = module
        frame = frame.f_back
    return False
