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
from rlcourse.agents.base.neural import NeuralAgent
from rlcourse.agents.base.recurrent import NEEDS_AN_ACTOR, Recurrent, RememberingActor
from rlcourse.agents.base.wiring import Separate, Shared
from rlcourse.agents.categorical import Categorical, entropy, log_probability, sample_action
from rlcourse.agents.factored import Factored
from rlcourse.agents.gaussian import Gaussian, gaussian_entropy, gaussian_log_probability
from rlcourse.core.adapters import INNER_MODELS
from rlcourse.core.environments.making import EnvInfo
from rlcourse.core.loop import Actor
from rlcourse.core.settings import setting
from rlcourse.core.spaces.batches import Batch
from rlcourse.core.spaces.bounds import Bounds
from rlcourse.core.transition import Action, Legal, Observation
from rlcourse.errors import RlcourseError
from rlcourse.nn.fast.predictor import Predictor
from rlcourse.nn.models import Form
from rlcourse.nn.optimizers import descend
from rlcourse.nn.scaling.scaler import Network

RECURRENT_UNITS = 64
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
    _unsaved_names = (*NeuralAgent._unsaved_names, "wiring", "plays_to_win")
    plays_to_win = True
    opening_moves = 4
    wiring: Separate

    # A keyword of the same name replaces one.
    sample_action = staticmethod(sample_action)
    log_probability = staticmethod(log_probability)
    entropy = staticmethod(entropy)
    gaussian_log_probability = staticmethod(gaussian_log_probability)
    gaussian_entropy = staticmethod(gaussian_entropy)

    def _build_networks(self, round_steps: int, *, share_layers: bool = False, sequence_length: int = 0) -> None:
        """A `sequence_length` makes them recurrent."""
        space = self.env_info.action_space
        self.distribution: Categorical | Factored | Gaussian
        if isinstance(space, gym.spaces.Box):
            self.distribution = Gaussian(
                Bounds(space, type(self).__name__), self.gaussian_log_probability, self.gaussian_entropy
            )
        else:
            functions = self.sample_action, self.log_probability, self.entropy
            self.distribution = discrete_policy(self, self.settings.factored, *functions)
        if sequence_length:
            self.wiring = self._recurrent(sequence_length)
        else:
            form = Form(self.distribution.size, applies=self.distribution.applies, activation="tanh")
            self.policy = self._model("model", form)
            shares = share_layers and not self.own_parts.keys() & {"model", "critic"}
            self.wiring = Shared(self) if shares else Separate(self)
        if isinstance(self.wiring, Shared | Recurrent):
            self.critic = self.wiring.critic
            self.networks["critic"] = Network("critic", self.critic, is_default=True, gives_values=True)
        else:
            activation = self.settings.critic_activation or ("tanh" if self.settings.init == "scaled" else "relu")
            self.critic = self._model("critic", Form(1, gives_values=True, activation=activation))
        self.optimizer = self._optimizer(self.policy)
        self.critic_optimizer = self._optimizer(self.wiring.critics_own, "critic_learning_rate")
        self.predict_value = Predictor(self.critic, eager=self.settings.eager)
        self._prepare(scaling_steps=min(4 * round_steps, 1_000), undecided=not sequence_length)

    def _recurrent(self, length: int) -> Recurrent:
        if self.own_parts.keys() & {"model", "critic"} or self.settings.init not in ("scaled", "keras"):
            raise RlcourseError("recurrent=True makes its own networks. Leave out model=, critic= and init=.")
        self.plays_to_win = False  # One memory would hold what both players have seen.
        features = self._model("model", Form(RECURRENT_UNITS))
        wiring = Recurrent(self, features, length)
        self.policy = self.networks["model"].model = wiring.policy
        INNER_MODELS.add(self.policy)
        return wiring

    def descend_both(self, tape: tf.GradientTape, actor_loss: Tensor, critic_loss: Tensor) -> None:
        """Step each network down its own loss. Layers that we made for both of them learn from both."""
        with tape:
            share = self.wiring.critics_share
            loss = actor_loss + share * critic_loss if share else actor_loss
        descend(self.critic_optimizer, tape, critic_loss, self.wiring.critics_own)
        descend(self.optimizer, tape, loss, self.policy)

    def slow_down(self, divisor: float) -> None:
        """Divide the settings' step sizes. An optimiser or a schedule of the user's own keeps its own."""
        for name, optimizer in (("learning_rate", self.optimizer), ("critic_learning_rate", self.critic_optimizer)):
            if name not in self.own_parts and not isinstance(self.own_parts.get("optimizer"), keras.Optimizer):
                optimizer.learning_rate = getattr(self.settings, name) / divisor

    def make_actor(self, env: gym.Env | EnvInfo, *, explore: bool, training: bool, env_index: int = 0) -> Actor:
        if isinstance(self.wiring, Recurrent):
            return RememberingActor(self, env, explore=explore, training=training, env_index=env_index)
        return super().make_actor(env, explore=explore, training=training, env_index=env_index)

    def _require_no_memory(self) -> None:
        if isinstance(self.wiring, Recurrent):
            raise RlcourseError(NEEDS_AN_ACTOR)

    def _policy_model(self) -> keras.Model:
        if isinstance(self.wiring, Recurrent):
            raise RlcourseError("A recurrent policy needs its state too. agent.model takes both: use agent.model.save.")
        return scoring_each_action(super()._policy_model(), self.distribution, self.encode)

    def probabilities(self, observation: Observation) -> np.ndarray:
        """Return the probability of each action."""
        self._require_no_memory()
        return self.distribution.probabilities(self.predict(self.encode(observation)[None])[0])

    def value(self, observation: Observation) -> float:
        """Return the critic's V(s)."""
        self._require_no_memory()
        return float(self.predict_value(self.encode(observation)[None])[0, 0])

    def act_many(
        self, observations: Batch, legal: Sequence[Legal] | None = None, *, explore: bool = False
    ) -> Sequence[Action]:
        self._require_no_memory()
        outputs = self.predict(self.encode.batch(observations))
        if explore:
            return self.distribution.sample(outputs, legal, self.rng, float(self.warming_up))
        return self.distribution.best(outputs, legal)
