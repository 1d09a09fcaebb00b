"""Which agent is better, and how sure can we be?"""

import functools
import itertools
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rlcourse.errors import RlcourseError
from rlcourse.experiments.statistics import (
    MIN_SEEDS,
    Estimate,
    bootstrap,
    interquartile_mean,
    probability_of_improvement,
    told_apart,
)
from rlcourse.experiments.sweep_folder import read_manifest, read_result
from rlcourse.storage.files import PathLike, write_file
from rlcourse.training.evaluation import TEST_EPISODES
from rlcourse.training.history import History

MAX_FOR_ALL_PAIRS, MAX_CURVES = 4, 7


class Verdict(NamedTuple):
    first: str  # The one with the higher interquartile mean.
    second: str
    probability: Estimate  # That a run of the first beats a run of the second.
    clear: bool
    text: str


@dataclass(repr=False)
class Comparison:
    """Groups of runs by label, one run for each seed. It shows itself in a notebook."""

    histories: dict[str, list[History]]
    scores: dict[str, list[float]]
    score_meaning: str
    title: str = ""
    seeds: dict[str, list[int]] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)
    unfinished: int = 0
    new_runs: int = 0  # How many the sweep had to do, and did not find in its folder.
    reuse: str = ""  # Which it did find there, in words.

    @functools.cached_property
    def iqm(self) -> dict[str, Estimate]:
        """The interquartile mean of each group's scores with its 95% interval, best first."""
        estimates = {label: bootstrap(interquartile_mean, scores) for label, scores in self.scores.items()}
        return dict(sorted(estimates.items(), key=lambda item: -item[1].value))

    def improvement(self, first: str, second: str) -> Estimate:
        """Return the probability that a run of `first` beats a run of `second`, with its 95% interval."""
        for label in {first, second} - self.scores.keys():
            raise RlcourseError(f"There are no runs labelled {label!r}. The labels are: {', '.join(self.scores)}.")
        return bootstrap(probability_of_improvement, self.scores[first], self.scores[second])

    @functools.cached_property
    def verdicts(self) -> list[Verdict]:
        """For every pair or, with more than four groups, for the best against each of the others."""
        pairs = list(itertools.combinations(self.iqm, 2))
        # The best was picked by looking at them all, so the correction is for every pair even if few are shown.
        clear = told_apart([(self.scores[a], self.scores[b]) for a, b in pairs])
        shown = len(pairs) if len(self.iqm) <= MAX_FOR_ALL_PAIRS else len(self.iqm) - 1
        return [self._verdict(a, b, is_clear) for (a, b), is_clear in zip(pairs[:shown], clear)]

    @property
    def notes(self) -> list[str]:
        notes = []
        if (fewest := min(map(len, self.scores.values()))) < MIN_SEEDS:
            notes.append(f"Too few seeds to tell ({fewest}): the intervals are far too narrow. Use 10 or more.")
        if self.failures:
            notes.append(
                f"{len(self.failures)} failed runs are left out, which flatters the agents that they belong to."
            )
        if self.unfinished:
            notes.append(f"{self.unfinished} runs are not finished. Run the sweep again to complete it.")
        return notes

    def plot(self, *, training: bool = False, ax: Any = None) -> Any:
        """Draw each group's interquartile mean against steps, in a 95% band: greedy evaluations, or training."""
        from rlcourse.render.plots.curves import aligned_curves, plot_bands

        training = training or not all(run.evaluations for runs in self.histories.values() for run in runs)
        bands = {}
        for label in [label for label in self.histories if label in list(self.iqm)[:MAX_CURVES]]:
            steps, values = aligned_curves(label, self.histories[label], evaluation=not training)
            bands[f"{label} ({len(values)} seeds)"] = (steps, *bootstrap(interquartile_mean, values))
        return plot_bands(bands, "Training return (smoothed)" if training else "Greedy return", ax=ax, title=self.title)

    def save(self, path: PathLike) -> Path:
        """Write the comparison as one HTML page."""
        return write_file(path, self._html(page=True))

    def __repr__(self) -> str:
        width = max(map(len, self.iqm))
        rows = [f"  {label:<{width}}  {iqm}, {len(self.scores[label])} seeds" for label, iqm in self.iqm.items()]
        verdicts = [f"{v.text} Probability of improvement: {_chance(v.probability)}." for v in self.verdicts]
        heading = f"Interquartile mean (95% interval) of {self.score_meaning}:"
        failures = [f"Failed: {text}" for text in self.failures[:10]]
        return "\n".join(filter(None, [heading, *rows, *verdicts, *self.notes, *failures, self.reuse]))

    def _repr_html_(self) -> str:
        return self._html(page=False)

    def _html(self, *, page: bool) -> str:
        import jinja2

        from rlcourse.render.display import image_html
        from rlcourse.render.plots.curves import as_png, plot_scores

        figures = [(self.plot, "Return against training steps for each agent, with 95% intervals")]
        if page:
            scores = functools.partial(plot_scores, {label: (self.scores[label], *e) for label, e in self.iqm.items()})
            figures += [(scores, "Each run's score, with each agent's interquartile mean and its interval")]
        pictures = []
        for draw, alt in figures:
            try:
                pictures.append(image_html(as_png(draw()), alt))
            except RlcourseError:  # Runs too short to have a curve still have their scores.
                continue
        environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__), autoescape=True, trim_blocks=True)
        template = environment.get_template("comparison.html")
        return template.render(comparison=self, pictures=pictures, page=page, chance=_chance, max_curves=MAX_CURVES)

    def _verdict(self, a: str, b: str, clear: bool) -> Verdict:
        probability, seeds = self.improvement(a, b), min(len(self.scores[a]), len(self.scores[b]))
        clear = clear and not probability.low <= 0.5 <= probability.high
        if clear:
            text = f"{a} is better than {b}." if probability.value > 0.5 else f"{b} usually beats {a}."
        elif len({*self.scores[a], *self.scores[b]}) == 1:
            text = f"{a} and {b} score the same on every seed. Compare their curves, or use a harder task."
        else:
            text = f"Too few seeds ({seeds}) to tell {a} from {b}, if they differ at all."
        return Verdict(a, b, probability, clear, text)


def compare(runs: PathLike | Mapping[str, Any]) -> Comparison:
    """Compare the runs in a sweep's folder, or `{label: [history, ...]}` with a history for each seed."""
    if isinstance(runs, str | os.PathLike):
        return _from_folder(Path(runs).expanduser())
    groups = (
        {str(k): [v] if isinstance(v, History) else list(v) for k, v in runs.items()}
        if isinstance(runs, Mapping)
        else {}
    )
    histories = [history for group in groups.values() for history in group]
    if not groups or not all(groups.values()) or not all(isinstance(h, History) and h.evaluations for h in histories):
        raise RlcourseError("Pass a sweep's folder, or a dict from labels to lists of histories that have evaluations.")
    # Not the best evaluation: the largest of many noisy numbers is too large.
    scores = {label: [history.eval_returns[-1] for history in group] for label, group in groups.items()}
    return Comparison(groups, scores, "each run's last evaluation")


def from_results(manifest: dict[str, Any], results: dict[str, dict[str, Any]]) -> Comparison:
    comparison = Comparison({}, {}, "", manifest["env"])
    for run in manifest["runs"]:
        label, result = run["label"], results.get(run["folder"], {})
        if "history" in result:
            comparison.histories.setdefault(label, []).append(History.from_json(result["history"]))
            comparison.scores.setdefault(label, []).append(float(np.mean(result["test_returns"])))
            comparison.seeds.setdefault(label, []).append(run["seed"])
        elif "error" in result:
            comparison.failures.append(f"{label}, seed {run['seed']}: {result['error']}")
        else:
            comparison.unfinished += 1
    # An agent of the user's own has no snapshot of its best weights.
    kept = {history.best_step is not None for group in comparison.histories.values() for history in group}
    weights = "best weights (an agent of your own, its final ones)"
    if len(kept) == 1:
        weights = "best weights" if kept.pop() else "final weights"
    comparison.score_meaning = f"each run's mean return on {TEST_EPISODES} new episodes, greedy, with its {weights}"
    return comparison


def _from_folder(folder: Path) -> Comparison:
    if not (folder / "sweep.json").exists():
        raise RlcourseError(f"{folder} has no sweep.json. Give the folder that a sweep wrote to.")
    manifest = read_manifest(folder)
    try:
        comparison = from_results(manifest, {r["folder"]: read_result(folder, r["folder"]) for r in manifest["runs"]})
    except (KeyError, TypeError) as error:
        raise RlcourseError(f"A file in {folder} is damaged ({error!r}). Run the sweep into a new folder.") from error
    if not comparison.scores:
        raise RlcourseError(f"No run in {folder} has finished. {' '.join(comparison.failures[:1])}".strip())
    return comparison


def _chance(probability: Estimate) -> str:
    return "{:.2f} ({:.2f} to {:.2f})".format(*probability)
