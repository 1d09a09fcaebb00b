"""Masks, inner models and memories, on the paths beside `train` and `evaluate`."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import rlcourse as rl
from tests.helpers import quick, run


class Strict(gym.Env):
    observation_space, action_space = spaces.MultiBinary(2), spaces.MultiDiscrete([3, 2])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.int8([0, 1]), {}

    def action_masks(self):
        return np.array([False, False, True, True, True])

    def step(self, action):
        assert action[0] == 2
        return np.int8([1, 1]), float(action[1]), True, False, {}


def test_the_doctor_obeys_a_mask_by_component():
    assert rl.doctor(Strict).problems == []


def test_act_obeys_a_mask_in_the_observation():
    env = Strict()
    env.observation_space, env.action_space = spaces.Dict(action_mask=spaces.MultiBinary(3)), spaces.Discrete(3)
    agent = quick("DQN", env)
    assert [agent.act({"action_mask": mask}) for mask in np.eye(3, dtype=np.int8)] == [0, 1, 2]


def test_a_model_that_needs_its_agents_tanh_is_no_policy():
    with pytest.raises(rl.RlcourseError, match="export"):
        rl.evaluate(quick("TD3", "Pendulum-v1").model, "Pendulum-v1")


def test_training_a_loaded_agent_keeps_the_checkpoint_with_the_memory(tmp_path):
    run(quick("DQN"), steps=30, out=tmp_path)
    before = (tmp_path / "checkpoint.zip").read_bytes()
    with pytest.warns(rl.RlcourseWarning, match="earlier-1"):
        run(rl.load(tmp_path / "agent.zip"), steps=5, out=tmp_path)
    assert (tmp_path / "earlier-1/checkpoint.zip").read_bytes() == before


def test_a_clip_counts_the_second_players_win_against_the_first():
    moves, env = iter([0, 3, 1, 4, 8, 5]), gym.make("rlcourse/TicTacToe-v0", opponent=None)
    assert rl.render_episode(lambda _: next(moves), env, seed=0).total_reward == -1
