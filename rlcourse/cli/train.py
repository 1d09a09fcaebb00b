"""`rlcourse train`."""

import json
import sys
import tomllib
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

from rlcourse.cli.options import Json


def _steps(help: str, least: int = 1) -> Any:
    # Not "STEPS": some versions of Typer would rename --steps to match it.
    return typer.Option(min=least, metavar="N", help=help)


def train(
    agent: Annotated[str | None, typer.Argument(metavar="AGENT", help="Such as dqn, ppo or actor-critic.")] = None,
    env: Annotated[str | None, typer.Argument(metavar="ENV", help="A Gymnasium id, or module:Class.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Fixes the whole run. Default: 0.")] = None,
    steps: Annotated[int | None, _steps("Default: the preset's budget and target.")] = None,
    minutes: Annotated[float | None, typer.Option(metavar="M", help="A budget of time, with evaluations.")] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="An agent's setting. May be repeated.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: a new folder under runs/.")] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Carry on a run: add it to the same command, or write --resume DIR.")
    ] = False,
    num_envs: Annotated[int | None, typer.Option(min=1, help="Copies of the env. Default: the preset's.")] = None,
    eval_every: Annotated[int | None, _steps("Between evaluations. 0 for none.", 0)] = None,
    log_every: Annotated[int | None, _steps("Between rows of metrics.csv. Default: 1,000.")] = None,
    save_every: Annotated[int | None, _steps("Between checkpoints. Default: 10,000.", 0)] = None,
    tensorboard: Annotated[bool, typer.Option("--tensorboard", help="Log for TensorBoard too.")] = False,
    as_json: Json = False,
) -> None:
    """Train an agent, and leave agent.zip, history.csv, curve.png and episode.gif."""
    from rlcourse.experiments.job import Job

    if resume and agent and not env and not out:
        out, agent = Path(agent), None
    if not (agent and env) and not (resume and out):
        raise typer.BadParameter("give AGENT and ENV, as in `rlcourse train dqn CartPole-v1`, or --resume DIR.")
    options: dict[str, float | None] = {"steps": steps, "minutes": minutes, "num_envs": num_envs}
    options |= {"eval_every": eval_every, "log_every": log_every, "save_every": save_every}
    typed = {key: value for key, value in {**options, "tensorboard": tensorboard or None}.items() if value is not None}
    job = Job(agent, env, seed, dict(map(parse_setting, settings or [])), typed, out and out.expanduser())
    with redirect_stdout(sys.stderr):  # An env may print, and stdout is for the result.
        summary = job.resume() if resume else job.start()
    if as_json:
        print(json.dumps(summary, indent=2))
    else:
        ending = {"target": " and reached its target", "interrupt": " and was interrupted"}.get(summary["stopped"], "")
        print(
            f"Trained on {summary['env']} for {summary['steps']:,} steps in {summary['train_seconds']:.1f} s{ending}."
        )
        print(f"Mean return: {summary['mean_return']:.4g}, greedy, on {summary['test_episodes']} new episodes.")
        if summary["success_rate"] is not None:
            print(f"Success rate: {summary['success_rate']:.0%}.")
        if symptoms := summary["symptoms"]:
            print(symptoms[0]["message"], f"For details: rlcourse doctor --run {summary['out']}", sep="\n")
        print(f"In {summary['out']}: agent.zip, history.csv, curve.png, episode.gif")
    raise typer.Exit(int(summary["stopped"] == "interrupt"))


def parse_setting(text: str) -> tuple[str, Any]:
    """Read 0.5, 1e5, true, True, none, return, 64,64 and (64, 64) as they are meant."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals or not key:
        raise typer.BadParameter(f"write KEY=VALUE, as in gamma=0.95, not {text!r}.", param_hint="--set")
    return key.replace("-", "_"), _parse_value(value)


def _parse_value(text: str) -> Any:
    if text.lower() in ("none", "null"):
        return None
    if "," in text or text.startswith(("(", "[")):
        return [_parse_value(item.strip()) for item in text.strip("()[]").split(",") if item.strip()]
    for parse in (int, float, lambda word: tomllib.loads(f"value = {word.lower()}")["value"]):
        try:
            return parse(text)
        except ValueError:
            continue
    return text
