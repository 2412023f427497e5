"""The empirical model: each outcome has the frequency with which it was seen."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

from gmpy2 import mpq

from learners.arrays import Ints, ints
from learners.environments.environment import Environment
from learners.environments.index import RESET, StateIndex, Transition, equal, freeze
from learners.environments.model_source import ModelSource
from type2 import InvalidInput
from type2.errors import counted
from type2.graphs import Numbering
from type2.rationals import ONE, ZERO, named
from type2.streams import spell_letter


def recorded_letter(step: Transition) -> Hashable:
    """The label of an empirical model. Steps that differ only in their letter are told by it."""
    has_ended = step.terminated and equal(step.state, step.next_state)
    return step.info["tail" if has_ended else "letter"]


class CountSource(ModelSource):
    """A state has the actions that were tried. With none, it stays put and gives ``filler``."""

    def __init__(self, index: StateIndex, counts: Sequence[int], filler: Hashable) -> None:
        super().__init__()
        self._index = index
        self._counts = counts
        self._outcomes = list(index.outcomes)
        self._seen: dict[int, list[int]] = defaultdict(list)  # The outcomes of each pair.
        for number, count in enumerate(counts):
            if count:
                self._seen[self._outcomes[number].pair].append(number)
        if RESET not in self._seen:
            raise InvalidInput("The experience has no episode, so there is no model. Take steps.")
        self._filler = self._idle_letter() if filler is None else filler

    def read(self, env: Environment) -> None:
        index = self._index
        self._add_pair(RESET)
        untried = 0
        stuck = 0
        for own, state in enumerate(self.layout.states):  # It grows as states are reached.
            pairs = index.pairs(index.numbers[state])
            tried = [pair for pair in pairs if pair in self._seen]
            untried += len(pairs) - len(tried)
            for pair in tried:
                self._add_pair(pair)
            if pairs and not tried:
                stuck += 1
                self._add_outcome(ONE, own, self._filler, 0)
                self.first_outcome.append(len(self.letters))
        env.notes = (self._note(untried, stuck),)

    def actions(self, state: Hashable) -> Sequence[Any]:
        index = self._index
        pairs = index.pairs(index.numbers[state]) if state in index.numbers else range(0)
        tried = [pair for pair in pairs if pair in self._seen]
        return tuple(index.actions[pair] for pair in tried or pairs[:1])

    def listed_states(self) -> list[Hashable]:
        return [state for k, state in enumerate(self._index.states) if k not in self._index.tails]

    def info(self, outcome: int) -> dict[str, Any]:
        tails = self.layout.tails
        target = self.next_states[outcome]
        tail = {"tail": tails[target]} if target in tails else {}
        return {"letter": self.letters[outcome], **tail}

    def own_rewards(self) -> tuple[list[mpq], Ints]:
        rewards = self.rewards[len(self.outcomes(RESET)) :]
        if any(reward is None for reward in rewards):
            raise InvalidInput(
                "The experience did not keep the environment's rewards. Give reward= a function "
                "of the letter."
            )
        exact = [named("The environment's reward", freeze(reward)) for reward in rewards]
        distinct = Numbering[mpq]()
        positions = ints(map(distinct, [ZERO] * len(self.outcomes(RESET)) + exact))
        return distinct.nodes, positions

    def _add_pair(self, pair: int) -> None:
        index = self._index
        total = sum(self._counts[number] for number in self._seen[pair])
        for number in self._seen[pair]:
            _, target, letter = self._outcomes[number]
            if target in index.tails:
                own = self.layout.final_state(index.states[target], index.tails[target])
            else:
                own = self.layout.live_state(index.states[target], self.actions)
            example = index.examples[number]
            reward = None if example is None else example.reward
            self._add_outcome(mpq(self._counts[number], total), own, letter, reward)
        self.first_outcome.append(len(self.letters))

    def _add_outcome(self, probability: mpq, target: int, letter: Hashable, reward: Any) -> None:
        self.probabilities.append(probability)
        self.next_states.append(target)
        self.letters.append(letter)
        self.rewards.append(reward)

    def _idle_letter(self) -> Hashable:
        """One that any objective for this label can read."""
        steps = (numbers for pair, numbers in self._seen.items() if pair != RESET)
        letters = [self._outcomes[number].letter for numbers in steps for number in numbers]
        if not letters:
            raise InvalidInput("The experience has no step, so there is no model. Take some.")
        if isinstance(letters[0], frozenset):
            return frozenset()
        return 0 if 0 in letters else letters[0]

    def _note(self, untried: int, stuck: int) -> str:
        steps = sum(self._counts) - sum(self._counts[number] for number in self._seen[RESET])
        note = (
            f"This model is the frequencies of {counted(steps, 'step')}, so bounds on it certify "
            "nothing about the environment."
        )
        if untried:
            note += f" Never tried: {counted(untried, 'pair')} of a state and an action."
        if stuck:
            note += (
                f" In {counted(stuck, 'state')} no action was, and there the model stays for ever "
                f"on the letter {spell_letter(self._filler)}: to_mdp(untried=) can name another."
            )
        return note
