"""The user's values as JSON. ``decoding`` is the inverse, and docs/files.md has the table."""

import dataclasses
import json
import math
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from typing import Any, TypeVar

import numpy as np
from gmpy2 import mpq, mpz

from learners.environments.index import equal
from learners.storage.document import EXACT_INTEGERS
from learners.storage.stand_ins import (
    HASHED,
    IGNORED,
    DataFields,
    EnumMember,
    Member,
    class_name,
    saved_fields,
)
from type2 import InvalidInput
from type2.errors import brief

Twin = TypeVar("Twin")

MAX_DEPTH = 100
MAX_DIGITS = 100_000
DTYPES = {
    name: np.dtype(name)
    for name in (
        *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)),
        *("bool", "float16", "float32", "float64", "complex64", "complex128"),
    )
}
_DTYPE_NAMES = {dtype: name for name, dtype in DTYPES.items()}  # `dtype.name` is slow.
_TEXTS: dict[type, str] = {np.str_: "str", np.bytes_: "bytes"}
_COLLECTIONS: dict[type, str] = {tuple: "tuple", list: "list", frozenset: "frozenset", set: "set"}
_RATIONALS: dict[type, str] = {Fraction: "fraction", mpq: "mpq"}
_EXTRA_SIZE = 1000


class Unstorable(Exception):
    def __init__(self, part: Any, why: str) -> None:
        self.part = part
        self.why = why


def encode(value: Any, role: str, *, nan: bool = False) -> Any:
    """JSON for a value that must come back equal. ``role`` is what a refusal calls it."""
    if type(value) is int and -EXACT_INTEGERS < value < EXACT_INTEGERS:
        return value
    try:
        return _Encoder(math.inf, nan=nan, stand_ins=True).encode(value, 0)
    except Unstorable as error:
        part = "it" if error.part is value else f"its part {brief(error.part)}"
        raise InvalidInput(
            f"Cannot save the {role} {brief(value)}: {part} {error.why}. Nothing was written. "
            "Use numbers, strings, bytes, None, enums, and tuples, frozensets or dataclasses of "
            "them."
        ) from None


def encode_extra(value: Any) -> Any:
    """JSON for a value that can be done without: Unstorable unless small, and of known types."""
    return _Encoder(_EXTRA_SIZE, nan=True, stand_ins=False).encode(value, 0)


class _Encoder:
    __slots__ = "_nan", "_room", "_stand_ins"

    def __init__(self, room: float, *, nan: bool, stand_ins: bool) -> None:
        self._room = room
        self._nan = nan
        self._stand_ins = stand_ins

    def encode(self, value: Any, depth: int) -> Any:
        # Types are matched exactly, since a subclass may have an equality of its own.
        kind = type(value)
        if kind is int:
            return value if abs(value) < EXACT_INTEGERS else ["int", _digits(value, value)]
        if value is None or kind is bool:
            return value
        if kind is float:
            return ["float", self._float(value)]
        if kind is str or kind is bytes:
            self._spend(value, len(value))
            return _text(value) if kind is str else ["bytes", value.hex()]
        if kind in _COLLECTIONS:
            parts = self._parts(value, value, len(value), depth)
            if kind in (frozenset, set) and len(parts) > 1:
                parts.sort(key=repr)  # A set's own order changes from one process to the next.
            return [_COLLECTIONS[kind], *parts]
        if kind is dict:
            flat = (part for item in value.items() for part in item)
            return ["dict", *self._parts(value, flat, len(value), depth)]
        if kind in _RATIONALS:
            return [_RATIONALS[kind], *(_digits(n, value) for n in value.as_integer_ratio())]
        return self._rarer(value, depth)

    def _rarer(self, value: Any, depth: int) -> Any:
        kind = type(value)
        if kind is mpz:
            return ["mpz", _digits(value, value)]
        if kind is complex:
            return ["complex", self._float(value.real), self._float(value.imag)]
        if kind is Decimal:
            if not fits(value):
                raise Unstorable(value, f"is NaN, or has more than {MAX_DIGITS:,} digits")
            return ["decimal", str(value)]
        if kind in _TEXTS:
            return ["numpy", _TEXTS[kind], self.encode(value.item(), depth)]
        if isinstance(value, np.generic) and value.dtype in _DTYPE_NAMES:
            return ["numpy", _DTYPE_NAMES[value.dtype], self.encode(value.item(), depth)]
        if kind is np.ndarray and value.dtype in _DTYPE_NAMES:
            self._spend(value, value.size)
            items = self._parts(value, value.ravel().tolist(), 0, depth)
            return ["array", _DTYPE_NAMES[value.dtype], list(value.shape), *items]
        if self._stand_ins and _is_named_tuple(value):
            return ["named", list(value._fields), *self._parts(value, value, len(value), depth)]
        if self._stand_ins and isinstance(value, Enum | Member):
            for base, plain in (int, int.__int__), (str, str.__str__):
                if isinstance(value, base) and kind.__eq__ is base.__eq__:
                    return ["enum", value.name, self.encode(plain(value), depth)]
            if isinstance(value, Enum):
                return self._member(_member_for(value), depth)
        if self._stand_ins and isinstance(value, EnumMember):
            return self._member(value, depth)
        if self._stand_ins and isinstance(value, DataFields):
            return self._instance(value, depth)
        if self._stand_ins and dataclasses.is_dataclass(value) and not isinstance(value, type):
            twin = DataFields(class_name(kind), saved_fields(value))
            return self._instance(_require_twin(value, twin), depth)
        raise Unstorable(value, f"is of type {kind.__name__}, which a file cannot hold")

    def _member(self, member: EnumMember, depth: int) -> dict[str, Any]:
        data = {"class": member.class_name_, "member": member.name}
        if member.by_value_:
            return data | {"equals": self._parts(member, [member.value], 1, depth)[0]}
        with suppress(AttributeError, Unstorable):  # The name says which it is.
            data["value"] = self._parts(member, [member.value], 1, depth)[0]
        return data

    def _instance(self, instance: DataFields, depth: int) -> dict[str, Any]:
        fields = []
        for name, value, role in instance.fields_:
            try:
                written = self._parts(instance, [value], 1, depth)
            except Unstorable:
                if role != IGNORED:
                    raise
            else:
                fields.append([name, *written] if role == HASHED else [name, *written, role])
        return {"class": instance.class_name_, "fields": fields}

    def _parts(self, whole: Any, parts: Iterable[Any], size: int, depth: int) -> list[Any]:
        if depth >= MAX_DEPTH:
            raise Unstorable(whole, f"is nested more than {MAX_DEPTH} deep")
        self._spend(whole, size)
        return [
            part
            if type(part) is int and -EXACT_INTEGERS < part < EXACT_INTEGERS
            else self.encode(part, depth + 1)
            for part in parts
        ]

    def _float(self, value: float) -> str:
        if value != value and not self._nan:
            raise Unstorable(value, "is NaN, which equals nothing")
        return repr(value)

    def _spend(self, value: Any, size: int) -> None:
        self._room -= size
        if self._room < 0:
            raise Unstorable(value, "is too large")


def _member_for(member: Enum) -> EnumMember:
    by_value = equal(member, member.value)
    twin = EnumMember(class_name(type(member)), member.name, [member.value], by_value)
    return _require_twin(member, twin)


def _require_twin(value: Any, twin: Twin) -> Twin:
    """``twin``, if a dict would take either for the other."""
    with suppress(Exception):  # The user's own equality may not expect another class.
        if value == twin and _hash_of(value) in (None, _hash_of(twin)):
            return twin
    raise Unstorable(value, "does not compare and hash by its fields alone, as with frozen=True")


def _hash_of(value: Any) -> int | None:
    """An action need not have one."""
    try:
        return hash(value)
    except TypeError:
        return None


def fits(number: Decimal) -> bool:
    """Whether a decimal equals itself, and can be compared with a rational in little time."""
    if number.is_nan():
        return False
    return abs(number.adjusted()) <= MAX_DIGITS and len(str(number)) <= MAX_DIGITS


def _digits(number: Any, whole: Any) -> str:
    text = mpz(number).digits()
    if len(text.lstrip("-")) > MAX_DIGITS:
        raise Unstorable(whole, f"has more than {MAX_DIGITS:,} digits")
    return text


def _text(value: str) -> str:
    if not value.isascii() and json.loads(json.dumps(value)) != value:
        raise Unstorable(value, "has two surrogates that JSON would join into one character")
    return value


def _is_named_tuple(value: Any) -> bool:
    kind: Any = type(value)
    fields = getattr(value, "_fields", None) if isinstance(value, tuple) else None
    return (
        type(fields) is tuple
        and len(fields) == len(value)
        and all(type(field) is str for field in fields)
        and kind.__eq__ is tuple.__eq__
        and kind.__hash__ is tuple.__hash__
    )
