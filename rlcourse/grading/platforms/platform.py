"""What each platform's file provides: whose a downloaded file is, and what a gradebook's rows and columns are."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from rlcourse.grading.people import Person, name_words, person_key
from rlcourse.grading.submissions.unpacking import Entry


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


class Platform:
    name = ""
    excusal = ""  # What an import writes for a student who is excused, if it can.
    no_mark: tuple[str, ...] = ("", "-")  # What an export has in place of a mark, in lower case.
    ids_keep_case = False  # Are ids that differ only in case two people?
    has_one_assignment = False  # Is a gradebook exported for one assignment alone?

    def owners(self, entries: Sequence[Entry], known: Collection[str]) -> dict[Entry, Owner]:
        """Return the entries whose names this platform gave. `known` holds ids that students are known to have."""
        raise NotImplementedError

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
