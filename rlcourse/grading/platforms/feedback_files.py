"""Feedback as each platform's bulk upload needs it.

Canvas attaches an uploaded file under the name of the student's own, so it has to open as that kind of file.
"""

import io
import re
import textwrap
import zipfile
from pathlib import Path

import nbformat
from nbformat.v4 import new_markdown_cell, new_notebook

from rlcourse.grading.classroom.marks import Grade
from rlcourse.grading.classroom.records import file_stem
from rlcourse.grading.platforms import canvas
from rlcourse.storage.files import atomic_write
from rlcourse.storage.spreadsheets import as_cell


def write_feedback_zip(out: Path, title: str, grades: list[Grade]) -> list[str]:
    """Return notes for the instructor."""
    left_out, on_platform = [], any(grade.platform == "canvas" or grade.feedback_name for grade in grades)
    with atomic_write(out / "feedback.zip") as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for grade in grades:
            page = out / "feedback" / f"{file_stem(grade.student)}.html"
            if not grade.own_file and not grade.feedback_name and on_platform:
                left_out.append(grade.student)
                continue
            if grade.platform != "canvas":
                archive.write(page, grade.feedback_name or page.name)
                continue
            name = canvas.feedback_name(grade.file.partition("/")[0], grade.student)
            if content := _for_canvas(name.lower(), _paragraphs(title, grade), page):
                archive.writestr(name, content)
            else:
                left_out.append(grade.student)
    note = "handed in no file that feedback can be attached as, so feedback.zip has none. Their pages are in feedback/."
    return [f"{', '.join(left_out)} {note}"] if left_out else []


def _for_canvas(name: str, paragraphs: list[tuple[str, str]], page: Path) -> str | bytes | None:
    if name.endswith((".ipynb", ".ipynb.txt", ".ipynb.json")):
        cells = [
            new_markdown_cell(f"## {heading}{_fenced(text)}", id=f"part-{index}")
            for index, (heading, text) in enumerate(paragraphs)
        ]
        return nbformat.writes(new_notebook(cells=cells))
    if name.endswith(".py"):
        lines = "\n\n".join(f"{heading}\n{text}".strip() for heading, text in paragraphs).splitlines()
        return "".join(f"# {line}".rstrip() + "\n" for line in lines)
    if name.endswith(".zip"):
        with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
            archive.write(page, "feedback.html")
        return data.getvalue()
    return page.read_bytes() if name.endswith(".html") and not re.search(r"_\d+_(link|text)\.html$", name) else None


def _paragraphs(title: str, grade: Grade) -> list[tuple[str, str]]:
    if grade.status == "excused":
        return [(f"{title}: excused", grade.comment)]
    if grade.score is None:
        return [(f"{title}: not graded yet", "\n".join(grade.why_no_score))]
    paragraphs = [
        (
            f"{title}: {as_cell(grade.score)} of {as_cell(grade.max_score)}",
            "\n".join([*grade.steps, grade.comment]).strip(),
        )
    ]
    for name, mark in grade.marks.items():
        by_hand = f"{'Marked by' if mark.adjusted else 'From'} your instructor. {mark.comment}"
        parts = [by_hand if mark.adjusted or mark.comment else "", mark.message]
        paragraphs.append((f"{name}: {mark.wording}", "\n\n".join(filter(None, parts))))
    return paragraphs


def _fenced(text: str) -> str:
    """In a fence longer than any of its own, text stays text. Sentences are wrapped, since a fence does not wrap."""
    fence = "`" * (3 + max(map(len, re.findall("`+", text)), default=0))
    lines = [textwrap.fill(line, 100, subsequent_indent="  ") for line in text.splitlines()]
    return "\n".join(["\n", f"{fence}text", *lines, fence]) if text else ""
