"""What is particular to each agent."""

import gymnasium as gym
import numpy as np
import pytest

import rlcourse as rl
from rlcourse.agents.base.registry import AGENTS, agent_class, load_presets
from rlcourse.core.settings import make_settings
from rlcourse.training.options import Options
from tests.helpers import Still, quick, run


@pytest.mark.parametrize(("length", "value"), [(1, 1.0), (None, 2.0)], ids=["terminated", "truncated"])
def test_only_termination_stops_bootstrapping(length, value):
    env = gym.wrappers.TimeLimit(Still(length), 1)
    dqn = quick("DQN", env, gamma=0.5, learning_rate=0.03, target_every=4)
    critic = quick("ActorCritic", env, gamma=0.5, critic_learning_rate=0.03, batch_size=8)
    run(dqn, env, steps=1500), run(critic, env, steps=2000)
    assert dqn.q_values([0]) == pytest.approx([value, value], abs=0.05)
    assert critic.value([0]) == pytest.approx(value, abs=0.05)


def test_a_keyword_beats_the_preset_which_beats_the_default():
    assert rl.CrossEntropy("FrozenLake-v1").settings.batch_episodes == 300
    assert rl.CrossEntropy("FrozenLake-v1", batch_episodes=7).settings.batch_episodes == 7
    assert rl.CrossEntropy("FrozenLake-v1", preset=False).settings.batch_episodes == 20


@pytest.mark.parametrize("name", AGENTS)
def test_every_preset_makes_an_agent_with_a_budget(name):
    kind, presets = agent_class(name), load_presets(name)
    assert presets["*"]["train"]["steps"] > 0
    for table in presets.values():
        Options().settle(presets["*"]["train"] | table.get("train", {}), 0)
        settings = make_settings(kind.Settings, {key: value for key, value in table.items() if key != "train"})
        assert all(np.all(getattr(settings, key) == np.array(table[key])) for key in table.keys() - {"train"})
