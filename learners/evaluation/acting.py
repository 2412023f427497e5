"""Running a policy, which may be the user's code."""

import copy
import random
from collections.abc import Hashable
from contextlib import suppress
from typing import Any

from learners.environments.environment import PLAIN, Environment, offered_actions, require_length
from learners.environments.index import StandIn, Transition, equal, freeze, holds
from learners.environments.replay import ReplayGuard
from learners.results.policy import Policy, first_memory, never_saw
from type2 import Error, InvalidInput
from type2.errors import brief, raised


def require_policy(candidate: object) -> Policy:
    if candidate is None:
        raise InvalidInput(
            "None is not a policy. A result has none if no policy meets its constraints, so look "
            "at result.feasible first."
        )
    if not isinstance(candidate, Policy):
        raise InvalidInput(
            f"{brief(candidate)} is not a policy. Give result.policy, Policy.load(path), or "
            "Policy.from_function(act) for a function from a state to an action."
        )
    return candidate


def act(policy: Policy, memory: Any, state: Any) -> Any:
    try:
        return policy.action(memory, state)
    except Error:
        raise
    except Exception as error:
        raise raised("The policy", error, f"in state {brief(state)}") from error


def remember(policy: Policy, memory: Any, state: Any, letter: Any) -> Any:
    try:
        return policy.next_memory(memory, state, letter)
    except Error:
        raise
    except Exception as error:
        where = f"in state {brief(state)}, on the letter {brief(letter)}"
        raise raised("The policy's next_memory", error, where) from error


def unknown_state_note(policy: Policy, state: Any) -> tuple[str, ...]:
    """A note, if the policy was not made for ``state``."""
    if not never_saw(policy, state):
        return ()
    return (
        f"The policy never saw the state {brief(state)}, and takes the first action there. If that "
        "is a surprise, check that it was made for this environment and this state=.",
    )


class ClosedLoop:
    """A policy acting in a black box. It keeps no record of states, so they may be continuous.

    Without ``state=``, the policy gets observations as they come. So does the label, unless they
    can be counted: then it gets the hashable states that it gets from ``learn``.
    """

    def __init__(self, policy: Policy, env: Environment) -> None:
        self._policy = policy
        self._env = env
        self._replay = ReplayGuard(env)
        self._draws = random.Random()
        self.notes: tuple[str, ...] = ()
        self.state: Any = None
        self.memory: Any = None
        self._shown: Any = None
        self._info: dict[str, Any] = {}
        self._reward: Any = 0

    def reset(self, seed: int | None) -> None:
        self._observe(*self._replay.reset(seed), False)
        if seed is not None:  # The environment has the same seed, and must not have the same draws.
            self._draws.seed(f"policy {seed}")
        self.memory = first_memory(self._policy, self._draws)

    def step(self) -> tuple[Hashable, bool, bool]:
        """The letter, ``terminated`` and ``truncated``."""
        state = self.state
        shown = self._shown
        action = act(self._policy, self.memory, shown)
        if type(action) not in PLAIN and holds(action, StandIn):
            action = self._own_action(action)
        self.notes = self.notes or unknown_state_note(self._policy, shown)
        try:
            answer = self._env.step(action)
        except Exception as error:
            where = f"on the policy's action {brief(action)} in state {brief(state)}"
            raise raised("The environment's step", error, where) from error
        require_length("step", answer, 5)
        observation, reward, terminated, truncated, info = answer
        terminated = bool(terminated)
        self._reward = reward
        self._observe(observation, info, terminated)
        step = Transition(state, action, reward, self.state, terminated, info)
        letter = self._env.letter(step)
        self.memory = remember(self._policy, self.memory, shown, letter)
        return letter, terminated, bool(truncated)

    def tail(self) -> Hashable:
        return self._env.tail(self.state, self._info, self._reward)

    def _own_action(self, loaded: Any) -> Any:
        """The environment's equal one, if it lists its actions."""
        with suppress(Error):
            offered = offered_actions(self._env, self.state)
            return next((own for own in offered if equal(freeze(own), freeze(loaded))), loaded)
        return loaded

    def _observe(self, observation: Any, info: dict[str, Any], terminated: bool) -> None:
        env = self._env
        self._info = info
        if not env.observes_state:
            self.state = self._shown = env.state(observation, info, terminated)
        elif type(observation) in PLAIN:
            self.state = self._shown = observation
        else:
            self._shown = copy.deepcopy(observation)  # The next step may write over it.
            self.state = env.state(observation, info) if env.countable else self._shown
