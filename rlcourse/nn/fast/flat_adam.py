"""Adam on one flat vector: the built-in agents' default optimiser.

It takes the same steps as `keras.optimizers.Adam`, which works one variable at a time. For a small network
the cost lies in the number of operations, both to compile and to run, and this has far fewer.
"""

import math
from collections.abc import Iterable, Sequence

import keras
import tensorflow as tf

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-7


def flatten(tensors: Iterable[tf.Tensor]) -> tf.Tensor:
    return tf.concat([tf.reshape(tf.cast(tensor, tf.float32), [-1]) for tensor in tensors], axis=0)


def unflatten(vector: tf.Tensor, shapes: Sequence[tuple[int, ...]]) -> list[tf.Tensor]:
    pieces = tf.split(vector, [math.prod(shape) for shape in shapes])
    return [tf.reshape(piece, shape) for piece, shape in zip(pieces, shapes)]


class FlatAdam:
    """Has the `apply_gradients`, `scale_loss`, `learning_rate` and `variables` of a Keras optimiser."""

    def __init__(self, weights: Sequence[keras.Variable], learning_rate: float, global_clipnorm: float | None) -> None:
        self._weights = list(weights)
        self._shapes = [tuple(weight.shape) for weight in weights]
        self._clipnorm = global_clipnorm
        size = sum(math.prod(shape) for shape in self._shapes)
        self._mean = tf.Variable(tf.zeros(size), trainable=False)
        self._square = tf.Variable(tf.zeros(size), trainable=False)
        self._count = tf.Variable(0.0, trainable=False)
        # A variable, so that agents which differ only in their rate share a compilation.
        self._rate = tf.Variable(learning_rate, dtype=tf.float32, trainable=False)
        self.variables = [self._mean, self._square, self._count, self._rate]

    @property
    def learning_rate(self) -> tf.Variable:
        return self._rate

    @learning_rate.setter
    def learning_rate(self, rate: float) -> None:
        self._rate.assign(rate)

    def scale_loss(self, loss: tf.Tensor) -> tf.Tensor:
        return loss

    def apply_gradients(self, pairs: Iterable[tuple[tf.Tensor | None, keras.Variable]]) -> None:
        """Take a step. A weight that is left out, or whose gradient is None, does not move."""
        given = {id(weight): gradient for gradient, weight in pairs if gradient is not None}
        if not given:
            raise ValueError("No gradients provided for any variable.")  # As Keras says it.
        if not given.keys() <= set(map(id, self._weights)):
            raise ValueError(
                "This optimiser was made for other weights. Unfreeze layers before making the agent, and give "
                "a new model a keras.optimizers.Adam of its own."
            )
        gradient = flatten(
            given[id(weight)] if id(weight) in given else tf.zeros(shape)
            for weight, shape in zip(self._weights, self._shapes)
        )
        if self._clipnorm is not None:
            norm = tf.sqrt(tf.reduce_sum(tf.square(gradient)))
            gradient *= self._clipnorm / tf.maximum(norm, self._clipnorm)

        count = self._count + 1.0
        mean = BETA_1 * self._mean + (1 - BETA_1) * gradient
        square = BETA_2 * self._square + (1 - BETA_2) * tf.square(gradient)
        self._count.assign(count)
        self._mean.assign(mean)
        self._square.assign(square)
        rate = self._rate * tf.sqrt(1 - BETA_2**count) / (1 - BETA_1**count)
        changes = unflatten(rate * mean / (tf.sqrt(square) + EPSILON), self._shapes)
        for weight, change in zip(self._weights, changes):
            if id(weight) in given:
                value = weight.value - tf.cast(change, weight.dtype)
                weight.value.assign(value if weight.constraint is None else weight.constraint(value))
