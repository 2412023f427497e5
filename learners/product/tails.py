"""What is left of an objective once an episode has ended."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import Any

from gmpy2 import mpq

from learners.environments.letters import tail_letter
from type2 import Automaton
from type2.errors import brief
from type2.graphs import reachable
from type2.streams import spell_letter


def earning_tail(state: Any, letter: Hashable) -> str:
    return (
        f"The tail earns something: after the episode ends in state {brief(state)}, the letter "
        f"{spell_letter(letter)} repeats for ever, and the bounds count it. If that is not meant, "
        "name another with after_end=."
    )


class Tails:
    """The values of the letters that repeat for ever, and a note if one earns something."""

    def __init__(self, automaton: Automaton) -> None:
        self._automaton = automaton
        self._values: dict[Hashable, list[tuple[mpq, mpq]]] = {}
        self._unpaid: dict[Hashable, set[int]] = defaultdict(set)  # Memories, by letter.
        self.notes: tuple[str, ...] = ()

    def values(self, state: Any, letter: Hashable) -> list[tuple[mpq, mpq]]:
        """By memory, encloses the value of ``letter`` for ever, after an end in ``state``."""
        if letter not in self._values:
            tail_letter(state, letter, self._automaton.alphabet)
            self._values[letter] = self._automaton.repeating(letter)
        return self._values[letter]

    def enter(self, state: Any, letter: Hashable, memory: int) -> tuple[mpq, mpq]:
        """The enclosure for an episode that ends with this memory."""
        enclosure = self.values(state, letter)[memory]
        self.note(state, letter, [memory])
        return enclosure

    def note(self, state: Any, letter: Hashable, memories: Iterable[int]) -> None:
        """Make the note, if the tail meets a reward other than the estimate that a cut pays."""
        automaton = self._automaton
        unpaid = self._unpaid[letter]

        def successors(memory: int) -> set[int]:
            edge = automaton.step(memory, letter)
            return {edge.target} - unpaid if edge.discount else set()

        if self.notes or not (starts := set(memories) - unpaid):
            return
        for memory in reachable(starts, successors):
            low, high = automaton.bounds(memory)
            if automaton.step(memory, letter).reward and not (automaton.error and low == high):
                self.notes = (earning_tail(state, letter),)
                return
            unpaid.add(memory)
