"""Proximal policy optimisation (Schulman et al. 2017): actor-critic that can reuse a batch many times.

Each pass takes the policy further from the one that collected the batch. The clipped objective stops paying for
that once an action's probability has changed by more than a little.
"""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf
from tensorflow import Tensor

from rlcourse.agents.actor_critic import value_loss
from rlcourse.agents.base.neural import Tensors
from rlcourse.agents.base.on_policy import OnPolicyAgent, OnPolicySettings
from rlcourse.agents.gaussian import Gaussian, overshoot
from rlcourse.core.settings import setting
from rlcourse.core.transition import Steps
from rlcourse.errors import RlcourseError
from rlcourse.memory.rollouts import Rollout
from rlcourse.memory.targets import sides
from rlcourse.storage.named_arrays import Arrays

LEAP = 3.0  # The most that a log-probability counts as having risen, since its exponential could overflow.


def td_errors(
    rewards: np.ndarray, values: np.ndarray, next_values: np.ndarray, terminated: np.ndarray, gamma: float
) -> np.ndarray:
    """Return r + gamma V(s') - V(s), with no V(s') after a terminated step. All shapes are (steps,)."""
    return rewards + gamma * np.where(terminated, 0.0, next_values) - values


def gae(errors: np.ndarray, ends: np.ndarray, gamma: float, gae_lambda: float) -> np.ndarray:
    """Return each step's advantage: its TD error plus the later ones, discounted by gamma * lambda.

    Generalised advantage estimation (Schulman et al. 2016). Lambda 0 trusts the critic after one step, and
    lambda 1 never does. `ends` is True where the next step belongs to another episode. All shapes are (steps,).
    """
    advantages, later = np.zeros(len(errors)), 0.0
    for t in reversed(range(len(errors))):
        advantages[t] = later = errors[t] + (0.0 if ends[t] else gamma * gae_lambda * later)
    return advantages


def probability_ratio(log_probabilities: Tensor, old_log_probabilities: Tensor) -> Tensor:
    """Return pi(a | s) / pi_old(a | s), with the old policy as a constant. All shapes are (batch,)."""
    return tf.exp(log_probabilities - tf.stop_gradient(old_log_probabilities))


def clipped_loss(ratios: Tensor, advantages: Tensor, clip_range: Tensor) -> Tensor:
    """Return each sample's loss, -min(ratio * A, clipped ratio * A). The range is a scalar, the rest (batch,).

    The minimum makes the clip one-sided: a ratio that has moved the wrong way is always pulled back.
    """
    clipped = tf.clip_by_value(ratios, 1.0 - clip_range, 1.0 + clip_range)
    return -tf.minimum(ratios * advantages, clipped * advantages)


@dataclass(frozen=True, kw_only=True)
class PPOSettings(OnPolicySettings):
    gamma: float = setting(0.99, "The discount: what a reward one step later is worth.", high=1)
    gae_lambda: float = setting(0.95, "How far advantages rely on real rewards, not the critic.", high=1)
    learning_rate: float = setting(1e-3, "The step size for the actor.")
    critic_learning_rate: float = setting(2e-3, "The step size for the critic.")
    halving_steps: int | None = setting(None, "If set, step sizes are divided by 1 + steps / halving_steps.", low=1)
    update_every: int = setting(1_024, "Fresh steps in each round of learning, over all envs.", low=2)
    epochs: int = setting(10, "Passes over those steps.", low=1)
    batch_size: int = setting(128, "Steps in each gradient step.", low=2)
    clip_range: float = setting(0.2, "How far from 1 a probability ratio may go and still be paid for.")
    entropy_weight: float = setting(0.0, "How much the policy is paid to stay undecided.")
    normalize_advantages: bool = setting(True, "Give each round's advantages mean 0 and deviation 1.")
    share_layers: bool = setting(False, "Give the default actor and critic all their hidden layers in common.")
    recurrent: bool = setting(False, "Give the networks a memory of the episode so far, in a GRU.")
    sequence_length: int = setting(32, "Steps that a recurrent network's gradient goes back through, at most.", low=1)


class PPO(OnPolicyAgent):
    """Learns a policy (`model`) and a value (`critic`) in several passes over each batch of fresh steps."""

    name = "ppo"
    Settings = PPOSettings
    settings: PPOSettings

    # The functions above. A keyword of the same name replaces one.
    td_errors = staticmethod(td_errors)
    gae = staticmethod(gae)
    probability_ratio = staticmethod(probability_ratio)
    clipped_loss = staticmethod(clipped_loss)
    value_loss = staticmethod(value_loss)

    def _build(self) -> None:
        settings = self.settings
        length = settings.sequence_length if settings.recurrent else 0
        if length and min(settings.batch_size, settings.update_every) % length:
            raise RlcourseError(f"A recurrent agent's batch_size must be a multiple of sequence_length, {length}.")
        self._build_networks(settings.update_every, share_layers=settings.share_layers, sequence_length=length)
        self.memory = Rollout(self.encode, self.wiring.taken, None)

    def learn_many(self, steps: Steps) -> None:
        if self.spent_on_warmup(steps):  # Random steps say nothing about the policy's gradient.
            return
        self.memory.add(steps)
        if len(self.memory) >= self.settings.update_every:
            self._learn_from(self.memory.take())

    def _learn_from(self, rollout: Arrays) -> None:
        settings = self.settings
        rewards, terminated, truncated = rollout["reward"], rollout["terminated"], rollout["truncated"]
        rollout["old_outputs"], values = self.wiring.predict(rollout)
        next_values = np.roll(values, -1)  # The next observation is the next row's, unless we stopped watching.
        if truncated.any():
            next_values[truncated] = self.wiring.next_values(rollout, truncated)
        side, next_side = sides(rollout.pop("turn_passes"))  # All 1, unless there are two players.
        errors = self.td_errors(side * rewards, side * values, next_side * next_values, terminated, settings.gamma)
        errors = self._require_shape("td_errors", errors, rewards.shape)
        advantages = self.gae(errors, terminated | truncated, settings.gamma, settings.gae_lambda)
        advantages = side * self._require_shape("gae", advantages, rewards.shape).astype(float)

        rollout["return"] = values + advantages
        if settings.normalize_advantages:
            advantages = (advantages - advantages.mean()) / (advantages.std() or 1.0)
        rollout["advantage"] = advantages
        for key in ("reward", "terminated", "truncated", "next_observation"):
            del rollout[key]

        # Each epoch shuffles the steps and deals them into batches. Any left over sit that epoch out.
        size = min(settings.batch_size, settings.update_every)
        dealt = settings.update_every // size * size
        epochs = [self.wiring.shuffled(len(rewards), self.rng)[:dealt] for _ in range(settings.epochs)]
        rows = np.reshape(epochs, (-1, size))
        if settings.halving_steps:
            self.slow_down(1 + self.steps / settings.halving_steps)
        self.take_gradient_steps({key: column.take(rows, axis=0) for key, column in rollout.items()})

    def gradient_step(self, batch: Tensors) -> Tensors:
        settings = self.settings
        distribution = self.distribution
        returns = batch["return"] / self.spread  # Measured in this, the rewards' units do not matter.
        advantages = batch["advantage"] if settings.normalize_advantages else batch["advantage"] / self.spread
        old_log_probabilities = distribution.log_probability(batch["old_outputs"], batch)
        with tf.GradientTape(persistent=True) as tape:
            outputs, values = self.wiring(batch)
            values /= self.spread
            critic_loss = tf.reduce_mean(self.value_loss(values, returns)) + sum(self.critic.losses)
            log_probabilities = tf.minimum(distribution.log_probability(outputs, batch), old_log_probabilities + LEAP)
            ratios = self.probability_ratio(log_probabilities, old_log_probabilities)
            losses = self.clipped_loss(ratios, advantages, tf.constant(settings.clip_range))
            entropy = tf.reduce_mean(distribution.entropy(outputs, batch))
            actor_loss = tf.reduce_mean(losses) - settings.entropy_weight * entropy + sum(self.policy.losses)
            if isinstance(distribution, Gaussian):
                actor_loss += tf.reduce_mean(overshoot(outputs))
        self.descend_both(tape, actor_loss, critic_loss)

        clipped = tf.reduce_mean(tf.cast(tf.abs(ratios - 1.0) > settings.clip_range, tf.float32))
        results = {"actor_loss": actor_loss, "critic_loss": critic_loss, "entropy": entropy}
        return {**results, "clip_fraction": clipped, "td_error": tf.abs(returns - values)}
