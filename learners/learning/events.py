"""How delta is shared among the events of docs/guarantee.md, and the thresholds that follow."""

import math
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

from learners.arrays import Floats, Mask
from learners.rounding import SCALAR_ROUNDING
from learners.statistics.thresholds import log_inverse, pooled_thresholds, union_thresholds
from type2.alphabets import Alphabet
from type2.name_sets import LetterClasses

# Any values would be valid, provided that they do not depend on the samples.
OWN_ANCHOR_SHARE = 0.125  # For bets against a pair's own best outcome, where that can be known.
_MARGINS = np.array([0.0, *0.8 * 4.0 ** np.arange(-3, 7)])
_MARGIN_WEIGHTS = np.array([80.0, 6, 8, 15, 100, 70, 20, 6, 2, 1, 1])
_TOTAL_STAKE = 3.0  # Of all states together, if they are as many as was stated.
_GREATEST_STAKE = 0.25
_EARLY_STATES = 16  # Where states may be very many, the first that are met get larger stakes.
_SYMBOLS = 258  # Of a list of names: the bytes, the end of a name, and the end of the list.


class Events(NamedTuple):
    """For each event, log(1 / its part of delta). One that is None is not used.

    They leave a hundredth of delta to event F, which only the bound on the steps needs.
    """

    confidence_sets: float  # Event A.
    upper_table: float | None  # Event B.
    all_alike: float  # Event C.
    evaluations: float | None  # Event E.


def events_for_one_objective(delta: mpq) -> Events:
    return Events(*(log_inverse(delta, 100) - math.log(percent) for percent in (2, 36, 22, 39)))


def events_for_every_automaton(delta: mpq) -> Events:
    """Without B, so that the automaton may depend on the counts, as one on demand does."""
    quarter = log_inverse(delta, 4)
    return Events(quarter - math.log(2), None, quarter, quarter)


def events_for_a_structure(delta: mpq) -> Events:
    """Only A, by Lemma 24. It speaks of no objective and of no alphabet."""
    return Events(log_inverse(delta, 100) - math.log(99), None, math.inf, None)


def events_for_every_objective(delta: mpq, alphabet: Alphabet) -> Events:
    """Only A and C, which say nothing of the objective. A is shared among all alphabets."""
    hundredth = log_inverse(delta, 100)
    names = alphabet.propositions
    length = (
        0
        if names is None
        else 1 + sum(len(name.encode(errors="surrogatepass")) + 1 for name in names)
    )
    if isinstance(alphabet, LetterClasses):  # A mark, and two bytes for each branch.
        length += 1 + 4 * sum(map(len, alphabet.decisions))
    description = (math.log(2) + length * math.log(_SYMBOLS)) * (1 + SCALAR_ROUNDING)
    return Events(hundredth - math.log(74) + description, None, hundredth - math.log(25), None)


class Thresholds(NamedTuple):
    """A bet's log-wealth is at most ``by_state + by_memory + by_pair + by_margin + excess``.

    Each state has one excess. None is above ``cap``, and their sum is at most ``pool``.
    """

    by_state: Floats  # The last is for the reset.
    by_memory: Floats
    by_pair: Floats
    margins: Floats  # In units of the memory's span of values.
    by_margin: Floats
    cap: float
    pool: float
    uncounted: float  # The first so many visits of a pair settle no bet.


def zero_thresholds(memories: int, states: int, pairs: int) -> Thresholds:
    return Thresholds(
        by_state=np.zeros(states + 1),
        by_memory=np.zeros(memories),
        by_pair=np.zeros(pairs),
        margins=_MARGINS,
        by_margin=np.zeros(len(_MARGINS)),
        cap=0.0,
        pool=0.0,
        uncounted=0.0,
    )


def thresholds_of_bets(
    zero: Thresholds, log_inverse_delta: float, most_states: int, is_drawn: Mask, own_anchors: bool
) -> Thresholds:
    """Event B, by Lemmas 3 and 4. ``is_drawn`` is by state, and ends with the reset."""
    ranks = np.roll(np.arange(len(is_drawn)), -1)
    stakes = np.maximum(_TOTAL_STAKE / (most_states + 1), 0.5 / (ranks + _EARLY_STATES))
    stakes = np.minimum(stakes, _GREATEST_STAKE)
    by_state, cap, pool = pooled_thresholds(log_inverse_delta, stakes, is_drawn)
    # Memories near the start matter most, so memory q gets a share like 1 / (q + 1).
    by_memory = union_thresholds(1 / np.arange(1.0, len(zero.by_memory) + 1))
    if own_anchors:
        by_memory += math.log(1 / (1 - OWN_ANCHOR_SHARE))
    return zero._replace(
        by_state=by_state,
        by_memory=by_memory,
        by_margin=union_thresholds(_MARGIN_WEIGHTS),
        cap=cap,
        pool=pool,
    )


def thresholds_while_alike(zero: Thresholds, log_inverse_delta: float) -> Thresholds:
    """Event C, by Lemma 5, for as long as no step has had two outcomes."""
    return zero._replace(
        margins=np.zeros(1), cap=log_inverse_delta, pool=log_inverse_delta, uncounted=1.0
    )


def thresholds_of_radii(zero: Thresholds, visits: Floats, radius: Floats) -> Thresholds:
    """Events A and C: a radius serves every function, so it bounds every bet."""
    return zero._replace(by_pair=visits * np.where(visits > 0, radius, 0) * (1 + SCALAR_ROUNDING))
