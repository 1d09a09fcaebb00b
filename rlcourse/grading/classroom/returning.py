"""Taking a class's grades to the instructor's gradebook."""

import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from rlcourse.errors import RlcourseError
from rlcourse.grading.classroom.folder import State
from rlcourse.grading.classroom.marks import Grade
from rlcourse.grading.people import Person, name_words
from rlcourse.grading.platforms import canvas
from rlcourse.grading.platforms.importing import (
    MOVED,
    NO_ROW,
    NO_SUBMISSION,
    SEVERAL_ROWS,
    Claim,
    Import,
    claimed_rows,
    write_import,
)
from rlcourse.grading.platforms.platform import EXCUSED, Column, Gradebook
from rlcourse.grading.submissions.submission import Submission

_HOW_TO_MATCH = (
    "To match a student to the gradebook, add the row `LOGIN,partner,STUDENT,` to adjustments.csv, with their login "
    "there and their id here, and grade again. A group needs one for each member. "
    "If they have no row, or the gradebook has no names, export it again."
)


@dataclass
class Destination:
    book: Gradebook
    column: Column

    def take_names(self, found: list[Submission]) -> None:
        """Canvas's and Blackboard's files lack the full names."""
        for submission in found:
            if submission.platform == self.book.platform.name and submission.platform in ("canvas", "blackboard"):
                rows = self.book.rows_with_id(submission.student)
                submission.name = self.book.members[rows[0]].name if rows else submission.name

    def require_same_assignment(self, claims: list[Claim]) -> None:
        """Moodle numbers the students anew for each assignment, so a number that fits may fit by chance."""
        own = [claim for claim in claims if claim.platform == self.book.platform.name]
        lost = claimed_rows(self.book, own)[1] if self.book.platform.has_one_assignment else []
        if 2 * len(lost) > len(own):
            raise RlcourseError(
                f"{self.book.path} seems to be another assignment's worksheet: {len(lost)} of the {len(own)} "
                "submissions fit no row by number and name. Download this assignment's. No mark has changed."
            )

    def require_rows(self, without_file: set[str]) -> None:
        claims = [Claim(Person(student), own_file=False) for student in sorted(without_file)]
        for student, _, why in claimed_rows(self.book, claims)[1]:
            raise RlcourseError(
                f"adjustments.csv names {student}, who handed in no file ({why}). Check the id. No mark has changed."
            )

    def is_anonymous(self, grades: list[Grade]) -> bool:
        return self.book.platform.name == "canvas" and any(canvas.anonymous_owner(grade.file) for grade in grades)

    def write(self, out: Path, grades: list[Grade], partners: dict[str, str], state: State) -> Import:
        """Write the import, and note in `state` what it holds and whom the gradebook says each student is."""
        book = self.book
        claims = [_claim(grade, partners, state) for grade in grades]
        done = write_import(out, book, self.column, claims, state.written)
        claimed, rowless = claimed_rows(book, claims)
        state.written, state.people = done.written, {}
        for row, found in claimed.items():
            for claim in found:
                state.people.setdefault(claim.person.student, []).append([*book.platform.person(book, row)])
        state.same_as, lost = {}, {row.student: row.why for row in rowless}
        for claim in claims:
            student = claim.person.student
            takers = [state.people[p][0] for p, host in partners.items() if host == student and state.people.get(p)]
            if claim.matched_to and lost.get(student) in (NO_ROW, MOVED) and not takers:
                state.people[student] = [state.matched[student]]  # It stays theirs in `term` too.
            if student in state.people or (student in lost and not takers):
                continue
            # Its marks went to a partner, or another claim to its row came first.
            state.people[student] = []
            takers = takers or [[*book.platform.person(book, row)] for row in claimed_rows(book, [claim])[0]]
            if claim.platform == "brightspace" and len(takers) == 1:
                state.same_as[student] = takers[0]
            if _goes_by_name(claim) and len(takers) == 1:
                state.matched[student] = takers[0]
        for row, found in claimed.items():
            if len(found) == 1 and _goes_by_name(found[0]):
                state.matched[found[0].person.student] = [*book.platform.person(book, row)]
        cells = {row: book.rows[row][self.column.position].lower() for row in book.members}
        state.excused = [[*book.platform.person(book, row)] for row, cell in cells.items() if cell in EXCUSED]
        everyone = {row: [*book.platform.person(book, row)] for row in book.members}
        awaited = [row for row in book.members if book.platform.awaits_mark(book, row, self.column)]
        state.roster, state.awaited = [*everyone.values()], [everyone[row] for row in awaited if row not in claimed]

        reasons = {row.why for row in done.unmatched if state.people.get(row.student) != []}
        if reasons & {NO_ROW, SEVERAL_ROWS, MOVED}:
            done.notes.append(_HOW_TO_MATCH)
        files = [grade.file for grade in grades if _is_named_after_a_group(grade)]
        if NO_SUBMISSION in reasons and files:
            done.notes.append(canvas.GROUPS_NOTE.format(files=", ".join(files[:3]) + (", ..." if files[3:] else "")))
        return done


def _claim(grade: Grade, partners: dict[str, str], state: State) -> Claim:
    person = Person(grade.student, grade.name)
    claim = Claim(person, grade.platform, grade.status, grade.score, grade.max_score, grade.own_file)
    earlier = state.matched.get(grade.student) if _goes_by_name(claim) else None
    return claim._replace(matched_to=earlier[0] if earlier else "", has_partners=grade.student in partners.values())


def _goes_by_name(claim: Claim) -> bool:
    return claim.own_file and claim.platform not in ("canvas", "moodle", "blackboard")


def _is_named_after_a_group(grade: Grade) -> bool:
    """A student whose name has changed since the download usually keeps its first or its last part."""
    words = [re.sub(r"\W", "", word) for word in name_words(unicodedata.normalize("NFKD", grade.name))]
    called = grade.file.partition("_")[0].casefold()
    keeps_a_word = any(called.startswith(word) or called.endswith(word) for word in words if len(word) > 1)
    return grade.platform == "canvas" and not keeps_a_word and not set(called) <= set("".join(words))
