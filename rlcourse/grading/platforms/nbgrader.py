"""A lesson as an nbgrader assignment, for a course that already runs on nbgrader."""

import re
from pathlib import Path

from rlcourse.course.lesson import Lesson
from rlcourse.course.notebooks.building import HAND_IN, build_notebook, notebook_text
from rlcourse.course.notebooks.source import BEGIN, END, STARTER, with_solutions, without_solutions
from rlcourse.errors import RlcourseError
from rlcourse.storage.files import write_file

CONFIG = """\
c = get_config()  # noqa: F821
c.CourseDirectory.course_id = "rlcourse"
c.ExecutePreprocessor.timeout = 900  # nbgrader runs the training cells too.
"""
TEST = """\
from IPython.display import clear_output

result = {check}
assert result.passed, result.message
clear_output()  # nbgrader gives 0 to a cell that shows a warning or a log line."""


def write_assignment(lesson: Lesson, out: Path) -> Path:
    if not lesson.exercises:
        raise RlcourseError(f"The lesson {lesson.slug} has no exercises to grade.")
    notebook, origin = build_notebook(lesson), lesson.folder / "lesson.py"
    sources = {c.metadata.get("exercise") or c.metadata.get("question"): c.source for c in lesson.cells}
    notebook.cells = [cell for cell in notebook.cells if cell.source != HAND_IN and "rl.check_all(" not in cell.source]
    for cell in notebook.cells:
        name = cell.metadata.get("nbgrader", {}).get("grade_id", "")
        if name in lesson.exercises:  # nbgrader gives the points to a cell that raises nothing.
            cell.source = TEST.format(check=cell.source)
        elif name in lesson.questions:
            cell.source = f"{cell.source.splitlines()[0]}\n\n{BEGIN}\n{sources[name]}\n{END}"
        elif name:
            source = sources[name.removesuffix("_answer")]
            cell.source = with_solutions(source, origin, markers=True)
            if STARTER in source:  # nbgrader has only one kind of stub, so the broken code goes above it.
                broken = re.sub(r"^", "# ", without_solutions(source, origin), flags=re.M)
                cell.source = f"# This is the code to fix. Write the fixed version below.\n{broken}\n\n{cell.source}"

    path, text = out / "source" / lesson.slug / f"{lesson.name}.ipynb", notebook_text(notebook)
    if path.exists() and path.read_text("utf-8") != text:
        raise RlcourseError(f"{path} exists and differs. Move it away first, in case it holds edits of yours.")
    if not (out / "nbgrader_config.py").exists():
        write_file(out / "nbgrader_config.py", CONFIG)
    return write_file(path, text)
