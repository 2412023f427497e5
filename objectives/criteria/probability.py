"""The probability that a formula holds, or that an automaton accepts."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from typing import Self

from objectives.logic.syntax import NEXT, TEMPORAL, Syntax, Written, parse, title, without_discounts
from objectives.omega.automaton import OmegaAutomaton
from objectives.omega.buchi import generalised_buchi
from objectives.omega.complement import complement
from objectives.omega.reduction import trimmed
from objectives.omega.tables import buchi_table
from objectives.omega.translation import translate
from objectives.temporal.finitary import decided_by, truth_value
from type2 import Criterion, InvalidInput, Machine
from type2.alphabets import Alphabet, names_in
from type2.budget import Budget
from type2.criteria import BuchiTable, Probability, StepBound, acceptance_of
from type2.errors import brief


def probability(specification: Written | OmegaAutomaton) -> Criterion:
    """The probability that an LTL formula holds, or that an automaton accepts the letters.

    ``plan`` maximises it. ``learn`` can do so only if ``min_probability`` is stated.

    Args:
        specification: A formula, its file's ``pathlib.Path``, or an ``OmegaAutomaton``. The
            automaton may be nondeterministic, and need not be good for MDPs.

    Returns:
        A criterion over the sets of its names.

    Raises:
        InvalidInput: If the formula is malformed, or has a discount.

    Example:
        >>> grid = learners.GridWorld("A.g", slip=0.2)
        >>> mdp = learners.MDP.from_gymnasium(grid, grid.label)
        >>> print(learners.plan(objectives.probability("GF g"), mdp, epsilon=1e-6))
        Certified within 0.000001: 1 <= policy's value <= optimum <= 1.
    """
    if isinstance(specification, OmegaAutomaton):
        name = f"probability({specification.name})"
        return LanguageProbability(name=name, language=specification.formula or specification)
    is_written = isinstance(specification, str | os.PathLike)
    if not is_written or str(specification).lower().endswith(".hoa"):
        raise InvalidInput(
            f"{brief(specification)} is neither a formula nor an automaton. Give text such as "
            '"GF a", or read a file with objectives.load_hoa(path).'
        )
    syntax = without_discounts(parse(specification))
    text = title(specification)
    return LanguageProbability(name=f"probability({text})", language=syntax, text=text)


acceptance_of.register(OmegaAutomaton, probability)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LanguageProbability(Probability):
    """A formula is translated only when a table is needed, since a step bound needs none."""

    language: Syntax | OmegaAutomaton
    is_negated: bool = False
    text: str | None = None  # Of the formula, for messages.

    @property
    def names(self) -> frozenset[str]:
        language = self.language
        return frozenset(language.names if isinstance(language, Syntax) else language.propositions)

    @property
    def propositions(self) -> frozenset[str] | None:
        return None if self.translation else self.names

    def automaton(self, budget: Budget) -> OmegaAutomaton:
        if isinstance(self.language, Syntax):
            return translate(self.language, self.name, budget, negated=self.is_negated)
        return complement(self.language) if self.is_negated else self.language

    def table(self, alphabet: Alphabet, budget: Budget) -> BuchiTable:
        automaton = self.automaton(budget.share(1))
        letters = [names_in(self.translated(letter), self.names) for letter in alphabet]
        is_good = isinstance(self.language, Syntax)
        return budget.enforce(lambda: buchi_table(automaton, letters, budget, is_good=is_good))

    def own_alphabet(self, budget: Budget) -> Alphabet:
        return self.automaton(budget.share(1)).alphabet

    def complement(self) -> Self:
        return replace(self, is_negated=not self.is_negated)

    def indicator(self, budget: Budget) -> Machine | None:
        language = self.language
        name = self.written or self.name
        if isinstance(language, Syntax):
            return truth_value(language, name, budget, negated=self.is_negated)
        if not language.is_deterministic:  # Its complement would be needed.
            return None
        yes, no = (
            trimmed(generalised_buchi(side.automaton(budget))) for side in (self, self.complement())
        )
        return decided_by(yes, no, name, budget)

    @property
    def written(self) -> str | None:
        return f"!({self.text})" if self.text and self.is_negated else self.text

    @property
    def step_bound(self) -> StepBound | None:
        formula = self.language
        if not isinstance(formula, Syntax) or formula.operator not in ("F", "U", "G", "R"):
            return None
        if not formula.window or formula.window.first or any(map(is_temporal, formula.operands)):
            return None
        unbounded = replace(self, language=replace(formula, window=None))
        is_safety = formula.operator in ("G", "R")
        return StepBound(unbounded, formula.window.last + 1, is_met=is_safety != self.is_negated)


def is_temporal(formula: Syntax) -> bool:
    return any(part.operator in (*TEMPORAL, *NEXT) for part in formula.parts())
