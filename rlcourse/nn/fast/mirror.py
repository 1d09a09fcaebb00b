"""A Keras model's forward pass, as a list of NumPy steps.

An agent acts on one observation at a time. TensorFlow needs hundreds of microseconds to start any call, and
NumPy needs about ten for the whole pass.
"""

import operator
from collections.abc import Callable, Sequence
from types import EllipsisType

import keras
import numpy as np

from rlcourse.nn.fast.numpy_layers import Array, Step, known
from rlcourse.nn.fast.watched import Options
from rlcourse.nn.structure import Call, all_layers, producer, symbolic_outputs


class _Unknown(Exception):
    """The model has something that is not copied exactly."""


class Mirror:
    """Each value in a pass has a slot: first the inputs, and then one for each step's result."""

    def __init__(self, model: keras.Model, inputs: list[keras.KerasTensor], outputs: list[keras.KerasTensor]) -> None:
        self.layers = [layer for layer in all_layers(model) if not isinstance(layer, keras.layers.InputLayer)]
        self._steps: list[Step] = []
        self._sources: list[Callable[[list[object]], object]] = []  # Each picks its step's input from the slots.
        self._weighted: list[tuple[int, Callable[..., Step], keras.Layer, dict[str, int]]] = []
        self._positions = {id(weight): position for position, weight in enumerate(model.weights)}
        self._weights: Sequence[Array | None] = [None] * len(self._positions)
        self._inputs = len(inputs)
        slots = {id(tensor): self._cast(tensor, slot) for slot, tensor in enumerate(inputs)}
        self._outputs = [self._slot(output, slots) for output in outputs]
        self.is_outdated = Options(self.layers).changed  # A layer has been added, or an option of one has been set.

    @classmethod
    def of(cls, model: keras.Model, symbols: object) -> "Mirror | None":
        """Return None for a model with anything that is not copied exactly. `symbols` stand for its inputs."""
        inputs = keras.tree.flatten(symbols)
        try:
            if outputs := symbolic_outputs(model):
                if [len(tensor.shape) for tensor in model.inputs] != [len(tensor.shape) for tensor in inputs]:
                    return None  # Keras adds or drops an axis.
                if len(inputs) > 1 and _paths(symbols) != _paths(model.input):
                    return None  # Keras matches them by name.
                return cls(model, model.inputs, outputs)
            if type(model).__call__ is not keras.Model.__call__:
                return None
            # A subclass shows its structure if it is called on symbols.
            keywords = {"training": False} if "training" in model.call_signature_parameters else {}
            return cls(model, inputs, keras.tree.flatten(model.call(symbols, **keywords)))
        except Exception:  # Ours, or whatever a subclass raises when it does more than call layers.
            return None

    def __call__(self, inputs: Sequence[Array]) -> list[Array]:
        slots: list = list(inputs)
        for step, source in zip(self._steps, self._sources):
            slots.append(step(source(slots)))
        return [slots[slot] for slot in self._outputs]

    def use(self, weights: Sequence[Array]) -> None:
        """Take these values for the model's weights. A frozen layer's are the same arrays as before."""
        changed = list(map(operator.is_not, weights, self._weights))
        for index, make, layer, positions in self._weighted:
            if any(map(changed.__getitem__, positions.values())):
                self._steps[index] = make(layer, **{name: weights[position] for name, position in positions.items()})
        self._weights = weights

    def _add(self, step: Step, *sources: int) -> int:
        self._steps.append(step)
        self._sources.append(operator.itemgetter(*sources))
        return self._inputs + len(self._steps) - 1

    def _cast(self, start: keras.KerasTensor, slot: int) -> int:
        """A model converts what it is given to the type of its Input."""
        if start.dtype == "float32":
            return slot
        if start.dtype not in ("int32", "int64", "uint8"):
            raise _Unknown
        return self._add(lambda x: x.astype(start.dtype).astype(np.float32), slot)

    def _slot(self, value: object, slots: dict[int, int]) -> int:
        """Return the slot of a symbolic tensor or a constant, adding the steps that lead to it."""
        if not isinstance(value, keras.KerasTensor):
            if type(value) not in (int, float) and not _keeps_rows(value):
                raise _Unknown
            return self._add(lambda _: value, 0)  # type: ignore[arg-type,return-value]
        if id(value) not in slots:
            if value.dtype != "float32":
                raise _Unknown
            call, _ = producer(value)
            slots.update(zip(map(id, call.outputs), self._called(call, slots), strict=True))
        return slots[id(value)]

    def _called(self, call: Call, slots: dict[int, int]) -> list[int]:
        operation, keywords = call.operation, dict(call.keywords)
        state = keywords.pop("initial_state", None)
        if any(keras.tree.flatten(keywords)) or keywords.keys() - {"training", "mask"}:
            raise _Unknown
        if outputs := symbolic_outputs(operation):
            pairs = list(zip(operation.inputs, call.inputs, strict=True))
            if any(len(inner.shape) != len(outer.shape) for inner, outer in pairs):
                raise _Unknown
            inside = {id(inner): self._cast(inner, self._slot(outer, slots)) for inner, outer in pairs}
            return [self._slot(output, inside) for output in outputs]

        entry = known(operation)
        first, *others = call.arguments
        if entry is None or (others and isinstance(operation, keras.Layer)):
            raise _Unknown
        if type(operation).__name__ == "GetItem" and not _keeps_rows(others[0]):
            raise _Unknown
        if isinstance(first, list | tuple) and (len(first) == 1 or len({len(part.shape) for part in first}) > 1):
            raise _Unknown  # Keras and NumPy line up different ranks differently.
        arguments = [*keras.tree.flatten(first), *others, *keras.tree.flatten([] if state is None else state)]
        sources = [self._slot(argument, slots) for argument in arguments]
        weights = {weight.name: self._positions[id(weight)] for weight in getattr(operation, "weights", ())}
        if weights:  # Its step is made by `use`.
            self._weighted.append((len(self._steps), entry.make, operation, weights))
        slot = self._add(np.asarray if weights else entry.make(operation), *sources)
        if len(call.outputs) == 1:
            return [slot]
        return [self._add(operator.itemgetter(index), slot) for index in range(len(call.outputs))]


def _paths(nested: object) -> list[tuple[object, ...]]:
    return [path for path, _ in keras.tree.flatten_with_path(nested)]


def _keeps_rows(index: object) -> bool:
    """Is this an index such as [:, 1:], [:, None] or [..., 0]?"""
    if not isinstance(index, tuple) or not all(isinstance(part, int | slice | EllipsisType | None) for part in index):
        return False
    return index[0] in (slice(None), ...)


def treats_rows_apart(model: keras.Model, shape: tuple[int, ...]) -> bool:
    """Is it certain that no row of a batch affects another? Under BatchNormalization, for one, they do."""
    mirror = Mirror.of(model, keras.Input(shape, dtype="float32"))
    return mirror is not None and not any(
        layer.activity_regularizer or (isinstance(layer, keras.layers.BatchNormalization) and layer.trainable)
        for layer in mirror.layers
    )
