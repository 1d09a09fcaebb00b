"""Which of a student's files is graded, and what the instructor should be told about that.

The rule: of the readable files that are for this lesson, the one with the most exercises attempted; then a
notebook before a script; then the newest.
"""

import base64
import hashlib
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from rlcourse.course.lesson import Lesson
from rlcourse.errors import RlcourseError
from rlcourse.grading.platforms.canvas import without_repeat
from rlcourse.grading.submissions.notebook import Notebook, read_notebook, read_script
from rlcourse.grading.submissions.slicing import find_answers, is_plain
from rlcourse.grading.submissions.statements import written_files
from rlcourse.grading.submissions.submission import Handed, Submission, is_mentioned
from rlcourse.grading.submissions.unpacking import DATA, is_saved_agent
from rlcourse.grading.submissions.written import slimmed
from rlcourse.storage.text import read_bytes

MAX_MODULES, MAX_DATA_BYTES = 50, 16 * 2**20
NOT_ATTEMPTED = "No exercise was attempted. It may be the wrong copy."


@dataclass
class Choice:
    status: str  # "graded", or a word for why there is nothing to grade.
    file: str = ""
    notebook: Notebook | None = None
    modules: dict[str, str] = field(default_factory=dict)
    flags: list[str] = field(default_factory=list)

    @property
    def digest(self) -> str:
        cells = [cell.source for cell in self.notebook.cells] if self.notebook else []
        return hashlib.sha256(repr((self.file, sorted(cells))).encode()).hexdigest()[:16]

    @property
    def content(self) -> str:
        """A digest that does not change with the file's name."""
        cells = [cell.source for cell in self.notebook.cells] if self.notebook else []
        return hashlib.sha256(repr((cells, sorted(self.modules.values()))).encode()).hexdigest()[:16]


def is_for_lesson(lesson: Lesson, path: Path) -> bool:
    with suppress(RlcourseError):
        return _fits(lesson, read_notebook(path), path)
    return False


def _fits(lesson: Lesson, notebook: Notebook, path: Path) -> bool:
    is_project = not lesson.exercises and not notebook.lesson and path.suffix.lower() != ".py"
    return is_project or is_for(lesson, notebook)  # A project may be written in a new notebook.


def choose(lesson: Lesson, submission: Submission) -> Choice:
    flags, ranked = list(submission.problems), []
    others: list[tuple[Handed, Notebook]] = []
    unreadable = [handed for handed in submission.files if handed.path is None and handed.is_work]
    for handed in submission.files:
        if handed.path is None:
            continue
        try:
            notebook = read_notebook(handed.path)
        except RlcourseError as error:
            is_helper = handed.path.suffix.lower() == ".py" and len(submission.files) > 1
            unreadable += [] if is_helper else [handed]
            if not is_helper or handed.path.stat().st_size > 2:  # An empty __init__.py is no loss.
                flags.append(str(error).replace(str(handed.path), handed.name))
            continue
        if not _fits(lesson, notebook, handed.path):
            others.append((handed, notebook))
            continue
        modules = modules_beside(handed, submission)
        notebook.data = _data(lesson, notebook, modules, _data_beside(handed, submission))
        rank = (*effort(lesson, notebook, modules), handed.path.suffix.lower() != ".py", handed.order, handed.name)
        ranked.append((rank, Choice("graded", handed.name, slimmed(lesson, notebook), modules)))

    # A helper file that holds the answers is part of the notebook that uses it, not a rival.
    code = "\n".join(cell for _, c in ranked if c.notebook and not c.file.endswith(".py") for cell in c.notebook.code)
    helpers = {other.name for other in submission.files if other.module and is_mentioned(other.module, code)}
    helpers |= {o.name for o in submission.files if re.search(rf"%run\b.*\b{re.escape(o.original)}", code)}
    ranked = [(rank, choice) for rank, choice in ranked if choice.file not in helpers] or ranked
    best = max(ranked, key=lambda entry: entry[0], default=None)
    if unreadable and (
        best is None or (best[0][0] == 0 and lesson.exercises)
    ):  # A blank copy must not turn lost work into a 0.
        return Choice("unreadable", unreadable[0].name, flags=flags)
    if best is None:
        return _nothing_to_grade(lesson, submission, others, flags)
    choice = best[1]
    if len(ranked) > 1:
        rest = ", ".join(other.file for _, other in ranked if other is not choice)
        flags.append(f"Several files are for this lesson. {choice.file} was graded, and not {rest}.")
    if best[0][0] == 0 and lesson.exercises:
        flags.append(NOT_ATTEMPTED)
    choice.flags = flags
    return choice


def effort(lesson: Lesson, notebook: Notebook, modules: dict[str, str]) -> tuple[int, bool]:
    """Return how many exercises have been attempted, and whether the notebook has any other code of the student's."""
    code = "\n".join(notebook.code)
    outside = "\n".join(
        [*written_files(notebook.code).values(), *(t for m, t in modules.items() if is_mentioned(m, code))]
    )
    attempted = sum(
        not all(answer.untouched for answer in answers) or _defines(outside, name)
        for name, answers in find_answers(lesson, notebook, modules).items()
    )
    return attempted, not is_plain(lesson, notebook, [])


def is_for(lesson: Lesson, notebook: Notebook) -> bool:
    """Go by the lesson that the notebook names, unless the names that it defines say otherwise."""
    code = "\n".join(notebook.code)
    if notebook.lesson == lesson.slug or (not notebook.lesson and re.search(rf"""["']{lesson.slug}/""", code)):
        return True
    defined = sum(_defines(code, name) for name in lesson.exercises)
    return defined > (len(lesson.exercises) / 2 if notebook.lesson else 0)


def helper_modules(notebook: Path) -> dict[str, str]:
    """Return the scripts beside a notebook and one folder down, by path less `.py`. It may import or run them."""
    paths = [*sorted(notebook.parent.glob("*.py")), *sorted(notebook.parent.glob("*/*.py"))]
    return _modules({p.relative_to(notebook.parent).with_suffix("").as_posix(): p for p in paths if p != notebook})


def data_files(lesson: Lesson, notebook: Notebook, modules: dict[str, str], folder: Path) -> dict[str, str]:
    """Return the data files in a folder, or one folder down, that the notebook's code or the probes name."""
    paths = [path for pattern in ("*", "*/*") for path in folder.glob(pattern) if _is_data(path)]
    return _data(lesson, notebook, modules, {path.relative_to(folder).as_posix(): path for path in paths})


def _is_data(path: Path) -> bool:
    return path.suffix in (*DATA, ".ipynb") or (path.suffix == ".zip" and is_saved_agent(path))


def _data_beside(notebook: Handed, submission: Submission) -> dict[str, Path]:
    folder, paths = notebook.name.rpartition("/")[0] + "/", {}
    for other in submission.files:
        if other is not notebook and (path := other.data or (other.path if other.name.endswith(".ipynb") else None)):
            stem, _, suffix = other.original.rpartition(".")
            name = (
                other.name.removeprefix(folder) if other.name.startswith(folder) else f"{without_repeat(stem)}.{suffix}"
            )
            paths[name] = path
    return paths


def _data(lesson: Lesson, notebook: Notebook, modules: dict[str, str], paths: Mapping[str, Path]) -> dict[str, str]:
    code, files, room = "\n".join([*notebook.code, *modules.values(), lesson.probes_source]), {}, MAX_DATA_BYTES
    for name, path in paths.items():
        if name.rpartition("/")[2] in code:
            with suppress(RlcourseError):
                content = read_bytes(path, limit=room)
                files[name], room = base64.b64encode(content).decode(), room - len(content)
    return files


def modules_beside(notebook: Handed, submission: Submission) -> dict[str, str]:
    """A script can be imported by its bare name from anywhere, and by its path from a folder under the notebook."""
    scripts = [other for other in submission.files if other.module and other is not notebook]
    folder = notebook.name.rpartition("/")[0] + "/"
    paths = {other.module: other.path for other in sorted(scripts, key=lambda other: other.order)}
    paths |= {o.name.removeprefix(folder).removesuffix(".py"): o.path for o in scripts if o.name.startswith(folder)}
    if submission.platform not in ("", "moodle"):  # A later upload of only a script corrects the earlier one.
        with_notebook = {int(other.order) for other in submission.files if ".ipynb" in other.original.lower()}
        later = [o for o in scripts if o.order > notebook.order and int(o.order) not in with_notebook]
        paths |= {other.module: other.path for other in sorted(later, key=lambda other: other.order)}
    return _modules({name: path for name, path in paths.items() if path})


def _modules(paths: Mapping[str, Path]) -> dict[str, str]:
    modules: dict[str, str] = {}
    for name, path in paths.items():
        if re.fullmatch(r"[\w-]+(/[\w-]+)*", name) and len(modules) < MAX_MODULES:
            with suppress(RlcourseError):
                modules[name] = read_script(path)
    return modules


def _defines(code: str, name: str) -> bool:
    return bool(re.search(rf"^\s*(def|class) +{name}\b|^{name} *=", code, re.M))


def _nothing_to_grade(
    lesson: Lesson, submission: Submission, others: list[tuple[Handed, Notebook]], flags: list[str]
) -> Choice:
    for handed, notebook in others:
        if notebook.lesson:
            flags.append(f"{handed.name} is for the lesson {notebook.lesson}, not {lesson.slug}.")
            return Choice("wrong_lesson", handed.name, flags=flags)
    if others:
        flags.append(f"{others[0][0].name} defines none of this lesson's exercises.")
        return Choice("no_answers", others[0][0].name, flags=flags)
    names = [handed.name for handed in submission.files]
    flags.append(f"There is no .ipynb or .py file{', only ' + ', '.join(names[:5]) if names else ''}.")
    return Choice("no_notebook", names[0] if names else "", flags=flags)
