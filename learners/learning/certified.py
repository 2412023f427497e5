"""The two methods whose bounds are proved in docs/guarantee.md. They differ in their events."""

from learners.learning.events import (
    Events,
    events_for_a_structure,
    events_for_every_automaton,
    events_for_every_objective,
    events_for_one_objective,
)
from learners.learning.method import OPTIONAL_FEATURES, Method, Run
from learners.learning.rounds import Learner
from learners.learning.stages import learn_in_stages
from learners.product.approximation import BuchiObjective
from learners.results.policy import Policy
from type2.unfolding.layers import OnDemand


class Certified(Method):
    """All four events, for an objective that was fixed before the counts were seen."""

    name = "certified"
    is_proved = True
    supports = OPTIONAL_FEATURES
    runs_on_demand = True

    def learn(self, run: Run) -> Policy:
        run.parts.sampler.keep_time(run.parts.monitor.budget)
        has_structure = run.parts.known.structure
        events = events_for_a_structure(run.delta) if has_structure else self._events(run)
        if isinstance(run.approximation, OnDemand):
            return learn_in_stages(run, run.approximation, events)
        if isinstance(run.approximation, BuchiObjective):
            from learners.learning.probability import learn_probability  # This loads SciPy.

            return learn_probability(run, events)
        learner = Learner(run, events)
        learner.run_rounds()
        return learner.final_policy()

    def _events(self, run: Run) -> Events:
        if isinstance(run.approximation, OnDemand):
            return events_for_every_automaton(run.delta)
        return events_for_one_objective(run.delta)


class Uniform(Certified):
    """Lemmas 2 and 5 alone, which hold for every objective at once."""

    name = "uniform"
    holds_for_every_objective = True

    def _events(self, run: Run) -> Events:
        return events_for_every_objective(run.delta, run.parts.sampler.alphabet)
