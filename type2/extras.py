"""Optional dependencies."""

import importlib
from typing import Any

from type2.errors import Error


class MissingExtra(Error, ImportError):
    """An optional dependency is not installed."""


def require_extra(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtra(
            f"This needs {module.partition('.')[0]}, which cannot be imported ({error}). In the "
            f'folder of type2\'s source, run: pip install ".[{extra}]"'
        ) from error
