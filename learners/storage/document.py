"""What every saved file has in common: JSON with a kind, a version and a checksum."""

import hashlib
import json
import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from learners.storage.atomic import write_atomically
from type2 import BudgetExceeded, InvalidInput
from type2.collector import no_collection
from type2.errors import brief
from type2.rationals import natural
from type2.text import read_verbatim

T = TypeVar("T")
FilePath = str | os.PathLike[str]

VERSIONS = {"policy": 4, "experience": 3}  # The newest of each kind.
_WITH_CLASSES = {"policy": 4, "experience": 3}  # The first that hold dataclasses and any enum.
MAX_BYTES = 128 * 2**20
EXACT_INTEGERS = 2**53  # Any tool that reads JSON keeps the integers below this.
_LOADERS = {"policy": "learners.Policy.load", "experience": "learners.Experience.load"}
_RESTORE = "Use another copy, or save it again."


class Malformed(Exception):
    """A part of a file is not as the format says. The message names the part."""


@no_collection()
def write_document(
    path: FilePath, kind: str, content: Callable[[], dict[str, Any]], version: int = 1
) -> None:
    text = _canonical(content())
    if '{"class":' in text:  # Within a string, the quotes would be escaped.
        version = max(version, _WITH_CLASSES[kind])
    head = f'"format":"type2","kind":"{kind}","version":{version},"sha256":"{_digest(text)}"'
    write_atomically(path, f'{{{head},\n"content":{text}}}\n'.encode("ascii"))


@no_collection()
def read_document(path: FilePath, kind: str, max_bytes: Any, build: Callable[[Any], T]) -> T:
    """``build(content)``, which raises Malformed or InvalidInput at whatever is wrong."""
    with suppress(MemoryError):  # Leaving the block frees what was read.
        return _read(path, kind, natural("max_bytes", max_bytes, least=1), build)
    raise BudgetExceeded(
        f"Memory ran out while loading {path}, which may take 12 times its size. Free some, or "
        "use a larger machine."
    )


def _read(path: FilePath, kind: str, limit: int, build: Callable[[Any], T]) -> T:
    refusal = f"max_bytes={limit:,}. Check the path, or raise max_bytes."
    text = read_verbatim(path, limit, refusal)
    try:
        document = json.loads(text)
        digest = _digest(_canonical(document.get("content"))) if type(document) is dict else None
    except (ValueError, RecursionError):
        raise _unreadable(path, kind, text) from None
    del text
    _require_heading(path, kind, document)
    if document.get("sha256") != digest:
        raise InvalidInput(
            f"{path} is damaged or was edited: its checksum does not match. {_RESTORE}"
        )
    try:
        return build(document.get("content"))
    except (Malformed, InvalidInput) as error:
        cause = str(error).partition(". ")[0]
        raise InvalidInput(f"{path} is not a valid {kind} file: {cause}. {_RESTORE}") from None


def _canonical(content: Any) -> str:
    """The same text, however the file was laid out."""
    return json.dumps(content, sort_keys=True, separators=(",", ":"), check_circular=False)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode("ascii")).hexdigest()


def _unreadable(path: FilePath, kind: str, text: str) -> InvalidInput:
    start = "".join(text[:200].split())
    ours = '{"format":"type2"'
    if not start:
        return InvalidInput(f"{path} is empty. {_RESTORE}")
    if start.startswith(ours) or ours.startswith(start):
        return InvalidInput(f"{path} is cut short or damaged: it is not whole JSON. {_RESTORE}")
    return _foreign(path, kind)


def _foreign(path: FilePath, kind: str) -> InvalidInput:
    return InvalidInput(f"{path} is not a type2 {kind} file. Give one that {kind}.save wrote.")


def _require_heading(path: FilePath, kind: str, document: Any) -> None:
    if type(document) is not dict or document.get("format") != "type2":
        raise _foreign(path, kind)
    found = document.get("kind")
    version = document.get("version")
    if found != kind and type(found) is str and found in _LOADERS:
        raise InvalidInput(
            f"{path} is a type2 {found} file, not a type2 {kind} file. Use {_LOADERS[found]}."
        )
    if type(version) is not int or version < 1:
        raise InvalidInput(f"{path} is damaged: its version is {brief(version)}. {_RESTORE}")
    if found != kind:
        raise _foreign(path, kind)
    if version > VERSIONS[kind]:
        raise InvalidInput(
            f"{path} has format version {brief(version)}, which is newer than the version "
            f"{VERSIONS[kind]} that this type2 reads. Upgrade type2."
        )


def members(data: Any, what: str, *names: str) -> list[Any]:
    """The members of an object that has just these."""
    if type(data) is not dict or data.keys() != set(names):
        raise Malformed(f"{what} must have just the members {', '.join(names)}")
    return [data[name] for name in names]


def array(data: Any, what: str, *lengths: int) -> list[Any]:
    """An array, of one of the lengths if any is given."""
    if type(data) is not list or (lengths and len(data) not in lengths):
        size = f" of length {' or '.join(map(str, lengths))}" if lengths else ""
        raise Malformed(f"{what} is {brief(data)}, not an array{size}")
    return data


def integer(data: Any, what: str, start: int = 0, stop: int = EXACT_INTEGERS) -> int:
    if type(data) is not int or not start <= data < stop:
        raise Malformed(f"{what} is {brief(data)}, not an integer from {start} to {stop - 1}")
    return data
