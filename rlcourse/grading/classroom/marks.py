"""A student's grade: the checks' results, with a person's marks and exceptions on top."""

import hashlib
from dataclasses import dataclass, field

from rlcourse.course.lesson import Lesson
from rlcourse.grading.classroom.adjustments import ADDS, EVERYONE, TAKES_PERCENT, TAKES_POINTS, WHOLE, Adjustments
from rlcourse.grading.classroom.records import Record
from rlcourse.grading.classroom.settling import answer_digest
from rlcourse.grading.scoring import Scored
from rlcourse.grading.submissions.file_choice import NOT_ATTEMPTED
from rlcourse.grading.submissions.written import Written, written_answers
from rlcourse.storage.spreadsheets import as_cell

NO_NOTEBOOK, UNSETTLED = "no notebook", "unsettled"
_CHANGED = "has changed since it was marked"


@dataclass
class Mark:
    score: float | None  # None until someone has marked it.
    max_score: float
    status: str = ""  # The check's. Empty for a written question.
    mistakes: tuple[str, ...] = ()
    message: str = ""
    adjusted: bool = False
    comment: str = ""
    counts: bool = True  # A written question does not, until someone's answer has a mark.
    excused: bool = False
    answer: str = ""  # A digest of what there is to mark.
    unsettled: str = ""  # Why the score, if there is one, cannot be relied on yet.

    @property
    def wording(self) -> str:
        """The score, as the student is told it."""
        if self.excused:
            return "excused"
        if self.unsettled:
            return "no mark yet"
        if self.score is not None:
            return f"{as_cell(float(self.score))} of {as_cell(float(self.max_score))}"
        if not self.counts:
            return "not marked, and not part of your score so far"
        return "not marked yet" if self.answer else f"no answer, so 0 of {self.max_score:g}"


@dataclass
class Grade:
    student: str
    name: str
    platform: str
    late: bool
    file: str
    feedback_name: str
    status: str
    max_score: float
    score: float | None = None  # Never 0 for work that could not be graded.
    marks: dict[str, Mark] = field(default_factory=dict)
    written: dict[str, Written] = field(default_factory=dict)
    flags: list[str] = field(default_factory=list)
    comment: str = ""
    steps: list[str] = field(default_factory=list)  # How the exceptions changed the total.
    own_file: bool = True  # Not so for a partner, or a student who is excused and handed nothing in.
    code: dict[str, str] = field(default_factory=dict)  # What the student wrote for each exercise.
    matches: list[str] = field(default_factory=list)  # With other students' work. Never shown to a student.

    @property
    def remarks(self) -> list[str]:
        return [*self.flags, *self.matches]

    @property
    def why_no_score(self) -> list[str]:
        """What the student is told."""
        if self.status != UNSETTLED:
            return ["This is not a score of 0. Please contact your instructor.", *self.flags]
        reasons = [f"{name} {mark.unsettled}." for name, mark in self.marks.items() if mark.unsettled]
        return ["This is not a score of 0.", *(reasons or [f"Your work {_CHANGED}."])]


def make_grade(lesson: Lesson, record: Record, scores: dict[str, Scored], adjustments: Adjustments) -> Grade:
    choice, points = record.choice, {**lesson.exercises, **adjustments.questions}
    identity = record.student, record.name, record.platform, record.late, choice.file, record.feedback_name
    grade = Grade(*identity, choice.status, sum(points.values()), flags=list(choice.flags))
    for name, most in {**lesson.exercises, **lesson.questions}.items():
        grade.marks[name] = Mark(None, most, counts=name in points)
    _add_checks(grade, lesson, scores, adjustments)
    _add_written(grade, lesson, record)
    for name in grade.marks:
        _add_desk_mark(grade, name, adjustments)
        _add_row(grade, lesson, record, name, adjustments)
    _add_up(grade, lesson, record, adjustments)
    return grade


def _add_checks(grade: Grade, lesson: Lesson, scores: dict[str, Scored], adjustments: Adjustments) -> None:
    if any(scored.result for scored in scores.values()):
        grade.flags = [flag for flag in grade.flags if flag != NOT_ATTEMPTED]
    given = "\n".join(lesson.given_code)
    for name, scored in scores.items():
        result, answer = scored.result, scored.answer
        grade.flags += scored.flags
        mistakes = tuple(filter(None, [result.mistake, result.second_mistake]))
        mark = grade.marks[name] = Mark(result.score, result.max_score, result.status, mistakes, result.message)
        mark.answer = hashlib.sha256(answer.code.encode()).hexdigest()[:16]
        own = [s.source for s in answer.statements if s.kind != "import" and s.source not in given]
        grade.code[name] = "\n\n".join(own)
        if answer.untouched and not scored.whole_notebook and mistakes:  # A bug hunt's bug is not the class's.
            mark.status, mark.mistakes = "unwritten", ()
        if result.status == "mistake":  # That mistake, and nothing else wrong.
            _adjust(mark, *adjustments.get(EVERYONE, f"{name}:{result.mistake}"))
        if result.status in ("timeout", "memory", "crash", "library"):
            grade.flags.append(f"{name}: {result.message}")


def _add_written(grade: Grade, lesson: Lesson, record: Record) -> None:
    if not (notebook := record.choice.notebook):
        for name in lesson.criteria:  # It can still be marked, from the student's own files.
            grade.marks[name].answer = NO_NOTEBOOK
        return
    grade.written = written_answers(lesson, notebook)
    for name, answer in grade.written.items():
        grade.marks[name].answer = answer.digest if answer else ""
        doubts = [f"{'The notebook' if name in lesson.criteria else name}: {doubt}" for doubt in answer.doubts]
        grade.flags += [doubt for doubt in dict.fromkeys(doubts) if doubt not in grade.flags]
    if (version := notebook.stamp.get("version", lesson.version)) != lesson.version:
        grade.flags.append(f"Made from version {version} of the lesson, and graded on {lesson.version}.")


def _add_desk_mark(grade: Grade, name: str, adjustments: Adjustments) -> None:
    if not (given := adjustments.desk.get((adjustments.partners.get(grade.student, grade.student), name))):
        return
    mark, best = grade.marks[name], given[0]
    is_changed = best.entry.answer != mark.answer and best.score is not None
    if mark.status == "passed":  # The partial credit was for code that has since been fixed.
        return
    if is_changed and (not mark.answer or mark.status in ("unwritten", "missing")):
        grade.flags.append(f"{name} is now blank, so its earlier mark of {best.score:g} no longer counts.")
        return
    _adjust(mark, best.score, best.comment)
    typed = adjustments.get(grade.student, name).score
    if typed is not None:
        if best.score not in (None, typed):
            grade.flags.append(
                f"{name} has {best.score:g} at the desk, and {typed:g} in adjustments.csv, which counts."
            )
    elif len(given) > 1:
        each = " and ".join(f"{one.marker} gives {as_cell(one.score) or 'no score'}" for one in given)
        mark.unsettled = "is waiting for its markers to agree"
        grade.flags.append(f"The markers disagree on {name}: {each}. Settle it at the desk.")
    elif adjustments.disputed[name] & {*best.entry.ticks}:
        mark.unsettled = "is waiting for its markers to agree"
        grade.flags.append(f"The markers disagree on a rubric item that {name} has. Settle it at the desk.")
    elif best.score is None and mark.status and adjustments.scoring_items[name] & {*best.entry.ticks}:
        mark.unsettled = "has not been given its partial credit yet"
        grade.flags.append(f"The rubric items that {name} has give no score. Mark it again at the desk.")
    elif is_changed:
        mark.unsettled = _CHANGED
        grade.flags.append(f"{name} {_CHANGED}. Read it again at the desk.")
    elif best.entry.out_of not in (None, mark.max_score) and best.score is not None:
        mark.unsettled = f"was marked out of {best.entry.out_of:g}, and is now out of {mark.max_score:g}"
        grade.flags.append(f"{name} {mark.unsettled}. Mark it again.")


def _add_row(grade: Grade, lesson: Lesson, record: Record, name: str, adjustments: Adjustments) -> None:
    mark = grade.marks[name]
    _adjust(mark, *adjustments.get(grade.student, name))
    if (given := record.marked.get(name)) and given.score == mark.score:
        is_full_anyway = mark.status == "passed" and mark.score == mark.max_score
        if given.digest != answer_digest(lesson, record.choice, name) and not is_full_anyway:
            mark.unsettled = _CHANGED
        elif given.out_of not in (None, mark.max_score):
            mark.unsettled = f"was marked out of {given.out_of:g}, and is now out of {mark.max_score:g}"
        if mark.unsettled:
            grade.flags.append(f"{name} {mark.unsettled}. Read it, and edit its score or comment in adjustments.csv.")
    credit, comment = adjustments.get(EVERYONE, name)
    if grade.status == "graded" and (credit is None or mark.score is None or credit > mark.score):
        _adjust(mark, credit, "\n".join(filter(None, [mark.comment, comment])))
    if mark.adjusted and mark.status == "passed" and mark.score != mark.max_score:
        grade.flags.append(f"{name} passes its check, but adjustments.csv gives it less than full marks.")
    if mark.counts and mark.answer and mark.score is None:
        mark.unsettled = "has been answered but not marked"
    if excusal := adjustments.excusal(grade.student, name):
        mark.excused, mark.comment = True, excusal.comment
    if mark.excused or not mark.counts or credit == mark.max_score:
        mark.unsettled = ""


def _add_up(grade: Grade, lesson: Lesson, record: Record, adjustments: Adjustments) -> None:
    total, grade.comment = adjustments.get(grade.student, WHOLE)
    counted = {name: mark for name, mark in grade.marks.items() if mark.counts and not mark.excused}
    excused = [name for name, mark in grade.marks.items() if mark.counts and mark.excused]
    possible = sum(mark.max_score for mark in counted.values())
    excusal = adjustments.excusal(grade.student, WHOLE)
    if excusal or (excused and not possible and total is None):
        grade.status, grade.comment = "excused", excusal.comment if excusal else grade.comment
        return
    has_marks = any(mark.score is not None for mark in counted.values())
    if total is not None:
        if (given := record.marked.get(WHOLE)) and given.score == total and given.digest != record.choice.content:
            grade.status = UNSETTLED
            grade.flags.append("The work has changed since its total was set. Edit that row of adjustments.csv.")
            return
        grade.flags.append("The total was set in adjustments.csv.")
    elif has_marks and all(mark.score is not None for name, mark in counted.items() if name in lesson.exercises):
        if any(mark.unsettled for mark in counted.values()):
            grade.status = UNSETTLED
            if waiting := [name for name, mark in counted.items() if mark.score is None and mark.answer]:
                grade.flags.append(f"{', '.join(waiting)} has been answered but not marked.")
            return
        total = sum(mark.score or 0.0 for mark in counted.values())
        if excused:
            scaled = f"{_rounded(total)} of {possible:g} on the rest is scaled to {grade.max_score:g}"
            grade.steps.append(f"You are excused from {', '.join(excused)}. Your {scaled}.")
            total *= grade.max_score / possible
    else:
        grade.status = "unmarked" if grade.status == "graded" else grade.status
        if any(mark.adjusted for mark in grade.marks.values()):
            grade.flags.append("There is no score until adjustments.csv marks every exercise, or the total.")
        return
    grade.status, grade.score = "graded", round(_with_exceptions(total, grade, adjustments), 6)


def _with_exceptions(total: float, grade: Grade, adjustments: Adjustments) -> float:
    for effect, words in {
        TAKES_PERCENT: "penalty of {:g}%",
        TAKES_POINTS: "penalty of {:g}",
        ADDS: "bonus of {:g}",
    }.items():
        amount, comment = adjustments.on_total(grade.student, effect)
        if amount:
            change = {TAKES_PERCENT: -total * amount / 100, TAKES_POINTS: -amount, ADDS: amount}[effect]
            before, total = total, max(0.0, total + change)
            grade.steps.append(
                f"A {words.format(amount)} makes {_rounded(before)} into {_rounded(total)}. {comment}".strip()
            )
    return total


def _rounded(score: float) -> str:
    return as_cell(float(score))


def _adjust(mark: Mark, score: float | None, comment: str) -> None:
    if score is not None:
        mark.score, mark.adjusted = score, True
    mark.comment = comment or mark.comment
