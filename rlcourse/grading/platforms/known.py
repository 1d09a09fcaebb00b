"""The platforms whose downloads and gradebooks are recognised."""

from pathlib import Path

from rlcourse.errors import RlcourseError
from rlcourse.grading.platforms.blackboard import Blackboard
from rlcourse.grading.platforms.brightspace import Brightspace
from rlcourse.grading.platforms.canvas import Canvas
from rlcourse.grading.platforms.moodle import Moodle
from rlcourse.grading.platforms.platform import Gradebook, Platform
from rlcourse.grading.platforms.teams import Teams
from rlcourse.storage.spreadsheets import read_table

# Those with the more particular names come first: a Blackboard name can have Canvas's shape too.
PLATFORMS: dict[str, Platform] = {p.name: p for p in (Blackboard(), Brightspace(), Teams(), Moodle(), Canvas())}
_BY_HEADER = [PLATFORMS[name] for name in ("blackboard", "brightspace", "canvas", "moodle")]
_EXPECTED = (
    "a gradebook from Canvas, Blackboard or Brightspace, or a Moodle assignment's grading worksheet. "
    "Export it again, and give that file unedited."
)


def read_gradebook(path: Path) -> Gradebook:
    table = read_table(path, lambda row: any(platform.is_header(row) for platform in _BY_HEADER), _EXPECTED)
    header, rows = table.header, []
    for line, row in table.rows:
        if any(row[len(header) :]):
            raise RlcourseError(f"{path}, line {line}, has more cells than the header. Export it again.")
        rows.append(row[: len(header)])
    book = next(platform for platform in _BY_HEADER if platform.is_header(header)).gradebook(path, header, rows)
    if not book.members:
        raise RlcourseError(f"{path} lists no students, or does not look like {_EXPECTED}")
    return book
