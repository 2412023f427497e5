"""Taking the steps that the gap is blamed on. Nothing here affects the validity of a bound."""

from typing import NamedTuple

import numpy as np

from learners.environments.chart import RESET
from learners.learning import routes, walk
from learners.learning.knowledge import Knowledge
from learners.learning.model import Model
from learners.learning.run import Run
from learners.learning.sampling import Sampler
from learners.learning.walk import Itinerary, Pace
from learners.product.tables import Floats, Ints, Product

_FADING = 8  # A pair's worth falls with this power of its visits, since another will take the lead.
_QUOTA = 0.02  # The growth of a pair's visits that calls for a new route.
_FEW_VISITS = 8
_WALKED_ROUNDS = 8  # With set_state=, one round in so many still walks, as a check on it.


class Explored(NamedTuple):
    draws: int
    resets: int
    cuts: int


class Explorer:
    def __init__(
        self, product: Product, sampler: Sampler, model: Model, known: Knowledge, run: Run
    ) -> None:
        self._product, self._sampler, self._model, self._run = product, sampler, model, run
        self._deterministic = known.most_outcomes == 1
        self.state = walk.NOWHERE
        self._prospects = np.zeros(0)
        self._rounds = 0

    def explore(self, blamed: Floats, negligible: float, pace: Pace) -> Explored:
        """Take about ``pace.usual`` draws, or fewer if a new state calls for a new plan."""
        sampler, evidence, run = self._sampler, self._model.evidence, self._run
        graph, before = evidence.graph, evidence.visits
        exact = evidence.complete & (np.diff(graph.first_cell) == 1)
        blamed = np.where(exact | ~(blamed > 0), 0, blamed)
        few = 1 if self._model.alike else _FEW_VISITS
        fresh = self._fresh_pairs(few, negligible)
        if len(self._prospects) != len(graph.first_pair) - 1:
            self._prospects = np.zeros(len(graph.first_pair) - 1)
        self._rounds += 1
        placing = sampler.placed is not None and self._rounds % _WALKED_ROUNDS

        draws = resets = cuts = 0
        visits = before
        while draws < pace.usual and run.samples_left > 0 and len(visits) == len(before):
            worth = blamed * ((before + 3) / (visits + 3)) ** _FADING / (visits + 1)
            if self._deterministic:
                worth[1:] *= visits[1:] == 0
            worth /= worth.max() or 1
            worth = np.maximum(worth, (fresh & (visits < few)) / (visits + 1))
            extra = (_QUOTA * visits + 1).astype(np.int64)
            left = Pace(pace.if_stale, pace.usual - draws, run.samples_left)
            if placing:
                walked = walk.visit(sampler, extra * (worth >= worth.max() / 2), left)
            else:
                counts = visits.astype(np.int64)
                # A route may pass a pair for another's sake, and then it needs no quota.
                extra[
                    (worth < worth.max() / 1000) & (counts > 0) | (np.arange(len(counts)) == RESET)
                ] = pace.usual
                walked = walk.explore(
                    sampler, Itinerary(self._route(worth), counts, counts + extra), self.state, left
                )
            self.state = walked.state
            run.count(walked.steps, walked.resets)
            draws += walked.steps + walked.resets
            resets, cuts = resets + walked.resets, cuts + walked.cuts
            visits = sampler.visits()
        return Explored(draws, resets, cuts)

    def _route(self, worth: Floats) -> Ints:
        graph = self._model.evidence.graph
        if self._model.alike:  # Worth is used up in a few visits, so old prospects would mislead.
            return routes.route(graph, worth, 0 * self._prospects, 0.92, 40)
        return routes.route(graph, worth, self._prospects, 0.98, 12)

    def _fresh_pairs(self, few: int, negligible: float) -> np.ndarray:
        """Those with few visits, where that matters. They are the way to states not yet seen."""
        model, graph = self._model, self._model.evidence.graph
        fresh = (model.evidence.visits < few) & ~model.evidence.complete
        if fresh[1:].any():
            bounds = model.safe.values, model.hopes.highest
            at_stake = routes.stakes(graph, self._product.rules, *bounds)
            fresh[1:] &= np.repeat(at_stake > negligible, np.diff(graph.first_pair))
        return fresh
