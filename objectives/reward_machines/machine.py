"""Simple reward machines as recurrences."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from typing import Any

from gmpy2 import mpq

from objectives.logic.diagrams import FALSE, Diagrams
from objectives.logic.letters import letters_of_guards
from objectives.reward_machines.guards import Guard
from type2 import InvalidInput
from type2.alphabets import Alphabet
from type2.errors import brief
from type2.machines.recurrence import Recurrence
from type2.rationals import ZERO, discount_factor, named


class GuardedEdges:
    """Guarded edges. ``read_reward`` checks what an edge pays, and gives it as it is to be kept."""

    def __init__(
        self,
        edges: Iterable[Any],
        start: Hashable,
        terminal: Any,
        read_reward: Callable[[Any], Any],
    ) -> None:
        if isinstance(terminal, str) or not isinstance(terminal, Iterable):
            raise InvalidInput(f"terminal is one state. Give a list: [{brief(terminal)}].")
        if isinstance(edges, str) or not isinstance(edges, Iterable):
            raise InvalidInput(
                f"{brief(edges)} is not a list of edges. Give [(from, to, guard, reward), ...], or "
                "read a file with load_reward_machine."
            )
        ended = set(map(_hashable, terminal))
        self._outgoing: dict[Hashable, list[tuple[Guard, Hashable, Any]]] = {}
        for source, target, guard, written in map(_checked, edges):
            reward = read_reward(written)
            if source not in ended:
                self._outgoing.setdefault(source, []).append((guard, target, reward))
        live = [edge for edges in self._outgoing.values() for edge in edges]
        self.rewards = [reward for _, _, reward in live]
        self.names = sorted({name for guard, _, _ in live for name in guard.names})
        targets = {target for _, target, _ in live}
        spelt = {str(target): target for target in targets - ended}
        for state in (state for state in ended - targets if str(state) in spelt):
            raise InvalidInput(
                f"terminal has {brief(state)}, but the edges have {brief(spelt[str(state)])}. "
                "Write the state the same way in both."
            )
        if start not in [*self._outgoing, *ended]:
            raise InvalidInput(
                f"No edge leaves the initial state {brief(start)}. Add one, or start elsewhere."
            )

    def alphabet(self) -> Alphabet:
        """Sets of names are alike if, from each state, they take the same edge."""

        def taken(diagrams: Diagrams) -> Iterator[int]:
            for edges in self._outgoing.values():
                earlier = FALSE
                for guard, _, _ in edges:
                    holds = guard.diagram(diagrams, self.names)
                    yield diagrams.both(holds, diagrams.negation(earlier))
                    earlier = diagrams.either(earlier, holds)

        return letters_of_guards(self.names, taken)

    def is_live(self, state: Hashable) -> bool:
        return state in self._outgoing

    def follow(self, state: Hashable, letter: frozenset[str]) -> tuple[Hashable, Any]:
        """The target and the reward of the first edge whose guard holds, or None for both."""
        for guard, target, reward in self._outgoing.get(state, ()):
            if guard.holds(letter):
                return target, reward
        return None, None


class RewardMachine(Recurrence):
    """The discounted sum of the rewards on a machine's edges (Definition 4).

    On each letter the first edge whose guard holds is taken. Nothing more is earned once no guard
    holds: falling off pays 0.

    Args:
        edges: Each is ``(from, to, guard, reward)``. A guard joins names, ``True`` and ``False``
            with ``!``, ``&`` and ``|``.
        start: The initial state.
        terminal: The states in which nothing more is earned.
        gamma: The discount, in [0, 1).

    Raises:
        InvalidInput: If an edge is malformed, or ``gamma`` is out of range.

    Example:
        >>> edges = [(0, 1, "goal", 1), (0, 0, "True", 0)]
        >>> f = objectives.RewardMachine(edges, start=0, terminal=[1], gamma=0.9)
        >>> print(f(type2.Stream.lasso([[]], ["goal"])).digits(3))
        0.900
    """

    def __init__(
        self,
        edges: Iterable[tuple[Hashable, Hashable, str, Any]],
        *,
        start: Hashable,
        terminal: Iterable[Hashable] = (),
        gamma: Any,
    ) -> None:
        self.gamma = discount_factor("gamma", gamma)
        self.start = start
        self._transitions = transitions = GuardedEdges(
            edges, start, terminal, partial(named, "reward")
        )
        self.max_reward = max(map(abs, transitions.rewards), default=ZERO)

        def reward_machine(state: Hashable, letter: frozenset[str]) -> Any:
            target, reward = self.transition(state, letter)
            return reward, self.gamma if transitions.is_live(target) else 0, target

        super().__init__(reward_machine, transitions.alphabet(), start)
        self.remake = lambda letters: Recurrence(reward_machine, letters, start)

    def transition(self, state: Hashable, letter: Any) -> tuple[Hashable, mpq]:
        """One step of the machine.

        Args:
            state: One of its states.
            letter: The names that hold.

        Returns:
            The next state and the reward. The state after falling off is None.

        Raises:
            InvalidInput: If the state is not hashable, or the letter is not made of names.

        Example:
            >>> print(*objectives.fire_and_goal(gamma=0.9).transition("u1", {"goal"}))
            u2 1
        """
        target, reward = self._transitions.follow(_hashable(state), self.alphabet.canonical(letter))
        return target, ZERO if reward is None else reward


def _hashable(state: Any) -> Hashable:
    try:
        hash(state)
    except TypeError:
        raise InvalidInput(f"The state {brief(state)} is not hashable. Use a tuple.") from None
    return state


def _checked(edge: Any) -> tuple[Hashable, Hashable, Guard, Any]:
    try:
        source, target, guard, reward = edge
        hash((source, target))
    except (TypeError, ValueError):
        source = None
    if source is None:
        raise InvalidInput(
            f"{brief(edge)} is not an edge. Give (from, to, guard, reward), with states that are "
            "hashable and not None."
        )
    return source, target, Guard(guard), reward


def fire_and_goal(*, gamma: Any) -> RewardMachine:
    """The machine of Figure 1: it pays 1 on reaching ``goal`` without having touched ``fire``.

    Args:
        gamma: The discount, in [0, 1).

    Returns:
        A RewardMachine.

    Raises:
        InvalidInput: If ``gamma`` is out of range.

    Example:
        >>> f = objectives.fire_and_goal(gamma=0.9)
        >>> print(f(type2.Stream.lasso([[]], ["goal"])).digits(3))
        0.900
    """
    edges = [("u1", "u3", "fire", 0), ("u1", "u2", "goal", 1), ("u1", "u1", "True", 0)]
    return RewardMachine(edges, start="u1", terminal=["u2", "u3"], gamma=gamma)
