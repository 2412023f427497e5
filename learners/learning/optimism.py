"""The upper bound: one table for each colour of states, some average of which is above the optimum.

The states share one pool of bad luck, and table j supposes that it all fell on colour j. So an
error is paid for once, and not at each state of a path. docs/guarantee.md has the proof.
"""

import math
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from learners.environments.chart import RESET
from learners.learning import hope as one_pair
from learners.learning import unseen
from learners.learning.allowance import OWN_SHARE, Allowance
from learners.learning.hope import ROUNDING, Anchor
from learners.learning.unseen import Evidence
from learners.product.tables import Floats, Ints, Rules

_OWN = math.log((1 - OWN_SHARE) / OWN_SHARE)
_POOL_BLAME = 0.2  # The part of the pool's charge that counts toward a pair's width.


class Hopes(NamedTuple):
    """The tables. The last three only steer."""

    values: Floats  # By [memory, state, colour].
    highest: Floats  # By [memory, state]: the greatest of the colours, which is an upper bound.
    ceiling: Floats  # By [memory, pair]: at least its value, if it is the optimal one.
    width: NDArray[np.float32]  # By [memory, pair]: what the bound adds to the mean, in magnitudes.
    leak: NDArray[np.float32]  # By [memory, pair]: the chance given to the best unseen outcome.
    summit: Ints  # By memory: that outcome's letter, or -1 if no state's bound decides its value.


def unknown(rules: Rules, states: int, pairs: int, colours: int) -> Hopes:
    memories = len(rules.high)
    return Hopes(
        np.broadcast_to(rules.high[:, None, None], (memories, states, colours)).copy(),
        np.repeat(rules.high[:, None], states, axis=1),
        np.full((memories, pairs), np.inf),
        np.zeros((memories, pairs), np.float32),
        np.zeros((memories, pairs), np.float32),
        np.full(memories, -1),
    )


def widened(hopes: Hopes, rules: Rules, states: int, pairs: int, colours: int) -> Hopes:
    """With room for more states. If their number changes, the colours merge into their maximum."""
    _, before, colours_before = hopes.values.shape
    if (before, colours_before) == (states, colours):
        return hopes
    wider = unknown(rules, states, pairs, colours)
    wider.highest[:, :before] = hopes.highest
    wider.values[:, :before] = (
        hopes.values if colours == colours_before else hopes.highest[..., None]
    )
    return wider


@numba.njit(cache=True, error_model="numpy", _nrt=False, forceinline=True)
def _backup(
    evidence: Evidence, allowance: Allowance, rules: Rules, lower: Floats, hopes: Hopes,
    memory: int, state: int, pair: int, anchor: Anchor, tolerated: float, to_beat: float,
    mean: Floats, most: Floats, hope: Floats,
) -> None:  # fmt: skip
    """Fill ``hope``, whose average over the colours is at least the value of an optimal pair."""
    graph, visits, complete = evidence.graph, evidence.visits[pair], evidence.complete[pair]
    size = graph.first_cell[pair + 1] - graph.first_cell[pair]
    slack, span = ROUNDING * rules.magnitude, rules.high[memory] - rules.low[memory]
    colour, extra, moved, top = state % len(hope), slack * (size + 8), 0.0, anchor.above
    if size == 0:
        mean[:], hope[:], moved = rules.low[memory], anchor.above, 1.0
    else:
        seen = _, _, largest = one_pair.moments(graph, rules, hopes.highest, memory, pair)
        allowed = allowance.by_state[state] + allowance.by_memory[memory]
        width, rung = one_pair.best_rung(allowance, allowed, visits, span, anchor, seen)
        if complete:  # The pair's own best outcome may be a better anchor than the best of all.
            surely = one_pair.moments(graph, rules, lower, memory, pair)[2]
            own_best = Anchor(surely - slack, largest + slack)
            other = one_pair.best_rung(allowance, allowed + _OWN, visits, span, own_best, seen)
            if other[0] < width:
                anchor, rung, allowed = own_best, other[1], allowed + _OWN
        margin = allowance.margins[rung]
        nu = anchor.below + margin * span - slack * (1 + margin)
        nu = nu if size > 1 and nu > largest + extra else -np.inf
        one_pair.equivalents(graph, rules, hopes.values, memory, pair, nu, mean, most, hope)
        if size > 1 or not complete:
            moved = one_pair.add_luck(
                hope, colour, allowance, allowed + allowance.by_margin[rung],
                visits - allowance.uncounted, anchor.above + margin * span, tolerated, to_beat,
            )  # fmt: skip

    usual, own = hope[colour - 1] - mean[colour - 1], hope[colour] - mean[colour]
    width = usual + _POOL_BLAME * (own - usual)
    if visits < 32 and not complete:  # A few lucky visits may have left no room for a width.
        width += (mean[colour] - rules.low[memory]) / (visits + 3) ** 2
    hopes.width[memory, pair] = width / rules.magnitude
    hopes.leak[memory, pair] = moved if anchor.above == top else 0.0
    greatest = -np.inf
    for j in range(len(hope)):
        hope[j] += extra
        greatest = max(greatest, hope[j])
    hopes.ceiling[memory, pair] = greatest


@numba.njit(cache=True, error_model="numpy", _nrt=False)  # Reference counts would dwarf the work.
def _sweep(
    evidence: Evidence, allowance: Allowance, rules: Rules, lower: Floats, hopes: Hopes,
    memory: int, anchor: Anchor, tolerated: float, every_pair: bool, scratch: Floats,
) -> float:  # fmt: skip
    """Back up each state under one memory, and give the largest change."""
    first_pair, values, ceiling = evidence.graph.first_pair, hopes.values, hopes.ceiling
    colours, moved = values.shape[2], 0.0
    mean, most, hope, best = scratch[0], scratch[1], scratch[2], scratch[3]
    for state in range(values.shape[1] - 1, -1, -1):
        first, last = first_pair[state], first_pair[state + 1]
        if first == last:
            continue
        best[:], least, lead = -np.inf, -np.inf, first
        for pair in range(first, last):
            lead = pair if ceiling[memory, pair] > ceiling[memory, lead] else lead
        for turn in range(first, last):  # The last leader first, so that others may be skipped.
            pair = lead if turn == first else turn - (turn <= lead)
            if every_pair or ceiling[memory, pair] > least:
                _backup(
                    evidence, allowance, rules, lower, hopes, memory, state, pair, anchor,
                    tolerated, least, mean, most, hope,
                )  # fmt: skip
                least = np.inf
                for j in range(colours):
                    best[j] = max(best[j], hope[j])
                    least = min(least, best[j])
        for jump in range(rules.first_jump[memory], rules.first_jump[memory + 1]):
            for j in range(colours):
                ahead = rules.jump_discount[jump] * values[rules.jump_target[jump], state, j]
                best[j] = max(best[j], rules.jump_reward[jump] + ahead + ROUNDING * rules.magnitude)

        greatest = -np.inf
        for j in range(colours):
            greatest = max(greatest, best[j])
        if greatest > rules.high[memory]:  # Lowering only some colours would lower their average.
            best[:] = greatest = rules.high[memory]
        for j in range(colours):
            moved = max(moved, abs(values[memory, state, j] - best[j]))
            values[memory, state, j] = best[j]
        hopes.highest[memory, state] = greatest
    return moved


@numba.njit(cache=True)
def tighten(
    evidence: Evidence, allowance: Allowance, rules: Rules, lower: Floats, hopes: Hopes,
    tolerated: float, sweeps: int, settled: float,
) -> None:  # fmt: skip
    """Sweep, until no value moves by ``settled``. Every sweep leaves valid bounds."""
    highest, floors = hopes.highest, unseen.least_tops(evidence, rules, lower)
    peaks = unseen.peaks(evidence, rules, highest, 1.0)
    scratch = np.empty((4, hopes.values.shape[2]))
    for sweep in range(sweeps):
        moved = 0.0
        for memory in range(len(highest) - 1, -1, -1):
            if rules.low[memory] == rules.high[memory]:
                continue
            top, letter = unseen.top(evidence, rules, highest, peaks, memory, 1.0)
            hopes.summit[memory] = letter if evidence.all_states_seen else -1
            anchor = Anchor(floors[memory], top)
            change = _sweep(
                evidence, allowance, rules, lower, hopes, memory, anchor, tolerated, sweep == 0,
                scratch,
            )  # fmt: skip
            moved = max(moved, change)
            peaks[memory] = unseen.peak(evidence, rules, highest, memory, 1.0)
        if moved <= settled:
            break


@numba.njit(cache=True, error_model="numpy")
def at_start(
    evidence: Evidence, allowance: Allowance, rules: Rules, lower: Floats, hopes: Hopes
) -> float:
    """An upper bound on the optimum. The reset has no colour, so it never draws on the pool."""
    floor = lower[0].max() if lower.size else -np.inf
    anchor = Anchor(floor, unseen.top_of_reset(evidence, rules, hopes.highest, 1.0))
    scratch, reset = np.empty((3, hopes.values.shape[2])), len(allowance.by_state) - 1
    _backup(
        evidence, allowance, rules, lower, hopes, np.int64(0), reset, np.int64(RESET), anchor,
        -np.inf, -np.inf, scratch[0], scratch[1], scratch[2],
    )  # fmt: skip
    return hopes.ceiling[0, RESET]
