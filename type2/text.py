"""The one place where a user's file becomes text."""

import io
import os
import re
import unicodedata
from collections.abc import Iterator
from functools import partial

import webencodings

from type2.errors import InvalidInput, brief
from type2.sizes import limits, to_raise

_CHUNK = 2**20
_LONGEST_LINE = 2**24
UNREADABLE = "\ufffd"  # What decoding leaves of a byte that is not UTF-8.
NOT_UTF_8 = "a character here is not UTF-8, as in Windows-1252. Save the file as UTF-8"


def read_text(path: str | os.PathLike[str]) -> str:
    """A file that people write, with ``\\n`` between lines."""
    limit = f"{limits.file_bytes:,} bytes. Check the path. {to_raise('file_bytes')}"
    text = with_plain_lines(read_verbatim(path, limits.file_bytes, limit)).removesuffix("\n")
    if (at := text.find("\0")) >= 0:
        line = text.count("\n", 0, at) + 1
        column = at - text.rfind("\n", 0, at)
        raise InvalidInput(
            f"{path}, line {line}, column {column}: there is a zero byte, as in UTF-16 without a "
            "byte-order mark, or in a file that is not text. Save the file as UTF-8."
        )
    return text


def read_lines(path: str | os.PathLike[str]) -> Iterator[str]:
    """A file of any size, decoded as ``read_verbatim`` does, a line at a time with its ending."""
    try:
        with open(os.fspath(path), "rb") as file:
            chunks, _ = webencodings.iter_decode(iter(partial(file.read, _CHUNK), b""), "utf-8")
            last = ""
            for chunk in chunks:
                *lines, last = io.StringIO(last + chunk, newline="").readlines()
                yield from lines
                if len(last) > _LONGEST_LINE:
                    raise ValueError(f"a line has over {_LONGEST_LINE:,} characters")
            yield last
    except (OSError, TypeError, ValueError) as error:
        raise _unreadable(path, error) from None


def with_plain_lines(text: str) -> str:
    """Unlike ``splitlines``, this keeps a form feed or U+2028 inside its comment or name."""
    return composed(re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")))


def composed(text: str) -> str:
    """With each accent joined to its letter, so that names that look alike are alike."""
    return unicodedata.normalize("NFC", text)


def unexpected(found: str) -> str:
    """The cause of a syntax error at ``found``, without a full stop."""
    return NOT_UTF_8 if UNREADABLE in found else f"{brief(str(found))} is unexpected"


def read_verbatim(path: str | os.PathLike[str], max_bytes: int, limit: str) -> str:
    """The file as UTF-8, or as its byte-order mark says. ``limit`` ends a refusal for size."""
    content = bytearray()
    try:
        with open(os.fspath(path), "rb") as file:
            while len(content) <= max_bytes and (chunk := file.read(_CHUNK)):
                content += chunk
    except (OSError, TypeError, ValueError) as error:
        raise _unreadable(path, error) from None
    if len(content) > max_bytes:
        raise InvalidInput(f"{path} is larger than the limit of {limit}")
    text, _ = webencodings.decode(bytes(content), "utf-8")
    return text


def _unreadable(path: object, error: Exception) -> InvalidInput:
    cause = getattr(error, "strerror", None) or error
    return InvalidInput(f"Cannot read {path}: {cause}. Check the path.")
