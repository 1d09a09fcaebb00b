"""Whether a person's mark still stands. It was given for one answer, out of so many points."""

from rlcourse.course.lesson import Lesson
from rlcourse.grading.classroom.adjustments import WHOLE, Adjustments
from rlcourse.grading.classroom.records import MarkedText, Record
from rlcourse.grading.submissions.file_choice import Choice
from rlcourse.grading.submissions.slicing import find_answers
from rlcourse.grading.submissions.written import written_answers


def marked_texts(lesson: Lesson, shown: Record, now: Choice, adjustments: Adjustments) -> dict[str, MarkedText]:
    """Return what each of a student's rows in adjustments.csv was given for.

    A row that is new, or has been edited, was given for the work in the record that the marker was `shown`.
    """
    points = {**lesson.exercises, **lesson.questions, WHOLE: None}
    rows = {name: row for name in points if (row := adjustments.get(shown.student, name)).score is not None}
    marked = {}
    for name, (score, comment) in rows.items():
        earlier = shown.marked.get(name)
        if earlier and earlier[:2] == (score, comment):
            mark = earlier if earlier.out_of else earlier._replace(out_of=points[name])
        else:
            mark = MarkedText(score or 0.0, comment, answer_digest(lesson, shown.choice, name), points[name])
        # An exercise's code is picked out by rules that may change, so its mark is tied to the whole file.
        if name in lesson.exercises and mark.digest == shown.choice.content != now.content:
            is_same = _code(lesson, shown.choice, name) == _code(lesson, now, name)
            mark = mark._replace(digest=now.content) if is_same else mark
        marked[name] = mark
    return marked


def answer_digest(lesson: Lesson, choice: Choice, name: str) -> str:
    if choice.notebook and name in lesson.questions:
        return written_answers(lesson, choice.notebook)[name].digest
    return choice.content


def _code(lesson: Lesson, choice: Choice, name: str) -> list[str]:
    answers = find_answers(lesson, choice.notebook, choice.modules)[name] if choice.notebook else []
    return [answer.code for answer in answers]
