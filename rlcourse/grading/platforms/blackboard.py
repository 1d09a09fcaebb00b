"""Blackboard. A file is called Title_login_attempt_DATE_original, beside a receipt with .txt in place of _original.

A column is headed `Title [Total Pts: 10 Score] |id`.
"""

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from rlcourse.errors import RlcourseError
from rlcourse.grading.people import Person
from rlcourse.grading.platforms.platform import Column, Gradebook, Member, Owner, Platform
from rlcourse.grading.submissions.unpacking import Entry

_NAME = re.compile(r"(?P<who>.+?_.+?)_(?P<word>[^\W\d_]+)_(?P<date>\d{4}(?:-\d\d){5})(?:\.txt|_(?P<file>.+))")
_RECEIPT = re.compile(r"[^:\n]{1,20}: *(?P<name>.*) \((?P<login>[^()]+)\)")
_COLUMN = re.compile(
    r"(?P<title>.*\S) \[(?:Total Pts:(?P<english>.*)\](?: ?\|\d+)?|[^\[]*:(?P<other>.*)\] ?\|\d+)", re.I
)
_POINTS = re.compile(r"([\d.,]+)(?: Score)?", re.I)


class Blackboard(Platform):
    name, ids_are_logins = "blackboard", True
    no_mark = ("", "-", "--", "needs grading", "needs marking", "in progress")

    def owners(self, entries: Sequence[Entry], known: Collection[str]) -> dict[Entry, Owner]:
        named = {entry: match for entry in entries if (match := _NAME.fullmatch(entry.parts[0]))}
        # "attempt" is translated. Another word counts where a receipt has it too.
        words = {"attempt", *(match["word"] for match in named.values() if not match["file"])}
        named = {entry: match for entry, match in named.items() if match["word"] in words}
        receipts = {match["who"]: _receipt(entry) for entry, match in named.items() if not match["file"]}
        people = _people({match["who"] for match in named.values()}, receipts, known)
        found = {}
        for entry, match in named.items():
            person, file = people[match["who"]], match["file"] or "receipt"
            title = match["who"][: -len(person.student) - 1]
            when = int(match["date"].replace("-", ""))
            found[entry] = Owner(*person, entry.parts[-1] if entry.parts[1:] else file, when, assignment=title)
        return found

    def is_older(self, file: str, other: str) -> bool:
        first, second = (_NAME.fullmatch(path.partition("/")[0]) for path in (file, other))
        return bool(first and second and first["date"] < second["date"])

    def is_header(self, row: list[str]) -> bool:
        return len(row) > 1 and any(map(_COLUMN.fullmatch, row))

    def gradebook(self, path: Path, header: list[str], rows: list[list[str]]) -> Gradebook:
        headed = {index: match for index, cell in enumerate(header) if (match := _COLUMN.fullmatch(cell))}
        kept = [index for index, cell in enumerate(header) if cell and index < min(headed)]
        names = [cell.lower() for cell in header]
        # In any language, an export starts with the last name, the first name and the login.
        is_translated = len(kept) >= 3 and not any(match["english"] for match in headed.values())
        if not ("username" in names or is_translated):
            raise RlcourseError(f"{path} has no Username column. Download it from Blackboard again.")
        login = names.index("username") if "username" in names else 2
        called = [names.index(name) for name in ("last name", "first name") if name in names]
        called = [0, 1] if is_translated else called
        aliases = [login, *(index for index, name in enumerate(names) if name == "student id")]
        members = {
            index: Member(row[login], ", ".join(row[i] for i in called), [row[i] for i in aliases])
            for index, row in enumerate(rows)
            if row[login]
        }
        columns = [_column(index, match) for index, match in headed.items()]
        return Gradebook(self, path, header, rows, members, columns, sorted({*kept, login}))


def _column(index: int, heading: re.Match[str]) -> Column:
    if points := _POINTS.fullmatch((heading["english"] or heading["other"] or "").strip()):
        return Column(index, heading["title"], points[1])
    trouble = "Blackboard calculates it, or does not show it as a Score. Use a column whose primary display is Score."
    return Column(index, heading["title"], "", trouble)


def _receipt(entry: Entry) -> Person | None:
    """Its first line is like `Name: Ann Lee (alee)`."""
    if entry.data is None:
        return None
    with open(entry.data, encoding="utf-8-sig", errors="replace") as file:
        match = _RECEIPT.fullmatch(file.readline(500).strip())
    return Person(match["login"], match["name"]) if match else None


def _people(named: set[str], receipts: dict[str, Person | None], known: Collection[str]) -> dict[str, Person]:
    """Split each Title_login. Both can have underscores, so a receipt or a known login says where a title ends."""
    told = {who: person for who, person in receipts.items() if person and who.endswith(f"_{person.student}")}
    titles = {who.removesuffix(f"_{person.student}") for who, person in told.items()}
    if not titles:
        ends = {(who, cut.start()) for who in named for cut in re.finditer("_", who) if who[cut.end() :] in known}
        titles = {who[: min(end for other, end in ends if other == who)] for who, _ in ends}
    shared = os.path.commonprefix(sorted(named)).rpartition("_")[0]
    people = {}
    for who in named:
        fitting = [title for title in titles if who.startswith(f"{title}_")]
        title = max(fitting, key=len, default=shared or who.rpartition("_")[0])
        people[who] = told.get(who, Person(who[len(title) + 1 :]))
    return people
