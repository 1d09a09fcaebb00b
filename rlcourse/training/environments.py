"""Opening the envs that a run trains in, and the one that it evaluates in."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing

import gymnasium as gym
from gymnasium.vector import SyncVectorEnv, VectorEnv

from rlcourse.core.environments.arcade import atari_vector
from rlcourse.core.environments.copying import copy_env
from rlcourse.core.environments.making import EnvLike, is_instance, opened
from rlcourse.core.environments.stepping import Envs
from rlcourse.core.environments.vectors import VectorEnvs, recipe_for_one
from rlcourse.core.environments.workers import SpreadEnvs, can_move
from rlcourse.core.loop import works_in_arrays
from rlcourse.errors import RlcourseError, warn
from rlcourse.training.options import Options

# Their `make_actor` gives actors that never look at the env.
PLAIN_ACTORS = ("rlcourse.core.agent", "rlcourse.agents.base.neural", "rlcourse.agents.cross_entropy")


def training_envs(
    stack: ExitStack,
    env: EnvLike | VectorEnv,
    first: gym.Env | VectorEnv,
    options: Options,
    seeds: Iterator[int],
    *,
    may_spread: bool = False,
) -> Envs:
    """`first` is `env`, opened. With `may_spread`, slow envs can move to other processes."""
    if isinstance(first, VectorEnv):
        # A plain SyncVectorEnv is only a list of envs, and as one its episodes can each have a seed.
        return Envs(first.envs, seeds) if type(first) is SyncVectorEnv else VectorEnvs(first, next(seeds))
    if isinstance(env, str) and env.startswith("ALE/") and options.num_envs > 1 and options.max_steps is None:
        return VectorEnvs(stack.enter_context(closing(atari_vector(env, options.num_envs))), next(seeds))
    recipe = (lambda: copy_env(first)) if is_instance(env) else env
    try:
        copies = [stack.enter_context(opened(recipe, logs=True)) for _ in range(options.num_envs - 1)]  # type: ignore[arg-type]
    except RlcourseError as error:
        if "num_envs" in options.given:
            raise RlcourseError(f"num_envs needs copies of the env. {error}") from error
        warn("Training on one env, not the preset's several, because it cannot be copied.")
        copies = []
    # A budget of episodes steps one env at a time.
    if not (may_spread and copies and options.episodes is None and not is_instance(env) and can_move(first)):
        return Envs([first, *copies], seeds, options.max_steps)
    started = time.perf_counter()

    def spent(steps: int) -> float:
        minutes = (time.perf_counter() - started) / 60
        return max(steps / (options.steps or math.inf), minutes / (options.minutes or math.inf))

    return stack.enter_context(closing(SpreadEnvs([first, *copies], seeds, options.max_steps, recipe, spent)))  # type: ignore[arg-type]


def leaves_envs_alone(agent: object, callbacks: Iterable[object]) -> bool:
    """Does the agent act in all the envs at once, with nothing that could read or change one during the run?"""
    actors_from = getattr(getattr(agent, "make_actor", None), "__module__", None)
    return works_in_arrays(agent, "act") and actors_from in PLAIN_ACTORS and not callbacks


def evaluation_env(
    stack: ExitStack, env: EnvLike | VectorEnv, eval_env: EnvLike | None, options: Options
) -> tuple[EnvLike, gym.Env] | None:
    """Return a recipe for it, and the env itself; or None for a run without evaluations."""
    if not options.eval_every:
        return None
    if isinstance(env, VectorEnv) and eval_env is None and (eval_env := recipe_for_one(env)) is None:
        raise RlcourseError(
            "Evaluation needs a single env that is wrapped as this vector is. Pass eval_env=..., or eval_every=0."
        )
    if eval_env is not None:
        return eval_env, stack.enter_context(opened(eval_env))
    try:
        return env, stack.enter_context(opened(env))  # type: ignore[arg-type, return-value]
    except RlcourseError as error:  # An env that is being trained in is copied.
        if not is_instance(env):
            raise
        if options.given & {"eval_every", "target_return"}:
            raise RlcourseError(f"Evaluation needs an env of its own: pass eval_env=.... {error}") from error
        warn("Training without evaluations, because the environment cannot be copied. Pass eval_env=....")
        return None
