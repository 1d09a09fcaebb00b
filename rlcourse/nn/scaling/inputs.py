"""The means and spreads with which a network scales its inputs."""

import math

import gymnasium as gym
import keras
import numpy as np

from rlcourse.core.spaces.batches import parts
from rlcourse.core.spaces.encoding import Encoder
from rlcourse.core.spaces.parts import PartsEncoder, fields
from rlcourse.nn.scaling import layers
from rlcourse.nn.scaling.initialization import LayerReport

VECTOR = "other_parts"  # The name of the layers that take all the parts which have none of their own.


def has_own_layers(part: Encoder) -> bool:
    """Is this part of an observation an image or a board?"""
    return bool(part.image_axes or layers.board_layers(part.space))


def branch_name(index: int) -> str:
    return f"part_{index}"


def vector_parts(encoder: Encoder) -> list[bool]:
    """Say of each of the encoder's leaves whether it belongs to the vector."""
    return [not has_own_layers(leaf) for leaf in encoder.leaves()] if isinstance(encoder, PartsEncoder) else [True]


def set_inputs(name: str, model: keras.Model, observations: np.ndarray, encoder: Encoder) -> list[LayerReport]:
    """Set a default model's first layer from encoded observations."""
    if isinstance(encoder, PartsEncoder):
        return _set_parts(name, model, observations, encoder)
    if first := layers.find(model, layers.PIXELS):
        mean, spread = pixel_statistics(observations, encoder.space)
    elif first := layers.find(model, layers.OBSERVATIONS):
        mean, spread = observation_statistics(observations, encoder, first.moving_mean.shape[0])
    else:
        return []
    layers.set_observation_scaling(first, mean, spread)
    return [LayerReport(f"{name}/{first.name}", None, None, f"means {_brief(mean)}, spreads {_brief(spread)}")]


def _set_parts(name: str, model: keras.Model, observations: np.ndarray, encoder: Encoder) -> list[LayerReport]:
    reports, spaces, columns = [], [], []
    for index, (part, seen) in enumerate(zip(encoder.leaves(), fields(observations))):
        if has_own_layers(part):
            reports += set_inputs(f"{name}/{branch_name(index)}", model.get_layer(branch_name(index)), seen, part)
        else:
            spaces.append(part.space)
            columns.append(seen.reshape(len(seen), -1))
    if spaces:
        joined = Encoder(gym.spaces.Tuple(spaces))
        reports += set_inputs(f"{name}/{VECTOR}", model.get_layer(VECTOR), np.concatenate(columns, axis=1), joined)
    return reports


def observation_statistics(encoded: np.ndarray, encoder: Encoder, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and spread of each feature or, if `size` is smaller, of each of an image's channels."""
    features = math.prod(encoder.shape)
    rows = encoded.reshape(-1, min(size, features)).astype(float)
    mean = rows.mean(axis=0)
    extent = rows.max(axis=0) - rows.min(axis=0)
    # A feature that is seldom on has a tiny deviation, which would make it huge when it is.
    spread = np.maximum(rows.std(axis=0), extent / 4)
    # A constant one can only be judged by its own size or, if that is 0, by its bounds.
    spread = np.where(extent > 0, spread, np.abs(mean))
    if size >= features:
        flat = gym.spaces.flatten_space(encoder.space)
        assert isinstance(flat, gym.spaces.Box)
        width = flat.high.astype(float) - flat.low
        spread = np.where(spread > 0, spread, np.where(width < 1e9, width / 4, 0))
        one_hot = _one_hot_parts(encoder.space)
        mean[one_hot] = 0
        spread[one_hot] = 1
    spread[spread == 0] = 1
    actions = size - len(mean)  # A critic's input ends with the action, which runs from -1 to 1 already.
    return np.append(mean, np.zeros(actions)), np.append(spread, np.ones(actions))


def pixel_statistics(images: np.ndarray, space: gym.Space) -> tuple[np.ndarray, np.ndarray]:
    """Return each pixel's median, and one spread for them all. Less its median, a picture shows only what has moved.

    A spread for each pixel would make a ball look different in each place, and be 0 where nothing has yet happened.
    """
    rows = images.reshape(len(images), -1)[:: 1 + len(images) // 2_000].astype(np.float32)
    median = np.median(rows, axis=0).astype(float)  # A few blank frames would shift a mean.
    deviation = math.sqrt(rows.var(axis=0, dtype=float).mean())
    extent = float(rows.max() - rows.min())
    if isinstance(space, gym.spaces.Box) and (width := float(space.high.max()) - float(space.low.min())) < 1e9:
        extent = width
    # However little has moved so far, no pixel can become more than 16 spreads.
    spread = max(2 * deviation, extent / 16) or float(np.abs(median).max()) or 1.0
    return median, np.full(len(median), spread)


def _one_hot_parts(space: gym.Space) -> np.ndarray:
    if isinstance(space, gym.spaces.Tuple | gym.spaces.Dict):
        return np.concatenate([_one_hot_parts(part) for _, part in parts(space)])
    is_amount = isinstance(space, gym.spaces.Box) and space.dtype != bool
    return np.full(gym.spaces.flatdim(space), not is_amount)


def _brief(numbers: np.ndarray) -> str:
    shown = " ".join(f"{number:.4g}" for number in numbers[:8])
    return f"[{shown} ...]" if len(numbers) > 8 else f"[{shown}]"
