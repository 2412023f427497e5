"""Sums, products, extremes, images and changes of alphabet."""

from __future__ import annotations

import functools
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

from gmpy2 import mpq

from type2.alphabets import Alphabet
from type2.budget import Budget
from type2.errors import (
    AssumptionViolated,
    BudgetExceeded,
    InvalidInput,
    ProgramError,
    brief,
    raised,
)
from type2.machines.composite import Approximation, Composite, Expansion, Letters
from type2.machines.computable import Computable
from type2.name_sets import spelt_out
from type2.purity.memo import Memo
from type2.rationals import ONE, ZERO, Q, decimal_text, is_number, named, two_to
from type2.reals.expression import assumes_a_sign, sequences_in
from type2.reals.intervals import Arithmetic
from type2.reals.real import Real, apply, computed, exact_value, graph_of
from type2.streams import Stream, spell_letter
from type2.terms import curves, nonlinear
from type2.terms.algebra import Sum, greatest, least
from type2.terms.search import peak

# The precisions to which an argument's least value is sought.
_ROOT_BITS = 6, 14
_LOG_BITS = 6, 12, 24, 48
_LIPSCHITZ_POINTS = 64
_CHALLENGE_BITS = 4
_FIRST_TERMS = 8  # Of a constant's sequence, which are compared with each other.


class OnlineJumps(Computable):
    """Its jumps are the agent's, so it is no operand. It does for itself what can be done."""

    has_online_jumps = True

    @abstractmethod
    def affine(self, offset: mpq, scale: mpq) -> Computable:
        """``offset + scale * self``, for a scale above 0."""

    @abstractmethod
    def relabelled(self, alphabet: Alphabet, positions: Sequence[int]) -> Computable:
        """Over ``alphabet``, whose letters stand for those at ``positions`` of its own."""


class Constant(Composite):
    is_linear = True

    def __init__(self, value: Any, alphabet: Any) -> None:
        self.value = Real(value)
        self.exact = exact_value(self.value)
        super().__init__([], "a real" if self.exact is None else str(self.exact), alphabet)
        self._sequences = sequences_in(graph_of(self.value))

    def depends_on(self) -> list[Any]:
        return self.value.depends_on()

    def parts(self) -> list[Computable]:
        return [f for leaf in self._sequences if not leaf.is_trusted for f in leaf.sources]

    def require_defined(self, precision: int, budget: Budget) -> None:
        self._require_convergence(range(max(precision, _FIRST_TERMS) + 1))
        self.value.approx(precision)

    def _require_convergence(self, precisions: Sequence[int]) -> None:
        for leaf in self._sequences:
            if leaf.is_trusted:
                leaf.require_convergence(precisions)

    def own_assumptions(self) -> tuple[str, ...]:
        lines = []
        if any(leaf.is_trusted for leaf in self._sequences):
            lines.append("The sequence of a real constant converges as fast as it is said to.")
        if assumes_a_sign(graph_of(self.value), _FIRST_TERMS):
            lines.append("In a real constant, what is under a root or a power is not negative.")
        return tuple(lines)

    def value_from(self, operands: list[Real]) -> Real:
        self._require_convergence(range(_FIRST_TERMS + 1))
        return self.value

    def term_from(self, operands: list[Approximation], bits: int, budget: Budget) -> Approximation:
        self._require_convergence([*range(_FIRST_TERMS + 1), bits])
        error = two_to(-bits) if self.exact is None else ZERO
        return Approximation(Sum(self.value.approx(bits)), error)


def as_operands(values: Sequence[Any]) -> list[Computable] | None:
    """With each number or Real as a constant objective. None if one is neither."""
    if not all(isinstance(x, Computable | Real) or is_number(x) for x in values):
        return None
    alphabet = next(x.alphabet for x in values if isinstance(x, Computable))
    return [x if isinstance(x, Computable) else Constant(x, alphabet) for x in values]


class Linear(Composite):
    def __init__(self, weighted: Sequence[tuple[mpq, Computable]]) -> None:
        self.weights = [weight for weight, _ in weighted]
        self.is_linear = all(f.is_linear for _, f in weighted)
        name = " + ".join(f.name if c == 1 else f"{c} * {f.name}" for c, f in weighted[:20])
        super().__init__([f for _, f in weighted], f"({name})")

    def value_from(self, operands: list[Real]) -> Real:
        return sum((x * c for c, x in zip(self.weights, operands, strict=True)), Real(0))

    def term_from(self, operands: list[Approximation], bits: int, budget: Budget) -> Approximation:
        weighted = list(zip(self.weights, operands, strict=True))
        term = Sum.combine(ZERO, [(c, operand.term) for c, operand in weighted])
        return Approximation(term, sum(abs(c) * operand.error for c, operand in weighted))


def linear(*weighted: tuple[Any, Any]) -> Any:
    """Sums of sums are flattened, so that a long one is not deep."""
    machines = as_operands([x for _, x in weighted])
    if machines is None:
        return NotImplemented
    parts = [(Q(weight), f) for (weight, _), f in zip(weighted, machines, strict=True)]
    varying = [(c, f) for c, f in parts if not _is_rational(f)]
    if len(varying) == 1 and varying[0][0] > 0 and isinstance(online := varying[0][1], OnlineJumps):
        offset = sum(c * f.exact for c, f in parts if isinstance(f, Constant))
        return online.affine(Q(offset), varying[0][0])
    flat: list[tuple[mpq, Computable]] = []
    for weight, f in parts:
        inner = zip(f.weights, f.operands, strict=True) if type(f) is Linear else [(ONE, f)]
        flat += [(weight * c, part) for c, part in inner]
    return Linear(flat)


def _is_rational(f: Computable) -> bool:
    return isinstance(f, Constant) and f.exact is not None


class Multiplication(Composite):
    def __init__(self, f: Computable, g: Computable) -> None:
        self.is_linear = f.is_linear and isinstance(g, Constant)
        super().__init__([f, g], f"{f.name} * {g.name}")

    def value_from(self, operands: list[Real]) -> Real:
        return operands[0] * operands[1]

    def term_from(self, operands: list[Approximation], bits: int, budget: Budget) -> Approximation:
        left, right = operands
        return Approximation(*nonlinear.product_of(left[:2], right[:2]))


def product(f: Computable, other: Any) -> Any:
    machines = as_operands([f, other])
    if machines is None:
        return NotImplemented
    g = machines[1]
    if isinstance(g, Constant) and g.exact is not None:
        return linear((g.exact, f))
    return Multiplication(f, g)


class Extreme(Composite):
    """``which`` is "minimum" or "maximum"."""

    def __init__(self, which: str, operands: Sequence[Computable]) -> None:
        flat = [
            part
            for f in operands
            for part in (f.operands if type(f) is Extreme and f.which == which else [f])
        ]
        super().__init__(flat, f"{which}({', '.join(f.name for f in flat[:20])})")
        self.which: str = which

    def value_from(self, operands: list[Real]) -> Real:
        return functools.reduce(functools.partial(apply, getattr(Arithmetic, self.which)), operands)

    def term_from(self, operands: list[Approximation], bits: int, budget: Budget) -> Approximation:
        terms, errors, _ = zip(*operands, strict=True)
        return Approximation((least if self.which == "minimum" else greatest)(*terms), max(errors))


def relabelled(f: Computable, letter_map: Any, letters: Iterable[Any]) -> Computable:
    if not callable(letter_map) and not isinstance(letter_map, Mapping):
        raise InvalidInput(
            f"{brief(letter_map)} does not map letters. Give a function or a dict from the "
            f"new letters to those of {f.name}."
        )
    alphabet = spelt_out(letters) if isinstance(letters, Alphabet) else Alphabet(letters)
    images = []
    for letter in alphabet:
        try:
            image = letter_map(letter) if callable(letter_map) else letter_map[letter]
        except Exception as error:
            raise raised("The letter map", error, f"on {spell_letter(letter)}") from error
        images.append(image)
    f = f.restricted_to(images)
    positions = list(map(f.alphabet.index, images))
    if isinstance(f, OnlineJumps):
        return f.relabelled(alphabet, positions)
    return Relabelled(f, alphabet, tuple(positions))


class Relabelled(Composite):
    def __init__(self, f: Computable, alphabet: Alphabet, positions: Letters) -> None:
        self._positions = positions
        super().__init__([f], f.name, alphabet)

    def _letter_map(self, operand: Computable) -> Letters:
        return self._positions

    def value_from(self, operands: list[Real]) -> Real:
        return operands[0]

    def term_from(self, operands: list[Approximation], bits: int, budget: Budget) -> Approximation:
        return operands[0]


def _image(curve: curves.Curve, operand: Approximation) -> Approximation:
    return Approximation(*nonlinear.image_of(curve, operand[:2]))


class ElementaryImage(Composite):
    """``sqrt``, ``exp``, ``log``, ``sin``, ``cos`` or ``atan`` of an objective."""

    def __init__(self, function: str, f: Computable) -> None:
        super().__init__([f], f"{function}({f.name})")
        self._function = function
        self._memo = Memo(self.depends_on)
        self._domain_is_trusted = False  # As of the latest term.

    def require_defined(self, precision: int, budget: Budget) -> None:
        Expansion(self, two_to(-2), budget)

    def value_from(self, operands: list[Real]) -> Real:
        return apply(getattr(Arithmetic, self._function), *operands)

    def term_from(self, operands: list[Approximation], bits: int, budget: Budget) -> Approximation:
        (operand,) = operands
        floor = None
        if self._function == "sqrt":
            floor = ZERO
            self._domain_is_trusted = self._may_be_negative(operand, budget)
        elif self._function == "log":
            floor = self._positive_floor(operand, budget)
        return _image(curves.Elementary(self._function, bits, floor), operand)

    def _may_be_negative(self, operand: Approximation, budget: Budget) -> bool:
        """Whether that is left open. If it is seen to be so, that is an error."""

        def is_settled(share: Budget) -> bool:
            return any(self._least_argument(bits, share)[0] >= 0 for bits in _ROOT_BITS)

        if not operand.has_derivatives:
            return operand.term.bounds[0] < operand.error
        return not self._memo.get(budget.max_size, lambda: _briefly(is_settled, budget))

    def _positive_floor(self, operand: Approximation, budget: Budget) -> mpq:
        name = self.operands[0].name
        doubt = f"so {self.name} may not be defined. Shift it, or use maximum."

        def sought() -> mpq:
            for bits in _LOG_BITS:
                least_value, stream = self._least_argument(bits, budget)
                if least_value > 0:
                    return least_value
            raise BudgetExceeded(
                f"On {stream}, {name} cannot be told from 0 at {bits} bits, {doubt}"
            )

        if operand.has_derivatives:
            return self._memo.get("floor", sought)
        low = operand.term.bounds[0] - operand.error
        if low <= 0:
            raise BudgetExceeded(f"{name} is only known to exceed {decimal_text(low)}, {doubt}")
        return low

    def _least_argument(self, bits: int, budget: Budget) -> tuple[mpq, Stream[Any]]:
        """A bound below its operand, and a stream that comes close. That must be in the domain."""
        (f,) = self.operands
        is_root = self._function == "sqrt"
        least_value, witnessed, stream = _least_value(
            f, bits, budget, suffices=lambda low: low > 0 or (is_root and low == 0)
        )
        if witnessed < 0 or (witnessed == 0 and not is_root):
            raise InvalidInput(
                f"{self.name} is not defined on every stream: on {stream}, {f.name} is "
                f"{'negative' if witnessed else '0'}. Shift it, or use maximum."
            )
        return least_value, stream

    def own_assumptions(self) -> tuple[str, ...]:
        return (f"{self.operands[0].name} is never negative.",) if self._domain_is_trusted else ()


def _briefly(check: Callable[[Budget], bool | None], budget: Budget) -> bool | None:
    """``check`` of what may also be trusted, or None if a part of the budget is not enough."""
    share = budget.share(0.25, budget.max_size // 10)
    with suppress(BudgetExceeded):
        return share.enforce(lambda: check(share))
    return None


def _least_value(
    f: Computable, bits: int, budget: Budget, *, suffices: Callable[[mpq], bool] = lambda _: False
) -> tuple[mpq, mpq, Stream[Any]]:
    """A bound below all of f's values, and one above its value on a stream that comes close."""
    term, error, _ = Expansion(f, two_to(-bits), budget).approximation
    if suffices(term.bounds[0] - error):
        return (
            term.bounds[0] - error,
            term.bounds[1] + error,
            Stream.lasso([], f.alphabet.letters[:1]),
        )
    found = peak(term.affine(ZERO, -ONE), len(f.alphabet), two_to(-bits), budget)
    stream = Stream.lasso(*found.lasso(f.alphabet.letters))
    return max(term.bounds[0], -found.high) - error, -found.low + error, stream


class LipschitzImage(Composite):
    def __init__(self, f: Computable, function: Callable[[mpq], Any], constant: mpq) -> None:
        self._label = getattr(function, "__name__", "the function")
        super().__init__([f], f"{self._label}({f.name})")
        self._function = function
        self._constant = constant
        self._memo = Memo(self.depends_on)

    def depends_on(self) -> list[Any]:
        return [*self.operands, self._function]

    def require_defined(self, precision: int, budget: Budget) -> None:
        Expansion(self, two_to(-2), budget)

    def _at(self, x: mpq) -> Real:
        try:
            value = self._function(x)
        except Exception as error:
            raise raised(self._label, error, f"on {decimal_text(x)}") from error
        if not isinstance(value, Real) and not is_number(value):
            raise ProgramError(f"{self._label} gave {brief(value)}. Return a number or a Real.")
        return Real(value)

    def value_from(self, operands: list[Real]) -> Real:
        extra = 1 + int(self._constant).bit_length()
        return computed(
            functools.cache(lambda n: self._at(operands[0].approx(n + extra)).approx(n + 1))
        )

    def term_from(self, operands: list[Approximation], bits: int, budget: Budget) -> Approximation:
        if operands[0].has_derivatives:
            self._memo.get(budget.max_size, lambda: _briefly(self._challenge_slope, budget))
        return _image(curves.Lipschitz(self._at, self._constant, bits), operands[0])

    def _challenge_slope(self, budget: Budget) -> None:
        (f,) = self.operands
        low = _least_value(f, _CHALLENGE_BITS, budget)[1]
        high = max(low, -_least_value(Linear([(-ONE, f)]), _CHALLENGE_BITS, budget)[1])
        points = [low + (high - low) * k / _LIPSCHITZ_POINTS for k in range(_LIPSCHITZ_POINTS + 1)]
        for (x, fx), (y, fy) in pairwise((x, self._at(x).approx(60)) for x in points):
            if abs(fy - fx) > self._constant * (y - x) + (1 + abs(fx)) * two_to(-45):
                raise AssumptionViolated(
                    f"{self._label} has slope {decimal_text(abs(fy - fx) / (y - x), digits=3)} "
                    f"near {decimal_text(x, digits=3)}, but lipschitz={self._constant}. Raise it."
                )

    def own_assumptions(self) -> tuple[str, ...]:
        return (
            f"{self._label} is pure, and {self._constant}-Lipschitz near the values given to it.",
        )


def lipschitz_image(f: Computable, function: Any, lipschitz: Any) -> Composite:
    if not callable(function):
        raise InvalidInput(f"{brief(function)} is not callable. Give a function of a rational.")
    if named("lipschitz", lipschitz) < 0:
        raise InvalidInput(f"lipschitz is {lipschitz}. Give a bound on the slope, 0 or more.")
    return LipschitzImage(f, function, Q(lipschitz))
