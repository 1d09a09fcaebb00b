"""A student scoring their own notebook, from its last cell or with `rlcourse check`."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from rlcourse.course import release
from rlcourse.course.catalogue import lessons
from rlcourse.course.checking import active_lesson, check_answer
from rlcourse.course.lesson import VISIBLE_SEED, Lesson
from rlcourse.course.notebooks.handing_out import digest_of
from rlcourse.errors import RlcourseError
from rlcourse.grading.sandbox.isolation import Isolation, unconfined
from rlcourse.grading.sandbox.runner import Runner, best_isolation
from rlcourse.grading.scoring import Report, preload_for, score_answers, with_evidence
from rlcourse.grading.submissions.file_choice import data_files, helper_modules, is_for
from rlcourse.grading.submissions.notebook import Cell, Notebook, from_json, read_notebook
from rlcourse.grading.submissions.written import written_answers
from rlcourse.grading.trials import Trials

MAX_NOTEBOOKS = 200  # In a student's folder.
CHECK_SEED = 1  # Not the inputs that `rl.check` shows, just as grading's will not be.


def check_file(path: Path, course: Path | None = None) -> Report:
    """Score a saved notebook or script, working out for itself which lesson that is."""
    notebook = read_notebook(path)
    lesson = lesson_of(notebook, path, course)
    return score_notebook(lesson, notebook, path, for_own_work(course))


def check_all(lesson: str) -> Report:
    """Score the notebook that calls this, as grading will: from its saved text, in a fresh process."""
    namespace = sys._getframe(1).f_globals
    notebook, origin = _own_notebook(namespace, lesson)
    found = _packed_lesson(notebook) or active_lesson(lesson)  # In a fresh kernel, no cell has loaded the checks.
    report = score_notebook(found, notebook, Path.cwd() / "notebook.ipynb", for_own_work())
    report.notes.append(f"Scored from {origin}.")
    unsaved = [
        r.name
        for r in report.results
        if r.status not in ("passed", "timeout", "memory", "crash")
        and check_answer(found, r.name, namespace.get(r.name), explain=False)
    ]
    if unsaved:
        report.notes.append(
            f"Your {', '.join(unsaved)} passes as it is in memory, but not as grading finds it. Save the notebook and "
            "run this cell again. If that does not help, it relies on a cell that you have since changed or deleted."
        )
    return report


def for_own_work(course: Path | None = None) -> Isolation:
    """A student's own code needs no sandbox. Linux's is used if it works, to show what grading will refuse."""
    return best_isolation([course] if course else []) if sys.platform == "linux" else unconfined()


def score_notebook(lesson: Lesson, notebook: Notebook, path: Path, isolation: Isolation) -> Report:
    if not lesson.exercises:
        return Report(
            lesson.slug,
            lesson.version,
            [],
            ["No check scores this lesson. If it is marked at all, a person does that."],
        )
    with Runner(isolation, preload_for(lesson)) as runner:
        runner.start()
        return score_in(runner, lesson, notebook, path)


def score_in(runner: Runner, lesson: Lesson, notebook: Notebook, path: Path) -> Report:
    modules = helper_modules(path)
    notebook.data = data_files(lesson, notebook, modules, path.parent)
    seed = VISIBLE_SEED if isinstance(lesson, release.Release) else CHECK_SEED
    trials = Trials(lesson, runner)
    first = score_answers(trials, notebook, modules, seed)
    unnamed = {name: scored for name, scored in with_evidence(first).items() if scored.result.status != "mistake"}
    scores = (first | score_answers(trials, notebook, modules, seed, unnamed)).values()
    report = Report(lesson.slug, lesson.version, [scored.result for scored in scores])
    report.notes += [flag for scored in scores for flag in scored.flags]
    if notebook.stamp.get("version", lesson.version) != lesson.version:
        report.notes.append(
            "The lesson has been revised since this notebook was made. It was scored on the new checks."
        )
    for question, answer in written_answers(lesson, notebook).items():
        if question in lesson.criteria:
            continue
        report.notes.append(
            f"The written question {question} is not in this total. A person marks it, out of "
            f"{lesson.questions[question]:g}.{'' if answer else ' It has no answer yet.'}"
        )
        if answer:
            report.notes += [f"For the written question {question}, {doubt}" for doubt in answer.doubts]
    return report


def lesson_of(notebook: Notebook, path: Path, course: Path | None) -> Lesson:
    if course is None and (packed := _packed_lesson(notebook)):
        return packed
    known = sorted(lessons(course), key=lambda lesson: lesson.slug != notebook.lesson)
    for lesson in known:
        if is_for(lesson, notebook):
            return lesson
    for lesson in known:
        if path.stem.startswith(lesson.name):
            return lesson
    named = f"is for the lesson {notebook.lesson!r}, which is not installed" if notebook.lesson else "answers no lesson"
    raise RlcourseError(f"{path.name} {named}. Check the file; for an instructor's own lesson, add --course DIR.")


def _packed_lesson(notebook: Notebook) -> Lesson | None:
    packed = re.search(r'load_checks\(\s*"""([^"]+)"""', "\n".join(notebook.code))
    return release.unpack(packed[1]) if packed else None


def _own_notebook(namespace: dict[str, Any], lesson: str) -> tuple[Notebook, str]:
    if "google.colab" in sys.modules:
        with suppress(Exception):  # Colab keeps no file, and this request is not a documented one.
            reply = sys.modules["google.colab"]._message.blocking_request("get_ipynb", timeout_sec=30)
            return from_json(reply["ipynb"], "This notebook"), "the notebook as Colab holds it"
    if files := _saved_copies(namespace, lesson):
        (path, notebook), others = files[0], ", ".join(path.name for path, _ in files[1:])
        return notebook, f"{path.name} as it was last saved" + (f", and not from {others}" if others else "")
    if "In" not in namespace:
        raise RlcourseError("check_all scores the notebook that calls it. For a file, run: rlcourse check FILE")
    origin = "the cells that you have run, since the saved file was not found. `rlcourse check FILE` scores that"
    return Notebook([Cell(source, is_code=True) for source in namespace["In"]]), origin


def _saved_copies(namespace: dict[str, Any], slug: str) -> list[tuple[Path, Notebook]]:
    """Return the files that the running notebook may be, likeliest first.

    VS Code and Jupyter say what the file is called. After a rename that name is stale, and may even belong to a
    new blank copy, so it counts for less than holding the cells that this kernel has run.
    """
    names = (namespace.get("__vsc_ipynb_file__"), namespace.get("__session__"), os.getenv("JPY_SESSION_NAME"))
    named = [path.resolve() for name in names if name for path in (Path(name), Path(Path(name).name))]
    ran, ranked = {source.strip() for source in namespace.get("In", [])}, []
    beside = sorted(Path.cwd().resolve().glob("*.ipynb"))[:MAX_NOTEBOOKS] if ran else []
    for path in dict.fromkeys([*named, *beside]):
        with suppress(RlcourseError):
            notebook = read_notebook(path)
            lesson = _packed_lesson(notebook) or active_lesson(slug)
            if slug in (lesson.slug, lesson.name, str(lesson.number)) and is_for(lesson, notebook):
                shared = len(ran & {source.strip() for source in notebook.code})
                is_edited = notebook.stamp.get("digest") != digest_of([cell.source for cell in notebook.cells])
                rank = shared, is_edited, path in named, path.stat().st_mtime
                ranked.append((rank, path, notebook))
    return [(path, notebook) for _, path, notebook in sorted(ranked, key=lambda entry: entry[0], reverse=True)]
