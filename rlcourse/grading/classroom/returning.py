"""Taking a class's grades to the instructor's gradebook."""

import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from rlcourse.errors import RlcourseError
from rlcourse.grading.classroom.folder import State
from rlcourse.grading.classroom.marks import Grade
from rlcourse.grading.people import Person
from rlcourse.grading.platforms import canvas
from rlcourse.grading.platforms.importing import (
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
        claims = [
            Claim(Person(g.student, g.name), g.platform, g.status, g.score, g.max_score, g.own_file) for g in grades
        ]
        done, claimed = write_import(out, book, self.column, claims, state.written), claimed_rows(book, claims)[0]
        state.written, state.people = done.written, {}
        for row, found in claimed.items():
            for claim in found:
                state.people.setdefault(claim.person.student, []).append([*book.platform.person(book, row)])
        state.same_as, lost = {}, {row.student for row in done.unmatched if row.why in (NO_ROW, SEVERAL_ROWS)}
        for claim in claims:
            student = claim.person.student
            takers = [state.people[p][0] for p, host in partners.items() if host == student and state.people.get(p)]
            if student in state.people or (student in lost and not takers):
                continue
            # Its marks went to a partner, or another claim to its row came first.
            state.people[student] = []
            takers = takers or [[*book.platform.person(book, row)] for row in claimed_rows(book, [claim])[0]]
            if claim.platform == "brightspace" and len(takers) == 1:
                state.same_as[student] = takers[0]
        cells = {row: book.rows[row][self.column.position].lower() for row in book.members}
        state.excused = [[*book.platform.person(book, row)] for row, cell in cells.items() if cell in EXCUSED]
        everyone = {row: [*book.platform.person(book, row)] for row in book.members}
        awaited = [row for row in book.members if book.platform.awaits_mark(book, row, self.column)]
        state.roster, state.awaited = [*everyone.values()], [everyone[row] for row in awaited if row not in claimed]

        reasons = {row.why for row in done.unmatched if state.people.get(row.student) != []}
        if reasons & {NO_ROW, SEVERAL_ROWS}:
            done.notes.append(_HOW_TO_MATCH)
        if NO_SUBMISSION in reasons and any(map(_is_named_after_a_group, grades)):
            done.notes.append(canvas.GROUPS_NOTE)
        return done


def _is_named_after_a_group(grade: Grade) -> bool:
    letters = re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", grade.name).casefold())
    return grade.platform == "canvas" and not set(grade.file.partition("_")[0].casefold()) <= set(letters)
