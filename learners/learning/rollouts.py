"""A lower bound on one frozen policy, from fresh episodes (Lemma 8 of docs/guarantee.md)."""

import math
from typing import Any

import numpy as np
from gmpy2 import RoundDown, mpq

from learners.product.tables import Floats
from type2.rationals import to_float

_ROUNDING = 2.0**-28
_BOLDEST = 0.97  # Of the wealth, that a return at the floor may cost.
_LARGEST_GROUP = 64
_MOST_SUMMED = 2**16


class Bets:
    """``bound`` never exceeds the mean return, except with probability ``exp(-risk)``.

    The true returns must be at least ``floor``. ``ceiling`` only sets the scale of the bets, and
    ``guess``, of the mean, only their first size.
    """

    def __init__(self, floor: float, ceiling: float, risk: float, guess: float) -> None:
        self._floor, self._range, self._risk = floor, ceiling - floor, risk
        self._guess = min(1.0, max(0.0, (guess - floor) / self._range))
        self._won = self._staked = mpq(0)
        self._sum = self._squares = 0.0
        self._wanted, self._at_this_stake = 1.0, 0
        self._groups = self.episodes = 0
        self.group_size, self.bound = 1, floor

    @property
    def mean(self) -> float:
        return self._floor + self._range * self._sum / max(1, self.episodes)

    def aim(self, width: float, gap_at_cuts: float = 0.0) -> None:
        """Choose the coming bets, before anything is known of the returns that settle them.

        A larger group loses less where a time limit cuts its episodes, but allows lower stakes.
        """
        cost = self._risk * max(self.mean - self._floor, self._range / 1000)
        self.group_size = int(min(math.sqrt(max(1, 4 * gap_at_cuts / cost)), _LARGEST_GROUP))
        self._wanted, self._at_this_stake = width / self._range, 0

    def add(self, returns: Floats) -> None:
        """Each is the mean of ``group_size`` episodes."""
        scaled = np.clip((returns - self._floor) / self._range, 0, 1)
        while len(scaled):
            if not self._at_this_stake:
                self._choose_stake()
            now, scaled = scaled[: self._at_this_stake], scaled[self._at_this_stake :]
            self._settle(now)
        if self._staked:
            least = (self._won - mpq(self._risk)) / self._staked
            bound = to_float(mpq(self._floor) + mpq(self._range) * least, RoundDown)
            self.bound = max(self.bound, bound)

    def forfeit(self) -> None:
        """Count a group that was begun and will not be finished, as if it had the least return."""
        self.add(np.array([self._floor]))

    def record(self) -> tuple[Any, ...]:
        """Plain values for ``restored``. Experience files keep them, so their order is for good."""
        floats = self._risk, self._guess, self._sum, self._squares, self.bound
        return *map(float, floats), self._won, self._staked, self._groups, self.episodes

    @classmethod
    def restored(cls, floor: float, ceiling: float, record: tuple[Any, ...]) -> "Bets":
        *floats, won, staked, groups, episodes = record
        bets = cls(floor, ceiling, 0.0, floor)
        bets._risk, bets._guess, bets._sum, bets._squares, bets.bound = map(float, floats)
        bets._won, bets._staked = mpq(won), mpq(staked)
        bets._groups, bets.episodes = int(groups), int(episodes)
        if not all(map(math.isfinite, floats)) or min(bets._risk, staked, groups, episodes) < 0:
            raise ValueError("no such bets")
        return bets

    def _choose_stake(self) -> None:
        episodes, groups = self.episodes + 1, self._groups + 1
        mean = (self._sum + self._guess) / episodes
        variance = max(0.0, self._squares + self._guess**2 - episodes * mean**2) / groups
        variance += max(self._guess * (1 - self._guess), self._wanted) / (4 * groups)
        reached = math.sqrt(2 * self._risk * variance / episodes) + self._risk * mean / episodes
        width = max(min(self._wanted, reached), _ROUNDING)
        self._line = max(mean - width, 0.0)
        boldest = _BOLDEST / max(self._line, 2**-20)
        self._stake = min(width / (variance / self.group_size + width**2), boldest)
        self._at_this_stake = min(max(1, self._groups // 2), _MOST_SUMMED)

    def _settle(self, scaled: Floats) -> None:
        """The wealth is multiplied by ``(1 + stake * (G - line)) / exp(stake * (mean - line))``."""
        count, stake, line = len(scaled), self._stake, self._line
        won = float(np.log1p(stake * (scaled - line)).sum())
        self._won += mpq(won) + count * mpq(stake) * (mpq(line) - mpq(_ROUNDING))
        self._staked += count * mpq(stake)
        self._sum += self.group_size * float(scaled.sum())
        self._squares += self.group_size * float(scaled @ scaled)
        self._groups, self.episodes = self._groups + count, self.episodes + self.group_size * count
        self._at_this_stake -= count
