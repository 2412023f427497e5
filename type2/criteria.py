"""Optimality criteria that are not the expectation of a continuous function of the stream.

``objectives`` makes them, and ``learners`` solves them. docs/criteria.md says what each needs.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import singledispatch
from typing import Any, NamedTuple, NoReturn, Self

from gmpy2 import mpq

from type2.alphabets import Alphabet, names_in, subsets
from type2.budget import Budget
from type2.constraints import Constrainable
from type2.errors import InvalidInput, brief, raised
from type2.machines.machine import Machine, require_machine
from type2.streams import spell_letter

ACCEPTED = -1  # As a target: whatever follows is accepted.
REJECTED = -2
_MOST_LISTED_NAMES = 8


class BuchiTable(NamedTuple):
    """A Büchi automaton that is good for MDPs. It starts in 0, and its only choices are jumps."""

    targets: list[list[int]]  # By memory, then by the letter's position.
    accepting: list[list[bool]]  # Likewise.
    jumps: list[list[int]]  # By memory. They form no cycle.


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Criterion(Constrainable):
    """A value of a policy that no program over streams computes, such as a probability.

    Get one from ``objectives.probability``, ``total_reward``, ``steps``, ``average_reward``,
    ``cvar`` or ``minimize``. ``plan`` optimises it, and ``evaluate`` bounds it on an ``MDP``.

    Attributes:
        name: What messages call it.

    Example:
        >>> objectives.probability("F goal") >= 0.9
        <Constraint probability(F goal) >= 0.9>
    """

    name: str
    translation: Callable[[Any], Any] | None = None
    stated_letters: Alphabet | None = None  # All that the label gives.

    @property
    def objective_hint(self) -> str:
        return (
            "It is a criterion, which gives no stream a value that a program can compute. "
            "learners.plan and learners.evaluate take it as it is, with an MDP. Elsewhere, use a "
            "discounted objective such as objectives.bozkurt or objectives.discounted_reward."
        )

    @property
    def propositions(self) -> frozenset[str] | None:
        """The names that it looks for in the environment's letters, if it reads nothing else."""
        return None

    def on(self, letter_map: Any, *, alphabet: Iterable[Any] | None = None) -> Self:
        """This criterion, with the environment's letters translated before it reads them.

        Args:
            letter_map: A function or a mapping from those letters.
            alphabet: All that the label gives. Only ``learn`` on a black box needs them.

        Returns:
            A criterion of the same kind.

        Raises:
            InvalidInput: If ``letter_map`` is neither.

        Example:
            >>> objectives.probability("F goal").on({0: set(), 1: {"goal"}})
            <Criterion probability(F goal)>
        """
        if not (callable(letter_map) or isinstance(letter_map, Mapping)):
            raise InvalidInput(f"{brief(letter_map)} is no function or mapping. Give one of those.")
        first = letter_map.__getitem__ if isinstance(letter_map, Mapping) else letter_map
        letters = None if alphabet is None else Alphabet(alphabet)
        return replace(
            self, translation=lambda x: self.translated(first(x)), stated_letters=letters
        )

    def translated(self, letter: Hashable) -> Any:
        try:
            return letter if self.translation is None else self.translation(letter)
        except Exception as error:
            where = f"on the letter {spell_letter(letter)}"
            raise raised(f"The letter map of {self.name}", error, where) from error

    def alphabet_for(self, letters: Iterable[Hashable]) -> Alphabet:
        """That of its policies, in an environment whose label gives these letters."""
        names = self.propositions
        if names is None:
            return Alphabet(letters)
        if len(names) <= _MOST_LISTED_NAMES:
            return subsets(*sorted(names))
        return Alphabet([names, *(names_in(letter, names) for letter in letters)])

    def __neg__(self, *_: Any) -> NoReturn:
        raise InvalidInput(
            f"{self.name} takes no arithmetic. Use objectives.minimize to make it small, and "
            "plan's subject_to= or learners.pareto to weigh it against another objective."
        )

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __neg__

    def __repr__(self) -> str:
        return f"<Criterion {self.name}>"


class StepBound(NamedTuple):
    """A formula is decided by ``unbounded`` within so many letters, or else as ``is_met`` says."""

    unbounded: Probability
    letters: int
    is_met: bool


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Probability(Criterion, ABC):
    """The probability that the stream is in an omega-regular language."""

    @abstractmethod
    def table(self, alphabet: Alphabet, budget: Budget) -> BuchiTable:
        """For streams of these letters of the environment."""

    @abstractmethod
    def own_alphabet(self, budget: Budget) -> Alphabet:
        """One that reads any set of its names."""

    @abstractmethod
    def complement(self) -> Probability:
        """That of the other streams."""

    @abstractmethod
    def indicator(self, budget: Budget) -> Machine | None:
        """1 on the language and 0 elsewhere, over its names; or None if that was not decided.

        Raises NotContinuous unless some horizon decides every stream.
        """

    @property
    def written(self) -> str | None:
        """Its formula as ``objectives`` reads it, if that is known."""
        return None

    @property
    def step_bound(self) -> StepBound | None:
        """Where there is one, no table need count the steps."""
        return None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RewardCriterion(Criterion):
    """``reward`` is a number, a function of the letter, a PRISM structure's name, or None.

    With None it is the letter if all letters are numbers, and else the environment's reward.
    """

    reward: Any


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TotalReward(RewardCriterion):
    """The expected sum of the rewards: for ever, over ``horizon`` steps, or ``until`` acceptance.

    The table of ``until`` has no jumps, and accepts a stream only by coming to ACCEPTED.
    """

    until: Probability | None = None
    horizon: int | None = None

    @property
    def propositions(self) -> frozenset[str] | None:
        reads_only_names = self.until and not (self.translation or callable(self.reward))
        return self.until.propositions if self.until and reads_only_names else None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AverageReward(RewardCriterion):
    """The expected long-run average of the rewards."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CVaR(Criterion):
    """The mean of the lowest ``level`` of ``objective``; if minimised, of the highest."""

    objective: Machine | Probability | TotalReward
    level: mpq

    @property
    def propositions(self) -> frozenset[str] | None:
        f = self.objective
        return f.alphabet.propositions if isinstance(f, Machine) else f.propositions

    def alphabet_for(self, letters: Iterable[Hashable]) -> Alphabet:
        f = self.objective
        return f.alphabet if isinstance(f, Machine) else f.alphabet_for(letters)

    def on(self, letter_map: Any, *, alphabet: Iterable[Any] | None = None) -> NoReturn:
        raise InvalidInput("Translate the letters first, as in objectives.cvar(f.on(...)).")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Minimised(Criterion):
    """The value of ``objective``, which is to be made small."""

    objective: Machine | Criterion

    @property
    def objective_hint(self) -> str:
        if isinstance(self.objective, Criterion):
            return self.objective.objective_hint
        return "Only plan and learn minimise. Elsewhere give f itself, or -f to make f small."

    def on(self, letter_map: Any, *, alphabet: Iterable[Any] | None = None) -> NoReturn:
        raise InvalidInput("Translate the letters first, as in objectives.minimize(f.on(...)).")


@singledispatch
def acceptance_of(automaton: object) -> Criterion:
    """The probability that it accepts. ``objectives`` registers its automata on infinite words."""
    raise InvalidInput(
        f"{brief(automaton)} is not an automaton on infinite words. Give "
        "objectives.ldba(formula) or objectives.load_hoa(path)."
    )


def require_objective(candidate: object) -> Machine | Criterion:
    if isinstance(candidate, str):
        raise InvalidInput(
            f"{brief(candidate)} is not an objective. For a formula, give objectives.probability "
            "or objectives.discounted_ltl of it; for PRISM's language, objectives.prism_property."
        )
    return candidate if isinstance(candidate, Criterion) else require_machine(candidate)


def names_read_by(objective: Machine | Criterion) -> frozenset[str] | None:
    """The names that it looks for in the environment's letters, if it reads nothing else."""
    if isinstance(objective, Criterion):
        return objective.propositions
    return objective.alphabet.propositions


def with_sense(objective: Machine | Criterion) -> tuple[Machine | Criterion, bool]:
    """The objective whose value is meant, and whether that is to be made small."""
    return (objective.objective, True) if isinstance(objective, Minimised) else (objective, False)
