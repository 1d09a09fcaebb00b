"""What a saved agent holds. A checkpoint holds the same, and the agent's experience too."""

import inspect
from typing import TYPE_CHECKING, Any

from rlcourse.core.saving.kinds import is_memory
from rlcourse.core.saving.restoring import restore
from rlcourse.core.saving.storing import Stored, store
from rlcourse.core.spaces.as_json import space_to_json
from rlcourse.core.user_code import is_own_class, names_in
from rlcourse.errors import RlcourseError, warn
from rlcourse.storage.archive import Json
from rlcourse.storage.named_arrays import Arrays, prefixed, under

if TYPE_CHECKING:
    from rlcourse.core.agent import Agent


class _Holder:
    """Somewhere to restore a value that is not an attribute."""

    value: object = None


def contents(agent: "Agent", *, experience: bool = False) -> tuple[Json, Arrays]:
    description: Json = {
        "class": type(agent).__name__ if is_own_class(type(agent)) else None,
        "env_id": agent.env_info.id,
        "observation_space": _space(agent, "observation_space"),
        "action_space": _space(agent, "action_space"),
        "seed": agent.seed,
        "history": None if agent._history is None else agent._history.to_json(),
    }
    arrays: Arrays = {}

    def add(name: str, stored: Stored) -> None:
        description[name] = stored.attributes
        arrays.update(prefixed(name, stored.arrays))

    attributes = agent._tracked()
    if not experience:
        attributes = {name: value for name, value in attributes.items() if not _is_experience(agent, name, value)}
    stored, left_out = store(attributes)
    add("attributes", stored)
    _warn_of(agent, left_out)
    # Through the class, since an agent may well have an attribute called `state`.
    add("state", _stored_whole(type(agent).state(agent), f"{type(agent).__name__}.state()"))
    for name, snapshot in {"best": agent.best_weights, "latest": agent._latest_weights}.items():
        if snapshot is not None:
            add(name, snapshot)
    if agent._wrapper_statistics:
        add("wrappers", _stored_whole(agent._wrapper_statistics, "The wrappers' statistics"))
    if agent._arguments is not None:
        plain, others = split_arguments(agent._arguments)
        add("arguments", _stored_whole(plain, "The arguments"))
        description |= {"other_arguments": others, "env_parameter": agent._env_parameter, "env_name": agent._env_name}
    return description | agent._recipe(), arrays


def fill(agent: "Agent", saved: Json, arrays: Arrays) -> list[str]:
    """The reverse of `contents`, for an agent that has just been made. Return the names of what did not fit."""
    skipped = restore(agent, section("attributes", saved, arrays))
    if state := value_of("state", saved, arrays):
        type(agent).restore(agent, state)
    agent.best_weights = section("best", saved, arrays) if "best" in saved else None
    agent._latest_weights = section("latest", saved, arrays) if "latest" in saved else None
    agent._wrapper_statistics = value_of("wrappers", saved, arrays) if "wrappers" in saved else {}
    return skipped


def section(name: str, saved: Json, arrays: Arrays) -> Stored:
    return Stored(saved[name], under(name, arrays))


def value_of(name: str, saved: Json, arrays: Arrays) -> Any:
    restore(holder := _Holder(), section(name, saved, arrays))
    return holder.value


def split_arguments(arguments: dict[str, object]) -> tuple[dict[str, object], list[str]]:
    """Return the constructor's arguments that are plain data, and the names of the rest."""
    plain = {name: value for name, value in arguments.items() if _is_data(value)}
    return plain, [name for name in arguments if name not in plain]


def _is_data(value: object) -> bool:
    stored, left_out = store({"value": value})
    kinds = set(_kinds(stored.attributes.get("value", {"kind": "fixed"})))
    return not left_out and kinds <= {"array", "bytes", "dict", "list", "tuple", "set", "frozenset", "deque", "same"}


def _kinds(node: object) -> list[str]:
    if not isinstance(node, dict):
        return []
    return [node["kind"], *(kind for item in (*node.get("keys", ()), *node.get("items", ())) for kind in _kinds(item))]


def _stored_whole(value: object, source: str) -> Stored:
    if not _is_data(value):
        raise RlcourseError(f"{source} must hold only numbers, strings and arrays, in lists, tuples and dicts.")
    return store({"value": value})[0]


def _is_experience(agent: "Agent", name: str, value: object) -> bool:
    return name in agent._experience_names or (is_memory(value) and not is_own_class(type(value)))


def _space(agent: "Agent", name: str) -> Json | None:
    try:
        return space_to_json(getattr(agent.env_info, name))
    except RlcourseError:  # Loading will ask for the env.
        return None


def _warn_of(agent: "Agent", left_out: dict[str, str]) -> None:
    """Name each attribute once, unless the agent's own `restore` deals with it."""
    methods = [vars(kind).get("restore") for kind in type(agent).__mro__]
    covered = {name for method in methods if inspect.isfunction(method) for name in names_in(method.__code__)}
    new = {path: what for path, what in left_out.items() if path.partition(".")[0] not in covered | agent._warned_of}
    if new:
        agent._warned_of.update(path.partition(".")[0] for path in new)
        listing = ", ".join(f"self.{path} ({what})" for path, what in new.items())
        warn(
            f"{type(agent).__name__} is saved without {listing}. A loaded or resumed agent has only what __init__ "
            "puts there. To keep it, use rl.ReplayMemory, or tuples and dicts of arrays and numbers; or write "
            "state(self), which returns those, and restore(self, state)."
        )
