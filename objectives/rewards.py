"""Objectives whose letters are the rewards: those of Section 2.5, and their relatives."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from gmpy2 import mpq

from objectives.building import discounted_by
from type2 import InvalidInput, Machine, Q, recurrence
from type2.alphabets import Alphabet
from type2.errors import brief
from type2.levels import levels_between
from type2.machines.recurrence import Recurrence
from type2.rationals import decimal_text, discount_factor, named, natural, two_to

_UNLISTED = tuple(range(2))  # A default that `is` can tell from a (0, 1) that was given.


class _WeightedSum(Recurrence):
    """Each letter is multiplied by a weight that depends only on its position."""

    is_linear = True


def discounted_reward(
    *,
    rewards: Iterable[Any] = _UNLISTED,
    gamma: Any,
    between: Any = None,
    levels: int | None = None,
) -> Machine:
    """The sum of ``gamma**k * w[k]`` from k = 0. The letter 0 is always admitted.

    Args:
        rewards: The rewards that may occur, which are the letters.
        gamma: The discount, in [0, 1).
        between: ``(low, high)``, in place of ``rewards``: any number in this range may occur. Such
            an objective can be added, scaled and shifted, but takes no other operation.
        levels: To how many levels ``learn`` rounds such rewards; by default 41. It changes the
            number of steps, and never the value.

    Returns:
        An objective whose letters are the rewards.

    Raises:
        InvalidInput: If ``gamma`` is out of range, or ``between`` is no range.

    Example:
        >>> f = objectives.discounted_reward(gamma=0.9)
        >>> print(f(type2.Stream.lasso([0], [1])).digits(3))
        9.000
        >>> g = objectives.discounted_reward(between=(-1, 1), gamma=0.9)
        >>> print(g(type2.Stream.lasso([], [0.123])).digits(3))
        1.230
    """
    gamma = discount_factor("gamma", gamma)

    def discounted_reward(state: None, reward: Any) -> Any:
        return reward, gamma, state

    return _WeightedSum(discounted_reward, _letters(rewards, between, levels), start=None)


def finite_horizon_reward(
    *,
    rewards: Iterable[Any] = _UNLISTED,
    horizon: int,
    between: Any = None,
    levels: int | None = None,
) -> Machine:
    """The sum of the first ``horizon`` letters. The letter 0 is always admitted.

    Args:
        rewards: The rewards that may occur, which are the letters.
        horizon: How many letters are summed.
        between: ``(low, high)``, in place of ``rewards``, as for ``discounted_reward``.
        levels: To how many levels ``learn`` rounds such rewards; by default 41.

    Returns:
        An objective whose letters are the rewards.

    Raises:
        InvalidInput: If ``horizon`` is not a natural number, or ``between`` is no range.

    Example:
        >>> f = objectives.finite_horizon_reward(rewards=[2, 5], horizon=3)
        >>> print(f(type2.Stream.lasso([5], [2])).digits(3))
        9.000
    """
    letters = _letters(rewards, between, levels)
    steps = natural("horizon", horizon)

    def finite_horizon_reward(steps_left: int, reward: Any) -> Any:
        return reward if steps_left else 0, steps_left > 1, steps_left - 1

    total = _WeightedSum(finite_horizon_reward, letters, start=steps)
    total.value_range = steps * min(letters), steps * max(letters)
    return total


def reach(*, gamma: Any) -> Machine:
    """``gamma**k`` if the first 1 is ``w[k]``, and 0 if there is none. The letters are 0 and 1.

    Where the goal pays once, this is cheaper to learn than ``discounted_reward``, which must allow
    for a goal that pays again and again.

    Args:
        gamma: The discount, in [0, 1).

    Returns:
        An objective over 0 and 1.

    Raises:
        InvalidInput: If ``gamma`` is out of range.

    Example:
        >>> f = objectives.reach(gamma=0.9)
        >>> print(f(type2.Stream.lasso([0, 0], [1])).digits(3))
        0.810
    """
    gamma = discount_factor("gamma", gamma)

    @recurrence(alphabet=(0, 1), start=None)
    def reach(state: None, at_goal: int) -> Any:
        return at_goal, 0 if at_goal else gamma, state

    return reach


def general_discounting(
    weight: Callable[[int], Any], *, tail: Callable[[int], Any], rewards: Iterable[Any] = (0, 1)
) -> Machine:
    """The sum of ``weight(k) * w[k]``. The letter 0 is always admitted.

    Args:
        weight: A function from the step, from 0, to a weight of 0 or more.
        tail: ``tail(k)`` is at least the sum of the weights from k on, and tends to 0. It is
            trusted.
        rewards: The rewards that may occur, which are the letters.

    Returns:
        An objective whose letters are the rewards.

    Raises:
        InvalidInput: If ``weight`` or ``tail`` is not a function.

    Example:
        >>> f = objectives.general_discounting(
        ...     lambda k: type2.Q(1, 2 ** (k + 1)), tail=lambda k: type2.Q(1, 2**k)
        ... )
        >>> print(f(type2.Stream.lasso([0], [1])).digits(3))
        0.500
    """
    if not callable(weight) or not callable(tail):
        raise InvalidInput(
            "The weight and its tail are functions of the step k. For example, give "
            "lambda k: Q(1, (k + 1) * (k + 2)), tail=lambda k: Q(1, k + 1)."
        )
    letters = _with_zero(rewards)
    low = min(letters)
    high = max(letters)

    def rest(k: int) -> mpq:
        given = tail(k)
        if isinstance(given, float):  # It may be rounded down.
            return Q(given) * (1 + two_to(-30))
        return Q(given)

    @recurrence(alphabet=letters, start=0, bound=lambda k: (low * rest(k), high * rest(k)))
    def general_discounting(k: int, reward: Any) -> Any:
        if not 0 <= (factor := Q(weight(k))) <= rest(k):
            raise ValueError(f"weight({k}) is {decimal_text(factor)}, outside [0, tail({k})]")
        return factor * reward, 1, k + 1

    return general_discounting


def maximum_reward(
    *, rewards: Iterable[Any] = (0, 1), gamma: Any = 1, horizon: int | None = None
) -> Machine:
    """The supremum of ``gamma**k * w[k]``. The letter 0 is always admitted.

    Args:
        rewards: The rewards that may occur, which are the letters.
        gamma: The discount, in [0, 1].
        horizon: How many letters count, or None for all.

    Returns:
        An objective whose letters are the rewards.

    Raises:
        InvalidInput: If ``gamma`` or ``horizon`` is out of range.
        NotContinuous: If there is neither a discount nor a horizon.

    Example:
        >>> f = objectives.maximum_reward(rewards=[1, 3], gamma=0.5)
        >>> print(f(type2.Stream.lasso([1, 3], [0])).digits(3))
        1.500
    """
    letters = _with_zero(rewards)
    steps = None if horizon is None else natural("horizon", horizon, least=1)
    top = max(letters)

    def make(gamma: mpq) -> Machine:
        # The state is the record so far, in the units of this step, and the steps left.
        @recurrence(alphabet=letters, start=(None, steps))
        def maximum_reward(state: tuple[Any, Any], reward: mpq) -> Any:
            record, left = state
            gain = reward if record is None else max(0, reward - record)
            best = reward if record is None else record + gain
            if not gamma:
                return best if left == 1 else max(best, 0), 0, None
            if left == 1 or best >= gamma * top:
                return gain, 0, None
            return gain, gamma, (best / gamma, left and left - 1)

        maximum_reward.value_range = min(letters), top
        return maximum_reward

    return discounted_by(gamma, make)


def _letters(rewards: Iterable[Any], between: Any, levels: Any) -> Iterable[Any]:
    if between is None and levels is not None:
        raise InvalidInput("levels= does nothing without between=. Give that too, or neither.")
    if between is None:
        return _with_zero(rewards)
    if rewards is not _UNLISTED:
        raise InvalidInput("rewards= and between= both say which rewards occur. Give one of them.")
    return levels_between(between, levels)


def _with_zero(rewards: Iterable[Any]) -> list[Any]:
    """An episode that has ended goes on with the reward 0."""
    if isinstance(rewards, Mapping | str):
        raise InvalidInput(
            f"rewards is {brief(rewards)}. List the rewards that can occur, as in [-1, 0, 10]; the "
            "label says which a step earns."
        )
    return [*(named("rewards", reward) for reward in Alphabet(rewards)), Q(0)]
