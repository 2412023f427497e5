"""Alphabets for so many names that their sets are not all listed (docs/formats.md)."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NoReturn

from type2.alphabets import Alphabet, names_in, subsets
from type2.errors import BudgetExceeded, InvalidInput, counted
from type2.graphs import Numbering
from type2.sizes import limits, to_raise
from type2.streams import spell, spell_letter

MOST_LISTED_NAMES = 10  # Above this, letters that an objective cannot tell apart are merged.
MANY_LETTERS = 2**MOST_LISTED_NAMES  # Above this, a solver keeps to those that its model gives.
MOST_CLASSES = 4096

LIST_THE_LETTERS = (
    "If the label gives few sets of names, list them all, as in f.on(lambda names: names, "
    "alphabet=[set(), {'a'}, {'a', 'b'}]); at the command line, give file.py:name of that. With "
    "an MDP, a solver lists them itself."
)

# For each name in turn, and each node: the next layer's node if the name is absent, and if not.
Decisions = Sequence[Sequence[tuple[int, int]]]


class LetterClasses(Alphabet):
    """All sets of the names, in classes. One set stands for each, and the empty one is first."""

    def __init__(self, names: Sequence[str], decisions: Decisions) -> None:
        examples: dict[int, frozenset[str]] = {0: frozenset()}
        for name, layer in zip(names, decisions, strict=True):
            earlier = examples
            examples = {}
            for node, (absent, present) in enumerate(layer):
                examples.setdefault(absent, earlier[node])
                examples.setdefault(present, earlier[node] | {str(name)})
        super().__init__(examples[node] for node in range(len(examples)))
        self._known: dict[Hashable, int] = {letter: k for k, letter in enumerate(self.letters)}
        self.names = tuple(names)
        self.decisions = decisions
        self.propositions: frozenset[str] = frozenset(names)

    def index(self, letter: Any) -> int:
        with suppress(KeyError, TypeError):
            return self._known[letter]
        holding = names_in(letter, self.propositions)
        node = 0
        for name, layer in zip(self.names, self.decisions, strict=True):
            node = layer[node][name in holding]
        if type(letter) is frozenset and len(self._known) < limits.letters:
            self._known[letter] = node
        return node

    def __repr__(self) -> str:
        return f"<the sets of {spell(self.names)}, as {counted(len(self), 'letter')}>"


class ListedSets(Alphabet):
    """Only these sets of the names. Any other is refused, even if none of these has its names."""

    def __init__(self, names: frozenset[str], letters: Iterable[Any]) -> None:
        super().__init__(frozenset(map(str, names_in(letter, names))) for letter in letters)
        self.propositions: frozenset[str] = names

    def index(self, letter: Any) -> int:
        holding = names_in(letter, self.propositions)
        with suppress(InvalidInput):
            return super().index(holding)
        raise InvalidInput(
            f"The letter {spell_letter(holding)} is none of {spell(self.letters)}, which are all "
            "that the model gave for which this policy was made. Plan again with the new model."
        )


class UnlistedSets(Alphabet):
    """All sets of the names, of which there are more than ``limits.letters``."""

    def __init__(self, names: Iterable[str]) -> None:
        self.propositions: frozenset[str] = frozenset(names)

    @property
    def letters(self) -> NoReturn:  # type: ignore[override]
        self.refuse()

    def index(self, letter: Any) -> NoReturn:
        self.refuse()

    def canonical(self, letter: Any) -> frozenset[str]:
        return names_in(letter, self.propositions)

    def refuse(self) -> NoReturn:
        raise BudgetExceeded(
            f"{len(self.propositions)} names make more than the limit of {limits.letters:,} "
            f"letters, and the objective tells too many of them apart. {LIST_THE_LETTERS} Do that "
            f"before any arithmetic with it. {to_raise('letters')}"
        )

    def __repr__(self) -> str:
        return f"<all sets of {spell(sorted(self.propositions))}>"


def has_many_letters(alphabet: Alphabet) -> bool:
    if isinstance(alphabet, UnlistedSets):
        return True
    return alphabet.propositions is not None and len(alphabet) > MANY_LETTERS


def reads_every_set(alphabet: Alphabet) -> bool:
    if isinstance(alphabet, LetterClasses | UnlistedSets):
        return True
    return alphabet.propositions is not None and len(alphabet) == 2 ** len(alphabet.propositions)


def single_names(alphabet: Alphabet) -> ListedSets:
    """A few letters that show much of an objective: each name alone, and none."""
    names = alphabet.propositions or frozenset()
    return ListedSets(names, [(), *([name] for name in sorted(names))])


def every_set(names: Sequence[str], classes: Callable[[], LetterClasses | None]) -> Alphabet:
    """The smallest alphabet that reads any set of the names, given the objective's ``classes``."""
    if len(names) > MOST_LISTED_NAMES and (found := classes()) is not None:
        return found
    return subsets(*sorted(names)) if 2 ** len(names) <= limits.letters else UnlistedSets(names)


def spelt_out(letters: Any) -> Any:
    """For the user's own code, which may tell the sets of one class apart."""
    return subsets(*sorted(letters.names)) if isinstance(letters, LetterClasses) else letters


def classes_by(
    names: Sequence[str],
    start: Hashable,
    after: Callable[[Any, int, bool], Hashable],
    most: int = MOST_CLASSES,
) -> LetterClasses | None:
    """Sets are alike if they lead to one state, ``after(state, k, whether name k holds)``.

    None if there are ever more than ``most`` states.
    """
    states = [start]
    decisions = []
    for k in range(len(names)):
        following = Numbering[Hashable]()
        layer = [(following(after(x, k, False)), following(after(x, k, True))) for x in states]
        if len(following) > most:
            return None
        decisions.append(layer)
        states = following.nodes
    return LetterClasses(names, decisions)


def common_letters(alphabets: Sequence[Alphabet]) -> Alphabet:
    """One that tells apart all that these do. Each reads every set of its own names."""
    names = sorted(frozenset().union(*(own.propositions or () for own in alphabets)))
    return every_set(names, lambda: _common_classes(alphabets))


def _common_classes(alphabets: Sequence[Alphabet]) -> LetterClasses | None:
    if not any(isinstance(alphabet, LetterClasses) for alphabet in alphabets):
        return None
    parts = [part for part in map(_as_classes, alphabets) if part is not None]
    if len(parts) < len(alphabets):
        return None
    names = list(dict.fromkeys(name for part in parts for name in part.names))
    # The parts may test the names in other orders, so each becomes a reduced diagram.
    tests = Numbering[tuple[str, int, int]]()  # A class c is the leaf ~c.

    def test(name: str, absent: int, present: int) -> int:
        return absent if absent == present else tests((name, absent, present))

    def root_of(part: LetterClasses) -> int:
        below = [~leaf for leaf in range(len(part))]
        for name, layer in zip(part.names[::-1], part.decisions[::-1], strict=True):
            below = [test(name, below[absent], below[present]) for absent, present in layer]
        return below[0]

    @cache
    def given(node: int, known: str, holds: bool) -> int:
        if node < 0:
            return node
        name, absent, present = tests.nodes[node]
        if name == known:
            return present if holds else absent
        return test(name, given(absent, known, holds), given(present, known, holds))

    def after(nodes: tuple[int, ...], k: int, holds: bool) -> tuple[int, ...]:
        return tuple(given(node, names[k], holds) for node in nodes)

    return classes_by(names, tuple(map(root_of, parts)), after)


def _as_classes(alphabet: Alphabet) -> LetterClasses | None:
    if isinstance(alphabet, LetterClasses):
        return alphabet
    return classes_by(sorted(alphabet.propositions or ()), (), lambda x, _, holds: (*x, holds))
