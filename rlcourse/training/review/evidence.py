"""What `train` notes at the end of a run, for `symptoms.py` to read symptoms from."""

import itertools
import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence

import gymnasium as gym
import numpy as np

from rlcourse.core.adapters import PlainAgent, random_policy
from rlcourse.core.agent import Agent
from rlcourse.core.environments.making import time_limit
from rlcourse.core.loop import play, playing
from rlcourse.core.seeds import episode_seeds, global_generators_kept, seeding_globals
from rlcourse.core.transition import Action, Transition
from rlcourse.core.user_code import is_own_class
from rlcourse.storage.archive import Json

EPISODES, STEPS = 20, 2_000  # Of each kind of play, at most.
SECONDS = 1.5  # For each kind of play, so that a slow env or agent does not hold up the end of a run.
LONGEST_LOOP = 12


def gather(agent: Agent, env: gym.Env | None, recent: Sequence[Transition], max_steps: int | None) -> Json:
    """Watch a little random and greedy play in the evaluation's env. Without one, use the last steps of training."""
    source = agent.inner if isinstance(agent, PlainAgent) else agent
    gamma = getattr(getattr(source, "settings", source), "gamma", None)
    evidence: Json = {"gamma": float(gamma) if isinstance(gamma, int | float) else None}
    evidence["warming_up"] = getattr(source, "warming_up", False) is True
    steps = list(recent)
    if env is not None:
        with playing(agent, env, agent.seed):
            if chance := _returns(random_policy(env, agent.seed), env, agent.seed, max_steps):
                evidence["random_returns"] = chance
            steps = list(itertools.islice(_play(agent, env, agent.seed, EPISODES // 4, max_steps), STEPS))
            # Someone else's agent may count its exploring steps, so it is judged by its training episodes.
            if chance and hasattr(source, "probabilities") and not is_own_class(type(source)):
                evidence["sampled_returns"] = _returns(agent, env, agent.seed, max_steps, explore=True)
        episodes = _episodes(steps)
        episodes = [episode for episode in episodes if episode[-1].done] or episodes
        evidence["loops"] = [_is_loop(episode) for episode in episodes]
        evidence["waiting_costs"] = all(episode[-1].reward < 0 for episode in episodes if _is_loop(episode))
        evidence["greedy_ends"] = all(episode[-1].terminated for episode in episodes)
        evidence["steps_pay"] = sum(step.reward > 0 for step in steps) >= 0.9 * len(steps)
        evidence["time_limit"] = max_steps or time_limit(env)
    evidence["situations"] = len({_key(step.observation) for step in steps})
    names = (_action_name(step.action, agent.env_info.action_space) for step in steps[:: 1 + len(steps) // 500])
    evidence["actions"] = dict(Counter(names).most_common())
    with global_generators_kept(agent.seed), agent.aside(agent.seed):
        evidence["values"] = _values(source, steps[:: 1 + len(steps) // 50])
    return evidence


def _play(
    policy: Agent, env: gym.Env, seed: int, episodes: int, max_steps: int | None, *, explore: bool = False
) -> Iterator[Transition]:
    seeds = seeding_globals(itertools.islice(episode_seeds(seed, "select"), episodes))
    deadline = math.inf
    for step in play(policy, [env], seeds, explore=explore, max_steps=max_steps):
        deadline = min(deadline, time.perf_counter() + SECONDS)  # From the first step, which may have to compile.
        yield step
        if time.perf_counter() > deadline:
            return


def _returns(policy: Agent, env: gym.Env, seed: int, max_steps: int | None, *, explore: bool = False) -> list[float]:
    """Return the returns of whole episodes, or none if there was no time for two."""
    returns, total = [], 0.0
    for count, step in enumerate(_play(policy, env, seed, EPISODES, max_steps, explore=explore), 1):
        total = step.reward + (0.0 if step.first else total)
        if step.done:
            returns.append(total)
            if count >= STEPS and len(returns) > 1:
                break
    return returns if len(returns) > 1 else []


def _episodes(steps: list[Transition]) -> list[list[Transition]]:
    starts = [index for index, step in enumerate(steps) if step.first]
    return [steps[start:end] for start, end in zip(starts, [*starts[1:], len(steps)])]


def _is_loop(episode: list[Transition]) -> bool:
    """Does its second half, or its last 50 steps, go round a few states and earn nothing?"""
    ending = episode[-min(50, len(episode) // 2) :]
    states = len({_key(step.observation) for step in ending})
    goes_round = states <= min(LONGEST_LOOP, len(ending) // 3)
    return goes_round and not episode[-1].terminated and sum(step.reward for step in ending) <= 0


def _action_name(action: Action, space: gym.Space) -> str:
    """A continuous action is named by the nearest of 21 levels in its range."""
    if not isinstance(space, gym.spaces.Box) or not space.is_bounded():
        return str(action)
    level = np.maximum(space.high.astype(float) - space.low, 1e-30) / 20
    return ", ".join(f"{x:.3g}" for x in np.ravel(space.low + np.round((action - space.low) / level) * level))


def _key(observation: object) -> object:
    return observation.tobytes() if isinstance(observation, np.ndarray) else repr(observation)


def _values(agent: object, steps: Sequence[Transition]) -> list[float]:
    def predicted() -> Iterator[float]:
        for step in steps:
            if callable(value := getattr(agent, "value", None)):
                yield float(np.asarray(value(step.observation)).item())
            elif callable(q_values := getattr(agent, "q_values", None)):
                yield float(np.max(q_values(step.observation)))

    try:
        return [value for value in predicted() if math.isfinite(value)]
    except Exception:  # The user's method of that name may take other arguments. It must not cost them the run.
        return []
