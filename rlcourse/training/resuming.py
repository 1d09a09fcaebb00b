"""Carrying on from a run folder's checkpoint."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rlcourse.core.agent import Agent
from rlcourse.core.environments.making import EnvLike
from rlcourse.errors import RlcourseError, require_count, warn
from rlcourse.storage.archive import DAMAGE, damaged, read_archive
from rlcourse.storage.files import PathLike
from rlcourse.storage.locks import exclusively
from rlcourse.training.callbacks import Callback
from rlcourse.training.history import history_of
from rlcourse.training.loading import Maker, rebuild
from rlcourse.training.metrics import Metrics
from rlcourse.training.options import Options
from rlcourse.training.run_folder import Resumed, history_in, versions
from rlcourse.training.train import run_training


def resume(
    folder: PathLike,
    env: EnvLike | None = None,
    *,
    agent: Maker | None = None,
    steps: int | None = None,
    eval_env: EnvLike | None = None,
    callbacks: Iterable[Callback] = (),
    progress: bool | None = None,
    **parts: object,
) -> Any:
    """Finish the run that `train(..., out=folder)` began, and return its agent. The record is `agent.history`.

    A checkpoint holds no code, so pass again whatever was yours: your class as `agent=`, an env that had no id,
    `eval_env`, callbacks, functions, a memory. `steps` sets a new total for the run, and drops its target.
    """
    path = Path(folder).expanduser() / "checkpoint.zip"
    if not path.exists():
        if path.with_name("run.json").exists():
            raise RlcourseError(f"The run in {folder} stopped before its first checkpoint.zip. Start it again.")
        raise RlcourseError(f"{folder} has no checkpoint.zip, and holds no run. Check the path.")
    saved, arrays = read_archive(path, "checkpoint")
    try:
        env = saved["env"] if env is None else env
        learner = rebuild(saved, arrays, agent, env, parts)
        learner._require_trainable()
        options = Options(**saved["train"])
        metrics = Metrics.from_json(saved["metrics"])
        history = history_of(learner)
        if history is None:
            raise ValueError("it has no history")
    except RlcourseError:
        raise
    except (*DAMAGE, AttributeError, IndexError) as error:
        raise damaged(path, "checkpoint", repr(error)) from error
    if env is None:
        raise RlcourseError("This run's env was not given by name, so pass it again: rlcourse.resume(folder, env).")

    finished = had_finished = history.stopped in ("budget", "target")
    if steps is not None:
        options.steps = require_count("steps", steps, least=history.steps) - history.steps
        options.episodes = options.minutes = options.target_return = None
        finished = finished and not options.steps
    final = history_in(path.with_name("agent.zip"), "agent")
    if had_finished and final and final.steps > history.steps:
        raise RlcourseError(
            f"The checkpoint in {folder} is from step {history.steps:,}, and its agent.zip has got to {final.steps:,}. "
            "To go on from there, use rlcourse.load and rlcourse.train."
        )
    if finished:  # The kill may have come just after the last checkpoint.
        learner.use_best_weights()
        with exclusively(path.parent, "training"):
            Agent.save(learner, path.with_name("agent.zip"))
            history.to_csv(path.with_name("history.csv"))
            history.to_csv(path.with_name("evaluations.csv"), evaluations=True)
        return learner
    if options.has_eval_env and options.eval_every and eval_env is None:
        raise RlcourseError("This run was evaluated in an env of its own. Pass it again, as eval_env=....")
    if changed := [name for name, version in versions().items() if saved["versions"].get(name) != version]:
        warn(f"The run began with another {', '.join(changed)}, so it may not match an unbroken one exactly.")
    resumed = Resumed(metrics, saved.get("global_generators"))
    run_training(learner, env, options, eval_env, callbacks, progress, path.parent, resumed=resumed)
    return learner
