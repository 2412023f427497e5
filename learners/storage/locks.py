"""Keeping a second run from writing where one is at work."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from type2 import InvalidInput


@contextmanager
def sole_writer(path: Path, refusal: str) -> Iterator[None]:
    """The system holds the lock, so it ends with the process, however that ends."""
    import filelock  # It is slow to import.

    try:
        target = Path(os.path.realpath(path))
        target.parent.stat()  # The lock would make a folder that is missing.
        lock = filelock.FileLock(target.with_name(f".{target.name[:240]}.lock"), blocking=False)
        lock.acquire()
    except filelock.Timeout:
        raise InvalidInput(refusal) from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InvalidInput(f"Cannot write {path}: {cause}. Check the path and the disk.") from None
    try:
        yield
    finally:
        with suppress(OSError):  # While it is held, so that it cannot be another run's by then.
            os.unlink(lock.lock_file)
        lock.release()
