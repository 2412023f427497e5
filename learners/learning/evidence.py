"""From counts to evidence: the empirical graph, its radii, and checks of what the user stated."""

import math

import numpy as np

from learners.learning import confidence
from learners.learning.knowledge import Knowledge
from learners.learning.run import Risks
from learners.learning.sampling import Sampler
from learners.learning.unseen import Evidence
from learners.product.tables import Floats, Graph, Ints, Product


class Witness:
    def __init__(self, product: Product, sampler: Sampler, known: Knowledge, risks: Risks) -> None:
        self._product, self._sampler, self._known, self._risks = product, sampler, known, risks
        self.alike = True
        self.final_states: set[int] = set()  # Those that were reached.
        self._outcomes_seen = -1

    def evidence(self) -> Evidence:
        sampler, known = self._sampler, self._known
        graph, counts, visits = sampler.empirical(self._product)
        seen = np.flatnonzero(sampler.track.counts)
        if len(seen) > self._outcomes_seen:
            self._take_in_outcomes(graph, seen)
        radius = confidence.ball_radii(
            graph.first_cell, counts, self._possible, self._risks.ball + self._surprise
        )
        known.check_probabilities(sampler.chart, graph, visits, radius)
        if sampler.placed is not None:
            known.check_placed(sampler.chart, sampler.track, sampler.placed)
        if self.alike:  # Lemma 5. The reset is the first pair, and may vary.
            repeats = np.maximum(visits[1:] - 1, 2.0**-100)
            radius[1:] = np.minimum(radius[1:], self._risks.alike / repeats)
        complete = known.complete(self._distinct, radius)
        return Evidence(
            graph, visits, radius, complete, self._all_seen, known.label_by_state, self._letter_of
        )

    def _take_in_outcomes(self, graph: Graph, seen: Ints) -> None:
        """Work out again what changes only when a new outcome is seen."""
        sampler, known, chart = self._sampler, self._known, self._sampler.chart
        known.check_outcomes(chart, seen)
        self._outcomes_seen = len(seen)
        pairs = np.asarray(sampler.track.pair, np.int64)[seen]
        self._distinct = np.bincount(pairs, minlength=len(chart.actions))
        self.alike = bool((self._distinct[1:] <= 1).all())

        states, letters = sampler.env.state_count, len(self._product.automaton.alphabet)
        arrived = set(graph.next_state.tolist())
        self.final_states, self._all_seen = chart.tails.keys() & arrived, len(arrived) == states
        self._possible = float(states if known.label_by_state else states * letters)
        # The reset and each state get an equal share of the risk, and a state's actions share that.
        actions = np.diff(graph.first_pair, prepend=0)
        self._surprise: Floats = math.log(states + 1) + np.log(np.repeat(actions, actions))

        self._letter_of = np.full(len(chart.states), -1)
        if known.label_by_state:
            stepped = graph.letter < letters
            self._letter_of[graph.next_state[stepped]] = graph.letter[stepped]
