"""LTL itself: 1 or 0. It is continuous exactly when some finite horizon always settles it."""

import functools
from collections.abc import Iterator
from typing import Any

from objectives.building import NEAREST_GAMMA, TRUTH_VALUES, named_recurrence
from objectives.in_the_limit.surrogates import bozkurt
from objectives.logic.diagrams import FALSE, TRUE
from objectives.logic.letters import letters_of_formulas
from objectives.logic.progression import Progression, too_deep, within
from objectives.logic.syntax import TEMPORAL, Syntax, Written, parse, title, without_discounts
from objectives.omega import graphs
from objectives.omega.automaton import OmegaAutomaton
from objectives.omega.graphs import NO_MARKS, Marks
from objectives.omega.structure import Letter
from objectives.omega.translation import translate
from type2 import Machine, NotContinuous, Q, Stream
from type2.alphabets import Alphabet
from type2.budget import MAX_SIZE, TIMEOUT, Budget
from type2.errors import brief, excerpt
from type2.name_sets import common_letters, has_many_letters, single_names

_States = frozenset[int]
_StatePair = tuple[_States, _States]  # Of the automata of the formula and of its negation.


def bounded_ltl(formula: Written) -> Machine:
    """1 if a stream satisfies ``formula``, whose operators all have bounds, as in ``F<=5 a``.

    Args:
        formula: The formula as text, or the ``pathlib.Path`` of a file that holds it.

    Returns:
        An objective over the sets of its names.

    Raises:
        InvalidInput: If the formula is malformed, or an operator has no bound.

    Example:
        >>> f = objectives.bounded_ltl("F<=2 goal")
        >>> print(f(type2.Stream.lasso([[], []], ["goal"])).digits(3))
        1.000
    """
    syntax = without_discounts(parse(formula))
    for part in syntax.parts():
        if part.operator in TEMPORAL and part.window is None:
            raise part.refusal("has no bound. Give one, as in F<=10 or U[2..5], or use ltl.")
    return _bounded(syntax, title(formula), negated=False)


def _bounded(syntax: Syntax, name: str, *, negated: bool) -> Machine:
    progression = Progression(syntax.names, None)

    def step(residue: int, letter: Letter) -> Any:
        try:
            following = progression.after(residue, letter)
        except RecursionError:
            raise too_deep(f"reading {brief(name)}") from None
        return following == TRUE, following not in (TRUE, FALSE), following

    start = progression.start(progression.formulas.read(syntax, negated=negated))
    return named_recurrence(
        f"bounded_ltl({name})",
        step,
        letters_of_formulas(syntax),
        start,
        value_range=TRUTH_VALUES,
    )


def ltl(formula: Written, *, timeout: Any = TIMEOUT, max_size: int = MAX_SIZE) -> Machine:
    """1 if the stream satisfies ``formula``, which must be finitary, and otherwise 0.

    Args:
        formula: The formula as text, or the ``pathlib.Path`` of a file that holds it.
        timeout: Seconds allowed, or None for no limit.
        max_size: How many edges may be built, or letters read.

    Returns:
        An objective over the sets of its names.

    Raises:
        InvalidInput: If the formula is malformed, or has a discount.
        NotContinuous: Unless some horizon settles the formula on every stream.
        BudgetExceeded: If time or size runs out.

    Example:
        >>> f = objectives.ltl("a & X b")
        >>> print(f(type2.Stream.lasso(["a"], ["b"])).digits(3))
        1.000
    """
    syntax = without_discounts(parse(formula))
    return truth_value(syntax, title(formula), Budget(timeout, max_size), negated=False)


def truth_value(syntax: Syntax, name: str, budget: Budget, *, negated: bool) -> Machine:
    if not any(part.operator in TEMPORAL and part.window is None for part in syntax.parts()):
        return _bounded(syntax, name, negated=negated)
    yes, no = (translate(syntax, name, budget, negated=side) for side in (negated, not negated))
    return decided_by(yes, no, name, budget)


def decided_by(yes: OmegaAutomaton, no: OmegaAutomaton, name: str, budget: Budget) -> Machine:
    """Both are trimmed and generalised Büchi, and each accepts what the other does not."""
    alphabet = common_letters([yes.alphabet, no.alphabet])
    start = frozenset(yes.starts), frozenset(no.starts)

    @functools.cache
    def after(states: _StatePair, letter: Letter) -> _StatePair:
        return _stepped(yes, states[0], letter), _stepped(no, states[1], letter)

    def undecided(
        alphabet: Alphabet, states: _StatePair
    ) -> Iterator[tuple[_StatePair, Marks, int]]:
        budget.spend(len(alphabet))
        letters = {after(states, x): k for k, x in reversed(list(enumerate(alphabet)))}
        return ((following, NO_MARKS, k) for following, k in letters.items() if all(following))

    def require_finitary(alphabet: Alphabet) -> None:
        explore = functools.partial(graphs.explore, [start], functools.partial(undecided, alphabet))
        nodes, links = within(budget, f"deciding {excerpt(name)}", explore)
        for inside in graphs.components(links):
            node = inside[0].source
            lead = graphs.path(links, [0], node)
            lap = [inside[0], *graphs.path(inside, [inside[0].target], node)]
            prefix, cycle = (
                [alphabet.letters[link.guard or 0] for link in part] for part in (lead, lap)
            )
            holds = yes.accepts(prefix, cycle)
            raise _discontinuity(
                yes, holds, prefix, cycle, _example((yes, no)[holds], nodes[node][holds])
            )

    if has_many_letters(alphabet):  # A witness among a few is found far sooner.
        require_finitary(single_names(alphabet))
    require_finitary(alphabet)

    def step(states: _StatePair, letter: Letter) -> Any:
        following = after(states, letter)
        return not following[1], all(following), following

    return named_recurrence(f"ltl({name})", step, alphabet, start, value_range=TRUTH_VALUES)


def _stepped(automaton: OmegaAutomaton, states: _States, letter: Letter) -> _States:
    """Every state accepts something, so this is empty just when no way of going on is accepted."""
    sources = automaton.after_jumps(states)
    return frozenset(link.target for s in sources for link in automaton.reading(s, letter))


def _example(automaton: OmegaAutomaton, states: _States) -> tuple[list[Letter], list[Letter]]:
    """A lasso that the generalised Büchi automaton accepts from one of these states."""
    reached = set(graphs.reached(automaton.links, sorted(states)))
    links = [link for link in automaton.links if link.source in reached]
    inside = graphs.accepting_components(links, automaton.pairs)[0]
    marks = sorted(automaton.pairs[0].infinitely)
    marked = [next(link for link in inside if mark in link.marks) for mark in marks]
    lap = []
    for link, following in zip(marked, [*marked[1:], marked[0]], strict=True):
        lap += [link, *graphs.path(inside, [link.target], following.source)]
    lead = graphs.path(links, sorted(states), marked[0].source)
    return automaton.spelt(lead), automaton.spelt(lap)


def _discontinuity(
    automaton: OmegaAutomaton,
    holds: bool,
    prefix: list[Letter],
    cycle: list[Letter],
    ending: tuple[list[Letter], list[Letter]],
) -> NotContinuous:
    def families(k: int) -> tuple[Stream[Any], Stream[Any]]:
        return Stream.lasso(prefix, cycle), Stream.lasso(prefix + cycle * k + ending[0], ending[1])

    circling, leaving = families(3)
    return NotContinuous(
        f"{excerpt(automaton.name)} is not finitary, so it is not continuous and no program "
        f"computes it: {circling} is worth {int(holds)}, but {leaving} is worth {int(not holds)}, "
        "however often the first one's cycle is repeated before they part. The nearest learnable "
        "objectives are objectives.bozkurt(formula, gamma_accept=..., gamma=...), discounted_ltl "
        "and bounded_ltl. For its probability, with no discount, use objectives.probability "
        "(--as probability): plan takes that, and learn does if min_probability is stated.",
        families,
        bozkurt(automaton, gamma_accept=Q("0.9"), gamma=NEAREST_GAMMA, jumps="online"),
    )
