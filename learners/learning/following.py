"""Episodes of a policy on the product, taken only for the outcomes that they show."""

import numpy as np

from learners.learning.policy_evaluation import RolloutTask
from learners.learning.sampling_loops import EpisodeGroup, RolloutPolicy, StepCounts, StepLimits
from learners.learning.workers import Workers


class PolicyFollower:
    """An episode that is paused goes on at the next call, unless ``abandon`` comes between."""

    def __init__(self, workers: Workers) -> None:
        self._workers = workers
        self._paused = EpisodeGroup(np.zeros((0, 0)))

    @property
    def is_under_way(self) -> bool:
        return self._paused.begun > 0

    def abandon(self) -> None:
        self._paused = EpisodeGroup(np.zeros((0, 0)))

    def follow(self, policy: RolloutPolicy, limits: StepLimits) -> StepCounts:
        group = self._paused._replace(waiting=np.zeros(np.shape(policy.choice)))
        total = StepCounts()
        for batch in self._workers.run(RolloutTask(policy, group), limits):
            total = total.then(batch.taken)
            if self._workers.keep_their_place:
                self._paused = batch.unfinished
        return total._replace(state=self._paused.state)
