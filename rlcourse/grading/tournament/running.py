"""Entering a download's agents in a tournament, and playing whichever games its folder lacks."""

import functools
import itertools
import random
import secrets
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from rlcourse.errors import RlcourseError
from rlcourse.grading.classroom.folder import locked
from rlcourse.grading.projects.entries import Entry, find_entries
from rlcourse.grading.projects.workers import Workers, share_out
from rlcourse.grading.tournament.game import Game, examine, opened_game
from rlcourse.grading.tournament.page import write_page
from rlcourse.grading.tournament.players import BENCHMARKS, benchmarks_for
from rlcourse.grading.tournament.record import RECORD, Player, Tournament, keep_agent, read_tournament
from rlcourse.grading.tournament.referee import Pairing, Referee, Report, play_pairing
from rlcourse.grading.tournament.standings import Standing, standings

MOVE_SECONDS = 1.0
GAMES_FOR_AN_AGENT, FEWEST_GAMES, MOST_GAMES = 120, 4, 20  # The last two are for a pair.


@dataclass(frozen=True)
class Options:
    """None keeps what the folder has."""

    games: int | None = None
    move_seconds: float | None = None
    seed: int | None = None
    hide_names: bool | None = None
    code: Sequence[Path] = ()


@dataclass
class Summary:
    standings: list[Standing]
    played: int  # Games, in this run.
    notes: list[str]
    hide_names: bool


def run_tournament(
    source: Path,
    env: str,
    out: Path,
    workers: Workers,
    options: Options,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Summary:
    if options.games is not None and options.games % 2:
        raise RlcourseError(f"--games must be even, so that each side has each seat as often. Try {options.games + 1}.")
    if any(out.glob("[!.]*")) and not (out / RECORD).exists():
        raise RlcourseError(f"{out} holds other files. Give --out a folder of its own.")
    game = examine(env)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        earlier = read_tournament(out)
        known = [student for student in earlier.players if student not in BENCHMARKS] if earlier else []
        entries, ignored = find_entries(source, Path(scratch), out, options.code, known=known)
        if not earlier and not any(entry.path for entry in entries):
            raise RlcourseError(f"{source} holds no saved agent. It must be named *.zip: agent.save('agent.zip').")
        with locked(out):
            tournament = _opened(out, game, options, entries)
            tournament.save(out)
            notes = [f"{entry.student}: {note}" for entry in entries if (note := _enter(tournament, entry, out))]
            tournament.save(out)
            for stale in out.glob("agents/*.json"):
                if stale.stem not in {player.agent for player in tournament.players.values()}:
                    stale.unlink()
            try:
                played = _play(tournament, game, out, workers, on_progress)
            finally:
                tournament.save(out)
            write_page(out, tournament, game)
    if failed := [game.detail for game in tournament.games if game.score is None]:
        notes.append(f"{env} itself failed in {len(failed)} games, which do not count. {failed[0]}")
    if ignored:
        notes.append(f"Ignored, as no student's: {', '.join(ignored)}")
    return Summary(standings(tournament), played, notes, tournament.hide_names)


def _opened(out: Path, game: Game, options: Options, entries: list[Entry]) -> Tournament:
    tournament = read_tournament(out) or _new(game, options, entries)
    change = ""
    if tournament.env != game.name:
        change = f"of {tournament.env}"
    elif tournament.env_digest != game.digest:
        change = f"from before {game.name} was changed"
    elif options.seed not in (None, tournament.seed):
        change = "with another --seed"
    elif options.move_seconds not in (None, tournament.move_seconds):
        change = f"with --move-seconds {tournament.move_seconds:g}"
    if change:
        raise RlcourseError(f"{out} holds a tournament {change}. Use another --out. Nothing has changed.")
    tournament.games_each = options.games or tournament.games_each
    if options.hide_names is not None:
        tournament.hide_names = options.hide_names
    return tournament


def _new(game: Game, options: Options, entries: list[Entry]) -> Tournament:
    with opened_game(game.name) as env:
        players = {key: Player(key, BENCHMARKS[key], is_benchmark=True) for key in benchmarks_for(env)}
    opponents = max(1, len(players) + sum(not entry.problem for entry in entries) - 1)
    games = min(max(2 * round(GAMES_FOR_AN_AGENT / opponents / 2), FEWEST_GAMES), MOST_GAMES)
    seed = secrets.randbits(63) if options.seed is None else options.seed
    return Tournament(game.name, game.digest, seed, options.move_seconds or MOVE_SECONDS, games, players=players)


def _enter(tournament: Tournament, entry: Entry, out: Path) -> str:
    """Add or replace a student's entry, or return why the earlier one stands."""
    earlier = tournament.players.get(entry.student) or Player(entry.student, alias=_new_alias(tournament))
    if earlier.agent and entry.path is None:
        return f"This download has no saved agent, so {earlier.file} from an earlier one stands."
    if entry.is_submission and entry.handed != earlier.handed and entry.handed in earlier.replaced:
        return f"This download has an older submission, so {earlier.file or 'the later one'} stands."
    if earlier.agent and entry.problem and entry.handed == earlier.handed:
        return "No --code defines its class this time, so the earlier entry stands."
    player = replace(earlier, name=entry.name or earlier.name, file=entry.file, flags=entry.flags, agent="")
    player.problem, player.handed, player.has_code = entry.problem, entry.handed, bool(entry.kind)
    if not entry.problem:
        player.agent = keep_agent(out, entry.job())
    if earlier.handed not in ("", entry.handed):
        player.replaced = [*earlier.replaced, earlier.handed]
    if player.agent != earlier.agent:
        player.kind = player.warning = ""
        tournament.games = [game for game in tournament.games if entry.student not in (game.first, game.second)]
    tournament.players[entry.student] = player
    return ""


def _new_alias(tournament: Tournament) -> str:
    """It is drawn at random, so that it tells nothing of the name or of when the entry came."""
    taken = {player.alias for player in tournament.players.values()}
    aliases = (f"Agent {number}" for number in range(100, 1000 + len(taken)))
    return random.SystemRandom().choice([alias for alias in aliases if alias not in taken])


def _pairings(tournament: Tournament) -> list[Pairing]:
    """Return the games that are still to be played, in an order that needs few agents to be loaded."""
    done = {(frozenset([game.first, game.second]), game.number) for game in tournament.games}
    players = [player for player in tournament.players.values() if not player.problem]
    players.sort(key=lambda player: (player.is_benchmark, not player.has_code))
    pairings = []
    for one, other in itertools.combinations(players, 2):
        pair = frozenset([one.student, other.student])
        if numbers := [number for number in range(tournament.games_each) if (pair, number) not in done]:
            pairings.append(Pairing((one, other), numbers))
    # A student's own class takes a sandbox from the built-in agents, which would all have to be loaded again.
    return sorted(pairings, key=lambda pairing: pairing.players[1].has_code)


def _play(
    tournament: Tournament, game: Game, out: Path, workers: Workers, on_progress: Callable[[int, int], None]
) -> int:
    pairings, before = _pairings(tournament), len(tournament.games)
    preload = ["rlcourse.grading.tournament.hosting", *workers.preload]
    workers = replace(workers, preload=preload, limits=replace(workers.limits, seconds=tournament.move_seconds))
    referee = functools.partial(Referee, workers, game, out, tournament.seed)
    saved = time.monotonic()
    on_progress(0, len(pairings))
    with closing(share_out(play_pairing, pairings, referee, workers.jobs)) as reports:
        for done, (_, report) in enumerate(reports, 1):
            _take(tournament, report)
            if time.monotonic() - saved > 1:  # A large class has thousands of pairs.
                tournament.save(out)
                saved = time.monotonic()
            on_progress(done, len(pairings))
    return len(tournament.games) - before


def _take(tournament: Tournament, report: Report) -> None:
    tournament.games += report.games
    for student, (kind, warning) in report.loaded.items():
        tournament.players[student].kind, tournament.players[student].warning = kind, warning
    for student, reason in report.unfit.items():
        tournament.players[student].problem = reason
