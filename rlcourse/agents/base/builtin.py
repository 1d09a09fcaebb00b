"""What the built-in agents add to `Agent`: checked settings, presets, and parts that a keyword replaces."""

import dataclasses
import inspect
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from rlcourse.core.agent import Agent
from rlcourse.core.environments.making import EnvInfo, EnvLike
from rlcourse.core.settings import as_settings, describe_settings, make_settings
from rlcourse.core.user_code import is_own_class
from rlcourse.errors import NotFiniteError, RlcourseError, suggest
from rlcourse.storage.archive import Json

Function = Callable[..., Any]


@dataclasses.dataclass(frozen=True)
class NoSettings:
    pass


class BuiltInAgent(Agent):
    """An agent lists its equations as static methods. A keyword of the same name replaces one for that agent."""

    name: ClassVar[str] = ""  # On the command line and in saved files.
    Settings: ClassVar[type] = NoSettings
    functions: ClassVar[tuple[Function, ...]] = ()  # The static methods.
    _equations: ClassVar[dict[str, Function]] = {}  # The same, by attribute.
    components: ClassVar[tuple[str, ...]] = ()  # Keywords that take an object: a model, a memory.
    presets: ClassVar[dict[str, Json]] = {}  # Tuned settings by env ids, in which * matches anything.
    _saved_settings: Json | None = None  # `load` sets these, to take the place of the preset's.
    _fixed: frozenset[str] = frozenset()  # The settings and functions, once the agent is built.

    def __init_subclass__(cls) -> None:
        if not is_own_class(cls):
            added = {name: member.__func__ for name, member in vars(cls).items() if isinstance(member, staticmethod)}
            cls._equations = cls._equations | added
            cls.functions = tuple(cls._equations.values())
        if "Settings" in vars(cls):
            cls.Settings = as_settings(cls.Settings)
            replaceable = ", ".join([*cls.components, *(function.__name__ for function in cls.functions)])
            listing = describe_settings(cls.Settings)
            cls.__doc__ = f"{cls.__doc__ or cls.__name__}\n\nTakes your own: {replaceable}.\n\nSettings:\n{listing}"
        has_own_init = is_own_class(next(kind for kind in cls.__mro__ if "__init__" in vars(kind)))
        cls.__signature__ = None if has_own_init else _signature(cls)  # type: ignore[attr-defined]

    def __init__(
        self, env: EnvLike | EnvInfo, *, seed: int | None = None, preset: bool = True, **options: object
    ) -> None:
        """Any other keyword is one of `Settings`, or replaces a function or an object. `help()` lists them."""
        earlier = set(vars(self)) - {"_saved_settings"}
        super().__init__(env, seed=seed)
        self.steps = 0  # Over the agent's whole life. Schedules count these.
        self.updates = 0  # Gradient steps, likewise.
        self.missing_parts: list[str] = []  # The user's own code, which a saved file cannot hold.

        env_id = (self.env_info.id or "") if preset else ""
        matching = [table for patterns, table in self.presets.items() if _matches(env_id, patterns)]
        tuned = {key: value for table in matching for key, value in table.items() if key != "train"}
        for kind in filter(is_own_class, self.Settings.__mro__):  # A variant's own defaults beat its parent's presets.
            tuned = {key: value for key, value in tuned.items() if key not in vars(kind)}
        self.plan = {key: value for table in matching for key, value in table.get("train", {}).items()}
        self.own_parts, given = self._sort_options(options)
        self.settings = self._settle(self._saved_settings or tuned, given)
        for attribute, function in self._equations.items():
            if function.__name__ in self.own_parts:
                setattr(self, attribute, self._adapted(self.own_parts[function.__name__], function))
        self._untracked |= set(vars(self)) - earlier - {"steps", "updates", "rng", "metrics"} | {"_fixed"}
        self._build()
        self._meet(env)
        # A variant may keep a value of its own under a setting's name.
        names = set() if is_own_class(type(self)) else {field.name for field in dataclasses.fields(self.Settings)}
        self._fixed = frozenset(names - set(vars(self)) | set(self._equations))

    def __setattr__(self, name: str, value: object) -> None:
        if name in self._fixed:
            raise RlcourseError(
                f"{name} is fixed when the agent is made, so setting it would have no effect or be lost on saving. "
                f"Pass {name}=... to {type(self).__name__}."
            )
        object.__setattr__(self, name, value)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.env_info.id or 'own env'}, seed={self.seed}, {self.steps:,} steps)"

    def count(self, steps: int = 1) -> None:
        """All learning begins with this."""
        if self.missing_parts:
            self._require_trainable()
        self.steps += steps

    def _require_trainable(self) -> None:
        if self.missing_parts:
            keywords = ", ".join(f"{name}=..." for name in self.missing_parts)
            raise RlcourseError(
                f"This agent was trained with your own {', '.join(self.missing_parts)}, and a saved file "
                f"holds no code. It can act; to train it further, use rlcourse.load(path, {keywords})."
            )

    # Each algorithm fills in the rest.

    def _build(self) -> None:
        """Make the networks, tables and memories that `self.settings` and `self.own_parts` describe."""

    def _recipe(self) -> Json:
        parts = sorted({*self.own_parts, *self.missing_parts})
        settings = dataclasses.asdict(self.settings)
        return {"agent": self.name, "settings": settings, "plan": self.plan, "own_parts": parts, "models": {}}

    def _loaded(self) -> None:
        """Called once `load` has restored everything."""

    def _settle(self, tuned: Json, given: Json) -> Any:
        return make_settings(self.Settings, tuned | given)

    def _adapted(self, own: Function, ours: Function) -> Function:
        """Return what to call in place of `ours`."""
        if not callable(own):
            raise RlcourseError(f"{ours.__name__} must be a function: pass its name, with no brackets after it.")
        return own

    def _require_shape(self, name: str, result: ArrayLike | None, shape: tuple[int, ...]) -> np.ndarray:
        """Check what one of the replaceable NumPy functions has returned."""
        if result is None or np.shape(result) != shape:
            got = "None" if result is None else f"shape {np.shape(result)}"
            raise RlcourseError(f"Your {name} returned {got}, but the agent needs shape {shape}.")
        if not np.isfinite(result).all():
            raise NotFiniteError(f"{name} returned NaN or infinity at step {self.steps:,}. Look for a 0/0 in it.")
        return np.asarray(result)

    def _sort_options(self, options: Json) -> tuple[Json, Json]:
        """Split keywords into the user's own parts and settings."""
        defaults = {function.__name__: function for function in self.functions}
        names = [field.name for field in dataclasses.fields(self.Settings)]
        own = {}
        settings = {}
        for key, value in options.items():
            if key in names:
                settings[key] = value
            elif key not in defaults and key not in self.components:
                choices = suggest(key, [*names, *self.components, *defaults])
                raise RlcourseError(f"{type(self).__name__} has no option {key!r}. {choices}")
            elif value is not None and value is not defaults.get(key):
                own[key] = value
        return own, settings


def _matches(env_id: str, patterns: str) -> bool:
    return any(fnmatchcase(env_id, pattern) for pattern in patterns.split())


def _signature(kind: type[BuiltInAgent]) -> inspect.Signature:
    """List every keyword, so that `help` and a notebook's completion can offer them."""
    defaults = {"seed": None, "preset": True} | {f.name: f.default for f in dataclasses.fields(kind.Settings)}
    defaults |= dict.fromkeys([*kind.components, *(function.__name__ for function in kind.functions)])
    parameter = inspect.Parameter
    keywords = [parameter(name, parameter.KEYWORD_ONLY, default=value) for name, value in defaults.items()]
    return inspect.Signature([parameter("env", parameter.POSITIONAL_OR_KEYWORD), *keywords])
