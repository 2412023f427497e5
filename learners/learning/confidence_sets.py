"""From counts to a confidence set for each pair, with checks of what the user stated."""

import math
from typing import NamedTuple

import numpy as np

from learners.arrays import Floats, Ints, Mask, ints
from learners.environments.index import RESET
from learners.environments.listing import ListedOutcomes
from learners.learning.events import Events
from learners.learning.knowledge import Knowledge
from learners.learning.pooling import PooledCounts, reset_radius
from learners.learning.samplers import Sampler
from learners.product.product import AutomatonArrays, ProductMDP, Transitions
from learners.statistics.kl import greatest_kl_radius, kl_radii, missing_mass_radius


class ConfidenceSets(NamedTuple):
    """On events A and C, each pair has ``KL(empirical, true) <= radius``."""

    empirical: ProductMDP
    visits: Floats  # This and the next two are by pair.
    radius: Floats
    complete: Mask  # Whether the pair is known to have no other outcome.
    all_alike: bool  # Whether no step has had two outcomes.
    all_states_seen: bool
    label_by_state: bool
    letter_of: Ints  # By state: the one letter that leads to it, or -1 if any may.


class _Support(NamedTuple):
    """What changes only when a new outcome is seen."""

    size: int
    outcomes: Ints  # By pair, as is the next.
    log_inverse_deltas: Floats
    all_states_seen: bool
    letter_of: Ints


class ConfidenceSequence:
    """Gives the confidence sets of a sampler's counts so far. They hold at all times at once.

    With ``lists_unseen``, an outcome that a structure lists and no step has shown has probability
    0 in the empirical model. Otherwise it is left out, and its pair is not complete.
    """

    def __init__(
        self,
        sampler: Sampler,
        automaton: AutomatonArrays,
        known: Knowledge,
        events: Events,
        lists_unseen: bool = False,
    ) -> None:
        self.pooled: PooledCounts | None = None  # Under a structure, as of the last update.
        self._lists_unseen = lists_unseen
        self._outcomes_checked = 0
        self._sampler = sampler
        self._automaton = automaton
        self._known = known
        self._events = events
        self._support: _Support | None = None
        letters = 1 if known.label_by_state else len(sampler.alphabet)
        self._possible_outcomes = float(sampler.env.state_count * letters)

    def update(self) -> ConfidenceSets:
        sampler = self._sampler
        if sampler.listing:
            return self._update_by_kind(sampler.listing)
        transitions, counts, visits = sampler.empirical_model()
        seen = np.flatnonzero(sampler.outcomes.counts)
        if self._support is None or len(seen) > self._support.size:
            self._support = self._support_of(transitions, seen)
        support = self._support

        radius = kl_radii(  # Lemma 2.
            transitions.first_outcome, counts, self._possible_outcomes, support.log_inverse_deltas
        )
        self._known.check_probabilities(sampler.index, transitions, visits, radius)
        self._known.check_set_state(sampler)
        steps = slice(RESET + 1, None)  # The start may vary.
        all_alike = bool((support.outcomes[steps] <= 1).all())
        if all_alike:  # Lemma 5.
            narrower = missing_mass_radius(visits[steps], self._events.all_alike)
            radius[steps] = np.minimum(radius[steps], narrower)
        return ConfidenceSets(
            empirical=ProductMDP(self._automaton, transitions),
            visits=visits,
            radius=radius,
            complete=self._known.complete(np.diff(transitions.first_outcome), radius),
            all_alike=all_alike,
            all_states_seen=support.all_states_seen,
            label_by_state=self._known.label_by_state,
            letter_of=support.letter_of,
        )

    def greatest_radii(self, sets: ConfidenceSets) -> Floats:
        """By pair, a bound on the radius of the latest sets that depends on its visits alone."""
        if self.pooled:
            states = self._sampler.env.state_count
            terms = self.pooled.outcomes_and_thresholds(self._events.confidence_sets, states)
            return greatest_kl_radius(sets.visits, *terms)
        assert self._support is not None
        thresholds = self._support.log_inverse_deltas
        return greatest_kl_radius(sets.visits, self._possible_outcomes, thresholds)

    def _update_by_kind(self, listing: ListedOutcomes) -> ConfidenceSets:
        """Lemma 24."""
        sampler = self._sampler
        known = self._known
        states = sampler.env.state_count
        transitions, counts, visits = sampler.empirical_model()
        self.pooled = pooled = PooledCounts(listing, ints(sampler.outcomes.counts))
        radius = pooled.radii(self._events.confidence_sets)
        starts = counts[: transitions.first_outcome[RESET + 1]]
        most_starts = min(states, known.max_starts or states)
        radius[RESET] = reset_radius(starts, most_starts, self._events.confidence_sets)
        seen = np.flatnonzero(sampler.outcomes.counts)
        if len(seen) > self._outcomes_checked:
            self._outcomes_checked = len(seen)
            known.check_outcomes(sampler.index, seen)
        known.check_probabilities(sampler.index, transitions, visits, radius)
        known.check_set_state(sampler)
        complete = pooled.has_shown_all | known.complete(np.diff(transitions.first_outcome), radius)
        if self._lists_unseen and (in_doubt := pooled.is_listed & ~complete).any():
            transitions, _, _ = sampler.empirical_model(with_unseen=in_doubt)
            complete |= in_doubt
        return ConfidenceSets(
            empirical=ProductMDP(self._automaton, transitions),
            visits=visits,
            radius=radius,
            complete=complete,
            all_alike=False,
            all_states_seen=len(np.unique(transitions.next_state)) == states,
            label_by_state=False,
            letter_of=np.full(len(sampler.index.states), -1),
        )

    def _support_of(self, transitions: Transitions, seen: Ints) -> _Support:
        sampler = self._sampler
        states = sampler.env.state_count
        self._known.check_outcomes(sampler.index, seen)
        pairs = np.asarray(sampler.outcomes.pair, np.int64)[seen]
        # The reset and each state get an equal part of event A, and a state's actions share that.
        actions = np.diff(transitions.first_pair, prepend=0)
        log_shares = math.log(states + 1) + np.log(np.repeat(actions, actions))
        letter_of = np.full(len(sampler.index.states), -1)
        if self._known.label_by_state:
            is_step = transitions.letter < len(sampler.alphabet)
            letter_of[transitions.next_state[is_step]] = transitions.letter[is_step]
        return _Support(
            size=len(seen),
            outcomes=np.bincount(pairs, minlength=len(sampler.index.actions)),
            log_inverse_deltas=self._events.confidence_sets + log_shares,
            all_states_seen=len(np.unique(transitions.next_state)) == states,
            letter_of=letter_of,
        )
