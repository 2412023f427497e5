"""PRISM models as tables. Storm parses and explores them."""

import faulthandler
import math
import multiprocessing
import os
import signal
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gmpy2 import mpq

from type2 import BudgetExceeded, InvalidInput
from type2.budget import Budget
from type2.errors import brief, printable
from type2.extras import require_extra
from type2.rationals import ZERO, Q, named
from type2.text import read_text

SUFFIXES = (".prism", ".nm", ".pm")
MAX_STATES = 200_000
_TOLERANCE = 1e-5  # For sums such as 0.333333 + 0.666666.

State = tuple[tuple[str, int | bool], ...]  # What `freeze` makes of {variable: value}.


class Model(NamedTuple):
    table: dict[State, dict[str, list[tuple[mpq, State, Any]]]]
    start: State
    names: dict[State, frozenset[str]]
    rescaled: bool


def read_prism(
    path: str | os.PathLike[str],
    constants: Any,
    rewards: str | None,
    max_states: int,
    budget: Budget,
) -> Model:
    """Storm aborts on a division by zero and heeds no timeout, so it gets a process of its own."""
    require_extra("stormpy", "prism")
    if not isinstance(constants, Mapping | None):
        raise InvalidInput(f'constants is {brief(constants)}. Give a mapping, such as {{"N": 3}}.')
    if not isinstance(rewards, str | None):
        raise InvalidInput(f"rewards is {brief(rewards)}. Give the name of a reward structure.")
    text = read_text(path)
    work = partial(_read, text, os.fspath(path), dict(constants or {}), rewards, max_states)
    if multiprocessing.current_process().daemon or not hasattr(os, "fork"):
        return work()
    try:  # A spawned process would run the user's script again.
        context = multiprocessing.get_context("fork")
        with ProcessPoolExecutor(1, context, _prepare, (budget,)) as pool:
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                answer = pool.submit(work)
            return answer.result()
    except BrokenProcessPool:
        if budget.seconds_left <= 0:
            budget.task, budget.remedy = f"reading {path}", "Use smaller numbers or constants"
            raise budget.exceeded("timeout", f"{budget.timeout:g} s") from None
        raise InvalidInput(
            f"Storm crashed on {path}. Look for a division by zero, also by way of the constants, "
            "or for a model too large for the memory."
        ) from None


def _prepare(budget: Budget) -> None:
    if budget.timeout is not None:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)  # It ends the process, even inside Storm.
        signal.alarm(math.ceil(min(budget.timeout, 2**30)))
    faulthandler.disable()
    for descriptor in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def _read(text: str, path: str, constants: Any, rewards: str | None, max_states: int) -> Model:
    storm = require_extra("stormpy", "prism")
    with _quietly(storm, path, text):
        program = _parse(storm, text)
        if _kind(program) not in ("MDP", "DTMC"):
            raise InvalidInput(f"{path} is neither an mdp nor a dtmc. Give a model of those types.")
        program = _with_constants(storm, program, constants)
        structures = [structure.name for structure in program.reward_models]
        if rewards is not None and rewards not in structures:
            raise InvalidInput(f"{path} has no rewards {brief(rewards)}. Choose from {structures}.")
        rewards = next(iter(structures), None) if rewards is None else rewards

        # Floats first: only that builder takes a limit, and it shows more divisions by zero.
        model = _in_floats(storm, program, max_states, path)
        _require_numbers(model, program, path)
        with suppress(RuntimeError):  # Some value is irrational.
            options = storm.BuilderOptions(build_full=True)
            model = storm.build_model[storm.Rational](program, options=options)
        return _tabulate(model, program, rewards)


@contextmanager
def _quietly(storm: Any, path: Any, text: str) -> Iterator[None]:
    """Storm logs each error to standard output before it raises."""
    level = storm.developer.get_log_level()
    storm.developer.set_log_level(storm.developer.LogLevel.OFF)
    try:
        yield
    except (RuntimeError, UnicodeDecodeError, storm.exceptions.StormError) as error:
        cause = printable(" ".join(str(error).split("Exception: ")[-1].split()).rstrip(" ^.")[:400])
        hint = " (Storm cannot read a <=> b: write (a) = (b))" * ("<=>" in text)
        raise InvalidInput(f"Storm refuses {path}: {cause}. Correct the model{hint}.") from None
    finally:
        storm.developer.set_log_level(level)


def _parse(storm: Any, text: str) -> Any:
    with tempfile.TemporaryDirectory() as folder:  # Storm reads only files, and only plain ones.
        copy = Path(folder, "model.prism")
        copy.write_bytes((text + "\n").encode("ascii", "replace"))
        return storm.parse_prism_program(copy, prism_compatibility=True, simplify=False)


def _kind(program: Any) -> str | None:
    with suppress(ValueError):  # stormpy has no name for some types, such as games.
        return program.model_type.name
    return None


def _with_constants(storm: Any, program: Any, given: Any) -> Any:
    wanted = {constant.name: constant.type for constant in program.get_undefined_constants()}
    for name in given:
        if name not in wanted:
            raise InvalidInput(
                f"The model leaves no constant {brief(name)} open. Give only {sorted(wanted)}."
            )
    if missing := sorted(wanted.keys() - given.keys()):
        raise InvalidInput(
            f"The model leaves {', '.join(missing)} open. Give each a value, as in "
            f'constants={{"{missing[0]}": 1}}, or --env-arg {missing[0]}=1 on the command line.'
        )
    values = {name: _constant(storm, name, str(wanted[name]), given[name]) for name in wanted}
    return storm.instantiate_constants(program, values)[0]


def _constant(storm: Any, name: str, kind: str, value: Any) -> Any:
    if kind == "bool":
        if not isinstance(value, bool | np.bool_):
            raise InvalidInput(f"The constant {name} is {brief(value)}. Give True or False.")
        return bool(value)
    number = named(f"The constant {name}", value)
    if kind != "int":
        return storm.Rational(str(number))
    if number.denominator != 1 or abs(number) >= 2**63:
        raise InvalidInput(
            f"The constant {name} is {brief(value)}. Give a whole number of 64 bits."
        )
    return int(number)


def _in_floats(storm: Any, program: Any, max_states: int, path: Any) -> Any:
    exploration = storm.developer.ExplicitModelBuilderOptions[float]()
    exploration.exploration_state_limit = min(max_states + 1, 2**32 - 1)
    model = storm.developer.make_explicit_model_builder[float](
        storm.developer.SymbolicModelDescription(program),
        storm.BuilderOptions(build_full=True),
        exploration_options=exploration,
    ).build()
    if model.nr_states > max_states:
        raise BudgetExceeded(
            f"{path} has more than max_states={max_states:,} states. Use smaller constants, or "
            "raise max_states."
        )
    if len(model.initial_states) != 1:
        raise InvalidInput(
            f"{path} has {len(model.initial_states):,} initial states, and no distribution over "
            "them. Make `init` name one."
        )
    return model


def _require_numbers(model: Any, program: Any, path: Any) -> None:
    """Storm's own check refuses 0.6 + 0.3 + 0.1, and without it any sum passes."""
    for number, action, row in _choices(model, program):
        chances = [entry.value for entry in model.transition_matrix.get_row(row)]
        if not (abs(sum(chances) - 1) <= _TOLERANCE and min(chances) >= 0):
            raise InvalidInput(
                f"In {path}, action {brief(action)} in state {dict(_states(model)[number])} has "
                f"the probabilities {brief(chances)}, which sum to {sum(chances):.6g}. "
                "Keep each in [0, 1], and make them sum to 1."
            )
    for name in model.reward_models:
        if not all(math.isfinite(r) for part in _rewards(model, name) for r in part):
            raise InvalidInput(f"In {path}, a reward of {brief(name)} is not finite. Correct it.")


def _tabulate(model: Any, program: Any, rewards: str | None) -> Model:
    states, rescaled = _states(model), False
    by_state, by_row = _rewards(model, rewards)
    exact = cache(Q)  # A model has few different numbers.
    table: dict[State, dict[str, Any]] = {state: {} for state in states}
    for number, action, row in _choices(model, program):
        entries = [(exact(str(e.value)), e.column) for e in model.transition_matrix.get_row(row)]
        total = sum((p for p, _ in entries), ZERO)
        rescaled |= total != 1
        reward = (
            exact(str(by_state[number])) + exact(str(by_row[row])) if rewards is not None else ZERO
        )
        paid = int(reward) if reward.denominator == 1 else reward
        table[states[number]][action] = [(p / total, states[to], paid) for p, to in entries]
    names = {state: frozenset(model.get_labels_of_state(k)) for k, state in enumerate(states)}
    return Model(table, states[model.initial_states[0]], names, rescaled)


def _states(model: Any) -> list[State]:
    valuations = model.state_valuations
    variables = sorted(valuations.get_all_variables(), key=lambda variable: repr(variable.name))
    columns = [[(v.name, value) for value in valuations.get_values_states(v)] for v in variables]
    return list(zip(*columns, strict=True)) or [()]


def _rewards(model: Any, name: str | None) -> tuple[list[Any], list[Any]]:
    """By state, and by row of the matrix."""
    by_state, by_row = [0] * model.nr_states, [0] * model.nr_choices
    if name is not None:
        structure = model.reward_models[name]
        by_state = structure.state_rewards if structure.has_state_rewards else by_state
        by_row = structure.state_action_rewards if structure.has_state_action_rewards else by_row
    return by_state, by_row


def _choices(model: Any, program: Any) -> Iterator[tuple[int, str, int]]:
    """Each state's number, with the name and the row of each of its actions."""
    if not model.is_nondeterministic_model:
        yield from ((number, "step", number) for number in range(model.nr_states))
        return
    places = {
        command.global_index: f"{module.name}.{k}"
        for module in program.modules
        for k, command in enumerate(module.commands, start=1)
    }
    labelling, origins = model.choice_labeling, model.choice_origins
    first = model.nondeterministic_choice_indices
    for number in range(model.nr_states):
        rows = range(first[number], first[number + 1])
        names = ["".join(labelling.get_labels_of_choice(row)) for row in rows]
        counts = Counter(names)
        for row, name in zip(rows, names, strict=True):
            if not name or counts[name] > 1:
                commands = "+".join(places[k] for k in sorted(origins.get_command_set(row)))
                name = f"{name}:{commands}" if name else commands or "deadlock"
            yield number, name, row
