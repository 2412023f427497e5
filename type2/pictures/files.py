"""``--plot FILE``: the path is checked before the work, and written after it."""

from __future__ import annotations

import io
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from type2.errors import InvalidInput, brief
from type2.extras import require_extra
from type2.pictures.canvas import PANEL, Size

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Plot = Annotated[
    str | None,
    typer.Option("--plot", metavar="FILE", help="Save a picture, as .png, .svg or .pdf."),
]

_SUFFIXES = ".png", ".svg", ".pdf"
_DPI = 150


class PictureFile:
    """A place where a picture can be saved. With no path it is false, and saves nothing."""

    def __init__(self, path: str | None) -> None:
        self._path = None if path is None else _writable(path)
        if self._path is not None:
            require_extra("matplotlib.figure", "plot")

    def __bool__(self) -> bool:
        return self._path is not None

    def save(self, *panels: Callable[[Axes], object], size: Size = PANEL) -> None:
        """Side by side, each ``size`` inches. Without pyplot, so no display is needed."""
        if self._path is None:
            return
        figure = require_extra("matplotlib.figure", "plot").Figure(
            figsize=(size[0] * len(panels), size[1]), layout="constrained"
        )
        for draw, ax in zip(panels, figure.subplots(1, len(panels), squeeze=False)[0], strict=True):
            draw(ax)
        picture = io.BytesIO()  # An earlier file survives a drawing that fails.
        figure.savefig(picture, format=self._path.suffix[1:].lower(), dpi=_DPI)
        try:
            self._path.write_bytes(picture.getvalue())
        except OSError as error:
            raise _cannot_write(self._path, error.strerror) from None


def _writable(name: str) -> Path:
    path = Path(name)
    if path.suffix.lower() not in _SUFFIXES:
        raise InvalidInput(
            f"--plot {brief(name)} is no known type of picture. End it in {', '.join(_SUFFIXES)}."
        )
    is_new = not os.path.lexists(path)
    try:
        path.open("ab").close()  # Appending nothing leaves an earlier file as it is.
        if is_new:
            path.unlink()
    except OSError as error:
        raise _cannot_write(path, error.strerror) from None
    return path


def _cannot_write(path: Path, cause: str | None) -> InvalidInput:
    return InvalidInput(f"Cannot write {path}: {cause}. Give --plot a file in a writable folder.")
