"""Choosing the sandbox for a command that runs students' code."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rlcourse.errors import warn

if TYPE_CHECKING:
    from rlcourse.grading.sandbox.isolation import Isolation

NoSandbox = Annotated[bool, typer.Option("--no-sandbox", help="Run students' code with your own rights.")]


def announced_isolation(hidden: list[Path], no_sandbox: bool) -> "Isolation":
    from rlcourse.grading.sandbox.runner import best_isolation

    isolation = best_isolation(hidden)
    if isolation.sandbox:
        print(f"Isolation: {isolation}.", flush=True)
    else:
        warn(
            f"Isolation is {isolation}: students' code can read and change your files, and use the network. "
            + isolation.remedy
        )
    return isolation
