"""An explored PRISM model as the columns of an ``MDP``."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from gmpy2 import mpq

from learners.arrays import Ints
from learners.environments.columns import CodedColumn, plain
from learners.environments.environment import Environment
from learners.environments.index import RESET
from learners.environments.model_source import ModelSource
from learners.environments.prism.labels import PrismLabel
from learners.environments.prism.model import PrismModel


class PrismSource(ModelSource):
    def __init__(self, model: PrismModel) -> None:
        super().__init__()
        self._model = model

    def read(self, env: Environment) -> None:
        model = self._model
        space = model.space
        starts = space.starts
        self.layout = model.layout
        self.first_outcome = plain(np.append(0, starts + space.first_outcome))
        self.next_states = plain(np.append(np.arange(starts), space.next_state))
        self.probabilities = space.probabilities.after(mpq(1, starts), starts)
        self.rewards = self._by_outcome(model.rewards)
        self.rescaled = space.rescaled
        self.has_several_starts = starts > 1
        self.is_dtmc = space.is_chain
        if isinstance(env.label, PrismLabel) and env.label.model is model:
            self.letters = self.letters_under(env.label)
        else:
            self.letters = [None] * starts + [env.letter(step) for _, _, step in self.steps()]

    def letters_under(self, label: PrismLabel) -> CodedColumn[Any]:
        return self._by_outcome(label.letters, self.layout.first_pair)

    def actions(self, state: Hashable) -> Sequence[Any]:
        number = self.layout.numbers.get(state)
        return () if number is None else tuple(dict.fromkeys(self.layout.actions_of(number)))

    def listed_states(self) -> list[Hashable]:
        return list(self.layout.states)

    def constant(self, expression: str) -> Any:
        return self._model.constant(expression)

    def own_rewards(self) -> tuple[list[mpq], Ints]:
        return self._exact(self._model.rewards)

    def named_rewards(self, structure: str | int) -> tuple[list[mpq], Ints]:
        return self._exact(self._model.rewards_of(structure))

    def _exact(self, paid: CodedColumn[Any]) -> tuple[list[mpq], Ints]:
        column = self._by_outcome(paid)
        return [mpq(reward or 0) for reward in column.values], column.positions.astype(np.int64)

    def _by_outcome(self, column: CodedColumn[Any], first_pair: Any = None) -> CodedColumn[Any]:
        """From one by pair, or with ``first_pair`` by state. The starts get None."""
        firsts = np.asarray(self.first_outcome)
        firsts = firsts[RESET + 1 :] if first_pair is None else firsts[first_pair]
        return column.repeated(np.diff(firsts)).after(None, firsts[0])
