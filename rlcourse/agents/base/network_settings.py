"""The settings that agents with networks share."""

from dataclasses import dataclass
from typing import Literal

from rlcourse.core.settings import setting
from rlcourse.nn.scaling.scaler import InitSettings


@dataclass(frozen=True, kw_only=True)
class NetworkSettings:
    hidden: tuple[int, ...] = setting((64, 64), "Units in each hidden layer of the default network.", low=1)
    convolve: bool = setting(True, "Start the default network with convolutions if the observation is an image.")
    scale_pixels: bool = setting(True, "Under init=scaled, subtract the median picture of the first random steps.")
    split_parts: bool = setting(True, "Give each image or board in a Dict or Tuple its own layers in the network.")
    shrink: int = setting(1, "Make images in bytes this many times smaller, before anything else.", low=1, high=16)
    device: Literal["auto", "cpu", "gpu"] = setting("auto", "Where to learn. auto gives a GPU only large networks.")
    max_grad_norm: float | None = setting(10.0, "Longer gradients are scaled down to this.", low=1e-12)
    eager: bool = setting(False, "Run the updates line by line, slowly, to debug them.")


@dataclass(frozen=True, kw_only=True)
class ValueInitSettings(InitSettings, NetworkSettings):
    pass
