"""The ids of the course's own environments. Importing rlcourse registers them; making one imports its module."""

import gymnasium as gym

ENVS = {
    "Catch-v0": "catch:Catch",
    "CatchStacked-v0": "catch:stacked_catch",
    "Testbed-v0": "bandits:Testbed",
    "BernoulliBandit-v0": "bandits:BernoulliBandit",
    "TicTacToe-v0": "tic_tac_toe:TicTacToe",
    "ConnectFour-v0": "connect_four:ConnectFour",
    "ConnectFour5x6-v0": "connect_four:ConnectFour",
    "RandomWalk-v0": "random_walk:RandomWalk",
    "DeepSea-v0": "deep_sea:DeepSea",
    "Lane-v0": "lane:Lane",
    "Boat-v0": "boat:Boat",
    "Shortcut-v0": "credit:Shortcut",
    "DelayedEffect-v0": "credit:DelayedEffect",
    "AmbiguousBandit-v0": "credit:AmbiguousBandit",
    "RotatingBandit-v0": "non_markov:RotatingBandit",
    "CheatBandit-v0": "non_markov:CheatBandit",
    "MalfunctionBandit-v0": "non_markov:MalfunctionBandit",
}
OPTIONS = {"ConnectFour5x6-v0": {"rows": 5, "columns": 6}}


def register_envs() -> None:
    for name, home in ENVS.items():
        if f"rlcourse/{name}" not in gym.registry:
            gym.register(f"rlcourse/{name}", f"rlcourse.envs.{home}", kwargs=OPTIONS.get(name, {}))
