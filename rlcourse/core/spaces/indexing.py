"""Numbering the members of a finite space, for tables and for a network's outputs."""

import functools
import math
from collections.abc import Callable, Sequence

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rlcourse.core.spaces.batches import outside, parts
from rlcourse.core.spaces.legal import MAX_ACTIONS, NONE_LEGAL, Rules
from rlcourse.core.spaces.masks import as_flags
from rlcourse.core.transition import Action, Legal
from rlcourse.errors import RlcourseError, warn


class Indexer:
    """Numbers the members of a finite space 0, 1, 2, ..., for tables and for a network's outputs."""

    def __init__(self, space: gym.Space) -> None:
        self.space = space
        self.count = count(space) or 0
        self._start = int(space.start) if isinstance(space, spaces.Discrete) else None

    @functools.cached_property
    def _everything(self) -> np.ndarray:
        return np.ones(self.count, bool)

    @functools.cached_property
    def _rules(self) -> Rules:
        return Rules(self.space)

    def index(self, value: Action) -> int:
        if type(value) is int and self._start is not None and 0 <= value - self._start < self.count:
            return value - self._start  # The usual case, at every step.
        try:
            return _index(self.space, value)
        except (ValueError, TypeError, KeyError, IndexError) as error:
            raise outside(self.space, value) from error

    def value(self, index: int) -> Action:
        """The reverse of `index`."""
        return int(index) + self._start if self._start is not None else _value(self.space, int(index))

    def mask(self, legal: Legal) -> np.ndarray:
        """Return one bool for each member, given the legal ones, a mask of them, or None for all."""
        if legal is None:
            return self._everything
        if self._start is None:
            return self._mask_of_combinations(legal)
        given = np.asarray(legal)
        if given.shape == (self.count,) and (given.dtype in (bool, np.int8) or len(set(given.tolist())) < self.count):
            return given.astype(bool)
        if self.count == 2 and self._start == 0 and given.tolist() == [1, 0]:
            warn(
                "legal=[1, 0] is read as a list, which allows both actions. Write [0, 1] for that, or [True, False] "
                "for a mask that allows only the first."
            )
        mask = np.zeros(self.count, bool)
        mask[[self.index(value) for value in legal]] = True
        return mask

    def _mask_of_combinations(self, legal: Legal) -> np.ndarray:
        flags = as_flags(legal)
        if flags is not None and flags.shape == (self.count,):
            return flags
        components, options = self._rules.components, self._rules.options(legal)
        if isinstance(options, tuple):
            return components.grid(options).ravel()
        mask = np.zeros(self.count, bool)
        mask[np.ravel_multi_index(tuple(options.T), components.sizes)] = True
        return mask

    def allowed(self, legal: Legal) -> np.ndarray:
        """Return the indices of the legal members."""
        indices = np.flatnonzero(self.mask(legal))
        if not len(indices):
            raise RlcourseError(NONE_LEGAL)
        return indices

    def among(self, scores: np.ndarray, legal: Legal) -> np.ndarray:
        """Return the scores of the legal members only, so that whatever chooses need not know of the rest."""
        return scores if legal is None else scores[self.allowed(legal)]

    def chosen(self, position: int | np.integer | None, legal: Legal) -> Action:
        """Return the member at `position` among the legal ones."""
        if legal is None and type(position) is int and self._start is not None and 0 <= position < self.count:
            return position + self._start  # The usual case, at every step.
        allowed = range(self.count) if legal is None else self.allowed(legal)
        if position is None or not 0 <= position < len(allowed):
            raise RlcourseError(f"The chosen action is {position!r}. Return an int below {len(allowed)}.")
        return self.value(allowed[int(position)])

    def choose(
        self, scores: np.ndarray, legal: Sequence[Legal] | None, pick: Callable[[np.ndarray], int | np.integer]
    ) -> list[Action]:
        """Return a member for each row of scores. `pick` is shown the legal ones' scores, and returns a position."""
        if legal is None:
            return [self.chosen(pick(row), None) for row in scores]
        return [self.chosen(pick(self.among(row, allowed)), allowed) for row, allowed in zip(scores, legal)]

    def best(self, scores: np.ndarray, legal: Sequence[Legal] | None) -> list[Action]:
        if legal is None:
            return [self.value(index) for index in scores.argmax(axis=1).tolist()]
        return self.choose(scores, legal, np.argmax)


def discrete_actions(space: gym.Space, agent: str) -> Indexer:
    """Return an Indexer of the actions, or explain why `agent` cannot choose among them."""
    actions = Indexer(space)
    if 0 < actions.count <= MAX_ACTIONS:
        return actions
    if isinstance(space, spaces.Box):
        raise RlcourseError(
            f"{agent} needs discrete actions, but this environment's are continuous: {space}. "
            "Use SAC, TD3, DDPG or PPO, or wrap it as gymnasium.wrappers.DiscretizeAction(env, bins=5)."
        )
    raise RlcourseError(
        f"{agent} needs discrete actions, at most {MAX_ACTIONS:,} of them, but the action space is {space}. "
        "Offer a short list of them through a gymnasium.ActionWrapper; "
        "then DQN, PPO, ActorCritic and CrossEntropy all fit."
    )


def count(space: gym.Space) -> int | None:
    """Return how many members a space has, or None if it is not made of discrete parts."""
    if isinstance(space, spaces.Discrete):
        return int(space.n)
    if isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary):
        return math.prod(_digits(space)[0])
    if isinstance(space, spaces.Tuple | spaces.Dict):
        return math.prod(count(part) or 0 for _, part in parts(space)) or None
    return None


def _digits(space: gym.Space) -> tuple[list[int], np.ndarray | int]:
    """Return how many values each element takes, and the lowest of them."""
    if isinstance(space, spaces.MultiBinary):
        return [2] * math.prod(space.shape), 0
    assert isinstance(space, spaces.MultiDiscrete)
    return space.nvec.ravel().tolist(), space.start


def _index(space: gym.Space, value: Action) -> int:
    if isinstance(space, spaces.Discrete):
        index = (value if type(value) is int else int(np.asarray(value).item())) - int(space.start)
        if not 0 <= index < space.n:
            raise ValueError(value)
        return index
    if isinstance(space, spaces.Tuple | spaces.Dict):
        index = 0
        for key, part in parts(space):
            index = index * (count(part) or 0) + _index(part, value[key])
        return index
    sizes, start = _digits(space)
    return int(np.ravel_multi_index(tuple((np.asarray(value, int) - start).ravel()), sizes))


def _value(space: gym.Space, index: int) -> Action:
    if isinstance(space, spaces.Discrete):
        return index + int(space.start)
    if isinstance(space, spaces.Tuple | spaces.Dict):
        digits = np.unravel_index(index, [count(part) or 0 for _, part in parts(space)])
        values = {key: _value(part, int(digit)) for (key, part), digit in zip(parts(space), digits)}
        return values if isinstance(space, spaces.Dict) else tuple(values.values())
    sizes, start = _digits(space)
    return np.asarray(np.reshape(np.unravel_index(index, sizes), space.shape or ()) + start, space.dtype)
