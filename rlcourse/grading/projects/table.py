"""Writing an evaluation's table and page."""

from pathlib import Path

from rlcourse.grading.classroom.templating import render
from rlcourse.grading.projects.results import COLUMNS, Evaluation
from rlcourse.storage.files import write_file
from rlcourse.storage.spreadsheets import write_csv


def write_table(out: Path, evaluation: Evaluation, isolation: str, doubt: str) -> None:
    """`doubt` is about every score, so it stands above them on the page, and beside each in the table."""
    results = sorted(evaluation.results.values(), key=lambda r: (r.mean is None, -(r.mean or 0), r.student))
    rows: list[list[object]] = []
    for result in results:
        episodes = 0 if result.mean is None else evaluation.episodes
        flags = [*result.remarks, doubt] if episodes else result.remarks
        scores = [result.mean, result.low, result.high, episodes]
        rows.append([result.student, result.name, *scores, result.kind, result.file, " ".join(flags).strip()])
    write_csv(out / "evaluation.csv", [COLUMNS, *rows])
    facts = {"env": evaluation.env, "episodes": evaluation.episodes, "isolation": isolation, "doubt": doubt}
    write_file(out / "evaluation.html", render("evaluation", results=results, **facts))
    for stale in set(out.glob("clips/*.gif")) - {out / result.clip for result in results if result.has_clip}:
        stale.unlink()
