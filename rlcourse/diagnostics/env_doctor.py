"""The doctor for environments. Gymnasium's checker stops at the first fault; this reports them all, then runs it."""

import numbers
import re
import warnings
from contextlib import suppress
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils.env_checker import check_env

from rlcourse.core.environments.copying import copy_env
from rlcourse.core.environments.making import (
    DEFAULT_MAX_STEPS,
    env_name,
    is_instance,
    make_unchecked,
    require_single,
    time_limit,
)
from rlcourse.core.environments.normalizing import held_still, read_statistics, wrappers_of
from rlcourse.core.spaces.batches import parts
from rlcourse.core.spaces.legal import mask_method
from rlcourse.core.user_code import describe_error
from rlcourse.diagnostics.env_rendering import examine_rendering
from rlcourse.diagnostics.env_sampling import Sample, Sampler, same
from rlcourse.diagnostics.findings import Diagnosis
from rlcourse.errors import RlcourseError

EPISODES, ENOUGH_STEPS = 30, 3_000
LARGE, TINY = 100.0, 1e-3
TOPICS = ("old API", "return types", "spaces", "seeding", "episode ends", "rewards", "scale", "goals", "rendering")


def examine_env(given: Any) -> Diagnosis:
    diagnosis = Diagnosis(env_name(given) or "The environment")
    is_minatar = isinstance(given, str) and given.startswith("MinAtar/")  # It is always made without the checker.
    options = {} if is_minatar else {"disable_env_checker": True}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            env = make_unchecked(given, **options)
        except RlcourseError:
            raise
        except Exception as error:
            fix = "Fix that line. If it needs arguments, pass a function that makes it."
            diagnosis.add("error", "crashes", f"Making it raised {describe_error(error, one_line=True)}", fix)
            return diagnosis
        require_single(env)
        if not is_instance(env):
            raise RlcourseError(f"Expected an environment, its id or a function that makes one, not {env!r}.")
        if env is given and isinstance(env, gym.Env):
            with suppress(RlcourseError):
                env = copy_env(env)
        if _has_spaces(env, diagnosis):
            _examine(env, diagnosis)
        if env is not given:
            with suppress(Exception):
                env.close()
    return diagnosis


def _has_spaces(env: Any, diagnosis: Diagnosis) -> bool:
    if not isinstance(env, gym.Env):
        fix = "`import gymnasium as gym`, subclass its Env, and use its spaces."
        diagnosis.add("error", "old API", "It is not a subclass of gymnasium.Env.", fix)
    missing = [
        name for name in ("observation_space", "action_space") if not isinstance(getattr(env, name, 0), gym.Space)
    ]
    for name in missing:
        fix = f"Set self.{name} in __init__, to a space from gymnasium.spaces. The other checks need it."
        diagnosis.add("error", "spaces", f"It has no Gymnasium {name}.", fix)
    return not missing


def _examine(env: Any, diagnosis: Diagnosis) -> None:
    """A normalising wrapper changes as it is used, which would look like a fault in the seeding."""
    if any(isinstance(w, gym.wrappers.NormalizeObservation | gym.wrappers.NormalizeReward) for w in wrappers_of(env)):
        message = (
            "It is normalised by a wrapper. Evaluations hold the observations' statistics still, and use the true "
            "rewards. The built-in agents scale both themselves, and need no such wrapper."
        )
        diagnosis.add("ok", "normalising", message)
    with held_still(env, read_statistics(env)):
        _examine_play(env, diagnosis)


def _examine_play(env: Any, diagnosis: Diagnosis) -> None:
    base = getattr(env, "unwrapped", env)
    limit = time_limit(env) if isinstance(env, gym.Env) else None
    if base is not env:  # Wrappers choke on the old API, so look for that without them.
        bare = Diagnosis("")
        Sampler(base, bare).episode(0, 1)
        env = base if any(finding.topic == "old API" for finding in bare.findings) else env
    sampler, samples = Sampler(env, diagnosis), list[Sample]()
    while _needs_more(samples):
        samples.append(sampler.episode(len(samples), min(limit or DEFAULT_MAX_STEPS, DEFAULT_MAX_STEPS)))

    _seeding(sampler, samples, diagnosis)
    if limit is None and any(not sample.ended and not sample.broken for sample in samples):
        fix = (
            "Wrap it in gymnasium.wrappers.TimeLimit, or pass max_steps. If the task has an end, that is `terminated`."
        )
        diagnosis.add(
            "warning",
            "episode ends",
            f"An episode of random actions ran {DEFAULT_MAX_STEPS:,} steps without ending.",
            fix,
        )
    _rewards(samples, diagnosis)
    _scale(
        env.observation_space, [seen for sample in samples for seen in sample.observations], "observation", diagnosis
    )
    is_goal_env = _goals(env, samples, diagnosis)
    if isinstance(base, gym.Env) and not any(f.topic in ("old API", "crashes") for f in diagnosis.findings):
        examine_rendering(base, diagnosis)
        # Otherwise it would stop at something that has been said already.
        if diagnosis.ok and all(finding.topic != "seeding" for finding in diagnosis.findings):
            _gymnasium(base, diagnosis)
        clean = [topic for topic in TOPICS if all(f.topic != topic for f in diagnosis.findings)]
        steps = sum(len(sample.actions) for sample in samples)
        listed = ", ".join(topic for topic in clean if topic != "goals" or is_goal_env)
        diagnosis.add("ok", "checked", f"In {steps:,} random steps, nothing amiss in: {listed}.")


def _needs_more(samples: list[Sample]) -> bool:
    """Short episodes get more tries at a first reward."""
    if sum(len(sample.actions) for sample in samples) >= ENOUGH_STEPS:
        return False
    return len(samples) < EPISODES or not any(sample.broken or any(map(np.any, sample.rewards)) for sample in samples)


def _only_box2d_remembers(env: Any, seed: int) -> bool:
    """Does it use Box2D, whose world keeps traces of earlier episodes, and do two new copies of it agree?"""
    if not any(type(held).__module__.startswith("Box2D") for held in vars(getattr(env, "unwrapped", env)).values()):
        return False
    with suppress(RlcourseError):
        first, second = (Sampler(copy_env(env), Diagnosis("")).episode(seed, 300) for _ in range(2))
        return same(first.observations, second.observations)
    return False


def _seeding(sampler: Sampler, samples: list[Sample], diagnosis: Diagnosis) -> None:
    base = getattr(sampler.env, "unwrapped", sampler.env)
    fix = (
        "Call super().reset(seed=seed) first, draw only from self.np_random, and set every attribute again in reset()."
    )
    for seed, before in enumerate(samples[:10]):
        again = sampler.episode(seed, min(len(before.actions), 300))
        if before.broken or again.broken:
            return
        for step, (a, b) in enumerate(zip(before.observations, again.observations)):
            if not same(a, b) or (step and not same(before.rewards[step - 1], again.rewards[step - 1])):
                if _only_box2d_remembers(sampler.env, seed):
                    message = "A seed repeats an episode in a new copy of it, but not after other episodes."
                    fix = "Make a new Box2D world, and set every attribute again, in reset(); or use a new env."
                    diagnosis.add("warning", "seeding", message, fix)
                    return
                where = f"and the same actions differ at step {step}" if step else "differ from the first observation"
                diagnosis.add("error", "seeding", f"Two episodes with the same seed {where}.", fix)
                return
        if not same(before.generator, again.generator):
            message = "It draws from self.np_random, and reset() does not seed that."
            diagnosis.add("error", "seeding", message, "Call super().reset(seed=seed) first.")
            return
    if isinstance(base, gym.Env) and base._np_random is None:
        message = "Its episodes repeat for a seed, but reset() does not seed self.np_random, as Gymnasium asks."
        diagnosis.add("warning", "seeding", message, "Call super().reset(seed=seed) first.")


def _rewards(samples: list[Sample], diagnosis: Diagnosis) -> None:
    rewards = [r for sample in samples for r in sample.rewards if isinstance(r, numbers.Real) and np.isfinite(float(r))]
    if len(rewards) > 20 and not any(rewards):
        fix = "If that is meant, expect slow learning; start with a smaller task, or reward progress."
        diagnosis.add("warning", "rewards", f"Random play earned no reward in {len(rewards):,} steps.", fix)
    elif rewards and (largest := max(abs(float(reward)) for reward in rewards)) > 10 * LARGE:
        fix = "A default network scales them. For your own, use rlcourse.scale_model, or divide them to about 1."
        diagnosis.add("warning", "rewards", f"Rewards reach {largest:.4g}, which makes for huge gradients.", fix)


def _scale(space: gym.Space, seen: list[Any], path: str, diagnosis: Diagnosis) -> None:
    with suppress(LookupError, TypeError, ValueError):  # A misshapen observation has been reported already.
        if isinstance(space, gym.spaces.Dict | gym.spaces.Tuple):
            for key, part in parts(space):
                _scale(part, [observation[key] for observation in seen], f"{path}[{key!r}]", diagnosis)
        elif isinstance(space, gym.spaces.Box) and not (path == "observation" and space.dtype == np.uint8):
            sizes = np.nanmax(np.abs(np.array(seen, float).reshape(len(seen), -1)), axis=0)
            fix = "A default network scales it. For your own, use rlcourse.scale_model, or rescale it to about -1 to 1."
            if (largest := sizes.max()) > LARGE:
                diagnosis.add("warning", "scale", f"{path} reaches {largest:.4g} at index {sizes.argmax()}.", fix)
            if len(tiny := np.flatnonzero((sizes > 0) & (sizes < TINY))):
                message = (
                    f"{path} never exceeds {sizes[tiny[0]]:.2g} at index {tiny[0]}, so a network will not notice it."
                )
                diagnosis.add("warning", "scale", message, fix)


def _goals(env: Any, samples: list[Sample], diagnosis: Diagnosis) -> bool:
    """Relabelling goals in hindsight works only if compute_reward gives what step() would have."""
    space = env.observation_space
    if not isinstance(space, gym.spaces.Dict) or not {"achieved_goal", "desired_goal"} <= space.spaces.keys():
        return False
    compute = getattr(getattr(env, "unwrapped", env), "compute_reward", None)
    steps = [step for sample in samples for step in zip(sample.observations[1:], sample.rewards, sample.infos)]
    if compute is None:
        diagnosis.add(
            "warning",
            "goals",
            "It has goals but no compute_reward.",
            "Add compute_reward(achieved_goal, desired_goal, info).",
        )
        return True
    try:
        for seen, reward, info in steps:
            if not np.allclose(computed := compute(seen["achieved_goal"], seen["desired_goal"], info), reward):
                fix = "Have step() call compute_reward, on the goals in the observation that it returns."
                diagnosis.add("error", "goals", f"step() paid {reward}, where compute_reward gives {computed}.", fix)
                break
    except Exception as error:
        diagnosis.add(
            "error", "goals", f"compute_reward raised {describe_error(error, one_line=True)}", "Fix that line."
        )
    return True


def _gymnasium(base: gym.Env, diagnosis: Diagnosis) -> None:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            check_env(base, skip_render_check=True, skip_close_check=True)
        except Exception as error:
            # It acts without regard to masks, and an env may rightly refuse that.
            if not _has_rules(base):
                diagnosis.add("error", "Gymnasium's checker", describe_error(error, one_line=True), "Do as it says.")
    for warning in caught:
        text = re.sub(r"\x1b\[\d+m|WARN: ", "", str(warning.message))
        if "gymnasium" in warning.filename and "infinity" not in text:  # An unbounded velocity is normal.
            diagnosis.add("warning", "Gymnasium's checker", text)


def _has_rules(env: gym.Env) -> bool:
    observation, info = env.reset(seed=0)
    keys = {*info, *(observation if isinstance(observation, dict) else ())}
    return bool(keys & {"action_mask", "legal_actions"} or mask_method(env))
