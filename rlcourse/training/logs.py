"""Where a run's metrics are written as it goes."""

import csv
import io
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from rlcourse.errors import RlcourseError, warn
from rlcourse.storage.files import write_file
from rlcourse.storage.spreadsheets import csv_text
from rlcourse.storage.text import read_text

if TYPE_CHECKING:
    from tensorboard.summary import Writer

HEADER = ["step", "metric", "value"]


class Logs:
    """metrics.csv, with a row for each metric at each logged step, and TensorBoard's files if they are wanted."""

    def __init__(self, folder: Path, *, up_to_step: int, tensorboard: bool) -> None:
        self._path, self._waiting = folder / "metrics.csv", ""
        self._board = require_tensorboard()(str(folder / "tensorboard")) if tensorboard else None
        # A killed run logged past its last checkpoint, and may have been stopped half-way through a row.
        text = read_text(self._path, limit=2**30) if self._path.exists() and up_to_step else ""
        rows = csv.reader(io.StringIO(text[: text.rfind("\n") + 1]))
        kept = [row for row in rows if len(row) == 3 and row[0].isdigit() and int(row[0]) <= up_to_step]
        write_file(self._path, csv_text([HEADER, *kept]))

    def write(self, step: int, values: dict[str, float]) -> None:
        self._waiting += csv_text([step, name, f"{value:.8g}"] for name, value in values.items())
        self._append()
        if self._board:
            for name, value in values.items():
                self._board.add_scalar(name, value, step)
            self._board.flush()

    def _append(self) -> None:
        # On Windows, Excel locks a file that it shows. The rows wait until it is closed.
        with suppress(PermissionError), open(self._path, "a", encoding="utf-8", newline="") as file:
            file.write(self._waiting)
            self._waiting = ""

    def close(self) -> None:
        self._append()
        if self._waiting:
            rest = write_file(self._path.with_name("metrics-rest.csv"), csv_text([HEADER]) + self._waiting)
            warn(f"{self._path} is open in another program, so its last rows are in {rest.name}.")
        if self._board:
            self._board.close()


def require_tensorboard() -> "type[Writer]":
    try:
        from tensorboard.summary import Writer
    except ImportError as error:
        raise RlcourseError("Logging to TensorBoard needs its package. Run: pip install tensorboard") from error
    return Writer
