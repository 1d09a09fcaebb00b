"""Images, and DQN with each kind of memory."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from gymnasium import spaces

import rlcourse as rl
from rlcourse.nn.fast.graphs import trace
from tests.helpers import AnySpaces, Counter, Match, latest_weights, quick, run

CATCH = "rlcourse/CatchStacked-v0"


@pytest.mark.parametrize(
    ("shape", "convolutions"), [((10, 10, 4), 1), ((12, 7), 1), ((2, 24, 24, 3), 2), ((4, 84, 84), 3), ((128,), 0)]
)
def test_an_image_gets_convolutions_and_all_three_passes_agree(shape, convolutions):
    env = AnySpaces(spaces.Box(0, 255, shape, np.uint8), spaces.Discrete(3))
    agent, images = quick("DQN", env), np.random.default_rng(0).integers(256, size=(2, *shape), dtype=np.uint8)
    assert sum(isinstance(layer, keras.layers.Conv2D) for layer in agent.model.layers) == convolutions
    expected = agent.model(images.astype(np.float32))
    np.testing.assert_allclose(agent.predict(images), expected, rtol=1e-5, atol=1e-5)
    np.testing.assert_allclose(
        trace(agent.online, [tf.TensorSpec(images.shape)])(np.float32(images)), expected, rtol=1e-5, atol=1e-5
    )


@pytest.mark.parametrize("replay", ["prioritized", "episodic"])
def test_dqn_learns_from_any_memory(replay):
    agent = quick("DQN", Match(), replay=replay, learning_rate=0.02)
    run(agent, Match(), steps=1000, num_envs=2)
    assert [agent.act(shown) for shown in (5, 6, 7)] == [5, 6, 7]
    if replay == "prioritized":
        assert len(set(agent.memory.sample(50, agent.rng)["weight"])) > 1


def test_sharing_frames_changes_nothing_that_is_learned(tmp_path):
    plain, shared = quick("DQN", CATCH), quick("DQN", CATCH, shared_frames=True)
    run(plain, CATCH, steps=100), run(shared, CATCH, steps=100, out=tmp_path)
    run(plain, CATCH, steps=60)
    assert plain.updates > shared.updates > 0
    assert np.array_equal(latest_weights(plain), latest_weights(rl.resume(tmp_path, steps=160)))


def test_a_convolution_of_ones_own_trains():
    layers = [keras.layers.Conv2D(2, 3, padding="same"), keras.layers.Flatten(), keras.layers.Dense(3)]
    agent = quick("DQN", CATCH, model=keras.Sequential([keras.Input((2, 10, 10)), *layers]))
    before = agent.model.get_weights()[0]
    run(agent, CATCH, steps=70)
    assert not np.array_equal(before, agent.model.get_weights()[0])


def test_an_episode_begins_with_some_no_ops():
    env = rl.NoopStart(Counter(length=100))
    starts = [int(env.reset(seed=seed)[0][0]) for seed in range(200)]
    assert starts[0] == env.reset(seed=0)[0][0]
    assert len(set(starts)) > 20 and max(starts) == 30
