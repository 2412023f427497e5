"""``Log``: recorded episodes, as an environment that cannot be stepped."""

import os
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, Self

from gymnasium import spaces

from learners.environments.environment import (
    ASSUMED_STATES,
    Environment,
    Label,
    StepAnswer,
    Structure,
)
from learners.environments.index import freeze
from learners.environments.logged import CANNOT_BE_STEPPED, LoggedSteps
from learners.environments.simulator import action_lister
from learners.environments.spaces import MAX_STATES, size
from learners.logs.csv_rows import CsvRows
from learners.logs.tally import NOT_BEGUN, LogTally
from learners.results.experience import Experience
from learners.results.log_records import LOG_FINGERPRINT, log_record
from type2 import Error, InvalidInput
from type2.errors import brief, counted, raised
from type2.rationals import natural


class Log(Environment):
    """Recorded episodes, as an environment that cannot be stepped.

    ``learn`` gives the best policy that they can certify, and ``evaluate`` bounds a given one.
    Neither needs the policy that made them. The steps are counted as they come, and not kept.

    Args:
        episodes: Each is a list of ``(state, action, reward, next_state, terminated)``, from its
            start. It may be cut off. Generators will do.
        label: A function from a ``Transition`` to its letter.
        states: How many there are at most, with those in which episodes end; or a list or a space
            of them. By default it is a million. A smaller number gives tighter bounds.
        actions: A list of them, their number, a discrete space, or a function or mapping from a
            state to a list. By default each state has all that the log shows anywhere.
        after_end: The letter that repeats for ever after ``terminated``.
        structure: States what can happen, as for a ``Simulator``. Pairs of one kind pool their
            steps, so even one that the log lacks is bounded.

    Raises:
        InvalidInput: A step is malformed, does not follow from the one before, or has a state or
            an action that was not listed.
        AssumptionViolated: There are too many states, or only some episodes end in one of them.

    Example:
        >>> import learners, objectives
        >>> episodes = [[("s", "safe", 1, "end", True)], [("s", "bold", 0, "end", True)]] * 500
        >>> log = learners.Log(episodes, lambda step: step.reward, states=2)
        >>> result = learners.learn(objectives.discounted_reward(gamma=0.5), log, epsilon=0.1)
        >>> result.within_epsilon, result.policy.action(0, "s")
        (True, 'safe')
    """

    def __init__(
        self,
        episodes: Iterable[Iterable[Sequence[Any]]],
        label: Label,
        *,
        states: Any = None,
        actions: Any = None,
        after_end: Any = None,
        structure: Structure | None = None,
    ) -> None:
        super().__init__(label, after_end, structure=structure)
        self.state_count, self._states = _bound_on(states)
        self._actions = _lister(actions)
        tally = LogTally(self, self._states, lists_actions=actions is not None)
        if isinstance(episodes, CsvRows):
            _count_rows(episodes, tally)
        else:
            _count_episodes(episodes, tally)
        self._logged, found = tally.result()
        self._found = tuple(found)

    @classmethod
    def from_csv(
        cls,
        path: str | os.PathLike[str],
        label: Label,
        *,
        states: Any = None,
        actions: Any = None,
        after_end: Any = None,
        structure: Structure | None = None,
    ) -> Self:
        """Read a table with a row for each step, as spreadsheets and pandas save it.

        Its columns are ``episode``, ``state``, ``action``, ``reward``, ``next_state`` and
        ``terminated``, in any order and among any others. Episodes may be interleaved. A state or
        an action is a number, a truth value or a tuple if it is written as one, and else text.
        One that ``states=`` or ``actions=`` lists as text stays text.

        Args:
            path: The file.
            label: A function from a ``Transition`` to its letter.
            states: As for ``Log``.
            actions: As for ``Log``.
            after_end: The letter that repeats for ever after ``terminated``.
            structure: As for ``Log``.

        Returns:
            The log.

        Raises:
            InvalidInput: A column is missing, or a cell cannot be read. The message names the row.

        Example:
            >>> import pathlib, learners
            >>> text = "episode,state,action,reward,next_state,terminated\\n1,0,go,1,1,TRUE"
            >>> _ = pathlib.Path("steps.csv").write_text(text)
            >>> learners.Log.from_csv("steps.csv", lambda step: step.reward)
            <Log of 1 step in 1 episode>
        """
        given = {"states": states, "actions": actions}
        listed = {k: _texts(x) for k, x in given.items() if isinstance(x, Iterable) or callable(x)}
        rows: Any = CsvRows(path, listed)
        return cls(
            rows, label, states=states, actions=actions, after_end=after_end, structure=structure
        )

    @property
    def experience(self) -> Experience:
        """The counts, which can be saved. ``experience=`` takes them, or the log itself."""
        return Experience(log_record(self._logged))

    @property
    def logged(self) -> LoggedSteps:
        return self._logged

    def reset(self, *, seed: int | None = None) -> tuple[Any, dict[str, Any]]:
        raise InvalidInput(CANNOT_BE_STEPPED)

    def step(self, action: Any) -> StepAnswer:
        raise InvalidInput(CANNOT_BE_STEPPED)

    def actions(self, state: Any) -> Sequence[Any]:
        if self._actions is None:
            return self._found
        try:
            return tuple(self._actions(state))
        except Exception as error:
            raise raised("actions=", error, f"in state {brief(state)}") from error

    def fingerprint(self) -> Hashable:
        return LOG_FINGERPRINT

    def listed_states(self) -> list[Hashable] | None:
        table = getattr(self._actions, "__self__", self._states)
        return list(table) if isinstance(table, Mapping) else None

    def __repr__(self) -> str:
        logged = self._logged
        return f"<Log of {counted(logged.steps, 'step')} in {counted(logged.starts, 'episode')}>"


def _bound_on(states: Any) -> tuple[int, dict[Hashable, None] | None]:
    """How many there may be, and which if they are listed."""
    if states is None:
        return ASSUMED_STATES, None
    if isinstance(states, spaces.Space):
        if size(states) > MAX_STATES:
            raise InvalidInput(f"states={brief(states)} has too many points. Give a number.")
        return int(size(states)), None
    if isinstance(states, str) or not isinstance(states, Iterable):
        return min(natural("states", states, least=1), MAX_STATES), None
    try:
        listed = dict.fromkeys(map(freeze, states))
    except TypeError:
        raise InvalidInput(f"states={brief(states)} are not hashable. Use tuples.") from None
    return len(listed), listed


def _texts(listed: Any) -> set[str]:
    """The strings of a list. An iterator is left unread, and a mapping's keys are no actions."""
    if not isinstance(listed, Collection) or isinstance(listed, Mapping):
        return set()
    return {name for name in listed if isinstance(name, str)}


def _lister(actions: Any) -> Callable[[Any], Iterable[Any]] | None:
    if isinstance(actions, Integral):
        actions = range(natural("actions", actions, least=1))
    if isinstance(actions, spaces.Discrete):
        return action_lister(actions, None)
    return action_lister(None, actions)


def _count_episodes(episodes: Any, tally: LogTally) -> None:
    if isinstance(episodes, str | os.PathLike) or not isinstance(episodes, Iterable):
        raise InvalidInput(
            f"{brief(episodes)} is no list of episodes. For a file, use learners.Log.from_csv."
        )
    for number, episode in enumerate(episodes):
        if isinstance(episode, str) or not isinstance(episode, Iterable):
            raise InvalidInput(
                f"episodes[{number}] is {brief(episode)}. Give each episode as a list of (state, "
                "action, reward, next_state, terminated); docs/logs.md does so for a DataFrame."
            )
        position = NOT_BEGUN
        for age, row in enumerate(episode):
            try:
                position = tally.add(number, position, row)
            except Error as error:
                raise _at(f"episodes[{number}][{age}]", error) from error.__cause__


def _count_rows(rows: CsvRows, tally: LogTally) -> None:
    positions: dict[Hashable, Any] = {}
    for episode, row in rows:
        try:
            positions[episode] = tally.add(episode, positions.get(episode, NOT_BEGUN), row)
        except Error as error:
            raise _at(f"{rows.place}, episode {brief(episode)}", error) from error.__cause__


def _at(place: str, error: Error) -> Error:
    return type(error)(f"{place}: {error}")
