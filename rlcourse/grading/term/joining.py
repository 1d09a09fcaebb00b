"""Joining each student's results from several folders, which may know them by different ids."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from rlcourse.grading.people import Person, known_as, possible_twins
from rlcourse.grading.platforms.canvas import TEST_STUDENT
from rlcourse.grading.platforms.columns import columns_about, is_ours
from rlcourse.grading.platforms.importing import Claim, claimed_rows
from rlcourse.grading.platforms.platform import EXCUSED, Column, Gradebook
from rlcourse.grading.term.folders import Graded, Outcome
from rlcourse.storage.spreadsheets import number

AWAITED = "in the gradebook but not in the folder"


@dataclass
class Student:
    person: Person
    outcomes: dict[str, Outcome] = field(default_factory=dict)  # By lesson.
    is_listed: bool = False  # In a gradebook, which is what tells two people apart for certain.
    doubts: list[str] = field(default_factory=list)  # About whose the results are.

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
        book.restore_zeros({p.student for g in term for o in g.outcomes for p in (o.person, *o.listed, *g.roster)})
    roster = [book.platform.person(book, row) for row in book.members] if book else []
    for person in roster:
        student(person, is_listed=True)
    addresses = _addresses([*roster, *(person for graded in term for person in graded.roster)])
    # Where one folder had a gradebook, it says who that id is in the others too.
    listed = defaultdict(set)
    for graded in term:
        for key, person in graded.same_as.items():
            listed[key].add(person)
        for outcome in graded.outcomes:
            if len(outcome.listed) == 1:
                listed[outcome.person.student].add(outcome.listed[0])
    for graded in term:
        renamed = known_as([outcome.person.student for outcome in graded.outcomes], {*students, *listed})
        for outcome in graded.outcomes:
            own = outcome.person._replace(student=renamed[outcome.person.student])
            elsewhere = listed.get(own.student, set())
            people = outcome.listed or (tuple(elsewhere) if len(elsewhere) == 1 else ())
            has_only_a_name = outcome.platform == "moodle" and outcome.listed in ((), (Person(own.name, own.name),))
            if has_only_a_name and own.student in addresses:
                people = tuple(addresses[own.student])
                if len(people) > 1:  # It may be either namesake's.
                    student(own, is_listed=False).add(graded.slug, outcome)
                    continue
            for person in people or [own]:
                in_book = _in_book(book, Claim(person, own_file=False))
                if not people and outcome.platform not in ("", "moodle"):  # Moodle's numbers are one assignment's.
                    in_book = _in_book(book, Claim(Person(outcome.student, person.name), outcome.platform))
                student(in_book or person, bool(in_book or people)).add(graded.slug, outcome)
        for person in graded.excused:
            student(_in_book(book, Claim(person, own_file=False)) or person, True).outcomes[graded.slug] = Outcome(
                "excused"
            )
        if book:
            _take_typed_marks(graded, book, students)
        for person in _awaited(graded, book):
            student(person, True).outcomes.setdefault(graded.slug, Outcome(AWAITED))
    for key in _test_students(students, book):
        del students[key]
    _find_twins(students)
    if book:
        _find_strays(term, book, {person.student for person in roster} & students.keys(), students)
    _find_namesakes(students.values())
    _find_shared_users(students.values())
    return [students[key] for key in sorted(students)]


def _test_students(students: dict[str, Student], book: Gradebook | None) -> set[str]:
    """Canvas adds a student to a course when its instructor opens Student View."""
    is_test = {member.id: member.is_test for member in book.members.values()} if book else {}
    found = set()
    for key, student in students.items():
        is_from_canvas = any(outcome.platform == "canvas" for outcome in student.outcomes.values())
        if is_test.get(key, is_from_canvas and student.person.name in TEST_STUDENT):
            found.add(key)
    return found


def _in_book(book: Gradebook | None, claim: Claim) -> Person | None:
    if book is None:
        return None
    rows = list(claimed_rows(book, [claim])[0])
    if not rows and "@" in claim.person.student and not any("@" in alias for alias in book.ids):
        return _in_book(book, Claim(Person(claim.person.name.replace("@", " "))))  # A gradebook without addresses.
    return book.platform.person(book, rows[0]) if rows else None


def _addresses(people: Iterable[Person]) -> dict[str, set[Person]]:
    """Return who has had each name, of those who are known by an e-mail address."""
    found = defaultdict(set)
    for person in people:
        if "@" in person.student:
            found[person.name].add(person)
    return dict(found)


def _find_strays(term: Sequence[Graded], book: Gradebook, rows: set[str], students: dict[str, Student]) -> None:
    """Work that fits no row may belong to a row that lacks it, whose name or login has changed."""
    rosters = [{person.student for person in graded.roster} for graded in term]
    for key in sorted(students.keys() - rows):
        stray = students[key]
        platforms = {outcome.platform for outcome in stray.outcomes.values() if outcome.student}
        if not platforms or (platforms == {"canvas"} and book.platform.name == "canvas"):  # Its ids never change.
            continue
        has_an_id = stray.is_listed or platforms == {"blackboard"}
        for row in (students[other] for other in sorted(rows)):
            were_listed_together = any({key, row.person.student} <= roster for roster in rosters)
            if were_listed_together or row.doubts or row.outcomes.keys() & stray.outcomes.keys():
                continue
            if not has_an_id or not any(outcome.student for outcome in row.outcomes.values()):
                row.doubts.append(f"May be the same person as {key}, whose work fits no row of the gradebook")
            elif row.person.name == stray.person.name:
                term[0].notes.append(f"{key} and {row.person.student} have one name, and count as two students.")


def _awaited(graded: Graded, book: Gradebook | None) -> list[Person]:
    """Return those who have work on the platform that has no mark. The term's gradebook is the latest word."""
    if book and not book.platform.has_one_assignment:
        columns = _own_columns(graded, book) or columns_about(book, [graded.slug, graded.title])
        if columns:
            rows = [row for row in book.members if any(book.platform.awaits_mark(book, row, c) for c in columns)]
            return [book.platform.person(book, row) for row in rows]
    return [_in_book(book, Claim(person, own_file=False)) or person for person in graded.awaited]


def _own_columns(graded: Graded, book: Gradebook) -> list[Column]:
    columns = [column for column in book.columns if book.header[column.position] in graded.written]
    return columns or [c for c in book.columns if c.title.casefold() in (graded.slug, graded.title.casefold())]


def _find_twins(students: dict[str, Student]) -> None:
    """Two who both handed in one assignment are two people. So are two whom a platform tells apart."""
    for pair in possible_twins(student.person for student in students.values()):
        one, other = (students[person.student] for person in pair)
        platforms = [{outcome.platform for outcome in student.outcomes.values()} for student in (one, other)]
        are_told_apart = (one.is_listed and other.is_listed) or platforms[0] & platforms[1] - {"", "moodle", "teams"}
        if not are_told_apart and not one.outcomes.keys() & other.outcomes.keys():
            one.doubts.append(f"May be the same person as {other.person.student}")
            other.doubts.append(f"May be the same person as {one.person.student}")


def _find_namesakes(students: Iterable[Student]) -> None:
    """Brightspace's students are matched by name, so one who dropped can be taken for one who stayed."""
    for student in students:
        ids = sorted({outcome.student for outcome in student.outcomes.values() if outcome.platform == "brightspace"})
        if len(ids) > 1:
            student.doubts.append(f"Has the work of the Brightspace users {' and '.join(ids)}")


def _find_shared_users(students: Iterable[Student]) -> None:
    """Two folders' gradebooks may each have had a different student of one name."""
    owners: dict[str, dict[str, Student]] = defaultdict(dict)
    for student in students:
        for outcome in student.outcomes.values():
            if outcome.platform == "brightspace" and outcome.listed:
                owners[outcome.person.student][student.person.student] = student
    for user, found in owners.items():
        if len(found) > 1:
            for student in found.values():
                student.doubts.append(f"The Brightspace user {user} was matched to {' and '.join(sorted(found))}")


def _take_typed_marks(graded: Graded, book: Gradebook, students: dict[str, Student]) -> None:
    """The assignment's own column may have a mark for work that came by another way, or an excusal."""
    columns = _own_columns(graded, book)
    if len(columns) != 1 or book.platform.has_one_assignment:
        return
    column, out_of = columns[0], number(columns[0].possible) or graded.max_score
    for row in book.members:
        student, cell = students[book.platform.person(book, row).student], book.rows[row][column.position]
        mark, outcome = number(cell), student.outcomes.get(graded.slug)
        who = f"{graded.slug}: the gradebook has {cell} for {student.person.student}"
        if cell.lower() in EXCUSED:
            student.outcomes[graded.slug] = Outcome("excused")
        elif mark is None or is_ours(book, column, row, graded.written):
            continue
        elif outcome is None:
            student.outcomes[graded.slug] = Outcome("graded", mark * graded.max_score / out_of)
            graded.notes.append(f"{who}, who has no work in the folder. That mark counts.")
        elif outcome and abs((outcome.score or 0) * out_of - mark * graded.max_score) > 0.01 * out_of:
            graded.notes.append(f"{who}, which is not the folder's mark. The folder's counts.")
