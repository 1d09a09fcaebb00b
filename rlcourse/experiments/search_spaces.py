"""Which settings `tune` tries for each built-in agent. A list gives choices, and a pair of numbers a range."""

import dataclasses
import inspect
import re
from collections.abc import Callable

from rlcourse.agents.base.builtin import BuiltInAgent

Space = dict[str, list[object] | tuple[float, float]]

_GAMMA: Space = {"gamma": [0.8, 0.9, 0.95, 0.99]}
_TWO_RATES: Space = {**_GAMMA, "learning_rate": (2e-4, 5e-3), "critic_learning_rate": (5e-4, 1e-2)}
_TABLE: Space = {"gamma": [0.9, 0.95, 0.99, 1.0], "step_size": (0.02, 0.8), "epsilon": (0.01, 0.4)}
_DDPG: Space = {**_TWO_RATES, "n_steps": [1, 3], "noise_std": (0.05, 0.6), "tau": (0.003, 0.05)}

SPACES: dict[str, Space] = {
    "dqn": {
        **_GAMMA,
        "learning_rate": (3e-4, 4e-3),
        "n_steps": [1, 3, 5],
        "target_every": [64, 128, 512],
        "epsilon_steps": [3_000, 10_000, 30_000],
    },
    "actor-critic": {**_TWO_RATES, "n_steps": [4, 8, 32], "entropy_weight": (1e-3, 0.1), "batch_size": [32, 64, 128]},
    "ppo": {
        **_TWO_RATES,
        "gae_lambda": [0.5, 0.8, 0.95],
        "entropy_weight": [0.0, 0.01, 0.03],
        "update_every": [256, 1_024, 2_048],
    },
    "cross-entropy": {
        "elite_fraction": (0.05, 0.5),
        "batch_episodes": [10, 20, 50, 100],
        "epsilon": (0.01, 0.3),
        "learning_rate": (3e-4, 1e-2),
    },
    "alpha-zero": {"c": (0.5, 4.0), "td_lambda": [0.5, 0.8, 1.0], "learning_rate": (5e-4, 5e-3)},
    "ddpg": _DDPG,
    "td3": _DDPG,
    "sac": {**_TWO_RATES, "temperature": (0.02, 1.0), "tau": (0.003, 0.05)},
    "q-learning": _TABLE,
    "sarsa": _TABLE,
    "epsilon-greedy": {"epsilon": (0.003, 0.3)},
    "ucb": {"c": (0.1, 4.0)},
}


def typed_range(
    name: str, ends: tuple[float, float], make: Callable[..., object], agent: object
) -> tuple[float, float]:
    """Give a range's ends the type of the setting, however they were written. `agent` is one that `make` made."""
    declared, default = "", None
    for maker in (type(agent), make):
        parameter = inspect.signature(maker).parameters.get(name)
        if parameter:
            declared, default = str(parameter.annotation), parameter.default
    if isinstance(agent, BuiltInAgent):
        for field in dataclasses.fields(agent.settings):
            if field.name == name:
                declared, default = str(field.type), getattr(agent.settings, name)
    types = re.findall(r"\w+", declared)
    low, high = ends
    if "int" in types and "float" not in types:
        return (int(low), int(high)) if low % 1 == high % 1 == 0 else ends
    # Where nothing gives the type, (0, 1) still means fractions: a choice of two is written as a list.
    if "float" in types or isinstance(default, float) or ends == (0, 1):
        return float(low), float(high)
    return ends
