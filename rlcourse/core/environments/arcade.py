"""MinAtar and Atari by id. Both are optional, and neither is ready to learn from as it comes."""

import importlib
from types import ModuleType

import gymnasium as gym

from rlcourse.errors import RlcourseError


def is_arcade(name: str) -> bool:
    return name.startswith(("MinAtar/", "ALE/"))


def make_arcade(name: str, **options: object) -> gym.Env:
    return _atari(name, options) if name.startswith("ALE/") else _minatar(name, options)


def _atari(name: str, options: dict) -> gym.Env:
    """Up to 30 no-ops, four frames an action, 84x84 grey, and a stack of the last four."""
    ale = _imported("ale_py", "atari")
    _imported("cv2", "atari")
    ale.ALEInterface.setLoggerMode(ale.LoggerMode.Error)
    env = gym.wrappers.AtariPreprocessing(gym.make(name, frameskip=1, **options))
    return gym.wrappers.FrameStackObservation(env, 4)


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
