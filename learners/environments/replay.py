"""Bounds count every step as a fresh draw, so random numbers that come twice are refused."""

import os
import platform
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from learners.environments.environment import Environment, require_environment, require_length
from learners.environments.generators import Generators
from type2 import AssumptionViolated
from type2.errors import discrediting, excerpt, raised

Drawn = dict[int, tuple[str, Hashable]]  # By position: the generator's name, and its identity.

_ALL_WATCHED = 16  # Reading a position costs several steps, so later resets are watched ever less.
_LOOKAHEAD = 2**16  # Words, within which a new run must not come upon an earlier run's draws.
_KEPT_POSITIONS = 64  # Of each run, for later runs.
_in_use: dict[int, object] = {}


class ReplayGuard:
    """Resets a black box, and notes the positions from which its generators were drawn.

    ``earlier`` are those of earlier runs. To come to any of them again is an error.
    """

    def __init__(self, env: Environment, earlier: Iterable[int] = ()) -> None:
        self._env = env
        self._generators = Generators(env)
        self._earlier = dict.fromkeys(earlier)
        self.drawn: Drawn = {}
        self._watched: dict[str, tuple[Any, int]] = {}  # By name: the generator, and its position.
        self._looked_ahead: set[str] = set()
        self._resets = 0
        self._next_watched = 1

    def for_later_runs(self) -> tuple[int, ...]:
        positions = list(self.drawn)
        return *self._earlier, *positions[:: 1 + len(positions) // _KEPT_POSITIONS]

    def reset(self, seed: int | None) -> tuple[Any, Any]:
        self._resets += 1
        if self._watched:
            self._note_draws()
        try:
            answer: tuple[Any, Any] = self._env.reset(seed=seed)
        except Exception as error:
            raise raised("The environment's reset", error, "at the start") from error
        require_length("reset", answer, 2)
        if self._resets == 1:  # It may have put an attribute in the place of a method.
            require_environment(self._env)
        if self._watched and seed is None:  # The start may be random too.
            self._note_draws()
        self._watched = {}
        if self._resets == self._next_watched:
            self._next_watched += 1 + self._resets // _ALL_WATCHED
            if self._resets in (1, 2, _ALL_WATCHED):  # Some generators are made at first use.
                self._generators.search()
            self._watch()
        return answer

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Around a stretch of steps. Draws between stretches, as by a callback, are not noted."""
        if self._resets:
            self._watch()
        yield
        self._note_draws()
        self._watched = {}

    def merge(self, batches: Iterable[Drawn]) -> None:
        """Add what workers drew side by side. Threads may have shared a generator, harmlessly."""
        together: Drawn = {}
        for batch in batches:
            for position, (name, identity) in batch.items():
                self._require_fresh(name, position)
                if together.setdefault(position, (name, identity))[1] != identity:
                    raise _replayed(name, "for two workers")
        self.drawn |= together

    def _watch(self) -> None:
        for name, generator in self._generators.current().items():
            self._watched[name] = generator, int(self._generators.positions(name, generator)[0])

    def _note_draws(self) -> None:
        """Only a generator that moves counts: an idle one may stand anywhere."""
        for name, (generator, position) in list(self._watched.items()):
            if self._generators.positions(name, generator)[0] == position:
                continue
            del self._watched[name]
            self._require_fresh(name, position)
            self.drawn[position] = name, (platform.node(), os.getpid(), id(generator))
            if self._earlier and name not in self._looked_ahead:
                self._look_ahead(name, generator)

    def _require_fresh(self, name: str, position: int) -> None:
        if position in self.drawn:
            raise _replayed(name, "in two episodes")
        if position in self._earlier:
            raise _replayed(name, "in an earlier run of this experience")

    def _look_ahead(self, name: str, generator: Any) -> None:
        self._looked_ahead.add(name)
        coming = self._generators.positions(name, generator, _LOOKAHEAD)
        for position in self._earlier.keys() & coming.tolist():
            self._require_fresh(name, position)


def _replayed(name: str, where: str) -> AssumptionViolated:
    return discrediting(
        f"The environment's generator {excerpt(name)} gives the same numbers {where}, so steps "
        "would be replayed and no bound would hold. Give it no fixed seed: not in the script, the "
        "constructor, reset or a wrapper. Seed it only with the seed that reset is given, as "
        "Gymnasium does for self.np_random, and make runs repeatable with seed=."
    )


def innermost(env: Environment) -> Any:
    return getattr(env.underlying, "unwrapped", env.underlying)


@contextmanager
def exclusive_use(env: Environment) -> Iterator[None]:
    """Two runs in one black box would reseed it, and move it, under each other."""
    key = id(innermost(env))
    claim = object()
    if _in_use.setdefault(key, claim) is not claim:
        raise AssumptionViolated(
            "Another run is taking steps in the same environment, so each would replay and "
            "miscount the other's. Give each thread, worker and callback an environment of its own."
        )
    try:
        yield
    finally:
        del _in_use[key]
