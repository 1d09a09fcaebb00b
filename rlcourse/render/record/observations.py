"""Drawing what the agent sees, for envs that cannot draw themselves and for `channels=True`."""

import itertools
import math
import textwrap
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from PIL import Image

from rlcourse.core.spaces.batches import parts
from rlcourse.errors import RlcourseError
from rlcourse.render import drawing
from rlcourse.render.clips.pixels import enlarged
from rlcourse.render.drawing import BLUE, BOLD, FAINT, MARGIN, PAPER, ROW, Bar
from rlcourse.render.record.terminal import draw_text

MAX_BARS, MAX_PANELS = 24, 64
_PANEL = 160  # A channel is enlarged to about this many pixels.
_UNBOUNDED = 1e6  # Envs write "no limit" as infinity, or as the largest float.


class ObservationArtist:
    """Draws the observations of one episode. Where a space has no bounds, the scale grows to fit."""

    def __init__(self, space: gym.Space) -> None:
        self._space = space
        self._largest: dict[str, float] = {}

    def draw(self, observation: Any) -> Any:
        """Return an image as it is, other grids as channels, numbers as bars, and the rest as text."""
        try:
            image = self._image(observation)
            if image is None:
                return self._bars(observation)
            if image.ndim == 2 or (image.ndim == 3 and image.shape[2] in (1, 3)):
                return image
            return self.draw_channels(observation)
        except (TypeError, ValueError, KeyError, IndexError):  # Not numbers, or not what the space promised.
            return draw_text(textwrap.fill(str(observation), 60))

    def draw_channels(self, observation: Any) -> Image.Image:
        image = self._image(observation)
        if image is None:
            raise RlcourseError(
                f"channels=True needs an observation that is an image, but the space is {self._space}. "
                "Leave channels out."
            )
        planes = _planes(image)[:MAX_PANELS]
        zoom = max(1, round(_PANEL / max(planes.shape[1:])))
        panels = [Image.fromarray(enlarged(plane, zoom)) for plane in planes]
        columns = math.ceil(len(panels) / math.ceil(len(panels) / max(4, math.isqrt(len(panels)))))
        return drawing.grid(panels, [f"channel {index}" for index in range(len(panels))], columns)

    def _image(self, observation: Any) -> np.ndarray | None:
        """Return the first part that has rows and columns, scaled from 0 to 255."""
        for name, space, value in _leaves("", self._space, observation):
            if len(space.shape or ()) >= 2:
                array = np.nan_to_num(np.asarray(value, float), posinf=0, neginf=0)
                lows, highs = _bounds(space)
                low, high = self._scale(name, lows.min(), highs.max(), np.abs(array).max())
                if (low, high) == (0, 255) and array.max() <= 1:  # Flags, in a space declared as bytes.
                    high = 1
                return (np.clip((array - low) / (high - low or 1), 0, 1) * 255).round().astype(np.uint8)
        return None

    def _bars(self, observation: Any) -> Image.Image:
        numbers = list(itertools.islice(self._numbers(observation), MAX_BARS + 1))
        bars = numbers[:MAX_BARS]
        image = Image.new("RGB", (400, 2 * MARGIN + ROW * (1 + len(bars))), PAPER)
        drawing.write(image, MARGIN, MARGIN, "observation", face=BOLD)
        if len(numbers) > MAX_BARS:
            drawing.write(image, 120, MARGIN, f"(the first {MAX_BARS} numbers)", FAINT)
        label_width = min(140, max(drawing.width_of(bar.label) for bar in bars))
        drawing.draw_bars(image, MARGIN + ROW, bars, label_width=label_width)
        return image

    def _numbers(self, observation: Any) -> Iterator[Bar]:
        for name, space, value in _leaves("", self._space, observation):
            values = np.ravel(np.asarray(value, float)).tolist()
            lows, highs = (np.broadcast_to(np.ravel(bound), len(values)) for bound in _bounds(space))
            whole = space.dtype is not None and space.dtype.kind in "biu"
            for index, (number, low, high) in enumerate(zip(values, lows, highs)):
                label = f"{name}[{index}]" if space.shape else name or "state"
                low, high = self._scale(label, low, high, abs(number))
                yield Bar(label, int(number) if whole else number, low, high, BLUE)

    def _scale(self, name: str, low: float, high: float, size: float) -> tuple[float, float]:
        largest = self._largest[name] = max(self._largest.get(name, 1.0), size if math.isfinite(size) else 0)
        return float(low if low > -_UNBOUNDED else -largest), float(high if high < _UNBOUNDED else largest)


def _leaves(name: str, space: gym.Space, value: Any) -> Iterator[tuple[str, gym.Space, Any]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in parts(space):
            step = f"[{key}]" if isinstance(space, spaces.Tuple) else f".{key}"
            yield from _leaves((name + step).lstrip("."), part, value[key])
    else:
        yield name, space, value


def _bounds(space: gym.Space) -> tuple[np.ndarray, np.ndarray]:
    ends: tuple[Any, Any] = (-math.inf, math.inf)
    if isinstance(space, spaces.Box):
        ends = space.low, space.high
    elif isinstance(space, spaces.Discrete):
        ends = space.start, space.start + space.n - 1
    elif isinstance(space, spaces.MultiDiscrete):
        ends = space.start, space.start + space.nvec - 1
    elif isinstance(space, spaces.MultiBinary):
        ends = 0, 1
    return np.asarray(ends[0], float), np.asarray(ends[1], float)


def _planes(image: np.ndarray) -> np.ndarray:
    """Return (channels, height, width). Of the two ways to read a shape, a square picture is the likelier."""
    if image.ndim > 2:
        first, middle, last = image.shape[-3:]
        channels_first = first != middle and (middle == last or first < last)
        image = image if channels_first else np.moveaxis(image, -1, -3)
    return image.reshape(-1, *image.shape[-2:])
