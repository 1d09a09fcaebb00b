"""A policy over actions with several components: one softmax for each, and pi(a | s) is their product.

So six choices among five need 30 logits and not 15,625, and what is learned of one choice holds whatever the others.
"""

from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf
from tensorflow import Tensor

from rlcourse.agents.categorical import ILLEGAL, Categorical, entropy, log_probability, sample_action
from rlcourse.core.spaces.indexing import Indexer
from rlcourse.core.spaces.legal import NONE_LEGAL, Rules
from rlcourse.core.transition import Action, Legal, Transition
from rlcourse.errors import RlcourseError
from rlcourse.nn.fast.numpy_layers import softmax
from rlcourse.storage.named_arrays import Arrays


class Factored:
    """Chooses one component after another, each among the values that can still lead to a legal action."""

    applies = "softmax"

    def __init__(
        self,
        actions: Indexer,
        sample_action: Callable[..., int] = sample_action,
        log_probability: Callable[..., Tensor] = log_probability,
        entropy: Callable[..., Tensor] = entropy,
    ) -> None:
        self.rules = Rules(actions.space)
        self.components = self.rules.components
        self.size = self.components.total
        self._sample_action = sample_action
        self._log_probability = log_probability
        self._entropy = entropy

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """Return each component's probabilities, end to end."""
        return np.concatenate([softmax(logits[where]) for where in self.components.slices])

    def best(self, logits: np.ndarray, legal: Sequence[Legal] | None) -> list[Action]:
        return self._choose(logits, legal, np.argmax)

    def sample(
        self, logits: np.ndarray, legal: Sequence[Legal] | None, rng: np.random.Generator, epsilon: float = 0.0
    ) -> list[Action]:
        def pick(own: np.ndarray) -> int:
            return self._sample_action((1 - epsilon) * softmax(own) + epsilon / len(own), rng)

        return self._choose(logits, legal, pick)

    def taken(self, steps: list[Transition]) -> Arrays:
        """Return each action's digits, and the values that each digit was chosen among."""
        digits = self.components.digits([step.action for step in steps])
        legal = np.ones((len(steps), self.size), bool)
        for row, step in enumerate(steps):
            if step.legal is not None:
                options = self.rules.options(step.legal)
                legal[row] = np.concatenate([self._open(options, digits[row, :i]) for i in range(digits.shape[1])])
        return {"action": digits, "legal": legal}

    def summed(self, function: Callable[..., Tensor], logits: Tensor, batch: dict[str, Tensor]) -> Tensor:
        """Add up `function(logits, actions)` over the components."""
        logits = tf.where(batch["legal"], logits, ILLEGAL)
        return sum(function(logits[:, where], batch["action"][:, i]) for i, where in enumerate(self.components.slices))

    def log_probability(self, logits: Tensor, batch: dict[str, Tensor]) -> Tensor:
        return self.summed(self._log_probability, logits, batch)

    def entropy(self, logits: Tensor, batch: dict[str, Tensor]) -> Tensor:
        return self.summed(lambda own, _: self._entropy(own), logits, batch)

    def _choose(
        self, logits: np.ndarray, legal: Sequence[Legal] | None, pick: Callable[[np.ndarray], int | np.integer]
    ) -> list[Action]:
        actions = []
        for row, allowed in zip(logits, legal or [None] * len(logits)):
            options = self.rules.options(allowed)
            digits = np.zeros(len(self.components.sizes), int)
            for i, where in enumerate(self.components.slices):
                values = self._open(options, digits[:i]).nonzero()[0]
                if not len(values):
                    raise RlcourseError(NONE_LEGAL)
                digits[i] = values[pick(row[where][values])]
            actions.append(self.components.action(digits))
        return actions

    def _open(self, options: tuple[np.ndarray, ...] | np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """Return a flag for each value of the next component: is it legal after the digits already chosen?"""
        i = len(chosen)
        if isinstance(options, tuple):
            return options[i]
        matching = options[(options[:, :i] == chosen).all(axis=1)]
        return np.bincount(matching[:, i], minlength=self.components.sizes[i]) > 0


class ListedFactored(Categorical):
    """The same product where the actions are few enough to list, so that a mask can strike out any of them.

    Multiplying probabilities is adding logits. So it is a `Categorical` whose logit for an action is a sum.
    """

    def __init__(self, actions: Indexer, *functions: Callable) -> None:
        super().__init__(actions, *functions)
        self.membership = Rules(actions.space).components.membership()
        self.size = len(self.membership)

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return super().probabilities(logits @ self.membership)

    def best(self, logits: np.ndarray, legal: Sequence[Legal] | None) -> list[Action]:
        return super().best(logits @ self.membership, legal)

    def sample(
        self, logits: np.ndarray, legal: Sequence[Legal] | None, rng: np.random.Generator, epsilon: float = 0.0
    ) -> list[Action]:
        return super().sample(logits @ self.membership, legal, rng, epsilon)

    def masked(self, logits: Tensor, batch: dict[str, Tensor]) -> Tensor:
        return super().masked(tf.matmul(logits, self.membership), batch)
