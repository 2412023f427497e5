"""A range of real rewards as a finite alphabet (Lemma 26 of docs/rewards.md)."""

from collections.abc import Sequence
from typing import Any, NoReturn

from gmpy2 import mpq

from type2.alphabets import Alphabet, Neighbours
from type2.errors import InvalidInput, brief, plain
from type2.rationals import ZERO, Q, decimal_text, is_number, named, natural

# Fewer levels add more variance, and more add outcomes to learn. Any number would be valid.
USUAL_LEVELS = 41
_MOST_LEVELS = 4096
_SHOWN_DIGITS = 17


class Levels(Alphabet):
    """``count`` evenly spaced levels from ``low`` to ``high``, and 0, for a linear objective.

    Any number in the range can be read, as a mixture of its ``neighbours``. Only a level has an
    ``index``, so code that knows nothing of mixtures refuses the rest.
    """

    def __init__(self, low: mpq, high: mpq, count: int) -> None:
        self.low = low
        self.high = high
        self.count = count
        self.spacing = (high - low) / (count - 1)
        super().__init__([*(low + k * self.spacing for k in range(count)), ZERO])

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Levels):
            return False
        return (self.low, self.high, self.count) == (other.low, other.high, other.count)

    def __hash__(self) -> int:
        return hash(self.letters)

    def __repr__(self) -> str:
        low, high = (decimal_text(end, digits=_SHOWN_DIGITS) for end in (self.low, self.high))
        count = "" if self.count == USUAL_LEVELS else f", levels={self.count}"
        return f"between=({low}, {high}){count}"

    def canonical(self, letter: Any) -> mpq:
        """The number itself, exactly."""
        if not is_number(letter):
            raise InvalidInput(
                f"The letter {brief(letter)} is not a number, as {self} needs. Give a label that "
                "returns one reward, such as lambda step: step.reward; of a vector, take one entry "
                "or a weighted sum."
            )
        try:
            reward = Q(letter)
        except InvalidInput:
            raise InvalidInput(
                f"The reward {plain(letter)} is not a finite number, as {self} needs. Mend the "
                "environment or the label that gave it."
            ) from None
        if reward and not self.low <= reward <= self.high:
            raise InvalidInput(
                f"The reward {plain(letter)} is outside {self}. Give a range that holds every "
                "reward that can occur, with some room for the rounding of floats, or clip the "
                "reward in the label."
            )
        return reward

    def neighbours(self, letter: Any) -> Neighbours:
        reward = self.canonical(letter)
        if not reward:
            return Neighbours(self.neutral, self.neutral, ZERO)
        whole, rest = divmod(reward - self.low, self.spacing)
        below = int(whole)
        return Neighbours(below, below + 1 if rest else below, rest / self.spacing)

    def index(self, letter: Any) -> int:
        below, _, share = self.neighbours(letter)
        if share:
            raise InvalidInput(
                f"Here the reward {plain(letter)} must be a letter of its own, and {self} has only "
                "some levels. List the rewards that can occur with rewards= instead."
            )
        return below

    def refuse(self, what: str) -> NoReturn:
        """``what`` is not linear in each reward, so rounding would change its value."""
        raise InvalidInput(
            f"{what} is not linear in the rewards, and an objective with {self} can only be added, "
            "scaled and shifted. Round the reward in the label, as in round(step.reward, 1), and "
            "list the results with rewards=."
        )


def levels_between(between: Any, levels: Any) -> Levels:
    is_listed = isinstance(between, Sequence) and not isinstance(between, str | bytes)
    if not (is_listed or getattr(between, "ndim", 0) == 1) or len(between) != 2:
        raise InvalidInput(
            f"between is {brief(between)}. Give the least and the greatest reward, as in (-1, 10), "
            "or at the command line -1,10."
        )
    low, high = (named("between", end) for end in between)
    if not low < high:
        raise InvalidInput(f"between is {brief(between)}. Give a lesser number, then a greater.")
    count = natural("levels", USUAL_LEVELS if levels is None else levels, least=2)
    if count > _MOST_LEVELS:
        raise InvalidInput(f"levels is {count:,}. Give at most {_MOST_LEVELS:,}.")
    return Levels(low, high, count)


def levels_of(alphabet: Alphabet) -> Levels | None:
    return alphabet if isinstance(alphabet, Levels) else None
