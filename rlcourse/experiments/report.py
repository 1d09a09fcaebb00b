"""What a comparison on one env and one on several have in common: a page, and a table to export."""

import base64
from pathlib import Path
from typing import NamedTuple

from rlcourse.experiments import tables
from rlcourse.experiments.setups import as_keywords
from rlcourse.experiments.statistics import Estimate
from rlcourse.storage.files import PathLike, write_file
from rlcourse.storage.spreadsheets import csv_bytes, write_csv

MAX_FOR_ALL_PAIRS, MAX_CURVES = 4, 7


class Verdict(NamedTuple):
    first: str  # The one that is ranked higher.
    second: str
    probability: Estimate  # That a run of the first beats a run of the second.
    clear: bool
    text: str

    def __str__(self) -> str:
        return f"{self.text} Probability of improvement: {chance(self.probability)}."


class Report:
    template: str
    score_meaning: str

    @property
    def table(self) -> list[tables.Row]:
        raise NotImplementedError

    def save(self, path: PathLike) -> Path:
        """Write one HTML page or, to a name that ends in .csv or .tex, the table."""
        suffix = Path(path).suffix.lower()
        if suffix == ".csv":
            return self.to_csv(path)
        return write_file(path, self.to_latex() if suffix == ".tex" else self._html(page=True))

    def to_csv(self, path: PathLike) -> Path:
        """Write the table, with a row for each env and agent."""
        return write_csv(path, tables.csv_rows(self.table))

    def to_latex(self, path: PathLike | None = None) -> str:
        """Return the table as a LaTeX tabular, and write it to `path` if there is one."""
        text = tables.latex(self.table, self.score_meaning)
        if path is not None:
            write_file(path, text)
        return text

    def _repr_html_(self) -> str:
        return self._html(page=False)

    def _html(self, *, page: bool) -> str:
        import jinja2

        environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__), autoescape=True, trim_blocks=True)
        environment.filters |= {"chance": chance, "rounded": tables.rounded, "keywords": as_keywords}
        environment.globals |= {"page": page, "max_curves": MAX_CURVES}
        return environment.get_template(self.template).render(
            report=self,
            csv=base64.b64encode(csv_bytes(tables.csv_rows(self.table))).decode(),
            latex=base64.b64encode(self.to_latex().encode()).decode(),
        )


def chance(probability: Estimate) -> str:
    return "{:.2f} ({:.2f} to {:.2f})".format(*probability)
