"""What becomes of a run that a signal or an error cuts short."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from learners.compiling import compiler
from learners.learning.monitor import Monitor
from learners.learning.samplers import Sampler
from learners.results.checkpoints import Checkpoints
from learners.results.experience import Experience
from type2 import AssumptionViolated, Error
from type2.errors import counted

IN_THE_ERROR = "error.experience"
_TERMINATED = 128 + signal.SIGTERM  # The exit status that a shell gives such a process.

_IF_INDEPENDENT = (
    "Going on from there assumes that no step was lost for how it turned out, so if the fault "
    "comes with certain outcomes, mend it first."
)
_IF_UNAFFECTED = "Go on from there only if the fault does not lie in the steps themselves."
_DISCREDITED = "No bound may rest on those steps, so begin anew."


@contextmanager
def stopping_on_signals(monitor: Monitor, sampler: Sampler) -> Iterator[None]:
    """Ctrl-C ends the run after the step under way. A second one raises, and so does SIGTERM."""
    process = os.getpid()

    def interrupt(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if compiler.is_at_work:  # There is no result without the kernels.
            raise KeyboardInterrupt
        if not sampler.has_new_counts:
            compiler.is_cancelled = True
            undo.callback(setattr, compiler, "is_cancelled", False)
        monitor.interrupt()

    def terminate(*_: object) -> None:
        if os.getpid() != process:  # A forked worker has inherited this handler.
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.raise_signal(signal.SIGTERM)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # A second must not cut the saving short.
        monitor.interrupt()  # In case the user's code swallows the exception.
        raise SystemExit(_TERMINATED)

    with (
        ExitStack() as undo,
        _handling(signal.SIGINT, signal.default_int_handler, interrupt),
        _handling(signal.SIGTERM, signal.SIG_DFL, terminate),
    ):
        yield


@contextmanager
def _handling(number: int, usual: Any, handler: Callable[..., None]) -> Iterator[None]:
    """A handler of the user's own is left in place."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(number) is not usual:
        yield
        return
    signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, usual)


@contextmanager
def keeping_experience(sampler: Sampler, checkpoints: Checkpoints | None) -> Iterator[None]:
    """Whatever is raised carries the steps so far, and the checkpoint gets them too."""
    try:
        yield
    except BaseException as error:
        with suppress(Exception):  # A broken environment may have no fingerprint to give.
            _hand_over(error, sampler, checkpoints)
        raise


def _hand_over(error: Any, sampler: Sampler, checkpoints: Checkpoints | None) -> None:
    has_begun = sampler.has_new_counts or isinstance(error, Exception)
    if has_begun:  # An evaluation may have lost returns, and more likely those of some episodes.
        sampler.progress = None
    experience = Experience(sampler.record_after_error())
    error.experience = experience
    if not has_begun or not experience.samples:
        return
    places = IN_THE_ERROR
    advice = _IF_UNAFFECTED if isinstance(error, AssumptionViolated) else _IF_INDEPENDENT
    if isinstance(error, AssumptionViolated) and error.discredits_steps:
        advice = _DISCREDITED
    elif checkpoints:
        with suppress(Error):
            checkpoints.save(experience.record)
            places += f" and in {checkpoints.path}"
    note = f"The experience of {counted(experience.samples, 'step')} is in {places}. {advice}"
    if isinstance(error, Error):
        error.args = (f"{error} {note}",)
    else:
        error.add_note(note)
