"""``type2 ldba``."""

from typing import Annotated

import typer

import objectives
from objectives.commands import arguments
from type2.budget import MAX_SIZE, TIMEOUT
from type2.console import print_file


def ldba(
    formula: Annotated[str, typer.Argument(help="An LTL formula, or a file with one.")],
    jumps: Annotated[str, typer.Option(help="folded, epsilon or unlabelled.")] = "folded",
    generalised: Annotated[bool, typer.Option(help="One accepting set for each GF.")] = False,
    timeout: arguments.Timeout = TIMEOUT,
    max_size: arguments.MaxSize = MAX_SIZE,
) -> None:
    """Print a limit-deterministic Büchi automaton that is good for MDPs, as HOA."""
    automaton = objectives.ldba(
        arguments.formula_in(formula), generalised=generalised, timeout=timeout, max_size=max_size
    )
    print_file(automaton.to_hoa(jumps=jumps))
