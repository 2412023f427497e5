"""``sample_bound``: a number of steps that suffices (Lemma 23 of docs/steps.md)."""

import math
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import gmpy2
from gmpy2 import mpq, mpz

from learners.environments.environment import Environment, offered_actions, require_environment
from learners.environments.logged import CANNOT_BE_STEPPED
from learners.environments.wrappers import time_limit
from learners.learning.criteria import maximand, require_learnable
from learners.learning.knowledge import Knowledge
from learners.learning.learn import METHODS, method_named
from learners.options import Accuracy, optional_natural
from type2 import Automaton, BudgetExceeded, Criterion, Error, InvalidInput, Machine, modulus
from type2.automata.horizon import horizon
from type2.budget import MAX_SIZE, TIMEOUT, Budget
from type2.criteria import names_read_by
from type2.errors import brief, excerpt

_MOST_BITS = 2**26  # Of the paper's bound.


class _Sizes(NamedTuple):
    """No environment that is meant has more."""

    states: int
    actions: int

    @property
    def pairs(self) -> int:
        return self.states * self.actions + 1  # The reset is one.


def sample_bound(
    f: Machine | Criterion,
    env: Environment,
    *,
    epsilon: Any,
    delta: Any = 0.05,
    method: str = "certified",
    max_actions: int | None = None,
    timeout: Any = TIMEOUT,
    max_size: int = MAX_SIZE,
) -> int:
    """Give a number of steps within which ``learn`` certifies, with probability ``1 - delta``.

    It holds for every environment of this size, so it is far above what a run takes. It is for a
    run with no executor, in which no budget or time limit cuts in, and it leaves rounding aside.

    Args:
        f: The objective. ``learn`` must be able to build its whole automaton.
        env: The environment. No step is taken, and only its sizes are read.
        epsilon: As for ``learn``.
        delta: As for ``learn``.
        method: "certified" or "uniform". For "orlc" the answer is only the order of the paper's
            bound, with no constants and no logarithms of the sizes.
        max_actions: The most actions of any state, where the environment cannot say.
        timeout: The most seconds for the analysis of ``f``.
        max_size: The most edges of the objective's automaton.

    Returns:
        The number of steps. The paper's may be too long to print: take ``math.log10`` of it.

    Raises:
        InvalidInput: An option is out of range, or ``env`` cannot say how large it is.
        NotContinuous: ``f`` is a probability that no horizon decides.
        BudgetExceeded: The whole automaton of ``f`` does not fit the budgets.

    Example:
        >>> import learners, objectives
        >>> grid = learners.GridWorld("A.g", slip=0.2)
        >>> env = learners.Simulator(grid, grid.label)
        >>> f = objectives.discounted_ltl("F g", gamma=0.9)
        >>> steps = learners.learn(f, env, epsilon=0.1, seed=0).samples
        >>> steps <= learners.sample_bound(f, env, epsilon=0.1)
        True
    """
    env = require_environment(env)
    if env.logged is not None:
        raise InvalidInput(CANNOT_BE_STEPPED)
    if not isinstance(method, str) or method not in METHODS:
        raise InvalidInput(f"No bound is known for {brief(method)}. Use one of {list(METHODS)}.")
    f, minimizes = require_learnable(f, env)
    env = env.with_propositions(names_read_by(f))
    accuracy = Accuracy.checked(epsilon, delta)
    budget = Budget(timeout, max_size)
    actions = optional_natural("max_actions", max_actions, least=1) or _most_actions(env)
    sizes = _Sizes(env.state_count, actions)
    learner = method_named(method)
    objective = maximand(f, minimizes, env, learner, Knowledge(), budget)
    assert isinstance(objective, Machine)  # Nothing is stated, so any other was refused.
    automaton, goal, _ = learner.approximate(objective, accuracy.epsilon, budget)
    if not isinstance(automaton, Automaton) or goal > accuracy.epsilon:
        raise BudgetExceeded(
            f"The whole automaton of {excerpt(f.name)} is too large, and no bound on the steps is "
            "proved for one that is built on demand. Use a larger epsilon, or a shorter horizon."
        )
    if method == "orlc":
        limits: dict[str, Any] = {"timeout": budget, "max_size": max_size}
        letters = modulus(objective, accuracy.epsilon / 3, **limits)
        return _order_of_the_papers(automaton, letters, sizes, accuracy)
    return _proved(automaton, env, sizes, accuracy, method, budget)


def _proved(
    automaton: Automaton,
    env: Environment,
    sizes: _Sizes,
    accuracy: Accuracy,
    method: str,
    budget: Budget,
) -> int:
    """N of Lemma 23, under the names that it has there."""
    from learners.learning.effort import MOST_DRAWS  # These load Numba.
    from learners.learning.reward_free import SHARE, SMALLEST_BATCH, TAIL, sweeps_for

    target = accuracy.epsilon - 2 * automaton.error
    letters = budget.enforce(lambda: horizon(automaton, TAIL * target))
    if (limit := time_limit(env.underlying)) < letters:
        warnings.warn(
            f"The bound is for episodes that may go on for {letters:,} steps, but this environment "
            f"ends them after {limit:,}. With that limit, no number of steps need suffice.",
            stacklevel=3,
        )
    sweeps = sweeps_for(automaton, letters)
    episode = letters + 1
    batch = max(SMALLEST_BATCH, sweeps * len(automaton) * sizes.pairs) + episode
    low, high = automaton.bounds()
    p = target / (40 * max(high - low, target))
    outcomes, rho = _radius_terms(automaton, env, sizes, accuracy.delta, method)

    episodes = math.ceil(4 * sizes.pairs * batch / p) + 1
    while True:
        c = rho + outcomes * math.ceil(math.log(2 * outcomes * int(episodes) * episode) + 1e-9)
        needed = math.ceil(32 * c * sizes.pairs * episode / p**2) + 1
        if episodes >= needed:
            return int(SHARE * (episodes * episode + 3 * batch) + 4 * MOST_DRAWS * (sweeps + 4))
        episodes = int(needed)


def _radius_terms(
    automaton: Automaton, env: Environment, sizes: _Sizes, delta: mpq, method: str
) -> tuple[int, int]:
    """Whole numbers that are at least K and rho of Lemma 2, for every pair."""
    from learners.learning import events  # These load Numba.
    from learners.learning.pooling import greatest_log_share

    if env.structure is not None:
        rho = events.events_for_a_structure(delta).confidence_sets
        rho += greatest_log_share(sizes.states, sizes.pairs)
        return max(sizes.states, *_list_lengths(env)), math.ceil(rho) + 1
    if method == "uniform":
        rho = events.events_for_every_objective(delta, automaton.alphabet).confidence_sets
    else:
        rho = events.events_for_one_objective(delta).confidence_sets
    rho += math.log((sizes.states + 1) * sizes.actions)
    return sizes.states * len(automaton.alphabet), math.ceil(rho) + 1


def _order_of_the_papers(
    automaton: Automaton, letters: int, sizes: _Sizes, accuracy: Accuracy
) -> int:
    """ORLC takes about U A H**2 / epsilon**2 episodes, where U counts the histories."""
    branching = mpz(sizes.states * sizes.actions)
    if letters * gmpy2.bit_length(branching) > _MOST_BITS:
        raise BudgetExceeded(
            f"The paper's bound is above {branching}**{letters:,}, which is too long to write out. "
            "Use a larger epsilon, or a shorter horizon."
        )
    histories = mpz(letters)
    if branching > 1:
        histories = (branching ** (letters + 1) - branching) // (branching - 1)
    low, high = automaton.bounds()
    precision = ((high - low) / (accuracy.epsilon / 3)) ** 2
    confidence = math.log(int(accuracy.delta.denominator)) - math.log(int(accuracy.delta.numerator))
    steps = histories * sizes.actions * letters**3
    return int(steps * math.ceil(precision * max(1, mpq(confidence))))


def _most_actions(env: Environment) -> int:
    if env.known_model is not None:
        index = env.known_model.index
        return max(len(index.pairs(state)) for state in range(len(index.states)))
    if env.has_fixed_actions:
        return len(offered_actions(env, None))
    if counts := [len(actions) for _, actions in _listed_actions(env)]:
        return max(counts)
    raise InvalidInput(
        "The environment cannot say how many actions a state may have. Give max_actions=."
    )


def _listed_actions(env: Environment) -> Iterator[tuple[Any, Any]]:
    for state in env.listed_states() or ():
        with suppress(Error):  # A run that came to this state would end with that error.
            yield state, offered_actions(env, state)


def _list_lengths(env: Environment) -> list[int]:
    assert env.structure is not None
    lengths = []
    for state, actions in _listed_actions(env):
        for action in actions:
            with suppress(Exception):  # Likewise. It may also be one in which episodes end.
                lengths.append(len(list(env.structure(state, action)[1])))
    if not lengths:
        raise InvalidInput(
            "The bound needs the longest list that structure= gives, and the environment's states "
            "cannot be listed. Give it a discrete observation space, or leave structure= out."
        )
    return lengths
