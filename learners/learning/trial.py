"""Rollouts of one frozen policy, and the lower bound that they give."""

from __future__ import annotations

import copy
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from learners.learning import episodes
from learners.learning.crew import Crew
from learners.learning.episodes import Course, Group, RolledOut
from learners.learning.model import Model
from learners.learning.rollouts import Bets
from learners.learning.sampling import Sampler
from learners.learning.walk import NOWHERE, Pace, Walked
from learners.product.tables import Floats, Ints, Product, Rules


@dataclass(frozen=True)
class _Rollouts:
    """An errand."""

    rules: Rules
    course: Course
    group: Group

    def run(self, sampler: Sampler, pace: Pace, crew_size: int) -> tuple[RolledOut, Floats, Floats]:
        waiting, credited = self.course.waiting.copy(), np.zeros(self.course.waiting.shape)
        course = self.course._replace(waiting=waiting, credited=credited)
        return episodes.roll_out(sampler, self.rules, course, self.group, pace), waiting, credited


class Trial:
    """``lower`` bounds the value of the policy ``choice``, given ``bets`` on that policy alone."""

    def __init__(self, product: Product, model: Model, choice: Ints, bets: Bets) -> None:
        self._product, self._model, self.bets = product, model, bets
        self.assured = model.assured(choice)
        self.lower = max(bets.bound, model.assure(self.assured, effort=16))
        self.draws = self.explored_before = 0
        self._group, self._gap_at_cuts = Group(), 0.0
        self._waiting, self._credited = np.zeros((2, *self.assured.values.shape))

    @classmethod
    def numbered(cls, product: Product, model: Model, j: int, risk: float) -> Trial:
        """Trial j, of the policy that is best in the empirical model. All trials share ``risk``."""
        rules, risk = product.rules, risk + math.log(j * (j + 1) * (j + 2) / 4)
        bets = Bets(rules.low[0], rules.high[0], risk, model.start_estimate)
        return cls(product, model, model.likely_choice.copy(), bets)

    def record(self) -> tuple[Any, ...]:
        """Plain values for ``restored``. Experience files keep them, so their order is for good."""
        bets, choice = copy.copy(self.bets), self.assured.choice
        if self.under_way:
            bets.forfeit()
        counts = self.draws, self.explored_before, self._gap_at_cuts
        return tuple(choice.ravel().tolist()), bets.record(), *counts

    @classmethod
    def restored(cls, product: Product, model: Model, record: tuple[Any, ...]) -> Trial:
        """Raises ValueError or TypeError if the record does not fit the product."""
        choices, bets, draws, explored_before, gap_at_cuts = record
        rules, first_jump = product.rules, product.rules.first_jump[:, None]
        choice = np.array(choices, np.int64).reshape(len(rules.low), -1)
        actions = np.maximum(1, np.diff(product.chart.first_pair))[: choice.shape[1]]
        is_jump = (first_jump[:-1] <= ~choice) & (~choice < first_jump[1:])
        if (
            len(actions) != choice.shape[1]
            or not (is_jump | (choice >= 0) & (choice < actions)).all()
        ):
            raise ValueError("no such choice")
        trial = cls(product, model, choice, Bets.restored(rules.low[0], rules.high[0], bets))
        trial.draws, trial.explored_before = int(draws), int(explored_before)
        trial._gap_at_cuts = float(gap_at_cuts)
        return trial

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

    def roll_out(self, crew: Crew, wanted: float, negligible: float, pace: Pace) -> Walked:
        """Take about ``pace.usual`` draws, with bets that suit the width ``wanted``."""
        if not self.under_way:  # A bet must not depend on any step of the group that settles it.
            self.bets.aim(wanted, self._gap_at_cuts)
        tables = self.assured.choice, self.assured.values, self._model.hopes.highest
        course = Course(*tables, negligible, self.bets.group_size, self._waiting, self._credited)
        errand, total = (
            _Rollouts(self._product.rules, course, self._group),
            Walked(NOWHERE, 0, 0, 0),
        )
        for rolled, waiting, credited in crew.send(errand, pace):
            self.bets.add(rolled.returns)
            if crew.goes_on:
                self._group, self._waiting = rolled.group, waiting
            elif rolled.group.begun:
                self.bets.forfeit()
            self._credited += credited
            self._gap_at_cuts += rolled.gap_at_cuts
            total = total.then(Walked(NOWHERE, rolled.steps, rolled.resets, 0))
        self.draws += total.steps + total.resets
        self.lower = max(self.lower, self.bets.bound)
        return total
