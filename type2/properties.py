"""A property in PRISM's language, which means something only once there is a model.

``objectives`` reads it, and ``learners`` tells it of the model and answers the query that results.
"""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn

from gmpy2 import mpq

from type2.constraints import Constraint
from type2.criteria import Criterion, Minimised, Probability, with_sense
from type2.errors import InvalidInput
from type2.rationals import ONE, ZERO

_RELATIONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class ModelFacts(NamedTuple):
    """What a property needs to know of the environment."""

    constant: Callable[[str], Any]  # The value of an expression.
    identifiers: Collection[str]  # Its variables, constants and formulas.
    is_prism: bool
    needs_direction: bool  # Whether there are choices, so that `P=?` has no one answer.


class Threshold(NamedTuple):
    """The ``>=0.9`` of ``P>=0.9``."""

    relation: str
    value: mpq

    def verdict(self, objective: Criterion, bounds: Iterable[tuple[Any, Any]]) -> bool | None:
        """Whether it holds at every start, if the bounds at each settle that."""
        verdicts = {self._at_start(objective, *pair) for pair in bounds}
        return False if False in verdicts else None if None in verdicts else True

    def _at_start(self, objective: Criterion, lower: Any, upper: Any) -> bool | None:
        holds = _RELATIONS[self.relation]
        f = with_sense(objective)[0]
        by_graph = isinstance(f, Probability) and f.step_bound is None and self.value in (0, 1)
        if by_graph and lower < upper:  # The bounds would have met at 0 or 1.
            return bool(holds(ONE / 2, self.value))
        at_lower = bool(holds(lower, self.value))
        return at_lower if at_lower == holds(upper, self.value) else None


@dataclass(frozen=True, kw_only=True)
class Query:
    """It asks for ``offset + scale * value``, or whether the value meets a ``threshold``."""

    name: str
    objective: Criterion
    has_direction: bool = False  # Whether the text says min or max, or a threshold implies it.
    scale: mpq = ONE
    offset: mpq = ZERO
    threshold: Threshold | None = None
    unrolled: Criterion | None = None  # The objective, in a form whose 0 and 1 the graph decides.
    over_starts: Callable[..., Any] | None = None  # A filter: min or max.
    constraints: tuple[Constraint, ...] = ()
    rival: Criterion | None = None  # The second objective of a Pareto front.
    asks_feasibility: bool = False  # Then any policy that meets the constraints will do.
    notes: tuple[str, ...] = ()

    def plain(self, user: str) -> Criterion:
        """The objective, for a ``user`` that can do nothing more than optimise it."""
        extras = self.threshold, self.over_starts, self.constraints, self.rival
        if any(extras) or (self.scale, self.offset) != (1, 0):
            raise InvalidInput(
                f"{user} takes one value, and {self.name} asks for more. Write a single "
                "operator with =?, as in Pmax=? [ ... ]."
            )
        return self.objective

    def as_constraint(self) -> Constraint:
        if self.threshold is None:
            raise InvalidInput(
                f"{self.name} has no threshold, so it constrains nothing. Write one, as in "
                "P>=0.9 [ ... ]."
            )
        relation, value = self.threshold
        if "=" not in relation:
            raise InvalidInput(
                f"{self.name} is strict, and under such a constraint no policy need be best. "
                f"Write {relation}= for {relation}."
            )
        return Constraint(with_sense(self.objective)[0], value, is_at_least=relation == ">=")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Property(Criterion, ABC):
    @abstractmethod
    def query(self, model: ModelFacts) -> Query:
        """What it asks of this model."""

    def on(self, letter_map: Any, *, alphabet: Any = None) -> NoReturn:
        raise InvalidInput(
            "A property reads the environment's own names. Give a label that produces them, or "
            "use objectives.probability(formula).on(...)."
        )


def is_property(f: object) -> bool:
    return isinstance(f.objective if isinstance(f, Minimised) else f, Property)
