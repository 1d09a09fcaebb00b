"""Telling an image from other arrays, and the convolutions that the default network starts with for one."""

from collections.abc import Callable

import keras
import numpy as np

from rlcourse.core.spaces.encoding import Encoder

SMALLEST_SIDE = 5
SMALL = [(16, 3, 1)]  # Filters, size and stride, as for MinAtar (Young and Tian 2019).
MEDIUM = [(16, 4, 2), (32, 3, 2)]
LARGE = [(32, 8, 4), (64, 4, 2), (64, 3, 1)]  # As for Atari (Mnih et al. 2015).


def image_axes(encoder: Encoder) -> tuple[int, int] | None:
    """Return which axes are the height and the width, or None if the observation is not an image.

    An image is (H, W) in bytes or bools, (H, W, C), (stack, H, W) or (stack, H, W, C).
    """
    shape = encoder.shape
    if len(shape) == 3:
        stack_first = shape[0] != shape[1] and (shape[1] == shape[2] or shape[0] < shape[2])
        axes = (1, 2) if stack_first else (0, 1)
    elif len(shape) == 4:
        axes = (1, 2)
    elif len(shape) == 2 and encoder.dtype == np.uint8:
        axes = (0, 1)
    else:
        return None
    return axes if min(shape[axis] for axis in axes) >= SMALLEST_SIDE else None


def convolutions(encoder: Encoder, initializer: Callable[[], keras.Initializer]) -> list[keras.Layer]:
    """Return layers that gather every other axis into channels, last, and convolve. None for what is no image."""
    if (axes := image_axes(encoder)) is None:
        return []
    order = [*axes, *(axis for axis in range(len(encoder.shape)) if axis not in axes)]
    height, width = (encoder.shape[axis] for axis in axes)
    layers = [] if order == sorted(order) else [keras.layers.Permute([axis + 1 for axis in order])]
    if len(order) != 3:
        layers.append(keras.layers.Reshape((height, width, -1)))
    side = min(height, width)
    for filters, size, stride in SMALL if side < 20 else MEDIUM if side < 48 else LARGE:
        options = {"activation": "relu", "kernel_initializer": initializer()}
        layers.append(keras.layers.Conv2D(filters, size, stride, **options))
    return layers
