"""Brightspace. Each upload is a folder or a file called `userId-assignmentId - Name - date`.

A column is headed `Title Points Grade <Numeric MaxPoints:10>`. The gradebook does not have the download's ids.
"""

import calendar
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from rlcourse.errors import RlcourseError
from rlcourse.grading.people import Person
from rlcourse.grading.platforms.platform import Column, Gradebook, Member, Owner, Platform
from rlcourse.grading.submissions.unpacking import Entry

_NAME = re.compile(
    r"(?P<upload>(?P<id>\d+)-(?P<assignment>\d+) - (?P<name>.+?) ?- "
    r"(?P<day>[^-]*?\b20\d\d\b(?:[-_./ ]\d\d[-_./ ]\d\d(?= ))?|\d\d?-\d\d?-20\d\d)[^-\d]*"
    r"(?P<hour>\d\d?)[^-\d]?(?P<minute>\d\d)\s*(?P<half>[^-\d]*?))(?: ?- (?P<file>.+))?"
)
_DAYS = ("%b %d %Y", "%B %d %Y", "%d %b %Y", "%d %B %Y", "%Y %m %d")
_COLUMN = re.compile(r"(?P<title>.*\S) Points Grade(?: <(?P<kind>\w+)(?:.*?MaxPoints:(?P<most>[\d.,]+))?.*>)?", re.I)
_END = "end-of-line indicator"


class Brightspace(Platform):
    name, ids_are_logins = "brightspace", True

    def owners(self, entries: Sequence[Entry], known: Collection[str]) -> dict[Entry, Owner]:
        named = {entry: match for entry in entries if (match := _NAME.fullmatch(entry.parts[0]))}
        uploads: dict[str, dict[str, float | None]] = defaultdict(dict)
        for match in named.values():
            uploads[match["id"]][match["upload"]] = _when(match)
        found = {}
        for entry, match in named.items():
            times, upload, is_flat = uploads[match["id"]], match["upload"], len(entry.parts) == 1
            is_unsure = len(times) > 1 and None in times.values()
            found[entry] = Owner(
                match["id"],
                match["name"],
                (match["file"] or "") if is_flat else entry.parts[-1],
                entry.modified if is_unsure else times[upload] or 0,
                assignment=match["assignment"],
                feedback_name=f"{upload} - feedback.html" if is_flat else f"{entry.parts[0]}/feedback.html",
                doubt="The dates of the uploads cannot be read. Check that the right one was graded."
                if is_unsure
                else "",
            )
        return found

    def is_older(self, file: str, other: str) -> bool:
        names = (_NAME.fullmatch(path.partition("/")[0]) for path in (file, other))
        first, second = (_when(name) if name else None for name in names)
        return bool(first and second and first < second)

    def is_header(self, row: list[str]) -> bool:
        return _END in map(str.lower, row) or any(map(_COLUMN.fullmatch, row)) and len(row) > 1

    def gradebook(self, path: Path, header: list[str], rows: list[list[str]]) -> Gradebook:
        names = [cell.lower() for cell in header]
        keys = [names.index(name) for name in ("username", "orgdefinedid") if name in names]
        columns = [_column(index, match) for index, cell in enumerate(header) if (match := _COLUMN.fullmatch(cell))]
        if not (keys and columns and _END in names):
            raise RlcourseError(
                f"{path} needs a Username or OrgDefinedId column, a Points Grade column and the End-of-Line Indicator. "
                "Export it from Brightspace again, with the points grade and the students' names."
            )
        called = [names.index(name) for name in ("last name", "first name") if name in names]
        aliases = [*keys, *(index for index, name in enumerate(names) if name == "email")]
        members = {}
        for index, row in enumerate(rows):
            ids = [row[i].removeprefix("#") for i in aliases]
            if row[names.index(_END)] != "#":
                raise RlcourseError(f"{path} has a row, {row[0]!r}, with no # at its end. Remove it, or export again.")
            if any(ids[: len(keys)]):
                members[index] = Member(next(filter(None, ids)), ", ".join(row[i] for i in called), ids)
        return Gradebook(self, path, header, rows, members, columns, [*sorted(keys), names.index(_END)])

    def rows_for(self, book: Gradebook, person: Person) -> list[int]:
        """Before the name, some schools put a login or a student number. A group's upload has the group's name there.

        A group has no row: whoever uploads last must not take its mark from the others.
        """
        before, _, name = person.name.rpartition(" - ")
        is_number = len(re.findall(r"\d", before)) >= 5
        if before and " " not in before and (rows := book.rows_called(before)):
            return rows
        return book.rows_called(name) if is_number or not before else []

    def lasting_id(self, person: Person) -> str:
        """Groups are numbered apart from users, so a group may have a user's id."""
        return f"{person.student} {person.name.rpartition(' - ')[0]}".strip()


def _column(index: int, heading: re.Match[str]) -> Column:
    trouble = (
        ""
        if (heading["kind"] or "numeric").lower() == "numeric"
        else "It is not a numeric grade item. Use one that is."
    )
    return Column(index, heading["title"], heading["most"] or "", trouble)


def _when(name: re.Match[str]) -> float | None:
    """Return nothing for a date in another language, or one like 01-10-2026, which can be read two ways."""
    day = " ".join(re.findall(r"[^\W_]+", name["day"])).replace("Sept ", "Sep ")
    hour, half = int(name["hour"]), name["half"].replace(".", "").replace(" ", "").lower()
    if half in ("am", "pm"):
        hour = hour % 12 + (12 if half == "pm" else 0)
    elif half:
        return None
    for form in _DAYS:
        with suppress(ValueError):
            return calendar.timegm(datetime.strptime(day, form).timetuple()) + 3600 * hour + 60 * int(name["minute"])
    return None
