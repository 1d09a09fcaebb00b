"""Choosing the sandbox for a command that runs students' code."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rlcourse.errors import RlcourseError, warn

if TYPE_CHECKING:
    from rlcourse.grading.sandbox.isolation import Isolation

NoSandbox = Annotated[bool, typer.Option("--no-sandbox", help="Run students' code with your own rights.")]


def announced_isolation(hidden: list[Path], no_sandbox: bool) -> "Isolation":
    from rlcourse.grading.sandbox.isolation import unconfined
    from rlcourse.grading.sandbox.runner import best_isolation

    if no_sandbox:
        warn(f"Isolation is {unconfined()}: students' code can read and change your files, and use the network.")
        return unconfined()
    isolation = best_isolation(hidden)
    if not isolation.sandbox:
        raise RlcourseError(
            f"No sandbox works here, so no student's code was run.\n{isolation.why_not}{isolation.remedy}\n"
            "Or add --no-sandbox, which lets that code read and change your files, and use the network. Do that only "
            "in a virtual machine or a spare account."
        )
    print(f"Isolation: {isolation}.", flush=True)
    return isolation
