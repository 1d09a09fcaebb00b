"""Inside the sandbox: load a student's agent, and answer each observation with an action.

The environment stays outside, so the agent sees no seed, and cannot change a reward.
"""

import json
import sys
import types
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import gymnasium as gym

from rlcourse.core.adapters import as_agent
from rlcourse.core.agent import Agent
from rlcourse.core.loop import Actor
from rlcourse.core.seeds import seed_global_generators
from rlcourse.core.spaces.as_json import space_from_json
from rlcourse.core.transition import Transition
from rlcourse.core.user_code import describe_error
from rlcourse.errors import RlcourseError, RlcourseWarning
from rlcourse.grading.projects.stand_in import StandIn
from rlcourse.grading.projects.wire import from_wire, to_wire
from rlcourse.grading.sandbox import stand_ins
from rlcourse.grading.trials import Reply
from rlcourse.training.loading import load

CHECKED_STEPS = 300


class Guest:
    """A loaded agent, and the episode that it is in."""

    def __init__(self, job: dict[str, Any], variety: int) -> None:
        observations, actions = map(space_from_json, job["spaces"])
        self.env = StandIn(observations, actions, variety)
        self.flags: list[str] = []
        self.actor: Actor | None = None
        with warnings.catch_warnings(record=True, action="always") as caught:
            seed_global_generators(0)
            self.agent = as_agent(self._load(job), self.env)
            self.agent.observation_statistics(self.env)
        self.flags += [str(warning.message) for warning in caught or [] if warning.category is RlcourseWarning]
        self.env.use.allowed = False

    @contextmanager
    def playing(self) -> Iterator[None]:
        seed_global_generators(0)
        with self.agent.aside(0):
            yield

    def answer(self, message: Reply) -> object:
        if self.actor and message["last"]:
            self.actor.observe(Transition(**from_wire(message["last"])))
        else:
            self.actor = self.agent.make_actor(self.actors_env(), explore=False, training=False)
        self.actor.player = from_wire(message["player"])
        return to_wire(self.actor.act(from_wire(message["observation"]), from_wire(message["legal"])))

    def actors_env(self) -> gym.Env:
        return self.env

    def _load(self, job: dict[str, Any]) -> Agent:
        """Run the definitions that the agent's class needs, and none of the notebook's training."""
        if not job["class"]:
            return load("agent.zip", env=self.env)
        stand_ins.for_slices()
        module = sys.modules["__main__"] = types.ModuleType("__main__")
        self._run(job["before_making"], module)
        if not isinstance(kind := vars(module).get(job["class"]), type):
            missing = f"The agent is a {job['class']}, and no code that was handed in could define that class."
            raise RlcourseError(" ".join([missing, *self.flags]))
        try:
            agent = load("agent.zip", agent=kind, env=self.env)
        except RlcourseError as error:  # A statement that failed is the likely cause.
            raise RlcourseError(" ".join([*self.flags, str(error)])) from error
        self._run(job["after_making"], module)
        return agent

    def _run(self, sources: Iterable[str], module: types.ModuleType) -> None:
        for source in sources:
            try:
                exec(compile(source, "the student's code", "exec"), vars(module))
            except (Exception, SystemExit) as error:  # The class may well work without this statement.
                line = source.partition("\n")[0][:80]
                self.flags.append(f"The class may need `{line}`, which failed: {describe_error(error)}.")


def host(job: dict[str, Any], requests: BinaryIO, send: Callable[[object], None]) -> None:
    if "game" in job:
        from rlcourse.grading.tournament.hosting import host_games

        host_games(job, requests, send)
        return
    try:
        guest = Guest(job, variety=50)
        send({"loaded": type(guest.agent).__name__, "warning": " ".join(guest.flags)})
        answered: list[tuple[Reply, object]] = []
        with guest.playing():
            for message in map(json.loads, requests):
                if "confirm" in message:
                    require_same_answers(lambda: Guest(job, variety=3), answered)
                    send({"confirmed": True})
                    continue
                action = guest.answer(message)
                if guest.env.use.played and len(answered) < CHECKED_STEPS:
                    answered.append((message, action))
                send({"action": action})
    except BaseException as error:  # Whatever the student's code raises.
        send({"error": str(error) if isinstance(error, RlcourseError) else describe_error(error)})


def require_same_answers(make_twin: Callable[[], Guest], answered: list[tuple[Reply, object]]) -> None:
    """If the constructor's made-up steps have left no trace, an agent that was given others acts alike."""
    if not answered:
        return
    twin = make_twin()
    with twin.playing():
        if any(twin.answer(message) != action for message, action in answered):
            raise RlcourseError(
                "Its actions depend on steps that its constructor takes in the environment, and what it works out from "
                "them is not in the saved file. Keep that, or the scaled model, in an attribute of the agent."
            )
