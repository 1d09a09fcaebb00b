"""Writing a tournament's page, its table of ratings, and the key to its aliases."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from rlcourse.grading.classroom.templating import render
from rlcourse.grading.projects.wire import from_wire
from rlcourse.grading.tournament.game import Game
from rlcourse.grading.tournament.record import Played, Tournament
from rlcourse.grading.tournament.replays import replays
from rlcourse.grading.tournament.standings import FORFEITS, Standing, standings
from rlcourse.storage.files import write_file
from rlcourse.storage.spreadsheets import write_csv

COLUMNS = ["rank", "student", "name", "rating", "low", "high", "wins", "draws", "losses", "forfeits", "agent", "flags"]


def write_page(out: Path, tournament: Tournament, game: Game) -> None:
    table, hidden = standings(tournament), tournament.hide_names
    write_csv(out / "ratings.csv", [COLUMNS, *(_row(line, hidden) for line in table)])
    if hidden or (out / "key.csv").exists():
        entries = [line for line in table if not line.player.is_benchmark]
        key = [[line.player.alias, line.player.student, line.player.name, " ".join(line.remarks)] for line in entries]
        write_csv(out / "key.csv", [["alias", "student", "name", "flags"], *sorted(key)])

    rated = [line for line in table if line.rating]
    place = {line.player.student: index for index, line in enumerate(rated)}
    # Not every game may fit, so each pair gets two replays before any gets more, and the best pairs come first.
    games = sorted(
        tournament.counted(), key=lambda g: (g.number // 2, place[g.first] + place[g.second], place[g.first])
    )
    frames, drawn = replays(game, games)
    drawn += [[]] * (len(games) - len(drawn))
    scores: defaultdict[tuple[int, int], list[float]] = defaultdict(list)
    for played in games:
        scores[place[played.first], place[played.second]].append(played.score or 0)
        scores[place[played.second], place[played.first]].append(1 - (played.score or 0))
    data = {
        "labels": [line.label for line in rated],
        "frames": frames,
        "games": [_shown(played, place, steps) for played, steps in zip(games, drawn)],
    }
    ends = [end for line in rated if line.rating for end in (line.rating.low, line.rating.high)] or [0, 1]
    facts = {"table": table, "rated": rated, "scores": dict(scores), "least": min(ends), "span": max(ends) - min(ends)}
    write_file(out / "tournament.html", render("tournament", tournament=tournament, data=data, **facts))


def _row(line: Standing, hidden: bool) -> list[object]:
    player, rating = line.player, line.rating
    who = [line.label, ""] if hidden or player.is_benchmark else [player.student, player.name]
    numbers = [round(rating.value), round(rating.low), round(rating.high)] if rating else [None] * 3
    kind = "" if hidden else player.kind
    counts = [line.wins, line.draws, line.losses, line.forfeits.total()]
    remarks = line.public_remarks if hidden else line.remarks
    return [line.rank, *who, *numbers, *counts, "benchmark" if player.is_benchmark else kind, " ".join(remarks)]


def _shown(played: Played, place: dict[str, int], steps: list[tuple[int, int]]) -> dict[str, object]:
    return {
        "seats": [place[played.first], place[played.second]],
        "score": played.score,
        "opening": played.opening,
        "forfeit": FORFEITS.get(played.forfeit, ""),
        "moves": [move if isinstance(move, int) else _in_words(from_wire(move)) for move in played.moves],
        "steps": steps,
    }


def _in_words(move: object) -> str:
    with np.printoptions(precision=2, legacy="1.25"):
        return str(move)
