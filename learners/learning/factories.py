"""The environments that a factory makes, here and on workers. Each is closed after its run."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.util import Finalize
from typing import Any, NamedTuple

from learners.environments.environment import Environment, require_environment
from learners.environments.replay import innermost
from type2 import Error, InvalidInput
from type2.errors import brief, raised


class _Kept(NamedTuple):
    """A worker's environment, between two batches."""

    run_id: str
    env: Environment
    close: Callable[[], object]


_kept: dict[tuple[int, threading.Thread], _Kept] = {}  # A forked process must make its own.
_ended: set[str] = set()
_lock = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


@contextmanager
def made_by(factory: Any, executor: Any) -> Iterator[Environment]:
    """The environment of the process that calls ``learn``."""
    if not callable(getattr(executor, "submit", None)):
        raise InvalidInput(
            f"executor is {brief(executor)}. Give a concurrent.futures executor or a Dask client."
        )
    if not callable(factory):
        raise InvalidInput(
            f"Each worker needs its own environment. In place of {brief(factory)}, give a function "
            "with no arguments that makes the Simulator."
        )
    with ExitStack() as closing:
        env = _call(factory)
        closing.callback(_close, env)
        require_environment(env)
        again = _call(factory)
        is_shared = isinstance(again, Environment) and innermost(env) is innermost(again)
        if is_shared:  # Then it is the user's own.
            closing.pop_all()
        else:
            _close(again)
        require_environment(again)
        if is_shared and env.known_model is None:
            raise InvalidInput(
                "The factory gives the same Gymnasium environment each time, so workers would step "
                "on each other. Make the environment inside the function."
            )
        yield env


@contextmanager
def on_worker(run_id: str, factory: Callable[[], Environment]) -> Iterator[tuple[Any, bool]]:
    """This thread's environment for a run, and whether it is new. One that fails is not kept."""
    worker = os.getpid(), threading.current_thread()
    with _lock:
        kept = _kept.pop(worker, None)
    if kept and kept.run_id != run_id:
        kept.close()
    if is_new := kept is None or kept.run_id != run_id:
        env = factory()
        # Should the run's end never reach this worker, its own exit closes the environment.
        kept = _Kept(run_id, env, Finalize(None, _close, (env,), exitpriority=0))
    assert kept is not None
    is_kept = False
    try:
        yield kept.env, is_new
        with _lock:
            if is_kept := run_id not in _ended:
                _kept[worker] = kept
    finally:
        if not is_kept:
            kept.close()


def end_run(run_id: str) -> None:
    """Close the run's environments in this process. One that is in use closes after its batch."""
    with _lock:
        _ended.add(run_id)
        idle = [_kept.pop(worker) for worker in list(_kept) if _kept[worker].run_id == run_id]
    for kept in idle:
        kept.close()


def _call(factory: Callable[[], Any]) -> Any:
    try:
        return factory()
    except Error:
        raise
    except Exception as error:
        raise raised("The environment's factory", error, "when called with no arguments") from error


def _close(env: Any) -> None:
    with suppress(Exception):  # A failure here must hide neither the result nor another error.
        env.close()
