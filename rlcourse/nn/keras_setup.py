"""Keras has global settings, which a user may have changed. Our networks need the standard ones."""

from collections.abc import Iterator
from contextlib import contextmanager

import keras
import tensorflow as tf

from rlcourse.errors import RlcourseError, wrong_backend
from rlcourse.nn.startup import suit_small_networks

CPU, GPU = "/CPU:0", "/GPU:0"


def require_tensorflow() -> None:
    if keras.config.backend() != "tensorflow":
        raise wrong_backend(keras.config.backend())
    suit_small_networks()


def choose_device(wanted: str, *, is_large: bool) -> str:
    """A GPU spends longer starting a small network's kernels than a CPU spends on the sums."""
    has_gpu = bool(tf.config.get_visible_devices("GPU"))
    if wanted == "gpu" and not has_gpu:
        raise RlcourseError(
            'device="gpu", but TensorFlow sees no GPU. Leave out device=, or on Linux or WSL 2 install '
            '"tensorflow[and-cuda]".'
        )
    return GPU if wanted == "gpu" or (wanted == "auto" and is_large and has_gpu) else CPU


def require_float32(name: str, outputs: object) -> None:
    for output in keras.tree.flatten(outputs):
        if output.dtype.is_floating and output.dtype != tf.float32:
            raise RlcourseError(
                f"{name} gives {output.dtype.name}, and rlcourse works in float32. Give its last layer "
                "dtype='float32'. Or call keras.config.set_floatx('float32') and "
                "keras.config.set_dtype_policy('float32'), and then build it again."
            )


@contextmanager
def standard_keras(device: str) -> Iterator[None]:
    """Whatever is built inside is float32, takes images with their channels last, and lives on `device`."""
    config = keras.config
    floatx, policy, data_format = config.floatx(), config.dtype_policy(), config.image_data_format()
    config.set_floatx("float32")
    config.set_dtype_policy("float32")
    config.set_image_data_format("channels_last")
    try:
        with tf.device(device):
            yield
    finally:
        config.set_floatx(floatx)
        config.set_dtype_policy(policy)
        config.set_image_data_format(data_format)
