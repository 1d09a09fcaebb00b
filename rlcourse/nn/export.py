"""A policy as a plain Keras model, which opens without rlcourse."""

import tempfile
from pathlib import Path

import keras
import numpy as np

from rlcourse.core.spaces.bounds import Bounds
from rlcourse.core.spaces.encoding import Encoder
from rlcourse.errors import RlcourseError
from rlcourse.nn.inputs import in_order, named_inputs, symbolic_inputs
from rlcourse.nn.scaling.running_moments import LIMIT
from rlcourse.storage.files import PathLike, write_file


def with_bounds(model: keras.Model, encoder: Encoder, bounds: Bounds) -> keras.Model:
    """Return a model whose outputs are the greedy action itself, in the env's own range."""
    inputs = symbolic_inputs(encoder)
    unit = keras.layers.Activation("tanh")(model(inputs)[:, : bounds.size])
    return keras.Model(inputs, keras.layers.Rescaling(bounds.reach.tolist(), bounds.middle.tolist())(unit))


def with_scaling(model: keras.Model, mean: np.ndarray, std: np.ndarray) -> keras.Model:
    inputs = keras.Input(mean.shape)
    scaled = keras.layers.Rescaling((1 / std).tolist())(keras.layers.Rescaling(1.0, (-mean).tolist())(inputs))
    return keras.Model(inputs, model(keras.ops.clip(scaled, -LIMIT, LIMIT)))


def with_shrinking(model: keras.Model, encoder: Encoder) -> keras.Model:
    """Return a model that takes the env's own images, and shrinks them as the encoder does."""
    inputs = named_inputs(encoder.for_each(lambda part: np.zeros((1, *part.full_shape))))
    remaining = iter(in_order(inputs))
    return keras.Model(inputs, model(encoder.for_each(lambda part: _shrunk(next(remaining), part))))


def _shrunk(images: keras.KerasTensor, encoder: Encoder) -> keras.KerasTensor:
    if encoder.shrink == 1:
        return images
    for axis in encoder.image_axes or ():
        lines = np.arange(encoder.shape[axis]) * encoder.shrink
        pieces = [keras.ops.take(images, (lines + offset).tolist(), axis + 1) for offset in range(encoder.shrink)]
        images = keras.layers.Add()(pieces)
    return keras.ops.floor((images + 0.5) / encoder.shrink**2)


def write_model(model: keras.Model, path: PathLike) -> None:
    if Path(path).suffix != ".keras":
        raise RlcourseError(f"Keras needs the file's name to end in .keras, and {path} does not.")
    with tempfile.TemporaryDirectory() as folder:
        model.save(draft := Path(folder, "model.keras"))
        write_file(path, draft.read_bytes())
