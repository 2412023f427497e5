"""``evaluate``: bounds on the value of a given policy."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from learners.environments.environment import Environment, require_environment
from learners.environments.mdp import MDP, require_model, require_one_start
from learners.environments.replay import exclusive_use
from learners.evaluation.acting import ClosedLoop, require_policy
from learners.evaluation.episodes import AutomatonEpisodes, Episodes, ProgramEpisodes
from learners.evaluation.mixtures import mixed
from learners.options import Accuracy, RunLimits, optional_natural
from learners.product.approximation import Approximations, Fit
from learners.product.models import for_letters_of
from learners.results.answers import answered, query_of
from learners.results.policy import MixturePolicy, Policy, propositions_of
from learners.results.result import Evaluation
from type2 import Automaton, BudgetExceeded, Criterion, InvalidInput, Machine
from type2.budget import MAX_SIZE, TO_GIVE_UP, TO_START, Budget, running
from type2.criteria import CVaR, names_read_by, require_objective, with_sense
from type2.properties import is_property
from type2.unfolding.layers import OnDemand

# Under the seed that a policy was learnt with, its episodes must still be fresh.
_STREAM = (2**31, 1)
_CERTAIN_SHARE = 0.8  # Of the timeout, on a model. The rest is kept for rollouts.
_FINEST_SAMPLED = 1e-3  # Of the value. Rollouts would hardly improve on narrower bounds.
_NEEDS_A_MODEL = (
    "No number of samples settles what happens for ever, and rollouts take only programs, such as "
    "objectives.bounded_ltl and finite_horizon_reward. A criterion takes probabilities"
)


class _Task(NamedTuple):
    policy: Policy
    f: Machine
    env: Environment
    accuracy: Accuracy
    limits: RunLimits
    seed: int


def evaluate(
    policy: Policy,
    f: Machine | Criterion,
    env: Environment,
    *,
    epsilon: Any,
    delta: Any = 0.05,
    seed: int | None = None,
    max_samples: int | None = None,
    timeout: Any = None,
    max_size: int = MAX_SIZE,
) -> Evaluation:
    """Bound the expected value of an objective under a policy.

    The jumps of an online objective are the best that can be chosen from the past, given the
    policy's actions.

    Args:
        policy: From ``plan``, ``learn``, ``Policy.load`` or ``Policy.from_function``.
        f: The objective.
        env: An MDP, a Log, or a black box, whose states and actions may be continuous.
        epsilon: Stop when ``upper - lower`` is at most this.
        delta: The chance that the bounds from rollouts may fail.
        seed: Makes the rollouts repeatable.
        max_samples: The most calls of ``step``.
        timeout: The most seconds to take. Without one, rollouts in a black box have no limit on
            time, and all else has 60 seconds.
        max_size: The most edges of the objective's automaton, or of its product with the policy.

    Returns:
        Bounds that are certain on an MDP, if the budgets allow. Otherwise they come from rollouts
        or from the log, and hold with probability ``1 - delta`` however the run ends.

    Raises:
        InvalidInput: An option is out of range, or the label gives a letter that ``f`` lacks.
        AssumptionViolated: The environment replays its random numbers, or the policy is random
            on an MDP.
        BudgetExceeded: Nothing that fits the budgets bounds the values of ``f``.

    Example:
        >>> import learners, objectives
        >>> grid = learners.GridWorld("A.g", slip=0.2)
        >>> env = learners.Simulator(grid, grid.label)
        >>> right = learners.Policy.from_function(lambda state: 1)
        >>> f = objectives.discounted_ltl("F g", gamma=0.9)
        >>> learners.evaluate(right, f, env, epsilon=0.05, seed=0).within_epsilon
        True
    """
    policy = require_policy(policy)
    if is_property(f):
        query = query_of(f, env, needs_direction=False)
        if query.constraints or query.rival:
            raise InvalidInput(f"{query.name} seeks a policy. Evaluate each of its parts in turn.")
        solve = partial(evaluate, policy, env=env, timeout=running(timeout), max_size=max_size)
        return answered(query, solve, Accuracy.checked(epsilon, delta).epsilon)
    f, minimizes = with_sense(require_objective(f))
    env = require_environment(env).with_propositions(names_read_by(f))
    env = env.with_propositions(propositions_of(policy))
    f = for_letters_of(env, f)
    accuracy = Accuracy.checked(epsilon, delta)
    limits = RunLimits.checked(max_samples, timeout, max_size)
    seed = optional_natural("seed", seed)
    if env.logged is not None:
        from learners.evaluation.logged import logged_value  # This loads Numba.

        return logged_value(policy, f, env, accuracy, limits.without_steps())
    if isinstance(f, CVaR):  # It is no mean over the parts of a mixture.
        from learners.evaluation.risk import cvar_value  # This loads Numba.

        return cvar_value(policy, f, env, accuracy, limits, _fresh(seed), minimizes=minimizes)
    value = partial(_value, f=f, env=env, seed=seed, minimizes=minimizes)
    if not isinstance(policy, MixturePolicy) or env.known_model is None:
        return value(policy, accuracy, limits)
    weights, parts = zip(*policy.mixture, strict=True)
    accuracy = accuracy._replace(delta=accuracy.delta / len(parts))
    shares = zip(parts, limits.split(len(parts)), strict=True)
    return mixed(weights, [value(part, accuracy, own) for part, own in shares])


def _value(
    policy: Policy,
    accuracy: Accuracy,
    limits: RunLimits,
    *,
    f: Machine | Criterion,
    env: Environment,
    seed: int | None,
    minimizes: bool,
) -> Evaluation:
    if isinstance(f, Criterion):
        from learners.evaluation.exact import criterion_value  # This loads SciPy.

        mdp = require_model(env, _NEEDS_A_MODEL)
        budget = limits.analysis_budget()
        solve = partial(criterion_value, policy, f, mdp, accuracy.epsilon, minimizes=minimizes)
        return budget.enforce(partial(solve, budget), TO_GIVE_UP)
    task = _Task(policy, f, env, accuracy, limits, _fresh(seed))
    if env.known_model is not None:
        return _in_a_model(task, env.known_model)
    budget = Budget(limits.timeout, limits.max_size)
    # The automaton's error is lost on both sides, and steps cost more than its states do.
    fit = Approximations(f, accuracy.epsilon, 16, limits.analysis_budget()).for_sampling()
    return _by_rollouts(task, fit, budget)


def _fresh(seed: int | None) -> int:
    return int(np.random.SeedSequence(seed, spawn_key=_STREAM).generate_state(1, np.uint64)[0])


def _in_a_model(task: _Task, mdp: MDP) -> Evaluation:
    """Certain bounds; or those of rollouts, if the budget leaves those narrower."""
    from learners.evaluation.exact import exact_value, value_on_demand  # These load SciPy.

    whole = task.limits.analysis_budget()
    budget = whole if task.limits.timeout is None else whole.share(_CERTAIN_SHARE)
    tried: list[Fit] = []

    def solve(fit: Fit) -> Evaluation:
        tried.append(fit)
        if isinstance(fit.approximation, Automaton):
            return exact_value(task.policy, fit.approximation, mdp, fit.goal, budget.share(1))
        return value_on_demand(task.policy, fit.approximation, mdp, fit.goal, budget.share(0.5))

    def for_rollouts() -> Fit:
        return next((fit for fit in tried if fit.is_bounded), tried[0])

    def sampled(cause: str) -> Evaluation:
        own = task.limits.analysis_budget() if task.limits.timeout is None else whole
        ending = task._replace(limits=task.limits._replace(timeout=own))
        answer = _by_rollouts(ending, for_rollouts(), own)
        note = f"These bounds are from rollouts, since certain ones were out of reach. {cause}"
        return replace(answer, notes=(*answer.notes, note))

    try:
        certain = Approximations(task.f, task.accuracy.epsilon, 4, budget).narrowest(solve)
    except BudgetExceeded as error:
        if not tried or mdp.has_several_starts:
            raise
        return sampled(str(error))
    if mdp.has_several_starts or (task.limits.timeout and whole.seconds_left <= 0):
        return certain
    width = certain.upper - certain.lower
    if width > max(for_rollouts().goal, _FINEST_SAMPLED * max(-certain.lower, certain.upper)):
        with suppress(BudgetExceeded):
            answer = sampled(certain.reason)
            if answer.upper - answer.lower < width:
                return answer
    return certain


def _by_rollouts(task: _Task, fit: Fit, budget: Budget) -> Evaluation:
    from learners.evaluation.jumps import value_with_jumps  # These load SciPy.
    from learners.evaluation.rollouts import Rollouts

    policy, f, env, accuracy, limits, seed = task
    require_one_start(env, "an estimate from rollouts")
    approximation = fit.approximation
    with exclusive_use(env):
        if isinstance(approximation, OnDemand):
            episodes: Episodes = ProgramEpisodes(approximation, ClosedLoop(policy, env), limits)
        elif approximation.has_jumps:
            return value_with_jumps(policy, f, env, accuracy, limits, seed)
        else:
            loop = ClosedLoop(policy, env)
            make = partial(AutomatonEpisodes, approximation, loop, limits.max_samples)
            try:
                episodes = budget.enforce(make, TO_START)
            except BudgetExceeded as failure:
                fit = fit.of_its_range(failure)
                episodes = AutomatonEpisodes(
                    cast(Automaton, fit.approximation), loop, limits.max_samples
                )
        rollouts = Rollouts(episodes, accuracy._replace(epsilon=fit.goal), limits)
        return fit.reported(rollouts.run(seed, budget), accuracy.epsilon)
