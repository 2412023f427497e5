"""An automaton on demand beside an environment: which letters can come, and its arrays."""

import random
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from learners.arrays import Floats, Ints, Mask, ShortFloats, ints
from learners.environments.environment import Environment
from learners.environments.first_actions import FirstAction
from learners.environments.index import RESET, StateIndex
from learners.environments.letters import tail_position
from learners.kernels import kernel
from learners.product.product import AutomatonArrays, Product, Transitions, require_magnitude
from learners.results.policy import AutomatonPolicy, Policy
from learners.storage.policy_file import AutomatonTable
from type2.alphabets import Alphabet
from type2.unfolding.layers import LEAF, Layer, OnDemand, Targets, values_behind

_EVERY_ACTION = np.zeros((0, 0), np.int64)
_EXPLORATION = 0.001
_LEAST_WEIGHT = 1e-15  # So that what is possible never underflows to 0.


def with_tails(transitions: Transitions, index: StateIndex, alphabet: Alphabet) -> Transitions:
    """Each final state gets one action, which stays there and gives the letter that repeats."""
    finals = ints(sorted(index.tails))
    tails = [tail_position(index.states[s], index.tails[s], alphabet) for s in finals.tolist()]
    first_pair, first_outcome, next_state, letter, probability = transitions
    pairs = first_pair[finals]
    outcomes = first_outcome[pairs]
    actions = np.diff(first_pair, prepend=0)
    actions[finals + 1] = 1
    sizes = np.insert(np.diff(first_outcome), pairs, 1)
    return Transitions(
        first_pair=np.cumsum(actions),
        first_outcome=np.cumsum(np.append(0, sizes)),
        next_state=np.insert(next_state, outcomes, finals),
        letter=np.insert(letter, outcomes, tails),
        probability=np.insert(probability, outcomes, 1.0),
    )


def by_pair_with_tails(values: Floats, index: StateIndex) -> Floats:
    """With a 0 for each pair that ``with_tails`` adds."""
    return np.insert(values, ints(index.first_pair[state] for state in sorted(index.tails)), 0)


class RandomPolicyReach:
    """Follows a policy that may choose any action, and so reaches all that any policy can.

    It prefers the pairs that another policy ``visits`` often.
    """

    def __init__(self, transitions: Transitions, letters: int, visits: Floats) -> None:
        first_pair, first_outcome, next_state, letter, probability = transitions
        states = len(first_pair) - 1
        starts = first_outcome[RESET + 1]
        state_of = np.repeat(np.arange(states), np.diff(first_pair))
        preference = visits[RESET + 1 :] + _LEAST_WEIGHT
        preference += _EXPLORATION * np.bincount(state_of, preference)[state_of]
        preference /= np.bincount(state_of, preference)[state_of]
        outcomes = np.diff(first_outcome)
        source = np.repeat(state_of, outcomes[RESET + 1 :])
        chance = probability * np.repeat(np.append(1, preference), outcomes)
        self._transitions = transitions._replace(probability=np.maximum(chance, _LEAST_WEIGHT))
        self._by_letter = np.zeros((states, letters), np.float32)
        np.add.at(
            self._by_letter, (source, letter[starts:]), self._transitions.probability[starts:]
        )
        self._mass = np.zeros((1, states), np.float32)
        self._mass[0, next_state[:starts]] = self._transitions.probability[:starts]
        self.reached: list[Mask] = [self._mass > 0]  # For each layer, by [node, state].

    def weights(self) -> ShortFloats:
        return np.einsum("ns,sl->nl", self._mass, self._by_letter)

    def advance(self, target: Targets, nodes: int) -> None:
        self._mass = _mass_after(self._transitions, self._mass, target, nodes, _EVERY_ACTION)
        self.reached.append(self._mass > 0)


def pair_visits(transitions: Transitions, layers: Sequence[Layer], choice: NDArray[Any]) -> Floats:
    """How often a policy takes each pair before it comes to a leaf."""
    starts = slice(transitions.first_outcome[RESET + 1])
    mass = np.zeros((1, choice.shape[1]), np.float32)
    mass[0, transitions.next_state[starts]] = transitions.probability[starts]
    visits = np.zeros(len(transitions.first_outcome) - 1)
    for layer in layers:
        here = choice[: len(mass)].astype(np.int64)
        choice = choice[len(mass) :]
        pairs = here + transitions.first_pair[:-1]
        visits += np.bincount(pairs.ravel(), mass.ravel(), len(visits))
        mass = _mass_after(transitions, mass, layer.target, int(layer.target.max()) + 1, here)
    return visits


def sampled_word(
    transitions: Transitions, layers: Sequence[Layer], choice: NDArray[Any], source: random.Random
) -> list[int]:
    """A letter for each layer, by ``choice``. Without one, or after a leaf, acts at random."""
    first_pair, first_outcome, next_state, letter, probability = transitions

    def draw(pair: int) -> int | None:
        outcomes = range(first_outcome[pair], first_outcome[pair + 1])
        return source.choices(outcomes, probability[outcomes].tolist())[0] if outcomes else None

    word = []
    outcome = draw(RESET)
    node = 0 if len(choice) else LEAF
    first = 0
    for layer in layers:
        if outcome is not None:  # An empirical model may end in a pair that was never tried.
            state = next_state[outcome]
            pairs = range(first_pair[state], first_pair[state + 1])
            outcome = draw(
                source.choice(pairs) if node == LEAF else pairs[choice[first + node, state]]
            )
        word.append(0 if outcome is None else int(letter[outcome]))
        node = LEAF if node == LEAF else layer.target[node, word[-1]]
        first += len(layer.target)
    return word


@kernel
def _mass_after(
    transitions: Transitions, mass: ShortFloats, target: Targets, nodes: int, choice: Ints
) -> ShortFloats:
    """With no rows in ``choice``, every action is taken."""
    first_pair, first_outcome, next_state, letter, chance = transitions
    after = np.zeros((nodes, mass.shape[1]), np.float32)
    for node in range(len(mass)):
        for state in range(mass.shape[1]):
            if mass[node, state] == 0:
                continue
            first = first_pair[state]
            last = first_pair[state + 1]
            if len(choice) and first < last:
                first += choice[node, state]
                last = first + 1
            for k in range(first_outcome[first], first_outcome[last]):
                following = target[node, letter[k]]
                if following != LEAF:
                    moving = max(mass[node, state] * chance[k], _LEAST_WEIGHT)
                    after[following, next_state[k]] += moving
    return after


def arrays_of(reward: Floats, target: Any, end: int, magnitude: float) -> AutomatonArrays:
    """Edges of discount 1, but for those that lead to ``end``. It has no bounds and no jumps."""
    memories, letters = reward.shape
    padded = np.zeros((memories, letters + 1))
    padded[:, :letters] = reward
    targets = np.empty(padded.shape, np.int64)
    targets[:, :letters] = target
    targets[:, letters] = np.arange(memories)
    nothing = np.zeros(0)
    return AutomatonArrays(
        reward=padded,
        discount=(targets != end).astype(float),
        target=targets,
        low=nothing,
        high=nothing,
        magnitude=magnitude,
        first_jump=np.zeros(memories + 1, np.int64),
        jump_reward=nothing,
        jump_discount=nothing,
        jump_target=ints([]),
    )


def memory_targets(layers: Sequence[Layer]) -> Targets:
    """By ``[memory, letter]``, with the nodes numbered through the layers, and then the end."""
    firsts = np.cumsum([len(layer.target) for layer in layers])
    end = np.int32(firsts[-1])
    rows = [
        np.where(layer.target == LEAF, end, layer.target + np.int32(first))
        for layer, first in zip(layers, firsts, strict=True)
    ]
    return np.vstack([*rows, np.full_like(rows[0], end)])


def layered_policy(
    targets: Targets, choice: NDArray[Any], alphabet: Alphabet, index: StateIndex, env: Environment
) -> Policy:
    rows: Any = targets
    return AutomatonPolicy(
        AutomatonTable(alphabet, rows, (), index, choice, FirstAction(env, index))
    )


class LayeredProduct(Product):
    """``arrays`` has the least reward of each edge, and ``upper_arrays`` the greatest."""

    def __init__(self, objective: OnDemand, layers: list[Layer], index: StateIndex) -> None:
        self._layers = layers
        self._targets = memory_targets(layers)
        self.alphabet = objective.alphabet
        self.error = objective.error
        self.index = index
        self.contraction_gap = 1.0
        self._final_values = {}
        low, high = self._values(slice(None))
        end = np.zeros((1, len(self.alphabet)))
        rewards = [np.vstack([*(layer.reward[side] for layer in layers), end]) for side in (0, 1)]
        magnitude = require_magnitude(max(np.abs(part).max() for part in (low, high, *rewards)))
        self.arrays, self.upper_arrays = (
            arrays_of(reward, self._targets, len(low) - 1, magnitude)._replace(low=low, high=high)
            for reward in rewards
        )

    def tail_notes(self, finals: Iterable[int], reached: Mask) -> tuple[str, ...]:
        return ()

    def tail_values(self, state: int) -> tuple[Floats, Floats]:
        letter = tail_position(self.index.states[state], self.index.tails[state], self.alphabet)
        return self._values(slice(letter, letter + 1))

    def _values(self, letters: slice) -> tuple[Floats, Floats]:
        lows, highs = zip(*values_behind(self._layers, letters), strict=True)
        return np.concatenate([*lows, [0]]), np.concatenate([*highs, [0]])
