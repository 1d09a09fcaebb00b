"""What grading leaves in desk/ for the markers. With it they need neither the course folder nor TensorFlow."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

from rlcourse.course.lesson import Lesson
from rlcourse.course.notebooks.building import lesson_cells
from rlcourse.errors import RlcourseError
from rlcourse.grading.classroom.adjustments import Adjustments
from rlcourse.grading.classroom.marks import NO_NOTEBOOK, Grade
from rlcourse.grading.classroom.records import GRADING_FORMAT, file_stem
from rlcourse.grading.submissions.notebook import Cell
from rlcourse.grading.submissions.written import Written
from rlcourse.storage.files import write_file
from rlcourse.storage.text import read_versioned_json

WRITTEN, CODE, CRITERION = "written", "code", "rubric"
WHOLE_NOTEBOOK = "whole notebook"  # What every line of a rubric is marked from.
_REMEDY = "Run your `rlcourse grade` command again."


class Place(NamedTuple):
    """A student in the queue for one question."""

    student: str
    name: str
    answer: str  # Its digest.
    settled: str  # What adjustments.csv says of it, which the desk cannot overrule.
    matches: list[str]


@dataclass
class Question:
    name: str
    kind: str
    points: float
    asked: str  # Markdown.
    model: str
    queue: list[Place]


@dataclass
class Index:
    slug: str
    title: str
    questions: dict[str, Question]
    former: dict[str, str]  # The real id for each anonymous one.


class Sheet(NamedTuple):
    answer: Written
    digest: str
    message: str  # The check's.


def questions_of(lesson: Lesson) -> dict[str, Question]:
    """Return what is asked and the model answer, for everything that a person may mark."""
    found, cells = {}, lesson_cells(lesson, solutions=True)
    for before, cell in zip(cells, cells[1:]):
        role = cell.metadata.get("nbgrader", {}).get("grade_id", "")
        if role in lesson.questions:
            asked = before.source[before.source.rfind("\n#") + 1 :]  # From its own heading.
            found[role] = Question(role, WRITTEN, lesson.questions[role], asked, cell.source.partition("\n\n")[2], [])
        elif role in lesson.exercises:
            found[role] = Question(role, CODE, lesson.exercises[role], "", f"````python\n{before.source}\n````", [])
    for name, line in lesson.criteria.items():
        found[name] = Question(name, CRITERION, lesson.questions[name], line.asks, "", [])
    return dict(sorted(found.items(), key=lambda item: item[1].kind == CODE))


def write_sheets(out: Path, lesson: Lesson, grade: Grade, code: dict[str, str]) -> None:
    answers = grade.written | {name: Written([Cell(text, is_code=True)]) for name, text in code.items()}
    sheets = {
        WHOLE_NOTEBOOK if name in lesson.criteria else name: [asdict(answer), mark.answer, mark.message]
        for name, mark in grade.marks.items()
        if (answer := answers.get(name)) is not None and mark.status != "passed"
    }
    write_file(_sheets_path(out, grade.student), json.dumps({"format": GRADING_FORMAT, **sheets}))


def write_index(
    out: Path, lesson: Lesson, grades: list[Grade], adjustments: Adjustments, former: dict[str, str]
) -> None:
    questions = questions_of(lesson)
    for name, question in questions.items():
        # The same mistakes come together, so that they get the same marks.
        for grade in sorted(grades, key=lambda grade: grade.marks[name].mistakes):
            mark, typed = grade.marks[name], adjustments.get(grade.student, name).score
            has_work = bool(mark.answer) and mark.status not in ("passed", "unwritten", "missing")
            if grade.own_file and not is_excused(grade, name) and (has_work or question.kind == CRITERION):
                settled = "" if typed is None else f"adjustments.csv gives it {typed:g}."
                matches = [match for match in grade.matches if match.startswith(f"{name} ")]
                question.queue.append(Place(grade.student, grade.name, mark.answer, settled, matches))
    index = Index(lesson.slug, lesson.title, questions, former)
    write_file(index_path(out), json.dumps({"format": GRADING_FORMAT, **asdict(index)}))


def is_excused(grade: Grade, name: str) -> bool:
    """Such an answer needs no mark, so it is in no queue and no count."""
    return grade.status == "excused" or grade.marks[name].excused


def read_index(out: Path) -> Index:
    if not index_path(out).exists():
        advice = _REMEDY if (out / "grading.json").exists() else "Give the --out folder of `rlcourse grade`."
        raise RlcourseError(f"{out} has nothing to mark in it. {advice}")
    data = read_versioned_json(index_path(out), GRADING_FORMAT, _REMEDY)
    try:
        questions = {
            name: Question(**fields | {"queue": [Place(*place) for place in fields["queue"]]})
            for name, fields in data["questions"].items()
        }
        return Index(data["slug"], data["title"], questions, data["former"])
    except (KeyError, TypeError, AttributeError) as error:
        raise RlcourseError(f"{index_path(out)} is damaged. {_REMEDY}") from error


def read_sheet(out: Path, student: str, question: Question) -> Sheet:
    sheets = read_versioned_json(_sheets_path(out, student), GRADING_FORMAT, _REMEDY)
    if not (sheet := sheets.get(WHOLE_NOTEBOOK if question.kind == CRITERION else question.name)):
        return Sheet(Written(doubts=["there is no notebook to show. Open the student's own files."]), NO_NOTEBOOK, "")
    answer, digest, message = sheet
    cells, elsewhere = ([Cell(**cell) for cell in answer[part]] for part in ("cells", "elsewhere"))
    return Sheet(Written(cells, answer["doubts"], elsewhere), digest, message)


def index_path(out: Path) -> Path:
    return out / "desk" / "index.json"


def _sheets_path(out: Path, student: str) -> Path:
    return out / "desk" / "students" / f"{file_stem(student)}.json"
