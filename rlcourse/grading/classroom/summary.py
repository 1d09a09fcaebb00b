"""What a run of `rlcourse grade` tells the instructor."""

from dataclasses import dataclass, field
from pathlib import Path

from rlcourse.grading.classroom.marks import UNSETTLED, Grade
from rlcourse.grading.platforms.importing import Unmatched
from rlcourse.storage.spreadsheets import as_cell

NOT_GRADED = ("unreadable", "wrong_lesson", "no_answers", "no_notebook")
Change = tuple[str, str, float | None, float | None]  # Student, exercise, before, after.
_STATUSES = {
    "excused": "excused",
    "unmarked": "still to mark, with `rlcourse mark`",
    UNSETTLED: "without a score until every mark of theirs is settled. The flags say which",
}


@dataclass
class Summary:
    grades: list[Grade]
    changes: list[Change] = field(default_factory=list)
    unmatched: list[Unmatched] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    import_file: str = ""
    rerun: int = 0  # Students whose code was run, and not recalled from their record.
    absent: list[str] = field(default_factory=list)  # Graded earlier, and not in this download.
    ignored: list[str] = field(default_factory=list)  # Files that belong to no student.
    passed_on: set[str] = field(default_factory=set)  # Files whose student has another row, as a partner.

    @property
    def students(self) -> list[Grade]:
        return [grade for grade in self.grades if grade.student not in self.passed_on]

    def lines(self, out: Path) -> list[str]:
        """What the instructor should know, for the terminal."""
        scores = [grade.score for grade in self.students if grade.score is not None]
        mean = f", mean {sum(scores) / len(scores):.3g} of {self.grades[0].max_score:g}" if scores else ""
        lines = [f"Graded {len(scores)} of {len(self.students)} students{mean}. Code was run for {self.rerun}."]
        for status, words in _STATUSES.items():
            if count := sum(grade.status == status for grade in self.grades):
                lines.append(f"{count} {'is' if count == 1 else 'are'} {words}.")
        if self.absent:
            kept = f"{len(self.absent)} are not in this download, and keep their earlier work."
            lines.append(f"{kept} To drop a student, delete their file in records/.")
        ungraded = [f"{g.student}: {g.status}. {' '.join(g.flags)}" for g in self.grades if g.status in NOT_GRADED]
        flagged = [
            f"{g.student}: {' '.join(g.remarks)}" for g in self.grades if g.remarks and g.status not in NOT_GRADED
        ]
        moved = [
            f"{who} {name}: {as_cell(old) or 'none'} -> {as_cell(new) or 'none'}"
            for who, name, old, new in self.changes
        ]
        unmatched = [f"{student} {name}: {why}" for student, name, why in self.unmatched]
        for heading, items in [
            ("Not graded", ungraded),
            ("Flagged", flagged),
            ("Marks that moved, also in changes.csv", moved),
            (f"Given no mark by {self.import_file}, also in unmatched.csv", unmatched),
            ("Files that belong to no student, also in ignored.csv", self.ignored),
        ]:
            if items:
                lines += [f"{heading} ({len(items)}):", *(f"  {item}" for item in items[:10])]
            if len(items) > 10:
                lines.append("  ...")
        files = ", ".join(filter(None, ["class.html (start here)", "grades.csv", self.import_file, "feedback.zip"]))
        return [*lines, *self.notes, f"In {out}: {files}"]
