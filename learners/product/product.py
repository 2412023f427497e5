"""The automaton and the environment as arrays. The product itself is never built.

Tables over the product are indexed ``[memory, state]``, a memory being a state of the automaton.
A table of choices holds the position of an action among its state's, or ``~j`` for jump j.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple, cast

import numpy as np
from gmpy2 import RoundDown, RoundUp, mpq
from numpy.typing import NDArray

from learners.arrays import Floats, Ints, Mask, ints
from learners.environments.environment import Environment
from learners.environments.first_actions import FirstAction
from learners.environments.index import StateIndex
from learners.product.tails import Tails
from learners.results.policy import AutomatonPolicy, Policy
from learners.storage.policy_file import AutomatonTable
from type2 import Automaton, BudgetExceeded, InvalidInput
from type2.budget import TO_START, Budget
from type2.rationals import to_float
from type2.sizes import limits, to_raise

LARGEST_MAGNITUDE = 2.0**200


class AutomatonArrays(NamedTuple):
    """An automaton in floats, ``[memory, letter]``. An extra, idle letter serves resets.

    Experience files hold a digest of these arrays, so their order is for good.
    """

    reward: Floats
    discount: Floats
    target: Ints
    low: Floats  # By memory, and rounded outward, as is `high`.
    high: Floats
    magnitude: float  # No reward or value is larger in size.
    first_jump: Ints  # Memory m has the jumps ``first_jump[m]`` up to ``first_jump[m + 1]``.
    jump_reward: Floats
    jump_discount: Floats
    jump_target: Ints


class Transitions(NamedTuple):
    """Pair p has the distinct outcomes ``first_outcome[p]`` up to ``first_outcome[p + 1]``."""

    first_pair: Ints
    first_outcome: Ints
    next_state: Ints
    letter: Ints
    probability: Floats


class ProductMDP(NamedTuple):
    """What a kernel knows of the product. The probabilities are true, or empirical."""

    automaton: AutomatonArrays
    transitions: Transitions


def automaton_arrays(automaton: Automaton) -> AutomatonArrays:
    rows = [(*row, (0, 1, memory)) for memory, row in enumerate(automaton.edges)]
    bounds = [automaton.bounds(memory) for memory in range(len(automaton))]
    jumps = [jump for row in automaton.jumps for jump in row]
    magnitude = max(
        max(abs(edge[0]) for row in [*rows, jumps] for edge in row),
        max(abs(end) for ends in bounds for end in ends),
    )
    magnitude = require_magnitude(magnitude)
    low, high = _rounded_outward(bounds)
    return AutomatonArrays(
        reward=np.array([[float(reward) for reward, _, _ in row] for row in rows]),
        discount=np.array([[float(discount) for _, discount, _ in row] for row in rows]),
        target=np.array([[target for _, _, target in row] for row in rows], np.int64),
        low=low,
        high=high,
        magnitude=magnitude,
        first_jump=ints(accumulate(map(len, automaton.jumps), initial=0)),
        jump_reward=np.array([float(jump.reward) for jump in jumps]),
        jump_discount=np.array([float(jump.discount) for jump in jumps]),
        jump_target=ints(jump.target for jump in jumps),
    )


def _rounded_outward(enclosures: Sequence[tuple[mpq, mpq]]) -> tuple[Floats, Floats]:
    lows = np.array([to_float(low, RoundDown) for low, _ in enclosures])
    highs = np.array([to_float(high, RoundUp) for _, high in enclosures])
    return lows, highs


def require_magnitude(size: Any) -> float:
    if not size <= LARGEST_MAGNITUDE:
        raise InvalidInput("The objective's values exceed 2**200. Scale its rewards down.")
    return max(to_float(mpq(size), RoundUp), 1 / LARGEST_MAGNITUDE)


def require_room(memories: int, states: int) -> None:
    if memories * states > limits.product_states:
        raise BudgetExceeded(
            f"{states:,} states times {memories:,} states of the automaton is more than the "
            f"limit of {limits.product_states:,}. Use a larger epsilon, a smaller environment, "
            f"or a @type2.recurrence with few states. {to_raise('product_states')}"
        )


class Product:
    """An automaton and an index of states, which may grow."""

    def __init__(
        self, automaton: Automaton, index: StateIndex, budget: Budget | None = None
    ) -> None:
        self._automaton = automaton
        self._budget = Budget(budget)
        self._budget.describe("making the automaton's tables", "Use a larger epsilon")
        self._tails = Tails(automaton)
        self.alphabet = automaton.alphabet
        self.error = automaton.error
        self.index = index
        self.arrays = self.upper_arrays = self._budget.enforce(
            partial(automaton_arrays, automaton), TO_START
        )
        discount = self.arrays.discount
        # One over the effective horizon.
        self.contraction_gap = 1 - discount.max(where=discount < 1, initial=0)
        self._final_values: dict[Any, tuple[Floats, Floats]] = {}

    def table(self, fill: Any, earlier: NDArray[Any] | None = None) -> NDArray[Any]:
        """``earlier``, with ``fill`` (a number, or one for each memory) at the states it lacks."""
        memories = len(self.arrays.low)
        states = len(self.index.states)
        require_room(memories, states)
        if earlier is not None and earlier.shape[1] == states:
            return earlier
        table = np.full((memories, states), np.reshape(fill, (-1, 1)))
        if earlier is not None:
            table[:, : earlier.shape[1]] = earlier
        return table

    def final_values(self, state: int) -> tuple[Floats, Floats]:
        """By memory, an enclosure of what is left once the episode has ended in ``state``."""
        letter = self.index.tails[state]
        if letter not in self._final_values:
            low, high = self.tail_values(state)
            low = np.maximum(low, self.arrays.low)
            self._final_values[letter] = low, np.minimum(high, self.arrays.high)
        return self._final_values[letter]

    def tail_values(self, state: int) -> tuple[Floats, Floats]:
        def exactly() -> tuple[Floats, Floats]:
            index = self.index
            return _rounded_outward(self._tails.values(index.states[state], index.tails[state]))

        with suppress(BudgetExceeded):
            return self._budget.enforce(exactly, TO_START)
        return self.arrays.low, self.arrays.high  # These hold of any stream.

    def tail_notes(self, finals: Iterable[int], reached: Mask) -> tuple[str, ...]:
        """A note, if the tail of one of these final states earns something, and time allows."""

        def note() -> None:
            for state in finals:
                memories = np.flatnonzero(reached[:, state]).tolist()
                self._tails.note(self.index.states[state], self.index.tails[state], memories)

        with suppress(BudgetExceeded):
            self._budget.enforce(note, TO_START)
        return self._tails.notes

    def enclose(self, lower: float, upper: float) -> tuple[mpq, mpq]:
        """Bounds on the objective, from bounds on its automaton."""
        return mpq(lower) - self.error, mpq(upper) + self.error

    def policy(self, choice: Ints, env: Environment) -> Policy:
        table = AutomatonTable(
            alphabet=self.alphabet,
            targets=cast(Any, self.arrays.target[:, :-1]),
            jump_targets=self.arrays.jump_target.tolist(),
            states=self.index,
            choice=choice,
            default=FirstAction(env, self.index),
        )
        return AutomatonPolicy(table)
