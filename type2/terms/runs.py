"""The best run of an automaton with jumps, as a term."""

import functools

from type2.terms.algebra import Source, Sum
from type2.terms.lattice import Form, Lattice, highest, ramp, stretched


def best_run(source: Source) -> Sum:
    """Its unknowns are the values of the automaton's states, each scaled to its bounds."""
    automaton = source.automaton

    def value(state: int) -> Form:
        return ramp(state, *automaton.bounds(state))

    @functools.cache
    def value_after(state: int, letter: int) -> Form:
        reward, discount, target = automaton.edges[state][source.letters[letter]]
        jumping = [stretched(value_after(t, letter), r, d) for r, d, t in automaton.jumps[state]]
        return highest([stretched(value(target), reward, discount), *jumping])

    @functools.cache
    def derivative(state: int, letter: int) -> Form:
        low, high = automaton.bounds(state)
        return stretched(value_after(state, letter), -low / (high - low), 1 / (high - low))

    return Sum.of(Lattice(derivative, value(automaton.start)))
