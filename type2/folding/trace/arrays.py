"""NumPy on arrays of traced items. Only doubles, 64-bit integers, truth values and text."""

from __future__ import annotations

import functools
import heapq
import itertools
import operator
import statistics
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from type2.folding.run.affine import Affine, Symbolic, require_all_concrete
from type2.folding.run.helpers import choose
from type2.folding.run.lazy import Prefix
from type2.folding.run.stand_ins import LetterFunction, SymbolicArray, is_symbolic_scalar
from type2.folding.signals import NeedsConcreteValue
from type2.folding.trace.functions import RULES, SAME_AS, truth
from type2.folding.trace.numbers import TracedNumbers, as_kind, kind_of
from type2.folding.trace.orders import TracedOrders

Scalar = Callable[..., Any]  # Applies a function to single items, traced or not.

_METHODS = {"sum", "mean", "var", "std", "cumsum", "min", "max", "clip", "dot", "prod", "cumprod"}
_METHODS |= {"any", "all", "copy", "astype", "argmax", "argmin", "nonzero"}
_DICT_VALUES: type = type({}.values())
_COUNT = type(np.count_nonzero([1]))  # It depends on the version of NumPy.
_PLAIN = np.ndarray, list, tuple, range, bool, int, float, str
_ARITHMETIC = np.bool_, np.int64, np.float64


def is_traced(value: Any) -> bool:
    if type(value) in (list, tuple, _DICT_VALUES):
        return any(map(is_traced, value))
    return isinstance(value, Symbolic | Prefix)


def is_array(value: Any) -> bool:
    return type(value) in (SymbolicArray, np.ndarray)


def items_of(array: SymbolicArray) -> list[Any]:
    return [array.store[position] for position in array.positions.flat]


def read_only(array: SymbolicArray) -> SymbolicArray:
    """Writing to it is not traced."""
    return SymbolicArray(tuple(array.store), array.positions)


class TracedArrays:
    def __init__(self, numbers: TracedNumbers, scalar: Scalar) -> None:
        self._numbers = numbers
        self._scalar = scalar
        self._orders = TracedOrders(numbers, scalar)
        self._models: dict[Any, Callable[..., Any]] = {
            np.array: self.array,
            np.asarray: self._as_array,
            np.copy: self.array,
            np.astype: self.array,
            np.fromiter: lambda items, dtype: self.array(items, dtype),
            np.sum: self._sum,
            np.mean: self._mean,
            np.average: self._average,
            np.var: self._variance,
            np.std: lambda *given, **named: self.root_of(self._variance(*given, **named)),
            np.count_nonzero: lambda a: scalar(_COUNT, self._sum(self.each(np.bool_, a))),
            np.dot: self.dot,
            np.matmul: self.dot,
            np.where: self._where,
            np.clip: self._clip,
            np.diff: lambda a: self.each(np.subtract, *(self.array(a)[..., s] for s in _SHIFTED)),
            np.concatenate: lambda parts: self._joined(np.concatenate, parts),
            np.stack: lambda parts: self._joined(np.stack, parts),
            np.append: lambda a, b: self._joined(lambda parts: np.append(*parts), [a, b]),
            np.cumsum: lambda a, axis=None: self._accumulate(np.add, self._counted(a), axis),
            np.cumprod: lambda a, axis=None: self._accumulate(np.multiply, self._counted(a), axis),
            np.prod: lambda a, axis=None: self._reduce(np.multiply, self._counted(a), axis),
            np.any: lambda a, axis=None: self._reduce(np.maximum, self.each(np.bool_, a), axis),
            np.all: lambda a, axis=None: self._reduce(np.minimum, self.each(np.bool_, a), axis),
            **dict.fromkeys([np.max, np.amax], functools.partial(self._reduce, np.maximum)),
            **dict.fromkeys([np.min, np.amin], functools.partial(self._reduce, np.minimum)),
            np.convolve: self._convolve,
            sliding_window_view: self._windows,
            np.sort: lambda a: self.array(self._orders.in_order(self.listed(self.array(a)))),
            np.median: lambda a: self._mean(self._middle(self.listed(self.array(a)))),
            np.quantile: functools.partial(self._quantile, np.quantile),
            np.percentile: functools.partial(self._quantile, np.percentile),
            np.ptp: lambda a: self.each(
                np.subtract, self._reduce(np.maximum, a), self._reduce(np.minimum, a)
            ),
            np.bincount: self._bincount,
            np.unique: self._unique,
            sorted: self._sorted,
            statistics.median: self._median,
            heapq.nsmallest: lambda n, data, /: self._sorted(data)[: max(operator.index(n), 0)],
            heapq.nlargest: lambda n, data, /: self._sorted(data, reverse=True)[
                : max(operator.index(n), 0)
            ],
            statistics.fmean: lambda data: self._statistic(self._mean, data),
            statistics.mean: lambda data: self._statistic(self._mean, data),
        }
        for function, ddof, root in [
            (statistics.pvariance, 0, False),
            (statistics.variance, 1, False),
            (statistics.pstdev, 0, True),
            (statistics.stdev, 1, True),
        ]:
            model = functools.partial(self._models[np.std if root else np.var], ddof=ddof)
            self._models[function] = functools.partial(self._statistic, model)

    def model(self, function: Any) -> Callable[..., Any] | None:
        owner = getattr(function, "__self__", None)
        if type(owner) is np.ufunc and owner in (np.maximum, np.minimum):
            method = {"accumulate": self._accumulate, "reduce": self._reduce}.get(function.__name__)
            return None if method is None else functools.partial(_along_first_axis, method, owner)
        if function not in self._models and type(function) is np.ufunc:
            return functools.partial(self._ufunc, function)
        return self._models.get(function)

    def array(self, given: Any, dtype: Any = None) -> SymbolicArray:
        """A copy, with items of one type."""
        store, positions = _flattened(given)
        is_inferred = dtype is None
        if is_inferred:
            for item in store:
                if type(item) is LetterFunction:
                    self._numbers.may_be_any_of(*map(type, item.values))
            types = {np.asarray(_example(item)).dtype for item in store}
            dtype = np.result_type(*types) if types else float
            if store and dtype != np.bool_ and all(map(self._numbers.truth_kinds, store)):
                SymbolicArray(store, positions).require_concrete()  # It may be a mask instead.
        kind = np.dtype(dtype).type
        if kind not in _ARITHMETIC and not (kind is np.str_ and is_inferred):
            SymbolicArray(store, positions).require_concrete()
        if kind is np.str_ and not all(type(_example(item)) in (str, np.str_) for item in store):
            SymbolicArray(store, positions).require_concrete()
        cast = [item if kind_of(item) is kind else self._scalar(kind, item) for item in store]
        result = SymbolicArray(cast, positions)
        return self._with_inferred_type(result) if is_inferred else result

    def _with_inferred_type(self, array: SymbolicArray) -> SymbolicArray:
        """On some streams it may hold integers, and would then truncate what is written to it."""
        return read_only(array) if self._numbers.mixed_kinds else array

    def _ufunc(self, function: np.ufunc, *operands: Any) -> Any:
        return self.each(function, *operands) if len(operands) == function.nin else NotImplemented

    def of_totals(self, items: tuple[Any, ...], dtype: Any) -> Any:
        """The copy of an array that was kept across a read."""
        if not is_traced(items):
            return np.array(items, dtype)
        cast = [as_kind(x, dtype.type) if type(x) is Affine else dtype.type(x) for x in items]
        return SymbolicArray(cast, np.arange(len(cast)))

    def each(self, function: Any, *operands: Any) -> Any:
        """Item by item. The result is a scalar if the operands are."""
        arrays = list(map(self._as_array, operands))
        spread = np.broadcast_arrays(*(array.positions for array in arrays))
        columns = [items_of(SymbolicArray(a.store, p)) for a, p in zip(arrays, spread, strict=True)]
        examples = [np.array([_example(column[0])]) for column in columns if column]
        if function is operator.pow and examples and examples[0].dtype == bool:
            raise NeedsConcreteValue(())  # NumPy squares these in 8 bits.
        with np.errstate(all="ignore"):
            dtype = _ELEMENTWISE.get(function, function)(*examples).dtype if examples else float
        function = SAME_AS.get(function, function)
        results = [self._scalar(function, *items) for items in zip(*columns, strict=True)]
        return self._shaped(results, spread[0].shape, dtype)

    def dot(self, a: Any, b: Any) -> Any:
        a = self._as_array(a)
        b = self._as_array(b)
        ranks = a.positions.ndim, b.positions.ndim
        if ranks not in [(1, 1), (2, 1), (1, 2)] or a.positions.shape[-1] != len(b):
            raise NeedsConcreteValue(())
        products = self.each(np.multiply, a[:, None] if ranks == (1, 2) else a, b)
        if products.store and kind_of(products.store[0]) is np.bool_:
            raise NeedsConcreteValue(())
        numbers = self._numbers
        factors = map(numbers.number, itertools.chain(a.store, b.store))
        if not all(map(numbers.is_whole, factors)):  # BLAS may add a product before rounding it.
            rounded = [numbers.number(item).rounded(np.float64) for item in products.store]
            products = SymbolicArray(rounded, products.positions)
        return self._sum(products, 1 if ranks == (2, 1) else 0)

    def attribute(self, array: SymbolicArray, name: str) -> Any:
        if name in ("shape", "size", "ndim"):
            return getattr(array.positions, name)
        if name == "T":
            return SymbolicArray(array.store, array.positions.T)
        if name in _METHODS:
            return functools.partial(getattr(np, name), array)
        if name == "tolist" and array.positions.ndim == 1:
            return functools.partial(
                list, [self._scalar(_python_kind(x), x) for x in items_of(array)]
            )
        if name == "reshape":
            return functools.partial(np.reshape, array)
        array.require_concrete()

    def item(self, array: SymbolicArray, index: Any) -> Any:
        if is_traced(index):
            array.require_concrete()
        positions = array.positions[index]
        if not isinstance(positions, np.ndarray):
            return array.store[positions]
        view = SymbolicArray(array.store, positions)
        return view if np.may_share_memory(positions, array.positions) else self.array(view)

    def assign(self, array: SymbolicArray, index: Any, value: Any) -> None:
        is_writable = type(array.store) is list and array.store
        if not is_writable or kind_of(array.store[0]) not in _ARITHMETIC:
            array.require_concrete()
        if is_mask_for(array, index) and not self.array(value).positions.ndim:
            value = self._where(index, self.array(value, kind_of(array.store[0])), array)
            index = ...
        if is_traced(index):
            require_all_concrete([array, index])
        positions = np.asarray(array.positions[index])
        source = self.array(value, kind_of(array.store[0]))
        spread = np.broadcast_to(source.positions, positions.shape)
        for position, taken in zip(positions.flat, spread.flat, strict=True):
            array.store[position] = source.store[taken]

    def update(self, array: SymbolicArray, result: Any) -> None:
        """After an operator such as ``+=``, which raises where assignment would cast."""
        store, positions = _flattened(result)
        kinds = [kind_of(item) for item in (*store[:1], *array.store[:1])]
        if positions.shape != array.positions.shape or len(set(kinds)) != 1:
            array.require_concrete()
        self.assign(array, ..., result)

    def _as_array(self, given: Any, dtype: Any = None) -> SymbolicArray:
        is_same = type(given) is SymbolicArray and (
            dtype is None or all(kind_of(item) is np.dtype(dtype).type for item in given.store[:1])
        )
        return given if is_same else self.array(given, dtype)

    def _shaped(self, items: list[Any], shape: tuple[int, ...], dtype: Any = None) -> Any:
        result = self.array(SymbolicArray(items, np.arange(len(items)).reshape(shape)), dtype)
        return self._with_inferred_type(result) if shape else result.store[0]

    def _rows(self, given: Any, axis: int | None) -> tuple[list[list[Any]], tuple[int, ...]]:
        """The items along the axis, for each position on the other axes; and the shape of those."""
        array = self._as_array(given)
        moved = array.positions.ravel() if axis is None else np.moveaxis(array.positions, axis, -1)
        if not moved.size:
            array.require_concrete()
        rows = moved.reshape(-1, moved.shape[-1]).tolist()
        return [[array.store[position] for position in row] for row in rows], moved.shape[:-1]

    def _counted(self, given: Any) -> SymbolicArray:
        """Truth values count as integers."""
        array = self._as_array(given)
        has_truths = any(kind_of(item) is np.bool_ for item in array.store[:1])
        return self.array(array, int) if has_truths else array

    def _sum(self, a: Any, axis: int | None = None) -> Any:
        rows, shape = self._rows(self._counted(a), axis)
        numbers = self._numbers
        totals = [numbers.total(list(map(numbers.number, row)), kind_of(row[0])) for row in rows]
        return self._shaped(totals, shape)

    def _mean(self, a: Any, axis: int | None = None, *, ddof: int = 0) -> Any:
        a = self._as_array(a, float)
        count = a.positions.size if axis is None else a.positions.shape[axis]
        return self.each(np.divide, self._sum(a, axis), count - ddof)

    def _average(self, a: Any, *, weights: Any = None) -> Any:
        if weights is None:
            return self._mean(a)
        weights = self.array(weights, float)
        return self.each(np.divide, self.dot(a, weights), self._sum(weights))

    def _variance(self, a: Any, *, ddof: int = 0) -> Any:
        deviations = self.each(np.subtract, self._as_array(a, float), self._mean(a))
        return self._mean(self.each(np.square, deviations), ddof=ddof)

    def root_of(self, variance: Any) -> Any:
        """A box around a variance may reach below 0, where the root has no bounds."""
        return self.each(np.sqrt, self.each(np.maximum, variance, 0.0))

    def _statistic(self, model: Callable[[Any], Any], data: Any) -> Any:
        """It is computed exactly and rounded once, which the error of the float version covers."""
        items = self.listed(data)
        if not all(kind_of(item) in (bool, int, float) for item in items):
            SymbolicArray(items, None).require_concrete()
        self._numbers.may_be_any_of(float, *(type(+kind_of(item)(1)) for item in items))
        return self._scalar(float, model(self.array(items, float)))

    def _reduce(self, function: Any, a: Any, axis: int | None = None) -> Any:
        rows, shape = self._rows(a, axis)
        step = functools.partial(self._scalar, SAME_AS[function])
        return self._shaped([functools.reduce(step, row) for row in rows], shape)

    def _accumulate(self, function: Any, a: Any, axis: int | None) -> Any:
        rows, shape = self._rows(a, axis)
        step = functools.partial(self._scalar, SAME_AS[function])
        items = [item for row in rows for item in itertools.accumulate(row, step)]
        store, positions = _parts(self._shaped(items, (*shape, len(rows[0]))))
        return SymbolicArray(store, positions if axis is None else np.moveaxis(positions, -1, axis))

    def _clip(self, a: Any, a_min: Any = None, a_max: Any = None) -> Any:
        a = self.array(a) if a_min is None else self.each(np.maximum, a, a_min)
        return a if a_max is None else self.each(np.minimum, a, a_max)

    def _where(self, condition: Any, x: Any, y: Any) -> Any:
        result = self.each(choose, self.each(np.bool_, condition), x, y)
        return self._as_array(result)  # Even of scalars.

    def listed(self, given: Any) -> list[Any]:
        items, positions = _flattened(given) if is_array(given) else (list(given), np.zeros(0))
        if positions.ndim != 1 or any(type(x) in (list, tuple, SymbolicArray) for x in items):
            SymbolicArray(items, positions).require_concrete()
        return items

    def _sorted(self, data: Any, /, *, reverse: bool = False) -> list[Any]:
        return self._orders.in_order(self.listed(data))[:: -1 if reverse else 1]

    def _middle(self, items: list[Any]) -> list[Any]:
        return self._orders.in_order(items)[(len(items) - 1) // 2 : len(items) // 2 + 1]

    def _median(self, data: Any) -> Any:
        middle = self._middle(self.listed(data))
        return middle[0] if len(middle) == 1 else self._statistic(self._mean, middle)

    def _quantile(self, function: Any, a: Any, q: Any) -> Any:
        """Like NumPy, it interpolates from the item whose rank is nearer."""
        items = self.listed(self.array(a))
        ranks: Any = None if is_traced(q) else function(np.arange(len(items)), q)
        if np.asarray(ranks).dtype != float or any(map(self._numbers.truth_kinds, items)):
            return NotImplemented
        ordered = self.array(self._orders.in_order(items), float)
        below = np.floor(ranks).astype(int)
        nearer = below + (ranks - below >= 0.5)
        rise = self.each(np.subtract, ordered[np.ceil(ranks).astype(int)], ordered[below])
        return self.each(np.add, ordered[nearer], self.each(np.multiply, rise, ranks - nearer))

    def _bincount(self, a: Any, *, minlength: int = 0) -> SymbolicArray:
        items = self.listed(self.array(a))
        values = self._orders.values(items)
        if values is None or values[0] < 0 or values[-1] >= minlength:  # Its length would vary.
            raise NeedsConcreteValue(())
        counts = [self._orders.count(items, operator.eq, value) for value in range(minlength)]
        return self.array(counts, int)

    def _unique(self, a: Any, *, return_counts: bool = False) -> Any:
        values, counts = zip(*self._orders.occurrences(self.listed(self.array(a))), strict=True)
        return (np.array(values), self.array(counts)) if return_counts else np.array(values)

    def _windows(self, x: Any, window_shape: int) -> SymbolicArray:
        array = self._as_array(x)
        return SymbolicArray(array.store, sliding_window_view(array.positions, window_shape))

    def _convolve(self, a: Any, v: Any, mode: str = "full") -> Any:
        a, v = sorted([self.array(a), self.array(v)], key=len, reverse=True)
        if mode == "full":
            zeros = np.zeros(len(v) - 1, bool)
            a = self._joined(np.concatenate, [zeros, a, zeros])
        elif mode != "valid":
            raise NeedsConcreteValue(())
        return self.dot(self._windows(a, len(v)), v[::-1])

    def _joined(self, join: Any, parts: Any) -> SymbolicArray:
        store: list[Any] = []
        shifted = []
        for part in map(self.array, parts):
            if not part.store:  # It has a type, but no item to tell it by.
                raise NeedsConcreteValue(())
            shifted.append(part.positions + len(store))
            store.extend(part.store)
        return self.array(SymbolicArray(store, join(shifted)))


def is_mask_for(array: Any, index: Any) -> bool:
    if type(index) is not SymbolicArray or index.positions.shape != array.shape:
        return False
    return index.positions.size > 0 and all(kind_of(item) is np.bool_ for item in items_of(index))


def _along_first_axis(method: Any, function: Any, array: Any, axis: int = 0) -> Any:
    return method(function, array, axis)


def _chosen(numbers: TracedNumbers, condition: Any, x: Any, y: Any) -> Any:
    kind = np.result_type(x.kind, y.kind).type
    return numbers.chosen(truth(numbers, condition), x, y, kind)


ARRAY_RULES = RULES | {choose: _chosen}
_ELEMENTWISE: dict[Any, Any] = {choose: np.where}
_SHIFTED = slice(1, None), slice(None, -1)


def _parts(array: SymbolicArray) -> tuple[Any, Any]:
    return array.store, array.positions


def _python_kind(item: Any) -> type:
    return type(np.asarray(_example(item)).item())


def _example(item: Any) -> Any:
    """A value of the item's type."""
    if type(item) is LetterFunction:
        return np.array(item.values)[0] if kind_of(item) is not str else max(item.values, key=len)
    return kind_of(item)(1) if isinstance(item, Symbolic) else item


def are_vectors(letters: tuple[Any, ...]) -> bool:
    """Whether NumPy makes a row of numbers of each, and all of one length."""
    if any(type(letter) is not tuple for letter in letters):
        return False
    kinds = {type(entry) for letter in letters for entry in letter}
    return len(set(map(len, letters))) == 1 and kinds <= {int, float}


def _flattened(given: Any) -> tuple[list[Any], Any]:
    """The items in order, and their positions in the shape that NumPy would give them."""
    if type(given) is Prefix:
        given = given.concrete()
    if type(given) is LetterFunction and are_vectors(given.values):
        given = [LetterFunction(given.cell, entry) for entry in zip(*given.values, strict=True)]
    if type(given) is SymbolicArray:
        items = items_of(given)
        shape = given.positions.shape
    elif type(given) in (list, tuple) and is_traced(given):
        parts = list(map(_flattened, given))
        items = [item for store, _ in parts for item in store]
        shape = np.array([positions for _, positions in parts]).shape
    elif is_symbolic_scalar(given):
        items = [given]
        shape = ()
    elif type(given) not in _PLAIN and not isinstance(given, np.generic):
        require_all_concrete([given])
        raise NeedsConcreteValue(())  # A masked array, say, has operators of its own.
    else:
        array = np.asarray(given)
        if array.dtype.hasobject:
            raise NeedsConcreteValue(())
        items = list(array.flat)
        shape = array.shape
    return items, np.arange(len(items)).reshape(shape)
