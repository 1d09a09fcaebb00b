import json

import gymnasium as gym
import numpy as np
import pytest
import tensorflow as tf

import rlcourse as rl
from tests.helpers import Counter, command, quick, run


class TMaze(gym.Env):
    """The cue shows only at first, and the last action must match it."""

    observation_space, action_space = gym.spaces.Box(-1, 1, (2,)), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.left = int(self.np_random.integers(2)), 10
        return np.float32([2 * self.cue - 1, 0]), {}

    def step(self, action):
        self.left -= 1
        reward = 0.0 if self.left else float(action == self.cue)
        return np.float32([0, self.left == 1]), reward, not self.left, False, {}


def test_replaying_sequences_gives_the_outputs_that_were_acted_on():
    agent = quick("PPO", TMaze, recurrent=True, sequence_length=8, batch_size=16, update_every=1_000, init="keras")
    run(agent, TMaze, steps=48, num_envs=3, max_steps=7)
    rollout = agent.memory.take()
    outputs, values = agent.wiring.predict(rollout)
    rows = agent.wiring.shuffled(48, np.random.default_rng(0))
    replayed = agent.wiring({key: tf.constant(rollout[key][rows]) for key in ("observation", "state", "restarts")})
    assert rollout["state"].any() and not rollout["state"][rollout["restarts"]].any()
    np.testing.assert_allclose(replayed[0], outputs[rows], atol=1e-6)
    np.testing.assert_allclose(replayed[1], values[rows], atol=1e-5)


def test_one_observation_is_not_enough_to_act_on():
    agent = rl.PPO(Counter(), recurrent=True)
    with pytest.raises(rl.RlcourseError, match="make_actor"):
        agent.act(Counter().reset()[0])
    assert len(rl.render_episode(agent, Counter(), overlay=True, max_steps=2)) == 3


@pytest.mark.slow
def test_it_remembers_a_cue_and_still_does_after_resuming(tmp_path, monkeypatch):
    monkeypatch.delenv("XLA_FLAGS")  # The tests' own flags make a loop through time very slow.
    options = ["--set", "recurrent=true", "--steps", 5_500, "--seed", 100, "--out", tmp_path]
    assert command("train", "ppo", "tests.agents.test_recurrent:TMaze", *options).returncode == 0
    assert json.loads(command("train", "--resume", tmp_path, "--steps", 10_000, "--json").stdout)["mean_return"] == 1
