"""The forms in which a mask of actions is written. One that fits no form, or two, is refused."""

import math

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rlcourse.core.spaces.batches import parts
from rlcourse.core.spaces.components import Components, sizes_of
from rlcourse.errors import RlcourseError

ByComponent = tuple[np.ndarray, ...]  # Bools for each component. Any combination of the allowed values is legal.
METHOD = "action_masks()"
_BIT_FLAGS = np.array([[True, False], [False, True], [True, True]])  # For Gymnasium's 0, 1 and 2.


def read_mask(components: Components, mask: object, source: str) -> ByComponent | np.ndarray:
    """Return flags for each component, or else a grid with a flag for each combination."""
    space, sizes = components.space, components.sizes
    if isinstance(mask, tuple | dict) and (nested := _nested(space, mask)):
        return tuple(nested)
    flags = as_flags(mask)
    shape = None if flags is None else flags.shape
    is_stacked = len(set(sizes)) == 1 and shape == (len(sizes), sizes[0])
    is_by_component = is_stacked or shape == (components.total,)
    is_joint = shape in ((components.count,), tuple(sizes))
    # sb3-contrib, whose method that is, always puts the components' flags end to end.
    if is_by_component and is_joint and len(sizes) > 1 and (source != METHOD or is_stacked):
        raise RlcourseError(
            f"{source} is ambiguous for {space}: its flags could be for each component's values, or for each "
            f'combination. Give {_gymnasium_form(space)}, or list the combinations in info["legal_actions"].'
        )
    if flags is not None and is_by_component:
        return tuple(flags.ravel()[where] for where in components.slices)
    if flags is not None and is_joint:
        return flags.reshape(sizes)
    if nested := _nested(space, mask):
        return tuple(nested)
    raise unreadable(space, mask, source)


def as_flags(mask: object) -> np.ndarray | None:
    """Return the mask as a new array of bools, or None if it holds anything but 0 and 1."""
    try:
        given = np.asarray(mask)
    except ValueError:  # Its rows differ in length.
        return None
    if given.dtype.kind not in "biuf":
        return None
    flags = given == 1
    return flags if np.count_nonzero(flags) == np.count_nonzero(given) else None


def unreadable(space: gym.Space, mask: object, source: str) -> RlcourseError:
    return RlcourseError(
        f"{source} is not a mask for the actions {space}: it is {repr(mask)[:200]}. Give {_gymnasium_form(space)}. "
        "A wrapper that changes the actions must change the mask too."
    )


def _gymnasium_form(space: gym.Space) -> str:
    if isinstance(space, spaces.Discrete):
        return f"{space.n} flags, 1 for a legal action and 0 for any other"
    if isinstance(space, spaces.MultiBinary):
        return f"an int8 array of shape {space.shape}, with 0 where a bit must be 0, 1 where it must be 1, and else 2"
    if isinstance(space, spaces.MultiDiscrete):
        return f"a tuple with an array of 0s and 1s for each component, of lengths {space.nvec.tolist()}"
    return f"a {type(space).__name__.lower()} with a mask for each of its parts"


def _nested(space: gym.Space, mask: object) -> list[np.ndarray] | None:
    """Read the form that Gymnasium's `space.sample(mask)` takes, or return None."""
    if mask is None:
        return [np.ones(size, bool) for size in sizes_of(space)]
    if isinstance(space, spaces.Discrete):
        return _by_size(np.asarray(space.n), mask)
    if isinstance(space, spaces.MultiDiscrete):
        return _by_size(space.nvec, mask)
    if isinstance(space, spaces.MultiBinary):
        return _bits(space, mask)
    if isinstance(space, spaces.Dict) and isinstance(mask, dict) and mask.keys() == space.spaces.keys():
        return _joined([_nested(part, mask[key]) for key, part in parts(space)])
    if isinstance(space, spaces.Tuple) and isinstance(mask, tuple | list) and len(mask) == len(space):
        return _joined([_nested(part, own) for part, own in zip(space, mask)])
    return None


def _by_size(sizes: np.ndarray, mask: object) -> list[np.ndarray] | None:
    if sizes.ndim == 0:
        flags = as_flags(mask)
        return [flags] if flags is not None and flags.shape == (sizes,) else None
    if not isinstance(mask, tuple | list) or len(mask) != len(sizes):
        return None
    return _joined([_by_size(size, own) for size, own in zip(sizes, mask)])


def _bits(space: spaces.MultiBinary, mask: object) -> list[np.ndarray] | None:
    try:
        given = np.asarray(mask)
    except ValueError:
        return None
    # Bools would more likely mean "may be switched on" than Gymnasium's "must be".
    if given.shape != space.shape or given.dtype.kind not in "iuf" or not np.isin(given, (0, 1, 2)).all():
        return None
    return list(_BIT_FLAGS[given.astype(int).reshape(math.prod(space.shape))])


def _joined(each: list[list[np.ndarray] | None]) -> list[np.ndarray] | None:
    return [flags for own in each for flags in own or ()] if all(each) else None
