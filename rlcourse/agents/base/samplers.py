"""Exploring each of several envs at a rate of its own, under `sampler_decay`."""

from typing import TYPE_CHECKING

from rlcourse.core.loop import Actor
from rlcourse.core.transition import Action, Legal, Observation, Transition

if TYPE_CHECKING:
    from rlcourse.agents.ddpg import DDPG
    from rlcourse.agents.dqn import DQN


class Sampler(Actor):
    """While it asks the agent for an action, it is the agent's `sampler`, from which that takes its rate."""

    agent: "DQN | DDPG"

    @staticmethod
    def rate_of(agent: "DQN | DDPG", env_index: int) -> float:
        """Less than for the env before, and less with each episode."""
        decay = agent.settings.sampler_decay
        return 1.0 if decay is None else decay ** (agent.episodes.get(env_index, 0) + 1) / (env_index + 1)

    @property
    def rate(self) -> float:
        return self.rate_of(self.agent, self.env_index)

    def act(self, observation: Observation, legal: Legal) -> Action:
        self.agent.sampler = self
        try:
            return super().act(observation, legal)
        finally:
            del self.agent.sampler

    def observe(self, transition: Transition) -> None:
        if transition.done and self.phase == "train":
            self.agent.episodes[self.env_index] = self.agent.episodes.get(self.env_index, 0) + 1
