"""Does self-play, with default settings, find the winning moves of Nim and become unbeatable at tic-tac-toe?

python benchmarks/self_play.py nim QLearning SARSA --steps 8000
python benchmarks/self_play.py tic-tac-toe QLearning --steps 200000
"""

import argparse
import time

import gymnasium as gym
import numpy as np

import rlcourse as rl
from rlcourse.envs import tic_tac_toe as rules


class Nim(gym.Env):
    """Take one stone or two, of seven. The last stone wins, so a winning move leaves a multiple of three."""

    observation_space, action_space = gym.spaces.Discrete(8), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left, self.player = 7, 0
        return self.left, {"player": self.player}

    def step(self, action):
        self.left, self.player = max(0, self.left - 1 - int(action)), 1 - self.player
        return self.left, float(self.left == 0), self.left == 0, False, {"player": self.player}


def wrong_moves(agent):
    return sum((left - 1 - agent.act(left)) % 3 != 0 for left in (2, 4, 5, 7))


def chance_of_losing(agent, seat, board="." * 9):
    """Exactly, against minimax that chooses at random among its best moves."""
    if not rules.legal_moves(board):
        return float(bool(rules.winning_line(board)) and rules.turn(board) == seat)
    if rules.turn(board) == seat:
        observation = np.array([("." + rules.MARKS[seat] + rules.MARKS[1 - seat]).index(mark) for mark in board])
        moves = [agent.act(observation, legal=np.array(rules.legal_moves(board)))]
    else:
        moves = rules.perfect_moves(board)
    return np.mean([chance_of_losing(agent, seat, rules.after(board, move)) for move in moves])


GAMES = {
    "nim": (Nim, wrong_moves),
    "tic-tac-toe": (
        lambda: gym.make("rlcourse/TicTacToe-v0", opponent=None),
        lambda agent: (chance_of_losing(agent, 0) + chance_of_losing(agent, 1)) / 2,
    ),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", choices=GAMES)
    parser.add_argument("agents", nargs="+")
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(100, 110))
    arguments = parser.parse_args()
    env, faults_of = GAMES[arguments.game]
    for name in arguments.agents:
        started, faults = time.process_time(), []
        for seed in arguments.seeds:
            agent = getattr(rl, name)(env, seed=seed)
            rl.train(agent, env, steps=arguments.steps, progress=False, explain=False)
            faults.append(round(float(faults_of(agent)), 4))
        seconds = (time.process_time() - started) / len(faults)
        print(f"{name}: faultless on {faults.count(0)} of {len(faults)} seeds, {seconds:.1f} s each. {faults}")
