"""Listing 2 of the paper, corrected, as a plain program."""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any

from gmpy2 import mpq

from objectives.in_the_limit.scoring import automaton_of
from objectives.in_the_limit.surrogates import Specification, bozkurt
from objectives.omega.buchi import advanced, generalised_buchi
from objectives.reward_machines.listing import tail_horizon
from type2 import Budget, Machine, Q, Stream
from type2.machines.program import Program
from type2.rationals import bits_for, discount_factor


def listing_2(specification: Specification, *, gamma_accept: Any, gamma: Any) -> Machine:
    """Bozkurt's objective, computed as the paper computes it: the best of all runs of H steps.

    The paper tries every sequence of jumps. Those that differ only in jumps that are not available
    give the same run, so each run is tried once, and only while it can still be the best.

    Args:
        specification: An LTL formula, its file's ``pathlib.Path``, or an ``OmegaAutomaton``.
        gamma_accept: The discount of an accepting edge, in [0, 1).
        gamma: The discount of the other edges, in [0, 1).

    Returns:
        A plain program with the values of ``bozkurt``. Where its own automaton is too large, the
        solvers take that objective's on demand.

    Raises:
        InvalidInput: If the formula is malformed, or an option is out of range.

    Example:
        >>> f = objectives.listing_2("FG a", gamma_accept=0.5, gamma=0.5)
        >>> print(f(type2.Stream.lasso([[]], ["a"])).digits(3))
        0.250
    """
    gamma_1 = discount_factor("gamma_accept", gamma_accept)
    gamma_2 = discount_factor("gamma", gamma)
    gamma_max = max(gamma_1, gamma_2)
    specification = automaton_of(specification)
    automaton = generalised_buchi(specification)
    objective = bozkurt(specification, gamma_accept=gamma_1, gamma=gamma_2)
    sets = len(automaton.pairs[0].infinitely)
    starts = automaton.starts
    jumps = automaton.jumps
    delta = {
        (u, letter): [(link.target, link.marks) for link in automaton.reading(u, letter)]
        for u in range(len(automaton))
        for letter in objective.alphabet
    }

    def bozkurt_objective(w: Stream[Any], n: int) -> mpq:
        best = Q(0)
        # A run is its state, the set that it waits for, its letters read, its value and discount.
        runs = [(u, 0, 0, Q(0), Q(1)) for u in starts]
        for _ in range(tail_horizon(gamma_max, 1 - gamma_max, n)):
            longer = []
            for u, level, t, v, discount in runs:
                longer += [(target, level, t, v, discount * gamma_2) for target in jumps[u]]
                for target, marks in delta[u, w[t]]:
                    following, accepting = advanced(level, marks, sets)
                    reward, factor = (1 - gamma_1, gamma_1) if accepting else (0, gamma_2)
                    longer.append(
                        (target, following, t + 1, v + reward * discount, discount * factor)
                    )
                    best = max(best, v + reward * discount)
            runs = [run for run in longer if run[3] + run[4] > best]  # At most 1 is left to earn.
        return best

    return _Listing(bozkurt_objective, objective)


class _Listing(Program):
    """Its list of runs has no bound on its length, so no few registers could trace it."""

    prefers_whole = True  # A long horizon folds slowly, and must leave time for the layers.

    def __init__(self, function: Callable[..., mpq], objective: Machine) -> None:
        super().__init__(function, objective.alphabet)
        self._objective = objective

    def on_demand(self, epsilon: mpq, budget: Budget) -> Any:
        """The layers enclose any answer within their error, so the listing is what checks them."""
        combination = 1 * self._objective  # It runs on demand, even where there is no jump.
        layers = combination.on_demand(epsilon, budget)
        reader = partial(self.approx_on_tape, n=bits_for(layers.error), budget=budget)
        return dataclasses.replace(layers, name=self.name, reader=reader)
