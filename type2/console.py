"""Output that neither a closed pipe nor a narrow encoding can make fail."""

import errno
import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any

_READER_HAS_GONE = errno.EPIPE, errno.EINVAL  # Windows gives the second.


class _Forgiving:
    """A stream that discards what it is given, once nobody reads it."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._attempt(lambda: self._stream.write(text))
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, output: Callable[[], object]) -> None:
        try:
            output()
        except OSError as error:
            if error.errno not in _READER_HAS_GONE:
                raise
            with open(os.devnull, "wb") as nowhere:  # Python flushes once more as it exits.
                os.dup2(nowhere.fileno(), self._stream.fileno())


@contextmanager
def forgiving_output() -> Iterator[None]:
    """Characters that the console lacks are escaped."""
    output: Any = sys.stdout and _Forgiving(sys.stdout)
    errors: Any = sys.stderr and _Forgiving(sys.stderr)
    with redirect_stdout(output), redirect_stderr(errors):
        try:
            yield
        finally:
            print(end="", flush=True)


def print_file(text: str) -> None:
    """As UTF-8, which programs expect of HOA and Graphviz text: an escape would change a name."""
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(encoding="utf-8", errors="backslashreplace")
    print(text, end="")
