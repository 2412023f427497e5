"""Which pairs the gap is blamed on: occupancy times width. This affects no bound's validity."""

from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from learners.environments.chart import RESET
from learners.learning.backups import Assured
from learners.learning.optimism import Hopes
from learners.product.jumps import after_jump
from learners.product.tables import Floats, Graph, Ints, Rules

_LEFT_OVER = 0.02
_SUMMIT_SOFTNESS = 0.05


class _Flow(NamedTuple):
    """A policy that chooses at random, and where the mass goes that leaks from its pairs."""

    of_pair: NDArray[np.float32]  # By [memory, pair], as is `leak`.
    of_jump: NDArray[np.float32]  # By [jump, state].
    leak: NDArray[np.float32]
    summit: Ints  # By memory: the letter that leaked mass reads, or -1 if it is lost.
    heights: Floats  # By [memory, state]: where it then lands.


def blame_hopes(
    graph: Graph, rules: Rules, hopes: Hopes, estimates: Floats, softness: float, sweeps: int
) -> Floats:
    """An action counts if its bound would lead, were the gap at its state ``softness`` less."""
    peak = hopes.highest.max(axis=1, keepdims=True, initial=-rules.magnitude)
    scale = _SUMMIT_SOFTNESS * (peak - rules.low[:, None]) + 2.0**-30 * rules.magnitude
    heights = np.exp((hopes.highest - peak) / scale)
    heights /= np.maximum(1, heights.sum(axis=1, keepdims=True))
    of_pair, of_jump = _contenders(graph, rules, hopes.ceiling, hopes.highest, estimates, softness)
    mass, starts = np.zeros(estimates.shape), slice(graph.first_cell[RESET + 1])
    mass[0, graph.next_state[starts]] = graph.probability[starts]
    flow = _Flow(of_pair, of_jump, hopes.leak, hopes.summit, heights)
    blamed = _blame(graph, rules, flow, hopes.width, mass, sweeps)
    blamed[RESET] = hopes.width[0, RESET]
    return blamed * rules.magnitude


def blame_credit(graph: Graph, rules: Rules, assured: Assured, mass: Floats, sweeps: int) -> Floats:
    """For the lower bounds of a policy, at this mass, which is used up."""
    choice, actions = assured.choice, np.diff(graph.first_pair)
    state_of = np.repeat(np.arange(len(actions)), actions)
    of_pair, width, leak = np.zeros((3, len(choice), len(state_of) + 1), np.float32)
    of_pair[:, 1:] = (choice + graph.first_pair[:-1])[:, state_of] == np.arange(len(state_of)) + 1
    width[:, 1:] = assured.width[:, state_of]
    owner = np.repeat(np.arange(len(choice)), np.diff(rules.first_jump))
    of_jump = (~choice[owner] == np.arange(len(owner))[:, None]).astype(np.float32)
    flow = _Flow(of_pair, of_jump, leak, np.full(len(choice), -1), mass)
    return _blame(graph, rules, flow, width, mass, sweeps) * rules.magnitude


@numba.njit(cache=True)
def _contenders(
    graph: Graph, rules: Rules, ceiling: Floats, upper: Floats, estimates: Floats, softness: float
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    of_pair = np.zeros(ceiling.shape, np.float32)
    of_jump = np.zeros((len(rules.jump_target), upper.shape[1]), np.float32)
    for (memory, state), high in np.ndenumerate(upper):
        pairs = range(graph.first_pair[state], graph.first_pair[state + 1])
        if rules.low[memory] == rules.high[memory] or len(pairs) == 0:
            continue
        jumps = range(rules.first_jump[memory], rules.first_jump[memory + 1])
        scale: Any = max(high - estimates[memory, state], 2.0**-30 * rules.magnitude)
        scale, total = softness * scale, 1e-30
        for pair in pairs:
            of_pair[memory, pair] = np.exp(min(0.0, ceiling[memory, pair] - high) / scale)
            total += of_pair[memory, pair]
        for jump in jumps:
            behind = min(0.0, after_jump(rules, upper, jump, state, 0.0) - high)
            of_jump[jump, state] = np.exp(behind / scale)
            total += of_jump[jump, state]
        for pair in pairs:
            of_pair[memory, pair] /= total
        for jump in jumps:
            of_jump[jump, state] /= total
    return of_pair, of_jump


@numba.njit(cache=True)
def _blame(
    graph: Graph, rules: Rules, flow: _Flow, width: NDArray[np.float32], mass: Floats, sweeps: int
) -> Floats:
    first_pair, first_cell, next_state, letters, probability = graph
    of_pair, of_jump, leak, summit, heights = flow
    discount, target = rules.discount, rules.target
    blamed, initial = np.zeros(len(first_cell) - 1), mass.sum()
    least = _LEFT_OVER * initial / (1 + mass.size) / 64
    for _ in range(sweeps):
        for memory in range(len(mass)):
            leaked = 0.0
            for state in range(mass.shape[1]):
                here = mass[memory, state]
                if here <= least:
                    continue
                mass[memory, state] = 0.0
                for jump in range(rules.first_jump[memory], rules.first_jump[memory + 1]):
                    jumping = here * of_jump[jump, state] * rules.jump_discount[jump]
                    mass[rules.jump_target[jump], state] += jumping
                for pair in range(first_pair[state], first_pair[state + 1]):
                    taking = here * of_pair[memory, pair]
                    blamed[pair] += taking * width[memory, pair]
                    leaked += taking * leak[memory, pair]
                    taking *= 1 - leak[memory, pair]
                    for cell in range(
                        first_cell[pair], first_cell[pair + 1] * (taking > least / 8)
                    ):
                        letter, following = letters[cell], next_state[cell]
                        moving = taking * probability[cell] * discount[memory, letter]
                        mass[target[memory, letter], following] += moving
            letter = summit[memory]
            for state in range(mass.shape[1] if letter >= 0 and leaked else 0):
                landing = leaked * discount[memory, letter] * heights[target[memory, letter], state]
                mass[target[memory, letter], state] += landing
        if mass.sum() <= _LEFT_OVER * initial:
            break
    return blamed
