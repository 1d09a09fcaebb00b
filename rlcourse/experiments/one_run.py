"""One run of a sweep: make the agent, train it, test it, and return plain data."""

import copy
import functools
import random
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from rlcourse.agents.base.registry import agent_class
from rlcourse.core.agent import Agent
from rlcourse.core.environments.making import EnvLike, opened
from rlcourse.core.seeds import global_generators_kept
from rlcourse.core.user_code import describe_error
from rlcourse.errors import RlcourseError
from rlcourse.experiments.inputs import installed_packages
from rlcourse.experiments.recording import Recorder
from rlcourse.experiments.sweep_folder import Json
from rlcourse.nn.startup import quieten_later
from rlcourse.training.evaluation import TEST_EPISODES, evaluate
from rlcourse.training.run_folder import settings_of, versions
from rlcourse.training.train import train


class Task(NamedTuple):
    """All that decides a run, apart from its seed."""

    make: str | Callable[..., object]
    settings: dict[str, Any]
    env: EnvLike
    options: dict[str, Any]  # Keywords for `train`.


def run_here(task: Task, seed: int, recorder: Recorder) -> Json:
    """The task is copied, and never unpacked from bytes: that would rewrite the user's classes."""
    return _attempt(lambda: copy.deepcopy(task), seed, recorder)


def run_in_worker(index: int, task: bytes, seed: int) -> tuple[int, Json]:
    quieten_later()
    return index, _attempt(lambda: cloudpickle.loads(task), seed, _workers_recorder())


@functools.cache
def _workers_recorder() -> Recorder:
    return Recorder()


def _attempt(new_task: Callable[[], Task], seed: int, recorder: Recorder) -> Json:
    try:
        with global_generators_kept(), recorder.listening():
            # A student's agent or env may draw from these. Seeded, it gives the same run on any worker.
            random.seed(seed)
            np.random.seed(seed % 2**32)
            agent, result = _train_and_test(new_task(), seed)
        if isinstance(agent, Agent):
            with tempfile.TemporaryDirectory() as folder:
                result["agent.zip"] = Agent.save(agent, Path(folder, "agent.zip")).read_bytes()
            result["settings"] = settings_of(agent)
        result |= {"versions": versions(), "packages": installed_packages(), "written": sorted(recorder.written)}
    except (Exception, SystemExit) as error:  # One failure must not stop the rest.
        result = {"error": str(error) if isinstance(error, RlcourseError) else describe_error(error, one_line=True)}
    return result | {"inputs": recorder.inputs}


def _train_and_test(task: Task, seed: int) -> tuple[object, Json]:
    make = agent_class(task.make) if isinstance(task.make, str) else task.make
    with opened(task.env) as made:
        agent = make(made, seed=seed, **task.settings)
    history = train(agent, task.env, seed=seed, progress=False, explain=False, **task.options)
    if history.stopped == "interrupt":
        raise KeyboardInterrupt
    test = evaluate(agent, task.env, episodes=TEST_EPISODES, seed=seed, max_steps=task.options.get("max_steps"))
    record = {key: value for key, value in history.to_json().items() if key != "evidence"}
    return agent, {"history": record, "test_returns": test.returns}
