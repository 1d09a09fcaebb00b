"""`tune`: search for good settings with Optuna, and confirm the winner on seeds that had no part in choosing it."""

import math
import numbers
import sys
import time
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from tqdm import tqdm

from rlcourse.agents.base.builtin import BuiltInAgent
from rlcourse.agents.base.registry import agent_class
from rlcourse.core.environments.making import EnvLike, opened
from rlcourse.core.machine import default_jobs
from rlcourse.errors import RlcourseError, RlcourseWarning, require_count
from rlcourse.experiments.comparison import Comparison
from rlcourse.experiments.search_spaces import SPACES, Space, typed_range
from rlcourse.experiments.sweep import Arena, named_envs, train_and_compare
from rlcourse.experiments.variants import Variant, agent_maker
from rlcourse.training.progress_bar import in_notebook

if TYPE_CHECKING:
    from optuna import Study
    from optuna.trial import Trial

Settings = dict[str, Any]
DEFAULT_MINUTES = 5
RANDOM_TRIALS = 6  # Before Optuna starts to use what it has seen.


@dataclass(repr=False)
class Tuning:
    """`settings` are ready to pass, as in `DQN(env, **tuning.settings)`.

    `score` is their mean over `seeds`, from `train(agent, env, steps=steps)` and `evaluate(agent, env, seed=seed)`.
    """

    settings: Settings
    score: float
    default_score: float
    steps: int
    trials: list[tuple[Settings, float]]  # Each with its one run's score, or NaN if it failed.
    confirmation: Comparison
    seeds: list[int]

    def __repr__(self) -> str:
        seeds = ", ".join(map(str, self.seeds))
        lines = [f"Tried {len(self.trials)} settings, for {self.steps:,} steps each. On the new seeds {seeds}:"]
        if list(self.confirmation.scores) == ["defaults"] and not self.confirmation.failures:
            lines.append(f"  the defaults, which no trial beat, score {self.default_score:.5g}.")
        else:
            for label, scores in self.confirmation.scores.items():
                lines.append(f"  {label:<9}{np.mean(scores):.5g}  ({', '.join(f'{x:.4g}' for x in scores)})")
            if self.score == self.default_score:
                lines.append("The best trial did not hold up, so keep the defaults.")
        lines += [f"Failed: {failure}" for failure in self.confirmation.failures]
        if failed := [settings for settings, score in self.trials if math.isnan(score)]:
            lines.append(f"{len(failed)} of the trials failed. To see why, train with the first of them: {failed[0]}")
        elif len(self.trials) > 2 and len({score for _, score in self.trials}) == 1:
            lines.append("Every trial scored the same, so the search learned nothing. The runs may need more steps.")
        if self.settings:
            lines.append("Paste these: " + ", ".join(f"{name}={value!r}" for name, value in self.settings.items()))
        return "\n".join(lines)


def tune(
    agent: object,
    env: EnvLike,
    *,
    minutes: float | None = None,
    trials: int | None = None,
    steps: int | None = None,
    space: Space | None = None,
    fixed: Mapping[str, Any] | None = None,
    seeds: int = 3,
    seed: int = 0,
    jobs: int | None = None,
    progress: bool | None = None,
) -> Tuning:
    """Try settings for `agent` on `env`, a run for each, and return the best. Ctrl-C goes on to the confirmation.

    agent: a name, a class, or a function `make(env, seed=seed, **settings)`.
    minutes, trials: the budget; with both, whichever ends first. Default: 5 minutes, which include confirming.
    steps: in each run. Default: a built-in agent's usual budget.
    space: what to try, as in {"gamma": [0.9, 0.99], "learning_rate": (1e-4, 1e-2)}. A list gives choices, and a pair
        a range, of floats for a float setting, on a log scale if it is positive. Default: a built-in agent's own.
    fixed: settings for every run, which are not searched.
    seeds: how many new ones the winner and the defaults are each run on at the end.
    seed: fixes the search, given a number of `trials`.
    jobs: runs at a time, as in `sweep`.
    """
    started = time.monotonic()
    study = _study(require_count("seed", seed, least=0))
    seconds = _seconds(minutes, trials)
    most = math.inf if trials is None else require_count("trials", trials)
    seeds = require_count("seeds", seeds, least=2)
    jobs = default_jobs() if jobs is None else require_count("jobs", jobs)
    fixed = dict(fixed or {})
    make = agent_maker(agent)
    space, steps = _plan(make, env, space, steps, fixed)
    # With no other option, `train` evaluates and keeps weights just as it will for the user.
    arena = Arena(next(iter(named_envs(env))), env, {"steps": steps})

    def run(variants: dict[str, Settings], run_seeds: list[int]) -> Comparison:
        chosen = [Variant(label, make, fixed | settings) for label, settings in variants.items()]
        comparison = train_and_compare(chosen, [arena], run_seeds, jobs=jobs)
        assert isinstance(comparison, Comparison)
        return comparison

    tried: list[tuple[Settings, float]] = []
    rounds: list[float] = []
    shown = progress if progress is not None else in_notebook() or sys.stderr.isatty()
    with tqdm(total=trials, unit="trial", disable=not shown, file=sys.stdout if in_notebook() else sys.stderr) as bar:
        try:
            while len(tried) < most:
                # Leave time for this round, and for confirming.
                needed = np.mean(rounds[-3:]) * (1 + math.ceil(2 * seeds / jobs)) * 1.15 if rounds else 0
                if rounds and time.monotonic() - started + needed > seconds:
                    break
                round_started = time.monotonic()
                asked = [study.ask() for _ in range(int(min(jobs, most - len(tried))))]
                variants = [_suggested(trial, space) for trial in asked]
                if not tried:
                    variants[0] = {}  # The defaults.
                for trial, settings, score in zip(asked, variants, _scores(run, variants, 1_000 * seed, not tried)):
                    _tell(study, trial, score if settings else math.nan)
                    tried.append((settings, score))
                rounds.append(time.monotonic() - round_started)
                bar.set_postfix_str(f"best {np.nanmax([score for _, score in tried]):.5g}", refresh=False)
                bar.update(len(asked))
        except KeyboardInterrupt:
            if not tried:
                raise
        bar.set_postfix_str("confirming on new seeds")
        winner, _ = max(tried, key=lambda pair: -math.inf if math.isnan(pair[1]) else pair[1])
        finalists = {"tuned": winner, "defaults": {}} if winner else {"defaults": {}}
        new_seeds = [1_000 * seed + 500 + number for number in range(seeds)]
        confirmation = run(finalists, new_seeds)

    # Settings that fail on one of the seeds have no score that could be repeated.
    means = {label: float(np.mean(scores)) for label, scores in confirmation.scores.items() if len(scores) == seeds}
    if not means:
        raise RlcourseError(f"No settings ran on all of the new seeds. The first failure, {confirmation.failures[0]}")
    default_score = means.get("defaults", -math.inf)
    score = max(means.values())
    best = fixed | (winner if score > default_score else {})
    tuning = Tuning(best, score, default_score, steps, tried, confirmation, new_seeds)
    if progress is not False and not in_notebook():  # A notebook shows the result by itself.
        print(tuning)
    return tuning


def _study(seed: int) -> "Study":
    try:
        import optuna
    except ImportError as error:
        raise RlcourseError("Tuning needs Optuna. Run: pip install optuna") from error
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=RANDOM_TRIALS)
    return optuna.create_study(direction="maximize", sampler=sampler)


def _seconds(minutes: float | None, trials: int | None) -> float:
    if minutes is None:
        return 60 * DEFAULT_MINUTES if trials is None else math.inf
    if not isinstance(minutes, numbers.Real) or not 0 < minutes < math.inf:
        raise RlcourseError(f"minutes must be a number above 0, but it is {minutes!r}.")
    return 60 * minutes


def _plan(make: Any, env: EnvLike, space: Space | None, steps: int | None, fixed: Settings) -> tuple[Space, int]:
    """Fill in what to search and for how long, and refuse now what would make every run fail."""
    kind: Any = agent_class(make) if isinstance(make, str) else make
    with opened(env) as made:
        try:
            example = kind(made, seed=0, **fixed)
        except TypeError as error:
            raise RlcourseError(f"The agent is made as make(env, seed=seed, **settings), and fails: {error}") from error
    is_built_in = isinstance(example, BuiltInAgent)
    if space is None:
        default = SPACES.get(example.name, {}) if is_built_in else {}
        space = {name: values for name, values in default.items() if name not in fixed}
    if not isinstance(space, Mapping) or not space:
        raise RlcourseError('Say what to try, as in space={"gamma": [0.9, 0.99], "learning_rate": (1e-4, 1e-2)}.')
    for name, values in space.items():
        is_range = isinstance(values, tuple) and len(values) == 2 and all(isinstance(x, int | float) for x in values)
        if name in fixed or not ((isinstance(values, list) and values) or (is_range and values[0] < values[1])):  # type: ignore[operator]
            raise RlcourseError(f"{name} needs a list of choices or a pair (low, high), and must not be fixed too.")
        if is_built_in and name not in SPACES.get(example.name, {}):
            kind(example.env_info, seed=0, **fixed, **{name: values[0]})  # Refuses a name that is mistyped.
    space = {
        name: values if isinstance(values, list) else typed_range(name, values, kind, example)
        for name, values in space.items()
    }
    steps = example.plan.get("steps") if steps is None and is_built_in else steps
    if steps is None:
        raise RlcourseError("Say how long each run is: pass steps=....")
    return space, require_count("steps", steps)


def _suggested(trial: "Trial", space: Space) -> Settings:
    settings: Settings = {}
    for name, values in space.items():
        if isinstance(values, list):  # By position, since Optuna takes only plain choices.
            settings[name] = values[trial.suggest_categorical(name, range(len(values)))]
        elif all(isinstance(end, int) for end in values):
            settings[name] = trial.suggest_int(name, int(values[0]), int(values[1]), log=values[0] > 0)
        else:
            low, high = values
            digits = 3 + max(0, int(math.log10(max(-low, high) / (high - low))))  # More in a range like (0.99, 0.999).
            rounded = float(f"{trial.suggest_float(name, low, high, log=low > 0):.{digits}g}")
            settings[name] = min(max(rounded, low), high)
    return settings


def _scores(run: Any, variants: list[Settings], seed: int, is_first: bool) -> list[float]:
    """A setting that makes a run fail, with a NaN say, is only a bad setting. In the first round it is an error."""
    with warnings.catch_warnings():
        warnings.simplefilter("default" if is_first else "ignore", RlcourseWarning)
        try:
            scores = run({str(number): settings for number, settings in enumerate(variants)}, [seed]).scores
        except RlcourseError:
            if is_first:
                raise
            scores = {}
    return [float(np.mean(scores.get(str(number), math.nan))) for number in range(len(variants))]


def _tell(study: "Study", trial: "Trial", score: float) -> None:
    from optuna.trial import TrialState

    if math.isnan(score):
        study.tell(trial, state=TrialState.FAIL)
    else:
        study.tell(trial, score)
