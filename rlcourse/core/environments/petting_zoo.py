"""A PettingZoo game in which two players take turns, as a Gymnasium env with `info["player"]`."""

import math
from typing import TYPE_CHECKING

import gymnasium as gym
import numpy as np

from rlcourse.core.transition import Action, Info, Observation
from rlcourse.errors import RlcourseError

if TYPE_CHECKING:
    from pettingzoo import AECEnv

OTHERWISE = (
    "rlcourse trains one agent, or both sides of a game of turns in which one player's gain is the other's loss. Wrap "
    "it in a gymnasium.Env that shows one player's observations and rewards, and plays the others in step()."
)


def from_pettingzoo(env: "AECEnv") -> gym.Env:
    """Return a two-player env for a PettingZoo game of turns, such as `pettingzoo.classic.connect_four_v3.env()`."""
    if not hasattr(env, "possible_agents"):
        raise RlcourseError(f"Expected a PettingZoo env, such as tictactoe_v3.env(), but got {type(env).__name__}.")
    if reason := why_unsuitable(env):
        raise RlcourseError(reason)
    return PettingZooGame(env)


def why_unsuitable(env: "AECEnv") -> str:
    """Return what keeps a multi-agent env from being played as a two-player game, or "" if nothing does."""
    players = list(env.possible_agents)
    if not hasattr(env, "agent_iter"):
        kind = "whose agents act at the same time"
    elif len(players) != 2:
        kind = f"with {len(players)} agents"
    elif any(space(players[0]) != space(players[1]) for space in (env.observation_space, env.action_space)):
        kind = "whose two agents have different spaces"
    else:
        return ""
    return f"This is a multi-agent environment {kind}. {OTHERWISE}"


class PettingZooGame(gym.Env):
    """Shows what the player to move observes. A mask in the observation moves to `info["action_mask"]`."""

    def __init__(self, game: "AECEnv") -> None:
        self.game, self.players = game, list(game.possible_agents)
        seen = game.observation_space(self.players[0])
        self._has_mask = isinstance(seen, gym.spaces.Dict) and set(seen.keys()) == {"observation", "action_mask"}
        self.observation_space = seen["observation"] if self._has_mask else seen
        self.action_space = game.action_space(self.players[0])
        self._draws = getattr(game.unwrapped, "render_mode", None) in ("rgb_array", "ansi")
        self.render_mode = game.unwrapped.render_mode if self._draws else None
        self.metadata = {"render_modes": [self.render_mode] if self._draws else [], "render_fps": 1}

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        super().reset(seed=seed)
        self.game.reset(seed=seed, options=options)
        return self._view()

    def step(self, action: Action) -> tuple[Observation, float, bool, bool, Info]:
        game, mover = self.game, self.game.agent_selection
        other = self.players[1 - self.players.index(mover)]
        game.step(action)
        terminated, truncated = any(game.terminations.values()), any(game.truncations.values())
        mine, theirs = float(game.rewards[mover]), float(game.rewards[other])
        is_forfeit = terminated and mine < 0 and theirs == 0  # PettingZoo pays nobody for the other's illegal move.
        if not (is_forfeit or math.isclose(mine, -theirs, abs_tol=1e-9)):
            raise RlcourseError(
                f"This is a multi-agent environment in which a move paid {mover} {mine:g} and {other} {theirs:g}. "
                f"{OTHERWISE}"
            )
        observation, info = self._view()
        return observation, mine, terminated, truncated, info

    def render(self) -> np.ndarray | str | None:
        return self.game.render() if self._draws else None

    def close(self) -> None:
        self.game.close()

    def _view(self) -> tuple[Observation, Info]:
        name = self.game.agent_selection
        observation, info = self.game.observe(name), {**self.game.infos[name], "player": self.players.index(name)}
        if self._has_mask:
            return observation["observation"], info | {"action_mask": observation["action_mask"]}
        return observation, info
