"""From a PRISM property to what it asks of an environment, and from bounds to its answer."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn, TypeVar

from gmpy2 import mpq

from learners.environments.mdp import MDP
from learners.environments.prism.labels import PrismLabel
from learners.results.result import Bounds, Evaluation, Result
from type2 import BudgetExceeded, InvalidInput
from type2.constraints import Constraint, require_constraints
from type2.criteria import Minimised, with_sense
from type2.errors import brief
from type2.properties import ModelFacts, Property, Query, is_property

Found = TypeVar("Found", Result, Evaluation)

_FINEST = mpq(1, 10**12)  # Of a threshold's size: the epsilon of a second try to decide it.


def query_of(f: Any, env: Any, *, needs_direction: bool = True) -> Query:
    """``f`` is a property, or ``minimize`` of one. A given policy leaves no need of a direction."""
    f, minimizes = with_sense(f)
    assert isinstance(f, Property)
    query = f.query(_facts(env, needs_direction and not minimizes))
    if not minimizes or isinstance(objective := query.plain("minimize"), Minimised):
        return query
    if query.has_direction:
        raise InvalidInput(f"{query.name} asks for the maximum. Write min there, to minimise it.")
    return replace(query, objective=Minimised(name=objective.name, objective=objective))


def plain_objective(f: Any, env: Any, user: str, *, needs_direction: bool = True) -> Any:
    """``f``, or the objective that it stands for if it is a property."""
    if not is_property(f):
        return f
    return query_of(f, env, needs_direction=needs_direction).plain(user)


def constraints_of(subject_to: Any, env: Any) -> list[Constraint]:
    """A property with a threshold is one, and so is a property that is compared with a number."""
    is_several = isinstance(subject_to, Iterable) and not isinstance(subject_to, str)
    listed = subject_to if is_several else [] if subject_to is None else [subject_to]
    given = [
        query_of(each, env, needs_direction=False).as_constraint() if is_property(each) else each
        for each in listed
    ]
    return [
        replace(c, objective=plain_objective(c.objective, env, "A limit", needs_direction=False))
        for c in require_constraints(given)
    ]


def planned(
    query: Query, constraints: list[Constraint], plan: Callable[..., Result], epsilon: mpq
) -> Result:
    if query.rival is not None:
        raise InvalidInput(
            f"{query.name} asks for a Pareto front. Give its two properties to learners.pareto, "
            "or the whole to type2 plan."
        )
    if constraints and query.threshold:
        raise InvalidInput(
            f"{query.name} speaks of all policies, so it takes no constraints. Write =? for its "
            "threshold, or make it one of the constraints."
        )
    found = answered(query, partial(plan, subject_to=[*query.constraints, *constraints]), epsilon)
    if query.asks_feasibility:
        return replace(found, statement=query.name, holds=found.feasible)
    return found


def answered(query: Query, solve: Callable[..., Found], epsilon: mpq) -> Found:
    """``solve(objective, epsilon=)`` plans or evaluates."""
    found: Any = solve(query.objective, epsilon=epsilon / abs(query.scale))
    if query.threshold is not None:
        found = _decided(query, found, solve)
    elif (query.scale, query.offset) != (1, 0):
        found = _scaled(found, query.scale, query.offset)
    if query.over_starts and found.by_start:
        found = _with_bounds(found, *map(query.over_starts, zip(*found.start_bounds, strict=True)))
    return replace(found, epsilon=epsilon, notes=(*query.notes, *found.notes))


def _decided(query: Query, found: Found, solve: Callable[..., Found]) -> Found:
    threshold = query.threshold
    assert threshold is not None
    holds = threshold.verdict(query.objective, found.start_bounds)
    if holds is None and found.within_epsilon:
        objective = query.unrolled or query.objective
        with suppress(BudgetExceeded):
            closer = solve(objective, epsilon=_FINEST * (abs(threshold.value) or 1))
            holds = threshold.verdict(objective, closer.start_bounds)
            found = found if holds is None else closer
    return replace(found, statement=query.name, holds=holds)


def _scaled(found: Any, scale: mpq, offset: mpq) -> Result | Evaluation:
    def image(*ends: Any) -> tuple[Any, Any]:
        sign = 1 if scale > 0 else -1
        moved = [sign * x if isinstance(x, float) else offset + scale * x for x in ends]
        return min(moved), max(moved)

    starts = found.by_start and {state: image(*pair) for state, pair in found.by_start.items()}
    if isinstance(found, Evaluation):
        lower, upper = image(found.lower, found.upper)
        return replace(found, lower=lower, upper=upper, by_start=starts)
    history = tuple(Bounds(samples, *image(*ends)) for samples, *ends in found.history)
    minimizes = found.minimizes != (scale < 0)
    values = found.values and found.values.transformed(scale, offset)
    return replace(found, history=history, by_start=starts, values=values, minimizes=minimizes)


def _with_bounds(found: Result | Evaluation, lower: Any, upper: Any) -> Result | Evaluation:
    if isinstance(found, Evaluation):
        return replace(found, lower=lower, upper=upper, by_start=None)
    return replace(found, history=(Bounds(0, lower, upper),), by_start=None)


def _facts(env: Any, needs_direction: bool) -> ModelFacts:
    if not isinstance(env, MDP):
        return ModelFacts(_no_constant, (), False, needs_direction)
    label = env.label
    is_prism = isinstance(label, PrismLabel)
    names = label.model.program.scope.names if isinstance(label, PrismLabel) else ()
    return ModelFacts(env.constant, frozenset(names), is_prism, needs_direction and not env.is_dtmc)


def _no_constant(expression: str) -> NoReturn:
    raise InvalidInput(f"{brief(expression)} needs the constants of a PRISM model. Write a number.")
