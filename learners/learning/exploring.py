"""Taking the steps that the gap is blamed on. Nothing here affects the validity of a bound."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from learners.environments.chart import RESET
from learners.learning import routes, walk
from learners.learning.crew import Crew
from learners.learning.knowledge import Knowledge
from learners.learning.model import Model
from learners.learning.sampling import Sampler
from learners.learning.walk import Itinerary, Pace, Walked
from learners.product.tables import Floats, Graph, Ints, Product

_FADING = 8  # A pair's worth falls with this power of its visits, since another will take the lead.
_QUOTA = 0.02  # The growth of a pair's visits that calls for a new route.
_FEW_VISITS = 8
_WALKED_ROUNDS = 8  # With set_state=, one round in so many still walks, as a check on it.


@dataclass(frozen=True)
class _Expedition:
    """An errand: about ``pace.usual`` draws, or fewer if a new state calls for a new plan."""

    graph: Graph
    visits: Floats  # This and the next two are by pair.
    blamed: Floats
    fresh: NDArray[np.bool_]
    alike: bool
    deterministic: bool
    placing: bool
    prospects: Floats
    state: int

    def run(self, sampler: Sampler, pace: Pace, crew_size: int) -> tuple[Walked, Floats]:
        prospects, total = self.prospects.copy(), Walked(self.state, 0, 0, 0)
        now = at_first = sampler.visits()
        while (
            (draws := total.steps + total.resets) < pace.usual
            and total.steps < pace.most
            and len(now) == len(at_first)
        ):
            visits = self.visits + crew_size * (now - at_first)  # The others do much the same.
            worth, extra = self._worth(visits), (_QUOTA * visits / crew_size + 1).astype(np.int64)
            left = pace._replace(usual=pace.usual - draws, most=pace.most - total.steps)
            if self.placing:
                walked = walk.visit(sampler, extra * (worth >= worth.max() / 2), left)
            else:
                # A route may pass a pair for another's sake, and then it needs no quota.
                extra[(worth < worth.max() / 1000) & (visits > 0)] = extra[RESET] = pace.usual
                counts = visits.astype(np.int64)
                itinerary = Itinerary(self._route(worth, prospects), counts, counts + extra)
                walked = walk.explore(sampler, itinerary, total.state, left)
            total, now = total.then(walked), sampler.visits()
        return total, prospects

    def _worth(self, visits: Floats) -> Floats:
        worth = self.blamed * ((self.visits + 3) / (visits + 3)) ** _FADING / (visits + 1)
        if self.deterministic:
            worth[1:] *= visits[1:] == 0
        worth /= worth.max() or 1
        return np.maximum(worth, (self.fresh & (visits < _few(self.alike))) / (visits + 1))

    def _route(self, worth: Floats, prospects: Floats) -> Ints:
        if self.alike:  # Worth is used up in a few visits, so old prospects would mislead.
            return routes.route(self.graph, worth, 0 * prospects, 0.92, 40)
        return routes.route(self.graph, worth, prospects, 0.98, 12)


def _few(alike: bool) -> int:
    return 1 if alike else _FEW_VISITS


class Explorer:
    def __init__(self, product: Product, crew: Crew, model: Model, known: Knowledge) -> None:
        self._product, self._crew, self._model, self._known = product, crew, model, known
        self.state = walk.NOWHERE
        self._prospects = np.zeros(0)
        self._rounds = 0

    def explore(self, blamed: Floats, negligible: float, pace: Pace) -> Walked:
        evidence = self._model.evidence
        exact = evidence.complete & (np.diff(evidence.graph.first_cell) == 1)
        if len(self._prospects) != len(self._product.chart.states):
            self._prospects = np.zeros(len(self._product.chart.states))
        self._rounds += 1
        expedition = _Expedition(
            evidence.graph,
            evidence.visits,
            np.where(exact | ~(blamed > 0), 0, blamed),
            self._fresh_pairs(negligible),
            self._model.alike,
            self._known.most_outcomes == 1,
            self._known.can_be_set and self._rounds % _WALKED_ROUNDS > 0,
            self._prospects,
            self.state,
        )
        total = Walked(walk.NOWHERE, 0, 0, 0)
        for walked, prospects in self._crew.send(expedition, pace):
            total, self._prospects = total.then(walked), prospects
        self.state = total.state if self._crew.goes_on else walk.NOWHERE
        return total

    def _fresh_pairs(self, negligible: float) -> NDArray[np.bool_]:
        """Those with few visits, where that matters. They are the way to states not yet seen."""
        model, graph = self._model, self._model.evidence.graph
        fresh = (model.evidence.visits < _few(model.alike)) & ~model.evidence.complete
        if fresh[1:].any():
            bounds = model.safe.values, model.hopes.highest
            at_stake = routes.stakes(graph, self._product.rules, *bounds)
            fresh[1:] &= np.repeat(at_stake > negligible, np.diff(graph.first_pair))
        return fresh
