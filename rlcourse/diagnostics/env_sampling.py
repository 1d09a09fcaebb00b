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
from rlcourse.core.spaces.legal import Rules, mask_method
from rlcourse.core.user_code import describe_error
from rlcourse.diagnostics.findings import Diagnosis
from rlcourse.errors import RlcourseError


@dataclass
class Sample:
    """One episode of random actions. `observations` starts with the reset's."""

    observations: list[Any] = field(default_factory=list)
    actions: list[Any] = field(default_factory=list)
    rewards: list[Any] = field(default_factory=list)
    infos: list[Any] = field(default_factory=list)
    generator: object = None  # The state of the env's np_random after the reset, if it has made one.
    ended: bool = False
    broken: bool = False  # It raised, or returned something that cannot be gone on from.


class Sampler:
    """Unlike the training loop, it puts up with whatever it can, so that one fault does not hide the next."""

    def __init__(self, env: Any, diagnosis: Diagnosis) -> None:
        self.env, self.diagnosis, self._said = env, diagnosis, set[tuple[str, str]]()

    def episode(self, seed: int, max_steps: int) -> Sample:
        # With the env's own seed, the actions would be the very numbers that the env draws.
        sample, space, rng = Sample(), copy.deepcopy(self.env.action_space), np.random.default_rng(seed).spawn(1)[0]
        space.seed(int(rng.integers(2**31)))
        doing = "reset()"
        try:
            observation, info = self._reset(seed)
            self._keep(sample, observation, "reset()")
            generator = getattr(getattr(self.env, "unwrapped", self.env), "_np_random", None)
            sample.generator = generator.bit_generator.state if isinstance(generator, np.random.Generator) else None
            rules, ask = Rules(space), mask_method(self.env) if isinstance(self.env, gym.Env) else None
            while not sample.ended and len(sample.actions) < max_steps:
                try:
                    legal = rules.read(observation, info, ask)
                except RlcourseError as error:
                    self._once("error", "spaces", "The legal actions cannot be read.", str(error))
                    sample.broken = True
                    break
                if legal is not None and not (all(map(np.any, legal)) if isinstance(legal, tuple) else len(legal)):
                    fix = "Always allow an action, such as a pass, or end the episode."
                    self._once("error", "spaces", "No action is legal, and the episode has not ended.", fix)
                    sample.broken = True
                    break
                action = space.sample() if legal is None else rules.sample(legal, rng)
                doing, previous = f"step({action})", observation
                if (result := self._step(action)) is None:
                    sample.broken = True
                    break
                observation, reward, sample.ended, info = result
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
        is_two = isinstance(result, tuple | list) and len(result) == 2
        if is_two and (isinstance(result[1], dict | None) or not _is_observation(self.env, result)):
            return result[0], self._info(result[1], "reset()")
        self._once("error", "old API", "reset() does not return a pair.", "Return `observation, info`; info may be {}.")
        return result, {}

    def _step(self, action: Any) -> tuple[Any, Any, bool, dict[str, Any]] | None:
        result = self.env.step(action)
        if not isinstance(result, tuple | list) or len(result) not in (4, 5):
            got = f"{len(result)} values" if isinstance(result, tuple | list) else _kind(result)
            fix = "Return `observation, reward, terminated, truncated, info`."
            self._once("error", "return types", f"step() returns {got}.", fix)
            return None
        if len(result) == 4:
            fix = (
                "Return `observation, reward, terminated, truncated, info`. A time limit is truncated, not terminated."
            )
            self._once("error", "old API", "step() returns four values.", fix)
            result = (*result[:3], False, result[3])
        observation, reward, terminated, truncated, info = result
        if not isinstance(reward, numbers.Real):
            self._once("error", "return types", f"The reward is {_kind(reward)}.", "Return float(reward).")
        elif not np.isfinite(float(reward)):
            self._once("error", "rewards", f"A reward was {reward}.", "Look for a division by zero or a log(0).")
        for name, flag in (("terminated", terminated), ("truncated", truncated)):
            if not isinstance(flag, bool | np.bool_):
                self._once("error", "return types", f"{name} is {_kind(flag)}.", f"Return bool({name}).")
        return observation, reward, bool(np.any(terminated) or np.any(truncated)), self._info(info, "step()")

    def _info(self, info: object, source: str) -> dict[str, Any]:
        if isinstance(info, dict):
            return info
        self._once("error", "return types", f"From {source}, info is {_kind(info)}.", "Return a dict, even {}.")
        return {}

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


def _is_observation(env: gym.Env, pair: tuple | list) -> bool:
    """An old env's observation may itself be two things."""
    try:
        return all(isinstance(x, numbers.Real) for x in pair) or env.observation_space.contains(pair)
    except ValueError:  # The two do not make an array.
        return False


def _kind(value: object) -> str:
    return "None" if value is None else f"a {type(value).__name__}"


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
        kind = f"has dtype {array.dtype}" if isinstance(value, np.ndarray) else f"is {_kind(value)}"
        yield path, "type", f"{kind}, and the space is of {space.dtype}", f"Use np.array(..., dtype=np.{space.dtype})."
    if array.shape != space.shape:
        yield path, "shape", f"has shape {array.shape}, and the space has {space.shape}", "Make the two agree."
    elif not np.isfinite(array).all():
        yield path, "nan", "holds NaN or infinity", "Look for a division by zero, or a state that blows up."
    elif len(outside := np.argwhere((array < space.low) | (array > space.high))):
        at = tuple(outside[0].tolist())
        for digits in range(4, 18):  # As many as it takes to see the excess.
            found, low, high = (f"{float(x[at]):.{digits}g}" for x in (array, space.low, space.high))
            if found not in (low, high):
                break
        problem = f"is {found}, outside the bounds {low} to {high}"
        place = f"at index {', '.join(map(str, at))} " if at else ""
        yield path, "bounds", place + problem, "Clip it, or widen the space. The last observation counts too."
