"""Choosing whether an agent learns on the CPU or on a GPU."""

import gymnasium as gym
import keras

from rlcourse.agents.base.network_settings import NetworkSettings
from rlcourse.core.spaces.parts import make_encoder
from rlcourse.errors import RlcourseError
from rlcourse.nn.keras_setup import choose_device

LARGE_IMAGE, LARGE_LAYER = 20, 512  # Pixels a side, or units in each of two layers, that are worth a GPU.


def device_for(space: gym.Space, settings: NetworkSettings, own_models: list[keras.Model]) -> str:
    if own_models:  # One compiled call needs all its variables on one device, so ours go where the user's are.
        device = own_models[0].weights[0].value.device
        if settings.device != "auto" and settings.device.upper() not in device:
            raise RlcourseError(f"Your model is on {device}. Leave out device=, or build it under tf.device.")
        return device
    parts = make_encoder(space, settings.shrink, split=settings.split_parts).leaves()
    sides = [min(part.shape[axis] for axis in part.image_axes) for part in parts if part.image_axes]
    is_large = max(sides, default=0) >= LARGE_IMAGE or sorted([0, 0, *settings.hidden])[-2] >= LARGE_LAYER
    return choose_device(settings.device, is_large=is_large)
