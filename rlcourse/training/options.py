"""What one call of `train` has been asked to do, with the gaps filled in from the agent's preset."""

import math
import numbers
from dataclasses import dataclass
from typing import Any

from rlcourse.errors import RlcourseError, require_count
from rlcourse.storage.archive import Json

EVAL_EVERY, EVAL_EPISODES = 5_000, 10
MAX_ENVS = 1_024


@dataclass
class Options:
    """The keywords of `train` that are plain data. A run folder records them, and resuming reads them back."""

    steps: int | None = None
    episodes: int | None = None
    max_steps: int | None = None
    eval_every: Any = None
    eval_episodes: Any = None
    target_return: float | None = None
    keep_best: bool = True
    seed: Any = None
    log_every: int = 1_000
    save_every: int = 10_000
    tensorboard: bool = False
    num_envs: Any = 1
    minutes: float | None = None
    has_eval_env: bool = False

    def __post_init__(self) -> None:
        self.given = {name for name, value in vars(self).items() if value is not None}

    def settle(self, plan: Json, seed: int, vector_size: int | None = None) -> None:
        if vector_size and (self.max_steps is not None or self.num_envs not in (None, vector_size)):
            raise RlcourseError("A vector env has its own size and time limit. Leave out num_envs and max_steps.")
        if self.steps is None and self.episodes is None and self.minutes is None:
            if "steps" not in plan:
                raise RlcourseError("Say how long to train: pass steps=..., episodes=... or minutes=....")
            self.steps = plan["steps"]
            if self.target_return is None and self.eval_every != 0:
                self.target_return = plan.get("target_return")
        if self.eval_every is None:
            self.eval_every = plan.get("eval_every", EVAL_EVERY)
        if self.eval_episodes is None:
            self.eval_episodes = plan.get("eval_episodes", EVAL_EPISODES)
        if self.num_envs is None:
            self.num_envs = plan.get("num_envs", 1)
        if self.seed is None:
            self.seed = seed

        least = {"steps": 1, "episodes": 1, "max_steps": 1, "eval_episodes": 1, "log_every": 1, "num_envs": 1}
        for name, lowest in (least | {"eval_every": 0, "save_every": 0, "seed": 0}).items():
            if (value := getattr(self, name)) is not None:
                setattr(self, name, require_count(name, value, least=lowest))
        if self.num_envs > MAX_ENVS:
            raise RlcourseError(f"num_envs may be {MAX_ENVS:,} at most, but it is {self.num_envs:,}.")
        if self.minutes is not None:
            is_number = isinstance(self.minutes, numbers.Real) and not isinstance(self.minutes, bool)
            if not (is_number and 0 < self.minutes < math.inf):
                raise RlcourseError(f"minutes must be a number above 0, but it is {self.minutes!r}.")
            self.minutes = float(self.minutes)
        if not isinstance(self.keep_best, bool):
            raise RlcourseError(f"keep_best must be True or False, but it is {self.keep_best!r}.")
        if self.target_return is not None:
            if not isinstance(self.target_return, numbers.Real) or math.isnan(self.target_return):
                raise RlcourseError(f"target_return must be a number, but it is {self.target_return!r}.")
            if not self.eval_every:
                raise RlcourseError("target_return is tested at evaluations. Give eval_every a number of steps.")
            self.target_return = float(self.target_return)
