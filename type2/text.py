"""The one place where a user's file becomes text."""

import os

import webencodings

from type2.errors import InvalidInput
from type2.sizes import limits, to_raise

_CHUNK = 2**20


def read_text(path: str | os.PathLike[str]) -> str:
    """A file that people write, with ``\\n`` between lines."""
    limit = f"{limits.file_bytes:,} bytes. Check the path. {to_raise('file_bytes')}"
    return "\n".join(read_verbatim(path, limits.file_bytes, limit).splitlines())


def read_verbatim(path: str | os.PathLike[str], max_bytes: int, limit: str) -> str:
    """The file as UTF-8, or as its byte-order mark says. ``limit`` ends a refusal for size."""
    content = bytearray()
    try:
        with open(os.fspath(path), "rb") as file:
            while len(content) <= max_bytes and (chunk := file.read(_CHUNK)):
                content += chunk
    except (OSError, TypeError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InvalidInput(f"Cannot read {path}: {cause}. Check the path.") from None
    if len(content) > max_bytes:
        raise InvalidInput(f"{path} is larger than the limit of {limit}")
    text, _ = webencodings.decode(bytes(content), "utf-8")
    return text
