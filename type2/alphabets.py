"""Finite alphabets, and what counts as one of their letters."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from gmpy2 import mpq
from more_itertools import powerset_of_sets, take

from type2.errors import InvalidInput, brief, excerpt
from type2.rationals import ZERO, Q, is_number
from type2.sizes import limits, to_raise
from type2.streams import Stream, is_lasso, lasso_parts, spell, spell_letter
from type2.text import composed


class Atom(str):
    """A name from a formula, with the other ways in which its author may have meant it.

    ``spellings`` holds the words that it was cut from: ``Goal`` for the ``oal`` of ``G oal``.
    ``prism_note`` says how PRISM groups the formula, if it does so differently.
    """

    spellings: tuple[str, ...] = ()
    prism_note: str = ""

    @staticmethod
    def misread(word: str, name: str) -> InvalidInput:
        """The error for an environment that has the name ``word``, where ``name`` was read."""
        operators = " ".join(word.removesuffix(name))
        return InvalidInput(
            f"The label gives the name {brief(word)}, but a formula reads {excerpt(word)} as "
            f'{excerpt(f"{operators} {name}")}. Write "{excerpt(word)}", in quotes; or, if '
            "operators were meant, put a space after them."
        )


class Neighbours(NamedTuple):
    """The positions of two letters. What was read is their mean, with ``share`` on the second."""

    below: int
    above: int
    share: mpq


class Alphabet:
    """A finite, ordered set of letters, in which equal numbers, or vectors of them, are one letter.

    If every letter is a set of names, the alphabet is propositional: it then takes any collection
    of names, or one name, and drops the names that it does not mention.
    """

    def __init__(self, letters: Iterable[Any]) -> None:
        distinct: list[Any] = []
        self._indices: dict[Hashable, int] = {}
        for letter in _listed(letters):
            index = self._indices.setdefault(_identity(letter), len(distinct))
            self._indices.setdefault(letter, index)
            if index == len(distinct):
                distinct.append(letter)
        self.letters = tuple(distinct)
        self.propositions: frozenset[str] | None = None
        if all(isinstance(x, frozenset) and _are_names(x) for x in distinct):
            self.propositions = frozenset().union(*distinct)

    def __len__(self) -> int:
        return len(self.letters)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.letters)

    def __repr__(self) -> str:
        return f"Alphabet({spell(self.letters)})"

    def index(self, letter: Any) -> int:
        """The position of the letter that ``letter`` stands for."""
        with suppress(KeyError, TypeError):
            return self._indices[letter]
        key = letter if self.propositions is None else names_in(letter, self.propositions)
        with suppress(KeyError, TypeError, InvalidInput):
            return self._indices[_identity(key)]
        raise InvalidInput(
            f"The letter {spell_letter(letter)} is not in the alphabet {spell(self.letters)}. "
            "Add it to the objective's alphabet (for a reward objective, to its rewards), or give "
            f"a label or stream that produces these letters.{self._advice_on_floats(letter)}"
        )

    def _advice_on_floats(self, letter: Any) -> str:
        if is_number(letter) and all(map(is_number, self.letters)):
            return (
                " A float matches only the decimal that it prints as. For rewards that are "
                "computed or noisy, give discounted_reward or finite_horizon_reward "
                "between=(low, high) in place of rewards=; for another objective, round them in "
                "the label."
            )
        if _is_vector(letter) and all(map(_is_vector, self.letters)):
            return (
                " Each entry matches only the decimal that it prints as, so give a float32 array "
                "as it is, or round its entries. The letter after the end is a vector too."
            )
        return ""

    def neighbours(self, letter: Any) -> Neighbours:
        """Here they are the letter itself. Only ``Levels`` reads what lies between two letters."""
        position = self.index(letter)
        return Neighbours(position, position, ZERO)

    def canonical(self, letter: Any) -> Any:
        """The letter that ``letter`` stands for, as the alphabet was given it."""
        return self.letters[self.index(letter)]

    @property
    def neutral(self) -> int:
        """The position of the letter for "nothing happens": 0, the empty set, or else the first."""
        return self._indices.get(0, self._indices.get(frozenset(), 0))


def names_in(letter: Any, propositions: frozenset[str]) -> frozenset[str]:
    """Those of ``propositions`` that hold in a letter: a collection of names, or one name."""
    if isinstance(letter, str):
        if len(letter) > 1 and letter not in propositions and set(letter) <= propositions:
            raise InvalidInput(
                f"The letter {brief(letter)} would be read as one name. For several names, "
                f"give a collection such as {spell_letter(frozenset(letter))}."
            )
        letter = [letter]
    if (isinstance(letter, Mapping) and letter) or not _are_names(letter):
        raise InvalidInput(
            f"The letter {brief(letter)} is not in the alphabet, whose letters are sets of "
            f"the names {spell(sorted(propositions))}. Give a label (--label at the command line) "
            "or a stream with the names that hold: a set of them, one name, or an empty set. Or "
            "translate the letters with .on(...). A policy needs the label that it was made for."
        )
    for name in propositions:
        for word in name.spellings if isinstance(name, Atom) else ():
            if word in letter and word not in propositions:
                raise Atom.misread(word, name)
    if "".join(propositions).isascii():
        return propositions.intersection(letter)
    given = set(map(composed, letter))
    return frozenset(name for name in propositions if composed(name) in given)


def require_whole_names(w: Stream[Any], propositions: frozenset[str] | None) -> None:
    """``Stream.lasso([], "goal")`` has the letters g, o, a and l, in none of which goal holds."""
    if not propositions or not is_lasso(w):
        return
    for part in lasso_parts(w):
        name = "".join(part) if all(isinstance(x, str) and len(x) == 1 for x in part) else None
        if name in propositions and not propositions.issuperset(part):
            raise InvalidInput(
                f"The name {brief(name)} was split into one letter for each character. "
                f"Put it in a list: [{brief(name)}]."
            )


def subsets(*names: str) -> Alphabet:
    """The propositional alphabet: every set of the given names.

    Args:
        *names: The propositions.

    Returns:
        An alphabet whose letters are frozensets.

    Raises:
        InvalidInput: If a name is not text, or there are more sets than ``limits.letters``.

    Example:
        >>> [sorted(letter) for letter in type2.subsets("fire", "goal")]
        [[], ['fire'], ['goal'], ['fire', 'goal']]
    """
    if not _are_names(names):
        raise InvalidInput(f"{brief(names)} are not all names. Write subsets('fire', 'goal').")
    distinct = list(dict.fromkeys(names))
    if 2 ** len(distinct) > limits.letters:
        raise InvalidInput(
            f"{len(distinct)} propositions make more than the limit of {limits.letters:,} "
            "letters. Merge names in the label, or list only the sets that occur as the alphabet. "
            + to_raise("letters")
        )
    alphabet = Alphabet(powerset_of_sets(str(n) if isinstance(n, Atom) else n for n in distinct))
    alphabet.propositions = frozenset(distinct)  # Letters are saved in files, so hold plain text.
    return alphabet


def _are_names(letter: Any) -> bool:
    return isinstance(letter, Collection) and all(isinstance(name, str) for name in letter)


def _is_vector(letter: Any) -> bool:
    is_listed = isinstance(letter, tuple | list) or getattr(letter, "ndim", 0) == 1
    return is_listed and all(map(is_number, letter))


def _identity(letter: Any) -> Hashable:
    if is_number(letter):
        return Q(letter)
    if isinstance(letter, tuple) or _is_vector(letter):
        with suppress(InvalidInput):  # An entry may be infinite.
            return tuple(map(_identity, letter))
    return letter


def _listed(letters: Iterable[Any]) -> list[Any]:
    if not isinstance(letters, Iterable):
        raise InvalidInput(
            f"{brief(letters)} is not a finite alphabet. List the letters, as in [0, 1] or "
            "type2.subsets('a', 'b')."
        )
    listed = take(limits.letters + 1, letters)
    if len(listed) > limits.letters:
        raise InvalidInput(
            f"The alphabet is infinite, or has more than {limits.letters:,} letters. A modulus "
            "exists only over a finite alphabet: round or group the letters, and list them. "
            + to_raise("letters")
        )
    if not listed:
        raise InvalidInput("The alphabet is empty. Give it at least one letter.")
    if isinstance(letters, set | frozenset):
        listed.sort(key=spell_letter)  # A set's own order changes from one process to the next.
    return [_hashable(letter) for letter in listed]


def _hashable(letter: Any) -> Hashable:
    if isinstance(letter, set):
        return frozenset(letter)
    if is_number(letter) and hasattr(letter, "dtype"):
        # NumPy integers overflow inside exact arithmetic.
        return float(str(letter)) if letter.dtype.kind == "f" else letter.item()
    if getattr(letter, "ndim", 0) == 1 or (type(letter) is tuple and _is_vector(letter)):
        return tuple(map(_hashable, letter))
    try:
        hash(letter)
    except TypeError:
        raise InvalidInput(
            f"The letter {brief(letter)} is not hashable. Use a tuple or a frozenset."
        ) from None
    return letter
