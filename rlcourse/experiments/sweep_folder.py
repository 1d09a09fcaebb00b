"""A sweep's folder: the list of its runs, each run's result, and which of those may be used again."""

import itertools
import json
import time
from pathlib import Path
from typing import Any

from rlcourse.experiments.inputs import UNKNOWN, Inputs, Snapshot, edited_since, installed_packages, package_files
from rlcourse.experiments.recording import without
from rlcourse.storage.files import write_file
from rlcourse.storage.text import read_versioned_json
from rlcourse.training.history import History

SWEEP_FORMAT = 2  # Format 1 did not record a run's inputs. It opens, but its runs are never reused.
Json = dict[str, Any]
_in_memory: Inputs = {}  # Packages as this process first saw them. It runs that code, whatever is installed later.


class SweepFolder:
    """A folder that a sweep is writing to."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.changed: set[str] = set()  # The inputs that made finished runs out of date.
        self._now, self._started = Snapshot(), time.time()
        self._packages: Inputs = {}

    def find(self, name: str) -> tuple[str, Json | None]:
        """Return the folder for the run `name`, and its result if that is up to date. An older one keeps its folder."""
        changed: list[str] = []
        for number in itertools.count(1):
            folder = name if number == 1 else f"{name}-{number}"
            result = read_result(self.path, folder)
            if "history" not in result:
                break
            if isinstance(result.get("inputs"), dict):
                changed = self._now.changed(result["inputs"])
                if not changed:
                    return folder, result
        self.changed.update(changed)
        return folder, None

    def as_now(self, keys: list[str]) -> Inputs:
        return {key: self._now.hash(key) for key in keys}

    def write_manifest(self, manifest: Json) -> None:
        write_file(self.path / "sweep.json", json.dumps({"format": SWEEP_FORMAT, **manifest}, indent=1))

    def note_loaded_packages(self) -> None:
        for name in installed_packages():
            _in_memory.setdefault(name, self._package(name))

    def keep(self, name: str, result: Json, named: Inputs, *, ran_here: bool) -> None:
        """Store a result. `named` are the files that the run's code names, as they were before it began."""
        folder, result = self.path / "runs" / name, dict(result)
        if "agent.zip" in result:
            write_file(folder / "agent.zip", result.pop("agent.zip"))
        if "history" in result:
            History.from_json(result["history"]).to_csv(folder / "history.csv")
            result["inputs"] = without(named, set(result.pop("written"))) | result["inputs"]
            for package in result.pop("packages"):
                digest = self._package(package)
                result["inputs"][f"package:{package}"] = _in_memory.setdefault(package, digest) if ran_here else digest
        write_file(folder / "result.json", json.dumps({"format": SWEEP_FORMAT, **result}))  # Last: it means "done".

    def _package(self, name: str) -> str:
        if name not in self._packages:
            digest = self._now.hash(f"package:{name}")
            is_newer = any(edited_since(path, self._started) for _, path in package_files(name))
            self._packages[name] = UNKNOWN if is_newer else digest
        return self._packages[name]


def read_manifest(folder: Path) -> Json:
    manifest = read_versioned_json(folder / "sweep.json", SWEEP_FORMAT, "Run the sweep again; no run is repeated.")
    if "envs" in manifest:
        return manifest
    name = manifest["env"]  # Format 1 has one env, and does not describe the agents.
    runs = [run | {"env": name} for run in manifest["runs"]]
    return {"envs": {name: {"env": {"name": name}, "train": manifest["train"]}}, "agents": {}, "runs": runs}


def read_result(folder: Path, name: str) -> Json:
    path = folder / "runs" / Path(name).name / "result.json"
    if not path.exists():
        return {}
    return read_versioned_json(path, SWEEP_FORMAT, "Delete it, and the sweep repeats that run.")
