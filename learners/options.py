"""The options that ``learn`` and ``evaluate`` share, checked and sorted into records."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

from gmpy2 import mpq

from type2 import InvalidInput
from type2.budget import TIMEOUT, Budget, running
from type2.rationals import decimal_text, named, natural, positive


class Accuracy(NamedTuple):
    """The bounds are to be within ``epsilon``, and may fail with probability ``delta``."""

    epsilon: mpq
    delta: mpq

    @classmethod
    def checked(cls, epsilon: Any, delta: Any) -> Self:
        chance = named("delta", delta)
        if not 0 < chance < 1:
            raise InvalidInput(
                f"delta is {delta}. Give a chance of failure in (0, 1), such as 0.05."
            )
        return cls(positive("epsilon", epsilon), chance)


class RunLimits(NamedTuple):
    max_samples: int | None
    timeout: Budget | None  # It is running, so all stages share it.
    max_size: int

    @classmethod
    def checked(cls, max_samples: Any, timeout: Any, max_size: int) -> Self:
        return cls(optional_natural("max_samples", max_samples), running(timeout), max_size)

    def analysis_budget(self) -> Budget:
        """Sampling may go on without a timeout, but the analysis of an objective never does."""
        return Budget(TIMEOUT if self.timeout is None else self.timeout, self.max_size)

    def without_steps(self) -> "RunLimits":
        """For a log, where all is analysis."""
        return RunLimits(None, self.analysis_budget(), self.max_size)

    def split(self, runs: int) -> Iterator["RunLimits"]:
        """For each of so many runs in turn."""
        samples = None if self.max_samples is None else self.max_samples // runs
        for left in range(runs, 0, -1):
            yield RunLimits(samples, self.timeout and self.timeout.share(1 / left), self.max_size)

    def require_an_end(self, epsilon: mpq, magnitude: float, finest: float) -> None:
        """Rounding alone keeps the bounds about ``finest * magnitude`` apart."""
        if self.max_samples is None and self.timeout is None and epsilon < finest * magnitude:
            raise InvalidInput(
                f"epsilon = {decimal_text(epsilon)} is too small to reach by sampling values "
                f"as large as {magnitude:.3g}. Raise it, or give max_samples."
            )


def optional_natural(name: str, value: Any, least: int = 0) -> int | None:
    return None if value is None else natural(name, value, least=least)
