"""``ObjectiveWrapper``: any objective as the reward of a Gymnasium environment."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs
from numpy.typing import NDArray

from learners.environments.environment import Label
from learners.environments.index import Transition, freeze
from learners.environments.letters import tail_letter
from learners.environments.simulator import Simulator
from learners.results.policy import Policy
from learners.wrapping.masks import MASK, flattened, joint_mask, masks_its_actions, with_wider_mask
from learners.wrapping.moves import GOES_ON, RewardSteps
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

    If ``f`` has jumps, an action also chooses among them, and ``info["action_mask"]`` says which
    actions are open.

    Args:
        env: A Gymnasium environment.
        f: The objective.
        label: A function from a ``Transition`` to its letter.
        epsilon: How far the automaton may be from the objective.
        gamma: The agent's discount; by default the objective's largest.
        random_ends: Whether smaller discounts are paid for by ending episodes at random.
        after_end: The letter that repeats for ever after ``terminated``.
        timeout: The most seconds to build the automaton, or None.
        max_size: The most edges of the automaton.

    Raises:
        InvalidInput: ``env`` is no Gymnasium environment, or ``gamma`` is too small.
        BudgetExceeded: The automaton is too large.

    Example:
        >>> import learners, objectives
        >>> grid = learners.GridWorld("Ag")
        >>> f = objectives.discounted_ltl("F g", gamma=0.9)
        >>> learners.ObjectiveWrapper(grid, f, grid.label, epsilon=0.01).gamma
        0.9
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
        budget = Budget(timeout, max_size)
        self.automaton = require_machine(f).automaton(epsilon, timeout=timeout, max_size=max_size)
        self._moves = RewardSteps(self.automaton, budget)
        self.gamma = self._moves.gamma(gamma)
        observations = env.observation_space
        self._widens_mask = self._moves.choices > 1 and masks_its_actions(
            observations, env.action_space
        )
        if self._widens_mask:
            observations = with_wider_mask(observations, self._moves.choices)
        self.observation_space, self._join = with_memory(observations, len(self.automaton))
        self.action_space, self._split = with_jumps(env.action_space, self._moves.choices)
        self._random_ends = bool(random_ends)
        self._coin = np.random.default_rng()
        self._state: Any = None
        self._memory: int | None = None
        self._ended = False
        self._own_mask: Any = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Begin an episode, with the automaton at its start.

        Args:
            seed: Seeds the environment, and the random ends.
            options: For the environment.

        Returns:
            The observation, with the automaton's state, and the environment's ``info``.

        Example:
            >>> import learners, objectives
            >>> grid = learners.GridWorld("Ag")
            >>> f = objectives.discounted_ltl("F g", gamma=0.9)
            >>> env = learners.ObjectiveWrapper(grid, f, grid.label, epsilon=0.01)
            >>> env.reset(seed=0)[0] in env.observation_space
            True
        """
        observation, info = self.env.reset(seed=seed, options=options)
        if seed is not None:
            self._coin = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=_OWN_STREAM))
        self._state = self._keep(observation)
        self._memory = self.automaton.start
        self._ended = False
        return self._shown(observation, self._memory), self._with_mask(observation, info)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Take a step in the environment, and read its letter.

        Args:
            action: A point of this wrapper's ``action_space``.

        Returns:
            The observation, the objective's reward, ``terminated``, ``truncated``, and the
            environment's ``info`` with this step's "discount".

        Raises:
            InvalidInput: No episode has begun, or the label gives a letter that ``f`` lacks.

        Example:
            >>> import learners, objectives
            >>> grid = learners.GridWorld("Ag")
            >>> f = objectives.discounted_ltl("F g", gamma=0.9)
            >>> env = learners.ObjectiveWrapper(grid, f, grid.label, epsilon=0.01)
            >>> _ = env.reset(seed=0)
            >>> env.step(1)[1:3]
            (1.0, True)
        """
        if self._memory is None:
            raise InvalidInput("No episode has begun. Call reset() before step().")
        action, choice = self._split(action)
        observation, paid, terminated, truncated, info = self.env.step(action)
        reward = discount = 0.0
        if not self._ended:  # Gymnasium lets a caller step on, but nothing may be paid twice.
            state = self._state
            self._state = self._keep(observation)
            step = Transition(state, action, paid, self._state, bool(terminated), info)
            letter = self.automaton.alphabet.canonical(self._labeller.letter(step))
            tail = GOES_ON
            if terminated:
                repeated = self._labeller.tail(self._state, info, paid)
                tail = tail_letter(self._state, repeated, self.automaton.alphabet)
            reward, discount, self._memory = self._moves.move(self._memory, choice, letter, tail)
            self._ended = not discount or (
                self._random_ends and self._coin.random() >= discount / self.gamma
            )
        info = self._with_mask(observation, {**info, "discount": discount})
        return self._shown(observation, self._memory), reward, self._ended, bool(truncated), info

    def action_masks(self) -> NDArray[np.bool_]:
        """Say which actions are open now, as MaskablePPO of sb3-contrib asks.

        Returns:
            A flag for each point of a Discrete ``action_space``, or of each part of a
            MultiDiscrete one. It joins the jumps to the environment's own mask, if there is one.

        Raises:
            InvalidInput: No episode has begun, or the actions are of another kind.

        Example:
            >>> grid = learners.GridWorld("Ag")
            >>> f = objectives.discounted_ltl("F g", gamma=0.9)
            >>> env = learners.ObjectiveWrapper(grid, f, grid.label, epsilon=0.01)
            >>> _ = env.reset(seed=0)
            >>> env.action_masks()
            array([ True,  True,  True,  True])
        """
        if self._memory is None:
            raise InvalidInput("No episode has begun. Call reset() before action_masks().")
        if not isinstance(self.env.action_space, spaces.Discrete | spaces.MultiDiscrete):
            raise InvalidInput(
                f"The actions {brief(self.env.action_space)} have no flat mask. Use Discrete or "
                "MultiDiscrete ones."
            )
        try:
            ask = self.env.get_wrapper_attr("action_masks")
        except AttributeError:
            return flattened(self._mask(self._own_mask, self._memory)).astype(bool)
        return flattened(self._mask(ask(), self._memory)).astype(bool)

    def policy(self, act: Callable[[Any], Any]) -> Policy:
        """Turn an agent that was trained in this wrapper into a policy for the plain environment.

        Args:
            act: A function from this wrapper's observations to its actions. If there are jumps, it
                is asked both for the action and for the next memory, and must answer alike.

        Returns:
            A policy whose states are the observations of the plain environment.

        Raises:
            InvalidInput: ``act`` is no function.

        Example:
            >>> import learners, objectives
            >>> grid = learners.GridWorld("Ag")
            >>> f = objectives.discounted_ltl("F g", gamma=0.9)
            >>> env = learners.ObjectiveWrapper(grid, f, grid.label, epsilon=0.01)
            >>> policy = env.policy(lambda observation: 1)
            >>> policy.action(policy.initial_memory, 0)
            1
        """
        if not callable(act):
            raise InvalidInput(
                f"{brief(act)} is not a function. Give one from an observation to an action, "
                "such as lambda x: model.predict(x, deterministic=True)[0]."
            )

        def decide(memory: int, state: Any) -> tuple[Any, int]:
            return self._split(act(self._shown(self._observation(state), memory)))

        def next_memory(memory: int, state: Any, letter: Any) -> int:
            choice = decide(memory, state)[1] if self.automaton.has_jumps else 0
            letter = self.automaton.alphabet.canonical(freeze(letter))
            return self._moves.move(memory, choice, letter).target

        return Policy.from_function(
            lambda memory, state: decide(memory, state)[0],
            initial_memory=self.automaton.start,
            next_memory=next_memory,
        )

    def _mask(self, own: Any, memory: int) -> Any:
        moves = self._moves
        return joint_mask(self.env.action_space, own, moves.choices, moves.choices_at(memory))

    def _with_mask(self, observation: Any, info: dict[str, Any]) -> dict[str, Any]:
        own = info.get(MASK)
        if own is None and masks_its_actions(self.env.observation_space, self.env.action_space):
            own = observation[MASK]
        self._own_mask = own
        if self._moves.choices == 1:
            return info
        assert self._memory is not None
        mask = self._mask(own, self._memory)
        return info if mask is None else {**info, MASK: mask}

    def _shown(self, observation: Any, memory: int) -> Any:
        if self._widens_mask:
            own = np.asarray(observation[MASK])
            observation = {**observation, MASK: self._mask(own, memory).astype(own.dtype)}
        return self._join(observation, memory)

    def _observation(self, state: Any) -> Any:
        try:
            return thaw(self.env.observation_space, state)
        except (KeyError, TypeError, ValueError):
            raise InvalidInput(
                f"The state {brief(state)} is no observation of {brief(self.env.observation_space)}"
                ", which the agent was trained on. Give the policy the environment's own "
                "observations: use a Simulator without state=."
            ) from None
