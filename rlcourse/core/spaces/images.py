"""Telling an image from other arrays, and making one smaller."""

import numpy as np
from numpy.typing import DTypeLike

SMALLEST_SIDE = 5


def image_axes(shape: tuple[int, ...], dtype: DTypeLike) -> tuple[int, int] | None:
    """Return which axes are the height and the width, or None if the array is not an image.

    An image is (H, W) in bytes, (H, W, C), (stack, H, W) or (stack, H, W, C).
    """
    if len(shape) == 3:
        stack_first = shape[0] != shape[1] and (shape[1] == shape[2] or shape[0] < shape[2])
        axes = (1, 2) if stack_first else (0, 1)
    elif len(shape) == 4:
        axes = (1, 2)
    elif len(shape) == 2 and dtype == np.uint8:
        axes = (0, 1)
    else:
        return None
    return axes if min(shape[axis] for axis in axes) >= SMALLEST_SIDE else None


def shrunk(images: np.ndarray, axes: tuple[int, int], factor: int) -> np.ndarray:
    """Return a batch of images in bytes, with each square of `factor` pixels a side replaced by its mean."""
    for axis in axes:
        lines = images.swapaxes(0, axis + 1)
        end = len(lines) // factor * factor  # Any lines that are left over are dropped.
        total = np.add(lines[0:end:factor], lines[1:end:factor], dtype=np.uint16)
        for offset in range(2, factor):
            total += lines[offset:end:factor]
        images = total.swapaxes(0, axis + 1)
    return (images // (factor * factor)).astype(np.uint8)
