"""Twin delayed DDPG (Fujimoto et al. 2018): DDPG with three repairs.

An actor that climbs a critic finds the places where the critic is wrongly high, and the targets then spread that
error. So: believe the lower of two critics; blur the target's action, so that a narrow false peak is no use; and
move the actor less often than the critics.
"""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf
from tensorflow import Tensor

from rlcourse.agents.base.action_critics import q_value
from rlcourse.agents.base.neural import Tensors
from rlcourse.agents.ddpg import DDPG, DDPGSettings
from rlcourse.core.settings import setting
from rlcourse.storage.named_arrays import Arrays


def smoothed_action(actions: Tensor, noise: Tensor, noise_clip: Tensor) -> Tensor:
    """Return the target's action with limited noise on it, still from -1 to 1. Shapes are (batch, dimensions)."""
    return tf.clip_by_value(actions + tf.clip_by_value(noise, -noise_clip, noise_clip), -1.0, 1.0)


def twin_value(first: Tensor, second: Tensor) -> Tensor:
    """Return the lower of two critics' values for each sample. All shapes are (batch,)."""
    return tf.minimum(first, second)


@dataclass(frozen=True, kw_only=True)
class TD3Settings(DDPGSettings):
    tau: float = setting(0.02, "How far the targets move toward the networks in an actor's update.", high=1)
    policy_delay: int = setting(2, "The critics' gradient steps for each of the actor's.", low=1)
    target_noise_std: float = setting(0.2, "The noise on the target's action.")
    target_noise_clip: float = setting(0.5, "The most that it may be.")


class TD3(DDPG):
    """DDPG with two critics (`critic` and `critic2`), a smoothed target and a delayed actor."""

    name = "td3"
    Settings = TD3Settings
    settings: TD3Settings
    components = ("model", "critic", "critic2", "memory", "optimizer")

    # The functions above. A keyword of the same name replaces one.
    smoothed_action = staticmethod(smoothed_action)
    twin_value = staticmethod(twin_value)

    def targets(self, batch: Tensors) -> Tensor:
        next_actions = tf.tanh(self.target_policy(batch["next_observation"]))
        next_actions = self.smoothed_action(next_actions, batch["noise"], tf.constant(self.settings.target_noise_clip))
        first, second = (q_value(target, batch["next_observation"], next_actions) for target in self.target_critics)
        return self.td_target(batch["reward"], self.twin_value(first, second), batch["terminated"], batch["discount"])

    def _improve_actor(self, batch: Tensors, tape: tf.GradientTape, loss: Tensor) -> None:
        improve = super()._improve_actor
        tf.cond(batch["actors_turn"], lambda: improve(batch, tape, loss), lambda: None)  # A compiled `if`.

    def _complete(self, batches: Arrays) -> Arrays:
        settings = self.settings
        turns = (self.updates + np.arange(1, settings.gradient_steps + 1)) % settings.policy_delay == 0
        noise = self.rng.normal(0, settings.target_noise_std, batches["action"].shape)
        return {**batches, "noise": noise, "actors_turn": turns, "tau": settings.tau * turns}
