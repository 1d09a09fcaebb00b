"""The two sandboxes that are programs. Each function returns what goes before the worker's own command."""

import os
import shutil
from pathlib import Path

from rlcourse.grading.sandbox.confinement import SCRATCH
from rlcourse.grading.sandbox.view import View

# A later rule wins over an earlier one.
_PROFILE = """\
(version 1)
(deny default)
(allow process-fork process-exec file-read-metadata sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.proc"))
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom") (literal "/dev/zero"))
(allow file-read* file-write-data (literal "/dev/null"))
"""


def bubblewrap(view: View) -> list[str]:
    command = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--unshare-user", "--die-with-parent"]
    command += ["--new-session", "--cap-drop", "ALL", "--uid", "1000", "--gid", "1000"]
    command += ["--proc", "/proc", "--dev", "/dev", "--dir", "/tmp"]
    for path in view.shown:
        command += ["--ro-bind", str(path), str(path)]
    for path in view.shown:
        # If what is shown is a link, the same files appear under its name too.
        real = path.resolve()
        for place in (path / inner.relative_to(real) for inner in view.covered if real in inner.parents):
            if place.is_dir():
                command += ["--tmpfs", str(place), "--remount-ro", str(place)]
            elif place.exists():
                command += ["--ro-bind", os.devnull, str(place)]
    return [*command, "--tmpfs", SCRATCH, "--chdir", SCRATCH, "--remount-ro", "/dev", "--remount-ro", "/"]


def sandbox_exec(view: View, scratch: Path) -> list[str]:
    rules = [("allow file-read* file-map-executable", path) for path in view.shown]
    rules += [("deny file-read*", path) for path in view.covered]
    rules += [("allow file-read* file-write*", scratch)]
    command, profile = ["/usr/bin/sandbox-exec"], _PROFILE
    for number, (rule, path) in enumerate(rules):  # As parameters, so that no path is read as part of the profile.
        command += ["-D", f"PATH{number}={path.resolve()}"]
        profile += f'({rule} (subpath (param "PATH{number}")))\n'
    return [*command, "-p", profile]
