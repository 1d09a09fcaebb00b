"""Filling in the HTML templates of grading, the desk, the term and projects. Every value is escaped."""

import functools

import jinja2
import markupsafe

from rlcourse.course.evidence import as_html
from rlcourse.grading.classroom.displays import display
from rlcourse.grading.classroom.prose import prose, verbatim
from rlcourse.grading.classroom.records import file_stem
from rlcourse.storage.spreadsheets import as_cell


def render(template: str, **values: object) -> str:
    return _environment().get_template(f"{template}.html").render(**values)


@functools.cache
def _environment() -> jinja2.Environment:
    loader = jinja2.ChoiceLoader(
        [jinja2.PackageLoader(f"rlcourse.grading.{p}") for p in ("classroom", "desk", "term", "projects", "tournament")]
    )
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters |= {"stem": file_stem, "points": lambda value: "–" if value is None else as_cell(float(value))}
    environment.filters |= {
        "prose": prose,
        "line": verbatim,
        "display": display,
        "with_code": lambda words: markupsafe.Markup(as_html(words)),
    }
    return environment
