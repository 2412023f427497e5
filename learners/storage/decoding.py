"""The user's values from JSON, which is checked as it is read. Nothing is imported or run."""

import re
from collections.abc import Callable, Hashable
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from gmpy2 import mpq, mpz

from learners.storage.classes import restored
from learners.storage.document import Malformed
from learners.storage.encoding import DTYPES, MAX_DEPTH, MAX_DIGITS, fits
from learners.storage.stand_ins import (
    ROLES,
    DataFields,
    EnumMember,
    IntMember,
    NamedFields,
    SavedField,
    StrMember,
)
from type2.errors import brief

_PLAIN = frozenset([int, str, bool, type(None)])
_INTEGER = re.compile(rf"-?[0-9]{{1,{MAX_DIGITS}}}")
_ITEM_TYPES = {"b": bool, "i": int, "u": int, "f": float, "c": complex}
_TEXTS = {"str": (np.str_, str), "bytes": (np.bytes_, bytes)}


def decode(data: Any) -> Any:
    if type(data) in _PLAIN:
        return data
    try:
        return _decode(data, 0)
    except (ArithmeticError, LookupError, TypeError, ValueError):
        raise Malformed(f"{brief(data)} is not a value") from None


def decode_hashable(data: Any) -> Hashable:
    value = decode(data)
    try:
        hash(value)
    except TypeError:
        raise Malformed(f"{brief(data)} is not hashable") from None
    return value


def _decode(data: Any, depth: int) -> Any:
    """Any built-in error means that ``data`` is no value."""
    if type(data) is dict:
        _require(depth < MAX_DEPTH and type(data["class"]) is str)
        return restored(_instance(data, depth) if "fields" in data else _enum_member(data, depth))
    _require(type(data) is list)
    tag = data[0]
    if tag in _ATOMS:
        return _ATOMS[tag](*data[1:])
    _require(depth < MAX_DEPTH + (tag in ("numpy", "enum")))
    headers, build = _COMPOUNDS[tag]
    parts = [p if type(p) in _PLAIN else _decode(p, depth + 1) for p in data[1 + headers :]]
    return build(*data[1 : 1 + headers], parts)


def _part(data: Any, depth: int) -> Any:
    return data if type(data) in _PLAIN else _decode(data, depth + 1)


def _instance(data: dict[str, Any], depth: int) -> DataFields:
    _require(data.keys() == {"class", "fields"} and type(data["fields"]) is list)
    _require(all(type(field) is list for field in data["fields"]))
    fields = [SavedField(name, _part(part, depth), *role) for name, part, *role in data["fields"]]
    _require(all(type(field.name) is str and field.role in ROLES for field in fields))
    return DataFields(data["class"], fields)


def _enum_member(data: dict[str, Any], depth: int) -> EnumMember:
    name = data["member"]
    others = data.keys() - {"class", "member"}
    _require(others in ({"value"}, {"equals"}) or (not others and name is not None))
    _require(name is None or type(name) is str)
    value = [_part(data[key], depth) for key in others]
    return EnumMember(data["class"], name, value, by_value="equals" in data)


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError


def _integer(text: str) -> Any:
    _require(_INTEGER.fullmatch(text) is not None)
    return mpz(text, 10)


def _float(text: str) -> float:
    _require(type(text) is str)
    return float(text)


def _decimal(text: str) -> Decimal:
    _require(type(text) is str and fits(Decimal(text)))
    return Decimal(text)


def _dict(parts: list[Any]) -> dict[Any, Any]:
    return dict(zip(parts[::2], parts[1::2], strict=True))


def _named(fields: list[str], parts: list[Any]) -> Any:
    _require(type(fields) is list and len(fields) == len(parts))
    _require(all(type(field) is str for field in fields))
    record = NamedFields(parts)
    record._fields = tuple(fields)
    return restored(record)


def _member(name: str | None, parts: list[Any]) -> Any:
    (value,) = parts
    _require(name is None or type(name) is str)
    member = {int: IntMember, str: StrMember}[type(value)](value)
    member.name = name
    member.value = value
    return restored(member)


def _scalar(name: str, parts: list[Any]) -> Any:
    if name not in _TEXTS:
        return _array(name, [], parts)[()]
    (item,) = parts
    scalar, plain = _TEXTS[name]
    _require(type(item) is plain)
    return scalar(item)


def _array(name: str, shape: list[int], items: list[Any]) -> Any:
    dtype = DTYPES[name]
    _require(type(shape) is list and all(type(n) is int and n >= 0 for n in shape))
    _require(set(map(type, items)) <= {_ITEM_TYPES[dtype.kind]})
    with np.errstate(over="raise"):
        return np.array(items, dtype).reshape(shape)


_ATOMS: dict[str, Callable[..., Any]] = {
    "int": lambda text: int(_integer(text)),
    "mpz": _integer,
    "float": _float,
    "complex": lambda real, imaginary: complex(_float(real), _float(imaginary)),
    "fraction": lambda above, below: Fraction(int(_integer(above)), int(_integer(below))),
    "mpq": lambda above, below: mpq(_integer(above), _integer(below)),
    "decimal": _decimal,
    "bytes": bytes.fromhex,
}
# How many entries after the tag are not values, and what builds the whole.
_COMPOUNDS: dict[str, tuple[int, Callable[..., Any]]] = {
    "tuple": (0, tuple),
    "list": (0, list),
    "frozenset": (0, frozenset),
    "set": (0, set),
    "dict": (0, _dict),
    "named": (1, _named),
    "enum": (1, _member),
    "numpy": (1, _scalar),
    "array": (2, _array),
}
