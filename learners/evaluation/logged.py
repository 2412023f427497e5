"""A policy's value from a log: the learner's two tables, on the policy's chain (Lemma 25)."""

import copy
from collections.abc import Hashable, Iterable
from contextlib import suppress
from itertools import accumulate
from typing import Any, cast

import numpy as np
from gmpy2 import mpq
from more_itertools import flatten

from learners.arrays import ints
from learners.environments.environment import Environment
from learners.environments.index import RESET, StateIndex, freeze
from learners.environments.letters import letter_positions
from learners.evaluation.acting import remember
from learners.evaluation.chain import MarkovChain
from learners.evaluation.exact import BEST_JUMPS
from learners.learning.criteria import maximand
from learners.learning.gap import contributions_to_gap
from learners.learning.knowledge import Knowledge
from learners.learning.learn import assumptions_of_every_run
from learners.learning.monitor import Monitor
from learners.learning.offline import Offline, data_needs, evidence_of, place_of, what_is_lacking
from learners.learning.samplers import sampler_for
from learners.learning.settling import Evidence, settle
from learners.options import Accuracy, RunLimits
from learners.product.approximation import BuchiObjective, Fit
from learners.product.notes import surprises
from learners.product.product import ProductMDP, Transitions
from learners.product.reachable import reachable_states
from learners.results.log_records import log_record
from learners.results.needs import DataNeed
from learners.results.policy import Policy, first_memories, is_transparent, propositions_of
from learners.results.result import Evaluation
from type2 import Automaton, Criterion, Error, InvalidInput, Machine
from type2.alphabets import Alphabet, subsets
from type2.budget import Budget
from type2.criteria import Probability
from type2.errors import brief, excerpt
from type2.graphs import Numbering
from type2.levels import Levels
from type2.streams import spell

_MOST_NODES = 50_000  # That are followed, or four for each state.
_REWARDS_TRIED = 8
_MOST_QUESTIONS = 200_000  # To the policy, for a list of all its memories.


def logged_value(
    policy: Policy, f: Machine | Criterion, env: Environment, accuracy: Accuracy, limits: RunLimits
) -> Evaluation:
    if not isinstance(f, Machine | Probability):
        raise InvalidInput(
            f"A log cannot bound {excerpt(f.name)}. It bounds a probability, or the mean of a "
            "program such as objectives.discounted_reward or type2.minimum(g, t)."
        )
    assert env.logged is not None
    method = Offline()
    monitor = Monitor(accuracy.epsilon, limits, None, resumable=False)
    objective = maximand(f, False, env, method, Knowledge(), limits.analysis_budget())
    if isinstance(objective, BuchiObjective):
        fit = Fit(cast(Any, objective), accuracy.epsilon)
    else:
        fit = method.approximate(objective, accuracy.epsilon, limits.analysis_budget())
    index = env.logged.index
    letters = [outcome.letter for outcome in index.outcomes if outcome.pair != RESET]
    reading, premises = _alphabet_for(policy, objective.alphabet, letters)
    if isinstance(reading, Levels) and not _ignores_rewards(policy):
        policy = _blind_to_rewards(policy, letters)
        premises += ("The policy's memory does not depend on the rewards.",)
    sampler = sampler_for(env, reading, 0, log_record(env.logged, reading))
    seen = _SeenModel(evidence_of(sampler, Knowledge(), accuracy.delta), reading)
    chain = _ConfidentChain(policy, seen, objective.alphabet, limits.analysis_budget())

    found = settle(fit.approximation, chain.evidence, fit.goal, monitor, limits)
    monitor.record(found.lower, found.upper)
    needs = chain.needs(contributions_to_gap(found.bounds))
    transitions = chain.evidence.sets.empirical.transitions
    reached = reachable_states(ProductMDP(found.product.arrays, transitions))
    if isinstance(fit.approximation, Automaton) and fit.approximation.has_jumps:
        premises += (BEST_JUMPS,)
    evaluation = Evaluation(
        lower=found.lower,
        upper=found.upper,
        epsilon=fit.goal,
        delta=accuracy.delta,
        samples=env.logged.steps,
        method=method.name,
        reason=monitor.reason_to_stop(found.upper - found.lower)
        or what_is_lacking(found, needs, env),
        assumptions=(
            *assumptions_of_every_run(env),
            *method.assumptions,
            *chain.assumptions,
            *premises,
            *fit.approximation.assumptions,
        ),
        notes=(*chain.notes, *surprises(found.product, transitions, reached, letters)),
        needs_data=needs,
    )
    return fit.reported(evaluation, accuracy.epsilon)


def _alphabet_for(
    policy: Policy, alphabet: Alphabet, letters: Iterable[Any]
) -> tuple[Alphabet, tuple[str, ...]]:
    """One that tells apart all that the objective or the policy does; and what that assumes."""
    if alphabet.propositions is None:
        return alphabet, ()
    if (names := propositions_of(policy)) is not None:
        if names <= alphabet.propositions:
            return alphabet, ()
        return subsets(*sorted(alphabet.propositions | names)), ()
    letters = set(letters)
    for letter in letters:
        alphabet.index(letter)
    given = flatten([x] if isinstance(x, str) else x for x in letters)
    listed = sorted(alphabet.propositions.union(given))
    return subsets(*listed), (f"The policy reads a letter only for the names {spell(listed)}.",)


def _ignores_rewards(policy: Policy) -> bool:
    tables = (getattr(part, "table", None) for _, part in policy.mixture)
    return is_transparent(policy) and all(
        t is None or isinstance(t.alphabet, Levels) for t in tables
    )


def _blind_to_rewards(policy: Policy, rewards: list[Any]) -> Policy:
    """The chain has rounded rewards. So the policy is tried on true ones, and must not care."""
    rewards = sorted(set(rewards))
    tried = [*rewards[:: 1 + len(rewards) // _REWARDS_TRIED], rewards[-1]]

    def next_memory(memory: Any, state: Any, _: Any) -> Any:
        first, *others = (remember(policy, memory, state, reward) for reward in tried)
        if any(other != first for other in others):
            raise InvalidInput(
                "The policy's memory depends on the rewards, which between= rounds at random. "
                "Round them in the log's label, and list the results with rewards=."
            )
        return first

    blind = copy.copy(policy)
    vars(blind)["next_memory"] = next_memory
    return blind


class _SeenModel:
    """The outcomes that a log shows, with the members of an MDP that ``MarkovChain`` reads.

    An action that the log never shows anywhere gets a further pair, with no outcome.
    """

    def __init__(self, evidence: Evidence, alphabet: Alphabet) -> None:
        transitions = evidence.sets.empirical.transitions
        self.evidence = evidence
        self.alphabet = alphabet
        self.layout = index = evidence.index
        self.next_states = transitions.next_state.tolist()
        self.probabilities = list(map(mpq, transitions.probability.tolist()))
        as_given = {
            position: outcome.letter
            for position, outcome in zip(
                letter_positions(index, alphabet), index.outcomes, strict=True
            )
        }
        self.letters = [as_given[position] for position in transitions.letter.tolist()]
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


class _ConfidentChain:
    """Its states are (state, memory). Each has one pair, with the confidence set of the log's."""

    def __init__(
        self, policy: Policy, seen: _SeenModel, alphabet: Alphabet, budget: Budget
    ) -> None:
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

    def needs(self, contributions: Any) -> tuple[DataNeed, ...]:
        """From those of its own pairs."""
        visits = np.pad(self._seen.evidence.sets.visits, (0, len(self._seen.further)))
        by_pair = np.bincount(self._origin, contributions, len(visits))[: len(visits)]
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
            rows.append([(p, alphabet.index(letter), to) for p, letter, to, _ in steps])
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
        return seen.evidence._replace(index=index, sets=sets)


def _all_memories(policy: Policy, seen: _SeenModel) -> list[Any]:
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
