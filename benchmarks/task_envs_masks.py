"""A masked inventory of six products. Run this file to compare default PPO with a hand-made policy."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces

import rlcourse as rl

DEMAND = np.array([0.5, 1.0, 1.5, 2.0, 2.5, 3.0])
SHELF, LEVELS, DAYS = 8, 5, 30


class MaskedInventory(gym.Env):
    """Order 0 to 4 of each product. An order must fit its shelf, and on some days a supplier is closed."""

    def __init__(self) -> None:
        self.observation_space = spaces.Box(0, SHELF, (len(DEMAND),), np.float32)
        self.action_space = spaces.MultiDiscrete([LEVELS] * len(DEMAND))

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.stock, self.day = np.zeros(len(DEMAND), int), 0
        return self._morning()

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict]:
        if (action > self.most).any():
            raise ValueError(f"The order {action} is over the limits {self.most}.")
        sold = np.minimum(self.stock + action, self.np_random.poisson(DEMAND))
        self.stock, self.day = self.stock + action - sold, self.day + 1
        observation, info = self._morning()
        return observation, float(np.sum(2 * sold - action - 0.3 * self.stock)), False, self.day == DAYS, info

    def _morning(self) -> tuple[np.ndarray, dict]:
        is_open = self.np_random.random(len(DEMAND)) > 0.2
        self.most = np.where(is_open, SHELF - self.stock, 0)
        masks = tuple((np.arange(LEVELS) <= most).astype(np.int8) for most in self.most)
        return self.stock.astype(np.float32), {"action_mask": masks}


class TopUp:
    """Orders up to a fixed stock of each product, as far as the mask allows."""

    def act(self, observation: np.ndarray, *, explore: bool = False, legal: tuple = ()) -> np.ndarray:
        most = [flags.sum() - 1 for flags in legal]
        return np.clip(np.array([1, 2, 2, 3, 4, 4]) - observation.astype(int), 0, most)


if __name__ == "__main__":
    print(f"hand-made: {rl.evaluate(TopUp(), MaskedInventory, episodes=50, seed=0).mean:.1f}")
    for seed in (100, 101, 102):
        agent = rl.PPO(MaskedInventory, seed=seed)
        rl.train(agent, MaskedInventory, steps=50_000)
        print(f"PPO, seed {seed}: {rl.evaluate(agent, MaskedInventory, episodes=50, seed=0).mean:.1f}", flush=True)
