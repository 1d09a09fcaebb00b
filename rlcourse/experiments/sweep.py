"""`sweep`: agents x settings x seeds, each run once."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from rlcourse.core.environments.making import EnvLike, env_name
from rlcourse.core.machine import default_jobs
from rlcourse.errors import RlcourseError, require_count
from rlcourse.experiments.comparison import Comparison, from_results
from rlcourse.experiments.one_run import Task
from rlcourse.experiments.running import Group, run_all
from rlcourse.experiments.variants import Variant, portable_env, variants
from rlcourse.storage.files import PathLike
from rlcourse.training.options import Options

MAX_RUNS = 100_000


def sweep(
    agents: Any,
    env: EnvLike,
    *,
    steps: int,
    seeds: int | Iterable[int] = 10,
    grid: Mapping[str, Any] | None = None,
    eval_every: int | None = None,
    eval_episodes: int = 10,
    max_steps: int | None = None,
    target_return: float | None = None,
    keep_best: bool = True,
    num_envs: int | None = None,
    out: PathLike | None = None,
    jobs: int | None = None,
    ray: str | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Train each agent on each seed for `steps` steps, test it on new episodes, and compare them.

    agents: a list, or a dict by label. Each is a name ("dqn"), a class, a function `make(env, seed=seed)`, or
        a dict of settings with the agent under "agent" and, if it has one, its own "grid".
    seeds: how many, counting from 0, or which.
    grid: settings to try in every combination, for every agent: {"gamma": [0.9, 0.99]}.
    eval_every: default, a tenth of `steps`. It and the next five are as in `train`.
    out: a folder. Runs that it already holds are reused, unless their settings, code or data have changed.
    jobs: processes. Default, one for each core; 1 runs here, where a debugger works.
    ray: the address of a Ray cluster to run on instead.
    """
    steps, chosen = require_count("steps", steps), variants(agents, grid)
    seeds, jobs = _seed_list(seeds, len(chosen)), default_jobs() if jobs is None else require_count("jobs", jobs)
    options: dict[str, Any] = {"steps": steps, "eval_every": max(1, steps // 10) if eval_every is None else eval_every}
    options |= {"eval_episodes": eval_episodes, "max_steps": max_steps}
    options |= {"target_return": target_return, "keep_best": keep_best} | (
        {} if num_envs is None else {"num_envs": num_envs}
    )
    Options(**options).settle({}, 0)  # A bad option is refused once, here.
    folder = None if out is None else Path(out).expanduser()
    return train_and_compare(chosen, env, seeds, options, jobs=jobs, out=folder, ray=ray, progress=progress)


def train_and_compare(
    chosen: list[Variant],
    env: EnvLike,
    seeds: list[int],
    options: dict[str, Any],
    *,
    jobs: int,
    out: Path | None = None,
    ray: str | None = None,
    progress: bool | None = False,
) -> Comparison:
    """`options` are passed to `train` as they are."""
    manifest = {"env": env_name(env), "train": options}
    portable = portable_env(env)
    groups = [Group(variant.label, Task(variant.make, variant.settings, portable, options)) for variant in chosen]
    finished = run_all(groups, seeds, manifest, jobs=jobs, out=out, ray=ray, progress=progress)
    comparison = from_results(manifest | {"runs": finished.runs}, finished.results)
    comparison.new_runs, comparison.reuse = finished.new_runs, finished.reuse
    return comparison


def _seed_list(seeds: Any, variant_count: int) -> list[int]:
    many = isinstance(seeds, Iterable) and not isinstance(seeds, str)
    listed = (
        [require_count("a seed", seed, least=0) for seed in seeds] if many else range(require_count("seeds", seeds))
    )
    if len(listed) * variant_count > MAX_RUNS:
        raise RlcourseError(f"That is more than {MAX_RUNS:,} runs. `seeds` is how many, or a list of them.")
    if not listed or len(set(listed)) < len(listed):
        raise RlcourseError("Give at least one seed, and none twice: a repeated run would count as new evidence.")
    return list(listed)
