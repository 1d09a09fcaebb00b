"""What each platform's file provides: whose a downloaded file is, and what a gradebook's rows and columns are."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from rlcourse.grading.people import Person, name_words, person_key
from rlcourse.grading.submissions.unpacking import Entry
from rlcourse.storage.spreadsheets import number

EXCUSED = ("ex", "exempt")


class Owner(NamedTuple):
    """What a platform's name for a file says."""

    student: str
    name: str  # The student's, or their group's.
    file: str  # What the student called it.
    order: float = 0  # Larger is newer.
    late: bool = False
    assignment: str = ""  # A download may hold several.
    feedback_name: str = ""  # What a bulk upload needs the feedback to be called.
    doubt: str = ""


class Member(NamedTuple):
    """A student's row in a gradebook."""

    id: str
    name: str
    aliases: list[str]  # Logins, numbers and addresses, which a file may be named after.
    is_test: bool = False  # The account with which an instructor sees the course as a student.


class Column(NamedTuple):
    position: int  # In the header.
    title: str
    possible: str  # The most points, as the file writes it: its decimal sign is the one to use.
    trouble: str = ""  # Why marks cannot be imported into it.


@dataclass
class Gradebook:
    platform: "Platform"
    path: Path
    header: list[str]
    rows: list[list[str]]
    members: dict[int, Member]  # By row.
    columns: list[Column]  # Those that hold marks.
    kept: list[int]  # What an import needs beside the marks.

    @property
    def ids(self) -> set[str]:
        return {name for member in self.members.values() for name in (member.id, *member.aliases) if name}

    def rows_with_id(self, student: str) -> list[int]:
        return [row for row, member in self.members.items() if member.id == student]

    def rows_called(self, text: str) -> list[int]:
        """Go by a login, a number or an address. Failing that, go by the name's words, in any order."""
        key, words = person_key(text), name_words(text)
        exact = [
            row
            for row, member in self.members.items()
            if any(key in (person_key(alias), person_key(alias.partition("@")[0])) for alias in member.aliases if alias)
        ]
        return exact or [row for row, member in self.members.items() if words and name_words(member.name) == words]

    def restore_zeros(self, known: Collection[str]) -> None:
        """A spreadsheet saves the login 0042 as 42, which the platform would not know in an import."""
        if not self.platform.ids_are_logins or any(re.fullmatch(r"0\d+", m.id) for m in self.members.values()):
            return
        for row, member in self.members.items():
            padded = {login for login in known if login.isdigit() and login.lstrip("0") == member.id}
            if len(padded) == 1:
                login, cells = padded.pop(), self.rows[row]
                self.members[row] = Member(login, member.name, [login, *member.aliases])
                for position in self.kept:
                    if cells[position].removeprefix("#") == member.id:
                        cells[position] = cells[position].replace(member.id, login)


class Platform:
    name = ""
    excusal = ""  # What an import writes for a student who is excused, if it can.
    no_mark: tuple[str, ...] = ("", "-")  # What an export has in place of a mark, in lower case.
    ids_keep_case = False  # Are ids that differ only in case two people?
    has_one_assignment = False  # Is a gradebook exported for one assignment alone?
    ids_are_logins = False  # Does a gradebook go by ids that the school chose?
    takes_extra_credit = True  # Can an import hold a mark above the maximum?

    def owners(self, entries: Sequence[Entry], known: Collection[str]) -> dict[Entry, Owner]:
        """Return the entries whose names this platform gave. `known` holds ids that students are known to have."""
        raise NotImplementedError

    def is_older(self, file: str, other: str) -> bool:
        """Do these two paths in a download show that the first was handed in before the second?"""
        return False

    def awaits_mark(self, book: Gradebook, row: int, column: Column) -> bool:
        """Does the gradebook show work with no score? Its words for that, such as "Needs Grading", are translated."""
        cell = book.rows[row][column.position]
        return number(cell) is None and cell.lower() not in ("", "-", "--", *EXCUSED)

    def is_header(self, row: list[str]) -> bool:
        return False

    def gradebook(self, path: Path, header: list[str], rows: list[list[str]]) -> Gradebook:
        raise NotImplementedError

    def rows_for(self, book: Gradebook, person: Person) -> list[int]:
        """Return the rows that a student of this platform's download may be."""
        return book.rows_called(person.student)

    def group_rows(self, book: Gradebook, person: Person) -> list[int]:
        """Return the members' rows, if the student is a group."""
        return []

    def person(self, book: Gradebook, row: int) -> Person:
        """Return who a row is, with an id that lasts the term."""
        return Person(book.members[row].id, book.members[row].name)

    def lasting_id(self, person: Person) -> str:
        """Return the id that a student of this download has in the next one too."""
        return person.student
