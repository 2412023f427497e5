"""Policies with finite memory."""

from __future__ import annotations

import math
import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any

from gmpy2 import mpq

from learners.environments.index import freeze
from learners.results.listing import PolicyTable, rows_of
from learners.results.rows import PolicyRows
from learners.storage.classes import using_classes
from learners.storage.document import MAX_BYTES, FilePath
from learners.storage.policy_file import (
    AutomatonTable,
    HistoryTable,
    MixtureTable,
    Past,
    read_policy,
    write_automaton_policy,
    write_history_policy,
    write_mixture_policy,
)
from type2 import Automaton, InvalidInput
from type2.errors import brief, counted, raised
from type2.rationals import ONE, decimal_text


class Policy(ABC):
    """Acts on the user's states, with a hashable memory of the letters so far.

    Attributes:
        initial_memory: The memory at the start of an episode. A random policy draws it anew at
            each reading, so read it once for each episode.

    Example:
        >>> import learners, objectives
        >>> grid = learners.GridWorld("A.g")
        >>> mdp = learners.MDP.from_gymnasium(grid, grid.label)
        >>> f = objectives.discounted_ltl("F g", gamma=0.9)
        >>> policy = learners.plan(f, mdp, epsilon=0.01).policy
        >>> memory = policy.initial_memory
        >>> policy.action(memory, 0)
        1
        >>> memory = policy.next_memory(memory, 0, set())
    """

    initial_memory: Any

    @cached_property
    def mixture(self) -> tuple[tuple[mpq, Policy], ...]:
        """Pairs of a probability and the policy that an episode follows with it.

        Only a policy from ``plan`` with ``subject_to=`` may have more than itself.
        """
        return ((ONE, self),)

    @abstractmethod
    def action(self, memory: Any, state: Any) -> Any:
        """Choose the action to take.

        Args:
            memory: From ``initial_memory`` or ``next_memory``.
            state: The environment's state, as ``Environment.state`` gives it.

        Returns:
            The action. In a state that the policy never saw, that is the first one.

        Raises:
            InvalidInput: The memory is not one of this policy.

        Example:
            >>> from learners import Policy
            >>> Policy.from_function(lambda state: state % 2).action(None, 7)
            1
        """

    @abstractmethod
    def next_memory(self, memory: Any, state: Any, letter: Any) -> Any:
        """Update the memory after a step.

        Args:
            memory: The memory before the step.
            state: The state before the step.
            letter: The step's label.

        Returns:
            The memory after the step.

        Raises:
            InvalidInput: The letter is not in the objective's alphabet.

        Example:
            >>> from learners import Policy
            >>> total = lambda memory, state, letter: memory + letter
            >>> policy = Policy.from_function(min, initial_memory=0, next_memory=total)
            >>> policy.next_memory(2, "s", 3)
            5
        """

    def rows(self) -> PolicyRows:
        """List the action at every state and memory. ``Result.rows`` also has bounds.

        Returns:
            Named tuples ``(state, memory, action, lower, upper)``, whose bounds are None.

        Raises:
            InvalidInput: The policy is made of code.

        Example:
            >>> mdp = learners.MDP({0: {"go": [(1, 0, 1)]}}, start=0, label=lambda t: t.reward)
            >>> result = learners.plan(objectives.discounted_reward(gamma=0.5), mdp, epsilon=0.01)
            >>> result.policy.rows()[0]
            PolicyRow(state=0, memory=0, action='go', lower=None, upper=None)
        """
        require_table(self)
        return rows_of(self, remark="For bounds, see the rows of its result.")

    def _repr_html_(self) -> str | None:
        return self.rows()._repr_html_() if isinstance(self, _TABLE_POLICIES) else None

    def save(self, path: FilePath) -> None:
        """Write the policy to a file, which is replaced whole or not at all.

        Args:
            path: The file.

        Raises:
            InvalidInput: The policy is made of code, a state cannot be stored, or the file
                cannot be written.

        Example:
            >>> import pathlib, tempfile, learners, objectives
            >>> mdp = learners.MDP({0: {"go": [(1, 0, 1)]}}, start=0, label=lambda t: t.reward)
            >>> result = learners.plan(objectives.discounted_reward(gamma=0.5), mdp, epsilon=0.01)
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     result.policy.save(pathlib.Path(folder, "policy.json"))
        """
        raise InvalidInput(
            f"A {type(self).__name__} cannot be saved, since a file holds no code. Only a policy "
            "from plan, learn or load can: give your class a save method of its own."
        )

    @staticmethod
    def load(path: FilePath, *, max_bytes: int = MAX_BYTES, classes: Iterable[type] = ()) -> Policy:
        """Read a policy that ``save`` wrote. It needs neither the objective nor the environment.

        Args:
            path: The file.
            max_bytes: A larger file is refused unread.
            classes: Your dataclasses, enums and named tuples. Without its class, such a value
                comes back as an equal stand-in, which has its fields but no methods.

        Returns:
            The policy.

        Raises:
            InvalidInput: The file is missing, damaged, too large, or of a newer version.

        Example:
            >>> import pathlib, tempfile, learners, objectives
            >>> mdp = learners.MDP({0: {"go": [(1, 0, 1)]}}, start=0, label=lambda t: t.reward)
            >>> result = learners.plan(objectives.discounted_reward(gamma=0.5), mdp, epsilon=0.01)
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     result.policy.save(path := pathlib.Path(folder, "policy.json"))
            ...     learners.Policy.load(path)
            <Policy over 1 state, with 2 memories>
        """
        with using_classes(classes):
            table = read_policy(path, max_bytes)
        if isinstance(table, MixtureTable):
            return MixturePolicy(table)
        return AutomatonPolicy(table) if isinstance(table, AutomatonTable) else HistoryPolicy(table)

    @staticmethod
    def from_function(
        act: Callable[..., Any],
        *,
        initial_memory: Any = None,
        next_memory: Callable[[Any, Any, Any], Any] | None = None,
    ) -> Policy:
        """Make a policy of a function that was written or trained elsewhere.

        Args:
            act: ``act(state)``, or ``act(memory, state)`` if there is a ``next_memory``.
            initial_memory: The memory at the start of an episode.
            next_memory: ``next_memory(memory, state, letter)``, given the state before the step.

        Returns:
            The policy, for ``evaluate`` and ``satisfaction``.

        Raises:
            InvalidInput: An argument is no function, or ``initial_memory`` is given alone.

        Example:
            >>> from learners import Policy
            >>> Policy.from_function(abs)
            <Policy from abs>
        """
        return FunctionPolicy(act, initial_memory, next_memory)


class AutomatonPolicy(Policy):
    """Remembers the state of the objective's automaton. Any jumps are taken before it acts."""

    initial_memory = Automaton.start

    def __init__(self, table: AutomatonTable) -> None:
        self.table = table

    def action(self, memory: int, state: Any) -> Any:
        state = _as_state(state)
        _, pair = self._decide(memory, state)
        return self.table.default(state) if pair is None else self.table.states.actions[pair]

    def next_memory(self, memory: int, state: Any, letter: Any) -> int:
        memory, _ = self._decide(memory, freeze(state))
        # Where a reward lies between two levels, both lead to the same memory.
        position = self.table.alphabet.neighbours(freeze(letter)).below
        return int(self.table.targets[memory][position])

    def save(self, path: FilePath) -> None:
        write_automaton_policy(path, self.table)

    def _decide(self, memory: int, state: Hashable) -> tuple[int, int | None]:
        """The memory after its jumps, and the pair that it then takes, if it has an entry."""
        table = self.table
        if memory not in range(len(table.targets)):
            raise _no_memory(memory)
        memory = int(memory)
        number = table.states.numbers.get(state)
        if number is None or number >= table.choice.shape[1] or number in table.states.tails:
            return memory, None
        while (choice := int(table.choice[memory, number])) < 0:
            memory = table.jump_targets[~choice]
        return memory, table.states.first_pair[number] + choice

    def __repr__(self) -> str:
        memories, states = self.table.choice.shape
        return f"<Policy over {counted(states, 'state')}, with {counted(memories, 'memory')}>"


class MixturePolicy(Policy):
    """Draws one of its parts for each episode. Its memory is that part's number and memory."""

    def __init__(self, table: MixtureTable) -> None:
        self.table = table
        self._parts = [AutomatonPolicy(part) for part in table.parts]
        denominator = math.lcm(*(int(weight.denominator) for weight in table.weights))
        self._ends = list(accumulate(int(weight * denominator) for weight in table.weights))

    @cached_property
    def mixture(self) -> tuple[tuple[mpq, Policy], ...]:
        return tuple(zip(self.table.weights, self._parts, strict=True))

    @property
    def initial_memory(self) -> tuple[int, int]:
        return self.drawn_memory(random)

    def drawn_memory(self, generator: Any) -> tuple[int, int]:
        ticket = generator.randrange(self._ends[-1])
        return sum(end <= ticket for end in self._ends), Automaton.start

    def action(self, memory: tuple[int, int], state: Any) -> Any:
        return self._part(memory).action(memory[1], state)

    def next_memory(self, memory: tuple[int, int], state: Any, letter: Any) -> tuple[int, int]:
        following = self._part(memory).next_memory(memory[1], state, letter)
        return memory[0], following

    def save(self, path: FilePath) -> None:
        write_mixture_policy(path, self.table)

    def _part(self, memory: Any) -> AutomatonPolicy:
        if not (type(memory) is tuple and len(memory) == 2 and memory[0] in range(len(self._ends))):
            raise _no_memory(memory)
        return self._parts[int(memory[0])]

    def __repr__(self) -> str:
        chances = ", ".join(decimal_text(weight, digits=4) for weight in self.table.weights)
        return f"<Policy that draws one of {len(self._parts)} for each episode: {chances}>"


def mixture_of(weights: Sequence[mpq], parts: Sequence[Any]) -> Policy:
    """The parts are AutomatonPolicies. One alone is itself."""
    if len(parts) == 1:
        return parts[0]
    return MixturePolicy(MixtureTable(weights, [part.table for part in parts]))


def first_memories(policy: Policy) -> list[tuple[mpq, Any]]:
    """Each that ``initial_memory`` may be, after its probability."""
    if isinstance(policy, MixturePolicy):
        return [(weight, (k, Automaton.start)) for k, weight in enumerate(policy.table.weights)]
    return [(ONE, policy.initial_memory)]


def first_memory(policy: Policy, generator: random.Random) -> Any:
    """``initial_memory``, with any draw made by ``generator``."""
    if isinstance(policy, MixturePolicy):
        return policy.drawn_memory(generator)
    return policy.initial_memory


class HistoryPolicy(Policy):
    """Remembers the first steps in full, as the paper's policies do."""

    initial_memory: Past = ()

    def __init__(self, table: HistoryTable) -> None:
        self.table = table

    def action(self, memory: Past, state: Any) -> Any:
        state = _as_state(state)
        if (memory, state) in self.table.actions:
            return self.table.actions[memory, state]
        return self.table.default(state)

    def next_memory(self, memory: Past, state: Any, letter: Any) -> Past:
        step = freeze(state), self.table.alphabet.canonical(freeze(letter))
        return (*memory, step)[: self.table.horizon]

    def save(self, path: FilePath) -> None:
        write_history_policy(path, self.table)

    def __repr__(self) -> str:
        return f"<Policy over {counted(len(self.table.actions), 'history')}>"


class FunctionPolicy(Policy):
    """Calls the user's functions, with each state just as it was given."""

    def __init__(
        self,
        act: Callable[..., Any],
        initial_memory: Any,
        next_memory: Callable[[Any, Any, Any], Any] | None,
    ) -> None:
        if not callable(act):
            raise InvalidInput(f"{brief(act)} is not a function. Give one from state to action.")
        if next_memory is not None and not callable(next_memory):
            raise InvalidInput(
                f"next_memory={brief(next_memory)} is not a function. Give one of the memory, the "
                "state and the letter."
            )
        if next_memory is None and initial_memory is not None:
            raise InvalidInput(
                "initial_memory= has no effect without next_memory=. Give both, or neither."
            )
        self.initial_memory = initial_memory
        self._act = act
        self._next_memory = next_memory
        self.has_memory = next_memory is not None

    def action(self, memory: Any, state: Any) -> Any:
        try:
            return self._act(state) if self._next_memory is None else self._act(memory, state)
        except Exception as error:
            raise raised("The policy's function", error, f"in state {brief(state)}") from error

    def next_memory(self, memory: Any, state: Any, letter: Any) -> Any:
        if self._next_memory is None:
            return memory
        try:
            return self._next_memory(memory, state, letter)
        except Exception as error:
            where = f"on memory {brief(memory)}, state {brief(state)} and letter {brief(letter)}"
            raise raised("next_memory=", error, where) from error

    def save(self, path: FilePath) -> None:
        raise InvalidInput(
            "A policy made from a function cannot be saved, since a file holds no code. Keep the "
            "function's source, and call Policy.from_function again."
        )

    def __repr__(self) -> str:
        return f"<Policy from {getattr(self._act, '__name__', type(self._act).__name__)}>"


_TABLE_POLICIES = AutomatonPolicy, HistoryPolicy, MixturePolicy


def require_table(policy: Policy) -> PolicyTable:
    if not isinstance(policy, _TABLE_POLICIES):
        raise InvalidInput(
            f"{brief(policy)} is made of code, so its states and memories cannot be listed. Call "
            "its action(memory, state) on those that matter to you."
        )
    return policy.table


def propositions_of(policy: Policy) -> frozenset[str] | None:
    """The names that a policy looks for in a letter, where that is known."""
    if isinstance(policy, MixturePolicy):
        return policy.table.parts[0].alphabet.propositions
    if isinstance(policy, AutomatonPolicy | HistoryPolicy):
        return policy.table.alphabet.propositions
    return frozenset() if is_transparent(policy) else None


def is_transparent(policy: Policy) -> bool:
    """Whether its memory is a table's, or it has none."""
    if isinstance(policy, FunctionPolicy):
        return not policy.has_memory
    return isinstance(policy, AutomatonPolicy | MixturePolicy)


def never_saw(policy: Policy, state: Any) -> bool:
    if isinstance(policy, MixturePolicy):
        return freeze(state) not in policy.table.parts[0].states.numbers
    return isinstance(policy, AutomatonPolicy) and freeze(state) not in policy.table.states.numbers


def _no_memory(memory: Any) -> InvalidInput:
    return InvalidInput(
        f"{brief(memory)} is no memory of this policy. Give the memory first, from "
        "initial_memory or next_memory, and then the state."
    )


def _as_state(state: Any) -> Any:
    if type(state) is tuple and len(state) == 2 and type(state[1]) is dict:
        raise InvalidInput(
            f"{brief(state)} looks like all that reset() returns. Give only the state."
        )
    return freeze(state)
