"""A policy that the user wrote, or trained elsewhere."""

from collections.abc import Callable
from typing import Any

from learners.results.document import FilePath
from learners.results.policy import Policy
from type2 import InvalidInput
from type2.errors import brief, raised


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
        self._act, self._next_memory = act, next_memory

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
