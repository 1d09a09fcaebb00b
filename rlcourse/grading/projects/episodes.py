"""Giving everyone the same episodes, and finding out whether an environment allows that."""

import ast
import hashlib
import itertools
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import gymnasium as gym

from rlcourse.core.adapters import random_policy
from rlcourse.core.agent import Agent
from rlcourse.core.environments.making import describe, opened, time_limit
from rlcourse.core.loop import play
from rlcourse.core.seeds import episode_seeds, global_generators, global_generators_kept, seed_global_generators
from rlcourse.core.spaces.as_json import space_to_json
from rlcourse.core.transition import Transition
from rlcourse.core.user_code import describe_error, is_installed
from rlcourse.errors import RlcourseError
from rlcourse.grading.projects.wire import to_wire

TRIAL_EPISODES, TRIAL_STEPS = 5, 200


@dataclass(frozen=True)
class Trial:
    """What some random play showed of an environment."""

    repeats: bool
    uses_global_generators: bool
    digest: str  # It changes if the environment does.


@contextmanager
def seeded_env(name: str, seed: int) -> Iterator[gym.Env]:
    """Make the env. Its module and its constructor may draw from `np.random` or `random`."""
    with global_generators_kept():
        seed_global_generators(0)
        describe(name)  # This imports it.
        seed_global_generators(next(episode_seeds(seed, "select")))
        with opened(name) as env:
            yield env


def play_episode(agent: Agent, env: gym.Env, seed: int, max_steps: int | None = None) -> Iterator[Transition]:
    """Seed every source of chance that we can reach, so that no episode depends on how the last was played."""
    seed_global_generators(seed)
    env.unwrapped.observation_space.seed(seed + 1)
    env.unwrapped.action_space.seed(seed + 2)
    return play(agent, [env], iter([seed]), max_steps=max_steps)


def try_env(name: str) -> Trial:
    try:
        with seeded_env(name, 0) as env:
            first, again = _trace(env), _trace(env)
            after_playing = global_generators()
            seed_global_generators(TRIAL_EPISODES - 1)
            draws = global_generators() != after_playing
            spaces = [space_to_json(env.observation_space), space_to_json(env.action_space)]
            facts = [spaces, time_limit(env), _own_code(name)]
        with seeded_env(name, 0) as env:
            repeats = first == again == _trace(env)
    except (RlcourseError, OSError):
        raise
    except Exception as error:  # The instructor's own code.
        raise RlcourseError(f"{name} fails under random actions. Fix it first.\n{describe_error(error)}") from error
    digest = hashlib.sha256(json.dumps([facts, first if repeats else ""]).encode()).hexdigest()
    return Trial(repeats, draws, digest)


def _trace(env: gym.Env) -> str:
    digest = hashlib.sha256()
    for seed in range(TRIAL_EPISODES):
        for step in itertools.islice(play_episode(random_policy(env, seed), env, seed), TRIAL_STEPS):
            seen = (step.observation, step.reward, step.next_observation, step.done)
            digest.update(json.dumps(to_wire(seen)).encode())
    return digest.hexdigest()


def _own_code(name: str) -> str:
    """Random play may never meet a rule that was edited, so the env's own file counts too, but for its comments."""
    file = getattr(sys.modules.get(name.rpartition(":")[0]), "__file__", None)
    if not file or is_installed(file) or not file.endswith(".py"):
        return ""
    return ast.unparse(ast.parse(Path(file).read_bytes()))
