"""An agent, a Keras model or a function as the opponent in a board game."""

import copy
from typing import TYPE_CHECKING, Self

import numpy as np

from rlcourse.core.adapters import as_agent
from rlcourse.core.agent import Agent
from rlcourse.core.environments.copying import Memo
from rlcourse.core.loop import Actor
from rlcourse.core.seeds import global_generators_kept
from rlcourse.core.transition import Action, Transition
from rlcourse.errors import RlcourseError

if TYPE_CHECKING:
    from rlcourse.envs.board_game import BoardGame


class Opponent:
    """Holds the agent, which every copy of the game shares."""

    def __init__(self, policy: object, game: "BoardGame") -> None:
        try:
            self.agent = as_agent(policy, game)
        except RlcourseError as error:
            raise RlcourseError(f"This cannot be the opponent. {error}") from error
        self.agent.observation_statistics(game)  # Warns if it learned from normalised observations.
        self.name = getattr(policy, "__name__", type(policy).__name__).replace("<lambda>", "a function")

    def __deepcopy__(self, memo: Memo) -> Self:
        return self

    def __repr__(self) -> str:
        return self.name


class SeatedAgent:
    """An agent's side of one game. It has a two-player game of its own, which an agent that searches can copy."""

    def __init__(self, agent: Agent, game: "BoardGame") -> None:
        self.agent, self.player = agent, 1 - game.player
        self.table = copy.copy(game)
        self.table.opponent = self.table.seat = self.table.spec = self.table.render_mode = None
        self.table.player, self.table.np_random = self.player, np.random.default_rng(0)
        self.actor: Actor | None = None
        self.last: Transition | None = None

    def choose(self, board: str, *, seed: int) -> Action:
        """Return the agent's move. The seed fixes any chance in it, and its own generators stay as they were."""
        self.table.board = board
        observation, info = self.table.view(self.player)
        legal = np.flatnonzero(info["action_mask"])
        with global_generators_kept(seed), self.agent.aside(seed):
            if self.actor is None:
                self.actor = self.agent.make_actor(self.table, explore=False, training=False)
                self.actor.player = self.player
            if self.last is not None:  # Only now is it known what the last move led to.
                self.last.next_observation, self.last.next_legal, self.last.info = observation, legal, info
                self.actor.observe(self.last)
            action = self.actor.act(observation, legal)
        step = Transition(observation, action, 0.0, None, False, legal=legal, first=self.last is None)
        step.player, step.next_player, step.phase = self.player, self.player, self.actor.phase
        self.last = step
        return action

    def __deepcopy__(self, memo: Memo) -> Self:
        """Copy what the actor remembers of this game, and share the agent and its parts."""
        inner = getattr(self.agent, "inner", self.agent)
        parts = (self.agent, inner, *vars(self.agent).values(), *getattr(inner, "__dict__", {}).values())
        shared = {id(part): part for part in parts}
        twin = copy.copy(self)
        twin.table = shared[id(self.table)] = copy.copy(self.table)
        twin.actor, twin.last = copy.deepcopy(self.actor, shared), copy.copy(self.last)
        return twin
