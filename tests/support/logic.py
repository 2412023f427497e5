"""Random formulas, and what they mean by definition. No code is shared with the product.

A formula is a name, a Boolean, or (operator, parameter, *operands). A lasso is (prefix, cycle).
"""

import functools
from fractions import Fraction

BINARY = ["&", "|", "->", "<->", "xor", "U", "W", "R", "M"]
LTL = ["!", "X", "F", "G", "F", "G", *BINARY]


def random_formula(rng, size, operators=LTL, names="abc", parameter=lambda rng, operator: None):
    if size <= 1:
        return rng.choice([*names * 8, True, False])
    operator = rng.choice(operators)
    sizes = [size - 1]
    if operator in BINARY:
        sizes = [left := rng.randint(1, max(1, size - 2)), size - 1 - left]
    operands = [random_formula(rng, own, operators, names, parameter) for own in sizes]
    return operator, parameter(rng, operator), *operands


def text(f):
    if not isinstance(f, tuple):
        return str(f).lower()
    operator, parameter, *operands = f
    if parameter is not None:
        is_window = isinstance(parameter, tuple)
        operator += "[{}..{}]".format(*parameter) if is_window else f"{{{parameter}}}"
    parts = [f"({text(operand)})" for operand in operands]
    return " ".join([*parts[:-1], operator, parts[-1]])


def random_word(rng, length, names="abc"):
    density = rng.choice([0.2, 0.5, 0.8])
    return [frozenset(x for x in names if rng.random() < density) for _ in range(length)]


def random_lasso(rng, names="abc"):
    return random_word(rng, rng.randint(0, 4), names), random_word(rng, rng.randint(1, 4), names)


def unrolled(lasso, length):
    prefix, cycle = lasso
    return [*prefix, *list(cycle) * length][:length]


def value(formula, lasso):
    """Its value in LTL, bounded LTL or discounted LTL. A second lap cannot raise an until."""
    word, loop = [*lasso[0], *lasso[1]], len(lasso[0])

    def place(k):
        return k if k < len(word) else loop + (k - loop) % (len(word) - loop)

    @functools.cache
    def at(f, k):
        if not isinstance(f, tuple):
            return Fraction(f is True or f in word[k])
        operator, parameter, *operands = f
        a, b = operands[0], operands[-1]
        if same := _in_simpler_terms(operator, parameter, a, b):
            return at(same, k)
        if operator in "!&|":
            return {"!": 1 - at(a, k), "&": min(at(a, k), at(b, k)), "|": max(at(a, k), at(b, k))}[
                operator
            ]
        is_window = isinstance(parameter, tuple)
        d = 1 if parameter is None or is_window else parameter
        if operator == "X":
            return d * at(a, place(k + (parameter[0] if is_window else 1)))
        first, last = parameter if is_window else (0, len(word))
        return max(
            min([d**i * at(b, place(k + i)), *(d**j * at(a, place(k + j)) for j in range(i))])
            for i in range(first, last + 1)
        )

    return at(formula, 0)


def _in_simpler_terms(operator, parameter, a, b):
    def no(f):
        return "!", None, f

    return {
        "->": ("|", None, no(a), b),
        "<->": ("&", None, ("->", None, a, b), ("->", None, b, a)),
        "xor": no(("<->", None, a, b)),
        "F": ("U", parameter, True, a),
        "G": no(("F", parameter, no(a))),
        "R": no(("U", parameter, no(a), no(b))),
        "W": ("|", None, ("U", None, a, b), ("G", None, a)),
        "M": ("&", None, ("R", None, a, b), ("F", None, a)),
    }.get(operator)


def holds_finitely(f, trace):
    """LTLf, with X[!] strong and WX weak."""
    if not isinstance(f, tuple):
        return f is True or (bool(trace) and f in trace[0])
    operator, parameter, *operands = f
    a, b = operands[0], operands[-1]
    if same := _in_simpler_terms(operator, parameter, a, b):
        return holds_finitely(same, trace)
    if operator == "U":
        return any(
            holds_finitely(b, trace[i:]) and all(holds_finitely(a, trace[j:]) for j in range(i))
            for i in range(len(trace))
        )
    if operator in ("X[!]", "WX"):
        return holds_finitely(a, trace[1:]) if len(trace) > 1 else operator == "WX"
    x, y = holds_finitely(a, trace), holds_finitely(b, trace)
    return {"!": not x, "&": x and y, "|": x or y}[operator]


def geometric_value(formula, word):
    """GLTL's chance of accepting within ``word``, from when and how each attempt ends."""
    length = len(word)

    @functools.cache
    def endings(f, start):
        """{(the letter at which an attempt that begins at ``start`` ends, verdict): chance}."""
        if start >= length:
            return {}
        if not isinstance(f, tuple):
            return {(start, f is True or f in word[start]): 1.0}
        operator, mu, *operands = f
        a, b = operands[0], operands[-1]
        if operator == "!":
            return {(k, not verdict): p for (k, verdict), p in endings(a, start).items()}
        if operator == "&":
            return endings(("!", None, ("|", None, ("!", None, a), ("!", None, b))), start)
        if same := _in_simpler_terms(operator, mu, a, b):
            return endings(same, start)
        found = {}
        if operator == "|":
            for (i, x), p in with_never(a, start).items():
                for (j, y), q in with_never(b, start).items():
                    accepted = [k for k, verdict in [(i, x), (j, y)] if verdict]
                    key = (min(accepted), True) if accepted else (max(i, j), False)
                    found[key] = found.get(key, 0) + p * q
            return {key: p for key, p in found.items() if key[0] < length}
        # Each attempt's ending is drawn when it begins.
        fates = {(None, None): 1.0}
        for k in range(start, length):
            going_on = {}
            for (left, right), p in fates.items():
                for x, q in ({left: 1.0} if left else with_never(a, k)).items():
                    for y, r in ({right: 1.0} if right else with_never(b, k)).items():
                        if y == (k, True) or x == (k, False):
                            key = k, y == (k, True)
                            found[key] = found.get(key, 0) + p * q * r
                            continue
                        found[k, False] = found.get((k, False), 0) + p * q * r * (1 - float(mu))
                        key = tuple(None if fate[0] == k else fate for fate in (x, y))
                        going_on[key] = going_on.get(key, 0) + p * q * r * float(mu)
            fates = going_on
        return found

    def with_never(f, start):
        return endings(f, start) | {(length, False): 1 - sum(endings(f, start).values())}

    return sum(p for (_, verdict), p in endings(formula, 0).items() if verdict)


def robustness(task, run, floor):
    """SPECTRL, for tasks ("achieve", p), ("ensuring", task, p), (";", a, b) and ("or", a, b)."""
    kind, *parts = task
    if kind == "achieve":
        return max(step[parts[0]] for step in run)
    if kind == "ensuring":
        return min(robustness(parts[0], run, floor), *(step[parts[1]] for step in run))
    if kind == "or":
        return max(robustness(part, run, floor) for part in parts)
    splits = [(run[:k], run[k:]) for k in range(1, len(run))]
    return max(
        (min(robustness(parts[0], x, floor), robustness(parts[1], y, floor)) for x, y in splits),
        default=floor,
    )


def best_run(edges, jumps, word, score, memory, gamma):
    """The best discounted score of a run on ``word``, from state 0.

    ``edges`` are (source, condition on the letter, target, marks), and ``jumps`` (source, target).
    """

    @functools.cache
    def best(state, memory, k):
        if k == len(word):
            return 0
        options = [gamma * best(target, memory, k) for source, target in jumps if source == state]
        for source, condition, target, marks in edges:
            if source == state and condition(word[k]):
                reward, discount, following = score(memory, marks)
                options.append(reward + discount * best(target, following, k + 1))
        return max(options, default=0)

    return best(0, memory, 0)
