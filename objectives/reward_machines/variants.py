"""Standard and stochastic reward machines (Section 6)."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any

from gmpy2 import mpq

from objectives.building import discounted_by, named_recurrence
from objectives.reward_machines.machine import GuardedEdges
from type2 import InvalidInput, Machine, subsets
from type2.alphabets import Alphabet
from type2.errors import brief
from type2.name_sets import UnlistedSets
from type2.rationals import ZERO, named, normalised

Edges = Iterable[tuple[Hashable, Hashable, str, Any]]


def standard_reward_machine(
    edges: Edges,
    *,
    start: Hashable,
    terminal: Iterable[Hashable] = (),
    gamma: Any,
    details: Iterable[Any],
) -> Machine:
    """A reward machine whose rewards also depend on the environment's step (Camacho et al., 2019).

    Args:
        edges: As for ``RewardMachine``, but a reward may be a function of the detail.
        start: The initial state.
        terminal: The states in which nothing more is earned.
        gamma: The discount, in [0, 1].
        details: All that a step's detail may be, such as its own reward or its (state, action).

    Returns:
        An objective whose letters are pairs: the names that hold, and a detail.

    Raises:
        InvalidInput: If an edge is malformed, or ``gamma`` is out of range.
        NotContinuous: If ``gamma`` is 1 and no prefix settles the value.

    Example:
        >>> edges = [(0, 0, "loaded", lambda speed: speed), (0, 0, "True", 0)]
        >>> f = objectives.standard_reward_machine(edges, start=0, gamma=0.5, details=[0, 1, 2])
        >>> print(f(type2.Stream.lasso([], [("loaded", 2)])).digits(3))
        4.000
    """
    transitions = GuardedEdges(edges, start, terminal, _as_function)
    names = transitions.alphabet()
    if isinstance(names, UnlistedSets):  # Pairs must be listed, so this is refused.
        names = subsets(*transitions.names)
    alphabet = _Pairs(names, Alphabet(details))

    def make(gamma: mpq) -> Machine:
        def step(state: Hashable, letter: tuple[frozenset[str], Any]) -> Any:
            target, reward = transitions.follow(state, letter[0])
            paid = reward(letter[1]) if reward else ZERO
            return paid, gamma if transitions.is_live(target) else 0, target

        return named_recurrence("standard_reward_machine", step, alphabet, start, is_own=False)

    return discounted_by(gamma, make)


def stochastic_reward_machine(
    edges: Edges, *, start: Hashable, terminal: Iterable[Hashable] = (), gamma: Any
) -> Machine:
    """The expected value of a machine whose rewards are random (Corazza et al., 2022).

    Args:
        edges: As for ``RewardMachine``, but a reward may be ``{value: probability}``, or a
            distribution with a ``mean()``.
        start: The initial state.
        terminal: The states in which nothing more is earned.
        gamma: The discount, in [0, 1].

    Returns:
        An objective over the sets of its names.

    Raises:
        InvalidInput: If an edge is malformed, or ``gamma`` is out of range.
        NotContinuous: If ``gamma`` is 1 and no prefix settles the value.

    Example:
        >>> edges = [(0, 1, "dig", {10: 0.1, 0: 0.9})]
        >>> f = objectives.stochastic_reward_machine(edges, start=0, gamma=0.9)
        >>> print(f(type2.Stream.lasso([], ["dig"])).digits(3))
        1.000
    """
    transitions = GuardedEdges(edges, start, terminal, _mean)

    def make(gamma: mpq) -> Machine:
        def step(state: Hashable, letter: frozenset[str]) -> Any:
            target, reward = transitions.follow(state, letter)
            return reward or ZERO, gamma if transitions.is_live(target) else 0, target

        alphabet = transitions.alphabet()
        return named_recurrence("stochastic_reward_machine", step, alphabet, start)

    return discounted_by(gamma, make)


def _as_function(reward: Any) -> Callable[[Any], Any]:
    if callable(reward):
        return reward
    constant = named("reward", reward)
    return lambda _: constant


def _mean(reward: Any) -> mpq:
    if not isinstance(reward, Mapping):
        return named("reward", reward.mean() if hasattr(reward, "mean") else reward)
    chances, _ = normalised(list(reward.values()), f"the reward {brief(reward)}")
    return sum(p * named("reward", value) for p, value in zip(chances, reward, strict=True))


class _Pairs(Alphabet):
    """Each half of a letter is read as its own alphabet reads it."""

    def __init__(self, names: Alphabet, details: Alphabet) -> None:
        super().__init__((first, second) for first in names for second in details)
        self._names = names
        self._details = details

    def index(self, letter: Any) -> int:
        if not isinstance(letter, tuple | list) or len(letter) != 2:
            raise InvalidInput(
                f"The letter {brief(letter)} is not a pair. Give (names, detail), as in "
                "lambda t: (world.label(t), t.reward)."
            )
        return self._names.index(letter[0]) * len(self._details) + self._details.index(letter[1])
