"""Real rewards rounded to an objective's levels, with no bias (Lemma 26 of docs/rewards.md)."""

import copy
from array import array
from collections.abc import Hashable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from gmpy2 import mpq
from numpy.typing import NDArray

from learners.arrays import Ints
from learners.environments.index import RESET, StateIndex, equal
from learners.environments.model_source import ModelSource
from type2 import InvalidInput
from type2.alphabets import Alphabet, Neighbours
from type2.levels import Levels
from type2.rationals import ONE, ZERO

_TICKETS = 2**52


def mixture_of(letter: Any, levels: Levels) -> list[tuple[mpq, mpq]]:
    """The one or two levels whose mean is ``letter``, each with its weight."""
    below, above, share = levels.neighbours(letter)
    lower = levels.letters[below], ONE - share
    return [lower, (levels.letters[above], share)] if share else [lower]


def may_be_recorded(letter: Hashable, recorded: Hashable, levels: Levels | None) -> bool:
    if levels is None:
        return equal(letter, recorded)
    with suppress(InvalidInput):
        return any(level == recorded for level, _ in mixture_of(letter, levels))
    return False


def split_outcomes(source: ModelSource, levels: Levels) -> ModelSource:
    """A known model in which each outcome's probability is shared between its two levels."""
    starts = len(source.outcomes(RESET))
    split = copy.copy(source)
    split.first_outcome = array("q", [0, starts])
    split.next_states = source.next_states[:starts]
    split.letters = source.letters[:starts]
    split.probabilities = source.probabilities[:starts]
    split.rewards = source.rewards[:starts]
    for pair in range(RESET + 1, len(source.layout.actions)):
        chances: dict[tuple[int, mpq], mpq] = {}
        for outcome in source.outcomes(pair):
            for level, weight in mixture_of(source.letters[outcome], levels):
                key = source.next_states[outcome], level
                if key not in chances:
                    split.next_states.append(key[0])
                    split.letters.append(level)
                    split.rewards.append(source.rewards[outcome])
                chances[key] = chances.get(key, ZERO) + weight * source.probabilities[outcome]
        split.probabilities += chances.values()
        split.first_outcome.append(len(split.letters))
    return split


class Unrounded(Alphabet):
    """A range of rewards, for a run that counts steps by their exact rewards.

    A structure lists those, and its model is split between the ``neighbours``. So the ``index``
    of a step's letter serves only to check the range.
    """

    def __init__(self, levels: Levels) -> None:
        super().__init__(levels.letters)
        self._levels = levels

    def index(self, letter: Any) -> int:
        return self.neighbours(letter).below

    def canonical(self, letter: Any) -> mpq:
        return self._levels.canonical(letter)

    def neighbours(self, letter: Any) -> Neighbours:
        return self._levels.neighbours(letter)


def unrounded(alphabet: Alphabet) -> Alphabet:
    return Unrounded(alphabet) if isinstance(alphabet, Levels) else alphabet


class RandomRounding:
    """Rounds each step's reward up or down, independently, so that its mean stays the same."""

    def __init__(self, levels: Levels, seed: int) -> None:
        self._levels = levels
        self._random = np.random.default_rng(seed)

    def __call__(self, letter: Any) -> Hashable:
        below, above, share = self._levels.neighbours(letter)
        return self._levels.letters[above if self._successes(1, share) else below]

    def of_counts(self, index: StateIndex, counts: Iterable[int]) -> tuple[StateIndex, list[int]]:
        """Steps that were counted by their exact rewards, as if each had been rounded.

        The outcomes of a known model come in the order that ``split_outcomes`` gives them.
        """
        rounded = index.copy()
        rounded.outcomes = {}
        rounded.examples = []
        totals: dict[int, int] = {}
        for outcome, example, count in zip(index.outcomes, index.examples, counts, strict=True):
            parts = [(outcome.letter, count)]
            if outcome.pair != RESET:
                (below, _), *others = mixture_of(outcome.letter, self._levels)
                parts = [(above, self._successes(count, share)) for above, share in others]
                parts.insert(0, (below, count - sum(part for _, part in parts)))
            for letter, part in parts:
                number = rounded.outcome(outcome._replace(letter=letter), example)
                totals[number] = totals.get(number, 0) + part
        return rounded, list(totals.values())

    def of_floats(self, rewards: NDArray[np.floating]) -> Ints:
        """By level, how many of them are rounded to it.

        A reward x gaps above the lowest level goes to the level floor(x + u), for a uniform u.
        Floats decide that, unless x + u is within their error of a whole number.
        """
        levels = self._levels
        paid = rewards[rewards != 0]
        counts = np.zeros(len(levels), np.int64)
        counts[levels.neutral] = len(rewards) - len(paid)
        for end in (paid.min(), paid.max()) if len(paid) else ():
            levels.canonical(end)
        spacing = levels.spacing
        coarse = self._random.integers(_TICKETS, size=len(paid))  # The first digits of u.
        precision = np.finfo(paid.dtype)
        size = max(-levels.low, levels.high, mpq(float(precision.tiny)))
        error = 32 * float(precision.eps) * float(min(1 + size / spacing, 2**60))
        with np.errstate(all="ignore"):
            sums = (paid.astype(float) - float(levels.low)) / float(spacing) + coarse / _TICKETS
            is_clear = np.abs(sums - np.round(sums)) > error
        counts += np.bincount(sums[is_clear].astype(np.int64), minlength=len(levels))
        for reward, ticket in zip(paid[~is_clear], coarse[~is_clear].tolist(), strict=True):
            below, _, share = levels.neighbours(reward)
            whole, rest = divmod(share * _TICKETS + ticket, 1)
            counts[below + int(whole + self._successes(1, rest)) // _TICKETS] += 1
        return counts

    def _successes(self, trials: int, chance: mpq) -> int:
        """How many uniform numbers are below ``chance``, which is less than 1.

        Their binary digits are fair coins, tossed until they differ from its own. A float would
        round the chance.
        """
        successes = 0
        while trials and chance:
            digit, chance = divmod(2 * chance, 1)
            zeros = self._random.binomial(trials, 0.5)
            successes += zeros if digit else 0
            trials = trials - zeros if digit else zeros
        return successes
