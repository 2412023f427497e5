"""Trying the assumptions of the bounds on a few thousand random steps."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from learners.environments.chart import RESET, Chart
from learners.environments.environment import require_environment
from learners.environments.letters import letter_positions, unseen_names
from learners.environments.recorder import Recorder, never_repeating
from learners.environments.simulator import Simulator
from type2 import AssumptionViolated, InvalidInput, Machine
from type2.errors import brief, counted
from type2.machines.machine import require_machine
from type2.rationals import natural

_FALSE_ALARM = 1e-6
_LONGEST_EPISODE = 1001  # One past the longest time limit in common use.
_REPLAYED_STEPS = 200


@dataclass(frozen=True)
class EnvironmentReport:
    """No evidence against the assumptions was found. That is no proof of them."""

    steps: int
    states: int
    notes: tuple[str, ...]

    def __str__(self) -> str:
        summary = f"No evidence against the assumptions in {counted(self.steps, 'step')}"
        return "\n".join([f"{summary} ({counted(self.states, 'state')}).", *self.notes])


class _Draw(NamedTuple):
    pair: int
    outcome: int
    cut: bool
    contexts: dict[str, Hashable]


def check_env(
    env: Any, objective: Machine | None = None, *, steps: int = 5000, seed: int = 0
) -> EnvironmentReport:
    """Take random steps in a Simulator, and raise an error that explains any assumption that fails.

    With an ``objective``, also check the label's letters against its alphabet.
    """
    if not isinstance(require_environment(env), Simulator):
        raise InvalidInput("An MDP is checked in full when it is made. Give a learners.Simulator.")
    steps, seed = natural("steps", steps, least=1), natural("seed", seed)
    chart = Chart()
    draws = list(_wander(env, chart, steps, seed))
    if len(chart.states) > 0.9 * len(draws) > 900:
        raise never_repeating(len(chart.states), len(draws))
    _test_markov(draws, chart)

    notes = []
    replayed = list(_wander(env, Chart(), min(steps, _REPLAYED_STEPS), seed))
    if [draw[:3] for draw in replayed] != [draw[:3] for draw in draws[: len(replayed)]]:
        notes.append(
            "The same seed gave different steps, so runs will not repeat. "
            "Draw randomness from self.np_random, and pass the seed to super().reset."
        )
    if cut := sum(draw.cut for draw in draws):
        notes.append(
            f"A time limit cut {cut:,} of the episodes short. The bounds still hold, but close "
            "only if the limit leaves time to reach all that matters."
        )
    if objective is not None:
        alphabet = require_machine(objective).alphabet
        letter_positions(chart, alphabet)
        notes += unseen_names(
            alphabet, [outcome.letter for outcome in chart.outcomes if outcome.pair]
        )
    return EnvironmentReport(steps, len(chart.states), tuple(notes))


def _wander(simulator: Simulator, chart: Chart, steps: int, seed: int) -> Iterator[_Draw]:
    random = np.random.default_rng(seed)
    recorder = Recorder(simulator, chart, int(random.integers(2**31)))
    taken = 0
    while taken < steps:
        pair, previous = RESET, None
        for age in range(min(_LONGEST_EPISODE, steps - taken) + 1):
            outcome, cut = recorder.draw(pair)
            contexts: dict[str, Hashable] = {
                "the step before": previous,
                "how long the episode has run": age.bit_length(),
                "whether the episode has run an odd number of steps": age % 2,
                "how long the environment has been in use": 4 * taken // steps,
            }
            yield _Draw(pair, outcome, cut, contexts)
            taken += pair != RESET
            state = recorder.state_number
            if cut or state in chart.tails:
                break
            pair, previous = int(random.choice(chart.pairs(state))), outcome


def _test_markov(draws: list[_Draw], chart: Chart) -> None:
    """Does knowing more than the pair predict its outcome better than any one distribution can?"""
    tables: dict[tuple[int, str], dict[Hashable, Counter[int]]] = defaultdict(
        lambda: defaultdict(Counter)
    )
    for draw in draws:
        for name, context in draw.contexts.items():
            tables[draw.pair, name][context][draw.outcome] += 1
    evidence = {key: _log_evidence(list(table.values())) for key, table in tables.items()}
    for name in draws[0].contexts:
        by_pair = {pair: value for (pair, other), value in evidence.items() if other == name}
        # Together, each pair staking only half so that those that tell nothing cost little.
        jointly = sum(np.logaddexp(0, value) - math.log(2) for value in by_pair.values())
        if max(jointly, *by_pair.values()) > math.log(2 * len(tables) / _FALSE_ALARM):
            raise _not_markov(chart, max(by_pair, key=by_pair.__getitem__), name)


def _log_evidence(rows: list[Counter[int]]) -> float:
    """The log ratio of a Jeffreys mixture for each context to the best single distribution."""
    pooled = sum(rows, Counter[int]())
    mass = len(pooled) / 2
    mixture = sum(
        math.lgamma(mass)
        - math.lgamma(mass + row.total())
        + sum(math.lgamma(count + 0.5) - math.lgamma(0.5) for count in row.values())
        for row in rows
    )
    return mixture - sum(count * math.log(count / pooled.total()) for count in pooled.values())


def _not_markov(chart: Chart, pair: int, context: str) -> AssumptionViolated:
    subject = "The start state"
    if pair != RESET:
        state = chart.states[np.searchsorted(chart.first_pair, pair, side="right") - 1]
        subject = f"The outcome of action {brief(chart.actions[pair])} in state {brief(state)}"
    return AssumptionViolated(
        f"{subject} depends on {context}, but (next state, letter) must depend only on "
        "(state, action). Give a state= function that includes what is hidden, such as a clock "
        "or an item picked up, and keep the label free of memory."
    )
