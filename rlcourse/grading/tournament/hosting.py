"""Inside the sandbox: load agents, and answer each position with a move.

An agent that searches gets a copy of the game, which follows the referee's moves. Nothing done to it counts.
"""

import base64
import importlib
import json
import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

import gymnasium as gym

from rlcourse.core.environments.making import make_env
from rlcourse.core.seeds import seed_python_and_numpy
from rlcourse.core.transition import Info
from rlcourse.core.user_code import describe_error
from rlcourse.errors import RlcourseError
from rlcourse.grading.projects.hosting import CHECKED_STEPS, Guest, require_same_answers
from rlcourse.grading.projects.wire import from_wire
from rlcourse.grading.tournament.game import seeded_recipe
from rlcourse.grading.trials import Reply

GAME_FOLDER = "the-game"


class Late(BaseException):
    """Not an Exception, so that a student's `except Exception` lets it through."""


class Contestant(Guest):
    def __init__(self, job: Reply, variety: int, game: gym.Env | None) -> None:
        super().__init__(job, variety)
        self.job, self.game = job, game
        self.answered: list[tuple[Reply, object]] = []
        self._seeded = ExitStack()
        self._info: Info = {}

    def answer(self, message: Reply) -> object:
        if not message["last"]:  # Its first move of a game.
            self._seeded.close()
            self._seeded.enter_context(self.agent.aside(message["seed"]))
            seed_python_and_numpy(message["seed"])
            if self.game is not None:
                self._info = self.game.reset(seed=0)[1]
        if self.game is not None:
            for move in message["moves"]:
                self._info = self.game.step(from_wire(move))[4]
            message = {**message, "player": self._info.get("player", message["player"])}  # JSON cannot hold an Enum.
        return super().answer(message)

    def actors_env(self) -> gym.Env:
        return self.env if self.game is None else self.game


class House:
    """Holds one agent of a student's own class, or any number of built-in ones, whose files hold no code."""

    def __init__(self, job: Reply) -> None:
        self.spaces, self.secret = job["spaces"], job["secret"]
        self.contestants: dict[str, Contestant] = {}
        self.game: gym.Env | None = None
        self.is_thinking = False
        if not self.secret:
            try:
                self.game = _copy_of_game(job["game"])
            except Exception as error:  # It may read a file, say. Agents that do not search can still play.
                self.secret = f"the game cannot be made in the sandbox ({describe_error(error, one_line=True)})"

    def interrupt(self, *_: object) -> None:
        if self.is_thinking:
            self.is_thinking = False
            raise Late

    def reply(self, message: Reply) -> Reply:
        if "load" in message:
            return self._load(message["agent"], message["load"])
        contestant = self.contestants[message["agent"]]
        if "confirm" in message:
            require_same_answers(lambda: Contestant(contestant.job, 3, self.game), contestant.answered)
            return {}
        contestant.env.use.refused = False
        try:
            self.is_thinking = True
            action = contestant.answer(message)
        except Exception:
            if self.secret and contestant.env.use.refused:
                return {"unfit": f"It searches in a copy of the game, and can have none, since {self.secret}."}
            raise
        finally:
            self.is_thinking = False
        if contestant.env.use.played and len(contestant.answered) < CHECKED_STEPS:
            contestant.answered.append((message, action))
        return {"action": action}

    def _load(self, key: str, job: Reply) -> Reply:
        files = {f"{name}.py": text.encode() for name, text in job["modules"].items()}
        files |= {name: base64.b64decode(content) for name, content in job.pop("data").items()}
        for name, content in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(content)
        importlib.invalidate_caches()
        contestant = self.contestants[key] = Contestant({**job, "spaces": self.spaces}, 50, self.game)
        return {"loaded": type(contestant.agent).__name__, "warning": " ".join(contestant.flags)}


def host_games(job: Reply, requests: BinaryIO, send: Callable[[object], None]) -> None:
    house = House(job)
    signal.signal(signal.SIGINT, house.interrupt)  # The referee's word that time is up.
    send({})
    for message in map(json.loads, requests):
        try:
            reply = house.reply(message)
        except BaseException as error:  # Whatever the student's code raises.
            reply = {"error": str(error) if isinstance(error, RlcourseError) else describe_error(error)}
        send(reply)


def _copy_of_game(name: str) -> gym.Env:
    """A student's own module may have the name of one of the game's, so those are then forgotten."""
    folder = str(Path(GAME_FOLDER).absolute())
    sys.path.append(folder)  # After the folder that the student's modules will be in.
    before = set(sys.modules)
    try:
        return make_env(seeded_recipe(name))
    finally:
        for module in set(sys.modules) - before:
            if str(vars(sys.modules[module]).get("__file__")).startswith(folder):
                del sys.modules[module]
