"""Observations rescaled to mean 0 and deviation 1, by statistics that are gathered as training goes."""

import numpy as np

LIMIT = 10.0  # In deviations. A number that has hardly varied so far would otherwise become huge when it does.


class RunningMoments:
    """The mean and variance of everything added so far, by Welford's method."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.count, self.mean, self.squares = 0, np.zeros(shape), np.zeros(shape)

    def add(self, value: np.ndarray) -> None:
        self.count += 1
        change = value - self.mean
        self.mean = self.mean + change / self.count
        self.squares = self.squares + change * (value - self.mean)

    @property
    def std(self) -> np.ndarray:
        return np.sqrt(self.squares / self.count + 1e-12) if self.count > 1 else np.ones_like(self.mean)

    def state(self) -> dict[str, np.ndarray]:
        return {"count": np.array(self.count), "mean": self.mean, "squares": self.squares}

    def restore(self, state: dict[str, np.ndarray]) -> None:
        self.count, self.mean, self.squares = int(state["count"]), state["mean"], state["squares"]


def standardized(values: np.ndarray, mean: np.ndarray, std: np.ndarray) -> np.ndarray:
    return np.clip((values - mean) / std, -LIMIT, LIMIT).astype(np.float32)
