"""rlberry's UCBVI on environment x automaton. It runs in the environment of ``make rlberry``.

It answers each line of JSON on standard input, a task, with one on standard output.
"""

import json
import random
import sys
from functools import partial

import numba
import numpy as np
from rlberry import spaces
from rlberry.envs import Model as RlberryEnv
from rlberry_scool.agents.ucbvi import ucbvi

from tests.benchmarks.budgets import best_setting, grid
from tests.support.float_models import Model

# A bonus scale, and whether it is told the objective's bound on values. The last is the default.
SETTINGS = [(0.001, True), (0.1, True), (1.0, False)]


class ProductEnv(RlberryEnv):
    """UCBVI takes one discount and no rewards below 0, and knows nothing of episodes that end.

    So a smaller discount is a chance of falling into a sink, and rewards are shifted. UCBVI is told
    all about the sink, and takes no steps there.
    """

    def __init__(self, model, seed, tight):
        super().__init__()
        self._chance, self._reward, discount, self._following = (x.tolist() for x in model.product)
        self.gamma = model.discount.max()
        self._survival = (np.array(discount) / self.gamma).tolist()
        self._starts, self._sink = model.starts.tolist(), len(discount)
        self._shift = -min(0.0, model.reward.min())
        greatest = (1 - self.gamma) * model.bounds[1] if tight else model.reward.max()
        self.reward_range = 0.0, greatest + self._shift
        self.observation_space = spaces.Discrete(self._sink + 1)
        self.action_space = spaces.Discrete(model.shape[2])
        self._random, self.steps = random.Random(seed), 0

    def reset(self, *, seed=None, options=None):
        self._node = self._pick(self._starts)
        return self._node, {}

    def step(self, action):
        self.steps += 1
        node = self._node
        row = self._pick(self._chance[node][action])
        paid = self._reward[node][action][row]
        survives = self._random.random() < self._survival[node][action][row]
        self._node = self._following[node][action][row] if survives else self._sink
        return self._node, paid + self._shift, not survives, False, {}

    def reveal_sink(self, agent):
        agent.R_hat[self._sink] = self._shift
        agent.P_hat[self._sink] = np.arange(self._sink + 1) == self._sink
        agent.B_sa[:, self._sink] = 0

    def _pick(self, chances):
        return self._random.choices(range(len(chances)), chances)[0]


@numba.njit
def backward_induction(q_values, values, rewards, chances, gamma, greatest):
    """What rlberry's planner computes, without its passes over the chances that are 0."""
    horizon, states, actions = rewards.shape
    rows = chances.reshape(states * actions, states)
    is_uniform = np.array([(row == 1 / states).all() for row in rows])  # As all are at first.
    pairs, targets = np.nonzero((rows > 0) & ~is_uniform.reshape(-1, 1))
    ahead = np.zeros(states)
    for step in range(horizon - 1, -1, -1):
        expected = is_uniform * ahead.mean()
        for pair, target in zip(pairs, targets):  # noqa: B905
            expected[pair] += rows[pair, target] * ahead[target]
        for state in range(states):
            best = -np.inf
            for action in range(actions):
                value = rewards[step, state, action] + gamma * expected[state * actions + action]
                q_values[step, state, action] = value
                best = max(best, value)
            values[step, state] = min(best, greatest)
        ahead = values[step]


def recommend(q_values, values, rewards, chances, horizon, gamma, greatest):
    by_step = np.tile(rewards, (horizon, 1, 1))
    backward_induction(q_values, values, by_step, chances, gamma, greatest)


def require_same_plans():
    """rlberry's planner is plain Python, and would take days."""
    random = np.random.default_rng(0)
    chances = random.dirichlet([0.01] * 5, (5, 2))
    chances[chances < 1e-9] = 0
    chances[0] = 1 / 5
    task = random.random((4, 5, 2)), chances, 0.9, 2.0
    ours, theirs = ((np.zeros((4, 5, 2)), np.zeros((4, 5))) for _ in range(2))
    backward_induction(*ours, *task)
    ucbvi.backward_induction_reward_sd(*theirs, *task)
    np.testing.assert_allclose(ours[0], theirs[0])


def regrets(model, horizon, setting, seed):
    """What the recommended policy loses at each budget.

    The episode that passes a budget may finish, which favours UCBVI a little.
    """
    scale, tight = setting
    env = ProductEnv(model, seed, tight)
    agent = ucbvi.UCBVIAgent(
        env, gamma=env.gamma, horizon=horizon, bonus_scale_factor=scale, copy_env=False
    )
    agent.set_writer(None)
    env.reveal_sink(agent)
    for budget in grid():
        while env.steps < budget:
            agent._run_episode()  # `fit` would also plan the recommendation, at twice the cost.
        agent.fit(0)
        choices = [agent.policy(node) for node in range(env.observation_space.n - 1)]
        yield model.optimum - model.value_of_choices(np.array(choices))


def main():
    require_same_plans()
    ucbvi.backward_induction_reward_sd = backward_induction
    ucbvi.backward_induction_in_place = recommend
    for line in sys.stdin:
        task = json.loads(line)
        model = Model(**{name: np.array(part) for name, part in task["model"].items()})
        run = partial(regrets, model, task["horizon"])
        steps, (scale, tight) = best_setting(
            run, SETTINGS, range(task["seeds"]), task["epsilon"], task["cap"]
        )
        print(json.dumps([steps, f"bonus {scale}" + ", bounded" * tight]), flush=True)


if __name__ == "__main__":
    main()
