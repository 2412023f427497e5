"""The range of real rewards that a file's letters stand for, as one optional member."""

from typing import Any

from learners.storage.decoding import decode
from learners.storage.document import array, integer
from learners.storage.encoding import encode
from type2.alphabets import Alphabet
from type2.levels import Levels, levels_between


def range_member(alphabet: Alphabet | None) -> dict[str, Any]:
    if not isinstance(alphabet, Levels):
        return {}
    ends = [encode(end, "reward") for end in (alphabet.low, alphabet.high)]
    return {"between": [*ends, alphabet.count]}


def take_range(content: Any) -> Levels | None:
    """The member is removed from ``content``."""
    if type(content) is not dict or "between" not in content:
        return None
    *ends, count = array(content.pop("between"), "between", 3)
    return levels_between(list(map(decode, ends)), integer(count, "the number of levels"))
