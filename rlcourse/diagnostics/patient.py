"""An agent under examination: made anew for each probe environment, trained on it, and asked what it learned."""

import dataclasses
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from rlcourse.core.adapters import as_agent
from rlcourse.core.user_code import describe_error
from rlcourse.diagnostics import probe_envs as probes
from rlcourse.training.train import train

GAMMA = 0.5  # Low, so that a missing discount is plain to see and values settle quickly.
DRAWS = 2_000
FORMS: dict[str, dict[str, bool]] = {
    "vector observations": {},
    "Discrete observations": {"discrete": True},
    "continuous actions": {"continuous": True},
}


class CannotTrainError(Exception):
    """The agent raised an error on every form of probe. The text describes the errors that matter."""


class Patient:
    form: dict[str, bool]

    def __init__(self, make: Callable[..., Any], steps: int, seed: int) -> None:
        self.make = make
        self.steps = steps
        self._values: dict[tuple[type, bool], list[float]] = {}
        self.unchanged: dict[type, bool] = {}  # By probe: did training leave all that we can see of it as it was?
        parameters = inspect.signature(make).parameters
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
        self.keywords = {k: v for k, v in {"seed": seed, "gamma": GAMMA}.items() if takes_any or k in parameters}
        settings = getattr(getattr(make, "func", make), "Settings", None)
        if dataclasses.is_dataclass(settings) and not hasattr(settings, "gamma"):  # A bandit has no future.
            self.keywords.pop("gamma", None)
        self.example = agent = self._find_form()
        self.has_values = hasattr(agent, "q_values") or hasattr(agent, "value")
        self.gamma = getattr(getattr(agent, "settings", None), "gamma", getattr(agent, "gamma", None))
        if self.gamma is None and "gamma" in self.keywords and ("gamma" in parameters or self._keeps_gamma()):
            self.gamma = GAMMA

    def values(self, kind: type[probes.Probe], *, trained: bool = True) -> list[float]:
        """Return the value of each of the probe's two states."""
        if (kind, trained) not in self._values:
            env = kind(**self.form)
            agent = self._trained(env, self.steps) if trained else self.make(env, **self.keywords)
            self._values[kind, trained] = _state_values(agent, env)
        return self._values[kind, trained]

    def exploring(self) -> Iterator[float]:
        """Train where one action pays, and yield how often it explores with that one: now, and after more training."""
        agent = self._trained(env := probes.BestAction(1, **self.form), self.steps)
        while True:
            learner = as_agent(agent, env)
            with learner.aside(0):
                actor = learner.make_actor(env, explore=True, training=False)
                share = np.mean([env.meaning(actor.act(env.observe(0), None)) for _ in range(DRAWS)])
            yield float(share)
            self._train(agent, env, 2 * self.steps)

    def actions(self, kind: type[probes.Probe], *arguments: Any) -> list[int]:
        agent = self._trained(env := kind(*arguments, **self.form), self.steps)
        chosen = []
        for env.state in (0, 1):  # Through an actor, since a planner looks at the env itself.
            actor = as_agent(agent, env).make_actor(env, explore=False, training=False)
            chosen.append(env.meaning(actor.act(env.observe(env.state), None)))
        return chosen

    def _find_form(self) -> Any:
        """A table cannot take vectors, nor DDPG a choice of two. If no form suits, blame those that got furthest."""
        failures = []
        for name, self.form in FORMS.items():
            env, agent = probes.MatchingAction(**self.form), None
            try:
                agent = self.make(env, **self.keywords)
                self._train(agent, env, 10)
                return agent
            except Exception as error:
                failures.append(((agent is not None, env.steps), describe_error(error, one_line=True), name))
        furthest = max(progress for progress, _, _ in failures)
        errors = {text: name for progress, text, name in reversed(failures) if progress == furthest}
        described = [f"With {name}: {text}" for text, name in reversed(errors.items())]
        raise CannotTrainError(" ".join(described if len(errors) > 1 else errors))

    def _keeps_gamma(self) -> bool:
        """`**options` swallows any keyword. It took this one if some attribute, by any name, follows it."""
        other = self.make(probes.MatchingAction(**self.form), **{**self.keywords, "gamma": GAMMA / 2})
        return any(
            isinstance(value, float) and value == GAMMA / 2 and getattr(self.example, name, None) == GAMMA
            for name, value in getattr(other, "__dict__", {}).items()
        )

    def _trained(self, env: probes.Probe, steps: int) -> Any:
        agent = self.make(env, **self.keywords)
        before = _learned(agent, env)
        self._train(agent, env, steps)
        is_same = bool(before) and before == _learned(agent, env)
        self.unchanged[type(env)] = is_same and self.unchanged.get(type(env), True)
        return agent

    def _train(self, agent: Any, env: probes.Probe, steps: int) -> None:
        if train(agent, env, steps=steps, eval_every=0, progress=False, explain=False).stopped == "interrupt":
            raise KeyboardInterrupt


def _state_values(agent: Any, env: probes.Probe) -> list[float]:
    value = agent.value if hasattr(agent, "value") else lambda seen: np.max(agent.q_values(seen))
    return [float(np.asarray(value(env.observe(state))).item()) for state in (0, 1)]


def _learned(agent: Any, env: probes.Probe) -> list[bytes]:
    """Return what an update would change: the agent's values, and the weights of its Keras models."""
    found = []
    for name in ("value", "q_values"):
        with suppress(Exception):  # It may have no such method, or be unable to answer before it is trained.
            found += [np.asarray(getattr(agent, name)(env.observe(state))).tobytes() for state in (0, 1)]
    for held in getattr(agent, "__dict__", {}).values():
        if "keras" in sys.modules and isinstance(held, sys.modules["keras"].Model):
            found += [weight.tobytes() for weight in held.get_weights()]
    return found
