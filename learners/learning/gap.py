"""Each pair's contribution to the gap: its occupancy times its width. This only steers."""

import math
from typing import NamedTuple

import numpy as np

from learners.arrays import Floats, Ints, ShortFloats
from learners.environments.index import RESET
from learners.kernels import inner_kernel, loop_kernel
from learners.learning.lower_table import LowerTable, SweepLimits, sweep_lower_table
from learners.learning.optimism import UpperTable
from learners.learning.value_bounds import ValueBounds
from learners.product.bellman import NEAREST, jump_term, outcome_edge
from learners.product.product import AutomatonArrays, ProductMDP

_LEFT_OVER = 0.02  # Of the mass, that need not be followed to its end.
_TEMPERATURE = 0.008  # Of a state's gap, in the softmax over its actions.
_TEMPERATURE_WHILE_ALIKE = 0.06
_TEMPERATURE_OF_UNSEEN = 0.05  # Of the range, in the softmax over where an unseen outcome leads.


class _StochasticPolicy(NamedTuple):
    """The chance of each action and jump, and where the mass of unseen outcomes goes."""

    of_pair: ShortFloats  # By [memory, pair], as is `unseen_mass`.
    of_jump: ShortFloats  # By [jump, state].
    unseen_mass: ShortFloats
    unseen_letter: Ints  # By memory: the letter that it reads, or -1 if it is lost.
    unseen_state: Floats  # By [memory, state]: the chance that it then lands there.


def contributions_to_upper(bounds: ValueBounds) -> Floats:
    """By pair, its part in the distance of the upper bound from the estimate."""
    mdp = bounds.sets.empirical
    upper = bounds.upper_for_steering()
    magnitude = mdp.automaton.magnitude
    best = upper.highest.max(axis=1, keepdims=True, initial=-magnitude)
    scale = _TEMPERATURE_OF_UNSEEN * (best - mdp.automaton.low[:, None]) + 2.0**-30 * magnitude
    landing = np.exp((upper.highest - best) / scale)
    landing /= np.maximum(1, landing.sum(axis=1, keepdims=True))
    temperature = _TEMPERATURE_WHILE_ALIKE if bounds.sets.all_alike else _TEMPERATURE
    of_pair, of_jump = _softmax(mdp, upper, bounds.estimates, temperature)
    policy = _StochasticPolicy(of_pair, of_jump, upper.unseen_mass, upper.unseen_letter, landing)
    contributions = _occupancy_times_width(
        mdp, policy, upper.width, start_mass(bounds), bounds.sweeps
    )
    contributions[RESET] = upper.width[0, RESET]
    return contributions * magnitude


def contributions_to_lower(bounds: ValueBounds, table: LowerTable, mass: Floats) -> Floats:
    """By pair, its part in what a frozen policy's table loses at this mass, which is used up."""
    mdp = bounds.sets.empirical
    first_pair = mdp.transitions.first_pair
    memories = len(table.choice)
    state_of = np.repeat(np.arange(len(first_pair) - 1), np.diff(first_pair))
    of_pair, width, no_mass = np.zeros((3, memories, len(state_of) + 1), np.float32)
    chosen_pair = table.choice + first_pair[:-1]
    of_pair[:, 1:] = chosen_pair[:, state_of] == np.arange(len(state_of)) + 1
    width[:, 1:] = table.width[:, state_of]
    memory_of = np.repeat(np.arange(memories), np.diff(mdp.automaton.first_jump))
    of_jump = (~table.choice[memory_of] == np.arange(len(memory_of))[:, None]).astype(np.float32)
    policy = _StochasticPolicy(of_pair, of_jump, no_mass, np.full(memories, -1), mass)
    contributions = _occupancy_times_width(mdp, policy, width, mass, bounds.sweeps)
    return contributions * mdp.automaton.magnitude


def contributions_to_gap(bounds: ValueBounds) -> Floats:
    """By pair: to the distance of each bound from the empirical optimum."""
    contributions = contributions_to_upper(bounds)
    probe = bounds.lower_table(bounds.greedy)._replace(values=bounds.lower.values.copy())
    sweep_lower_table(bounds.sets, probe, True, bounds.sweeps._replace(most=1, settled=0.0))
    starts = start_mass(bounds)
    contributions[RESET] += (starts * bounds.lower.values).sum() - bounds.start_lower
    contributions += contributions_to_lower(bounds, probe, starts)
    outcomes = np.diff(bounds.sets.empirical.transitions.first_outcome)
    contributions[bounds.sets.complete & (outcomes == 1)] = 0  # That is only rounding.
    return contributions


def start_mass(bounds: ValueBounds) -> Floats:
    transitions = bounds.sets.empirical.transitions
    starts = slice(transitions.first_outcome[RESET + 1])
    mass = np.zeros(bounds.estimates.shape)
    mass[0, transitions.next_state[starts]] = transitions.probability[starts]
    return mass


def _softmax(
    mdp: ProductMDP, upper: UpperTable, estimates: Floats, temperature: float
) -> tuple[ShortFloats, ShortFloats]:
    """An action counts if its bound would lead, were the gap at its state a little less."""
    automaton, transitions = mdp
    of_pair = np.zeros(upper.q_values.shape, np.float32)
    of_jump = np.zeros((len(automaton.jump_target), upper.highest.shape[1]), np.float32)
    bounds = upper.highest, upper.q_values, estimates
    _weigh_choices(automaton, transitions.first_pair, bounds, temperature, of_pair, of_jump)
    return of_pair, of_jump


@loop_kernel
def _weigh_choices(
    automaton: AutomatonArrays,
    first_pair: Ints,
    bounds: tuple[Floats, Floats, Floats],
    temperature: float,
    of_pair: ShortFloats,
    of_jump: ShortFloats,
) -> None:
    highest, q_values, estimates = bounds
    for memory in range(len(highest)):
        if automaton.low[memory] == automaton.high[memory]:
            continue
        jumps = range(automaton.first_jump[memory], automaton.first_jump[memory + 1])
        for state in range(highest.shape[1]):
            if first_pair[state] == first_pair[state + 1]:
                continue
            pairs = range(first_pair[state], first_pair[state + 1])
            high = highest[memory, state]
            gap = high - estimates[memory, state]
            scale = temperature * max(gap, 2.0**-30 * automaton.magnitude)
            total = 1e-30
            for pair in pairs:
                of_pair[memory, pair] = math.exp(min(0.0, q_values[memory, pair] - high) / scale)
                total += of_pair[memory, pair]
            for jump in jumps:
                behind = min(0.0, jump_term(automaton, highest, jump, state, NEAREST) - high)
                of_jump[jump, state] = math.exp(behind / scale)
                total += of_jump[jump, state]
            for pair in pairs:
                of_pair[memory, pair] /= total
            for jump in jumps:
                of_jump[jump, state] /= total


def _occupancy_times_width(
    mdp: ProductMDP,
    policy: _StochasticPolicy,
    width: ShortFloats,
    mass: Floats,
    limits: SweepLimits,
) -> Floats:
    """Push the discounted mass along the policy, and add up by pair what passes times its width."""
    contributions = np.zeros(len(mdp.transitions.first_outcome) - 1)
    _push_mass(mdp, policy, width, mass, limits, contributions)
    return contributions


@loop_kernel
def _push_mass(
    mdp: ProductMDP,
    policy: _StochasticPolicy,
    width: ShortFloats,
    mass: Floats,
    limits: SweepLimits,
    contributions: Floats,
) -> None:
    automaton, transitions = mdp
    first_pair, first_outcome = transitions[:2]
    of_pair, of_jump, unseen_mass, unseen_letter, unseen_state = policy
    initial = _total(mass)
    negligible = _LEFT_OVER * initial / (1 + mass.size) / 64
    for _ in range(4 * limits.most):
        for memory in range(len(mass)):
            if limits.is_late[0]:
                return
            unseen = 0.0
            for state in range(mass.shape[1]):
                here = mass[memory, state]
                if here <= negligible:
                    continue
                mass[memory, state] = 0.0
                for jump in range(automaton.first_jump[memory], automaton.first_jump[memory + 1]):
                    jumping = here * of_jump[jump, state] * automaton.jump_discount[jump]
                    mass[automaton.jump_target[jump], state] += jumping
                for pair in range(first_pair[state], first_pair[state + 1]):
                    taking = here * of_pair[memory, pair]
                    contributions[pair] += taking * width[memory, pair]
                    unseen += taking * unseen_mass[memory, pair]
                    taking *= 1 - unseen_mass[memory, pair]
                    if taking <= negligible / 8:
                        continue
                    for outcome in range(first_outcome[pair], first_outcome[pair + 1]):
                        _, discount, target, following = outcome_edge(mdp, memory, outcome)
                        moving = taking * transitions.probability[outcome] * discount
                        mass[target, following] += moving
            letter = unseen_letter[memory]
            if letter >= 0 and unseen:
                after = automaton.target[memory, letter]
                unseen *= automaton.discount[memory, letter]
                for state in range(mass.shape[1]):
                    mass[after, state] += unseen * unseen_state[after, state]
        if _total(mass) <= _LEFT_OVER * initial:
            break


@inner_kernel
def _total(mass: Floats) -> float:
    total = 0.0
    for memory in range(len(mass)):
        for state in range(mass.shape[1]):
            total += mass[memory, state]
    return total
