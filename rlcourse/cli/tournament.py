"""The command that plays students' saved agents against each other."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rlcourse.cli.options import Memory, Seed
from rlcourse.cli.printing import print_lines
from rlcourse.cli.sandbox import NoSandbox, announced_isolation
from rlcourse.errors import RlcourseError

if TYPE_CHECKING:
    from rlcourse.grading.tournament.standings import Standing

JOBS = 2  # Each has two sandboxes, and each of those may import TensorFlow.


def tournament(
    submissions: Annotated[Path, typer.Argument(metavar="SUBMISSIONS", help="A class's folder or zip.")],
    env: Annotated[str, typer.Argument(metavar="ENV", help="A two-player game: an id, or module:Class of your own.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the page and the games go.")] = Path("tournament"),
    games: Annotated[
        int | None, typer.Option(min=2, max=1000, help="For each pair. Default: as before in --out, or 4 to 20.")
    ] = None,
    move_seconds: Annotated[
        float | None, typer.Option(min=0.05, max=3600, help="For each move. Default: as before in --out, or 1.")
    ] = None,
    hide_names: Annotated[
        bool | None, typer.Option("--hide-names/--show-names", help="Use aliases. Default: as before in --out.")
    ] = None,
    seed: Seed = None,
    code: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A script or notebook that defines an agent's class.")
    ] = None,
    memory: Memory = 2048,
    jobs: Annotated[int | None, typer.Option(min=1, help=f"Games to play at once. Default: up to {JOBS}.")] = None,
    no_sandbox: NoSandbox = False,
) -> None:
    """Play saved agents against each other, and write a page of ratings, results and replays."""
    from tqdm import tqdm

    from rlcourse.core.machine import default_jobs
    from rlcourse.grading.projects.workers import Workers
    from rlcourse.grading.sandbox.runner import Limits
    from rlcourse.grading.tournament.running import Options, run_tournament

    submissions, out = submissions.expanduser(), out.expanduser()
    isolation = announced_isolation([submissions, out], no_sandbox)
    workers = Workers(isolation, Limits(megabytes=memory), jobs or min(default_jobs(), JOBS))
    options = Options(games, move_seconds, seed, hide_names, code or [])
    with tqdm(unit="pair", disable=None, leave=False) as bar:

        def show(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        try:
            summary = run_tournament(submissions, env, out, workers, options, show)
        except KeyboardInterrupt:
            raise RlcourseError("Interrupted. Run the same command again to carry on from here.") from None
    print_lines([*map(_line, summary.standings), *summary.notes])
    print(f"Those are ratings, with 95% intervals. Games played now: {summary.played}.")
    print(f"In {out}: tournament.html, ratings.csv")
    if summary.hide_names:
        print("Publish only those two. The other files, key.csv among them, hold names.")


def _line(line: "Standing") -> str:
    name = f"{line.label} (benchmark)" if line.player.is_benchmark else line.player.student
    rating = line.rating
    score = f"{round(rating.value)} ({round(rating.low)} to {round(rating.high)})" if rating else "no rating."
    return " ".join([f"{name}: {score}", *" ".join(line.remarks).split()])
