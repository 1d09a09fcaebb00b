"""Q-learning and SARSA (Sutton and Barto, chapter 6): a table of action values, learned a step at a time.

Both act and update as the epsilon-greedy bandit does, with a row for each state. They differ only in the target.
Any of the functions can be replaced: `QLearning(env, q_learning_target=mine)`.
"""

import math
from dataclasses import dataclass

import numpy as np

from rlcourse.agents.bandits import epsilon_greedy, update_estimate
from rlcourse.agents.base.registry import load_presets
from rlcourse.agents.base.table_agent import TableAgent
from rlcourse.core.settings import setting
from rlcourse.core.transition import Action, Legal, Transition


def q_learning_target(reward: float, next_q_values: np.ndarray, terminated: bool, gamma: float) -> float:
    """Return r + gamma * max Q(s', a'), as if the best action came next. `next_q_values` is (actions,).

    A terminated episode has no future. One that only ran out of time does.
    """
    return reward if terminated else reward + gamma * next_q_values.max()


def sarsa_target(reward: float, next_q_values: np.ndarray, next_action: int, terminated: bool, gamma: float) -> float:
    """Return r + gamma * Q(s', a') for the action that really came next, even if it was a random one."""
    return reward if terminated else reward + gamma * next_q_values[next_action]


@dataclass(frozen=True, kw_only=True)
class TabularSettings:
    gamma: float = setting(0.99, "The discount.", high=1)
    step_size: float = setting(0.1, "How far an entry moves to its target.", high=1)
    epsilon: float = setting(0.1, "The chance of a random action.", high=1)
    initial_value: float = setting(0.0, "Every entry at first. A high one makes the agent explore.", low=-math.inf)


class TemporalDifference(TableAgent):
    """Explores at random, and moves the entry for each step toward a target that a subclass supplies."""

    settings: TabularSettings
    weight_names = ("table",)
    plays_to_win = True
    opening_moves = 6  # A table knows nothing of a position that it has not met.

    # A keyword of the same name replaces one.
    epsilon_greedy = staticmethod(epsilon_greedy)
    update_estimate = staticmethod(update_estimate)

    def _build(self) -> None:
        self._make_table(self.settings.initial_value)

    def _explore(self, state: int, legal: Legal) -> int:
        return self.epsilon_greedy(self._row(self.table, state, legal), self.settings.epsilon, self.rng)

    def _update(self, step: Transition, target: float) -> None:
        entry = self.states.index(step.observation), self.actions.index(step.action)
        self.metrics["td_error"] = abs(target - self.table[entry])
        estimate = self.update_estimate(self.table[entry], target, self.settings.step_size)
        self.table[entry] = self._require_number("update_estimate", estimate)
        self.updates += 1

    def _discount(self, step: Transition) -> float:
        """If the other player moves next, the next values are theirs, and count against this move."""
        return -self.settings.gamma if step.turn_passes else self.settings.gamma

    def _next_q_values(self, step: Transition, legal: Legal = None) -> np.ndarray:
        if step.terminated:  # The last observation may lie outside the table, and may have no legal action.
            return np.zeros(self.actions.count)
        return self._row(self.table, self.states.index(step.next_observation), legal)


class QLearning(TemporalDifference):
    """Learns the values of the best policy, whatever it does to explore."""

    name = "q-learning"
    Settings = TabularSettings
    presets = load_presets(name)

    # A keyword of the same name replaces one.
    q_learning_target = staticmethod(q_learning_target)

    def learn(self, transition: Transition) -> None:
        self.count()
        next_q_values = self._next_q_values(transition, transition.next_legal)
        reward, terminated = transition.reward, transition.terminated
        target = self.q_learning_target(reward, next_q_values, terminated, self._discount(transition))
        self._update(transition, self._require_number("q_learning_target", target))


class SARSA(TemporalDifference):
    """Learns the values of the policy that it follows, random actions and all."""

    name = "sarsa"
    Settings = TabularSettings
    presets = load_presets(name)
    _unsaved_names = ("_waiting",)

    # A keyword of the same name replaces one.
    sarsa_target = staticmethod(sarsa_target)

    def _build(self) -> None:
        super()._build()
        # Each env's latest step waits here for the next action. No checkpoint holds it: resuming starts new episodes.
        self._waiting: dict[int, Transition] = {}

    def learn(self, transition: Transition) -> None:
        self.count()
        previous = self._waiting.pop(transition.env_index, None)
        if previous is not None and not transition.first:
            self._complete(previous, transition.action)
        if transition.terminated:
            self._complete(transition, self.actions.value(0))  # Any action will do: the target ignores it.
        elif transition.truncated:  # No action will follow, so ask which one would have.
            self._complete(transition, self.act(transition.next_observation, explore=True, legal=transition.next_legal))
        else:
            self._waiting[transition.env_index] = transition

    def _complete(self, step: Transition, next_action: Action) -> None:
        next_q_values, index = self._next_q_values(step), self.actions.index(next_action)
        target = self.sarsa_target(step.reward, next_q_values, index, step.terminated, self._discount(step))
        self._update(step, self._require_number("sarsa_target", target))
