"""Continuous actions. Algorithms work from -1 to 1, and only this file knows an environment's real range."""

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from rlcourse.errors import RlcourseError


class Bounds:
    """Maps flat vectors from -1 to 1 onto a Box of any shape and any finite range, and back."""

    def __init__(self, space: gym.Space, agent: str) -> None:
        if not isinstance(space, gym.spaces.Box):
            raise RlcourseError(
                f"{agent} needs continuous actions, a Box, but this environment's are {space}. "
                "For discrete ones, DQN, PPO, ActorCritic and CrossEntropy all fit."
            )
        if not space.is_bounded():
            raise RlcourseError(
                f"{agent} needs finite action bounds, but the action space is {space}. Give the Box a finite low "
                "and high. If ClipAction has removed them, leave that wrapper out: the agent stays inside by itself."
            )
        self.space, self.size = space, int(np.prod(space.shape))
        self._low, self._high = space.low.astype(float).ravel(), space.high.astype(float).ravel()
        self.middle, self.reach = self._low / 2 + self._high / 2, self._high / 2 - self._low / 2
        self._divisor = np.where(self.reach > 0, self.reach, 1)

    def action(self, unit: np.ndarray) -> np.ndarray:
        """Return an action that `env.step` accepts, or one for each row."""
        real = np.minimum(np.maximum(self.middle + self.reach * unit, self._low), self._high)
        whole = self.space.dtype.kind != "f"
        return (real.round() if whole else real).astype(self.space.dtype).reshape(unit.shape[:-1] + self.space.shape)

    def unit(self, action: ArrayLike) -> np.ndarray:
        """The reverse of `action`."""
        offset = np.ravel(action) - self.middle
        return (offset / self._divisor).astype(np.float32)
