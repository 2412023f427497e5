"""The kernel that finds the choices of each state, and their outcomes.

A *chance* is the number of an exact probability, which only Python knows. Where the kernel lacks an
answer, or room, it stops. Python supplies that, and the kernel begins the same state again.
"""

from typing import NamedTuple

import numpy as np

from learners.arrays import Floats, Ints
from learners.environments.prism.bytecode import Bytecode, run, unpack
from learners.environments.prism.keys import STOP, KeyTable, number_of
from learners.kernels import inner_kernel, loop_kernel

# Numba compiles a function anew for each literal that it is given, but not for an np.int64.
CERTAIN = np.int64(0)  # The chance 1.
IMPOSSIBLE = 1  # The chance 0.
NO_COMMANDS = np.int64(-1)  # The join that all others extend.
CHANCE_BITS = 32  # An outcome is its next state, and then so many bits for its chance.
CHANCE_MASK = 2**CHANCE_BITS - 1
CHOICES, OUTCOMES = range(2)
# A question is an expression with the bits that it reads, or one of these with two arguments.
PRODUCT, SUM, SHARE, CONFLICT = np.arange(-4, 0)


class ExpressionTable(NamedTuple):
    """For n commands: their guards, then n distributions, and then the value of each assignment."""

    code: Bytecode
    entry: Ints
    least: Floats  # A value outside these is left to Python.
    most: Floats
    reads: Ints  # Rows of bits.
    fields: Ints


class GuardIndex(NamedTuple):
    """Most guards ask for one value of some variable, and are tried only where it has it."""

    variables: Ints  # By section. The first has none, and has the commands that are always tried.
    first: Ints  # By section.
    values: Floats  # In order, within a section.
    commands: Ints


class CommandTable(NamedTuple):
    """In the order of their choices. The last is always enabled, and serves only in a deadlock."""

    group: Ints  # Those that synchronise share one.
    module: Ints
    sharers: Ints  # How many modules its group has.
    first_branch: Ints
    first_assignment: Ints  # By branch.
    writes: Ints  # By branch, rows of bits.
    variable: Ints  # By assignment.
    is_chain: bool


class Answers(NamedTuple):
    questions: KeyTable
    values: Ints  # By question. That of a distribution is where it begins in `chances`.
    chances: Ints
    question: Ints  # The one being asked.


class Workspace(NamedTuple):
    enabled: Ints
    prepared_for: Ints  # By command: the state for which the next four hold.
    last_live: Ints  # By command: its live branches are in the places from its first up to this.
    branch: Ints  # By place.
    chance: Ints
    bits: Ints
    first_enabled: Ints  # By module of the group at hand.
    picked: Ints  # By module of that group: a place in `enabled`.
    first_place: Ints  # Likewise, the places of the picked command's branches, and the one taken.
    last_place: Ints
    place: Ints
    following: Ints
    written: Ints
    join: Ints


class FoundSoFar(NamedTuple):
    """A *join* is some commands that synchronise: an earlier join, and one more command."""

    states: KeyTable
    joins: KeyTable
    first_choice: Ints  # By state.
    choices: Ints  # The join of each.
    first_outcome: Ints  # By choice, or in a chain by state.
    outcomes: Ints
    used: Ints  # Of CHOICES and OUTCOMES.


class ModelSearch(NamedTuple):
    expressions: ExpressionTable
    guards: GuardIndex
    commands: CommandTable
    answers: Answers
    work: Workspace
    found: FoundSoFar


@loop_kernel
def expand(given: ModelSearch, state: int, last: int) -> int:
    """From ``state`` up to ``last``, as far as it can. Gives the first that is not done."""
    while state < min(last, given.found.states.size[0]) and _expand_state(given, state):
        state += 1
    return state


@inner_kernel
def _expand_state(given: ModelSearch, state: int) -> bool:
    expressions, _, commands, _, work, found = given
    unpack(expressions.fields, found.states.keys[state], expressions.code.valuation)
    count = _find_enabled(given, state)
    if count == STOP:
        return False
    first = found.first_choice[state]
    found.used[CHOICES] = first
    found.used[OUTCOMES] = found.first_outcome[state if commands.is_chain else first]
    begin = np.int64(0)
    while begin < count - 1 or found.used[CHOICES] == first:
        modules = _split_group(commands, work, begin, count)
        more = modules == commands.sharers[work.enabled[begin]]
        while more:
            if not _add_choice(given, state, modules):
                return False
            more = _advance(work.picked, work.first_enabled, work.first_enabled[1:], modules)
        begin = work.first_enabled[modules]
    found.first_choice[state + 1] = found.used[CHOICES]
    if commands.is_chain:  # It picks evenly among its choices.
        return _close_row(given, state, found.used[CHOICES] - first)
    return True


@inner_kernel
def _find_enabled(given: ModelSearch, state: int) -> int:
    """Lists the commands whose guards hold, in order, and gives their number."""
    index = given.guards
    count = np.int64(0)
    for section in range(len(index.variables)):
        value = given.expressions.code.valuation[index.variables[section]] if section else 0.0
        end = index.first[section + 1]
        k = _bisect(index.values, value, index.first[section], end)
        while k < end and index.values[k] == value:
            holds = _value(given, index.commands[k], state)
            if holds == STOP:
                return STOP
            given.work.enabled[count] = index.commands[k]
            count += holds
            k += 1
    _sort(given.work.enabled[:count])
    return int(count)


@inner_kernel
def _split_group(commands: CommandTable, work: Workspace, begin: int, count: int) -> int:
    """Picks each module's first command in the group at ``begin``, and counts those modules."""
    modules = np.int64(0)
    k = begin
    while k < count and commands.group[work.enabled[k]] == commands.group[work.enabled[begin]]:
        if k == begin or commands.module[work.enabled[k]] != commands.module[work.enabled[k - 1]]:
            work.first_enabled[modules] = k
            work.picked[modules] = k
            modules += 1
        k += 1
    work.first_enabled[modules] = k
    return int(modules)


@inner_kernel
def _add_choice(given: ModelSearch, state: int, modules: int) -> bool:
    _, _, commands, _, work, found = given
    join = NO_COMMANDS
    for k in range(modules):
        command = work.enabled[work.picked[k]]
        work.join[0] = join
        work.join[1] = command
        join = number_of(found.joins, work.join)
        if join == STOP or not _prepare(given, command, state):
            return False
        work.first_place[k] = commands.first_branch[command]
        work.place[k] = commands.first_branch[command]
        work.last_place[k] = work.last_live[command]
    choice = found.used[CHOICES]
    if choice == len(found.choices):
        return False
    found.choices[choice] = join
    found.used[CHOICES] += 1
    more = True
    while more:
        if not _add_outcome(given, state, modules, join):
            return False
        more = _advance(work.place, work.first_place, work.last_place, modules)
    return commands.is_chain or _close_row(given, choice, np.int64(1))


@inner_kernel
def _prepare(given: ModelSearch, command: int, state: int) -> bool:
    """Evaluates its branches. That waits until a choice has it: a blocked command has no fault."""
    expressions, _, commands, answers, work, _ = given
    if work.prepared_for[command] == state:
        return True
    distribution = _recalled(given, len(commands.group) + command, state)
    if distribution == STOP:
        return False
    first = commands.first_branch[command]
    place = first
    for branch in range(first, commands.first_branch[command + 1]):
        work.branch[place] = branch
        work.chance[place] = answers.chances[distribution + branch - first]
        if work.chance[place] == IMPOSSIBLE:
            continue
        for word in range(len(work.following)):
            work.bits[place, word] = 0
        for k in range(commands.first_assignment[branch], commands.first_assignment[branch + 1]):
            code = _value(given, 2 * len(commands.group) + k, state)
            if code == STOP:
                return False
            field = expressions.fields[commands.variable[k]]
            work.bits[place, field[0]] |= (code - field[3]) << field[1]
        place += 1
    work.last_live[command] = place
    work.prepared_for[command] = state
    return True


@inner_kernel
def _add_outcome(given: ModelSearch, state: int, modules: int, join: int) -> bool:
    _, _, commands, answers, work, found = given
    for word in range(len(work.following)):
        work.following[word] = found.states.keys[state, word]
        work.written[word] = 0
    chance = CERTAIN
    for k in range(modules):
        place = work.place[k]
        for word in range(len(work.following)):
            writes = commands.writes[work.branch[place], word]
            if writes & work.written[word]:
                _asked(answers, CONFLICT, join, join)
                return False
            work.written[word] |= writes
            work.following[word] = work.following[word] & ~writes | work.bits[place, word]
        if chance == CERTAIN:
            chance = work.chance[place]
        elif work.chance[place] != CERTAIN:
            chance = _asked(answers, PRODUCT, chance, work.chance[place])
            if chance == STOP:
                return False
    target = number_of(found.states, work.following)
    if target == STOP or found.used[OUTCOMES] == len(found.outcomes):
        return False
    found.outcomes[found.used[OUTCOMES]] = target << CHANCE_BITS | chance
    found.used[OUTCOMES] += 1
    return True


@inner_kernel
def _close_row(given: ModelSearch, row: int, shares: int) -> bool:
    """Orders the row's outcomes by next state, adds up those with the same, and divides them."""
    found = given.found
    outcomes = found.outcomes[found.first_outcome[row] : found.used[OUTCOMES]]
    _sort(outcomes)
    kept = 0
    k = 0
    while k < len(outcomes):
        target = outcomes[k] >> CHANCE_BITS
        chance = outcomes[k] & CHANCE_MASK
        k += 1
        while chance != STOP and k < len(outcomes) and outcomes[k] >> CHANCE_BITS == target:
            chance = _asked(given.answers, SUM, chance, outcomes[k] & CHANCE_MASK)
            k += 1
        if chance != STOP and shares > 1:
            chance = _asked(given.answers, SHARE, chance, shares)
        if chance == STOP:
            return False
        outcomes[kept] = target << CHANCE_BITS | chance
        kept += 1
    found.used[OUTCOMES] = found.first_outcome[row] + kept
    found.first_outcome[row + 1] = found.used[OUTCOMES]
    return True


@inner_kernel
def _value(given: ModelSearch, expression: int, state: int) -> int:
    expressions = given.expressions
    value = run(expressions.code, expressions.entry[expression])
    if expressions.least[expression] <= value <= expressions.most[expression]:
        return int(value)  # A condition, or exact arithmetic, so it is whole.
    return _recalled(given, expression, state)


@inner_kernel
def _recalled(given: ModelSearch, expression: int, state: int) -> int:
    question = given.answers.question
    reads = given.expressions.reads
    question[0] = expression
    question[2] = 0  # A state may have only one word.
    for word in range(reads.shape[1]):
        question[1 + word] = given.found.states.keys[state, word] & reads[expression, word]
    return _answer(given.answers)


@inner_kernel
def _asked(answers: Answers, kind: int, first: int, second: int) -> int:
    answers.question[0] = kind
    answers.question[1] = first
    answers.question[2] = second
    for k in range(3, len(answers.question)):
        answers.question[k] = 0
    return _answer(answers)


@inner_kernel
def _answer(answers: Answers) -> int:
    known = answers.questions.size[0]
    number = number_of(answers.questions, answers.question)
    return answers.values[number] if 0 <= number < known else STOP


@inner_kernel
def _advance(digits: Ints, firsts: Ints, lasts: Ints, count: int) -> bool:
    """To the next combination, if there is one. The last digit moves fastest."""
    for k in range(count - 1, -1, -1):
        digits[k] += 1
        if digits[k] < lasts[k]:
            return True
        digits[k] = firsts[k]
    return False


@inner_kernel
def _bisect(values: Floats, value: float, low: int, high: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        if values[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low


@inner_kernel
def _sort(values: Ints) -> None:
    """Shell's sort, since Numba's own allocates."""
    gap = 1
    while 3 * gap + 1 < len(values):
        gap = 3 * gap + 1
    while gap:
        for last in range(gap, len(values)):
            value = values[last]
            k = last
            while k >= gap and values[k - gap] > value:
                values[k] = values[k - gap]
                k -= gap
            values[k] = value
        gap //= 3
