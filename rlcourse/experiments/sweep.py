"""`sweep`: agents x settings x seeds, each run once."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from rlcourse.core.environments.making import EnvLike
from rlcourse.core.machine import default_jobs
from rlcourse.errors import RlcourseError, require_count
from rlcourse.experiments.comparison import Comparison
from rlcourse.experiments.gathering import as_report, from_results
from rlcourse.experiments.one_run import Task
from rlcourse.experiments.running import Group, run_all
from rlcourse.experiments.setups import describe_agent, describe_env
from rlcourse.experiments.suite import Suite
from rlcourse.experiments.variants import Variant, portable_env, variants
from rlcourse.storage.files import PathLike
from rlcourse.training.options import Options

MAX_RUNS = 100_000


class Arena(NamedTuple):
    """One env of a sweep, and the keywords that `train` is given there."""

    name: str
    env: EnvLike
    options: dict[str, Any]


def sweep(
    agents: Any,
    env: EnvLike | Sequence[EnvLike] | Mapping[str, EnvLike],
    *,
    steps: int | Mapping[str, int],
    seeds: int | Iterable[int] = 10,
    grid: Mapping[str, Any] | None = None,
    eval_every: int | None = None,
    eval_episodes: int = 10,
    max_steps: int | None = None,
    target_return: float | Mapping[str, float] | None = None,
    keep_best: bool = True,
    num_envs: int | None = None,
    out: PathLike | None = None,
    jobs: int | None = None,
    ray: str | None = None,
    progress: bool | None = None,
) -> Comparison | Suite:
    """Train each agent on each seed for `steps` steps, test it on new episodes, and compare them.

    agents: a list, or a dict by label. Each is a name ("dqn"), a class, a function `make(env, seed=seed)`, or
        a dict of settings with the agent under "agent" and, if it has one, its own "grid".
    env: one, or several in a list or a dict by name. Several give a `Suite`, with a `Comparison` for each.
    steps: for each run. It and `target_return` may be a dict, with a value for each env's name.
    seeds: how many, counting from 0, or which.
    grid: settings to try in every combination, for every agent: {"gamma": [0.9, 0.99]}.
    eval_every: default, a tenth of `steps`. It and the next five are as in `train`.
    out: a folder. Runs that it already holds are reused, unless their settings, code or data have changed.
    jobs: processes. Default, one for each core; 1 runs here, where a debugger works.
    ray: the address of a Ray cluster to run on instead.
    """
    chosen, envs = variants(agents, grid), named_envs(env)
    seeds = _seed_list(seeds, len(chosen) * len(envs))
    jobs = default_jobs() if jobs is None else require_count("jobs", jobs)
    options: dict[str, Any] = {"steps": steps, "eval_every": eval_every, "eval_episodes": eval_episodes}
    options |= {"max_steps": max_steps, "target_return": target_return, "keep_best": keep_best}
    if num_envs is not None:
        options["num_envs"] = num_envs
    arenas = [Arena(name, envs[name], _options_for(name, list(envs), options)) for name in envs]
    folder = None if out is None else Path(out).expanduser()
    return train_and_compare(chosen, arenas, seeds, jobs=jobs, out=folder, ray=ray, progress=progress)


def train_and_compare(
    chosen: list[Variant],
    arenas: list[Arena],
    seeds: list[int],
    *,
    jobs: int,
    out: Path | None = None,
    ray: str | None = None,
    progress: bool | None = False,
) -> Comparison | Suite:
    manifest: dict[str, Any] = {"envs": {}, "agents": {variant.label: describe_agent(variant) for variant in chosen}}
    groups = []
    for name, env, options in arenas:
        portable = portable_env(env)
        manifest["envs"][name] = {"env": describe_env(portable), "train": options}
        groups += [Group(name, label, Task(make, settings, portable, options)) for label, make, settings in chosen]
    finished = run_all(groups, seeds, manifest, jobs=jobs, out=out, ray=ray, progress=progress)
    report = as_report(from_results(manifest | {"runs": finished.runs}, finished.results))
    report.new_runs, report.reuse = finished.new_runs, finished.reuse
    return report


def named_envs(given: EnvLike | Sequence[EnvLike] | Mapping[str, EnvLike]) -> dict[str, EnvLike]:
    if isinstance(given, Mapping):
        names, envs = [str(name) for name in given], list(given.values())
    else:
        envs = list(given) if isinstance(given, list | tuple) else [given]  # type: ignore[list-item]
        names = [env if isinstance(env, str) else describe_env(env)["name"] for env in envs]
    if not envs:
        raise RlcourseError("A sweep needs at least one env.")
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise RlcourseError(f"Two envs are called {name}. If they differ, pass a dict from your own names to the envs.")
    return dict(zip(names, envs))


def _options_for(env: str, envs: list[str], given: dict[str, Any]) -> dict[str, Any]:
    """Return the keywords for `train` on one env. A bad one is refused here, and not once for each run."""
    options = {}
    for key, value in given.items():
        if isinstance(value, Mapping) and set(value) != set(envs):
            raise RlcourseError(f"{key} needs one value, or a value for each of: {', '.join(envs)}.")
        options[key] = value[env] if isinstance(value, Mapping) else value
    options["steps"] = require_count("steps", options["steps"])
    if options["eval_every"] is None:
        options["eval_every"] = max(1, options["steps"] // 10)
    checked = Options(**options)
    checked.settle({}, 0)
    return {key: None if value is None else getattr(checked, key) for key, value in options.items()}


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
