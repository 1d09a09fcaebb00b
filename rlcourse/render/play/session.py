"""The episodes that a person plays, one step at a time, whenever the page asks for one."""

import sys
from collections import deque

import gymnasium as gym
import numpy as np

from rlcourse.core.adapters import as_agent
from rlcourse.core.agent import Agent
from rlcourse.core.environments.copying import copy_env
from rlcourse.core.environments.making import EnvLike, make_env
from rlcourse.core.environments.stepping import Envs, Seat
from rlcourse.core.seeds import episode_seeds
from rlcourse.core.transition import Action, Episode, Transition
from rlcourse.envs.board_game import BoardGame
from rlcourse.errors import RlcourseError
from rlcourse.render.clips.reel import Reel
from rlcourse.render.record.camera import Camera
from rlcourse.render.record.headless import headless

MAX_CLIPS = 20


class Session:
    """A bundled game plays its opponent's moves within `step`. In any other game for two, they are played here."""

    seat: Seat  # Where the env is in its episode.

    def __init__(self, env: EnvLike, opponent: object, seed: int) -> None:
        self.episodes: list[Episode] = []
        self.reels: deque[Reel] = deque(maxlen=MAX_CLIPS)  # Those of the latest episodes.
        self.steps: list[Transition] = []  # Of the episode on the screen.
        self.opponent: Agent | None = None
        self.person: int | None = None  # Against that opponent: which player the person is.
        self._seed, self._games = seed, 0
        with headless():
            self.env = _private(env)
            if opponent is not None and isinstance(self.env.unwrapped, BoardGame):
                self.env.unwrapped.set_opponent(opponent)
            elif opponent is not None:
                if "player" not in self.env.reset(seed=seed)[1]:
                    raise RlcourseError('An opponent needs a game for two, with info["player"]. Leave out opponent.')
                self.opponent = as_agent(opponent, self.env)
        self.camera = Camera(self.env, _mode(self.env), channels=False)
        self._envs = Envs([self.env], episode_seeds(seed, "test"))
        self.restart()
        self.camera.warn_if_no_picture()

    @property
    def is_over(self) -> bool:
        return bool(self.steps) and self.steps[-1].done

    @property
    def score(self) -> float:
        """The return so far. What an opponent gains, the person loses."""
        return sum(-s.reward if self.opponent and s.player != self.person else s.reward for s in self.steps)

    def restart(self) -> None:
        """Begin an episode. One that is under way is kept, as a truncated one."""
        if self.steps and not self.is_over:
            self.steps[-1].truncated = self.steps[-1].cut_off = True
            self._keep()
        if self._envs.playing:
            self._envs.finish(self.seat, by_the_env=False)
        self.steps, self._reel, self._games = [], Reel(enlarge=True), self._games + 1
        with headless():
            [self.seat] = self._envs.call_up(1, together=False)
            self._photograph()
            if self.opponent:
                # The person moves first in every other game.
                self._opener, self.person = self.seat.player, self.seat.player if self._games % 2 else None
                self._actor = self.opponent.make_actor(self.env, explore=False, training=False)
                self._reply()

    def step(self, action: Action) -> None:
        with headless():
            self._take(action)
            if self.opponent:
                self._reply()

    def _reply(self) -> None:
        assert self.opponent
        while not self.is_over:
            if self.person is None and self.seat.player != self._opener:
                self.person = self.seat.player
            if self.seat.player == self.person:
                return
            self._actor.player = self.seat.player
            with self.opponent.aside(self._seed + 1_000 * self._games + len(self.steps)):
                self._take(self._actor.act(self.seat.observation, self.seat.legal))

    def _take(self, action: Action) -> None:
        step = self._envs.step([action])[0]
        step.phase = "evaluation"
        self.steps.append(step)
        if self.opponent:
            self._actor.observe(step)
        self._photograph()
        if step.done:
            self._keep()

    def _photograph(self) -> None:
        if fonts := sys.modules.get("pygame.font"):
            fonts.init()  # Any env that was closed in another cell has shut pygame down.
        self.frame: np.ndarray = self.camera.take(self.seat.observation)
        if self._reel.wants(len(self.steps)) or self.is_over:
            self._reel.add(len(self.steps), self.frame)

    def _keep(self) -> None:
        self.episodes.append(Episode(self.steps))
        self.reels.append(self._reel)


def _private(env: EnvLike) -> gym.Env:
    """Return an env that no other cell steps, and that opens no window."""
    made = make_env(env)
    if isinstance(env, str) and made.spec and "rgb_array" in made.metadata.get("render_modes", []):
        made.close()
        return make_env(env, render_mode="rgb_array")  # Some envs prepare to draw only in their constructor.
    return copy_env(made) if made is env or made.unwrapped.render_mode == "human" else made


def _mode(env: gym.Env) -> str:
    modes = env.metadata.get("render_modes") or ["rgb_array"]
    return next((mode for mode in ("rgb_array", "ansi") if mode in modes), modes[0])
