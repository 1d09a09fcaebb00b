"""The layers that the default network starts with for an image."""

import keras
import numpy as np

from rlcourse.core.spaces.encoding import Encoder
from rlcourse.nn.scaling import layers as scaling

SMALL = [(16, 3, 1)]  # Filters, size and stride, as for MinAtar (Young and Tian 2019).
MEDIUM = [(16, 4, 2), (32, 3, 2)]
LARGE = [(32, 8, 4), (64, 4, 2), (64, 3, 1)]  # As for Atari (Mnih et al. 2015).


def image_layers(encoder: Encoder, rng: np.random.Generator, *, scaled: bool, by_pixel: bool) -> list[keras.Layer]:
    """Return layers that scale an image, gather its other axes into channels, and convolve."""
    assert encoder.image_axes is not None
    shape, axes = encoder.shape, encoder.image_axes
    if by_pixel:
        spread = _brightest(encoder) if encoder.dtype == np.uint8 else 1
        layers = [keras.layers.Flatten(), scaling.pixel_layer(spread), keras.layers.Reshape(shape)]
    elif encoder.dtype == np.uint8:
        layers = [byte_layer(encoder)]
    elif scaled:  # One mean and spread for all the pixels.
        layers = [keras.layers.Reshape((-1, 1)), scaling.observation_layer(), keras.layers.Reshape(shape)]
    else:
        layers = []

    order = [*axes, *(axis for axis in range(len(shape)) if axis not in axes)]
    height, width = (shape[axis] for axis in axes)
    if order != sorted(order):
        layers.append(keras.layers.Permute([axis + 1 for axis in order]))
    if len(order) != 3:
        layers.append(keras.layers.Reshape((height, width, -1)))

    # Scaled pixels have a size near 1, which He's initialiser keeps through a relu.
    initializer = keras.initializers.HeUniform if by_pixel else keras.initializers.GlorotUniform
    side = min(height, width)
    for filters, size, stride in SMALL if side < 20 else MEDIUM if side < 48 else LARGE:
        kernel = initializer(seed=int(rng.integers(2**31)))
        layers.append(keras.layers.Conv2D(filters, size, stride, activation="relu", kernel_initializer=kernel))
    return layers


def byte_layer(encoder: Encoder) -> keras.Layer:
    return keras.layers.Rescaling(1 / _brightest(encoder))


def _brightest(encoder: Encoder) -> int:
    return max(1, int(np.max(getattr(encoder.space, "high", 1))))
