"""What DDPG, TD3 and SAC share: critics of an observation and a continuous action, learned from replayed steps."""

import gymnasium as gym
import keras
import numpy as np
import tensorflow as tf
from tensorflow import Tensor

from rlcourse.agents.base.hindsight_feed import feed_class
from rlcourse.agents.base.neural import NeuralAgent, Tensors
from rlcourse.agents.base.replay_feed import Span, make_memory
from rlcourse.agents.dqn import move_target, soft_update, td_loss, td_target
from rlcourse.core.environments.making import EnvInfo, EnvLike
from rlcourse.core.spaces.bounds import Bounds
from rlcourse.core.spaces.parts import unpacked
from rlcourse.core.transition import Steps
from rlcourse.memory.storage import Item
from rlcourse.nn.fast.predictor import Predictor
from rlcourse.nn.models import Form
from rlcourse.nn.optimizers import descend
from rlcourse.storage.named_arrays import Arrays


def q_value(critic: keras.Model, observations: Tensor, actions: Tensor, *, training: bool = False) -> Tensor:
    """Return Q(s, a), of shape (batch,). A critic's input is one vector: the flattened observation, then the action.

    If the observation's parts are kept apart, its input is the pair of those and the action.
    """
    if isinstance(observations, dict | tuple):
        return critic((observations, actions), training=training)[:, 0]
    flat = tf.reshape(tf.cast(observations, tf.float32), [-1, observations.shape[1:].num_elements()])
    return critic(tf.concat([flat, actions], axis=1), training=training)[:, 0]


class ActionCriticAgent(NeuralAgent):
    bounds: Bounds

    # From DQN. A keyword of the same name replaces one.
    td_target = staticmethod(td_target)
    td_loss = staticmethod(td_loss)
    soft_update = staticmethod(soft_update)

    def _critics_action_size(self) -> int:
        return Bounds(self.env_info.action_space, type(self).__name__).size

    def _build_critics(self, n_steps: int = 1) -> None:
        settings = self.settings
        names = [name for name in self.components if "critic" in name]
        self.critics = [self._model(name, Form(1, gives_values=True, action_size=self.bounds.size)) for name in names]
        self.target_critics = [self._target(name, self.bounds.size) for name in names]
        self.critic_optimizers = [self._optimizer(c, "critic_learning_rate") for c in self.critics]
        self.memory = make_memory(settings, self.own_parts.get("memory"))
        self.replay = feed_class(settings)(self, settings, self.encode, self._about_action, n_steps)
        self.predict_value = Predictor(self.critics[0], eager=settings.eager)
        self._prepare(warmup_steps=settings.warmup_steps, scaling_steps=32)

    def learn_many(self, steps: Steps) -> None:
        self.replay.add(steps)
        if self.spent_on_warmup(steps):
            return
        for _ in range(self.replay.rounds_due(self.steps, len(steps))):
            batches = self._complete(self.replay.draw(self.rng))
            self.take_gradient_steps(batches)
            self.replay.report(batches, self.update.results)

    def improve_critics(self, batch: Tensors, targets: Tensor) -> Tensors:
        """Move each critic one step toward `targets`, and return the first one's losses."""
        results = []
        spread = self.spread  # Losses are measured in this, so that the rewards' units do not matter.
        for critic, optimizer in zip(self.critics, self.critic_optimizers):
            with tf.GradientTape() as tape:
                values = q_value(critic, batch["observation"], batch["action"], training=True)
                losses = self.td_loss(values / spread, targets / spread)
                losses *= batch.get("weight", 1.0)  # From a prioritised memory.
                loss = tf.reduce_mean(losses) + sum(critic.losses)
            descend(optimizer, tape, loss, critic)
            errors = tf.abs(targets - values) / spread
            results.append({"critic_loss": loss, "q_value": tf.reduce_mean(values), "td_error": errors})
        return results[0]

    def move_target_critics(self, tau: Tensor) -> None:
        for target, critic in zip(self.target_critics, self.critics):
            move_target(target, critic, tau, self.soft_update)

    def _complete(self, batches: Arrays) -> Arrays:
        """Add whatever else each gradient step needs."""
        raise NotImplementedError

    def _critic_value(self, encoded: np.ndarray, unit_action: np.ndarray) -> float:
        if encoded.dtype.names:
            return float(self.predict_value((unpacked(encoded[None]), unit_action[None]))[0, 0])
        return float(self.predict_value(np.concatenate([encoded.ravel(), unit_action])[None])[0, 0])

    def _meet(self, env: EnvLike | EnvInfo | gym.vector.VectorEnv) -> None:
        if self.settings.replay == "her":
            self.replay.meet(env)

    def _about_action(self, span: Span) -> Item:
        return {"action": self.bounds.unit(span.first.action)}
