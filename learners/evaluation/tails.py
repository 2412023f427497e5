"""What is left of an objective once an episode has ended."""

from collections.abc import Hashable
from typing import Any

from gmpy2 import mpq

from learners.product.notes import tail_pays
from type2 import Automaton, InvalidInput
from type2.errors import brief
from type2.streams import spell_letter


class Tails:
    def __init__(self, automaton: Automaton) -> None:
        self._automaton = automaton
        self._values: dict[Hashable, list[tuple[mpq, mpq]]] = {}
        self._barren: dict[Hashable, set[int]] = {}
        self.notes: tuple[str, ...] = ()

    def __call__(self, state: Any, letter: Hashable, q: int) -> tuple[mpq, mpq]:
        """Encloses the value from ``q`` of ``letter`` for ever, after an end in ``state``."""
        if letter not in self._values:
            try:
                self._values[letter], self._barren[letter] = (
                    self._automaton.repeating(letter),
                    set(),
                )
            except InvalidInput as error:
                raise InvalidInput(
                    f"{error} It is the letter that repeats after the episode ends in state "
                    f"{brief(state)}: after_end= can name another."
                ) from None
        if not self.notes and tail_pays(self._automaton, letter, [q], self._barren[letter]):
            self.notes = (
                f"The tail earns something: after the episode ends in state {brief(state)}, the "
                f"letter {spell_letter(letter)} repeats for ever, and the bounds count it. If that "
                "is not meant, name another with after_end=.",
            )
        return self._values[letter][q]
