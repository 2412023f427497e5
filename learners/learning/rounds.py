"""The default learner: sample where the gap is made, and certify one policy by rollouts."""

import hashlib
import json
from contextlib import suppress
from typing import Any

import numpy as np
from gmpy2 import mpq

from learners.arrays import Floats
from learners.environments.index import RESET
from learners.learning.confidence_sets import ConfidenceSequence
from learners.learning.effort import RoundEffort
from learners.learning.events import Events
from learners.learning.exploration import Explorer
from learners.learning.gap import contributions_to_gap, contributions_to_upper
from learners.learning.lower_bound import Candidate, LowerBound
from learners.learning.method import Run
from learners.learning.monitor import TIME_LIMIT_IN_THE_WAY, TimeLimitWatch
from learners.learning.policy_evaluation import PolicyEvaluation
from learners.learning.reward_free import RewardFreeSchedule
from learners.learning.samplers import SamplingStopped
from learners.learning.sampling_loops import StepCounts, StepLimits
from learners.learning.value_bounds import ValueBounds
from learners.results.policy import Policy
from type2 import Automaton
from type2.budget import TO_START
from type2.streams import spell_letter

_MOST_WRITTEN = 100_000  # Entries of an array in an evaluation's key.


def digest(plain: Any) -> str:
    return hashlib.sha256(json.dumps(plain).encode()).hexdigest()


def _plain(array: Any) -> Any:
    """A large one as a digest of its bytes, since its text would take seconds."""
    array = np.asarray(array)
    if array.size <= _MOST_WRITTEN:
        return array.tolist()
    return hashlib.sha256(array.astype("<f8").tobytes()).hexdigest()


class Learner:
    bounds_type: Any = ValueBounds

    def __init__(self, run: Run, events: Events) -> None:
        sampler, workers, monitor, _, known, checkpoints = run.parts
        product = run.product
        self.run = run
        self._events = events
        self._product = product
        self._sampler = sampler
        self._monitor = monitor
        self._checkpoints = checkpoints
        monitor.on_interrupt = workers.stop
        # Only plain backups can do with outcomes that may be impossible.
        is_plain = isinstance(run.approximation, Automaton)
        self._confidence = ConfidenceSequence(sampler, product.arrays, known, events, is_plain)
        own_anchors = known.may_complete_random_pairs
        self.bounds: ValueBounds = self.bounds_type(product, events, run.state_count, own_anchors)
        self.bounds.is_late = monitor.is_late
        self._explorer = Explorer(product, workers, self.bounds, known)
        self._schedule = None
        if isinstance(run.approximation, Automaton):
            target = run.epsilon - 2 * product.error
            self._schedule = RewardFreeSchedule(
                run.approximation, product, workers, self._confidence, target
            )
        self._evaluation_key = self.evaluation_key()
        self.target = float(min(run.epsilon - 2 * product.error, 2**1000))
        self._lower = LowerBound(run.parts, product, self.bounds, events.evaluations, self.target)
        self._effort = RoundEffort(run.parts, self.bounds, self._lower)
        self._is_certified = False
        self.time_limit = TimeLimitWatch()
        self._explored = int(sampler.visits().sum())  # Draws, other than those of the rollouts.
        self._earlier_steps = self._steps_counted() - monitor.samples

    def run_rounds(self) -> bool:
        """Each turn of the loop is one round. Says whether the run is over."""
        self._effort.back_up(self._confidence.update(), self._explored, self._explored)
        self._restore_evaluation()
        while not (reason := self.report()):
            if self._checkpoints and self._checkpoints.is_due:
                self._save_progress()
            if self.is_out_of_date():
                return False
            contributions = self.contributions_to_gap()  # Choose where to sample.
            if self._monitor.budget.is_overdue(TO_START):
                continue
            draws = self._sample(contributions)
            sets = self._confidence.update()  # Lemmas 2 and 5.
            self._effort.back_up(sets, draws, self._explored)  # Lemmas 7 below, and 6 above.
        self._monitor.halt(reason)
        self._save_progress()
        return True

    def final_policy(self) -> Policy:
        """The one that the last recorded bounds are about."""
        is_final = self._is_certified or self._monitor.is_late[0]
        table = (self._lower.best if is_final else self._likeliest()).table
        lower = self.bounds.lower_table(table.choice, table).values
        self.run.values = lower, self.bounds.upper.highest
        return self._product.policy(table.choice, self._sampler.env)

    def certified_policy(self) -> Policy:
        return self._product.policy(self._lower.best.table.choice, self._sampler.env)

    def enclosure(self) -> tuple[mpq, mpq]:
        return self._product.enclose(self._lower.best.lower, self.bounds.start_upper)

    def is_out_of_date(self) -> bool:
        """Whether to begin anew from the counts, as with a finer automaton on demand."""
        return False

    def obstacle(self, gap: float) -> str | None:
        """What keeps the bounds from closing, if that can be told."""
        pairs_tried = int(np.count_nonzero(self.bounds.sets.visits))
        is_stuck = self.time_limit.is_in_the_way(self._explored, gap, pairs_tried)
        return TIME_LIMIT_IN_THE_WAY if is_stuck else None

    def evaluation_key(self) -> str | None:
        """Equal for two runs only if they can share an evaluation. Files keep it."""
        letters = [spell_letter(letter) for letter in self._product.alphabet.letters]
        arrays = list(map(_plain, self._product.arrays))
        return digest([letters, arrays, self.run.parts.known.for_files(), str(self.run.delta)])

    def report(self) -> str | None:
        """Record the bounds, and give any reason to stop."""
        self._sampler.test_assumptions(only_if_due=True)
        self._lower.back_up()
        lower, upper = self.enclosure()
        self._monitor.record(lower, upper)
        self._is_certified = upper - lower <= self.run.epsilon
        return self._monitor.reason_to_stop(upper - lower) or self.obstacle(float(upper - lower))

    def contributions_to_gap(self) -> Floats:
        """By pair."""
        if self._events.evaluations is None:  # The lower table has to close its side alone.
            return contributions_to_gap(self.bounds)
        contributions = contributions_to_upper(self.bounds)
        if self._lower.evaluation:
            contributions += self._lower.evaluation.contributions()
        return contributions

    def _sample(self, contributions: Floats) -> int:
        """Explore, or roll out a frozen policy (Lemma 8). Gives the number of draws."""
        limits = self._effort.step_limits(self._explored)
        schedule = self._schedule
        if not (schedule and schedule.is_due(self._monitor.draws)):
            schedule = None
        rolls_out = self._lower.is_under_way
        if not (rolls_out or schedule):
            is_finding = self._explorer.is_finding_pairs
            rolls_out = self._lower.rollouts_pay(contributions.sum(), self._explored, is_finding)
        if rolls_out or schedule:
            self._explorer.abandon_episode()
        try:
            if rolls_out and schedule:  # Only to the end of the group.
                taken = self._lower.roll_out(self._explored, limits._replace(usual=1))
            elif rolls_out:
                taken = self._lower.roll_out(self._explored, limits)
            elif schedule:
                taken = schedule.take(self.bounds.sets, limits)
            else:
                taken = self._explore(contributions, limits)
        except SamplingStopped as stop:
            if rolls_out:  # It has lost returns, and more likely those of long episodes.
                self._lower.evaluation = None
            self._monitor.halt(str(stop))
            self._monitor.set_alarm()  # Slow steps are worth one more backup.
            steps = self._steps_counted() - self._earlier_steps
            self._monitor.count(steps - self._monitor.samples, resets=0)
            return 0
        self._monitor.count(taken.steps, taken.resets)
        return taken.draws

    def _explore(self, contributions: Floats, limits: StepLimits) -> StepCounts:
        visits = self._sampler.visits()
        if pooled := self._confidence.pooled:
            contributions = pooled.credited(contributions, visits)
        taken = self._explorer.explore(contributions, visits, self.target, limits)
        self.time_limit.add(taken.resets, taken.truncations)
        self._explored += taken.draws
        return taken

    def _likeliest(self) -> Candidate:
        # A callback may have stopped the run for the very lower bound that it saw.
        chosen = self._lower.likeliest(may_lose=not self._monitor.halted_by_callback)
        if chosen.table is not self._lower.best.table:
            lower, _ = self._product.enclose(chosen.lower, self.bounds.start_upper)
            self._monitor.restate(lower)
        return chosen

    def _steps_counted(self) -> int:
        return int(self._sampler.visits()[RESET + 1 :].sum())

    def _save_progress(self) -> None:
        evaluation = self._lower.evaluation
        is_kept = self._evaluation_key is not None
        self._sampler.progress = (
            (self._evaluation_key, evaluation.record()) if evaluation and is_kept else None
        )
        if self._checkpoints:
            self._checkpoints.save(self._sampler.record())

    def _restore_evaluation(self) -> None:
        match self._sampler.progress:
            case (str(self._evaluation_key), tuple(record)) if self._events.evaluations is not None:
                with suppress(ValueError, TypeError, OverflowError):  # A new one will do.
                    evaluation = PolicyEvaluation.restored(self._product, self.bounds, record)
                    self._lower.evaluation = evaluation
                    self._explored = max(1, self._explored - evaluation.draws)
