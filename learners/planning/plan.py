"""``plan``: the best policy for a known model."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import starmap
from typing import Any

from gmpy2 import mpq

from learners.environments.letters import unseen_names
from learners.environments.mdp import MDP, require_model, require_one_start
from learners.product.approximation import Approximations, Fit
from learners.product.arrivals import with_arrivals
from learners.product.models import for_letters_of, known_model, transitions_of
from learners.product.notes import futility, surprises
from learners.product.product import Product, Transitions
from learners.results.answers import constraints_of, planned, query_of
from learners.results.certificate import CERTIFIED, ROUNDING_REMAINS, out_of_time
from learners.results.result import Bounds, Result, negated
from learners.results.starts import overall
from learners.results.values import PolicyValues
from type2 import Automaton, BudgetExceeded, Criterion, Machine
from type2.budget import MAX_SIZE, TIMEOUT, TO_FINISH, TO_GIVE_UP, Budget, running
from type2.constraints import Constraint
from type2.criteria import CVaR, require_objective, with_sense
from type2.properties import is_property
from type2.rationals import ZERO, positive

_USUAL_SWEEPS = 2000  # After which policy iteration is tried.
_MOST_SWEEPS = 100_000
_FLOOR = 16  # By which sweeps may still narrow the bounds of policy iteration.
_LARGE = 20_000  # States of the product.


def plan(
    f: Machine | Criterion,
    mdp: MDP,
    *,
    epsilon: Any,
    subject_to: Iterable[Constraint | Criterion] | Constraint | Criterion | None = None,
    timeout: Any = TIMEOUT,
    max_size: int = MAX_SIZE,
) -> Result:
    """Find a policy for a known model, with bounds on its value and on the optimum.

    Args:
        f: The objective.
        mdp: The environment, with its probabilities.
        epsilon: Stop when ``upper - lower`` is at most this.
        subject_to: Limits on other objectives, such as ``[g >= 0.9, h <= 3]``. The policy may then
            be random. The result bounds each in ``constraints``, and says if it is ``feasible``.
        timeout: The most seconds to take, or None.
        max_size: The most edges of the objective's automaton.

    Returns:
        A result for which ``lower <= value of policy <= optimum <= upper`` is certain. If a budget
        ran out, its bounds are wider than ``epsilon`` and ``reason`` says so.

    Raises:
        InvalidInput: An option is out of range, or the label gives a letter that ``f`` lacks.
        BudgetExceeded: Nothing that fits the budgets bounds the values of ``f``, or the product is
            above ``type2.limits.product_states``.

    Example:
        >>> import learners, objectives
        >>> coin = {"s": {"toss": [(0.5, "s", 0), (0.5, "s", 1)]}}
        >>> mdp = learners.MDP(coin, start="s", label=lambda step: step.reward)
        >>> result = learners.plan(objectives.discounted_reward(gamma=0.5), mdp, epsilon=1e-6)
        >>> result.lower <= 1 <= result.upper
        True
    """
    constraints = constraints_of(subject_to, mdp)
    if is_property(f):
        solve = partial(plan, mdp=mdp, timeout=running(timeout), max_size=max_size)
        return planned(query_of(f, mdp), constraints, solve, positive("epsilon", epsilon))
    f, minimizes = with_sense(require_objective(f))
    epsilon = positive("epsilon", epsilon)
    budget = Budget(timeout, max_size)
    mdp = require_model(mdp, "plan needs probabilities", ", or use learn")
    budget.describe("planning", "Use a larger epsilon, or a smaller objective or model")
    solve = partial(_plan, f, mdp, epsilon, constraints, budget, minimizes=minimizes)
    return budget.enforce(solve, TO_GIVE_UP)


def _plan(
    f: Machine | Criterion,
    mdp: MDP,
    epsilon: mpq,
    constraints: list[Constraint],
    budget: Budget,
    *,
    minimizes: bool,
) -> Result:
    f = for_letters_of(mdp, f)
    if constraints:
        from learners.planning.constrained.subject_to import ConstrainedPlanning  # It loads Numba.

        require_one_start(mdp, "subject_to=")
        return ConstrainedPlanning(f, constraints, mdp, epsilon, minimizes=minimizes).result(budget)
    if isinstance(f, CVaR):
        from learners.planning.risk.cvar import plan_cvar  # This loads Numba.

        return plan_cvar(f, mdp, epsilon, budget, minimizes=minimizes)
    if isinstance(f, Criterion):
        return _plan_criterion(f, mdp, epsilon, budget, minimizes=minimizes)
    if minimizes:
        return negated(_plan_machine(-f, mdp, epsilon, budget))
    return _plan_machine(f, mdp, epsilon, budget)


def _plan_criterion(
    f: Criterion, mdp: MDP, epsilon: mpq, budget: Budget, *, minimizes: bool
) -> Result:
    from learners.planning.undiscounted.criteria import solve  # This loads Numba.

    mdp = mdp.with_propositions(f.propositions)
    letters = mdp.distinct_letters
    model = known_model(mdp, f.alphabet_for(letters))
    solved = solve(f, model, epsilon, budget, minimizes=minimizes)
    lower, upper, by_start = overall(mdp, solved.bounds)
    unseen = unseen_names(model.alphabet, letters) if f.propositions else ()
    result = Result(
        policy=solved.policy(),
        history=(Bounds(0, lower, upper),),
        epsilon=epsilon,
        delta=ZERO,
        method=solved.method,
        reason=solved.reason,
        assumptions=mdp.assumptions(),
        notes=(*mdp.notes, *unseen, *solved.notes),
        values=solved.values(),
        minimizes=minimizes,
        by_start=by_start,
    )
    return with_arrivals(result, model.transitions)


def _plan_machine(f: Machine, mdp: MDP, epsilon: mpq, budget: Budget) -> Result:
    mdp = mdp.with_propositions(f.alphabet.propositions).rounded_to(f.alphabet)
    transitions = transitions_of(mdp, f.alphabet)

    def solve(fit: Fit) -> Result:
        if isinstance(fit.approximation, Automaton):
            return _by_interval_iteration(fit.approximation, mdp, transitions, fit.goal, budget)

        from learners.planning.on_demand import plan_on_demand  # This loads Numba.

        result = plan_on_demand(fit.approximation, mdp, transitions, fit.goal, budget)
        return with_arrivals(result, transitions)

    # The automaton's error is lost on both sides, which leaves at least half of epsilon.
    return Approximations(f, epsilon, 4, budget).narrowest(solve)


def _by_interval_iteration(
    automaton: Automaton, mdp: MDP, transitions: Transitions, epsilon: mpq, budget: Budget
) -> Result:
    from learners.planning.interval_iteration import IntervalIteration  # This loads Numba.

    product = Product(automaton, mdp.layout, budget)
    gap = float(min(epsilon / 2 - automaton.error, product.arrays.magnitude))
    iteration = IntervalIteration(product, transitions, gap, budget=budget)
    unexpected = surprises(product, transitions, iteration.reached, mdp.distinct_letters)

    history: list[Bounds] = []
    reason = None
    states = int(iteration.reached.sum())
    proposal_due = _sweeps_before_proposal(states, product.contraction_gap)
    is_at_floor = False  # Whether only rounding is left, which sweeps remove very slowly.
    while reason is None:
        if iteration.sweeps > proposal_due:
            from learners.planning.proposals import propose_bounds  # This loads SciPy's solvers.

            is_at_floor = propose_bounds(iteration, budget) or states < _LARGE
            proposal_due = math.inf
        moving = iteration.advance(1 + len(history))
        low, high = iteration.at_start()
        each = iteration.by_start() if mdp.has_several_starts else [(low, high)]
        lows, highs = zip(*each, strict=True)
        history.append(Bounds(0, *product.enclose(min(lows), max(highs))))
        if all(upper - lower <= epsilon for lower, upper in starmap(product.enclose, each)):
            reason = CERTIFIED
        elif moving and budget.seconds_left <= 0:
            reason = out_of_time(budget)
        elif not moving or (is_at_floor and (states < _LARGE or high - low > _FLOOR * epsilon)):
            reason = ROUNDING_REMAINS

    by_start = None
    if mdp.has_several_starts:
        by_start = overall(mdp, list(starmap(product.enclose, each))).by_start
    result = Result(
        policy=product.policy(iteration.choice, mdp),
        history=tuple(history),
        epsilon=epsilon,
        delta=ZERO,
        method="interval iteration",
        reason=reason,
        assumptions=mdp.assumptions(*automaton.assumptions),
        notes=mdp.notes + unexpected + futility(product, high),
        values=PolicyValues(
            product.index, iteration.lower, iteration.upper, iteration.reached, automaton.error
        ),
        transitions=transitions,
        by_start=by_start,
    )
    if reason != ROUNDING_REMAINS or states >= _LARGE:
        return result

    from learners.planning.rationals import narrowed_in_rationals  # This loads SciPy.

    with suppress(BudgetExceeded):
        return budget.enforce(
            partial(narrowed_in_rationals, result, automaton, mdp, budget), TO_FINISH
        )
    return replace(result, reason=out_of_time(budget))


def _sweeps_before_proposal(states: int, contraction_gap: float) -> float:
    """Sweeps go on for longer on a large product, where policy iteration costs hundreds a round."""
    enough = 30 / contraction_gap  # To forget the first bounds.
    if states >= _LARGE and enough <= _MOST_SWEEPS:
        return max(_USUAL_SWEEPS, enough)
    return _USUAL_SWEEPS
