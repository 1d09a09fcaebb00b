"""Landlock, with which a Linux process gives up its own right to open files. It needs no namespaces."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from landlockpy import AccessFS, Ruleset, Scope

_READ = AccessFS.READ_FILE | AccessFS.EXECUTE
_CHANGE = AccessFS.WRITE_FILE | AccessFS.TRUNCATE
_MAKE = AccessFS.MAKE_REG | AccessFS.MAKE_DIR | AccessFS.MAKE_SYM | AccessFS.MAKE_FIFO | AccessFS.REFER
_REMOVE = AccessFS.REMOVE_FILE | AccessFS.REMOVE_DIR
_HARMLESS = ("/dev/zero", "/dev/random", "/dev/urandom", "/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/proc/self")


def restrict(shown: list[str], covered: list[str], scratch: str) -> None:
    """Call it before any thread starts: it binds this thread, and whatever that starts later."""
    # The kernel forgets a rule on /proc once nothing holds that file open.
    readable = [*shown, *(path for path in _HARMLESS if os.path.exists(path))]
    for path in readable:
        os.open(path, os.O_PATH)
    with Ruleset(scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET) as rules:
        for path in readable:
            for part, access in _around(Path(path).resolve(), list(map(Path, covered))):
                with suppress(FileNotFoundError):
                    rules.allow_path(part, access)
        rules.allow_path(os.devnull, AccessFS.READ_FILE | _CHANGE)
        rules.allow_path(scratch, _READ | AccessFS.READ_DIR | _CHANGE | _MAKE | _REMOVE)
        rules.restrict()


def _around(path: Path, covered: list[Path]) -> Iterator[tuple[Path, AccessFS]]:
    """Landlock can only allow. To hide something inside a folder, allow each thing that is beside it."""
    if path in covered or path.is_symlink():  # A rule on a link would allow what it points to.
        return
    if any(path in inner.parents for inner in covered):
        yield path, AccessFS.READ_DIR  # Python lists a folder to import from it.
        for child in path.iterdir():
            yield from _around(child, covered)
    else:
        yield path, _READ | AccessFS.READ_DIR if path.is_dir() else _READ
