"""A grading folder's own state: its lock, its course, and who has left it."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from rlcourse.errors import RlcourseError
from rlcourse.grading.classroom.records import GRADING_FORMAT, Record, file_stem, record_path, save_record
from rlcourse.grading.platforms.canvas import anonymous_owner
from rlcourse.grading.platforms.columns import Written
from rlcourse.grading.platforms.importing import earlier_imports
from rlcourse.grading.submissions.submission import Submission
from rlcourse.storage.files import write_file
from rlcourse.storage.locks import DRAFT, exclusively
from rlcourse.storage.text import read_versioned_json

Marks = dict[str, dict[str, float | None]]  # By student, and then by exercise.
_REMEDY = "Delete it, and grade again."


@dataclass
class State:
    """grading.json."""

    lesson: str = ""
    seed: int | None = None
    course: str | None = None
    former: dict[str, str] = field(default_factory=dict)  # The present id for each one that a student once had.
    written: Written = field(default_factory=dict)
    matched: dict[str, list[str]] = field(default_factory=dict)  # Whose each file is, once its name has been matched.
    # The rest is from the latest run that finished.
    version: str = ""
    title: str = ""
    marks: Marks = field(default_factory=dict)
    points: dict[str, float] | None = None  # For each exercise and question. Formats 1 and 2 lack it.
    max_score: float | None = None
    waiting: dict[str, int] = field(default_factory=dict)  # How many answers to each question have no mark.
    inputs: str | None = None  # A digest of the marks that people gave.
    grades_digest: str = ""
    people: dict[str, list[list[str]]] = field(default_factory=dict)  # Whom the gradebook says each student is.
    same_as: dict[str, list[str]] = field(default_factory=dict)  # Whom a Brightspace id is, where a row says so.
    excused: list[list[str]] = field(default_factory=list)  # By the gradebook itself.
    roster: list[list[str]] = field(default_factory=list)  # Everyone in the gradebook.
    awaited: list[list[str]] = field(default_factory=list)  # It shows work of theirs that the folder lacks.

    def save(self, out: Path) -> None:
        write_file(out / "grading.json", json.dumps({"format": GRADING_FORMAT, **asdict(self)}))


def read_state(out: Path) -> State:
    path = out / "grading.json"
    if not path.exists():
        return State()
    data = read_versioned_json(path, GRADING_FORMAT, _REMEDY)
    if "written" not in data:  # Formats 1 and 2.
        data |= {"former": data.pop("anonymous", {}), "written": earlier_imports(out)}
    if "matched" not in data:
        data["matched"] = {student: who[0] for student, who in data.get("people", {}).items() if len(who) == 1}
    try:
        return State(**data)
    except TypeError as error:
        raise RlcourseError(f"{path} is damaged. {_REMEDY}") from error


@contextmanager
def locked(out: Path) -> Iterator[None]:
    """Hold the folder's lock, and remove the drafts that a killed holder left."""
    with exclusively(out, "grading"):
        for draft in out.rglob(DRAFT):
            if draft.parent != out / "marks":  # A desk may be writing there now.
                draft.unlink(missing_ok=True)
        yield


def remembered_course(out: Path) -> Path | None:
    course = read_state(out).course
    if course and not Path(course).is_dir():
        raise RlcourseError(f"{out} was graded with --course {course}, which is not there now. Give --course again.")
    return Path(course) if course else None


def hand_over(out: Path, absent: list[Record], found: list[Submission], state: State) -> None:
    """Give a record to the student whom a download now names as its file's owner, and note the pair in `state`.

    That happens when Canvas's anonymity ends, and to folders from before a platform's names were recognised.
    """
    for record in sorted(absent, key=lambda record: record.choice.notebook is None):
        student = next((submission.student for submission in found if _is_theirs(record, submission)), None)
        if student is None:
            continue
        state.former[record.student] = student
        marks = state.marks.pop(record.student, None)
        if not record_path(out, student).exists():
            state.marks |= {student: marks} if marks else {}
            save_record(out, replace(record, student=student))
        state.save(out)
        record_path(out, record.student).unlink()


def _is_theirs(record: Record, submission: Submission) -> bool:
    if submission.platform == "canvas":  # A file has one id in the anonymous download and in the named one.
        anonymous = anonymous_owner(record.choice.file)
        ids = {int(handed.order) for handed in submission.files if not anonymous_owner(handed.name)}
        return bool(anonymous and anonymous.order and anonymous.order in ids)
    is_misread = record.platform in ("", "canvas") and submission.platform not in ("", "moodle")
    return is_misread and any(f"/{record.choice.file}".endswith(f"/{handed.name}") for handed in submission.files)


def remove_stale_files(out: Path, students: Collection[str], questions: Collection[str]) -> None:
    stems = set(map(file_stem, students))
    by_student = dict.fromkeys(["feedback/*.html", "answers/*.py", "oral/*.html", "desk/students/*.json"], stems)
    for pattern, kept in {**by_student, "questions/*.html": questions}.items():
        for path in out.glob(pattern):
            if path.stem not in kept:
                path.unlink()
