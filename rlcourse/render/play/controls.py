"""What the page shows, and what its keys and clicks do. `widget.js` draws each screen."""

import base64
import io
from collections.abc import Mapping

import gymnasium as gym
import numpy as np
from PIL import Image

from rlcourse.core.spaces.legal import Rules
from rlcourse.envs.board_game import BoardGame
from rlcourse.render.play.keys import Keyboard, Keys
from rlcourse.render.play.session import Session
from rlcourse.render.record.speed import steps_per_second
from rlcourse.storage.archive import Json

SLOWEST_REALTIME, FASTEST = 8, 30  # In steps a second.
CARTPOLE_FPS = 10  # At its own 50, the pole is down before a person can react.


class KeyControls:
    def __init__(self, session: Session, keys: Keys | None, fps: float | None) -> None:
        self.session = session
        self.fps = _usual_fps(session.env) if fps is None else fps
        self.keyboard = Keyboard(session.env, keys, realtime=self.fps > 0)
        self._rules, self._remark = Rules(session.env.action_space), ""

    def handle(self, message: Mapping) -> None:
        action = self.keyboard.action(message["held"], len(self.session.steps))
        legal, self._remark = self.session.seat.legal, ""
        if not self.fps and not self.keyboard.matching(message["held"]):
            return
        if self._rules.allows(legal, action):
            self.session.step(action)
        elif self.fps:  # Time does not stop.
            rests = self._rules.allows(legal, self.keyboard.rest)
            self.session.step(self.keyboard.rest if rests else self._rules.sample(legal, np.random.default_rng(0)))
        else:
            self._remark = " That action is not allowed here."

    def screen(self) -> Json:
        session, labels = self.session, dict[str, str]()
        for binding in sorted(self.keyboard.bindings, key=lambda binding: len(binding.keys)):
            for key in binding.keys:
                labels.setdefault(key, binding.label)
        status = f"Step {len(session.steps)}, return {session.score:.6g}."
        if session.is_over:
            status += " Terminated." if session.steps[-1].terminated else " Truncated."
        remark, self._remark = self._remark, ""
        return {
            "picture": "data:image/png;base64," + base64.b64encode(as_png(session.frame)).decode(),
            "keys": list(labels.items()),
            "idle": self.keyboard.idle_label if self.fps else "",
            "fps": self.fps,
            "status": status + remark,
        }


class BoardControls:
    def __init__(self, session: Session, game: BoardGame) -> None:
        self.session, self.game = session, game

    def handle(self, message: Mapping) -> None:
        if message["move"] in self.game.legal_moves():
            self.session.step(message["move"])

    def screen(self) -> Json:
        game, legal = self.game, self.game.legal_moves()
        return {
            "board": game.board,
            "columns": game.columns,
            "names": game.names,
            "moveName": game.move_name,
            "player": game.player,
            # For each move, the square that it fills, or None if it is illegal.
            "landings": [game.square_for(move) if move in legal else None for move in range(game.move_count)],
            "winning": sorted(game.winning_squares(game.board)),
            "status": self._status(),
        }

    def _status(self) -> str:
        game = self.game
        if game.opponent is None:
            return f"{game.caption()}."
        if not game.is_over:
            return f"Your move. You are {game.names[game.player]}, against {game.opponent}."
        if game.winner == game.player:
            return "You win: your opponent made an illegal move." if game.forfeited else "You win."
        return "A draw." if game.winner is None else "You lose."


def as_png(frame: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(frame).save(buffer, format="png", compress_level=1)
    return buffer.getvalue()


def _usual_fps(env: gym.Env) -> float:
    """Return 0 for a game of turns: one that is shown slowly, states no speed, or has numbered states."""
    stated = steps_per_second(env) or 0
    if stated < SLOWEST_REALTIME or isinstance(env.unwrapped.observation_space, gym.spaces.Discrete):
        return 0
    return CARTPOLE_FPS if type(env.unwrapped).__name__ == "CartPoleEnv" else min(stated, FASTEST)
