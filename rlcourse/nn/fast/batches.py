"""From the arguments of a compiled update to a few arrays, each with one row for each gradient step."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from rlcourse.core.spaces.parts import unpacked
from rlcourse.errors import RlcourseError

Arguments = tuple[tuple[object, ...], dict[str, object]]  # Positional and keyword, for one gradient step.


class Rows(NamedTuple):
    """`columns` are the arrays in one step's arguments, stacked. `example` shows how the arguments nest."""

    example: Arguments
    columns: list[np.ndarray]

    @property
    def steps(self) -> int:
        return len(self.columns[0])

    def arguments(self, tensors: Sequence[tf.Tensor]) -> Arguments:
        """Return one step's arguments, given a tensor for each column."""
        remaining = iter(tensors)
        return _rebuilt(self.example, remaining.__next__)  # type: ignore[return-value]


def from_call(positional: tuple[object, ...], keywords: dict[str, object]) -> list[Rows]:
    """A first argument that is a list of dicts or tuples is several batches. Any other arguments go with each."""
    first = positional[0] if positional else None
    if not (isinstance(first, list) and all(isinstance(batch, Mapping | tuple) for batch in first)):
        if isinstance(first, list) and np.ndim(first[0]) > 1 and len(positional) == 1:
            raise RlcourseError(
                "A list means several batches, and each must be a dict or a tuple of arrays. "
                "For one batch, pass a tuple or a dict in place of the list."
            )
        return [_stacked([(positional, keywords)])]
    if not first:
        raise RlcourseError("The list of batches is empty. Call the update only when there is a batch to learn from.")
    calls = [((batch, *positional[1:]), keywords) for batch in first]
    try:
        return [_stacked(calls)]
    except ValueError:  # The batches differ in size or in keys, so each gets a call of its own.
        return [_stacked([call]) for call in calls]


def from_stacked(batches: Mapping[str, np.ndarray]) -> Rows:
    return _rows(((dict.fromkeys(batches, 0),), {}), list(batches.values()))


def _rows(example: object, columns: list[np.ndarray]) -> Rows:
    if any(column.dtype.names for column in columns):  # Each part of an observation becomes a column of its own.
        arguments = _rebuilt(example, map(unpacked, columns).__next__)
        example = _rebuilt(arguments, lambda: 0)
        columns = _leaves(example, arguments)  # type: ignore[assignment]
    return Rows(example, [_typed(column) for column in columns])  # type: ignore[arg-type]


def _stacked(calls: list[Arguments]) -> Rows:
    example = _rebuilt(calls[0], lambda: 0)
    first = calls[0][0][0] if calls[0][0] else None
    if isinstance(first, Mapping) and any(call[0][0].keys() != first.keys() for call in calls):  # type: ignore[attr-defined]
        raise ValueError("the batches have different keys")
    columns = [np.array(column) for column in zip(*(_leaves(example, call) for call in calls), strict=True)]
    return _rows(example, columns or [np.zeros(len(calls), np.float32)])


def _leaves(example: object, value: object) -> list[object]:
    """Return the arrays in `value`, in the order of `example`. A list of numbers is one array."""
    if isinstance(example, dict):
        pairs = [(item, value[key]) for key, item in example.items()]  # type: ignore[index]
    elif isinstance(example, tuple):
        pairs = list(zip(example, value, strict=True))  # type: ignore[call-overload]
    else:
        return [] if example is None else [value]
    leaves = []
    for item, given in pairs:
        if item == 0:
            leaves.append(given)
        else:
            leaves += _leaves(item, given)
    return leaves


def _rebuilt(value: object, next_leaf: Callable[[], object]) -> object:
    if isinstance(value, Mapping):
        return {key: _rebuilt(item, next_leaf) for key, item in value.items()}
    if isinstance(value, tuple):
        items = [_rebuilt(item, next_leaf) for item in value]
        return value._make(items) if hasattr(value, "_make") else tuple(items)
    return None if value is None else next_leaf()


def _typed(array: np.ndarray) -> np.ndarray:
    """Floats become float32 and whole numbers int32, as TensorFlow's own are. Bools and bytes stay as they are."""
    kind = array.dtype.kind
    if kind == "f":
        return array.astype(np.float32, copy=False)
    if kind == "b" or array.dtype == np.uint8:
        return array
    if kind in "iu":
        narrow = array.astype(np.int32)
        return narrow if (narrow == array).all() else array
    raise RlcourseError(
        f"A compiled update takes only numbers and arrays of numbers, but it got {array.flat[0]!r:.80}. "
        "Put the fields of your transitions into arrays first, as rl.ReplayMemory does."
    )


def as_one_batch(samples: Mapping[str, np.ndarray], usual: int | None) -> dict[str, np.ndarray]:
    """Shape any number of samples for one step. `share` is each one's weight in a mean, and 0 for padding.

    XLA compiles anew for every shape, so the samples are repeated up to `usual` times 2, 8, 32, ..., unless it is None.
    """
    count = len(next(iter(samples.values())))
    rows = count if usual is None else 2 * usual
    while rows < count:
        rows *= 4
    padded = np.arange(rows) % count
    share = (np.arange(rows) < count) / count
    return {**{key: array[None, padded] for key, array in samples.items()}, "share": share[None]}
