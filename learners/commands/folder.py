"""``--out`` and ``--resume``: the folder in which a run keeps its files."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from learners.results.experience import Experience
from learners.results.front import ParetoFront
from learners.results.result import Result
from learners.storage.atomic import write_atomically
from learners.storage.locks import sole_writer
from learners.storage.spreadsheet import MOST_SPREADSHEET_ROWS
from type2 import InvalidInput

POLICY = "policy.json"
EXPERIENCE = "experience.json"
RESULT = "result.json"
ROWS = "policy.csv"

Out = Annotated[
    Path | None,
    typer.Option(metavar="FOLDER", help="Keep the policy, the result and any experience here."),
]
Resume = Annotated[
    Path | None,
    typer.Option(metavar="FOLDER", help="Go on from an earlier --out, and by default update it."),
]


@contextmanager
def claimed(out: Path | None, resume: Path | None = None) -> Iterator[Path | None]:
    """The folder to write to, made before the work, so that no work is lost for want of it."""
    for flag, path in {"--out": out, "--resume": resume}.items():
        if path is not None and path.suffix.lower() == ".json" and not path.is_dir():
            raise InvalidInput(
                f"{path} looks like a file. Give {flag} a folder, which holds files."
            )
    folder = out or resume
    if folder is None:
        yield None
        return
    try:
        if resume is not None and not (resume / EXPERIENCE).is_file():
            raise InvalidInput(
                f"{resume} has no {EXPERIENCE} to resume from. Give the folder of an earlier --out."
            )
        is_resumed = resume is not None and folder.resolve() == resume.resolve()
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InvalidInput(
            f"Cannot use the folder {error.filename}: {error.strerror}. Give another."
        ) from None
    refusal = (
        f"Another run is using the folder {folder}, and each would overwrite the other's files. "
        "Wait for it to end, or give --out another folder."
    )
    with sole_writer(folder / RESULT, refusal):
        if not is_resumed:
            _require_unused(folder)
        yield folder


def _require_unused(out: Path) -> None:
    for name in (name for name in (EXPERIENCE, POLICY, RESULT, ROWS) if (out / name).exists()):
        go_on = f", or go on with --resume {out}" if name == EXPERIENCE else ""
        raise InvalidInput(f"{out} already has its {name}. Give --out a new folder{go_on}.")


def experience_in(folder: Path | None) -> Experience | None:
    return None if folder is None else Experience.load(folder / EXPERIENCE)


def keep(result: Result, folder: Path | None) -> None:
    if folder is None:
        return
    if result.feasible is not False:
        result.policy.save(folder / POLICY)
    write_atomically(folder / RESULT, json.dumps(result.to_dict()).encode())
    if result.feasible is not False:
        _keep_rows(result, folder / ROWS)


def _keep_rows(result: Result, path: Path) -> None:
    for visited in False, True:
        if len(rows := result.rows(visited=visited)) <= MOST_SPREADSHEET_ROWS:
            rows.to_csv(path)
            if visited:
                typer.echo(f"{path} has only the rows that the policy visits.", err=True)
            return
    path.unlink(missing_ok=True)  # That of an earlier run is about another policy.
    typer.echo(f"{path} is left out: no spreadsheet takes {len(rows):,} rows.", err=True)


def keep_front(front: ParetoFront, folder: Path | None) -> None:
    if folder is None:
        return
    for k, point in enumerate(front.points):
        point.policy.save(folder / f"policy-{k}.json")
    write_atomically(folder / RESULT, json.dumps(front.to_dict()).encode())
