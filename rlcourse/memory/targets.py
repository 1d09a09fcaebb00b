"""What can be worked out for each step once its episode is over."""

from collections.abc import Sequence

import numpy as np


def n_step_returns(
    rewards: np.ndarray, gamma: float, n_steps: int | None = None, next_values: np.ndarray | None = None
) -> np.ndarray:
    """Return the discounted sum of the next `n_steps` rewards, or of all that are left. Shapes are (steps,).

    With `next_values`, each step's V(s'), the value of where a sum stops is added. The caller sets the last
    one to 0 if the episode terminated.
    """
    steps = len(rewards)
    full = np.zeros(steps + 1)
    for t in reversed(range(steps)):
        full[t] = rewards[t] + gamma * full[t + 1]
    ends = np.minimum(np.arange(steps) + (n_steps or steps), steps)
    discounts = gamma ** (ends - np.arange(steps))
    # The first n rewards are the whole return, less the part that starts n steps later.
    returns = full[:steps] - discounts * full[ends]
    return returns if next_values is None else returns + discounts * next_values[ends - 1]


def sides(turn_passes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return who moves at each step, and who moves next, as 1 for the first step's player and -1 for the other.

    Rewards and values times these are all one player's, so the usual equations apply. Steps are on the last axis.
    """
    flips = np.where(turn_passes, np.float32(-1), np.float32(1))
    next_side = flips.cumprod(axis=-1)
    return next_side * flips, next_side


def future_changes(measurements: np.ndarray, offsets: Sequence[int]) -> np.ndarray:
    """Return m[t + offset] - m[t], looking no further than the last step. (steps, ...) gives (steps, offsets, ...)."""
    later = np.minimum(np.arange(len(measurements))[:, None] + np.asarray(offsets), len(measurements) - 1)
    return measurements[later].astype(float) - measurements[:, None]
