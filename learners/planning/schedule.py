"""The order of a sweep, and how two threads share one."""

import math
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor

import numpy as np

from learners.arrays import Ints, Mask
from learners.environments.index import RESET
from learners.product.product import Transitions
from type2.budget import TO_START, Budget

# Sweeps some states, for a range of turns, under a range of memories.
Kernel = Callable[[Ints, tuple[int, int], tuple[int, int]], float]

_LEAST_SHARED = 2_000_000  # Outcomes in a sweep. Below this, starting a thread eats the gain.
_OUTCOMES_PER_BLOCK = 50_000_000  # The clock is read between blocks of memories.
_WIDEST_BORDER = 0.25  # As a share of the states.
_WHOLE_EVERY = 31


class Schedule:
    """Cuts the live states into two halves and the border between them, where that pays.

    Neither half reads what the other writes, so the result does not depend on timing or cores.
    """

    def __init__(
        self, transitions: Transitions, memories: int, budget: Budget | None = None
    ) -> None:
        self.cost = memories * len(transitions.letter)
        self._budget = Budget(budget)
        block = max(1, _OUTCOMES_PER_BLOCK // len(transitions.letter))
        self._blocks = [(max(0, last - block), last) for last in range(memories, 0, -block)]
        self._states = states = np.flatnonzero(np.diff(transitions.first_pair))
        self._parts: tuple[Ints, Ints, Ints] | None = None
        if self.cost >= _LEAST_SHARED and len(states):
            middle = states[len(states) // 2]
            crosses = _crosses(transitions, middle)[states]
            if crosses.mean() <= _WIDEST_BORDER:
                inner = states[~crosses]
                self._parts = inner[inner < middle], inner[inner >= middle], states[crosses]

    def run(self, kernel: Kernel, turns: range) -> float:
        """The kernel's greatest answer in the last turn. An answer of 0 ends the turns early.

        It is infinite if a sweep was left unfinished, for want of time.
        """
        if self._parts is None and len(self._blocks) == 1:
            if self._budget.is_overdue(TO_START):
                return math.inf
            return kernel(self._states, (turns.start, turns.stop), self._blocks[0])
        answer = 0.0
        with ThreadPoolExecutor(1) as thread:
            for turn in turns:
                answer = 0.0
                for block in self._blocks:
                    if self._budget.is_overdue(TO_START):
                        return math.inf
                    answer = max(answer, self._sweep(kernel, turn, block, thread))
                if not answer:
                    break
        return answer

    def _sweep(self, kernel: Kernel, turn: int, block: tuple[int, int], thread: Executor) -> float:
        once = turn, turn + 1
        # Only an uncut sweep carries values down a long chain of memories in one go.
        if self._parts is None or turn % _WHOLE_EVERY == 0:
            return kernel(self._states, once, block)
        near, far, border = self._parts
        other = thread.submit(kernel, far, once, block)
        answer = max(kernel(near, once, block), other.result())
        return max(answer, kernel(border, once, block))


def _crosses(transitions: Transitions, middle: int) -> Mask:
    """By state: whether a step from it can lead to the other side of ``middle``."""
    outcomes = np.diff(transitions.first_outcome[transitions.first_pair])
    source = np.repeat(np.arange(len(outcomes)), outcomes)
    target = transitions.next_state[transitions.first_outcome[RESET + 1] :]
    return np.bincount(source[(source < middle) != (target < middle)], minlength=len(outcomes)) > 0
