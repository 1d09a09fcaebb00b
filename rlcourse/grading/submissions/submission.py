"""One student's files, with any zip of theirs opened."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from rlcourse.errors import RlcourseError
from rlcourse.grading.platforms.canvas import without_repeat
from rlcourse.grading.submissions.unpacking import MAX_STUDENT_ZIP_BYTES, Entry, is_saved_agent, list_zip


class Handed(NamedTuple):
    name: str  # Within the download.
    path: Path | None  # None if it is not a notebook or a script, or cannot be read.
    order: float  # Larger is newer.
    module: str  # What a notebook would import it as, or "".
    is_work: bool
    original: str  # What the student called it.
    data: Path | None


@dataclass
class Submission:
    student: str  # The platform's id, else the folder's name, else the file's stem.
    name: str = ""
    platform: str = ""
    late: bool = False
    feedback_name: str = ""  # What the platform's bulk upload needs the feedback to be called.
    files: list[Handed] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def add(self, entry: Entry, original: str, order: float, scratch: Path) -> None:
        problem = entry.problem
        if entry.path and original.lower().endswith(".zip") and is_saved_agent(entry.path):
            entry = replace(entry, path=None, data=entry.path)
        elif entry.path and original.lower().endswith(".zip"):
            try:
                inner = list_zip(entry.path, scratch, limit=MAX_STUDENT_ZIP_BYTES, shown=entry.name)
            except RlcourseError as error:
                problem = str(error)
            else:
                for item in inner:
                    self.add(_inside(entry, item), item.parts[-1], order + item.modified / 1e10, scratch)
                return
        if problem:
            self.problems.append(problem)
        if entry.parts[-1] or problem:
            module = without_repeat(stem(original)) if original.endswith(".py") else ""
            path = None if problem else entry.path
            self.files.append(Handed(entry.name, path, order, module, bool(problem), original, entry.data))


def stem(name: str) -> str:
    return re.sub(r"(\.ipynb)?\.\w+$", "", name)


def is_mentioned(module: str, code: str) -> bool:
    """Does the code import this file of the student's, or run it?"""
    name = re.escape(module.rpartition("/")[2])
    return bool(re.search(rf"\b(import|from)\b[^#\n]*\b{name}\b|\b{name}\.py\b|%run\b.*\b{name}\b", code))


def _inside(archive: Entry, item: Entry) -> Entry:
    item = replace(item, parts=(*archive.parts, *item.parts))
    if item.parts[-1].lower().endswith(".zip") and not (item.path and is_saved_agent(item.path)):
        return replace(item, path=None, problem=f"{item.parts[-1]} is a zip inside a zip, which is not opened.")
    return item
