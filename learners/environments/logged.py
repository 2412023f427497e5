"""What is kept of steps that were recorded elsewhere, and what bounds from them assume."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from learners.environments.index import RESET, StateIndex

CANNOT_BE_STEPPED = (
    "A Log cannot be stepped. Give it to learners.learn or learners.evaluate; or to go on in the "
    "real environment, give that to learn with experience=log."
)
IN_ORDER = (
    "The log's rows are in the order of time; or else neither their order nor its actions depended "
    "on how other episodes turned out."
)
LOG_ASSUMPTIONS = (
    "Whatever chose the log's actions knew no more of a step's outcome than its state shows. It "
    "may have been random, and have changed at any time.",
    "Each episode of the log is there from its start. No step or episode was left out, repeated "
    "or cut off for how it turned out.",
    "Neither the log nor its label was picked from several for what its counts show.",
)


@dataclass(frozen=True)
class LoggedSteps:
    """The outcomes of ``index`` are in the order in which the log first shows them."""

    index: StateIndex
    counts: tuple[int, ...]  # By outcome.
    # Further steps, each like the outcome with that number but for a letter that is a float.
    reals: tuple[tuple[int, NDArray[np.floating]], ...]
    episodes: tuple[int, ...]  # The outcomes of the first steps, with NEW_EPISODE at each start.
    actions_found: int | None  # How many the log shows, unless the user has listed them.

    @property
    def steps(self) -> int:
        outcomes = zip(self.index.outcomes, self.counts, strict=True)
        counted = sum(count for outcome, count in outcomes if outcome.pair != RESET)
        return counted + sum(len(letters) for _, letters in self.reals)

    @property
    def starts(self) -> int:
        outcomes = zip(self.index.outcomes, self.counts, strict=True)
        return sum(count for outcome, count in outcomes if outcome.pair == RESET)
