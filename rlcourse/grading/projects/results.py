"""What an evaluation's folder remembers, so that a later run repeats nothing and forgets no one."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from rlcourse.errors import RlcourseError
from rlcourse.grading.classroom.records import file_stem
from rlcourse.storage.files import write_file
from rlcourse.storage.spreadsheets import number, read_table
from rlcourse.storage.text import read_versioned_json

EVALUATION_FORMAT = 2
RECORD = "evaluation.json"
COLUMNS = ["student", "name", "mean_return", "low", "high", "episodes", "agent", "file", "flags"]
_REMEDY = "Put back a copy of it, or evaluate the class into another --out."


@dataclass
class Result:
    student: str
    name: str = ""
    file: str = ""
    kind: str = ""
    mean: float | None = None
    low: float | None = None
    high: float | None = None
    remarks: list[str] = field(default_factory=list)
    has_clip: bool = False
    handed: str = ""  # A digest of the student's files.
    played: str = ""  # A digest of the agent and the code that were run, if running them again would tell no more.
    seconds: float | None = None  # The time limit, if it was stopped there.
    replaced: list[str] = field(default_factory=list)  # The `handed` of each earlier submission.

    @property
    def clip(self) -> str:
        return f"clips/{file_stem(self.student)}.gif"


@dataclass
class Evaluation:
    env: str
    seed: int
    episodes: int | None  # Format 1 gives it only beside a score.
    env_digest: str = ""
    results: dict[str, Result] = field(default_factory=dict)

    def save(self, out: Path) -> None:
        data = {"format": EVALUATION_FORMAT, **asdict(self), "results": list(map(asdict, self.results.values()))}
        write_file(out / RECORD, json.dumps(data, indent=1))


def read_evaluation(out: Path) -> Evaluation | None:
    path = out / RECORD
    if not path.exists():
        return None
    data = read_versioned_json(path, EVALUATION_FORMAT, _REMEDY)
    try:
        if data.keys() == {"env", "seed"}:
            return _from_format_1(out, str(data["env"]), int(data["seed"]))
        results = {result.student: result for result in map(_result, data["results"])}
        return Evaluation(str(data["env"]), int(data["seed"]), int(data["episodes"]), data["env_digest"], results)
    except RlcourseError:
        raise
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise RlcourseError(f"{path} is damaged. {_REMEDY}") from error


def _result(data: dict[str, Any]) -> Result:
    result = Result(**data)
    texts = [result.student, result.name, result.file, result.kind, *result.remarks, *result.replaced]
    if not all(isinstance(text, str) for text in texts):
        raise TypeError(data)
    if result.mean is not None:
        result.mean, result.low, result.high = (float(data[name]) for name in ("mean", "low", "high"))
    return result


def _from_format_1(out: Path, env: str, seed: int) -> Evaluation:
    """It kept the results in the table alone."""
    evaluation, path = Evaluation(env, seed, None), out / "evaluation.csv"
    if not path.exists():
        return evaluation
    table = read_table(path, lambda header: set(COLUMNS) <= set(header), f"the table that was written there. {_REMEDY}")
    for line, cells in table.rows:
        row = dict(zip(table.header, cells))
        result = Result(row["student"], row["name"], row["file"], row["agent"])
        result.has_clip = (out / result.clip).exists()
        result.remarks = [row["flags"]] if row["flags"] else []
        if row["mean_return"]:
            result.mean, result.low, result.high, episodes = (number(row[column]) for column in COLUMNS[2:6])
            if episodes is None or None in (result.mean, result.low, result.high):
                raise RlcourseError(f"{path}, line {line}: a score is not a number. {_REMEDY}")
            evaluation.episodes = int(episodes)
        evaluation.results[result.student] = result
    return evaluation
