"""The default learner: sample where the gap is made, and certify one policy by rollouts."""

import hashlib
import json
import math
import sys
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from gmpy2 import mpq

from learners.arrays import Floats
from learners.environments.index import RESET
from learners.learning.confidence_sets import ConfidenceSequence, ConfidenceSets
from learners.learning.events import Events
from learners.learning.exploration import Explorer
from learners.learning.gap import contributions_to_gap, contributions_to_upper
from learners.learning.lower_table import LowerTable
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

MOST_DRAWS = 2**19  # Between two looks at the clock. A round has fewer than four times as many.

# None of these affects the validity of the bounds.
_GROWTH = 16, 40  # A round adds one part in so many to the draws, at most and at least.
_REPLANS = 32  # At most, in a round.
_NEAR = 1.5  # Times the target, as is the next.
_NEARLY_THERE = 1.06
_BACKUPS_PER_DRAW = 5, 20  # Far from the target, and near it.
_MOST_REPEATS = 64  # Of the backups between two rounds, where a few steps say much.
_STILL = 8  # Times the move at which sweeps pause: a smaller one is not worth a repeat.
_ROLLOUT_BIAS = 3  # Rollouts count for more, since their steps also narrow the upper bound.
_ROLLOUTS_FROM = 1.25  # Times the target: the part of the gap that is above the estimate.
_MOST_WRITTEN = 100_000  # Entries of an array in an evaluation's key.
_PRIOR_EPISODES = 16
_CLOSING = 0.55, 0.85  # The part of a budget after which the policy in hand is certified, and
_VAGUE = 0.15  # the later one while the upper bound is this part of the range above the estimate.
_REFREEZE = 1.5  # The growth of the exploration after which another policy may be frozen.


class _Candidate(NamedTuple):
    """A policy, with a lower bound on its value at the start."""

    lower: float
    table: LowerTable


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
        self._workers = workers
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
        self._evaluation: PolicyEvaluation | None = None
        self._evaluation_key = self.evaluation_key()
        self._best_evaluated = _Candidate(-math.inf, self.bounds.lower)
        self.target = float(min(run.epsilon - 2 * product.error, 2**1000))
        self._is_certified = False
        self._is_closing = False
        self.time_limit = TimeLimitWatch()
        self._explored = int(sampler.visits().sum())  # Draws, other than those of the rollouts.
        self._earlier_steps = self._steps_counted() - monitor.samples

    def run_rounds(self) -> bool:
        """Each turn of the loop is one round. Says whether the run is over."""
        self._back_up(self._confidence.update(), self._explored)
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
            self._back_up(sets, draws)  # Lemmas 1 and 7 below, and 6 above.
        self._monitor.halt(reason)
        self._save_progress()
        return True

    def final_policy(self) -> Policy:
        """The one that the last recorded bounds are about."""
        is_final = self._is_certified or self._monitor.is_late[0]
        table = (self._best if is_final else self._likeliest()).table
        lower = self.bounds.lower_table(table.choice, table).values
        self.run.values = lower, self.bounds.upper.highest
        return self._product.policy(table.choice, self._sampler.env)

    def certified_policy(self) -> Policy:
        return self._product.policy(self._best.table.choice, self._sampler.env)

    def enclosure(self) -> tuple[mpq, mpq]:
        return self._product.enclose(self._best.lower, self.bounds.start_upper)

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
        if evaluation := self._evaluation:
            evaluation.back_up()
            if evaluation.lower > self._best_evaluated.lower:
                self._best_evaluated = _Candidate(evaluation.lower, evaluation.table)
        lower, upper = self.enclosure()
        self._monitor.record(lower, upper)
        self._is_certified = upper - lower <= self.run.epsilon
        return self._monitor.reason_to_stop(upper - lower) or self.obstacle(float(upper - lower))

    def contributions_to_gap(self) -> Floats:
        """By pair."""
        if self._events.evaluations is None:  # The lower table has to close its side alone.
            return contributions_to_gap(self.bounds)
        contributions = contributions_to_upper(self.bounds)
        if self._evaluation:
            contributions += self._evaluation.contributions()
        return contributions

    def _back_up(self, sets: ConfidenceSets, draws: int) -> None:
        """The effort follows the draws. Where few say much, it goes on while the tables move."""
        bounds = self.bounds
        known = self.run.parts.known
        is_near = self._is_within(_NEAR)
        effort = _BACKUPS_PER_DRAW[is_near] * max(draws, self._explored // self._growth)
        few_say_much = known.structure or known.most_outcomes == 1
        bounds.is_decisive = few_say_much or sets.all_alike or is_near or self._is_closing
        bounds.back_up(sets, effort)
        for _ in range(_MOST_REPEATS if few_say_much else 0):
            if self._monitor.is_out_of_time():
                return
            before = bounds.upper.highest - bounds.lower.values
            bounds.back_up(sets, effort)
            moved = (before - bounds.upper.highest + bounds.lower.values).max(initial=0)
            if moved <= _STILL * bounds.sweeps.most * bounds.sweeps.settled:
                return

    def _sample(self, contributions: Floats) -> int:
        """Explore, or roll out a frozen policy (Lemma 8). Gives the number of draws."""
        limits = self._step_limits()
        schedule = self._schedule
        if not (schedule and schedule.is_due(self._monitor.draws)):
            schedule = None
        rolls_out = bool(self._evaluation and self._evaluation.is_under_way)
        if not (rolls_out or schedule):
            rolls_out = self._rollouts_pay(contributions.sum())
        try:
            if rolls_out:  # If the schedule waits, only to the end of the group.
                taken = self._roll_out(limits._replace(usual=1) if schedule else limits)
            elif schedule:
                self._explorer.abandon_episode()
                taken = schedule.take(self.bounds.sets, limits)
            else:
                taken = self._explore(contributions, limits)
        except SamplingStopped as stop:
            if rolls_out:  # It has lost returns, and more likely those of long episodes.
                self._evaluation = None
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

    def _roll_out(self, limits: StepLimits) -> StepCounts:
        bounds = self.bounds
        if self._evaluation is None:
            assert self._events.evaluations is not None
            self._sampler.evaluations += 1
            self._evaluation = PolicyEvaluation.of_greedy_policy(
                self._product, bounds, self._sampler.evaluations, self._events.evaluations
            )
            self._evaluation.explored_before = self._explored
        target = self.target
        width = max(target / 4, target - (bounds.start_upper - bounds.start_estimate))
        if self._is_closing:
            used = self._monitor.part_used
            width = max(width, self._evaluation.width_after(self._monitor.draws * (1 / used - 1)))
        self._explorer.abandon_episode()
        return self._evaluation.roll_out(self._workers, width, target / 25, limits)

    def _rollouts_pay(self, explorable_gap: float) -> bool:
        """The two sides of the gap fall alike with their steps, so compare gap per step."""
        evaluation = self._evaluation
        bounds = self.bounds
        if self._events.evaluations is None or not self._explored:
            return False
        above = bounds.start_upper - bounds.start_estimate
        automaton = self._product.arrays
        is_vague = False
        self._is_closing = above >= _ROLLOUTS_FROM * self.target
        if self._is_closing:
            is_vague = bool(above > _VAGUE * (automaton.high[0] - automaton.low[0]))
            is_shown = bounds.start_estimate - self._best.lower <= self.target / 4
            if is_shown or self._monitor.part_used < _CLOSING[is_vague]:
                return False
        if evaluation is None or not evaluation.draws:
            return True
        # A few unlucky returns must not end an evaluation, so the estimate also has a say.
        bets = evaluation.bets
        weight = _PRIOR_EPISODES / (_PRIOR_EPISODES + bets.episodes)
        mean = bets.mean + weight * max(0.0, bounds.start_estimate - bets.mean)
        width = mean - bets.bound
        if self._explored > _REFREEZE * evaluation.explored_before:
            regret = bounds.start_estimate - bounds.estimate(evaluation.table.choice)
            if regret > min(width / 2, self.target):
                self._evaluation = None
                return True
        noise = min(width, mean + width / 2 - self._best.lower)
        return (
            is_vague or _ROLLOUT_BIAS * noise / evaluation.draws >= explorable_gap / self._explored
        )

    def _step_limits(self) -> StepLimits:
        least = max(8, self.bounds.sweep_cost // 16)  # Backups must not dwarf the steps.
        draws = self._monitor.draws
        if self._confidence.pooled:  # The steps that are needed do not grow with the product.
            least = min(least, max(math.isqrt(self.bounds.sweep_cost), self._explored // 4))
        left = self._monitor.samples_left
        longest = self._checkpoints.most_draws(draws) if self._checkpoints else sys.maxsize
        usual = min(max(min(draws // self._growth, longest // 2), 2 * least), MOST_DRAWS)
        most = min(usual + usual // 4 + 1000, max(2 * usual, longest), left)
        return StepLimits(max(least // 4, usual // _REPLANS), usual, most, left)

    def _is_within(self, factor: float) -> bool:
        return bool(self.bounds.start_upper - self._best.lower < factor * self.target)

    @property
    def _growth(self) -> int:
        """Rounds are shorter where there are many pairs to balance, and toward the end."""
        least, most = _GROWTH
        if self._is_within(_NEARLY_THERE):
            return 2 * most
        if self._is_within(_NEAR):
            return most
        return min(max(math.isqrt(len(self._product.index.actions)), least), most)

    @property
    def _best(self) -> _Candidate:
        by_table = _Candidate(self.bounds.start_lower, self.bounds.lower)
        return by_table if by_table.lower >= self._best_evaluated.lower else self._best_evaluated

    def _likeliest(self) -> _Candidate:
        """For a run cut short: the policy with the best bound is often a poor one."""
        bounds = self.bounds
        best = self._best
        table = bounds.lower_table(bounds.greedy)
        greedy = _Candidate(bounds.back_up_frozen(table, effort=16), table)
        gain = bounds.start_estimate - bounds.estimate(best.table.choice)
        loss = max(0.0, best.lower - greedy.lower)
        # A callback may have stopped the run for the very lower bound that it saw.
        if gain <= loss / 4 or (loss and self._monitor.halted_by_callback):
            return best
        lower, _ = self._product.enclose(greedy.lower, bounds.start_upper)
        self._monitor.restate(lower)
        return greedy

    def _steps_counted(self) -> int:
        return int(self._sampler.visits()[RESET + 1 :].sum())

    def _save_progress(self) -> None:
        evaluation = self._evaluation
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
                    self._evaluation = PolicyEvaluation.restored(self._product, self.bounds, record)
                    self._explored = max(1, self._explored - self._evaluation.draws)
