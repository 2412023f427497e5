"""Reading a table ``{state: {action: [(probability, next_state), ...]}}``."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

from gmpy2 import mpq

from learners.arrays import Ints, ints
from learners.environments.environment import Environment, arrive
from learners.environments.index import RESET, Transition, freeze
from learners.environments.model_source import ModelSource
from type2 import InvalidInput
from type2.errors import brief
from type2.graphs import Numbering
from type2.rationals import ZERO, named, normalised

_ROW_TYPES = tuple, list
_REST = None, None, 0, False  # What a short row leaves out.
_transition = partial(tuple.__new__, Transition)  # Transition._make, without a call in Python.


class TableSource(ModelSource):
    """Only what can be reached from the start, before the episode ends, is read."""

    def __init__(self, table: Any, start: Any) -> None:
        if not isinstance(table, Mapping):
            raise InvalidInput(
                f"{brief(table)} is not a table. Give "
                "{state: {action: [(probability, next_state), ...]}}."
            )
        super().__init__()
        self._table = table
        self._start = start
        self._mixed_rewards: dict[int, list[tuple[mpq, Any]]] = {}  # Of outcomes that merge rows.

    def read(self, env: Environment) -> None:
        self._read_start(env, self._start)
        for number, state in enumerate(self.layout.states):  # It grows as states are reached.
            self._read_state(env, number, state)

    def actions(self, state: Hashable) -> Sequence[Any]:
        actions = self._table.get(state)
        return tuple(actions) if isinstance(actions, Mapping) else ()

    def listed_states(self) -> list[Hashable]:
        return list(self._table)

    def own_rewards(self) -> tuple[list[mpq], Ints]:
        exact = lru_cache(maxsize=1024, typed=True)(partial(named, "The environment's reward"))
        starts = len(self.outcomes(RESET))
        rewards = [ZERO] * starts + [exact(freeze(reward)) for reward in self.rewards[starts:]]
        distinct = Numbering[mpq]()
        for outcome, parts in self._mixed_rewards.items():
            total = ZERO
            for chance, reward in parts:
                distinct(paid_exactly := exact(freeze(reward)))
                total += chance * paid_exactly
            rewards[outcome] = total / self.probabilities[outcome]
        positions = ints(map(distinct, rewards))
        return distinct.nodes, positions

    def _read_start(self, env: Environment, start: Any) -> None:
        starts = start.items() if isinstance(start, Mapping) else [(start, 1)]
        rows, exact = self._distribution([(p, s) for s, p in starts], RESET, None)
        chances: dict[int, mpq] = {}
        for probability, (_, state) in zip(exact, rows, strict=True):
            if probability:
                number = self.layout.live_state(_state(state), env.actions)
                chances[number] = chances.get(number, ZERO) + probability
        self.next_states.extend(chances)
        self.probabilities += chances.values()
        self.letters += [None] * len(chances)
        self.rewards += [None] * len(chances)
        self.first_outcome.append(len(chances))

    def _read_state(self, env: Environment, number: int, state: Any) -> None:
        """This runs for each of millions of rows, so common cases skip the general calls."""
        index = self.layout
        probabilities = self.probabilities
        numbers = index.numbers
        tails = index.tails
        for pair in index.pairs(number):
            action = index.actions[pair]
            rows, exact = self._distribution(self._table[state][action], pair, state)
            seen: dict[tuple[int, Hashable], int] = {}
            for probability, row in zip(exact, rows, strict=True):
                if not probability:
                    continue
                _, following, reward, ends = row if len(row) == 4 else (*row, *_REST[len(row) :])
                if type(following) is not int:
                    following = _state(following)
                step = _transition((state, action, reward, following, bool(ends), {}))
                target = numbers.get(following)
                if target is None or ends or target in tails:
                    target = arrive(env, index, step)
                letter = env.letter(step)
                outcome = seen.setdefault((target, letter), len(probabilities))
                if outcome < len(probabilities):
                    first = probabilities[outcome], self.rewards[outcome]
                    if reward is not first[1] or outcome in self._mixed_rewards:
                        parts = self._mixed_rewards.setdefault(outcome, [first])
                        parts.append((probability, reward))
                    probabilities[outcome] += probability
                    continue
                probabilities.append(probability)
                self.next_states.append(target)
                self.letters.append(letter)
                self.rewards.append(reward)
            self.first_outcome.append(len(probabilities))

    def _distribution(self, rows: Any, pair: int, state: Any) -> tuple[list[Any], list[mpq]]:
        """The rows of a pair, and exact probabilities for them that sum to 1."""
        if type(rows) is not list:
            rows = list(rows) if isinstance(rows, Iterable) else [rows]
        written = []
        for row in rows:
            if not isinstance(row, _ROW_TYPES) or not 2 <= len(row) <= 4:
                raise InvalidInput(
                    f"{brief(row)}, of {self._where(pair, state)}, is not a row. Give a list of "
                    "(probability, next_state), to which reward and then terminated may be added."
                )
            written.append(row[0])
        try:
            exact, rescaled = _remembered(*written)
        except (InvalidInput, TypeError):  # They are wrong, or only not hashable.
            exact = None
        if exact is None:
            exact, rescaled = normalised(written, self._where(pair, state))
        self.rescaled |= rescaled
        return rows, exact

    def _where(self, pair: int, state: Any) -> str:
        if pair == RESET:
            return "the start"
        return f"action {brief(self.layout.actions[pair])} in state {brief(state)}"


@lru_cache(maxsize=1024, typed=True)  # Typed, since a float stands for the decimal it prints as.
def _remembered(*probabilities: Any) -> tuple[list[mpq], bool]:
    """A large table tends to repeat a few distributions, and exact arithmetic is slow."""
    return normalised(probabilities, "a pair")


def _state(state: Any) -> Hashable:
    try:
        hash(frozen := freeze(state))
    except TypeError:
        raise InvalidInput(f"The state {brief(state)} is not hashable. Use a tuple.") from None
    return frozen
