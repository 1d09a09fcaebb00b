"""Reading tables as spreadsheets save them, and writing CSV files in which text stays text."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer

from rlcourse.errors import RlcourseError, warn
from rlcourse.storage.files import PathLike, write_file
from rlcourse.storage.text import MAX_TEXT_BYTES, read_bytes
from rlcourse.storage.workbooks import read_sheets

_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d{1,3})?")
UNICODE = ("ascii", "utf_8", "utf_16", "utf_32", "utf_16_le", "utf_16_be")
# What Excel saves as plain CSV. The library has to guess among these, which a list of names is too little for.
WINDOWS = ("cp1252", "cp1251", "cp932")
_FORMULA_START = ("=", "+", "-", "@", "\t", "\r")


@dataclass
class Table:
    header: list[str]
    rows: list[tuple[int, list[str]]]  # Each with its line number, and at least as wide as the header.
    delimiter: str  # Empty for a workbook.
    line: int  # The header's.


def read_table(
    path: Path,
    is_header: Callable[[list[str]], bool],
    expected: str,
    *,
    limit: int = MAX_TEXT_BYTES,
    encodings: Sequence[str] = UNICODE,
) -> Table:
    """Read a CSV file or a workbook, from the header under any title rows."""
    data = read_bytes(path, limit=limit)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise RlcourseError(f"{path} is an old or protected workbook. Save it as .xlsx or CSV UTF-8, with no password.")
    if data.startswith(b"PK\x03\x04"):
        table = _from_workbook(path, data, is_header)
    else:
        table = _from_text(path, _text(path, data, encodings), is_header)
    if table is None:
        raise RlcourseError(f"{path} does not look like {expected}")
    return table


def _from_workbook(path: Path, data: bytes, is_header: Callable[[list[str]], bool]) -> Table | None:
    sheets = {title: _table(enumerate(rows, 1), is_header, "") for title, rows in read_sheets(path, data).items()}
    tables = {title: table for title, table in sheets.items() if table}
    if len(tables) > 1:
        raise RlcourseError(
            f"{path} has such a table on several sheets: {', '.join(tables)}. Keep one, or hide the rest."
        )
    return next(iter(tables.values()), None)


def _from_text(path: Path, text: str, is_header: Callable[[list[str]], bool]) -> Table | None:
    tables = []
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            tables.append(_table([(reader.line_num, row) for row in reader], is_header, delimiter))
        except csv.Error as error:
            raise RlcourseError(f"{path}, line {reader.line_num}: {error}. Is a closing quote missing?") from error
    # Cut at its decimal commas, a student's row can pass for a header. The real one comes first.
    table = min(filter(None, tables), key=lambda table: (table.line, -len(table.header)), default=None)
    if table:
        _require_closed_quotes(path, text, table.delimiter)
    return table


def _table(
    lines: Iterable[tuple[int, list[str]]], is_header: Callable[[list[str]], bool], delimiter: str
) -> Table | None:
    """Blank rows and repeated headers are dropped."""
    cleaned = ((line, [_cleaned(cell) for cell in row]) for line, row in lines)
    rows = [(line, row) for line, row in cleaned if any(row)]
    for index, (start, header) in enumerate(rows[:30]):
        if is_header(header):
            body = [(line, row + [""] * (len(header) - len(row))) for line, row in rows[index + 1 :] if row != header]
            return Table(header, body, delimiter, start)
    return None


def _text(path: Path, data: bytes, encodings: Sequence[str]) -> str:
    match = charset_normalizer.from_bytes(data, cp_isolation=list(encodings)).best()
    if match is None:
        raise RlcourseError(
            f"{path} is not in a Unicode encoding, so its accented letters cannot be told for certain. "
            "Use the file as it was exported, or save it as CSV UTF-8 or .xlsx."
        )
    text = re.sub(r"\r+\n?", "\n", str(match)).rstrip("\x1a")
    if match.encoding not in UNICODE:
        letters = "".join(dict.fromkeys(letter for letter in text if not letter.isascii()))
        advice = f"If any of {letters[:60]!r} is not what you typed, save it as CSV UTF-8."
        warn(f"{path} was read as {match.encoding}. {advice}")
    return text


def number(text: str) -> float | None:
    """Read 1.5 or 1,5. A score is never large enough to need a thousands separator."""
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([as_cell(value) for value in row] for row in rows)
    return text.getvalue()


def with_mark(text: str) -> bytes:
    """Excel reads accents rightly only after a byte-order mark."""
    return text.encode("ascii" if text.isascii() else "utf-8-sig", "replace")


def csv_bytes(rows: Iterable[Sequence[object]]) -> bytes:
    return with_mark(csv_text(rows))


def write_csv(path: PathLike, rows: Iterable[Sequence[object]]) -> Path:
    return write_file(path, csv_bytes(rows))


def as_cell(value: object) -> str:
    """A spreadsheet runs a cell that starts with = as a formula, unless an apostrophe comes first."""
    if isinstance(value, float):
        return f"{round(value, 4):.10g}"
    text = "" if value is None else str(value)
    risky = text.lstrip(" ").startswith(_FORMULA_START) and text != "-" and number(text) is None
    return f"'{text}" if risky else text


def _cleaned(cell: str) -> str:
    cell = unicodedata.normalize("NFC", cell).replace("\u200b", "").replace("\ufeff", "").strip()
    if wrapped := re.fullmatch(r'="(.*)"', cell):  # How exports keep an id's leading zeros.
        return wrapped[1]
    return cell[1:] if cell.startswith("'") and (cell[1:].startswith(_FORMULA_START) or cell[1:].isdigit()) else cell


def _require_closed_quotes(path: Path, text: str, delimiter: str) -> None:
    """An open quote would swallow every later row into one cell, and their marks with it."""
    rows = list(csv.reader(io.StringIO(f"{text}\nend"), delimiter=delimiter, skipinitialspace=True))
    if rows[-1] != ["end"]:
        line = text.count("\n") + 2 - rows[-1][-1].count("\n")
        raise RlcourseError(f"{path}, line {line}: a quote is opened and never closed. Close it, or remove it.")
