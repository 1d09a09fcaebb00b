"""What ActorCritic and PPO share: a policy, a critic, and acting with them. They differ in how they learn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import gymnasium as gym
import numpy as np

from rlcourse.agents.base.network_settings import ValueInitSettings
from rlcourse.agents.base.neural import NeuralAgent
from rlcourse.agents.categorical import Categorical, entropy, log_probability, sample_action
from rlcourse.agents.gaussian import Gaussian, gaussian_entropy, gaussian_log_probability
from rlcourse.core.settings import setting
from rlcourse.core.spaces.batches import Batch
from rlcourse.core.spaces.bounds import Bounds
from rlcourse.core.spaces.encoding import discrete_actions
from rlcourse.core.transition import Action, Legal, Observation
from rlcourse.nn.fast.predictor import Predictor
from rlcourse.nn.models import Form

Init = Literal[
    "scaled", "keras", "policy", "reward", "return", "optimistic", "policy+reward", "policy+return", "policy+optimistic"
]


@dataclass(frozen=True, kw_only=True)
class OnPolicySettings(ValueInitSettings):
    init: Init = setting("scaled", "How the networks start. The default scales them to the env's units.")
    critic_activation: Literal["relu", "tanh"] | None = setting(None, "None is tanh if init is scaled, or else relu.")


class OnPolicyAgent(NeuralAgent):
    components = ("model", "critic", "optimizer")

    # A keyword of the same name replaces one.
    sample_action = staticmethod(sample_action)
    log_probability = staticmethod(log_probability)
    entropy = staticmethod(entropy)
    gaussian_log_probability = staticmethod(gaussian_log_probability)
    gaussian_entropy = staticmethod(gaussian_entropy)

    def _build_networks(self, round_steps: int) -> None:
        space = self.env_info.action_space
        name = type(self).__name__
        self.distribution: Categorical | Gaussian
        if isinstance(space, gym.spaces.Box):
            self.distribution = Gaussian(Bounds(space, name), self.gaussian_log_probability, self.gaussian_entropy)
        else:
            actions = discrete_actions(space, name)
            self.distribution = Categorical(actions, self.sample_action, self.log_probability, self.entropy)
        form = Form(self.distribution.size, applies=self.distribution.applies, activation="tanh")
        self.policy = self._model("model", form)
        activation = self.settings.critic_activation or ("tanh" if self.settings.init == "scaled" else "relu")
        self.critic = self._model("critic", Form(1, gives_values=True, activation=activation))
        self.optimizer = self._optimizer(self.policy)
        self.critic_optimizer = self._optimizer(self.critic, "critic_learning_rate")
        self.predict_value = Predictor(self.critic, eager=self.settings.eager)
        self._prepare(scaling_steps=min(4 * round_steps, 1_000), undecided=True)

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
