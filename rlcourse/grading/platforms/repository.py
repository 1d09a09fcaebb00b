"""A lesson as a repository with one pytest test for each exercise, and a GitHub Actions workflow that runs them."""

from importlib import resources
from pathlib import Path

import jinja2

from rlcourse.course.lesson import Lesson
from rlcourse.course.notebooks.building import install_source
from rlcourse.course.notebooks.handing_out import built_text
from rlcourse.errors import RlcourseError
from rlcourse.storage.files import write_file


def write_repository(lesson: Lesson, out: Path, source: str) -> None:
    """`source` is where the repository installs rlcourse from."""
    if not lesson.exercises:
        raise RlcourseError(f"The lesson {lesson.slug} has no exercises to grade.")
    source, wheel = install_source(source, "--source"), Path(source).expanduser()
    files: dict[str, str | bytes] = {f"{lesson.name}.ipynb": built_text(lesson)}
    if source.endswith(".whl") and "://" not in source:  # The repository carries it.
        files[wheel.name], source = wheel.read_bytes(), f"./{wheel.name}"
    files["requirements.txt"] = f"{source}\npytest\n"
    templates = {
        "README.md": "README.md",
        "tests": f"test_{lesson.slug}.py",
        "workflow": ".github/workflows/tests.yml",
    }
    for template, name in templates.items():
        text = resources.files(__package__).joinpath(f"templates/{template}.jinja").read_text("utf-8")
        files[name] = jinja2.Template(text, trim_blocks=True, keep_trailing_newline=True).render(lesson=lesson)
    contents = {out / name: text.encode() if isinstance(text, str) else text for name, text in files.items()}
    for path, content in contents.items():
        if path.exists() and path.read_bytes() != content:
            raise RlcourseError(f"{path} exists and differs. Move it away first, in case it holds edits of yours.")
    for path, content in contents.items():
        write_file(path, content)
