"""Playing one saved agent's hidden episodes, and filming another."""

import errno
import itertools
import math
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from rlcourse.core.seeds import episode_seeds, seed_global_generators
from rlcourse.core.user_code import describe_error
from rlcourse.errors import RlcourseError
from rlcourse.grading.projects.entries import Entry
from rlcourse.grading.projects.episodes import play_episode, seeded_env
from rlcourse.grading.projects.remote import AgentFailed, hosted
from rlcourse.grading.sandbox.runner import CannotStart, Runner
from rlcourse.render.record.episode import render_episode
from rlcourse.storage.files import write_file

CLIP_STEPS = 500


@dataclass
class Played:
    kind: str = ""
    returns: list[float] = field(default_factory=list)  # Empty unless every episode was played.
    problem: str = ""
    warning: str = ""
    clip: bytes = b""  # A GIF.


def play_entry(entry: Entry, runner: Runner, *, env: str, seed: int, episodes: int) -> Played:
    """Everyone plays the same episodes. The clip is of another, whose seed is no secret."""
    played, clip = Played(), None
    try:
        with seeded_env(env, seed) as made, hosted(entry, made, runner) as agent:
            played.kind, played.warning = agent.kind, agent.warning
            seeds = itertools.islice(episode_seeds(seed, "test"), episodes)
            returns = [sum(step.reward for step in play_episode(agent, made, episode)) for episode in seeds]
            agent.confirm()
            played.returns = returns
            seed_global_generators(0)
            clip = render_episode(agent, env, seed=0, max_steps=CLIP_STEPS, every=2)
    except (CannotStart, OSError):
        raise
    except AgentFailed as error:
        played.problem = str(error)
    except Exception as error:  # One agent may reach a fault that the others do not.
        if isinstance(error.__cause__, OSError) and error.__cause__.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        played.problem = f"The environment failed, which is not the student's fault. {describe_error(error)}"
    with tempfile.TemporaryDirectory() as scratch:
        if clip is not None:
            played.clip = clip.save(Path(scratch, "clip.gif")).read_bytes()
        if played.problem or played.warning:
            _require_room(Path(scratch))
    if played.returns and played.problem:
        played.problem = f"There is no clip. {played.problem}"
    return played


def interval(returns: list[float]) -> tuple[float, float]:
    """Student's t interval for the mean return, at 95%."""
    from scipy import stats

    half = stats.t.ppf(0.975, len(returns) - 1) * np.std(returns, ddof=1) / math.sqrt(len(returns))
    return float(np.mean(returns) - half), float(np.mean(returns) + half)


def _require_room(scratch: Path) -> None:
    """A full disk makes an agent fail in any number of ways, and the sandbox's word for it cannot be trusted."""
    try:
        write_file(scratch / "room", bytes(2**20))
    except RlcourseError as error:
        raise RlcourseError(
            f"The disk that holds {scratch.parent} is full. Free some space, and run the same command again."
        ) from error
