"""The files that describe the whole class."""

import hashlib
import itertools
import math
from collections import Counter
from pathlib import Path

from rlcourse.course.lesson import Lesson
from rlcourse.grading.classroom import pages
from rlcourse.grading.classroom.adjustments import Adjustments
from rlcourse.grading.classroom.folder import Marks, State, remove_stale_files
from rlcourse.grading.classroom.marks import UNSETTLED, Grade
from rlcourse.grading.classroom.returning import Destination
from rlcourse.grading.classroom.similarity import find_matches
from rlcourse.grading.classroom.summary import Change, Summary
from rlcourse.grading.desk.sheets import write_index
from rlcourse.grading.people import Person, possible_twins
from rlcourse.grading.platforms.canvas import ANONYMOUS_NOTE
from rlcourse.grading.platforms.feedback_files import write_feedback_zip
from rlcourse.storage.files import write_file
from rlcourse.storage.spreadsheets import csv_bytes, write_csv


def write_class_files(
    out: Path,
    lesson: Lesson,
    summary: Summary,
    adjustments: Adjustments,
    state: State,
    destination: Destination | None,
    isolation: str,
) -> None:
    grades, names = summary.grades, [*lesson.exercises, *adjustments.questions]
    marks = {g.student: {**{name: g.marks[name].score for name in names}, "total": g.score} for g in grades}
    maxima = _earlier_maximum(lesson, state), grades[0].max_score
    summary.changes = _changes(state.marks, marks, maxima)
    matches = [(name, student, "; ".join(who[:50])) for name, student, who in find_matches(lesson, grades)]
    write_csv(out / "matches.csv", [["exercise", "student", "matches"], *matches])
    _flag_twins(grades)

    table = csv_bytes(_grades_table(grades, names, f"{lesson.slug}@{lesson.version}", state.seed))
    summary.notes += _keep_if_edited(out / "grades.csv", [state.grades_digest, _digest(table)])
    write_file(out / "grades.csv", table)
    write_csv(out / "changes.csv", [["student", "exercise", "before", "after"], *summary.changes])
    write_csv(out / "ignored.csv", [["file"], *([name] for name in summary.ignored)])

    if destination and destination.is_anonymous(grades):
        summary.notes.append(ANONYMOUS_NOTE)
    elif destination:
        done = destination.write(out, grades, adjustments.partners, state)
        summary.import_file, summary.unmatched = done.path.name, done.unmatched
        summary.notes += done.notes
    summary.passed_on = {host for host in adjustments.partners.values() if state.people.get(host) == []}
    if marks != state.marks or summary.changes:
        summary.notes += _retire_imports(out, summary.import_file)

    summary.notes += _unmarked_notes(out, lesson, summary, adjustments) + _wrong_lesson_notes(lesson, grades)
    if any(name == "max_score" for _, name, _, _ in summary.changes):
        summary.notes.append("Every score is now out of {1:g}, and was out of {0:g}.".format(*maxima))
    if summary.ignored:
        summary.notes.append(f"{len(summary.ignored)} of the files belong to no student, and ignored.csv lists them.")

    remove_stale_files(out, marks.keys(), lesson.questions)
    summary.notes += write_feedback_zip(out, lesson.title, grades)
    pages.write_class_pages(out, lesson, summary, state.seed or 0, isolation)
    write_index(out, lesson, grades, adjustments, state.former)

    # Last, so that a run which is killed before this still has the old marks to compare with.
    state.version, state.title, state.marks, state.grades_digest = lesson.version, lesson.title, marks, _digest(table)
    state.points, state.max_score = {**lesson.exercises, **lesson.questions}, grades[0].max_score
    state.waiting = dict(_waiting(lesson, grades))
    state.save(out)


def _flag_twins(grades: list[Grade]) -> None:
    """A platform's ids are known to be different people. A name that was typed may be anyone's."""
    by_id = {grade.student: grade for grade in grades if grade.own_file}
    for pair in possible_twins(Person(grade.student, grade.name) for grade in by_id.values()):
        one, other = (by_id[person.student] for person in pair)
        if not (one.platform and one.platform == other.platform):
            one.matches.append(f"May be the same person as {other.student}.")
            other.matches.append(f"May be the same person as {one.student}.")


def _retire_imports(out: Path, current: str) -> list[str]:
    """Uploading an import from before the marks moved would undo the move."""
    stale = [path for path in out.glob("*_import.csv") if path.name != current]
    for path in stale:
        path.replace(path.with_suffix(".outdated.csv"))
    if not current:
        (out / "unmatched.csv").unlink(missing_ok=True)
    return [f"{path.name} is out of date, and has been renamed. Give --gradebook for a new one." for path in stale]


def _unmarked_notes(out: Path, lesson: Lesson, summary: Summary, adjustments: Adjustments) -> list[str]:
    notes, waiting = [], _waiting(lesson, [grade for grade in summary.grades if grade.status in ("graded", UNSETTLED)])
    how = f"Run `rlcourse mark {out}`, and then grade again."
    for name, points in lesson.questions.items():
        count = waiting.get(name, 0)
        if name in adjustments.questions and count:
            notes.append(f"{name} is still unmarked for {count} who answered it, so they have no score yet. {how}")
        elif name not in adjustments.questions and (count or summary.import_file):
            note = f"The written question {name} is unmarked, so the scores leave it out. It is worth {points:g}."
            if count:
                note += f" {count} answered it. {how}"
            if summary.import_file:
                note += " If you mean to mark it, do not upload yet: its first mark changes everyone's score."
            notes.append(note)
    return notes


def _wrong_lesson_notes(lesson: Lesson, grades: list[Grade]) -> list[str]:
    """A few such files are the students' slips. A majority is the command's."""
    if 2 * sum(grade.status == "wrong_lesson" for grade in grades) <= len(grades):
        return []
    return [
        f"Most of the files are not for the lesson {lesson.slug}. Check the lesson and the submissions in your "
        f"command, and run it again with a new --out folder, since this one now holds {lesson.slug}."
    ]


def _waiting(lesson: Lesson, grades: list[Grade]) -> dict[str, int]:
    """Count the answers to each question that have no mark yet."""
    marks = ((name, g.marks[name]) for name in lesson.questions for g in grades if g.status != "excused")
    return Counter(name for name, mark in marks if mark.answer and mark.score is None and not mark.excused)


def _grades_table(grades: list[Grade], names: list[str], version: str, seed: int | None) -> list[list[object]]:
    header = ["student", "status", "score", "max_score", *names, "late", "file", "name", "flags", "version", "seed"]
    rows: list[list[object]] = [[*header]]
    for g in grades:
        details = [str(g.late).lower(), g.file, g.name, " ".join(g.remarks), version, seed]
        marks = ["EX" if g.marks[name].excused else g.marks[name].score for name in names]
        rows.append([g.student, g.status, g.score, g.max_score, *marks, *details])
    return rows


def _earlier_maximum(lesson: Lesson, state: State) -> float:
    """A folder that does not record it still lists, in each student's marks, what counted."""
    counted: dict[str, float | None] = next(iter(state.marks.values()), {})
    points = {**lesson.exercises, **lesson.questions}
    return state.max_score or sum(most for name, most in points.items() if name in counted)


def _changes(before: Marks, after: Marks, maxima: tuple[float, float]) -> list[Change]:
    changes: list[Change] = []
    for student, old in before.items():
        new = after.get(student, {})
        changes += [
            (student, name, old.get(name), new.get(name)) for name in new | old if old.get(name) != new.get(name)
        ]
        # The same points out of a new maximum are another mark.
        if not math.isclose(*maxima) and None not in (old.get("total"), new.get("total")):
            changes.append((student, "max_score", *maxima))
    return changes


def _keep_if_edited(path: Path, ours: list[str]) -> list[str]:
    if not path.exists() or _digest(path.read_bytes()) in ours:
        return []
    copies = (path.with_name(f"grades.edited-{count}.csv") for count in itertools.count(1))
    copy = write_file(next(name for name in copies if not name.exists()), path.read_bytes())
    return [f"grades.csv had been edited, and is kept as {copy.name}. Marks given by hand go in adjustments.csv."]


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
