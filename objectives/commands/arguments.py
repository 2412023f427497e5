"""How the command line names an objective."""

import contextlib
import functools
import inspect
import os
import re
import runpy
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

import objectives
from objectives.logic.syntax import Written, parse
from objectives.prism.grammar import looks_like_property
from objectives.prism.properties import SUFFIXES, PropertyList
from type2 import Criterion, Error, InvalidInput, Machine
from type2.budget import TO_START, Budget, clock
from type2.criteria import require_objective
from type2.errors import brief, raised
from type2.text import read_text, with_plain_lines

_CATALOGUE: dict[str, Callable[..., Any]] = {
    "discounted_reward": objectives.discounted_reward,
    "finite_horizon_reward": objectives.finite_horizon_reward,
    "fire_and_goal": objectives.fire_and_goal,
    "maximum_reward": objectives.maximum_reward,
    "reach": objectives.reach,
    "average_reward": objectives.average_reward,
    "steps": objectives.steps,
    "total_reward": objectives.total_reward,
    "always": objectives.always,
    "appendix_e": objectives.appendix_e,
    "eventually": objectives.eventually,
    "infinitely_often": objectives.infinitely_often,
    "limit_average_reward": objectives.limit_average_reward,
}

_READINGS: dict[str, Callable[..., Any]] = {
    reading.__name__: reading
    for reading in (
        objectives.bozkurt,
        objectives.hahn,
        objectives.hasanbeig,
        objectives.sadigh,
        objectives.probability,
        objectives.ltl,
        objectives.bounded_ltl,
        objectives.ltlf,
        objectives.gltl,
        objectives.discounted_ltl,
        objectives.spectrl,
    )
}
_OF_AUTOMATA = list(_READINGS)[:5]
_NAME_OR_PATH = re.compile(r"(?![FGX]+[a-z]\w*$)[\w./\\:-]*")

Epsilon = Annotated[str, typer.Option(metavar="NUMBER", help="The tolerance: 0.01 or 1/100.")]
Timeout = Annotated[float | None, typer.Option(metavar="SECONDS", help="A limit on time.")]
MaxSize = Annotated[int, typer.Option(help="A limit on the size of the objective's automaton.")]


def _option(metavar: str, help: str, *flags: str) -> Any:
    return Annotated[str | None, typer.Option(*flags, metavar=metavar, help=help)]


_ARGUMENT = typer.Argument(
    help="A formula, a PRISM property, a HOA, reward-machine or properties file, file.py:name, "
    "or one of "
    f"{', '.join(_CATALOGUE)}."
)
_OPTIONS = {
    "reading": _option(
        "NAME",
        f"How a formula or a HOA file is read: {', '.join(_READINGS)}. "
        "[default: bozkurt for a file or with a discount, and otherwise ltl]",
        "--as",
    ),
    "gamma": _option("NUMBER", "The discount."),
    "gamma_accept": _option("NUMBER", "bozkurt's discount on accepting edges."),
    "jumps": _option("KIND", "hindsight or online. [default: hindsight]"),
    "zeta": _option("NUMBER", "hahn's chance of going on after an accepting edge."),
    "mu": _option("NUMBER", "gltl's chance that an operator survives a step."),
    "pair": _option("INTEGER", "sadigh's Rabin pair."),
    "rewards": _option("LIST", "The rewards that can occur. [default: 0,1]"),
    "between": _option("LOW,HIGH", "In place of --rewards: any number in this range can occur."),
    "levels": _option("INTEGER", "To how many levels --between rounds. [default: 41]"),
    "horizon": _option("INTEGER", "The number of letters that count."),
    "until": _option("CONDITION", "Where total_reward or steps stops counting."),
    "reward": _option("NAME", "The PRISM reward structure of total_reward or average_reward."),
}


@dataclass
class Objective:
    """An objective, as the arguments give it. Building it may raise NotContinuous."""

    name: str
    options: dict[str, Any]
    timeout: float | None = None
    _seconds: float = 0.0  # That building it took.

    def time_left(self) -> Budget | None:
        """The timeout, started now, less the time that building the objective took."""
        return None if self.timeout is None else Budget(self.timeout).less(self._seconds)

    def find(self) -> Machine | Criterion | PropertyList:
        properties = self.properties()
        if properties is None and names_python(self.name):  # Its imports may take any time.
            return _find(self.name, **self.options)
        if properties is None:
            budget = Budget(self.timeout)
            budget.describe(f"reading {brief(self.name)}", "Use a smaller objective")
            began = clock.now()
            found = budget.enforce(lambda: _find(self.name, **self.options), TO_START)
            self._seconds = clock.now() - began
            return found
        for option in self.options:
            flag = "--as" if option == "reading" else _flag(option)
            raise InvalidInput(
                f"{flag} does not apply to a PRISM property. Leave it out, or give only the "
                "formula between PRISM's [ and ]."
            )
        return properties

    def machine(self) -> Machine:
        found = self.find()
        if isinstance(found, Machine):
            return found
        raise InvalidInput(
            f"{brief(self.name)} asks for a probability or a reward without a discount, which in "
            "general no program over streams computes. Give it to type2 plan or type2 evaluate, "
            "with a model. This command takes a formula, or another objective."
        )

    def properties(self) -> PropertyList | None:
        name = self.name
        if name.lower().endswith(SUFFIXES):
            return PropertyList(read_text(name), Path(name))
        if os.path.isfile(name):
            is_other = names_python(name) or name.lower().endswith(("hoa", ".ltl", ".ltlf"))
            if is_other or not looks_like_property(re.sub("#.*", "", text := read_text(name))):
                return None
            return PropertyList(text, Path(name))
        if not looks_like_property(name):
            return None
        with contextlib.suppress(InvalidInput):  # Such as `a R<=3 F[1..2] b`.
            parse(name)
            return None
        return PropertyList(with_plain_lines(name), None)


def takes_objective(command: Callable[..., None]) -> Callable[..., None]:
    """Puts the argument and the options that name an objective for a command's ``objective``."""
    first, *rest = inspect.signature(command).parameters.values()
    parameters = [first.replace(annotation=Annotated[str, _ARGUMENT]), *rest]
    for name, annotation in _OPTIONS.items():
        parameters.append(first.replace(name=name, annotation=annotation, default=None))

    @functools.wraps(command)
    def run(objective: str, **options: Any) -> None:
        given = {name: value for name in _OPTIONS if (value := options.pop(name)) is not None}
        command(Objective(objective, given, options.get("timeout")), **options)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _find(name: str, reading: str | None = None, **options: Any) -> Machine | Criterion:
    for listed in options.keys() & {"rewards", "between"}:
        options[listed] = options[listed].split(",")
    if reading is not None and reading not in _READINGS:
        raise InvalidInput(f"--as is {brief(reading)}. Use one of {', '.join(_READINGS)}.")
    is_file = os.path.exists(name)
    if reading is None and names_python(name):
        return _build(name, lambda: require_objective(load_python(name)), options)
    if reading is None and name in _CATALOGUE:
        return _build(name, _CATALOGUE[name], options)
    text = read_text(name) if is_file else name
    if is_file and (name.lower().endswith("hoa") or "--BODY--" in text):
        if reading not in (None, *_OF_AUTOMATA):
            raise InvalidInput(f"{reading} takes a formula. Use --as {' or '.join(_OF_AUTOMATA)}.")
        return _read_as(reading or "bozkurt", objectives.load_hoa(name), options)
    if is_file and reading is None and not name.lower().endswith((".ltl", ".ltlf")):
        return _build(name, functools.partial(objectives.load_reward_machine, name), options)
    if not is_file and _NAME_OR_PATH.fullmatch(name) and (reading is None or "." in name):
        raise InvalidInput(
            f"There is no objective {brief(name)}. Give a formula, the path of a HOA or "
            f"reward-machine file, file.py:name, or one of {', '.join(_CATALOGUE)}."
        )
    formula = Path(name) if os.path.isfile(name) else text  # A pipe can be read only once.
    if reading is None and any(part.discount is not None for part in parse(formula).parts()):
        raise InvalidInput(
            "Two logics write discounts in braces. Add --as gltl or --as discounted_ltl."
        )
    usual = "ltlf" if name.lower().endswith(".ltlf") else "bozkurt" if options else "ltl"
    return _read_as(reading or usual, formula, options)


def formula_in(name: str) -> Written:
    """A formula's file, or else the formula itself. ``GFa`` is one, whatever files there are."""
    if name.lower().endswith((".ltl", ".ltlf")) or (
        os.path.isfile(name) and not name.isidentifier()
    ):
        return Path(name)
    return name


def _read_as(reading: str, specification: Any, options: dict[str, Any]) -> Machine | Criterion:
    return _build(reading, functools.partial(_READINGS[reading], specification), options)


def _build(name: str, factory: Callable[..., Any], options: dict[str, Any]) -> Machine | Criterion:
    parameters = inspect.signature(factory).parameters
    for option in options:
        if option not in parameters:
            raise InvalidInput(f"{_flag(option)} does not apply to {name}. Leave it out.")
    for option, parameter in parameters.items():
        if option not in options and parameter.default is parameter.empty:
            raise InvalidInput(f"{name} needs a {option}. Add {_flag(option)}.")
    return factory(**options)


def _flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def names_python(reference: str) -> bool:
    return reference.lower().endswith(".py") or ".py:" in reference.lower()


def load_python(reference: str) -> Any:
    """What ``file.py:name`` names. The file is the user's program, and is run as a module."""
    file, _, name = reference.rpartition(":")
    if not file.lower().endswith(".py"):
        raise InvalidInput(f"{brief(reference)} names nothing in a file. Write file.py:name.")
    if not Path(file).is_file():
        raise InvalidInput(f"There is no file {brief(file)}. Check the path.")
    sys.path.append(str(Path(file).resolve().parent))
    try:
        with contextlib.redirect_stdout(sys.stderr):  # Standard output is for the answer.
            namespace = runpy.run_path(file, run_name="__type2__")
    except Error:
        raise
    except Exception as error:
        raise raised(file, error, "while loading") from error
    if name not in namespace:
        defined = [key for key, value in namespace.items() if callable(value)]
        raise InvalidInput(f"{file} defines no {brief(name)}. Choose from {brief(defined)}.")
    return namespace[name]
