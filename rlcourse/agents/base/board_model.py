"""AlphaZero's default network for a grid of pieces, where a pattern tends to mean the same in every place."""

from collections.abc import Sequence

import keras
import numpy as np

CONVOLUTIONS = ((32, 3), (64, 2))  # Filters and size.
DROPOUT = 0.2  # A searched position is costly, so each is learned from many times, and could be learned by heart.


def board_model(
    shape: tuple[int, ...], cells: list[keras.Layer], hidden: Sequence[int], outputs: int, rng: np.random.Generator
) -> keras.Model:
    """`cells` are the layers that make each square one-hot."""

    def initializer() -> keras.Initializer:
        return keras.initializers.GlorotUniform(seed=int(rng.integers(2**31)))

    layers, sides = [keras.Input(shape), *cells], np.array(shape)
    for filters, size in CONVOLUTIONS:
        patch = np.minimum(size, sides)
        layers.append(keras.layers.Conv2D(filters, patch.tolist(), activation="relu", kernel_initializer=initializer()))
        sides -= patch - 1
    layers += [keras.layers.Flatten(), keras.layers.Dropout(DROPOUT, seed=int(rng.integers(2**31)))]
    layers += [keras.layers.Dense(units, "relu", kernel_initializer=initializer()) for units in hidden]
    return keras.Sequential([*layers, keras.layers.Dense(outputs, kernel_initializer=initializer())])
