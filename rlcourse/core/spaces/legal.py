"""Reading which actions an env allows.

Agents get a list of the legal actions, whatever form the env used. The exception is a mask for each component of a
space of over MAX_ACTIONS actions. Its combinations are too many to list, so agents get a tuple of arrays of bools.
"""

from collections.abc import Callable, Collection

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rlcourse.core.spaces.components import Components
from rlcourse.core.spaces.masks import METHOD, ByComponent, as_flags, read_mask, unreadable
from rlcourse.core.transition import Action, Info, Legal, Observation
from rlcourse.errors import RlcourseError

MAX_ACTIONS = 4096
NONE_LEGAL = "No action is legal here. The environment should have ended the episode."
Ask = Callable[[], object]  # Returns what the env's `action_masks()` does.


def mask_method(env: gym.Env) -> Ask | None:
    """Return the env's `action_masks`, from the outermost wrapper that has one."""
    if not env.has_wrapper_attr("action_masks"):
        return None
    found = env.get_wrapper_attr("action_masks")
    return found if callable(found) else lambda: env.get_wrapper_attr("action_masks")


class Rules:
    """Reads the legal actions of one action space, and answers questions about them."""

    def __init__(self, space: gym.Space) -> None:
        self.space, self.components = space, Components(space)
        self._start = int(space.start) if isinstance(space, spaces.Discrete) else None

    def read(self, observation: Observation, info: Info, ask: Ask | None = None) -> Legal:
        """Return the legal actions from the first place that gives them, or None if none does."""
        if info.get("action_mask") is not None:
            return self.from_mask(info["action_mask"], 'info["action_mask"]')
        if info.get("legal_actions") is not None:
            return self._from_list(info["legal_actions"])
        if isinstance(observation, dict) and "action_mask" in observation:
            return self.from_mask(observation["action_mask"], 'observation["action_mask"]')
        mask = None if ask is None else ask()
        return None if mask is None else self.from_mask(mask, METHOD)

    def from_mask(self, mask: object, source: str) -> Legal:
        components = self.components
        if self._start is not None:
            flags = as_flags(mask)
            if flags is None or flags.size != components.count:
                raise unreadable(self.space, mask, source)
            return flags.ravel().nonzero()[0] + self._start
        self._require_finite(source)
        found = read_mask(components, mask, source)
        if isinstance(found, tuple) and components.count > MAX_ACTIONS:
            return found
        return components.actions(np.argwhere(components.grid(found) if isinstance(found, tuple) else found))

    def options(self, legal: Legal) -> ByComponent | np.ndarray:
        """Return flags for each component, or else the digits of each legal action. `legal=` may be a mask."""
        components = self.components
        if legal is None:
            return tuple(np.ones(size, bool) for size in components.sizes)
        if not self._is_mask(legal):
            return components.digits(legal)
        found = read_mask(components, legal, "legal=")
        return found if isinstance(found, tuple) else np.argwhere(found)

    def allows(self, legal: Legal, action: Action) -> bool:
        if legal is None:
            return True
        options, digits = self.options(legal), self.components.digits([action])[0]
        if isinstance(options, tuple):
            return all(flags[digit] for flags, digit in zip(options, digits))
        return bool((options == digits).all(axis=1).any())

    def sample(self, legal: Legal, rng: np.random.Generator) -> Action:
        """Draw one of the legal actions, uniformly."""
        options = self.options(legal)
        choices = [np.flatnonzero(flags) for flags in options] if isinstance(options, tuple) else [options]
        if not all(map(len, choices)):
            raise RlcourseError(NONE_LEGAL)
        return self.components.action(np.hstack([own[rng.integers(len(own))] for own in choices]))

    def _is_mask(self, legal: Legal) -> bool:
        """A list of actions that have components has two axes or more, and no bools unless the actions are bits."""
        if self._start is not None:
            return False
        is_binary = isinstance(self.space, spaces.MultiBinary)
        if isinstance(legal, np.ndarray):
            return (
                len(legal) > 0
                and legal.dtype != object
                and (legal.ndim == 1 or (legal.dtype == bool and not is_binary))
            )
        if isinstance(legal, tuple) and len(legal) > 0:
            kinds = (bool,) if is_binary else (bool, np.int8)
            return all(isinstance(own, np.ndarray) and own.dtype in kinds for own in legal)
        return isinstance(legal, dict)

    def _from_list(self, listed: Collection[Action]) -> Legal:
        self._require_finite('info["legal_actions"]')
        components = self.components
        if self._start is None:
            return components.actions(np.unique(components.digits(listed), axis=0))
        given = list(listed)
        actions = np.unique(components.digits(given)) + self._start
        if np.asarray(given).dtype == bool or (len(actions) < len(given) == components.count and actions[-1] <= 1):
            raise RlcourseError(
                'info["legal_actions"] lists actions, but holds flags. Put those in info["action_mask"].'
            )
        return actions

    def _require_finite(self, source: str) -> None:
        if not self.components.sizes:
            raise RlcourseError(
                f"The env gives {source}, but only discrete actions can be masked, and these are {self.space}. "
                "Leave it out and limit the action inside step(), or make the actions discrete."
            )
