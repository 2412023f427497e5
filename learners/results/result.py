"""A policy with its certificate, and bounds on a policy that was given."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from gmpy2 import mpq

from learners.arrays import Floats, Mask
from learners.environments.index import StateIndex
from learners.results.certificate import Certificate, as_floats
from learners.results.experience import Experience
from learners.results.needs import DataNeed
from learners.results.policy import Policy
from type2.constraints import Constraint
from type2.rationals import ZERO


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


class PolicyValues(NamedTuple):
    """By ``[memory, state]``, where ``reached``: ``lower`` <= what the policy has still to earn.

    That is on the automaton, which is within ``error`` of the objective. Only pictures read it.
    """

    states: StateIndex
    lower: Floats
    reached: Mask
    error: mpq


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


def turned(bounds: Bounds, offset: mpq) -> Bounds:
    """Those on f, from those on ``offset - f``."""
    return Bounds(bounds.samples, offset - bounds.upper, offset - bounds.lower)


def negated(result: Result, offset: mpq = ZERO) -> Result:
    """That of making f small, from that of making ``offset - f`` large."""
    starts = result.by_start and {
        state: (offset - high, offset - low) for state, (low, high) in result.by_start.items()
    }
    history = tuple(turned(bounds, offset) for bounds in result.history)
    values = result.values and result.values._replace(error=result.values.error + offset)  # Of -f.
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
