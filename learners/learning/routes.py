"""Getting to the pairs that are worth a visit. Nothing here affects the validity of a bound."""

import numba
import numpy as np

from learners.environments.chart import RESET
from learners.product.tables import Floats, Graph, Ints, Rules


@numba.njit(cache=True)
def route(graph: Graph, worth: Floats, values: Floats, patience: float, sweeps: int) -> Ints:
    """By state, the pair to take, which may be the reset, to collect the most ``worth``.

    ``values`` are improved in place, so that the next call starts from them.
    """
    first_pair, first_cell, next_state, _, probability = graph
    states = len(first_pair) - 1
    chosen = np.full(states, RESET)
    for sweep in range(sweeps):
        afresh = worth[RESET]
        for cell in range(first_cell[RESET], first_cell[RESET + 1]):
            afresh += patience * probability[cell] * values[next_state[cell]]
        for place in range(states):
            state = place if sweep % 3 == 2 else states - 1 - place
            best, chosen[state] = afresh, RESET
            for pair in range(first_pair[state], first_pair[state + 1]):
                ahead = values[state] if first_cell[pair] == first_cell[pair + 1] else 0.0
                for cell in range(first_cell[pair], first_cell[pair + 1]):
                    ahead += probability[cell] * values[next_state[cell]]
                if worth[pair] + patience * ahead >= best:
                    best, chosen[state] = worth[pair] + patience * ahead, pair
            values[state] = best
    return chosen


@numba.njit(cache=True)
def stakes(graph: Graph, rules: Rules, lower: Floats, upper: Floats) -> Floats:
    """By state: its greatest gap, times the discount on the best way that is known to get there."""
    first_pair, first_cell, next_state, letters, _ = graph
    weight, at_stake = np.zeros(lower.shape), np.zeros(lower.shape[1])
    queue = [(0, next_state[cell], 1.0) for cell in range(first_cell[RESET], first_cell[RESET + 1])]
    for memory, state, arriving in queue:  # The list grows as states are reached.
        if arriving <= 1.1 * weight[memory, state]:
            continue
        weight[memory, state] = arriving
        gap = upper[memory, state] - lower[memory, state]
        at_stake[state] = max(at_stake[state], arriving * gap)
        for jump in range(rules.first_jump[memory], rules.first_jump[memory + 1]):
            queue.append((rules.jump_target[jump], state, arriving * rules.jump_discount[jump]))
        for cell in range(first_cell[first_pair[state]], first_cell[first_pair[state + 1]]):
            edge = memory, letters[cell]
            if arriving * rules.discount[edge] > 1.1 * weight[rules.target[edge], next_state[cell]]:
                queue.append(
                    (rules.target[edge], next_state[cell], arriving * rules.discount[edge])
                )
    return at_stake
