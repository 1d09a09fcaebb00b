"""Convolution in NumPy, as one matrix product: cut the images into patches, and multiply by the kernel."""

from functools import cache

import numpy as np


def convolve_arrays(kernel: np.ndarray, strides: tuple[int, int], x: np.ndarray) -> np.ndarray:
    pixels = _patch_pixels(x.shape[1:3], kernel.shape[:2], strides)
    patches = x.reshape(len(x), -1, x.shape[3]).take(pixels, axis=1)
    y = patches.reshape(-1, kernel[..., 0].size) @ kernel.reshape(-1, kernel.shape[3])
    return y.reshape(len(x), *pixels.shape[:2], -1)


@cache
def _patch_pixels(image: tuple[int, int], patch: tuple[int, int], strides: tuple[int, int]) -> np.ndarray:
    numbers = np.arange(image[0] * image[1]).reshape(image)
    return np.lib.stride_tricks.sliding_window_view(numbers, patch)[:: strides[0], :: strides[1]].copy()
