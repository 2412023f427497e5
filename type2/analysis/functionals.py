"""Reals that depend on an objective's values over all streams."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from gmpy2 import mpq

from type2.budget import MAX_SIZE, TIMEOUT, Budget
from type2.errors import InvalidInput, brief
from type2.machines.composite import Expansion
from type2.machines.machine import Machine, as_operand, require_machine
from type2.purity.memo import Memo
from type2.rationals import ZERO, Q, natural, normalised, two_to
from type2.reals.real import Real, computed
from type2.streams import Stream
from type2.terms.search import mean, peak, peaks


class Extremum(Real):
    """A supremum, an infimum or a distance, with the streams that come close to it."""

    __slots__ = ("_search",)

    def __init__(self, search: Callable[[int], tuple[mpq, Stream[Any]]], f: Machine) -> None:
        self._search = search
        super().__init__(computed(lambda n: search(n)[0], f))

    def stream(self, n: int = 20) -> Stream[Any]:
        """A lasso on which the value is within ``2**-n`` of this real.

        Args:
            n: The precision in bits.

        Returns:
            A Stream.

        Raises:
            BudgetExceeded: If time or size runs out.

        Example:
            >>> type2.supremum(objectives.reach(gamma=0.5)).stream()[0]
            1
        """
        self.approx(n)  # The same search, behind the limit on n.
        return self._search(natural("n", n))[1]


def supremum(f: Machine, *, timeout: Any = TIMEOUT, max_size: int = MAX_SIZE) -> Extremum:
    """The greatest value of any stream.

    Args:
        f: The objective.
        timeout: Seconds allowed for each approximation of the result, or None for no limit.
        max_size: How many edges may be built, or letters read.

    Returns:
        A Real. Its ``stream(n)`` is a lasso on which the value is within ``2**-n`` of it.

    Raises:
        InvalidInput: If ``f`` is not an objective.

    Example:
        >>> f = objectives.discounted_reward(gamma=0.5)
        >>> best = type2.supremum(f)
        >>> print(best.digits(3), *best.stream()[:3])
        2.000 1 1 1
    """
    return _extremum(require_machine(f), [1], 1, timeout, max_size)


def infimum(f: Machine, *, timeout: Any = TIMEOUT, max_size: int = MAX_SIZE) -> Extremum:
    """The least value of any stream.

    Args:
        f: The objective.
        timeout: Seconds allowed for each approximation of the result, or None for no limit.
        max_size: How many edges may be built, or letters read.

    Returns:
        A Real. Its ``stream(n)`` is a lasso on which the value is within ``2**-n`` of it.

    Raises:
        InvalidInput: If ``f`` is not an objective.

    Example:
        >>> f = objectives.discounted_reward(gamma=0.5)
        >>> type2.infimum(1 - f).digits(3)
        '-1.000'
    """
    return _extremum(require_machine(f), [-1], -1, timeout, max_size)


def distance(
    f: Machine, g: Machine, *, timeout: Any = TIMEOUT, max_size: int = MAX_SIZE
) -> Extremum:
    """The supremum of ``abs(f - g)``, which is 0 exactly when they are the same objective.

    Args:
        f: An objective.
        g: Another.
        timeout: Seconds allowed for each approximation of the result, or None for no limit.
        max_size: How many edges may be built, or letters read.

    Returns:
        A Real. Its ``stream(n)`` is a lasso on which the difference is within ``2**-n`` of it.

    Raises:
        InvalidInput: If either is not an objective, or they have no common alphabet.

    Example:
        >>> f = objectives.discounted_reward(gamma=0.5)
        >>> type2.distance(f, objectives.reach(gamma=0.5)).digits(3)
        '1.000'
    """
    return _extremum(require_machine(f) - require_machine(g), [-1, 1], 1, timeout, max_size)


def _extremum(
    f: Machine, signs: Sequence[int], scale: int, timeout: Any, max_size: int
) -> Extremum:
    """``scale`` times the greatest value of ``sign * f``, over streams and signs."""

    def search(n: int, budget: Budget) -> tuple[mpq, Stream[Any]]:
        term = Expansion(as_operand(f), two_to(-n - 2), budget).approximation.term
        budget.describe(
            f"searching for the extreme value of {f.name} to {n} bits",
            "Ask for fewer bits with approx(n)",
        )
        options = len(f.alphabet), two_to(-n - 1), budget
        if term.is_linear:
            lowest, highest = peaks(term, *options)
            found = [highest if sign > 0 else lowest for sign in signs]
        else:
            found = [peak(term.affine(ZERO, Q(sign)), *options) for sign in signs]
        best = max(found, key=lambda candidate: candidate.low)
        return scale * best.low, Stream.lasso(*best.lasso(f.alphabet.letters))

    return Extremum(_under_budget(search, f, timeout, max_size), f)


def expectation(
    f: Machine,
    probabilities: Mapping[Any, Any],
    *,
    timeout: Any = TIMEOUT,
    max_size: int = MAX_SIZE,
) -> Real:
    """The mean value of a stream of independent letters.

    Args:
        f: The objective.
        probabilities: ``{letter: probability}``. A letter that is left out never occurs.
        timeout: Seconds allowed for each approximation of the result, or None for no limit.
        max_size: How many edges may be built, or letters read.

    Returns:
        A Real.

    Raises:
        InvalidInput: If ``probabilities`` is no distribution on the objective's letters.

    Example:
        >>> f = objectives.discounted_reward(gamma=0.5)
        >>> type2.expectation(f, {0: 0.75, 1: 0.25}).digits(3)
        '0.500'
    """
    f = require_machine(f)
    if not isinstance(probabilities, Mapping):
        raise InvalidInput(
            f"{brief(probabilities)} is no distribution. Give {{letter: probability}}."
        )
    chances = [ZERO] * len(f.alphabet)
    exact, _ = normalised(list(probabilities.values()), "the letters")
    for letter, chance in zip(probabilities, exact, strict=True):
        below, above, share = f.alphabet.neighbours(letter)
        chances[below] += chance * (1 - share)
        chances[above] += chance * share

    def search(n: int, budget: Budget) -> mpq:
        term = Expansion(as_operand(f), two_to(-n - 1), budget).approximation.term
        budget.describe(f"averaging {f.name} to {n} bits", "Ask for fewer bits with approx(n)")
        return mean(term, chances, two_to(-n - 1), budget)

    return computed(_under_budget(search, f, timeout, max_size), f)


def _under_budget(
    search: Callable[[int, Budget], Any], f: Machine, timeout: Any, max_size: int
) -> Callable[[int], Any]:
    Budget(timeout, max_size)  # A bad option is reported now, and not at the first approximation.
    memo = Memo(lambda: [f])

    def run(n: int) -> Any:
        budget = Budget(timeout, max_size)
        return memo.get(n, lambda: budget.enforce(lambda: search(n, budget)))

    return run
