"""The greatest probability, total and average, each by what its end components allow."""

import math
from typing import Any

import numpy as np
from gmpy2 import RoundUp, mpq

from learners.arrays import Floats, Ints, Mask
from learners.planning.undiscounted.gains import gains
from learners.planning.undiscounted.quotient import Reduction, Staying, reduced_optimum
from learners.planning.undiscounted.transient import DecisionProblem, Optimum, Range
from learners.product.end_components import NONE, ChoiceGraph, EndComponents
from learners.results.certificate import CERTIFIED, ROUNDING_REMAINS, out_of_time
from learners.results.values import outward
from type2 import InvalidInput
from type2.budget import Budget
from type2.criteria import ACCEPTED
from type2.rationals import ONE, ZERO, to_float

_NEAREST = "Use objectives.average_reward, a discount or a horizon"
_UNDEFINED_TOTAL = (
    "A policy can go on for ever among rewards of both signs without losing by it, as far as "
    f"floats can tell, so the total may have no value that a policy attains. {_NEAREST}."
)


class Reductions:
    """Of one problem, whose last two nodes are the ends of an explicit product."""

    def __init__(self, problem: DecisionProblem, width: mpq, budget: Budget) -> None:
        self._problem = problem
        self._width = width
        self._budget = budget
        budget.describe("finding the end components", "Use a smaller model")
        self._graph = ChoiceGraph(problem.transitions, budget)
        self._accepted = np.zeros(self._graph.size, bool)
        self._accepted[ACCEPTED] = True

    def probability(self, accepting_outcomes: Mask) -> Optimum:
        """A run is accepted if it comes to ACCEPTED, or takes accepting outcomes for ever."""
        graph = self._graph
        components = graph.end_components(graph.every_pair)
        accepting = graph.pairs_with(accepting_outcomes) & components.inside
        goal = graph.components_with(components, accepting) | self._accepted
        safe = graph.surely_reaching(graph.every_pair, goal)
        is_sure = graph.nodes_with(safe) | goal
        is_open = graph.may_reach(graph.every_pair, goal) & ~is_sure
        winning = np.where(
            goal, graph.through(components.inside, accepting), graph.towards(safe, goal)
        )
        allowed = graph.pairs_of(is_open)
        staying = Staying([ONE], np.where(is_sure, 0, NONE), winning)
        reduction = Reduction(allowed, _among(components, is_open, allowed), staying)
        return self._solved(reduction, {ONE: is_sure, ZERO: ~is_open & ~is_sure}, (ZERO, ONE))

    def total(self, unfulfilled: float | None) -> Optimum:
        """A run that never comes to ACCEPTED is worth ``unfulfilled``, or with None its sum."""
        graph = self._graph
        signs = np.array([(reward > 0) - (reward < 0) for reward, _ in self._problem.terms])
        sign = signs[self._problem.transitions.letter]
        gaining = graph.pairs_with(sign > 0)
        losing = graph.pairs_with(sign < 0)
        free = graph.every_pair & ~gaining & ~losing
        idle = graph.end_components(free)
        may_stay = (idle.of_node != NONE) & (unfulfilled is None)
        goal = self._accepted | may_stay
        known = (-math.inf if losing.any() else ZERO, math.inf if gaining.any() else ZERO)

        growing, for_ever = self._growing(unfulfilled, gaining, losing)
        if unfulfilled == math.inf:
            safe = graph.every_pair
        else:
            safe = graph.surely_reaching(graph.every_pair, goal | growing)
        is_unbounded = graph.may_reach(safe, growing)
        is_viable = graph.nodes_with(safe) | goal | growing
        is_finite = is_viable & ~is_unbounded
        if gaining.any():
            costless = safe
            is_zero = ~graph.may_reach(safe, graph.nodes_with(safe & ~free))
        else:
            costless = graph.surely_reaching(free, goal)
            is_zero = graph.nodes_with(costless) | goal

        # Outside the quotient a policy heads for the growing components, or else for the goal.
        choice = graph.towards(safe, goal | growing)
        choice = np.where(is_zero, graph.towards(costless, goal), choice)
        choice = np.where(may_stay, graph.through(idle.inside, idle.inside), choice)
        choice = np.where(is_unbounded, graph.towards(safe, growing), choice)
        choice = np.where(growing, for_ever, choice)
        is_open = is_finite & ~is_zero
        allowed = safe & graph.pairs_of(is_open)
        staying = Staying([ZERO], np.where(may_stay, 0, NONE), choice)
        reduction = Reduction(allowed, _among(idle, is_open, allowed), staying)
        settled = {math.inf: is_unbounded, -math.inf: ~is_viable, ZERO: is_finite & is_zero}
        return self._solved(reduction, settled, known)

    def average(self) -> Optimum:
        graph = self._graph
        components = graph.end_components(graph.every_pair)
        share = self._budget.share(0.7)
        aim = float(min(self._width, ONE)) / 2
        lower, upper, choice = gains(self._problem, graph, components, aim, share)
        shortfall = ROUNDING_REMAINS if share.seconds_left > 0 else out_of_time(share)
        values, positions = np.unique(lower, return_inverse=True)
        position = np.append(positions, NONE)[components.of_node]
        unpaid = self._problem._replace(terms=[(ZERO, ONE)] * len(self._problem.terms))
        staying = Staying(list(map(mpq, values.tolist())), position, choice)
        reduction = Reduction(graph.every_pair, components, staying)
        found = reduced_optimum(unpaid, graph, reduction, self._width / 4, self._budget)

        doubt = mpq(np.nextafter((upper - lower).max(), np.inf))
        rewards = [reward for reward, _ in self._problem.terms]
        known = min(rewards), max(rewards)
        bounds = [_within((low, high + doubt), *known) for low, high in found.bounds]
        is_narrow = doubt <= self._width * 3 / 4
        by_node = self._by_node(found.by_node, known)
        by_node[1] = np.nextafter(by_node[1] + to_float(doubt, RoundUp), np.inf)
        return Optimum(bounds, found.choice, found.reason if is_narrow else shortfall, by_node)

    def _growing(self, unfulfilled: float | None, gaining: Mask, losing: Mask) -> tuple[Mask, Ints]:
        """The nodes of the end components in which a policy earns infinity, and its choice."""
        graph = self._graph
        nowhere = np.zeros(graph.size, bool), np.full(graph.size, NONE)
        if unfulfilled != math.inf and not gaining.any():
            return nowhere
        components = graph.end_components(graph.every_pair)
        wanted = components.inside & (gaining | (unfulfilled == math.inf))
        growing = graph.components_with(components, wanted)
        choice = graph.through(components.inside, wanted)
        is_mixed = growing & graph.components_with(components, losing)
        if is_mixed.any():
            mixed = _among(components, is_mixed, graph.pairs_of(is_mixed))
            share = self._budget.share(0.5)
            share.describe("finding whether cycles with rewards of both signs gain", _NEAREST)
            lower, upper, best = gains(self._problem, graph, mixed, 0.0, share)
            if ((lower <= 0) & (upper >= 0)).any():
                share.require_time()
                raise InvalidInput(_UNDEFINED_TOTAL)
            growing &= np.append(lower > 0, True)[mixed.of_node]
            choice = np.where(is_mixed, best, choice)
        if unfulfilled == -math.inf and growing.any():
            may_end = graph.nodes_with(graph.surely_reaching(graph.every_pair, self._accepted))
            if (growing & may_end).any():
                raise InvalidInput(_UNDEFINED_TOTAL)
            return nowhere
        return growing, choice

    def _solved(self, reduction: Reduction, settled: dict[Any, Mask], known: Range) -> Optimum:
        """``settled`` has the nodes whose value the graph decides, by that value."""
        starts = self._problem.starts.tolist()
        exact = {node: value for value, at in settled.items() for node in starts if at[node]}
        if exact.keys() >= set(starts):
            bounds = [(exact[node], exact[node]) for node in starts]
            found = Optimum(bounds, reduction.staying.choice, CERTIFIED)
        else:
            found = reduced_optimum(
                self._problem, self._graph, reduction, self._width, self._budget
            )
        bounds = [
            (exact[node], exact[node]) if node in exact else _within(own, *known)
            for node, own in zip(starts, found.bounds, strict=True)
        ]
        by_node = self._by_node(found.by_node, known)
        for value, at in settled.items():
            by_node[:, at] = float(value)
        return found._replace(bounds=bounds, by_node=by_node)

    def _by_node(self, found: Floats | None, known: Range) -> Floats:
        """``known`` holds of any node and policy."""
        low, high = outward(*known)
        if found is None:
            return np.repeat([[low], [high]], self._graph.size, axis=1)
        return np.clip(found, low, high)


def _among(components: EndComponents, nodes: Mask, pairs: Mask) -> EndComponents:
    """Each lies within these nodes and their pairs, or outside."""
    kept = nodes & (components.of_node != NONE)
    of_node = np.full(len(nodes), NONE)
    _, of_node[kept] = np.unique(components.of_node[kept], return_inverse=True)
    return EndComponents(of_node, components.inside & pairs)


def _within(bounds: Range, low: Any, high: Any) -> Range:
    return max(bounds[0], low), min(bounds[1], high)
