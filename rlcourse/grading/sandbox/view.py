"""Which files a sandbox shows to a worker: the system's libraries, Python and rlcourse, without any lesson."""

import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rlcourse.course.catalogue import bundled_folder

PACKAGE = Path(__file__).resolve().parents[2]
_LINUX = ["/usr", "/bin", "/lib", "/lib64", "/nix/store", "/etc/ld.so.cache", "/etc/alternatives", "/etc/fonts"]
_LINUX += ["/sys/devices/system/cpu"]
_MACOS = ["/usr", "/bin", "/System/Library", "/System/Volumes/Preboot", "/Library/Apple", "/private/var/db/dyld"]
_MACOS += ["/private/var/db/timezone", "/private/var/select", "/opt/homebrew/Cellar", "/opt/local/lib", "/nix/store"]
# Only these parts of a prefix: a virtual environment may have been made in the course's own folder.
_IN_A_PREFIX = ("bin", "lib", "lib64", "pyvenv.cfg", "Python", "Resources")


@dataclass(frozen=True)
class View:
    shown: list[Path]  # None lies inside another.
    covered: list[Path]  # What is hidden although it lies inside one of those.


def view_without(hidden: Sequence[Path]) -> View:
    system = map(Path, _MACOS if sys.platform == "darwin" else _LINUX)
    prefixes = [Path(prefix, part) for prefix in (sys.prefix, sys.base_prefix) for part in _IN_A_PREFIX]
    shown = _outermost([path for path in (*system, *_libraries(), *prefixes, PACKAGE) if path.exists()])
    private = [path.resolve() for path in (*hidden, *lesson_folders(), Path(tempfile.gettempdir()))]
    roots = [path.resolve() for path in shown]
    return View(shown, _outermost([path for path in private if any(root in path.parents for root in roots)]))


def lesson_folders() -> list[Path]:
    """Return where the bundled solutions may be: with this copy of rlcourse, and with any other that is installed."""
    return [bundled_folder(), *(library / "rlcourse" / "_lessons" for library in _libraries())]


def _libraries() -> list[Path]:
    return [Path(entry) for entry in sys.path if Path(entry).name in ("site-packages", "dist-packages")]


def _outermost(paths: list[Path]) -> list[Path]:
    return sorted({path for path in paths if not any(other in path.parents for other in paths)})
