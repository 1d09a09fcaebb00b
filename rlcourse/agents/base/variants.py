"""Noticing that a variant of a built-in agent acts differently from its network."""

import copy

import gymnasium as gym
import numpy as np

from rlcourse.core.agent import Agent
from rlcourse.core.spaces.batches import stack
from rlcourse.core.user_code import is_own_class
from rlcourse.errors import RlcourseError


def require_usual_actions(agent: Agent) -> None:
    """An export holds only the network, so it would lose whatever a variant does to the network's choice."""
    variants = [kind for kind in type(agent).__mro__ if is_own_class(kind)]
    if not any(name in vars(holder) for holder in (agent, *variants) for name in ("act", "act_many")):
        return
    original: type[Agent] = next(k for k in type(agent).__mro__ if "act_many" in vars(k) and k not in variants)
    space = copy.deepcopy(agent.env_info.observation_space)
    space.seed(0)
    for observation in (space.sample() for _ in range(100)):
        with agent.aside(0):
            pair = agent.act(observation), original.act_many(agent, stack(space, [observation]))[0]
        own, usual = (np.asarray(gym.spaces.flatten(agent.env_info.action_space, action)) for action in pair)
        if not np.allclose(own, usual):
            raise RlcourseError(
                f"{type(agent).__name__} chooses actions with code of its own, which a Keras model cannot hold. "
                "Use agent.save, or agent.model.save for the network alone."
            )
