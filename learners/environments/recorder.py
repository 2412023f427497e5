"""Stepping a black box, and recording what it does."""

import copy
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, NamedTuple

import gymnasium

from learners.environments.ages import NEW_EPISODE, AgeTest, time_limit_terminates
from learners.environments.environment import (
    PLAIN,
    Environment,
    arrive,
    label_failure,
    offered_actions,
    require_length,
    storable,
)
from learners.environments.index import RESET, Outcome, StateIndex, Transition
from learners.environments.replay import ReplayGuard
from type2 import AssumptionViolated, ProgramError
from type2.errors import brief, raised

SetState = Callable[[Any, Any], object]

_STATES_BEFORE_SUSPICION = 10_000
_new_tuple = tuple.__new__  # A named tuple's own constructor takes twice as long.


class Traces(NamedTuple):
    """What later runs need of earlier ones, to go on testing the assumptions."""

    positions: tuple[int, ...] = ()  # In the streams of generators, that no run may draw again.
    episodes: tuple[int, ...] = ()  # The outcomes of the latest steps, for the test of ages.


NO_TRACES = Traces()


class Recorder:
    """Draws outcomes from a black box, adding to ``index`` each that is new.

    ``set_state(env, state)``, if given, puts the underlying environment in a state.
    ``on_new()`` is called after each outcome that is added.
    ``rounding(letter)``, if given, is what is recorded in place of a step's letter.
    """

    def __init__(
        self,
        env: Environment,
        index: StateIndex,
        seed: int,
        set_state: SetState | None = None,
        on_new: Callable[[], object] = lambda: None,
        earlier: Traces = NO_TRACES,
        rounding: Callable[[Any], Hashable] | None = None,
    ) -> None:
        self._env = env
        self._index = index
        self._set_state = set_state
        self._on_new = on_new
        self._label = env.label
        self._rounding = rounding
        self._plain_observations = PLAIN if env.observes_state else frozenset()
        self.replay = ReplayGuard(env, earlier.positions)
        self.ages = AgeTest(index, earlier.episodes)
        self._log: Callable[[int], None] = _ignore
        self._seed: int | None = seed
        self._state: Hashable = None
        self._needs_reset = True
        self._suspects_shadow = isinstance(env.underlying, gymnasium.Wrapper)
        self._draws = 0
        self._states_before = len(index.states)
        # Answers by (pair, next state, letter), for steps after which the episode went on.
        self._ordinary: dict[tuple[int, Hashable, Hashable], tuple[int, bool]] = {}

    @property
    def traces(self) -> Traces:
        return Traces(self.replay.for_later_runs(), self.ages.latest)

    @property
    def state_number(self) -> int:
        return self._index.numbers[self._state]

    def draw(self, pair: int) -> tuple[int, bool]:
        """Reset, or take a pair of the current state: its outcome, and whether it was cut short."""
        # This runs on every step, so an ordinary one calls nothing but the user's code.
        self._draws += 1
        if pair == RESET:
            return self._start(), False
        state = self._state
        action = self._index.actions[pair]
        try:
            answer = self._env.step(action)
        except Exception as error:
            where = f"on action {brief(action)} in state {brief(state)}"
            raise raised("The environment's step", error, where) from error
        if type(answer) is not tuple or len(answer) != 5:
            require_length("step", answer, 5)
        following, reward, terminated, truncated, info = answer
        if terminated is not False:
            terminated = bool(terminated)
        if type(following) not in self._plain_observations:
            following = self._env.state(following, info, terminated)
        self._state = following

        step = _new_tuple(Transition, (state, action, reward, following, terminated, info))
        try:
            letter = self._label(step)
        except Exception as error:
            raise label_failure(error, step) from error
        if type(letter) not in PLAIN:
            letter = storable(letter)
        if self._rounding is not None:
            letter = self._rounding(letter)

        if terminated or truncated:
            self._needs_reset = True
            if terminated and truncated:
                self._require_final(following)
            outcome = self._record(pair, step, letter)
            self._log(outcome)
            return outcome, not terminated
        drawn = self._ordinary.get((pair, following, letter))
        if drawn is None:
            drawn = self._record(pair, step, letter), False
            self._ordinary[pair, following, letter] = drawn
        self._log(drawn[0])
        return drawn

    def go_to(self, state_number: int) -> None:
        """Put the environment in a live state of the index, so that its pairs can be drawn.

        It is reset first only if no episode is under way, so a time limit's clock runs on.
        """
        assert self._set_state is not None
        if self._needs_reset:
            self._reset()
        state = self._index.states[state_number]
        underlying = self._env.underlying
        before = set(vars(underlying)) if self._suspects_shadow else None
        try:
            self._set_state(underlying, state)
        except Exception as error:
            raise raised("set_state=", error, f"on the state {brief(state)}") from error
        if before is not None:
            _require_no_shadow(underlying, vars(underlying).keys() - before)
            self._suspects_shadow = False
        self._state = state
        self._log = _ignore  # A faulty set_state has its own test, and must not pass for a clock.

    def _require_final(self, state: Hashable) -> None:
        number = self._index.numbers.get(state)
        if number is not None and number not in self._index.tails:
            raise time_limit_terminates(
                f"An episode was both terminated and truncated in state {brief(state)}, from which "
                "others go on"
            )

    def _reset(self) -> Any:
        answer = self.replay.reset(self._seed)
        self._log = self.ages.log.append
        self._log(NEW_EPISODE)
        self._seed = None  # Seeding again would replay the same episode.
        self._needs_reset = False
        return answer

    def _start(self) -> int:
        observation, info = self._reset()
        self._state = self._env.state(observation, info)
        number = self._index.live_state(self._state, partial(offered_actions, self._env))
        return self._number((RESET, number, None), None)

    def _record(self, pair: int, step: Transition, letter: Hashable) -> int:
        return self._number((pair, arrive(self._env, self._index, step), letter), step)

    def _number(self, parts: tuple[int, int, Hashable], step: Transition | None) -> int:
        outcome = _new_tuple(Outcome, parts)
        known = self._index.outcomes.get(outcome)
        if known is None:
            self._check_state_count()
            if step is not None:  # An environment may go on changing what it handed out.
                step = step._replace(reward=copy.copy(step.reward), info=dict(step.info or {}))
            known = self._index.outcome(outcome, step)
            self._on_new()
        return known

    def _check_state_count(self) -> None:
        require_room(self._env, self._index)
        new = len(self._index.states) - self._states_before
        is_listed = self._env.structure is not None  # Then states are added with no draw.
        if new > _STATES_BEFORE_SUSPICION and new > 0.9 * self._draws and not is_listed:
            raise never_repeating(new, self._draws)


def _ignore(outcome: int) -> None:
    pass


def require_room(env: Environment, index: StateIndex) -> None:
    if len(index.states) > env.state_count:
        raise AssumptionViolated(
            f"The environment has shown more than {env.state_count:,} states, the number assumed. "
            "Correct its observation_space, or give a larger states=; in an Environment of your "
            "own, raise state_count. Those that structure= lists count too."
        )


def _require_no_shadow(wrapper: Any, added: set[str]) -> None:
    """``env.s = state`` on a wrapper moves nothing, and steps would count for the wrong state."""
    for name in sorted(added & vars(wrapper.unwrapped).keys()):
        delattr(wrapper, name)  # So that a second attempt is caught as well.
        raise ProgramError(
            f"set_state= set env.{name} on the wrapper {type(wrapper).__name__}, where the "
            f"environment does not see it. Set env.unwrapped.{name}."
        )


def never_repeating(states: int, draws: int) -> AssumptionViolated:
    return AssumptionViolated(
        f"{states:,} of {draws:,} observations were new states, so the states seem continuous, or "
        "too many to learn. Give a state= function that keeps only what decides the next step."
    )
