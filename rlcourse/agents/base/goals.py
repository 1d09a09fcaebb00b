"""A goal env, in Gymnasium-Robotics' form: what a step would have earned under another goal, and if it would end."""

import math
from collections.abc import Callable, Sequence

import gymnasium as gym
import numpy as np

from rlcourse.core.environments.making import EnvLike, make_env
from rlcourse.core.transition import Info, Observation, Transition, success_in
from rlcourse.errors import RlcourseError

ACHIEVED, DESIRED = "achieved_goal", "desired_goal"
GoalFunction = Callable[[Observation, Observation, Info], float | bool | np.ndarray]
_NEEDS = 'replay="her" needs'
_SAY_WHEN = "Give the env a method compute_terminated(achieved_goal, desired_goal, info) that says when a goal ends it."


def require_goal_space(space: gym.Space) -> None:
    if not isinstance(space, gym.spaces.Dict) or not {ACHIEVED, DESIRED} <= set(space.spaces):
        raise RlcourseError(
            f"{_NEEDS} observations that are a Dict with {ACHIEVED!r} and {DESIRED!r}, and these are {space}. "
            "Add those two keys and a method compute_reward(achieved_goal, desired_goal, info), or leave replay out."
        )
    if space[ACHIEVED].shape != space[DESIRED].shape:
        raise RlcourseError(f"{_NEEDS} {ACHIEVED!r} and {DESIRED!r} to have the same shape. Give them the same space.")


class Goals:
    """Without `compute_terminated`, whether reaching a goal ends an episode is learned from the real episodes."""

    def __init__(self) -> None:
        self.goal_ends: bool | None = None  # None until a real goal has been reached.
        self._compute_reward: GoalFunction | None = None
        self._compute_terminated: GoalFunction | None = None

    def take_from(self, env: EnvLike | gym.vector.VectorEnv) -> None:
        source = _member_of(env) if isinstance(env, gym.vector.VectorEnv) else make_env(env)
        self._compute_reward = _method(source, "compute_reward")
        self._compute_terminated = _method(source, "compute_terminated")
        if self._compute_reward is None:
            raise RlcourseError(
                f"{_NEEDS} to know what a step would have earned under another goal. Give the env a method "
                "compute_reward(achieved_goal, desired_goal, info), or leave replay out."
            )

    def reward(self, step: Transition, goal: Observation) -> float:
        if self._compute_reward is None:
            raise RlcourseError(f"{_NEEDS} the env's compute_reward. Use rlcourse.train, or pass the env to the agent.")
        return float(np.asarray(self._compute_reward(step.next_observation[ACHIEVED], goal, step.info)).item())

    def may_end(self, step: Transition, goal: Observation) -> bool:
        """Is this a step that `goal` ends the episode at, if goals do?"""
        achieved = step.next_observation[ACHIEVED]
        if self._compute_terminated is not None:
            return bool(self._compute_terminated(achieved, goal, step.info))
        return self._shortfall(step, goal) == 0

    def ends_anyway(self, step: Transition) -> bool:
        """Did the episode end for some other reason than its goal, such as a fall?"""
        return step.terminated and not self.may_end(step, step.next_observation[DESIRED])

    def study(self, episode: Sequence[Transition]) -> None:
        """Check the env's functions against a real episode, and note what it shows about endings."""
        if self._compute_terminated is not None:
            self.goal_ends = True
        for step in episode:
            goal = step.next_observation[DESIRED]
            computed = self.reward(step, goal)
            if not math.isclose(computed, step.reward, rel_tol=1e-4, abs_tol=1e-5):
                raise RlcourseError(
                    f"{_NEEDS} compute_reward to give the rewards that step() does, but it gave {computed:g} for a "
                    f"step that earned {step.reward:g}. Compute the reward from its three arguments alone, "
                    "and remove any wrapper that changes rewards or goals."
                )
            if self.may_end(step, goal):
                self._note_goal(step)
            elif step.terminated and self._compute_terminated is None and not self._is_failure(step, episode):
                raise RlcourseError(f"{_NEEDS} to know if an episode ended for being near its goal. {_SAY_WHEN}")

    def _note_goal(self, step: Transition) -> None:
        if self.goal_ends not in (None, step.terminated):
            raise RlcourseError(
                f"{_NEEDS} to know whether a goal ends an episode, and this env's does so only at times. {_SAY_WHEN} "
                "It must agree with step()."
            )
        self.goal_ends = step.terminated

    def _is_failure(self, last: Transition, episode: Sequence[Transition]) -> bool:
        """A reward that grades the distance never says "near enough". One that is all or nothing does."""
        success = success_in(last.info)
        if success is not None:
            return not success
        missed_by = self._shortfall(last, last.next_observation[DESIRED])
        others = [self._shortfall(last, step.observation[ACHIEVED]) for step in episode]
        return all(other == 0 or math.isclose(other, missed_by, rel_tol=1e-4) for other in others)

    def _shortfall(self, step: Transition, goal: Observation) -> float:
        """Return how much more the step would have earned if it had been exactly at its goal."""
        return self.reward(step, step.next_observation[ACHIEVED]) - self.reward(step, goal)


def _member_of(vector: gym.vector.VectorEnv) -> gym.Env | gym.vector.VectorEnv:
    base = vector.unwrapped
    if isinstance(base, gym.vector.SyncVectorEnv):
        return base.envs[0]
    return base.env_fns[0]() if isinstance(base, gym.vector.AsyncVectorEnv) else base


def _method(env: gym.Env | gym.vector.VectorEnv, name: str) -> GoalFunction | None:
    """The outermost wrapper that has it wins."""
    while isinstance(env, gym.Wrapper) and not hasattr(env, name):
        env = env.env
    return getattr(env, name, None)
