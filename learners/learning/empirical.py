"""The empirical model, from each pair's own counts or from those that a structure pools."""

from collections.abc import Hashable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from learners.arrays import Floats, Ints, Mask, ints
from learners.environments.index import RESET, StateIndex
from learners.environments.letters import listed_neighbours
from learners.environments.listing import ListedOutcomes
from learners.product.product import Transitions
from type2.alphabets import Alphabet, Neighbours
from type2.graphs import Numbering
from type2.rationals import ZERO


class CountColumns(NamedTuple):
    """By outcome."""

    pair: Ints
    next_state: Ints
    letter: Ints
    counts: Ints


class EmpiricalModel(NamedTuple):
    transitions: Transitions
    counts: Floats  # By outcome.
    visits: Floats  # By pair.


def own_model(index: StateIndex, columns: CountColumns, kept: Mask) -> EmpiricalModel:
    """Of the ``kept`` outcomes. Those that differ only in their raw labels are merged."""
    pair, next_state, letter, counts = (column[kept] for column in columns)
    pairs = len(index.actions)
    shape = pairs, max(1, len(index.states)), letter.max(initial=0) + 1
    keys = np.ravel_multi_index((pair, next_state, letter), shape)
    distinct, merged = np.unique(keys, return_inverse=True)
    pair, next_state, letter = map(np.ascontiguousarray, np.unravel_index(distinct, shape))
    by_outcome = np.bincount(merged, counts, len(distinct)).astype(np.float64)
    by_pair = np.bincount(pair, by_outcome, pairs).astype(np.float64)
    weight = np.where(by_pair[pair] > 0, by_outcome, 1.0)  # With no step, any chances will do.
    transitions = Transitions(
        first_pair=ints(index.first_pair),
        first_outcome=np.searchsorted(pair, np.arange(pairs + 1)),
        next_state=next_state,
        letter=letter,
        probability=weight / np.bincount(pair, weight, pairs)[pair],
    )
    return EmpiricalModel(transitions, by_outcome, by_pair)


def pooled_model(
    listing: ListedOutcomes, alphabet: Alphabet, seen: CountColumns, with_unseen: Mask | None
) -> EmpiricalModel:
    """A pair counts all the steps that inform it. Those ``with_unseen`` keep their whole lists."""
    listing.update()
    places, sides, weights = _placed(tuple(listing.letters), alphabet)
    starts = seen._replace(letter=np.full_like(seen.letter, places[-1]))
    listed = CountColumns(
        pair=np.array(listing.pair),
        next_state=np.array(listing.next_state),
        letter=places[np.array(listing.letter)],
        counts=listing.pooled_counts(seen.counts).astype(np.int64)[np.array(listing.block)],
    )
    is_start = seen.pair == RESET
    columns = CountColumns(*map(np.append, (column[is_start] for column in starts), listed))
    kept = columns.counts > 0
    if with_unseen is not None:
        kept |= with_unseen[columns.pair]
    return _split(own_model(listing.index, columns, kept), sides, weights)


@lru_cache(maxsize=1)  # Each round asks again.
def _placed(letters: tuple[Hashable, ...], alphabet: Alphabet) -> tuple[Ints, Ints, Floats]:
    """A place for each letter and last for the reset; and by place, two letters and their weights.

    Those that are one letter of the alphabet share a place.
    """
    neighbours = listed_neighbours(letters, alphabet)
    neighbours.append(Neighbours(len(alphabet), len(alphabet), ZERO))
    distinct = Numbering[Neighbours]()
    places = ints(map(distinct, neighbours))
    sides = np.array([(below, above) for below, above, _ in distinct.nodes])
    weights = np.array([(float(1 - share), float(share)) for _, _, share in distinct.nodes])
    return places, sides, weights


def _split(model: EmpiricalModel, sides: Ints, weights: Floats) -> EmpiricalModel:
    """A reward between two levels becomes two outcomes, whose weights are known exactly."""
    transitions = model.transitions
    outcome, side = np.nonzero(weights[transitions.letter])
    weight = weights[transitions.letter[outcome], side]
    transitions = transitions._replace(
        first_outcome=np.searchsorted(outcome, transitions.first_outcome),
        next_state=transitions.next_state[outcome],
        letter=sides[transitions.letter[outcome], side],
        probability=transitions.probability[outcome] * weight,
    )
    return EmpiricalModel(transitions, model.counts[outcome] * weight, model.visits)
