import math

import keras
import numpy as np
import pytest
import tensorflow as tf

from rlcourse.agents import ppo
from tests.helpers import Counter, close, quick, run

T = tf.constant


def test_td_errors_and_gae():
    ended = np.array([False, True, False])
    errors = ppo.td_errors(np.array([1.0, 2, 3]), np.array([1.0, 1, 1]), np.array([4.0, 4, 4]), ended, 0.5)
    close(errors, [2, 1, 4])
    close(ppo.gae(errors, ended, 0.5, 0.5), [2.25, 1, 4])


def test_the_clip_is_one_sided():
    close(ppo.probability_ratio(T([math.log(0.6)]), T([math.log(0.4)])), [1.5])
    close(ppo.clipped_loss(T([1.5, 0.5, 1.5, 0.5]), T([2.0, 2, -2, -2]), T(0.2)), [-2.4, -1, 3, 1.6])


def test_no_advantage_passes_from_one_envs_column_to_the_next():
    seen = []

    def gae(errors, ends, gamma, gae_lambda):
        seen.append(ends.astype(int).tolist())
        return errors

    run(quick("PPO", Counter(3), init="keras", update_every=8, batch_size=4, gae=gae), Counter, steps=17, num_envs=2)
    assert seen == [[0, 0, 1, 1] * 2, [0, 1, 0, 1] * 2]


def test_a_saturated_action_is_learned_from_as_it_was_drawn():
    model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(2, kernel_initializer="zeros")])
    model.layers[0].bias.assign([20.0, 0.0])
    agent = quick("PPO", "Pendulum-v1", model=model, init="keras")
    run(agent, "Pendulum-v1", steps=30)
    assert agent.memory.take()["action"].mean() == pytest.approx(20, abs=0.5)


def test_the_step_sizes_fall_with_the_steps():
    agent = quick("PPO", halving_steps=32, init="keras", learning_rate=0.003, critic_learning_rate=0.006)
    run(agent, steps=64)
    close([agent.optimizer.learning_rate, agent.critic_optimizer.learning_rate], [0.001, 0.002])
