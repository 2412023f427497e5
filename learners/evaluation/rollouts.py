"""A policy's value in a Simulator, from episodes (Lemma 2 of docs/evaluating.md)."""

import gmpy2
import numpy as np
from gmpy2 import mpq

from learners.environments.letters import unseen_names
from learners.environments.simulator import Simulator
from learners.evaluation.driving import Driver
from learners.evaluation.evaluation import Evaluation
from learners.evaluation.tails import Tails
from learners.learning.rollouts import Bets
from learners.product.notes import TAIL_ASSUMPTION
from learners.product.tables import rules_of
from learners.results.policy import Policy
from learners.results.result import CERTIFIED
from type2 import Automaton, BudgetExceeded, InvalidInput
from type2.budget import Budget
from type2.rationals import decimal_text

_ROUNDING = 2.0**-50  # Times the magnitude and (steps + 2)**2, as in docs/guarantee.md.
_FINEST = 1e-7  # Of the objective's magnitude: the bets' allowance for rounding is not far below.
_NEGLIGIBLE = 1 / 16  # Of epsilon.
_LEAST_EPISODES = 30  # Before giving up on a gap.
_LARGEST_BATCH = 1000


class Rollouts:
    """Each episode gives an interval around its return, and bets are laid on both ends."""

    def __init__(
        self, policy: Policy, automaton: Automaton, env: Simulator, epsilon: mpq, delta: mpq
    ) -> None:
        self._automaton, self._epsilon, self._delta = automaton, epsilon, delta
        self._driver, self._tails = Driver(policy, env), Tails(automaton)
        rules = rules_of(automaton)
        columns = rules.reward.tolist(), rules.discount.tolist(), rules.target.tolist()
        self._edges = [list(zip(*row, strict=True)) for row in zip(*columns, strict=True)]
        self._low, self._high = rules.low.tolist(), rules.high.tolist()
        self._magnitude = rules.magnitude
        self._width = float(min(epsilon - 2 * automaton.error, 4 * mpq(rules.magnitude)))
        self._positions: dict[object, int] = {}  # Of the letters seen.
        self._bounds = automaton.bounds()
        self._samples = self._episodes = self._cut = 0
        self._gaps = 0.0

    def run(self, seed: int, max_samples: int | None, budget: Budget) -> Evaluation:
        unlimited = max_samples is None and budget.timeout is None
        if unlimited and not self._closed and self._epsilon < _FINEST * self._magnitude:
            raise InvalidInput(
                f"epsilon = {decimal_text(self._epsilon)} is too small to reach by sampling values "
                f"as large as {self._magnitude:.3g}. Raise it, or give max_samples."
            )
        try:
            reason = budget.enforce(lambda: self._bet(seed, max_samples))
        except BudgetExceeded:
            if budget.seconds_left > 0:  # It came from the user's code.
                raise
            reason = f"The budget timeout={budget.timeout:g} s ran out. Raise it, or epsilon."
        automaton = self._automaton
        remedy = "The policy may simply avoid such steps; if not, check the spelling."
        unseen = unseen_names(automaton.alphabet, self._positions, remedy=remedy)
        return Evaluation(
            lower=min(self._bounds) - automaton.error,
            upper=max(self._bounds) + automaton.error,
            epsilon=self._epsilon,
            delta=self._delta,
            samples=self._samples,
            method="rollouts",
            reason=CERTIFIED if self._closed else reason,
            assumptions=(
                "Episodes are independent and alike: neither the environment nor the policy "
                "carries anything across a reset.",
                TAIL_ASSUMPTION,
                *automaton.assumptions,
            ),
            notes=(*unseen, *self._driver.notes, *self._tails.notes),
        )

    @property
    def _closed(self) -> bool:
        return self._bounds[1] - self._bounds[0] + 2 * self._automaton.error <= self._epsilon

    def _bet(self, seed: int, max_samples: int | None) -> str:
        if self._closed:
            return CERTIFIED
        low, high = self._low[0], self._high[0]
        risk = float(gmpy2.context().log(2 / self._delta)) * (1 + 2.0**-30)
        below = Bets(low, high, risk, (low + high) / 2)
        above = Bets(-high, -low, risk, -(low + high) / 2)  # A lower bound on minus the value.
        while not self._closed:
            gap = self._gaps / max(1, self._episodes)
            least_noise = max(self._width, gap) / 4
            noise = float(self._bounds[1] - self._bounds[0]) - gap
            if self._episodes >= _LEAST_EPISODES and noise <= 0.99 * least_noise:
                return self._stalled(gap)
            for bets in (below, above):
                bets.aim(max(self._width - gap, least_noise) / 2)

            returns: list[tuple[float, float]] = []
            wanted = min(1 + self._episodes // 50, _LARGEST_BATCH)
            while len(returns) < wanted and self._samples != max_samples:
                self._driver.reset(None if self._samples else seed)
                if ends := self._episode(max_samples):
                    returns.append(ends)
            if returns:
                lows, highs = np.array(returns).T
                below.add(lows)
                above.add(-highs)
                self._episodes += len(returns)
                self._gaps += float((highs - lows).sum())
                lower, upper = self._bounds
                self._bounds = max(lower, mpq(below.bound)), min(upper, mpq(-above.bound))
            if self._samples == max_samples:
                return f"The budget max_samples={max_samples:,} ran out. Raise it, or epsilon."
        return CERTIFIED

    def _episode(self, max_samples: int | None) -> tuple[float, float] | None:
        """The least and the greatest that its return can be, unless the steps ran out."""
        driver, positions = self._driver, self._positions
        earned, weight, q, began = 0.0, 1.0, 0, self._samples
        while self._samples != max_samples:
            self._samples += 1
            letter, terminated, truncated = driver.step()
            if letter not in positions:
                positions[letter] = self._automaton.alphabet.index(letter)
            reward, discount, q = self._edges[q][positions[letter]]
            earned, weight = earned + weight * reward, weight * discount
            low, high = self._low[q], self._high[q]
            if terminated and weight:
                tail = driver.tail()
                low, high = map(float, self._tails(driver.state, tail, q))
                positions[tail] = self._automaton.alphabet.index(tail)
            elif weight * (high - low) > _NEGLIGIBLE * self._width:
                if not truncated:
                    continue
                self._cut += 1
            rounding = _ROUNDING * (self._samples - began + 2) ** 2 * self._magnitude
            return earned + weight * low - rounding, earned + weight * high + rounding
        return None

    def _stalled(self, gap: float) -> str:
        if not self._cut:
            return "Floating-point rounding keeps the bounds this far apart. Use a larger epsilon."
        return (
            f"A time limit cut {self._cut:,} of {self._episodes:,} episodes short, which alone "
            f"keeps the bounds about {gap:.3g} apart. Lift it, as with gymnasium.make(id, "
            "max_episode_steps=-1), or raise epsilon."
        )
