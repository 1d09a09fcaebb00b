"""Small games whose right moves are known."""

import gymnasium as gym
from gymnasium import spaces


class Nim(gym.Env):
    """Action 0 takes one stone, and 1 takes two. Leaving a multiple of 3 wins, if the last stone pays."""

    def __init__(self, stones=4, last_stone=1.0, names=(0, 1)):
        self.stones, self.last_stone, self.names = stones, last_stone, names
        self.observation_space, self.action_space = spaces.Discrete(stones + 1), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left, self.turn = self.stones, 0
        return self.left, {"player": self.names[0]}

    def step(self, action):
        self.left, self.turn = max(0, self.left - 1 - int(action)), (self.turn + 1) % len(self.names)
        return self.left, self.last_stone * (self.left == 0), self.left == 0, False, {"player": self.names[self.turn]}


def perfect_nim(left):
    return int(left % 3 == 2)


class MoveAgain(gym.Env):
    """Whoever moves in state 2 wins. In states 0 and 1, action 1 keeps the turn, and action 0 gives it away."""

    observation_space, action_space = spaces.Discrete(4), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.player = 0, int(self.np_random.integers(2))
        return self.state, {"player": self.player}

    def step(self, action):
        self.state += 1
        self.player = self.player if action == 1 else 1 - self.player
        return self.state, float(self.state == 3), self.state == 3, False, {"player": self.player}
