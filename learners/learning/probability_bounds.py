"""What the confidence sets prove about a probability, where nothing is discounted (Lemma 22)."""

import math

import numpy as np

from learners.arrays import Floats, Ints
from learners.environments.index import RESET
from learners.learning.ceiling import Ceiling, ceiling
from learners.learning.confidence_sets import ConfidenceSets
from learners.learning.deflation import sweep_and_deflate
from learners.learning.events import Events
from learners.learning.lower_table import LowerTable, sweep_lower_table
from learners.learning.optimism import Optimism, UpperTable
from learners.learning.seen_graph import SeenGraph
from learners.learning.value_bounds import ValueBounds
from learners.product.buchi import BuchiProduct

# None of these affects the validity of the bounds.
_NO_DOUBT = 1e-12  # A radius. With a smaller one, rounding would cost more than it saves.
_LEAST_HORIZON = 100
_FIRST_CEILING = 2000.0  # Draws.
_STALLED = 0.8  # Of the gap, that is left when the draws have doubled.


class ProbabilityBounds(ValueBounds):
    """The same tables, with the end components of complete pairs entered in both.

    Attributes:
        is_refuted: Whether a pair that was taken for complete has shown another outcome.
    """

    contracts = False

    def __init__(
        self, product: BuchiProduct, events: Events, most_states: int, own_anchors: bool
    ) -> None:
        super().__init__(product, events, most_states, own_anchors)
        self._buchi = product.buchi
        self._graph: SeenGraph | None = None
        self._outcomes = np.zeros(0, np.int64)  # By pair, as is the next, when the graph was made.
        self._complete = np.zeros(0, bool)
        self._ceiling: Ceiling | None = None
        self._ceiling_due = _FIRST_CEILING
        self._has_no_ceiling = False  # Whether one was needed, and none was found.
        self._gap_before = 0.0  # When a ceiling was last due.
        self.is_refuted = False

    @property
    def doubtful_pairs(self) -> Ints:
        """Those that must be complete before an end component can be trusted."""
        return self._graph.doubtful[1] if self._graph else np.zeros(0, np.int64)

    @property
    def contraction_gap(self) -> float:
        """The horizon is not known, so ever more is allowed for."""
        return 1 / max(_LEAST_HORIZON, math.sqrt(self.sets.visits.sum()))

    def make_room(self) -> None:
        super().make_room()
        seen = self.sets.empirical.transitions
        outcomes = np.diff(seen.first_outcome)
        known = len(self._outcomes)
        self.is_refuted |= bool((outcomes[:known] > self._outcomes)[self._complete].any())
        complete = self.sets.complete.copy()
        complete[:known] |= self._complete  # A radius may grow again.
        if np.array_equal(outcomes, self._outcomes) and np.array_equal(complete, self._complete):
            return
        self._outcomes = outcomes
        self._complete = complete
        if outcomes[RESET]:
            self._graph = SeenGraph(self._buchi, seen, complete)
            self._graph.raise_sure_wins(self.lower, frozen=False)

    def sweep_upper(self, optimism: Optimism) -> None:
        if self._graph:
            sweep_and_deflate(optimism, self._graph.traps, self.sweeps)
            if self.sets.visits.sum() >= self._ceiling_due:
                self._renew_ceiling(self._graph)
        if self._ceiling:
            states = self._ceiling.values.shape[1]
            values = self.upper.values[:, :states]
            lowered = self._ceiling.values < values.mean(axis=2)
            values[lowered] = self._ceiling.values[lowered, None]
            self.upper.highest[:, :states][lowered] = self._ceiling.values[lowered]

    def add_contributions_to_ceiling(self, contributions: Floats) -> None:
        if self._ceiling:
            contributions[: len(self._ceiling.contributions)] += self._ceiling.contributions
        elif self._has_no_ceiling:  # Newton's method fails while some radius is large.
            sets = self.sets
            is_random = np.diff(sets.empirical.transitions.first_outcome) > 1
            radii = np.where(is_random & sets.complete, sets.radius, 0)
            contributions += contributions.max() * radii / (radii.max() or 1)

    def update_estimates(self) -> float:
        """From below, since a policy that is greedy at a fixed point may go round for ever."""
        values, choice, width, finals = self.lower
        table = LowerTable(values.copy(), choice.copy(), width.copy(), finals)
        self.estimates, self.greedy, _, _ = table
        return sweep_lower_table(self._undoubted, table, False, self.sweeps)

    def estimate(self, choice: Ints) -> float:
        table = self.lower_table(choice)
        self._raise_sure_wins(table)
        limits = self.sweeps._replace(most=16 * self.sweeps.most)
        return sweep_lower_table(self._undoubted, table, True, limits)

    def back_up_frozen(self, table: LowerTable, effort: int = 1) -> float:
        self._raise_sure_wins(table)
        return super().back_up_frozen(table, effort)

    def within_reach_of(self, table: LowerTable) -> Floats:
        """An episode that can no longer win must end, or it might go round for ever."""
        may_win = self._graph.may_win(table) if self._graph else False
        return np.where(may_win, self.upper.highest, table.values)

    def upper_for_steering(self) -> UpperTable:
        """An incomplete pair adds nothing to a bound that is 1 already, but it keeps it there."""
        upper = self.upper
        if self._graph is None:
            return upper
        transitions = self.sets.empirical.transitions
        actions = np.diff(transitions.first_pair)
        state_of = np.append(0, np.repeat(np.arange(len(actions)), actions))
        memories, pairs = self._graph.doubtful
        gaps = (upper.highest - self.estimates).astype(np.float32)[:, state_of]
        is_open = ~self.sets.complete
        is_open[RESET] = False
        width = np.maximum(upper.width, upper.unseen_mass * gaps * is_open)
        width[memories, pairs] += (
            gaps[memories, pairs] / self.sweeps.most
        )  # Mass comes by again at every sweep.
        is_won = self.lower.values[:, state_of] >= 1
        return upper._replace(width=width, q_values=np.where(is_won, -np.inf, upper.q_values))

    @property
    def _undoubted(self) -> ConfidenceSets:
        sets = self.sets
        return sets._replace(radius=np.full_like(sets.radius, _NO_DOUBT), complete=sets.visits > 0)

    def _renew_ceiling(self, graph: SeenGraph) -> None:
        """One is sought when the table has stalled, and kept for as long as it is as good."""
        gap = self.start_upper - self.start_estimate
        self._has_no_ceiling = False
        if self._ceiling or gap > _STALLED * self._gap_before:
            self._ceiling = ceiling(
                graph.transient_part(), self.sets, self.upper.highest, self.estimates
            )
            self._has_no_ceiling = self._ceiling is None
        if self._ceiling:
            at_start = self._at_start(self._ceiling.values)
            if at_start > min(self.start_upper + gap / 4, 1 - _NO_DOUBT):
                self._ceiling = None
        self._gap_before = gap
        self._ceiling_due = self.sets.visits.sum() * (1.1 if self._ceiling else 2)

    def _at_start(self, values: Floats) -> float:
        """The empirical mean."""
        seen = self.sets.empirical.transitions
        starts = slice(seen.first_outcome[RESET + 1])
        return float(seen.probability[starts] @ values[0, seen.next_state[starts]])

    def _raise_sure_wins(self, frozen: LowerTable) -> None:
        if self._graph:
            self._graph.raise_sure_wins(frozen, frozen=True)
