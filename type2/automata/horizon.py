"""How many letters it takes to settle an automaton's value."""

import math
from collections.abc import Iterable
from itertools import islice
from typing import Any

import gmpy2
from gmpy2 import mpq

from type2.automata.automaton import Automaton, working_bits
from type2.automata.jumps import best_on_word
from type2.rationals import ONE, ZERO, shorten, two_to


def horizon(automaton: Automaton, spread: mpq, most: float = math.inf) -> int:
    """The least H such that streams sharing H letters have values within ``spread``.

    With jumps, the least H at which that holds for each run. The search gives up at ``most``.
    """
    if automaton.has_jumps:
        spread *= 1 - two_to(-64)  # Leaves room for the rounding in `settle`.
    bits = working_bits(spread)
    widths = [high - low for low, high in map(automaton.bounds, range(len(automaton)))]
    moves = [{edge[1:] for edge in row} for row in automaton.edges]
    weights = {automaton.start: ONE}  # The greatest discount so far, by state.
    length = 0
    while True:
        if automaton.has_jumps:
            _spread_by_jumps(automaton, weights)
        following: dict[int, mpq] = {}
        for state, weight in weights.items():
            if weight * widths[state] > spread:
                for discount, target in moves[state]:
                    following[target] = max(following.get(target, ZERO), weight * discount)
        if not following or length >= most:
            return length
        weights = {s: shorten(weight, bits, gmpy2.RoundUp) for s, weight in following.items()}
        length += 1


def _spread_by_jumps(automaton: Automaton, weights: dict[int, mpq]) -> None:
    states = list(weights)
    for state in states:  # The list grows as jumps raise weights.
        for _, discount, target in automaton.jumps[state]:
            if weights[state] * discount > weights.get(target, ZERO):
                weights[target] = weights[state] * discount
                states.append(target)


def settle(automaton: Automaton, letters: Iterable[Any], spread: mpq) -> mpq:
    """The value of ``letters`` to within ``spread / 2``, from at most ``horizon`` of them."""
    if automaton.has_jumps:
        return _settle_best_run(automaton, letters, spread)
    unread = iter(letters)
    state = automaton.start
    earned = ZERO
    weight = ONE
    while True:
        low, high = automaton.bounds(state)
        if weight * (high - low) <= spread:
            return earned + weight * (low + high) / 2
        reward, discount, state = automaton.step(state, next(unread))
        earned, weight = earned + weight * reward, weight * discount


def _settle_best_run(automaton: Automaton, letters: Iterable[Any], spread: mpq) -> mpq:
    """Any run may turn out to be the best, so read as far as the slowest of them needs."""
    word = [automaton.alphabet.index(x) for x in islice(letters, horizon(automaton, spread))]
    ends = [automaton.bounds(state) for state in range(len(automaton))]
    magnitude = max(abs(end) for pair in ends for end in pair)
    bits = working_bits(spread / (1 + magnitude) / (1 + len(word)))
    middles = [(low + high) / 2 for low, high in ends]
    return best_on_word(automaton.edges, automaton.jumps, word, middles, bits)
