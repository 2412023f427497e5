"""The steps taken so far, as counts that a later run can go on from."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from learners.environments.count_source import CountSource, recorded_letter
from learners.environments.environment import Environment, offered_actions, storable
from learners.environments.index import (
    RESET,
    Outcome,
    StandIn,
    StateIndex,
    Transition,
    equal,
    freeze,
    holds,
)
from learners.environments.mdp import MDP
from learners.environments.rounding import RandomRounding, may_be_recorded
from learners.results.log_records import is_of_a_log, log_record, renumbered
from learners.storage.classes import using_classes
from learners.storage.document import MAX_BYTES, FilePath
from learners.storage.experience_file import ExperienceRecord, read_experience, write_experience
from learners.storage.stand_ins import DataFields, EnumMember, Member, NamedFields, PartialInfo
from type2 import Error, InvalidInput, ProgramError
from type2.alphabets import Alphabet
from type2.errors import brief, counted, plain
from type2.levels import levels_of


@dataclass(frozen=True, eq=False, repr=False)
class Experience:
    """How often each outcome was seen, in one environment under one label.

    ``learn`` takes it as ``experience=``, for the same objective or another.

    Example:
        >>> import learners, objectives
        >>> mdp = learners.MDP({0: {"go": [(1, 0, 1)]}}, start=0, label=lambda t: t.reward)
        >>> f = objectives.discounted_reward(gamma=0.9)
        >>> first = learners.learn(f, mdp, epsilon=0.01, max_samples=100)
        >>> more = learners.learn(f, mdp, epsilon=0.01, max_samples=50, experience=first.experience)
        >>> more.experience
        <Experience of 150 steps>
    """

    record: ExperienceRecord

    @property
    def samples(self) -> int:
        """The steps of all the runs that went into it."""
        outcomes = zip(self.record.index.outcomes, self.record.counts, strict=True)
        return sum(count for outcome, count in outcomes if outcome.pair != RESET)

    def save(self, path: FilePath) -> None:
        """Write the experience to a file, which is replaced whole or not at all.

        Args:
            path: The file.

        Raises:
            InvalidInput: A state, action or letter cannot be stored, or the file cannot be written.

        Example:
            >>> import pathlib, tempfile, learners, objectives
            >>> mdp = learners.MDP({0: {"go": [(1, 0, 1)]}}, start=0, label=lambda t: t.reward)
            >>> result = learners.learn(objectives.discounted_reward(gamma=0.5), mdp, epsilon=0.1)
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     result.experience.save(pathlib.Path(folder, "experience.json"))
        """
        write_experience(path, self.record)

    @staticmethod
    def load(
        path: FilePath, *, max_bytes: int = MAX_BYTES, classes: Iterable[type] = ()
    ) -> Experience:
        """Read experience that ``save`` or ``checkpoint=`` wrote.

        Args:
            path: The file.
            max_bytes: A larger file is refused unread.
            classes: Your dataclasses, enums and named tuples. Without its class, such a value
                comes back as an equal stand-in, which has its fields but no methods.

        Returns:
            The experience, to give to ``learn`` as ``experience=``.

        Raises:
            InvalidInput: The file is missing, damaged, too large, or of a newer version.

        Example:
            >>> import pathlib, tempfile, learners, objectives
            >>> mdp = learners.MDP({0: {"go": [(1, 0, 1)]}}, start=0, label=lambda t: t.reward)
            >>> f = objectives.discounted_reward(gamma=0.9)
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     path = pathlib.Path(folder, "experience.json")
            ...     _ = learners.learn(f, mdp, epsilon=0.01, max_samples=100, checkpoint=path)
            ...     learners.Experience.load(path)
            <Experience of 100 steps>
        """
        with using_classes(classes):
            return Experience(read_experience(path, max_bytes))

    def to_mdp(self, *, untried: Any = None) -> MDP:
        """Give the empirical model, in which each outcome is as likely as it was frequent.

        What ``plan`` finds in it certifies nothing about the environment, and its results say so.
        It has the label's letters, and in each state only the actions that were tried.

        Args:
            untried: In a state where no action was tried, the first stays there and gives this
                letter. By default it is the empty set, or 0 if that was seen, or the first seen.

        Returns:
            The part that can be reached from the starts that were seen.

        Raises:
            InvalidInput: No step was taken.

        Example:
            >>> grid = learners.GridWorld("A.g", slip=0.2)
            >>> f = objectives.discounted_ltl("F g", gamma=0.9)
            >>> result = learners.learn(f, learners.Simulator(grid, grid.label), epsilon=0.1)
            >>> print(learners.plan(f, result.experience.to_mdp(), epsilon=0.01))
            Certified within 0.01: ...
            This model is the frequencies of ... steps, so bounds on it certify nothing about ...
        """
        try:
            filler = None if untried is None else storable(untried)
        except ProgramError:
            raise InvalidInput(f"untried={brief(untried)} is no letter. Give one.") from None
        source = CountSource(self.record.index, self.record.counts, filler)
        mdp = MDP(source, start=None, label=recorded_letter)
        if (levels := self.record.levels) is not None:
            mdp.notes += (
                f"Its rewards were rounded at random for {levels}: only their means hold.",
            )
        return mdp

    def __repr__(self) -> str:
        return f"<Experience of {counted(self.samples, 'step')}>"


def continues(later: ExperienceRecord, earlier: ExperienceRecord) -> bool:
    """Whether ``later`` has every step of ``earlier``, as far as counts can tell."""
    then = zip(earlier.index.outcomes, earlier.counts, strict=True)
    now = zip(later.index.outcomes, later.counts, strict=True)
    return len(later.counts) >= len(earlier.counts) and all(
        (old.pair, old.next_state) == (new.pair, new.next_state) and before <= after
        for (old, before), (new, after) in zip(then, now, strict=False)
    )


def as_experience(given: Any, alphabet: Alphabet) -> Any:
    """That of a log, for an objective with this alphabet. Anything else is left as it is."""
    if isinstance(given, Environment) and given.logged is not None:
        return Experience(log_record(given.logged, alphabet))
    return given


def require_experience_of(env: Environment, experience: object) -> ExperienceRecord:
    """Refuse experience that can be told to come from another environment or label."""
    if not isinstance(experience, Experience):
        raise InvalidInput(
            f"{brief(experience)} is not experience. Give result.experience, a Log, or "
            "learners.Experience.load(path)."
        )
    if is_of_a_log(experience.record):
        return renumbered(experience.record, env)
    difference = _difference(env, experience.record)
    if difference:
        raise InvalidInput(
            f"The experience was gathered {difference}. It belongs to one environment and label: "
            "use the same ones, or leave experience= out."
        )
    _adopt_actions(env, experience.record.index)
    return experience.record


def rounded_for(alphabet: Alphabet, record: ExperienceRecord, seed: int | None) -> ExperienceRecord:
    """Exact rewards are rounded to the alphabet's levels, if it has any. Rounding is for good."""
    levels = levels_of(alphabet)
    if record.levels not in (None, levels):
        raise InvalidInput(
            f"The rewards of this experience were rounded at random for {record.levels}, and are "
            "no longer exact. Give the objective that same between=, and the environment no "
            "structure=; or leave experience= out."
        )
    if levels is None or levels == record.levels or not record.counts:
        return record
    own_stream = np.random.SeedSequence(seed, spawn_key=(record.runs, 1))
    rounding = RandomRounding(levels, int(own_stream.generate_state(1, np.uint64)[0]))
    index, counts = rounding.of_counts(record.index, record.counts)
    traces = record.traces._replace(episodes=())  # They hold the outcomes' old numbers.
    return replace(
        record, index=index, counts=tuple(counts), progress=None, traces=traces, levels=levels
    )


def require_own_states(record: ExperienceRecord) -> None:
    """``set_state=`` would put a stand-in into the environment, where ``is`` would misjudge it."""
    for state in record.index.states:
        if holds(state, EnumMember | DataFields):
            raise InvalidInput(
                f"set_state= needs your own objects, but the state {brief(state)} is a stand-in "
                "from a file. Give experience=learners.Experience.load(path, classes=[...]), with "
                "the dataclasses and enums in your states."
            )


def _difference(env: Environment, record: ExperienceRecord) -> str | None:
    index = record.index
    now = env.fingerprint()
    if not equal(record.fingerprint, now) or len(index.states) > env.state_count:
        detail = _detail(env, record.fingerprint, now)
        return f"in another environment, or under another label{detail}"
    if (model := env.known_model) is not None:  # Counts go by its numbers, and it has every letter.
        same = equal(_numbering(index), _numbering(model.rounded_to(record.levels).index))
        return None if same else "in another environment"
    for outcome, step in zip(index.outcomes, index.examples, strict=True):
        if step is not None and (difference := _label_difference(env, record, outcome, step)):
            return difference
    for number, state in enumerate(index.states):
        actions = index.actions_of(number)
        if actions and not equal(freeze(actions), freeze(_offered(env, state) or actions)):
            return f"with other actions in state {brief(state)}"
    return None


def _detail(env: Environment, then: Any, now: Any) -> str:
    if env.known_model is not None:
        return " (an MDP must also list its starts, actions and rows in the same order)"
    with suppress(LookupError, TypeError, ValueError):  # It may be an MDP's, or from a bad file.
        if then[0] == now[0]:
            old = dict(then[1])
            new = dict(now[1])
            for name in new | old:
                was = old.get(name, "unset")
                given = new.get(name, "unset")
                if was != given:
                    return f" (its {plain(name)} was {plain(was)}, and is {plain(given)})"
    return ""


def _numbering(index: StateIndex) -> tuple[Any, ...]:
    return index.states, index.first_pair, freeze(index.actions), index.tails, list(index.outcomes)


def _label_difference(
    env: Environment, record: ExperienceRecord, outcome: Outcome, step: Transition
) -> str | None:
    """A step from a file is no evidence where the label may have wanted what a file cannot hold."""
    states = step.state, step.next_state
    if holds(states, Member | EnumMember | DataFields):  # `state is Room.HALL` would be false.
        return None
    info: Any = step.info
    if partial := isinstance(info, PartialInfo):
        info.missed = False
    offered = _offered(env, step.state) if holds(step.action, StandIn) else None
    if offered is None and holds(step.action, EnumMember | DataFields):
        return None
    for action in offered or ():
        if equal(freeze(action), freeze(step.action)):
            step = step._replace(action=action)
    difference = None
    tail = record.index.tails.get(outcome.next_state)
    try:
        if not may_be_recorded(env.letter(step), outcome.letter, record.levels):
            difference = f"under another label, which gave {brief(outcome.letter)} on {brief(step)}"
        elif step.terminated and not equal(env.tail(step.next_state, info, step.reward), tail):
            difference = "with another letter after the end"
    except Error:
        if not partial and not holds(states, NamedFields):
            raise
    return None if partial and info.missed else difference


def _offered(env: Environment, state: Hashable) -> Sequence[Any] | None:
    """None if ``actions=`` wants more of the state than a file could hold."""
    if holds(state, EnumMember | DataFields):
        return None
    try:
        return offered_actions(env, state)
    except Error:
        if holds(state, StandIn):
            return None
        raise


def _adopt_actions(env: Environment, index: StateIndex) -> None:
    """Put the environment's own actions in place of equal stand-ins, since ``step`` gets them."""
    for number, state in enumerate(index.states):
        pairs = slice(*index.first_pair[number : number + 2])
        if holds(tuple(index.actions[pairs]), StandIn):
            index.actions[pairs] = _offered(env, state) or index.actions[pairs]
