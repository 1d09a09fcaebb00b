"""Telling whether a run has been done before, when its agent or its env may be code from a notebook.

The fingerprint follows the user's own functions and classes, and the globals that they read, so it changes
with an edit but not with a restart of the kernel. Installed libraries are known by name, and
`inputs.py` notices when they change.
"""

import dataclasses
import dis
import functools
import hashlib
import importlib.util
import io
import os
import re
import sys
import types
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Any

import gymnasium as gym
import joblib
import numpy as np

from rlcourse.core.user_code import is_installed

_BOOKKEEPING = {"_np_random", "_np_random_seed", "_cached_spec", "_abc_impl", "_is_protocol"}
_READS_A_GLOBAL = ("LOAD_GLOBAL", "LOAD_NAME")
_MEANINGFUL = (types.FunctionType, property, staticmethod, classmethod)


class Fingerprint:
    """`followed` names installed packages that are to be read like the user's own code."""

    def __init__(self, value: object, followed: Collection[str] = ()) -> None:
        self.own_modules: set[types.ModuleType] = set()  # A worker cannot import these, so they are sent whole.
        self.texts: set[str] = set()  # Some may name a file, or an environment variable.
        self.cache_clearers: list[Callable[[], None]] = []
        self._followed = followed
        self._names: set[str] = set()
        self._seen: dict[int, tuple[int, object]] = {}
        walked = self._walk(value)
        variables = sorted(self.texts & os.environ.keys()) if self._names & {"environ", "getenv"} else []
        described = (walked, [(name, os.environ[name]) for name in variables])
        self.digest = hashlib.sha256(repr(described).encode()).hexdigest()

    @property
    def folders(self) -> set[Path]:
        return {Path(module.__file__).parent for module in self.own_modules if module.__file__}

    @property
    def imports_by_name(self) -> bool:
        """Does the code work out which module to import only when it runs?"""
        return bool(self._names & {"import_module", "__import__"})

    def _walk(self, value: Any) -> Any:
        if isinstance(value, str | PurePath):
            self.texts.add(str(value))
        if isinstance(value, int | float | str | bytes | PurePath | np.generic | None):
            return repr(value)
        if isinstance(value, np.ndarray):
            data = self._walk(value.tolist()) if value.dtype == object else hashlib.sha256(value.tobytes()).hexdigest()
            return value.shape, str(value.dtype), data
        if isinstance(value, set | frozenset):
            return sorted(repr(self._walk(item)) for item in value)
        if isinstance(value, tuple):
            return [self._walk(item) for item in value]
        if isinstance(value, types.CodeType):
            self._names.update(value.co_names)
            return value.co_code, value.co_names, self._walk(value.co_consts)
        if id(value) in self._seen:
            return "again", self._seen[id(value)][0]
        self._seen[id(value)] = (len(self._seen), value)  # Held, so that its id is not reused.
        return self._walk_object(value)

    def _walk_object(self, value: Any) -> Any:
        if isinstance(value, list | deque):
            return self._walk(tuple(value))
        if isinstance(value, dict):
            return self._walk(tuple(item for item in value.items() if item[0] not in _BOOKKEEPING))
        if isinstance(value, functools.partial):
            return self._walk((value.func, value.args, value.keywords))
        if isinstance(value, property):
            return self._walk((value.fget, value.fset))
        if isinstance(value, functools.cached_property):
            return self._walk(value.func)
        if isinstance(value, io.IOBase):
            return self._walk(getattr(value, "name", None))
        if isinstance(value, staticmethod | classmethod | types.MethodType):
            return self._walk((value.__func__, getattr(value, "__self__", None)))
        if isinstance(value, types.ModuleType):
            public = {name: item for name, item in vars(value).items() if not name.startswith("__")}
            return self._walk(public) if self._is_own(value.__name__) else value.__name__
        if isinstance(value, types.FunctionType):
            return self._walk_function(value)
        if isinstance(value, type) and not self._is_own(value.__module__):
            return value.__module__, value.__qualname__
        if isinstance(value, type):
            members = {k: v for k, v in vars(value).items() if not k.startswith("__") or isinstance(v, _MEANINGFUL)}
            return self._walk((value.__name__, value.__bases__, members))
        if hasattr(value, "get_weights") and hasattr(value, "_flatten_layers"):
            return self._walk_model(value)
        if type(value).__module__.startswith("keras.") and hasattr(value, "get_config"):  # A loss, an optimiser.
            return self._walk((type(value), {key: item for key, item in value.get_config().items() if key != "name"}))
        is_data = isinstance(value, gym.Env | gym.Space | types.SimpleNamespace) or dataclasses.is_dataclass(value)
        home = type(value).__module__
        if hasattr(value, "__dict__") and (is_data or home.startswith("rlcourse.") or self._is_own(home)):
            return self._walk((type(value), dict(vars(value))))
        if hasattr(value, "__wrapped__"):
            if hasattr(value, "cache_clear") and self._is_own(value.__module__):
                self.cache_clearers.append(value.cache_clear)
            return self._walk((type(value), value.__wrapped__))
        try:
            return self._walk(type(value)), joblib.hash(value)  # The repr of a large table leaves most of it out.
        except Exception:  # An object may refuse in any way it likes.
            return re.sub(r"0x[0-9a-fA-F]+", "", repr(value))

    def _walk_function(self, function: types.FunctionType) -> Any:
        cells = []
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # An empty cell.
                cells.append(cell.cell_contents)
        if not self._is_own(function.__module__):  # A library's function may have been made around the user's.
            return function.__module__, function.__qualname__, self._walk([cell for cell in cells if callable(cell)])
        names = [step.argval for step in _instructions(function.__code__) if step.opname in _READS_A_GLOBAL]
        read = {name: function.__globals__[name] for name in names if name in function.__globals__}
        # A module that is not loaded yet is noted when a run imports it: see `recording.py`.
        imported = [sys.modules[name] for name in _imports(function) if name in sys.modules and self._is_own(name)]
        return self._walk((function.__code__, function.__defaults__, function.__kwdefaults__, read, cells, imported))

    def _walk_model(self, model: Any) -> Any:
        """Take in each layer's options and code, and how they are joined. Names are left out, as Keras numbers them."""
        layers = model._flatten_layers()
        numbers = {layer.name: f"layer {number}" for number, layer in enumerate(layers)}

        def unnamed(data: Any) -> Any:
            if isinstance(data, dict):
                return {key: unnamed(item) for key, item in data.items() if key not in ("name", "shared_object_id")}
            if isinstance(data, list | tuple):
                return [unnamed(item) for item in data]
            return numbers.get(data, data) if isinstance(data, str) else data

        described = []
        for layer in layers:
            code = [getattr(layer, name, None) for name in ("activation", "function")]
            if self._is_own(type(layer).__module__):
                options = {key: item for key, item in vars(layer).items() if isinstance(item, int | float | str)}
                options = {key: item for key, item in options.items() if not key.startswith("_") and key != "built"}
            else:
                try:
                    options = layer.get_config()
                except (NotImplementedError, TypeError, ValueError):  # It holds a layer of the user's own.
                    options = {}
            described.append((type(layer), unnamed(options), code))
        return self._walk((described, model.get_weights()))

    def _is_own(self, name: str | None) -> bool:
        module = sys.modules.get(name or "")
        if module is None or name == "__main__":
            return True
        file = getattr(module, "__file__", None)
        if file is None:  # Built into Python, or a folder of the user's with no __init__.py.
            return any(not is_installed(folder) for folder in vars(module).get("__path__", ()))
        if is_installed(file):
            return module.__name__.partition(".")[0] in self._followed
        self.own_modules.add(module)
        return True


def _instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    yield from (step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG")
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            yield from _instructions(inner)


def _imports(function: types.FunctionType) -> Iterator[str]:
    """Yield the modules that import statements inside a function name."""
    steps = list(_instructions(function.__code__))
    for dots, listed, step in zip(steps, steps[1:], steps[2:]):
        if step.opname == "IMPORT_NAME":
            with suppress(ImportError):
                package = function.__globals__.get("__package__")
                name = importlib.util.resolve_name("." * dots.argval + step.argval, package)
                yield name if listed.argval else name.partition(".")[0]  # `import a.b` gives all of `a`.
