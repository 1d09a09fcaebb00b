"""Value iteration (Sutton and Barto, chapter 4): work out the best policy from the rules, without playing.

The rules are the env's `P`, as in Gymnasium's toy-text envs: `P[state][action]` lists what may follow, each as
(probability, next state, reward, terminated). Either function can be replaced: `ValueIteration(env, backup=mine)`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rlcourse.agents.base.registry import load_presets
from rlcourse.agents.base.table_agent import TableAgent
from rlcourse.core.environments.making import EnvInfo, EnvLike, make_env
from rlcourse.core.loop import Actor
from rlcourse.core.settings import setting
from rlcourse.core.transition import Transition
from rlcourse.errors import RlcourseError, warn


def backup(
    probabilities: np.ndarray,
    next_states: np.ndarray,
    rewards: np.ndarray,
    terminated: np.ndarray,
    values: np.ndarray,
    gamma: float,
) -> np.ndarray:
    """Return each action's expected reward plus discounted next value, as a (states, actions) table.

    `values` is (states,), and the other arrays are (states, actions, outcomes).
    """
    futures = np.where(terminated, 0.0, values[next_states])
    return (probabilities * (rewards + gamma * futures)).sum(axis=2)


def value_iteration(look_ahead: Callable[[np.ndarray], np.ndarray], n_states: int, tolerance: float) -> np.ndarray:
    """Return the optimal values, (states,). `look_ahead(values)` is `backup` for one env and one discount."""
    values = np.zeros(n_states)
    while True:
        previous, values = values, look_ahead(values).max(axis=1)
        if np.abs(values - previous).max() < tolerance:
            return values


class Model(NamedTuple):
    """`P` as (states, actions, outcomes) arrays. Outcomes of probability 0 pad the shorter lists."""

    probabilities: np.ndarray
    next_states: np.ndarray
    rewards: np.ndarray
    terminated: np.ndarray


@dataclass(frozen=True, kw_only=True)
class ValueIterationSettings:
    gamma: float = setting(0.99, "The discount.", high=1)
    tolerance: float = setting(1e-10, "Stop once a sweep changes no value by this much.", low=1e-15)
    max_sweeps: int = setting(100_000, "Give up after this many sweeps.", low=1)


class ValueIteration(TableAgent):
    """Solves an env whose rules it can read. It is ready as soon as it is made; training only plays the policy."""

    name = "value-iteration"
    Settings = ValueIterationSettings
    settings: ValueIterationSettings
    presets = load_presets(name)
    _unsaved_names = ("model", "_rules", "_warned")

    # A keyword of the same name replaces one.
    backup = staticmethod(backup)
    value_iteration = staticmethod(value_iteration)

    def __init__(self, env: EnvLike | EnvInfo, **options: Any) -> None:
        made = env if isinstance(env, EnvInfo) else make_env(env)
        try:
            super().__init__(made, **options)
            if not isinstance(made, EnvInfo):
                self._plan(made)
        finally:
            if made is not env and isinstance(made, gym.Env):
                made.close()

    def _build(self) -> None:
        self._make_table()
        if not all(isinstance(part.space, gym.spaces.Discrete) for part in (self.states, self.actions)):
            raise RlcourseError("ValueIteration needs Discrete observations and actions. Use QLearning or SARSA.")
        self.model: Model | None = None
        self._rules: Any = None
        self._warned = False

    @property
    def values(self) -> np.ndarray:
        """The value of each state."""
        return self.table.max(axis=1)

    def make_actor(self, env: gym.Env | EnvInfo, *, explore: bool, training: bool, env_index: int = 0) -> Actor:
        # Training may be on other rules, and the command line makes its agents from the spaces alone.
        if training or not self.updates:
            self._plan(env)
        return super().make_actor(env, explore=explore, training=training, env_index=env_index)

    def _plan(self, env: gym.Env | EnvInfo) -> None:
        if isinstance(env, EnvInfo) or not env.has_wrapper_attr("P"):
            raise RlcourseError(
                "ValueIteration reads the rules from the env's P, and this one has none. "
                "Use QLearning or SARSA, which learn by playing."
            )
        if (rules := env.get_wrapper_attr("P")) is not self._rules:
            model = self._read(rules)
            if self.model is None or not all(map(np.array_equal, model, self.model)):
                self._solve(model)
            self.model, self._rules = model, rules

    def _solve(self, model: Model) -> None:
        settings, sweeps = self.settings, 0
        # An action with no outcomes is illegal. A state with no legal action is terminal, and worth 0.
        legal = model.probabilities.sum(axis=2) > 0
        legal |= ~legal.any(axis=1, keepdims=True)

        def look_ahead(values: np.ndarray) -> np.ndarray:
            nonlocal sweeps
            if (sweeps := sweeps + 1) > settings.max_sweeps:
                raise RlcourseError(
                    f"The values still change after {settings.max_sweeps:,} sweeps. If rewards can go on for ever, "
                    "use a gamma below 1. Otherwise raise max_sweeps or tolerance."
                )
            q_values = self.backup(*model, values, settings.gamma)
            return np.where(legal, self._require_shape("backup", q_values, legal.shape), -np.inf)

        values = self.value_iteration(look_ahead, self.states.count, settings.tolerance)
        self.table = look_ahead(self._require_shape("value_iteration", values, (self.states.count,)))
        self.updates = sweeps

    def _read(self, rules: Any) -> Model:
        outcomes = {}
        try:
            for state in range(self.states.count):
                row = rules[self.states.value(state)]
                for action, listed in row.items() if hasattr(row, "items") else enumerate(row):
                    for number, (chance, after, reward, ends) in enumerate(listed):
                        after = self.states.index(after)
                        outcomes[state, self.actions.index(action), number] = chance, after, reward, ends
            arrays = np.zeros((4, *self.table.shape, 1 + max(number for *_, number in outcomes)))
            for place, outcome in outcomes.items():
                arrays[:, *place] = outcome
        except (LookupError, TypeError, ValueError) as error:
            raise RlcourseError(
                f"Cannot read the env's P ({error!r}). For every state, P[state][action] must be a list of "
                "(probability, next state, reward, terminated)."
            ) from error
        totals = arrays[0].sum(axis=2)
        wrong = ~(np.isclose(totals, 1) | (totals == 0)) | (arrays[0] < 0).any(axis=2) | ~np.isfinite(arrays[2]).all(2)
        for state, action in np.argwhere(wrong):
            raise RlcourseError(
                f"P[{self.states.value(state)}][{self.actions.value(action)}] must have finite rewards, and "
                f"probabilities from 0 to 1 that add up to 1. They add up to {totals[state, action]:g}."
            )
        return Model(arrays[0], arrays[1].astype(int), arrays[2], arrays[3].astype(bool))

    def learn(self, transition: Transition) -> None:
        """There is nothing to learn, but a step that the rules do not allow means that the plan may be wrong."""
        self.count()
        if self.model is None or self._warned:
            return
        entry = self.states.index(transition.observation), self.actions.index(transition.action)
        arrives = self.model.next_states[entry] == self.states.index(transition.next_observation)
        if not (arrives & np.isclose(self.model.rewards[entry], transition.reward)).any():
            self._warned = True
            warn(
                f"The env's P does not list what action {transition.action} did in state {transition.observation}, "
                "so the plan may not be the best. Does a wrapper change the rewards? QLearning needs no P."
            )
