"""``pareto``: what one objective costs in another."""

from functools import partial
from typing import Any

from learners.environments.mdp import MDP, require_model, require_one_start
from learners.results.answers import plain_objective
from learners.results.front import ParetoFront
from type2 import Criterion, Machine
from type2.budget import MAX_SIZE, TIMEOUT, TO_GIVE_UP, Budget
from type2.criteria import require_objective
from type2.rationals import positive


def pareto(
    f: Machine | Criterion,
    g: Machine | Criterion,
    mdp: MDP,
    *,
    epsilon: Any,
    timeout: Any = TIMEOUT,
    max_size: int = MAX_SIZE,
) -> ParetoFront:
    """Enclose the pairs of values that no policy improves in both objectives.

    Args:
        f: An objective to make large, or ``objectives.minimize`` of one.
        g: Another, which reads the same label.
        mdp: The environment, with its probabilities.
        epsilon: Stop when the front is known within this, in both objectives.
        timeout: The most seconds to take, or None.
        max_size: The most edges of each objective's automaton, and of their joint one.

    Returns:
        Policies whose mixtures attain an inner line, and an outer line that no policy passes. If a
        budget ran out, their ``gap`` is wider than ``epsilon`` and ``reason`` says so.

    Raises:
        InvalidInput: An objective cannot read the label, is a CVaR, or may be infinite.
        BudgetExceeded: The product is too large, or time ran out before the two ends were found.

    Example:
        >>> table = {"s": {"safe": [(1, "s", 1)], "bold": [(0.5, "s", 4), (0.5, "end", 0, True)]}}
        >>> mdp = learners.MDP(table, start="s", label=lambda step: step.reward)
        >>> f = objectives.discounted_reward(rewards=[1, 4], gamma=0.5)
        >>> g = objectives.total_reward(reward=1, horizon=2)
        >>> learners.pareto(f, g, mdp, epsilon=0.01)
        <ParetoFront: Certified within 0.01: a front of 2 policies>
    """
    objectives = [require_objective(plain_objective(each, mdp, "pareto")) for each in (f, g)]
    epsilon = positive("epsilon", epsilon)
    budget = Budget(timeout, max_size)
    mdp = require_model(mdp, "pareto needs probabilities")
    require_one_start(mdp, "pareto")

    from learners.planning.constrained.sandwich import front_of  # This loads Numba.

    return budget.enforce(partial(front_of, objectives, mdp, epsilon, budget), TO_GIVE_UP)
