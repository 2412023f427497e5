"""A policy with its certificate, and bounds on a policy that was given."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from gmpy2 import mpq

from learners.environments.index import RESET, StateIndex
from learners.results.certificate import Certificate, as_floats, confidence_text
from learners.results.experience import Experience
from learners.results.listing import NO_BOUNDS, rows_of
from learners.results.needs import DataNeed
from learners.results.policy import Policy, require_table
from learners.results.rows import PolicyRows
from learners.results.values import PolicyValues, outward
from type2 import Automaton, InvalidInput
from type2.constraints import Constraint
from type2.rationals import ONE, ZERO


class Bounds(NamedTuple):
    """The certificate after some number of steps."""

    samples: int
    lower: mpq
    upper: mpq


class ConstraintBounds(NamedTuple):
    """``lower <= value of the constraint's objective under the policy <= upper``."""

    constraint: Constraint
    lower: mpq
    upper: mpq

    @property
    def shortfall(self) -> mpq:
        """The most by which the policy may miss the threshold."""
        threshold = self.constraint.threshold
        missed = threshold - self.lower if self.constraint.is_at_least else self.upper - threshold
        return max(missed, ZERO)

    @property
    def is_met(self) -> bool:
        return not self.shortfall


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result(Certificate):
    """``lower <= value of policy <= optimum <= upper``, from ``plan`` or ``learn``.

    A bound is a rational, or ``math.inf`` or ``-math.inf`` where a total reward is infinite.

    Attributes:
        policy: The policy, or None if none is feasible.
        history: The bounds as they narrowed, each with ``samples``, ``lower`` and ``upper``.
        epsilon: The gap that was asked for.
        delta: The bounds hold with probability at least ``1 - delta``. For ``plan`` it is 0.
        method: How they were found.
        reason: Why the run stopped.
        assumptions: What the bounds rest on.
        notes: What may be a surprise.
        experience: From ``learn``, the steps so far, for a later run to go on from.
        needs_data: From a log, the pairs that most need more steps, each with its ``state``,
            ``action``, ``visits`` and estimated ``share`` of the gap. The start has None for both.
        minimizes: Whether the objective was made small. Then ``optimum <= value of policy``.
        by_start: For a PRISM model with several initial states, the two bounds at each.
        value_at_risk: For a CVaR, an estimate of the threshold at which the worst outcomes begin.
        statement: For a PRISM property with a threshold, its text.
        holds: Whether that is true. It is None if the bounds do not settle it, or there is none.
        feasible: True if the policy certainly meets ``subject_to``, False if no policy does, and
            None if that is unknown. The optimum is over the policies that do.
        constraints: For each of ``subject_to``, the ``constraint``, ``lower`` and ``upper`` bounds
            on its objective under the policy, ``is_met``, and the greatest ``shortfall``.

    Example:
        >>> import learners, objectives
        >>> mdp = learners.MDP({0: {"go": [(1, 0, 1)]}}, start=0, label=lambda t: t.reward)
        >>> result = learners.plan(objectives.discounted_reward(gamma=0.5), mdp, epsilon=0.01)
        >>> result.lower <= 2 <= result.upper, result.reason
        (True, 'The bounds are within epsilon.')
    """

    policy: Policy
    history: tuple[Bounds, ...]
    epsilon: mpq
    delta: mpq
    method: str
    reason: str
    assumptions: tuple[str, ...]
    notes: tuple[str, ...]
    experience: Experience | None = None
    needs_data: tuple[DataNeed, ...] = ()
    values: PolicyValues | None = None
    minimizes: bool = False
    by_start: Mapping[Hashable, tuple[Any, Any]] | None = None
    value_at_risk: float | None = None
    statement: str | None = None
    holds: bool | None = None
    feasible: bool | None = True
    constraints: tuple[ConstraintBounds, ...] = ()
    arrivals: Callable[[], dict[Hashable, Any]] | None = None  # The memory to draw, by state.
    transitions: Any = None  # Of the model, or of what was seen. They say which rows can occur.

    @property
    def lower(self) -> mpq:
        """The policy and the optimum are worth at least this."""
        return self.history[-1].lower

    @property
    def upper(self) -> mpq:
        """The policy and the optimum are worth at most this."""
        return self.history[-1].upper

    @property
    def samples(self) -> int:
        """Every call of ``step`` in this run, or the steps of a log."""
        return self.history[-1].samples

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"history": [as_floats(*bounds) for bounds in self.history]}

    def rows(self, *, visited: bool = False) -> PolicyRows:
        """List the policy's action at each state and memory that can occur, with bounds.

        ``lower`` and ``upper`` enclose what the policy has still to earn from there, and the
        optimum from there. They hold whenever the result's own do, and are None where no bound is
        known. After ``learn``, only outcomes that were seen count as able to occur.

        Args:
            visited: Whether to list only what the policy's own actions can lead to.

        Returns:
            Named tuples ``(state, memory, action, lower, upper)``, which have ``to_csv``.

        Raises:
            InvalidInput: No policy is feasible, or the policy is made of code.

        Example:
            >>> table = {"s": {"wait": [(1, "s", 0)], "go": [(1, "end", 1, True)]}}
            >>> mdp = learners.MDP(table, start="s", label=lambda step: step.reward)
            >>> learners.plan(objectives.reach(gamma=0.9), mdp, epsilon=0.01).rows()
            state  memory  action  lower     upper
            s      0       go      0.999999  1
            1 row. The bounds are on what is still to be earned.
        """
        if self.feasible is False:
            raise InvalidInput("No policy meets the constraints, so there are no rows. Relax them.")
        index = getattr(require_table(self.policy), "states", None)
        at_starts = self._bounds_at_starts(index) if index else {}

        def bounds(memory: int, state: int) -> tuple[float | None, float | None]:
            if memory == Automaton.start and state in at_starts:
                return outward(*at_starts[state])
            return (self.values and self.values.at(memory, state)) or (None, None)

        remark = NO_BOUNDS
        if self.values or at_starts:
            chance = f", and hold together {confidence_text(self)}" if self.delta else ""
            remark = f"The bounds are on what is still to be earned{chance}."
        return rows_of(self.policy, self.transitions, bounds, remark, visited=visited)

    def _bounds_at_starts(self, index: StateIndex) -> dict[int, tuple[Any, Any]]:
        """By a state's number. Steps cannot show that an episode has only one start."""
        if self.by_start:
            return {index.numbers[state]: ends for state, ends in self.by_start.items()}
        if self.delta or self.transitions.first_outcome[RESET + 1] > 1:
            return {}
        return {int(self.transitions.next_state[0]): (self.lower, self.upper)}


def turned(bounds: Bounds, offset: mpq) -> Bounds:
    """Those on f, from those on ``offset - f``."""
    return Bounds(bounds.samples, offset - bounds.upper, offset - bounds.lower)


def negated(result: Result, offset: mpq = ZERO) -> Result:
    """That of making f small, from that of making ``offset - f`` large."""
    starts = result.by_start and {
        state: (offset - high, offset - low) for state, (low, high) in result.by_start.items()
    }
    history = tuple(turned(bounds, offset) for bounds in result.history)
    values = result.values and result.values.transformed(-ONE, offset)
    return replace(result, history=history, by_start=starts, values=values, minimizes=True)


@dataclass(frozen=True, repr=False, kw_only=True)
class Evaluation(Certificate):
    """``lower <= quantity <= upper``, from ``evaluate`` or ``satisfaction``.

    Attributes:
        lower: The lower bound.
        upper: The upper bound.
        epsilon: The gap that was asked for.
        method: How the bounds were found.
        reason: Why the run stopped.
        assumptions: What the bounds rest on.
        notes: What may be a surprise.
        delta: The bounds hold with probability at least ``1 - delta``. On an MDP it is 0.
        samples: Every call of ``step``, or the steps of a log.
        needs_data: From a log, the pairs that most need more steps, as in a ``Result``.
        quantity: What is bounded.
        by_start: For a PRISM model with several initial states, the two bounds at each.
        value_at_risk: For a CVaR, an estimate of the threshold at which the worst outcomes begin.
        statement: For a PRISM property with a threshold, its text.
        holds: Whether that is true. It is None if the bounds do not settle it, or there is none.

    Example:
        >>> import learners, objectives
        >>> mdp = learners.MDP({0: {"go": [(1, 0, 1)]}}, start=0, label=lambda t: t.reward)
        >>> policy = learners.Policy.from_function(lambda state: "go")
        >>> f = objectives.discounted_reward(gamma=0.5)
        >>> evaluation = learners.evaluate(policy, f, mdp, epsilon=0.01)
        >>> evaluation.lower <= 2 <= evaluation.upper, evaluation.quantity
        (True, "policy's value")
    """

    lower: mpq
    upper: mpq
    epsilon: mpq
    method: str
    reason: str
    assumptions: tuple[str, ...]
    notes: tuple[str, ...] = ()
    delta: mpq = ZERO
    samples: int = 0
    needs_data: tuple[DataNeed, ...] = ()
    quantity: str = "policy's value"
    by_start: Mapping[Hashable, tuple[Any, Any]] | None = None
    value_at_risk: float | None = None
    statement: str | None = None
    holds: bool | None = None

    @property
    def _claim(self) -> str:
        return self.quantity

    def to_dict(self) -> dict[str, Any]:
        return {"quantity": self.quantity} | super().to_dict()
