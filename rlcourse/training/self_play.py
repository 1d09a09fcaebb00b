"""What `train` checks once an env has turned out to have two players."""

from collections.abc import Hashable
from dataclasses import dataclass

import gymnasium as gym
import numpy as np

from rlcourse.agents.base.builtin import BuiltInAgent
from rlcourse.core.agent import Agent
from rlcourse.core.transition import Observation, Transition
from rlcourse.errors import RlcourseError
from rlcourse.training.games import seat_of

STEPS_WATCHED = 5_000
REPEATS = 12  # A result that a move has had every one of so many times is not down to luck.


@dataclass
class Outcome:
    """What has followed one move of one player. `repeats` stays 0 once two results have differed."""

    result: Hashable
    repeats: int = 1


class SelfPlayCheck:
    """Refuses what a built-in agent would learn wrongly. The user's own is told the players, and trusted."""

    def __init__(self, agent: Agent) -> None:
        if not agent.plays_to_win:
            raise RlcourseError(
                f'This env has two players, since info["player"] changes, and this {type(agent).__name__} would help '
                "its opponent to win. Use QLearning, SARSA, DQN, ActorCritic, PPO (not recurrent) or AlphaZero. Or let "
                "the env play one side within step(), as a bundled game does unless it has opponent=None."
            )
        self._is_built_in = isinstance(agent, BuiltInAgent)
        self._steps_left = STEPS_WATCHED if self._is_built_in and agent.weight_names != () else 0
        self._spaces = agent.env_info
        self._names: dict[int, list[int]] = {}  # By env, the players of its episode.
        self._outcomes: dict[Hashable, dict[int, Outcome]] = {}  # By observation and action, and then by player.

    def see(self, step: Transition) -> None:
        if self._is_built_in and not step.terminated:
            if step.first or step.env_index not in self._names:
                self._names[step.env_index] = [step.player]
            seat_of(step.next_player, self._names[step.env_index])
        if self._steps_left:
            self._steps_left -= 1
            self._require_visible_turn(step)

    def _require_visible_turn(self, step: Transition) -> None:
        """One policy plays both sides, so a move in a position that looks the same must do the same for both."""
        seen, actions = self._spaces.observation_space, self._spaces.action_space
        move = _key(seen, step.observation), _key(actions, step.action)
        result = step.reward, None if step.terminated else (step.turn_passes, _key(seen, step.next_observation))
        by_player = self._outcomes.setdefault(move, {})
        if (outcome := by_player.get(step.player)) is None:
            by_player[step.player] = Outcome(result)
        elif outcome.repeats:
            outcome.repeats = outcome.repeats + 1 if outcome.result == result else 0
        if len({each.result for each in by_player.values() if each.repeats >= REPEATS}) > 1:
            raise RlcourseError(
                f"The observation does not say whose turn it is: in {step.observation!r:.200}, action {step.action} "
                "does one thing for one player and another for the other. One policy plays both sides, so show the "
                "position as the player to move sees it, or add the player to the observation."
            )


def _key(space: gym.Space, value: Observation) -> int:
    if isinstance(space, gym.spaces.Dict):
        return hash(tuple(_key(part, value[name]) for name, part in space.items()))
    if isinstance(space, gym.spaces.Tuple):
        return hash(tuple(map(_key, space, value)))
    return hash(np.asarray(value, space.dtype).tobytes())
