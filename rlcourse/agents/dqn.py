"""Deep Q-networks (Mnih et al. 2015): Q-learning with a replay memory and a target network.

The functions come first and hold all of the maths. Any of them can be replaced: `DQN(env, td_target=mine)`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import gymnasium as gym
import keras
import numpy as np
import tensorflow as tf
from tensorflow import Tensor

from rlcourse.agents.base.hindsight_feed import feed_class
from rlcourse.agents.base.network_settings import NetworkSettings
from rlcourse.agents.base.neural import NeuralAgent, Tensors
from rlcourse.agents.base.replay_feed import ReplaySettings, Span, make_memory
from rlcourse.agents.base.samplers import Sampler
from rlcourse.agents.categorical import ILLEGAL
from rlcourse.core.environments.making import EnvInfo, EnvLike
from rlcourse.core.loop import Actor
from rlcourse.core.settings import setting
from rlcourse.core.spaces.batches import Batch
from rlcourse.core.spaces.indexing import discrete_actions
from rlcourse.core.transition import Action, Legal, Observation, Steps
from rlcourse.errors import RlcourseError
from rlcourse.memory.storage import Item
from rlcourse.nn.models import Form
from rlcourse.nn.optimizers import descend
from rlcourse.nn.scaling.layers import is_fixed
from rlcourse.storage.archive import Json
from rlcourse.storage.named_arrays import Arrays


def epsilon_greedy(q_values: np.ndarray, epsilon: float, rng: np.random.Generator) -> int:
    """With probability epsilon return any action, and otherwise a best one. `q_values` is (actions,)."""
    if rng.random() < epsilon:
        return int(rng.integers(len(q_values)))
    return int(q_values.argmax())


def action_value(q_values: Tensor, actions: Tensor) -> Tensor:
    """Return Q(s, a) for the action that was taken. (batch, actions) and (batch,) give (batch,)."""
    return tf.reduce_sum(q_values * tf.one_hot(actions, q_values.shape[1]), axis=1)


def next_value(choosing_q: Tensor, judging_q: Tensor) -> Tensor:
    """Return V(s'): one network picks the action and one values it. Two (batch, actions) give (batch,).

    Plain DQN gives both jobs to the target network, which makes this a maximum. Double DQN lets the online
    network choose, so that an action is not picked and valued on the strength of the same error.
    """
    return action_value(judging_q, tf.argmax(choosing_q, axis=1))


def td_target(rewards: Tensor, next_values: Tensor, terminated: Tensor, discounts: Tensor) -> Tensor:
    """Return r + discount * V(s'), as a constant for the optimiser. All shapes are (batch,).

    A terminated episode has no future. One that only ran out of time does.
    """
    return tf.stop_gradient(rewards + discounts * tf.where(terminated, 0.0, next_values))


def td_loss(values: Tensor, targets: Tensor) -> Tensor:
    """Return each sample's squared error. All shapes are (batch,)."""
    return tf.square(targets - values)


def soft_update(target: Tensor, online: Tensor, tau: Tensor) -> Tensor:
    """Return a target weight moved the fraction `tau` of the way to the online one. 1 copies it."""
    return (1.0 - tau) * target + tau * online


def move_target(target: keras.Model, online: keras.Model, tau: Tensor, blend: Callable[..., Tensor]) -> None:
    """Apply `blend`, a soft update, to every weight but a counter and the scaling, which do not learn."""
    for follower, leader in zip(target.weights, online.weights):
        if follower.dtype == "float32" and not is_fixed(follower):
            follower.value.assign(blend(tf.identity(follower.value), tf.identity(leader.value), tau))


@dataclass(frozen=True, kw_only=True)
class DQNSettings(ReplaySettings):
    gamma: float = setting(0.98, "The discount: what a reward one step later is worth.", high=1)
    learning_rate: float = setting(1e-3, "The step size.")
    target_every: int = setting(128, "Gradient steps between copies to the target network.", low=1)
    tau: float | None = setting(None, "If set, the target moves this far each gradient step instead.", high=1)
    epsilon_start: float = setting(1.0, "The chance of a random action at first.", high=1)
    epsilon_end: float = setting(0.05, "The chance of a random action in the end.", high=1)
    epsilon_steps: int = setting(10_000, "Steps over which that chance falls.", low=1)
    sampler_decay: float | None = setting(None, "If set, env i's epsilon is decay^(episode + 1) / (i + 1).", high=1)
    double: bool = setting(True, "Let the online network choose the next action.")
    dueling: bool = setting(False, "Predict a state's value and each action's advantage apart.")
    n_steps: int = setting(5, "Real rewards in a target before the network's estimate takes over; 1 with her.", low=1)


class DQN(NeuralAgent):
    """Learns the value of each action from replayed experience, and picks the action of highest value."""

    name = "dqn"
    Settings = DQNSettings
    settings: DQNSettings
    components = ("model", "memory", "optimizer")
    plays_to_win = True  # `ReplayFeed` makes the discount negative where the next value is the other player's.
    opening_moves = 4
    sampler: Sampler | None = None  # Under `sampler_decay`, the actor of the env that is being acted for.

    # The functions above. A keyword of the same name replaces one.
    epsilon_greedy = staticmethod(epsilon_greedy)
    action_value = staticmethod(action_value)
    next_value = staticmethod(next_value)
    td_target = staticmethod(td_target)
    td_loss = staticmethod(td_loss)
    soft_update = staticmethod(soft_update)

    def _build(self) -> None:
        settings = self.settings
        if settings.dueling and "model" in self.own_parts:
            raise RlcourseError("dueling=True shapes the default network. Leave it out, or leave out model=.")
        self.actions = discrete_actions(self.env_info.action_space, "DQN")
        self.online = self._model("model", Form(self.actions.count, gives_values=True, dueling=settings.dueling))
        self.target = self._target("model")
        self.optimizer = self._optimizer(self.online)
        self.memory = make_memory(settings, self.own_parts.get("memory"))
        self.replay = feed_class(settings)(self, settings, self.encode, self._about_actions, settings.n_steps)
        self.episodes: dict[int, int] = {}  # By env, for `sampler_decay`.
        self._prepare(warmup_steps=settings.warmup_steps, scaling_steps=32)

    @property
    def epsilon(self) -> float:
        """The chance of a random action: 1 in the warm-up, then on a straight line down to its floor."""
        settings = self.settings
        if self.warming_up:
            return 1.0
        progress = min(1.0, self.steps / settings.epsilon_steps)
        return settings.epsilon_start + progress * (settings.epsilon_end - settings.epsilon_start)

    def q_values(self, observation: Observation) -> np.ndarray:
        """Return the value of each action."""
        return self.predict(self.encode(observation)[None])[0]

    def act_many(
        self, observations: Batch, legal: Sequence[Legal] | None = None, *, explore: bool = False
    ) -> Sequence[Action]:
        q_values = self.predict(self.encode.batch(observations))
        if not explore:
            return self.actions.best(q_values, legal)
        epsilon = self.epsilon if self.sampler is None else self.sampler.rate
        return self.actions.choose(q_values, legal, lambda row: self.epsilon_greedy(row, epsilon, self.rng))

    def learn_many(self, steps: Steps) -> None:
        self.replay.add(steps)
        if self.spent_on_warmup(steps):
            return
        for _ in range(self.replay.rounds_due(self.steps, len(steps))):
            batches = self.replay.draw(self.rng)
            self.take_gradient_steps(batches | {"tau": self._target_rates()})
            self.replay.report(batches, self.update.results)
            self.metrics["epsilon"] = self.epsilon if self.settings.sampler_decay is None else Sampler.rate_of(self, 0)

    def targets(self, batch: Tensors) -> Tensor:
        """Return what each Q(s, a) in the batch should have been. Many variants of DQN differ only here."""
        judging_q = self.target(batch["next_observation"])
        choosing_q = self.online(batch["next_observation"]) if self.settings.double else judging_q
        next_values = self.next_value(tf.where(batch["next_legal"], choosing_q, ILLEGAL * self.spread), judging_q)
        return self.td_target(batch["reward"], next_values, batch["terminated"], batch["discount"])

    def gradient_step(self, batch: Tensors) -> Tensors:
        spread = self.spread  # The loss is measured in this, so that the rewards' units do not matter.
        targets = self.targets(batch)
        with tf.GradientTape() as tape:
            values = self.action_value(self.online(batch["observation"], training=True), batch["action"])
            losses = self.td_loss(values / spread, targets / spread)
            losses *= batch.get("weight", 1.0)  # From a prioritised memory.
            loss = tf.reduce_mean(losses) + sum(self.online.losses)  # The model's regularisers, if it has any.
        descend(self.optimizer, tape, loss, self.online)
        move_target(self.target, self.online, batch["tau"], self.soft_update)
        return {"loss": loss, "q_value": tf.reduce_mean(values), "td_error": tf.abs(targets - values) / spread}

    def _settle(self, tuned: Json, given: Json) -> NetworkSettings:
        if given.get("replay") == "her":  # Later actions were chosen for another goal, so their rewards mislead.
            tuned = {"n_steps": 1} | tuned
        return super()._settle(tuned, given)

    def _fit_spread(self, batches: Arrays) -> None:
        # The rewards bound the values only if the targets are ours. A variant's may add a bonus.
        kind, names = type(self), ("targets", "gradient_step", "td_target", "next_value")
        is_ours = all(getattr(kind, name) is getattr(DQN, name) and name not in vars(self) for name in names)
        if is_ours and {"reward", "terminated", "discount"} <= set(batches):
            bounds = batches
            if batches["discount"].min() < 0:  # With two players, the other's penalty is a gain.
                bounds = batches | {key: np.abs(batches[key]) for key in ("reward", "discount")}
            self.scaler.fit_values(bounds, self.metrics["q_value"], self.steps)
        super()._fit_spread(batches)

    def _meet(self, env: EnvLike | EnvInfo | gym.vector.VectorEnv) -> None:
        if self.settings.replay == "her":
            self.replay.meet(env)

    def _about_actions(self, span: Span) -> Item:
        return {"action": self.actions.index(span.first.action), "next_legal": self.actions.mask(span.last.next_legal)}

    def _target_rates(self) -> np.ndarray:
        """Return how far the target moves after each gradient step. A hard update is 0, 0, ..., 0, 1."""
        settings = self.settings
        if settings.tau is not None:
            return np.full(settings.gradient_steps, settings.tau)
        counts = self.updates + np.arange(1, settings.gradient_steps + 1)
        return (counts % settings.target_every == 0).astype(float)

    def _actor_class(self, explore: bool) -> type[Actor]:
        return Sampler if explore and self.settings.sampler_decay is not None else Actor
