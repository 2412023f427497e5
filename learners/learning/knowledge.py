"""What the user states about an environment, and evidence against it."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from gmpy2 import RoundDown, mpq

from learners.arrays import Floats, Ints, Mask
from learners.environments.index import RESET, StateIndex
from learners.learning.samplers import Sampler
from learners.options import optional_natural
from learners.product.product import Transitions
from learners.statistics.independence import Contingency, dependent_group
from type2 import AssumptionViolated, InvalidInput
from type2.alphabets import Alphabet
from type2.errors import brief, discrediting
from type2.levels import Levels
from type2.rationals import decimal_text, named, to_float

_FALSE_ALARM = math.log(1e9)  # log(1 / its chance), for each outcome.


@dataclass(frozen=True)
class Knowledge:
    """An outcome is a next state with the label's result. Only ``max_starts`` is about resets."""

    max_outcomes: int | None = None
    min_probability: mpq | None = None
    label_by_state: bool = False
    can_be_set: bool = False
    max_starts: int | None = None
    notes: tuple[str, ...] = ()
    structure: bool = False  # Whether that of the environment is used.

    @classmethod
    def stated(
        cls,
        deterministic: Any,
        max_outcomes: Any,
        min_probability: Any,
        label_by_state: Any,
        can_be_set: bool,
        max_starts: Any,
    ) -> Knowledge:
        for name, flag in ("deterministic", deterministic), ("label_by_state", label_by_state):
            if not isinstance(flag, bool | np.bool_):
                raise InvalidInput(f"{name} is {brief(flag)}. Give True or False.")
        most = optional_natural("max_outcomes", max_outcomes, least=1)
        least = None if min_probability is None else named("min_probability", min_probability)
        if least is not None and not 0 < least <= 1:
            raise InvalidInput(f"min_probability is {min_probability}. Give one in (0, 1].")
        starts = optional_natural("max_starts", max_starts, least=1)
        return cls(1 if deterministic else most, least, bool(label_by_state), can_be_set, starts)

    def under(self, alphabet: Alphabet) -> Knowledge:
        """What is still true of the outcomes once real rewards are rounded at random."""
        kept = replace(self, max_outcomes=None, min_probability=None, label_by_state=False)
        if not isinstance(alphabet, Levels) or kept == self:
            return self
        unused = " and ".join(f"{name}=" for name in self.options if name not in kept.options)
        note = (
            f"This run did not use {unused}, since between= rounds each reward at random, which "
            "adds outcomes. If the rewards are few, list them with rewards= to take fewer steps."
        )
        return replace(kept, notes=(note,))

    @property
    def assumptions(self) -> list[str]:
        stated = []
        if self.max_outcomes == 1:
            stated.append("Steps are deterministic: each (state, action) has one outcome.")
        elif self.max_outcomes:
            stated.append(f"Each (state, action) has at most {self.max_outcomes:,} outcomes.")
        if self.min_probability:
            least = decimal_text(self.min_probability, RoundDown)
            stated.append(f"Each outcome of a step has probability 0, or at least {least}.")
        if self.label_by_state:
            stated.append("The label depends on the next state alone.")
        if self.can_be_set:
            stated.append("A step after set_state is drawn as if its state had been reached.")
        if self.max_starts:
            stated.append(f"The number of start states is at most {self.max_starts:,}.")
        if self.structure:
            stated.append(
                "The structure is true, and was not fitted to these steps: each outcome is on its "
                "pair's list, and pairs of one kind draw each position with the same chance. The "
                "label reads nothing but its step."
            )
        return stated

    @property
    def options(self) -> list[str]:
        """Those of ``learn`` that state it."""
        names = {"can_be_set": "set_state"}
        if self.max_outcomes == 1:
            names["max_outcomes"] = "deterministic"
        return [names.get(key, key) for key in self.for_files()]

    def for_files(self) -> dict[str, str]:
        """Experience files hold a digest of this, so its keys and their order are for good."""
        stated = {
            "max_outcomes": self.max_outcomes,
            "min_probability": self.min_probability,
            "label_by_state": self.label_by_state,
            "can_be_set": self.can_be_set,
            "max_starts": self.max_starts,
            "structure": self.structure,
        }
        return {key: str(value) for key, value in stated.items() if value}

    @property
    def most_outcomes(self) -> float:
        by_probability = int(1 / self.min_probability) if self.min_probability else math.inf
        return min(self.max_outcomes or math.inf, by_probability)

    @property
    def may_complete_random_pairs(self) -> bool:
        return 1 < self.most_outcomes < math.inf or (self.max_starts or 1) > 1

    def complete(self, outcomes: Ints, radius: Floats) -> Mask:
        """By pair, whether every outcome was seen. The chance of the rest is below the radius.

        Results of the label that are one letter count once, so a user may count either.
        """
        complete = outcomes >= min(self.most_outcomes, 2**62)
        complete |= radius < to_float(self.min_probability or mpq(0), RoundDown)
        complete[RESET] = int(outcomes[RESET]) >= (self.max_starts or math.inf)
        return complete

    def check_outcomes(self, index: StateIndex, seen: Ints) -> None:
        """Raises if the outcomes with these numbers contradict what was stated."""
        if not self.assumptions:
            return
        outcomes = list(index.outcomes)
        starts = [index.states[outcomes[n].next_state] for n in seen if outcomes[n].pair == RESET]
        if len(starts) > (self.max_starts or math.inf):
            raise AssumptionViolated(
                f"Episodes have begun in {len(starts)} states, {brief(starts)}, which is more "
                f"than max_starts={self.max_starts}. Correct the option, or leave it out."
            )
        steps = [outcomes[number] for number in seen if outcomes[number].pair != RESET]
        for pair, count in Counter(step.pair for step in steps).items():
            if count > self.most_outcomes:
                found = [(index.states[s], letter) for p, s, letter in steps if p == pair]
                raise AssumptionViolated(
                    f"{index.describe(pair)} has had {count} outcomes (next state, letter): "
                    f"{brief(found)}. That is more than deterministic=, max_outcomes= or "
                    "min_probability= allows. Correct the option, or leave it out."
                )
        if not self.label_by_state:
            return
        letters: dict[int, Any] = {}
        for _, state, letter in steps:
            if letters.setdefault(state, letter) != letter:
                raise AssumptionViolated(
                    f"Steps into state {brief(index.states[state])} had the letters "
                    f"{brief(letters[state])} and {brief(letter)}. Leave label_by_state= out."
                )

    def check_probabilities(
        self, index: StateIndex, empirical: Transitions, visits: Floats, radius: Floats
    ) -> None:
        """Raises if an outcome is too rare among its pair's, given the radii of Lemma 2."""
        if self.min_probability is None or self.most_outcomes == 1:
            return
        least = float(self.min_probability)
        shares = empirical.probability
        pairs = np.repeat(np.arange(len(visits)), np.diff(empirical.first_outcome))
        far = _divergence(shares, least) > radius[pairs] + _FALSE_ALARM / visits[pairs]
        for outcome in np.flatnonzero((pairs != RESET) & (shares < least) & far):
            raise AssumptionViolated(
                f"{index.describe(pairs[outcome])} has an outcome whose frequency, "
                f"{shares[outcome]:.2g}, is well below min_probability={least:g}. Lower it."
            )

    def check_set_state(self, sampler: Sampler) -> None:
        """Raises if the outcomes of a pair differ, by whether its state was set or reached."""
        if not self.can_be_set:
            return
        pairs = np.asarray(sampler.outcomes.pair, np.int64)
        counts = np.asarray(sampler.outcomes.counts, np.int64)
        after_set = np.pad(sampler.after_set_state, (0, len(counts) - len(sampler.after_set_state)))
        table = Contingency(
            np.tile(pairs, 2),
            np.repeat([0, 1], len(counts)),
            np.tile(np.arange(len(counts)), 2),
            np.concatenate([after_set, counts - after_set]),
        )
        if (pair := dependent_group(table, tests=1)) is not None:
            raise discrediting(
                f"{sampler.index.describe(pair)} turns out differently after set_state than when "
                "the state is reached by steps. Make set_state set all that decides the next step."
            )


def _divergence(shares: Floats, others: Floats | float) -> Floats:
    from scipy.special import rel_entr  # Slow to import.

    return rel_entr(shares, others) + rel_entr(1 - shares, 1 - others)
