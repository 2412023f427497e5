"""What the counts prove about every state of the product."""

import numpy as np

from learners.learning import backups, optimism, steering
from learners.learning.allowance import Allowances, while_alike
from learners.learning.backups import Assured
from learners.learning.evidence import Witness
from learners.learning.knowledge import Knowledge
from learners.learning.run import Risks
from learners.learning.sampling import Sampler
from learners.product.tables import Floats, Ints, Product

# None of these affects the validity of the bounds.
_LEAST_SWEEPS = 8
_SETTLED = 1 / 30  # Of the gap, that may be left to later sweeps.
_COLOURS = 16
_MOST_COLOURED = 2**18  # A larger product has one colour.
_TOLERATED = {False: 0.5, True: 5.0}  # Times the gap, by whether all steps are alike so far.
_SOFTNESS = {False: 0.02, True: 0.06}


class Model:
    """``safe.values <= value of safe.choice <= optimum <= hopes.highest``, entry by entry."""

    def __init__(self, product: Product, sampler: Sampler, known: Knowledge, risks: Risks) -> None:
        self._product, self._risks, rules = product, risks, product.rules
        self._witness = Witness(product, sampler, known, risks)
        self._open = np.flatnonzero(rules.low < rules.high)
        memories = 1 + int(self._open.max(initial=0))
        anchors = known.can_complete_a_random_pair
        self._allowances = Allowances(risks.upper, sampler.env.state_count, memories, anchors)
        self._patience = 1 - rules.discount[rules.discount < 1].max()
        self._ended: set[int] = set()
        self.safe = self.assured(product.widened(None, np.zeros(len(rules.low), np.int64)))
        self.hopes = optimism.unknown(rules, 0, 1, _COLOURS)
        self._estimates, self.likely_choice = self.safe.values.copy(), self.safe.choice.copy()
        self.start_lower, self.start_upper = float(rules.low[0]), float(rules.high[0])
        self.start_estimate = self.start_lower

    @property
    def alike(self) -> bool:
        """Whether no step has had two outcomes."""
        return self._witness.alike

    @property
    def sweep_cost(self) -> int:
        return max(1, len(self._open) * len(self._product.chart.actions))

    def replan(self, effort: int) -> None:
        """Take in the counts, at a cost of about ``effort`` backups for each table."""
        rules, states = self._product.rules, len(self._product.chart.states)
        were_alike = self.alike
        self.evidence = evidence = self._witness.evidence()
        self._make_room()
        if were_alike and not self.alike:  # From now on, another average of the colours is meant.
            self.hopes.values[:] = self.hopes.highest[..., None]

        gap = max(0.0, self.start_upper - self.start_estimate)
        self._sweeps = max(_LEAST_SWEEPS, effort // self.sweep_cost)
        self._settled = max(gap, (self.start_upper - self.start_lower) / 8)
        self._settled *= self._patience * _SETTLED
        pause = self._sweeps, self._settled

        lower = backups.assure(evidence, rules, self.safe, False, *pause)
        allowance = general = self._allowances.for_states(states)
        if self.alike:
            allowance = while_alike(self._risks.alike, states, len(rules.low))
        tables = rules, self.safe.values, self.hopes
        optimism.tighten(evidence, allowance, *tables, _TOLERATED[self.alike] * gap, *pause)
        self.start_lower = max(self.start_lower, lower)
        self.start_upper = min(self.start_upper, optimism.at_start(evidence, general, *tables))
        self.start_estimate = backups.estimate(
            evidence.graph, rules, self._estimates, self.likely_choice, False, *pause
        )

    def assured(self, choice: Ints, earlier: Assured | None = None) -> Assured:
        """Tables for a policy, with room for every state and the values of the final ones."""
        product, rules = self._product, self._product.rules
        zeros = np.zeros(len(rules.low), np.int64)
        values = product.widened(earlier and earlier.values, rules.low)
        if earlier is None or values is not earlier.values or earlier.ended < len(self._ended):
            for state in self._ended:
                values[:, state] = product.tail(state)[0]
        width = product.widened(earlier and earlier.width, zeros.astype(np.float32))
        return Assured(values, product.widened(choice, zeros), width, len(self._ended))

    def assure(self, frozen: Assured, effort: int = 1) -> float:
        """Tighten the values of a frozen policy, and give its bound at the start."""
        pause = effort * self._sweeps, self._settled
        return backups.assure(self.evidence, self._product.rules, frozen, True, *pause)

    def estimate(self, choice: Ints) -> float:
        """The value of a policy in the empirical model."""
        graph, rules, values = self.evidence.graph, self._product.rules, self._estimates.copy()
        pause = 16 * self._sweeps, self._settled
        return backups.estimate(graph, rules, values, choice, True, *pause)

    def blame_for_upper(self) -> Floats:
        """By pair, its part in the distance of the upper bound from the estimate."""
        graph, rules, softness = self.evidence.graph, self._product.rules, _SOFTNESS[self.alike]
        return steering.blame_hopes(
            graph, rules, self.hopes, self._estimates, softness, 4 * self._sweeps
        )

    def blame_for_credit(self, assured: Assured, credited: Floats) -> Floats:
        """By pair, its part in what is lost by crediting these masses with ``assured.values``."""
        graph, rules = self.evidence.graph, self._product.rules
        return steering.blame_credit(graph, rules, assured, credited, 4 * self._sweeps)

    def _make_room(self) -> None:
        product, rules, chart = self._product, self._product.rules, self._product.chart
        ended = self._witness.final_states - self._ended
        self._ended |= ended
        self.safe = self.assured(self.safe.choice, self.safe)
        self._estimates = product.widened(self._estimates, rules.low)
        self.likely_choice = product.widened(self.likely_choice, np.zeros(len(rules.low), np.int64))
        colours = _COLOURS if self._estimates.size <= _MOST_COLOURED else 1
        self.hopes = optimism.widened(
            self.hopes, rules, len(chart.states), len(chart.actions), colours
        )
        for state in ended:
            self._estimates[:, state], self.hopes.highest[:, state] = product.tail(state)
            self.hopes.values[:, state] = self.hopes.highest[:, state, None]
