"""`rlcourse export`: handing a lesson to another grader."""

from pathlib import Path
from typing import Annotated

import typer

from rlcourse.cli.options import Course, Lesson, Seed

export = typer.Typer(no_args_is_help=True, help="Hand a lesson to another grader.", rich_markup_mode=None)


@export.command()
def gradescope(
    name: Lesson,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The zip to write.")] = Path("autograder.zip"),
    seed: Seed = None,
    course: Course = None,
) -> None:
    """Write a Gradescope autograder."""
    from rlcourse.course.catalogue import find_lesson
    from rlcourse.grading.platforms.gradescope import write_autograder
    from rlcourse.grading.scoring import secret_seed

    lesson = find_lesson(name, course)
    path = write_autograder(lesson, secret_seed() if seed is None else seed, out.expanduser())
    print(f"{path}: upload it with {lesson.points:g} autograder points, and give it 1.5 GB of memory or more.")


@export.command()
def nbgrader(
    name: Lesson,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Your nbgrader course folder.")],
    course: Course = None,
) -> None:
    """Write an nbgrader assignment."""
    from rlcourse.course.catalogue import find_lesson
    from rlcourse.grading.platforms.nbgrader import write_assignment

    lesson = find_lesson(name, course)
    print(f"{write_assignment(lesson, out.expanduser())}: next, run `nbgrader generate_assignment {lesson.slug}`.")


@export.command()
def pytest(
    name: Lesson,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The repository's folder.")],
    source: Annotated[str, typer.Option(metavar="URL|WHEEL", help="Where it installs rlcourse from.")],
    course: Course = None,
) -> None:
    """Write a repository with one pytest test for each exercise, and a CI workflow that runs them."""
    from rlcourse.course.catalogue import find_lesson
    from rlcourse.grading.platforms.repository import write_repository

    write_repository(find_lesson(name, course), out.expanduser(), source)
    print(f"{out}: run `pytest` there. Students can edit these tests, so take marks from `rlcourse grade`.")
