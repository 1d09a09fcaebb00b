"""One whole training job, from names to a folder of results."""

import itertools
import json
import math
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from rlcourse.agents.base.builtin import BuiltInAgent
from rlcourse.agents.base.registry import agent_class, agent_name
from rlcourse.core.environments.making import describe
from rlcourse.core.settings import make_settings
from rlcourse.errors import RlcourseError
from rlcourse.storage.files import write_file
from rlcourse.training.evaluation import TEST_EPISODES, evaluate
from rlcourse.training.options import Options
from rlcourse.training.resuming import resume
from rlcourse.training.review.symptoms import symptoms
from rlcourse.training.run_folder import read_run
from rlcourse.training.train import run_training

GIF_STEPS, GIF_FRAMES = 1_000, 170  # At most. Drawing more would take as long as the training.


@dataclass
class Job:
    """What was typed. None means that it was not."""

    agent: str | None
    env: str | None
    seed: int | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)  # For `train`.
    out: Path | None = None

    def start(self) -> dict[str, Any]:
        assert self.agent and self.env
        name, info = agent_name(self.agent), describe(self.env)  # A typo is reported before the wait for TensorFlow.
        _say(f"Loading {name}. An agent with a network needs TensorFlow, which takes a few seconds.")
        kind = agent_class(name)
        if refused := sorted(self.settings.keys() & {"seed", "env", *kind.components} - {"optimizer"}):
            key = refused[0]
            raise RlcourseError(f"{key} cannot be given with --set. Use {'--seed' if key == 'seed' else 'Python'}.")
        agent = kind(info, seed=self.seed or 0, **self.settings)
        folder = self.out or next(folder for folder in self._default_folders() if not folder.exists())
        _train(agent, self.env, folder, self.options)
        return _finish(agent, self.env, folder)

    def resume(self) -> dict[str, Any]:
        """Carry on from the last checkpoint or, if the run was killed before its first, from the start."""
        folder = self.out or max(
            itertools.takewhile(Path.exists, self._default_folders()), key=os.path.getmtime, default=None
        )
        if folder is None or not (folder / "run.json").exists():
            if not (self.agent and self.env):
                raise RlcourseError(f"{folder} holds no run to resume. Check the path.")
            self.out = folder
            return self.start()
        saved = read_run(folder)
        _say(f"Loading the run in {folder}.")
        self._require_same_as(saved, folder)
        steps = self.options.get("steps")
        if not (folder / "checkpoint.zip").exists():
            options = {**saved["train"], **self.options}
            agent = agent_class(saved["agent"])(saved["env"], seed=saved["seed"], preset=False, **saved["settings"])
            _train(agent, saved["env"], folder, options)
        else:
            agent = resume(folder, steps=None if steps == saved["train"]["steps"] else steps)
        return _finish(agent, saved["env"], folder)

    def _default_folders(self) -> Iterator[Path]:
        name = re.sub(r"[^\w.-]+", "-", f"{agent_name(self.agent or '')}-{self.env}-seed{self.seed or 0}")
        return (Path("runs", name + (f"-{number}" if number > 1 else "")) for number in itertools.count(1))

    def _require_same_as(self, saved: dict[str, Any], folder: Path) -> None:
        if not saved.get("env") or set(saved.get("own_parts", ())) - {"optimizer"} or saved.get("class"):
            raise RlcourseError(
                f"The run in {folder} used code of your own. Resume it in Python, with rlcourse.resume."
            )
        kind = agent_class(saved["agent"])
        if saved.get("own_parts") and not (folder / "checkpoint.zip").exists():
            raise RlcourseError(f"The run in {folder} stopped before its first checkpoint. Start it again.")
        known = {key: value for key, value in self.settings.items() if key in saved["settings"]}
        settings = json.loads(json.dumps(asdict(make_settings(kind.Settings, known))))
        typed = {"agent": self.agent and agent_name(self.agent), "env": self.env, "seed": self.seed}
        typed |= {
            key: settings.get(key, value) for key, value in self.settings.items() if key not in ("preset", "optimizer")
        }
        typed |= {key: value for key, value in self.options.items() if key != "steps"}
        for key, value in typed.items():
            before = {**saved["train"], **saved["settings"], **saved}.get(key)
            if value != before and (value is not None or key in self.settings):
                raise RlcourseError(
                    f"The run in {folder} has {key}={before!r}, not {value!r}. Resuming cannot change it."
                )


def _say(stage: str) -> None:
    """Like the progress bar, this is only for someone who is watching."""
    if sys.stderr.isatty():
        print(stage, file=sys.stderr, flush=True)


def _train(agent: BuiltInAgent, env: str, folder: Path, options: dict[str, Any]) -> None:
    """Do as `train` does, but leave it to the command to say what went wrong."""
    options = {"num_envs": None, **options}
    run_training(agent, env, Options(**options), None, (), None, folder)


def _finish(agent: BuiltInAgent, env: str, folder: Path) -> dict[str, Any]:
    """Test the agent on episodes that neither trained it nor picked its weights, and draw the pictures."""
    from rlcourse.render.plots.curves import as_png
    from rlcourse.render.record.episode import render_episode

    _say("Testing the agent, and drawing an episode.")
    history, seed = agent.history, agent.seed
    write_file(folder / "curve.png", as_png(history.plot(title=f"{agent.name} on {env}, seed {seed}")))
    test = evaluate(agent, env, episodes=TEST_EPISODES, seed=seed)
    steps = min(test.lengths[0], GIF_STEPS)
    clip = render_episode(agent, env, seed=seed, overlay=True, max_steps=steps, every=math.ceil(steps / GIF_FRAMES))
    clip.save(folder / "episode.gif")
    return {
        "agent": agent.name,
        "env": env,
        "seed": seed,
        "steps": history.steps,
        "stopped": history.stopped,
        "train_seconds": round(history.train_seconds, 3),
        "eval_seconds": round(history.eval_seconds, 3),
        "mean_return": test.mean,
        "success_rate": test.success_rate,
        "test_episodes": TEST_EPISODES,
        "out": str(folder),
        "symptoms": [symptom._asdict() for symptom in symptoms(history)],
    }
