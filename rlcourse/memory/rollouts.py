"""Fresh experience for on-policy agents, which learn from each step once and then drop it."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from rlcourse.core.spaces.encoding import Encoder
from rlcourse.core.transition import Steps, Transition
from rlcourse.storage.named_arrays import Arrays


class Rollout:
    """T steps of N envs, with a column for each env. `take` lays the columns end to end, for one backward sweep.

    We stop watching at a column's end, and after every `n_steps`, just as we do at a time limit. So those steps are
    marked as truncated. `taken` turns steps into arrays that describe their actions.
    """

    def __init__(self, encode: Encoder, taken: Callable[[list[Transition]], Arrays], n_steps: int | None) -> None:
        self._encode, self._taken, self._n_steps = encode, taken, n_steps
        self._columns: dict[int, list[Transition]] = defaultdict(list)
        self._stops: dict[int, list[int]] = defaultdict(lambda: [0])  # Where in each column a return ends.
        self._restored: Arrays = {}
        self._size = 0
        self.has_just_stopped = False  # Did a return end with the latest steps?

    def __len__(self) -> int:
        return self._size

    @property
    def complete_steps(self) -> int:
        """How many of the steps have their whole return."""
        return sum(stops[-1] for stops in self._stops.values()) + len(self._restored.get("reward", ()))

    def add(self, steps: Steps) -> None:
        self.has_just_stopped = False
        self._size += len(steps.rows)
        for step in steps.rows:
            column, stops = self._columns[step.env_index], self._stops[step.env_index]
            if step.first and stops[-1] < len(column):  # The episode before was abandoned.
                stops.append(len(column))
            column.append(step)
            if step.terminated or step.truncated or len(column) - stops[-1] == self._n_steps:
                stops.append(len(column))
                self.has_just_stopped = True

    def take(self, *, complete_only: bool = False) -> Arrays:
        """Remove the steps, and return them as arrays."""
        lengths = {i: self._stops[i][-1] if complete_only else len(column) for i, column in self._columns.items()}
        arrays = self._arrays(lengths)
        for index, length in lengths.items():
            del self._columns[index][:length]
        self._stops.clear()
        self._size, self._restored = self._size - len(arrays["reward"]), {}
        return arrays

    def state(self) -> Arrays:
        return self._arrays({index: len(column) for index, column in self._columns.items()})

    def restore(self, state: Arrays) -> None:
        self._restored, self._size = state, len(state.get("reward", ()))
        if self._size:  # An earlier version's checkpoint knows of one player only.
            self._restored = {"turn_passes": np.zeros(self._size, bool), **state}

    def _arrays(self, lengths: dict[int, int]) -> Arrays:
        steps: list[Transition] = []
        ends: list[int] = []
        for index, length in lengths.items():
            ends += [len(steps) + stop - 1 for stop in (*self._stops[index], length) if stop]
            steps += self._columns[index][:length]
        if not steps:
            return self._restored
        terminated, truncated = np.array([step.terminated for step in steps], bool), np.zeros(len(steps), bool)
        truncated[ends] = True
        # A step's next observation is usually the very one that the next step starts from. It is encoded once.
        observations = self._encode.many([step.observation for step in steps])
        next_observations = np.roll(observations, -1, axis=0)
        pairs = zip(steps, [*steps[1:], steps[0]])
        if breaks := [row for row, (step, then) in enumerate(pairs) if step.next_observation is not then.observation]:
            next_observations[breaks] = self._encode.many([steps[row].next_observation for row in breaks])
        arrays = {
            "observation": observations,
            **self._taken(steps),
            "reward": np.array([step.reward for step in steps], float),
            "next_observation": next_observations,
            "terminated": terminated,
            "truncated": truncated & ~terminated,
            "turn_passes": np.array([step.turn_passes for step in steps], bool),
        }
        if self._restored:
            return {key: np.concatenate([self._restored[key], column]) for key, column in arrays.items()}
        return arrays
