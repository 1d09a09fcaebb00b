"""Numbers that are logged during training: counters, and means over a moving window."""

from collections import deque
from collections.abc import Mapping

import numpy as np

from rlcourse.errors import RlcourseError, require_count, warn
from rlcourse.storage.archive import Json

TRAINS_OWN = ("episodes", "return", "length", "eval_return", "updates", "train_seconds")


class Metrics:
    """A callback adds its own through `run.metrics`. Neither kind grows with the length of the run."""

    def __init__(self) -> None:
        self._counters: dict[str, float] = {}
        self._windows: dict[str, deque[float]] = {}
        self._refused: set[str] = set()

    def count(self, name: str, amount: float = 1) -> None:
        """Add to a running total."""
        self._require_unused(name, self._windows)
        self._counters[name] = self._counters.get(name, 0) + float(amount)

    def record(self, name: str, value: float, *, window: int = 20) -> None:
        """Add a value to those whose mean is logged: the latest `window` of them."""
        if name not in self._windows:
            self._require_unused(name, self._counters)
            self._windows[name] = deque(maxlen=require_count("window", window))
        self._windows[name].append(float(value))

    def record_all(self, values: Mapping[str, float]) -> None:
        """Record an agent's own metrics. An array or a tensor counts as its mean, and None is left out."""
        for name, value in values.items():
            try:
                if value is not None:
                    mean = value if isinstance(value, float) else np.mean(value, dtype=float)
                    self.record(f"agent_{name}" if name in TRAINS_OWN else str(name), mean)
            except (TypeError, ValueError):
                if name not in self._refused:
                    self._refused.add(name)
                    warn(f"The agent's metrics[{name!r}] is not a number, so it is not logged.")

    def values(self) -> dict[str, float]:
        return {**self._counters, **{name: sum(window) / len(window) for name, window in self._windows.items()}}

    def to_json(self) -> Json:
        return {"counters": self._counters, "windows": {n: [list(w), w.maxlen] for n, w in self._windows.items()}}

    @classmethod
    def from_json(cls, data: Json) -> "Metrics":
        metrics = cls()
        metrics._counters = data["counters"]
        metrics._windows = {name: deque(*window) for name, window in data["windows"].items()}
        return metrics

    @staticmethod
    def _require_unused(name: str, others: Mapping[str, object]) -> None:
        if name in others:
            raise RlcourseError(f"The metric {name!r} cannot be both a counter and a window. Rename one.")
