"""What an agent's models take: one array, or one for each part of the observation."""

import math
from collections.abc import Mapping

import gymnasium as gym
import keras
import numpy as np

from rlcourse.core.spaces.encoding import Encoder
from rlcourse.core.spaces.parts import PartsEncoder, make_encoder, takes_parts
from rlcourse.nn.scaling.inputs import has_own_layers


def choose_encoder(
    space: gym.Space, shrink: int, own_models: Mapping[str, keras.Model], action_size: int, *, split: bool
) -> Encoder:
    """The user's models decide whether parts are kept apart. With none, `split` does so for an image or a board.

    `action_size` is that of the action which a critic takes, if it takes one.
    """
    if own_models:
        sizes = {name: 0 if name == "model" else action_size for name in own_models}
        split = any(takes_parts(model, space, sizes[name]) for name, model in own_models.items())
    elif split:
        split = any(map(has_own_layers, make_encoder(space, split=True).leaves()))
    return make_encoder(space, shrink, split=split)


def zero_inputs(encoder: Encoder, action_size: int = 0, rows: int = 1) -> object:
    """Return a batch for a model. A critic of actions takes one vector, or the pair of the parts and the action."""
    if action_size and not isinstance(encoder, PartsEncoder):
        return np.zeros((rows, math.prod(encoder.shape) + action_size), np.float32)
    observations = encoder.for_each(lambda part: np.zeros((rows, *part.shape), np.float32))
    return (observations, np.zeros((rows, action_size), np.float32)) if action_size else observations


def symbolic_inputs(encoder: Encoder, action_size: int = 0) -> object:
    """Return the same, made of `keras.Input`."""
    return named_inputs(zero_inputs(encoder, action_size))


def named_inputs(batch: object) -> object:
    """Return a `keras.Input` for each array in a batch. Keras wants those in a dict to be named by their keys."""
    if isinstance(batch, dict):
        return {key: _inputs_like(part, key.replace("/", "_") or None) for key, part in batch.items()}
    return _inputs_like(batch)


def _inputs_like(batch: object, name: str | None = None) -> object:
    if isinstance(batch, np.ndarray):
        return keras.Input(batch.shape[1:], name=name)
    return keras.tree.map_structure(_inputs_like, batch)


def in_order(inputs: object) -> list[keras.KerasTensor]:
    """List nested inputs in the order of the encoder's `leaves`. Keras would sort a dict by its keys."""
    if isinstance(inputs, dict):
        inputs = tuple(inputs.values())
    return [leaf for part in inputs for leaf in in_order(part)] if isinstance(inputs, tuple) else [inputs]
