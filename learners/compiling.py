"""While Numba compiles a kernel: say so, stop the budgets' clock, and let Ctrl-C through."""

import signal
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

from type2.budget import clock
from type2.collector import no_collection

_NOTICE = "type2 is compiling its loops, which takes some seconds and is not part of any timeout."
_CACHED = "Later runs reuse them."
_NOT_CACHED = "No folder can be written, so every run does this. Set NUMBA_CACHE_DIR to one."


class KernelCompiler:
    """Follows Numba's events, which it sends from one thread at a time."""

    def __init__(self) -> None:
        self.has_cache = True
        self.is_silent = False
        self.is_cancelled = False  # By a Ctrl-C that came between two kernels.
        self._depth = 0  # A kernel's callees are compiled within it.
        self._thread: threading.Thread | None = None
        self._undo = ExitStack()
        self._deferred: list[tuple[Callable[..., Any], int]] = []

    @property
    def is_at_work(self) -> bool:
        """In this thread."""
        return self._thread is threading.current_thread()

    def on_compile(self, event: Any) -> None:
        module = event.data["dispatcher"].py_func.__module__
        if not self._depth and not str(module).startswith("learners."):
            return  # The user's own function.
        self._depth += 1 if event.is_start else -1
        if event.is_start and self._depth == 1:
            self._begin()
        elif not self._depth:
            self._end()

    def on_pass(self, event: Any) -> None:
        if event.is_start and self.is_at_work:
            self._deliver_signals()
            if self.is_cancelled and self._thread is threading.main_thread():
                raise KeyboardInterrupt

    def _begin(self) -> None:
        self._thread = threading.current_thread()
        self._undo.enter_context(clock.stopped())
        self._undo.enter_context(no_collection())
        if self._thread is threading.main_thread():
            self._defer(signal.SIGINT)
            self._defer(signal.SIGTERM)
        if not self.is_silent:
            self.is_silent = True
            with suppress(OSError, ValueError):  # Standard error may be closed.
                print(_NOTICE, _CACHED if self.has_cache else _NOT_CACHED, file=sys.stderr)

    def _end(self) -> None:
        try:
            self._undo.close()
            self._deliver_signals()
        finally:
            self._thread = None

    def _defer(self, number: int) -> None:
        """Until the next pass. Within one, LLVM's callbacks would swallow what a handler raises."""
        handler = signal.getsignal(number)
        if not callable(handler):
            return

        def note(*_: object) -> None:
            self._deferred.append((handler, number))

        def restore() -> None:
            if signal.getsignal(number) is note:  # The handler may have chosen another.
                signal.signal(number, handler)

        signal.signal(number, note)
        self._undo.callback(restore)

    def _deliver_signals(self) -> None:
        deferred = self._deferred
        self._deferred = []
        for handler, number in deferred:
            handler(number, None)


compiler = KernelCompiler()
