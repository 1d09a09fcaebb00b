"""Gymnasium's NormalizeObservation and NormalizeReward change as they are used, which an evaluation must not show.

An agent that learned from normalised observations needs the same statistics to play, so it keeps a copy of them.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import gymnasium as gym
import numpy as np
from gymnasium.wrappers import NormalizeObservation, NormalizeReward
from gymnasium.wrappers.utils import RunningMeanStd

Moments = tuple[np.ndarray, np.ndarray, float]  # A mean, a variance and a count.
Statistics = list[Moments]  # For each wrapper, from the outermost.


def wrappers_of(env: object) -> list[gym.Wrapper]:
    found = []
    while isinstance(env, gym.Wrapper | gym.vector.VectorWrapper):
        found.append(env)
        env = env.env
    return found  # type: ignore[return-value]


def normalizers(env: object) -> list[NormalizeObservation]:
    kinds = NormalizeObservation, gym.wrappers.vector.NormalizeObservation
    return [wrapper for wrapper in wrappers_of(env) if isinstance(wrapper, kinds)]


def as_data(moments: RunningMeanStd) -> Moments:
    return np.array(moments.mean), np.array(moments.var), float(moments.count)


def from_data(data: Moments) -> RunningMeanStd:
    moments = RunningMeanStd()
    moments.mean, moments.var, moments.count = data[0].copy(), data[1].copy(), data[2]
    return moments


def read_statistics(env: object) -> Statistics:
    return [as_data(wrapper.obs_rms) for wrapper in normalizers(env)]


def write_statistics(env: object, statistics: Statistics) -> None:
    for wrapper, data in zip(normalizers(env), statistics):
        vars(wrapper.obs_rms).update(vars(from_data(data)))


def share_statistics(first: gym.Env, other: gym.Env) -> None:
    """Make two envs that train one agent gather one set of statistics."""
    for ours, theirs in zip(normalizers(first), normalizers(other)):
        theirs.obs_rms = ours.obs_rms


@contextmanager
def held_still(env: gym.Env, statistics: Statistics | None) -> Iterator[None]:
    """Inside, rewards are the true ones. Given `statistics`, observations are scaled by those, which do not move."""
    before = read_statistics(env)
    moving = [wrapper for wrapper in normalizers(env) if statistics and wrapper.update_running_mean]
    scalers = [wrapper for wrapper in wrappers_of(env) if isinstance(wrapper, NormalizeReward)]
    write_statistics(env, statistics or [])
    for wrapper in moving:
        wrapper.update_running_mean = False
    for scaler in scalers:
        vars(scaler)["step"] = scaler.env.step
    try:
        yield
    finally:
        for scaler in scalers:
            vars(scaler).pop("step", None)
        for wrapper in moving:
            wrapper.update_running_mean = True
        if statistics:
            write_statistics(env, before)
