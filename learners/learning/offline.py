"""Learning from a log, where no step can be taken (Lemma 25 of docs/logs.md)."""

import math
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from gmpy2 import mpq

from learners.arrays import Floats
from learners.environments.ages import AgeTest
from learners.environments.environment import ASSUMED_STATES, Environment
from learners.environments.index import RESET, StateIndex
from learners.environments.logged import IN_ORDER, LOG_ASSUMPTIONS
from learners.learning.certified import Certified
from learners.learning.confidence_sets import ConfidenceSequence
from learners.learning.events import events_for_a_structure, events_for_every_objective
from learners.learning.gap import contributions_to_gap
from learners.learning.knowledge import Knowledge
from learners.learning.method import Method, Run
from learners.learning.samplers import Sampler
from learners.learning.settling import Evidence, Settled, settle
from learners.product.buchi import BuchiProduct
from learners.results.certificate import ROUNDING_REMAINS
from learners.results.needs import DataNeed, too_few_steps
from learners.results.policy import Policy
from learners.rounding import SCALAR_ROUNDING
from type2 import Automaton, InvalidInput
from type2.errors import brief, counted
from type2.levels import levels_of
from type2.unfolding.layers import OnDemand

_MOST_NEEDS = 100
_NOT_TAILORED = (
    "Neither delta, between= and its levels=, nor what is stated of the environment was picked for "
    "those counts."
)
_NO_OTHER_ACTIONS = "The log shows every action that its behaviour could have taken."
_GIVE_STATES = "If you know the number of states, give the log states=."
_FEW_LEVELS = 10
_FEWER_LEVELS = (
    "A log pays for each level that its rewards are rounded to. Where they are noisy, give the "
    "objective a levels= whose spacing is about as wide as the noise."
)
_GOING_ROUND = (
    "Where a policy can go round for ever, no number of steps rules out a rare way out, unless "
    "learn is given min_probability=."
)


class Offline(Method):
    """The events of ``method="uniform"``, on the counts of a log alone."""

    name = "uniform"
    assumptions = (*LOG_ASSUMPTIONS, _NOT_TAILORED)
    is_proved = True
    supports = frozenset(["knowledge", "probability"])
    holds_for_every_objective = True
    runs_on_demand = True

    def learn(self, run: Run) -> Policy:
        sampler, _, monitor, limits, known, _ = run.parts
        env = sampler.env
        assert env.logged is not None
        evidence = evidence_of(sampler, known, run.delta, run.approximation)
        found = settle(run.approximation, evidence, run.epsilon, monitor, limits)
        run.product = found.product
        if not isinstance(run.approximation, OnDemand):  # The policy may be another grid's.
            run.values = found.bounds.lower.values, found.bounds.upper.highest
        run.needs_data = data_needs(
            contributions_to_gap(found.bounds),
            sampler.visits(),
            lambda pair: place_of(sampler.index, pair),
        )
        run.premises = (*run.premises, *premises_of_pooling(env))
        if env.logged.actions_found:
            scope = _only_logged_actions(env)
            run.premises = (*run.premises, scope)
            run.notes = (f"{scope} If there are others, give the log actions=.",)
        monitor.count(env.logged.steps, resets=0)
        stopped = monitor.reason_to_give_up()
        monitor.halt(stopped or what_is_lacking(found, run.needs_data, sampler))
        monitor.record(found.lower, found.upper)
        return found.policy


def offline_method(asked_for: Method, **options: Any) -> Method:
    """The one for a log. ``options`` are those of ``learn`` that only a run with steps can use."""
    if not isinstance(asked_for, Certified):
        raise InvalidInput(
            f"{type(asked_for).__name__} takes steps, and a Log cannot be stepped. Leave "
            "method= out."
        )
    for name in (name for name, option in options.items() if option is not None):
        raise InvalidInput(
            f"{name}= is for a run that takes steps, and a Log cannot be stepped. Leave it out. To "
            "use several logs, give all their episodes to one Log."
        )
    return Offline()


def evidence_of(sampler: Sampler, known: Knowledge, delta: mpq, objective: object) -> Evidence:
    """Of the log whose counts the sampler holds."""
    env = sampler.env
    assert env.logged is not None
    AgeTest(env.logged.index, env.logged.episodes).run()
    events = events_for_every_objective(delta, sampler.alphabet)
    if known.structure:
        events = events_for_a_structure(delta)
    elif found := env.logged.actions_found:  # Their number depends on the data.
        charge = math.log(found + 1) * (1 + SCALAR_ROUNDING)
        events = events._replace(confidence_sets=events.confidence_sets + charge)
    lists_unseen = isinstance(objective, Automaton)
    sets = ConfidenceSequence(sampler, cast(Any, None), known, events, lists_unseen).update()
    return Evidence(env, sampler.index, sets, events, known.may_complete_random_pairs)


def premises_of_pooling(env: Environment) -> tuple[str, ...]:
    """Lemma 24 shares delta among the lists that the starts lead to, in their order."""
    assert env.logged is not None
    if env.structure is None:
        return ()
    return (IN_ORDER, _NO_OTHER_ACTIONS) if env.logged.actions_found else (IN_ORDER,)


def place_of(index: StateIndex, pair: int) -> tuple[Any, Any]:
    """Its state and its action."""
    return None if pair == RESET else index.states[index.state_of(pair)], index.actions[pair]


def data_needs(
    contributions: Floats, visits: Floats, place: Callable[[int], tuple[Any, Any]]
) -> tuple[DataNeed, ...]:
    """The pairs that contribute most to the gap, the greatest first."""
    pairs = np.flatnonzero(contributions > 0)
    shares = contributions / (contributions[pairs].sum() or 1)
    greatest = pairs[np.argsort(-shares[pairs], kind="stable")[:_MOST_NEEDS]].tolist()
    return tuple(DataNeed(*place(k), int(visits[k]), float(shares[k])) for k in greatest)


def what_is_lacking(found: Settled, needs: tuple[DataNeed, ...], sampler: Sampler) -> str:
    env = sampler.env
    if not needs:
        return found.obstacle or ROUNDING_REMAINS
    causes = [too_few_steps(needs), found.obstacle]
    if env.structure is not None:
        causes.append("Steps at other pairs of the same kind may serve as well.")
    elif env.state_count == ASSUMED_STATES:
        causes.append(_GIVE_STATES)
    if levels_of(sampler.alphabet) and len(set(sampler.letters_given())) > _FEW_LEVELS:
        causes.append(_FEWER_LEVELS)
    if isinstance(found.product, BuchiProduct) and not found.bounds.sets.complete.any():
        causes.append(_GOING_ROUND)
    return " ".join(filter(None, causes))


def _only_logged_actions(env: Environment) -> str:
    actions = list(env.actions(None))
    return (
        f"The optimum is over the {counted(len(actions), 'action')} that the log shows, "
        f"{brief(actions)}, in every state."
    )
