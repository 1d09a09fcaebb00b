"""What a student's agent is given in place of the environment."""

import copy
import itertools
from dataclasses import dataclass

import gymnasium as gym
import numpy as np

from rlcourse.core.transition import Action, Observation
from rlcourse.errors import RlcourseError

LARGEST = 1_000  # A space's bounds may be so wide that the variance of its samples overflows.


@dataclass
class _Use:
    """Shared by a stand-in and its copies."""

    allowed: bool = True
    played: bool = False
    refused: bool = False  # The agent has tried to copy it or step it since that was allowed.


class StandIn(gym.Env):
    """Has the environment's spaces and nothing else of it.

    A constructor may take steps, as `rl.scale_model` does. They are made up: what it works out from them is then
    replaced by what was saved. Each `variety`, which is how many observations there are, gives other statistics.
    """

    def __init__(self, observation_space: gym.Space, action_space: gym.Space, variety: int) -> None:
        self.observation_space, self.action_space = observation_space, action_space
        self.use = _Use()
        self._variety = variety
        self._clock = itertools.count()
        self._samples = copy.deepcopy(observation_space)

    def __deepcopy__(self, _: object) -> "StandIn":
        if not self.use.allowed:
            self.use.refused = True
            raise RlcourseError("The agent plans in a copy of the environment, and here it may only choose actions.")
        return copy.copy(self)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Observation, dict]:
        return self._observation(next(self._clock)), {}

    def step(self, action: Action) -> tuple[Observation, float, bool, bool, dict]:
        time = next(self._clock)
        # Rewards that vary and are never positive suit every way of starting a value.
        reward = -(1 + time % self._variety) / 10
        return self._observation(time), reward, time % 20 == 0, False, {}

    def _observation(self, time: int) -> Observation:
        if not self.use.allowed:
            self.use.refused = True
            raise RlcourseError("The agent tries to play the environment itself, and here it may only choose actions.")
        self.use.played = True
        space = self._samples
        space.seed(self._variety + time % self._variety)
        if isinstance(space, gym.spaces.Box):
            modest = np.clip(space.sample().astype(float), -LARGEST, LARGEST)
            return np.clip(modest, space.low, space.high).astype(space.dtype)
        return space.sample()
