"""The agents by name, and their tuned settings. Looking one up imports only that one."""

import tomllib
from importlib import resources

import rlcourse
from rlcourse.agents.base.builtin import BuiltInAgent
from rlcourse.errors import RlcourseError, suggest
from rlcourse.storage.archive import Json

AGENTS = {
    "actor-critic": "ActorCritic",
    "alpha-zero": "AlphaZero",
    "automaton": "Automaton",
    "cross-entropy": "CrossEntropy",
    "ddpg": "DDPG",
    "dqn": "DQN",
    "epsilon-greedy": "EpsilonGreedy",
    "hindsight": "Hindsight",
    "mcts": "MCTS",
    "policy-gradient": "PolicyGradient",
    "ppo": "PPO",
    "q-learning": "QLearning",
    "sac": "SAC",
    "sarsa": "SARSA",
    "td3": "TD3",
    "thompson-sampling": "ThompsonSampling",
    "ucb": "UCB",
    "value-iteration": "ValueIteration",
}


def agent_name(typed: str) -> str:
    """Accept `ActorCritic` and `actor_critic` for `actor-critic`."""
    for name in AGENTS:
        if name.replace("-", "") == typed.lower().replace("-", "").replace("_", ""):
            return name
    raise RlcourseError(f"There is no agent called {typed!r}. {suggest(typed.lower(), AGENTS)}")


def agent_class(name: str) -> type[BuiltInAgent]:
    return getattr(rlcourse, AGENTS[agent_name(name)])


def load_presets(name: str) -> dict[str, Json]:
    """Return the settings that replace an agent's defaults, by env id, in which * matches anything.

    A keyword from the user beats them. A `train` table holds defaults for `rlcourse.train`, and its target applies
    only when no budget is given.
    """
    file = resources.files("rlcourse.agents").joinpath("presets", f"{name}.toml")
    return tomllib.loads(file.read_text(encoding="utf-8")) if file.is_file() else {}
