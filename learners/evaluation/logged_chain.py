"""A policy's chain in a log, with a confidence set for each of its steps (Lemma 25)."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import accumulate
from typing import Any, cast

import numpy as np
from gmpy2 import mpq
from more_itertools import flatten

from learners.arrays import Floats, ints, sums_by
from learners.environments.index import RESET, StateIndex, freeze
from learners.evaluation.acting import remember
from learners.evaluation.chain import MarkovChain
from learners.learning.offline import data_needs, place_of
from learners.learning.samplers import Sampler
from learners.learning.settling import Evidence
from learners.product.product import Transitions
from learners.results.needs import DataNeed
from learners.results.policy import Policy, first_memories, is_transparent
from type2 import Error, InvalidInput
from type2.alphabets import Alphabet
from type2.budget import Budget
from type2.errors import brief
from type2.graphs import Numbering

_MOST_NODES = 50_000  # That are followed, or four for each state.
_MOST_QUESTIONS = 200_000  # To the policy, for a list of all its memories.


class SeenModel:
    """The outcomes that a log shows, with the members of an MDP that ``MarkovChain`` reads.

    An action that the log never shows anywhere gets a further pair, with no outcome.
    """

    def __init__(self, evidence: Evidence, sampler: Sampler) -> None:
        transitions = evidence.sets.empirical.transitions
        self.evidence = evidence
        self.alphabet = alphabet = sampler.alphabet
        self.visits = sampler.visits()
        self.layout = evidence.index
        self.next_states = transitions.next_state.tolist()
        self.probabilities = list(map(mpq, transitions.probability.tolist()))
        self.positions = transitions.letter.tolist()
        # The policy gets letters in the form that the label gives them.
        as_given = [*alphabet.letters, None]
        for letter in sampler.letters_given():
            as_given[alphabet.index(letter)] = letter
        self.letters = [as_given[position] for position in self.positions]
        self._first_outcome = transitions.first_outcome.tolist()
        self.further = Numbering[tuple[Hashable, Hashable]]()

    def assumptions(self, *others: str) -> tuple[str, ...]:
        return others

    def outcomes(self, pair: int) -> range:
        is_further = pair >= len(self.layout.actions)
        return range(0) if is_further else range(*self._first_outcome[pair : pair + 2])

    def pair_taken(self, state: int, action: Any) -> int:
        index = self.layout
        if (pair := index.pair_of(state, action)) is not None:
            return pair
        assert self.evidence.env.logged is not None
        if self.evidence.env.logged.actions_found:
            with suppress(TypeError):
                return len(index.actions) + self.further((index.states[state], freeze(action)))
        raise InvalidInput(
            f"The policy takes the action {brief(freeze(action))} in state "
            f"{brief(index.states[state])}, which has only {brief(index.actions_of(state))}. Give "
            "a policy for this log, or add the action to its actions=."
        )

    def place(self, pair: int) -> tuple[Any, Any]:
        further = pair - len(self.layout.actions)
        return place_of(self.layout, pair) if further < 0 else self.further.nodes[further]


class LoggedChain:
    """Its states are (state, memory). Each has one pair, with the confidence set of the log's."""

    def __init__(self, policy: Policy, seen: SeenModel, alphabet: Alphabet, budget: Budget) -> None:
        self._seen = seen
        self._most_nodes = max(_MOST_NODES, 4 * len(seen.layout.states))
        chain = None
        if seen.evidence.sets.all_states_seen and is_transparent(policy):
            with suppress(Error):  # The policy need not be defined where it never comes.
                if memories := _all_memories(policy, seen):
                    chain = self._followed(policy, memories, budget.share(0.5))
        has_every_node = chain is not None
        chain = chain or self._followed(policy, [], budget)
        self.assumptions = chain.assumptions
        self.notes = chain.notes
        if len(chain) > self._most_nodes:
            self.notes += (
                f"The policy was followed through {self._most_nodes:,} pairs of a state and a "
                "memory. Beyond them, the bounds allow for anything.",
            )
        self.evidence = self._evidence(chain, alphabet, has_every_node)

    def needs(self, contributions: Floats) -> tuple[DataNeed, ...]:
        """From those of its own pairs."""
        visits = np.pad(self._seen.visits, (0, len(self._seen.further)))
        by_pair = sums_by(self._origin, contributions, len(visits))[: len(visits)]
        return data_needs(by_pair, visits, self._seen.place)

    def _followed(self, policy: Policy, memories: list[Any], budget: Budget) -> MarkovChain:
        chain = MarkovChain(policy, cast(Any, self._seen), budget)
        for memory in memories:
            for state in range(len(self._seen.layout.states)):
                chain.node(state, memory)

        def follow() -> None:
            node = 0
            while node < min(len(chain), self._most_nodes):
                budget.spend(len(chain.steps(node)))
                node += 1
            chain.require_deterministic()

        budget.enforce(follow)
        return chain

    def _evidence(self, chain: MarkovChain, alphabet: Alphabet, has_every_node: bool) -> Evidence:
        seen = self._seen
        logged = seen.layout
        sets = seen.evidence.sets
        index = StateIndex()
        unfollowed = len(logged.actions) + len(seen.further)
        position = cache(lambda k: alphabet.index(seen.alphabet.letters[k]))
        origin = [RESET]
        rows = [[(p, len(alphabet), node) for p, node in chain.starts]]
        for node in range(len(chain)):
            state = chain.state(node)
            if state in logged.tails:
                index.final_state(logged.states[state], logged.tails[state])
                continue
            index.live_state(object(), lambda _: [None])
            origin.append(chain.pairs.get(node, unfollowed))
            steps = chain.steps(node) if node in chain.pairs else []
            rows.append([(p, position(seen.positions[k]), to) for p, _, to, k in steps])
        chances, letters, nodes = zip(*flatten(rows), strict=True)
        transitions = Transitions(
            first_pair=ints(index.first_pair),
            first_outcome=ints(accumulate(map(len, rows), initial=0)),
            next_state=ints(nodes),
            letter=ints(letters),
            probability=np.array(chances, float),
        )
        self._origin = ints(origin)
        own = np.minimum(self._origin, len(logged.actions))
        sets = sets._replace(
            empirical=sets.empirical._replace(transitions=transitions),
            visits=np.append(sets.visits, 0)[own],
            radius=np.append(sets.radius, np.inf)[own],
            complete=np.append(sets.complete, False)[own],
            all_states_seen=has_every_node,
            letter_of=np.full(len(chain), -1),
        )
        return replace(seen.evidence, index=index, sets=sets)


def _all_memories(policy: Policy, seen: SeenModel) -> list[Any]:
    """Those that any steps could lead to, or none if they are too many to list."""
    index = seen.layout
    live = [state for number, state in enumerate(index.states) if number not in index.tails]
    memories = Numbering(memory for _, memory in first_memories(policy))
    for memory in memories:
        if len(memories) * len(live) * len(seen.alphabet) > _MOST_QUESTIONS:
            return []
        for state in live:
            for letter in seen.alphabet:
                memories(remember(policy, memory, state, letter))
    return memories.nodes if len(memories) * len(index.states) <= _MOST_NODES else []
