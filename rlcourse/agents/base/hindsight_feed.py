"""Hindsight experience replay (Andrychowicz et al. 2017): learn each step again, as if what came later was the goal."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

import gymnasium as gym
import numpy as np

from rlcourse.agents.base.goals import ACHIEVED, DESIRED, Goals, require_goal_space
from rlcourse.agents.base.replay_feed import HasMemory, ReplayFeed, ReplaySettings, Span
from rlcourse.core.environments.making import EnvInfo, EnvLike
from rlcourse.core.spaces.encoding import Encoder
from rlcourse.core.transition import Observation, Steps, Transition
from rlcourse.errors import RlcourseError
from rlcourse.memory.episodic import EpisodicMemory
from rlcourse.memory.storage import Item
from rlcourse.storage.archive import Json
from rlcourse.storage.named_arrays import Arrays


class HindsightFeed(ReplayFeed):
    """Stores real steps as they come and, when an episode ends, `her_goals` relabelled copies of each."""

    def __init__(
        self,
        agent: HasMemory,
        settings: ReplaySettings,
        encode: Encoder,
        about_actions: Callable[[Span], Item],
        n_steps: int = 1,
    ) -> None:
        super().__init__(agent, settings, encode, about_actions, n_steps)
        require_goal_space(encode.space)
        if isinstance(agent.memory, EpisodicMemory):
            raise RlcourseError('replay="her" stores single steps. Pass a ReplayMemory or a PrioritizedMemory.')
        if settings.shared_frames:
            raise RlcourseError('replay="her" has Dict observations, not stacks of frames. Leave shared_frames out.')
        self._goals = Goals()
        self._episodes: dict[int, list[Transition]] = defaultdict(list)  # The open ones, by env.

    def meet(self, env: EnvLike | EnvInfo | gym.vector.VectorEnv) -> None:
        if not isinstance(env, EnvInfo):
            self._goals.take_from(env)

    def add(self, steps: Steps) -> None:
        super().add(steps)
        for step in steps.rows:
            if step.first:  # The episode before may have been abandoned.
                self._end_episode(step.env_index)
            self._episodes[step.env_index].append(step)
            if step.done:
                self._end_episode(step.env_index)

    def draw(self, rng: np.random.Generator) -> Arrays:
        # Decided only now, since the env may first show that goals end episodes long after a step was stored.
        batches = super().draw(rng)
        at_goal = batches.pop("at_goal")
        if self._goals.goal_ends:
            batches["terminated"] = batches["terminated"] | at_goal
        return batches

    def state(self) -> Mapping[str, object]:
        return {"goal_ends": self._goals.goal_ends}

    def restore(self, state: Json) -> None:
        self._goals.goal_ends = state["goal_ends"]

    def _item(self, span: Span) -> Item:
        return {**super()._item(span), "at_goal": False}  # A real step's `terminated` already says all.

    def _end_episode(self, env_index: int) -> None:
        episode = self._episodes.pop(env_index, [])
        if not episode:
            return
        self._goals.study(episode)
        items, observations = [], []
        for now in range(len(episode)):
            for later in self._agent.rng.integers(now, len(episode), size=self._settings.her_goals):
                goal = episode[later].next_observation[ACHIEVED]
                span, at_goal = self._span(episode[now : now + self._window.n_steps], goal)
                outcome = {"reward": span.reward, "terminated": self._goals.ends_anyway(span.last), "at_goal": at_goal}
                items.append({**outcome, "discount": span.discount, **self._about_actions(span)})
                observations += [span.first.observation | {DESIRED: goal}, span.last.next_observation | {DESIRED: goal}]
        encoded = self._encode.many(observations)  # Far quicker than one by one.
        for item, before, after in zip(items, encoded[::2], encoded[1::2]):
            self._memory.add({"observation": before, "next_observation": after, **item})

    def _span(self, steps: Sequence[Transition], goal: Observation) -> tuple[Span, bool]:
        """Join the steps, with their rewards under `goal`, as far as the first at which it may end the episode."""
        reward, discount = 0.0, 1.0
        for step in steps:
            reward += discount * self._goals.reward(step, goal)
            discount *= self._single(step).discount
            if self._goals.may_end(step, goal):
                return Span(steps[0], step, reward, discount), True
        return Span(steps[0], steps[-1], reward, discount), False


def feed_class(settings: ReplaySettings) -> type[ReplayFeed]:
    return HindsightFeed if settings.replay == "her" else ReplayFeed
