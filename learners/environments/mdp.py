"""Environments whose probabilities are known (Section 2.1)."""

from __future__ import annotations

import copy
import os
from bisect import bisect_right
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any, Self

import numpy as np
from gmpy2 import mpq

from learners.arrays import Ints
from learners.environments.columns import CodedColumn, as_column
from learners.environments.description import digest
from learners.environments.environment import (
    TAIL_ASSUMPTION,
    Environment,
    Label,
    StepAnswer,
)
from learners.environments.index import RESET, Outcome, StateIndex, freeze
from learners.environments.model_source import ModelSource
from learners.environments.prism.labels import PrismLabel
from learners.environments.prism.model import MAX_STATES, read_prism
from learners.environments.prism.source import PrismSource
from learners.environments.rounding import split_outcomes
from learners.environments.table_source import TableSource
from learners.environments.tables import table_and_start
from type2 import InvalidInput
from type2.alphabets import Alphabet, Atom
from type2.budget import TIMEOUT
from type2.errors import brief, counted
from type2.levels import Levels
from type2.rationals import natural


class MDP(Environment):
    """An environment with known, exact probabilities.

    Only what can be reached from the start, before the episode ends, is read.

    Args:
        table: ``{state: {action: [(probability, next_state), ...]}}``. A row may add a reward,
            and then ``terminated``.
        start: A state, or ``{state: probability}``.
        label: A function from a ``Transition`` to its letter.
        after_end: The letter that repeats for ever after ``terminated``.

    Raises:
        InvalidInput: The table is malformed, or some probabilities do not sum to 1.
        ProgramError: The label raised, or gave no letter.

    Example:
        >>> from learners import MDP
        >>> table = {"s": {"toss": [("1/2", "s", 0), ("1/2", "won", 1, True)]}}
        >>> MDP(table, start="s", label=lambda step: step.reward)
        <MDP with 2 states>
    """

    def __init__(
        self,
        table: Mapping[Any, Any] | ModelSource,
        *,
        start: Any,
        label: Label,
        after_end: Any = None,
    ) -> None:
        super().__init__(label, after_end)
        self._source = source = (
            table if isinstance(table, ModelSource) else TableSource(table, start)
        )
        source.read(self)
        self._take_columns(source)
        self.rescaled = source.rescaled
        self.has_several_starts = source.has_several_starts
        self.is_dtmc = source.is_dtmc
        self.state_count = len(self.layout.states)
        self._shows_model = True
        self._random = np.random.default_rng()
        self._current: int | None = None

    def _take_columns(self, source: ModelSource) -> None:
        self._source = source
        self.layout = source.layout
        self.first_outcome = source.first_outcome
        self.next_states = source.next_states
        self.letters = source.letters
        self.probabilities = source.probabilities
        vars(self).pop("index", None)

    @cached_property
    def index(self) -> StateIndex:
        """``layout`` with an object for each outcome, which takes several times the memory."""
        index = self.layout.copy()
        for number in self.outcomes(RESET):
            index.outcome(Outcome(RESET, self.next_states[number], None), None)
        for pair, number, step in self._source.steps():
            index.outcome(Outcome(pair, self.next_states[number], self.letters[number]), step)
        return index

    @classmethod
    def from_gymnasium(cls, env: Any, label: Label, *, after_end: Any = None) -> MDP:
        """The model of a toy-text environment or a GridWorld, from its table ``P``.

        Args:
            env: The Gymnasium environment.
            label: A function from a ``Transition`` to its letter.
            after_end: The letter that repeats for ever after ``terminated``.

        Returns:
            The model's reachable part.

        Raises:
            InvalidInput: There is no table, or there are signs that ``step`` departs from it.

        Example:
            >>> import gymnasium, learners
            >>> learners.MDP.from_gymnasium(gymnasium.make("FrozenLake-v1"), lambda t: t.reward)
            <MDP with 16 states>
        """
        table, start = table_and_start(env)
        return cls(table, start=start, label=label, after_end=after_end)

    @classmethod
    def from_prism(
        cls,
        path: str | os.PathLike[str],
        *,
        constants: Mapping[str, Any] | None = None,
        label: Label | None = None,
        rewards: str | int | None = None,
        start: str | None = None,
        max_states: int = MAX_STATES,
        timeout: Any = TIMEOUT,
    ) -> MDP:
        """The ``mdp`` or ``dtmc`` in a PRISM file, with exact probabilities.

        A state is a tuple of (variable, value), which ``dict`` takes.

        Args:
            path: The file.
            constants: A value for each constant that the model leaves open.
            label: A function from a step to its letter. Without one, the letter is the set of
                labels of the state that the step leaves, and a formula may also name any
                condition on that state, such as ``x>=3``.
            rewards: The reward structure that gives ``step.reward``, by its name or its number
                from 1; by default the first.
            start: A condition, such as ``"x=0"``, that picks among the initial states of
                ``init ... endinit``. Where several are left, bounds hold for each.
            max_states: The most states to explore.
            timeout: The most seconds to take, or None.

        Returns:
            The model's reachable part.

        Raises:
            InvalidInput: The model is malformed, or has a fault in a reachable state, such as an
                update that leaves a variable's range.
            BudgetExceeded: It needs more states or more time.

        Example:
            >>> import pathlib, tempfile
            >>> from learners import MDP
            >>> text = "mdp const N; module m x : [0..N]; [go] x<N -> (x'=x+1); endmodule"
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     path = pathlib.Path(folder, "walk.nm")
            ...     _ = path.write_text(text)
            ...     MDP.from_prism(path, constants={"N": 3})
            <MDP with 4 states>
        """
        max_states = natural("max_states", max_states, least=1)
        model = read_prism(path, constants, rewards, start, max_states, timeout)
        own = PrismLabel(model, frozenset(model.program.labels), model.letters)
        return cls(PrismSource(model), start=None, label=own if label is None else label)

    def with_propositions(self, propositions: Iterable[str] | None) -> Self:
        if not isinstance(self.label, PrismLabel) or propositions is None:
            return self
        assert isinstance(self._source, PrismSource)
        propositions = sorted(propositions)
        notes = [name.prism_note for name in propositions if isinstance(name, Atom)]
        mdp = copy.copy(self)
        mdp.notes = tuple(dict.fromkeys([*self.notes, *filter(None, notes)]))
        mdp.label = label = self.label.with_conditions(propositions)
        if label is not self.label:
            vars(mdp).pop("index", None)
            mdp.letters = self._source.letters_under(label)
        return mdp

    def rounded_to(self, alphabet: Alphabet | None) -> Self:
        """This model with its rewards on the alphabet's levels, if it is a range of rewards."""
        if not isinstance(alphabet, Levels):
            return self
        mdp = copy.copy(self)
        mdp._take_columns(split_outcomes(self._source, alphabet))
        return mdp

    @property
    def known_model(self) -> MDP | None:
        return self if self._shows_model else None

    def as_black_box(self) -> Environment:
        """A copy that is known only by its steps, for rollouts that check an exact value."""
        box = copy.copy(self)
        box._shows_model = False
        return box

    def reset(self, *, seed: int | None = None) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            self._random = np.random.default_rng(natural("seed", seed))
        self._current = self.next_states[self._draw(RESET)]
        return self.layout.states[self._current], {}

    def step(self, action: Any) -> StepAnswer:
        index = self.layout
        if self._current is None or self._current in index.tails:
            raise InvalidInput("No episode is under way. Call reset first.")
        outcome = self._draw(self.pair_taken(self._current, action))
        self._current = self.next_states[outcome]
        terminated = self._current in index.tails
        reward = self._source.rewards[outcome]
        return index.states[self._current], reward, terminated, False, self._source.info(outcome)

    def actions(self, state: Any) -> Sequence[Any]:
        actions = self._source.actions(freeze(state))
        if not actions:
            raise InvalidInput(
                f"The table has no actions for state {brief(state)}. Give it {{action: rows}}, or "
                "end the episode there with rows (probability, next_state, reward, True)."
            )
        return actions

    def fingerprint(self) -> Hashable:
        # The user's values stay values, to be compared by ==.
        index = self.layout
        values: dict[Hashable, int] = {}
        named = index.states, index.actions, self.letters, index.tails.values()
        columns: list[Any] = [[values.setdefault(x, len(values)) for x in part] for part in named]
        columns += index.first_pair, self.first_outcome, self.next_states, self.probabilities
        return "MDP", tuple(values), digest(";".join(",".join(map(str, c)) for c in columns))

    def listed_states(self) -> list[Hashable]:
        return self._source.listed_states()

    def outcomes(self, pair: int) -> range:
        return self._source.outcomes(pair)

    def pair_taken(self, state: int, action: Any) -> int:
        index = self.layout
        pair = index.pair_of(state, action)
        if pair is None:
            raise InvalidInput(
                f"The policy takes the action {brief(freeze(action))} in state "
                f"{brief(index.states[state])}, which has only {brief(index.actions_of(state))}. "
                "Give a policy for this environment."
            )
        return pair

    @property
    def step_letters(self) -> list[Hashable]:
        """By outcome, leaving out the starts."""
        return self.letters[self.first_outcome[RESET + 1] :]

    @property
    def distinct_letters(self) -> list[Hashable]:
        """All that the label gives, whatever the policy."""
        return list(dict.fromkeys([*self.letter_column.values, *self.layout.tails.values()]))

    @property
    def letter_column(self) -> CodedColumn[Hashable]:
        """``step_letters``. Each of its values occurs."""
        return as_column(self.letters).at(slice(self.first_outcome[RESET + 1], None)).occurring()

    @property
    def letter_precedes_step(self) -> bool:
        """Whether a step's letter tells of the state that it leaves, as in a PRISM model."""
        return isinstance(self.label, PrismLabel)

    def constant(self, expression: str) -> Any:
        """The int, bool or rational that an expression such as ``2*K+1`` is in a PRISM model."""
        return self._source.constant(expression)

    def step_rewards(self, structure: str | int | None) -> tuple[list[mpq], Ints]:
        """The environment's mean rewards, and by outcome the position of its own among them.

        Those of merged rows are listed too, since their signs say what an endless run is worth.
        A PRISM model's ``structure`` is a name, or a number from 1, which may be in digits.
        """
        if structure is None:
            return self._source.own_rewards()
        return self._source.named_rewards(structure)

    def assumptions(self, *others: str) -> tuple[str, ...]:
        """Those of a bound that is computed from this table."""
        assumptions = ["The MDP's table is the environment.", *others]
        if self.rescaled:
            assumptions.append(
                "Float probabilities that nearly summed to 1 were divided by their sum."
            )
        if self.layout.tails:
            assumptions.append(TAIL_ASSUMPTION)
        return tuple(assumptions)

    def __repr__(self) -> str:
        return f"<MDP with {counted(self.state_count, 'state')}>"

    def _draw(self, pair: int) -> int:
        outcomes = self.outcomes(pair)
        cumulative = list(accumulate(self.probabilities[k] for k in outcomes))
        return outcomes[bisect_right(cumulative, self._random.random())]


def require_model(candidate: object, need: str, alternative: str = "") -> MDP:
    model = getattr(candidate, "known_model", None)
    if model is None:
        raise InvalidInput(
            f"{need}, and {brief(candidate)} has none to show. Give a learners.MDP, such as "
            f"MDP.from_gymnasium(env, label){alternative}."
        )
    return model


def require_one_start(mdp: object, what: str) -> None:
    """``what``, such as "learn", would average over initial states that have no chances."""
    if getattr(mdp, "has_several_starts", False):
        raise InvalidInput(
            f"The model has several initial states, and {what} needs one. Pick it with a "
            'condition, as in MDP.from_prism(path, start="x=0").'
        )
