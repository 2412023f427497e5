"""What a result should say besides its bounds."""

from collections.abc import Hashable, Iterable
from contextlib import suppress
from functools import partial

import numpy as np

from learners.arrays import Mask
from learners.environments.letters import unseen_names
from learners.product.product import Product, ProductMDP, Transitions
from type2 import BudgetExceeded
from type2.budget import TO_START, Budget


def reached_in_time(product: Product, transitions: Transitions, budget: Budget) -> Mask:
    """It serves only notes and pictures, so nothing counts as reached if time runs out."""
    from learners.product.reachable import reachable_states  # This loads Numba.

    with suppress(BudgetExceeded):
        search = partial(reachable_states, ProductMDP(product.arrays, transitions))
        return budget.enforce(search, TO_START)
    return product.table(False)


def surprises(
    product: Product, transitions: Transitions, reached: Mask, produced: Iterable[Hashable]
) -> tuple[str, ...]:
    """Names that the label never ``produced``, and a tail that earns something."""
    index = product.index
    arrivals = np.bincount(transitions.next_state, minlength=len(index.states))
    finals = [state for state in index.tails if arrivals[state]]
    unseen = unseen_names(product.alphabet, [*produced, *map(index.tails.get, finals)])
    return *unseen, *product.tail_notes(finals, reached)


def futility(product: Product, upper: float) -> tuple[str, ...]:
    low = product.arrays.low[0]
    if upper - low >= 1e-12 * (product.arrays.high[0] - low):
        return ()
    return (
        "No policy does better than the worst stream. If that is a surprise, check the label; and "
        "in a reward machine, the first guard that holds is taken, and none holding ends the task.",
    )
