"""Train Stable-Baselines3's PPO to patrol with CartPole, and certify what it learnt.

Needs `pip install stable-baselines3`. See docs/wrapper.md.
"""

import gymnasium
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

import learners
import objectives

# Visit both sides again and again, and never drop the pole.
patrol = objectives.bozkurt(
    "GF left & GF right & G !fallen", gamma=0.99, gamma_accept=0.8, jumps="online"
)


def label(step):
    position = step.next_state[0]
    holds = {"left": position < -0.1, "right": position > 0.1, "fallen": step.terminated}
    return {name for name in holds if holds[name]}


def wrapped():
    return learners.ObjectiveWrapper(gymnasium.make("CartPole-v1"), patrol, label, epsilon=0.001)


def certify(model, wrapper):
    policy = wrapper.policy(lambda observation: model.predict(observation, deterministic=True)[0])
    cartpole = learners.Simulator(gymnasium.make("CartPole-v1"), label)
    return learners.evaluate(policy, patrol, cartpole, epsilon=0.02, seed=0)


if __name__ == "__main__":
    torch.set_num_threads(1)
    wrapper, envs = wrapped(), make_vec_env(wrapped, n_envs=16, seed=0)
    settings = {"n_steps": 256, "batch_size": 256, "learning_rate": 0.002, "seed": 0}
    model = PPO("MultiInputPolicy", envs, gamma=wrapper.gamma, **settings)
    print("Before:", certify(model, wrapper))
    model.learn(400_000)
    print("After:", certify(model, wrapper))
