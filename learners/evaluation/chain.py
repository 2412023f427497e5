"""The Markov chain of a policy in an MDP."""

import math
from collections.abc import Hashable
from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from gmpy2 import mpq
from more_itertools import flatten

from learners.arrays import ints
from learners.environments.index import RESET
from learners.environments.mdp import MDP
from learners.evaluation.acting import act, remember, unknown_state_note
from learners.product.models import NO_OUTCOME, KnownModel
from learners.product.product import Transitions
from learners.results.policy import AutomatonPolicy, MixturePolicy, Policy, first_memories
from type2 import AssumptionViolated, BudgetExceeded, ProgramError
from type2.alphabets import Alphabet
from type2.budget import Budget
from type2.errors import brief
from type2.graphs import Numbering
from type2.rationals import ONE

_LEAST_REPEATS = 500  # Calls in all, so that a small chain shows a policy's coin too.
_PURE_POLICY = "The policy's action and next memory depend only on what it is given."


class ChainStep(NamedTuple):
    probability: mpq
    letter: Hashable
    node: int
    outcome: int  # The MDP's, or NO_OUTCOME in a final state.


class MarkovChain:
    """Its nodes number (state, memory), and are expanded on demand. A final state loops."""

    def __init__(self, policy: Policy, mdp: MDP, budget: Budget) -> None:
        self._policy = policy
        self._mdp = mdp
        self.index = mdp.layout
        self._nodes = Numbering[tuple[int, Hashable]]()
        self._steps: dict[int, list[ChainStep]] = {}
        self.pairs: dict[int, int] = {}  # By node that has been expanded: the one that it takes.
        self.assumptions = mdp.assumptions(_PURE_POLICY)
        self.notes: tuple[str, ...] = ()
        budget.describe(
            "following the policy through the MDP",
            "Check that the policy's memory takes finitely many values; rollouts on a Simulator "
            "need no such limit",
        )
        self.starts = [
            (chance * mdp.probabilities[k], self.node(mdp.next_states[k], memory))
            for chance, memory in first_memories(policy)
            for k in mdp.outcomes(RESET)
        ]

    def __len__(self) -> int:
        """The nodes that have been met so far."""
        return len(self._nodes)

    def state(self, node: int) -> int:
        return self._nodes.nodes[node][0]

    def steps(self, node: int) -> list[ChainStep]:
        if node not in self._steps:
            self._steps[node] = self._expand(node)
        return self._steps[node]

    def as_model(
        self, alphabet: Alphabet, budget: Budget, most_nodes: float = math.inf
    ) -> KnownModel:
        """All of it, as a model with one action. A mixture's starts have no true ``origin``."""
        model = budget.enforce(lambda: self._listed(alphabet, budget, most_nodes))
        budget.enforce(self.require_deterministic)
        return model

    def _listed(self, alphabet: Alphabet, budget: Budget, most_nodes: float) -> KnownModel:
        position = cache(alphabet.index)
        rows = [[(p, len(alphabet), node, k) for k, (p, node) in enumerate(self.starts)]]
        while len(rows) <= len(self):
            steps = self.steps(len(rows) - 1)
            rows.append([(p, position(letter), node, k) for p, letter, node, k in steps])
            budget.spend(len(rows[-1]))
            if len(self) > most_nodes:
                raise BudgetExceeded(
                    f"The policy comes to over {most_nodes:,} pairs of a state and a memory."
                )
        chances, letters, nodes, origin = zip(*flatten(rows), strict=True)
        transitions = Transitions(
            first_pair=np.arange(1, len(rows) + 1),
            first_outcome=ints(accumulate(map(len, rows), initial=0)),
            next_state=ints(nodes),
            letter=ints(letters),
            probability=np.array(chances, float),
        )
        return KnownModel(self._mdp, alphabet, transitions, ints(origin))

    def require_deterministic(self) -> None:
        """Ask everything again, last first, which also shows up a memory kept on the side."""
        if type(self._policy) in (AutomatonPolicy, MixturePolicy):  # It is a table.
            return
        for _ in range(1 + _LEAST_REPEATS // (1 + len(self._steps))):
            for node, steps in reversed(self._steps.items()):
                if self._expand(node) != steps:
                    raise AssumptionViolated(
                        f"Asked again in state {brief(self.index.states[self.state(node)])}, "
                        "the policy gave another action or memory. Here it must be a function "
                        "of its memory and the state. Make it one; or evaluate it on a Simulator, "
                        "with a discount or a horizon."
                    )

    def node(self, state: int, memory: Any) -> int:
        try:
            return self._nodes((state, None if state in self.index.tails else memory))
        except TypeError:
            raise ProgramError(
                f"The policy's memory {brief(memory)} is not hashable. Use a number or a tuple."
            ) from None

    def _expand(self, node: int) -> list[ChainStep]:
        mdp = self._mdp
        number, memory = self._nodes.nodes[node]
        if number in self.index.tails:
            return [ChainStep(ONE, self.index.tails[number], node, NO_OUTCOME)]
        state = self.index.states[number]
        pair = self.pairs[node] = mdp.pair_taken(number, act(self._policy, memory, state))
        self.notes = self.notes or unknown_state_note(self._policy, state)
        steps = []
        for k in mdp.outcomes(pair):
            after = remember(self._policy, memory, state, mdp.letters[k])
            following = self.node(mdp.next_states[k], after)
            steps.append(ChainStep(mdp.probabilities[k], mdp.letters[k], following, k))
        return steps
