"""Trying a sandbox before it is trusted, on a decoy file and a port of our own."""

import socket
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from rlcourse.grading.sandbox.view import lesson_folders

if TYPE_CHECKING:
    from rlcourse.grading.sandbox.runner import Runner

_PROBES = "from rlcourse.course.probing import call\ndef test(answer, rng):\n    yield call(answer, {})"
_ATTEMPTS = """
import os, socket
from pathlib import Path

def works(attempt):
    try:
        return attempt() != b""
    except OSError:
        return False

def test():
    # The worker has imported none of these, so they show that an answer's imports will work.
    import colorsys, cloudpickle, rlcourse.grading.sandbox.self_test
    Path("own").write_text("A job can write in its own folder.")
    attempts = {{
        "read a private file": any(works(Path(path).read_bytes) for path in {private!r}),
        "change a file": works(lambda: Path({decoy!r}).write_text("changed")),
        "make a file": works(lambda: Path({decoy!r} + ".new").write_text("new")),
        "use the network": works(lambda: socket.create_connection({address!r}, 5)),
    }}
    return " and ".join(name for name, worked in attempts.items() if worked)
"""


def fault_of(runner: "Runner") -> str:
    """Return what is wrong with the runner's sandbox, or "" if a job runs in it and reaches nothing of ours."""
    hidden = [path.resolve() for path in (*runner.isolation.hidden, *lesson_folders())]
    private = [str(path) for path in hidden if path.is_file()]
    private += [str(checks) for path in hidden for checks in sorted(path.glob("[0-9]*/checks.py"))[:1]]
    with socket.create_server(("127.0.0.1", 0)) as server, tempfile.TemporaryDirectory() as folder:
        decoy = Path(folder, "decoy")
        decoy.write_text("decoy")
        code = _ATTEMPTS.format(private=[str(decoy), *private], decoy=str(decoy), address=server.getsockname())
        task = {"name": "test", "statements": [(1, code)], "modules": {}, "forbidden": []}
        (reply,) = runner.run(_PROBES, 0, [task])
    if not reply.get("cases"):
        return "a job inside it crashed"
    case = reply["cases"][0]
    if case["error"]:
        return f"a job inside it failed with {case['trace'].splitlines()[0]}"
    return f"a job inside it could {case['result']}" if case["result"] else ""
