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
        package = module.partition(".")[0]
        raise MissingExtra(
            f"This needs {package}, which cannot be imported ({error}). Run: pip install {package} "
            f'(or, in the folder of type2\'s source, pip install ".[{extra}]")'
        ) from error
