"""From runs' results, in memory or in one or more sweep folders, to a comparison."""

from collections import Counter
from pathlib import Path

import numpy as np

from rlcourse.errors import RlcourseError
from rlcourse.experiments.comparison import Comparison
from rlcourse.experiments.setups import Setup
from rlcourse.experiments.suite import Suite
from rlcourse.experiments.sweep_folder import Json, read_manifest, read_result
from rlcourse.training.evaluation import TEST_EPISODES
from rlcourse.training.history import History


def from_results(manifest: Json, results: dict[str, Json]) -> dict[str, Comparison]:
    """Return a comparison for each env of a sweep."""
    parts = {
        name: Comparison({}, {}, "", name, setup=Setup(dict(env["env"]), dict(env["train"])))
        for name, env in manifest["envs"].items()
    }
    for run in manifest["runs"]:
        part, label, result = parts[run["env"]], run["label"], results.get(run["folder"], {})
        if "history" in result:
            part.histories.setdefault(label, []).append(History.from_json(result["history"]))
            part.scores.setdefault(label, []).append(float(np.mean(result["test_returns"])))
            part.seeds.setdefault(label, []).append(run["seed"])
            part.setup.add_run(label, manifest["agents"].get(label, {}), result)
        elif "error" in result:
            part.failures.append(f"{label}, seed {run['seed']}: {result['error']}")
        else:
            part.unfinished += 1
    for part in parts.values():
        part.score_meaning = _score_meaning(part)
    return parts


def as_report(parts: dict[str, Comparison]) -> Comparison | Suite:
    return Suite(parts) if len(parts) > 1 else next(iter(parts.values()))


def from_folders(folders: list[Path]) -> Comparison | Suite:
    """Sweeps on the same env are joined into one comparison. Different envs make a suite."""
    if len({folder.resolve() for folder in folders}) < len(folders):
        raise RlcourseError("A folder is given twice. Its runs would count twice as evidence.")
    by_env: dict[tuple[str, str], dict[Path, Comparison]] = {}
    for folder in folders:
        for name, part in _read(folder).items():
            # An env with no name is not known to be the same as any other.
            by_env.setdefault((name or str(folder), part.setup.env_text), {})[folder] = part
    names = Counter(name for name, _ in by_env)
    parts = {}
    for (name, _), found in by_env.items():
        part = _joined(name, found)
        part.title = name if names[name] == 1 else f"{name} ({next(iter(found))})"
        parts[part.title] = part
    return as_report(parts)


def _read(folder: Path) -> dict[str, Comparison]:
    if not (folder / "sweep.json").exists():
        raise RlcourseError(f"{folder} has no sweep.json. Give the folder that a sweep wrote to.")
    try:
        manifest = read_manifest(folder)
        parts = from_results(manifest, {run["folder"]: read_result(folder, run["folder"]) for run in manifest["runs"]})
    except RlcourseError:
        raise
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise RlcourseError(f"A file in {folder} is damaged ({error!r}). Run the sweep into a new folder.") from error
    if not any(part.scores for part in parts.values()):
        failures = [failure for part in parts.values() for failure in part.failures]
        raise RlcourseError(f"No run in {folder} has finished. {' '.join(failures[:1])}".strip())
    return parts


def _joined(env: str, found: dict[Path, Comparison]) -> Comparison:
    """A label that is in several folders may stand for different code, so each folder's runs stay a group."""
    first_folder, first = next(iter(found.items()))
    joined = Comparison({}, {}, "", setup=Setup(first.setup.env, first.setup.train))
    labels = Counter(label for part in found.values() for label in part.scores)
    for folder, part in found.items():
        for key in first.setup.train | part.setup.train:
            ours, theirs = first.setup.train.get(key), part.setup.train.get(key)
            if ours != theirs:
                raise RlcourseError(
                    f"On {env}, {first_folder} has {key}={ours} and {folder} has {key}={theirs}, so one report "
                    "would not be fair. Run them with the same options, or make a report for each."
                )
        for label in part.scores:
            name = label if labels[label] == 1 else f"{label} ({folder})"
            joined.histories[name], joined.scores[name] = part.histories[label], part.scores[label]
            joined.seeds[name], joined.setup.agents[name] = part.seeds[label], part.setup.agents[label]
        joined.failures += part.failures
        joined.unfinished += part.unfinished
        joined.setup.versions = list(dict.fromkeys(joined.setup.versions + part.setup.versions))
    joined.score_meaning = _score_meaning(joined)
    return joined


def _score_meaning(comparison: Comparison) -> str:
    # An agent of the user's own has no snapshot of its best weights.
    kept = {history.best_step is not None for group in comparison.histories.values() for history in group}
    weights = "best weights (an agent of your own, its final ones)"
    if len(kept) == 1:
        weights = "best weights" if kept.pop() else "final weights"
    return f"each run's mean return on {TEST_EPISODES} new episodes, greedy, with its {weights}"
