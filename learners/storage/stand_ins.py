"""What comes back from a file in place of the user's own classes, which it cannot hold."""

import dataclasses
from collections.abc import Hashable, Iterator, Mapping, Sequence
from enum import Enum
from typing import Any, NamedTuple

from learners.environments.index import StandIn, equal

# What a dataclass's equality and hash make of a field.
HASHED = "hashed"
COMPARED = "compared"
IGNORED = "ignored"
ROLES = HASHED, COMPARED, IGNORED


class SavedField(NamedTuple):
    name: str
    value: Any
    role: str = HASHED


def class_name(kind: type) -> str:
    """Without its module or function, since a script's are other when it is imported."""
    return kind.__qualname__.rpartition("<locals>.")[2]


def saved_fields(instance: Any) -> list[SavedField]:
    def role(field: dataclasses.Field[Any]) -> str:
        if not field.compare:
            return IGNORED
        return COMPARED if field.hash is False else HASHED

    fields = (field for field in dataclasses.fields(instance) if hasattr(instance, field.name))
    return [SavedField(field.name, getattr(instance, field.name), role(field)) for field in fields]


class DataFields(StandIn):
    """An instance of a dataclass: it has the fields, and equals and hashes as the original.

    The original's ``==`` declines another class, so Python then asks this one.
    """

    def __init__(self, name: str, fields: Sequence[SavedField]) -> None:
        self.class_name_ = name
        self.fields_ = tuple(fields)

    def __getattr__(self, name: str) -> Any:
        for field in vars(self).get("fields_", ()):
            if field.name == name and not name.startswith("__"):
                return field.value
        raise AttributeError(_lacks(self, name))

    def __eq__(self, other: object) -> bool:
        if isinstance(other, DataFields):
            twin = other
        elif dataclasses.is_dataclass(other) and not isinstance(other, type):
            twin = DataFields(class_name(type(other)), saved_fields(other))
        else:
            return NotImplemented
        return self.class_name_ == twin.class_name_ and equal(self._compared(), twin._compared())

    def __hash__(self) -> int:
        return hash(tuple(field.value for field in self.fields_ if field.role == HASHED))

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value, _ in self.fields_)
        return f"{self.class_name_}({fields})"

    def _compared(self) -> list[tuple[str, Any]]:
        return [(name, value) for name, value, role in self.fields_ if role != IGNORED]


class EnumMember(StandIn):
    """A member of any other enum. One that is also a float or a tuple goes ``by_value``."""

    def __init__(self, owner: str, name: str | None, value: Sequence[Any], by_value: bool) -> None:
        """``value`` is empty if it could not be stored."""
        self.class_name_ = owner
        self.name = name
        self.by_value_ = by_value
        if value:
            (self.value,) = value

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(_lacks(self, name))

    def __eq__(self, other: Any) -> bool:
        if self.by_value_:
            return equal(other, self.value)
        if not isinstance(other, Enum | EnumMember):
            return NotImplemented
        owner = other.class_name_ if isinstance(other, EnumMember) else class_name(type(other))
        is_named_alike = (owner, other.name) == (self.class_name_, self.name)
        return is_named_alike and (self.name is not None or equal(self.value, other.value))

    def __hash__(self) -> int:
        return hash(self.value if self.by_value_ else self.name)

    def __repr__(self) -> str:
        return f"{self.class_name_}.{self.name}"


def _lacks(value: StandIn, name: str) -> str:
    owner = vars(value).get("class_name_")
    return f"A {owner} from a file has no {name!r}. Give load classes=[{owner}] for the real one."


class NamedFields(StandIn, tuple[Any, ...]):
    """A named tuple: an equal tuple, whose fields can still be read by name."""

    _fields: tuple[str, ...] = ()

    def __getattribute__(self, name: str) -> Any:
        # Not __getattr__, since a field may be called `count` or `index`.
        if not name.startswith("_") and name in self._fields:
            return self[self._fields.index(name)]
        return super().__getattribute__(name)

    def __repr__(self) -> str:
        return f"({', '.join(map('{}={!r}'.format, self._fields, self))})"


class Member(StandIn):
    """A member of an IntEnum or a StrEnum: an equal int or str, with ``name`` and ``value``."""

    name: str | None
    value: int | str


class IntMember(Member, int):
    pass


class StrMember(Member, str):
    pass


class PartialInfo(Mapping[Hashable, Any]):
    """A step's ``info``, less the values that could not be stored. It notes a wish for one."""

    def __init__(self, keys: list[Hashable], kept: dict[Hashable, Any]) -> None:
        self._keys = dict.fromkeys(keys)
        self.kept = kept
        self.missed = False

    def __getitem__(self, key: Hashable) -> Any:
        self.missed |= key in self._keys and key not in self.kept
        return self.kept[key]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)

    def __repr__(self) -> str:
        return repr(self.kept)
