"""How the risk of the upper bound is shared out (Lemmas 3 to 5 of docs/guarantee.md)."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from learners.product.tables import Floats

_ROUNDING = 2.0**-30

# Any values would be valid, provided that they do not depend on the samples.
_CAP_SHARE = 0.3
OWN_SHARE = 0.125  # For bets against a pair's own best outcome, where that can become known.
_MOST_EXCESSES = 3  # The expected number of states that draw on the pool.
_EARLY_STATES = 64  # Where states are very many, the first so many get a larger part.
_MARGINS = np.array([0.0, *3.0 ** np.arange(-5, 11)])
_MARGIN_WEIGHTS = np.array([1.4, *(1.0 + abs(np.arange(-5, 11))) ** -2])


class Allowance(NamedTuple):
    """A bet's log-wealth is at most ``by_state + by_memory + by_margin + excess``.

    Each state has one excess. None is above ``cap``, and their sum is at most ``pool``.
    """

    by_state: Floats  # The last is for the reset.
    by_memory: Floats
    margins: Floats  # In units of the memory's span of values.
    by_margin: Floats
    cap: float
    pool: float
    uncounted: float  # The first so many visits of a pair settle no bet.


class Allowances:
    """Fails with probability at most ``exp(-risk)``, for at most ``most_states`` states."""

    def __init__(self, risk: float, most_states: int, memories: int, own_anchors: bool) -> None:
        excesses = min(8 * _MOST_EXCESSES, most_states + 1) / 8
        # The sum of 1 / (rank + _EARLY_STATES) over all ranks is at most this integral.
        total = math.log(most_states + 1 + _EARLY_STATES) - math.log(_EARLY_STATES)
        self._scale = excesses / total
        self._allowance = Allowance(
            np.zeros(0),
            # Memories near the start matter most, so memory q gets a share like 1 / (q + 1).
            _surprises(1 / np.arange(1.0, memories + 1))
            + own_anchors * math.log(1 / (1 - OWN_SHARE)),
            _MARGINS,
            _surprises(_MARGIN_WEIGHTS),
            max(0.0, risk + math.log(excesses / _CAP_SHARE)) + _ROUNDING,
            pool_for(excesses, risk - math.log(1 - _CAP_SHARE)),
            0.0,
        )

    def for_states(self, states: int) -> Allowance:
        """For the first so many states to be charted."""
        if len(self._allowance.by_state) != states + 1:
            rates = self._scale / (np.array([*range(2, states + 2), 1.0]) + _EARLY_STATES)
            by_state = _ROUNDING - np.log(-np.expm1(-rates))
            self._allowance = self._allowance._replace(by_state=by_state)
        return self._allowance


def while_alike(risk: float, states: int, memories: int) -> Allowance:
    """Lemma 5, which holds for as long as no step has had two outcomes."""
    nothing = np.zeros(1)
    return Allowance(np.zeros(states + 1), np.zeros(memories), nothing, nothing, risk, risk, 1.0)


def _surprises(weights: Floats) -> Floats:
    return np.log(math.fsum(weights) / weights) + _ROUNDING


def pool_for(rate: float, risk: float) -> float:
    """A sum of Poisson(``rate``) many Exp(1) exceeds this with probability at most exp(-risk)."""
    terms = np.arange(1, 200)  # For a rate up to 3, the rest weigh less than exp(-500).
    chances = np.exp(terms * math.log(rate) - rate - special.gammaln(terms + 1))
    low, high = 0.0, (math.sqrt(rate) + math.sqrt(risk)) ** 2 + 1  # By Chernoff's bound.
    for _ in range(30 if risk < 100 else 0):
        middle = (low + high) / 2
        if chances @ special.gammaincc(terms, middle) < 0.999 * math.exp(-risk):
            high = middle
        else:
            low = middle
    return high
