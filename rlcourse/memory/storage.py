"""Where a memory keeps its items: one array for each key, with a row for each item."""

import copy
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from rlcourse.errors import RlcourseError
from rlcourse.memory.frames import FramePool
from rlcourse.storage.named_arrays import Arrays, prefixed, under

Item = Mapping[str, ArrayLike]
STACKS = ("observation", "next_observation")
MOST_WAITING = 256
_NUMBERS = {bool, int, float, np.bool_, np.int64, np.float32, np.float64}


class Storage:
    """An item is a dict of numbers and arrays, with the same keys and shapes each time.

    New items wait in a list until they are read, since many are put into an array as quickly as one.
    With `shared_frames`, the rows of the two observations hold only the numbers of frames in a pool.
    """

    def __init__(self, rows: int, *, shared_frames: bool = False) -> None:
        self.rows = rows
        self.pool: FramePool | None = None
        self._stacks = STACKS if shared_frames else ()
        self._columns: Arrays = {}
        self._shapes: dict[str, tuple[int, ...]] = {}
        self._waiting: dict[int, list] = {}  # By row: the item's values, in the order of the columns.

    @property
    def columns(self) -> Arrays:
        if self._waiting:
            self._put_away()
        return self._columns

    def write(self, row: int, item: Item, *, replaces: bool = False) -> None:
        """Store a copy of `item`. If it is refused, the item that it `replaces` stays."""
        if not self._shapes:
            self._lay_out(item)
        if item.keys() != self._shapes.keys():
            raise RlcourseError(f"This memory holds items with the keys {list(self._shapes)}, not {list(item)}.")
        values: list = []
        for key, shape in self._shapes.items():
            value = item[key]
            if shape or type(value) not in _NUMBERS:
                value = value.copy() if type(value) is np.ndarray else np.array(value)
                if value.shape != shape:
                    raise RlcourseError(f"This memory's {key!r} has the shape {shape}, and not {value.shape}.")
                if value.dtype.hasobject:
                    value = copy.deepcopy(value)
            values.append(value)
        if self.pool is not None:
            values = [self.pool.keep(v) if key in self._stacks else v for key, v in zip(self._shapes, values)]
            if replaces:
                self.clear(np.array([row]))
        self._waiting[row] = values
        if len(self._waiting) >= MOST_WAITING:
            self._put_away()

    def clear(self, rows: np.ndarray) -> None:
        if self.pool is not None:
            columns = self.columns if self._waiting.keys() & rows.tolist() else self._columns
            for key in columns.keys() & self._stacks:
                self.pool.release(columns[key][rows])

    def read(self, rows: np.ndarray) -> Arrays:
        return {key: self.column(key, rows) for key in self.columns}

    def column(self, key: str, rows: np.ndarray) -> np.ndarray:
        values = self.columns[key].take(rows, axis=0)
        return self.pool.stacks(values) if key in self._stacks and self.pool is not None else values

    def grow(self, rows: int) -> None:
        self.rows, old = rows, self.columns
        self._columns = {key: self._empty(column[0]) for key, column in old.items()}
        for key, column in old.items():
            self._columns[key][: len(column)] = column

    def state(self, rows: int | slice | np.ndarray) -> Arrays:
        """Return these rows, for a checkpoint. `restore` puts them back as rows 0, 1, 2, ..."""
        columns, frames = {key: column[rows] for key, column in self.columns.items()}, {}
        if self.pool is not None:
            keys = [key for key in self._stacks if key in columns]
            used = np.unique([columns[key] for key in keys])
            columns |= {key: np.searchsorted(used, columns[key]) for key in keys}
            frames = {"frames": self.pool.stacks(used)}
        return prefixed("columns", columns) | frames

    def restore(self, state: Arrays) -> None:
        if bool(self._stacks) != ("frames" in state) and under("columns", state):
            raise RlcourseError("The saved memory had another shared_frames. Pass one that is made the same way.")
        self._columns, self._shapes, self._waiting = {}, {}, {}
        self.pool = FramePool(state["frames"].shape[1:], state["frames"].dtype) if "frames" in state else None
        for key, rows in under("columns", state).items():
            self._columns[key], self._shapes[key] = self._empty(np.zeros(rows.shape[1:], rows.dtype)), rows.shape[1:]
            if key in self._stacks and self.pool is not None:
                self._shapes[key] += self.pool.shape
                rows = np.reshape([self.pool.keep(state["frames"][numbers]) for numbers in rows], rows.shape)
            self._columns[key][: len(rows)] = rows

    def _put_away(self) -> None:
        rows = np.fromiter(self._waiting, int, len(self._waiting))
        for key, values in zip(self._shapes, zip(*self._waiting.values())):
            new, column = np.array(values), self._columns[key]
            if new.dtype != column.dtype and not _fits(new, column.dtype):  # A first 0 must not turn 0.5 into 0.
                column = self._columns[key] = column.astype(np.result_type(column, new))
            column[rows] = new
        self._waiting = {}

    def _lay_out(self, item: Item) -> None:
        examples = {key: np.asarray(value) for key, value in item.items()}
        shapes = {key: example.shape for key, example in examples.items()}
        if self._stacks:
            stack = examples.get("observation", np.zeros(()))
            if stack.ndim < 2:
                raise RlcourseError(
                    "shared_frames needs an `observation` that is a stack of frames along its first axis. "
                    "Wrap the env in gymnasium.wrappers.FrameStackObservation, or leave shared_frames out."
                )
            self.pool = FramePool(stack.shape[1:], stack.dtype)
            examples |= {key: np.zeros(len(stack), np.int32) for key in self._stacks if key in examples}
        self._columns, self._shapes = {key: self._empty(example) for key, example in examples.items()}, shapes

    def _empty(self, example: np.ndarray) -> np.ndarray:
        try:
            return np.zeros((self.rows, *example.shape), example.dtype)
        except MemoryError as error:
            raise RlcourseError(
                f"{self.rows:,} items of shape {example.shape} do not fit in memory. "
                "Lower the capacity or, for stacked frames, pass shared_frames=True."
            ) from error


def _fits(values: np.ndarray, dtype: np.dtype) -> bool:
    """Can an array of this type hold these values? Rounding to float32, as a network does, is no loss."""
    if np.can_cast(values.dtype, dtype):
        return True
    if values.dtype.kind not in "biuf" or (values.dtype.kind == "f" and dtype.kind != "f"):
        return False
    with np.errstate(over="ignore"):
        held = values.astype(dtype)
    return bool(np.isfinite(held).all() if values.dtype.kind == "f" and dtype == np.float32 else (held == values).all())
