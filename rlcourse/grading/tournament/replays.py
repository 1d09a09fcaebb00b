"""Drawing games from their moves, for the page: as text if the game has that, and otherwise as small pictures."""

import base64
import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import gymnasium as gym
from PIL import Image

from rlcourse.core.seeds import global_generators_kept
from rlcourse.grading.projects.wire import from_wire
from rlcourse.grading.tournament.game import Game, Position, opened_game, seeded_recipe
from rlcourse.grading.tournament.record import Played
from rlcourse.render.record.camera import filming

MAX_BYTES, MAX_PICTURES, MAX_FRAMES_OF_A_GAME, PICTURE_PIXELS = 3 * 2**20, 1_000, 120, 320
Draw = Callable[[Position], str]


def replays(game: Game, games: Sequence[Played]) -> tuple[list[str], list[list[tuple[int, int]]]]:
    """Return the frames, and for as many of the first games as fit, the move number and the frame of each step."""
    frames: dict[str, int] = {}
    drawn: list[list[tuple[int, int]]] = []
    if not game.repeats:
        return [], []
    size = pictures = 0
    with _artist(game) as (env, draw):
        for played in games:
            if size > MAX_BYTES or pictures > MAX_PICTURES:
                break
            drawn.append([])
            for number, frame in _frames(played, env, draw):
                size += 0 if frame in frames else len(frame)
                pictures += draw is not _text
                drawn[-1].append((number, frames.setdefault(frame, len(frames))))
    return list(frames), drawn


def _frames(played: Played, env: gym.Env, draw: Draw) -> list[tuple[int, str]]:
    every = 1 + len(played.moves) // MAX_FRAMES_OF_A_GAME
    try:
        position = Position(env, played.seed)
        frames = [(0, draw(position))]
        for number, move in enumerate(played.moves, 1):
            position.play(from_wire(move))
            if number % every == 0 or number == len(played.moves):
                frames.append((number, draw(position)))
    except Exception:  # A fault in the game's drawing costs only the replay.
        return []
    return frames


@contextmanager
def _artist(game: Game) -> Iterator[tuple[gym.Env, Draw]]:
    with opened_game(game.name) as env:
        if _has_plain_text(env):
            yield env, _text
            return
    with global_generators_kept(), filming(seeded_recipe(game.name), channels=False) as camera:

        def picture(position: Position) -> str:
            with global_generators_kept():
                image = Image.fromarray(camera.take(position.turn.observation))
            image.thumbnail((PICTURE_PIXELS, PICTURE_PIXELS))
            file = io.BytesIO()
            image.quantize(64, Image.Quantize.FASTOCTREE).save(file, "PNG")
            return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"

        yield camera.env, picture


def _has_plain_text(env: gym.Env) -> bool:
    if "ansi" not in (env.metadata.get("render_modes") or []):
        return False
    try:
        env.unwrapped.render_mode = "ansi"
        text = _text(Position(env, 0))
    except Exception:  # The camera knows more ways to get a picture.
        return False
    return "\x1b" not in text  # Colours may be all that tells the pieces apart.


def _text(position: Position) -> str:
    text: object = position.env.unwrapped.render()
    if not isinstance(text, str):
        raise TypeError(text)
    return text
