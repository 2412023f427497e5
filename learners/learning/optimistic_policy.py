"""Following an optimistic policy, to find a good one early. No bound's validity rests on this.

The upper table allows for so much chance that at first it tells no action from another. This policy
only supposes that each pair's next outcome will be the best of all, as in BOLT (Araya-López, Thomas
and Buffet, 2012).
"""

import numpy as np

from learners.learning.sampling_loops import RolloutPolicy
from learners.learning.value_bounds import ValueBounds
from learners.learning.value_iteration import Prior, value_iteration
from learners.product.product import Product

_SUPPOSED_VISITS = 1.5
_OPTIMISM_LEFT = 2.0  # Times the target. With less, the greedy policy is most likely good.
_LEAST_OPTIMISM = 0.1  # Of the best outcome's worth. A small target must not take all the steps.


class OptimisticPolicy:
    def __init__(self, product: Product, bounds: ValueBounds) -> None:
        self._product = product
        self._bounds = bounds
        self._values = product.table(product.arrays.high)
        self._choice = product.table(0)

    def improve(self, target: float) -> bool:
        """Take in the new counts, and say whether it still promises much more than the estimate."""
        product = self._product
        bounds = self._bounds
        automaton = product.arrays
        self._values = np.minimum(product.table(automaton.high, self._values), bounds.upper.highest)
        self._choice = product.table(0, self._choice)
        best = bounds.estimates.max(axis=1)[automaton.target[:, :-1]]
        top = (automaton.reward[:, :-1] + automaton.discount[:, :-1] * best).max(axis=1)
        prior = Prior(_SUPPOSED_VISITS / (_SUPPOSED_VISITS + bounds.sets.visits), top)
        model = bounds.sets.empirical
        value = value_iteration(model, prior, self._values, self._choice, False, bounds.sweeps)
        least = max(_OPTIMISM_LEFT * target, _LEAST_OPTIMISM * (top[0] - automaton.low[0]))
        return bool(value - bounds.start_estimate > least)

    def for_rollouts(self, negligible: float) -> RolloutPolicy:
        estimates = self._bounds.estimates
        automaton = self._product.arrays
        return RolloutPolicy(automaton, self._choice, estimates, self._values, negligible)
