"""How many of an env's steps make a second of video."""

import math
import numbers

import gymnasium as gym
import numpy as np

from rlcourse.core.environments.normalizing import wrappers_of

ATARI_FPS = 60  # The console's own frames, of which a step takes several.
MINATAR_FPS = 10  # It states no speed, and its pieces cross the board in ten steps.


def steps_per_second(env: gym.Env) -> float | None:
    """Return the speed at which the env is meant to be watched, or None if that is not known."""
    packages = {kind.__module__.partition(".")[0] for kind in type(env.unwrapped).__mro__}
    if "ale_py" in packages:
        skip = float(np.mean(vars(env.unwrapped)["_frameskip"]))  # A number, or a range to draw from.
        more = [w.frame_skip for w in wrappers_of(env) if isinstance(w, gym.wrappers.AtariPreprocessing)]
        return ATARI_FPS / (skip * math.prod(more))
    stated = env.metadata.get("render_fps")
    if isinstance(stated, numbers.Real) and 0 < float(stated) < math.inf:
        return float(stated)
    return MINATAR_FPS if "minatar" in packages else None
