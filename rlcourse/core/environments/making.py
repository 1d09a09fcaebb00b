"""Turning whatever a user calls an environment (an id, an env or a factory) into one that we can step."""

import importlib
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import gymnasium as gym

from rlcourse.core.environments.arcade import is_arcade, make_arcade
from rlcourse.core.environments.copying import copy_env
from rlcourse.core.environments.normalizing import wrappers_of
from rlcourse.core.environments.petting_zoo import why_unsuitable
from rlcourse.errors import RlcourseError

EnvLike = str | gym.Env | Callable[[], gym.Env]

DEFAULT_MAX_STEPS = 10_000
OLD_API = (
    "This environment is written for the old `gym` API. Change three things: "
    "`import gymnasium as gym`, and subclass its Env and use its spaces; "
    "make `reset(self, *, seed=None, options=None)` return `(observation, info)`; "
    "make `step` return `(observation, reward, terminated, truncated, info)`."
)

_in_use: set[int] = set()


@dataclass(frozen=True)
class EnvInfo:
    """All that an agent knows about its environment before it has taken a step."""

    observation_space: gym.Space
    action_space: gym.Space
    id: str | None


def describe(env: EnvLike | EnvInfo | gym.vector.VectorEnv) -> EnvInfo:
    if isinstance(env, EnvInfo):
        return env
    if isinstance(env, gym.vector.VectorEnv):
        specs = [env.spec, *(member.spec for member in getattr(env.unwrapped, "envs", ()))]
        return EnvInfo(env.single_observation_space, env.single_action_space, next((s.id for s in specs if s), None))
    made = make_env(env)
    info = EnvInfo(made.observation_space, made.action_space, getattr(made.unwrapped.spec, "id", None))
    if made is not env:
        made.close()
    return info


def is_instance(env: object) -> bool:
    """Tell an environment that exists from a recipe for one."""
    return hasattr(env, "step") and not isinstance(env, type)


def make_env(env: EnvLike, **options: object) -> gym.Env:
    """Return the env itself, or a new one from an id, "module:Class" or a factory. `options` go to an id."""
    made = make_unchecked(env, **options)
    _require_gymnasium(made)
    return made


def make_unchecked(env: EnvLike, **options: object) -> gym.Env:
    if isinstance(env, str):
        return _from_name(env, options)
    return env() if callable(env) and not is_instance(env) else env  # type: ignore[return-value]


def env_name(env: EnvLike) -> str:
    """Return what to call an env in a heading, or "" if it has no name worth giving."""
    base = getattr(env, "unwrapped", env) if is_instance(env) else env
    name = env if isinstance(env, str) else getattr(base, "__name__", type(base).__name__)
    return "" if name in ("<lambda>", "partial") else name


@contextmanager
def opened(env: EnvLike, *, logs: bool = False) -> Iterator[gym.Env]:
    """Yield an env to step, and close it afterwards if it was made here.

    An env that is in the middle of a run is copied, so a callback can evaluate without disturbing training.
    One that is made here keeps no EpisodeLog, unless `logs` is set.
    """
    made = make_env(env)
    owned = made is not env
    if id(made.unwrapped) in _in_use:
        made, owned = copy_env(made), True
    for wrapper in wrappers_of(made) if owned and not logs else ():
        if getattr(type(wrapper), "left_out_of_copies", False):
            vars(wrapper)["step"] = wrapper.env.step
    _in_use.add(id(made.unwrapped))
    try:
        yield made
    finally:
        _in_use.discard(id(made.unwrapped))
        if owned:
            made.close()


def time_limit(env: gym.Env) -> int | None:
    """Return the number of steps after which the env truncates an episode, if it says."""
    # An env without a spec shows its limit nowhere else.
    limits = [w._max_episode_steps for w in wrappers_of(env) if isinstance(w, gym.wrappers.TimeLimit)]
    return min(limits) if limits else getattr(env.spec, "max_episode_steps", None)


def _from_name(name: str, options: dict) -> gym.Env:
    module, _, attribute = name.rpartition(":")
    try:
        if module and hasattr(imported := importlib.import_module(module), attribute):
            return getattr(imported, attribute)()
        return (make_arcade if is_arcade(name) else gym.make)(name, **options)
    except (gym.error.Error, ImportError) as error:
        raise RlcourseError(
            f"Cannot make the environment {name!r}: {str(error).rstrip('.? ')}. "
            "Give a Gymnasium id such as CartPole-v1, or module:Class for an environment of your own."
        ) from error


def require_single(env: object) -> None:
    """Refuse the sound envs that are not one env for one agent, and would otherwise be taken for broken ones."""
    if isinstance(env, gym.vector.VectorEnv):
        raise RlcourseError(
            "This is a vector of environments, which only `train` takes, and only as it is. Pass a single env here, or "
            "its id; train(..., num_envs=8) makes copies."
        )
    if not isinstance(env, gym.Env) and hasattr(env, "possible_agents"):
        raise RlcourseError(
            why_unsuitable(env)
            or "This is a multi-agent environment, a PettingZoo game for two. Pass rlcourse.from_pettingzoo(env)."
        )


def _require_gymnasium(env: object) -> None:
    require_single(env)
    if not is_instance(env):
        raise RlcourseError(
            f"Expected an environment, its id or a function that makes one, but got {type(env).__name__}."
        )
    if not isinstance(env, gym.Env):
        raise RlcourseError(OLD_API)
    parameters = inspect.signature(env.unwrapped.reset).parameters.values()
    if not any(p.name == "seed" or p.kind is p.VAR_KEYWORD for p in parameters):
        raise RlcourseError(OLD_API)
    for name in ("observation_space", "action_space"):
        if not isinstance(getattr(env, name, None), gym.Space):
            raise RlcourseError(
                f"{type(env.unwrapped).__name__} has no Gymnasium {name}. "
                f"Set self.{name} in __init__, to a space from gymnasium.spaces."
            )
