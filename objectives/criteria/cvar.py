"""The conditional value at risk."""

from typing import Any

from objectives.criteria.minimize import minimize
from type2 import Criterion, InvalidInput, Machine
from type2.criteria import CVaR, Probability, TotalReward, require_objective, with_sense
from type2.errors import plain
from type2.levels import Levels
from type2.properties import is_property
from type2.rationals import decimal_text, named


def cvar(f: Machine | Criterion, level: Any = 0.1) -> Machine | Criterion:
    """The mean of the worst outcomes of ``f``: its conditional value at risk.

    The worst are the lowest. For a cost they are the highest: write ``cvar(minimize(cost))``, or
    ``minimize(cvar(cost))``, which is the same.

    Args:
        f: Any Machine; ``steps``, or a ``total_reward`` whose rewards have one sign; or a
            ``probability``, which counts as 1 where its formula holds and 0 elsewhere.
        level: The share of the outcomes that count, in (0, 1]. The worst 5% are 0.05, not 0.95.

    Returns:
        A criterion for ``plan`` and ``evaluate``, whose results have a ``value_at_risk``. At
        level 1 it is ``f`` itself.

    Raises:
        InvalidInput: If ``level`` is out of range, or ``f`` is another kind of criterion.

    Example:
        >>> bets = {"safe": [(1, "end", 1, True)], "bold": [(0.8, "end", 5, True), (0.2, "s", 0)]}
        >>> mdp = learners.MDP({"s": bets}, start="s", label=lambda step: step.reward)
        >>> f = objectives.finite_horizon_reward(rewards=[1, 5], horizon=2)
        >>> learners.plan(objectives.cvar(f, level=0.1), mdp, epsilon=1e-6).value_at_risk
        5.0
    """
    inner, minimizes = with_sense(require_objective(f))
    share = named("level", level)
    if not 0 < share <= 1:
        raise InvalidInput(
            f"level is {plain(level)}, but it is the share of the outcomes that count as the "
            "worst. Give a number above 0 and at most 1, such as 0.1 for the worst tenth."
        )
    if share == 1:
        return f
    if is_property(inner):
        raise InvalidInput(
            f"{inner.name} has a meaning only beside its model. Give cvar objectives.probability, "
            "steps or total_reward; or give the property to `type2 plan` with --cvar."
        )
    if not isinstance(inner, Machine | Probability | TotalReward):
        raise InvalidInput(
            f"cvar takes a program, a probability or a total, and {inner.name} is none of those. "
            "The nearest are objectives.discounted_reward and objectives.finite_horizon_reward."
        )
    if isinstance(inner, TotalReward) and inner.horizon is not None:
        raise InvalidInput(
            "cvar takes no total_reward with a horizon. Give objectives.finite_horizon_reward, "
            "which is the same sum as a program."
        )
    name = f"cvar({inner.name}, level={decimal_text(share)})"
    if isinstance(inner, Machine) and isinstance(inner.alphabet, Levels):
        inner.alphabet.refuse(name)
    criterion = CVaR(name=name, objective=inner, level=share)
    return minimize(criterion) if minimizes else criterion
