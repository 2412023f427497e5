"""The protocol that every environment follows."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from learners.environments.description import describe_all, settings_of
from learners.environments.index import StateIndex, Transition, freeze
from learners.environments.logged import LoggedSteps
from learners.environments.spaces import MAX_STATES
from type2 import Error, InvalidInput, Machine, ProgramError
from type2.errors import brief, raised
from type2.rationals import natural

Label = Callable[[Transition], Any]
Structure = Callable[[Any, Any], tuple[Any, Iterable[Sequence[Any]]]]
StepAnswer = tuple[Any, Any, bool, bool, dict[str, Any]]

ASSUMED_STATES = 1_000_000
PLAIN = frozenset([bool, int, float, str, frozenset])  # Hashable, and unchanged by freezing.
TAIL_ASSUMPTION = "After `terminated`, the path repeats one letter for ever, in its last state."


class Environment(ABC):
    """States, actions, and a label that turns each step into a letter.

    ``MDP`` and ``Simulator`` are environments. For one of your own, write ``reset``, ``step`` and
    ``actions``, and try it with ``check_env``. All else has a default.

    Args:
        label: A function from a ``Transition`` to its letter.
        after_end: The letter that repeats for ever after ``terminated``. By default it is the
            label of a step that stays in the last state, with no action and a reward of 0, or
            a vector of zeros.
        structure: States what can happen. ``structure(state, action)`` returns ``(kind,
            outcomes)``, with a list of ``(next_state, reward, terminated)``. Pairs of one kind draw
            the same position in their lists with the same unknown chances, so ``learn`` pools
            their steps. A subclass may write it as a method.

    Attributes:
        state_count: No more states than this can occur. A smaller number gives tighter bounds.

    Raises:
        InvalidInput: The label or the structure is not a function.

    Example:
        >>> import random, learners
        >>> class Coin(learners.Environment):
        ...     state_count = 1
        ...     def actions(self, state):
        ...         return ["toss"]
        ...     def reset(self, *, seed=None):
        ...         if seed is not None:
        ...             self.random = random.Random(seed)
        ...         return "hand", {}
        ...     def step(self, action):
        ...         return "hand", self.random.randrange(2), False, False, {}
        >>> print(learners.check_env(Coin(label=lambda step: step.reward)))
        No evidence against the assumptions in 5,000 steps (1 state).
    """

    state_count: int = ASSUMED_STATES
    structure: Structure | None = None
    countable: bool = True  # Whether there is such a bound. Only rollouts can do without.
    observes_state: bool = False  # Whether a policy is shown observations just as they come.
    has_fixed_actions: bool = False  # Whether they are the same in every state.
    notes: tuple[str, ...] = ()  # What every result in this environment should say.
    objective_hint = "The objective comes first, and then the environment."

    def __init__(
        self, label: Label, after_end: Any = None, *, structure: Structure | None = None
    ) -> None:
        if not callable(label):
            raise InvalidInput(
                f"The label {brief(label)} is not a function. Give one from a step to its letter, "
                "such as lambda t: t.reward."
            )
        self.label = label
        self.after_end = after_end
        if structure is not None:
            self.structure = _checked_structure(structure)

    @abstractmethod
    def reset(self, *, seed: int | None = None) -> tuple[Any, dict[str, Any]]:
        """Begin an episode, as a Gymnasium environment does.

        Args:
            seed: Seeds the randomness. A run gives one to its first reset, and None to the rest.

        Returns:
            The observation and an ``info``.

        Example:
            >>> from learners import MDP
            >>> MDP({"s": {"stay": [(1, "s")]}}, start="s", label=str).reset(seed=0)
            ('s', {})
        """

    @abstractmethod
    def step(self, action: Any) -> StepAnswer:
        """Take an action, as a Gymnasium environment does.

        Args:
            action: One of the current state's.

        Returns:
            The observation, the reward, ``terminated``, ``truncated`` and an ``info``.

        Example:
            >>> from learners import MDP
            >>> env = MDP({"s": {"stay": [(1, "s", 5)]}}, start="s", label=str)
            >>> _ = env.reset()
            >>> env.step("stay")
            ('s', 5, False, False, {})
        """

    @abstractmethod
    def actions(self, state: Any) -> Sequence[Any]:
        """List the actions of a state in which the episode goes on.

        Args:
            state: The state.

        Returns:
            At least one action, and the same ones in the same order each time.

        Example:
            >>> from learners import MDP
            >>> MDP({"s": {"stay": [(1, "s")]}}, start="s", label=str).actions("s")
            ('stay',)
        """

    def state(self, observation: Any, info: dict[str, Any], terminated: bool = False) -> Any:
        """Give the state that an observation stands for, which is what a policy takes.

        Args:
            observation: From ``reset`` or ``step``.
            info: The one that came with it.
            terminated: Whether the episode has just ended.

        Returns:
            A hashable value that decides the next step's distribution.

        Example:
            >>> from learners import GridWorld, Simulator
            >>> Simulator(GridWorld("A.g"), str, state=lambda cell: cell > 0).state(2, {})
            True
        """
        return freeze(observation)

    def fingerprint(self) -> Hashable:
        """Tell this environment from others, so that experience from elsewhere is refused.

        Returns:
            Plain values that are the same in every process. By default they are the class's
            name, ``state_count``, and the numbers and strings kept under the names of the
            constructor's parameters.

        Example:
            >>> from learners import GridWorld, Simulator
            >>> calm, icy = (Simulator(GridWorld("A.g", slip=p), str) for p in (0, 0.2))
            >>> calm.fingerprint() == icy.fingerprint()
            False
        """
        traits = {"class": type(self).__name__, "bound on states": self.state_count}
        return "Environment", describe_all(traits | settings_of(self))

    def close(self) -> None:  # noqa: B027
        """Release what the environment holds. ``learn`` calls this on those that a factory made.

        Example:
            >>> from learners import GridWorld, Simulator
            >>> Simulator(GridWorld("A.g"), str).close()
        """

    @property
    def known_model(self) -> Any:
        """The ``MDP`` with this environment's probabilities, or None for a black box."""
        return None

    @property
    def logged(self) -> LoggedSteps | None:
        """The steps of a ``Log``, or None for an environment that can be stepped."""
        return None

    @property
    def underlying(self) -> Any:
        """The object that holds the current state. ``set_state=`` is given it."""
        return self

    def listed_states(self) -> list[Hashable] | None:
        """Every state that has actions, where the environment can say."""
        return None

    def with_propositions(self, propositions: Iterable[str] | None) -> Self:
        """This environment as an objective with these propositions sees it.

        Most have a fixed label. That of a PRISM model also evaluates conditions such as ``s=2``.
        """
        return self

    def letter(self, step: Transition) -> Hashable:
        try:
            letter = self.label(step)
        except Exception as error:
            raise label_failure(error, step) from error
        return letter if type(letter) in PLAIN else storable(letter)

    def tail(self, state: Any, info: dict[str, Any], reward: Any = 0) -> Hashable:
        """The letter that repeats for ever after a last step, to ``state`` with ``reward``."""
        if self.after_end is not None:
            return storable(self.after_end)
        return self.letter(Transition(state, None, _zero_like(reward), state, True, info))


def _zero_like(reward: Any) -> Any:
    """No reward, in the form that a label for vectors of rewards expects."""
    if isinstance(reward, np.ndarray) and reward.ndim:
        return np.zeros_like(reward)
    if isinstance(reward, Mapping):
        return {name: _zero_like(part) for name, part in reward.items()}
    if isinstance(reward, tuple | list):
        make = getattr(reward, "_make", list if isinstance(reward, list) else tuple)
        return make(map(_zero_like, reward))
    return 0


def arrive(env: Environment, index: StateIndex, step: Transition) -> int:
    """The number of the state that ``step`` leads to, which is added to ``index`` if it is new."""
    if not step.terminated:
        return index.live_state(step.next_state, partial(offered_actions, env))
    return index.final_state(step.next_state, env.tail(step.next_state, step.info, step.reward))


def require_length(method: str, answer: Any, length: int) -> None:
    if not isinstance(answer, tuple) or len(answer) != length:
        raise ProgramError(
            f"The environment's {method} returned {brief(answer)}, not {length} values. "
            "Follow Gymnasium's interface; gymnasium.utils.env_checker.check_env tests it."
        )


def label_failure(error: Exception, step: Transition) -> ProgramError:
    where = f"on {brief(step.state)} --{brief(step.action)}--> {brief(step.next_state)}"
    if step.action is None:
        where += ", the step that repeats after the end (after_end= can name its letter)"
    return raised("The label", error, where)


def storable(letter: Any) -> Hashable:
    try:
        if isinstance(letter, dict) and not letter:  # How an empty set is often mistyped.
            return frozenset()
        if not isinstance(letter, Mapping):
            hash(frozen := freeze(letter))
            return frozen
    except TypeError:
        pass
    raise ProgramError(
        f"The label gave {brief(letter)}, which is no letter. Return a number, another hashable "
        "value, or a set of the names that hold."
    )


def require_environment(candidate: object) -> Environment:
    if isinstance(candidate, Machine):
        raise InvalidInput(f"{brief(candidate)} is no environment. Give that after the objective.")
    if callable(candidate):
        raise InvalidInput(
            f"{brief(candidate)} is no environment. Call it to make one; only with executor= does "
            "learn take a function."
        )
    if not isinstance(candidate, Environment):
        raise InvalidInput(
            f"{brief(candidate)} has no label. Wrap it as learners.Simulator(env, label), or as "
            "learners.MDP.from_gymnasium(env, label) if its probabilities are known."
        )
    _require_members(candidate)
    return candidate


def _require_members(env: Environment) -> None:
    """The usual slips in a subclass."""
    name = type(env).__name__
    if not hasattr(env, "after_end"):
        raise InvalidInput(f"{name} has no label. Call super().__init__(label) in its __init__.")
    for method in "reset", "step", "actions", "state", "letter", "tail":
        if not callable(getattr(env, method)):
            raise InvalidInput(
                f"{name}.{method} is {brief(getattr(env, method))}, but an Environment needs that "
                "name for a method. Keep the value under another name."
            )
    if env.structure is not None:
        _checked_structure(env.structure)
    if env.countable and natural(f"{name}.state_count", env.state_count, least=1) > MAX_STATES:
        raise InvalidInput(f"{name}.state_count is above 2**64. Give a bound on those that occur.")


def _checked_structure(structure: Any) -> Structure:
    if not callable(structure):
        raise InvalidInput(
            f"The structure {brief(structure)} is not a function. Give one from a state and an "
            "action to (kind, outcomes), such as grid.structure; or keep this value under another "
            "name."
        )
    return structure


def offered_actions(env: Environment, state: Any) -> Sequence[Any]:
    try:
        actions = tuple(env.actions(state))
    except Error:
        raise
    except Exception as error:
        raise raised("The environment's actions", error, f"in state {brief(state)}") from error
    if not actions:
        raise ProgramError(
            f"There is no action in state {brief(state)}, where the episode goes on. Give at least "
            "one."
        )
    return actions
