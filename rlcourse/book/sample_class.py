"""A made-up class, graded by the real grader, to show an instructor what grading gives back."""

import ast
import hashlib
import inspect
import random
import re
import tempfile
from pathlib import Path

import rlcourse
from rlcourse.book.chapters import raw
from rlcourse.book.folder import BookFolder
from rlcourse.course.catalogue import find_lesson
from rlcourse.course.lesson import Lesson
from rlcourse.course.notebooks.building import build_notebook, notebook_text
from rlcourse.grading.classroom.batch import Batch
from rlcourse.grading.sandbox.isolation import unconfined
from rlcourse.storage.files import write_file
from rlcourse.storage.text import read_text

LESSON, STUDENTS, PART = "tabular", 16, "sample-class"
PAGE = f"""\
# A sample class report

`rlcourse grade` writes a report on the class, and a page of feedback for each student. This sample is its real
output for {STUDENTS} made-up submissions to the lesson `{LESSON}`. A program made them: each answer is right, is one of
the lesson's known mistakes, or is left unwritten.
They say nothing about how often real students make each mistake.

{raw(f'<p><a class="button" href="{PART}/class.html">Open the class report</a></p>')}

The report shows the scores, then the most common mistakes and who made each. Click a student to read the feedback that
they would receive.

A real report also shows each student's code, questions for a short oral check, and the written answers beside a model
answer. Those parts would give solutions away, so they are removed here. [Grading](docs/grading.md) describes every
file, and [the marking desk](docs/marking.md) is where a person marks the written answers."""
NOTICE = """<p class="comment">This is a sample, from made-up submissions, with the code removed. \
<a href="{up}class-report.html">Back to the book</a></p>"""


def write_sample_class(folder: BookFolder) -> None:
    lesson = find_lesson(LESSON)  # Always the bundled one, so that nothing of a private lesson is in the report.
    key = hashlib.sha256(f"{rlcourse.__version__} {lesson.version} {inspect.getsource(_published)}".encode())
    if folder.saved(PART, key.hexdigest()):
        return
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        submissions, graded, rng = Path(scratch, "submissions"), Path(scratch, "graded"), random.Random(0)
        for number in range(1, STUDENTS + 1):
            write_file(submissions / f"student-{number:02}.ipynb", made_up_notebook(lesson, rng))
        Batch(lesson, submissions, graded, unconfined(), seed=1).run()  # All of this code is our own.
        names = ["class.html", *(f"feedback/{path.name}" for path in graded.glob("feedback/*.html"))]
        folder.save(PART, key.hexdigest(), {name: _published(read_text(graded / name), name) for name in names})


def made_up_notebook(lesson: Lesson, rng: random.Random) -> str:
    notebook, skill = build_notebook(lesson), rng.uniform(0.4, 1)
    for cell, solved in zip(notebook.cells, build_notebook(lesson, solutions=True).cells):
        name = cell.metadata.get("nbgrader", {}).get("grade_id", "").removesuffix("_answer")
        if name in lesson.exercises and cell.source != solved.source:
            if rng.random() < skill:
                cell.source = solved.source
            elif (wrong := _wrong_answers(lesson, name)) and rng.random() < 0.85:
                cell.source = rng.choice(wrong[:2])
    return notebook_text(notebook)


def _wrong_answers(lesson: Lesson, name: str) -> list[str]:
    """The code of each known mistake that needs only NumPy, under the exercise's name."""
    answers = []
    for mistake in lesson.exercise(name).mistakes:
        function = ast.parse(inspect.getsource(mistake.answer)).body[0]
        needs = set(mistake.answer.__code__.co_names) & mistake.answer.__globals__.keys()
        if isinstance(function, ast.FunctionDef) and needs <= {"np"}:
            function.name, function.decorator_list = name, []
            answers.append(ast.unparse(function))
    return answers


def _published(page: str, name: str) -> bytes:
    """Remove the code, and the links to the pages that hold code or a model answer."""
    page = re.sub(r"<details[^>]*><summary>[^<]*</summary><pre>.*?</pre></details>", "", page, flags=re.S)
    page = re.sub(r'<a [^>]*href="oral/[^>]*>.*?</a>', "", page)
    page = re.sub(r'<a href="questions/[^>]*>(.*?)</a>', r"\1", page)
    return page.replace("<body>", "<body>" + NOTICE.format(up="../" * (name.count("/") + 1)), 1).encode()
