"""From a label's raw results to an objective's letters."""

from collections.abc import Hashable, Iterable
from functools import lru_cache

from learners.environments.chart import RESET, Chart, Outcome
from type2 import InvalidInput
from type2.alphabets import Alphabet
from type2.errors import brief
from type2.streams import spell


def outcome_position(outcome: Outcome, alphabet: Alphabet) -> int:
    """The position of the outcome's letter. A reset has none, and gets the one past the last."""
    return len(alphabet) if outcome.pair == RESET else alphabet.index(outcome.letter)


def tail_position(chart: Chart, state: int, alphabet: Alphabet) -> int:
    try:
        return alphabet.index(chart.tails[state])
    except InvalidInput as error:
        raise InvalidInput(
            f"{error} It is the letter that repeats after the episode ends in state "
            f"{brief(chart.states[state])}: after_end= can name another."
        ) from None


def positions(letters: Iterable[Hashable], chart: Chart, alphabet: Alphabet) -> list[int]:
    """The position of each letter. One outside the alphabet is an error, as is such a tail."""
    found = list(map(lru_cache(maxsize=None, typed=True)(alphabet.index), letters))
    for state in chart.tails:
        tail_position(chart, state, alphabet)
    return found


def letter_positions(chart: Chart, alphabet: Alphabet) -> list[int]:
    """The position of each outcome's letter. A letter outside the alphabet is an error."""
    steps = iter(positions((o.letter for o in chart.outcomes if o.pair != RESET), chart, alphabet))
    return [len(alphabet) if outcome.pair == RESET else next(steps) for outcome in chart.outcomes]


def unseen_names(
    alphabet: Alphabet,
    produced: Iterable[Hashable],
    *,
    remedy: str = "If that is a surprise, check the spelling.",
) -> list[str]:
    """A note on the names that the objective mentions and the label never gave, if any."""
    letters = set(produced)
    if alphabet.propositions is None or not letters:
        return []
    unseen = alphabet.propositions.difference(*map(alphabet.canonical, letters))
    if not unseen:
        return []
    for word in (operator + name for name in sorted(unseen) for operator in "FGX"):
        if any(x == word or (isinstance(x, frozenset | tuple) and word in x) for x in letters):
            remedy = f'A formula reads {word} as {word[0]} {word[1:]}: write "{word}", in quotes.'
    return [
        f"The label never produced {spell(sorted(unseen))[1:-1]}, which the objective mentions. "
        + remedy
    ]
