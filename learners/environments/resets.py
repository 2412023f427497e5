"""Resetting a black box. Bounds count episodes as fresh draws, so a replay must not pass as one."""

import random
from collections.abc import Hashable
from typing import Any

import numpy as np

from type2 import AssumptionViolated, ProgramError
from type2.errors import brief, raised

_WATCHED = 16  # Reading a generator's state costs more than a step, so only so many resets.


class Resets:
    """Refuses an environment whose ``reset`` puts a generator back where an episode began."""

    def __init__(self, env: Any) -> None:
        self._env, self._count = env, 0
        self._began: dict[str, Hashable] = {}
        self._drawn_from: set[tuple[str, Hashable]] = set()

    def __call__(self, seed: int | None) -> tuple[Any, Any]:
        self._count += 1
        watching = self._count <= _WATCHED
        if watching and self._began:
            self._drawn_from |= self._began.items() - _generator_states(self._env).items()
        try:
            answer: tuple[Any, Any] = self._env.reset(seed=seed)
        except Exception as error:
            raise raised("The environment's reset", error, "at the start") from error
        require_length("reset", answer, 2)
        if watching:
            self._began = _generator_states(self._env)
            for name, _ in self._drawn_from & self._began.items() if seed is None else ():
                raise AssumptionViolated(
                    f"The environment's reset seeds {name} although it was given no seed, so "
                    "episodes replay the same draws and no bound would hold. Seed only with "
                    "super().reset(seed=seed), and draw from self.np_random."
                )
        return answer


def _generator_states(env: Any) -> dict[str, Hashable]:
    states: dict[str, Hashable] = {"random": random.getstate()}
    states["numpy.random"] = _frozen(np.random.get_state(legacy=False))
    for name, value in getattr(getattr(env, "unwrapped", env), "__dict__", {}).items():
        if isinstance(value, np.random.Generator):
            states[f"self.{name}"] = _frozen(value.bit_generator.state)
        elif isinstance(value, np.random.RandomState):
            states[f"self.{name}"] = _frozen(value.get_state(legacy=False))
        elif type(value) is random.Random:
            states[f"self.{name}"] = value.getstate()
    return states


def _frozen(state: Any) -> Hashable:
    if isinstance(state, dict):
        return tuple(map(_frozen, state.values()))
    return state.tobytes() if isinstance(state, np.ndarray) else state


def require_length(method: str, answer: Any, length: int) -> None:
    if not isinstance(answer, tuple) or len(answer) != length:
        raise ProgramError(
            f"The environment's {method} returned {brief(answer)}, not {length} values. "
            "Follow Gymnasium's interface; gymnasium.utils.env_checker.check_env tests it."
        )
