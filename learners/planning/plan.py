"""``plan``: the best policy for a known model."""

from typing import Any

import numpy as np

from learners.environments.chart import RESET
from learners.environments.letters import letter_positions
from learners.environments.mdp import MDP
from learners.product.notes import TAIL_ASSUMPTION, futility, surprises
from learners.product.tables import Product, automaton_for, ints
from learners.results.policy import AutomatonPolicy, FirstAction
from learners.results.result import CERTIFIED, Bounds, Result
from type2 import InvalidInput, Machine
from type2.budget import MAX_SIZE, TIMEOUT, Budget
from type2.errors import brief
from type2.machines.machine import require_machine
from type2.rationals import ZERO, positive

_PATIENCE = 2000  # Sweeps, after which policy iteration is tried.
_CELLS_PER_CALL = 20_000_000  # The clock is read between calls of the kernel.


def plan(
    f: Machine, mdp: MDP, *, epsilon: Any, timeout: Any = TIMEOUT, max_size: int = MAX_SIZE
) -> Result:
    """A policy for ``mdp``, with bounds on its value and on the optimum that are certain."""
    f, epsilon, budget = require_machine(f), positive("epsilon", epsilon), Budget(timeout, max_size)
    if not isinstance(mdp, MDP):
        raise InvalidInput(
            f"plan needs probabilities, and {brief(mdp)} has none to show. Give a learners.MDP, "
            "such as MDP.from_gymnasium(env, label), or use learn."
        )
    letters = ints(letter_positions(mdp.chart, f.alphabet))
    # The automaton's error is lost on both sides, which leaves at least half of epsilon.
    product = Product(automaton_for(f, epsilon, 4, timeout=timeout, max_size=max_size), mdp.chart)

    from learners.planning.iteration import expectation, sweep  # These load Numba.
    from learners.planning.policies import PolicyIteration
    from learners.product.reachable import reachable

    rules = product.rules
    lower, upper = product.widened(None, rules.low), product.widened(None, rules.high)
    choice = np.zeros(lower.shape, np.int64)
    for state in mdp.chart.tails:
        lower[:, state], upper[:, state] = product.tail(state)
    graph = product.graph(
        ints(outcome.pair for outcome in mdp.chart.outcomes),
        ints(outcome.next_state for outcome in mdp.chart.outcomes),
        letters,
        np.array([float(p) for p in mdp.probabilities]),
    )
    reached = reachable(graph, rules)

    history: list[Bounds] = []
    most_sweeps = 1 + _CELLS_PER_CALL // (len(letters) * len(lower))
    reason, swept, solver = None, 0, None
    while reason is None:
        sweeps = min(1 + len(history), most_sweeps)
        if solver is None and swept > _PATIENCE:
            solver = PolicyIteration(graph, rules, reached)
            solver.tighten(lower, upper, choice, budget)
        swept += sweeps
        moving = sweep(graph, rules, reached, lower, upper, choice, sweeps)
        low, high = expectation(graph, rules, lower, upper, 0, RESET)
        bounds = Bounds(0, *product.enclose(max(low, rules.low[0]), min(high, rules.high[0])))
        history.append(bounds)
        if bounds.upper - bounds.lower <= epsilon:
            reason = CERTIFIED
        elif not moving:
            reason = (
                "Floating-point rounding keeps the bounds this far apart. Use a larger epsilon."
            )
        elif budget.seconds_left <= 0:
            reason = f"The budget timeout={budget.timeout:g} s ran out. Raise it, or epsilon."

    assumptions = ["The MDP's table is the environment.", *product.automaton.assumptions]
    if mdp.rescaled:
        assumptions.append("Float probabilities that nearly summed to 1 were divided by their sum.")
    if mdp.chart.tails:
        assumptions.append(TAIL_ASSUMPTION)
    default = FirstAction(mdp.actions, mdp.chart)
    return Result(
        policy=AutomatonPolicy(product.automaton, mdp.chart, choice, default),
        history=tuple(history),
        epsilon=epsilon,
        delta=ZERO,
        method="interval iteration",
        reason=reason,
        assumptions=tuple(assumptions),
        notes=surprises(product, graph, reached) + futility(product, high),
    )
