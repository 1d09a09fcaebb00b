"""Hindsight credit assignment (Harutyunyan et al. 2019), on tables.

A model h(a | s, outcome) learns to guess which action was taken in s, given how things turned out. Where it guesses
no better than the policy pi(a | s) does, the action had no part in the outcome, and gets no credit for it. The
outcome is a later state, or the return.
"""

import math
from collections import deque
from dataclasses import dataclass
from typing import Literal

import gymnasium as gym
import numpy as np

from rlcourse.agents.base.registry import load_presets
from rlcourse.agents.policy_gradient import n_step_returns, taken_action_gradient
from rlcourse.agents.softmax_table import Played, SoftmaxTable, SoftmaxTableSettings, softmax
from rlcourse.core.environments.making import EnvInfo
from rlcourse.core.loop import Actor
from rlcourse.core.settings import setting
from rlcourse.core.transition import Observation
from rlcourse.errors import RlcourseError


def update_hindsight(logits: np.ndarray, action: int, weights: np.ndarray, step_size: float) -> np.ndarray:
    """Return one state's new (outcomes, actions) logits of h, after a step down the cross-entropy of `action`.

    `weights` is (outcomes,): how much each outcome counts, and 0 for one that did not follow.
    """
    taken = np.arange(logits.shape[1]) == action
    return logits + step_size * weights[:, None] * (taken - softmax(logits))


def what_followed(states: np.ndarray, rewards: np.ndarray, t: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the state of each step after step t, and the reward for leaving it. The inputs are (T + 1,) and (T,)."""
    return states[t + 1 : -1], rewards[t + 1 :]


def hindsight_values(
    first_rewards: np.ndarray, later_rewards: np.ndarray, hindsight: np.ndarray, probabilities: np.ndarray, gamma: float
) -> np.ndarray:
    """Return Q(s, a) = r(s, a) + the sum over later steps k of gamma^k h(a | s, S_k) / pi(a | s) R, for every a.

    `later_rewards` is (later,) and `hindsight` is (later, actions). The rest, and the result, are (actions,).
    """
    discounts = gamma ** np.arange(1, len(later_rewards) + 1)
    return first_rewards + (discounts * later_rewards) @ hindsight / probabilities


def all_actions_gradient(probabilities: np.ndarray, action_values: np.ndarray) -> np.ndarray:
    """Return the sum over a of Q(s, a) * the gradient of pi(a | s) by the logits. All shapes are (actions,)."""
    return probabilities * (action_values - probabilities @ action_values)


def return_bins(returns: np.ndarray, low: float, high: float, bins: int) -> np.ndarray:
    """Return which of `bins` equal parts of the range each return is in. One outside it joins the nearest part."""
    return np.clip((returns - low) * bins / (high - low), 0, bins - 1).astype(int)


def return_advantage(returns: np.ndarray, probabilities: np.ndarray, hindsight: np.ndarray) -> np.ndarray:
    """Return (1 - pi(A | s) / h(A | s, G)) G for the action A taken at each step. All shapes are (T,)."""
    return (1 - probabilities / hindsight) * returns


@dataclass(frozen=True, kw_only=True)
class HindsightSettings(SoftmaxTableSettings):
    conditioning: Literal["state", "return"] = setting("state", "The outcome that h is told.")
    hindsight_step_size: float = setting(0.4, "The step size of h's logits.")
    bins: int = setting(10, "How many returns h can tell apart, when conditioning on the return.", low=2)
    return_range: tuple[float, ...] = setting((-5.0, 5.0), "The (low, high) that the bins divide.", low=-math.inf)
    pre: int = setting(0, "Episodes at the start that train h alone.")
    add: int = setting(0, "Episodes after each full update that train h alone.")
    prev: int = setting(0, "Draw those from this many latest episodes. 0 plays fresh ones.")

    def __post_init__(self) -> None:
        if len(self.return_range) != 2 or self.return_range[0] >= self.return_range[1]:
            raise RlcourseError(f"return_range must be (low, high) with low < high, but it is {self.return_range}.")
        if 0 < self.prev < self.add:
            raise RlcourseError(
                f"add={self.add} different episodes cannot be drawn from the last prev={self.prev}. "
                f"Raise prev to {self.add} or more, or set prev=0 to play fresh ones."
            )


class Hindsight(SoftmaxTable):
    """Learns a table of logits, by crediting each action with the outcomes that it made likelier."""

    name = "hindsight"
    Settings = HindsightSettings
    settings: HindsightSettings
    presets = load_presets(name)
    _experience_names = ("_recent",)

    # A keyword of the same name replaces one.
    update_hindsight = staticmethod(update_hindsight)
    what_followed = staticmethod(what_followed)
    hindsight_values = staticmethod(hindsight_values)
    all_actions_gradient = staticmethod(all_actions_gradient)
    return_bins = staticmethod(return_bins)
    return_advantage = staticmethod(return_advantage)

    def _build(self) -> None:
        super()._build()
        states, actions = self.logits.shape
        self._by_state = self.settings.conditioning == "state"
        outcomes = states if self._by_state else self.settings.bins
        self.hindsight_logits = self._table(states, outcomes, actions)
        self.first_rewards = self._table(states, actions)  # Estimates r(s, a).
        self._extra_due = self.settings.pre  # Episodes still to be played for h alone.
        self._recent: deque[Played] = deque(maxlen=self.settings.prev)

    def hindsight(self, observation: Observation, outcome: Observation) -> np.ndarray:
        """Return h(a | observation, outcome) for each action. The outcome is a later observation, or a return."""
        column = self.states.index(outcome) if self._by_state else self._bins(np.array([float(outcome)]))[0]
        return softmax(self.hindsight_logits[self.states.index(observation), column])

    def make_actor(self, env: gym.Env | EnvInfo, *, explore: bool, training: bool, env_index: int = 0) -> Actor:
        actor = super().make_actor(env, explore=explore, training=training, env_index=env_index)
        if training and self._extra_due:
            actor.phase, self._extra_due = "hindsight", self._extra_due - 1
        return actor

    def _update(self, episode: Played, phase: str) -> None:
        self._recent.append(episode)
        self._train_hindsight(episode)  # First, so that h never calls what has just happened impossible.
        if phase == "hindsight":
            return
        returns = self._returns(episode)
        gradients = self._state_gradients(episode) if self._by_state else self._return_gradients(episode, returns)
        self._improve(episode, gradients, returns)
        if self.settings.prev:
            for index in self.rng.permutation(len(self._recent))[: self.settings.add]:
                self._train_hindsight(self._recent[index])
        else:
            self._extra_due += self.settings.add

    def _train_hindsight(self, episode: Played) -> None:
        table, gamma, step_size = self.hindsight_logits, self.settings.gamma, self.settings.hindsight_step_size
        if self._by_state:  # A later state counts as much as its reward will.
            later = (states for states, _ in self._futures(episode))
            counts = (np.bincount(seen, gamma ** np.arange(1, len(seen) + 1), table.shape[1]) for seen in later)
        else:
            counts = (np.bincount([part], [1.0], table.shape[1]) for part in self._bins(self._returns(episode)))
        for state, action, weights in zip(episode["states"], episode["actions"], counts):
            table[state] = self._call("update_hindsight", table.shape[1:], table[state], action, weights, step_size)

    def _state_gradients(self, episode: Played) -> np.ndarray:
        gradients, policy = np.zeros(episode["legal"].shape), self._policy(episode)
        for t, (later_states, later_rewards) in enumerate(self._futures(episode)):
            state, action, legal = episode["states"][t], episode["actions"][t], episode["legal"][t]
            first = self.first_rewards[state]
            first[action] += self.settings.value_step_size * (episode["rewards"][t] - first[action])
            pi, h = policy[t, legal], softmax(self.hindsight_logits[state, later_states][:, legal])
            values = self._call("hindsight_values", pi.shape, first[legal], later_rewards, h, pi, self.settings.gamma)
            gradients[t, legal] = self._call("all_actions_gradient", pi.shape, pi, values)
        return gradients

    def _return_gradients(self, episode: Played, returns: np.ndarray) -> np.ndarray:
        logits = self.hindsight_logits[episode["states"][:-1], self._bins(returns)]
        policy, hindsight = self._policy(episode), softmax(np.where(episode["legal"], logits, -np.inf))
        taken = np.arange(len(returns)), episode["actions"]
        advantages = self._call("return_advantage", returns.shape, returns, policy[taken], hindsight[taken])
        return taken_action_gradient(policy, episode["actions"], advantages)

    def _futures(self, episode: Played) -> list[tuple[np.ndarray, np.ndarray]]:
        states, rewards = episode["states"], episode["rewards"]
        if not episode["terminated"]:  # The last state has a future. Pretend that it pays its value and then ends.
            states, rewards = np.append(states, states[-1]), np.append(rewards, self.values[states[-1]])
        futures = [self.what_followed(states, rewards, t) for t in range(len(episode["rewards"]))]
        if any(pair is None or len(pair) != 2 or len(pair[0]) != len(pair[1]) for pair in futures):
            raise RlcourseError("Your what_followed must return two arrays of one length: states, and their rewards.")
        return [(np.asarray(seen, int), np.asarray(paid, float)) for seen, paid in futures]

    def _returns(self, episode: Played) -> np.ndarray:
        return n_step_returns(episode["rewards"], self._next_values(episode), self.settings.gamma, None)

    def _bins(self, returns: np.ndarray) -> np.ndarray:
        bins = self._call("return_bins", returns.shape, returns, *self.settings.return_range, self.settings.bins)
        if bins.dtype.kind not in "iu" or bins.min() < 0 or bins.max() >= self.settings.bins:
            raise RlcourseError(f"Your return_bins returned {bins}. Return ints from 0 to {self.settings.bins - 1}.")
        return bins
