"""Moodle. A folder or file is called Name_id_assignsubmission_file, and each assignment has its own worksheet."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from rlcourse.errors import RlcourseError
from rlcourse.grading.people import Person
from rlcourse.grading.platforms.platform import Column, Gradebook, Member, Owner, Platform
from rlcourse.grading.submissions.unpacking import Entry
from rlcourse.storage.spreadsheets import number

# A group's folder has the group's name and id. Those in no group share one with no id.
_NAME = re.compile(r"(?P<prefix>(?P<name>.*?)(?:_(?P<id>\d+))?_+assignsubmission_[a-z]+_?)(?P<file>.*)")
_PARTICIPANT = re.compile(r"([^\W\d]\D{2,})(\d+)")
# In some of Moodle's languages. For others, the file's shape has to tell.
_IDENTIFIER = {"identifier", "id", "identifiant", "identificador", "identificativo", "identificatie"}
_GROUP = {"group", "gruppe", "groupe", "grupo", "gruppo", "groep"}


class Moodle(Platform):
    name, ids_keep_case, has_one_assignment = "moodle", True, True
    takes_extra_credit = False  # It skips such a row, and does not say so.

    def owners(self, entries: Sequence[Entry], known: Collection[str]) -> dict[Entry, Owner]:
        found = {}
        for entry in entries:
            if match := _NAME.fullmatch(entry.parts[0]):
                if len(entry.parts) == 1:
                    file, feedback = match["file"], f"{match['prefix'].rstrip('_')}_feedback.html"
                else:
                    file, feedback = entry.parts[-1], f"{entry.parts[0]}/feedback.html"
                student = match["id"] or match["name"]
                found[entry] = Owner(student, match["name"], file, entry.modified, feedback_name=feedback)
        return found

    def is_header(self, row: list[str]) -> bool:
        names = [cell.lower() for cell in row if cell]
        return len(names) >= 7 or (len(names) >= 3 and names[0] in _IDENTIFIER) or "identifier" in names

    def gradebook(self, path: Path, header: list[str], rows: list[list[str]]) -> Gradebook:
        names = [cell.lower() for cell in header]
        if "scale" in names:
            raise RlcourseError(f"{path} is for an assignment graded on a scale. Set its grade type to points.")
        id_column = names.index("identifier") if "identifier" in names else 0
        called = names.index("full name") if "full name" in names else id_column + 1
        found = {index: _PARTICIPANT.fullmatch(row[id_column]) for index, row in enumerate(rows)}
        participants = {index: match for index, match in found.items() if match}
        students = [rows[index] for index in participants]
        grade, maximum = _grade_and_maximum(names, students)
        if grade is None or len({match[1] for match in participants.values()}) != 1:
            return Gradebook(self, path, header, rows, {}, [], [])
        aliases = [i for i in range(grade) if i != id_column and names[i] not in ("status", "marker", *_GROUP)]
        members = {
            index: Member(match[2], rows[index][called], [rows[index][i] for i in aliases])
            for index, match in participants.items()
        }
        column = Column(grade, header[grade], "" if maximum is None else students[0][maximum])
        kept = [i for i, name in enumerate(names) if name and name not in ("online text", "feedback comments")]
        return Gradebook(self, path, header, rows, members, [column], kept)

    def rows_for(self, book: Gradebook, person: Person) -> list[int]:
        """Another assignment's worksheet has other numbers, so the name has to agree too."""
        if book.platform.name != self.name:
            return []
        return [row for row in book.rows_with_id(person.student) if _is_named(book, row, person.name)]

    def group_rows(self, book: Gradebook, person: Person) -> list[int]:
        """In a team assignment, a folder has a group's name, and an id that is no participant's."""
        if book.platform.name != self.name or self.rows_for(book, person):
            return []
        headed = [index for index, heading in enumerate(book.header) if heading.lower() in _GROUP]
        columns, group = headed or range(2, book.columns[0].position), _letters(person.name)
        return [row for row in book.members if group and group in [_letters(book.rows[row][i]) for i in columns]]

    def person(self, book: Gradebook, row: int) -> Person:
        """A student has a new number in each assignment, so it is the address that lasts, or else the name."""
        member, others = book.members[row], [other for index, other in book.members.items() if index != row]
        address = next((alias for alias in member.aliases if "@" in alias), "")
        if address and not any(address in other.aliases for other in others):
            return Person(address.lower(), member.name)
        has_namesake = any(other.name == member.name for other in others)
        return Person(f"{member.name} {member.id}" if has_namesake else member.name, member.name)

    def awaits_mark(self, book: Gradebook, row: int, column: Column) -> bool:
        before = book.rows[row][: column.position]
        return any(cell.startswith("Submitted for grading") for cell in before)

    def lasting_id(self, person: Person) -> str:
        return person.name or person.student


def _grade_and_maximum(names: list[str], students: list[list[str]]) -> tuple[int | None, int | None]:
    if "grade" in names:
        maximum = names.index("maximum grade") if "maximum grade" in names else None
        return (names.index("grade") if "identifier" in names else None), maximum
    # In any language, the maximum follows the grade, has one number all the way down, and has more columns after it.
    for index in reversed(range(4, len(names) - 1)):
        values = {row[index] for row in students}
        if len(values) == 1 and number(values.pop()):
            return index - 1, index
    return None, None


def _is_named(book: Gradebook, row: int, name: str) -> bool:
    """Is the folder named after this row's person or, where marking is blind, after "Participant"?"""
    person, identifier = book.members[row].name, re.sub(r"\d+$", "", book.rows[row][0])
    if name.endswith(f"-{person}"):  # Older versions put the group's name first.
        return True
    if any(_letters(member.name) == _letters(name) for member in book.members.values()):
        return _letters(person) == _letters(name)  # Wei Li is not Li Wei, if the class has both.
    return sorted(_letters(name)) in (sorted(_letters(person)), sorted(_letters(identifier)))


def _letters(text: str) -> str:
    """Moodle takes some punctuation out of a folder's name."""
    return re.sub(r"[\W_]", "", text.casefold())
