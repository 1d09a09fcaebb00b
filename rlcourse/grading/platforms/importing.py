"""Filling in one column of the instructor's own export, as a file to import."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from rlcourse.errors import RlcourseError
from rlcourse.grading.people import Person
from rlcourse.grading.platforms.columns import Written, is_ours
from rlcourse.grading.platforms.known import PLATFORMS, read_gradebook
from rlcourse.grading.platforms.platform import EXCUSED, Column, Gradebook, Platform
from rlcourse.storage.spreadsheets import number, write_csv

NO_ROW, SEVERAL_ROWS, NO_SUBMISSION = "not in the gradebook", "matches several students", "no submission"
MOVED = "matched to another student before"


class Claim(NamedTuple):
    """A student's result, on its way to a row."""

    person: Person
    platform: str = ""  # Whose download named them.
    status: str = ""
    score: float | None = None
    out_of: float = 0.0
    own_file: bool = True
    matched_to: str = ""  # The lasting id that its name once led to. The name must never lead to another.
    has_partners: bool = False  # Rows in adjustments.csv say who gets its marks.


class Unmatched(NamedTuple):
    student: str
    name: str
    why: str


@dataclass
class Import:
    path: Path
    unmatched: list[Unmatched]
    notes: list[str]
    written: Written


def claimed_rows(book: Gradebook, claims: Sequence[Claim]) -> tuple[dict[int, list[Claim]], list[Unmatched]]:
    """Return the claims to each row, and those that have no row."""
    claimed, unmatched = defaultdict(list), []
    for claim in claims:
        platform, person = PLATFORMS.get(claim.platform), claim.person
        group = platform.group_rows(book, person) if platform else []
        if platform:
            rows = group or platform.rows_for(book, person)
        elif book.platform.has_one_assignment and person.name and book.rows_with_id(person.student):
            rows = book.platform.rows_for(book, person)  # A partner's number, too, may be another's here.
        else:  # adjustments.csv names a student with no file as it names the rest: by the platform's id.
            rows = ([] if claim.own_file else book.rows_with_id(person.student)) or book.rows_called(person.student)
        if not rows or (len({book.members[row].id for row in rows}) > 1 and not group):
            unmatched.append(Unmatched(*person, SEVERAL_ROWS if rows else NO_ROW))
            continue
        if claim.matched_to and not _is_still_theirs(book, rows[0], claim):
            unmatched.append(Unmatched(*person, MOVED))
            continue
        for row in rows:
            claimed[row].append(claim)
    for row, found in claimed.items():
        # A row in adjustments.csv for one member comes before their group's file, and a notebook before a link.
        with_work = [claim for claim in found if claim.status != "no_notebook"]
        claimed[row] = [claim for claim in found if not claim.own_file] or with_work or found
    return dict(claimed), unmatched


def _is_still_theirs(book: Gradebook, row: int, claim: Claim) -> bool:
    member = book.members[row]
    ids = {book.platform.person(book, row).student, member.id, *member.aliases}
    if not claim.platform and claim.person.student in ids - {member.name}:  # The file is named after a login.
        return True
    return claim.matched_to.lstrip("0") in {known.lstrip("0") for known in ids}


def _rows_in_doubt(book: Gradebook, claims: Sequence[Claim], unmatched: list[Unmatched]) -> dict[int, list[str]]:
    """Return, for each row, the work that has its name and was given to no one."""
    held, found = {row.student for row in unmatched if row.why in (SEVERAL_ROWS, MOVED)}, defaultdict(list)
    for claim in claims:
        if claim.person.student in held:
            for row in PLATFORMS.get(claim.platform, Platform()).rows_for(book, claim.person):
                found[row].append(claim.person.student)
    return found


def write_import(out: Path, book: Gradebook, column: Column, claims: Sequence[Claim], written: Written) -> Import:
    """Write the import and unmatched.csv. `written` is what the folder has exported before."""
    claimed, unmatched = claimed_rows(book, claims)
    given_away = {claim.person.student for claim in claims if claim.has_partners}
    unmatched = [row for row in unmatched if row.student not in given_away]
    in_doubt = _rows_in_doubt(book, claims, unmatched)
    heading, points = book.header[column.position], number(column.possible)
    rows, ours = [list(row) for row in book.rows], dict(written.get(heading, {}))
    decimal = "," if "," in column.possible else "."
    scaled, capped = False, []
    for index, member in book.members.items():
        found, row = claimed.get(index, []), rows[index]
        if len(found) == 1 and found[0].status == "excused" and book.platform.excusal:
            row[column.position] = book.platform.excusal
        elif row[column.position].lower() in EXCUSED:
            unmatched.append(Unmatched(member.id, member.name, "excused"))
        elif len(found) == 1 and found[0].score is not None:
            scale = points / found[0].out_of if points and found[0].out_of else 1
            mark, scaled = round(found[0].score * scale, 2), scaled or scale != 1
            if points and mark > points and not book.platform.takes_extra_credit:
                capped.append(f"{member.name} ({mark:g})")
                mark = points
            row[column.position] = f"{mark:.10g}".replace(".", decimal)
            ours[member.id] = sorted({*ours.get(member.id, []), mark})
        elif found or not member.is_test:
            unmatched.append(Unmatched(member.id, member.name, _why_no_mark(found, in_doubt.get(index, []))))
            if found and is_ours(book, column, index, written):  # Our old mark must not go out again.
                row[column.position] = ""

    path, kept = out / f"{book.platform.name}_import.csv", _in_order(book, column)
    write_csv(path, [[row[i] for i in kept] for row in [book.header, *rows]])
    write_csv(out / "unmatched.csv", [Unmatched._fields, *unmatched])
    notes = [f"{path.name} fills the column {heading}."]
    if not points:
        notes.append("The gradebook gives no maximum for the assignment, so the scores are not scaled.")
    elif scaled:
        notes.append(f"The assignment is out of {points:g}, so the import's scores are scaled to that.")
    if capped:
        notes.append(
            f"{book.platform.name.title()} takes no mark above {points:g}, so the import has that for: "
            f"{', '.join(capped)}."
        )
    return Import(path, unmatched, notes, {**written, heading: ours})


def earlier_imports(out: Path) -> Written:
    """Return what a folder exported before it kept a record of that: the marks in the imports that it still has."""
    written: Written = {}
    for path in sorted(out.glob("*_import*.csv")):
        with suppress(RlcourseError):
            book = read_gradebook(path)
            marks = written.setdefault(book.header[book.columns[0].position], {})
            for row, member in book.members.items():
                mark = number(book.rows[row][book.columns[0].position])
                marks.setdefault(member.id, []).extend([] if mark is None else [mark])
    return written


def _in_order(book: Gradebook, column: Column) -> list[int]:
    """The import keeps the export's order, since Brightspace needs its last column to stay last."""
    return sorted({*book.kept, column.position})


def _why_no_mark(claims: list[Claim], in_doubt: list[str]) -> str:
    if in_doubt and not claims:
        return f"may have handed in {' or '.join(in_doubt)}"
    if len(claims) > 1:
        return f"several submissions match: {', '.join(claim.person.student for claim in claims)}"
    return claims[0].status if claims else NO_SUBMISSION
