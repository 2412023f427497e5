"""The manual's recipe for Minari, on a dataset that is made here."""

import warnings

import gymnasium
import minari
import pytest
from minari.data_collector import EpisodeBuffer

import learners
import objectives
from tests.support.logs import episodes_of, reward
from tests.support.oracles import Problem
from tests.test_docs import ROOT, blocks


@pytest.mark.slow
def test_a_minari_dataset_gives_the_log_of_its_episodes(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    lake = gymnasium.make("FrozenLake-v1")
    episodes = list(episodes_of(Problem(lake.unwrapped.P, {0: 1}, {}), 600, 0))
    buffers = []
    for episode in episodes:
        states, actions, rewards, following, ends = map(list, zip(*episode, strict=True))
        cuts = [*[False] * (len(ends) - 1), not ends[-1]]
        parts = {"rewards": rewards, "terminations": ends, "truncations": cuts}
        buffers.append(
            EpisodeBuffer(observations=[*states, following[-1]], actions=actions, **parts)
        )
    with warnings.catch_warnings(action="ignore"):  # It asks for an author and a link.
        minari.create_dataset_from_buffers("lake/random-v0", buffers, env=lake)

    (recipe,) = blocks(ROOT / "docs" / "logs.md", "py")
    exec(recipe, names := {})
    logs = names["log"], learners.Log(episodes, reward, states=16, actions=4)
    read, expected = (learners.learn(objectives.reach(gamma=0.9), x, epsilon=0.1) for x in logs)
    assert read.to_dict() == expected.to_dict()
