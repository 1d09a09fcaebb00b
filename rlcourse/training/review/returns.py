"""What the returns in a history say, noise allowed for."""

import math
from collections.abc import Sequence

import numpy as np

from rlcourse.training.history import History


def is_unbeaten(history: History) -> bool:
    """In an easy task, greedy play always gets the best return ever seen, and chance only sometimes misses it."""
    played = greedy_returns(history)
    seen = [*history.returns, *history.evidence.get("random_returns", [])]
    return bool(played and seen) and min(played) >= max(seen) > min(seen)


def greedy_returns(history: History) -> list[float]:
    """Return the returns of the weights that were kept or, with no evaluations, of the last of training."""
    if not history.evaluations:
        return quarter(history, 3)
    step = history.best_step if history.best_step in history.evaluations else history.eval_steps[-1]
    return history.evaluations[step].returns


def quarter(history: History, number: int) -> list[float]:
    pairs = zip(history.episode_steps, history.returns)
    return [value for step, value in pairs if number < 4 * step / history.steps <= number + 1]


def is_above(these: Sequence[float], those: Sequence[float], errors: float) -> bool:
    """Is the first mean higher by more than this many standard errors?"""
    if not these:
        return False
    error = math.sqrt(np.var(these) / len(these) + np.var(those) / len(those))
    return bool(np.mean(these) - np.mean(those) > errors * error)


def chance_returns(history: History) -> list[float]:
    """Return the returns of random play or, if none was watched, of the start of training."""
    if "two_players" in history.evidence:  # Returns against itself say nothing of how well it plays.
        return history.evidence.get("random_returns", [])
    return history.evidence.get("random_returns") or history.returns[: max(5, len(history.returns) // 10)]


def level_since(history: History) -> int | None:
    """Return the step by which it had made nine tenths of its gain, if that was in the first half of the run."""
    chance, means = chance_returns(history), history.eval_returns
    if len(means) < 5 or not chance or not is_above(greedy_returns(history), chance, 2):
        return None
    nearly = max(means) - 0.1 * (max(means) - np.mean(chance))
    step = next(step for step, mean in zip(history.eval_steps, means) if mean >= nearly)
    return step if step <= history.steps / 2 else None
