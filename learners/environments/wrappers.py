"""Looking through Gymnasium's wrappers."""

import math
from collections.abc import Iterator
from typing import Any

import gymnasium
from gymnasium import wrappers

from learners.environments.logged import CANNOT_BE_STEPPED, LoggedSteps
from type2 import InvalidInput
from type2.errors import brief

# These leave states, actions and rewards as they are.
_TRANSPARENT = (
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.TimeLimit,
)


def _layers(env: Any) -> Iterator[Any]:
    while isinstance(env, gymnasium.Wrapper):
        yield env
        env = env.env


def wrapper_names(env: Any) -> list[str]:
    """Those by which saved experience knows the environment."""
    return [type(layer).__name__ for layer in _layers(env) if not isinstance(layer, _TRANSPARENT)]


def altering_wrappers(env: Any) -> list[str]:
    return [type(layer).__name__ for layer in _layers(env) if not _is_transparent(layer)]


def time_limit(env: Any) -> float:
    """The most steps of an episode, as far as the wrappers tell."""
    limits = [layer for layer in _layers(env) if isinstance(layer, wrappers.TimeLimit)]
    return min((vars(layer)["_max_episode_steps"] for layer in limits), default=math.inf)


def overridden(env: Any, method: str, base: type) -> bool:
    """Whether a subclass of ``base``, or ``env`` itself, has put another method in its place."""
    return getattr(getattr(env, method), "__func__", None) is not getattr(base, method, None)


def _is_transparent(layer: Any) -> bool:
    return any(
        isinstance(layer, base) and not any(overridden(layer, m, base) for m in ("step", "reset"))
        for base in _TRANSPARENT
    )


def require_single_env(env: Any) -> None:
    if isinstance(getattr(env, "logged", None), LoggedSteps):
        raise InvalidInput(CANNOT_BE_STEPPED)
    if isinstance(env, gymnasium.vector.VectorEnv) or any(
        isinstance(layer, wrappers.Autoreset) for layer in _layers(env)
    ):
        raise InvalidInput(
            "A vector or auto-resetting environment emits steps that are no transitions. "
            "Give a single environment, from gymnasium.make, without Autoreset."
        )
    if not all(hasattr(env, part) for part in ("reset", "step", "action_space")):
        raise InvalidInput(
            f"{brief(env)} is not a Gymnasium environment. Give one, as from gymnasium.make(id)."
        )
