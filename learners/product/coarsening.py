"""The finest approximation of an objective that fits a budget, when the one asked for does not."""

from collections.abc import Callable

from gmpy2 import mpq

from type2 import Automaton, BudgetExceeded, Machine, ProgramError
from type2.budget import Budget
from type2.rationals import bits_for, two_to
from type2.unfolding.layers import OnDemand

_COARSEST = 2**64  # An error at which any automaton that can be cut is tiny.
_LEAST_SECONDS = 5.0  # For the coarsest, as far as the timeout may be overrun.
_SHARE = 0.5  # Of the time that is left, for each try.


def finest_that_fits(
    f: Machine,
    build: Callable[[mpq, Budget], Automaton | OnDemand],
    too_fine: mpq,
    failure: BudgetExceeded,
    budget: Budget,
) -> Automaton | OnDemand | None:
    """Within a factor 2 of the least error, if time allows. None if nothing bounds ``f``.

    A try that fails uses up a whole budget, so the search goes from coarse to fine.
    """

    def tried(error: mpq, share: Budget) -> Automaton | OnDemand | None:
        try:
            return build(error, share)
        except (BudgetExceeded, ProgramError):  # A program need not expect a coarse precision.
            return None

    best = None
    if f.can_be_coarser:
        first = budget.for_seconds(max(_LEAST_SECONDS, _SHARE * budget.seconds_left))
        best = tried(failure.fitting_epsilon or too_fine + _COARSEST, first)
    if best is None:
        return f.automaton_of_range()
    fits = best.error
    stride = mpq(2)
    while fits > 2 * too_fine and budget.seconds_left > 0:
        halfway = fits * two_to(-max(1, bits_for(too_fine / fits) // 2))
        error = max(fits / stride, halfway)
        if (finer := tried(error, budget.share(_SHARE))) is None:
            too_fine = error
        else:
            best = finer
            fits = finer.error
            stride *= 2
    return best
