"""The tree that a search grows. Its root node stands for the whole of it."""

import math
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np

from rlcourse.core.transition import Action, Observation


class Node:
    """A state that the search has reached, and what it has found out about each legal action there.

    `actions`, `visits` (N), `values` (Q, for `player`), `priors` (P; None under UCB1) and `children` line up. An
    untried action's Q is 0, or AlphaZero's value of the state. An action has a child for each outcome that it has led
    to: one, unless chance has a say.
    """

    env_name = ""  # A root has the name of the env's class, so that a picture can suit it,
    action: Action = None  # and the action that the search settled on.

    def __init__(self, observation: Observation, player: Any, actions: list[Any]) -> None:
        self.observation, self.player, self.actions = observation, player, actions
        self.visits, self.values = np.zeros(len(actions), int), np.zeros(len(actions))
        self.priors: np.ndarray | None = None
        self.children: list[dict[Hashable, Node]] = [{} for _ in actions]
        self.arrivals = 0  # Simulations that came to this node.
        self._lowest, self._highest = math.inf, -math.inf

    def __repr__(self) -> str:
        rows = [f"{action!s:>6} {n:7} {q:8.3f}" for action, n, q in zip(self.actions, self.visits, self.values)]
        return "\n".join(["action  visits    value", *rows]) if rows else "The episode ends here."

    @property
    def value(self) -> float:
        """The mean return, for `player`, of the simulations that went on from here."""
        return float(self.visits @ self.values) / max(int(self.visits.sum()), 1)

    @property
    def spread(self) -> float:
        """The range of those returns, or 1 until two of them differ."""
        spread = self._highest - self._lowest
        return spread if spread > 1e-9 else 1.0

    @property
    def best(self) -> int:
        """The position of the most visited action. Values break a tie."""
        return int(np.lexsort((self.values, self.visits))[-1])

    def outcomes(self, choice: int) -> list["Node"]:
        """Return the nodes that `actions[choice]` has led to, the most frequent first."""
        return sorted(self.children[choice].values(), key=lambda child: -child.arrivals)

    def record(self, choice: int, result: float) -> None:
        """Count one more return for `actions[choice]`, and keep its value the mean of them all."""
        self.visits[choice] = visits = self.visits.item(choice) + 1
        self.values[choice] += (result - self.values.item(choice)) / visits
        self._lowest, self._highest = min(self._lowest, result), max(self._highest, result)

    def is_settled(self, simulations_left: int) -> bool:
        """Whether the most visited action is too far ahead to be caught."""
        visits = sorted(self.visits.tolist())
        return len(visits) == 1 or visits[-1] - visits[-2] > simulations_left


class Path(NamedTuple):
    """One simulation's way down the tree. The lists have an entry for each step."""

    choices: list[tuple[Node, int]]
    rewards: list[float]
    players: list[int]
    leaf: Node

    def record(self, returns: Iterable[float]) -> None:
        for (node, choice), result in zip(self.choices, returns):
            node.record(choice, result)
