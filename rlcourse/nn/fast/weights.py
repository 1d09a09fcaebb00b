"""The values of TensorFlow variables as NumPy arrays, read again only when they may have changed.

Reading one variable takes as long as three forward passes of a small network, so acting cannot read them at every
step. But a variable changes only when TensorFlow runs something, and all that it runs, from one assignment to a whole
`tf.function`, goes through two functions. We wrap those two, and forget what we know whenever they are used.
"""

import functools
from collections.abc import Callable, Iterable

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python import pywrap_tfe

# Each function, and where an operation's name is among its arguments.
_ENTRANCES = {"TFE_Py_FastPathExecute": 1, "TFE_Py_Execute": 2}

Place = tuple[slice, tuple[int, ...]]  # Where a variable lies in a vector, and its shape.
Value = np.ndarray | tuple[np.ndarray, Place] | None

_known: dict[int, Value] = {}  # By the id of a variable's handle. Making a variable empties it.
version = 0  # While this stays the same, no variable has changed.


def read(variables: Iterable[tf.Variable]) -> list[np.ndarray]:
    """Return each variable's present value. The arrays are shared, so do not write to them."""
    values, trusted = [], is_watching()
    for variable in variables:
        value = _known.get(id(variable.handle))
        if isinstance(value, tuple):  # Most of what an update returns is never read, so it is cut out only now.
            vector, (place, shape) = value
            value = _known[id(variable.handle)] = vector[place].reshape(shape)
        elif value is None:
            started = version
            value = np.asarray(tf.raw_ops.ReadVariableOp(resource=variable.handle, dtype=variable.dtype).numpy())
            if trusted and version == started:  # Else another thread has been at work.
                _known[id(variable.handle)] = value
        values.append(value)
    return values


def write(variables: Iterable[tf.Variable], values: Iterable[np.ndarray]) -> None:
    for variable, value in zip(variables, values):
        variable.assign(value)


def mark() -> tuple[dict[int, Value], int]:
    return _known, version


def amend(mark: tuple[dict[int, Value], int], changes: Iterable[tuple[int, Value]]) -> None:
    """Since that `mark` we have made one call, which changed only these variables. So the rest are still known."""
    global _known
    known, started = mark
    if version == started + 1 and is_watching():
        known.update(changes)
        _known = known


@functools.cache
def is_watching() -> bool:
    """Start watching, and test that it works. If it does not, on some later TensorFlow, every read is a real one."""
    for name, position in _ENTRANCES.items():
        if not hasattr(pywrap_tfe, name):
            return False
        setattr(pywrap_tfe, name, _watched(getattr(pywrap_tfe, name), position))
    with tf.init_scope():
        variable, before = tf.Variable(0.0), version
        variable.assign(1.0)
        return version != before


def _watched(execute: Callable[..., object], position: int) -> Callable[..., object]:
    def run(*arguments: object) -> object:
        global _known, version
        operation = arguments[position]
        if operation in ("ReadVariableOp", "Identity"):
            return execute(*arguments)
        try:
            return execute(*arguments)
        finally:
            if operation == "AssignVariableOp" and position == 1:
                _known.pop(id(arguments[3]), None)
            else:
                _known = {}
            version += 1

    return run


class Watch:
    """Tells whether a model's weights are still what they were when this was made."""

    def __init__(self, model: keras.Model) -> None:
        self._variables = [weight.value for weight in model.weights]
        self._values = read(self._variables)
        self._version = version

    def changed(self) -> bool:
        if self._version == version and is_watching():
            return False
        pairs = zip(self._values, read(self._variables))
        if any(old is not new and not np.array_equal(old, new, equal_nan=True) for old, new in pairs):
            return True
        self._version = version
        return False
