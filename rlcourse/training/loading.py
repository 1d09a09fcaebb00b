"""Reading a saved agent back."""

import inspect
from collections.abc import Callable
from typing import Any, cast

import gymnasium as gym

from rlcourse.agents.base.builtin import BuiltInAgent
from rlcourse.agents.base.earlier_formats import migrate, saved_settings
from rlcourse.agents.base.registry import agent_class
from rlcourse.core.agent import Agent
from rlcourse.core.environments.making import EnvInfo, EnvLike, describe, make_env
from rlcourse.core.saving.contents import fill, value_of
from rlcourse.core.seeds import global_generators_kept
from rlcourse.core.spaces.as_json import space_from_json
from rlcourse.core.user_code import describe_error
from rlcourse.errors import RlcourseError, suggest, warn
from rlcourse.storage.archive import DAMAGE, Json, damaged, read_archive
from rlcourse.storage.files import PathLike
from rlcourse.storage.named_arrays import Arrays
from rlcourse.training.history import History, keep_history

Maker = Callable[..., Agent] | Agent  # A class, a function make(env, seed=seed), or a new agent to fill.


def load(path: PathLike, *, agent: Maker | None = None, env: EnvLike | None = None, **parts: object) -> Any:
    """Return the agent that `agent.save(path)` wrote.

    The file holds no code. So pass your own class as `agent=`; it is called with the arguments that it had before.
    Pass `env=` too if its constructor needs more of the env than its spaces. Pass your own functions or memory again
    as keywords; without them a built-in agent can act but not train. A model is needed only if it has code in it.
    """
    saved, arrays = read_archive(path, "agent")
    try:
        return rebuild(saved, arrays, agent, env, parts)
    except RlcourseError:
        raise
    except (*DAMAGE, AttributeError, IndexError) as error:
        raise damaged(path, "agent", repr(error)) from error


def rebuild(saved: Json, arrays: Arrays, maker: Maker | None, env: EnvLike | None, parts: dict[str, object]) -> Agent:
    if maker is None and saved.get("class"):
        raise RlcourseError(
            f"This agent is a {saved['class']}, a class of your own, and a saved file holds no code. Pass the class: "
            f"rlcourse.load(path, agent={saved['class']}), or rlcourse.resume(folder, agent={saved['class']})."
        )
    with global_generators_kept():  # Making an agent may seed them.
        agent = (
            maker
            if isinstance(maker, Agent)
            else _make(maker or agent_class(saved["agent"]), saved, arrays, env, parts)
        )
    _require_kind(type(agent), saved)

    is_migrated = saved["version"] < 3 and saved["agent"] is not None
    skipped = migrate(agent, saved, arrays) if is_migrated else fill(agent, saved, arrays)
    if isinstance(agent, BuiltInAgent):
        agent.plan = saved["plan"]
        agent.missing_parts = [name for name in saved["own_parts"] if name not in agent.own_parts]
        agent._loaded()
        skipped = [] if agent.missing_parts else skipped
    if skipped:
        names = ", ".join(dict.fromkeys(skipped))
        warn(f"What was saved for {names} does not fit a new {type(agent).__name__}, so it is as __init__ made it.")
    if saved["history"]:
        keep_history(agent, History.from_json(saved["history"]))
    return agent


def _require_kind(kind: type, saved: Json) -> None:
    held = saved.get("class") or agent_class(saved["agent"]).__name__
    if not issubclass(kind, Agent) or (kind.name if issubclass(kind, BuiltInAgent) else None) != saved["agent"]:
        raise RlcourseError(f"The file holds a {held}, which cannot be loaded as a {kind.__name__}.")
    if issubclass(kind, BuiltInAgent) and (
        unknown := saved["settings"].keys() - vars(kind.Settings)["__dataclass_fields__"]
    ):
        raise RlcourseError(f"The file holds a {held}, and {kind.__name__} lacks its {', '.join(sorted(unknown))}.")


def _make(kind: Any, saved: Json, arrays: Arrays, env: EnvLike | None, parts: dict[str, object]) -> Agent:
    if not callable(kind):
        raise RlcourseError(f"agent= takes your subclass of rlcourse.Agent, not {kind!r}.")
    if isinstance(kind, type):
        _require_kind(kind, saved)
        parts = _arguments(kind, saved, arrays, parts)
    parameters = inspect.signature(kind).parameters
    options = dict(parts)
    if "seed" in parameters or any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        options["seed"] = saved["seed"]
    rest = next((name for name, parameter in parameters.items() if parameter.kind is parameter.VAR_POSITIONAL), "")
    positional, further = [], cast(tuple, options.pop(rest, ()))
    if saved.get("env_parameter") in list(parameters)[1:]:
        options[saved["env_parameter"]] = _env_for(saved, env)
    elif parameters and next(iter(parameters)) not in options:  # Else the constructor makes its own env.
        positional.append(_env_for(saved, env))
    positional += further
    try:
        if not (isinstance(kind, type) and issubclass(kind, BuiltInAgent)):
            return kind(*positional, **options)
        agent = kind.__new__(kind, *positional, **options)
        agent._saved_settings = saved_settings(kind.Settings, saved)
        kind.__init__(agent, *positional, **options)  # type: ignore[arg-type]
        return agent
    except RlcourseError:
        raise
    except Exception as error:  # The user's own constructor.
        if not saved.get("class"):
            raise
        advice = " If it needs more of the env than its two spaces, pass env=... too." if env is None else ""
        raise RlcourseError(f"Cannot make a new {saved['class']}.{advice}\n{describe_error(error)}") from error


def _arguments(kind: type, saved: Json, arrays: Arrays, given: dict[str, object]) -> dict[str, object]:
    """Return the keywords that the class was called with: from the file, or else given again."""
    arguments = value_of("arguments", saved, arrays) if "arguments" in saved else {}
    if issubclass(kind, BuiltInAgent):
        known = [*kind.components, *(function.__name__ for function in kind.functions)]
        known += [*saved["own_parts"], *saved.get("other_arguments", ())]
        if unknown := [name for name in given if name not in known]:
            raise RlcourseError(f"{kind.__name__} has no part {unknown[0]!r} to pass. {suggest(unknown[0], known)}")
        if saved["models"] or saved.get("keras_parts"):
            from rlcourse.nn.as_json import rebuild_parts  # Agents without networks must not import TensorFlow.

            rebuilt = rebuild_parts(saved, given)
            # A constructor of the user's own may make a part itself, and not take it as a keyword.
            passed = saved.get("other_arguments", rebuilt)
            arguments |= {name: part for name, part in rebuilt.items() if name in passed}
    arguments |= given
    optional = saved.get("own_parts", ())  # A built-in agent can act without these.
    if needed := [name for name in saved.get("other_arguments", ()) if name not in (*arguments, *optional)]:
        raise RlcourseError(
            f"This {saved['class']} was made with {', '.join(needed)}, which a file cannot hold. "
            f"Pass {' and '.join(f'{name}=...' for name in needed)} again."
        )
    return arguments


def _env_for(saved: Json, env: EnvLike | None) -> EnvLike | EnvInfo:
    """Give a constructor the env in the form that it had, as far as possible."""
    if saved.get("env_name") and saved["agent"] is None:
        if env is None and saved["env_name"] in gym.registry:  # Any other name could make Gymnasium import code.
            return saved["env_name"]
        if isinstance(env, str):
            return env
    has_spaces = saved["observation_space"] and saved["action_space"]
    if env is not None and (saved.get("class") or not has_spaces):
        return describe(env) if isinstance(env, gym.vector.VectorEnv) else make_env(env)
    if not has_spaces:
        raise RlcourseError("This agent's env has a kind of space that a file cannot hold. Pass env=... too.")
    spaces = space_from_json(saved["observation_space"]), space_from_json(saved["action_space"])
    return EnvInfo(*spaces, saved["env_id"])
