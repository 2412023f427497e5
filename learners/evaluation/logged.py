"""A policy's value from a log: the learner's two tables, on the policy's chain (Lemma 25)."""

import copy
from collections.abc import Iterable
from typing import Any, cast

from more_itertools import flatten

from learners.environments.environment import Environment
from learners.environments.index import RESET
from learners.environments.listing import ListedOutcomes
from learners.environments.rounding import unrounded
from learners.evaluation.acting import remember
from learners.evaluation.exact import BEST_JUMPS
from learners.evaluation.logged_chain import LoggedChain, SeenModel
from learners.learning.criteria import maximand
from learners.learning.gap import contributions_to_gap
from learners.learning.knowledge import Knowledge
from learners.learning.learn import assumptions_of_every_run
from learners.learning.monitor import Monitor
from learners.learning.offline import (
    Offline,
    evidence_of,
    premises_of_pooling,
    what_is_lacking,
)
from learners.learning.samplers import sampler_for
from learners.learning.settling import settle
from learners.options import Accuracy, RunLimits
from learners.product.approximation import BuchiObjective, Fit
from learners.product.notes import reached_in_time, surprises
from learners.results.log_records import log_record
from learners.results.policy import (
    AutomatonPolicy,
    HistoryPolicy,
    Policy,
    is_transparent,
    propositions_of,
)
from learners.results.result import Evaluation
from type2 import Automaton, Criterion, InvalidInput, Machine
from type2.alphabets import Alphabet, subsets
from type2.criteria import Probability
from type2.errors import excerpt
from type2.levels import Levels
from type2.name_sets import LetterClasses, common_letters
from type2.streams import spell

_REWARDS_TRIED = 8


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
    known = Knowledge(structure=env.structure is not None)
    objective = maximand(f, False, env, method, known, limits.analysis_budget())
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
    reading = unrounded(reading) if known.structure else reading
    sampler = sampler_for(env, reading, 0, log_record(env.logged, reading))
    if known.structure:
        sampler.listing = ListedOutcomes(env, sampler.index, monitor.is_out_of_time)
        sampler.test_assumptions(only_if_due=False)
    seen = SeenModel(evidence_of(sampler, known, accuracy.delta, fit.approximation), sampler)
    chain = LoggedChain(policy, seen, objective.alphabet, limits.analysis_budget())

    with monitor.keeping_time():
        found = settle(fit.approximation, chain.evidence, fit.goal, monitor, limits)
        needs = chain.needs(contributions_to_gap(found.bounds))
    monitor.record(found.lower, found.upper)
    transitions = chain.evidence.sets.empirical.transitions
    reached = reached_in_time(found.product, transitions, monitor.budget)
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
        or what_is_lacking(found, needs, sampler),
        assumptions=(
            *assumptions_of_every_run(env),
            *method.assumptions,
            *known.assumptions,
            *premises_of_pooling(env),
            *chain.assumptions,
            *premises,
            *fit.approximation.assumptions,
        ),
        notes=(
            *chain.notes,
            *surprises(found.product, transitions, reached, sampler.letters_given()),
        ),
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
        if not names or (
            names <= alphabet.propositions and not isinstance(alphabet, LetterClasses)
        ):
            return alphabet, ()
        return common_letters([alphabet, *_own_alphabets(policy)]), ()
    letters = set(letters)
    for letter in letters:
        alphabet.index(letter)
    given = flatten([x] if isinstance(x, str) else x for x in letters)
    listed = sorted(alphabet.propositions.union(given))
    return subsets(*listed), (f"The policy reads a letter only for the names {spell(listed)}.",)


def _ignores_rewards(policy: Policy) -> bool:
    return is_transparent(policy) and all(isinstance(x, Levels) for x in _own_alphabets(policy))


def _own_alphabets(policy: Policy) -> list[Alphabet]:
    stored = AutomatonPolicy | HistoryPolicy
    return [part.table.alphabet for _, part in policy.mixture if isinstance(part, stored)]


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
