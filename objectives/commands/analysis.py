"""``type2 modulus``, ``type2 check`` and ``type2 show``."""

import json
from typing import Annotated, Any

import typer
from gmpy2 import RoundUp

import type2
from objectives.commands import arguments
from type2.analysis.checking.report import discontinuity
from type2.budget import MAX_SIZE, TIMEOUT
from type2.cli import AsJson, ExitCode
from type2.console import print_file
from type2.pictures.automaton import diagram_of
from type2.pictures.diagram import Drawing
from type2.pictures.files import PictureFile, Plot
from type2.rationals import to_float

_SMALL = 40  # The most states that are listed unasked.
_EXIT_CODES = {
    "proved": ExitCode.DONE,
    "consistent": ExitCode.CONSISTENT,
    "refuted": ExitCode.REFUTED,
    "unknown": ExitCode.BUDGET_RAN_OUT,
}


@arguments.takes_objective
def check(
    objective: arguments.Objective,
    precision: Annotated[int, typer.Option(help="Compare the answers at n up to this.")] = 8,
    timeout: arguments.Timeout = 10,
    max_size: arguments.MaxSize = MAX_SIZE,
    as_json: AsJson = False,
) -> None:
    """Is it computable? Exits with 0 proved, 4 consistent, 5 refuted or 3 unknown."""
    try:
        f = objective.machine()
    except type2.NotContinuous as error:
        report = discontinuity(error)
    else:
        report = type2.check(
            f, precision=precision, timeout=objective.time_left(), max_size=max_size
        )
    print(json.dumps(report.to_dict()) if as_json else report)
    raise typer.Exit(_EXIT_CODES[report.verdict])


@arguments.takes_objective
def modulus(
    objective: arguments.Objective,
    epsilon: arguments.Epsilon = "0.01",
    method: Annotated[str, typer.Option(help="reads, enumerate or values.")] = "reads",
    timeout: arguments.Timeout = TIMEOUT,
    max_size: arguments.MaxSize = MAX_SIZE,
    as_json: AsJson = False,
    plot: Plot = None,
) -> None:
    """Find how many letters settle an objective's value to within epsilon."""
    picture = PictureFile(plot)
    f = objective.machine()
    options: dict[str, Any] = {"method": method, "timeout": timeout, "max_size": max_size}

    def draw() -> None:
        picture.save(lambda ax: type2.plot_modulus(f, epsilon=epsilon, ax=ax, **options))

    try:
        timed: dict[str, Any] = options | {"timeout": objective.time_left()}
        letters = type2.modulus(f, epsilon, **timed)
    except type2.BudgetExceeded:
        draw()  # It shows how far the budget does reach.
        raise
    if as_json:
        print(
            json.dumps({"modulus": letters, "epsilon": float(type2.Q(epsilon)), "method": method})
        )
    else:
        print(f"Streams that share {letters} letters differ by at most {epsilon}.")
    draw()


@arguments.takes_objective
def show(
    objective: arguments.Objective,
    epsilon: arguments.Epsilon = "0.01",
    table: Annotated[bool, typer.Option("--table", help="List the edges, however many.")] = False,
    dot: Annotated[bool, typer.Option("--dot", help="Print only Graphviz text.")] = False,
    timeout: arguments.Timeout = TIMEOUT,
    max_size: arguments.MaxSize = MAX_SIZE,
    as_json: AsJson = False,
    plot: Plot = None,
) -> None:
    """Say how an objective's automaton is obtained and how large it is, and list a small one."""
    if table + dot + as_json > 1:
        raise type2.InvalidInput("--table, --dot and --json exclude each other. Give one.")
    picture = PictureFile(plot)
    f = objective.machine()
    automaton = f.automaton(epsilon, timeout=objective.time_left(), max_size=max_size)
    if picture:
        drawing = Drawing.fitting(diagram_of(automaton))
        picture.save(drawing.draw, size=drawing.size)
    if dot:
        print_file(automaton.to_graphviz() + "\n")
    elif as_json:
        facts = {
            "states": len(automaton),
            "letters": len(automaton.alphabet),
            "error": to_float(automaton.error, RoundUp),
            "origin": automaton.origin,
            "assumptions": automaton.assumptions,
        }
        print(json.dumps(facts))
    else:
        print(automaton, *(f"Assumed: {sentence}" for sentence in automaton.assumptions), sep="\n")
        small = len(automaton) <= _SMALL
        print("\n" + (automaton.to_table() if table or small else "Add --table to list its edges."))
