"""What a report says about how its runs were made: the env, the budget and each agent's settings."""

import functools
import inspect
import re
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field

import gymnasium as gym

from rlcourse.core.environments.making import EnvLike, opened, time_limit
from rlcourse.experiments.sweep_folder import Json
from rlcourse.experiments.variants import Variant

_ON_EVERY_ENV = (gym.wrappers.PassiveEnvChecker, gym.wrappers.OrderEnforcing, gym.wrappers.TimeLimit)
_LIBRARIES = ("rlcourse", "gymnasium", "keras", "tensorflow")


@dataclass
class AgentSetup:
    name: str = ""
    given: dict[str, str] = field(default_factory=dict)  # What the sweep was told.
    others: dict[str, str] = field(default_factory=dict)  # The rest, from its defaults, a preset or its maker.

    def __str__(self) -> str:
        return ", ".join(filter(None, [self.name, as_keywords(self.given)]))


@dataclass
class Setup:
    env: dict[str, str] = field(default_factory=dict)  # As `describe_env` gives it.
    train: Json = field(default_factory=dict)
    agents: dict[str, AgentSetup] = field(default_factory=dict)
    versions: list[str] = field(default_factory=list)

    @property
    def env_text(self) -> str:
        details = as_keywords({key: value for key, value in self.env.items() if key != "name"})
        return self.env.get("name", "") + (f" ({details})" if details else "")

    @property
    def options_text(self) -> str:
        return as_keywords({key: value for key, value in self.train.items() if key != "steps" and value is not None})

    def add_run(self, label: str, described: Json, result: Json) -> None:
        """`described` is from `describe_agent`. A sweep of format 1 has none."""
        if label not in self.agents:
            given = dict(described.get("given", {}))
            others = {key: shown(value) for key, value in result.get("settings", {}).items() if key not in given}
            others.pop("seed", None)
            self.agents[label] = AgentSetup(described.get("name", ""), given, others)
        for name, version in result.get("versions", {}).items():
            if name in _LIBRARIES and f"{name} {version}" not in self.versions:
                self.versions.append(f"{name} {version}")


def describe_env(env: EnvLike) -> dict[str, str]:
    """Return the name, arguments and wrappers of the env that is really made, however it was given."""
    with opened(env) as made:
        base, layer, wrappers = made.unwrapped, made, []
        while isinstance(layer, gym.Wrapper):
            if not isinstance(layer, _ON_EVERY_ENV):
                wrappers.append(type(layer).__name__)
            layer = layer.env
        # An env keeps no record of its arguments unless `gym.make` made it, but most store them under their names.
        stored = {name: vars(base)[name] for name in inspect.signature(type(base)).parameters if name in vars(base)}
        arguments = dict(base.spec.kwargs if base.spec else stored)
        arguments.pop("render_mode", None)
        described = {key: shown(value) for key, value in arguments.items() if key != "name"}
        if time_limit(made):
            described["max_episode_steps"] = str(time_limit(made))
        if wrappers:
            described["wrappers"] = " + ".join(reversed(wrappers))
        return {"name": base.spec.id if base.spec else type(base).__name__, **described}


def describe_agent(variant: Variant) -> Json:
    make, settings = variant.make, variant.settings
    if isinstance(make, functools.partial):
        settings, make = make.keywords | settings, make.func
    name = make if isinstance(make, str) else shown(make)
    return {"name": name, "given": {key: shown(value) for key, value in settings.items()}}


def shown(value: object) -> str:
    """Return a value as it would be typed, or else by its name. Long ones are cut short."""
    name = getattr(value, "__name__", None)
    if name:
        return "a function" if name == "<lambda>" else str(name)
    text = re.sub(r"<(?:[\w<>]+\.)*(\w+) .*?>", r"\1", repr(value))  # <module.Thing object at 0x...>
    return textwrap.shorten(text, 200, placeholder="...")


def as_keywords(values: Mapping[str, object]) -> str:
    return ", ".join(f"{key}={value}" for key, value in values.items())
