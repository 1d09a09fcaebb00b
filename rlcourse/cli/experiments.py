"""Commands for many runs, and for finding out what is wrong."""

import json
import shlex
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rlcourse.cli.options import Json
from rlcourse.cli.train import parse_setting
from rlcourse.errors import RlcourseError
from rlcourse.storage.files import write_file

if TYPE_CHECKING:
    from rlcourse.experiments.report import Report


def sweep(
    file: Annotated[Path, typer.Argument(metavar="FILE.toml", help="The envs, agents, settings and seeds.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Runs that it holds are reused if up to date.")],
    jobs: Annotated[int | None, typer.Option(min=1, help="Runs at a time. Default: one for each core.")] = None,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Ray cluster.")] = None,
) -> None:
    """Train agents x settings x seeds, and compare them."""
    from rlcourse.experiments import sweep as sweeping
    from rlcourse.experiments.sweep_file import read_sweep_file

    sys.path.append(str(file.resolve().parent))  # So that module:Class finds a file beside it.
    try:
        comparison = sweeping.sweep(**read_sweep_file(file), out=out, jobs=jobs, ray=ray)
    except KeyboardInterrupt:
        raise RlcourseError("Interrupted. The finished runs are kept: run the same command to carry on.") from None
    print(comparison, f"{comparison.new_runs} runs were new.", *_saved(comparison, out), sep="\n")
    raise typer.Exit(int(bool(comparison.failures)))


def report(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="One or more sweep folders.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Where to write. Default: the one folder.")] = None,
) -> None:
    """Write the comparison of sweeps as report.html, table.csv and table.tex."""
    from rlcourse.experiments.comparison import compare

    if out is None and len(folders) > 1:
        raise RlcourseError("Say where the report on these folders goes: add --out DIR.")
    comparison = compare(folders)
    print(comparison, *_saved(comparison, out or folders[0]), sep="\n")


def _saved(comparison: "Report", folder: Path) -> list[Path]:
    return [comparison.save(folder / name) for name in ("table.csv", "table.tex", "report.html")]


def doctor(
    env: Annotated[str | None, typer.Argument(metavar="[ENV]", help="A Gymnasium id, or module:Class.")] = None,
    agent: Annotated[str | None, typer.Option(help="Examine this agent instead: a name, or module:Class.")] = None,
    run: Annotated[Path | None, typer.Option(metavar="DIR", help="Examine this run's folder instead.")] = None,
    as_json: Json = False,
) -> None:
    """Check an environment, an agent, a run or, bare, the installation."""
    from rlcourse.diagnostics.doctor import doctor
    from rlcourse.training.run_folder import read_history

    if run and (env or agent):
        raise typer.BadParameter("examine a run, an env or an agent, one at a time.")
    with redirect_stdout(sys.stderr):  # An env may print, and stdout is for the result.
        diagnosis = doctor(read_history(run) if run else env, agent=agent)
    print(json.dumps(diagnosis.to_json(), indent=2) if as_json else diagnosis)
    if run and diagnosis.figure:
        from rlcourse.render.plots.curves import as_png

        picture = write_file(run / "doctor.png", as_png(diagnosis.figure))
        if not as_json:
            print(f"The picture is {picture}")


def tune(
    agent: Annotated[str, typer.Argument(metavar="AGENT", help="Such as dqn or ppo.")],
    env: Annotated[str, typer.Argument(metavar="ENV", help="A Gymnasium id, or module:Class.")],
    minutes: Annotated[float | None, typer.Option(help="The time to take, confirming included. Default: 5.")] = None,
    trials: Annotated[int | None, typer.Option(min=1, help="How many settings to try.")] = None,
    steps: Annotated[int | None, typer.Option(min=1, metavar="N", help="In each run. Default: the preset's.")] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A setting to hold fixed. May be repeated.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Fixes the search.")] = 0,
    jobs: Annotated[int | None, typer.Option(min=1, help="Runs at a time. Default: one for each core.")] = None,
) -> None:
    """Search for an agent's best settings on an env, and confirm them on new seeds."""
    from rlcourse.experiments.tuning import tune

    fixed = dict(map(parse_setting, settings or []))
    try:
        found = tune(agent, env, minutes=minutes, trials=trials, steps=steps, fixed=fixed, seed=seed, jobs=jobs)
    except KeyboardInterrupt:
        raise RlcourseError("Interrupted before any settings were confirmed.") from None
    command = ["rlcourse", "train", agent, env, "--steps", str(found.steps), "--seed", str(found.seeds[0])]
    for name, value in found.settings.items():
        command += ["--set", f"{name}={str(value).replace(' ', '')}"]
    print("Or run:", shlex.join(command))
