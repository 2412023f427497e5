"""An online objective in a Simulator: the policy fixes the actions, and the jumps are learnt."""

from collections.abc import Hashable
from typing import Any

import gymnasium
from gmpy2 import mpq

from learners.environments.chart import Transition, freeze
from learners.environments.simulator import ASSUMED_STATES, Simulator
from learners.evaluation.driving import Driver
from learners.evaluation.evaluation import Evaluation
from learners.evaluation.exact import BEST_JUMPS
from learners.learning.learn import learn
from learners.results.policy import Policy
from type2 import Error, InvalidInput, Machine, ProgramError
from type2.errors import brief


def value_with_jumps(
    policy: Policy, f: Machine, env: Simulator, epsilon: mpq, delta: mpq, **options: Any
) -> Evaluation:
    if not env.countable:
        raise InvalidInput(
            "The best online jumps can be found only among finitely many states. Use "
            'jumps="hindsight", or give the Simulator a state= function.'
        )
    states = env.state_count * ASSUMED_STATES
    driver = Driver(policy, env)
    chain = Simulator(_Driven(driver), _label, states=states)
    try:
        result = learn(f, chain, epsilon=epsilon, delta=delta, progress=False, **options)
    except ProgramError as error:
        if isinstance(inner := error.__cause__, Error):  # It names the true culprit.
            raise inner from inner.__cause__
        raise
    return Evaluation(
        lower=result.lower,
        upper=result.upper,
        epsilon=epsilon,
        delta=delta,
        samples=result.samples,
        method="rollouts, with learnt jumps",
        reason=result.reason,
        assumptions=(
            BEST_JUMPS,
            "Below, a state is the environment's together with the policy's memory.",
            *result.assumptions,
        ),
        notes=(*driver.notes, *result.notes),
    )


def _label(step: Transition) -> Hashable:
    return step.info["tail" if step.action is None else "letter"]


class _Driven(gymnasium.Env[Any, Any]):
    """The environment with the policy built in. Its one action is to go on."""

    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self.action_space = gymnasium.spaces.Discrete(1)
        self.observation_space = gymnasium.spaces.Discrete(1)  # `states=` overrides it.

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self._driver.reset(seed)
        return self._observation(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        letter, terminated, truncated = self._driver.step()
        if terminated:
            info = {"letter": letter, "tail": self._driver.tail()}
            return (self._driver.state,), 0, True, truncated, info
        return self._observation(), 0, False, truncated, {"letter": letter}

    def _observation(self) -> Hashable:
        try:
            hash(memory := freeze(self._driver.memory))
        except TypeError:
            raise ProgramError(
                f"The policy's memory {brief(self._driver.memory)} is not hashable. Use a tuple."
            ) from None
        return self._driver.state, memory
