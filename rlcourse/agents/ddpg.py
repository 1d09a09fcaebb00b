"""Deep deterministic policy gradient (Lillicrap et al. 2016): DQN for continuous actions.

There is no list of actions to take a maximum over, so a second network, the actor, learns to output the action
that the critic values most. Inside this file every action runs from -1 to 1.
"""

from dataclasses import dataclass
from typing import ClassVar, Literal

import gymnasium as gym
import numpy as np
import tensorflow as tf
from tensorflow import Tensor

from rlcourse.agents.base.action_critics import ActionCriticAgent, q_value
from rlcourse.agents.base.neural import Batch
from rlcourse.agents.base.replay_feed import ReplaySettings, sampler_rate
from rlcourse.agents.dqn import move_target
from rlcourse.core.loop import Actor
from rlcourse.core.settings import setting
from rlcourse.core.spaces.bounds import Bounds
from rlcourse.core.transition import Action, Legal, Observation, Transition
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

    # The functions above. A keyword of the same name replaces one.
    ou_step = staticmethod(ou_step)
    noisy_action = staticmethod(noisy_action)
    actor_loss = staticmethod(actor_loss)

    def _build(self) -> None:
        self.bounds = Bounds(self.env_info.action_space, type(self).__name__)
        self.policy = self._model("model", self.bounds.size, applies="tanh")
        self.target_policy = self._target("model")
        self.optimizer = self._optimizer(self.policy.trainable_weights)
        self.episodes: dict[int, int] = {}  # Finished in training, by env.
        self._build_critics(self.settings.n_steps)

    def sampler_rate(self, env_index: int) -> float:
        """Return what that env's noise is multiplied by."""
        if self.settings.sampler_decay is None:
            return 1.0
        return sampler_rate(self.settings.sampler_decay, self.episodes.get(env_index, 0), env_index)

    def value(self, observation: Observation, action: Action = None) -> float:
        """Return the critic's latest Q(s, a), by default for the latest policy's action."""
        unit = self._unit_action(observation, best=False) if action is None else self.bounds.unit(action)
        return self._critic_value(self.encode(observation), unit)

    def act(self, observation: Observation, *, explore: bool = False, legal: Legal = None) -> Action:
        """Exploring here is always Gaussian. Noise that drifts belongs to an episode, and so to an actor."""
        if explore:
            return self.act_with_noise(observation, self.rng.normal(0, self.settings.noise_std, self.bounds.size))
        return self.bounds.action(self._unit_action(observation, best=True))

    def act_with_noise(self, observation: Observation, noise: np.ndarray) -> np.ndarray:
        if self.warming_up:
            return self.bounds.action(self.rng.uniform(-1, 1, self.bounds.size))
        action = self.noisy_action(self._unit_action(observation, best=False), noise)
        return self.bounds.action(self._require_shape("noisy_action", action, noise.shape))

    def learn(self, transition: Transition) -> None:
        super().learn(transition)
        if transition.done and transition.phase == "train":
            self.episodes[transition.env_index] = self.episodes.get(transition.env_index, 0) + 1

    def targets(self, batch: Batch) -> Tensor:
        """Return what each Q(s, a) in the batch should have been."""
        next_actions = tf.tanh(self.target_policy(batch["next_observation"]))
        next_values = q_value(self.target_critics[0], batch["next_observation"], next_actions)
        return self.td_target(batch["reward"], next_values, batch["terminated"], batch["discount"])

    def gradient_step(self, batch: Batch) -> dict[str, Tensor]:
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

    def _improve_actor(self, batch: Batch, tape: tf.GradientTape, loss: Tensor) -> None:
        descend(self.optimizer, tape, loss, self.policy)

    def _complete(self, batches: Arrays) -> Arrays:
        return {**batches, "tau": np.full(self.settings.gradient_steps, self.settings.tau)}

    def _unit_action(self, observation: Observation, *, best: bool) -> np.ndarray:
        return np.tanh(self._outputs(observation, best=best))

    def _actor(self, env: gym.Env, *, explore: bool, training: bool, env_index: int) -> Actor:
        kind = NoisyActor if explore else Actor
        return kind(self, env, explore=explore, training=training, env_index=env_index)


class NoisyActor(Actor):
    """Explores for one episode. Its noise starts at 0, and no other episode can disturb it."""

    agent: DDPG

    def __init__(self, agent: DDPG, env: gym.Env, *, explore: bool, training: bool, env_index: int) -> None:
        super().__init__(agent, env, explore=explore, training=training, env_index=env_index)
        self.noise = np.zeros(agent.bounds.size)
        self.scale = agent.sampler_rate(env_index)

    def act(self, observation: Observation, legal: Legal) -> Action:
        agent, settings = self.agent, self.agent.settings
        normal = agent.rng.standard_normal(len(self.noise))
        if settings.noise == "ou":
            drifted = agent.ou_step(self.noise, normal, settings.ou_theta, settings.noise_std, settings.ou_dt)
            self.noise = agent._require_shape("ou_step", drifted, normal.shape)
        else:
            self.noise = settings.noise_std * normal
        return agent.act_with_noise(observation, self.scale * self.noise)
