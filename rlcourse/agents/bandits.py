"""Bandits (Sutton and Barto, chapter 2): one situation, several arms, and a choice between learning and earning.

All three agents estimate each arm's mean reward. They differ only in how they pick the next arm to pull.
The functions come first, and any of them can be replaced: `UCB(env, upper_bounds=mine)`.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rlcourse.agents.base.registry import load_presets
from rlcourse.agents.base.table_agent import TableAgent
from rlcourse.core.settings import setting
from rlcourse.core.transition import Legal, Transition
from rlcourse.errors import RlcourseError


def update_estimate(estimate: float, target: float, step_size: float) -> float:
    """Return the estimate moved part of the way to the target. Steps of 1, 1/2, 1/3, ... give the targets' mean."""
    return estimate + step_size * (target - estimate)


def epsilon_greedy(q_values: np.ndarray, epsilon: float, rng: np.random.Generator) -> int:
    """With probability epsilon return any action, and otherwise a best one. `q_values` is (actions,).

    A table starts with every action tied, so ties are broken at random.
    """
    if rng.random() < epsilon:
        return int(rng.integers(len(q_values)))
    best = np.flatnonzero(q_values == q_values.max())
    return int(best[rng.integers(len(best))])


def upper_bounds(q_values: np.ndarray, counts: np.ndarray, t: int, c: float) -> np.ndarray:
    """Return Q + c sqrt(ln t / N) for pull number t, and infinity for an untried arm. All arrays are (arms,)."""
    bonuses = c * np.sqrt(math.log(t) / np.maximum(counts, 1))
    return np.where(counts > 0, q_values + bonuses, np.inf)


def beta_thompson(wins: np.ndarray, losses: np.ndarray, rng: np.random.Generator) -> int:
    """Draw a plausible chance of winning for each arm, and return the arm whose draw is best. Both are (arms,)."""
    return int(rng.beta(1 + wins, 1 + losses).argmax())


def gaussian_thompson(
    totals: np.ndarray, counts: np.ndarray, prior_std: float, noise_std: float, rng: np.random.Generator
) -> int:
    """The same for rewards that are a mean plus normal noise. `totals` and `counts` are (arms,).

    Believing at first that a mean is N(0, prior_std^2) is like having seen a few rewards of 0 already.
    """
    evidence = counts + (noise_std / prior_std) ** 2
    return int((totals / evidence + noise_std / np.sqrt(evidence) * rng.standard_normal(len(counts))).argmax())


@dataclass(frozen=True, kw_only=True)
class BanditSettings:
    contextual: bool = setting(False, "Accept an env with several observations, as a separate bandit for each.")


@dataclass(frozen=True, kw_only=True)
class EpsilonGreedySettings(BanditSettings):
    epsilon: float = setting(0.1, "The chance of a random arm.", high=1)
    step_size: float | None = setting(None, "How far an estimate moves to a reward. None gives their mean.", high=1)
    initial_value: float = setting(0.0, "Every estimate at first. A high one makes the agent explore.", low=-math.inf)


@dataclass(frozen=True, kw_only=True)
class UCBSettings(BanditSettings):
    c: float = setting(2.0, "The size of the bonus for uncertainty, in units of reward.")


@dataclass(frozen=True, kw_only=True)
class ThompsonSettings(BanditSettings):
    rewards: Literal["gaussian", "bernoulli"] = setting("gaussian", "Any number, or only 0 and 1.")
    prior_std: float = setting(1.0, "Gaussian: how far from 0 an arm's mean is likely to be.", low=1e-9)
    noise_std: float = setting(1.0, "Gaussian: how far from its arm's mean a reward is likely to be.", low=1e-9)


class Bandit(TableAgent):
    """Counts each arm's pulls and averages its rewards. It keeps no best weights: the latest have the most data."""

    # A keyword of the same name replaces one.
    update_estimate = staticmethod(update_estimate)

    def _build(self) -> None:
        self._make_table()
        if self.states.count > 1 and not self.settings.contextual:
            raise RlcourseError(
                f"{type(self).__name__} is for a bandit, which has one state, but this environment has "
                f"{self.states.count:,}. Use QLearning or, if no action affects what comes next, pass contextual=True."
            )
        self.counts = np.zeros(self.table.shape, int)

    def learn(self, transition: Transition) -> None:
        self.count()
        arm = self.states.index(transition.observation), self.actions.index(transition.action)
        self.counts[arm] += 1
        estimate = self.update_estimate(self.table[arm], transition.reward, self._step_size(self.counts[arm]))
        self.table[arm] = self._require_number("update_estimate", estimate)
        self.updates += 1

    def _step_size(self, count: int) -> float:
        return 1 / int(count)


class EpsilonGreedy(Bandit):
    """Pulls the arm that looks best, and now and then any arm."""

    name = "epsilon-greedy"
    Settings = EpsilonGreedySettings
    settings: EpsilonGreedySettings
    presets = load_presets(name)

    # A keyword of the same name replaces one.
    epsilon_greedy = staticmethod(epsilon_greedy)

    def _build(self) -> None:
        super()._build()
        self.table[:] = self.settings.initial_value

    def _explore(self, state: int, legal: Legal) -> int:
        return self.epsilon_greedy(self._row(self.table, state, legal), self.settings.epsilon, self.rng)

    def _step_size(self, count: int) -> float:
        return super()._step_size(count) if self.settings.step_size is None else self.settings.step_size


class UCB(Bandit):
    """Pulls the arm that could be best, given how little is known of it (Auer, Cesa-Bianchi and Fischer 2002)."""

    name = "ucb"
    Settings = UCBSettings
    settings: UCBSettings
    presets = load_presets(name)

    # A keyword of the same name replaces one.
    upper_bounds = staticmethod(upper_bounds)

    def _explore(self, state: int, legal: Legal) -> int:
        q_values, counts = self._row(self.table, state, legal), self._row(self.counts, state, legal)
        bounds = self.upper_bounds(q_values, counts, int(self.counts[state].sum()) + 1, self.settings.c)
        if np.shape(bounds) != q_values.shape or np.isnan(bounds).any():
            raise RlcourseError(f"Your upper_bounds returned {bounds!r}. Return a number or infinity for each arm.")
        return epsilon_greedy(np.asarray(bounds), 0.0, self.rng)


class ThompsonSampling(Bandit):
    """Pulls each arm with the probability that it is the best (Thompson 1933)."""

    name = "thompson-sampling"
    Settings = ThompsonSettings
    settings: ThompsonSettings
    presets = load_presets(name)

    # A keyword of the same name replaces one.
    beta_thompson = staticmethod(beta_thompson)
    gaussian_thompson = staticmethod(gaussian_thompson)

    def _explore(self, state: int, legal: Legal) -> int:
        settings, counts = self.settings, self._row(self.counts, state, legal)
        totals = counts * self._row(self.table, state, legal)
        if settings.rewards == "bernoulli":
            wins = np.rint(totals).astype(int)
            return self.beta_thompson(wins, counts - wins, self.rng)
        return self.gaussian_thompson(totals, counts, settings.prior_std, settings.noise_std, self.rng)

    def learn(self, transition: Transition) -> None:
        if self.settings.rewards == "bernoulli" and transition.reward not in (0, 1):
            raise RlcourseError(
                f'rewards="bernoulli" takes only 0 and 1, but an arm paid {transition.reward:g}. '
                'Pass rewards="gaussian".'
            )
        super().learn(transition)
