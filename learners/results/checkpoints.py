"""Saving a run's experience as it goes."""

import os
import time
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from learners.environments.environment import Environment
from learners.results.experience import Experience, continues, require_experience_of
from learners.storage.experience_file import ExperienceRecord, write_experience
from learners.storage.locks import sole_writer
from type2 import InvalidInput
from type2.errors import brief
from type2.rationals import positive

_ROUNDS = 4  # At least so many fit in an interval.


class Checkpoints:
    def __init__(self, path: Any, interval: Any) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InvalidInput(f"checkpoint is {brief(path)}. Give the path of a file.")
        self.path = Path(path)
        self._interval = float(min(positive("checkpoint_interval", interval), 2**60))
        self._saved_at = self._asked_at = -float("inf")
        self._draws = 0
        self._most_draws = 16

    def claimed(self) -> AbstractContextManager[None]:
        return sole_writer(
            self.path,
            f"Another run is using the checkpoint {self.path}, and each would overwrite the "
            "other's steps. Wait for it to end, or name another file.",
        )

    def to_resume(
        self, env: Environment, given: ExperienceRecord | None
    ) -> ExperienceRecord | None:
        """The file's experience, unless the one given continues it. No other file is replaced."""
        if not self.path.exists():
            return given
        saved = require_experience_of(env, Experience.load(self.path))
        if given is None or continues(saved, given):
            return saved
        if continues(given, saved):
            return given
        raise InvalidInput(
            f"The checkpoint {self.path} and experience= come from separate runs, and one would "
            "be lost. Leave experience= out, or name a new file."
        )

    def most_draws(self, draws: int) -> int:
        """For the next round, at the last one's rate, given the draws so far."""
        now = time.monotonic()
        if draws > self._draws and now > self._asked_at:
            rate = (draws - self._draws) / (now - self._asked_at)
            # A short round, of resets perhaps, says little of the rate.
            self._most_draws = min(
                int(rate * self._interval / (_ROUNDS + 1)), 2 * self._most_draws + 1
            )
        self._draws = draws
        self._asked_at = now
        return self._most_draws

    @property
    def is_due(self) -> bool:
        """Whether the interval would be over by the end of another round."""
        return time.monotonic() > self._saved_at + self._interval * (1 - 1 / _ROUNDS)

    def save(self, record: ExperienceRecord) -> None:
        write_experience(self.path, record)
        self._saved_at = time.monotonic()
