"""A run's folder: its settings and versions, its logs, and the checkpoint that it can be resumed from."""

import dataclasses
import itertools
import json
import math
import platform
import time
from collections.abc import Iterable
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import rlcourse
from rlcourse.core.agent import Agent
from rlcourse.core.saving.contents import contents, split_arguments
from rlcourse.core.seeds import global_generators
from rlcourse.core.user_code import is_own_class
from rlcourse.errors import RlcourseError, warn
from rlcourse.storage.archive import DAMAGE, Json, damaged, read_archive, write_archive
from rlcourse.storage.files import write_file
from rlcourse.storage.locks import DRAFT
from rlcourse.storage.text import read_versioned_json
from rlcourse.training.callbacks import Run
from rlcourse.training.history import History
from rlcourse.training.logs import Logs, require_tensorboard
from rlcourse.training.metrics import Metrics
from rlcourse.training.options import Options

RUN_FORMAT = 1
LONG_EPISODE = 1_000
QUICK_SAVE = 0.2  # Seconds.
FILES = ["run.json", "checkpoint.zip", "agent.zip", "history.csv", "evaluations.csv", "metrics.csv", "tensorboard"]
FILES += ["curve.png", "episode.gif"]


class Resumed(NamedTuple):
    """What a checkpoint holds beside the agent."""

    metrics: Metrics
    generators: list | None


def versions() -> dict[str, str]:
    found = {"rlcourse": rlcourse.__version__, "python": platform.python_version(), "system": platform.platform()}
    for package in ("tensorflow", "keras", "numpy", "gymnasium"):
        found[package] = next((d.version for d in metadata.distributions(name=package)), "not installed")
    return found


def settings_of(agent: Agent) -> Json:
    """Return a built-in agent's settings, and the plain arguments of the user's own constructor, as JSON."""
    arguments, _ = split_arguments(agent._arguments or {})
    return json.loads(json.dumps(agent._recipe()["settings"] | arguments, default=str, skipkeys=True))


class RunFolder:
    def __init__(self, path: Path, run: Run, learner: Agent, options: Options, env: object, *, resumed: bool) -> None:
        self.path, self.run, self.learner, self.options = path, run, learner, options
        self._can_save = learner is run.agent  # An object that is no rlcourse.Agent cannot be saved.
        self._saved_at, self._not_before = run.history.steps, -math.inf
        if options.tensorboard:
            require_tensorboard()
        recipe = learner._recipe()
        description = {
            "agent": recipe["agent"] or type(run.agent).__name__,
            "env": env if isinstance(env, str) else None,
            "seed": learner.seed,
            "settings": settings_of(learner),
            "own_parts": recipe["own_parts"],
        }
        if is_own_class(type(learner)):
            description["class"] = type(learner).__name__
        if not resumed:
            if not (run.history.steps and self._holds(description)):
                self._set_aside()
            elif hasattr(learner, "replay") and not len(vars(learner)["memory"]):  # It was loaded, not resumed.
                self._keep_checkpoint()
            if not options.save_every:  # Resuming from an earlier call's checkpoint would undo this one.
                (path / "checkpoint.zip").unlink(missing_ok=True)
            details = {"train": dataclasses.asdict(options), "first_step": run.history.steps, "versions": versions()}
            write_file(path / "run.json", json.dumps({"format": RUN_FORMAT, **description, **details}, indent=2) + "\n")
        for draft in path.glob(DRAFT):  # Left by a kill in the middle of a write.
            draft.unlink()
        self._env = description["env"]
        self.logs = Logs(path, up_to_step=run.history.steps, tensorboard=options.tensorboard)

    def log(self) -> None:
        history = self.run.history
        clock = {"train_seconds": history.train_seconds}
        if isinstance(updates := getattr(self.run.agent, "updates", None), int):
            clock = {"updates": updates, **clock}
        self.logs.write(history.steps, {**self.run.metrics.values(), **clock})

    def checkpoint_is_due(self, open_lengths: Iterable[int]) -> bool:
        """Only between episodes can a run be resumed exactly, so wait for that, unless one goes on and on.

        Several envs are hardly ever between episodes all at once, so they are not waited for.
        """
        every = self.options.save_every
        overdue = 0 < every <= self.run.history.steps - self._saved_at and time.monotonic() >= self._not_before
        return overdue and (self.options.num_envs > 1 or all(n > max(every, LONG_EPISODE) for n in open_lengths))

    def save(self, history: History, left: dict[str, float | None] | None) -> None:
        """Write the records and, given what is `left` of the budget, a checkpoint."""
        self._saved_at, started = history.steps, time.monotonic()
        if self._can_save and left is not None and self.options.save_every:
            description, arrays = contents(self.learner, experience=True)
            description |= {"history": history.to_json(), "metrics": self.run.metrics.to_json(), "env": self._env}
            description |= {"train": {**dataclasses.asdict(self.options), **left}, "versions": versions()}
            description["global_generators"] = global_generators()  # The user's agent or env may draw from them.
            write_archive(self.path / "checkpoint.zip", "checkpoint", description, arrays)
        history.to_csv(self.path / "history.csv")
        history.to_csv(self.path / "evaluations.csv", evaluations=True)
        # Saving grows with the history and the memory. Once it is slow, it gets a tenth of the time at most.
        if (seconds := time.monotonic() - started) > QUICK_SAVE:
            self._not_before = time.monotonic() + 9 * seconds

    def close(self) -> None:
        self.logs.close()
        if self._can_save:
            Agent.save(self.learner, self.path / "agent.zip")  # Even if the user has a `save` of their own.

    def _holds(self, description: Json) -> bool:
        """Is this the same agent, being trained further?"""
        try:
            saved = read_run(self.path)
        except RlcourseError:
            return False
        is_alike = all(saved.get(key) == value for key, value in json.loads(json.dumps(description)).items())
        history = self.run.history
        held = (history_in(self.path / f"{kind}.zip", kind) for kind in ("agent", "checkpoint"))
        # A copy of the agent from an earlier point, or one that has since gone its own way, is another run.
        return is_alike and all(_leads_to(earlier, history) for earlier in held if earlier)

    def _keep_checkpoint(self) -> None:
        if (checkpoint := self.path / "checkpoint.zip").exists():
            checkpoint.rename((earlier := self._new_earlier_folder()) / checkpoint.name)
            warn(f"This agent's replay memory is empty. The checkpoint with the old one is now in {earlier}.")

    def _new_earlier_folder(self) -> Path:
        folders = (self.path / f"earlier-{number}" for number in itertools.count(1))
        (earlier := next(folder for folder in folders if not folder.exists())).mkdir()
        return earlier

    def _set_aside(self) -> None:
        present = [name for name in FILES if (self.path / name).exists()]
        if set(present) - {"run.json", "metrics.csv"}:  # A run that was killed before it saved has nothing to lose.
            earlier = self._new_earlier_folder()
            for name in reversed(present):
                (self.path / name).rename(earlier / name)
            warn(f"{self.path} held another run. It has been moved to {earlier}.")


def read_run(folder: Path) -> Json:
    return read_versioned_json(folder / "run.json", RUN_FORMAT, "Start the run again, without resuming.")


def read_history(folder: Path) -> History:
    """Return a run's record, without making its agent."""
    saved, _ = read_archive(folder / "agent.zip", "agent")
    try:
        return History.from_json(saved["history"])
    except DAMAGE as error:
        raise damaged(folder / "agent.zip", "agent", "it has no history") from error


def history_in(path: Path, kind: str) -> History | None:
    with suppress(*DAMAGE):
        return History.from_json(read_archive(path, kind, with_arrays=False)[0]["history"])
    return None


def _leads_to(earlier: History, later: History) -> bool:
    return earlier.steps <= later.steps and earlier.returns == later.returns[: len(earlier.returns)]
