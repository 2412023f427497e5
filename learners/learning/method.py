"""The protocol of a learning method, and the run that ``learn`` gives it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable
from contextlib import suppress
from typing import Any, NamedTuple

from gmpy2 import mpq

from learners.arrays import Floats
from learners.environments.index import RESET, freeze
from learners.learning.knowledge import Knowledge
from learners.learning.monitor import Monitor
from learners.learning.samplers import Sampler
from learners.learning.workers import Workers
from learners.options import Accuracy, RunLimits
from learners.product.approximation import (
    Approximations,
    BuchiObjective,
    Fit,
    challenge,
    small_automaton,
    whole_automaton,
)
from learners.product.product import Product
from learners.results.certificate import CERTIFIED
from learners.results.checkpoints import Checkpoints
from learners.results.needs import DataNeed
from learners.results.policy import Policy
from learners.results.result import Bounds
from type2 import Automaton, BudgetExceeded, InvalidInput, Machine
from type2.budget import TO_FINISH, Budget
from type2.errors import brief
from type2.rationals import decimal_text, named
from type2.unfolding.layers import OnDemand

# What only some methods can use: options of `learn`, with "knowledge" for all that a user states;
# and a "probability" that is not continuous.
OPTIONAL_FEATURES = frozenset(["experience", "checkpoint", "executor", "knowledge", "probability"])

_RETURNED_EARLY = "The method returned its policy before the bounds were within epsilon."
_FEW_STATES = 16  # Of an automaton. A coarser one would save next to nothing.
_GRACE = 1000  # Draws that a method may still take once time is up, to get to its next report.
_HISTORY_GROWTH = 1.02  # Of the steps, between two reports that are kept.


class Method(ABC):
    """A way to learn. Give an instance of your own subclass to ``learn`` as ``method=``.

    ``learn`` checks the arguments, counts the steps, keeps the budgets and builds the result, so
    methods are compared on equal terms.

    Attributes:
        name: What ``result.method`` says. By default it is the name of the class.
        assumptions: What the bounds that it reports rest on, for ``result.assumptions``.

    Example:
        >>> import learners, objectives
        >>> class Rightward(learners.Method):
        ...     def learn(self, run):
        ...         return learners.Policy.from_function(lambda state: 1)
        >>> grid = learners.GridWorld("A.g")
        >>> f = objectives.discounted_ltl("F g", gamma=0.9)
        >>> env = learners.Simulator(grid, grid.label)
        >>> learners.learn(f, env, epsilon=0.1, method=Rightward()).method
        'Rightward'
    """

    name: str = ""
    assumptions: tuple[str, ...] = ()
    is_proved = False  # In docs/guarantee.md.
    supports: frozenset[str] = frozenset()  # Among OPTIONAL_FEATURES.
    holds_for_every_objective = False  # Even for one that was chosen after the counts were seen.
    runs_on_demand = False  # Whether it can do without the whole automaton.

    @abstractmethod
    def learn(self, run: Run) -> Policy:
        """Take steps with ``run.reset`` and ``run.step``, and call ``run.report`` now and then.

        Args:
            run: The objective, the accuracy that is asked for, and the environment.

        Returns:
            The policy that the last report was about. Return it once a report says to stop.

        Example:
            >>> import learners, objectives
            >>> class FirstAction(learners.Method):
            ...     def learn(self, run):
            ...         action = run.actions(run.reset())[0]
            ...         while not run.report():
            ...             run.step(action)
            ...         return learners.Policy.from_function(lambda state: action)
            >>> mdp = learners.MDP({0: {"go": [(1, 0, 1)]}}, start=0, label=lambda t: t.reward)
            >>> f = objectives.discounted_reward(gamma=0.5)
            >>> learners.learn(f, mdp, epsilon=0.1, max_samples=9, method=FirstAction()).samples
            9
        """

    def approximate(self, f: Machine, epsilon: mpq, budget: Budget) -> Fit:
        """The error is lost on both sides, and steps cost more than states, so less is better."""
        finer = None
        with suppress(BudgetExceeded):
            finer = small_automaton(f, epsilon / 128, budget.share(0.25))
        if finer is not None and (not finer.error or len(finer) <= _FEW_STATES):
            challenge(f, epsilon / 128, budget)
            return Fit(finer, epsilon)
        fit = Approximations(f, epsilon, 16, budget, whole=not self.runs_on_demand).for_sampling()
        automaton = fit.approximation
        if fit.shortfall or not isinstance(automaton, Automaton) or not automaton.error:
            return fit
        if finer is None:
            size = 5000 + 64 * len(automaton) * len(f.alphabet)
            with suppress(BudgetExceeded):
                finer = whole_automaton(f, epsilon / 128, budget.share(0.5, size))
        if finer is not None and len(finer) <= 2 * len(automaton):
            return Fit(finer, epsilon)
        return fit


class StepResult(NamedTuple):
    """How a step turned out."""

    state: Hashable
    letter: Hashable
    terminated: bool
    truncated: bool  # A time limit or a budget has ended the episode.
    tail: Hashable  # After `terminated`, the letter that repeats for ever.


class RunParts(NamedTuple):
    """What lies behind a run. The built-in methods use it to sample in compiled loops."""

    sampler: Sampler
    workers: Workers
    monitor: Monitor
    limits: RunLimits
    known: Knowledge
    checkpoints: Checkpoints | None


class Run:
    """What a ``Method`` is given: the task, access to the environment, and a place for its bounds.

    Attributes:
        objective: The objective. For ``objectives.minimize(f)`` it is ``-f``.
        automaton: The objective as a finite automaton, which is within ``automaton.error`` of it.
        epsilon: The gap that is asked for.
        delta: The chance that the bounds may fail.
        state_count: The environment has no more states than this.

    Members that this help does not list serve the built-in methods, and may change.

    Example:
        >>> import learners, objectives
        >>> class Toy(learners.Method):
        ...     def learn(self, run):
        ...         print(run.epsilon, run.state_count, len(run.automaton))
        ...         return learners.Policy.from_function(lambda state: "go")
        >>> mdp = learners.MDP({0: {"go": [(1, 0, 1)]}}, start=0, label=lambda t: t.reward)
        >>> f = objectives.discounted_reward(gamma=0.5)
        >>> result = learners.learn(f, mdp, epsilon=0.1, method=Toy())
        1/10 1 2
    """

    def __init__(
        self,
        objective: Any,
        accuracy: Accuracy,
        approximation: Automaton | OnDemand | BuchiObjective,
        parts: RunParts,
    ) -> None:
        self.objective: Machine = objective
        self.approximation = approximation
        if isinstance(approximation, Automaton):  # The built-in methods alone ask for any other.
            self.automaton = approximation
            self.product = Product(approximation, parts.sampler.index, parts.monitor.budget)
        elif isinstance(approximation, BuchiObjective):
            from learners.product.buchi import BuchiProduct  # This loads Numba.

            table, alphabet, _ = approximation
            self.product = BuchiProduct(table, alphabet, parts.sampler.index)
        self.epsilon, self.delta = accuracy
        self.state_count = parts.sampler.env.state_count
        self.parts = parts
        self.premises = approximation.assumptions  # What is assumed of the objective.
        # By [memory, state]: at most the values of the policy, and at least the optimum.
        self.values: tuple[Floats, Floats] | None = None
        self.notes: tuple[str, ...] = ()
        self.needs_data: tuple[DataNeed, ...] = ()
        self.has_reported_bounds = False
        self._state: int | None = None  # In an episode.
        self._reported: Bounds | None = None
        self._grace = _GRACE

    @property
    def samples(self) -> int:
        """The steps taken so far."""
        return self.parts.monitor.samples

    @property
    def samples_left(self) -> int:
        """The steps that ``max_samples`` still allows."""
        return self.parts.monitor.samples_left

    def reset(self) -> Any:
        """Begin an episode. That may be done at any time.

        Returns:
            The start state.

        Raises:
            BudgetExceeded: A report has said to stop.

        Example:
            >>> import learners, objectives
            >>> class Toy(learners.Method):
            ...     def learn(self, run):
            ...         print(run.reset())
            ...         return learners.Policy.from_function(lambda state: "go")
            >>> mdp = learners.MDP({0: {"go": [(1, 0, 1)]}}, start=0, label=lambda t: t.reward)
            >>> f = objectives.discounted_reward(gamma=0.5)
            >>> result = learners.learn(f, mdp, epsilon=0.1, method=Toy())
            0
        """
        return self._draw(RESET).state

    def actions(self, state: Any) -> list[Any]:
        """List the actions of a state.

        Args:
            state: One that ``reset`` or ``step`` has given.

        Returns:
            Its actions. A state in which the episode has terminated has none.

        Raises:
            InvalidInput: The state was never met.

        Example:
            >>> import learners, objectives
            >>> class Toy(learners.Method):
            ...     def learn(self, run):
            ...         print(run.actions(run.reset()))
            ...         return learners.Policy.from_function(lambda state: "go")
            >>> mdp = learners.MDP({0: {"go": [(1, 0, 1)]}}, start=0, label=lambda t: t.reward)
            >>> f = objectives.discounted_reward(gamma=0.5)
            >>> result = learners.learn(f, mdp, epsilon=0.1, method=Toy())
            ['go']
        """
        index = self.parts.sampler.index
        state = freeze(state)
        if state not in index.numbers:
            raise InvalidInput(
                f"The state {brief(state)} was never met. Give one from reset or step."
            )
        return index.actions_of(index.numbers[state])

    def step(self, action: Any) -> StepResult:
        """Take an action in the current state.

        Args:
            action: One of that state's.

        Returns:
            The next ``state``, the ``letter``, ``terminated`` and ``truncated``; the last is also
            true when a budget runs out. After ``terminated``, the letter ``tail`` repeats for ever.

        Raises:
            InvalidInput: No episode is under way, or the state has no such action.
            BudgetExceeded: ``samples_left`` is 0, or a report has said to stop.

        Example:
            >>> import learners, objectives
            >>> class Toy(learners.Method):
            ...     def learn(self, run):
            ...         run.reset()
            ...         step = run.step("go")
            ...         print(step.state, step.letter, step.terminated, step.truncated)
            ...         return learners.Policy.from_function(lambda state: "go")
            >>> mdp = learners.MDP({0: {"go": [(1, 0, 1)]}}, start=0, label=lambda t: t.reward)
            >>> f = objectives.discounted_reward(gamma=0.5)
            >>> result = learners.learn(f, mdp, epsilon=0.1, method=Toy())
            0 1 False False
        """
        index = self.parts.sampler.index
        if self._state is None:
            raise InvalidInput("No episode is under way. Call run.reset() first.")
        pair = index.pair_of(self._state, action)
        if pair is None:
            state = brief(index.states[self._state])
            raise InvalidInput(f"{brief(action)} is no action of state {state}. See run.actions.")
        return self._draw(pair)

    def report(self, lower: Any = None, upper: Any = None) -> bool:
        """State ``lower <= value of the policy <= optimum <= upper``, and ask whether to stop.

        Args:
            lower: A bound on the objective, and so ``automaton.error`` below one on the automaton.
                By default it is the least value of any stream.
            upper: Likewise; by default the greatest value of any stream.

        Returns:
            Whether the bounds are within epsilon, a budget has run out, or the run was stopped.

        Raises:
            InvalidInput: ``lower`` is above ``upper``, or they miss every value of the objective.

        Example:
            >>> import learners, objectives
            >>> class Toy(learners.Method):
            ...     def learn(self, run):
            ...         print(run.report(1, 2), run.report(1.95, 2))
            ...         return learners.Policy.from_function(lambda state: "go")
            >>> mdp = learners.MDP({0: {"go": [(1, 0, 1)]}}, start=0, label=lambda t: t.reward)
            >>> f = objectives.discounted_reward(gamma=0.5)
            >>> result = learners.learn(f, mdp, epsilon=0.1, method=Toy())
            False True
        """
        monitor = self.parts.monitor
        low, high = self.automaton.bounds()
        low -= self.automaton.error
        high += self.automaton.error
        self.has_reported_bounds |= lower is not None or upper is not None
        lower = low if lower is None else named("lower", lower)
        upper = high if upper is None else named("upper", upper)
        slack = 2 * self.epsilon  # A method may work with another approximation of the objective.
        if lower > high + slack or upper < low - slack:
            raise InvalidInput(
                f"The method reports [{decimal_text(lower)}, {decimal_text(upper)}], but every "
                f"stream is worth from {decimal_text(low)} to {decimal_text(high)}. Report bounds "
                "on the objective's own scale."
            )
        if lower > upper:
            raise InvalidInput(f"lower={lower} is above upper={upper}, so they cannot both hold.")
        self.parts.sampler.test_assumptions(only_if_due=True)
        self._reported = Bounds(self.samples, lower, upper)
        history = monitor.history
        is_due = not history or self.samples > _HISTORY_GROWTH * history[-1].samples
        must_stop = monitor.reason_to_stop(upper - lower) is not None
        if must_stop or is_due:
            monitor.record(lower, upper)
            must_stop = must_stop or monitor.halted_by_callback
        if must_stop:
            self._grace = 0
        return must_stop

    def stop(self, reason: str) -> None:
        """Give up, so that the next report says to stop.

        Args:
            reason: What ``result.reason`` is to say, unless the bounds are within epsilon.

        Example:
            >>> import learners, objectives
            >>> class Toy(learners.Method):
            ...     def learn(self, run):
            ...         run.stop("The table is full.")
            ...         return learners.Policy.from_function(lambda state: "go")
            >>> mdp = learners.MDP({0: {"go": [(1, 0, 1)]}}, start=0, label=lambda t: t.reward)
            >>> f = objectives.discounted_reward(gamma=0.5)
            >>> result = learners.learn(f, mdp, epsilon=0.1, method=Toy())
            >>> result.reason
            'The table is full.'
        """
        self.parts.monitor.halt(str(reason) or _RETURNED_EARLY)

    def finish(self) -> str:
        """Make the history end on bounds that hold of the policy, and say why the run stopped."""
        monitor = self.parts.monitor
        last = self._reported or next(reversed(monitor.history), None)
        if last is None or last.samples != self.samples:  # Its lower bound is of an earlier policy.
            self.report(upper=last and last.upper)
        if self._reported not in (None, monitor.history[-1]):
            monitor.record(*self._reported[1:])
        _, lower, upper = monitor.history[-1]
        return monitor.reason_to_stop(upper - lower) or _RETURNED_EARLY

    def _draw(self, pair: int) -> StepResult:
        sampler, _, monitor, *_ = self.parts
        is_reset = pair == RESET
        if self._grace < _GRACE - 1 and monitor.budget.is_overdue(TO_FINISH):  # It has been told.
            self._grace = 0
        if self._grace <= 0 or (not is_reset and monitor.samples_left <= 0):
            reason = monitor.reason_to_give_up() or CERTIFIED
            raise BudgetExceeded(
                f"The run is over, and the method goes on. {reason} Call run.report after each "
                "episode, and return a policy when it says to stop."
            )
        outcome, truncated = sampler.draw(pair)
        sampler.outcomes.counts[outcome] += 1
        monitor.count(steps=0 if is_reset else 1, resets=1 if is_reset else 0)
        if monitor.reason_to_give_up():
            self._grace -= 1
            truncated = not is_reset

        index = sampler.index
        alphabet = sampler.alphabet
        state = int(sampler.outcomes.next_state[outcome])
        terminated = state in index.tails
        self._state = None if terminated or truncated else state
        return StepResult(
            state=index.states[state],
            letter=None if pair == RESET else alphabet.letters[sampler.outcomes.letter[outcome]],
            terminated=terminated,
            truncated=truncated,
            tail=alphabet.canonical(index.tails[state]) if terminated else None,
        )
