"""An agent that is in the sandbox, as one that can play an environment here."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import gymnasium as gym
import numpy as np

from rlcourse.core.adapters import FixedPolicy
from rlcourse.core.environments.making import EnvInfo
from rlcourse.core.loop import Actor
from rlcourse.core.spaces.as_json import space_to_json
from rlcourse.core.spaces.legal import Rules
from rlcourse.core.transition import Action, Legal, Observation, Transition
from rlcourse.errors import RlcourseError
from rlcourse.grading.projects.entries import Entry
from rlcourse.grading.projects.wire import from_wire, to_wire
from rlcourse.grading.sandbox.runner import Runner
from rlcourse.grading.trials import Reply

PRELOAD = ("rlcourse.grading.projects.hosting", "tensorflow", "keras")
FAULTS = {
    "timeout": "It was stopped at the time limit.",
    "memory": "It was stopped for using too much memory, or too many processes.",
    "crash": "Python itself crashed or exited while running it.",
}


class AgentFailed(RlcourseError):
    """The student's agent is at fault, and not the environment or this computer."""


class RemoteAgent(FixedPolicy):
    def __init__(self, env: gym.Env, exchange: Callable[[Reply | None], Reply]) -> None:
        super().__init__(lambda *_: None, env)
        self._exchange = exchange
        loaded = self.ask(None)
        self.kind = str(loaded.get("loaded"))[:80]
        self.warning = str(loaded.get("warning") or "")[:600]

    def ask(self, message: Reply | None) -> Reply:
        reply = self._exchange(message)
        if reply.keys() & {"error", "fault"}:
            raise AgentFailed(str(reply.get("error") or FAULTS.get(reply.get("fault", "")))[:600])
        return reply

    def confirm(self) -> None:
        """Call this after playing. It raises AgentFailed if the actions were not those of the agent that was saved."""
        self.ask({"confirm": True})

    def make_actor(self, env: gym.Env | EnvInfo, *, explore: bool, training: bool, env_index: int = 0) -> Actor:
        return RemoteActor(self, env)


class RemoteActor(Actor):
    """Sends each observation, and the step before it, to the sandbox."""

    def __init__(self, agent: RemoteAgent, env: gym.Env | EnvInfo) -> None:
        super().__init__(agent, env, explore=False, training=False)
        self.ask = agent.ask
        self.last: object = None

    def act(self, observation: Observation, legal: Legal) -> Action:
        message = {"observation": to_wire(observation), "legal": to_wire(legal), "player": int(self.player)}
        reply = self.ask({**message, "last": self.last})
        try:
            return allowed_action(from_wire(reply["action"]), self.env.action_space, legal)
        except (KeyError, TypeError, ValueError, OverflowError, RecursionError):
            raise AgentFailed(f"It chose an action that is not allowed in {self.env.action_space}.") from None

    def observe(self, transition: Transition) -> None:
        names = ("observation", "action", "reward", "next_observation", "terminated", "truncated", "first", "phase")
        self.last = to_wire({name: getattr(transition, name) for name in names})


@contextmanager
def hosted(entry: Entry, env: gym.Env, runner: Runner) -> Iterator[RemoteAgent]:
    """Load an entry's agent in the sandbox, which is told only the spaces of `env`."""
    spaces = [space_to_json(env.observation_space), space_to_json(env.action_space)]
    with runner.conversation({**entry.job(), "spaces": spaces}) as exchange:
        yield RemoteAgent(env, exchange)


def allowed_action(action: Action, space: gym.Space, legal: Legal) -> Action:
    """Clip a continuous action to its bounds. Some environments would reward one that is outside them."""
    if isinstance(space, gym.spaces.Box):
        action = np.clip(np.asarray(action, space.dtype).reshape(space.shape), space.low, space.high)
    if not space.contains(action) or (legal is not None and not Rules(space).allows(legal, action)):
        raise ValueError(action)
    return action
