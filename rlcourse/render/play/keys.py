"""Which key takes which action. Keys have the names that a browser gives them, such as "a" and "ArrowLeft"."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import gymnasium as gym
import numpy as np

from rlcourse.core.transition import Action
from rlcourse.errors import RlcourseError

LEFT, RIGHT, UP, DOWN, SPACE = "ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown", " "
Keys = Mapping[str | tuple[str, ...] | None, Action]

_NAMED = {"left": LEFT, "right": RIGHT, "up": UP, "down": DOWN, "space": SPACE}
_SPARE = "1234567890qwertyuiopasdfghjklzxcvbnm"
_PAIRS = [(LEFT, RIGHT), (DOWN, UP), *zip("asdfghjkzxcvbnm", "qwertyui1234567")]  # To lower a number, and raise it.
_STICK = {"up": UP, "down": DOWN, "left": LEFT, "right": RIGHT, "fire": SPACE}
_MINATAR = ["NOOP", "LEFT", "UP", "RIGHT", "DOWN", "FIRE"]
# By the env's class, a key and a label for each action in order. The action with no key is taken when none is held.
_KNOWN = {
    "AcrobotEnv": [(RIGHT, "torque -1"), ("", "rest"), (LEFT, "torque +1")],
    "BlackjackEnv": [("s", "stick"), ("h", "hit")],
    "CarRacing": [("", "coast"), (RIGHT, "right"), (LEFT, "left"), (UP, "gas"), (DOWN, "brake")],
    "CartPoleEnv": [(LEFT, "left"), (RIGHT, "right")],
    "CliffWalkingEnv": [(UP, "up"), (RIGHT, "right"), (DOWN, "down"), (LEFT, "left")],
    "FrozenLakeEnv": [(LEFT, "left"), (DOWN, "down"), (RIGHT, "right"), (UP, "up")],
    "LunarLander": [("", "fall"), (LEFT, "turn left"), (UP, "main engine"), (RIGHT, "turn right")],
    "MountainCarEnv": [(LEFT, "left"), ("", "coast"), (RIGHT, "right")],
    "TaxiEnv": [(DOWN, "south"), (UP, "north"), (RIGHT, "east"), (LEFT, "west"), ("p", "pick up"), ("d", "drop off")],
}


@dataclass(frozen=True)
class Binding:
    keys: tuple[str, ...]  # All of these are held. With none, this is what happens when the player does nothing.
    action: Action
    label: str


class Keyboard:
    """Turns the keys that are held into an action. Keys that set different parts of an array work together."""

    def __init__(self, env: gym.Env, keys: Keys | None, *, realtime: bool) -> None:
        self.space = env.action_space
        bindings = _defaults(env) if keys is None else _chosen(keys, self.space)
        self.bindings = [binding for binding in bindings if binding.keys]
        self.idle = next((binding for binding in bindings if not binding.keys), None)
        if self.idle and not realtime and all(SPACE not in binding.keys for binding in bindings):
            self.bindings.append(Binding((SPACE,), self.idle.action, self.idle.label))
        self.rest = self.idle.action if self.idle else _resting(self.space)
        # CartPole must be pushed at every step. Pushing each way in turn is the nearest to leaving it alone.
        self._alternates = self.idle is None and _is_plain(env) and type(env.unwrapped).__name__ == "CartPoleEnv"
        if realtime and self.rest is None:
            raise RlcourseError("Say which action to take while no key is held: add {None: action} to keys.")

    @property
    def idle_label(self) -> str:
        if self._alternates:
            return "left and right in turn"
        return self.idle.label if self.idle else f"action {self.rest}"

    def matching(self, held: Sequence[str]) -> list[Binding]:
        """Return the bindings that these keys set off. The last has the most keys, or else the latest pressed."""
        found = [binding for binding in self.bindings if set(binding.keys) <= set(held)]
        return sorted(found, key=lambda binding: (len(binding.keys), max(map(held.index, binding.keys))))

    def action(self, held: Sequence[str], step: int) -> Action:
        found = self.matching(held)
        if not found:
            return step % 2 if self._alternates else self.rest
        if not isinstance(self.rest, np.ndarray):
            return found[-1].action
        action = self.rest
        for binding in found:
            action = np.where(binding.action != self.rest, binding.action, action)
        return action


def _is_plain(env: gym.Env) -> bool:
    """A wrapper that changes the action space changes what the actions mean."""
    return env.action_space == env.unwrapped.action_space


def _resting(space: gym.Space) -> Action:
    if isinstance(space, gym.spaces.Discrete):
        return int(space.start)
    if isinstance(space, gym.spaces.Box):
        return np.clip(np.zeros(space.shape), space.low, space.high).astype(space.dtype)
    if isinstance(space, gym.spaces.MultiDiscrete):
        return space.start.copy()
    return np.zeros(space.shape, space.dtype) if isinstance(space, gym.spaces.MultiBinary) else None


def _defaults(env: gym.Env) -> list[Binding]:
    space = env.action_space
    if isinstance(space, gym.spaces.Discrete):
        bindings = _known(env) if _is_plain(env) else []
        if len(bindings) == space.n and space.start == 0:
            return bindings
        if space.n <= len(_SPARE):
            actions = range(space.start, space.start + space.n)
            keys = "0123456789" if space.start == 0 and space.n <= 10 else _SPARE
            return [Binding((key,), action, f"action {action}") for key, action in zip(keys, actions)]
    elif isinstance(space, gym.spaces.Box) and space.low.size <= len(_PAIRS):
        return _for_box(space, is_car=type(env.unwrapped).__name__ == "CarRacing" and _is_plain(env))
    elif isinstance(space, gym.spaces.MultiDiscrete | gym.spaces.MultiBinary):
        rest = _resting(space)
        sizes = space.nvec.ravel() if isinstance(space, gym.spaces.MultiDiscrete) else np.full(rest.size, 2)
        if (sizes - 1).sum() <= len(_SPARE):
            choices = [(part, rest.flat[part] + more) for part, size in enumerate(sizes) for more in range(1, size)]
            bindings = [_setting(key, rest, part, value) for key, (part, value) in zip(_SPARE, choices)]
            return [*bindings, Binding((), rest, "rest")]
    raise RlcourseError(f'There are no default keys for the actions {space}. Pass keys={{"a": action, ...}}.')


def _known(env: gym.Env) -> list[Binding]:
    base = env.unwrapped
    home, name = type(base).__module__.partition(".")[0], type(base).__name__
    if home == "gymnasium" and name in _KNOWN:
        return [Binding((key,) if key else (), action, label) for action, (key, label) in enumerate(_KNOWN[name])]
    if home == "minatar":
        meanings = [_MINATAR[action] for action in vars(base)["action_set"]]
    else:
        meanings = base.get_action_meanings() if hasattr(base, "get_action_meanings") else []
    bindings, spare = [], iter(_SPARE)
    for action, meaning in enumerate(map(str.lower, meanings[: len(_SPARE)])):
        if meaning in ("noop", "stay", "straight"):
            bindings.append(Binding((), action, "wait"))
        elif re.fullmatch("(up|down)?(left|right)?(fire)?", meaning):  # Atari's are such as "UPLEFTFIRE".
            bindings.append(Binding(tuple(key for word, key in _STICK.items() if word in meaning), action, meaning))
        else:
            bindings.append(Binding((next(spare),), action, meaning))
    return bindings


def _for_box(space: gym.spaces.Box, *, is_car: bool) -> list[Binding]:
    rest = _resting(space)
    low, high = np.where(space.bounded_below, space.low, rest - 1), np.where(space.bounded_above, space.high, rest + 1)
    pairs = [(LEFT, RIGHT), ("", UP), ("", DOWN)] if is_car else _PAIRS  # To steer, accelerate and brake.
    bindings = [Binding((), rest, "rest")]
    for part, pair in zip(range(rest.size), pairs):
        ends = zip(pair, (low.flat[part], high.flat[part]))
        bindings += [_setting(key, rest, part, end) for key, end in ends if end != rest.flat[part]]
    return bindings


def _setting(key: str, rest: np.ndarray, part: int, value: float) -> Binding:
    action = rest.copy()
    action.flat[part] = value
    return Binding((key,), action, f"action[{part}] = {value:g}")


def _chosen(keys: Keys, space: gym.Space) -> list[Binding]:
    if not isinstance(keys, Mapping) or not keys.keys() - {None}:
        raise RlcourseError(f'keys is a dict from key to action, such as {{"left": 0, "right": 1}}, not {keys!r}.')
    bindings = []
    for given, action in keys.items():
        names = () if given is None else given if isinstance(given, tuple) else (given,)
        bindings.append(Binding(tuple(map(_key, names)), _checked(action, space), f"action {action}"))
    return bindings


def _key(name: object) -> str:
    if isinstance(name, str) and len(name) == 1:
        return name.lower()
    if isinstance(name, str) and name.lower().removeprefix("arrow") in _NAMED:
        return _NAMED[name.lower().removeprefix("arrow")]
    raise RlcourseError(f'A key is one character, or "left", "right", "up", "down" or "space", not {name!r}.')


def _checked(given: Action, space: gym.Space) -> Action:
    action, values = given, np.asarray(given if space.shape else None)
    if values.dtype.kind in "biuf" and values.size == np.prod(space.shape or ()):  # A list can stand for an array.
        action = values.astype(space.dtype).reshape(space.shape or ())
    if not space.contains(action) or (action is not given and not np.allclose(action.ravel(), values.ravel())):
        raise RlcourseError(f"keys has the action {given!r}, which is not in the action space {space}.")
    return action
