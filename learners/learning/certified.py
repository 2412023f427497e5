"""The default learner: sample where the gap is made, and certify one policy by rollouts."""

import math
from typing import NamedTuple

from learners.learning import time_limit, walk
from learners.learning.exploring import Explorer
from learners.learning.knowledge import Knowledge
from learners.learning.model import Model
from learners.learning.run import Run
from learners.learning.sampling import Sampler
from learners.learning.trial import Trial
from learners.learning.walk import Pace
from learners.product.tables import Floats, Ints, Product
from learners.results.policy import AutomatonPolicy, FirstAction, Policy
from learners.results.result import CERTIFIED

# None of these affects the validity of the bounds.
_GROWTH = 40  # Replan when the draws have grown by one part in this.
_BACKUPS_PER_DRAW = 20
_MOST_DRAWS = 2**19  # Between two looks at the clock.
_ROLLOUT_BIAS = 2  # Rollouts count for more, since their steps also narrow the upper bound.
_RETRIAL = 1.5  # The growth of the exploration after which another policy may be frozen.


class _Candidate(NamedTuple):
    lower: float
    choice: Ints


class CertifiedLearner:
    def __init__(self, product: Product, sampler: Sampler, known: Knowledge, run: Run) -> None:
        self._product, self._sampler, self._run = product, sampler, run
        self._model = Model(product, sampler, known, run.risks)
        self._explorer = Explorer(product, sampler, self._model, known, run)
        self._target = float(min(run.epsilon - 2 * product.automaton.error, 2**1000))
        self._watch = time_limit.TimeLimitWatch()
        self._explored = int(sampler.visits().sum())
        self._trial: Trial | None = None
        self._explored_before_trial = 0
        self._best_frozen = _Candidate(-math.inf, self._model.safe.choice)

    def learn(self) -> tuple[Policy, str]:
        """The policy that the last recorded bounds are about, and why the run stopped."""
        fresh = self._explored
        while True:
            self._model.replan(_BACKUPS_PER_DRAW * max(fresh, self._explored // _GROWTH))
            if self._trial:
                self._trial.refresh()
                self._offer(self._trial)
            if reason := self._report():
                return self._policy(
                    self._best if reason == CERTIFIED else self._likeliest()
                ), reason
            blamed = self._model.blame_for_upper()
            if self._trial:
                blamed += self._trial.blame()
            fresh = self._roll_out() if self._rollouts_pay(blamed.sum()) else self._explore(blamed)

    @property
    def _best(self) -> _Candidate:
        safe = _Candidate(self._model.start_lower, self._model.safe.choice)
        return safe if safe.lower >= self._best_frozen.lower else self._best_frozen

    def _likeliest(self) -> _Candidate:
        """For a run cut short: the policy with the best bound is often a poor one."""
        model, best = self._model, self._best
        frozen = model.assured(model.likely_choice)
        likely = _Candidate(model.assure(frozen, effort=16), frozen.choice)
        gain = model.start_estimate - model.estimate(model.assured(best.choice).choice)
        if gain <= max(0.0, best.lower - likely.lower) / 4:
            return best
        self._run.restate(self._product.enclose(likely.lower, model.start_upper)[0])
        return likely

    def _policy(self, candidate: _Candidate) -> Policy:
        chart = self._sampler.chart
        default = FirstAction(self._sampler.env.actions, chart)
        return AutomatonPolicy(self._product.automaton, chart, candidate.choice, default)

    def _report(self) -> str | None:
        lower, upper = self._product.enclose(self._best.lower, self._model.start_upper)
        self._run.record(lower, upper)
        if reason := self._run.reason_to_stop(upper - lower):
            return reason
        tried = int((self._model.evidence.visits > 0).sum())
        blamed = self._watch.is_to_blame(self._explored, float(upper - lower), tried)
        return time_limit.MESSAGE if blamed else None

    def _pace(self) -> Pace:
        least = max(8, self._model.sweep_cost // 16)  # Replanning must not dwarf the steps.
        usual = min(max(self._run.draws // _GROWTH, 2 * least), _MOST_DRAWS)
        most = min(2 * usual + 1000, self._run.samples_left)
        return Pace(max(least // 4, usual // 64), usual, most)

    def _explore(self, blamed: Floats) -> int:
        explored = self._explorer.explore(blamed, self._target / 4, self._pace())
        self._watch.add(explored.resets, explored.cuts)
        self._explored += explored.draws
        return explored.draws

    def _rollouts_pay(self, explorable: float) -> bool:
        """The two sides of the gap fall alike with their steps, so compare gap per step."""
        trial, model = self._trial, self._model
        if trial and trial.under_way:
            return True
        if model.start_upper - model.start_estimate >= self._target or not self._explored:
            return False
        if trial is None:
            return True
        if self._explored > _RETRIAL * self._explored_before_trial:
            regret = model.start_estimate - model.estimate(trial.assured.choice)
            if regret > (trial.bets.mean - trial.bets.bound) / 2:
                self._trial = None
                return True
        noise = trial.bets.mean - self._best.lower
        return _ROLLOUT_BIAS * noise / trial.draws >= explorable / self._explored

    def _roll_out(self) -> int:
        model, target = self._model, self._target
        if self._trial is None:
            self._trial = Trial(self._product, self._sampler, model, self._run)
            self._explored_before_trial = self._explored
        wanted = max(target / 4, target - (model.start_upper - model.start_estimate))
        draws = self._trial.roll_out(wanted, target / 25, self._pace())
        self._explorer.state = walk.NOWHERE
        self._offer(self._trial)
        return draws

    def _offer(self, trial: Trial) -> None:
        if trial.lower > self._best_frozen.lower:
            self._best_frozen = _Candidate(trial.lower, trial.assured.choice)
