"""``type2 evaluate``."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

import learners
import objectives
from learners.commands import environments, problems, reports
from learners.environments.environment import Environment
from learners.evaluation.acting import require_policy
from objectives.commands import arguments
from type2 import InvalidInput
from type2.budget import MAX_SIZE, TIMEOUT
from type2.cli import AsJson
from type2.text import read_text

Which = Annotated[
    str, typer.Argument(help="A saved policy, a folder that holds policy.json, or file.py:name.")
]


def _policy_first(command: Callable[..., None]) -> Callable[..., None]:
    """``takes_objective`` wants the objective first, and the command line has it second."""
    objective, policy, *rest = inspect.signature(command).parameters.values()
    command.__signature__ = inspect.Signature([policy, objective, *rest])  # type: ignore[attr-defined]
    return command


@_policy_first
@arguments.takes_objective
def evaluate(
    objective: arguments.Objective,
    policy: Which,
    environment: environments.Where,
    epsilon: Annotated[
        str | None,
        typer.Option(metavar="NUMBER", help="The tolerance. [default: 1e-6; 0.05 for rollouts]"),
    ] = None,
    satisfies: Annotated[
        str | None,
        typer.Option(metavar="FORMULA", help="Also bound the probability of this LTL or HOA file."),
    ] = None,
    rollouts: Annotated[
        bool, typer.Option("--rollouts", help="Sample even where the probabilities are known.")
    ] = False,
    delta: Annotated[str, typer.Option(metavar="NUMBER", help="The chance of failure.")] = "0.05",
    seed: Annotated[int | None, typer.Option(help="Makes rollouts repeatable.")] = None,
    max_samples: Annotated[int | None, typer.Option(help="A limit on steps.")] = None,
    label: environments.LabelName = None,
    slip: environments.Slip = None,
    settings: environments.Settings = None,
    timeout: arguments.Timeout = None,
    max_size: arguments.MaxSize = MAX_SIZE,
    as_json: AsJson = False,
    minimize: problems.Minimize = False,
    chosen: problems.Chosen = None,
    start: environments.Start = None,
    cvar: problems.Level = None,
) -> None:
    """Bound the value of a given policy: for certain where the probabilities are known."""
    agent = _find_policy(policy)
    place = environments.Whereabouts(environment, label, slip, settings, start, timeout)
    problem = problems.find_problem(objective, place, chosen, minimize=minimize, cvar=cvar)
    env: Any = problem.world
    if not isinstance(env, Environment):
        env = _model_or_simulator(env, problem.label, model=satisfies is not None or not rollouts)
    analysis: dict[str, Any] = {"timeout": timeout or TIMEOUT, "max_size": max_size}
    chance = None
    if satisfies is not None:  # First, so that a refusal wastes no rollouts.
        automaton = _find_automaton(satisfies, analysis)
        chance = reports.reply_to(
            learners.satisfaction(agent, automaton, env, epsilon=epsilon or "1e-6", **analysis)
        )
    if rollouts and env.known_model is not None:
        env = env.known_model.as_black_box()
    if env.known_model is None:
        epsilon = epsilon or "0.05"
    limits: dict[str, Any] = {"max_samples": max_samples, "max_size": max_size}

    def answer(f: Any) -> reports.Reply:
        limits["timeout"] = objective.time_left()

        def solve(epsilon: Any) -> learners.Evaluation:
            return learners.evaluate(
                agent, f, env, epsilon=epsilon, delta=delta, seed=seed, **limits
            )

        value = reports.reply_to(reports.within(epsilon, f, solve))
        if chance is None:
            return value
        return reports.Reply(
            f"{value.text}\n{chance.text}",
            value.fields | {"satisfaction": chance.fields},
            reports.gravest(value.code, chance.code),
        )

    reports.report(problem.objectives, answer, as_json)


def _find_policy(name: str) -> learners.Policy:
    if not arguments.names_python(name):
        return learners.Policy.load(Path(name, "policy.json") if Path(name).is_dir() else name)
    found = arguments.load_python(name)
    return learners.Policy.from_function(found) if callable(found) else require_policy(found)


def _model_or_simulator(env: Any, label: Any, *, model: bool) -> Environment:
    if model:
        with suppress(InvalidInput):  # It has no table, or one that is not the whole truth.
            return learners.MDP.from_gymnasium(env, label)
    return learners.Simulator(env, label)


def _find_automaton(text: str, budget: dict[str, Any]) -> Any:
    if text.lower().endswith(".hoa"):
        return objectives.load_hoa(text)
    return objectives.ldba(read_text(text) if text.lower().endswith(".ltl") else text, **budget)
