"""Rollouts of one frozen policy, and the lower bound that they give."""

import math

import numpy as np

from learners.learning import episodes
from learners.learning.episodes import Course, Group
from learners.learning.model import Model
from learners.learning.rollouts import Bets
from learners.learning.run import Run
from learners.learning.sampling import Sampler
from learners.learning.walk import Pace
from learners.product.tables import Floats, Product


class Trial:
    """Freezes the policy that is best in the empirical model. ``lower`` bounds its value."""

    def __init__(self, product: Product, sampler: Sampler, model: Model, run: Run) -> None:
        self._product, self._sampler, self._model, self._run = product, sampler, model, run
        rules = product.rules
        j = sampler.trials = sampler.trials + 1
        risk = run.risks.trials + math.log(j * (j + 1) * (j + 2) / 4)  # These shares sum to 1.
        self.bets = Bets(rules.low[0], rules.high[0], risk, model.start_estimate)
        self.assured = model.assured(model.likely_choice.copy())
        self.lower = model.assure(self.assured, effort=16)
        self.draws = 0
        self._group, self._gap_at_cuts = Group(), 0.0
        self._waiting, self._credited = np.zeros((2, *self.assured.values.shape))

    @property
    def under_way(self) -> bool:
        """Whether a group is unfinished. To drop it would favour short episodes."""
        return self._group.begun > 0

    def refresh(self) -> None:
        """Take in the model's new evidence."""
        zeros = np.zeros(len(self._waiting))
        self._waiting = self._product.widened(self._waiting, zeros)
        self._credited = self._product.widened(self._credited, zeros)
        self.assured = self._model.assured(self.assured.choice, self.assured)
        self.lower = max(self.lower, self._model.assure(self.assured))

    def blame(self) -> Floats:
        """By pair, its part in what returns lose where they end with a mere lower bound."""
        credited = self._credited / max(1, self.bets.episodes)
        return self._model.blame_for_credit(self.assured, credited)

    def roll_out(self, wanted: float, negligible: float, pace: Pace) -> int:
        """Take about ``pace.usual`` draws, for the width ``wanted``, and give their number."""
        if not self.under_way:  # A bet must not depend on any step of the group that settles it.
            self.bets.aim(wanted, self._gap_at_cuts)
        course = Course(
            self.assured.choice,
            self.assured.values,
            self._model.hopes.highest,
            negligible,
            self.bets.group_size,
            self._waiting,
            self._credited,
        )
        rolled = episodes.roll_out(self._sampler, self._product.rules, course, self._group, pace)
        self._group = rolled.group
        self._gap_at_cuts += rolled.gap_at_cuts
        self._run.count(rolled.steps, rolled.resets)
        self.draws += rolled.steps + rolled.resets
        self.bets.add(rolled.returns)
        self.lower = max(self.lower, self.bets.bound)
        return rolled.steps + rolled.resets
