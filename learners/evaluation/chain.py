"""The Markov chain of a policy in an MDP."""

from collections.abc import Hashable
from typing import Any, Generic, NamedTuple, TypeVar

from gmpy2 import mpq

from learners.environments.chart import RESET, freeze
from learners.environments.mdp import MDP
from learners.evaluation.acting import act, remember, strangeness
from learners.product.notes import TAIL_ASSUMPTION
from learners.results.policy import Policy
from type2 import AssumptionViolated, InvalidInput, ProgramError
from type2.budget import Budget
from type2.errors import brief
from type2.rationals import ONE

Key = TypeVar("Key", bound=Hashable)

_LEAST_REPEATS = 500  # Calls in all, so that a small chain shows a policy's coin too.


class Numbering(Generic[Key]):
    """Numbers keys as they come. A loop over ``keys`` also meets those that it adds."""

    def __init__(self) -> None:
        self.keys: list[Key] = []
        self.numbers: dict[Key, int] = {}

    def __call__(self, key: Key) -> int:
        number = self.numbers.setdefault(key, len(self.keys))
        if number == len(self.keys):
            self.keys.append(key)
        return number


class Step(NamedTuple):
    probability: mpq
    letter: Hashable
    node: int


class Chain:
    """Its nodes number (state, memory), and are expanded on demand. A final state loops."""

    def __init__(self, policy: Policy, mdp: MDP, budget: Budget) -> None:
        self._policy, self._mdp, self._layout = policy, mdp, mdp.layout
        self._nodes = Numbering[tuple[int, Hashable]]()
        self._steps: dict[int, list[Step]] = {}
        self.notes: tuple[str, ...] = ()
        budget.task = "following the policy through the MDP"
        budget.remedy = (
            "Check that the policy's memory takes finitely many values; rollouts on a Simulator "
            "need no such limit"
        )
        self.starts = [
            (mdp.probabilities[k], self._node(mdp.next_states[k], policy.initial_memory))
            for k in range(mdp.first_outcome[RESET + 1])
        ]

    def state(self, node: int) -> int:
        return self._nodes.keys[node][0]

    def steps(self, node: int) -> list[Step]:
        if node not in self._steps:
            self._steps[node] = self._expand(node)
        return self._steps[node]

    def require_deterministic(self) -> None:
        """Ask everything again, last first, which also shows up a memory kept on the side."""
        for _ in range(1 + _LEAST_REPEATS // (1 + len(self._steps))):
            for node, steps in reversed(self._steps.items()):
                if self._expand(node) != steps:
                    raise AssumptionViolated(
                        f"Asked again in state {brief(self._layout.states[self.state(node)])}, "
                        "the policy gave another action or memory. On an MDP it must be a function "
                        "of its memory and the state: make it one, or evaluate it on a Simulator."
                    )

    @property
    def assumptions(self) -> tuple[str, ...]:
        rescaled = "Float probabilities that nearly summed to 1 were divided by their sum."
        return (
            "The MDP's table is the environment.",
            "The policy's action and next memory depend only on what it is given.",
            *[rescaled] * self._mdp.rescaled,
            *[TAIL_ASSUMPTION] * bool(self._layout.tails),
        )

    def _node(self, state: int, memory: Any) -> int:
        try:
            return self._nodes((state, None if state in self._layout.tails else memory))
        except TypeError:
            raise ProgramError(
                f"The policy's memory {brief(memory)} is not hashable. Use a number or a tuple."
            ) from None

    def _expand(self, node: int) -> list[Step]:
        mdp, (number, memory) = self._mdp, self._nodes.keys[node]
        if number in self._layout.tails:
            return [Step(ONE, self._layout.tails[number], node)]
        state = self._layout.states[number]
        pair = self._pair(number, act(self._policy, memory, state))
        self.notes = self.notes or strangeness(self._policy, state)
        steps = []
        for k in range(mdp.first_outcome[pair], mdp.first_outcome[pair + 1]):
            after = remember(self._policy, memory, state, mdp.letters[k])
            following = self._node(mdp.next_states[k], after)
            steps.append(Step(mdp.probabilities[k], mdp.letters[k], following))
        return steps

    def _pair(self, state: int, action: Any) -> int:
        pairs, action = self._layout.pairs(state), freeze(action)
        actions = self._layout.actions[pairs.start : pairs.stop]
        try:
            return pairs[actions.index(action)]
        except ValueError:
            raise InvalidInput(
                f"The policy takes the action {brief(action)} in state "
                f"{brief(self._layout.states[state])}, which has only {brief(actions)}. "
                "Give a policy for this environment."
            ) from None


def letters_of(mdp: MDP) -> set[Hashable]:
    """All that the label gives, whatever the policy."""
    return {*mdp.letters[mdp.first_outcome[RESET + 1] :], *mdp.layout.tails.values()}
