"""A finite space seen as several choices, such as a direction and a speed. Each choice is a digit: 0, 1, 2, ..."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rlcourse.core.spaces.batches import parts
from rlcourse.core.transition import Action
from rlcourse.errors import RlcourseError


class Components:
    """Converts between actions and their digits. `sizes` is empty if the space is not finite."""

    def __init__(self, space: gym.Space) -> None:
        self.space, self.sizes = space, sizes_of(space)
        self.count, self.total = math.prod(self.sizes), sum(self.sizes)
        ends = itertools.accumulate(self.sizes)
        self.slices = [slice(end - size, end) for size, end in zip(self.sizes, ends)]  # In a row of `total` numbers.
        self._lowest = _lowest(space)

    def digits(self, actions: Iterable[Action]) -> np.ndarray:
        """Return (actions, components) digits."""
        rows = actions if isinstance(actions, np.ndarray) else list(actions)
        try:
            if self._lowest is None:
                digits = np.array([_digits(self.space, action) for action in rows])
            else:
                digits = np.reshape(rows, (len(rows), *self._lowest.shape)) - self._lowest
            digits = digits.reshape(len(rows), len(self.sizes))
            if ((digits >= 0) & (digits < self.sizes) & (digits % 1 == 0)).all():
                return digits.astype(np.int64)
        except (ValueError, TypeError, KeyError, IndexError):
            pass
        raise RlcourseError(f"Expected a list of whole actions from {self.space}, but got {repr(actions)[:200]}.")

    def action(self, digits: Iterable[int]) -> Action:
        return _action(self.space, iter(digits))

    def actions(self, digits: np.ndarray) -> np.ndarray | list[Action]:
        """The reverse of `digits`: an array with a row for each action, if the actions fit in one."""
        if self._lowest is None:
            return [self.action(row) for row in digits.tolist()]
        return digits.reshape(len(digits), *self._lowest.shape) + self._lowest

    def membership(self) -> np.ndarray:
        """Return a (total, count) matrix that adds up the components' scores into a score for each combination."""
        digits = np.indices(self.sizes).reshape(len(self.sizes), -1)
        return np.vstack([np.arange(size)[:, None] == own for size, own in zip(self.sizes, digits)], dtype=np.float32)

    def grid(self, masks: Sequence[np.ndarray]) -> np.ndarray:
        """Return a flag for each combination, with an axis for each component, given each component's flags."""
        grid = np.zeros(self.sizes, bool)
        grid[np.ix_(*masks)] = True
        return grid


def sizes_of(space: gym.Space) -> list[int]:
    """Return how many values each component takes."""
    if isinstance(space, spaces.Discrete):
        return [int(space.n)]
    if isinstance(space, spaces.MultiDiscrete):
        return space.nvec.ravel().tolist()
    if isinstance(space, spaces.MultiBinary):
        return [2] * math.prod(space.shape)
    if isinstance(space, spaces.Tuple | spaces.Dict):
        each = [sizes_of(part) for _, part in parts(space)]
        return list(itertools.chain(*each)) if all(each) else []
    return []


def _lowest(space: gym.Space) -> np.ndarray | None:
    """Return the action whose digits are all 0, if it is an array of numbers."""
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return np.asarray(space.start, np.int64)
    if isinstance(space, spaces.MultiBinary):
        return np.zeros(space.shape, np.int64)
    if isinstance(space, spaces.Tuple) and all(isinstance(part, spaces.Discrete) for part in space):
        return np.array([part.start for part in space], np.int64)
    return None


def _digits(space: gym.Space, action: Action) -> list[int]:
    if isinstance(space, spaces.Tuple | spaces.Dict):
        return [digit for key, part in parts(space) for digit in _digits(part, action[key])]
    return np.ravel(np.reshape(action, space.shape or ()) - getattr(space, "start", 0)).tolist()


def _action(space: gym.Space, digits: Iterator[int]) -> Action:
    if isinstance(space, spaces.Discrete):
        return int(next(digits)) + int(space.start)
    if isinstance(space, spaces.Tuple | spaces.Dict):
        values = {key: _action(part, digits) for key, part in parts(space)}
        return values if isinstance(space, spaces.Dict) else tuple(values.values())
    shape = space.shape or ()
    mine = np.reshape(list(itertools.islice(digits, math.prod(shape))), shape)
    return np.asarray(mine + getattr(space, "start", 0), space.dtype)
