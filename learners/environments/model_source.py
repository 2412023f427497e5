"""A known model as columns by outcome, whatever it was read from."""

from abc import ABC, abstractmethod
from array import array
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from gmpy2 import mpq

from learners.arrays import Ints
from learners.environments.environment import Environment
from learners.environments.index import StateIndex, Transition
from type2 import InvalidInput
from type2.errors import brief


class ModelSource(ABC):
    """``read`` fills in the columns. They are lists, or for a large model each a CodedColumn."""

    def __init__(self) -> None:
        self.layout = StateIndex()  # It has no outcomes: those are the columns below.
        # Pair p has ``first_outcome[p]`` up to ``first_outcome[p + 1]``.
        self.first_outcome = array("q", [0])
        self.next_states = array("q")
        self.letters: Any = []
        self.probabilities: Any = []
        self.rewards: Any = []
        self.rescaled = False
        self.has_several_starts = False  # Initial states without chances, as PRISM allows.
        self.is_dtmc = False  # Whether it is a PRISM model of that type.

    @abstractmethod
    def read(self, env: Environment) -> None:
        """``env`` gives the letters."""

    @abstractmethod
    def actions(self, state: Hashable) -> Sequence[Any]:
        """Empty for a state that has none, or is unknown."""

    @abstractmethod
    def listed_states(self) -> list[Hashable]: ...

    @abstractmethod
    def own_rewards(self) -> tuple[list[mpq], Ints]:
        """As ``MDP.step_rewards`` gives them."""

    def named_rewards(self, structure: str | int) -> tuple[list[mpq], Ints]:
        raise InvalidInput(
            f"reward={brief(structure)} names a reward structure, which only a model from "
            "MDP.from_prism has. Leave it out, or give a number or a function of the letter."
        )

    def constant(self, expression: str) -> Any:
        raise InvalidInput(
            f"{brief(expression)} needs the constants of a PRISM model, and this MDP is not "
            "from MDP.from_prism. Write a number."
        )

    def info(self, outcome: int) -> dict[str, Any]:
        return {}

    def outcomes(self, pair: int) -> range:
        return range(self.first_outcome[pair], self.first_outcome[pair + 1])

    def steps(self) -> Iterator[tuple[int, int, Transition]]:
        """Each outcome but the starts: its pair, its number, and what a label sees of it."""
        index = self.layout
        for source, state in enumerate(index.states):
            for pair in index.pairs(source):
                for number in self.outcomes(pair):
                    target = self.next_states[number]
                    step = Transition(
                        state=state,
                        action=index.actions[pair],
                        reward=self.rewards[number],
                        next_state=index.states[target],
                        terminated=target in index.tails,
                        info=self.info(number),
                    )
                    yield pair, number, step
