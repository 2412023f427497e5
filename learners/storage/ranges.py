"""The range of real rewards that a file's letters stand for, as one optional member."""

from typing import Any

from gmpy2 import mpq

from learners.storage.decoding import decode
from learners.storage.document import Malformed, array, integer
from learners.storage.encoding import encode
from type2.alphabets import Alphabet
from type2.levels import Levels

_MOST_GAPS = 2**12


def range_member(alphabet: Alphabet | None) -> dict[str, Any]:
    if not isinstance(alphabet, Levels):
        return {}
    ends = [encode(end, "reward") for end in (alphabet.low, alphabet.high)]
    return {"between": [*ends, alphabet.gaps]}


def take_range(content: Any) -> Levels | None:
    """The member is removed from ``content``."""
    if type(content) is not dict or "between" not in content:
        return None
    *ends, gaps = array(content.pop("between"), "between", 3)
    low, high = map(decode, ends)
    if type(low) is not mpq or type(high) is not mpq or low >= high:
        raise Malformed("between is not a lesser and a greater rational")
    return Levels(low, high, integer(gaps, "the number of gaps between levels", 1, _MOST_GAPS))
