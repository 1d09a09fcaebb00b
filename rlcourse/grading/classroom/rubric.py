"""The score that ticked rubric items come to. desk/keys.js shows the same sum while the marker ticks."""

from collections.abc import Iterable, Sequence


def counts_down(points: Iterable[float | None]) -> bool:
    """A rubric counts down from full marks if it only takes points off. Any other counts up from 0."""
    steps = [step for step in points if step]
    return bool(steps) and max(steps) < 0


def ticked_score(steps: Sequence[float], most: float, *, down: bool) -> float | None:
    """Ticks that were meant for the other direction give no score, since either reading could be far out.

    Those are items worth 0 alone in a rubric that counts down, and deductions alone in one that counts up.
    """
    if not steps:
        return None
    takes_off = counts_down(steps)
    if takes_off != down:
        return None
    return most + sum(steps) if down else sum(steps)
