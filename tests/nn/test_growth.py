"""Features that outgrow the scaling which the random steps gave them."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import rlcourse as rl

QUICK = {"warmup_steps": 100, "update_every": 100, "gradient_steps": 16, "learning_rate": 0.0, "seed": 0}


class Growing(gym.Env):
    """The second feature is multiplied by `size(step)`."""

    observation_space, action_space = spaces.Box(-np.inf, np.inf, (2,)), spaces.Discrete(2)

    def __init__(self, size):
        self.size, self.clock = size, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.look(), {}

    def look(self):
        return np.float32(self.np_random.uniform(-1, 1, 2) * [1, self.size(self.clock)])

    def step(self, action):
        self.clock += 1
        return self.look(), float(action), False, self.clock % 50 == 0, {}


def spreads(model):
    return np.sqrt(model.get_layer("observation_scaling").moving_variance.numpy())


def test_a_feature_that_wakes_up_is_scaled_again_in_the_model_and_its_target():
    env = Growing(lambda step: 1e-6 if step < 200 else 1.0)
    agent = rl.DQN(env, **QUICK)
    rl.train(agent, env, steps=150, eval_every=0)
    before = spreads(agent.model)
    assert before[1] < 1e-6
    rl.train(agent, env, steps=250, eval_every=0)
    assert spreads(agent.model)[0] == before[0] and 0.1 < spreads(agent.model)[1] < 1
    assert np.array_equal(spreads(agent.target), spreads(agent.model))
    assert np.abs(agent.q_values(np.float32([0, 1]))).max() < 100


def test_moderate_growth_changes_no_output():
    env, probes = Growing(lambda step: 1.0 if step < 200 else 12.0), np.float32([[0.5, 0.5], [-1, 9]])
    agent = rl.DQN(env, **QUICK)
    rl.train(agent, env, steps=150, eval_every=0)
    spread, before = spreads(agent.model)[1], agent.model(probes).numpy()
    rl.train(agent, env, steps=250, eval_every=0)
    assert spreads(agent.model)[1] >= 4 * spread
    for model in (agent.model, agent.target):
        assert model(probes).numpy() == pytest.approx(before, rel=1e-4)


def test_one_glitch_neither_flattens_a_feature_nor_reaches_an_update():
    largest = []

    class Watched(rl.DQN):
        def gradient_step(self, batch):
            largest.append(np.abs(batch["observation"]).max())
            return {"loss": 0.0}

    env = Growing(lambda step: 1e9 if step == 380 else 1.0)
    agent = Watched(env, eager=True, **QUICK)
    rl.train(agent, env, steps=600, eval_every=0)
    assert spreads(agent.model)[1] < 1
    assert 10 < max(largest) < 64
