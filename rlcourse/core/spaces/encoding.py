"""Translating an environment's observations into a network's inputs."""

import math
from collections.abc import Callable, Sequence

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from numpy.typing import DTypeLike

from rlcourse.core.spaces.batches import Batch, outside, parts, stack, unstack
from rlcourse.core.spaces.images import SMALLEST_SIDE, image_axes, shrunk
from rlcourse.core.transition import Observation
from rlcourse.errors import NotFiniteError, RlcourseError


class Encoder:
    """Turns an observation into a network's input.

    A Box or MultiBinary keeps its shape and values. Discrete parts become one-hot, and the parts of a Tuple
    or Dict are laid end to end. The result is float32, except that bytes and bools become bytes, to spare memory.
    An image in bytes is made `shrink` times smaller.
    """

    def __init__(self, space: gym.Space, shrink: int = 1) -> None:
        _require_fixed_size(space, "The observation")
        self.space = space
        self._is_array = isinstance(space, spaces.Box | spaces.MultiBinary)
        self.shape: tuple[int, ...] = (space.shape or (1,)) if self._is_array else (spaces.flatdim(space),)
        self.dtype: DTypeLike = np.uint8 if self._is_array and space.dtype in (np.uint8, bool) else np.float32
        self.image_axes = axes = image_axes(self.shape, self.dtype)
        self.full_shape, self.shrink = self.shape, shrink if axes and space.dtype == np.uint8 else 1
        if axes and self.shrink > 1:
            self.shape = tuple(size // shrink if axis in axes else size for axis, size in enumerate(self.shape))
            if min(self.shape[axis] for axis in axes) < SMALLEST_SIDE:
                raise RlcourseError(f"shrink={shrink} leaves too little of an image of shape {space.shape}. Lower it.")

    def __call__(self, observation: Observation) -> np.ndarray:
        is_ready = self._is_array and self.shrink == 1 and type(observation) is np.ndarray
        if is_ready and observation.shape == self.shape and observation.dtype == self.dtype:
            return self._finite(observation)
        return self.many([observation])[0]

    def many(self, observations: Sequence[Observation]) -> np.ndarray:
        return self.batch(stack(self.space, observations))

    def batch(self, observations: Batch) -> np.ndarray:
        try:
            encoded = np.asarray(observations, self.dtype) if self._is_array else _flatten(self.space, observations)
            if encoded.shape[1:] != self.full_shape:
                encoded = encoded.reshape(len(encoded), *self.full_shape)
        except (ValueError, TypeError, LookupError) as error:
            rows = unstack(observations)
            raise outside(self.space, rows[0] if len(rows) == 1 else rows) from error
        if self.image_axes and self.shrink > 1:
            return shrunk(encoded, self.image_axes, self.shrink)
        return self._finite(encoded)

    def for_each(self, make: Callable[["Encoder"], object]) -> object:
        """Return what `make` gives for each of a network's inputs, nested as they are. Here there is only one."""
        return make(self)

    def leaves(self) -> list["Encoder"]:
        """Return the encoder of each of a network's inputs."""
        return [self]

    def _finite(self, encoded: np.ndarray) -> np.ndarray:
        if self.dtype is np.uint8:
            return encoded
        flat = encoded.ravel()
        # The dot product is a quick first test; it can also overflow on values that are merely huge.
        if not math.isfinite(flat.dot(flat)) and not np.isfinite(flat).all():
            raise NotFiniteError(f"The observation {encoded.squeeze()!r} is not finite. Fix the environment.")
        return encoded


def _flatten(space: gym.Space, batch: Observation) -> np.ndarray:
    if isinstance(space, spaces.Tuple | spaces.Dict):
        return np.concatenate([_flatten(part, batch[key]) for key, part in parts(space)], axis=1)
    if not isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return np.asarray(batch, np.float32).reshape(len(batch), spaces.flatdim(space))
    sizes = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)
    values = np.asarray(batch, int).reshape(len(batch), len(sizes)) - np.ravel(space.start)
    if ((values < 0) | (values >= sizes)).any():
        raise ValueError(values)
    one_hot = np.zeros((len(batch), sizes.sum()), np.float32)
    one_hot[np.arange(len(batch))[:, None], values + sizes.cumsum() - sizes] = 1.0
    return one_hot


def _require_fixed_size(space: gym.Space, where: str) -> None:
    if isinstance(space, spaces.Tuple | spaces.Dict):
        for key, part in parts(space):
            _require_fixed_size(part, f"{where}[{key!r}]")
    elif not isinstance(space, spaces.Box | spaces.Discrete | spaces.MultiBinary | spaces.MultiDiscrete):
        raise RlcourseError(
            f"{where} is a {type(space).__name__} space, and a network needs a fixed number of numbers. "
            "Turn it into a Box with gymnasium.wrappers.TransformObservation; "
            "then DQN, PPO, ActorCritic and CrossEntropy all fit."
        )
