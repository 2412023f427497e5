"""Trying the assumptions of the bounds on a few thousand random steps."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from more_itertools import split_at

from learners.arrays import Ints
from learners.environments.ages import NEW_EPISODE, AgeTest, not_markov
from learners.environments.environment import Environment, require_environment
from learners.environments.index import RESET, StateIndex
from learners.environments.kinds import compare_pairs
from learners.environments.letters import listed_neighbours, require_letters, unseen_names
from learners.environments.listing import ListedOutcomes
from learners.environments.logged import LoggedSteps
from learners.environments.recorder import Recorder, never_repeating
from learners.environments.replay import exclusive_use
from learners.environments.rounding import RandomRounding, unrounded
from learners.statistics.independence import Contingency, dependent_group
from type2 import InvalidInput, Machine
from type2.alphabets import Alphabet
from type2.errors import counted
from type2.levels import Levels
from type2.machines.machine import require_machine
from type2.rationals import natural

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
    truncated: bool
    contexts: dict[str, int]


def check_env(
    env: Any, objective: Machine | None = None, *, steps: int = 5000, seed: int = 0
) -> EnvironmentReport:
    """Take random steps in a black box, and explain any assumption of the bounds that fails.

    Args:
        env: A ``Simulator``, or an ``Environment`` of your own. Of a ``Log``, the first steps
            are tested, up to 65,536.
        objective: If given, the label's letters are checked against its alphabet.
        steps: How many steps to take.
        seed: Seeds the actions and the environment.

    Returns:
        A report with ``steps``, ``states`` and ``notes``. It is no proof of the assumptions.

    Raises:
        AssumptionViolated: The state is not Markov, the states are too many, random numbers are
            replayed, or the steps contradict the environment's ``structure``.
        InvalidInput: The label gives a letter that the objective lacks.

    Example:
        >>> import learners
        >>> grid = learners.GridWorld("A.g", slip=0.2)
        >>> print(learners.check_env(learners.Simulator(grid, grid.label), steps=1000))
        No evidence against the assumptions in 1,000 steps (3 states).
    """
    if require_environment(env).known_model is not None:
        raise InvalidInput("An MDP is checked in full when it is made. Give a learners.Simulator.")
    steps = natural("steps", steps, least=1)
    seed = natural("seed", seed)
    alphabet = None if objective is None else require_machine(objective).alphabet
    if env.logged is not None:
        return _check_log(env.logged, alphabet)
    if alphabet is not None and env.structure is not None:
        alphabet = unrounded(alphabet)
    index = StateIndex()
    with exclusive_use(env):
        draws = list(_random_walk(env, index, steps, seed, alphabet))
        replayed = list(
            _random_walk(env, StateIndex(), min(steps, _REPLAYED_STEPS), seed, alphabet)
        )
    if len(index.states) > 0.9 * len(draws) > 900:
        raise never_repeating(len(index.states), len(draws))
    _test_markov(draws, index)
    listed = _test_structure(env, index, np.bincount([draw.outcome for draw in draws]))

    notes = []
    if [draw[:3] for draw in replayed] != [draw[:3] for draw in draws[: len(replayed)]]:
        notes.append(
            "The same seed gave different steps, so runs will not repeat. "
            "Draw randomness from self.np_random, and pass the seed to super().reset."
        )
    if cut := sum(draw.truncated for draw in draws):
        notes.append(
            f"A time limit cut {cut:,} of the episodes short. The bounds still hold, but close "
            "only if the limit leaves time to reach all that matters."
        )
    if alphabet is not None:
        notes += _notes_on_letters(index, alphabet, listed)
    return EnvironmentReport(steps, len(index.states), tuple(notes))


def _check_log(logged: LoggedSteps, alphabet: Alphabet | None) -> EnvironmentReport:
    index = logged.index
    AgeTest(index, logged.episodes).run()
    pairs = [outcome.pair for outcome in index.outcomes]
    steps = len(logged.episodes) - logged.episodes.count(NEW_EPISODE)
    draws: list[_Draw] = []
    for episode in split_at(logged.episodes, lambda outcome: outcome == NEW_EPISODE):
        for age, (previous, outcome) in enumerate(pairwise([-1, *episode]), start=1):
            contexts = _contexts(previous + 1, age, len(draws), steps)
            draws.append(_Draw(pairs[outcome], outcome, False, contexts))
    _test_markov(draws, index)
    notes = [] if alphabet is None else _notes_on_letters(index, alphabet)
    return EnvironmentReport(steps, len(index.states), tuple(notes))


def _notes_on_letters(
    index: StateIndex, alphabet: Alphabet, listed: Sequence[Hashable] = ()
) -> list[str]:
    letters = [outcome.letter for outcome in index.outcomes if outcome.pair != RESET]
    require_letters(letters, index, alphabet)
    listed_neighbours(listed, alphabet)
    return unseen_names(alphabet, [*letters, *listed])


def _contexts(previous: int, age: int, taken: int, steps: int) -> dict[str, int]:
    return {
        "the step before": previous,
        "whether the episode has run an odd number of steps": age % 2,
        "how long the environment has been in use": 4 * taken // steps,
    }


def _random_walk(
    env: Environment, index: StateIndex, steps: int, seed: int, alphabet: Alphabet | None
) -> Iterator[_Draw]:
    random = np.random.default_rng(seed)
    first_seed = int(random.integers(2**31))
    rounding = None
    if isinstance(alphabet, Levels):
        rounding = RandomRounding(alphabet, int(random.integers(2**63)))
    recorder = Recorder(env, index, first_seed, rounding=rounding)
    taken = 0
    while taken < steps:
        pair = RESET
        previous = 0
        for age in range(min(_LONGEST_EPISODE, steps - taken) + 1):
            outcome, truncated = recorder.draw(pair)
            yield _Draw(pair, outcome, truncated, _contexts(previous, age, taken, steps))
            if pair != RESET:
                taken += 1
            state = recorder.state_number
            if truncated or state in index.tails:
                break
            pair = int(random.choice(index.pairs(state)))
            previous = outcome + 1
    recorder.ages.run()


def _test_structure(env: Environment, index: StateIndex, counts: Ints) -> list[Hashable]:
    """Gives the letters of all the steps that it lists, if there is one."""
    if env.structure is None:
        return []
    listing = ListedOutcomes(env, index.copy())
    listing.update()
    compare_pairs(listing, counts)
    return listing.letters


def _test_markov(draws: list[_Draw], index: StateIndex) -> None:
    """Does knowing more than the pair predict its outcome better than any one distribution can?"""
    pairs = np.array([draw.pair for draw in draws])
    outcomes = np.array([draw.outcome for draw in draws])
    for name in draws[0].contexts:
        contexts = np.array([draw.contexts[name] for draw in draws])
        table = Contingency(pairs, contexts, outcomes, np.ones(len(draws)))
        if (pair := dependent_group(table, tests=len(draws[0].contexts))) is not None:
            raise not_markov(index, pair, name)
