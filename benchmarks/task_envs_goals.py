"""Goal envs in Gymnasium-Robotics' form, whose goals random play seldom reaches.

python benchmarks/task_envs_goals.py [SEED...]     # Prints the success rates with replay="her".
"""

import sys

import gymnasium as gym
import numpy as np

import rlcourse as rl


class GoalEnv(gym.Env):
    """Each step costs 1, unless it ends at the goal."""

    def __init__(self, space: gym.Space, limit: int) -> None:
        self.observation_space = gym.spaces.Dict(observation=space, achieved_goal=space, desired_goal=space)
        self.limit = limit

    def begin(self, place: np.ndarray, goal: np.ndarray) -> tuple[dict, dict]:
        self.place, self.goal, self.taken = place, goal, 0
        return self.seen(), {}

    def seen(self) -> dict[str, np.ndarray]:
        return {"observation": self.place.copy(), "achieved_goal": self.place.copy(), "desired_goal": self.goal.copy()}

    def outcome(self, *, goal_ends: bool) -> tuple[dict, float, bool, bool, dict]:
        self.taken += 1
        reward = float(self.compute_reward(self.place, self.goal, {}))
        return self.seen(), reward, goal_ends and reward == 0, self.taken >= self.limit, {"is_success": reward == 0}


class BitFlip(GoalEnv):
    """Flip one bit at a time until all match the goal, which ends the episode."""

    def __init__(self, bits: int = 15) -> None:
        super().__init__(gym.spaces.MultiBinary(bits), limit=bits)
        self.action_space = gym.spaces.Discrete(bits)

    def compute_reward(self, achieved_goal: np.ndarray, desired_goal: np.ndarray, info: dict) -> np.ndarray:
        return (achieved_goal == desired_goal).all(axis=-1) - 1.0

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[dict, dict]:
        super().reset(seed=seed)
        return self.begin(*(self.np_random.random((2, self.action_space.n)) < 0.5).astype(np.int8))

    def step(self, action: int) -> tuple[dict, float, bool, bool, dict]:
        self.place[action] = 1 - self.place[action]
        return self.outcome(goal_ends=True)


class Reach(GoalEnv):
    """Move a point in a cube to within 0.1 of the goal, and be there after 30 steps."""

    def __init__(self) -> None:
        super().__init__(gym.spaces.Box(-1, 1, (3,)), limit=30)
        self.action_space = gym.spaces.Box(-1, 1, (3,))

    def compute_reward(self, achieved_goal: np.ndarray, desired_goal: np.ndarray, info: dict) -> np.ndarray:
        return (np.linalg.norm(achieved_goal - desired_goal, axis=-1) < 0.1) - 1.0

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[dict, dict]:
        super().reset(seed=seed)
        return self.begin(*self.np_random.uniform(-0.8, 0.8, (2, 3)).astype(np.float32))

    def step(self, action: np.ndarray) -> tuple[dict, float, bool, bool, dict]:
        self.place = np.clip(self.place + 0.15 * action, -1, 1).astype(np.float32)
        return self.outcome(goal_ends=False)


if __name__ == "__main__":
    for kind, env, steps in (rl.DQN, BitFlip, 30_000), (rl.SAC, Reach, 15_000):
        for seed in map(int, sys.argv[1:] or [100, 101, 102]):
            agent = kind(env, seed=seed, replay="her")
            history = rl.train(agent, env, steps=steps, progress=False, explain=False)
            rates = [evaluation.success_rate for evaluation in history.evaluations.values()]
            print(kind.__name__, env.__name__, seed, rl.evaluate(agent, env, episodes=100, seed=0), rates, flush=True)
