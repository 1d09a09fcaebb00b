"""What `train` notes at the end of a run, for `symptoms.py` to read symptoms from."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence

import gymnasium as gym
import numpy as np

from rlcourse.core.adapters import PlainAgent, random_policy
from rlcourse.core.agent import Agent
from rlcourse.core.loop import play, playing
from rlcourse.core.seeds import episode_seeds, global_generators_kept
from rlcourse.core.transition import Action, Transition
from rlcourse.storage.archive import Json
from rlcourse.training.evaluation import measure

EPISODES, STEPS = 20, 2_000  # Of random play and of greedy play, at most.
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
            seeds = itertools.islice(episode_seeds(agent.seed, "select"), EPISODES)
            chance = measure(random_policy(env, agent.seed), env, seeds, max_steps=max_steps, enough_steps=STEPS)
            seeds = itertools.islice(episode_seeds(agent.seed, "select"), EPISODES // 4)
            steps = list(itertools.islice(play(agent, [env], seeds, max_steps=max_steps), STEPS))
        evidence["random_returns"] = chance.returns
        episodes = _episodes(steps)
        evidence["loops"] = [_is_loop(episode) for episode in episodes]
        evidence["greedy_ends"] = all(episode[-1].terminated for episode in episodes)
    evidence["situations"] = len({_key(step.observation) for step in steps})
    names = (_action_name(step.action, agent.env_info.action_space) for step in steps[:: 1 + len(steps) // 500])
    evidence["actions"] = dict(Counter(names).most_common())
    with global_generators_kept(agent.seed), agent.aside(agent.seed):
        evidence["values"] = _values(source, steps[:: 1 + len(steps) // 50])
    return evidence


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
