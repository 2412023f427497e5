"""Counting the rows of a log as they stream by."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
from more_itertools import flatten

from learners.environments.ages import NEW_EPISODE
from learners.environments.environment import PLAIN, Environment, offered_actions
from learners.environments.index import RESET, Outcome, StateIndex, Transition, equal, freeze
from learners.environments.logged import LoggedSteps
from type2 import AssumptionViolated, InvalidInput
from type2.errors import brief
from type2.graphs import Numbering
from type2.sizes import limits, to_raise

NOT_BEGUN = object()  # Where an episode stands before its first row.
_ENDED = object()
_ROWS_IN_ORDER = 2**16  # So many are kept as they came, for tests of the assumptions.
_MOST_OUTCOMES = 2**12  # From then on, a letter that is a new float is only kept as a number.
_TYPE_CODES: dict[type, str] = {float: "d", np.float64: "d", np.float32: "f"}
_new_tuple = tuple.__new__  # A named tuple's own constructor takes twice as long.

_Key = tuple[Any, ...]  # (state, action, next state, terminated, letter), or (start,).
_LETTER = 4


class LogTally:
    """``env`` gives the label and the bound on states; and the actions, if it ``lists_actions``."""

    def __init__(
        self, env: Environment, states: Collection[Hashable] | None, lists_actions: bool
    ) -> None:
        self._env = env
        self._listed_states = states
        self._lists_actions = lists_actions
        self._numbers: dict[_Key, int] = {}
        self._counts: list[int] = []  # By outcome, as is the next.
        self._examples: list[Transition | None] = []
        self._first_like: dict[_Key, int] = {}  # By a key without its letter: an outcome.
        self._reals: dict[tuple[int, str], array[float]] = {}
        self._live: dict[Hashable, dict[Hashable, Any]] = {}  # Listed actions, by frozen form.
        self._tails: dict[Hashable, Hashable] = {}
        self._first_rows: list[tuple[Hashable, int]] = []  # An episode, and an outcome.

    def add(self, episode: Hashable, position: Any, row: Any) -> Any:
        """Count a row of an episode that stands at ``position``, and give its next position."""
        try:
            state, action, reward, following, terminated = row
            if type(terminated) is not bool:
                terminated = {0: False, 1: True}[terminated]
        except (KeyError, TypeError, ValueError):
            raise InvalidInput(
                f"{brief(row)} is not a step. An episode is a list of (state, action, reward, "
                "next_state, terminated), where terminated is True or False."
            ) from None
        if type(state) not in PLAIN:
            state = _hashable("state", state)
        if type(action) not in PLAIN:
            action = _hashable("action", action)
        if type(following) not in PLAIN:
            following = _hashable("next_state", following)
        if position is NOT_BEGUN:
            self._count((state,), None)
        elif position is not state and not equal(position, state):
            raise _out_of_step(position, state)

        step = _new_tuple(Transition, (state, action, reward, following, terminated, {}))
        outcome = self._count((state, action, following, terminated, self._env.letter(step)), step)
        if len(self._first_rows) < _ROWS_IN_ORDER:
            self._first_rows.append((episode, outcome))
        return _ENDED if terminated else following

    def result(self) -> tuple[LoggedSteps, list[Any]]:
        """The counts, and the actions that the log shows, the most frequent first."""
        if not self._counts:
            raise InvalidInput("The log has no steps. Give at least one.")
        taken: dict[Hashable, Counter[Hashable]] = defaultdict(Counter)
        overall: Counter[Hashable] = Counter()
        reals = tuple((like, np.asarray(letters)) for (like, _), letters in self._reals.items())
        further = ((self._examples[like], len(letters)) for like, letters in reals)
        for step, count in chain(zip(self._examples, self._counts, strict=True), further):
            if step is not None:
                taken[step.state][step.action] += count
                overall[step.action] += count
        found = sorted(_in_order(overall), key=overall.__getitem__, reverse=True)
        if not self._lists_actions:
            _require_room(len(self._live), len(found))

        index = StateIndex()
        pairs: dict[tuple[Hashable, Hashable], int] = {}
        usual = {action: action for action in found}
        for state in self._by_distance():
            if state in self._tails:
                index.final_state(state, self._tails[state])
                continue
            # Where the data prove nothing a policy takes the first, so let that be the log's own.
            offered = self._live[state] or usual
            order = sorted(offered, key=taken[state].__getitem__, reverse=True)
            number = index.live_state(state, _always([offered[action] for action in order]))
            for action, pair in zip(order[: len(taken[state])], index.pairs(number), strict=False):
                pairs[state, action] = pair
        for key, step in zip(self._numbers, self._examples, strict=True):
            if step is None:
                index.outcome(Outcome(RESET, index.numbers[key[0]], None), None)
            else:
                pair = pairs[step.state, step.action]
                index.outcome(Outcome(pair, index.numbers[step.next_state], key[-1]), step)
        actions_found = None if self._lists_actions else len(found)
        return LoggedSteps(
            index, tuple(self._counts), reals, self._episodes(), actions_found
        ), found

    def _count(self, key: _Key, step: Transition | None) -> int:
        outcome = self._numbers.get(key)
        if outcome is None:
            like = self._first_like.setdefault(key[:_LETTER], len(self._counts))
            if like < len(self._counts) >= _MOST_OUTCOMES and type(key[-1]) in _TYPE_CODES:
                self._keep_real(like, key[-1])
                return like
            self._admit(key, step)
            outcome = self._numbers[key] = len(self._counts)
            self._counts.append(0)
            self._examples.append(step)
        self._counts[outcome] += 1
        return outcome

    def _keep_real(self, like: int, letter: float) -> None:
        """An outcome of its own would take a hundred times the room."""
        code = _TYPE_CODES[type(letter)]
        if (like, code) not in self._reals:
            self._reals[like, code] = array(code)
        self._reals[like, code].append(letter)

    def _admit(self, key: _Key, step: Transition | None) -> None:
        """Check an outcome that is new."""
        if step is None:
            self._meet(key[0], None)
            return
        offered = self._live[step.state]
        if self._lists_actions and step.action not in offered:
            raise InvalidInput(
                f"The action {brief(step.action)} is not among those of state {brief(step.state)}, "
                f"{brief(list(offered))}. Add it to actions=."
            )
        self._meet(step.next_state, step)

    def _meet(self, state: Hashable, step: Transition | None) -> None:
        is_final = step is not None and step.terminated
        if state in (self._tails if is_final else self._live):
            return
        if state in self._tails or state in self._live:
            raise AssumptionViolated(
                f"Some episodes end in state {brief(state)} and others go on from it, but "
                "`terminated` must depend only on the next state. Where a time limit or the end of "
                "the recording cut an episode off, make it false. Where the action or chance ended "
                'the task, give those rows a next_state of their own, such as "end".'
            )
        if self._listed_states is not None and state not in self._listed_states:
            raise InvalidInput(f"The state {brief(state)} is not among states=. Add it.")
        if len(self._live) + len(self._tails) >= self._env.state_count:
            raise AssumptionViolated(
                f"The log has more than {self._env.state_count:,} states, the number assumed. Give "
                "a larger states=, and count those in which episodes end. If they are continuous, "
                "keep only what decides the next step."
            )
        if step is not None and is_final:
            self._tails[state] = self._env.tail(state, {}, step.reward)
        else:
            offered = offered_actions(self._env, state) if self._lists_actions else ()
            self._live[state] = {_hashable("action", action): action for action in offered}

    def _by_distance(self) -> list[Hashable]:
        """From the starts, which suits the sweeps. The order of the rows has no part in it."""
        successors: dict[Hashable, set[Hashable]] = defaultdict(set)
        for step in filter(None, self._examples):
            successors[step.state].add(step.next_state)
        states = Numbering(_in_order(key[0] for key in self._numbers if len(key) == 1))
        for state in states:
            for following in _in_order(successors[state]):
                states(following)
        return states.nodes

    def _episodes(self) -> tuple[int, ...]:
        episodes: dict[Hashable, list[int]] = defaultdict(lambda: [NEW_EPISODE])
        keys = list(self._numbers)
        for episode, outcome in self._first_rows:
            # To tell only the first letters apart would look like a change in time.
            like = self._first_like[keys[outcome][:_LETTER]] if self._reals else outcome
            episodes[episode].append(like)
        return tuple(flatten(episodes.values()))


def _always(actions: Sequence[Any]) -> Callable[[Any], Sequence[Any]]:
    return lambda _: actions


def _in_order(values: Iterable[Any]) -> list[Any]:
    listed = sorted(values, key=repr)
    with suppress(TypeError, ValueError):  # They are of several kinds.
        return sorted(listed)
    return listed


def _hashable(what: str, value: Any) -> Hashable:
    try:
        hash(frozen := freeze(value))
    except TypeError:
        raise InvalidInput(f"The {what} {brief(value)} is not hashable. Use a tuple.") from None
    return frozen


def _require_room(states: int, actions: int) -> None:
    if states * actions > limits.product_states:
        raise InvalidInput(
            f"The log shows {actions:,} actions in {states:,} states, which is over "
            f"{limits.product_states:,} pairs. If they are continuous, round them; if each state "
            f"has its own, give actions=. {to_raise('product_states')}"
        )


def _out_of_step(position: Any, state: Hashable) -> InvalidInput:
    if position is _ENDED:
        return InvalidInput(
            "The episode goes on after a step that has `terminated`. Begin a new episode there, or "
            "correct that step."
        )
    return InvalidInput(
        f"The state is {brief(state)}, but the episode's step before had the next_state "
        f"{brief(position)}. Give each episode's steps in the order of time, with none left out."
    )
