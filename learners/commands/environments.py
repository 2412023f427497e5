"""How the command line names an environment."""

import json
import re
import warnings
from collections.abc import Collection
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import gymnasium
import typer

from learners.environments.environment import Environment, Structure
from learners.environments.grid import GridWorld
from learners.environments.mdp import MDP
from learners.environments.prism.model import SUFFIXES
from learners.logs.csv_rows import LOG_SUFFIXES
from learners.logs.log import Log
from objectives.commands.arguments import load_python, names_python
from type2 import InvalidInput
from type2.budget import TIMEOUT
from type2.errors import brief
from type2.text import read_text

_MAPS = {
    "office": GridWorld.office,
    "fire_and_goal": GridWorld.fire_and_goal,
    "safe_absorbing": GridWorld.safe_absorbing,
    "nursery": GridWorld.nursery,
}
_CONSTANTS = {"true": "true", "false": "false", "none": "null"}

Where = Annotated[
    str,
    typer.Argument(
        help=f"A Gymnasium id, a map, PRISM or CSV file, {', '.join(_MAPS)}, or file.py:name."
    ),
]
LabelName = Annotated[
    str | None,
    typer.Option(help="file.py:name of a label. [default: a file's names, or else the reward]"),
]
Slip = Annotated[
    str | None, typer.Option(metavar="NUMBER", help="A map's chance of moving sideways.")
]
Start = Annotated[
    str | None,
    typer.Option(metavar="CONDITION", help="Picks among a PRISM model's initial states."),
]
UsesStructure = Annotated[
    bool,
    typer.Option("--structure", help="State what each move can lead to, and that all slip alike."),
]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--env-arg",
        metavar="KEY=VALUE",
        help="For gymnasium.make, as in map_name=8x8; a PRISM constant; or for a log, states=16.",
    ),
]


class Whereabouts(NamedTuple):
    """An environment, as the arguments give it."""

    name: str
    label: str | None = None
    slip: str | None = None
    settings: list[str] | None = None
    start: str | None = None
    timeout: float | None = None


def constants_for(
    wanted: Collection[str], place: Whereabouts
) -> tuple[dict[str, Any], Whereabouts]:
    """The settings that properties have left open, and the place without those that are theirs."""
    if not wanted:
        return {}, place
    model = read_text(place.name) if place.name.lower().endswith(SUFFIXES) else ""
    shared = re.findall(r"\bconst\s+(?:\w+\s+)?(\w+)\s*;", re.sub("//.*", "", model))
    settings = {text: _setting(text) for text in place.settings or []}
    rest = [text for text, (key, _) in settings.items() if key not in wanted or key in shared]
    return dict(settings.values()), place._replace(settings=rest)


def find_environment(place: Whereabouts) -> tuple[Any, Any]:
    """The environment and its label."""
    name, label_name, slip, settings, start, timeout = place
    is_prism = name.lower().endswith(SUFFIXES)
    is_log = name.lower().endswith(LOG_SUFFIXES)
    is_map = not (is_prism or is_log or names_python(name)) and (
        name in _MAPS or Path(name).exists()
    )
    if slip is not None and not is_map:
        raise InvalidInput(f"--slip applies to maps, and {name} is not one. Leave it out.")
    if settings and (is_map or names_python(name)):
        raise InvalidInput(
            f"--env-arg applies to Gymnasium ids, PRISM files and logs, not to {name}. "
            "Leave it out."
        )
    if start is not None and not is_prism:
        raise InvalidInput(f"--start applies to PRISM files, and {name} is not one. Leave it out.")
    if is_prism:
        label = None if label_name is None else load_python(label_name)
        constants = dict(map(_setting, settings or []))
        seconds = max(timeout or 0, TIMEOUT)
        mdp = MDP.from_prism(name, constants=constants, label=label, start=start, timeout=seconds)
        return mdp, mdp.label
    if is_log:
        log = _read_log(name, label_name, settings or [])
        return log, log.label
    if name in _MAPS:
        env = _MAPS[name](slip=slip) if slip else _MAPS[name]()
    elif is_map:
        env = GridWorld.from_file(name, slip=slip or 0)
    else:
        env = load_python(name) if names_python(name) else _make(name, settings or [])
    if label_name is None:
        return env, env.label if isinstance(env, GridWorld) else attrgetter("reward")
    if isinstance(env, Environment):
        raise InvalidInput(f"{name} has its own label. Leave --label out.")
    return env, load_python(label_name)


def _read_log(path: str, label_name: str | None, settings: list[str]) -> Log:
    options = dict(map(_setting, settings))
    for key in sorted(options.keys() - {"states", "actions", "after_end"}):
        raise InvalidInput(
            f"A log has no setting {brief(key)}. Give --env-arg states=, actions= or after_end=."
        )
    if isinstance(options.get("actions"), str):  # Each of its characters would be an action.
        raise InvalidInput(
            f"--env-arg actions={brief(options['actions'])} is text. Give their number, or a list "
            'such as ["left", "right"], in double quotes.'
        )
    label = attrgetter("reward") if label_name is None else load_python(label_name)
    return Log.from_csv(path, label, **options)


def structure_of(world: Any, name: str) -> Structure:
    """That of a map, or of an environment of the user's that has one."""
    structure = getattr(world, "structure", None)
    if structure is None:
        structure = getattr(getattr(world, "unwrapped", None), "structure", None)
    if not callable(structure):
        raise InvalidInput(
            f"--structure applies to maps, and {name} has no structure. Leave it out, or give "
            "file.py:name of a learners.Simulator(env, label, structure=function)."
        )
    return structure


def _make(name: str, settings: list[str]) -> Any:
    options = dict(map(_setting, settings))
    try:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            return gymnasium.make(name, **options)
    except Exception as error:
        raise InvalidInput(
            f"Gymnasium cannot make {brief(name)} ({type(error).__name__}: {error}). Give a "
            f"Gymnasium id and valid --env-arg, the path of a map, or one of {', '.join(_MAPS)}."
        ) from None


def _setting(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise InvalidInput(f"--env-arg {brief(text)} has no value. Write KEY=VALUE.")
    key = key.strip()
    value = value.strip()
    # Left as text, each of these would count as true or be ignored, and another task be solved.
    if value.lower() in ("yes", "no", "on", "off"):
        raise InvalidInput(f"--env-arg {brief(text)} is ambiguous. Write true or false.")
    try:
        return key, json.loads(_CONSTANTS.get(value.lower(), value))
    except (ValueError, RecursionError):
        if re.search(r"[,;\s]\w+\s*=", value):
            remedy = "holds several settings. Repeat --env-arg for each"
        elif value.startswith(("[", "{", "(")):
            remedy = 'is not JSON. Write a list as ["SF", "FG"], in double quotes'
        else:
            return key, value
    raise InvalidInput(f"--env-arg {brief(text)} {remedy}.")
