"""The cross-entropy method: play a batch of episodes, keep the best few, and imitate them.

The policy is a table when the observations and the actions can be counted, and a network otherwise.
"""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import gymnasium as gym
import keras
import numpy as np
import tensorflow as tf
from tensorflow import Tensor

from rlcourse.agents.base.discrete_policy import FACTORED, discrete_policy, scoring_each_action
from rlcourse.agents.base.network_settings import NetworkSettings
from rlcourse.agents.base.neural import NeuralAgent, Tensors
from rlcourse.agents.categorical import Categorical, log_probability, sample_action
from rlcourse.agents.factored import Factored
from rlcourse.agents.gaussian import Gaussian, gaussian_log_probability
from rlcourse.core.environments.making import EnvInfo
from rlcourse.core.loop import Actor
from rlcourse.core.settings import setting
from rlcourse.core.spaces.batches import Batch, stack, unstack
from rlcourse.core.spaces.bounds import Bounds
from rlcourse.core.spaces.indexing import Indexer
from rlcourse.core.spaces.legal import MAX_ACTIONS
from rlcourse.core.transition import Action, Legal, Observation, Steps, Transition
from rlcourse.errors import RlcourseError
from rlcourse.nn.models import Form
from rlcourse.nn.optimizers import descend
from rlcourse.storage.archive import Json

MAX_TABLE_STATES = 100_000


def episode_score(rewards: np.ndarray, gamma: float) -> float:
    """Return the discounted return from the first step, so that a quick success beats a slow one."""
    return float(np.sum(rewards * gamma ** np.arange(len(rewards))))


def select_elites(scores: np.ndarray, elite_fraction: float) -> np.ndarray:
    """Return a bool for each episode: is it among the best? Both arrays are (episodes,).

    Everything that ties with the threshold is in, or a score that is hit often (a time limit) would leave
    nothing. The worst score is always out, or a batch of mostly failures would teach failing.
    """
    threshold = np.quantile(scores, 1 - elite_fraction)
    return (scores >= threshold) & (scores > scores.min())


def update_table(table: np.ndarray, states: np.ndarray, actions: np.ndarray, step_size: float) -> np.ndarray:
    """Return a new (states, actions) table, moved toward how often the elites took each action.

    `states` and `actions` are (steps,). A state that no elite visited keeps its row.
    """
    counts = np.zeros(table.shape)
    np.add.at(counts, (states, actions), 1)
    visits = counts.sum(axis=1, keepdims=True)
    frequencies = np.where(visits > 0, counts / np.maximum(visits, 1), table)
    return table + step_size * (frequencies - table)


def cross_entropy_loss(logits: Tensor, actions: Tensor) -> Tensor:
    """Return -ln pi(a | s) for each elite step. (batch, actions) and (batch,) give (batch,)."""
    return -log_probability(logits, actions)


@dataclass(frozen=True, kw_only=True)
class CrossEntropySettings(NetworkSettings):
    gamma: float = setting(1.0, "The discount in an episode's score.", high=1)
    batch_episodes: int = setting(20, "Fresh episodes between updates.", low=2)
    elite_fraction: float = setting(0.15, "The share of episodes to imitate.", low=1e-6, high=1)
    keep_elites: int = setting(0, "Further updates in which an elite episode competes again.")
    epsilon: float = setting(0.2, "The chance of a random action, so that none dies out by bad luck.", high=1)
    table: bool | None = setting(None, "Use a table, not a network. None does so for Discrete observations.")
    factored: bool = setting(True, FACTORED)
    step_size: float = setting(0.3, "How far the table moves toward the elites in an update.", high=1)
    learning_rate: float = setting(1e-3, "The step size for the network.")
    batch_size: int = setting(512, "Elite steps in each of the network's gradient steps.", low=1)
    gradient_steps: int = setting(16, "The network's gradient steps in an update.", low=1)
    init: Literal["scaled", "keras", "policy"] = setting(
        "scaled", "How the network starts: by default, in the env's units."
    )


class CrossEntropy(NeuralAgent):
    """Learns a policy by imitating its own best episodes."""

    name = "cross-entropy"
    Settings = CrossEntropySettings
    settings: CrossEntropySettings
    components = ("model", "optimizer")
    _experience_names = ("fresh", "kept")
    _unsaved_names = (*NeuralAgent._unsaved_names, "playing")  # A resumed run starts new episodes.

    # The functions above. A keyword of the same name replaces one.
    sample_action = staticmethod(sample_action)
    episode_score = staticmethod(episode_score)
    select_elites = staticmethod(select_elites)
    update_table = staticmethod(update_table)
    cross_entropy_loss = staticmethod(cross_entropy_loss)
    gaussian_log_probability = staticmethod(gaussian_log_probability)

    def _build(self) -> None:
        settings = self.settings
        space = self.env_info.action_space
        self.states = Indexer(self.env_info.observation_space)
        is_small = 0 < self.states.count <= MAX_TABLE_STATES and 0 < Indexer(space).count <= MAX_ACTIONS
        fits_table = is_small and "model" not in self.own_parts
        uses_table = fits_table and settings.table is not False
        distribution: Categorical | Factored | Gaussian
        if isinstance(space, gym.spaces.Box):
            distribution = Gaussian(Bounds(space, "CrossEntropy"), self.gaussian_log_probability)
        else:
            distribution = discrete_policy(self, settings.factored and not uses_table, self.sample_action)
        self.distribution = distribution
        self.table: np.ndarray | None = None
        if settings.table and not fits_table:
            raise RlcourseError(
                f"A table needs discrete observations, at most {MAX_TABLE_STATES:,} of them, "
                f"at most {MAX_ACTIONS:,} discrete actions, and no model=. "
                "Leave out table=True, and CrossEntropy will use a network."
            )
        if uses_table:
            if "optimizer" in self.own_parts:
                raise RlcourseError("A table needs no optimizer. Leave it out, or pass table=False for a network.")
            self.table = np.full((self.states.count, distribution.size), 1 / distribution.size)
        else:
            self.policy = self._model("model", Form(distribution.size, applies=distribution.applies))
            self.optimizer = self._optimizer(self.policy)
        self.playing: dict[int, list[Transition]] = defaultdict(list)  # By env.
        self.fresh: list[Json] = []  # Finished episodes: a score, and arrays with a row for each step.
        self.kept: list[Json] = []
        self._prepare(undecided=True)

    def probabilities(self, observation: Observation) -> np.ndarray:
        """Return the probability of each action."""
        return self.distribution.probabilities(self._outputs(stack(self.encode.space, [observation]))[0])

    def act_many(
        self, observations: Batch, legal: Sequence[Legal] | None = None, *, explore: bool = False
    ) -> Sequence[Action]:
        outputs = self._outputs(observations)
        if explore:
            return self.distribution.sample(outputs, legal, self.rng, 1.0 if self.warming_up else self.settings.epsilon)
        return self.distribution.best(outputs, legal)

    def learn_many(self, steps: Steps) -> None:
        self.count(len(steps))
        for step in steps:
            if step.first:
                self.playing[step.env_index].clear()  # What is left over from an abandoned episode.
            self.playing[step.env_index].append(step)
            if step.done:
                episode = self.playing.pop(step.env_index)
                if not step.cut_off:  # Half an episode's score cannot be ranked against whole ones.
                    self.fresh.append(self._played(episode))
                if len(self.fresh) == self.settings.batch_episodes:
                    self._imitate(self._elites())

    def _elites(self) -> list[Json]:
        episodes, self.fresh = self.kept + self.fresh, []
        if self.warming_up:  # Random episodes can be ranked like any others, so the first batch is the warm-up.
            self.scaler.scale_observations(np.concatenate([episode["observation"] for episode in episodes]), self.steps)
            self._end_warmup()
        scores = np.array([episode["score"] for episode in episodes])
        chosen = self.select_elites(scores, self.settings.elite_fraction)
        elites = list(itertools.compress(episodes, self._require_shape("select_elites", chosen, scores.shape)))
        self.kept = [e | {"updates_left": e["updates_left"] - 1} for e in elites if e["updates_left"] > 0]
        self.metrics["elites"] = len(elites)
        return elites

    def _imitate(self, elites: list[Json]) -> None:
        if not elites:
            return
        settings = self.settings
        steps = {key: np.concatenate([e[key] for e in elites]) for key in elites[0] if np.ndim(elites[0][key])}
        if self.table is not None:
            table = self.update_table(self.table, steps["observation"], steps["action"], settings.step_size)
            self.table = self._require_shape("update_table", table, self.table.shape)
            self.updates += 1
        else:
            rows = self.rng.integers(len(steps["action"]), size=(settings.gradient_steps, settings.batch_size))
            self.take_gradient_steps({key: column[rows] for key, column in steps.items()})

    def gradient_step(self, batch: Tensors) -> Tensors:
        with tf.GradientTape() as tape:
            outputs = self.policy(batch["observation"], training=True)
            if isinstance(self.distribution, Categorical):
                losses = self.cross_entropy_loss(self.distribution.masked(outputs, batch), batch["action"])
            elif isinstance(self.distribution, Factored):
                losses = self.distribution.summed(self.cross_entropy_loss, outputs, batch)
            else:
                losses = -self.distribution.log_probability(outputs, batch)
            loss = tf.reduce_mean(losses) + sum(self.policy.losses)
        descend(self.optimizer, tape, loss, self.policy)
        return {"loss": loss}

    def make_actor(self, env: gym.Env | EnvInfo, *, explore: bool, training: bool, env_index: int = 0) -> Actor:
        """No episode is cut short for the warm-up's sake."""
        return Actor(self, env, explore=explore, training=training, env_index=env_index)

    def _outputs(self, observations: Batch) -> np.ndarray:
        if self.table is None:
            return self.predict(self.encode.batch(observations))
        rows = self.table[[self.states.index(observation) for observation in unstack(observations)]]
        return np.log(rows + 1e-12)  # A softmax turns these back into the rows.

    def _played(self, steps: list[Transition]) -> Json:
        seen = [step.observation for step in steps]
        return {
            "score": float(self.episode_score(np.array([step.reward for step in steps]), self.settings.gamma)),
            "updates_left": self.settings.keep_elites,
            "observation": self.encode.many(seen) if self.table is None else np.array([*map(self.states.index, seen)]),
            **self.distribution.taken(steps),
        }

    def _policy_model(self) -> keras.Model:
        if self.table is not None:
            raise RlcourseError("This policy is a table, agent.table. For a network to export, pass table=False.")
        return scoring_each_action(super()._policy_model(), self.distribution, self.encode)
