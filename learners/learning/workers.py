"""Who takes the steps: this thread, or the workers of an executor."""

from __future__ import annotations

import itertools
import os
import platform
import random
import threading
import time
import uuid
from asyncio import CancelledError
from collections.abc import Callable
from concurrent.futures import Future
from concurrent.futures import wait as wait_for
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

import numpy as np

from learners.compiling import compiler
from learners.environments.environment import Environment
from learners.environments.index import StateIndex
from learners.learning.factories import end_run, on_worker
from learners.learning.samplers import BatchCounts, Sampler, SamplingStopped, sampler_for
from learners.storage.experience_file import ExperienceRecord
from type2 import Error, InvalidInput, ProgramError
from type2.alphabets import Alphabet
from type2.budget import Budget

if TYPE_CHECKING:
    from learners.learning.sampling_loops import StepLimits  # It loads Numba.

Report = TypeVar("Report", covariant=True)

_ATTEMPTS = 3
_LEAST_BATCH = 100  # Draws. Each batch begins with a reset, and must be able to get somewhere.
_LONGEST_ROLLOUT = 100_000
_POLL_SECONDS = 0.1
_PAUSES = 0, 0.02, 0.05, 0.1, 0.2, 0.5, 1  # Seconds, before each new try after an OSError.
_CLOSING_SECONDS = 0.7
_DROPPED = (
    "The last round was dropped. Go on with experience=result.experience only if the cause does "
    "not depend on how steps turn out, or else the slow or failing outcomes are undercounted."
)

_Process = tuple[str, int]  # Its machine and its number.


class SamplingTask(Protocol[Report]):
    def run(self, sampler: Sampler, limits: StepLimits, workers: int) -> Report:
        """Take some draws, changing nothing but ``sampler``."""


class Workers(Protocol):
    keep_their_place: bool  # Whether a task finds the environment where the last one left it.

    def run(self, task: SamplingTask[Report], limits: StepLimits) -> list[Report]:
        """Add the task's draws to the sampler, and give a report for each batch, in order."""

    def stop(self) -> None:
        """Make the task under way raise SamplingStopped soon. A signal handler may call this."""


class ThisThread:
    keep_their_place = True

    def __init__(self, sampler: Sampler) -> None:
        self._sampler = sampler

    def run(self, task: SamplingTask[Report], limits: StepLimits) -> list[Report]:
        with self._sampler.watching():
            return [task.run(self._sampler, limits, 1)]

    def stop(self) -> None:
        self._sampler.stop()


class ExecutorOptions(NamedTuple):
    executor: Any
    workers: int
    factory: Callable[[], Environment]
    set_state: Any


@dataclass(frozen=True)
class _Batch:
    """All that decides some draws, so that running it again repeats them."""

    run_id: str
    process: int
    factory: Callable[[], Environment]
    fingerprint: Any
    set_state: Any
    alphabet: Alphabet
    index: StateIndex
    task: SamplingTask[Any]
    workers: int
    attempt: int = 0  # Dask knows a job by its arguments, and would hand back the failed one.


class _BatchAnswer(NamedTuple):
    report: Any
    counts: BatchCounts
    process: _Process


def _this_process() -> _Process:
    return platform.node(), os.getpid()


def _run_batch(batch: _Batch, limits: StepLimits, seed: int) -> _BatchAnswer:
    """After an OSError, begin again in a new environment. The seed then repeats the outcomes."""
    if os.getpid() != batch.process:
        compiler.is_silent = True
    for pause in _PAUSES:
        try:
            return _draw_batch(batch, limits, seed)
        except (OSError, ProgramError) as error:
            if isinstance(error, ProgramError) and not isinstance(error.__cause__, OSError):
                raise
        time.sleep(pause)
    return _draw_batch(batch, limits, seed)


def _draw_batch(batch: _Batch, limits: StepLimits, seed: int) -> _BatchAnswer:
    with on_worker(batch.run_id, batch.factory) as (made, is_new):
        env = made.with_propositions(batch.alphabet.propositions)
        if is_new and env.fingerprint() != batch.fingerprint:
            raise InvalidInput(
                "The factory made another environment on a worker than it did here. Give one that "
                "makes the same each time, and install the same packages on every machine."
            )
        return _draw_in(env, batch, limits, seed)


def _draw_in(env: Environment, batch: _Batch, limits: StepLimits, seed: int) -> _BatchAnswer:
    if os.getpid() != batch.process:  # Forked workers inherit one state of the global generators.
        random.seed(seed)
        np.random.seed(np.random.SeedSequence(seed, spawn_key=(2**32,)).generate_state(4))
    no_counts = ExperienceRecord(batch.index, (), None, runs=0, evaluations=0)
    sampler = sampler_for(env, batch.alphabet, seed, no_counts, batch.set_state)
    with sampler.exclusive_use(), sampler.watching():
        report = batch.task.run(sampler, limits, batch.workers)
    return _BatchAnswer(report, sampler.batch_counts(batch.index), _this_process())


def _end_run_here(run_id: str, _: int) -> _Process:
    """The number makes each call a new job to Dask."""
    end_run(run_id)
    time.sleep(_POLL_SECONDS / 5)  # So that other workers take the other calls.
    return _this_process()


class ExecutorWorkers:
    """Each round is ``workers`` batches, counted once each and in order, whenever they finish."""

    keep_their_place = False

    def __init__(self, sampler: Sampler, options: ExecutorOptions, budget: Budget) -> None:
        self._sampler = sampler
        self._options = options
        self._budget = budget
        self._run_id = uuid.uuid4().hex
        self._fingerprint = sampler.env.fingerprint()
        self._stopped = self._has_worked = False
        self._processes: set[_Process] = set()  # Those that keep an environment.

    def stop(self) -> None:
        self._stopped = True

    def close(self) -> None:
        """No executor lets one address a worker, so ask until each that has worked has answered."""
        end_run(self._run_id)
        waiting = self._processes - {_this_process()}
        deadline = time.monotonic() + _CLOSING_SECONDS
        numbers = itertools.count()
        submit = partial(self._options.executor.submit, _end_run_here, self._run_id)
        with suppress(Exception, CancelledError):  # The executor may be broken.
            while waiting and (left := deadline - time.monotonic()) > 0:
                calls = [submit(next(numbers)) for _ in range(2 * len(self._processes))]
                done = wait_for(list(map(_awaited, calls)), left).done
                waiting -= {call.result() for call in done}

    def run(self, task: SamplingTask[Report], limits: StepLimits) -> list[Report]:
        sampler = self._sampler
        workers = min(self._options.workers, limits.most)
        index = sampler.index.copy()
        index.examples = [None] * len(index.examples)  # Workers need none.
        batch = _Batch(
            run_id=self._run_id,
            process=os.getpid(),
            factory=self._options.factory,
            fingerprint=self._fingerprint,
            set_state=self._options.set_state,
            alphabet=sampler.alphabet,
            index=index,
            task=task,
            workers=workers,
        )
        usual = max(limits.usual // workers, _LEAST_BATCH, 2 * len(index.states))
        # A worker cannot pause a rollout, so it may go on for longer.
        most = min(2 * usual + _LONGEST_ROLLOUT, limits.left // workers)
        if_stale = max(1, limits.if_stale // workers)
        share = limits._replace(if_stale=if_stale, usual=usual, most=most, left=most)
        answers = self._gather([(batch, share, sampler.fresh_seed()) for _ in range(workers)])
        sampler.merge([answer.counts for answer in answers], index)
        self._has_worked = True
        return [answer.report for answer in answers]

    def _gather(self, jobs: list[tuple[_Batch, StepLimits, int]]) -> list[_BatchAnswer]:
        answers: dict[int, _BatchAnswer] = {}
        for attempt in range(_ATTEMPTS):
            futures = {}
            try:
                for number, (batch, limits, seed) in enumerate(jobs):
                    if number not in answers:
                        job = replace(batch, attempt=attempt), limits, seed
                        futures[number] = self._options.executor.submit(_run_batch, *job)
                for number, future in futures.items():
                    answers[number] = self._wait(future)
                    self._processes.add(answers[number].process)
                return [answers[number] for number in range(len(jobs))]
            except (Error, SamplingStopped):
                raise
            except (Exception, KeyboardInterrupt, CancelledError) as error:
                if isinstance(error, KeyboardInterrupt) and not self._stopped:
                    raise
                failure = error
            finally:
                for number in futures.keys() - answers.keys():
                    futures[number].cancel()
            if self._stopped:  # Ctrl-C reaches the workers too.
                raise SamplingStopped
        what = f"A batch failed {_ATTEMPTS} times ({type(failure).__name__}: {failure})."
        if self._has_worked:
            raise SamplingStopped(f"{what} Mend the executor. {_DROPPED}")
        raise InvalidInput(
            f"{what} The executor must be running, and able to send the factory, set_state and "
            "the environment's states: for processes, define functions at the top of a module."
        ) from failure

    def _wait(self, future: Any) -> Any:
        answer = _awaited(future)
        while not self._stopped:
            if wait_for([answer], _POLL_SECONDS).done:
                return answer.result()
            if (timeout := self._budget.timeout) and self._budget.seconds_left < -timeout / 10 - 1:
                cause = f"The budget timeout={timeout:g} s ran out while waiting for workers."
                raise SamplingStopped(f"{cause} {_DROPPED}")
        raise SamplingStopped


def _awaited(future: Any) -> Future[Any]:
    """A thread waits, with no timeout: one that expires makes Dask cancel other transfers."""
    answer: Future[Any] = Future()

    def wait() -> None:
        try:
            answer.set_result(future.result())
        except BaseException as error:
            answer.set_exception(error)

    threading.Thread(target=wait, daemon=True).start()
    return answer
