"""Environments so small that the right answer is known exactly. Each needs one more thing to work than the last."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

PROBE_ID = "rlcourse/Probe-v0"  # The presets under this name make the built-in agents learn tiny tasks quickly.


class Probe(gym.Env):
    """Two states and two actions. An observation is the state's number or, unless `discrete`, a one-hot vector.

    If `continuous`, an action is a number from -1 to 1, and its sign says which of the two it is.
    """

    random_start = False

    def __init__(self, *, discrete: bool = False, continuous: bool = False) -> None:
        self.observation_space = gym.spaces.Discrete(2) if discrete else gym.spaces.Box(0, 1, (2,))
        self.action_space = gym.spaces.Box(-1, 1, (1,)) if continuous else gym.spaces.Discrete(2)
        self.spec = EnvSpec(PROBE_ID)
        self.discrete, self.state, self.steps = discrete, 0, 0

    @property
    def P(self) -> dict[int, Any]:
        """The rules, as Gymnasium's toy-text envs give theirs."""
        moves = {state: [self.move(state, action) for action in (0, 1)] for state in (0, 1)}
        return {s: [[(1.0, to, pay, end == "terminated")] for to, pay, end in row] for s, row in moves.items()}

    def observe(self, state: int) -> Any:
        return state if self.discrete else np.eye(2, dtype=np.float32)[state]

    def meaning(self, action: Any) -> int:
        return int(np.asarray(action).item() > 0)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.state = int(self.np_random.integers(2)) if self.random_start else 0
        return self.observe(self.state), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self.steps += 1
        self.state, reward, ending = self.move(self.state, self.meaning(action))
        return self.observe(self.state), reward, ending == "terminated", ending == "truncated", {}

    def move(self, state: int, action: int) -> tuple[int, float, str]:
        """Return the next state, the reward, and "terminated", "truncated" or ""."""
        raise NotImplementedError


class ConstantValue(Probe):
    """One step that pays 1. The value is 1."""

    def move(self, state: int, action: int) -> tuple[int, float, str]:
        return state, 1.0, "terminated"


class ObservationValue(Probe):
    """One step that pays -1 in state 0 and +1 in state 1."""

    random_start = True

    def move(self, state: int, action: int) -> tuple[int, float, str]:
        return 1 - state, 2.0 * state - 1, "terminated"


class DiscountedValue(Probe):
    """Nothing, then 1. The first state is worth gamma."""

    def move(self, state: int, action: int) -> tuple[int, float, str]:
        return (1, 0.0, "") if state == 0 else (1, 1.0, "terminated")


class ChoiceLater(Probe):
    """Nothing, then +1 for action 1 and -1 for action 0. To a greedy agent, the first state is worth gamma."""

    def move(self, state: int, action: int) -> tuple[int, float, str]:
        return (1, 0.0, "") if state == 0 else (1, 2.0 * action - 1, "terminated")


class BestAction(Probe):
    """One step that pays 1 for the action `best`."""

    def __init__(self, best: int, **form: bool) -> None:
        super().__init__(**form)
        self.best = best

    def move(self, state: int, action: int) -> tuple[int, float, str]:
        return state, float(action == self.best), "terminated"


class MatchingAction(Probe):
    """One step that pays 1 for the action that equals the state."""

    random_start = True

    def move(self, state: int, action: int) -> tuple[int, float, str]:
        return state, float(action == state), "terminated"


class NowOrLater(Probe):
    """Action 0 takes `now`. Action 1 waits a step for 1, which is worth gamma."""

    def __init__(self, now: float, **form: bool) -> None:
        super().__init__(**form)
        self.now = now

    def move(self, state: int, action: int) -> tuple[int, float, str]:
        if state == 1:
            return 1, 1.0, "terminated"
        return (1, 0.0, "") if action else (0, self.now, "terminated")


class TruncatedValue(Probe):
    """It pays 1 a step for ever, and is cut off after each. The value is 1 / (1 - gamma)."""

    def move(self, state: int, action: int) -> tuple[int, float, str]:
        return state, 1.0, "truncated"
