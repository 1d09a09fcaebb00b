"""Joining each student's results from several folders, which may know them by different ids."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from rlcourse.grading.people import Person, known_as, possible_twins
from rlcourse.grading.platforms.importing import Claim, claimed_rows
from rlcourse.grading.platforms.platform import Gradebook
from rlcourse.grading.term.folders import Graded, Outcome


@dataclass
class Student:
    person: Person
    outcomes: dict[str, Outcome] = field(default_factory=dict)  # By lesson.
    is_listed: bool = False  # In a gradebook, which is what tells two people apart for certain.
    twins: list[str] = field(default_factory=list)  # Others who may be the same person.

    def add(self, slug: str, outcome: Outcome) -> None:
        self.outcomes[slug] = Outcome("several submissions") if slug in self.outcomes else outcome


def join(term: Sequence[Graded], book: Gradebook | None) -> list[Student]:
    """The gradebook joins a login to an id, and adds those who handed nothing in."""
    students: dict[str, Student] = {}

    def student(person: Person, is_listed: bool) -> Student:
        found = students.setdefault(person.student, Student(person))
        found.person = found.person if found.person.name else person
        found.is_listed |= is_listed
        return found

    if book:
        for row in book.members:
            student(book.platform.person(book, row), is_listed=True)
    # Where one folder had a gradebook, it says who that id is in the others too.
    listed = defaultdict(set)
    for graded in term:
        for outcome in graded.outcomes:
            if len(outcome.listed) == 1:
                listed[outcome.person.student].add(outcome.listed[0])
    for graded in term:
        renamed = known_as([outcome.person.student for outcome in graded.outcomes], {*students, *listed})
        for outcome in graded.outcomes:
            own = outcome.person._replace(student=renamed[outcome.person.student])
            elsewhere = listed.get(own.student, set())
            people = outcome.listed or (tuple(elsewhere) if len(elsewhere) == 1 else ())
            for person in people or [own]:
                is_as_downloaded = not people and own.student == outcome.student
                in_book = _in_book(book, person, outcome.platform if is_as_downloaded else "")
                student(in_book or person, bool(in_book or people)).add(graded.slug, outcome)
        for person in graded.excused:
            student(_in_book(book, person, "") or person, True).outcomes[graded.slug] = Outcome("excused")
    _find_twins(students)
    return [students[key] for key in sorted(students)]


def _in_book(book: Gradebook | None, person: Person, platform: str) -> Person | None:
    if book is None:
        return None
    rows = list(claimed_rows(book, [Claim(person, platform, own_file=False)])[0])
    return book.platform.person(book, rows[0]) if rows else None


def _find_twins(students: dict[str, Student]) -> None:
    """Two who both handed in one assignment are two people. So are two whom a platform tells apart."""
    for pair in possible_twins(student.person for student in students.values()):
        one, other = (students[person.student] for person in pair)
        platforms = [{outcome.platform for outcome in student.outcomes.values()} for student in (one, other)]
        are_told_apart = (one.is_listed and other.is_listed) or platforms[0] & platforms[1] - {"", "moodle", "teams"}
        if not are_told_apart and not one.outcomes.keys() & other.outcomes.keys():
            one.twins.append(other.person.student)
            other.twins.append(one.person.student)
