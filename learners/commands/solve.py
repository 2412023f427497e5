"""``type2 plan`` and ``type2 learn``."""

import json
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import learners
from learners.commands import environments, folder, problems, reports
from learners.commands.advice import explained_in_flags, with_resume_flag
from learners.environments.environment import Environment
from learners.learning.learn import method_named
from learners.pictures.boards import can_plot_policy
from learners.results.answers import query_of
from objectives.commands import arguments
from type2 import InvalidInput
from type2.budget import MAX_SIZE, TIMEOUT
from type2.cli import AsJson, ExitCode
from type2.pictures.files import PictureFile, Plot
from type2.properties import is_property

_FRONT_EPSILON = "1e-4"  # A curved front needs more policies as this shrinks.


@arguments.takes_objective
def plan(
    objective: arguments.Objective,
    environment: environments.Where,
    epsilon: Annotated[
        str | None,
        typer.Option(
            metavar="NUMBER", help="The tolerance. [default: 1e-6; for a property, of its value]"
        ),
    ] = None,
    label: environments.LabelName = None,
    slip: environments.Slip = None,
    settings: environments.Settings = None,
    timeout: arguments.Timeout = TIMEOUT,
    max_size: arguments.MaxSize = MAX_SIZE,
    as_json: AsJson = False,
    out: folder.Out = None,
    plot: Plot = None,
    minimize: problems.Minimize = False,
    chosen: problems.Chosen = None,
    start: environments.Start = None,
    cvar: problems.Level = None,
    subject_to: problems.SubjectTo = None,
) -> None:
    """Bound the optimal value, from an environment's known probabilities."""
    picture = PictureFile(plot)
    place = environments.Whereabouts(environment, label, slip, settings, start, timeout)
    problem = problems.find_problem(
        objective, place, chosen, minimize=minimize, cvar=cvar, subject_to=subject_to
    )
    if out or plot:
        problem.only_objective("--out" if out else "--plot")
    env: Any = problem.world
    if not isinstance(env, Environment):
        env = learners.MDP.from_gymnasium(env, problem.label)
    kept: list[Any] = []

    def answer(f: Any) -> reports.Reply:
        limits: dict[str, Any] = {"timeout": objective.time_left(), "max_size": max_size}

        def solve(epsilon: Any) -> learners.Result:
            return learners.plan(f, env, epsilon=epsilon, subject_to=problem.constraints, **limits)

        query = query_of(f, env) if is_property(f) else None
        if query is None or query.rival is None:
            found = reports.within(epsilon, f, solve)
        elif problem.constraints:
            raise InvalidInput("A Pareto front takes no constraints. Leave --subject-to out.")
        else:
            tolerance = epsilon or _FRONT_EPSILON
            found = learners.pareto(query.objective, query.rival, env, epsilon=tolerance, **limits)
        if out or plot:
            kept.append(found)
        return reports.reply_to(found)

    def keep() -> None:
        for found in kept:
            if isinstance(found, learners.ParetoFront):
                folder.keep_front(found, out)
                picture.save(partial(_draw_front, found))
            else:
                _keep(found, out, picture, problem.world)

    with folder.claimed(out):
        reports.report(problem.objectives, answer, as_json, keep)


@arguments.takes_objective
def learn(
    objective: arguments.Objective,
    environment: environments.Where,
    epsilon: arguments.Epsilon = "0.05",
    delta: Annotated[str, typer.Option(metavar="NUMBER", help="The chance of failure.")] = "0.05",
    seed: Annotated[int | None, typer.Option(help="Makes the run repeatable.")] = None,
    max_samples: Annotated[int | None, typer.Option(help="A limit on steps.")] = None,
    method: Annotated[
        str, typer.Option(help="certified, uniform, or the paper's orlc.")
    ] = "certified",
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
    max_starts: Annotated[
        int | None, typer.Option(help="State that there are no more start states.")
    ] = None,
    out: folder.Out = None,
    resume: folder.Resume = None,
    plot: Plot = None,
    minimize: problems.Minimize = False,
    chosen: problems.Chosen = None,
    start: environments.Start = None,
    structure: environments.UsesStructure = False,
) -> None:
    """Learn a policy from an environment as a black box, with bounds on its value."""
    picture = PictureFile(plot)
    place = environments.Whereabouts(environment, label, slip, settings, start, timeout)
    problem = problems.find_problem(objective, place, chosen, minimize=minimize)
    f = problem.only_objective("learn")
    world = problem.world
    env = world if isinstance(world, Environment) else learners.Simulator(world, problem.label)
    if structure:
        env.structure = environments.structure_of(world, environment)
    can_resume = "checkpoint" in method_named(method).supports and env.logged is None
    with folder.claimed(out, resume) as out:
        with explained_in_flags(out, is_checkpointed=can_resume):
            result = learners.learn(
                f,
                env,
                epsilon=epsilon,
                delta=delta,
                seed=seed,
                max_samples=max_samples,
                method=method,
                timeout=objective.time_left(),
                max_size=max_size,
                deterministic=deterministic,
                max_outcomes=max_outcomes,
                min_probability=min_probability,
                label_by_state=label_by_state,
                max_starts=max_starts,
                experience=folder.experience_in(resume),
                checkpoint=out / folder.EXPERIENCE if out and can_resume else None,
            )
        try:
            _keep(result, out, picture, world)
            if out and env.logged is not None and result.experience:  # For --resume, online.
                result.experience.save(out / folder.EXPERIENCE)
        finally:
            print(json.dumps(result.to_dict()) if as_json else with_resume_flag(str(result), out))
    raise typer.Exit(ExitCode.DONE if result.within_epsilon else ExitCode.BUDGET_RAN_OUT)


def _draw_front(front: learners.ParetoFront, ax: Any) -> Any:
    return learners.plot_pareto(front, ax=ax)


def _keep(result: learners.Result, out: Path | None, picture: PictureFile, world: Any) -> None:
    folder.keep(result, out)
    panels = [lambda ax: learners.plot_bounds(result, ax=ax)]
    if picture and (result.values is not None or result.arrivals) and can_plot_policy(world):
        panels.append(lambda ax: learners.plot_policy(result, world, ax=ax))
    picture.save(*panels)
