"""Reading which actions an env allows."""

import gymnasium as gym
import numpy as np

from rlcourse.core.transition import Info


def legal_actions(space: gym.Space, info: Info) -> np.ndarray | None:
    if info.get("action_mask") is not None and isinstance(space, gym.spaces.Discrete):
        return np.flatnonzero(info["action_mask"]) + int(space.start)
    if info.get("legal_actions") is not None:
        return np.array(sorted(info["legal_actions"]), np.int64)
    return None
