"""Choosing how a round explores. No bound's validity rests on this."""

import numpy as np

from learners.arrays import Floats, Mask
from learners.environments.index import RESET
from learners.kernels import kernel
from learners.learning.active_sampling import ActiveSamplingTask, few_visits
from learners.learning.first_visits import FirstVisits
from learners.learning.following import PolicyFollower
from learners.learning.knowledge import Knowledge
from learners.learning.optimistic_policy import OptimisticPolicy
from learners.learning.sampling_loops import BETWEEN_EPISODES, RolloutPolicy, StepCounts, StepLimits
from learners.learning.value_bounds import ValueBounds
from learners.learning.workers import Workers
from learners.product.product import Product, ProductMDP

_NEGLIGIBLE = 0.25  # Of the target: a discounted gap that is not worth a step.
_MUCH = 0.2  # Of the gap. Where the start is so much of it, resets are taken to be cheap.
_RESETS_PER_STEP = 8
_TURN = 8  # One round in so many neither follows the optimistic policy nor uses set_state=.


class Explorer:
    """It tries new pairs while that is cheap, then looks for a good policy, then for the proof."""

    def __init__(
        self, product: Product, workers: Workers, bounds: ValueBounds, known: Knowledge
    ) -> None:
        self._workers = workers
        self._bounds = bounds
        self._known = known
        self._first_visits = FirstVisits(workers)
        self._optimist = None
        if bounds.contracts and not known.structure:  # There, any step of a kind is as good.
            self._optimist = OptimisticPolicy(product, bounds)
        self._follower = PolicyFollower(workers)
        self._state = BETWEEN_EPISODES
        self._values = np.zeros(0)
        self._rounds = self._latest_draws = 0

    @property
    def is_finding_pairs(self) -> bool:
        return self._first_visits.new_pairs(self._bounds.sets) > 0

    def abandon_episode(self) -> None:
        """Others are about to take steps."""
        self._state = BETWEEN_EPISODES
        self._follower.abandon()

    def explore(
        self, contributions: Floats, visits: Floats, target: float, limits: StepLimits
    ) -> StepCounts:
        self._rounds += 1
        frontier = self._frontier(_NEGLIGIBLE * target)
        sets = self._bounds.sets
        taken = self._first_visits.take(sets, frontier, self._latest_draws, self._state, limits)
        if not taken.draws and (policy := self._optimistic_policy(target)):
            most = min(limits.usual, limits.most)  # It pauses within an episode, to plan anew.
            taken = self._follower.follow(policy, limits._replace(most=most))
        else:
            self._follower.abandon()
        if not taken.draws:
            taken = self._sample_actively(contributions, visits, frontier, limits)
        self._latest_draws = taken.draws
        self._state = taken.state if self._workers.keep_their_place else BETWEEN_EPISODES
        return taken

    def _optimistic_policy(self, target: float) -> RolloutPolicy | None:
        if self._optimist is None or self._bounds.sets.all_alike or not self._rounds % _TURN:
            return None
        if not self._optimist.improve(target):
            return None
        return self._optimist.for_rollouts(_NEGLIGIBLE * target)

    def _sample_actively(
        self, contributions: Floats, visits: Floats, frontier: Mask, limits: StepLimits
    ) -> StepCounts:
        sets = self._bounds.sets
        transitions = sets.empirical.transitions
        states = len(transitions.first_pair) - 1
        if len(self._values) != states:
            self._values = np.zeros(states)
        is_exact = sets.complete & (np.diff(transitions.first_outcome) == 1)
        contributions = np.where(~is_exact & (contributions > 0), contributions, 0)
        if contributions[RESET] > _MUCH * contributions.sum():
            contributions[RESET] *= _RESETS_PER_STEP
        task = ActiveSamplingTask(
            transitions=transitions,
            visits=visits,
            contributions=contributions,
            is_frontier=frontier,
            all_alike=sets.all_alike,
            deterministic=self._known.most_outcomes == 1,
            sets_state=self._known.can_be_set and self._rounds % _TURN > 0,
            values=self._values,
            state=self._state,
        )
        total = StepCounts()
        for taken, values in self._workers.run(task, limits):
            total = total.then(taken)
            self._values = values
        return total

    def _frontier(self, negligible: float) -> Mask:
        """The pairs with few visits, where that matters. They are the way to unseen states."""
        bounds = self._bounds
        sets = bounds.sets
        frontier = (sets.visits < few_visits(sets.all_alike)) & ~sets.complete
        if frontier[1:].any():
            tables = bounds.lower.values, bounds.upper.highest
            gaps = _discounted_gaps(sets.empirical, *tables, bounds.is_late)
            actions = np.diff(sets.empirical.transitions.first_pair)
            frontier[1:] &= np.repeat(gaps > negligible, actions)
        return frontier


def _discounted_gaps(mdp: ProductMDP, lower: Floats, upper: Floats, is_late: Mask) -> Floats:
    """By state: its greatest gap, times the discount on the best way that is known to get there."""
    gaps = np.zeros(lower.shape[1])
    _search_gaps(mdp, lower, upper, is_late, np.zeros(lower.shape), gaps)
    return gaps


@kernel
def _search_gaps(
    mdp: ProductMDP, lower: Floats, upper: Floats, is_late: Mask, weight: Floats, gaps: Floats
) -> None:
    automaton, transitions = mdp
    first_pair, first_outcome, next_state, letters, _ = transitions
    queue = [(0, state, 1.0) for state in next_state[: first_outcome[RESET + 1]]]
    for memory, state, arriving in queue:  # The list grows as states are reached.
        if is_late[0]:
            break
        if arriving <= 1.1 * weight[memory, state]:
            continue
        weight[memory, state] = arriving
        gaps[state] = max(gaps[state], arriving * (upper[memory, state] - lower[memory, state]))
        for jump in range(automaton.first_jump[memory], automaton.first_jump[memory + 1]):
            leaving = arriving * automaton.jump_discount[jump]
            queue.append((automaton.jump_target[jump], state, leaving))
        for outcome in range(
            first_outcome[first_pair[state]], first_outcome[first_pair[state + 1]]
        ):
            target = automaton.target[memory, letters[outcome]]
            leaving = arriving * automaton.discount[memory, letters[outcome]]
            if leaving > 1.1 * weight[target, next_state[outcome]]:
                queue.append((target, next_state[outcome], leaving))
