"""Runs numbered cases of a target. Each must end in a result or in a readable type2.Error."""

import random
import signal
from contextlib import contextmanager

import type2

HANG_SECONDS = 20  # Of processor time, so that a busy machine is no hang.
LONGEST_MESSAGE = 1500


class Hang(BaseException):
    pass


@contextmanager
def no_hang(seconds):
    def expire(*_):
        raise Hang(f"no answer in {seconds} s")

    if not hasattr(signal, "setitimer"):
        yield
        return
    before = signal.signal(signal.SIGPROF, expire)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)


def accepts(target, case, path, seconds=HANG_SECONDS):
    """Whether the case gave a result. The target leaves its input in ``path``."""
    try:
        with no_hang(seconds):
            target(random.Random(case), path)
    except type2.ProgramError:
        raise  # No case brings code of its own, so this is our fault, blamed on the user.
    except type2.Error as error:
        message = str(error)
    else:
        return True
    assert len(message) <= LONGEST_MESSAGE, f"a long message: {message[:300]}"
    assert message.replace("\n", "").isprintable(), f"control characters: {message[:300]!r}"
    return False
