"""Commands that play students' saved agents."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rlcourse.cli.options import Memory, Seed
from rlcourse.cli.printing import print_lines
from rlcourse.cli.sandbox import NoSandbox, announced_isolation
from rlcourse.errors import RlcourseError

if TYPE_CHECKING:
    from rlcourse.grading.projects.results import Result


def evaluate(
    agents: Annotated[
        Path,
        typer.Argument(metavar="AGENT|SUBMISSIONS", help="A saved agent, a run folder, or a class's folder or zip."),
    ],
    env: Annotated[str, typer.Argument(metavar="ENV", help="A Gymnasium id, or module:Class of your own.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the table and clips go.")] = Path("evaluation"),
    episodes: Annotated[
        int | None, typer.Option(min=2, help="For each agent. Default: as before in --out, or 20.")
    ] = None,
    seed: Seed = None,
    code: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A script or notebook that defines the agent's class.")
    ] = None,
    timeout: Annotated[float, typer.Option(min=1, help="Seconds for each agent, for all its episodes.")] = 120,
    memory: Memory = 2048,
    jobs: Annotated[int | None, typer.Option(min=1, help="Agents to play at once. Default: one a core.")] = None,
    no_sandbox: NoSandbox = False,
) -> None:
    """Score saved agents on hidden episodes, with intervals and a clip of each."""
    from tqdm import tqdm

    from rlcourse.core.machine import default_jobs
    from rlcourse.grading.projects.evaluating import evaluate_agents
    from rlcourse.grading.projects.workers import Workers
    from rlcourse.grading.sandbox.runner import Limits

    agents, out = agents.expanduser(), out.expanduser()
    workers = Workers(announced_isolation([agents, out], no_sandbox), Limits(timeout, memory), jobs or default_jobs())
    with tqdm(unit="agent", disable=None, leave=False) as bar:

        def show(result: "Result", total: int) -> None:
            bar.total = total
            bar.update()
            with tqdm.external_write_mode():
                print_lines([_line(result)])

        try:
            summary = evaluate_agents(
                agents, env, out, workers, episodes=episodes, seed=seed, code=code or [], on_result=show
            )
        except KeyboardInterrupt:
            raise RlcourseError("Interrupted. Run the same command again to carry on from here.") from None
    print_lines(summary.notes)
    print("Those are mean returns, with 95% intervals.")
    print(f"Played now: {summary.played}. In the table: {len(summary.results)}.")
    print(f"In {out}: evaluation.html, evaluation.csv, clips/")


def _line(result: "Result") -> str:
    score = "no score." if result.mean is None else f"{result.mean:.4g} ({result.low:.4g} to {result.high:.4g})"
    return " ".join([f"{result.student}: {score}", *" ".join(result.remarks).split()])
