"""The equations of PPO, DDPG, TD3 and SAC, on values worked by hand."""

import math

import numpy as np
import pytest
import tensorflow as tf

from rlcourse.agents import ddpg, gaussian, sac, td3
from tests.helpers import close

T = tf.constant


def test_exploration_noise():
    close(ddpg.ou_step(np.array([1.0]), np.array([2.0]), 0.15, 0.2, 0.01), [1 - 0.0015 + 0.04])
    close(ddpg.noisy_action(np.array([0.9, 0]), np.array([0.3, -0.3])), [1, -0.3])


def test_td3s_target():
    close(td3.smoothed_action(T([[0.0, 0.8]]), T([[-2.0, 0.4]]), T(0.5)), [[-0.5, 1]])
    close(td3.twin_value(T([1.0, 5]), T([2.0, 3])), [1, 3])


def test_a_gaussian():
    means, log_stds = T([[1.0, 0]]), T([[math.log(2), 0]])
    close(sac.reparameterize(means, log_stds, T([[1.0, -1]])), [[3, -1]])
    close(gaussian.gaussian_log_probability(means, log_stds, T([[3.0, 0]])), [-0.5 - math.log(4 * math.pi)])
    close(gaussian.gaussian_entropy(log_stds), [1 + math.log(4 * math.pi)])


def test_the_squashed_density_integrates_to_one_and_stays_finite():
    actions = np.linspace(-1, 1, 4001, dtype=np.float32)[1:-1, None]
    samples = T(np.arctanh(actions))
    unsquashed = gaussian.gaussian_log_probability(0 * samples + 0.3, 0 * samples - 0.5, samples)
    assert np.exp(sac.squashed_log_probability(unsquashed, samples)).sum() / 2000 == pytest.approx(1, abs=1e-3)
    close(sac.squashed_log_probability(T([0.0]), T([[30.0]])), [60 - math.log(4)])


def test_the_temperature_falls_when_the_policy_is_too_random():
    close(sac.soft_value(T([3.0]), T([-2.0]), T(0.5)), [4])
    log_temperature = tf.Variable(0.0)
    with tf.GradientTape() as tape:
        loss = sac.temperature_loss(log_temperature, T([-2.0]), T(-1.0))
    close(tape.gradient(loss, log_temperature), 3)
