"""Compiling TensorFlow functions, once for each distinct computation.

Tracing a function is quick and compiling it is slow. So every agent traces its own, and the traced graph is
the key to a cache of compiled ones. Two agents of the same shape share an entry, each passing its own
variables. Any edit to a student's function changes the graph, so a stale compilation is never used.
"""

import contextlib
import functools
import hashlib
import itertools
import math
from collections import OrderedDict
from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context
from tensorflow.types.experimental import ConcreteFunction

from rlcourse.errors import warn
from rlcourse.nn.fast import weights
from rlcourse.nn.fast.flat_adam import flatten, unflatten
from rlcourse.nn.keras_setup import CPU

_CACHE_SIZE = 32
_cache: OrderedDict[tuple[object, ...], tuple[ConcreteFunction, list[int]]] = OrderedDict()

Tensors = list[tf.Tensor]


class Graph:
    """Runs `step`, which takes tensors of those `specs`, returns a list of tensors, and may change variables.

    If `stacked`, it runs on each row of its inputs in turn, all in one call, and its outputs are stacked too.
    """

    def __init__(
        self, step: Callable[..., Tensors], specs: Sequence[tf.TensorSpec], *, xla: bool, stacked: bool = False
    ) -> None:
        self._specs, self._stacked = specs, stacked
        self._step = trace(step, [tf.TensorSpec(spec.shape[1:], spec.dtype) for spec in specs] if stacked else specs)
        self.operations = {operation.type for operation in self._step.graph.get_operations()}
        used = {id(variable.handle): variable for variable in self._step.variables}
        self.variables = [used[id(tensor)] for tensor in self._step.captured_inputs if id(tensor) in used]
        touched = {
            id(tensor)
            for tensor, inside in self._step.graph.captures
            if any(reader.type not in ("ReadVariableOp", "ResourceGather") for reader in inside.consumers())
        }
        # The call returns the changed variables too, which is far quicker than reading each.
        changed = [variable for variable in self.variables if id(variable.handle) in touched]
        self._floats = [variable for variable in changed if variable.dtype == tf.float32]
        self._others = [variable for variable in changed if variable.dtype != tf.float32]
        self.changed = self._floats + self._others
        self._handles = [id(variable.handle) for variable in self.changed]
        self._handles += touched - set(self._handles)
        self._places = _places([variable.shape for variable in self._floats])
        self.latest = np.zeros(0, np.float32)  # The floats, and any outputs that came back with them.
        self._version = -1
        # XLA needs its variables on the device that it runs on. Colab puts a new model on the GPU.
        self._device = next((variable.device for variable in self.variables if variable.trainable), CPU)
        self._has_choice = len(tf.config.list_logical_devices()) > 1  # Naming the only device just costs time.
        # On a CPU, a plain graph's convolutions are several times quicker than XLA's.
        convolves = any("Conv" in name for name in self.operations)
        self.xla = xla and not (convolves and "CPU" in self._device)
        self._run: Callable[[Tensors], Tensors] = self._first_call
        # A lone small step costs little more than passing its tensors, so its floats go in and come out as one.
        outputs = self._step.structured_outputs
        is_lone = self.xla and stacked and specs[0].shape[0] == 1
        self._packs = is_lone and all(output.shape.is_fully_defined() for output in outputs)
        self._together = [i for i, spec in enumerate(specs) if self._packs and spec.dtype in (tf.float32, tf.bool)]
        self._apart = [i for i in range(len(specs)) if i not in self._together]
        if self._packs:
            shapes = [*(variable.shape for variable in self._floats), *((1, *output.shape) for output in outputs)]
            self._output_places = _places(shapes)[len(self._floats) :]

    def __call__(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        arrays = [inputs[i] for i in self._apart]
        if self._together:
            arrays.append(np.concatenate([inputs[i] for i in self._together], axis=None, dtype=np.float32))
        mark = weights.mark()
        with tf.device(self._device) if self._has_choice else contextlib.nullcontext():
            floats, *rest = self._run(list(map(tf.constant, arrays)))
        self.latest = vector = np.asarray(floats)
        self._latest_others = list(map(np.asarray, rest[: len(self._others)]))
        values: list[weights.Value] = [*zip(itertools.repeat(vector), self._places), *self._latest_others]
        weights.amend(mark, itertools.zip_longest(self._handles, values))
        self._version = weights.version
        if self._packs:
            return [vector[place].reshape(shape).copy() for place, shape in self._output_places]
        return list(map(np.array, rest[len(self._others) :]))

    def backup(self) -> Callable[[], list[np.ndarray]]:
        """Return a function that gives the values which the `changed` variables have now."""
        if self._version != weights.version or not weights.is_watching():
            return weights.read(self.changed).copy
        vector, others = self.latest, self._latest_others
        return lambda: [vector[place].reshape(shape) for place, shape in self._places] + others

    def _first_call(self, tensors: Tensors) -> Tensors:
        if self.xla:
            try:
                run = self._shared()
                outputs = run(tensors)
                self._run = run
                return outputs
            except tf.errors.OpError as error:  # XLA fails while compiling, before any variable changes.
                reason = error.message.strip().splitlines()[0][:200]
                if xla_works():
                    warn(f"XLA cannot compile this model or function, so it runs as a plain graph: {reason}")
        self.xla = False
        self._run = self._shared()
        return self._run(tensors)

    def _shared(self) -> Callable[[Tensors], Tensors]:
        captured = self._step.captured_inputs
        slots = {id(tensor): slot for slot, tensor in enumerate(captured)}
        returned = tuple(slots[id(variable.handle)] for variable in self.changed)
        key = (_fingerprint(self._step), returned, repr(self._specs), self._packs, self._device, self.xla)
        if key not in _cache:
            specs = [self._specs[i] for i in self._apart]
            if self._together:
                specs.append(tf.TensorSpec([sum(self._specs[i].shape.num_elements() for i in self._together)]))
            function = trace(self._whole_call, specs, xla=self.xla)
            if not _can_call_by_name() or any(id(tensor) not in slots for tensor in function.captured_inputs):
                return lambda tensors: function(*tensors)
            _cache[key] = function, [slots[id(tensor)] for tensor in function.captured_inputs]
            if len(_cache) > _CACHE_SIZE:
                _cache.popitem(last=False)
        _cache.move_to_end(key)
        shared, order = _cache[key]
        return _by_name(shared, [captured[slot] for slot in order])

    def _whole_call(self, *tensors: tf.Tensor) -> Tensors:
        given = dict(zip(self._apart, tensors))
        if self._together:
            pieces = unflatten(tensors[-1], [self._specs[i].shape for i in self._together])
            given |= {i: tf.cast(piece, self._specs[i].dtype) for i, piece in zip(self._together, pieces)}
        inputs = [given[i] for i in range(len(given))]
        if not self._stacked:
            outputs = self._step(*inputs)
        elif inputs[0].shape[0] == 1:
            outputs = [tf.expand_dims(output, 0) for output in self._step(*(tf.squeeze(rows, 0) for rows in inputs))]
        else:
            signature = [tf.TensorSpec.from_tensor(output) for output in self._step.structured_outputs]
            outputs = tf.map_fn(
                lambda row: self._step(*row), inputs, fn_output_signature=signature, parallel_iterations=1
            )
        floats, apart = (self._floats + outputs, []) if self._packs else (self._floats, outputs)
        return [flatten(floats) if floats else tf.zeros(0), *map(tf.identity, self._others), *apart]


def _places(shapes: Sequence[Sequence[int]]) -> list[weights.Place]:
    ends = itertools.pairwise(itertools.accumulate(map(math.prod, shapes), initial=0))
    return [(slice(*pair), tuple(shape)) for pair, shape in zip(ends, shapes)]


def _by_name(function: ConcreteFunction, captured: Tensors) -> Callable[[Tensors], Tensors]:
    """TensorFlow has no public way to call a traced function on other variables."""
    count = len(function.outputs)
    return lambda tensors: context.context().call_function(function.name, tensors + captured, count)


@functools.cache
def _can_call_by_name() -> bool:
    try:
        return float(_by_name(trace(tf.negative, [tf.TensorSpec(())]), [])([tf.constant(1.0)])[0]) == -1
    except (AttributeError, TypeError, tf.errors.OpError):
        return False


def trace(function: Callable[..., object], specs: Sequence[tf.TensorSpec], *, xla: bool = False) -> ConcreteFunction:
    return tf.function(function, jit_compile=xla or None, autograph=False).get_concrete_function(*specs)


@functools.cache
def xla_works() -> bool:
    """Some builds of TensorFlow, for some platforms, cannot compile for the CPU."""
    try:
        with tf.device(CPU):
            trace(lambda x: x + 1.0, [tf.TensorSpec(())], xla=True)(tf.constant(1.0))
    except tf.errors.OpError:
        return False
    return True


def _fingerprint(function: ConcreteFunction) -> bytes:
    """Hash a graph's operations, constants and wiring, but not their names, which differ between models."""
    graph, digest = function.graph, hashlib.sha256()
    operations = graph.get_operations()
    number = {operation.name: index for index, operation in enumerate(operations)}

    def wires(tensors: Tensors) -> list[tuple[int, int]]:
        return [(number[tensor.op.name], tensor.value_index) for tensor in tensors]

    for operation in operations:
        after = sorted(number[control.name] for control in operation.control_inputs)
        digest.update(repr((operation.type, wires(operation.inputs), after)).encode())
        for name, value in sorted(operation.node_def.attr.items()):
            if name not in ("_class", "_user_specified_name", "_gradient_op_type"):
                digest.update(name.encode() + value.SerializeToString(deterministic=True))
    digest.update(repr((wires(graph.inputs), wires(graph.outputs))).encode())
    return digest.digest()
