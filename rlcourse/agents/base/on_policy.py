"""What ActorCritic and PPO share: a policy, a critic, and acting with them. They differ in how they learn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import gymnasium as gym
import keras
import numpy as np
import tensorflow as tf
from tensorflow import Tensor

from rlcourse.agents.base.discrete_policy import FACTORED, discrete_policy, scoring_each_action
from rlcourse.agents.base.network_settings import ValueInitSettings
from rlcourse.agents.base.neural import NeuralAgent, Tensors
from rlcourse.agents.categorical import Categorical, entropy, log_probability, sample_action
from rlcourse.agents.factored import Factored
from rlcourse.agents.gaussian import Gaussian, gaussian_entropy, gaussian_log_probability
from rlcourse.core.settings import setting
from rlcourse.core.spaces.batches import Batch
from rlcourse.core.spaces.bounds import Bounds
from rlcourse.core.transition import Action, Legal, Observation
from rlcourse.nn.fast.predictor import Predictor
from rlcourse.nn.models import VALUE_HEAD, Form, critic_beside
from rlcourse.nn.optimizers import descend
from rlcourse.nn.scaling.scaler import Network

CRITICS_SHARE = 0.5
Init = Literal[
    "scaled", "keras", "policy", "reward", "return", "optimistic", "policy+reward", "policy+return", "policy+optimistic"
]


@dataclass(frozen=True, kw_only=True)
class OnPolicySettings(ValueInitSettings):
    init: Init = setting("scaled", "How the networks start. The default scales them to the env's units.")
    factored: bool = setting(True, FACTORED)
    critic_activation: Literal["relu", "tanh"] | None = setting(None, "None is tanh if init is scaled, or else relu.")


class OnPolicyAgent(NeuralAgent):
    components = ("model", "critic", "optimizer")
    _unsaved_names = (*NeuralAgent._unsaved_names, "_joint", "_predict_joint")

    # A keyword of the same name replaces one.
    sample_action = staticmethod(sample_action)
    log_probability = staticmethod(log_probability)
    entropy = staticmethod(entropy)
    gaussian_log_probability = staticmethod(gaussian_log_probability)
    gaussian_entropy = staticmethod(gaussian_entropy)

    def _build_networks(self, round_steps: int, *, share_layers: bool = False) -> None:
        space = self.env_info.action_space
        name = type(self).__name__
        self.distribution: Categorical | Factored | Gaussian
        if isinstance(space, gym.spaces.Box):
            self.distribution = Gaussian(Bounds(space, name), self.gaussian_log_probability, self.gaussian_entropy)
        else:
            functions = self.sample_action, self.log_probability, self.entropy
            self.distribution = discrete_policy(self, self.settings.factored, *functions)
        form = Form(self.distribution.size, applies=self.distribution.applies, activation="tanh")
        self.policy = self._model("model", form)
        activation = self.settings.critic_activation or ("tanh" if self.settings.init == "scaled" else "relu")
        self._joint: keras.Model | None = None  # Both networks in one pass, if they share their layers.
        if share_layers and not self.own_parts.keys() & {"model", "critic"}:
            self.critic, self._joint = critic_beside(self.policy, self.rng, scaled=self.settings.init == "scaled")
            self.networks["critic"] = Network("critic", self.critic, is_default=True, gives_values=True)
            self._predict_joint = Predictor(self._joint, eager=self.settings.eager)
        else:
            self.critic = self._model("critic", Form(1, gives_values=True, activation=activation))
        self.optimizer = self._optimizer(self.policy)
        self.critic_optimizer = self._optimizer(self._critics_own, "critic_learning_rate")
        self.predict_value = Predictor(self.critic, eager=self.settings.eager)
        self._prepare(scaling_steps=min(4 * round_steps, 1_000), undecided=True)

    @property
    def _critics_own(self) -> keras.Layer:
        """The part of the critic that its own optimiser trains."""
        return self.critic if self._joint is None else self.critic.get_layer(VALUE_HEAD)

    def predict_both(self, observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the policy's outputs, and the values."""
        if self._joint is None:
            return self.predict(observations), self.predict_value(observations)[:, 0]
        outputs, values = self._predict_joint(observations)
        return outputs, values[:, 0]

    def outputs_and_values(self, batch: Tensors) -> tuple[Tensor, Tensor]:
        """The same inside a gradient step."""
        seen = batch["observation"]
        if self._joint is None:
            return self.policy(seen, training=True), self.critic(seen, training=True)[:, 0]
        if self.encode.image_axes is None:
            outputs, values = self._joint(seen, training=True)
        else:  # TensorFlow gives each operation one thread, so two halves of the batch use two cores.
            middle = tf.shape(seen)[0] // 2
            halves = self._joint(seen[:middle], training=True), self._joint(seen[middle:], training=True)
            outputs, values = (tf.concat(pair, axis=0) for pair in zip(*halves))
        return outputs, values[:, 0]

    def descend_both(self, tape: tf.GradientTape, actor_loss: Tensor, critic_loss: Tensor) -> None:
        """Step each network down its own loss. Under `share_layers`, the common layers learn from both."""
        with tape:
            loss = actor_loss if self._joint is None else actor_loss + CRITICS_SHARE * critic_loss
        descend(self.critic_optimizer, tape, critic_loss, self._critics_own)
        descend(self.optimizer, tape, loss, self.policy)

    def _policy_model(self) -> keras.Model:
        return scoring_each_action(super()._policy_model(), self.distribution, self.encode)

    def probabilities(self, observation: Observation) -> np.ndarray:
        """Return the probability of each action."""
        return self.distribution.probabilities(self.predict(self.encode(observation)[None])[0])

    def value(self, observation: Observation) -> float:
        """Return the critic's V(s)."""
        return float(self.predict_value(self.encode(observation)[None])[0, 0])

    def act_many(
        self, observations: Batch, legal: Sequence[Legal] | None = None, *, explore: bool = False
    ) -> Sequence[Action]:
        outputs = self.predict(self.encode.batch(observations))
        if explore:
            return self.distribution.sample(outputs, legal, self.rng, float(self.warming_up))
        return self.distribution.best(outputs, legal)
