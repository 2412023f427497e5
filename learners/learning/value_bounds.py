"""What the confidence sets prove about every state of the product."""

import numpy as np

from learners.arrays import Floats, Ints
from learners.environments.index import RESET
from learners.learning.confidence_sets import ConfidenceSets
from learners.learning.events import (
    Events,
    Thresholds,
    thresholds_of_bets,
    thresholds_of_radii,
    thresholds_while_alike,
    zero_thresholds,
)
from learners.learning.lower_table import NEVER_LATE, LowerTable, SweepLimits, sweep_lower_table
from learners.learning.optimism import Optimism, UpperTable
from learners.learning.upper_table import sweep_upper_table, upper_at_start, upper_table
from learners.learning.value_iteration import Prior, value_iteration
from learners.product.product import AutomatonArrays, Product, ProductMDP

# None of these affects the validity of the bounds.
_LEAST_SWEEPS = 8
_SETTLED = 1 / 25, 1 / 50  # Of the gap, that is left to later sweeps: at first, and once decisive.
_COLOURS = 16, 32, 64  # For a large product, a small one, and a small one once decisive.
_SMALL = 2**9  # States of the product, as is the next.
_MOST_COLOURED = 2**18


class ValueBounds:
    """``lower.values <= value of lower.choice <= optimum <= upper.highest``, entry by entry.

    ``estimates`` are the optimal values of the empirical model, and ``greedy`` its best policy.
    """

    sets: ConfidenceSets
    sweeps: SweepLimits
    is_late = NEVER_LATE  # A run gives it that of its monitor.
    is_decisive = True  # Whether the next backups may end the run, and so deserve more work.
    contracts = True  # Whether backups do, as they do under discounts.

    def __init__(
        self, product: Product, events: Events, most_states: int, own_anchors: bool
    ) -> None:
        automaton = product.arrays
        self._product = product
        self._events = events
        self._most_states = most_states
        self._own_anchors = own_anchors
        self._open_memories = np.flatnonzero(automaton.low < automaton.high)
        self._is_acyclic = _leads_only_onward(automaton)
        self._finals: set[int] = set()  # The final states that were reached.
        self._bets: dict[tuple[int, int], Thresholds] = {}  # By the states met, and those drawn.
        self._pooled_at = 0.0  # The draws for which the colours share event B's pool, if any.
        self.lower = self.lower_table(product.table(0))
        self.upper = upper_table(automaton.high, 0, 1, 1)
        self.estimates = self.lower.values.copy()
        self.greedy = self.lower.choice.copy()
        self.start_lower = self.start_estimate = float(automaton.low[0])
        self.start_upper = float(automaton.high[0])

    @property
    def sweep_cost(self) -> int:
        return max(1, len(self._open_memories) * len(self._product.index.actions))

    @property
    def contraction_gap(self) -> float:
        return self._product.contraction_gap

    def back_up(self, sets: ConfidenceSets, effort: int) -> None:
        """Narrow both tables, and the estimates between them, by about ``effort`` backups each."""
        self.sets = sets
        self.make_room()
        gap = max(0.0, self.start_upper - self.start_estimate)
        settled = max(gap, (self.start_upper - self.start_lower) / 8)
        settled *= self.contraction_gap * _SETTLED[self.is_decisive]
        most = 1 if self._is_acyclic else max(_LEAST_SWEEPS, effort // self.sweep_cost)
        self.sweeps = SweepLimits(most, settled, self.is_late)

        lower = sweep_lower_table(sets, self.lower, False, self.sweeps)
        self.start_lower = max(self.start_lower, lower)

        for_steps, for_start = self._thresholds()
        self.sweep_upper(self._optimism(for_steps))
        upper = upper_at_start(self._optimism(for_start))
        self.start_upper = min(self.start_upper, upper)

        self.start_estimate = self.update_estimates()

    def sweep_upper(self, optimism: Optimism) -> None:
        sweep_upper_table(optimism, self.sweeps)

    def update_estimates(self) -> float:
        """Gives the one at the start."""
        model = self.sets.empirical
        return value_iteration(model, self._prior, self.estimates, self.greedy, False, self.sweeps)

    def within_reach_of(self, table: LowerTable) -> Floats:
        """What a rollout of the table's policy may hope for. It ends where that is little more."""
        return self.upper.highest

    def upper_for_steering(self) -> UpperTable:
        return self.upper

    def lower_table(self, choice: Ints, earlier: LowerTable | None = None) -> LowerTable:
        """A table for a policy, with room for every state and the values of the final ones."""
        product = self._product
        values = product.table(product.arrays.low, earlier and earlier.values)
        if earlier is None or values is not earlier.values or earlier.finals < len(self._finals):
            for state in self._finals:
                values[:, state], _ = product.final_values(state)
        width = product.table(np.float32(0), earlier and earlier.width)
        return LowerTable(values, product.table(0, choice), width, len(self._finals))

    def back_up_frozen(self, table: LowerTable, effort: int = 1) -> float:
        """Raise the values of a frozen policy, and give its bound at the start."""
        limits = self.sweeps._replace(most=effort * self.sweeps.most)
        return sweep_lower_table(self.sets, table, True, limits)

    def estimate(self, choice: Ints) -> float:
        """The value of a policy in the empirical model."""
        limits = self.sweeps._replace(most=16 * self.sweeps.most)
        choice = self._product.table(0, choice)
        values = self.estimates.copy()
        return value_iteration(self.sets.empirical, self._prior, values, choice, True, limits)

    def optimistic_estimate(self) -> float:
        """The optimum of the empirical model, with each edge's error in the agent's favour."""
        values = self.estimates.copy()
        for state in self._finals:
            _, values[:, state] = self._product.final_values(state)
        choice = self.greedy.copy()
        model = self._optimistic_model
        return value_iteration(model, self._prior, values, choice, False, self.sweeps)

    @property
    def _prior(self) -> Prior:
        """A pair of which nothing is known is taken at its worst."""
        return Prior(np.isinf(self.sets.radius).astype(np.float64), self._product.arrays.low)

    @property
    def _optimistic_model(self) -> ProductMDP:
        return self.sets.empirical._replace(automaton=self._product.upper_arrays)

    def _thresholds(self) -> tuple[Thresholds, Thresholds]:
        """For the steps, and for the reset."""
        sets = self.sets
        states = len(self._product.index.states)
        memories = 1 + int(self._open_memories.max(initial=0))
        zero = zero_thresholds(memories, states, len(sets.visits))
        if self._events.upper_table is None:
            of_radii = thresholds_of_radii(zero, sets.visits, sets.radius)
            return of_radii, of_radii
        first_pair = sets.empirical.transitions.first_pair
        drawn_before = np.cumsum(sets.visits)[first_pair - 1]
        is_drawn = np.append(np.diff(drawn_before), sets.visits[RESET]) > 0
        if (shape := (len(is_drawn), int(is_drawn.sum()))) not in self._bets:
            fixed = self._events.upper_table, self._most_states
            self._bets = {shape: thresholds_of_bets(zero, *fixed, is_drawn, self._own_anchors)}
        if sets.all_alike:
            return thresholds_while_alike(zero, self._events.all_alike), self._bets[shape]
        return self._bets[shape], self._bets[shape]

    def _optimism(self, thresholds: Thresholds) -> Optimism:
        room = np.empty((3, self.upper.values.shape[2]))
        sets = self.sets._replace(empirical=self._optimistic_model)
        return Optimism(sets, thresholds, self.lower.values, self.upper, *room)

    def _colours(self) -> int:
        sets = self.sets
        is_exact = sets.complete | (sets.visits == 0)
        if self._events.upper_table is None or (sets.all_alike and is_exact[RESET + 1 :].all()):
            return 1
        if self.estimates.size > _MOST_COLOURED:
            return 1
        colours = _COLOURS[1 + self.is_decisive if self.estimates.size <= _SMALL else 0]
        return min(colours, self._most_states)

    def make_room(self) -> None:
        product = self._product
        index = product.index
        arrived = self.sets.empirical.transitions.next_state
        new_finals = index.tails.keys() - self._finals
        if new_finals and not self.sets.all_states_seen:
            new_finals &= set(arrived.tolist())
        self._finals |= new_finals
        self.lower = self.lower_table(self.lower.choice, self.lower)
        self.estimates = product.table(product.arrays.low, self.estimates)
        self.greedy = product.table(0, self.greedy)
        self.upper = upper_table(
            product.arrays.high, len(index.states), len(index.actions), self._colours(), self.upper
        )
        for state in new_finals:
            self.estimates[:, state], self.upper.highest[:, state] = product.final_values(state)
            self.upper.values[:, state] = self.upper.highest[:, state, None]
        draws = 0.0 if self.sets.all_alike else self.sets.visits.sum()
        if draws != self._pooled_at:  # The excesses have changed, so another average is meant.
            self.upper.values[:] = self.upper.highest[..., None]
        self._pooled_at = draws


def _leads_only_onward(automaton: AutomatonArrays) -> bool:
    """Whether one sweep, from the last memory to the first, settles a table."""
    memories = np.arange(len(automaton.target))[:, None]
    is_onward = (automaton.target > memories) | (automaton.discount == 0)
    return bool(is_onward[:, :-1].all()) and not len(automaton.jump_target)
