"""The HTML pages, each in one file, and each student's answers as a script."""

import math
import statistics
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from rlcourse.course.lesson import Lesson
from rlcourse.grading.classroom.marks import Grade, Mark
from rlcourse.grading.classroom.oral import oral_topics
from rlcourse.grading.classroom.records import file_stem
from rlcourse.grading.classroom.templating import render
from rlcourse.grading.desk.sheets import WRITTEN, is_excused, questions_of, write_sheets
from rlcourse.grading.scoring import Scored
from rlcourse.storage.files import write_file
from rlcourse.storage.spreadsheets import csv_text

PHONE_LABELS = 36  # So many characters fit under the histogram on a phone.
OUTCOMES = {
    "passed": "passed",
    "mistake": "named mistake",
    "wrong": "wrong in another way",
    "unwritten": "not written",
    "missing": "not found",
    "error": "raised an error",
    "syntax": "syntax error",
    "timeout": "timed out",
    "memory": "out of memory",
    "crash": "crashed",
    "library": "called the library",
}


def write_student_files(out: Path, lesson: Lesson, grade: Grade, scores: dict[str, Scored]) -> None:
    stem, answers = file_stem(grade.student), [scored.answer for scored in scores.values()]
    write_file(out / "feedback" / f"{stem}.html", render("feedback", lesson=lesson, grade=grade, scores=scores))
    if grade.code:
        write_file(
            out / "oral" / f"{stem}.html", render("oral", lesson=lesson, grade=grade, topics=oral_topics(lesson, grade))
        )
    if not grade.own_file:
        (out / "answers" / f"{stem}.py").unlink(missing_ok=True)
        return
    write_sheets(out, lesson, grade, {name: scored.answer.code for name, scored in scores.items()})
    # Each statement once, and none that the lesson gave: those would make everyone look alike.
    given = "\n".join(lesson.given_code)
    parts: dict[str, None] = {}
    for answer in answers:
        parts |= dict.fromkeys(answer.modules.values())
        parts |= dict.fromkeys(s.source for s in answer.statements if s.kind == "import" or s.source not in given)
        parts |= dict.fromkeys(["# " + answer.broken.source.replace("\n", "\n# ")] if answer.broken else [])
    if answers:
        write_file(out / "answers" / f"{stem}.py", "\n\n".join(parts) + "\n")


def write_class_pages(out: Path, lesson: Lesson, summary: Any, seed: int, isolation: str) -> None:
    grades: list[Grade] = summary.grades
    scores = [grade.score for grade in summary.students if grade.score is not None]
    made, words = defaultdict(list), {}
    outcomes: dict[str, Counter[str]] = {name: Counter() for name in lesson.exercises}
    for grade in grades:
        for name, mark in grade.marks.items():
            if mark.status:
                outcomes[name]["mistake" if mark.mistakes else mark.status] += 1
            for mistake in mark.mistakes:
                made[name, mistake].append(grade.student)
                words[name, mistake] = "For example: " + mark.message.partition("\n\n")[0]
    listed = {(name, m.name): m.message for name in lesson.exercises for m in lesson.exercise(name).mistakes}
    commonest = sorted(made, key=lambda key: -len(made[key]))
    mistakes = [(made[key], *key, (words | listed)[key], key in listed) for key in commonest]
    averages = (statistics.mean(scores), statistics.median(scores)) if scores else None
    bins = _histogram(scores, grades[0].max_score)
    answered = {name: _to_mark(grades, name) for name in lesson.questions}
    facts: dict[str, Any] = {
        "bins": bins,
        "label_step": math.ceil(len(bins) * max(len(f"{round(edge, 2):g}") + 1 for edge, _ in bins) / PHONE_LABELS),
        "marked": {
            name: (sum(_is_settled(grade.marks[name]) for grade in some), len(some)) for name, some in answered.items()
        },
        "averages": averages,
        "graded": len(scores),
    }
    facts |= {"mistakes": mistakes, "outcomes": outcomes, "seed": seed, "isolation": isolation, "OUTCOMES": OUTCOMES}
    write_file(out / "class.html", render("class", lesson=lesson, summary=summary, **facts))
    for name, question in questions_of(lesson).items():
        if question.kind == WRITTEN:
            waiting = [grade for grade in answered[name] if grade.marks[name].score is None]
            lines = csv_text([grade.student, name, "", ""] for grade in waiting)
            page = render(
                "question", lesson=lesson, grades=grades, question=question, lines=lines, is_excused=is_excused
            )
            write_file(out / "questions" / f"{name}.html", page)


def _to_mark(grades: list[Grade], name: str) -> list[Grade]:
    return [grade for grade in grades if grade.own_file and grade.marks[name].answer and not is_excused(grade, name)]


def _is_settled(mark: Mark) -> bool:
    return mark.score is not None and not mark.unsettled


def _histogram(scores: list[float], most: float) -> list[tuple[float, int]]:
    """Return the lower edge and the count of each bin: one for each point, or for each tenth of a long lesson."""
    width = 1 if 1 <= most <= 20 else (most or 1) / 10
    counts = Counter(int(min(score, most) / width + 1e-9) for score in scores)
    return [(index * width, counts[index]) for index in range(int(most / width + 1e-9) + 1)]
