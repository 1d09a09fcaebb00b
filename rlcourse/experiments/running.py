"""Getting a result for each of a list of runs: from the sweep's folder if it is up to date, or else by training."""

import os
import re
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import gymnasium as gym
from tqdm import tqdm

from rlcourse.core.environments.making import EnvLike, opened
from rlcourse.errors import RlcourseError, warn
from rlcourse.experiments import worker_pool as workers
from rlcourse.experiments.fingerprint import Fingerprint
from rlcourse.experiments.inputs import Inputs, named_files
from rlcourse.experiments.one_run import Task, run_here
from rlcourse.experiments.recording import Recorder
from rlcourse.experiments.sweep_folder import Json, SweepFolder
from rlcourse.training.progress_bar import in_notebook


class Group(NamedTuple):
    """The runs of one agent on one env."""

    env: str
    label: str
    task: Task


class Finished(NamedTuple):
    runs: list[Json]  # Each one's env, label, seed and folder.
    results: dict[str, Json]  # By folder.
    new_runs: int
    reuse: str  # What was reused, in words.


def run_all(
    groups: Sequence[Group],
    seeds: Sequence[int],
    manifest: Json,
    *,
    jobs: int,
    out: Path | None = None,
    ray: str | None = None,
    progress: bool | None = False,
) -> Finished:
    """`manifest` describes the sweep, and is stored in `out` with the list of runs."""
    folder = SweepFolder(out) if out else None
    here = jobs == 1 and not ray
    envs = {id(group.task.env): group.task.env for group in groups}
    makeups = {key: _makeup(env) for key, env in envs.items()}
    fingerprints = [_fingerprint(group.task, makeups[id(group.task.env)]) for group in groups]

    runs: list[Json] = []
    results: dict[str, Json] = {}
    todo: list[tuple[str, int, int]] = []  # Each run's folder, the number of its group, and its seed.
    named: list[Inputs] = []
    stems: set[str] = set()
    for number, (group, fingerprint) in enumerate(zip(groups, fingerprints)):
        stem = re.sub(r"[^\w.=-]+", "_", group.label)[:60] + f"-{fingerprint.digest[:10]}"
        if stem.casefold() in stems:  # Two labels may differ only in what a folder's name cannot hold.
            stem += f"_{number}"
        stems.add(stem.casefold())
        named.append(folder.as_now(named_files(fingerprint.texts, fingerprint.folders)) if folder else {})
        for seed in seeds:
            name, found = f"{stem}-seed{seed}", None
            if folder:
                name, found = folder.find(name)
            runs.append({"env": group.env, "label": group.label, "seed": seed, "folder": name})
            if found:
                results[name] = found
            else:
                todo.append((name, number, seed))

    outcomes: workers.Outcomes
    if here:
        recorder = _recorder_for(fingerprints)
        outcomes = enumerate(run_here(groups[number].task, seed, recorder) for _, number, seed in todo)
    else:
        sent = [workers.serialised(group.task, mark.own_modules) for group, mark in zip(groups, fingerprints)]
        work = [(sent[number], seed) for _, number, seed in todo]
        outcomes = workers.on_ray(work, ray) if ray else workers.on_joblib(work, jobs, new_workers=bool(folder))

    stream = sys.stdout if in_notebook() else sys.stderr  # A notebook paints stderr red.
    reuse = _reuse_in_words(runs, results, folder) if folder else ""
    if reuse and progress is not False:
        print(reuse, file=stream, flush=True)
    if folder:
        folder.write_manifest(manifest | {"runs": runs})
        if todo:
            folder.note_loaded_packages()
    shown = progress if progress is not None else in_notebook() or sys.stderr.isatty()
    with tqdm(total=len(runs), initial=len(results), unit="run", disable=not shown, file=stream) as bar:
        for index, result in outcomes:
            name, number, _ = todo[index]
            if folder:
                folder.keep(name, result, named[number], ran_here=here)
            results[name] = {key: value for key, value in result.items() if key != "agent.zip"}
            bar.update()
    _report_failures(runs, results)
    return Finished(runs, results, len(todo), reuse)


def _makeup(env: EnvLike) -> tuple[list[type], list[object]]:
    """Return the classes that the env turns out to be made of, and its registration and paths."""
    with opened(env) as made:
        classes, layer = [type(made)], made
        while isinstance(layer, gym.Wrapper):
            layer = layer.env
            classes.append(type(layer))
        paths = [value for value in vars(layer).values() if isinstance(value, str | Path) and os.path.isfile(value)]
        return classes, [layer.spec, *paths]


def _fingerprint(task: Task, makeup: tuple[list[type], list[object]]) -> Fingerprint:
    """The packages that the agent and the env come from may be the user's own, although they are installed."""
    classes, _ = makeup
    modules = [getattr(maker, "__module__", None) or "" for maker in (task.make, task.env, *classes)]
    packages = {module.partition(".")[0] for module in modules} - {"rlcourse", "gymnasium", *sys.stdlib_module_names}
    return Fingerprint((task, makeup), followed=packages)


def _recorder_for(fingerprints: list[Fingerprint]) -> Recorder:
    """Prepare for runs in this process, which has loaded things already."""
    for fingerprint in fingerprints:
        for clear in fingerprint.cache_clearers:
            clear()  # A cached function would not open its file again.
    if any(fingerprint.imports_by_name for fingerprint in fingerprints):
        return Recorder()  # Any module may be the one.
    return Recorder(known=frozenset(sys.modules))


def _reuse_in_words(runs: list[Json], reused: dict[str, Json], folder: SweepFolder) -> str:
    sentences = []
    counts = Counter(run["label"] for run in runs if run["folder"] in reused)
    if counts:
        listed = _first_few([f"{count} of {label}" for label, count in counts.items()])
        sentences.append(f"{counts.total()} of {len(runs)} runs are reused from {folder.path}: {listed}.")
    if folder.changed:
        sentences.append(f"Earlier runs are out of date after a change to {_first_few(sorted(folder.changed))}.")
    return " ".join(sentences)


def _first_few(names: list[str], most: int = 8) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def _report_failures(runs: list[Json], results: dict[str, Json]) -> None:
    failed = [run for run in runs if "error" in results[run["folder"]]]
    if not failed:
        return
    run = failed[0]
    first = f"{run['label']} on {run['env']}, seed {run['seed']}: {results[run['folder']]['error']}"
    if len(failed) == len(runs):
        raise RlcourseError(f"Every run failed. The first, {first}")
    warn(f"{len(failed)} of {len(runs)} runs failed. The first, {first}")
