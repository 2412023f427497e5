"""``learn``: a policy and its certificate, from samples."""

import os
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from typing import Any, cast

from learners.environments.environment import TAIL_ASSUMPTION, Environment, require_environment
from learners.environments.listing import ListedOutcomes
from learners.environments.logged import IN_ORDER, LOG_ASSUMPTIONS
from learners.environments.mdp import require_one_start
from learners.environments.recorder import SetState
from learners.environments.rounding import unrounded
from learners.learning.criteria import maximand, offset_of, refusing_constraints, require_learnable
from learners.learning.factories import made_by
from learners.learning.interruptions import keeping_experience, stopping_on_signals
from learners.learning.knowledge import Knowledge
from learners.learning.loaded_starts import restore_starts
from learners.learning.method import Method, Run, RunParts
from learners.learning.monitor import Callback, Monitor
from learners.learning.samplers import sampler_for
from learners.learning.workers import ExecutorOptions, ExecutorWorkers, ThisThread, Workers
from learners.options import Accuracy, RunLimits, optional_natural
from learners.product.approximation import BuchiObjective, Fit
from learners.product.arrivals import with_arrivals
from learners.product.notes import reached_in_time, surprises
from learners.results.checkpoints import Checkpoints
from learners.results.experience import (
    Experience,
    as_experience,
    require_experience_of,
    require_own_states,
)
from learners.results.log_records import is_of_a_log, log_record
from learners.results.policy import Policy
from learners.results.result import Result, negated
from learners.results.values import PolicyValues
from type2 import BudgetExceeded, Criterion, InvalidInput, Machine, ProgramError
from type2.budget import MAX_SIZE, TO_FINISH
from type2.criteria import names_read_by
from type2.errors import brief
from type2.rationals import natural
from type2.unfolding.layers import OnDemand

METHODS = ("certified", "uniform", "orlc")
_WORKERS = 4
_FINEST = 1e-9  # Of the objective's magnitude: rounding alone would keep the bounds this far apart.

_OF_EVERY_RUN = (
    "(next state, letter) is drawn afresh from a distribution that depends only on "
    "(state, action), and each reset draws the start afresh from one distribution.",
    "`terminated` depends only on the next state.",
    "The label gives only letters of the objective's alphabet, even on steps that were never seen.",
    TAIL_ASSUMPTION,
)
_OF_SEVERAL_RUNS = (
    "The seed of `reset` decides the environment's draws, or else they are independent across "
    "workers and runs.",
    "If any steps were lost, that did not depend on how they turned out.",
)
_SAME_ENVIRONMENT = (
    "The experience is from this environment and label, and any set_state= behind it was faithful."
)
_NOT_TAILORED = (
    "The objective, epsilon, delta and stated knowledge were not tailored to its counts, nor was "
    'it picked from several for them. With method="uniform", the objective and epsilon may be.'
)
_DELTA_FIXED = (
    "Neither delta nor the experience was picked for what its counts show, nor any between= and "
    "its levels=."
)


@refusing_constraints
def learn(
    f: Machine | Criterion,
    env: Environment | Callable[[], Environment],
    *,
    epsilon: Any,
    delta: Any = 0.05,
    seed: int | None = None,
    max_samples: int | None = None,
    experience: Experience | Environment | None = None,
    method: str | Method = "certified",
    timeout: Any = None,
    max_size: int = MAX_SIZE,
    progress: bool | None = None,
    deterministic: bool = False,
    max_outcomes: int | None = None,
    min_probability: Any = None,
    label_by_state: bool = False,
    max_starts: int | None = None,
    set_state: SetState | bool | None = None,
    callback: Callback | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    checkpoint_interval: Any = 60,
    executor: Any = None,
    workers: int | None = None,
) -> Result:
    """Take steps in an environment until a policy is certified, or a budget runs out.

    With probability ``1 - delta``, however the run ends,
    ``result.lower <= value of result.policy <= optimum <= result.upper``.

    Args:
        f: The objective, or ``objectives.minimize`` of one. An ``objectives.probability`` needs
            ``min_probability`` or ``deterministic``, unless some horizon decides its formula.
        env: A ``Simulator``, an ``MDP`` or another ``Environment``. With ``executor``, a function
            of no arguments that makes one. With a ``Log`` no step is taken, and the result is the
            best that its steps can certify.
        epsilon: Stop when ``upper - lower`` is at most this.
        delta: The chance that the bounds may fail.
        seed: Makes the run repeatable.
        max_samples: The most calls of ``step``.
        experience: Counts from earlier runs in this environment, or a ``Log`` of it, to go on from.
        method: "certified"; "uniform", which is slower but holds even for an objective that was
            chosen after the experience was seen; "orlc", the paper's; or a ``Method`` of your own.
        timeout: The most seconds to take. Without one, only the analysis of ``f`` has a limit.
        max_size: The most edges of the objective's automaton.
        progress: Whether to show the bounds on standard error; by default, if that is a terminal.
        deterministic: States that each (state, action) has one outcome.
        max_outcomes: States that none has more outcomes than this.
        min_probability: States that no outcome of a step has a smaller positive probability.
        label_by_state: States that the label depends on the next state alone.
        max_starts: States that episodes begin in no more states than this.
        set_state: ``set_state(env, state)`` puts the environment in a state. For an MDP, True.
        callback: Is given each new (samples, lower, upper), and stops the run by returning True.
        checkpoint: A file that keeps the experience. If it exists, the run goes on from it.
        checkpoint_interval: The seconds between two saves.
        executor: A ``concurrent.futures`` executor or a Dask client, to take the steps.
        workers: How many batches the executor is given at a time; by default 4.

    Returns:
        The policy with its bounds, what they assume, and the experience.

    Raises:
        InvalidInput: An option is out of range, the label gives a letter that ``f`` lacks, the
            experience is from elsewhere, the checkpoint is in use or cannot be written, or ``f``
            is a criterion that only ``plan`` takes.
        NotContinuous: ``f`` is a probability that cannot be learned with what was stated.
        AssumptionViolated: The steps contradict an assumption, or something that was stated.
        BudgetExceeded: Nothing that fits the budgets bounds the values of ``f``, or the product is
            above ``type2.limits.product_states``.
        ProgramError: The environment, the label or the callback raised. Like all that ends a run,
            the error has the steps until then as its ``experience``.

    Example:
        >>> import learners, objectives
        >>> grid = learners.GridWorld("A.g", slip=0.2)
        >>> env = learners.Simulator(grid, grid.label)
        >>> f = objectives.discounted_ltl("F g", gamma=0.9)
        >>> result = learners.learn(f, env, epsilon=0.1, seed=0)
        >>> result.within_epsilon
        True
    """
    with ExitStack() as held:
        factory: Any = env
        if executor is not None:
            env = held.enter_context(made_by(factory, executor))
        env = require_environment(env)
        require_one_start(env, "learn")
        f, minimizes = require_learnable(f, env)
        env = env.with_propositions(names_read_by(f))
        method = method_named(method)
        accuracy = Accuracy.checked(epsilon, delta)
        limits = RunLimits.checked(max_samples, timeout, max_size)
        if env.logged is not None:
            from learners.learning.offline import offline_method  # This loads Numba.

            stepping = {"experience": experience, "checkpoint": checkpoint, "executor": executor}
            method = offline_method(method, set_state=set_state or None, **stepping)
            limits = limits.without_steps()
        set_state = _checked_setter(set_state, env)
        known = Knowledge.stated(
            deterministic,
            max_outcomes,
            min_probability,
            label_by_state,
            bool(set_state),
            max_starts,
        )
        if env.structure is not None and env.known_model is None:
            known = replace(known, structure="knowledge" in method.supports)
        offset = offset_of(f) if minimizes else None
        monitor = Monitor(
            accuracy.epsilon, limits, callback, "experience" in method.supports, offset
        )
        in_time = partial(monitor.budget.enforce, overtime=TO_FINISH)
        monitor.budget.describe("preparing the run", "Use a smaller objective or environment")
        objective = in_time(
            partial(maximand, f, minimizes, env, method, known, limits.analysis_budget())
        )
        known = known.under(objective.alphabet)
        _require_support(
            method, known, experience=experience, checkpoint=checkpoint, executor=executor
        )
        parallel = _executor_options(executor, workers, factory, set_state)
        checkpoints = None if checkpoint is None else Checkpoints(checkpoint, checkpoint_interval)

        alphabet = unrounded(objective.alphabet) if known.structure else objective.alphabet
        given = as_experience(experience, alphabet)
        earlier = None if given is None else in_time(partial(require_experience_of, env, given))
        if checkpoints:
            held.enter_context(checkpoints.claimed())
            earlier = checkpoints.to_resume(env, earlier)
        if earlier and callable(set_state):
            require_own_states(earlier)
        seed = optional_natural("seed", seed)
        counted = earlier if env.logged is None else log_record(env.logged, alphabet)
        sampler = in_time(partial(sampler_for, env, alphabet, seed, counted, set_state))
        if known.structure:
            sampler.listing = ListedOutcomes(env, sampler.index, monitor.is_out_of_time)
        takers: Workers = ThisThread(sampler)
        if parallel:
            takers = held.enter_context(closing(ExecutorWorkers(sampler, parallel, monitor.budget)))
        elif env.logged is None:
            held.enter_context(sampler.exclusive_use())
        if earlier and known.structure:
            in_time(partial(restore_starts, sampler))

        held.enter_context(monitor.displayed(progress))
        if isinstance(objective, BuchiObjective):
            fit = Fit(cast(Any, objective), accuracy.epsilon)
        else:
            fit = method.approximate(objective, accuracy.epsilon, limits.analysis_budget())
        parts = RunParts(sampler, takers, monitor, limits, known, checkpoints)
        fit, run = _run_with(fit, objective, accuracy, parts)
        monitor.settle_for(fit.goal)
        if not isinstance(fit.approximation, OnDemand):
            limits.require_an_end(fit.goal, run.product.arrays.magnitude, _FINEST)
        held.enter_context(stopping_on_signals(monitor, sampler))
        held.enter_context(keeping_experience(sampler, checkpoints))
        with sampler.watching(), monitor.keeping_time():
            policy = method.learn(run)
        if given is not None and is_of_a_log(given.record):
            run.premises = (*run.premises, *LOG_ASSUMPTIONS, IN_ORDER)
        result = _result(run, method, policy, reuses_counts=earlier is not None)
        result = fit.reported(result, accuracy.epsilon)
        return result if offset is None else negated(result, offset)


def _run_with(fit: Fit, objective: Any, accuracy: Accuracy, parts: RunParts) -> tuple[Fit, Run]:
    try:
        return fit, Run(objective, accuracy._replace(epsilon=fit.goal), fit.approximation, parts)
    except BudgetExceeded as failure:  # Time ran out over the automaton's tables.
        fit = fit.of_its_range(failure)
    return fit, Run(objective, accuracy._replace(epsilon=fit.goal), fit.approximation, parts)


def method_named(method: object) -> Method:
    if isinstance(method, Method):
        return method
    if method not in METHODS:
        raise InvalidInput(
            f"There is no method {brief(method)}. Use one of {list(METHODS)}, or an instance of a "
            "subclass of learners.Method."
        )
    from learners.learning.certified import Certified, Uniform  # These load Numba.
    from learners.learning.orlc import ORLC

    return next(
        built_in for built_in in (Certified(), Uniform(), ORLC()) if built_in.name == method
    )


def assumptions_of_every_run(env: Environment) -> list[str]:
    states = f"There are at most {env.state_count:,} states, each with finitely many actions."
    return [states, *_OF_EVERY_RUN]


def _result(run: Run, method: Method, policy: object, reuses_counts: bool) -> Result:
    if not isinstance(policy, Policy):
        raise ProgramError(
            f"{type(method).__name__}.learn returned {brief(policy)}. Return a policy, such as "
            "learners.Policy.from_function(act)."
        )
    sampler, workers, monitor, _, known, _ = run.parts
    product = run.product
    reason = run.finish()
    sampler.test_assumptions(only_if_due=False)
    transitions, _, _ = sampler.empirical_model()
    reached = reached_in_time(product, transitions, monitor.budget)
    letters = sampler.letters_given()
    notes = sampler.env.notes + run.notes + surprises(product, transitions, reached, letters)
    notes += known.notes
    if sampler.env.structure is not None and not known.structure:
        notes += ("The environment's structure was not used, and nothing rests on it.",)
    if not known.max_starts:
        notes += monitor.notes
    own = [method.assumptions] if isinstance(method.assumptions, str) else [*method.assumptions]
    if run.has_reported_bounds and not method.is_proved:
        own.append("The bounds that the method reported hold. They were not checked.")
        notes += (
            f"These bounds are as {type(method).__name__} reported them, and were not checked.",
        )
    values = None
    is_on_demand = isinstance(run.approximation, OnDemand)
    if run.values is not None and not is_on_demand:  # Its memories have no values of their own.
        values = PolicyValues(sampler.index, *run.values, reached, product.error)

    assumptions = assumptions_of_every_run(sampler.env)
    if reuses_counts:
        assumptions.append(_SAME_ENVIRONMENT)
        assumptions.append(_DELTA_FIXED if method.holds_for_every_objective else _NOT_TAILORED)
    if reuses_counts or not workers.keep_their_place:
        assumptions += _OF_SEVERAL_RUNS
    result = Result(
        policy=policy,
        history=tuple(monitor.history),
        epsilon=run.epsilon,
        delta=run.delta,
        method=method.name or type(method).__name__,
        reason=reason,
        assumptions=(*assumptions, *known.assumptions, *run.premises, *own),
        notes=notes,
        experience=Experience(sampler.record()),
        needs_data=run.needs_data,
        values=values,
        transitions=transitions,
    )
    return with_arrivals(result, transitions) if is_on_demand else result


def _executor_options(
    executor: Any, workers: int | None, factory: Any, set_state: Any
) -> ExecutorOptions | None:
    if executor is not None:
        workers = natural("workers", _WORKERS if workers is None else workers, least=1)
        return ExecutorOptions(executor, workers, factory, set_state)
    if workers is not None:
        raise InvalidInput(
            "workers= does nothing without executor=. Give one, such as a ProcessPoolExecutor."
        )
    return None


def _require_support(method: Method, known: Knowledge, **options: Any) -> None:
    features = {name: name for name, option in options.items() if option is not None}
    features |= dict.fromkeys(known.options, "knowledge")
    for option, feature in features.items():
        if feature not in method.supports:
            raise InvalidInput(
                f"{type(method).__name__} cannot use {option}=. Leave it out, or use the default "
                "method."
            )


def _checked_setter(set_state: Any, env: Environment) -> Any:
    if set_state is None or set_state is False:
        return None
    if env.known_model is not None and set_state is not True:
        raise InvalidInput(f"set_state is {brief(set_state)}. For an MDP, give True.")
    if env.known_model is None and not callable(set_state):
        raise InvalidInput(
            f"set_state is {brief(set_state)}. For a Simulator, give a function such as "
            'lambda env, state: setattr(env.unwrapped, "s", state).'
        )
    return set_state
