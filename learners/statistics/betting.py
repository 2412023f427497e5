"""A betting confidence sequence for a bounded mean (Lemma 8 of docs/guarantee.md)."""

import math
from typing import Any, Self

import numpy as np
from gmpy2 import RoundDown, mpq

from learners.arrays import Floats
from learners.rounding import BET_ROUNDING
from type2.rationals import to_float

_MOST_AT_STAKE = 0.97  # Of the wealth, that a return at the floor may cost.
_LARGEST_GROUP = 64
_FARTHEST_FORECAST = 1000  # Times the episodes so far.
_MOST_SUMMED = 2**16


def betting_bound(winnings: mpq, stakes: mpq, log_inverse_delta: float) -> mpq:
    """Lemma 8: the mean at which the wealth, ``exp(winnings - stakes * mean)``, is 1 / delta."""
    return (winnings - mpq(log_inverse_delta)) / stakes


class BettingSequence:
    """``bound`` never exceeds the mean return, except with probability delta.

    The true returns must be at least ``floor``. ``ceiling`` only sets the scale of the bets, and
    ``guess``, of the mean, only their first size.
    """

    def __init__(
        self, floor: float, ceiling: float, log_inverse_delta: float, guess: float
    ) -> None:
        self._floor = self.bound = floor
        self._range = ceiling - floor
        self._log_inverse_delta = log_inverse_delta
        self._guess = min(1.0, max(0.0, (guess - floor) / self._range))
        self._winnings = self._stakes = mpq(0)
        self._sum = self._squares = 0.0
        self._wanted_width = 1.0
        self._groups = self.episodes = self._left_at_this_stake = 0
        self.group_size = 1

    @property
    def mean(self) -> float:
        return self._floor + self._range * self._sum / max(1, self.episodes)

    def aim(self, width: float, gap_at_truncation: float = 0.0) -> None:
        """Choose the coming bets, before anything is known of the returns that settle them.

        A larger group loses less where a time limit cuts its episodes, but allows lower stakes.
        """
        self._wanted_width = width / self._range
        _, variance = self._moments()
        needed = 2 * self._log_inverse_delta * variance / max(self._wanted_width, BET_ROUNDING) ** 2
        loss = gap_at_truncation * min(max(1, needed / max(1, self.episodes)), _FARTHEST_FORECAST)
        cost = self._log_inverse_delta * max(self.mean - self._floor, self._range / 1000)
        self.group_size = int(min(math.sqrt(max(1, 2.5 * loss / cost)), _LARGEST_GROUP))
        self._left_at_this_stake = 0

    def add(self, returns: Floats) -> None:
        """Each is the mean of ``group_size`` episodes."""
        scaled = np.clip((returns - self._floor) / self._range, 0, 1)
        while len(scaled):
            if not self._left_at_this_stake:
                self._choose_stake()
            now, scaled = np.split(scaled, [self._left_at_this_stake])
            self._settle(now)
        if self._stakes:
            least = betting_bound(self._winnings, self._stakes, self._log_inverse_delta)
            bound = to_float(mpq(self._floor) + mpq(self._range) * least, RoundDown)
            self.bound = max(self.bound, bound)

    def forfeit(self) -> None:
        """Count a group that was begun and will not be finished, as if it had the least return."""
        self.add(np.array([self._floor]))

    def record(self) -> tuple[Any, ...]:
        """Plain values for ``restored``. Experience files keep them, so their order is for good."""
        floats = self._log_inverse_delta, self._guess, self._sum, self._squares, self.bound
        return *map(float, floats), self._winnings, self._stakes, self._groups, self.episodes

    @classmethod
    def restored(cls, floor: float, ceiling: float, record: tuple[Any, ...]) -> Self:
        """Raises ValueError or TypeError if this is no record of bets."""
        *floats, winnings, stakes, groups, episodes = record
        if not all(map(math.isfinite, floats)) or min(floats[0], stakes, groups, episodes) < 0:
            raise ValueError("no such bets")
        bets = cls(floor, ceiling, float(floats[0]), floor)
        bets._guess, bets._sum, bets._squares, bets.bound = map(float, floats[1:])
        bets._winnings, bets._stakes = map(mpq, (winnings, stakes))
        bets._groups, bets.episodes = map(int, (groups, episodes))
        return bets

    def width_after(self, episodes: float) -> float:
        """About how far below the mean the bound can come with so many episodes."""
        return self._range * self._scaled_width(episodes)

    def _scaled_width(self, episodes: float) -> float:
        mean, variance = self._moments()
        width = math.sqrt(2 * self._log_inverse_delta * variance / episodes)
        return width + self._log_inverse_delta * mean / episodes

    def _moments(self) -> tuple[float, float]:
        episodes = self.episodes + 1  # The guess counts as one.
        groups = self._groups + 1
        mean = (self._sum + self._guess) / episodes
        variance = max(0.0, self._squares + self._guess**2 - episodes * mean**2) / groups
        variance += max(self._guess * (1 - self._guess), self._wanted_width) / (4 * groups)
        return mean, variance

    def _choose_stake(self) -> None:
        mean, variance = self._moments()
        reached = self._scaled_width(self.episodes + 1)
        width = max(min(self._wanted_width, reached), BET_ROUNDING)
        self._centre = max(mean - width, 0.0)
        largest = _MOST_AT_STAKE / max(self._centre, 2**-20)
        self._stake = min(width / (variance / self.group_size + width**2), largest)
        self._left_at_this_stake = min(max(1, self._groups // 2), _MOST_SUMMED)

    def _settle(self, scaled: Floats) -> None:
        """The wealth grows by ``(1 + stake * (G - centre)) / exp(stake * (mean - centre))``."""
        stakes = len(scaled) * mpq(self._stake)
        won = float(np.log1p(self._stake * (scaled - self._centre)).sum())
        self._winnings += mpq(won) + stakes * (mpq(self._centre) - mpq(BET_ROUNDING))
        self._stakes += stakes
        self._sum += self.group_size * float(scaled.sum())
        self._squares += self.group_size * float(scaled @ scaled)
        self._groups += len(scaled)
        self.episodes += self.group_size * len(scaled)
        self._left_at_this_stake -= len(scaled)
