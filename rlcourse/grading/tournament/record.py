"""What a tournament's folder remembers: who has entered, a copy of each agent, and every game."""

import hashlib
import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path

from rlcourse.errors import RlcourseError
from rlcourse.grading.trials import Reply
from rlcourse.storage.files import write_file
from rlcourse.storage.text import read_versioned_json

TOURNAMENT_FORMAT = 1
RECORD = "tournament.json"
_REMEDY = "Put back a copy of it, or play the tournament into another --out."


@dataclass
class Player:
    student: str
    name: str = ""
    alias: str = ""
    file: str = ""
    kind: str = ""
    agent: str = ""  # A digest of the agent and its code, which names the copy in agents/.
    has_code: bool = False
    is_benchmark: bool = False
    problem: str = ""  # Why it does not play.
    warning: str = ""  # From loading it.
    flags: list[str] = field(default_factory=list)
    handed: str = ""  # A digest of the student's files.
    replaced: list[str] = field(default_factory=list)  # The `handed` of each earlier submission.


@dataclass
class Played:
    first: str  # Who had the seat of player 0.
    second: str
    number: int  # Among this pair's games.
    seed: int
    score: float | int | None = None  # For `first`: 1, 0.5 or 0. None if the game's own code failed.
    opening: int = 0  # How many of the moves were made at random.
    moves: list[object] = field(default_factory=list)
    forfeit: str = ""  # "crash", "timeout", "memory" or "illegal", if the loser lost by that.
    detail: str = ""


@dataclass
class Tournament:
    env: str
    env_digest: str
    seed: int
    move_seconds: float
    games_each: int  # For each pair.
    hide_names: bool = False
    players: dict[str, Player] = field(default_factory=dict)
    games: list[Played] = field(default_factory=list)

    def save(self, out: Path) -> None:
        write_file(out / RECORD, json.dumps({"format": TOURNAMENT_FORMAT, **vars(self)}, default=vars))

    def counted(self) -> list[Played]:
        playing = {student for student, player in self.players.items() if not player.problem}
        games = (game for game in self.games if game.score is not None and game.number < self.games_each)
        return [game for game in games if {game.first, game.second} <= playing]


def read_tournament(out: Path) -> Tournament | None:
    path = out / RECORD
    if not path.exists():
        return None
    data = read_versioned_json(path, TOURNAMENT_FORMAT, _REMEDY)
    try:
        players = {student: Player(**player) for student, player in data["players"].items()}
        games = [Played(**game) for game in data["games"]]
        tournament = Tournament(**{**data, "players": players, "games": games})
        if asdict(tournament) != data or not _is_sound(tournament):  # A default must not stand in for a lost field.
            raise ValueError(path)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise RlcourseError(f"{path} is damaged. {_REMEDY}") from error
    return tournament


def _is_sound(tournament: Tournament) -> bool:
    players, games = tournament.players, tournament.games
    for part in (tournament, *players.values(), *games):
        for name, kind in type(part).__annotations__.items():
            plain: type = getattr(kind, "__origin__", None) or kind  # Such as list, for list[str].
            if not isinstance(getattr(part, name), int | float if plain is float else plain):
                return False
    return (
        tournament.move_seconds > 0
        and all(key == player.student and re.fullmatch("[0-9a-f]*", player.agent) for key, player in players.items())
        and all(game.first in players and game.second in players and game.score in (0, 0.5, 1, None) for game in games)
    )


def keep_agent(out: Path, job: Reply) -> str:
    """Copy an agent and its code, so that a late entry can play it without its download. Return its digest."""
    text = json.dumps({"format": TOURNAMENT_FORMAT, **job})
    digest = _digest(text.encode())
    write_file(out / "agents" / f"{digest}.json", text)
    return digest


def read_agent(out: Path, player: Player) -> Reply:
    path, remedy = out / "agents" / f"{player.agent}.json", f"Run this with a download that has {player.student}."
    if not path.exists() or _digest(path.read_bytes()) != player.agent:
        raise RlcourseError(f"{path} is missing or damaged. {remedy}")
    return read_versioned_json(path, TOURNAMENT_FORMAT, remedy)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
