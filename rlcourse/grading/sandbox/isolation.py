"""The command line that starts a worker: in one of the sandboxes, or in none."""

import json
import os
import shutil
import site
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from rlcourse.grading.sandbox import wrappers
from rlcourse.grading.sandbox.view import PACKAGE, view_without

# An instructor's environment may hold tokens and passwords, so only these are passed on.
_PASSED_ON = ("PATH", "LANG", "LD_LIBRARY_PATH", "PYTHONPATH", "PYTHONHOME", "SYSTEMROOT", "USERPROFILE", "TEMP")
_PASSED_ON_PREFIXES = ("LC_", "OPENBLAS_")
# The worker must import this very copy of rlcourse, and nothing else from the folder that it is in.
_START = """
import sys
sys.path.insert(0, sys.argv[1])
import rlcourse
del sys.path[0]
from rlcourse.grading.sandbox.worker import main
main()
"""


class Sandbox(StrEnum):
    BUBBLEWRAP = "bubblewrap"
    LANDLOCK = "Landlock"
    SANDBOX_EXEC = "sandbox-exec"
    SPARE_USER = "a spare user"


_IN_FORCE = {
    Sandbox.BUBBLEWRAP: "no network, and none of your files",
    Sandbox.LANDLOCK: "no network, and no reading or changing of your files. Code can still tell that a file exists, "
    "and its size. Bubblewrap hides that too",
    Sandbox.SANDBOX_EXEC: "no network, and no reading or changing of your files. Code can still tell that a file "
    "exists, and its size, and can leave a program running in the sandbox",
    Sandbox.SPARE_USER: "no network, and no private files. Code can still read whatever every user may",
}


@dataclass(frozen=True)
class Isolation:
    sandbox: Sandbox | None
    fork: bool
    hidden: tuple[Path, ...] = ()  # Kept from view even if they lie inside Python's own folders.
    failures: tuple[tuple[Sandbox, str], ...] = ()  # Why each sandbox that was tried is not in use.

    def __str__(self) -> str:
        return f"{self.sandbox}: {_IN_FORCE[self.sandbox]}" if self.sandbox else "time and memory limits only"

    @property
    def why_not(self) -> str:
        return "".join(f"Tried {sandbox}: {reason}.\n" for sandbox, reason in dict(self.failures).items())

    @property
    def remedy(self) -> str:
        """What an instructor can do to get a sandbox."""
        if Sandbox.BUBBLEWRAP in dict(self.failures):
            return (
                "Bubblewrap needs user namespaces. On Ubuntu 24.04 and later, AppArmor forbids them: run `sudo sysctl "
                "kernel.apparmor_restrict_unprivileged_userns=0`, which lasts until a restart. In a container, allow "
                "user namespaces, or grade outside it."
            )
        if sys.platform == "linux":
            return "Install bubblewrap, as with `sudo apt install bubblewrap`."
        return "Grade on Linux with bubblewrap installed: in a virtual machine or, on Windows, in WSL 2."

    @property
    def processes_above_a_job(self) -> int:
        if self.sandbox == Sandbox.BUBBLEWRAP:  # Its own two; then the server, and the two that hold the namespaces.
            return 5 if self.fork else 2
        return 1 if self.fork else 0

    def command(self, preload: Sequence[str], home: str) -> list[str]:
        view = view_without(self.hidden)
        options = {"preload": list(preload), "fork": self.fork, "sandbox": self.sandbox or None}
        options |= {"shown": list(map(str, view.shown)), "covered": list(map(str, view.covered))}
        python = [sys.executable, "-P", "-B", "-c", _START, str(PACKAGE.parent), json.dumps(options)]
        if self.sandbox == Sandbox.BUBBLEWRAP:
            return [*wrappers.bubblewrap(view), *python]
        if self.sandbox == Sandbox.SANDBOX_EXEC:
            return [*wrappers.sandbox_exec(view, Path(home)), *python]
        return python  # The other two are entered by each job's own process.

    def environment(self, home: str) -> dict[str, str]:
        kept = {k: v for k, v in os.environ.items() if k.upper() in _PASSED_ON or k.startswith(_PASSED_ON_PREFIXES)}
        threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
        headless = {"MPLBACKEND": "Agg", "SDL_VIDEODRIVER": "dummy", "CUDA_VISIBLE_DEVICES": "-1"}
        no_installs = {"PIP_NO_INDEX": "1", "PIP_DRY_RUN": "1"}
        fixed = {"HOME": home, "PYTHONHASHSEED": "0", "PYTHONUTF8": "1", "PYTHONUSERBASE": site.getuserbase()}
        return {**kept, **threads, **headless, **no_installs, **fixed}


def unconfined() -> Isolation:
    return Isolation(None, fork=sys.platform == "linux")  # Forking is safe after these imports on Linux alone.


def candidates(hidden: Sequence[Path] = ()) -> list[Isolation]:
    """Return the sandboxes that may work here, best first."""
    if sys.platform == "darwin":
        return [Isolation(Sandbox.SANDBOX_EXEC, False, tuple(hidden))]
    if sys.platform != "linux":
        return []
    # Some systems allow bubblewrap but no namespaces inside it. There, each job gets a bubblewrap of its own.
    wrapped = [Isolation(Sandbox.BUBBLEWRAP, fork, tuple(hidden)) for fork in (True, False) if shutil.which("bwrap")]
    return [*wrapped, Isolation(Sandbox.LANDLOCK, True, tuple(hidden))]
