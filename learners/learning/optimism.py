"""The optimistic backup of one pair, in every colour (Lemma 6 of docs/guarantee.md)."""

import math
from typing import NamedTuple

import numpy as np

from learners.arrays import Floats, Ints, ShortFloats
from learners.environments.index import RESET
from learners.kernels import inner_kernel
from learners.learning.confidence_sets import ConfidenceSets
from learners.learning.events import OWN_ANCHOR_SHARE, Thresholds
from learners.product.bellman import bellman_term, outcome_edge, span
from learners.product.product import ProductMDP
from learners.rounding import TERM_ROUNDING

_OWN_ANCHOR = math.log((1 - OWN_ANCHOR_SHARE) / OWN_ANCHOR_SHARE)
_NO_COLOUR = -1  # The reset's: colours may be weighted by Lemma 5, which says nothing of it.

# None of these affects the validity of the bounds.
_EXPECTED_EXCESS = (
    0.2  # The part of the pool that a state is taken to use, in choosing and steering.
)
_FEW_VISITS = 3  # Times the pool. With fewer, a charge that is linear in the excess overshoots.

_Room = tuple[Floats, Floats, Floats]  # The last three fields of Optimism.


class UpperTable(NamedTuple):
    """Some average of the colours is at least the optimum. The last three fields only steer."""

    values: Floats  # By [memory, state, colour].
    highest: Floats  # By [memory, state]: the greatest of the colours, which is an upper bound.
    q_values: Floats  # By [memory, pair]: at least its value, if it is the optimal one.
    width: ShortFloats  # By [memory, pair]: about what it adds to the mean, in magnitudes.
    unseen_mass: ShortFloats  # By [memory, pair]: the chance given to the best unseen outcome.
    unseen_letter: Ints  # By memory: that outcome's letter, or -1 if no state decides its value.


class Optimism(NamedTuple):
    """All that a backup reads and writes. The last three are room for one pair, by colour."""

    sets: ConfidenceSets
    thresholds: Thresholds
    lower: Floats
    table: UpperTable
    mean: Floats  # m of Lemma 6.
    largest: Floats
    bound: Floats  # First Phi, and then h.


class Anchor(NamedTuple):
    """An enclosure of the value of the best outcome, which is what the bets are placed against."""

    below: float
    above: float


class _Bet(NamedTuple):
    anchor: Anchor
    margin: float
    threshold: float  # Its log-wealth is at most this, and the state's excess.
    width: float  # What it is expected to add to the mean.


class _Moments(NamedTuple):
    mean: float
    variance: float
    largest: float


@inner_kernel
def fill(colours: Floats, value: float) -> None:
    """Assigning to a slice takes far longer to compile."""
    for j in range(len(colours)):
        colours[j] = value


@inner_kernel
def _moments(mdp: ProductMDP, values: Floats, memory: int, pair: int) -> _Moments:
    """Of the Bellman term, over the outcomes that were seen."""
    probability = mdp.transitions.probability
    mean = square = 0.0
    largest = -np.inf
    for outcome in range(*span(mdp.transitions.first_outcome, pair)):
        value = bellman_term(mdp, values, memory, outcome)
        mean += probability[outcome] * value
        square += probability[outcome] * value * value
        largest = max(largest, value)
    return _Moments(mean, max(0.0, square - mean * mean), largest)


@inner_kernel
def _narrowest_bet(
    thresholds: Thresholds,
    visits: float,
    value_span: float,
    anchor: Anchor,
    threshold: float,
    seen: _Moments,
) -> _Bet:
    """Among the margins, any of which is valid."""
    expected = threshold + _EXPECTED_EXCESS * thresholds.pool
    least = np.inf
    chosen = 0
    for k in range(len(thresholds.margins)):
        margin = thresholds.margins[k] * value_span
        radius = (expected + thresholds.by_margin[k]) / visits
        premium = seen.largest - seen.mean
        if anchor.below + margin > seen.largest:
            distance = 2 * (anchor.below + margin) - seen.mean - seen.largest
            premium = min(premium, seen.variance / distance)
        width = premium + (anchor.above + margin - seen.mean) * radius / (1 + radius / 2)
        if width < least:
            least = width
            chosen = k
        if premium == 0 or margin * threshold > least * visits:
            break
    return _Bet(anchor, thresholds.margins[chosen], threshold + thresholds.by_margin[chosen], least)


@inner_kernel
def _certainty_equivalents(
    mdp: ProductMDP, values: Floats, memory: int, pair: int, nu: float, room: _Room
) -> None:
    """Phi of Lemma 6: by colour, ``bound >= nu - geometric mean of (nu - Bellman term)``.

    ``nu`` is above the term of every outcome seen, or is -inf, which asks for just their maximum.
    """
    probability = mdp.transitions.probability
    mean, largest, bound = room
    first, last = span(mdp.transitions.first_outcome, pair)
    for j in range(len(bound)):
        mean[j] = 0.0
        largest[j] = -np.inf
        bound[j] = 0.0 if nu > -np.inf else np.inf
    for outcome in range(first, last):
        reward, discount, target, state = outcome_edge(mdp, memory, outcome)
        p = probability[outcome]
        for j in range(len(bound)):
            value = reward + discount * values[target, state, j]
            mean[j] += p * value
            largest[j] = max(largest[j], value)
    if nu > -np.inf:
        for outcome in range(first, last):
            reward, discount, target, state = outcome_edge(mdp, memory, outcome)
            p = probability[outcome]
            for j in range(len(bound)):
                value = reward + discount * values[target, state, j]
                distance = (nu - value) + (nu - max(value, mean[j]))
                bound[j] += p * (value - mean[j]) ** 2 / distance
    for j in range(len(bound)):
        bound[j] = min(mean[j] + bound[j], largest[j])


@inner_kernel
def _add_exploration_bonus(
    thresholds: Thresholds, bound: Floats, colour: int, visits: float, threshold: float, nu: float
) -> float:
    """h of Lemma 6: move the bounds toward ``nu`` by what chance may hide. Gives the part moved.

    Either every colour is charged the cap, or this state's colour alone the whole pool.
    """
    cap = thresholds.cap
    pool = thresholds.pool
    visits -= thresholds.uncounted
    if visits <= 0:
        fill(bound, nu)
        return 1.0
    lowest = np.inf
    for j in range(len(bound)):
        lowest = min(lowest, bound[j])
    charge = pool / visits * (nu - lowest)
    pooled = colour != _NO_COLOUR and len(bound) > 1 and visits > _FEW_VISITS * pool
    moved = -math.expm1(-(threshold if pooled else threshold + cap) / visits)
    for j in range(len(bound)):
        bound[j] += moved * (nu - bound[j])
    if pooled:
        bound[colour] += (1 - moved) * charge
    return moved


@inner_kernel
def _limit_by_pinsker(mean: Floats, bound: Floats, bonus: float) -> None:
    """The other h of Lemma 6. It is seldom the lower, but Lemma 23 needs no more of a backup."""
    greatest = -np.inf
    greatest_mean = -np.inf
    for j in range(len(bound)):
        greatest = max(greatest, bound[j])
        greatest_mean = max(greatest_mean, mean[j])
    if greatest > greatest_mean + bonus:
        for j in range(len(bound)):
            bound[j] = mean[j] + bonus


@inner_kernel
def optimistic_backup(given: Optimism, memory: int, state: int, pair: int, anchor: Anchor) -> None:
    """Lemma 6: fill ``given.bound``, whose average is at least an optimal pair's value."""
    sets, thresholds, lower, table, mean, largest, bound = given
    mdp = sets.empirical
    automaton, transitions = mdp
    outcomes = transitions.first_outcome[pair + 1] - transitions.first_outcome[pair]
    complete = sets.complete[pair]
    colour = state % len(bound)
    slack = TERM_ROUNDING * automaton.magnitude
    rounding = slack * (outcomes + 8)
    visits = sets.visits[pair]
    value_span = automaton.high[memory] - automaton.low[memory]
    unseen_mass = width = 0.0
    if outcomes == 0:
        fill(mean, automaton.low[memory])
        fill(bound, anchor.above)
        unseen_mass = 1.0
        width = anchor.above - automaton.low[memory]
    else:
        seen = _moments(mdp, table.highest, memory, pair)
        threshold = thresholds.by_state[state] + thresholds.by_memory[memory]
        threshold += thresholds.by_pair[pair]
        bet = _narrowest_bet(thresholds, visits, value_span, anchor, threshold, seen)
        if complete:  # The pair's own best outcome may be a better anchor than the best of all.
            surely = _moments(mdp, lower, memory, pair).largest
            own_anchor = Anchor(surely - slack, seen.largest + slack)
            own_threshold = threshold + _OWN_ANCHOR
            own = _narrowest_bet(thresholds, visits, value_span, own_anchor, own_threshold, seen)
            if own.width <= bet.width:  # Both are infinite for a listed pair with no step.
                bet = own
        margin = bet.margin * value_span
        nu_below = bet.anchor.below + margin - slack * (1 + bet.margin)
        if outcomes == 1 or not nu_below > seen.largest + rounding:
            nu_below = -np.inf
        _certainty_equivalents(mdp, table.values, memory, pair, nu_below, (mean, largest, bound))
        if outcomes > 1 or not complete:
            nu_above = bet.anchor.above + margin
            equivalent = bound[colour]
            charged = _NO_COLOUR if pair == RESET else colour
            moved = _add_exploration_bonus(
                thresholds, bound, charged, visits, bet.threshold, nu_above
            )
            bonus = moved * (nu_above - equivalent)
            bonus += _EXPECTED_EXCESS * (bound[colour] - equivalent - bonus)
            # At a given margin, only the bonus falls with the visits, and twice as fast as a width.
            width = bonus + max(bonus, equivalent - mean[colour])
            if bet.anchor.above == anchor.above:
                unseen_mass = moved
            _limit_by_pinsker(mean, bound, value_span * math.sqrt(sets.radius[pair] / 2))

    if visits < 32 and not complete:  # A few lucky visits may have left no room.
        width += (mean[colour] - automaton.low[memory]) / (visits + 3) ** 2
    table.width[memory, pair] = width / automaton.magnitude
    table.unseen_mass[memory, pair] = unseen_mass
    greatest = -np.inf
    for j in range(len(bound)):
        bound[j] += rounding
        greatest = max(greatest, bound[j])
    table.q_values[memory, pair] = greatest
