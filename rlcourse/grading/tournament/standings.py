"""Each player's line in the table, from the best."""

from collections import Counter
from dataclasses import dataclass, field

from rlcourse.grading.tournament.players import RANDOM
from rlcourse.grading.tournament.ratings import Rating, rate
from rlcourse.grading.tournament.record import Player, Tournament

FORFEITS = {"crash": "a crash", "timeout": "the time limit", "memory": "the memory limit", "illegal": "an illegal move"}


@dataclass
class Standing:
    player: Player
    label: str  # What the page calls it.
    rating: Rating | None
    rank: int | None = None  # Among the entries.
    wins: int = 0
    draws: int = 0
    losses: int = 0
    forfeits: Counter[str] = field(default_factory=Counter)
    first_failure: str = ""

    @property
    def public_remarks(self) -> list[str]:
        """These hold no text of a student's."""
        counts = [f"{count} by {FORFEITS.get(cause, 'a fault')}" for cause, count in self.forfeits.most_common()]
        return [f"Games forfeited: {', '.join(counts)}."] if counts else []

    @property
    def remarks(self) -> list[str]:
        player = self.player
        remarks = [player.problem, *self.public_remarks, self.first_failure, player.warning, *player.flags]
        return [remark for remark in remarks if remark]


def standings(tournament: Tournament) -> list[Standing]:
    games = tournament.counted()
    ratings = rate([(game.first, game.second, game.score or 0) for game in games], RANDOM)
    table = {
        student: Standing(player, _label(player, tournament.hide_names), ratings.get(student))
        for student, player in tournament.players.items()
    }
    for game in games:
        first, second = table[game.first], table[game.second]
        if game.score == 0.5:
            first.draws += 1
            second.draws += 1
            continue
        winner, loser = (first, second) if game.score == 1 else (second, first)
        winner.wins += 1
        loser.losses += 1
        if game.forfeit:
            loser.forfeits[game.forfeit] += 1
        if game.forfeit == "crash":
            loser.first_failure = loser.first_failure or game.detail
    rated = {student: round(rating.value) for student, rating in ratings.items()}
    entries = [value for student, value in rated.items() if not table[student].player.is_benchmark]
    for student, value in rated.items():
        if not table[student].player.is_benchmark:
            table[student].rank = 1 + sum(other > value for other in entries)
    return sorted(table.values(), key=lambda line: (not line.rating, -rated.get(line.player.student, 0), line.label))


def _label(player: Player, hide_names: bool) -> str:
    if player.is_benchmark:
        return player.name
    return player.alias if hide_names else f"{player.student} {player.name}".strip()
