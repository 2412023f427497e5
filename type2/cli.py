"""The ``type2`` command. Packages add subcommands through the ``type2.commands`` entry points."""

import enum
import functools
import json
import sys
import traceback
from collections.abc import Callable
from importlib.metadata import entry_points
from typing import Annotated, Any

import typer

from type2.console import forgiving_output
from type2.errors import BudgetExceeded, Error, ProgramError
from type2.sizes import limits

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


class ExitCode(enum.IntEnum):
    DONE = 0
    BAD_INPUT = 2  # As for a wrong flag.
    BUDGET_RAN_OUT = 3
    CONSISTENT = 4
    REFUTED = 5


def application() -> typer.Typer:
    app = typer.Typer(
        help="Objectives as stream programs, and policies with certified bounds.\n\n"
        "Exit codes: 0 done, certified or proved; 2 bad input; 3 a budget ran out, or unknown; "
        "4 consistent; 5 refuted.",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_reporting_errors(_set_limits))
    for entry in entry_points(group="type2.commands"):
        app.command(entry.name)(_reporting_errors(entry.load()))
    return app


def _set_limits(
    limit: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=N", help="Raise a limit on size, as a refusal names it."),
    ] = None,
) -> None:
    for name, _, value in (setting.partition("=") for setting in limit or []):
        setattr(limits, name.strip(), value)


@forgiving_output()  # For the help. Each command has its own, however it is called.
def main() -> None:
    application()()


def _reporting_errors(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    @forgiving_output()
    def run(**options: Any) -> None:
        try:
            command(**options)
        except Error as error:
            if isinstance(error, ProgramError) and error.__cause__ is not None:
                traceback.print_exception(error.__cause__)
            print(f"error: {error}", file=sys.stderr)
            if options.get("as_json"):
                print(json.dumps({"error": type(error).__name__, "message": str(error)}))
            ran_out = isinstance(error, BudgetExceeded)
            raise typer.Exit(ExitCode.BUDGET_RAN_OUT if ran_out else ExitCode.BAD_INPUT) from None

    return run
