"""MinAtar and Atari by id. Both are optional, and neither is ready to learn from as it comes."""

import importlib
from types import ModuleType
from typing import SupportsFloat

import gymnasium as gym
import numpy as np

from rlcourse.core.machine import cores
from rlcourse.errors import RlcourseError

PATIENCE = 4_500  # Steps without a reward, after which an Atari episode is truncated: five minutes of play.


def is_arcade(name: str) -> bool:
    return name.startswith(("MinAtar/", "ALE/"))


def make_arcade(name: str, **options: object) -> gym.Env:
    return _atari(name, options) if name.startswith("ALE/") else _minatar(name, options)


def atari_vector(name: str, count: int) -> gym.vector.VectorEnv:
    """Return `count` games with the same frames as `_atari` gives, which ale-py steps in C++ on all the cores."""
    settings = gym.spec(name).kwargs
    return _imported("ale_py.vector_env", "atari").AtariVectorEnv(
        settings["game"],
        count,
        num_threads=min(count, cores()),
        repeat_action_probability=settings["repeat_action_probability"],
        reward_clipping=False,
        autoreset_mode=gym.vector.AutoresetMode.SAME_STEP,
    )


def _atari(name: str, options: dict) -> gym.Env:
    """Up to 30 no-ops, four frames an action, 84x84 grey, and a stack of the last four."""
    ale = _imported("ale_py", "atari")
    _imported("cv2", "atari")
    ale.ALEInterface.setLoggerMode(ale.LoggerMode.Error)
    env = gym.wrappers.AtariPreprocessing(gym.make(name, frameskip=1, **options))
    return gym.wrappers.FrameStackObservation(_KeepMoving(env), 4)


class _KeepMoving(gym.Wrapper):
    """Some games wait for FIRE before each life, and a greedy agent may never press it, or may go round in circles."""

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        meanings = env.get_wrapper_attr("get_action_meanings")()
        self._fire = meanings.index("FIRE") if "FIRE" in meanings else None
        self._lives, self._must_fire, self._waited = 0, False, 0

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[np.ndarray, dict]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._lives, self._must_fire, self._waited = info["lives"], True, 0
        return observation, info

    def step(self, action: int) -> tuple[np.ndarray, SupportsFloat, bool, bool, dict]:
        fires = self._must_fire and self._fire is not None
        observation, reward, terminated, truncated, info = self.env.step(self._fire if fires else action)
        self._must_fire, self._lives = info["lives"] < self._lives, info["lives"]
        self._waited = 0 if reward else self._waited + 1
        return observation, reward, terminated, truncated or self._waited >= PATIENCE, info


def _minatar(name: str, options: dict) -> gym.Env:
    module = _imported("minatar.gym", "minatar")
    if "MinAtar/Breakout-v0" not in gym.registry:
        module.register_envs()
    return _FreshStart(gym.make(name, disable_env_checker=True, **options))


class _FreshStart(gym.Wrapper):
    """MinAtar may repeat the last action even across a reset, so a seed alone would not fix an episode."""

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[object, dict]:
        self.unwrapped.game.last_action = 0  # type: ignore[attr-defined]
        return self.env.reset(seed=seed, options=options)


def _imported(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise RlcourseError(f'These games need an extra. In the rlcourse folder: pip install ".[{extra}]"') from error
