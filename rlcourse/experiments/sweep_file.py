"""Reading a sweep's TOML file."""

from pathlib import Path
from typing import Any

from rlcourse.errors import RlcourseError, suggest
from rlcourse.storage.text import read_toml

FILE_KEYS = ["agents", "env", "steps", "seeds", "grid", "eval_every", "eval_episodes", "max_steps"]
FILE_KEYS += ["target_return", "keep_best", "num_envs"]


def read_sweep_file(path: Path) -> dict[str, Any]:
    """Return the arguments of `sweep` that a TOML file gives."""
    arguments = read_toml(path)
    for key in arguments.keys() - FILE_KEYS:
        raise RlcourseError(f"{path} has the unknown key {key!r}. {suggest(key, FILE_KEYS)}")
    for key in ("agents", "env", "steps"):
        if key not in arguments:
            raise RlcourseError(f"{path} does not give `{key}`. Put it at the top, above the first [table].")
    env = arguments["env"]
    names = list(env.values()) if isinstance(env, dict) else env if isinstance(env, list) else [env]
    if not all(isinstance(name, str) for name in names):
        raise RlcourseError(f'{path}: env must be a name, such as "CartPole-v1", or a list of names.')
    agents = arguments["agents"]
    for settings in agents.values() if isinstance(agents, dict) else agents if isinstance(agents, list) else []:
        if isinstance(settings, dict):
            for key in settings.keys() & set(FILE_KEYS) - {"grid"}:
                raise RlcourseError(f"{path}: `{key}` is under an agent. Put it at the top, above the first [table].")
            settings.update(_with_none(settings))
    return {**arguments, "grid": _with_none(arguments.get("grid"))}


def _with_none(value: Any) -> Any:
    """TOML has no None, so it is written "none"."""
    if isinstance(value, dict):
        return {key: _with_none(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_none(item) for item in value]
    return None if isinstance(value, str) and value.lower() == "none" else value
