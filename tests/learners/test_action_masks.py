"""ObjectiveWrapper's masks cover its jumps."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import objectives
import type2
from learners import ObjectiveWrapper

STAY = objectives.bozkurt("FG a", gamma=0.9, gamma_accept=0.5, jumps="online")


def wrapped(env, f=STAY):
    return ObjectiveWrapper(env, f, lambda step: {"a"}, epsilon=0.01, random_ends=False)


class Masked(gymnasium.Env):
    observation_space = spaces.Discrete(1)

    def __init__(self, actions, info, observation=0):
        self.action_space = actions
        self.info = info
        self.observation = observation

    def reset(self, *, seed=None, options=None):
        return self.observation, self.info

    def step(self, action):
        return self.observation, 0, False, False, self.info


def test_taxis_mask_is_repeated_for_each_open_choice():
    (name,) = [name for name in gymnasium.registry if name.startswith("Taxi")][-1:]
    env = wrapped(gymnasium.make(name))
    taxi = env.unwrapped
    env.action_space.seed(0)
    observation, info = env.reset(seed=0)
    jumped = set()
    for _ in range(30):
        own = list(taxi.action_mask(taxi.s))
        may_jump = bool(env.automaton.jumps[observation // 500])
        jumped.add(not may_jump)
        assert list(info["action_mask"]) == own + (own if may_jump else [0] * 6)
        assert list(env.action_masks()) == list(info["action_mask"])
        observation, *_, info = env.step(env.action_space.sample(mask=info["action_mask"]))
    assert jumped == {False, True}


def flags(*entries):
    return np.array(entries, np.int8)


@pytest.mark.parametrize(
    ("actions", "own", "jump", "after"),
    [
        (spaces.Discrete(2, start=5), None, 7, [1, 1, 0, 0]),
        (spaces.MultiDiscrete([2, 1]), (flags(0, 1), flags(1)), [1, 0, 1], [0, 1, 1, 1, 0]),
        (spaces.MultiBinary(2), flags(2, 0), (flags(0, 0), 1), [2, 0, 1, 0]),
    ],
)
def test_a_mask_suits_the_action_space(actions, own, jump, after):
    given = {} if own is None else {"action_mask": own}
    env = wrapped(Masked(actions, dict(given)))
    mask = env.reset()[1]["action_mask"]
    assert env.action_space.sample(mask=mask) in env.action_space
    assert list(np.hstack(env.step(jump)[4]["action_mask"])) == after
    assert env.unwrapped.info == given


def test_a_mask_in_the_observation_or_in_a_method_is_widened():
    inner = Masked(spaces.Discrete(2), {}, {"action_mask": np.array([0, 1], np.float32)})
    inner.observation_space = spaces.Dict({"action_mask": spaces.Box(0, 1, (2,))})
    env = wrapped(inner)
    observation, _ = env.reset()
    assert observation in env.observation_space
    assert list(observation["action_mask"]) == list(env.action_masks()) == [0, 1, 0, 1]
    inner.action_masks = lambda: [True, False]
    assert list(env.action_masks()) == [1, 0, 1, 0]


def test_without_jumps_the_info_is_the_environments():
    f = objectives.discounted_ltl("G a", gamma=0.9)
    assert wrapped(Masked(spaces.Discrete(2), {}), f).reset()[1] == {}
    with pytest.raises(type2.InvalidInput, match="3 entries, for 2 actions"):
        wrapped(Masked(spaces.Discrete(2), {"action_mask": flags(1, 1, 1)})).reset()
