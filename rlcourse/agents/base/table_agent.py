"""What the agents without a network share: a table with a row for each observation and a column for each action."""

import math
from typing import ClassVar

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rlcourse.agents.base.builtin import BuiltInAgent
from rlcourse.core.spaces.indexing import Indexer, discrete_actions
from rlcourse.core.transition import Action, Legal, Observation
from rlcourse.errors import RlcourseError

MAX_ENTRIES = 10_000_000  # 80 MB.


class TableAgent(BuiltInAgent):
    """Keeps the value of each action in `table`, and takes the action of highest value."""

    weight_names: ClassVar[tuple[str, ...]] = ()  # One that keeps its best weights names its table here.
    plays_to_win = False
    table: np.ndarray

    def q_values(self, observation: Observation) -> np.ndarray:
        """Return the value of each action."""
        return self.table[self.states.index(observation)].copy()

    def act(self, observation: Observation, *, explore: bool = False, legal: Legal = None) -> Action:
        if explore:
            return self.actions.chosen(self._explore(self.states.index(observation), legal), legal)
        return self.actions.chosen(self.actions.among(self.q_values(observation), legal).argmax(), legal)

    def _explore(self, state: int, legal: Legal) -> int:
        """Return the action to take in training, as its position among the legal ones."""
        return int(self._row(self.table, state, legal).argmax())

    def _make_table(self, initial_value: float = 0.0) -> None:
        name, space = type(self).__name__, self.env_info.observation_space
        self.actions = discrete_actions(self.env_info.action_space, name)
        self.states = Indexer(countable(space))
        if not 0 < self.states.count * self.actions.count <= MAX_ENTRIES:
            raise RlcourseError(
                f"{name} needs observations that can be counted, in a table of at most {MAX_ENTRIES:,} entries, but "
                f"the observation space is {space}. Use DQN or PPO, or cut a bounded Box into cells with "
                "gymnasium.wrappers.DiscretizeObservation(env, bins=10)."
            )
        self.table = np.full((self.states.count, self.actions.count), float(initial_value))

    def _row(self, table: np.ndarray, state: int, legal: Legal) -> np.ndarray:
        """Return the legal actions' entries. It is a copy, so a student's function cannot spoil the table."""
        return self.actions.among(table[state], legal).copy()

    def _require_number(self, name: str, result: float) -> float:
        if isinstance(result, float) and math.isfinite(result):  # The quick way, since this runs at every step.
            return result
        return float(self._require_shape(name, result, ()))


def countable(space: gym.Space) -> gym.Space:
    """Return the space with each Box of bounded integers, such as a position on a grid, as a MultiDiscrete."""
    if isinstance(space, spaces.Tuple):
        return spaces.Tuple([countable(part) for part in space.spaces])
    if isinstance(space, spaces.Dict):
        return spaces.Dict([(key, countable(part)) for key, part in space.spaces.items()])
    if isinstance(space, spaces.Box) and space.low.dtype.kind in "biu":
        sizes = np.atleast_1d(space.high.astype(float) - space.low + 1)
        if sizes.max() <= MAX_ENTRIES:
            return spaces.MultiDiscrete(sizes.astype(int), start=np.atleast_1d(space.low).astype(int))
    return space
