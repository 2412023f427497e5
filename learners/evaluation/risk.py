"""A policy's CVaR, in a model or from rollouts (docs/risk.md)."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from gmpy2 import RoundDown, RoundUp, mpq

from learners.arrays import Floats
from learners.environments.environment import TAIL_ASSUMPTION, Environment
from learners.environments.letters import positions
from learners.environments.mdp import MDP, require_model, require_one_start
from learners.environments.replay import exclusive_use
from learners.evaluation.acting import ClosedLoop
from learners.evaluation.chain import MarkovChain
from learners.evaluation.episodes import AutomatonEpisodes, Episodes, ProgramEpisodes
from learners.evaluation.rollouts import INDEPENDENT_EPISODES, cut_short, why_it_stopped
from learners.options import Accuracy, RunLimits
from learners.planning.risk.bounds import TailTask, negated_tail
from learners.planning.risk.cvar import best_tail, tail_note
from learners.product.approximation import Approximations
from learners.results.certificate import CERTIFIED, out_of_samples
from learners.results.policy import Policy
from learners.results.result import Evaluation
from learners.statistics.tails import least_tail_mean, most_tail_mean, uniform_radius
from type2 import Automaton, InvalidInput, Machine
from type2.budget import TO_GIVE_UP, Budget
from type2.criteria import CVaR
from type2.rationals import to_float

_FIRST_EPISODES = 50
_GROWTH = 1.25  # Of the episodes, between looks at the bounds.
_FINEST = 1e-4  # Of the magnitude. Finer bounds would take billions of episodes.
_NEEDS_A_MODEL = "Samples bound only the CVaR of a program. That of {} takes probabilities"


def cvar_value(
    policy: Policy,
    f: CVaR,
    env: Environment,
    accuracy: Accuracy,
    limits: RunLimits,
    seed: int,
    *,
    minimizes: bool,
) -> Evaluation:
    objective = f.objective
    if env.known_model is not None or not isinstance(objective, Machine):
        mdp = require_model(env, _NEEDS_A_MODEL.format(objective.name))
        budget = limits.analysis_budget()
        solve = partial(_in_a_model, policy, f, mdp, accuracy.epsilon, minimizes=minimizes)
        return budget.enforce(partial(solve, budget), TO_GIVE_UP)
    require_one_start(env, "a CVaR")
    signed = -objective if minimizes else objective
    fit = Approximations(signed, accuracy.epsilon, 16, limits.analysis_budget()).for_sampling()
    approximation = fit.approximation
    if isinstance(approximation, Automaton) and approximation.has_jumps:
        raise InvalidInput(
            f"The best online jumps for a CVaR of {objective.name} take probabilities. Give a "
            'learners.MDP, or make the objective with jumps="hindsight".'
        )
    with exclusive_use(env):
        loop = ClosedLoop(policy, env)
        episodes = (
            Budget(limits.timeout).enforce(
                partial(AutomatonEpisodes, approximation, loop, limits.max_samples), TO_GIVE_UP
            )
            if isinstance(approximation, Automaton)
            else ProgramEpisodes(approximation, loop, limits)
        )
        rollouts = _TailRollouts(episodes, f.level, accuracy._replace(epsilon=fit.goal))
        found = fit.reported(rollouts.run(seed, limits), accuracy.epsilon)
    found = negated_tail(found) if minimizes else found
    return replace(found, notes=(tail_note(f, found, minimizes=minimizes), *found.notes))


def _in_a_model(
    policy: Policy, f: CVaR, mdp: MDP, epsilon: mpq, budget: Budget, *, minimizes: bool
) -> Evaluation:
    """The starts of a mixture's chain draw its part, so the distributions are what is mixed."""
    alphabet = f.alphabet_for(mdp.distinct_letters)
    positions(mdp.step_letters, mdp.layout, alphabet)
    chain = MarkovChain(policy, mdp, budget)
    model = chain.as_model(alphabet, budget)
    task = TailTask(model, [p for p, _ in chain.starts], f.level, epsilon, budget.share(1))
    found = best_tail(f, task, minimizes=minimizes)
    return Evaluation(
        lower=found.lower,
        upper=found.upper,
        epsilon=epsilon,
        method=found.method,
        reason=found.reason,
        assumptions=(*chain.assumptions, *found.assumptions),
        notes=(*found.notes, *chain.notes),
        value_at_risk=found.value_at_risk,
    )


class _TailRollouts:
    """The bounds are looked at after numbers of episodes that are fixed beforehand."""

    def __init__(self, episodes: Episodes, level: mpq, accuracy: Accuracy) -> None:
        self._episodes = episodes
        self._level = max(float(level), 1e-300)
        self._accuracy = accuracy
        self._error = episodes.approximation.error
        self._width = accuracy.epsilon - 2 * self._error
        self._bounds = episodes.bounds
        self._threshold: float | None = None

    def run(self, seed: int, limits: RunLimits) -> Evaluation:
        episodes = self._episodes
        if not self._is_certified:
            limits.require_an_end(self._accuracy.epsilon, episodes.magnitude, _FINEST)
        budget = Budget(limits.timeout, limits.max_size)
        reason = why_it_stopped(lambda: self._narrow(seed), budget)
        return Evaluation(
            lower=min(self._bounds) - self._error,
            upper=max(self._bounds) + self._error,
            epsilon=self._accuracy.epsilon,
            delta=self._accuracy.delta,
            samples=episodes.samples,
            method="rollouts",
            reason=reason,
            assumptions=(
                INDEPENDENT_EPISODES,
                TAIL_ASSUMPTION,
                *episodes.approximation.assumptions,
            ),
            notes=(*episodes.loop.notes, *episodes.notes),
            value_at_risk=self._threshold,
        )

    @property
    def _is_certified(self) -> bool:
        return self._bounds[1] - self._bounds[0] <= self._width

    def _narrow(self, seed: int) -> str:
        episodes = self._episodes
        negligible = float(min(self._width, mpq(episodes.magnitude))) / 16
        returns = np.zeros((0, 2))
        look = 0
        while not self._is_certified:
            batch = np.empty((math.ceil(_FIRST_EPISODES * _GROWTH**look) - len(returns), 2))
            for k in range(len(batch)):
                episodes.loop.reset(None if k or look else seed)
                if (ends := episodes.finish(negligible)) is None:
                    return out_of_samples(episodes.samples)
                batch[k] = ends
            returns = np.vstack([returns, batch])
            look += 1
            chance = self._accuracy.delta / (2 * look * (look + 1))
            gap = self._look(returns, uniform_radius(len(returns), chance))
            lower, upper = self._bounds
            if episodes.truncations and gap > 0.9 * self._width and upper - lower <= 1.5 * gap:
                return cut_short(episodes.truncations, len(returns), gap)
        return CERTIFIED

    def _look(self, returns: Floats, radius: float) -> float:
        """Narrows the bounds. Gives how far apart the episodes' own intervals keep them."""
        least = to_float(self._episodes.bounds[0], RoundDown)
        most = to_float(self._episodes.bounds[1], RoundUp)
        lows, highs = np.sort(np.clip(returns, least, most), axis=0).T
        level = self._level
        lower = mpq(least_tail_mean(lows, level, radius, least))
        upper = mpq(most_tail_mean(highs, level, radius, most))
        self._bounds = max(self._bounds[0], lower), min(self._bounds[1], upper)
        self._threshold = float(np.quantile(returns.mean(axis=1), level, method="inverted_cdf"))
        return most_tail_mean(highs, level, 0, most) - least_tail_mean(lows, level, 0, least)
