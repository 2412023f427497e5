"""An MDP as a black box, for rollouts that check an exact value."""

from bisect import bisect_right
from itertools import accumulate
from typing import Any

import gymnasium

from learners.environments.chart import RESET, freeze
from learners.environments.mdp import MDP
from learners.environments.simulator import Simulator


def as_simulator(mdp: MDP) -> Simulator:
    return Simulator(
        _Sampled(mdp),
        lambda step: step.info["tail" if step.action is None else "letter"],
        state=lambda state: state,
        states=mdp.state_count,
    )


class _Sampled(gymnasium.Env[Any, Any]):
    def __init__(self, mdp: MDP) -> None:
        self._mdp, self._layout, self._state = mdp, mdp.layout, 0
        self.action_space = self.observation_space = gymnasium.Space()

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._draw(RESET)
        return self._layout.states[self._state], {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        layout, pairs = self._layout, self._layout.pairs(self._state)
        outcome = self._draw(layout.actions.index(freeze(action), pairs.start, pairs.stop))
        info = {"letter": self._mdp.letters[outcome], "tail": layout.tails.get(self._state)}
        return layout.states[self._state], 0, self._state in layout.tails, False, info

    def _draw(self, pair: int) -> int:
        first, last = self._mdp.first_outcome[pair : pair + 2]
        cumulative = list(accumulate(self._mdp.probabilities[first:last]))
        outcome = first + bisect_right(cumulative, self.np_random.random())
        self._state = self._mdp.next_states[outcome]
        return outcome
