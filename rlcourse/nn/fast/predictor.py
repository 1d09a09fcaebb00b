"""`predictor`: a Keras model as a quick function from NumPy arrays to NumPy arrays."""

import math
from functools import partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from rlcourse.core.seeds import global_generators
from rlcourse.core.spaces.parts import unpacked
from rlcourse.core.user_code import describe_error
from rlcourse.errors import RlcourseError, warn
from rlcourse.nn.fast import weights
from rlcourse.nn.fast.graphs import Graph
from rlcourse.nn.fast.mirror import Mirror
from rlcourse.nn.fast.outside import Outside
from rlcourse.nn.keras_setup import require_float32, require_tensorflow
from rlcourse.nn.structure import all_layers, symbolic_outputs

MAX_CHANGES = 3
MAX_SIZES = 8  # Of batch, each with a graph of its own. Further sizes share one.
MAX_CONVOLVED = 100_000  # With more numbers than this in a batch, TensorFlow convolves sooner than NumPy.
Nested = Any  # An array or, for a model with several inputs or outputs, a list, tuple or dict of them.


def predictor(model: keras.Model, *, eager: bool = False) -> "Predictor":
    """Return a function that gives what `model(batch)` gives, as NumPy, in microseconds.

    It always uses the model's present weights, however they were changed. No gradient passes through it, so use it
    to act, and call the model itself in a gradient step. `eager=True` calls the model line by line, for debugging.
    """
    require_tensorflow()
    if not isinstance(model, keras.Model):
        raise RlcourseError(f"predictor needs a Keras model, not a {type(model).__name__}: rl.predictor(self.model).")
    return Predictor(model, eager=eager)


class Predictor:
    """Runs common layers in NumPy, and any other model as a graph. It looks at the model when first called."""

    def __init__(self, model: keras.Model, *, eager: bool = False) -> None:
        self.model = model
        self._eager = eager
        self._several_inputs = bool(symbolic_outputs(model)) and len(model.inputs) > 1
        self._form: object = None  # Of the inputs, when the model was last examined.
        self._mirror: Mirror | None = None
        self._graphs: dict[object, Graph] = {}
        self._outside: Outside | None = None  # The Python values that the model reads, unless the mirror knows them.
        self._changes = 0
        self._may_be_unbuilt = True
        self._version = -1  # Of the weights that the mirror holds.

    def __call__(self, batch: Nested) -> Nested:
        form: object
        if type(batch) is np.ndarray and batch.dtype.names:
            batch = unpacked(batch)
        if type(batch) is not np.ndarray and (self._several_inputs or isinstance(batch, dict | tuple)):
            inputs = keras.tree.map_structure(partial(np.asarray, dtype=np.float32), batch)
            arrays = keras.tree.flatten(inputs)
            size = max(array.size for array in arrays)
            form = [array.shape[1:] for array in arrays], sorted(inputs) if isinstance(inputs, dict) else None
        else:
            inputs = np.asarray(batch, np.float32)
            arrays, form, size = [inputs], inputs.shape[1:], inputs.size
        if form != self._form or self._is_outdated():
            outputs = self._examine(inputs, form)
            if self._mirror is None:
                return outputs  # A second call would move a stateful model on.
        if self._mirror is None or size > self._mirror_limit:
            return self._packed(self._in_keras(inputs, arrays))
        if self._version != weights.version:
            self._catch_up(self._mirror)
        return self._packed(self._mirror(arrays))

    @property
    def is_mirrored(self) -> bool:
        """Does the model run in NumPy?"""
        return self._mirror is not None

    def _is_outdated(self) -> bool:
        if self._mirror is not None and self._mirror.is_outdated():
            return True
        if self._outside is None or not (changed := self._outside.changed()):
            return False
        self._changes += 1
        if self._changes > MAX_CHANGES:
            self._fall_back(f"reads {changed}, which keeps changing. Keep it in a keras.Variable.")
        return True

    def _fall_back(self, reason: str) -> None:
        warn(f"Predicting eagerly, which is far slower, because the model {reason}")
        self._eager = True
        self._outside = None

    def _examine(self, inputs: Nested, form: object) -> Nested:
        """Call the model once in Keras. That builds it, shows any error, and gives outputs to hold a mirror to."""
        self._graphs.clear()
        self._form = self._mirror = self._outside = None
        builds = self._may_be_unbuilt and not all(layer.built for layer in all_layers(self.model))
        generators, outside = global_generators(), Outside(self.model)
        try:
            outputs = self.model(keras.tree.map_structure(tf.constant, inputs), training=False)
        except Exception as error:  # Keras and TensorFlow raise many kinds.
            shapes = ", ".join(str(array.shape) for array in keras.tree.flatten(inputs))
            raise RlcourseError(
                f"The model cannot take a batch of shape {shapes}. One observation is a batch of one: "
                f"write predict(observation[None])[0].\n{describe_error(error)}"
            ) from error
        require_float32("The model", outputs)
        self._structure = outputs = keras.tree.map_structure(np.array, outputs)
        self._may_be_unbuilt = False
        if builds:  # Building changes a model, so it is examined in the next call.
            return outputs
        self._form = form
        if self._eager:
            return outputs
        if generators != global_generators() or outside.changed():
            self._fall_back("draws NumPy random numbers or changes a Python value, which compiling would freeze.")
        elif outside.unwatchable:
            self._fall_back(f"reads {outside.unwatchable}.")
        else:
            self._mirror = self._tested_mirror(inputs)
            rescalings = [layer for layer in all_layers(self.model) if isinstance(layer, keras.layers.Rescaling)]
            has_arrays = any(np.ndim(layer.scale) or np.ndim(layer.offset) for layer in rescalings)
            if self._mirror is None or outside.own_functions or has_arrays:
                self._outside = outside
        return outputs

    def _tested_mirror(self, inputs: Nested) -> Mirror | None:
        symbols = keras.tree.map_structure(lambda array: keras.Input(array.shape[1:], dtype="float32"), inputs)
        if (mirror := Mirror.of(self.model, symbols)) is None:
            return None
        convolves = any(isinstance(layer, keras.layers.Conv2D) for layer in mirror.layers)
        self._mirror_limit = MAX_CONVOLVED if convolves else math.inf
        self._variables = [weight.value for weight in self.model.weights]
        self._catch_up(mirror)
        pairs = zip(mirror(keras.tree.flatten(inputs)), keras.tree.flatten(self._structure), strict=True)
        return mirror if all(_close(ours, theirs) for ours, theirs in pairs) else None

    def _catch_up(self, mirror: Mirror) -> None:
        self._version = weights.version if weights.is_watching() else -1
        mirror.use(weights.read(self._variables))

    def _packed(self, outputs: list[np.ndarray]) -> Nested:
        if type(self._structure) is np.ndarray:
            return outputs[0]
        return keras.tree.pack_sequence_as(self._structure, outputs)

    def _in_keras(self, inputs: Nested, arrays: list[np.ndarray]) -> list[np.ndarray]:
        def forward(*tensors: tf.Tensor) -> list[tf.Tensor]:
            return keras.tree.flatten(self.model(keras.tree.pack_sequence_as(inputs, tensors), training=False))

        shapes: tuple[tuple[int | None, ...], ...] = tuple(array.shape for array in arrays)
        if shapes not in self._graphs and len(self._graphs) >= MAX_SIZES:
            shapes = tuple((None, *shape[1:]) for shape in shapes)
        if shapes not in self._graphs and not self._eager:
            try:
                self._graphs[shapes] = Graph(forward, [tf.TensorSpec(shape) for shape in shapes], xla=False)
            except Exception as error:  # The same model has just run eagerly.
                self._fall_back(f"cannot be compiled. {describe_error(error)}")
        if self._eager:
            return [output.numpy() for output in forward(*map(tf.constant, arrays))]
        return self._graphs[shapes](arrays)


def _close(ours: np.ndarray, theirs: np.ndarray) -> bool:
    tolerance = 1e-3 * max(1.0, np.abs(theirs).max(initial=0))
    return ours.shape == theirs.shape and np.allclose(ours, theirs, rtol=1e-3, atol=tolerance, equal_nan=True)
