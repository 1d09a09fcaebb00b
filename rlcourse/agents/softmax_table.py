"""What PolicyGradient and Hindsight share: a table of logits, a table of values, and learning from whole episodes."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from rlcourse.agents.base.builtin import BuiltInAgent
from rlcourse.core.settings import setting
from rlcourse.core.spaces.indexing import Indexer, discrete_actions
from rlcourse.core.transition import Action, Legal, Observation, Transition
from rlcourse.errors import RlcourseError

MAX_ENTRIES = 20_000_000

# One episode of T steps: "states" is (T + 1,), "actions" and "rewards" are (T,), "legal" is (T, actions) bools,
# and "terminated" is a bool. States and actions are numbered from 0.
Played = dict[str, Any]


def softmax(logits: np.ndarray) -> np.ndarray:
    """Return probabilities along the last axis. None is exactly 0, so it is safe to divide by them."""
    weights = np.exp(np.maximum(logits - logits.max(axis=-1, keepdims=True), -50))
    return weights / weights.sum(axis=-1, keepdims=True)


@dataclass(frozen=True, kw_only=True)
class SoftmaxTableSettings:
    gamma: float = setting(0.99, "The discount.", high=1)
    step_size: float = setting(0.2, "The step size of the policy's logits.")
    value_step_size: float = setting(0.2, "How far an estimated value or reward moves toward a sample.", high=1)


class SoftmaxTable(BuiltInAgent):
    """A subclass fills in `_update`, which is given each episode as it ends."""

    settings: SoftmaxTableSettings
    plays_to_win = False
    weight_names = ("logits",)
    _unsaved_names = ("_open",)

    def _build(self) -> None:
        name, space = type(self).__name__, self.env_info.observation_space
        self.actions = discrete_actions(self.env_info.action_space, name)
        self.states = Indexer(space)
        if not self.states.count:
            raise RlcourseError(
                f"{name} keeps a table, so it needs discrete observations, but this environment's are {space}. "
                "Use ActorCritic or PPO, which learn a network."
            )
        self.logits = self._table(self.states.count, self.actions.count)
        self.values = self._table(self.states.count)
        self._open: dict[int, list[Transition]] = defaultdict(list)

    def _table(self, *shape: int) -> np.ndarray:
        if math.prod(shape) > MAX_ENTRIES:
            raise RlcourseError(
                f"{type(self).__name__} would need a table of shape {shape}, and the limit is {MAX_ENTRIES:,} "
                "entries. Use ActorCritic or PPO, which learn a network."
            )
        return np.zeros(shape)

    def probabilities(self, observation: Observation) -> np.ndarray:
        """Return the probability of each action."""
        return softmax(self.logits[self.states.index(observation)])

    def value(self, observation: Observation) -> float:
        """Return the estimated return from here, under the exploring policy."""
        return float(self.values[self.states.index(observation)])

    def act(self, observation: Observation, *, explore: bool = False, legal: Legal = None) -> Action:
        logits = self.actions.among(self.logits[self.states.index(observation)], legal)
        if explore:  # The largest of the logits plus Gumbel noise is a draw from their softmax.
            logits = logits + self.rng.gumbel(size=len(logits))
        return self.actions.chosen(logits.argmax(), legal)

    def learn(self, transition: Transition) -> None:
        self.count()
        steps = self._open[transition.env_index]
        if transition.first:
            steps.clear()  # What is left over from an abandoned episode.
        steps.append(transition)
        if transition.done:
            del self._open[transition.env_index]
            seen = [*(step.observation for step in steps), transition.next_observation]
            episode = {
                "states": np.array([self.states.index(observation) for observation in seen]),
                "actions": np.array([self.actions.index(step.action) for step in steps]),
                "rewards": np.array([step.reward for step in steps], float),
                "legal": np.array([self.actions.mask(step.legal) for step in steps]),
                "terminated": transition.terminated,
            }
            self._update(episode, transition.phase)

    def _update(self, episode: Played, phase: str) -> None:
        raise NotImplementedError

    def _call(self, name: str, shape: tuple[int, ...], *arguments: Any) -> np.ndarray:
        """Call one of the replaceable functions, and check what it returns."""
        return self._require_shape(name, getattr(self, name)(*arguments), shape)

    def _policy(self, episode: Played) -> np.ndarray:
        """Return pi at each step, (T, actions), with next to nothing on the illegal actions."""
        return softmax(np.where(episode["legal"], self.logits[episode["states"][:-1]], -np.inf))

    def _next_values(self, episode: Played) -> np.ndarray:
        """Return the value of the state that each step led to. Only termination makes the last one 0."""
        next_values = self.values[episode["states"][1:]]
        if episode["terminated"]:
            next_values[-1] = 0.0
        return next_values

    def _improve(self, episode: Played, gradients: np.ndarray, returns: np.ndarray) -> None:
        """Move the logits along each step's gradient, and the values toward each step's return."""
        states = episode["states"][:-1]
        np.add.at(self.logits, states, self.settings.step_size * gradients * episode["legal"])
        for state, target in zip(states, returns):  # In turn: a sum over many visits would overshoot.
            self.values[state] += self.settings.value_step_size * (target - self.values[state])
        self.updates += 1
