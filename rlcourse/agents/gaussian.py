"""A policy over continuous actions: draw u from a Gaussian that the network describes, and act with tanh(u)."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf
from tensorflow import Tensor

from rlcourse.core.spaces.bounds import Bounds
from rlcourse.core.transition import Legal, Transition
from rlcourse.errors import RlcourseError
from rlcourse.nn.scaling.initialization import ACTION_STD
from rlcourse.storage.named_arrays import Arrays

LOG_STD_AT_ZERO = math.log(ACTION_STD)
LOWEST_LOG_STD, HIGHEST_LOG_STD = -5.0, 2.0
LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)
EDGE = 1 - 1e-6  # tanh cannot be undone at 1.


def gaussian_log_probability(means: Tensor, log_stds: Tensor, samples: Tensor) -> Tensor:
    """Return ln of the density of each sample. Three (batch, dimensions) give (batch,).

    The dimensions are independent, so their densities multiply, and their logarithms add.
    """
    deviations = (samples - means) * tf.exp(-log_stds)
    return tf.reduce_sum(-0.5 * tf.square(deviations) - log_stds - LOG_ROOT_TWO_PI, axis=1)


def gaussian_entropy(log_stds: Tensor) -> Tensor:
    """Return the entropy, which depends only on the spread. (batch, dimensions) gives (batch,)."""
    return tf.reduce_sum(log_stds + 0.5 + LOG_ROOT_TWO_PI, axis=1)


def means_and_log_stds(outputs: Tensor) -> tuple[Tensor, Tensor]:
    """Read a network's outputs as the means, and then ln(std / 0.5): outputs of 0 give a deviation of 0.5."""
    means, spreads = tf.split(outputs, 2, axis=1)
    return means, tf.clip_by_value(spreads + LOG_STD_AT_ZERO, LOWEST_LOG_STD, HIGHEST_LOG_STD)


def overshoot(outputs: Tensor) -> Tensor:
    """Return a penalty, (batch,), for means far out on the tanh and deviations above 1.

    Out there all samples give the same action, so no reward holds the outputs back, and they drift until they overflow.
    """
    means, spreads = tf.split(outputs, 2, axis=1)
    excess = tf.concat([tf.abs(means) - 2.0, spreads + LOG_STD_AT_ZERO], axis=1)
    return 0.01 * tf.reduce_sum(tf.square(tf.nn.relu(excess)), axis=1)


class Drawn(np.ndarray):
    """An action that remembers the u that it came from. A tanh near 1, or rounding, cannot be undone."""

    sample: np.ndarray | None = None


class Gaussian:
    """The counterpart of `Categorical`. Its probabilities are those of u, before the tanh.

    A policy gradient or a ratio of two policies comes out the same either way. SAC's entropy does not.
    """

    applies = "tanh"

    def __init__(
        self,
        bounds: Bounds,
        log_probability: Callable[..., Tensor] = gaussian_log_probability,
        entropy: Callable[..., Tensor] = gaussian_entropy,
    ) -> None:
        self.bounds = bounds
        self.size = 2 * bounds.size
        self._log_probability = log_probability
        self._entropy = entropy

    def probabilities(self, outputs: np.ndarray) -> np.ndarray:
        raise RlcourseError("Continuous actions have no list of probabilities. Call act(observation) for the best.")

    def best(self, outputs: np.ndarray, legal: Sequence[Legal] | None) -> list[np.ndarray]:
        return list(self.bounds.action(np.tanh(outputs[:, : self.bounds.size])))

    def sample(
        self, outputs: np.ndarray, legal: Sequence[Legal] | None, rng: np.random.Generator, epsilon: float = 0.0
    ) -> list[np.ndarray]:
        """Draw an action for each row: from the policy or, with probability `epsilon`, uniformly."""
        size = self.bounds.size
        stds = np.exp(np.minimum(np.maximum(outputs[:, size:] + LOG_STD_AT_ZERO, LOWEST_LOG_STD), HIGHEST_LOG_STD))
        if epsilon:
            samples = np.array([self._mixed(mean, std, rng, epsilon) for mean, std in zip(outputs[:, :size], stds)])
        else:
            samples = outputs[:, :size] + stds * rng.standard_normal(stds.shape)
        actions = self.bounds.action(np.tanh(samples)).view(Drawn)
        drawn: list = [actions[row, ...] for row in range(len(samples))]
        for action, sample in zip(drawn, samples):
            action.sample = sample
        return drawn

    def taken(self, steps: list[Transition]) -> Arrays:
        return {"action": np.array([self._sample_behind(step.action) for step in steps], np.float32)}

    def _mixed(self, mean: np.ndarray, std: np.ndarray, rng: np.random.Generator, epsilon: float) -> np.ndarray:
        if rng.random() < epsilon:
            return np.arctanh(rng.uniform(-1, 1, len(mean)).clip(-EDGE, EDGE))
        return mean + std * rng.standard_normal(len(mean))

    def _sample_behind(self, action: np.ndarray) -> np.ndarray:
        if isinstance(action, Drawn) and action.sample is not None:
            return action.sample
        return np.arctanh(self.bounds.unit(action).clip(-EDGE, EDGE))  # Someone else chose it.

    def log_probability(self, outputs: Tensor, batch: dict[str, Tensor]) -> Tensor:
        return self._log_probability(*means_and_log_stds(outputs), batch["action"])

    def entropy(self, outputs: Tensor, batch: dict[str, Tensor]) -> Tensor:
        return self._entropy(means_and_log_stds(outputs)[1])
