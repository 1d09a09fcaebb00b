"""Commands that score notebooks."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from rlcourse.cli.options import Column, Course, Json, Lesson, Memory, Seed
from rlcourse.cli.printing import print_lines
from rlcourse.cli.sandbox import NoSandbox, announced_isolation
from rlcourse.errors import RlcourseError, warn


def check(
    notebook: Annotated[Path, typer.Argument(metavar="NOTEBOOK|DIR", help="A .ipynb or .py file, or your folder.")],
    as_json: Json = False,
    course: Course = None,
    fail_under: Annotated[
        float | None, typer.Option(min=0, max=100, metavar="PERCENT", help="Exit with status 1 if the score is lower.")
    ] = None,
) -> None:
    """Score one notebook as grading would, or show your progress through a folder of them."""
    from rlcourse.grading.course_progress import check_folder
    from rlcourse.grading.scoring import Report
    from rlcourse.grading.selfcheck import check_file

    path = notebook.expanduser()
    report = check_folder(path, course) if path.is_dir() else check_file(path, course)
    print(json.dumps(report.to_json(), indent=2) if as_json else report)
    if fail_under is not None:
        score, most = report.score, report.max_score if isinstance(report, Report) else report.points_in_folder
        fails = 100 * score < fail_under * most - 1e-9
        print(
            f"What is there scores {score:g} of {most:g}: {'under' if fails else 'at least'} {fail_under:g}%.",
            file=sys.stderr,
        )
        raise typer.Exit(int(fails))


def grade(
    name: Lesson,
    submissions: Annotated[Path, typer.Argument(metavar="SUBMISSIONS", help="A folder or a zip.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Use the same one again to resume or to regrade.")],
    jobs: Annotated[int | None, typer.Option(min=1, help="Students at a time. Default: one for each core.")] = None,
    gradebook: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your gradebook's export, to be filled in.")
    ] = None,
    column: Column = None,
    seed: Seed = None,
    timeout: Annotated[float, typer.Option(min=0.1, help="Processor seconds for each exercise.")] = 10.0,
    memory: Memory = 2048,
    no_sandbox: NoSandbox = False,
    course: Course = None,
) -> None:
    """Score a class."""
    from tqdm import tqdm

    from rlcourse.core.machine import default_jobs
    from rlcourse.course.catalogue import find_lesson, in_order
    from rlcourse.grading.classroom.batch import Batch
    from rlcourse.grading.classroom.folder import remembered_course
    from rlcourse.grading.sandbox.runner import Limits

    if column and not gradebook:
        raise RlcourseError("--column names a column of the gradebook. Give --gradebook too.")
    submissions, out = submissions.expanduser(), out.expanduser()
    course = course or remembered_course(out)
    lesson = find_lesson(name, course)
    if course and lesson.slug not in (listed := [other.slug for other in in_order(course)]):
        warn(
            f"{course / 'course.toml'} lists {', '.join(listed)}, and not {lesson.slug}. It is graded all the same. "
            "Check the lesson in your command, or add it to `lessons` in that file."
        )
    isolation = announced_isolation([path for path in (submissions, out, gradebook, course) if path], no_sandbox)
    with tqdm(unit="student", disable=None, leave=False) as bar:

        def show(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        limits = Limits(timeout, memory)
        batch = Batch(
            lesson, submissions, out, isolation, jobs or default_jobs(), limits, seed, gradebook, column, show, course
        )
        try:
            summary = batch.run()
        except KeyboardInterrupt:
            raise RlcourseError("Interrupted. Run the same command again to carry on from here.") from None
    print_lines(summary.lines(out))
