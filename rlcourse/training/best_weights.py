"""Evaluating at intervals during training, and keeping the weights that did best.

Learning is not monotonic: DQN in particular often solves a task and then forgets it. When `train` ends,
the agent is given its best weights. The next `train` carries on from the latest.
"""

import itertools
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass

import gymnasium as gym
import numpy as np

from rlcourse.core.adapters import random_policy
from rlcourse.core.agent import Agent
from rlcourse.core.environments.making import time_limit
from rlcourse.core.loop import Actor, playing
from rlcourse.core.seeds import episode_seeds
from rlcourse.core.user_code import is_own_class
from rlcourse.errors import warn
from rlcourse.training.evaluation import Evaluation, measure, measure_games
from rlcourse.training.history import History
from rlcourse.training.options import Options

STEPS_PER_EPISODE = 1_000  # What an evaluation allows itself, on average, in an env with no time limit.
GAMES = 100  # In a default evaluation with two players, since one game says little.


@dataclass
class Selector:
    agent: Agent
    env: gym.Env
    copies: Sequence[gym.Env]  # Of the env, to play episodes side by side.
    history: History
    options: Options
    best_score: float = -math.inf
    latest_score: float = math.inf
    has_two_players: bool = False  # Known once an evaluation has seen the turn pass.

    def start(self) -> None:
        """Score the snapshot from an earlier call afresh, since the env may not be the same one."""
        if self.agent.best_weights is not None:
            self.best_score = self._score_the_best()

    def evaluate(self, step: int) -> Evaluation:
        """Evaluate the latest weights, always on the same episodes, and keep them if they are the best."""
        agent, history = self.agent, self.history
        evaluation = history.evaluations[step] = self.measure(agent)
        self.latest_score = score = float(np.mean(evaluation.scores))
        # The later wins a tie. Random play soon stops telling good players apart, so there a small gap is a tie too.
        noise = 2 * evaluation.std / math.sqrt(len(evaluation.returns)) if self.has_two_players else 0.0
        if self.options.keep_best and (agent.best_weights is None or score >= self.best_score - noise):
            self.best_score, agent.best_weights = score, agent.snapshot()
            if "latest" in agent._wrapper_statistics:
                agent._wrapper_statistics["best"] = agent._wrapper_statistics["latest"]
            history.best_step = None if agent.best_weights is None else step
        return evaluation

    def stopped_early(self) -> None:
        """If the only evaluation was of the untrained weights, they are best in name only."""
        if self.history.eval_steps == [0] and self.history.steps:
            self.agent.best_weights = self.history.best_step = None

    def confirm(self) -> None:
        """An agent of the user's own may act on more than a snapshot holds. Then the snapshot is no use."""
        agent, latest = self.agent, self.latest_score
        if not is_own_class(type(agent)) or agent.best_weights is None or latest >= self.best_score:
            return
        score = self._score_the_best()
        if score < (latest + self.best_score) / 2:
            agent.best_weights = self.history.best_step = None
            warn(
                f"The weights that scored {self.best_score:.4g} now score {score:.4g}, so the agent keeps its latest. "
                "Either it acts on something besides its models that learning changes (keep that in a "
                "keras.Variable), or the env does not repeat an episode when it is given the same seed."
            )

    def _score_the_best(self) -> float:
        self.agent.use_best_weights()
        try:
            return float(np.mean(self.measure(self.agent).scores))
        finally:
            self.agent.use_latest_weights()

    def measure(self, policy: Agent) -> Evaluation:
        started = time.perf_counter()
        try:
            if not self.has_two_players and (evaluation := self._play(policy)) is not None:
                return evaluation
            self._expect_games()
            evaluation = self._play(policy)
            assert evaluation is not None
            return evaluation
        finally:
            self.history.eval_seconds += time.perf_counter() - started

    def _expect_games(self) -> None:
        options, self.has_two_players = self.options, True
        is_default = "eval_episodes" not in options.given
        # An actor of another kind may search before each move, which is slow.
        if is_default and type(self.agent.make_actor(self.env, explore=False, training=False)) is Actor:
            options.eval_episodes = max(options.eval_episodes, GAMES)

    def _play(self, policy: Agent) -> Evaluation | None:
        env, seed, episodes, max_steps = self.env, self.agent.seed, self.options.eval_episodes, self.options.max_steps
        seeds = itertools.islice(episode_seeds(seed, "select"), episodes)
        # A greedy policy can walk into a wall for ever. Twenty such episodes say no more than two.
        enough = math.inf if max_steps or time_limit(env) else episodes * STEPS_PER_EPISODE
        with playing(self.agent, env, seed):
            if self.has_two_players:
                opponent = random_policy(env, seed + 1)
                return measure_games(policy, opponent, env, seeds, max_steps=max_steps, enough_steps=enough)
            return measure(policy, env, seeds, max_steps=max_steps, enough_steps=enough, copies=self.copies)
