"""A Büchi automaton beside an environment whose states are still being met."""

from collections.abc import Iterable
from itertools import accumulate

import numpy as np
from more_itertools import flatten

from learners.arrays import Floats, Mask, ints
from learners.environments.index import StateIndex
from learners.environments.letters import tail_position
from learners.product.explicit import ENDS
from learners.product.layered import arrays_of
from learners.product.product import Product
from type2.alphabets import Alphabet
from type2.criteria import ACCEPTED, REJECTED, BuchiTable
from type2.graphs import reachable, strong_components
from type2.rationals import ZERO


class BuchiProduct(Product):
    """No edge pays or discounts. REJECTED and ACCEPTED are the last memories, worth 0 and 1."""

    def __init__(self, table: BuchiTable, alphabet: Alphabet, index: StateIndex) -> None:
        self.buchi = table
        self.alphabet = alphabet
        self.error = ZERO
        self.index = index
        self._final_values = {}
        memories = len(table.targets) + ENDS
        ends = [[end] * len(alphabet) for end in (REJECTED, ACCEPTED)]
        self._targets = np.array([*table.targets, *ends]) % memories
        self._jumps = [*table.jumps, *[[]] * ENDS]
        arrays = arrays_of(np.zeros(self._targets.shape), self._targets, memories, magnitude=1.0)
        jump_target = ints(flatten(table.jumps))
        self.arrays = self.upper_arrays = arrays._replace(
            low=np.append(np.zeros(len(table.targets)), [0.0, 1.0]),
            high=np.append(np.ones(len(table.targets)), [0.0, 1.0]),
            first_jump=ints(accumulate(map(len, self._jumps), initial=0)),
            jump_reward=np.zeros(len(jump_target)),
            jump_discount=np.ones(len(jump_target)),
            jump_target=jump_target,
        )

    def tail_notes(self, finals: Iterable[int], reached: Mask) -> tuple[str, ...]:
        return ()

    def tail_values(self, state: int) -> tuple[Floats, Floats]:
        """1 where the letter, repeated for ever, can lead to an accepting cycle."""
        letter = tail_position(self.index.states[state], self.index.tails[state], self.alphabet)
        following = self._targets[:, letter].tolist()
        edges = [*enumerate(following)]
        edges += [(memory, target) for memory, row in enumerate(self._jumps) for target in row]
        starts, ends = np.transpose(edges)
        component = strong_components(starts, ends, len(following))
        accepts = np.array([*(row[letter] for row in self.buchi.accepting), False, True])
        sources: list[list[int]] = [[] for _ in following]
        for memory, target in edges:
            sources[target].append(memory)
        cycling = np.flatnonzero(accepts & (component == component[following])).tolist()
        values = np.zeros(len(following))
        values[list(reachable(cycling, sources.__getitem__))] = 1
        return values, values
