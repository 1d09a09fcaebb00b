"""Compiling TensorFlow functions, once for each distinct computation.

Tracing a function is quick and compiling it is slow. So every agent traces its own, and the traced graph is
the key to a cache of compiled ones. Two agents of the same shape share an entry, each passing its own
variables. Any edit to a student's function changes the graph, so a stale compilation is never used.
"""

import functools
import hashlib
import itertools
import math
from collections import OrderedDict
from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf
from tensorflow.types.experimental import ConcreteFunction

from rlcourse.errors import warn
from rlcourse.nn.fast import weights
from rlcourse.nn.fast.flat_adam import flatten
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
        self._touched = [
            id(tensor)
            for tensor, inside in self._step.graph.captures
            if any(reader.type not in ("ReadVariableOp", "ResourceGather") for reader in inside.consumers())
        ]
        # The call returns the changed variables too, the floats as one vector. That is far quicker than reading each.
        changed = [variable for variable in self.variables if id(variable.handle) in self._touched]
        self._floats = [variable for variable in changed if variable.dtype == tf.float32]
        self._others = [variable for variable in changed if variable.dtype != tf.float32]
        self.changed = self._floats + self._others
        self._handles = [id(variable.handle) for variable in self.changed]
        shapes = [tuple(variable.shape) for variable in self._floats]
        ends = itertools.pairwise(itertools.accumulate(map(math.prod, shapes), initial=0))
        self._places = [(slice(*pair), shape) for pair, shape in zip(ends, shapes)]
        self.latest = np.zeros(0, np.float32)
        self._values: list[np.ndarray] = []
        self._version = -1
        # XLA needs its variables on the device that it runs on. Colab puts a new model on the GPU.
        self._device = next((variable.device for variable in self.variables if variable.trainable), CPU)
        self._has_choice = len(tf.config.list_logical_devices()) > 1  # Naming the only device just costs time.
        # On a CPU, a plain graph's convolutions are several times quicker than XLA's.
        convolves = any("Conv" in name for name in self.operations)
        self.xla = xla and not (convolves and "CPU" in self._device)
        self._run: Callable[[Tensors], Tensors] = self._first_call

    def __call__(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        with weights.changing_only(self._touched) as known:
            if self._has_choice:
                with tf.device(self._device):
                    results = self._run([tf.constant(array) for array in inputs])
            else:
                results = self._run([tf.constant(array) for array in inputs])
            self.latest = vector = np.asarray(results[0])
            arrays = [np.array(result) for result in results[1:]]
            self._values = [vector[place].reshape(shape) for place, shape in self._places] + arrays[: len(self._others)]
            known.update(zip(self._handles, self._values))
        self._version = weights.version
        return arrays[len(self._others) :]

    def values(self) -> list[np.ndarray]:
        """Return the present values of the `changed` variables."""
        unchanged = self._version == weights.version and weights.is_watching()
        return self._values if unchanged else weights.read(self.changed)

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
        returned = tuple(slots[handle] for handle in self._handles)
        key = (_fingerprint(self._step), returned, repr(self._specs), self._device, self.xla)
        if key not in _cache:
            function = trace(self._whole_call, self._specs, xla=self.xla)
            if not hasattr(function, "_call_flat") or any(id(t) not in slots for t in function.captured_inputs):
                return lambda tensors: function(*tensors)
            _cache[key] = function, [slots[id(tensor)] for tensor in function.captured_inputs]
            if len(_cache) > _CACHE_SIZE:
                _cache.popitem(last=False)
        _cache.move_to_end(key)
        shared, order = _cache[key]
        variables = [captured[slot] for slot in order]
        # TensorFlow has no public way to call a traced function on other variables.
        return lambda tensors: shared._call_flat(tensors, variables)

    def _whole_call(self, *inputs: tf.Tensor) -> Tensors:
        if not self._stacked:
            outputs = self._step(*inputs)
        elif inputs[0].shape[0] == 1:
            outputs = [output[None] for output in self._step(*(rows[0] for rows in inputs))]
        else:
            signature = [tf.TensorSpec.from_tensor(output) for output in self._step.structured_outputs]
            outputs = tf.map_fn(
                lambda row: self._step(*row), list(inputs), fn_output_signature=signature, parallel_iterations=1
            )
        return [flatten(self._floats) if self._floats else tf.zeros(0), *map(tf.identity, self._others), *outputs]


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
