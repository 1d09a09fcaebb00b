"""Spaces as JSON, so that a saved agent needs neither its environment nor pickle."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rlcourse.core.spaces.batches import parts
from rlcourse.errors import RlcourseError
from rlcourse.storage.archive import Json


def space_to_json(space: gym.Space) -> Json:
    if isinstance(space, spaces.Discrete):
        return {"type": "Discrete", "n": int(space.n), "start": int(space.start)}
    if isinstance(space, spaces.Box):
        bounds = {"low": _bound(space.low), "high": _bound(space.high)}
        return {"type": "Box", "shape": list(space.shape), "dtype": str(space.dtype), **bounds}
    if isinstance(space, spaces.MultiBinary):
        return {"type": "MultiBinary", "n": np.asarray(space.n).tolist()}
    if isinstance(space, spaces.MultiDiscrete):
        sizes = {"nvec": space.nvec.tolist(), "start": space.start.tolist()}
        return {"type": "MultiDiscrete", "dtype": str(space.dtype), **sizes}
    if isinstance(space, spaces.Tuple | spaces.Dict):
        kind = "Dict" if isinstance(space, spaces.Dict) else "Tuple"
        return {"type": kind, "parts": [[key, space_to_json(part)] for key, part in parts(space)]}
    raise RlcourseError(f"A {type(space).__name__} space cannot be saved. Wrap the env so that it has a Box.")


def space_from_json(data: Json) -> gym.Space:
    match data["type"]:
        case "Discrete":
            return spaces.Discrete(data["n"], start=data["start"])
        case "Box":
            low, high = (np.full(data["shape"], data[key], data["dtype"]) for key in ("low", "high"))
            return spaces.Box(low, high, dtype=data["dtype"])
        case "MultiBinary":
            return spaces.MultiBinary(data["n"])
        case "MultiDiscrete":
            return spaces.MultiDiscrete(data["nvec"], dtype=data["dtype"], start=data["start"])
        case "Tuple":
            return spaces.Tuple([space_from_json(part) for _, part in data["parts"]])
        case "Dict":  # Given pairs, Gymnasium keeps their order, and the order fixes the network's inputs.
            return spaces.Dict([(key, space_from_json(part)) for key, part in data["parts"]])
    raise ValueError(f"unknown space {data['type']!r}")


def _bound(values: np.ndarray) -> float | list:
    """An image's bounds are one number, many times over."""
    return values.flat[0].item() if (values == values.flat[0]).all() else values.tolist()
