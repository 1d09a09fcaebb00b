"""Commands that play students' saved agents."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rlcourse.cli.options import Memory, Seed
from rlcourse.cli.printing import print_lines
from rlcourse.cli.sandbox import NoSandbox, announced_isolation

if TYPE_CHECKING:
    from rlcourse.grading.projects.playing import Played


def evaluate(
    agents: Annotated[
        Path,
        typer.Argument(metavar="AGENT|SUBMISSIONS", help="A saved agent, a run folder, or a class's folder or zip."),
    ],
    env: Annotated[str, typer.Argument(metavar="ENV", help="A Gymnasium id, or module:Class of your own.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the table and clips go.")] = Path("evaluation"),
    episodes: Annotated[int, typer.Option(min=2, help="For each agent.")] = 20,
    seed: Seed = None,
    code: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A script or notebook that defines the agent's class.")
    ] = None,
    timeout: Annotated[float, typer.Option(min=1, help="Seconds for each agent, for all its episodes.")] = 120,
    memory: Memory = 2048,
    no_sandbox: NoSandbox = False,
) -> None:
    """Score saved agents on hidden episodes, with intervals and a clip of each."""
    from rlcourse.core.environments.making import describe
    from rlcourse.grading.projects.table import PRELOAD, evaluate_agents
    from rlcourse.grading.sandbox.runner import Limits, Runner

    def show(played: "Played") -> None:
        score = (
            "no score."
            if played.mean is None
            else "{:.4g} ({:.4g} to {:.4g})".format(played.mean, *played.interval or ())
        )
        print_lines([" ".join([f"{played.entry.student}: {score}", *" ".join(played.remarks).split()])])

    describe(env)
    agents, out = agents.expanduser(), out.expanduser()
    with Runner(announced_isolation([agents, out], no_sandbox), PRELOAD, Limits(timeout, memory)) as runner:
        evaluate_agents(agents, env, out, runner, episodes=episodes, seed=seed, code=code or [], on_result=show)
    print(f"Those are mean returns, with 95% intervals. In {out}: evaluation.html, evaluation.csv, clips/")
