"""Evidence that pairs of one kind do not share their chances."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from learners.arrays import Floats, Ints, sums_by
from learners.environments.listing import ListedOutcomes
from learners.statistics.homogeneity import (
    best_log_likelihoods,
    evidence_of_two_coins,
    log_mixtures,
)
from learners.statistics.independence import FALSE_ALARM
from type2 import AssumptionViolated
from type2.errors import brief

_REMEDY = (
    "Give pairs that differ their own kinds, and within a kind list the outcomes in one order of "
    "their causes."
)


class _Steps(NamedTuple):
    """Columns, by outcome that was seen."""

    pair: Ints
    block: Ints
    times: Floats


def compare_pairs(listing: ListedOutcomes, counts: Sequence[int] | Ints) -> None:
    """Raises if the counts of the index's outcomes tell pairs of one kind apart."""
    partitions = listing.partitions
    steps = _Steps(*listing.steps(counts))
    partition = partitions.of_block[steps.block]
    tells = (steps.times > 0) & (partitions.sizes[partition] > 1)
    steps = _Steps(steps.pair[tells], steps.block[tells], steps.times[tells])
    partition = partition[tells]
    if len(np.unique(steps.pair)) == len(np.unique(np.array(partitions.kind)[partition])):
        return  # No kind has two pairs to compare.
    first_pair = np.array(listing.index.first_pair)
    state = np.searchsorted(first_pair, steps.pair, side="right") - 1
    action = steps.pair - first_pair[state]
    # Pairs with few visits can tell something only together. Near states have near numbers.
    regions = [state >> bits for bits in range(0, int(state.max()).bit_length(), 2)]
    _compare_with_the_rest(listing, steps, [steps.pair, action, partition, *regions])
    _compare_all_at_once(listing, steps, [steps.pair, action, partition])


def _compare_with_the_rest(listing: ListedOutcomes, steps: _Steps, groupings: list[Ints]) -> None:
    """For each set of pairs and each block that they inform: is it as frequent among the others?"""
    partitions = listing.partitions
    of_block = partitions.of_block
    blocks = len(of_block)
    within = _incidence(*partitions.within, (blocks, blocks))
    refines = _incidence(*partitions.refines, (len(partitions.kind),) * 2)
    belongs = _incidence(np.arange(blocks), of_block, (blocks, len(partitions.kind)))
    all_hits = partitions.pooled(sums_by(steps.block, steps.times, blocks))
    total = np.bincount(of_block, all_hits)[of_block]
    for context in groupings:
        own = _incidence(context, steps.block, (context.max() + 1, blocks), steps.times)
        informed = (own @ belongs @ refines @ belongs.T).tocoo()
        block = informed.col
        trials = informed.data
        hits = np.ravel((own @ within).sorted_indices()[informed.row, block])
        evidence = evidence_of_two_coins(hits, trials, all_hits[block], total[block])
        k = evidence.argmax()
        if evidence[k] <= math.log(2 * len(groupings) * len(evidence) / FALSE_ALARM):
            continue
        partition = of_block[block[k]]
        kind = partitions.kind[partition]
        is_of_kind = np.array(partitions.kind)[of_block[steps.block]] == kind
        pairs = np.unique(steps.pair[(context == informed.row[k]) & is_of_kind])
        subject = listing.index.describe(pairs[0])
        if len(pairs) > 1:
            subject += f", with {len(pairs) - 1:,} more like it,"
        positions = np.flatnonzero(partitions.block_at[partition] == block[k]).tolist()
        others = total[block[k]] - trials[k]
        raise AssumptionViolated(
            f"{_differ(listing, kind)} {subject} drew the positions {brief(positions)} in "
            f"{hits[k]:,.0f} of {trials[k]:,.0f} steps, and the other pairs in "
            f"{all_hits[block[k]] - hits[k]:,.0f} of {others:,.0f}. {_REMEDY}"
        )


def _compare_all_at_once(listing: ListedOutcomes, steps: _Steps, groupings: list[Ints]) -> None:
    """For each kind: do chances for each set of pairs fit far better than any one distribution?

    This adds up many small differences, and compares partitions of which neither informs the other.
    """
    partitions = listing.partitions
    of_block = partitions.of_block
    kind_of = np.array(partitions.kind)
    best_single = _best_fit_by_kind(listing, sums_by(steps.block, steps.times, len(of_block)))
    for context in groupings:
        shape = context.max() + 1, len(of_block)
        own = _incidence(context, steps.block, shape, steps.times).tocoo()
        cells, cell = np.unique([own.row, of_block[own.col]], axis=1, return_inverse=True)
        mixtures = log_mixtures(cell.ravel(), own.data, partitions.sizes[cells[1]])
        evidence = np.bincount(kind_of[cells[1]], mixtures, len(best_single)) - best_single
        if evidence.max() > math.log(2 * len(groupings) * len(evidence) / FALSE_ALARM):
            raise AssumptionViolated(
                f"{_differ(listing, int(evidence.argmax()))} No one distribution over the "
                f"positions fits the steps of them all. {_REMEDY}"
            )


def _best_fit_by_kind(listing: ListedOutcomes, by_block: Floats) -> Floats:
    """At least the greatest log-likelihood of one distribution over the kind's positions."""
    partitions = listing.partitions
    kind_of = np.array(partitions.kind)
    lengths = np.zeros(len(listing.kinds), np.int64)
    lengths[kind_of] = list(map(len, partitions.block_at))
    kind_at = np.repeat(np.arange(len(lengths)), lengths)  # The positions of all kinds, in a row.
    first_position = np.cumsum(lengths) - lengths
    positions = [first_position[kind] + np.arange(lengths[kind]) for kind in kind_of.tolist()]
    shape = len(by_block), len(kind_at)
    holds = _incidence(np.concatenate(partitions.block_at), np.concatenate(positions), shape)
    seen = np.flatnonzero(by_block)
    kinds = kind_of[partitions.of_block[seen]]
    return best_log_likelihoods(holds[seen], by_block[seen], kinds, kind_at)


def _incidence(rows: Any, columns: Any, shape: Any, weights: Floats | None = None) -> Any:
    from scipy.sparse import csr_array  # Slow to import.

    weights = np.ones(len(rows)) if weights is None else weights
    return csr_array((weights, (np.array(rows), np.array(columns))), shape=shape)


def _differ(listing: ListedOutcomes, kind: int) -> str:
    return f"The pairs of kind {brief(listing.kinds[kind])} in structure= differ in their chances."
