"""Noting which files runs really open and import. Python reports each one to an audit hook."""

import functools
import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psutil

from rlcourse.core.user_code import is_installed
from rlcourse.experiments.inputs import UNKNOWN, Inputs, edited_since, from_here, hash_of, module_files

_EVENTS = {"open", "os.listdir", "os.scandir", "os.mkdir", "os.rename", "sqlite3.connect"}
_WRITING = os.O_WRONLY | os.O_TRUNC | os.O_EXCL | os.O_APPEND
_SYSTEM = ("/proc/", "/sys/", "/dev/")
_listening: list["Recorder"] = []


class Recorder:
    """What one process has read for its runs. It adds up, since a run may use what an earlier one loaded.

    The modules in `known` are left out: the fingerprint has whatever the runs use of them.
    """

    def __init__(self, known: frozenset[str] = frozenset()) -> None:
        self._known = set(known)
        self._read: Inputs = {}
        self.written: set[str] = set()  # Absolute paths. A run's log is its output, even if it reads it back.

    @contextmanager
    def listening(self) -> Iterator[None]:
        _install_hook()
        earlier, started = set(sys.modules), time.time()
        _listening.append(self)
        try:
            yield
        finally:
            _listening.remove(self)
            for name, file in module_files().items():
                if name not in self._known and not is_installed(file):
                    self._note_module(file, psutil.Process().create_time() if name in earlier else started)
                self._known.add(name)

    @property
    def inputs(self) -> Inputs:
        return without(self._read, self.written)

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        given = arguments[1] if event == "os.rename" else arguments[0]
        if not isinstance(given, str | bytes | os.PathLike | None):  # A file that is open already.
            return
        path = os.fsdecode(given or ".")
        if event == "sqlite3.connect":
            path = path.removeprefix("file:").partition("?")[0]
        if event == "os.mkdir":
            if not os.path.exists(path):
                self.written.add(os.path.abspath(path))
        elif event == "os.rename" or (event == "open" and arguments[2] & _WRITING):
            self.written.add(os.path.abspath(path))
        elif not path.startswith(_SYSTEM) and not is_installed(path):
            key = f"folder:{path}" if event in ("os.listdir", "os.scandir") else f"file:{path}"
            if key not in self._read:
                self._read[key] = UNKNOWN  # First, since hashing opens the file too.
                self._read[key] = hash_of(key)

    def _note_module(self, file: str, loaded_after: float) -> None:
        """Python keeps the code that it loaded. If the file is newer, the run may not have used what it says."""
        key = f"file:{from_here(file)}"
        self._read[key] = UNKNOWN if edited_since(file, loaded_after) else hash_of(key)


def without(inputs: Inputs, paths: set[str]) -> Inputs:
    """Leave out the inputs at these absolute paths."""
    return {key: value for key, value in inputs.items() if os.path.abspath(key.partition(":")[2]) not in paths}


@functools.cache
def _install_hook() -> None:
    sys.addaudithook(_hook)  # It cannot be removed, so between runs it has nobody to tell.


def _hook(event: str, arguments: tuple[Any, ...]) -> None:
    if _listening and event in _EVENTS:  # In this order, since both are None while Python shuts down.
        caller = sys._getframe().f_back
        module = caller.f_globals.get("__name__", "") if caller else ""
        if module == "matplotlib.font_manager":  # Its list of fonts is made anew on each machine.
            return
        # An import lists every folder on the path, and reads compiled copies. Modules are noted by their source.
        if "importlib" not in module or (event == "open" and not re.search(r"\.py$|\.pyc", str(arguments[0]))):
            _listening[-1].hear(event, arguments)
