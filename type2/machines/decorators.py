"""A clear refusal for ``@type2.program`` or ``@type2.recurrence`` without their keywords."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from type2.errors import InvalidInput

F = TypeVar("F", bound=Callable[..., Any])


def takes_keywords(example: str) -> Callable[[F], F]:
    def guard(decorator: F) -> F:
        @functools.wraps(decorator)
        def guarded(*misplaced: Any, **options: Any) -> Any:
            if misplaced or not options:
                raise InvalidInput(
                    f"{decorator.__name__} takes its settings by name. Above the function, write "
                    f"@type2.{decorator.__name__}({example})."
                )
            return decorator(**options)

        return cast(F, guarded)

    return guard
