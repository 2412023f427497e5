"""What the interpreter asks of a trace: operators, calls and tests on symbolic numbers."""

import math
import operator
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from functools import partial
from typing import Any, TypeVar

import numpy as np
from gmpy2 import mpq

from type2.folding.run.affine import TRACE, Affine, Symbolic, require_all_concrete
from type2.folding.run.helpers import choose
from type2.folding.run.interpreter import Interpreter, place_of
from type2.folding.run.lazy import Prefix
from type2.folding.run.stand_ins import (
    LetterFunction,
    Selection,
    SymbolicArray,
    count_or_default,
    total_count,
)
from type2.folding.signals import NeedsConcreteValue
from type2.folding.trace.arrays import ARRAY_RULES, TracedArrays, is_array, is_traced, read_only
from type2.folding.trace.functions import truth
from type2.folding.trace.numbers import FIRST_OPERATION, TracedNumbers, as_kind, complement, form_of
from type2.folding.trace.orders import TracedOrders
from type2.folding.trace.selections import TracedSelections
from type2.graphs import Numbering
from type2.purity import is_library
from type2.rationals import Q
from type2.registers.forms import Form, variable

T = TypeVar("T")

_MOST_GUARDS = 24  # Between two letters.
_MOST_PATHS = 64
# On a function of one letter, these are simply applied to its value for each letter.
_PURE = {abs, round, len, isinstance, operator.contains, Fraction, mpq, Q}
_PURE |= {function for function in vars(math).values() if callable(function)}
_PURE -= {math.fsum, math.prod}
_VALUES = bool, int, float, Fraction, mpq, str, frozenset, np.generic
_CALLABLE = type, type(len), type(np.sum), np.ufunc, type(is_traced)


class Trace:
    interpreter: Interpreter

    def __init__(self, letters: tuple[Any, ...] | None = None) -> None:
        """Given the alphabet's letters, it is a trace of the whole stream."""
        whole_stream = letters is not None
        self.unread = None if letters is None else partial(LetterFunction, values=letters)
        self.numbers = TracedNumbers(whole_stream=whole_stream, on_operation=self._may_record)
        self.arrays = TracedArrays(self.numbers, self._scalar)
        self.selections = TracedSelections(self.numbers, self.arrays, self._scalar)
        self._orders = TracedOrders(self.numbers, self._scalar)
        self.places: dict[str | None, None] = {}  # Of the operations that are not linear.
        self.uses_arrays = False
        self._planned: list[bool] = []
        self._decided: dict[Hashable, bool] = {}

    @contextmanager
    def active(self) -> Iterator[None]:
        outer = TRACE.set(self)
        try:
            with np.errstate(all="ignore"):
                yield
        finally:
            TRACE.reset(outer)

    def paths(self, run: Callable[[], T]) -> list[tuple[tuple[Form, ...], T]]:
        """``run()`` for each way that its tests can come out, with the guards of that way."""
        found = []
        self._decided = {}
        while True:
            self.rewind()
            result = run()
            found.append((tuple(self.numbers.guards), result))
            while self._decided and not next(reversed(self._decided.values())):
                self._decided.popitem()
            if not self._decided:
                return found
            if len(found) >= _MOST_PATHS:
                raise NeedsConcreteValue(self.numbers.guards[-1].variables)
            self._decided[next(reversed(self._decided))] = False

    def rewind(self) -> None:
        """For a run that is made again: its tests come out as they did."""
        self._planned = list(self._decided.values())
        self._decided = {}
        self.numbers.begin_run()

    def registers_behind(self, symbols: Iterable[int]) -> list[int]:
        table = self.numbers.table
        forms = list(map(variable, symbols))
        forms += [form for i in table.behind(forms) for form in table[i].arguments]
        return sorted({i for form in forms for i in form.variables if i < FIRST_OPERATION})

    def apply(self, function: Any, *operands: Any) -> Any:
        """An operator, of which some operand is symbolic."""
        if function is bool:
            return self._test(*operands)
        if function is operator.matmul:
            if not any(map(is_array, operands)):  # NumPy would take two tuples, and @ does not.
                require_all_concrete(list(operands))
            return self.arrays.dot(*operands)
        if any(type(x) is Selection for x in operands):
            return self.selections.each(function, *operands)
        if any(map(is_array, operands)):
            return self.arrays.each(function, *operands)
        return self._scalar(function, *operands)

    def call(self, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        """NotImplemented, unless it is a function that is followed, given something traced."""
        if function is operator.getitem and isinstance(arguments[-1], Symbolic):
            return self.looked_up(*arguments)
        if function is operator.getitem and tuple(map(type, arguments)) == (LetterFunction, int):
            return self._scalar(function, *arguments)  # An entry of a vector.
        if function is count_or_default or function is total_count:
            return function(*arguments, **keywords)
        if function is Prefix.count and self.numbers.whole_stream and len(arguments) == 2:
            return self._count(*arguments)
        if function is choose:
            return (
                self._scalar(choose, *arguments)
                if type(arguments[0]) is LetterFunction
                else NotImplemented
            )
        if type(function) not in _CALLABLE or not is_traced([arguments, *keywords.values()]):
            return NotImplemented
        if model := self.selections.model(function, arguments) or self.arrays.model(function):
            self.uses_arrays |= function is not Counter
            try:
                with self._reading_no_letter():
                    return model(*arguments, **keywords)
            except (TypeError, ValueError, IndexError):  # The model lacks this use, or NumPy does.
                return NotImplemented
        first = arguments[0] if arguments else None
        if type(first) is SymbolicArray and not keywords:
            if function is iter and len(arguments) == 1:
                return iter(first)
            if function is np.reshape and first.positions.ndim == 1:  # Any other may be copied.
                shape = arguments[1] if len(arguments) == 2 else arguments[1:]
                positions = first.positions.reshape(shape)
                return SymbolicArray(first.store, positions)
        if keywords or any(
            is_traced(x) and type(x) not in (Affine, LetterFunction) for x in arguments
        ):
            return NotImplemented
        if function in (min, max):
            return self._extreme(function, arguments) if len(arguments) > 1 else NotImplemented
        has_rule = function in ARRAY_RULES and len(arguments) == (2 if function in _BINARY else 1)
        is_pure = function in _PURE and all(map(_is_unchanged_by_use, arguments))
        if has_rule or (is_pure and _cell_of(arguments) is not None):
            return self._scalar(function, *arguments)
        return NotImplemented

    def _count(self, letters: Prefix, wanted: Any) -> Any:
        if not isinstance(wanted, _VALUES):
            return NotImplemented
        with self._reading_no_letter():
            return self._orders.count(letters.concrete(), operator.eq, wanted)

    @contextmanager
    def _reading_no_letter(self) -> Iterator[None]:
        """A model takes a whole slice at once, even where the program pauses at each read."""
        letters = self.interpreter.letters
        outer = letters.unread
        letters.unread = self.unread
        try:
            yield
        finally:
            letters.unread = outer

    def looked_up(self, table: Any, key: Any) -> Any:
        """``table[key]``, for a symbolic key."""
        if type(key) is not LetterFunction:
            return self.selections.looked_up(table, key)
        if type(table) not in (dict, list, tuple, np.ndarray):
            key.require_concrete()
        try:
            found = [table[value] for value in key.values]
        except Exception:  # Only some letters may raise it.
            key.require_concrete()
        if any(map(is_traced, found)):
            key.require_concrete()
        shapes = {(type(x), len(x)) if type(x) in (tuple, np.ndarray) else None for x in found}
        if len(shapes) > 1 or shapes == {None}:
            return _letter_function(key.cell, found)
        parts = tuple(_letter_function(key.cell, column) for column in zip(*found, strict=True))
        if type(found[0]) is tuple:
            return parts
        if table not in self.interpreter.operations.monitor:  # A row would see it change.
            key.require_concrete()
        return read_only(self.arrays.array(parts))

    def _extreme(self, function: Any, arguments: tuple[Any, ...]) -> Any:
        best, *rest = arguments
        for item in rest:
            best = self._scalar(function, best, item)
        return best

    def _scalar(self, function: Any, *operands: Any) -> Any:
        if function in (min, max) and any(map(_may_be_nan, operands)):
            raise NeedsConcreteValue(())  # These stand for NumPy's too, which keep a NaN.
        if not any(isinstance(x, Symbolic) for x in operands):
            return function(*operands)
        outer = TRACE.set(None)  # From here on, an affine number does just what is linear.
        try:
            cell = _cell_of(operands)
            if cell is not None:
                return _for_each_letter(function, cell, operands)
            return self._by_rule(function, operands)
        except NeedsConcreteValue as need:
            symbols = (x.symbols for x in operands if type(x) is Affine)
            raise NeedsConcreteValue(need.symbols or set().union(*symbols)) from None
        finally:
            TRACE.reset(outer)

    def _by_rule(self, function: Any, operands: tuple[Any, ...]) -> Any:
        are_finite = function in (min, max) or not self.numbers.may_be_infinite
        if len(operands) == 2 and are_finite and (found := _against_infinity(function, *operands)):
            return found[0]
        is_equality = function in (operator.eq, operator.ne)
        if is_equality and all(map(_is_name, operands)):
            return self._names_compared(function, *operands)
        if function not in ARRAY_RULES or (is_equality and self._are_registers(operands)):
            require_all_concrete(list(operands))
        result = ARRAY_RULES[function](self.numbers, *map(self.numbers.number, operands))
        if function is operator.add and result.kind is not np.bool_:
            these, those = map(self.numbers.truth_kinds, operands)
            if these and those and np.bool_ in these | those:  # On some streams it is an `or`.
                require_all_concrete(list(operands))
        return result

    def _names_compared(self, function: Any, x: LetterFunction, y: LetterFunction) -> Affine:
        code = Numbering([*x.values, *y.values])
        coded = (LetterFunction(z.cell, tuple(map(code, z.values))) for z in (x, y))
        result = ARRAY_RULES[function](self.numbers, *map(self.numbers.number, coded))
        return as_kind(result, type(function(x.values[0], y.values[0])))

    def _are_registers(self, operands: Iterable[Any]) -> bool:
        """A register that is tested for equality is a mode or a flag, and belongs in the state."""
        symbols = [i for x in operands if type(x) is Affine for i in x.symbols]
        return bool(symbols) and max(symbols) < FIRST_OPERATION

    def _test(self, value: Any) -> bool:
        if type(value) is not Affine or (value.kind is bool and self._are_registers([value])):
            value.require_concrete()
        holds = truth(self.numbers, value)
        form = form_of(holds)
        if not form.variables:
            return bool(form.constant)
        if form.key not in self._decided:
            if len(self.numbers.guards) >= _MOST_GUARDS:
                value.require_concrete()
            position = len(self.numbers.guards)
            outcome = self._planned[position] if position < len(self._planned) else True
            self._decided[form.key] = outcome
            self.numbers.guards.append(form if outcome else form_of(complement(holds)))
        return self._decided[form.key]

    def _may_record(self, can_raise: bool) -> bool:
        frames = [frame for stack in self.interpreter.stacks for frame in stack]
        self.places[place_of(frames[-1]) if frames else None] = None
        return not (can_raise and any(frame.instruction.handler for frame in frames))


def numpy_acts_on_errors() -> bool:
    """A trace takes it that NumPy goes on after an error in floats."""
    return not set(np.geterr().values()) <= {"ignore", "warn"}


_BINARY: set[Any] = {
    function for function in vars(operator).values() if type(function) is type(len)
}
_BINARY -= {operator.neg, operator.pos, operator.abs, operator.invert}
_BINARY |= {pow, math.pow}


def _is_unchanged_by_use(value: Any) -> bool:
    """A search of an iterator advances it, so it cannot be made once for each letter."""
    return is_library(type(value)) and not hasattr(type(value), "__next__")


def _is_name(value: Any) -> bool:
    """Whether it is text, or a set of names, that depends on a letter."""
    kinds = set(map(type, value.values)) if type(value) is LetterFunction else None
    return kinds in ({str}, {np.str_}, {frozenset})


def _may_be_nan(value: Any) -> bool:
    values = value.values if type(value) is LetterFunction else [value]
    return any(isinstance(x, float) and math.isnan(x) for x in values)


def _cell_of(operands: Iterable[Any]) -> int | None:
    """The one cell that they depend on, if that is all that is not at hand."""
    symbolic = [x for x in operands if isinstance(x, Symbolic)]
    cells = {x.cell if type(x) is LetterFunction else None for x in symbolic}
    return cells.pop() if len(cells) == 1 else None


def _for_each_letter(function: Any, cell: int, operands: tuple[Any, ...]) -> Any:
    size = max(len(x.values) for x in operands if type(x) is LetterFunction)
    columns = [x.values if type(x) is LetterFunction else [x] * size for x in operands]
    try:
        values = tuple(map(function, *columns))
    except Exception:
        raise NeedsConcreteValue(()) from None
    return _letter_function(cell, values)


def _letter_function(cell: int, values: Sequence[Any]) -> Any:
    if not all(isinstance(value, _VALUES) for value in values):
        raise NeedsConcreteValue(())
    is_constant = len({(type(value), repr(value)) for value in values}) == 1
    return values[0] if is_constant else LetterFunction(cell, tuple(values))


def _against_infinity(function: Any, x: Any, y: Any) -> tuple[Any] | None:
    """A running best often starts at an infinity, beside which every total is alike."""
    number, other = (x, y) if type(x) is Affine else (y, x)
    if type(number) is not Affine or not isinstance(other, float) or not math.isinf(other):
        return None
    example = number.kind(1)
    result = function(example, other) if number is x else function(other, example)
    if function in (min, max):
        return (number if result is example else other,)
    return (result,) if function in (operator.lt, operator.le, operator.gt, operator.ge) else None
