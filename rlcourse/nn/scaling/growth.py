"""Features that outgrow the spread which the random steps gave them.

A robot that has learned to run is far quicker than one that twitched at random, and a sensor that showed only noise
may begin to read something. So each round's batches are looked at before they are learned from.
"""

import itertools
import math
from collections.abc import Sequence

import keras
import numpy as np

from rlcourse.core.spaces.encoding import Encoder
from rlcourse.core.spaces.parts import PartsEncoder, fields
from rlcourse.nn.scaling import layers
from rlcourse.nn.scaling.initialization import LayerReport
from rlcourse.nn.scaling.inputs import VECTOR, vector_parts
from rlcourse.nn.structure import all_layers
from rlcourse.storage.named_arrays import Arrays

# In spreads from the mean. A feature that is often FAR is brought back to NEAR. A rarer value is cut off at FARTHEST.
NEAR, FAR, FARTHEST = 4.0, 10.0, 64.0
OFTEN, FEWEST = 0.01, 4  # A share of the rows, and a number of them. One glitch must not flatten a good feature.
# Past either of these, what the network makes of the new values is an accident, and is not worth keeping.
LARGEST_FACTOR, LARGEST_WEIGHT = 16.0, 100.0


class GrowthWatch:
    """Widens the input scaling of default models, and of their targets, when a feature has outgrown it."""

    def __init__(self, models: Sequence[keras.Model], encoder: Encoder) -> None:
        self._is_vector = vector_parts(encoder)
        self._sizes = [math.prod(leaf.shape) for leaf in itertools.compress(encoder.leaves(), self._is_vector)]
        self._size = sum(self._sizes)  # A critic's layer is longer, by the action.
        if isinstance(encoder, PartsEncoder):
            models = [layer for model in models for layer in model.layers if layer.name == VECTOR]
        groups = [group for model in models for group in all_layers(model) if isinstance(group, keras.Model)]
        pairs = {
            id(scaling): (scaling, dense)
            for group in groups
            for scaling, dense in itertools.pairwise(group.layers)
            if scaling.name == layers.OBSERVATIONS and isinstance(dense, keras.layers.Dense)
        }
        self._pairs = list(pairs.values())
        if self._pairs:
            self._low, self._high = self._range(FAR)

    def fit(self, batches: Arrays) -> tuple[list[LayerReport], bool]:
        """Make the scaling and `batches` suit each other. Return what was set, and whether any output has changed."""
        if not self._pairs:
            return [], False
        keys = [key for key in ("observation", "next_observation") if key in batches]
        rows = np.concatenate([self._vectors(batches[key]) for key in keys])
        is_far = (rows < self._low) | (rows > self._high)
        if not is_far.any():
            return [], False
        enough = max(FEWEST, math.ceil(OFTEN * len(rows)))
        grown = np.flatnonzero(is_far.sum(axis=0) >= enough)
        changes = [self._widen(int(feature), rows[:, feature], enough) for feature in grown]
        if changes:
            self._low, self._high = self._range(FAR)
        low, high = self._range(FARTHEST)
        if ((rows < low) | (rows > high)).any():
            batches.update({key: self._clipped(batches[key], low, high) for key in keys})
        return [report for report, _ in changes], not all(kept for _, kept in changes)

    def _widen(self, feature: int, values: np.ndarray, enough: int) -> tuple[LayerReport, bool]:
        """Multiply a spread by a power of two and, if that is sensible, the weights that read the feature too."""
        factors, kept = [], True
        for scaling, dense in self._pairs:
            mean, spread = self._statistics(scaling)
            distance = np.sort(np.abs(values - mean[feature]))[-enough] / spread[feature]
            factor = 2.0 ** math.ceil(math.log2(max(1.0, distance / NEAR)))
            largest = np.abs(dense.kernel.numpy()[feature]).max()
            kept = kept and factor <= LARGEST_FACTOR and factor * largest <= LARGEST_WEIGHT
            factors.append(factor)
        for (scaling, dense), factor in zip(self._pairs, factors):
            _multiply_row(scaling.moving_variance, feature, factor**2)
            if kept:
                _multiply_row(dense.kernel, feature, factor)
        note = f"widened {max(factors):g} times for feature {feature}, which had outgrown it"
        return LayerReport(layers.OBSERVATIONS, None, None, note), bool(kept)

    def _statistics(self, scaling: keras.Layer) -> tuple[np.ndarray, np.ndarray]:
        mean, variance = scaling.moving_mean.numpy(), scaling.moving_variance.numpy()
        return mean[: self._size].astype(float), np.sqrt(variance[: self._size], dtype=float)

    def _range(self, spreads: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the values that are within so many spreads for every model."""
        means, units = np.stack([self._statistics(scaling) for scaling, _ in self._pairs], axis=1)
        low, high = (means - spreads * units).max(axis=0), (means + spreads * units).min(axis=0)
        return low.astype(np.float32), high.astype(np.float32)

    def _vectors(self, encoded: np.ndarray) -> np.ndarray:
        parts = itertools.compress(fields(encoded), self._is_vector)
        columns = [part.reshape(-1, size) for part, size in zip(parts, self._sizes)]
        return columns[0] if len(columns) == 1 else np.concatenate(columns, axis=1)

    def _clipped(self, encoded: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        clipped = encoded.copy()
        columns = np.split(np.clip(self._vectors(encoded), low, high), np.cumsum(self._sizes)[:-1], axis=1)
        for part, column in zip(itertools.compress(fields(clipped), self._is_vector), columns):
            part[...] = column.reshape(part.shape)
        return clipped


def _multiply_row(variable: keras.Variable, row: int, factor: float) -> None:
    values = variable.numpy().copy()
    values[row] *= factor
    variable.assign(values)
