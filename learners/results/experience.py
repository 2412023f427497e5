"""The steps taken so far, as counts that any objective can use."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from learners.environments.chart import RESET, Chart, freeze
from learners.environments.environment import Environment
from type2 import InvalidInput
from type2.errors import brief


@dataclass(frozen=True, eq=False, repr=False)
class Experience:
    """How often each outcome was seen, in one environment under one label."""

    _chart: Chart
    _counts: tuple[int, ...]
    _fingerprint: Hashable
    _runs: int  # Each run draws from its own random stream, even under the same seed.
    _trials: int  # Trials of rollouts share their part of delta across a chain of runs.
    _progress: tuple[Any, ...] | None = None  # A trial that the next run may go on with.

    @property
    def samples(self) -> int:
        """The steps of all the runs that went into it."""
        outcomes = zip(self._chart.outcomes, self._counts, strict=True)
        return sum(count for outcome, count in outcomes if outcome.pair != RESET)

    def __repr__(self) -> str:
        return f"<Experience of {self.samples:,} steps>"


def require_experience_of(env: Environment, experience: object) -> Experience:
    """Refuse experience that can be told to come from another environment or label."""
    if not isinstance(experience, Experience):
        raise InvalidInput(f"{brief(experience)} is not experience. Give result.experience.")
    difference = _difference(env, experience)
    if difference:
        raise InvalidInput(
            f"The experience was gathered {difference}. It belongs to one environment and label: "
            "use the same ones, or leave experience= out."
        )
    return experience


def _difference(env: Environment, experience: Experience) -> str | None:
    chart = experience._chart
    if experience._fingerprint != env.fingerprint():
        return "in another environment, or under another label"
    for outcome, step in zip(chart.outcomes, chart.examples, strict=True):
        if step is None:
            continue
        if env.letter(step) != outcome.letter:
            return f"under another label, which gave {brief(outcome.letter)} on {brief(step)}"
        if (
            step.terminated
            and env.tail(step.next_state, step.info) != chart.tails[outcome.next_state]
        ):
            return "with another letter after the end"
    for number, state in enumerate(chart.states):
        then = [chart.actions[pair] for pair in chart.pairs(number)]
        if then and freeze(then) != freeze(env.actions(state)):
            return f"with other actions in state {brief(state)}"
    return None
