"""Reading what a student handed in: a notebook from any editor, or one exported as a script."""

import base64
import itertools
import json
import re
from collections import Counter
from dataclasses import dataclass, field
from importlib.util import decode_source
from pathlib import Path
from typing import Any

from rlcourse.errors import RlcourseError
from rlcourse.storage.text import read_bytes, read_text

MAX_FILE_BYTES = 256 * 2**20  # With its stored outputs.
MAX_SOURCE_CHARACTERS = 2**20  # Without them.
MAX_CELLS = 5_000
NOT_SHOWN = "[An output that only a notebook can show.]"
_CELL_BREAK = re.compile(r"^# ?(?:%%(?![a-z])|In ?\[[ \d]*\]:).*$", re.M)
_PICTURE = re.compile(r"data:image/(?:png|jpeg|gif|webp|svg\+xml);base64,[A-Za-z0-9+/=]+")


@dataclass
class Cell:
    source: str
    is_code: bool = False
    id: str = ""
    role: str = ""  # The exercise or question that the lesson made this cell for.
    output: str = ""
    pictures: list[str] = field(default_factory=list)  # Pasted or plotted, as data: URLs.
    # Each output in order, in the forms that it has: "text", "markdown", "html" and "picture". This is what a marker
    # sees. `output` and `pictures` make an answer's digest, so reading them differently would unsettle stored marks.
    displays: list[dict[str, str]] = field(default_factory=list)


@dataclass
class Notebook:
    cells: list[Cell]
    stamp: dict[str, str] = field(default_factory=dict)
    data: dict[str, str] = field(default_factory=dict)  # Files beside it that its code names, in base64.

    @property
    def code(self) -> list[str]:
        return [cell.source for cell in self.cells if cell.is_code]

    @property
    def lesson(self) -> str | None:
        """The lesson that its checks name or, failing that, its stamp."""
        named = re.findall(r"""\bcheck(?:_all)?\(\s*["'](\w+)["'/]""", "\n".join(self.code))
        return Counter(named).most_common(1)[0][0] if named else self.stamp.get("lesson")

    @property
    def shown_as_passed(self) -> set[str]:
        """The exercises that passed when the student ran it, going by the outputs that were saved."""
        outputs = (cell.output for cell in self.cells)
        return {name for text in outputs for name in re.findall(r"^(\w+): [\d.]+/[\d.]+\. Correct\.", text, re.M)}


def read_script(path: Path, limit: int = MAX_SOURCE_CHARACTERS) -> str:
    """Read a .py file as Python itself would."""
    try:
        return decode_source(read_bytes(path, limit=limit))
    except (SyntaxError, UnicodeError) as error:
        raise RlcourseError(f"{path} is not UTF-8 text. Save it again with the encoding UTF-8.") from error


def read_notebook(path: Path) -> Notebook:
    is_script = path.suffix.lower() == ".py"
    text = read_script(path, MAX_FILE_BYTES) if is_script else read_text(path, limit=MAX_FILE_BYTES)
    if not text.strip():
        raise RlcourseError(f"{path.name} is empty. Save the notebook again, and hand in that file.")
    is_json = text.lstrip().startswith("{")
    if not is_json and "\0" not in text and (is_script or re.search(r"^(def|class) \w", text, re.M)):
        return _limited(_from_script(text), path.name)
    try:
        return from_json(json.loads(text, strict=False), path.name)
    except (json.JSONDecodeError, RecursionError) as error:
        cause = "it has git conflict markers in it" if "\n<<<<<<< " in text else f"it is not whole JSON: {error}"
        raise RlcourseError(f"{path.name} is not a readable notebook: {cause}. Save or download it again.") from error


def from_json(data: Any, name: str) -> Notebook:
    try:
        cells = [_cell(cell) for cell in (data["cells"] if "cells" in data else data["worksheets"][0]["cells"])]
    except (KeyError, TypeError, IndexError, AttributeError) as error:
        raise RlcourseError(f"{name} is JSON, but not a notebook: it has no list of cells. Save it again.") from error
    stamp = _table(_table(data.get("metadata")).get("rlcourse"))
    return _limited(Notebook(cells, {key: str(value)[:80] for key, value in stamp.items()}), name)


def _cell(data: dict[str, Any]) -> Cell:
    metadata = _table(data.get("metadata"))
    cell = Cell(_text(data.get("source", data.get("input"))), data["cell_type"] == "code")
    cell.id = _text(data.get("id") or metadata.get("id"))  # Colab moves it.
    cell.role = _text(_table(metadata.get("nbgrader")).get("grade_id"))
    if not cell.is_code:
        cell.source, cell.pictures = _PICTURE.sub("attachment:", cell.source), _PICTURE.findall(cell.source)
    for attachment in _table(data.get("attachments")).values():
        cell.pictures += _pictures(_table(attachment))
    for output in map(_table, data.get("outputs") or []):
        shown = _table(output.get("data"))
        pictures = _pictures(shown)
        error = f"{_text(output['ename'])}: {_text(output.get('evalue'))}" if "ename" in output else ""
        text = "" if pictures else _text(output.get("text")) or _readable(shown)
        cell.output += f"{(text or error).rstrip()}\n" if text or error else ""
        cell.pictures += pictures
    cell.displays = _displays([_table(output) for output in data.get("outputs") or []])
    return cell


def _displays(outputs: list[dict[str, object]]) -> list[dict[str, str]]:
    displays = []
    for is_printed, run in itertools.groupby(outputs, key=lambda output: "text" in output):
        if is_printed:  # One line may be saved in several pieces.
            displays.append({"text": "".join(_text(output["text"]) for output in run)})
        else:
            displays += [_forms(output) for output in run if "ename" in output or output.get("data")]
    return displays


def _forms(output: dict[str, object]) -> dict[str, str]:
    if "ename" in output:
        return {"text": f"{_text(output['ename'])}: {_text(output.get('evalue'))}"}
    shown = _table(output["data"])
    plain = _text(shown.get("text/plain"))
    is_placeholder = re.fullmatch(r"<[\w.]+ (object|at |size |image ).*>", plain) and len(shown) > 1
    forms = {
        "text": "" if is_placeholder else plain,
        "markdown": _text(shown.get("text/markdown") or shown.get("text/latex")),
        "html": _text(shown.get("text/html")),
        "picture": "".join(_pictures({kind: form for kind, form in shown.items() if kind != "text/html"})),
    }
    return {name: form for name, form in forms.items() if form}


def _readable(shown: dict[str, object]) -> str:
    """Return the form of an output that reads best as text."""
    plain = _text(shown.get("text/plain"))
    plain = "" if re.fullmatch(r"<[\w.]+ (object|at ).*>", plain) else plain
    forms = [_text(shown.get("text/markdown")), _text(shown.get("text/latex")), plain, _text(shown.get("text/html"))]
    return next(filter(None, forms), NOT_SHOWN if shown else "")


def _pictures(shown: dict[str, object]) -> list[str]:
    """Return the picture among the forms of one output or attachment, or the pictures in its HTML."""
    for kind, content in shown.items():
        text = base64.b64encode(_text(content).encode()).decode() if kind == "image/svg+xml" else _text(content)
        if kind.startswith("image/") and _PICTURE.fullmatch(url := f"data:{kind};base64,{''.join(text.split())}"):
            return [url]
    return _PICTURE.findall(_text(shown.get("text/html")))


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(value: object) -> str:
    """A notebook holds text as one string, or as a list of lines."""
    text = "".join(map(str, value)) if isinstance(value, list) else str(value or "")
    return text.replace("\r\n", "\n").encode("utf-8", "replace").decode()


def _from_script(text: str) -> Notebook:
    """Jupyter, VS Code and jupytext turn prose into comments, and Colab turns it into strings."""
    chunks = _CELL_BREAK.split(text)
    cells = [Cell(chunk, is_code=True, role="script") for chunk in chunks if re.search(r"^[ \t]*[^#\s]", chunk, re.M)]
    # A comment may be inside a function, so the code above is left whole. Here is all of it again, to read in order.
    for chunk in chunks:
        parts = re.split(r'((?:^#.*\n?)+|^""".*(?:\n.*)*?"""$)', chunk[:MAX_SOURCE_CHARACTERS], flags=re.M)
        texts = (re.sub(r"^# ?", "", part, flags=re.M) if part[:1] == "#" else part.strip('"') for part in parts)
        cells += [Cell(text) for text in texts if text.strip()]
    return Notebook(cells)


def _limited(notebook: Notebook, name: str) -> Notebook:
    if sum(map(len, notebook.code)) > MAX_SOURCE_CHARACTERS:
        raise RlcourseError(f"{name} has more than 1 MiB of code, which is the limit. Remove any pasted data.")
    if len(notebook.cells) > MAX_CELLS:
        raise RlcourseError(f"{name} has more than {MAX_CELLS:,} cells, which is the limit. Remove some.")
    return notebook
