"""Which agent is better over several envs?

Returns from different envs are in different units, so they are never averaged. The probability that one agent's
run beats another's has no unit, and that is averaged, with every env counting equally.
"""

import functools
import itertools
from dataclasses import dataclass

import numpy as np

from rlcourse.errors import RlcourseError, suggest
from rlcourse.experiments.comparison import Comparison
from rlcourse.experiments.report import MAX_FOR_ALL_PAIRS, Report, Verdict
from rlcourse.experiments.statistics import (
    MIN_SEEDS,
    Estimate,
    Pair,
    bootstrap,
    holm,
    mean_improvement,
    stratified_p_value,
)
from rlcourse.experiments.tables import Row


@dataclass(repr=False)
class Suite(Report):
    """A `Comparison` for each env, as `suite["CartPole-v1"]`, and the verdicts over all of them."""

    envs: dict[str, Comparison]
    new_runs: int = 0
    reuse: str = ""

    template = "suite.html"

    def __post_init__(self) -> None:
        self.title = ", ".join(self.envs)
        self.failures = [f"{name}, {text}" for name, part in self.envs.items() for text in part.failures]
        meanings = [part.score_meaning for part in self.envs.values() if part.scores]
        self.score_meaning = "; or ".join(dict.fromkeys(meanings))

    def __getitem__(self, env: str) -> Comparison:
        if env not in self.envs:
            raise RlcourseError(f"There is no env {env!r} in this comparison. {suggest(str(env), self.envs)}")
        return self.envs[env]

    @functools.cached_property
    def labels(self) -> list[str]:
        """The agents, best first, by their mean probability of beating the others."""
        labels = list(dict.fromkeys(label for part in self.envs.values() for label in part.scores))

        def strength(label: str) -> float:
            rivals = [self._samples(label, other) for other in labels if other != label]
            chances = [mean_improvement(*map(np.array, samples)) for samples in rivals if samples]
            return float(np.mean(chances)) if chances else 0.0

        return sorted(labels, key=strength, reverse=True)

    def improvement(self, first: str, second: str) -> Estimate:
        """Return the probability that a run of `first` beats a run of `second`, averaged over the envs of both."""
        samples = self._samples(first, second)
        if not samples:
            raise RlcourseError(f"No env has both {first!r} and {second!r}. The labels are: {', '.join(self.labels)}.")
        return bootstrap(mean_improvement, *samples)  # Seeds are drawn again within each env.

    @functools.cached_property
    def verdicts(self) -> list[Verdict]:
        """For every pair or, with more than four agents, for the best against each of the others."""
        pairs = [pair for pair in itertools.combinations(self.labels, 2) if self._shared(*pair)]
        clear = holm([stratified_p_value(list(self._shared(*pair).values())) for pair in pairs])
        few = len(self.labels) <= MAX_FOR_ALL_PAIRS
        return [self._verdict(a, b, is_clear) for (a, b), is_clear in zip(pairs, clear) if few or a == pairs[0][0]]

    @property
    def notes(self) -> list[str]:
        notes = []
        for name, part in self.envs.items():
            missing = [label for label in self.labels if label not in part.scores]
            if missing:
                notes.append(f"{name} has no runs of {', '.join(missing)}, and is left out of their verdicts.")
        if self.failures:
            notes.append(
                f"{len(self.failures)} failed runs are left out, which flatters the agents that they belong to."
            )
        return notes

    @property
    def table(self) -> list[Row]:
        return [row for part in self.envs.values() for row in part.table]

    def __repr__(self) -> str:
        overall = "\n".join(["Over all the envs:", *map(str, self.verdicts), *self.notes])
        parts = [*map(repr, self.envs.values()), overall if self.verdicts or self.notes else "", self.reuse]
        return "\n\n".join(filter(None, parts))

    def _shared(self, a: str, b: str) -> dict[str, Pair]:
        """Return both agents' scores, in each env that has them both."""
        both = {name: part for name, part in self.envs.items() if a in part.scores and b in part.scores}
        return {name: (part.scores[a], part.scores[b]) for name, part in both.items()}

    def _samples(self, a: str, b: str) -> list[object]:
        return [scores for pair in self._shared(a, b).values() for scores in pair]

    def _verdict(self, a: str, b: str, clear: bool) -> Verdict:
        probability, shared = self.improvement(a, b), self._shared(a, b)
        if probability.value < 0.5:
            a, b, probability = b, a, self.improvement(b, a)
        clear = clear and probability.low > 0.5
        seeds = min(len(scores) for pair in shared.values() for scores in pair)
        where = f"on average over {len(shared)} envs" if len(shared) > 1 else f"on {next(iter(shared))}"
        if clear:
            text = f"{a} is better than {b} {where}."
        elif seeds < MIN_SEEDS:
            text = f"Too few seeds ({seeds}) to tell {a} from {b} {where}."
        else:
            text = f"{a} and {b} show no reliable difference {where}."
        # An average can hide that each agent wins somewhere.
        for winner, loser in [(b, a)] if clear else [(a, b), (b, a)]:
            won = [name for name in shared if self.envs[name].clearly_beats(winner, loser)]
            if won:
                text += f" Taking each env alone, {winner} is better on {', '.join(won)}."
        return Verdict(a, b, probability, clear, text)
