"""Playing an environment that may be broken in any way, and noting what is wrong with what it returns."""

import copy
import numbers
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rlcourse.core.spaces.batches import parts
from rlcourse.core.user_code import describe_error
from rlcourse.diagnostics.findings import Diagnosis


@dataclass
class Sample:
    """One episode of random actions. `observations` starts with the reset's."""

    observations: list[Any] = field(default_factory=list)
    actions: list[Any] = field(default_factory=list)
    rewards: list[Any] = field(default_factory=list)
    infos: list[Any] = field(default_factory=list)
    ended: bool = False
    broken: bool = False  # It raised, or returned something that cannot be gone on from.


class Sampler:
    """Unlike the training loop, it puts up with whatever it can, so that one fault does not hide the next."""

    def __init__(self, env: Any, diagnosis: Diagnosis) -> None:
        self.env, self.diagnosis, self._said = env, diagnosis, set[tuple[str, str]]()

    def episode(self, seed: int, max_steps: int) -> Sample:
        sample, space, rng = Sample(), copy.deepcopy(self.env.action_space), np.random.default_rng(seed)
        space.seed(seed)
        doing = "reset()"
        try:
            observation, info = self._reset(seed)
            self._keep(sample, observation, "reset()")
            while not sample.ended and len(sample.actions) < max_steps:
                mask, legal = info.get("action_mask"), info.get("legal_actions")
                if mask is not None and isinstance(space, spaces.Discrete):
                    legal = np.flatnonzero(mask) + space.start
                action = space.sample() if legal is None else rng.choice(list(legal))
                doing, previous = f"step({action})", observation
                observation, reward, sample.ended, info = self._step(action)
                self._keep(sample, observation, "step()")
                sample.actions.append(action)
                sample.rewards.append(reward)
                sample.infos.append(copy.copy(info))
                if (
                    isinstance(observation, np.ndarray)
                    and observation is previous
                    and not same(*sample.observations[-2:])
                ):
                    fix = "Return a copy. rlcourse makes its own, but a list of yours would hold one array many times."
                    self._once("warning", "return types", "step() writes each observation into the same array.", fix)
        except Exception as error:  # It is the user's code that is being tried.
            sample.broken = True
            self._once(
                "error", "crashes", f"{doing} raised {describe_error(error, one_line=True)}", "Fix that line.", ""
            )
        return sample

    def _reset(self, seed: int) -> tuple[Any, dict[str, Any]]:
        try:
            result = self.env.reset(seed=seed)
        except TypeError as error:
            if "unexpected keyword" not in str(error):
                raise
            fix = "Write `def reset(self, *, seed=None, options=None)`, and call `super().reset(seed=seed)` first."
            self._once("error", "old API", "reset() does not take `seed` and `options`.", fix)
            self.env = self.env.unwrapped
            result = self.env.reset()
        if isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict):
            return result
        self._once("error", "old API", "reset() does not return a pair.", "Return `observation, info`; info may be {}.")
        return result, {}

    def _step(self, action: Any) -> tuple[Any, Any, bool, dict[str, Any]]:
        result = self.env.step(action)
        if len(result) == 4:
            fix = (
                "Return `observation, reward, terminated, truncated, info`. A time limit is truncated, not terminated."
            )
            self._once("error", "old API", "step() returns four values.", fix)
            result = (*result[:3], False, result[3])
        observation, reward, terminated, truncated, info = result
        if not isinstance(reward, numbers.Real):
            self._once("error", "return types", f"The reward is a {type(reward).__name__}.", "Return float(reward).")
        elif not np.isfinite(float(reward)):
            self._once("error", "rewards", f"A reward was {reward}.", "Look for a division by zero or a log(0).")
        for name, flag in (("terminated", terminated), ("truncated", truncated)):
            if not isinstance(flag, bool | np.bool_):
                self._once("error", "return types", f"{name} is a {type(flag).__name__}.", f"Return bool({name}).")
        if not isinstance(info, dict):
            self._once(
                "error", "return types", f"info is a {type(info).__name__}.", "Return a dict, even an empty one."
            )
        return (
            observation,
            reward,
            bool(np.any(terminated) or np.any(truncated)),
            info if isinstance(info, dict) else {},
        )

    def _keep(self, sample: Sample, observation: Any, source: str) -> None:
        sample.observations.append(copy.deepcopy(observation))
        for path, kind, problem, fix in _misfits(self.env.observation_space, observation, "observation"):
            self._once("error", "spaces", f"From {source}, {path} {problem}.", fix, path + kind)

    def _once(self, level: Any, topic: str, message: str, fix: str, key: str | None = None) -> None:
        if (said := (topic, message if key is None else key)) not in self._said:
            self._said.add(said)
            self.diagnosis.add(level, topic, message, fix)


def same(a: Any, b: Any) -> bool:
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(same(a[key], b[key]) for key in a)
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(same, a, b))
    return bool(np.array_equal(a, b)) or ("nan" in repr(a) and repr(a) == repr(b))


def _misfits(space: gym.Space, value: Any, path: str) -> Iterator[tuple[str, str, str, str]]:
    """Yield where, of what kind, what is wrong, and the fix."""
    if isinstance(space, spaces.Dict) and isinstance(value, dict):
        for key in value.keys() - space.spaces.keys():
            yield f"{path}[{key!r}]", "extra", "is not in the observation space", "Declare it, or move it to info."
        for key, part in parts(space):
            if key in value:
                yield from _misfits(part, value[key], f"{path}[{key!r}]")
            else:
                yield f"{path}[{key!r}]", "missing", "is missing", "Return every key that the space declares."
    elif isinstance(space, spaces.Tuple) and isinstance(value, tuple | list) and len(value) == len(space):
        for index, part in parts(space):
            yield from _misfits(part, value[index], f"{path}[{index}]")
    elif isinstance(space, spaces.Box) and np.asarray(value).dtype.kind in "biuf":
        yield from _box_misfits(space, value, path)
    elif not space.contains(value):
        yield path, "value", f"is {repr(value)[:80]}, which is not in {space}", "Change the value, or the space."


def _box_misfits(space: spaces.Box, value: Any, path: str) -> Iterator[tuple[str, str, str, str]]:
    array = np.asarray(value)
    if not isinstance(value, np.ndarray | np.generic) or not np.can_cast(array.dtype, space.dtype):
        kind = f"has dtype {array.dtype}" if isinstance(value, np.ndarray) else f"is a {type(value).__name__}"
        yield path, "type", f"{kind}, and the space is of {space.dtype}", f"Use np.array(..., dtype=np.{space.dtype})."
    if array.shape != space.shape:
        yield path, "shape", f"has shape {array.shape}, and the space has {space.shape}", "Make the two agree."
    elif not np.isfinite(array).all():
        yield path, "nan", "holds NaN or infinity", "Look for a division by zero, or a state that blows up."
    elif len(outside := np.argwhere((array < space.low) | (array > space.high))):
        at = tuple(outside[0].tolist())
        problem = f"is {array[at]:.4g}, outside the bounds {space.low[at]:.4g} to {space.high[at]:.4g}"
        place = f"at index {', '.join(map(str, at))} " if at else ""
        yield path, "bounds", place + problem, "Clip it, or widen the space. The last observation counts too."
