"""Bradley-Terry ratings on the Elo scale: a lead of 400 points means odds of ten to one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

ELO = 400 / math.log(10)
Z_95 = 1.96


@dataclass(frozen=True)
class Rating:
    value: float
    low: float
    high: float


def rate(games: Sequence[tuple[str, str, float]], anchor: str) -> dict[str, Rating]:
    """Each game is two players and the score of the first. `anchor` is rated 0.

    Everyone is given one more game, a draw that is shared out among the others, so an unbeaten player's rating is
    finite. An interval is for the distance from the mean of all. Measured from the anchor, every interval would
    mostly show how little is known of the anchor.
    """
    names = [anchor, *sorted({name for game in games for name in game[:2]} - {anchor})]
    if len(names) == 1:
        return {}
    count, index = len(names), {name: place for place, name in enumerate(names)}
    points = (1 - np.eye(count)) / (2 * (count - 1))  # What each row has scored against each column.
    for first, second, score in games:
        points[index[first], index[second]] += score
        points[index[second], index[first]] += 1 - score
    met = points + points.T

    def loss(strengths: np.ndarray) -> tuple[float, np.ndarray]:
        leads = strengths[:, None] - strengths
        return -(points * special.log_expit(leads)).sum(), (met * special.expit(leads) - points).sum(axis=1)

    strengths = optimize.minimize(loss, np.zeros(count), jac=True, method="L-BFGS-B", tol=1e-12).x
    chances = special.expit(strengths[:, None] - strengths)
    weights = met * chances * chances.T
    information = np.diag(weights.sum(axis=1)) - weights
    # Adding a constant to every strength changes nothing. This inverse is the covariance when their mean is fixed.
    covariance = np.linalg.inv(information + 1 / count) - 1 / count
    values, halves = ELO * (strengths - strengths[0]), Z_95 * ELO * np.sqrt(np.diag(covariance))
    return {name: Rating(v, v - half, v + half) for name, v, half in zip(names, values.tolist(), halves.tolist())}
