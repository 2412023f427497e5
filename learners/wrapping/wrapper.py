"""``ObjectiveWrapper``: any objective as the reward of a Gymnasium environment."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import RecordConstructorArgs

from learners.environments.chart import Transition, freeze
from learners.environments.environment import Label
from learners.environments.simulator import Simulator
from learners.results.policy import Policy
from learners.wrapping.moves import Moves
from learners.wrapping.spaces import thaw, with_jumps, with_memory
from type2 import InvalidInput, Machine
from type2.budget import MAX_SIZE, TIMEOUT, Budget
from type2.errors import brief
from type2.machines.machine import require_machine

_OWN_STREAM = (0x74797065,)  # The environment gets the same seed, and must draw other numbers.


class ObjectiveWrapper(gymnasium.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """``env`` with the rewards of ``f``, and the state of its automaton in the observation.

    An agent's expected return, discounted by ``gamma``, is within ``automaton.error <= epsilon``
    of its expected value under ``f``. To that end a step of discount d ends the episode with
    chance ``1 - d / gamma``: step k is then reached with chance ``d_0 ... d_(k-1) / gamma**k``.
    With ``random_ends=False`` it does not, and the agent must discount by ``info["discount"]``.

    ``label`` and ``after_end`` are as for a Simulator. If ``f`` has jumps, an action also
    chooses among them.
    """

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        f: Machine,
        label: Label,
        *,
        epsilon: Any,
        gamma: Any = None,
        random_ends: bool = True,
        after_end: Any = None,
        timeout: Any = TIMEOUT,
        max_size: int = MAX_SIZE,
    ) -> None:
        RecordConstructorArgs.__init__(
            self,
            f=f,
            label=label,
            epsilon=epsilon,
            gamma=gamma,
            random_ends=random_ends,
            after_end=after_end,
            timeout=timeout,
            max_size=max_size,
            _disable_deepcopy=True,  # A label may be a method of the environment.
        )
        self._labeller = Simulator(env, label, after_end=after_end)
        # The label sees states as it does in `learn` and `evaluate`.
        self._keep: Callable[[Any], Any] = freeze if self._labeller.countable else deepcopy
        if not isinstance(env, gymnasium.Env):
            raise InvalidInput(f"{brief(env)} cannot be wrapped. Derive it from gymnasium.Env.")
        gymnasium.Wrapper.__init__(self, env)
        self.automaton = require_machine(f).automaton(epsilon, timeout=timeout, max_size=max_size)
        self._moves = Moves(self.automaton, Budget(timeout, max_size))
        self.gamma = self._moves.gamma(gamma)
        self.observation_space, self._join = with_memory(env.observation_space, len(self.automaton))
        self.action_space, self._split = with_jumps(env.action_space, self._moves.choices)
        self._random_ends, self._coin = random_ends, np.random.default_rng()
        self._state: Any = None
        self._memory: int | None = None
        self._ended = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        if seed is not None:
            self._coin = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=_OWN_STREAM))
        self._state = self._keep(observation)
        self._memory, self._ended = self.automaton.start, False
        return self._join(observation, self._memory), info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._memory is None:
            raise InvalidInput("No episode has begun. Call reset() before step().")
        action, choice = self._split(action)
        observation, paid, terminated, truncated, info = self.env.step(action)
        reward = discount = 0.0
        if not self._ended:  # Gymnasium lets a caller step on, but nothing may be paid twice.
            state, self._state = self._state, self._keep(observation)
            step = Transition(state, action, paid, self._state, bool(terminated), info)
            letter = self.automaton.alphabet.index(self._labeller.letter(step))
            tail = self._tail(info) if terminated else None
            reward, discount, self._memory = self._moves.move(self._memory, choice, letter, tail)
            self._ended = not discount or (
                bool(self._random_ends) and self._coin.random() >= discount / self.gamma
            )
        info = {**info, "discount": discount}
        return self._join(observation, self._memory), reward, self._ended, bool(truncated), info

    def policy(self, act: Callable[[Any], Any]) -> Policy:
        """``act``, from this wrapper's observations to its actions, as a Policy for ``env``.

        Its states are the observations of ``env``. If there are jumps, ``act`` is asked both for
        the action and for the next memory, so it must give the same answer twice.
        """
        if not callable(act):
            raise InvalidInput(
                f"{brief(act)} is not a function. Give one from an observation to an action, "
                "such as lambda x: model.predict(x, deterministic=True)[0]."
            )

        def decide(memory: int, state: Any) -> tuple[Any, int]:
            return self._split(act(self._join(self._observation(state), memory)))

        def next_memory(memory: int, state: Any, letter: Any) -> int:
            choice = decide(memory, state)[1] if self.automaton.has_jumps else 0
            position = self.automaton.alphabet.index(freeze(letter))
            return self._moves.move(memory, choice, position).target

        return Policy.from_function(
            lambda memory, state: decide(memory, state)[0],
            initial_memory=self.automaton.start,
            next_memory=next_memory,
        )

    def _tail(self, info: dict[str, Any]) -> int:
        letter = self._labeller.tail(self._state, info)
        try:
            return self.automaton.alphabet.index(letter)
        except InvalidInput as error:
            raise InvalidInput(
                f"{error} It is the letter that repeats after the episode ends: after_end= can "
                "name another."
            ) from None

    def _observation(self, state: Any) -> Any:
        try:
            return thaw(self.env.observation_space, state)
        except (KeyError, TypeError, ValueError):
            raise InvalidInput(
                f"The state {brief(state)} is no observation of {brief(self.env.observation_space)}"
                ", which the agent was trained on. Give the policy the environment's own "
                "observations: use a Simulator without state=."
            ) from None
