"""From a label's raw results to an objective's letters."""

import difflib
import re
from collections.abc import Hashable, Iterable
from functools import lru_cache
from typing import Any

from learners.environments.index import RESET, Outcome, StateIndex
from type2 import InvalidInput
from type2.alphabets import Alphabet, Neighbours, names_in
from type2.errors import brief
from type2.streams import spell, spell_letter


def outcome_position(outcome: Outcome, alphabet: Alphabet) -> int:
    """The position of the outcome's letter. A reset has none, and gets the one past the last."""
    return len(alphabet) if outcome.pair == RESET else alphabet.index(outcome.letter)


def tail_position(state: Any, letter: Hashable, alphabet: Alphabet) -> int:
    return alphabet.index(tail_letter(state, letter, alphabet))


def tail_letter(state: Any, letter: Hashable, alphabet: Alphabet) -> Any:
    """The letter that repeats after the episode has ended in ``state``. It is never rounded."""
    try:
        return alphabet.canonical(letter)
    except InvalidInput as error:
        raise InvalidInput(
            f"{error} It is the letter that repeats after the episode ends in state "
            f"{brief(state)}: after_end= can name another."
        ) from None


def positions(letters: Iterable[Hashable], index: StateIndex, alphabet: Alphabet) -> list[int]:
    """The position of each letter. One outside the alphabet is an error, as is such a tail."""
    found = list(map(lru_cache(maxsize=None, typed=True)(alphabet.index), letters))
    require_letters((), index, alphabet)
    return found


def require_letters(letters: Iterable[Hashable], index: StateIndex, alphabet: Alphabet) -> None:
    """Raises unless the alphabet can read these, and the tails."""
    for letter in letters:
        alphabet.canonical(letter)
    for state, tail in index.tails.items():
        tail_letter(index.states[state], tail, alphabet)


def letter_positions(index: StateIndex, alphabet: Alphabet) -> list[int]:
    """The position of each outcome's letter. A letter outside the alphabet is an error."""
    steps = iter(positions((o.letter for o in index.outcomes if o.pair != RESET), index, alphabet))
    return [len(alphabet) if outcome.pair == RESET else next(steps) for outcome in index.outcomes]


def listed_neighbours(letters: Iterable[Hashable], alphabet: Alphabet) -> list[Neighbours]:
    """Where in the alphabet each letter is, of the steps that a structure lists."""
    try:
        return list(map(alphabet.neighbours, letters))
    except InvalidInput as error:
        raise InvalidInput(
            f"{error} It is the letter of a step that structure= lists, which counts even if it "
            "never happens."
        ) from None


def unseen_names(
    alphabet: Alphabet,
    produced: Iterable[Hashable],
    *,
    remedy: str = "If that is a surprise, check the spelling.",
) -> list[str]:
    """A note if the label never gave a name that the objective mentions, or gave nothing."""
    letters: set[Any] = set(produced)
    if not letters:
        return []
    if alphabet.propositions is None:
        neutral = alphabet.letters[alphabet.neutral]
        if len(alphabet) == 1 or set(map(alphabet.canonical, letters)) != {neutral}:
            return []
        only = spell_letter(neutral)
        return [f"The label only ever produced {only}. If that is a surprise, check it."]
    unseen = alphabet.propositions.difference(
        *(names_in(x, alphabet.propositions) for x in letters)
    )
    if not unseen:
        return []
    given = {name for x in letters for name in ([x] if isinstance(x, str) else x)}
    others = {name.casefold(): name for name in sorted(given - alphabet.propositions)}
    for name in sorted(unseen):
        for close in difflib.get_close_matches(name.casefold(), others, n=1, cutoff=0.75):
            remedy = f"It gives {brief(others[close])}: check the spelling."
        if re.search("[<>=]", name) and not re.search("[<>=]", "".join(given)):
            remedy = (
                "A comparison is evaluated only on a PRISM model with its own label. Elsewhere it "
                "is one name, which the label must give; between names, write <-> or xor."
            )
    return [
        f"The label never produced {spell(sorted(unseen))[1:-1]}, which the objective mentions. "
        + remedy
    ]
