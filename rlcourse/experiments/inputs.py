"""What a run read from outside itself, and whether that is still the same.

Inputs are a dict from "file:PATH", "folder:PATH" or "package:NAME" to a hash of what was there. A relative path
stays relative, so a copy of a project is checked against its own files.
"""

import hashlib
import importlib.util
import os
import re
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from rlcourse.core.user_code import is_installed

Inputs = dict[str, str]
ABSENT = "absent"
UNKNOWN = "unknown"  # It changed while it was in use, so it equals no hash.
_FILE_NAME = re.compile(r"[^\n\0]{1,500}\.[A-Za-z]\w{0,11}")
_NEVER_RUN = {"__pycache__", "include", "tests"}  # Folders that hold most of a large library's files.
_LARGE = 2**22  # A package's files above this are compiled libraries. Their size stands for their contents.


class Snapshot:
    """The hashes of inputs as they are now. Each is read once."""

    def __init__(self) -> None:
        self._hashes: Inputs = {}

    def hash(self, key: str) -> str:
        if key not in self._hashes:
            self._hashes[key] = hash_of(key)
        return self._hashes[key]

    def changed(self, inputs: Inputs) -> list[str]:
        """Return the names of the inputs that are no longer as recorded."""
        keys = [key for key, recorded in inputs.items() if self.hash(key) != recorded]
        # A notebook or a debugger loads packages that another process cannot find, and so cannot be using.
        keys = [key for key in keys if not (key.startswith("package:") and self.hash(key) == ABSENT)]
        return [key.partition(":")[2] for key in keys]


def hash_of(key: str) -> str:
    kind, _, name = key.partition(":")
    try:
        if kind == "package":
            return _package_hash(name)
        if kind == "folder":
            return _short(repr(sorted(set(os.listdir(name)) - {"__pycache__"})).encode())
        return _file_hash(name) if os.path.isfile(name) else ABSENT
    except (OSError, ValueError):
        return ABSENT


def edited_since(path: str, moment: float) -> bool:
    """A date in the future is from another machine's clock, and not from an edit."""
    return os.path.isfile(path) and moment < os.path.getmtime(path) <= time.time()


def named_files(texts: Iterable[str], folders: Iterable[Path]) -> list[str]:
    """Return the inputs that texts in the user's code may name, here or in one of `folders`.

    This finds what Python does not see being opened: a file that is only tested for, or that C code reads.
    """
    names = [os.path.expanduser(text) for text in texts if _FILE_NAME.fullmatch(text) and not text.endswith(".py")]
    beside = [os.path.join(folder, name) for folder in folders for name in names]
    return [f"file:{name}" for name in [*names, *(from_here(path) for path in beside if os.path.isfile(path))]]


def from_here(path: str) -> str:
    return os.path.relpath(path) if Path(path).is_relative_to(Path.cwd()) else path


def module_files() -> dict[str, str]:
    """Return the file of each loaded module, apart from the program itself, whose code is in the fingerprint."""
    specs = [vars(module).get("__spec__") for module in list(sys.modules.values()) if hasattr(module, "__dict__")]
    main = getattr(sys.modules["__main__"], "__file__", None)
    return {spec.name: spec.origin for spec in specs if spec and spec.has_location and spec.origin != main}


def installed_packages() -> list[str]:
    """Return the loaded packages that are neither the user's own files nor part of Python."""
    files = {name.partition(".")[0]: file for name, file in module_files().items()}
    return sorted(name for name, file in files.items() if name not in sys.stdlib_module_names and is_installed(file))


def package_files(name: str) -> Iterator[tuple[str, str]]:
    """Yield each file of a package, as its name within the package and its path."""
    try:
        spec = importlib.util.find_spec(name.partition(".")[0])  # With no dot, nothing is imported.
    except (ImportError, ValueError):
        return
    if spec and spec.origin and not spec.submodule_search_locations:
        yield name, spec.origin
    for root in (spec and spec.submodule_search_locations) or ():
        for folder, inner, files in os.walk(root):
            inner[:] = sorted(set(inner) - _NEVER_RUN)
            for file in sorted(files):
                path = os.path.join(folder, file)
                yield path.removeprefix(root), path


def _package_hash(name: str) -> str:
    """By contents, since an edit or a new installation may keep the version, and dates differ between machines."""
    parts = []
    for inner_name, path in package_files(name):
        if os.path.isfile(path):
            size = os.path.getsize(path)
            is_compiled = size > _LARGE and re.search(r"\.(so[.\d]*|dylib|dll|pyd)$", path)
            parts.append((inner_name, size if is_compiled else _file_hash(path)))
    return _short(repr(parts).encode()) if parts else ABSENT


def _file_hash(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:20]


def _short(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:20]
