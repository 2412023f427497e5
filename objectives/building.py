"""What the entries of the catalogue have in common."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any

from gmpy2 import mpq

from type2 import InvalidInput, Machine, NotContinuous, Q
from type2.alphabets import Alphabet
from type2.machines.composite import short
from type2.machines.over_names import over_names
from type2.machines.recurrence import Recurrence
from type2.name_sets import reads_every_set
from type2.rationals import ONE, ZERO, named

NEAREST_GAMMA = Q("0.99")
TRUTH_VALUES = ZERO, ONE


def named_recurrence(
    name: str,
    step: Callable[[Any, Any], Any],
    alphabet: Iterable[Any],
    start: Hashable,
    *,
    is_own: bool = True,
    value_range: tuple[mpq, mpq] | None = None,
) -> Machine:
    remedy = "Use a smaller formula, or smaller bounds or horizons"

    def make(letters: Iterable[Any]) -> Machine:
        f = Recurrence(step, letters, start, is_own=is_own, size_remedy=remedy)
        f.name = short(name)
        f.value_range = value_range
        return f

    if isinstance(alphabet, Alphabet) and reads_every_set(alphabet):
        return over_names(name, alphabet, make)
    return make(alphabet)


def discounted_by(gamma: Any, make: Callable[[mpq], Machine]) -> Machine:
    """``make(gamma)``. At gamma 1 that may be discontinuous, which is then shown at once."""
    discount = named("gamma", gamma)
    if not 0 <= discount <= 1:
        raise InvalidInput(f"gamma is {gamma}. Give a discount in [0, 1], such as 0.99.")
    f = make(discount)
    if discount == 1:
        try:
            f.automaton(1)
        except NotContinuous as error:
            error.nearest = make(NEAREST_GAMMA)
            raise
    return f
