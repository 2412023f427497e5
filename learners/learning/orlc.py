"""Appendix D: the modulus, the lifted MDP over histories, and ORLC (Dann et al., 2019) on it.

This is the reference, and is exponential in the horizon. ORLC keeps an optimistic and a pessimistic
value for each lifted state, follows the optimistic policy, and stops when the two meet at the
start. The width of its intervals is that of Lemma 9 in docs/guarantee.md.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any

from gmpy2 import mpq

from learners.environments.first_actions import FirstAction
from learners.learning.method import Method, Run
from learners.learning.monitor import TIME_LIMIT_IN_THE_WAY
from learners.product.approximation import Fit, challenge, whole_automaton
from learners.results.policy import HistoryPolicy, Policy
from learners.statistics.kl import bernstein_width, kl_radius
from learners.statistics.thresholds import log_inverse
from learners.storage.policy_file import HistoryTable, Past
from type2 import InvalidInput, Machine, modulus
from type2.analysis.modulus import precision_for
from type2.budget import Budget
from type2.graphs import reachable
from type2.levels import Levels
from type2.rationals import two_to
from type2.reading.tape import Tape

_MOST_TRUNCATIONS = 10_000
_SIZE_OF_AN_ACTION = 4  # In edges, for max_size.


class ORLC(Method):
    name = "orlc"
    is_proved = True

    def approximate(self, f: Machine, epsilon: mpq, budget: Budget) -> Fit:
        """ORLC calls the objective itself, so the automaton serves only the result's notes."""
        if f.has_online_jumps:
            raise InvalidInput(
                'ORLC learns functions of the stream. Use jumps="hindsight", or the default method.'
            )
        if isinstance(f.alphabet, Levels):
            raise InvalidInput(
                "ORLC's policies remember each letter, and between= has infinitely many. List the "
                "rewards with rewards=, or use the default method."
            )
        automaton = whole_automaton(f, epsilon / 3, budget)
        challenge(f, epsilon / 3, budget)
        return Fit(automaton, epsilon)

    def learn(self, run: Run) -> Policy:
        lifted = _LiftedMDP(run)
        truncations = 0
        while not run.report(*lifted.bounds()):
            truncations += lifted.play_episode()
            if truncations > _MOST_TRUNCATIONS:
                run.stop(TIME_LIMIT_IN_THE_WAY)
            if lifted.budget.is_overspent:
                run.stop("The histories outgrew max_size. Use the default method.")
        return lifted.optimistic_policy()


@dataclass(eq=False)
class _LiftedAction:
    """An action in a lifted state, with counts of its own: ORLC shares nothing between them."""

    action: Any
    log_inverse_delta: float
    successors: dict[tuple[Hashable, Hashable], _History] = field(default_factory=dict)
    counts: Counter[_History] = field(default_factory=Counter)
    lower: float = 0.0
    upper: float = 1.0


@dataclass(eq=False)
class _History:
    """A lifted state. Values are scaled to [0, 1], and are paid only at the horizon."""

    past: Past
    state: Hashable
    actions: list[_LiftedAction]
    lower: float = 0.0
    upper: float = 1.0

    @property
    def greedy(self) -> _LiftedAction:
        return max(self.actions, key=lambda action: (action.upper, -action.counts.total()))


class _LiftedMDP:
    def __init__(self, run: Run) -> None:
        f = run.objective
        tolerance = run.epsilon / 3  # Theorem 1, with the error counted on both sides.
        n = precision_for(tolerance)
        self._run = run
        self.budget = run.parts.limits.analysis_budget()
        limits: dict[str, Any] = {"timeout": self.budget, "max_size": self.budget.max_size}
        self._horizon = modulus(f, tolerance, method="enumerate", **limits)
        self._error = two_to(-n)
        self._rewards = self.budget.enforce(lambda: self._truncated_objective(n))
        self._low = min(self._rewards.values())
        self._span = max(self._rewards.values()) - self._low
        self._outcomes = float(run.state_count * len(f.alphabet))
        self._actions_made = itertools.count(1)
        self._root = _History((), None, [self._lifted_action(None)])  # Its action is the reset.
        run.premises = f.assumptions_at(n)

    def bounds(self) -> tuple[mpq, mpq]:
        lower = self._low + self._span * mpq(self._root.lower) - self._error
        upper = self._low + self._span * mpq(self._root.upper) + self._error
        return lower, upper

    def play_episode(self) -> bool:
        """Follow the optimistic policy, and back up along the way. Says if it was truncated."""
        path = [(self._root, self._root.greedy)]
        history = self._successor(*path[-1], self._run.reset())
        truncated = False
        while history.actions and not truncated:
            path.append((history, history.greedy))
            state, letter, _, truncated, tail = self._run.step(history.greedy.action)
            history = self._successor(*path[-1], state, letter, tail)

        for earlier, action in reversed(path):
            counts = list(action.counts.values())
            radius = kl_radius(counts, self._outcomes, action.log_inverse_delta)
            mean, width = _interval([h.upper for h in action.counts], counts, radius)
            action.upper = min(1.0, mean + width)
            mean, width = _interval([h.lower for h in action.counts], counts, radius)
            action.lower = max(0.0, mean - width)
            earlier.lower = earlier.greedy.lower
            earlier.upper = earlier.greedy.upper
        return bool(history.actions)

    def optimistic_policy(self) -> Policy:
        def successors(history: _History) -> Iterator[_History]:
            return (later for later in history.greedy.counts if later.actions)

        histories = reachable(successors(self._root), successors)
        actions = {(history.past, history.state): history.greedy.action for history in histories}
        sampler = self._run.parts.sampler
        default = FirstAction(sampler.env, sampler.index)
        return HistoryPolicy(HistoryTable(sampler.alphabet, self._horizon, actions, default))

    def _truncated_objective(self, n: int) -> dict[tuple[Hashable, ...], mpq]:
        """The n-th approximation on each word of H letters, of which it reads no more."""
        f = self._run.objective
        reader = f.reader_at(n, self.budget)
        words = itertools.product(f.alphabet.letters, repeat=self._horizon)
        return {word: reader(Tape(word.__getitem__, self.budget)) for word in words}

    def _successor(
        self,
        history: _History,
        action: _LiftedAction,
        state: Hashable,
        letter: Hashable = None,
        tail: Hashable = None,
    ) -> _History:
        """Count one outcome of an action."""
        if (state, letter) not in action.successors:
            past = () if history is self._root else (*history.past, (history.state, letter))
            action.successors[state, letter] = self._history(past, state, tail)
        action.counts[action.successors[state, letter]] += 1
        return action.successors[state, letter]

    def _history(self, past: Past, state: Hashable, tail: Hashable) -> _History:
        actions = self._run.actions(state)
        letters_left = self._horizon - len(past)
        if actions and letters_left:
            return _History(past, state, [self._lifted_action(action) for action in actions])
        word = tuple(letter for _, letter in past) + (tail,) * letters_left
        reward = float((self._rewards[word] - self._low) / self._span)
        return _History(past, state, [], reward, reward)

    def _lifted_action(self, action: Any) -> _LiftedAction:
        # The i-th lifted pair gets 1 / (i (i + 1)) of delta, and these sum to 1.
        i = next(self._actions_made)
        self.budget.charge(_SIZE_OF_AN_ACTION)
        return _LiftedAction(action, log_inverse(self._run.delta, i * (i + 1)))


def _interval(values: list[float], counts: list[int], radius: float) -> tuple[float, float]:
    """The empirical mean of values in [0, 1], and by Lemma 9 how far the true mean can be."""
    seen = list(zip(values, counts, strict=True))
    mean = math.fsum(value * count for value, count in seen) / sum(counts)
    variance = math.fsum((value - mean) ** 2 * count for value, count in seen) / sum(counts)
    return mean, bernstein_width(variance, radius)
