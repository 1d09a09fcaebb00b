"""From an object's attributes to JSON and arrays. `restoring.py` is the reverse."""

import dataclasses
import functools
import json
import random
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rlcourse.core.saving.kinds import SEQUENCES, is_memory, kind_of
from rlcourse.storage.named_arrays import Arrays

if TYPE_CHECKING:
    import keras

Node = Any  # JSON: a plain value, or a dict with a "kind".
MAX_DEPTH = 32
LARGE = 4_096  # Bytes. Smaller arrays are pooled, since a list may hold 100,000 of them.


class Stored(NamedTuple):
    attributes: dict[str, Node]
    arrays: Arrays

    def equals(self, other: "Stored") -> bool:
        if json.dumps(self.attributes) != json.dumps(other.attributes) or self.arrays.keys() != other.arrays.keys():
            return False
        return all(array.tobytes() == other.arrays[name].tobytes() for name, array in self.arrays.items())


class CannotStore(Exception):
    pass


def store(values: Mapping[str, object], *, weights_only: bool = False) -> tuple[Stored, dict[str, str]]:
    """Return a copy of what can be stored, and a description of each value that cannot, by its name."""
    storer = _Storer(weights_only)
    attributes = storer.attributes(values, "", 0)
    return Stored(attributes, storer.finish()), storer.left_out


def at(owner: object, path: str) -> object:
    """Return the attribute at a path such as "actor.model", or None."""
    return functools.reduce(lambda value, name: getattr(value, name, None), path.split("."), owner)


def weight_paths(values: Mapping[str, object], observation_shape: tuple[int, ...] | None) -> list[str]:
    """Say which attributes greedy acting depends on, as far as that can be told from their kinds.

    They are the Keras models and variables, and any array shaped like an observation, which may scale one.
    An agent with no Keras in it has its weights in arrays, dicts and floats.
    """
    flat = _flattened(values, "", 0)
    in_keras = [path for path, value in flat.items() if _holds_only(value, ("layer", "variable"))]
    if in_keras:
        arrays = {path: value for path, value in flat.items() if isinstance(value, np.ndarray)}
        return in_keras + [path for path, array in arrays.items() if array.shape == observation_shape]
    return [path for path, value in flat.items() if isinstance(value, dict | float) or _holds_only(value, ("array",))]


def _flattened(values: Mapping[str, object], prefix: str, depth: int) -> dict[str, object]:
    flat: dict[str, object] = {}
    for name, value in values.items():
        if kind_of(value) in ("object", "stateful") and not is_memory(value) and depth < 3:
            if not type(value).__module__.startswith("rlcourse."):
                flat |= _flattened(getattr(value, "__dict__", {}), f"{prefix}{name}.", depth + 1)
        else:
            flat[prefix + name] = value
    return flat


def _holds_only(value: object, kinds: tuple[str, ...]) -> bool:
    if isinstance(value, list | tuple | dict):
        items = value.values() if isinstance(value, dict) else value
        return bool(value) and all(_holds_only(item, kinds) for item in items)
    return kind_of(value) in kinds


class _Storer:
    def __init__(self, weights_only: bool) -> None:
        self.left_out: dict[str, str] = {}
        self._weights_only = weights_only
        self._arrays: Arrays = {}
        self._pools: dict[str, list[np.ndarray]] = defaultdict(list)
        self._pool_sizes: dict[str, int] = defaultdict(int)
        # Each thing that can be shared gets a number, so that it is shared again when it is restored.
        self._numbers: dict[int, tuple[int, object]] = {}
        self._variables = 0
        self._optimizers: list[tuple[Node, list[object]]] = []

    def attributes(self, values: Mapping[str, object], prefix: str, depth: int) -> dict[str, Node]:
        nodes = {}
        for name, value in values.items():
            known = len(self._numbers)
            try:
                node = self._node(value, f"{prefix}{name}", depth)
            except CannotStore as error:
                inner, outer = str(error), type(value).__name__
                self.left_out[prefix + name] = f"a {outer}" if inner == outer else f"a {outer} with a {inner} in it"
                while len(self._numbers) > known:
                    self._numbers.popitem()
            else:
                if node != {"kind": "fixed"}:
                    nodes[name] = node
        return nodes

    def finish(self) -> Arrays:
        for node, variables in self._optimizers:
            if all(id(variable) in self._numbers for variable in variables):
                node["built_on"] = [self._numbers[id(variable)][0] for variable in variables]
        return self._arrays | {name: np.concatenate(pool) for name, pool in self._pools.items()}

    def _node(self, value: Any, path: str, depth: int) -> Node:
        kind = kind_of(value)
        if kind == "plain":
            return value
        if kind is None or depth > MAX_DEPTH:
            raise CannotStore(type(value).__name__ if kind is None else f"nesting deeper than {MAX_DEPTH}")
        if kind in ("fixed", "tuple", "frozenset", "bytes", "tensor") or isinstance(value, np.generic):
            return {"kind": kind, **self._contents(kind, value, path, depth + 1)}
        if id(value) in self._numbers:
            self._variables += kind in ("variable", "layer")
            return {"kind": "same", "number": self._numbers[id(value)][0]}
        number = len(self._numbers)
        self._numbers[id(value)] = number, value  # Held, so that its id is not used again.
        node = {"kind": kind, "number": number, **self._contents(kind, value, path, depth + 1)}
        if kind == "optimizer":  # Keras has no public way to ask which variables an optimiser was built for.
            self._optimizers.append((node, list(getattr(value, "_trainable_variables", ()))))
        return node

    def _items(self, items: Iterable[object], path: str, depth: int) -> list[Node]:
        nodes = []
        for item in items:
            variables = self._variables
            nodes.append(self._node(item, path, depth))
            # Only the constructor can make such an object again, and it makes networks but no experience.
            if isinstance(nodes[-1], dict) and nodes[-1]["kind"] == "object" and self._variables == variables:
                raise CannotStore(type(item).__name__)
        return nodes

    def _contents(self, kind: str, value: Any, path: str, depth: int) -> dict[str, Node]:
        if kind in SEQUENCES:
            return {"items": self._items(value, path, depth), "maxlen": getattr(value, "maxlen", None)}
        match kind:
            case "array":
                return {**self._array(value), "scalar": isinstance(value, np.generic)}
            case "bytes":
                return self._array(np.frombuffer(value, np.uint8))
            case "tensor" | "variable":
                self._variables += kind == "variable"
                return self._array(value.numpy())
            case "dict":
                return {"keys": self._items(value, path, depth), "items": self._items(value.values(), path, depth)}
            case "transition":
                fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
                return {"state": self._node(fields, path, depth)}
            case "generator":
                return {"state": self._node(_generator_state(value), path, depth)}
            case "space":
                return {"state": self._node(value.np_random, path, depth)}
            case "env":
                return {"state": self._node(value.action_space, path, depth)}
            case "seed":
                return {"state": self._node(value.state, path, depth)}
            case "stateful":
                return {"state": self._node(value.state(), path, depth)}
            case "object":
                return {"attributes": self.attributes(vars(value), f"{path}.", depth)}
            case "optimizer" | "variables":
                return {"class": type(value).__name__, "items": self._items(value.variables, path, depth)}
            case "layer":
                build = json.loads(json.dumps(value.get_build_config(), default=list))
                node = {"build": build, "items": self._items(value.weights, path, depth)}
                if not self._weights_only:
                    node["generators"] = self._items(random_states(value), path, depth)
                    node["optimizer"] = self._node(getattr(value, "optimizer", None), path, depth)  # From compile().
                return node
        return {}

    def _array(self, value: np.ndarray | np.generic) -> dict[str, Node]:
        array = np.array(value)
        if array.nbytes > LARGE or array.dtype.kind not in "biufc":
            name = str(len(self._arrays))
            self._arrays[name] = array
            return {"array": name}
        name = array.dtype.name
        start = self._pool_sizes[name]
        self._pools[name].append(array.ravel())
        self._pool_sizes[name] += array.size
        return {"array": name, "start": start, "shape": list(array.shape)}


def random_states(layer: "keras.Layer") -> list["keras.Variable"]:
    """Layers such as Dropout keep their random state in variables that are not weights."""
    weights = set(map(id, layer.weights))
    return [variable for variable in layer.variables if id(variable) not in weights and "seed_gen" in variable.path]


def _generator_state(generator: np.random.Generator | np.random.RandomState | random.Random) -> object:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    return generator.getstate() if isinstance(generator, random.Random) else generator.get_state()
