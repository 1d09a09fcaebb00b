"""The random steps with which training begins, and what they say about the size of the returns."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import gymnasium as gym
import numpy as np

from rlcourse.core.environments.making import EnvInfo
from rlcourse.core.loop import Actor
from rlcourse.core.spaces.encoding import Encoder
from rlcourse.core.transition import Transition
from rlcourse.storage.named_arrays import Arrays

if TYPE_CHECKING:
    from rlcourse.agents.base.neural import NeuralAgent

_FIELDS = ("reward", "terminated", "truncated", "first", "env_index")  # All that returns are worked out from.


def enough_for(scheme: str, wanted: int, taken: int, last: Transition) -> bool:
    """Returns need whole episodes, so that scheme plays the open one on, for up to ten times as long."""
    if scheme == "return" and (last.cut_off or not last.done):
        return taken >= 10 * wanted
    return taken >= wanted


def observed_returns(transitions: Sequence[Transition], gamma: float) -> np.ndarray:
    """Return the discounted return from each step.

    An episode that was cut short has not ended: it is extended as if it went on earning the mean reward.
    Otherwise the steps before every time limit would look as if the rewards were about to stop.
    """
    mean_reward = float(np.mean([step.reward for step in transitions]))
    unseen_future = mean_reward / (1 - gamma) if gamma < 1 else 0.0
    returns, futures = np.zeros(len(transitions)), {}
    for index in reversed(range(len(transitions))):
        step = transitions[index]
        if step.done:
            futures[step.env_index] = 0.0 if step.terminated else unseen_future
        returns[index] = step.reward + gamma * futures.get(step.env_index, unseen_future)
        futures[step.env_index] = unseen_future if step.first else returns[index]
    return returns


class Warmup:
    """Lasts `steps` steps, and then until the value scheme, unless that is "keras", has `scheme_steps`."""

    def __init__(self, encoder: Encoder, steps: int, scheme: str, scheme_steps: int) -> None:
        self._encoder, self._steps, self._scheme, self._scheme_steps = encoder, steps, scheme, scheme_steps
        self._observations: list[np.ndarray] = []
        self._rows: list[tuple] = []

    def add(self, transitions: Sequence[Transition]) -> None:
        if self._scheme != "keras":
            self._rows += [tuple(getattr(step, name) for name in _FIELDS) for step in transitions]
        if self._scheme == "scaled":
            self._observations += [self._encoder(step.observation) for step in transitions]

    def ends_with(self, transition: Transition, steps: int) -> bool:
        return steps >= self._steps and enough_for(self._scheme, self._scheme_steps, steps, transition)

    def take(self) -> tuple[np.ndarray, list[Transition]]:
        """Return the encoded observations, and the steps without them."""
        observations, rows, self._observations, self._rows = self._observations, self._rows, [], []
        steps = [Transition(None, None, next_observation=None, **dict(zip(_FIELDS, row))) for row in rows]
        return np.array(observations), steps

    def state(self) -> Arrays:
        return {"observation": np.array(self._observations), **dict(zip(_FIELDS, map(np.array, zip(*self._rows))))}

    def restore(self, state: Arrays) -> None:
        self._observations = list(state["observation"])
        self._rows = list(zip(*(state[name].tolist() for name in _FIELDS if name in state)))


class WarmupActor(Actor):
    """Plays an episode of the agent's warm-up, and ends it with a reset when the warm-up is over."""

    agent: "NeuralAgent"

    def __init__(
        self, agent: "NeuralAgent", env: gym.Env | EnvInfo, *, explore: bool, training: bool, env_index: int
    ) -> None:
        super().__init__(agent, env, explore=explore, training=training, env_index=env_index)
        self.phase = "warmup"

    def truncates(self, transition: Transition) -> bool:
        return not self.agent.warming_up or self.agent.scaler.warmup.ends_with(transition, self.agent.steps + 1)
