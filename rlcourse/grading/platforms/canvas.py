"""Canvas. A file is called name[_LATE]_userId_fileId_original, and a column is headed `Title (id)`."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from rlcourse.errors import RlcourseError
from rlcourse.grading.people import Person
from rlcourse.grading.platforms.platform import Column, Gradebook, Member, Owner, Platform
from rlcourse.grading.submissions.unpacking import Entry
from rlcourse.storage.spreadsheets import number

_ANONYMOUS = re.compile(r"(?P<late>LATE_)?anon_(?P<id>[^\W_]+)(?P<late2>_LATE)?_(?:(?P<order>\d+)_)?(?P<file>.+)")
_ENTRY = re.compile(r"(?P<name>[^.]*?)(?P<late>_LATE|_late)?_(?P<id>\d+)_(?P<file>(?:link|text)\.html)")
_TWO_IDS = re.compile(r"_(?=(?P<id>[1-9]\d*)_(?P<order>[1-9]\d*)_(?P<file>.+))")
_ASSIGNMENT = re.compile(r"(.*\S)\s*\((\d+)\)", re.S)
_NAMES = ("student", "lastname", "firstname")
_IDENTITY = {*_NAMES, "id", "sis user id", "sis login id", "integration id", "section", "root account"}
# Canvas's importer takes a heading with these words for a total of its own.
_DROPPED = re.compile(r"(Current|Final) (Score|Points|Grade)|Override (Score|Grade|Status)")

TEST_STUDENT = ("Student, Test", "Test Student", "studenttest")  # As gradebooks and files name it.
ANONYMOUS_NOTE = (
    "No import was made: the assignment is anonymous, so the files name no one, and Canvas refuses imported "
    "marks until they are posted. Finish marking here, post the grades in Canvas, download the submissions "
    "and the gradebook again, and grade those into this folder. Each student then takes over their marks."
)
GROUPS_NOTE = (
    "Some files seem to be named after groups: {files}. "
    "Canvas names one member in each, and the import marks that member. "
    "Canvas then gives the mark to the others, unless the assignment grades each student individually. "
    "If it does, copy the mark to their rows."
)


class Canvas(Platform):
    name, excusal, ids_keep_case = "canvas", "EX", True

    def owners(self, entries: Sequence[Entry], known: Collection[str]) -> dict[Entry, Owner]:
        named = {e: owner for e in entries if len(e.parts) == 1 and (owner := named_owner(e.parts[0], known))}
        anonymous = {e: owner for e in entries if (owner := anonymous_owner(e.parts[0]))}
        named = {entry: owner for entry, owner in named.items() if entry not in anonymous}
        return anonymous | named if _agree(named.values()) else anonymous

    def is_header(self, row: list[str]) -> bool:
        names = [cell.lower() for cell in row]
        return "id" in names and (any(map(_ASSIGNMENT.fullmatch, names)) or names[0] in _NAMES and "section" in names)

    def gradebook(self, path: Path, header: list[str], rows: list[list[str]]) -> Gradebook:
        names = [cell.lower() for cell in header]
        titles = {index: match[1] for index, cell in enumerate(header) if (match := _ASSIGNMENT.fullmatch(cell))}
        if not titles:
            raise RlcourseError(f"{path} has no assignment column. Publish the assignment in Canvas, and export again.")
        id_column = names.index("id")
        for row in rows:
            row[id_column] = re.sub(r"\.0+$", "", row[id_column])
            if row[id_column] and not row[id_column].isdigit():
                raise RlcourseError(f"{path} has the ID {row[id_column]!r}. Export it again, and do not edit it.")
        kept = [i for i, name in enumerate(names) if name in _IDENTITY or (name and i < min(*titles, 5))]
        called = [i for i in kept if names[i] in _NAMES] or kept[:1]
        aliases = [i for i in kept if i not in called and names[i] not in ("section", "root account")]
        members = {
            index: Member(row[id_column], ", ".join(row[i] for i in called), [row[i] for i in aliases])
            for index, row in enumerate(rows)
            if row[id_column]
        }
        for member in members.values():  # "Lee, Kim" as it stands is one person, though "Kim, Lee" has its words.
            member.aliases.append(member.name)
        for index, member in members.items():
            has_number = "sis user id" in names and rows[index][names.index("sis user id")]
            members[index] = member._replace(is_test=member.name in TEST_STUDENT and not has_number)
        columns = []
        for index, title in titles.items():
            # The "Points Possible" row, in whatever language: no ID, and a number.
            possible = next((row[index] for row in rows if not row[id_column] and number(row[index]) is not None), "")
            columns.append(Column(index, title, possible, _trouble(title)))
        return Gradebook(self, path, header, rows, members, columns, kept)

    def rows_for(self, book: Gradebook, person: Person) -> list[int]:
        return book.rows_with_id(person.student) if book.platform.name == self.name else []


def anonymous_owner(text: str) -> Owner | None:
    if not (match := _ANONYMOUS.fullmatch(text)):
        return None
    return Owner(match["id"], "", match["file"], int(match["order"] or 0), bool(match["late"] or match["late2"]))


def named_owner(text: str, known: Collection[str] = ()) -> Owner | None:
    """A group's name can end in digits and a file's can start with them, as in team_1_101_9001_30_sums.ipynb."""
    if match := _ENTRY.fullmatch(text):
        return Owner(match["id"], match["name"], match["file"], late=bool(match["late"]))
    readings = []
    for match in _TWO_IDS.finditer(text):
        before = text[: match.start()]
        name = re.sub(r"_(LATE|late)$", "", before)
        if "." not in name and (match["id"] in known or not re.fullmatch(r"[\d_]+", name)):
            owner = Owner(match["id"], name, match["file"], int(match["order"]), late=name != before)
            readings.append(((owner.late, owner.student in known, min(int(owner.student), owner.order) >= 100), owner))
    if not readings:
        return None
    best, *rivals = (owner for rank, owner in readings if rank == max(rank for rank, _ in readings))
    if rivals and not best.name.isalpha() and best.name:  # A person's name has only letters.
        return best._replace(doubt=f"{text} was taken for user {best.student}, but may be {rivals[0].student}'s.")
    return best


def feedback_name(text: str, student: str) -> str:
    """Canvas takes the first two numbers in an uploaded name for the ids, so a group's name must lose its own."""
    owner = named_owner(text, [student])
    if anonymous_owner(text) or owner is None:
        return text
    return "_".join([*(part for part in owner.name.split("_") if not part.isdigit()), text[len(owner.name) + 1 :]])


def without_repeat(stem: str) -> str:
    """Canvas numbers a file that is handed in again, from helpers-1.py to helpers-7.py, and then adds a UUID."""
    return re.sub(r"-(\d+|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})$", "", stem)


def _agree(owners: Collection[Owner]) -> bool:
    """ann_2026_10_hw and bob_2026_10_hw have Canvas's shape, and must not become one student, 2026."""
    names, students = defaultdict(set), defaultdict(set)
    for owner in owners:
        names[owner.student].add(owner.name)
        students[owner.name, owner.order or owner.student].add(owner.student)
    return all(len(group) == 1 for group in [*names.values(), *students.values()])


def _trouble(title: str) -> str:
    if words := _DROPPED.search(title):
        return f"Canvas's import ignores a heading with {words[0]!r} in it. Rename the assignment, and export again."
    return ""
