"""Compiling with Numba, under a cache that no edit leaves stale."""

import hashlib
import re
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import event
from numba.extending import register_jitable
from numba.misc.appdirs import user_cache_dir

from learners.compiling import compiler
from type2.graphs import reachable

_ROOT = Path(__file__).parent.parent


class _Relay(event.Listener):  # type: ignore[misc]
    def __init__(self, receive: Callable[[Any], None]) -> None:
        self._receive = receive

    def on_start(self, happened: Any) -> None:
        self._receive(happened)

    on_end = on_start


event.register("numba:compile", _Relay(compiler.on_compile))
event.register("numba:run_pass", _Relay(compiler.on_pass))


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Numba sees only edits to a kernel's own file, so the cache's folder names the rest."""
    chosen = numba.config.CACHE_DIR
    folder = _cache_folder(chosen, function.__module__)
    compiler.has_cache &= bool(folder)
    numba.config.CACHE_DIR = folder
    try:
        compiling = numba.njit(cache=bool(folder), no_cfunc_wrapper=True, nogil=True, **options)
        return compiling(function)
    finally:
        numba.config.CACHE_DIR = chosen


def loop_kernel(function: Callable[..., Any]) -> Any:
    """One that allocates nothing: counting references to arrays would take most of its time."""
    return kernel(function, _nrt=False, error_model="numpy")


def inner_kernel(function: Callable[..., Any]) -> Any:
    """One that allocates nothing, and is inlined into the kernels that call it.

    Python runs it uncompiled: an entry point for Python would double the time to compile it.
    """
    return register_jitable(_nrt=False, forceinline=True, error_model="numpy")(function)


@cache
def _cache_folder(chosen: str, module: str) -> str:
    """In the first place that can be written, or "". Not a temporary one: Numba unpickles it."""
    places = chosen, str(_ROOT / "learners" / "__pycache__"), user_cache_dir("numba", False)
    for place in filter(None, places):
        folder = Path(place, _digest(module))
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return str(folder)
    return ""


def _digest(module: str) -> str:
    """Of the module, and of all in ``learners`` that it imports. A folder cannot be imported."""
    sources = "".join(map(_source, reachable([module], _imports)))
    return hashlib.sha256(sources.encode()).hexdigest()[:16]


def _imports(module: str) -> list[str]:
    return re.findall(r"^from (learners[\w.]*) import", _source(module), re.MULTILINE)


@cache
def _source(module: str) -> str:
    return _ROOT.joinpath(*module.split(".")).with_suffix(".py").read_text("utf-8")
