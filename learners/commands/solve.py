"""``type2 plan`` and ``type2 learn``."""

import json
from typing import Annotated

import typer

import learners
from learners.commands import environments
from learners.environments.environment import Environment
from objectives.commands import arguments
from type2.budget import MAX_SIZE, TIMEOUT
from type2.cli import AsJson, ExitCode


@arguments.takes_objective
def plan(
    objective: arguments.Objective,
    environment: environments.Where,
    epsilon: arguments.Epsilon = "1e-6",
    label: environments.LabelName = None,
    slip: environments.Slip = None,
    settings: environments.Settings = None,
    timeout: arguments.Timeout = TIMEOUT,
    max_size: arguments.MaxSize = MAX_SIZE,
    as_json: AsJson = False,
) -> None:
    """Bound the optimal value, from an environment's known probabilities."""
    f = objective()
    env, labelling = environments.find_environment(environment, label, slip, settings)
    if not isinstance(env, Environment):
        env = learners.MDP.from_gymnasium(env, labelling)
    _finish(learners.plan(f, env, epsilon=epsilon, timeout=timeout, max_size=max_size), as_json)


@arguments.takes_objective
def learn(
    objective: arguments.Objective,
    environment: environments.Where,
    epsilon: arguments.Epsilon = "0.05",
    delta: Annotated[str, typer.Option(metavar="NUMBER", help="The chance of failure.")] = "0.05",
    seed: Annotated[int | None, typer.Option(help="Makes the run repeatable.")] = None,
    max_samples: Annotated[int | None, typer.Option(help="A limit on steps.")] = None,
    method: Annotated[str, typer.Option(help="certified, or the paper's orlc.")] = "certified",
    label: environments.LabelName = None,
    slip: environments.Slip = None,
    settings: environments.Settings = None,
    timeout: arguments.Timeout = None,
    max_size: arguments.MaxSize = MAX_SIZE,
    as_json: AsJson = False,
    deterministic: Annotated[
        bool, typer.Option("--deterministic", help="State that each action has one outcome.")
    ] = False,
    max_outcomes: Annotated[
        int | None, typer.Option(help="State that no action has more outcomes.")
    ] = None,
    min_probability: Annotated[
        str | None, typer.Option(metavar="NUMBER", help="State that no outcome is rarer.")
    ] = None,
    label_by_state: Annotated[
        bool, typer.Option("--label-by-state", help="State that the next state decides the label.")
    ] = False,
) -> None:
    """Learn a policy from an environment as a black box, with bounds on its value."""
    f = objective()
    env, labelling = environments.find_environment(environment, label, slip, settings)
    if not isinstance(env, Environment):
        env = learners.Simulator(env, labelling)
    result = learners.learn(
        f,
        env,
        epsilon=epsilon,
        delta=delta,
        seed=seed,
        max_samples=max_samples,
        method=method,
        timeout=timeout,
        max_size=max_size,
        deterministic=deterministic,
        max_outcomes=max_outcomes,
        min_probability=min_probability,
        label_by_state=label_by_state,
    )
    _finish(result, as_json)


def _finish(result: learners.Result, as_json: bool) -> None:
    print(json.dumps(result.to_dict()) if as_json else result)
    raise typer.Exit(ExitCode.DONE if result.within_epsilon else ExitCode.BUDGET_RAN_OUT)
