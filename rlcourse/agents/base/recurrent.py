"""PPO with a memory: observation -> features -> GRU -> the policy's outputs and the value.

An episode's actor carries the GRU's state from step to step, and notes it beside each step. An update replays short
sequences of steps, each from the state that was noted at its start, so the gradient goes back through time.
"""

from typing import TYPE_CHECKING

import keras
import numpy as np
import tensorflow as tf
from tensorflow import Tensor

from rlcourse.agents.base.neural import Tensors
from rlcourse.agents.base.wiring import Separate, inputs_of, value_head
from rlcourse.core.loop import Actor
from rlcourse.core.transition import Action, Legal, Observation, Transition
from rlcourse.errors import RlcourseError
from rlcourse.nn.fast.predictor import Predictor
from rlcourse.storage.named_arrays import Arrays

if TYPE_CHECKING:
    from rlcourse.agents.base.on_policy import OnPolicyAgent

STATE = "recurrent_state"  # The key in a step's info.
NEEDS_AN_ACTOR = (
    "A recurrent agent's choice depends on the episode so far, not on one observation. Use rl.evaluate or rl.rollout. "
    "In a loop of your own, make `actor = agent.make_actor(env, explore=False, training=False)` for each episode, "
    "and call `actor.act(observation, legal)`, with the legal actions or their mask, or None if all are legal."
)


class Recurrent(Separate):
    critics_share = 0.5

    def __init__(self, agent: "OnPolicyAgent", features: keras.Model, length: int) -> None:
        super().__init__(agent)
        self.units, self._length, self._features = features.output_shape[1], length, features
        seeds = agent.rng.integers(2**31, size=3).tolist()
        self._gru = keras.layers.GRU(
            self.units,
            kernel_initializer=keras.initializers.GlorotUniform(seeds[0]),
            recurrent_initializer=keras.initializers.Orthogonal(seed=seeds[1]),
        )
        before, now = keras.Input((self.units,)), keras.Input((self.units,))
        after = self._gru(keras.layers.Reshape((1, self.units))(now), initial_state=before)
        # The gate that keeps the old state starts mostly open, so that an early observation reaches later steps.
        bias = self._gru.cell.bias.numpy()
        bias[0, : self.units] = np.linspace(0, np.log(length), self.units)
        self._gru.cell.bias.assign(bias)

        both = keras.Input((2 * self.units,))  # The heads see the present features too, which is quicker to learn.
        undecided = keras.initializers.Orthogonal(0.01, seeds[2])
        outputs = keras.layers.Dense(agent.distribution.size, kernel_initializer=undecided)(both)
        self._head, values = value_head(both, agent)
        self._actor_head, self._critic_head = keras.Model(both, outputs), keras.Model(both, values)
        joined = keras.layers.Concatenate()([now, after])
        core = keras.Model([now, before], [self._actor_head(joined), self._critic_head(joined), after])
        self._predict_features = Predictor(features, eager=agent.settings.eager)
        self._predict_core = Predictor(core, eager=agent.settings.eager)

        # Each takes the observation and the state.
        seen = inputs_of(features)
        after = self._gru(keras.layers.Reshape((1, self.units))(features.outputs[0]), initial_state=before)
        joined = keras.layers.Concatenate()([features.outputs[0], after])
        self.policy = keras.Model([seen, before], [self._actor_head(joined), after])
        self.critic = keras.Model([seen, before], self._critic_head(joined))

    @property
    def critics_own(self) -> keras.Layer:
        return self._head

    def step(self, observations: np.ndarray, states: np.ndarray) -> list[np.ndarray]:
        """Return the policy's outputs, the values and the new states, for encoded observations."""
        return self._predict_core([self._predict_features(observations), states])

    def taken(self, steps: list[Transition]) -> Arrays:
        if not all(STATE in step.info for step in steps):
            raise RlcourseError("A recurrent agent learns only from the steps that its actors took. Use rl.train.")
        return super().taken(steps) | {"state": np.array([step.info[STATE] for step in steps])}

    def predict(self, rollout: Arrays) -> tuple[np.ndarray, np.ndarray]:
        rollout["restarts"] = np.roll(rollout["terminated"] | rollout["truncated"], 1)
        outputs, values, _ = self.step(rollout["observation"], rollout["state"])
        return outputs, values[:, 0]

    def next_values(self, rollout: Arrays, rows: np.ndarray) -> np.ndarray:
        states = self.step(rollout["observation"][rows], rollout["state"][rows])[2]
        return self.step(rollout["next_observation"][rows], states)[1][:, 0]

    def shuffled(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Shuffle whole sequences, which are cut in different places each time."""
        rows = np.roll(np.arange(count), rng.integers(count))[: count // self._length * self._length]
        return rng.permutation(rows.reshape(-1, self._length)).ravel()

    def __call__(self, batch: Tensors) -> tuple[Tensor, Tensor]:
        def by_time(rows: Tensor) -> Tensor:  # (sequences * length, n) to (length, sequences, n).
            return tf.transpose(tf.reshape(rows, [-1, self._length, rows.shape[1]]), [1, 0, 2])

        def advance(state: Tensor, step: tuple[Tensor, Tensor, Tensor]) -> Tensor:
            now, noted, restarts = step
            return self._gru.cell(now, [tf.where(restarts, noted, state)])[0]

        features = self._features(batch["observation"], training=True)
        steps = by_time(features), by_time(batch["state"]), by_time(batch["restarts"][:, None])
        states = tf.scan(advance, steps, initializer=steps[1][0])
        both = tf.concat([features, tf.reshape(tf.transpose(states, [1, 0, 2]), [-1, self.units])], axis=1)
        return self._actor_head(both), self._critic_head(both)[:, 0]


class RememberingActor(Actor):
    agent: "OnPolicyAgent"
    before: np.ndarray
    after: np.ndarray | None = None

    @property
    def wiring(self) -> Recurrent:
        assert isinstance(self.agent.wiring, Recurrent)
        return self.agent.wiring

    def act(self, observation: Observation, legal: Legal) -> Action:
        agent, allowed = self.agent, None if legal is None else [legal]
        self.before = np.zeros((1, self.wiring.units), np.float32) if self.after is None else self.after
        outputs, _, self.after = self.wiring.step(agent.encode.many([observation]), self.before)
        if self.explore:
            return agent.distribution.sample(outputs, allowed, agent.rng, float(agent.warming_up))[0]
        return agent.distribution.best(outputs, allowed)[0]

    def observe(self, transition: Transition) -> None:
        transition.info[STATE] = self.before[0]
