"""Ways to spoil valid input."""

import json
import re

_TOKEN = re.compile(r'"[^"\n]*"|[\w.]+:?|\s+|.', re.DOTALL)
_ODD_TEXT = [
    *"\0\t\r\n\x0c\x1b\x85\xa0\u2028\ufeff\ufffd\ud800é²\u0663\u201c\u201d'\"\\#()[]{}-/",
    *("0", "-1", "999999999", "9" * 18, "9" * 5000, "1e99999", "1e-99999", "1e999999999", "1/0"),
    *("nan", "inf", "0x10", "1_0", "x" * 5000, "/*", "*/"),
]
_ENCODINGS = ["utf-8"] * 20 + ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "utf-32"]
_ODD_JSON = [
    *(None, True, -1, 0, 1, 2, 2**63, 10**400, 0.5, float("nan"), "", "9" * 5000, [], [[]], {}),
    *("tuple", "array", "named", "dict", "mpq", "float16", ["list"], ["int", "9" * 5000]),
    *(["float", "nan"], ["mpq", "1", "0"], ["numpy", "float32", ["float", "1e300"]]),
]


def text(rng, valid, pieces=()):
    """Up to three tokens or runs of them dropped, replaced or repeated, or the end cut off."""
    tokens = _TOKEN.findall(valid)
    own = [*tokens, *pieces, " "]
    for _ in range(rng.choice([0, 1, 1, 1, 2, 3])):
        at, kind = rng.randint(0, len(tokens)), rng.random()
        span = slice(at, at + rng.randint(0, 2))
        if kind < 0.65:
            tokens[span] = rng.choices(own, k=rng.randint(0, 2))
        elif kind < 0.87:
            tokens[span] = [rng.choice(_ODD_TEXT)]
        elif kind < 0.97:
            run = "".join(tokens[at : at + rng.randint(1, 6)])[:100]
            tokens.insert(at, run * rng.choice([2, 3, 30, 99, 1200]))
        else:
            del tokens[at:]
    return "".join(tokens)


def saved(rng, content):
    """In some encoding, and now and then with a byte changed."""
    data = content.encode(rng.choice(_ENCODINGS), "replace")
    return changed_bytes(rng, data) if rng.random() < 0.1 else data


def changed_bytes(rng, data):
    at = rng.randint(0, len(data))
    new = rng.choice([b"", b"1", rng.randbytes(1)])
    return data[:at] + new + data[at + rng.choice([0, 1, 1, 9]) :]


def tree(rng, content):
    """Changes one place of parsed JSON."""
    (node, key), (other, other_key) = rng.choices(list(_places(content)), k=2)
    node[key] = json.loads(json.dumps(rng.choice([other[other_key], *rng.choices(_ODD_JSON, k=2)])))
    if rng.random() < 0.15:
        del node[key]


def _places(node):
    for key in range(len(node)) if isinstance(node, list) else node:
        yield node, key
        if isinstance(node[key], list | dict):
            yield from _places(node[key])
