"""Deep deterministic policy gradient (Lillicrap et al. 2016): DQN for continuous actions.

There is no list of actions to take a maximum over, so a second network, the actor, learns to output the action
that the critic values most. Inside this file every action runs from -1 to 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
import tensorflow as tf
from tensorflow import Tensor

from rlcourse.agents.base.action_critics import ActionCriticAgent, q_value
from rlcourse.agents.base.neural import Tensors
from rlcourse.agents.base.replay_feed import ReplaySettings
from rlcourse.agents.base.samplers import Sampler
from rlcourse.agents.dqn import move_target
from rlcourse.core.loop import Actor
from rlcourse.core.settings import setting
from rlcourse.core.spaces.batches import Batch
from rlcourse.core.spaces.bounds import Bounds
from rlcourse.core.transition import Action, Legal, Observation
from rlcourse.nn.models import Form
from rlcourse.nn.optimizers import descend
from rlcourse.storage.named_arrays import Arrays


def ou_step(noise: np.ndarray, normal: np.ndarray, theta: float, sigma: float, dt: float) -> np.ndarray:
    """Return the next value of Ornstein-Uhlenbeck noise: pulled toward 0, and pushed by `normal`, from N(0, 1).

    It drifts, so the pushes of consecutive steps add up where independent ones would cancel.
    """
    return noise - theta * noise * dt + sigma * np.sqrt(dt) * normal


def noisy_action(action: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Return the action to explore with. Clip after adding, or the noise carries it out of range."""
    return (action + noise).clip(-1.0, 1.0)


def actor_loss(values: Tensor) -> Tensor:
    """Return each sample's loss, given Q(s, actor(s)). The gradient runs through the critic into the actor."""
    return -values


@dataclass(frozen=True, kw_only=True)
class DDPGSettings(ReplaySettings):
    gamma: float = setting(0.99, "The discount: what a reward one step later is worth.", high=1)
    learning_rate: float = setting(1e-3, "The step size for the actor.")
    critic_learning_rate: float = setting(2e-3, "The step size for the critic.")
    tau: float = setting(0.01, "How far the targets move toward the networks in an update.", high=1)
    n_steps: int = setting(1, "Real rewards in a target before the critic's estimate takes over.", low=1)
    noise: Literal["gaussian", "ou"] = setting("gaussian", "Exploration that is independent at each step, or drifts.")
    noise_std: float = setting(0.2, "Its sigma, where actions run from -1 to 1.")
    ou_theta: float = setting(0.15, "How strongly drifting noise is pulled back to 0.")
    ou_dt: float = setting(0.01, "The time that passes for it in a step.")
    sampler_decay: float | None = setting(None, "If set, env i's noise is decay^(episode + 1) / (i + 1).", high=1)


class DDPG(ActionCriticAgent):
    """Learns the value of an action (`critic`) from replayed experience, and a policy (`model`) that maximises it."""

    name = "ddpg"
    Settings = DDPGSettings
    settings: DDPGSettings
    components: ClassVar[tuple[str, ...]] = ("model", "critic", "memory", "optimizer")
    sampler: "NoisyActor | None" = None  # If episodes have noise of their own, the actor that is being acted for.

    # The functions above. A keyword of the same name replaces one.
    ou_step = staticmethod(ou_step)
    noisy_action = staticmethod(noisy_action)
    actor_loss = staticmethod(actor_loss)

    def _build(self) -> None:
        self.bounds = Bounds(self.env_info.action_space, type(self).__name__)
        self.policy = self._model("model", Form(self.bounds.size, applies="tanh"))
        self.target_policy = self._target("model")
        self.optimizer = self._optimizer(self.policy)
        self.episodes: dict[int, int] = {}  # By env, for `sampler_decay`.
        self._build_critics(self.settings.n_steps)

    def value(self, observation: Observation, action: Action = None) -> float:
        """Return the critic's Q(s, a), by default for the policy's action."""
        encoded = self.encode(observation)
        unit = np.tanh(self.predict(encoded[None])[0]) if action is None else self.bounds.unit(action)
        return self._critic_value(encoded, unit)

    def act_many(
        self, observations: Batch, legal: Sequence[Legal] | None = None, *, explore: bool = False
    ) -> Sequence[Action]:
        actions = np.tanh(self.predict(self.encode.batch(observations)))
        if explore:
            std = self.settings.noise_std
            noise = self.sampler.noise()[None] if self.sampler else self.rng.normal(0, std, actions.shape)
            if self.warming_up:
                actions = self.rng.uniform(-1, 1, actions.shape)
            else:
                noisy = [self.noisy_action(*pair) for pair in zip(actions, noise)]
                actions = np.array([self._require_shape("noisy_action", row, noise.shape[1:]) for row in noisy])
        return list(self.bounds.action(actions))

    def targets(self, batch: Tensors) -> Tensor:
        """Return what each Q(s, a) in the batch should have been."""
        next_actions = tf.tanh(self.target_policy(batch["next_observation"]))
        next_values = q_value(self.target_critics[0], batch["next_observation"], next_actions)
        return self.td_target(batch["reward"], next_values, batch["terminated"], batch["discount"])

    def gradient_step(self, batch: Tensors) -> Tensors:
        results = self.improve_critics(batch, self.targets(batch))
        with tf.GradientTape() as tape:
            outputs = self.policy(batch["observation"], training=True)
            values = q_value(self.critics[0], batch["observation"], tf.tanh(outputs))
            loss = tf.reduce_mean(self.actor_loss(values / self.spread)) + sum(self.policy.losses)
            if self.settings.init == "scaled":  # Far out on the tanh there is no slope to come back by.
                loss += 0.01 * tf.reduce_mean(tf.square(tf.nn.relu(tf.abs(outputs) - 2.0)))
        self._improve_actor(batch, tape, loss)
        move_target(self.target_policy, self.policy, batch["tau"], self.soft_update)
        self.move_target_critics(batch["tau"])
        return {**results, "actor_loss": loss}

    def _improve_actor(self, batch: Tensors, tape: tf.GradientTape, loss: Tensor) -> None:
        descend(self.optimizer, tape, loss, self.policy)

    def _complete(self, batches: Arrays) -> Arrays:
        return {**batches, "tau": np.full(self.settings.gradient_steps, self.settings.tau)}

    def _actor_class(self, explore: bool) -> type[Actor]:
        is_by_episode = self.settings.noise == "ou" or self.settings.sampler_decay is not None
        return NoisyActor if explore and is_by_episode else Actor


class NoisyActor(Sampler):
    """Explores for one episode. Its noise starts at 0, and no other episode can disturb it."""

    agent: DDPG
    drift: np.ndarray | None = None

    def noise(self) -> np.ndarray:
        agent, settings = self.agent, self.agent.settings
        normal = agent.rng.standard_normal(agent.bounds.size)
        if settings.noise != "ou":
            return self.rate * settings.noise_std * normal
        before = np.zeros(len(normal)) if self.drift is None else self.drift
        drifted = agent.ou_step(before, normal, settings.ou_theta, settings.noise_std, settings.ou_dt)
        self.drift = agent._require_shape("ou_step", drifted, normal.shape)
        return self.rate * self.drift
