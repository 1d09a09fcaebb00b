"""Observations of a Dict or Tuple whose parts are kept apart, for a network with an input for each.

An encoded observation is a NumPy record with a field for each part. So a batch is still one array, which memories
can store, index and save, and an image in it stays in bytes. `unpacked` turns it into what a Keras model takes.
"""

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rlcourse.core.spaces.batches import Batch, outside, parts
from rlcourse.core.spaces.encoding import Encoder
from rlcourse.core.transition import Observation

if TYPE_CHECKING:
    import keras


class PartsEncoder(Encoder):
    """Encodes each part as `Encoder` would if it were the whole observation."""

    def __init__(self, space: spaces.Dict | spaces.Tuple, shrink: int = 1) -> None:
        super().__init__(space)
        self._parts = {key: make_encoder(part, shrink, split=True) for key, part in parts(space)}
        # An .npy file's header is plain text, so other characters in a key are escaped.
        is_dict = isinstance(space, spaces.Dict)
        self._names = [str(key).encode("unicode_escape").decode() if is_dict else f"[{key}]" for key in self._parts]
        self.dtype = np.dtype([(name, part.dtype, part.shape) for name, part in zip(self._names, self._parts.values())])
        self.shape = self.full_shape = ()
        self.shrink = max(part.shrink for part in self._parts.values())

    def __call__(self, observation: Observation) -> np.ndarray:
        return self.many([observation]).reshape(())

    def batch(self, observations: Batch) -> np.ndarray:
        try:
            given = [observations[key] for key in self._parts]
        except (TypeError, LookupError) as error:
            raise outside(self.space, observations) from error
        columns = [part.batch(rows) for part, rows in zip(self._parts.values(), given)]
        records = np.empty(len(columns[0]), self.dtype)
        for name, column in zip(self._names, columns):
            records[name] = column
        return records

    def for_each(self, make: Callable[[Encoder], object]) -> object:
        made = {str(key): part.for_each(make) for key, part in self._parts.items()}
        return made if isinstance(self.space, spaces.Dict) else tuple(made.values())

    def leaves(self) -> list[Encoder]:
        return [leaf for part in self._parts.values() for leaf in part.leaves()]


def make_encoder(space: gym.Space, shrink: int = 1, *, split: bool) -> Encoder:
    if split and isinstance(space, spaces.Dict | spaces.Tuple):
        return PartsEncoder(space, shrink)
    return Encoder(space, shrink)


def unpacked(encoded: np.ndarray) -> Batch:
    """Return records as a dict of arrays or, for a Tuple, a tuple of them. Any other array is returned as it is."""
    names = encoded.dtype.names
    if names is None:
        return encoded
    values = [unpacked(encoded[name].copy()) for name in names]
    if names[0] == "[0]":
        return tuple(values)
    return {name.encode().decode("unicode_escape"): value for name, value in zip(names, values)}


def fields(encoded: np.ndarray) -> list[np.ndarray]:
    """Return a view of each part, in the order of the encoder's `leaves`."""
    if encoded.dtype.names is None:
        return [encoded]
    return [field for name in encoded.dtype.names for field in fields(encoded[name])]


def takes_parts(model: "keras.Model", space: gym.Space, action_size: int = 0) -> bool:
    """Does a user's model want the parts of an observation apart, and not as one vector?"""
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        return False
    if inputs := getattr(model, "inputs", None):
        if isinstance(space, spaces.Tuple) and len(space) == 1 and len(inputs[0].shape) > 2:
            return tuple(inputs[0].shape[1:]) == space[0].shape
        return len(inputs) > 1 or isinstance(model.input_shape, dict)
    flat = np.zeros((1, Encoder(space).shape[0] + action_size), np.float32)
    try:  # A subclass does not declare its inputs, so it is offered the vector.
        with warnings.catch_warnings(action="ignore"):
            model(flat, training=False)
    except Exception:  # Keras and TensorFlow raise many kinds.
        return True
    return False
