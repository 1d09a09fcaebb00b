"""Playing the games of one pair. The game is here, outside the sandbox, and it alone decides what happened."""

import functools
import hashlib
import json
import threading
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import gymnasium as gym

from rlcourse.core.adapters import random_policy
from rlcourse.core.user_code import describe_error
from rlcourse.grading.projects.wire import to_wire
from rlcourse.grading.projects.workers import Workers
from rlcourse.grading.sandbox.failure import CannotStart
from rlcourse.grading.tournament.booth import LOAD_SECONDS, Booth
from rlcourse.grading.tournament.game import Game, Position, opened_game
from rlcourse.grading.tournament.players import RANDOM, Benchmark, Entrant, Forfeit, Unfit, failure_in
from rlcourse.grading.tournament.record import Played, Player, read_agent
from rlcourse.grading.trials import Reply

OPENING_MOVES = 2
PRACTICE_SECONDS = 20


@dataclass(frozen=True)
class Pairing:
    players: tuple[Player, Player]
    numbers: list[int]  # The games to play. In an odd one, the two change seats.


@dataclass
class Report:
    games: list[Played] = field(default_factory=list)
    loaded: dict[str, tuple[str, str]] = field(default_factory=dict)  # Each entry's class, and any warning.
    unfit: dict[str, str] = field(default_factory=dict)


class Referee:
    """Has two sandboxes, so that the two sides of a game are never in one process."""

    def __init__(self, workers: Workers, game: Game, out: Path, seed: int) -> None:
        self.game, self.out, self.seed, self.seconds = game, out, seed, workers.limits.seconds
        self.cancelled = threading.Event()
        self._resources = ExitStack()
        self.env = self._resources.enter_context(opened_game(game.name))
        self.booths = [Booth(workers, game, self.env) for _ in range(2)]
        for booth in self.booths:
            booth.cancelled = self.cancelled
            self._resources.callback(booth.close)
        self._unfit: set[str] = set()
        self._failed_practice: set[str] = set()

    def close(self) -> None:
        self._resources.close()

    def play(self, pairing: Pairing) -> Report:
        report, (one, other) = Report(), pairing.players
        if one.student in self._unfit or other.student in self._unfit:
            return report
        if one.agent in self.booths[1].seated and other.agent not in self.booths[1].seated:
            self.booths.reverse()
        sides = list(zip(pairing.players, self.booths))
        try:
            for number in pairing.numbers:
                for player, booth in sides:
                    self._seat(player, booth, report)
                report.games.append(self._play(sides, number))
            for player, booth in sides:  # Once for each entry is enough.
                if RANDOM in (one.student, other.student) and player.agent in booth.seated:
                    self._confirm(player, booth)
        except Unfit as error:
            self._unfit.add(error.student)
            return Report(unfit={error.student: error.reason})
        return report

    def _seat(self, player: Player, booth: Booth, report: Report) -> None:
        if player.is_benchmark:
            return
        if len(booth.seated) > 1 and booth.is_crowded():
            booth.clear()
        while player.agent not in booth.seated:
            reply = booth.load(player.agent, read_agent(self.out, player))
            if "loaded" not in reply:
                raise Unfit(player.student, f"It could not be loaded. {failure_in(reply)}")
            if player.agent not in self._failed_practice:
                self._practise(player, booth)
        said = booth.seated[player.agent]
        report.loaded[player.student] = str(said["loaded"])[:80], str(said.get("warning") or "")[:600]

    def _practise(self, player: Player, booth: Booth) -> None:
        """A network is compiled at its first call, so that call is in a game that does not count."""
        try:
            self._entrant(player, booth, 0, max(PRACTICE_SECONDS, self.seconds)).move(self._opening(0, 0))
        except Forfeit as forfeit:
            if player.agent not in booth.seated or forfeit.cause == "timeout":
                self._failed_practice.add(player.agent)

    def _confirm(self, player: Player, booth: Booth) -> None:
        reply = booth.ask({"agent": player.agent, "confirm": True}, LOAD_SECONDS)
        if "error" in reply:
            raise Unfit(player.student, failure_in(reply))

    def _entrant(self, player: Player, booth: Booth, seed: int, seconds: float) -> Entrant:
        def ask(message: Reply) -> Reply:
            return booth.ask({**message, "agent": player.agent}, seconds)

        return Entrant(player.student, ask, seed, sees_moves=not self.game.secret)

    def _play(self, sides: list[tuple[Player, Booth]], number: int) -> Played:
        # Two games share an opening, and none shares its luck: an agent could remember that.
        draw = functools.partial(_seed_from, self.seed, *sorted(player.student for player, _ in sides))
        seats = sorted(sides, key=lambda side: side[0].student, reverse=number % 2 == 1)
        played = Played(seats[0][0].student, seats[1][0].student, number, draw("luck", number))
        movers: dict[object, Benchmark | Entrant] = {}
        for name, (player, booth) in zip(self.game.players, seats):
            seed = draw("player", number, player.student)
            if player.is_benchmark:
                movers[name] = Benchmark(player.student, self.env, seed)
            else:
                movers[name] = self._entrant(player, booth, seed, self.seconds)
        position = None
        try:
            position = self._opening(played.seed, draw("opening", number // 2))
            played.opening = len(position.moves)
            while not position.is_over:
                position.play(movers[position.turn.player].move(position))
            gain = round(position.gain(self.game.players[0]), 9)
            played.score = 0.5 if gain == 0 else float(gain > 0)
        except Forfeit as forfeit:
            assert position is not None
            played.score = float(position.turn.player != self.game.players[0])
            played.forfeit, played.detail = forfeit.cause, forfeit.detail
        except (Unfit, CannotStart, OSError):
            raise
        except Exception as error:  # One game may reach a fault that the others do not. It has no score.
            played.detail = describe_error(error)
        is_number = isinstance(self.env.action_space, gym.spaces.Discrete)
        played.moves = [int(move) if is_number else to_wire(move) for move in position.moves] if position else []
        return played

    def _opening(self, luck: int, seed: int) -> Position:
        """Make a few random moves, or fewer if those would end the game."""
        for count in range(OPENING_MOVES, 0, -1):
            position, chooser = Position(self.env, luck), random_policy(self.env, seed)
            while len(position.moves) < count and not position.is_over:
                position.play(chooser.act(position.turn.observation, legal=position.turn.legal))
            if not position.is_over:
                return position
        return Position(self.env, luck)


def play_pairing(pairing: Pairing, referee: Referee) -> Report:
    return referee.play(pairing)


def _seed_from(*parts: object) -> int:
    """One such seed says nothing of another."""
    return int.from_bytes(hashlib.sha256(json.dumps(parts).encode()).digest()[:4]) // 4
