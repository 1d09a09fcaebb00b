"""Policies with a softmax for each component of an action."""

import gymnasium as gym
import keras
import numpy as np
import pytest
from gymnasium import spaces

import rlcourse as rl


class Dials(gym.Env):
    """Pays for high dials, but the first two may not both be at their highest."""

    observation_space = spaces.Box(0, 1, (2,))

    def __init__(self, dials):
        self.action_space = spaces.MultiDiscrete([4, 4, *[17] * (dials - 2)])
        rest = [[0] * (dials - 2), [5] * (dials - 2)]
        self.info = {"legal_actions": [(a, b, *c) for a in range(4) for b in range(4) for c in rest if a + b < 6]}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.ones(2, np.float32), self.info

    def step(self, action):
        assert tuple(action) in self.info["legal_actions"]
        return np.ones(2, np.float32), float(sum(action)), True, False, {}


@pytest.mark.slow
@pytest.mark.parametrize(("dials", "outputs", "best"), [(2, 8, 5), (4, 42, 15)])
@pytest.mark.parametrize(("kind", "options"), [(rl.PPO, {"update_every": 128}), (rl.CrossEntropy, {})])
def test_it_learns_within_a_mask_that_is_no_product(kind, options, dials, outputs, best, tmp_path):
    agent = kind(Dials(dials), seed=0, **options)
    rl.train(agent, Dials(dials), steps=1_500, eval_every=0, explain=False)
    assert agent.model.output_shape == (None, outputs)
    agent.save(tmp_path / "agent.zip")
    assert rl.evaluate(rl.load(tmp_path / "agent.zip"), Dials(dials), episodes=1).mean == best


@pytest.mark.parametrize("outputs", [8, 16])
def test_an_own_model_may_score_components_or_combinations(outputs):
    model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(outputs)])
    agent, seen = rl.ActorCritic(Dials(2), model=model, seed=0), np.ones((1, 2), np.float32)
    logits = model(seen).numpy()[0]
    scores = logits if outputs == 16 else np.add.outer(logits[:4], logits[4:]).ravel()
    assert agent.probabilities(seen[0]) == pytest.approx(np.exp(scores) / np.exp(scores).sum(), abs=1e-5)
    assert agent.export()(seen).numpy()[0] == pytest.approx(scores, abs=1e-5)
    assert agent.act(seen[0]).tolist() == list(divmod(scores.argmax(), 4))
    assert rl.evaluate(model, Dials(2), episodes=1).mean == sum(divmod(scores[:15].argmax(), 4))
