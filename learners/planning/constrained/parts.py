"""Each objective as a table over the environment's letters, which earns what is to be large."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from gmpy2 import mpq

from learners.environments.letters import unseen_names
from learners.planning.undiscounted.criteria import (
    counting_table,
    table_and_step_bound,
    unfulfilled_value,
)
from learners.planning.undiscounted.transient import Range
from learners.product.approximation import Approximations
from learners.product.models import NO_OUTCOME, KnownModel, for_letters_of
from learners.product.rewards import outcome_rewards, tail_notes
from learners.product.tails import Tails
from type2 import Automaton, InvalidInput, Machine
from type2.automata.edges import Edge
from type2.budget import Budget
from type2.criteria import (
    ACCEPTED,
    REJECTED,
    AverageReward,
    BuchiTable,
    Criterion,
    Probability,
    RewardCriterion,
    TotalReward,
)
from type2.graphs import strong_components
from type2.rationals import ONE, ZERO

DONE = -1  # The last memory of a part, in which it earns no more.
_ENDED = Edge(ZERO, ZERO, DONE)
_AUTOMATON_SHARE = 0.4  # Of the time that is left.


@dataclass(frozen=True, kw_only=True)
class Part:
    """The objective's value is within ``error`` of ``offset + sign * earnings``.

    A probability earns -1 on a run that is not accepted, and 0 on the others.
    """

    name: str
    edges: list[list[Edge]]  # By memory, then by the letter's position.
    jumps: list[list[Edge]]
    known: Range  # Of the earnings of any policy.
    sign: int = 1
    offset: mpq = ZERO
    error: mpq = ZERO
    ranges: list[tuple[mpq, mpq]] | None = None  # With a discount: of what is left, by memory.
    accepting: list[list[bool]] | None = None  # Of a probability.
    criterion: RewardCriterion | None = None  # Its rewards multiply those of the edges.
    unfulfilled: float | None = None  # What a run earns that never comes to DONE.
    only_loses: bool = False  # No step earns more than 0, and no run.
    is_hard: bool = False  # A feasible policy never loses, so the graph alone decides.
    shortfall: str = ""  # Why its error is greater than was asked for, if it is.
    assumptions: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def earnings_at(self, value: mpq) -> mpq:
        return self.sign * (value - self.offset)

    def values_at(self, low: Any, high: Any) -> Range:
        ends = [end if isinstance(end, float) else mpq(end) for end in (low, high)]
        lower, upper = sorted(self.sign * end for end in ends)
        return (lower + self.offset, upper + self.offset) if self.offset else (lower, upper)

    def required_to_earn(self, least: mpq) -> "Part":
        return replace(self, is_hard=self.only_loses and least == 0)

    @property
    def is_average(self) -> bool:
        return isinstance(self.criterion, AverageReward)

    @property
    def is_total(self) -> bool:
        """Whether its earnings are summed as they come, with no discount."""
        return self.ranges is None and not self.is_average

    @property
    def may_lose_infinity(self) -> bool:
        has_no_horizon = isinstance(self.criterion, TotalReward) and self.criterion.horizon is None
        return has_no_horizon and self.known[0] == -math.inf

    @property
    def is_safety(self) -> bool:
        """Whether a run that never loses on a step has lost nothing."""
        return self.unfulfilled is None and all(False not in own for own in self._cycles)

    @property
    def needs_visits(self) -> bool:
        """Whether some end component may be stayed in both with acceptance and without."""
        return any(len(own) == 2 for own in self._cycles)

    @cached_property
    def _cycles(self) -> list[set[bool]]:
        """For each strong component of a probability's table, whether its own edges accept."""
        if self.accepting is None:
            return []
        rows = [[*edges, *jumps] for edges, jumps in zip(self.edges, self.jumps, strict=True)]
        links = [(q, edge.target % len(rows)) for q, row in enumerate(rows) for edge in row]
        sources, targets = zip(*links, strict=True)
        labels = strong_components(sources, targets, len(rows)).tolist()
        found: dict[int, set[bool]] = {}
        for q, row in enumerate(self.edges[:DONE]):
            for edge, accepts in zip(row, self.accepting[q], strict=True):
                if labels[edge.target] == labels[q]:
                    found.setdefault(labels[q], set()).add(accepts)
        return list(found.values())


def part_of(
    objective: Machine | Criterion, sign: int, model: KnownModel, error: mpq, budget: Budget
) -> Part:
    if isinstance(objective, Machine):
        return _machine(for_letters_of(model.mdp, objective), sign, model, error, budget)
    if isinstance(objective, Probability):
        part = _probability(objective, sign, model, budget)
    elif isinstance(objective, RewardCriterion):
        part = _reward(objective, sign, model, budget)
    else:
        raise InvalidInput(
            f"{objective.name} is no expectation, so it cannot be weighed against another "
            "objective. Plan it alone; or limit the risk with a probability, or with an "
            "expected shortfall such as type2.maximum(t - f, 0) <= c."
        )
    if not objective.propositions:
        return part
    letters = model.alphabet.letters
    unseen = unseen_names(objective.alphabet_for(letters), letters)
    return replace(part, notes=(*unseen, *part.notes))


def nothing(model: KnownModel) -> Part:
    """It earns 0 under every policy."""
    edges = [[_ENDED] * len(model.alphabet)] * 2
    return Part(name="0", edges=edges, jumps=[[], []], known=(ZERO, ZERO))


def _machine(f: Machine, sign: int, model: KnownModel, error: mpq, budget: Budget) -> Part:
    try:
        letters = list(map(f.alphabet.canonical, model.alphabet))
    except InvalidInput as cause:
        raise InvalidInput(
            f"{f.name} cannot read the label, which serves all the objectives. {cause} "
            "Or translate the letters for it, with f.on(function, alphabet=...)."
        ) from None
    fit = Approximations(f, error, 1, budget.share(_AUTOMATON_SHARE), whole=True).for_sampling()
    automaton = fit.approximation
    assert isinstance(automaton, Automaton)
    if automaton.has_jumps and sign < 0:
        raise InvalidInput(
            f"The agent chooses the jumps of {f.name} to make it large, so it cannot also be kept "
            'small. Use jumps="hindsight", or objectives.probability.'
        )
    ends = map(automaton.bounds, range(len(automaton)))
    ranges = [(low, high) if sign > 0 else (-high, -low) for low, high in ends]

    def signed(edge: Edge) -> Edge:
        low, high = ranges[edge.target]
        if edge.discount and low < high:
            return edge._replace(reward=sign * edge.reward)
        return Edge(sign * edge.reward + edge.discount * low, ZERO, DONE)

    edges = [[signed(automaton.step(q, x)) for x in letters] for q in range(len(automaton))]
    jumps = [list(map(signed, row)) for row in automaton.jumps]
    unseen = unseen_names(f.alphabet, model.alphabet) if f.alphabet.propositions else ()
    gains = any(edge.reward > 0 for row in [*edges, *jumps] for edge in row)
    return Part(
        name=f.name,
        edges=[*edges, [_ENDED] * len(letters)],
        jumps=[*jumps, []],
        known=(ranges[0][0] - automaton.error, ranges[0][1] + automaton.error),
        sign=sign,
        error=automaton.error,
        ranges=ranges,
        only_loses=not (gains or automaton.error),
        shortfall=fit.shortfall,
        assumptions=automaton.assumptions,
        notes=(*unseen, *_tail_notes(automaton, letters, model)),
    )


def _tail_notes(automaton: Automaton, letters: list[Any], model: KnownModel) -> tuple[str, ...]:
    """For any memory that a letter which ends an episode leads to."""
    _, _, next_state, letter, _ = model.transitions
    index = model.mdp.layout
    ends = np.isin(next_state, list(index.tails)) & (model.origin != NO_OUTCOME)
    tails = Tails(automaton)
    for state, last in np.unique([next_state[ends], letter[ends]], axis=1).T.tolist():
        edges = (automaton.step(q, letters[last]) for q in range(len(automaton)))
        memories = {edge.target for edge in edges if edge.discount}
        tails.note(index.states[state], index.tails[state], memories)
    return tails.notes


def _probability(criterion: Probability, sign: int, model: KnownModel, budget: Budget) -> Part:
    meant = criterion if sign > 0 else criterion.complement()
    table, bound = table_and_step_bound(meant, model, budget)
    if bound:
        table = _counted(table, bound.letters, ACCEPTED if bound.is_met else REJECTED, budget)
    ends = {ACCEPTED: _ENDED, REJECTED: Edge(-ONE, ZERO, DONE)}

    def edges(rows: list[list[int]]) -> list[list[Edge]]:
        return [[ends.get(target) or Edge(ZERO, ONE, target) for target in row] for row in rows]

    letters = len(model.alphabet)
    return Part(
        name=criterion.name,
        edges=edges([*table.targets, [ACCEPTED] * letters]),
        jumps=edges([*table.jumps, []]),
        known=(-ONE, ZERO),
        sign=sign,
        offset=ONE if sign > 0 else ZERO,
        accepting=[*table.accepting, [False] * letters],
        only_loses=True,
    )


def _reward(criterion: RewardCriterion, sign: int, model: KnownModel, budget: Budget) -> Part:
    table = counting_table(criterion, model, budget)
    rewards, _ = outcome_rewards(criterion, model, model)
    last = Edge(ONE, ZERO, DONE)
    unfulfilled = None
    if isinstance(criterion, TotalReward) and criterion.horizon is not None:
        table = _counted(table, max(1, criterion.horizon), ACCEPTED, budget)
        last = last if criterion.horizon else _ENDED
    elif isinstance(criterion, TotalReward) and criterion.until is not None:
        unfulfilled = unfulfilled_value(rewards, sign)
        if model.mdp.letter_precedes_step:  # The condition held before the step that shows it.
            last = _ENDED
    edges = [[last if q == ACCEPTED else Edge(ONE, ONE, q) for q in row] for row in table.targets]
    gains = unfulfilled == math.inf or any(sign * reward > 0 for reward in rewards)
    loses = unfulfilled == -math.inf or any(sign * reward < 0 for reward in rewards)
    return Part(
        name=criterion.name,
        edges=[*edges, [_ENDED] * len(model.alphabet)],
        jumps=[[]] * (len(edges) + 1),
        known=(-math.inf if loses else ZERO, math.inf if gains else ZERO),
        sign=sign,
        criterion=criterion,
        unfulfilled=unfulfilled,
        only_loses=isinstance(criterion, TotalReward) and not gains,
        notes=tail_notes(criterion, model),
    )


def _counted(table: BuchiTable, letters: int, verdict: int, budget: Budget) -> BuchiTable:
    """It has no jumps, and comes to ``verdict`` if so many letters bring it to no end."""
    size = len(table.targets)
    budget.describe(f"counting {letters:,} steps", "Use a smaller bound on the steps")
    budget.spend(letters * size * len(table.targets[0]))
    targets = [
        [q if q < 0 else verdict if read == letters else read * size + q for q in row]
        for read in range(1, letters + 1)
        for row in table.targets
    ]
    return BuchiTable(targets, [[False] * len(targets[0])] * len(targets), [[]] * len(targets))
