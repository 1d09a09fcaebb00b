"""Making an environment's units not matter, with layers inside the network that are set from the first random steps.

    observation -> (x - mean) / spread -> the network -> mean + spread * z -> value

So a model still maps raw observations to true values, and its trainable part sees only numbers near 1. Both ends are
frozen BatchNormalization layers: standard Keras, which saves them with the weights, and never trains them.

No formula here has a constant with units in it. Multiplying rewards or observations by a power of two, which floats
do exactly, therefore changes nothing that the trainable part sees.
"""

from collections.abc import Sequence

import gymnasium as gym
import keras
import numpy as np

from rlcourse.core.transition import Transition
from rlcourse.nn.scaling.warmup import observed_returns
from rlcourse.nn.structure import all_layers, output_layers
from rlcourse.storage.named_arrays import Arrays

# The layers' names.
OBSERVATIONS, PIXELS, VALUES, CELLS = "observation_scaling", "pixel_scaling", "value_scaling", "one_hot_cells"
MAX_CELL_KINDS = 16


def observation_layer() -> keras.Layer:
    return keras.layers.BatchNormalization(epsilon=0.0, center=False, scale=False, trainable=False, name=OBSERVATIONS)


def pixel_layer(spread: float) -> keras.Layer:
    """Until the warm-up sets it, it only divides by `spread`."""
    options = {"moving_variance_initializer": keras.initializers.Constant(spread**2), "name": PIXELS}
    return keras.layers.BatchNormalization(epsilon=0.0, center=False, scale=False, trainable=False, **options)


def value_layer() -> keras.Layer:
    return keras.layers.BatchNormalization(epsilon=0.0, trainable=False, name=VALUES)


def board_layers(space: gym.Space) -> list[keras.Layer]:
    """A grid of a few whole numbers holds kinds of thing, not amounts of one, so each cell becomes one-hot."""
    if not isinstance(space, gym.spaces.Box) or space.dtype.kind not in "iu" or len(space.shape) < 2:
        return []
    low = int(space.low.min())
    kinds = int(space.high.max()) - low + 1
    if not 2 < kinds <= MAX_CELL_KINDS:
        return []
    one_hot = keras.layers.Embedding(kinds, kinds, embeddings_initializer="identity", trainable=False, name=CELLS)
    return [keras.layers.Rescaling(1.0, -low), one_hot] if low else [one_hot]


def find(model: keras.Model, name: str) -> keras.Layer | None:
    return next((layer for layer in all_layers(model) if layer.name == name), None)


def is_fixed(weight: keras.Variable) -> bool:
    return not {OBSERVATIONS, PIXELS, VALUES, CELLS}.isdisjoint(weight.path.split("/"))


def value_statistics(transitions: Sequence[Transition], gamma: float) -> tuple[float, float]:
    """Return where a value's output should start, and its spread, which is 0 if there has been no reward."""
    rewards = np.array([step.reward for step in transitions])
    returns = observed_returns(transitions, gamma)
    if np.mean(rewards == np.median(rewards)) > 0.95 and np.median(rewards) < 0:
        # A constant cost: the task is to finish, and random play seldom does. Its returns are all the worst that
        # there are, and to start from them would leave nothing to draw the agent anywhere new.
        return 0.0, float(max(np.abs(returns).mean() / 30, returns.std()))
    if np.ptp(rewards) == 0 and not any(step.terminated for step in transitions):
        return float(returns.mean()), abs(float(rewards[0]))
    return float(returns.mean()), float(max(returns.std(), rewards.std()) or abs(rewards[0]))


def highest_return(batches: Arrays) -> float:
    """Return what no chain of these steps can exceed, if above 0: the best one for ever, or the best ending."""
    rewards, kept = batches["reward"], np.where(batches["terminated"], 0.0, batches["discount"])
    return float((rewards / np.maximum(1 - kept, 1e-9)).max())


def value_scaling(layer: keras.Layer) -> tuple[float, float]:
    """Return the mean and the spread."""
    return float(layer.beta.numpy()[0]), float(layer.gamma.numpy()[0])


def set_observation_scaling(layer: keras.Layer, mean: np.ndarray, spread: np.ndarray) -> None:
    layer.moving_mean.assign(mean)
    layer.moving_variance.assign(np.square(spread))


def set_value_scaling(layer: keras.Layer, mean: float, spread: float) -> None:
    layer.beta.assign(np.full(layer.beta.shape, mean))
    layer.gamma.assign(np.full(layer.gamma.shape, spread))


def widen(model: keras.Model, factor: float) -> None:
    """Multiply a value's spread, and divide the layer before by as much, so that no output changes (as in PopArt)."""
    scaling = find(model, VALUES)
    assert scaling is not None
    scaling.gamma.assign(scaling.gamma * factor)
    output = output_layers(model)[0][0]
    output.set_weights([weight / factor for weight in output.get_weights()])
