"""A known model as arrays."""

from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from learners.arrays import Ints, ints
from learners.environments.columns import as_column
from learners.environments.environment import Environment
from learners.environments.letters import positions
from learners.environments.mdp import MDP
from learners.product.product import Transitions
from type2 import Machine
from type2.alphabets import Alphabet
from type2.criteria import CVaR, names_read_by
from type2.name_sets import has_many_letters

NO_OUTCOME = -1  # In place of one of the MDP's: a certain step that it does not list.


class KnownModel(NamedTuple):
    """An MDP, or a policy's chain in it. A final state loops, on the letter that repeats."""

    mdp: MDP
    alphabet: Alphabet
    transitions: Transitions
    origin: Ints  # By outcome: the MDP's own, or NO_OUTCOME.


def for_letters_of(env: Environment, f: Any) -> Any:
    """An objective with many letters keeps only those that a known model's label gives."""
    if isinstance(f, CVaR):
        return replace(f, objective=for_letters_of(env, f.objective))
    if env.known_model is None or not isinstance(f, Machine) or not has_many_letters(f.alphabet):
        return f
    return f.restricted_to(env.known_model.with_propositions(names_read_by(f)).distinct_letters)


def known_model(mdp: MDP, alphabet: Alphabet) -> KnownModel:
    from learners.product.layered import with_tails  # This loads Numba.

    listed = transitions_of(mdp, alphabet)
    if not mdp.layout.tails:
        return KnownModel(mdp, alphabet, listed, np.arange(len(listed.letter)))
    finals = ints(sorted(mdp.layout.tails))
    loops = listed.first_outcome[listed.first_pair[finals]]
    origin = np.insert(np.arange(len(listed.letter)), loops, NO_OUTCOME)
    return KnownModel(mdp, alphabet, with_tails(listed, mdp.layout, alphabet), origin)


def transitions_of(mdp: MDP, alphabet: Alphabet) -> Transitions:
    letters = mdp.letter_column
    places = ints(positions(letters.values, mdp.layout, alphabet))
    idle = np.full(len(mdp.letters) - len(letters), len(alphabet))
    exact = as_column(mdp.probabilities)
    rounded = lru_cache(maxsize=1024)(float)  # It is slow, and probabilities tend to repeat.
    return Transitions(
        first_pair=np.array(mdp.layout.first_pair, np.int64),
        first_outcome=np.asarray(mdp.first_outcome, np.int64),
        next_state=np.asarray(mdp.next_states, np.int64),
        letter=np.append(idle, places[letters.positions]),
        probability=np.fromiter(map(rounded, exact.values), np.float64)[exact.positions],
    )
