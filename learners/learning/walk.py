"""Taking steps and counting outcomes: compiled for an MDP, interpreted for a Simulator."""

from typing import Any, NamedTuple

import numba
import numpy as np
from numba.extending import overload_method

from learners.environments.chart import RESET
from learners.learning.sampling import Sampler
from learners.learning.sources import Stock, Table, Track
from learners.product.tables import Ints

NOWHERE = -1


class Pace(NamedTuple):
    """Draws, resets among them, until a walk pauses."""

    if_stale: int
    usual: int
    most: int  # After so many, even a rollout pauses.
    left: int  # The steps that the run may still take.


class Walked(NamedTuple):
    state: int
    steps: int
    resets: int
    cuts: int  # Episodes that a time limit ended.

    def then(self, later: "Walked") -> "Walked":
        steps, resets = self.steps + later.steps, self.resets + later.resets
        return Walked(later.state, steps, resets, self.cuts + later.cuts)


class Itinerary(NamedTuple):
    route: Ints  # By state, the pair to take.
    visits: Ints  # By pair, as is `quota`. The walk adds to them.
    quota: Ints  # The visits at which the route is out of date.


def explore(sampler: Sampler, itinerary: Itinerary, state: int, pace: Pace) -> Walked:
    """Follow the route, and where it is out of date take the least visited pair."""
    if isinstance(sampler.source, Table):
        stock = sampler.source.stock(pace.usual)
        return _compiled_explore(stock, sampler.track, itinerary, state, pace)
    listed = Itinerary(*(part.tolist() for part in itinerary))
    return _explore(sampler.source, sampler.track, listed, state, pace)


def visit(sampler: Sampler, wanted: Ints, pace: Pace) -> Walked:
    """Draw each pair so many times, setting the environment to its state."""
    steps = np.minimum(np.cumsum(wanted[RESET + 1 :]), pace.most)
    wanted[RESET + 1 :] = np.diff(steps, prepend=0)
    sampler.draw_in_place(wanted)
    return Walked(NOWHERE, int(wanted[RESET + 1 :].sum()), int(wanted[RESET]), 0)


@overload_method(numba.types.BaseNamedTuple, "draw", inline="always")
def _compiled_draw(self, pair):  # type: ignore[no-untyped-def]  # Numba compares annotations.
    """Numba keeps only the fields of a named tuple, so a Stock has to be given its method."""
    return (lambda self, pair: _jitted_draw(self, pair)) if self.instance_class is Stock else None


_jitted_draw = numba.njit(inline="always")(Stock.draw)


def _explore(source: Any, track: Track, itinerary: Itinerary, state: int, pace: Pace) -> Walked:
    (first_pair, _, next_state, _, counts), (route, visits, quota) = track, itinerary
    steps = resets = cuts = 0
    pause, planned, most = pace.usual, len(route), pace.most
    while steps + resets < pause and steps < most:
        if state == NOWHERE or first_pair[state] == first_pair[state + 1]:
            pair = RESET
        elif state >= planned:
            actions = first_pair[state + 1] - first_pair[state]
            pair, pause = first_pair[state] + (steps + state) % actions, min(pause, pace.if_stale)
        else:
            pair = route[state]
            if visits[pair] >= quota[pair]:
                pair = first_pair[state]
                for other in range(pair + 1, first_pair[state + 1]):
                    pair = other if visits[other] < visits[pair] else pair
                pause = min(pause, pace.if_stale) if visits[pair] else pause
            visits[pair] += 1
        outcome, cut = source.draw(pair)
        counts[outcome] += 1
        state = NOWHERE if cut else next_state[outcome]
        cuts += cut
        if pair == RESET:
            resets += 1
        else:
            steps += 1
    return Walked(state, steps, resets, cuts)


_compiled_explore = numba.njit(cache=True)(_explore)
