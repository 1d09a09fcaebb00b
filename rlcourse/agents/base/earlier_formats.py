"""Reading a built-in agent from a file of format 1 or 2.

Both kept tables, and the best weights, as bare arrays. Format 1 also kept each network's weights as one vector.
"""

import dataclasses
import math
from typing import Any

import numpy as np

from rlcourse.core.saving.contents import fill, value_of
from rlcourse.core.saving.restoring import finalize
from rlcourse.core.saving.storing import random_states
from rlcourse.core.transition import Transition
from rlcourse.errors import RlcourseError, warn
from rlcourse.storage.archive import Json
from rlcourse.storage.named_arrays import Arrays, under, unpack

OldAgent = Any  # Any built-in agent. Which attributes it has depends on the algorithm.
TABLES = ("table", "counts", "logits", "values", "hindsight_logits", "first_rewards")
# What a file means by leaving out a setting that was added after it was written, where that is not today's default.
ABSENT_SETTINGS: Json = {"factored": False, "scale_pixels": False, "split_parts": False}


def saved_settings(kind: type, saved: Json) -> Json:
    names = {field.name for field in dataclasses.fields(kind)}
    return {name: value for name, value in ABSENT_SETTINGS.items() if name in names} | saved["settings"]


def migrate(agent: OldAgent, saved: Json, arrays: Arrays) -> list[str]:
    """Do as `fill` does for the present format."""
    is_checkpoint, skipped = saved["format"] == "rlcourse-checkpoint", []
    if saved["version"] == 1:
        _fill_from_format_1(agent, saved, arrays, is_checkpoint)
    else:
        skipped = _fill_from_format_2(agent, saved, arrays)
    if hasattr(agent, "networks"):
        reports = {"reports": saved["init_reports"]} if "init_reports" in saved else {}
        agent.scaler.restore({**agent.scaler.state(), **reports})
        agent._loaded()
    else:
        _fill_tables(agent, arrays)
    if "best_weights" in arrays:
        latest = agent.snapshot()
        _set_acting_weights(agent, arrays["best_weights"])
        agent._loaded()
        agent.best_weights, agent._latest_weights = agent.snapshot(), latest
    return skipped


def _fill_from_format_2(agent: OldAgent, saved: Json, arrays: Arrays) -> list[str]:
    attributes = dict(saved["attributes"])
    if hasattr(agent, "scaler"):
        agent.scaler.warming_up = attributes.pop("warming_up")
        agent.scaler.awaits_reward = attributes.pop("awaits_reward", False)
        if warmup := attributes.pop("warmup", None):
            agent.scaler.warmup.add(value_of("attributes", {"attributes": {"value": warmup["state"]}}, arrays))
    return fill(agent, saved | {"attributes": attributes}, arrays)


def _fill_from_format_1(agent: OldAgent, saved: Json, arrays: Arrays, is_checkpoint: bool) -> None:
    agent.steps, agent.updates, agent.rng.bit_generator.state = saved["steps"], saved["updates"], saved["rng"]
    if not hasattr(agent, "networks"):
        return
    agent.scaler.warming_up = bool(arrays["warming_up"])
    if hasattr(agent, "replay") and "episodes" in arrays:
        agent.episodes = dict(arrays["episodes"].tolist())
    if getattr(agent, "moments", None) is not None:
        agent.moments.restore(under("moments", arrays))
    if getattr(agent, "table", None) is not None:
        agent.table = arrays["table"].reshape(agent.table.shape)
    if hasattr(agent, "log_temperature"):
        agent.log_temperature.assign(arrays["log_temperature/weights"][0])
    for network in agent.networks.values():
        for name, model in zip(
            [network.name, "target" if network.name == "model" else f"{network.name}_target"], network.both
        ):
            _set_vector(model, arrays[f"{name}/weights"])
            for index, variable in enumerate(random_states(model)):
                variable.assign(arrays.get(f"{name}/generator{index}", variable))

    critics = getattr(agent, "critic_optimizers", [getattr(agent, "critic_optimizer", None)])
    optimizers = {"model": getattr(agent, "optimizer", None), **dict(zip(("critic", "critic2"), critics))}
    optimizers["log_temperature"] = getattr(agent, "temperature_optimizer", None)
    for name, optimizer in optimizers.items():
        if type(optimizer).__name__ == "FlatAdam":  # Else the user has passed another one to `load`.
            for index, variable in enumerate(optimizer.variables[:3]):
                variable.assign(arrays[f"{name}/adam{index}"])
    if is_checkpoint:
        _fill_experience(agent, under("experience", arrays))


def _fill_experience(agent: OldAgent, experience: Arrays) -> None:
    if agent.name == "cross-entropy":
        agent.fresh, agent.kept = unpack("fresh", experience), unpack("kept", experience)
        return
    agent.scaler.warmup.add([Transition(None, 0, next_observation=None, **row) for row in unpack("warmup", experience)])
    if hasattr(agent.memory, "state") and hasattr(agent.memory, "restore"):
        agent.memory.restore(under("memory", experience))
    else:
        warn("The run goes on with an empty memory, since this checkpoint could not hold one of your own.")


def _fill_tables(agent: OldAgent, arrays: Arrays) -> None:
    for name in TABLES:
        if isinstance(table := vars(agent).get(name), np.ndarray):
            table[...] = arrays[name].reshape(table.shape)
    if agent.name == "automaton":
        agent.restore(arrays)
    if agent.name == "hindsight":
        agent._extra_due = arrays["extra_due"].item()
        agent._recent.extend(unpack("experience/recent", arrays))


def _set_acting_weights(agent: OldAgent, weights: np.ndarray) -> None:
    if not getattr(agent, "networks", None):
        name = "logits" if hasattr(agent, "logits") else "table"
        setattr(agent, name, weights.reshape(getattr(agent, name).shape))
        return
    if moments := getattr(agent, "moments", None):  # SAC's ended with the mean and deviation that they need.
        weights, mean, std = np.split(weights, [-2 * moments.mean.size, -moments.mean.size])
        moments.mean = mean.astype(float).reshape(moments.mean.shape)
        moments.squares = (np.square(std, dtype=float).reshape(moments.mean.shape) - 1e-12) * moments.count
    _set_vector(agent.model, weights)


def _set_vector(model: OldAgent, vector: np.ndarray) -> None:
    shapes = [tuple(weight.shape) for weight in model.weights]
    ends = np.cumsum([math.prod(shape) for shape in shapes])
    if vector.shape != (ends[-1],):
        raise RlcourseError(
            f"The model has {ends[-1]:,} weights, but {vector.size:,} were saved. "
            "Use a model with the same layers as the one that was trained."
        )
    model.set_weights([piece.reshape(shape) for piece, shape in zip(np.split(vector, ends[:-1]), shapes)])
    finalize(model)
