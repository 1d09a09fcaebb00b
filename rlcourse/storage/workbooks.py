"""Reading an .xlsx workbook as the text that its cells show."""

import io
import re
import warnings
import zipfile
from pathlib import Path

from rlcourse.errors import RlcourseError

MAX_UNPACKED_BYTES, MAX_CELLS = 200 * 2**20, 2_000_000


def read_sheets(path: Path, data: bytes) -> dict[str, list[list[str]]]:
    """Return the rows of each sheet that is not hidden, by its title."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise RlcourseError(f"{path} unpacks to more than {MAX_UNPACKED_BYTES // 2**20} MiB. Save it as CSV.")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About styles and extensions, which are not read.
            return _shown(path, data)
    except RlcourseError:
        raise
    except Exception as error:  # The library raises many kinds for a damaged file.
        raise RlcourseError(f"{path} is not a readable .xlsx workbook. Save it again, or as CSV UTF-8.") from error


def _shown(path: Path, data: bytes) -> dict[str, list[list[str]]]:
    import openpyxl

    # A formula's last result is stored beside it, and the library reads one or the other.
    results, formulas = (
        openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=wanted) for wanted in (True, False)
    )
    sheets: dict[str, list[list[str]]] = {}
    count = 0
    for sheet in results.worksheets:
        if sheet.sheet_state != "visible":
            continue
        sheet.reset_dimensions()  # Some programs record too small a size.
        formulas[sheet.title].reset_dimensions()
        rows = sheets[sheet.title] = []
        for row, typed in zip(sheet.iter_rows(), formulas[sheet.title].iter_rows()):
            count += len(row) + 1
            if count > MAX_CELLS:
                raise RlcourseError(f"{path} has more than {MAX_CELLS:,} cells. Is it the right file?")
            for cell, source in zip(row, typed):
                if source.data_type == "f" and cell.value is None and cell.data_type != "str":
                    raise RlcourseError(
                        f"{path}, cell {source.coordinate}, has a formula with no result. Open it, and save it again."
                    )
            rows.append([_text(cell.value, cell.number_format or "") for cell in row])
    return sheets


def _text(value: object, number_format: str) -> str:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    if "%" in re.sub(r'"[^"]*"|\\.', "", number_format):  # A typed -10% is stored as -0.1.
        return f"{100 * value:.12g}%"
    if value == int(value):
        return str(int(value)).zfill(len(number_format) if set(number_format) == {"0"} else 0)
    return f"{value:.12g}"
