"""Certain bounds for a problem in which every policy that is worth anything comes to an end.

Values are proposed with a bonus on each step, and again with a fine. They are bounds if one backup,
rounded outward, confirms them (Lemma 16 of docs/criteria.md).
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from gmpy2 import mpq

from learners.arrays import Floats, Ints
from learners.environments.index import RESET
from learners.planning.equations import AffineTerm, enclosures
from learners.planning.proposals import Proposal, confirmed, improve, policy_values
from learners.planning.undiscounted.settling import ComponentSweeps
from learners.product.end_components import NONE, ChoiceGraph
from learners.product.layered import arrays_of
from learners.product.models import NO_OUTCOME
from learners.product.product import ProductMDP, Transitions, require_magnitude
from learners.results.certificate import CERTIFIED, out_of_time
from learners.results.values import outward
from learners.rounding import EXPECTATION_ROUNDING
from type2 import BudgetExceeded
from type2.automata.policy_iteration import policy_iteration
from type2.budget import Budget
from type2.rationals import ONE, ZERO

# None of these affects the validity of the bounds.
_FIRST_BONUS = 2.0**-13  # Of the width. It is paid at each step, and their number is not known.
_USUAL_SWEEPS = 3000  # Of one component, after which policy iteration is tried.
_MOST_ROUNDS = 200
_MOST_BONUSES = 8
_SMALL = 10_000  # Nodes. Where floats fail on so few, rationals are tried at once.

_END = AffineTerm(ZERO, {})

Range = tuple[Any, Any]  # Two rationals, either of which may be an infinite float.


class DecisionProblem(NamedTuple):
    """An MDP whose letters number its ``terms``. A node without pairs is an end, and is worth 0."""

    transitions: Transitions
    terms: Sequence[tuple[mpq, mpq]]  # Each is a reward and a discount.
    origin: Ints  # By outcome: the position of its exact probability, or NO_OUTCOME for 1.
    probabilities: Sequence[mpq]

    def in_floats(self) -> ProductMDP:
        """As a product whose automaton has one state."""
        rewards, discounts = np.array(self.terms, float).reshape(-1, 2).T
        arrays = arrays_of(rewards[None], 0, end=NONE, magnitude=np.abs(rewards).max(initial=0))
        arrays.discount[0, :-1] = discounts
        return ProductMDP(arrays, self.transitions)

    @property
    def starts(self) -> Ints:
        return self.transitions.next_state[: self.transitions.first_outcome[RESET + 1]]


class Optimum(NamedTuple):
    """At each start, ``lower <= value of choice <= optimum <= upper``."""

    bounds: list[Range]  # By outcome of the reset.
    choice: Ints  # By node: a pair, or NONE where any will do.
    reason: str
    by_node: Floats | None = None  # The lower bounds at every node, and the upper.


def transient_optimum(
    problem: DecisionProblem, width: mpq, budget: Budget, enough: mpq | None = None
) -> Optimum:
    """Values may be tiny, so it aims at ``width`` relative to them too, as far as floats go.

    Beyond floats it aims only at a width that is ``enough``, if one is given.
    """
    graph = ChoiceGraph(problem.transitions, budget)
    iteration = _FloatIteration(problem, graph, budget)
    unknown = [(-math.inf, math.inf)] * len(problem.starts)
    best = Optimum(unknown, iteration.ending_choice(), "")
    with suppress(BudgetExceeded):
        narrower = iteration.enclosures(float(min(width, ONE)))
        while found := budget.enforce(partial(next, narrower, None)):
            best = found
        width = enough or width
        if _gap(best) > width:
            best = min(best, exact_optimum(problem, best.choice, width, budget) or best, key=_gap)
    return best._replace(reason=CERTIFIED if _gap(best) <= width else out_of_time(budget))


def _gap(optimum: Optimum) -> Any:
    return max(high - low for low, high in optimum.bounds)


class _FloatIteration:
    def __init__(self, problem: DecisionProblem, graph: ChoiceGraph, budget: Budget) -> None:
        self._graph = graph
        self._budget = budget
        self._starts = problem.starts
        self._is_end = ~graph.nodes_with(graph.every_pair)
        discounts = np.array([discount < 1 for _, discount in problem.terms])
        self._discounting = graph.pairs_with(discounts[problem.transitions.letter])
        self._values = np.zeros((1, graph.size))
        self._is_slow = False
        self._outcomes = int(np.diff(problem.transitions.first_outcome)[RESET + 1 :].max(initial=0))
        live = np.flatnonzero(~self._is_end)
        numbers = np.full((1, graph.size), NONE)
        numbers[0, live] = np.arange(len(live))
        unknowns = np.column_stack([np.zeros_like(live), live])
        self._proposal = Proposal(problem.in_floats(), np.zeros_like(numbers), unknowns, numbers)
        self._sweeps = ComponentSweeps(self._proposal.mdp, graph, self._is_end, budget)
        self._largest_reward = require_magnitude(self._proposal.mdp.automaton.magnitude)
        rewards = self._proposal.mdp.automaton.reward
        self._least_cost = -rewards.max(where=rewards < 0, initial=-math.inf)

    def enclosures(self, width: float) -> Iterator[Optimum]:
        """Ever narrower, until they are narrow enough, or rounding is in the way."""
        bonus = _FIRST_BONUS * width
        for _ in range(_MOST_BONUSES):
            bonus = max(bonus, self._least_bonus())
            if not self._settle(bonus):
                if bonus <= self._least_bonus():
                    return
                bonus *= _FIRST_BONUS  # It may have outweighed the cost of going round.
                self._values[:] = 0
                continue
            if bonus < self._least_bonus():
                bonus = 2 * self._least_bonus()
                continue
            above = self._values.copy()
            if not (self._settle(-bonus) and self._is_confirmed(above)):
                return
            lows = self._values[0, self._starts]
            highs = above[0, self._starts]
            bounds = [(mpq(low), mpq(high)) for low, high in zip(lows, highs, strict=True)]
            yield Optimum(bounds, self._choice(), "", np.vstack([self._values, above]))
            gap = (highs - lows).max()
            aim = width * min(1, np.abs(highs + lows).max() / 2)
            if gap <= aim or bonus <= 4 * self._least_bonus():
                return
            bonus *= aim / gap / 4

    def ending_choice(self) -> Ints:
        """The policy, changed where it would never come to an end, or to a discount."""
        graph = self._graph
        choice = self._choice()
        chosen = np.zeros_like(graph.every_pair)
        chosen[choice[choice != NONE]] = True
        ending = self._is_end | graph.nodes_with(chosen & self._discounting)
        changes = graph.towards(graph.every_pair, graph.may_reach(chosen, ending))
        return np.where(changes == NONE, choice, changes)

    def _choice(self) -> Ints:
        pairs = self._graph.transitions.first_pair[:-1] + self._proposal.policy[0]
        return np.where(self._is_end, NONE, pairs)

    def _magnitude(self, *tables: Floats) -> float:
        return max(self._largest_reward, *(np.abs(table).max() for table in tables))

    def _least_bonus(self) -> float:
        return 4 * (self._outcomes + 8) * EXPECTATION_ROUNDING * self._magnitude(self._values)

    def _is_confirmed(self, above: Floats) -> bool:
        automaton, transitions = self._proposal.mdp
        magnitude = self._magnitude(self._values, above)
        mdp = ProductMDP(automaton._replace(magnitude=magnitude), transitions)
        return confirmed(self._proposal._replace(mdp=mdp), self._values, above)

    def _settle(self, bonus: float) -> bool:
        """Whether it found values that are near their own backup plus ``bonus``."""
        if not self._is_slow and self._sweep(bonus, _USUAL_SWEEPS):
            return True
        self._is_slow = True
        self._iterate_policies(bonus)
        # Sweeps never settle if the bonus outweighs the cost of going round.
        may_diverge = bonus > max(_FIRST_BONUS * self._least_cost, self._least_bonus())
        has_a_way_out = may_diverge or self._graph.size <= _SMALL
        return self._sweep(bonus, _USUAL_SWEEPS if has_a_way_out else math.inf)

    def _sweep(self, bonus: float, most_sweeps: float) -> bool:
        return self._sweeps.settle(self._values[0], self._proposal.policy[0], bonus, most_sweeps)

    def _iterate_policies(self, bonus: float) -> None:
        proposal = self._proposal
        first_pair = self._graph.transitions.first_pair[:-1]
        proposal.policy[0] = np.where(self._is_end, 0, self.ending_choice() - first_pair)

        def improved(values: Floats) -> bool:
            self._budget.require_time()
            noise = self._outcomes * EXPECTATION_ROUNDING * self._magnitude(values)
            return improve(proposal, values, max(abs(bonus) / 8, noise))

        with suppress(RuntimeError), np.errstate(all="ignore"):  # A matrix may be singular.
            evaluate = partial(policy_values, proposal, bonus, self._values.copy())
            values = policy_iteration(evaluate, improved, _MOST_ROUNDS)
            if np.abs(values).max() <= self._largest_reward / EXPECTATION_ROUNDING:
                self._values = values


def exact_optimum(
    problem: DecisionProblem, choice: Ints, width: mpq, budget: Budget
) -> Optimum | None:
    """Policy iteration in rationals, from a ``choice`` that comes to an end, while time lasts."""
    found: list[Optimum] = []

    def own_pairs(node: int) -> list[int]:
        first, last = problem.transitions.first_pair[node : node + 2]
        return sorted(range(first, last), key=lambda pair: pair != choice[node])

    def iterate() -> None:
        pairs = list(map(own_pairs, range(len(choice))))
        options = [[_term(problem, pair) for pair in own] or [_END] for own in pairs]
        starts = problem.starts.tolist()
        for below, above, positions in enclosures(options, width, starts):
            taken = [own[k] if own else NONE for own, k in zip(pairs, positions, strict=True)]
            bounds = [(below[k], above[k]) for k in starts]
            by_node = np.transpose(list(map(outward, below, above)))
            found.append(Optimum(bounds, np.array(taken), "", by_node))

    with suppress(BudgetExceeded):
        budget.enforce(iterate)
        return found[-1]._replace(reason=CERTIFIED)
    return found[-1] if found else None


def _term(problem: DecisionProblem, pair: int) -> AffineTerm:
    first_pair, first_outcome, next_state, letter, _ = problem.transitions
    constant = ZERO
    weights: dict[int, mpq] = {}
    for k in range(first_outcome[pair], first_outcome[pair + 1]):
        origin = int(problem.origin[k])
        chance = ONE if origin == NO_OUTCOME else problem.probabilities[origin]
        reward, discount = problem.terms[letter[k]]
        node = int(next_state[k])
        constant += chance * reward
        if first_pair[node] < first_pair[node + 1]:
            weights[node] = weights.get(node, ZERO) + chance * discount
    return AffineTerm(constant, weights)
