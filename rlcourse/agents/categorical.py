"""A policy over a few actions, given by a network's logits: the maths that policy methods share."""

import bisect
import itertools
from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf
from tensorflow import Tensor

from rlcourse.core.spaces.indexing import Indexer
from rlcourse.core.transition import Action, Legal, Transition
from rlcourse.nn.fast.numpy_layers import softmax
from rlcourse.storage.named_arrays import Arrays

ILLEGAL = -1e9  # As a logit or a value: never chosen, yet finite, so that 0 times it is still 0.


def sample_action(probabilities: np.ndarray, rng: np.random.Generator) -> int:
    """Return each action with its probability. `probabilities` is (actions,) and sums to 1."""
    # This is rng.choice(len(p), p=p), several times faster: drop a point on a line cut into lengths p.
    edges = list(itertools.accumulate(probabilities.tolist()))
    return bisect.bisect(edges, rng.random() * edges[-1])


def log_probability(logits: Tensor, actions: Tensor) -> Tensor:
    """Return ln pi(a | s) of the action that was taken. (batch, actions) and (batch,) give (batch,)."""
    return tf.reduce_sum(tf.nn.log_softmax(logits) * tf.one_hot(actions, logits.shape[1]), axis=1)


def entropy(logits: Tensor) -> Tensor:
    """Return -sum over a of pi ln pi: how undecided the policy is. (batch, actions) gives (batch,)."""
    log_probabilities = tf.nn.log_softmax(logits)
    return -tf.reduce_sum(tf.exp(log_probabilities) * log_probabilities, axis=1)


class Categorical:
    """Connects those functions, or the user's own, to an environment's actions."""

    applies = "softmax"  # So the model must not.

    def __init__(
        self,
        actions: Indexer,
        sample_action: Callable[..., int] = sample_action,
        log_probability: Callable[..., Tensor] = log_probability,
        entropy: Callable[..., Tensor] = entropy,
    ) -> None:
        self.actions = actions
        self.size = actions.count
        self._sample_action = sample_action
        self._log_probability = log_probability
        self._entropy = entropy

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return softmax(logits)

    def best(self, logits: np.ndarray, legal: Sequence[Legal] | None) -> list[Action]:
        return self.actions.best(logits, legal)

    def sample(
        self, logits: np.ndarray, legal: Sequence[Legal] | None, rng: np.random.Generator, epsilon: float = 0.0
    ) -> list[Action]:
        """Draw an action for each row: from the policy or, with probability `epsilon`, uniformly."""
        if legal is not None:
            logits = np.where([self.actions.mask(allowed) for allowed in legal], logits, np.float32(ILLEGAL))

        def pick(probabilities: np.ndarray) -> int:
            if epsilon:
                probabilities = (1 - epsilon) * probabilities + epsilon / len(probabilities)
            return self._sample_action(probabilities, rng)

        return self.actions.choose(softmax(logits[0])[None] if len(logits) == 1 else softmax(logits), legal, pick)

    def taken(self, steps: list[Transition]) -> Arrays:
        """Return what an update needs to know about these steps' actions."""
        legal = np.ones((len(steps), self.actions.count), bool)
        for row, step in enumerate(steps):
            if step.legal is not None:
                legal[row] = self.actions.mask(step.legal)
        return {
            "action": np.array([self.actions.index(step.action) for step in steps]),
            "legal": legal,
        }

    def masked(self, logits: Tensor, batch: dict[str, Tensor]) -> Tensor:
        return tf.where(batch["legal"], logits, ILLEGAL)

    def log_probability(self, logits: Tensor, batch: dict[str, Tensor]) -> Tensor:
        return self._log_probability(self.masked(logits, batch), batch["action"])

    def entropy(self, logits: Tensor, batch: dict[str, Tensor]) -> Tensor:
        return self._entropy(self.masked(logits, batch))
