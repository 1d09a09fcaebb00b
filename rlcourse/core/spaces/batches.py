"""Members of a space as one batch, and back. A Dict's batch is a dict of arrays, and a Tuple's is a tuple of them."""

from collections.abc import Sequence

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rlcourse.errors import RlcourseError

ARRAYS = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)
Batch = np.ndarray | dict[str, "Batch"] | tuple["Batch", ...]


def stack(space: gym.Space, rows: Sequence) -> Batch:
    try:
        if isinstance(space, ARRAYS):
            return np.array(rows)
        if isinstance(space, spaces.Dict):
            return {key: stack(part, [row[key] for row in rows]) for key, part in space.spaces.items()}
        if isinstance(space, spaces.Tuple):
            return tuple(stack(part, [row[index] for row in rows]) for index, part in enumerate(space.spaces))
    except (ValueError, TypeError, LookupError) as error:
        raise outside(space, rows[0] if len(rows) == 1 else rows) from error
    return np.fromiter(rows, object, len(rows))  # Text or graphs, which have no fixed size.


def unstack(batch: Batch) -> list:
    if isinstance(batch, dict):
        return [dict(zip(batch, row)) for row in zip(*map(unstack, batch.values()))]
    return list(zip(*map(unstack, batch))) if isinstance(batch, tuple) else list(batch)


def parts(space: spaces.Tuple | spaces.Dict) -> list[tuple]:
    return list(space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces))


def outside(space: gym.Space, value: object) -> RlcourseError:
    hint = ""
    if isinstance(value, tuple) and len(value) == 2 and isinstance(value[1], dict):
        hint = " reset() returns a pair: write `observation, info = env.reset()`."
    return RlcourseError(f"{repr(value)[:200]} does not belong to the space {space}.{hint}")
