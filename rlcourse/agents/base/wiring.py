"""How PPO's actor and critic are joined: not at all, or by their hidden layers. `recurrent.py` has a third way."""

from typing import TYPE_CHECKING

import keras
import numpy as np
import tensorflow as tf
from tensorflow import Tensor

from rlcourse.agents.base.neural import Tensors
from rlcourse.core.transition import Transition
from rlcourse.nn.fast.predictor import Predictor
from rlcourse.nn.scaling.layers import value_layer
from rlcourse.storage.named_arrays import Arrays

if TYPE_CHECKING:
    from rlcourse.agents.base.on_policy import OnPolicyAgent


class Separate:
    """Two networks, each with its own loss."""

    critics_share = 0.0  # Of the loss that the policy's layers descend.

    def __init__(self, agent: "OnPolicyAgent") -> None:
        self.agent = agent

    @property
    def critics_own(self) -> keras.Layer:
        """The part of the critic that its own optimiser trains."""
        return self.agent.critic

    def predict(self, rollout: Arrays) -> tuple[np.ndarray, np.ndarray]:
        """Return the policy's outputs and the value, for each step."""
        return self.agent.predict(rollout["observation"]), self.agent.predict_value(rollout["observation"])[:, 0]

    def next_values(self, rollout: Arrays, rows: np.ndarray) -> np.ndarray:
        return self.agent.predict_value(rollout["next_observation"][rows])[:, 0]

    def taken(self, steps: list[Transition]) -> Arrays:
        """Return what a rollout keeps about how these steps' actions were chosen."""
        return self.agent.distribution.taken(steps)

    def shuffled(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return rng.permutation(count)

    def __call__(self, batch: Tensors) -> tuple[Tensor, Tensor]:
        """As `predict`, inside a gradient step."""
        seen = batch["observation"]
        return self.agent.policy(seen, training=True), self.agent.critic(seen, training=True)[:, 0]


class Shared(Separate):
    """One network with two heads. Images then cost half as much, and the critic's errors help to find features."""

    critics_share = 0.5

    def __init__(self, agent: "OnPolicyAgent") -> None:
        super().__init__(agent)
        policy = agent.policy
        self._head, values = value_head(policy.layers[-1].input, agent)
        self.critic = keras.Model(inputs_of(policy), values)
        self._both = keras.Model(self.critic.input, [policy.outputs[0], values])
        self._predict = Predictor(self._both, eager=agent.settings.eager)

    @property
    def critics_own(self) -> keras.Layer:
        return self._head

    def predict(self, rollout: Arrays) -> tuple[np.ndarray, np.ndarray]:
        outputs, values = self._predict(rollout["observation"])
        return outputs, values[:, 0]

    def __call__(self, batch: Tensors) -> tuple[Tensor, Tensor]:
        seen = batch["observation"]
        if self.agent.encode.image_axes is None:
            outputs, values = self._both(seen, training=True)
        else:  # TensorFlow gives each operation one thread, so two halves of the batch use two cores.
            middle = tf.shape(seen)[0] // 2
            halves = self._both(seen[:middle], training=True), self._both(seen[middle:], training=True)
            outputs, values = (tf.concat(pair, axis=0) for pair in zip(*halves))
        return outputs, values[:, 0]


def inputs_of(model: keras.Model) -> keras.KerasTensor:
    return model.inputs[0] if isinstance(model, keras.Sequential) else model.input


def value_head(features: keras.KerasTensor, agent: "OnPolicyAgent") -> tuple[keras.Layer, keras.KerasTensor]:
    """Return a new output layer, and the values that it gives for these features."""
    head = keras.layers.Dense(1, kernel_initializer=keras.initializers.GlorotUniform(int(agent.rng.integers(2**31))))
    return head, value_layer()(head(features)) if agent.settings.init == "scaled" else head(features)
