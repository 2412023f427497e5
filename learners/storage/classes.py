"""The user's own classes, given to ``load``, in place of stand-ins. A file can name no other."""

import dataclasses
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from enum import Enum, Flag
from typing import Any

from learners.environments.index import StandIn
from learners.storage.stand_ins import (
    DataFields,
    EnumMember,
    Member,
    NamedFields,
    class_name,
)
from type2 import InvalidInput
from type2.errors import brief

_given: ContextVar[tuple[Any, ...]] = ContextVar("classes", default=())


class ChangedClass(Exception):
    """A class that was given cannot hold what the file has under its name."""


@contextmanager
def using_classes(classes: Any) -> Iterator[None]:
    """While a file is read. Values are decoded in too many places to hand these to each."""
    is_several = isinstance(classes, Iterable) and not isinstance(classes, type | str)
    listed = tuple(classes) if is_several else (classes,)
    for kind in listed:
        if not isinstance(kind, type) or not (
            issubclass(kind, Enum) or dataclasses.is_dataclass(kind) or hasattr(kind, "_fields")
        ):
            raise InvalidInput(
                f"classes= has {brief(kind)}. Give dataclasses, enums or named tuples: the classes "
                "themselves, as in classes=[Cell, Move]."
            )
    token = _given.set(listed)
    try:
        yield
    except ChangedClass as error:
        raise InvalidInput(f"{error} Give the class as it was saved, or leave it out.") from None
    finally:
        _given.reset(token)


def restored(value: StandIn) -> Any:
    """An object of the one given class that fits, or else the stand-in."""
    fitting = {kind for kind in _given.get() if _fits(kind, value)}
    if len(fitting) != 1:
        return value
    (kind,) = fitting
    if isinstance(value, NamedFields):
        return tuple.__new__(kind, value)
    if isinstance(value, DataFields):
        return _instance(kind, value)
    assert isinstance(value, Member | EnumMember)
    return _member(kind, value)


def _fits(kind: Any, value: StandIn) -> bool:
    """The oldest forms have no name of a class."""
    if isinstance(value, NamedFields):
        return issubclass(kind, tuple) and getattr(kind, "_fields", None) == value._fields
    if isinstance(value, Member):
        return issubclass(kind, Enum) and kind.__members__.get(value.name or "") == value
    is_member = isinstance(value, EnumMember)
    return value.class_name_ == class_name(kind) and issubclass(kind, Enum) == is_member


def _instance(kind: Any, value: DataFields) -> Any:
    """As with ``copy``, the fields are set just as they were, so ``__init__`` must not run."""
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    saved = {field.name: field.value for field in value.fields_}
    if saved.keys() <= {field.name for field in fields}:
        instance = object.__new__(kind)
        for name, part in saved.items():
            object.__setattr__(instance, name, part)
        if value == instance:
            return instance
    raise ChangedClass(f"The file has {brief(value)}, but that class now has other fields.")


def _member(kind: Any, value: Member | EnumMember) -> Any:
    if value.name in kind.__members__:
        return kind[value.name]
    if issubclass(kind, Flag):
        with suppress(AttributeError, TypeError, ValueError):
            return kind(value.value)
    raise ChangedClass(f"The file has {brief(value)}, but that enum now has no such member.")
