"""Value iteration on the empirical model. It steers the learner, and certifies nothing."""

from typing import NamedTuple

import numpy as np

from learners.arrays import Floats, Ints
from learners.environments.index import RESET
from learners.kernels import inner_kernel, loop_kernel
from learners.learning.lower_table import SweepLimits, enter_better
from learners.product.bellman import ANY, NEAREST, best_jump, expectation
from learners.product.product import ProductMDP


class Prior(NamedTuple):
    """A step is taken to be worth ``value`` with the chance ``weight``, or else as was seen."""

    weight: Floats  # By pair. It is 1 for a pair that was never tried.
    value: Floats  # By memory.


@inner_kernel
def _backup(mdp: ProductMDP, prior: Prior, values: Floats, memory: int, pair: int) -> float:
    mean = expectation(mdp, values, memory, pair, NEAREST)
    return mean + prior.weight[pair] * (prior.value[memory] - mean)


@loop_kernel
def value_iteration(
    mdp: ProductMDP, prior: Prior, values: Floats, choice: Ints, frozen: bool, limits: SweepLimits
) -> float:
    """In place, and gives the value at the start. Unless ``frozen``, the policy is improved."""
    automaton, transitions = mdp
    for _ in range(limits.most):
        moved = 0.0
        for memory in range(len(values) - 1, -1, -1):
            if limits.is_late[0]:
                break
            for state in range(values.shape[1] - 1, -1, -1):
                first = transitions.first_pair[state]
                last = transitions.first_pair[state + 1]
                if first == last:
                    continue
                best = -np.inf
                chosen = choice[memory, state]
                for pair in range(first, last):
                    if frozen and pair - first != chosen:
                        continue
                    mean = _backup(mdp, prior, values, memory, pair)
                    if mean > best:
                        best = mean
                        chosen = pair - first
                only = chosen if frozen else ANY
                jumping = best_jump(automaton, values, memory, state, NEAREST, only)
                change = enter_better(values, choice, (memory, state), (best, chosen), jumping)
                moved = max(moved, change)
        if moved <= limits.settled:
            break
    return _backup(mdp, prior, values, 0, RESET)
