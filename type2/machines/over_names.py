"""Objectives over many names, which can be made anew for just the letters that occur."""

from collections.abc import Callable

from gmpy2 import mpq

from type2.alphabets import Alphabet
from type2.automata.automaton import Automaton
from type2.budget import Budget
from type2.machines.composite import short
from type2.machines.machine import Machine
from type2.name_sets import UnlistedSets


def over_names(name: str, alphabet: Alphabet, make: Callable[[Alphabet], Machine]) -> Machine:
    """``make(alphabet)``, where ``make`` takes any list of sets of the same names."""
    f = _Unlisted(alphabet, short(name)) if isinstance(alphabet, UnlistedSets) else make(alphabet)
    f.remake = make
    return f


class _Unlisted(Machine):
    alphabet: UnlistedSets

    def build_automaton(self, epsilon: mpq, budget: Budget) -> Automaton:
        self.alphabet.refuse()
