"""Putting stored attributes back on a newly made object.

Data are rebuilt from the file. A model, an optimiser or an object of the user's class is code as well as data, so it
must be there already, made by the constructor, and it is filled in where it is.
"""

import math
import random
import sys
from collections import deque
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from rlcourse.core.saving.kinds import SEQUENCES, kind_of
from rlcourse.core.saving.storing import Node, Stored, at, random_states
from rlcourse.core.transition import Transition
from rlcourse.errors import RlcourseError

if TYPE_CHECKING:
    import keras

_NEEDED = {"layer": "model", "variable": "variable", "variables": "variables"}  # The agent cannot act without these.


def restore(owner: object, stored: Stored) -> list[str]:
    """Return the names of the lesser things, such as an optimiser, that no longer fit and were left as they are."""
    restorer = _Restorer(stored)
    restorer.attributes(owner, stored.attributes, "")
    restorer.finish()
    return restorer.skipped


class _Restorer:
    def __init__(self, stored: Stored) -> None:
        self.skipped: list[str] = []
        self._arrays = stored.arrays
        self._numbered: dict[int, object] = {}
        self._assigned: set[int] = set()
        self._viewed: set[int] = set()  # Arrays of which another attribute is a slice.
        self._optimizers: list[tuple[Node, keras.Optimizer, str]] = []

    def attributes(self, owner: object, nodes: Mapping[str, Node], prefix: str) -> None:
        for path, node in nodes.items():
            parent, _, name = path.rpartition(".")
            home = vars(at(owner, parent) if parent else owner)
            self._viewed |= {id(v.base) for v in home.values() if isinstance(v, np.ndarray) and v.base is not None}
            home[name] = self._value(node, home.get(name), prefix + path)

    def finish(self) -> None:
        """An optimiser makes its variables in its first step, so a new one must first be built for its models."""
        for node, optimizer, path in self._optimizers:
            if node.get("built_on") and not getattr(optimizer, "built", True):
                optimizer.build([self._numbered[number] for number in node["built_on"]])
            if node["class"] == type(optimizer).__name__ and len(node["items"]) == len(optimizer.variables):
                self._fill(node["items"], optimizer.variables, path)
            else:
                self.skipped.append(path)

    def _value(self, node: Node, present: Any, path: str) -> Any:
        if not isinstance(node, dict):
            return node
        kind = node["kind"]
        if kind == "fixed":
            self.skipped += [path] if present is None else []
            return present
        if kind == "same":
            first = self._numbered.get(node["number"], present)
            if kind_of(first) in ("variable", "layer") and present is not None and present is not first:
                raise _misfit(path, "shared weights with another model, and now it does not")
            return first
        if kind in SEQUENCES or kind == "dict":
            value = self._container(node, present, path)
        elif kind in ("array", "bytes", "tensor", "transition", "generator"):
            value = self._data(node, present, path)
        elif kind_of(present) == kind:
            value = self._numbered[node["number"]] = present
            self._fill_in(node, present, path)
        elif kind in _NEEDED or '"variable"' in repr(node).replace("'", '"'):
            raise _misfit(path, f"held a {_NEEDED.get(kind, 'model')}, and a new agent has none there")
        else:
            self.skipped += [] if kind in ("env", "space") else [path]
            value = present
        if "number" in node:
            self._numbered[node["number"]] = value
        return value

    def _container(self, node: Node, present: Any, path: str) -> Any:
        kind = node["kind"]
        if kind == "dict":
            # The present one may be a defaultdict, which knows how to make its items.
            old = dict(present) if isinstance(present, dict) else {}
            make = getattr(present, "default_factory", None) or (lambda: None)
            value = present if isinstance(present, dict) else {}
            keys = [self._value(key, None, path) for key in node["keys"]]
            value.clear()
            for key, item in zip(keys, node["items"]):
                is_dict = isinstance(item, dict) and item["kind"] == "dict"
                value[key] = self._value(item, make() if key not in old and is_dict else old.get(key), path)
            return value
        before = list(present) if isinstance(present, list | tuple | deque) else []
        before += [None] * (len(node["items"]) - len(before))
        items = [self._value(item, old, path) for item, old in zip(node["items"], before)]
        if kind == "deque":
            return deque(items, node["maxlen"])
        if kind == "list" and type(present) is list:
            present[:] = items
            return present
        return SEQUENCES[kind](items)

    def _data(self, node: Node, present: Any, path: str) -> Any:
        match node["kind"]:
            case "array":
                array = self._array(node)
                is_like = isinstance(present, np.ndarray) and (present.shape, present.dtype) == (
                    array.shape,
                    array.dtype,
                )
                if is_like and present.flags.writeable and {id(present), id(present.base)} & self._viewed:
                    present[...] = array  # So that the slices stay slices.
                    return present
                return array[()] if node["scalar"] else array
            case "bytes":
                return self._array(node).tobytes()
            case "tensor":
                tf = sys.modules.get("tensorflow")
                return self._array(node) if tf is None else tf.constant(self._array(node))
            case "transition":
                return Transition(**self._value(node["state"], None, path))
        return _generator(self._value(node["state"], None, path), present)

    def _fill_in(self, node: Node, present: Any, path: str) -> None:
        match node["kind"]:
            case "variable":
                array = self._array(node)
                if array.shape != tuple(present.shape):
                    raise _misfit(path, f"had weights of shape {array.shape}, and now has {tuple(present.shape)}")
                if id(present) in self._assigned:
                    raise _misfit(path, "had weights of its own, and now shares them with another model")
                self._assigned.add(id(present))
                present.assign(array)
            case "layer":
                self._fill_layer(node, present, path)
            case "variables":
                self._fill(node["items"], present.variables, path)
            case "optimizer":
                self._optimizers.append((node, present, path))
            case "seed":
                self._value(node["state"], present.state, path)
            case "space":
                self._value(node["state"], present.np_random, path)
            case "env":
                self._value(node["state"], present.action_space, path)
            case "stateful":
                present.restore(self._value(node["state"], None, path))
            case "object":
                self.attributes(present, node["attributes"], f"{path}.")

    def _fill_layer(self, node: Node, layer: "keras.Layer", path: str) -> None:
        if node["build"] and len(layer.weights) < len(node["items"]):  # It is built by its first call.
            layer.build_from_config(node["build"])
        if node["items"] or node["build"]:  # Else it was saved before it was built.
            self._fill(node["items"], layer.weights, path)
        if len(node.get("generators", ())) == len(states := random_states(layer)):
            self._fill(node.get("generators", ()), states, path)
        if node.get("optimizer"):
            self._value(node["optimizer"], getattr(layer, "optimizer", None), f"{path}.optimizer")
        finalize(layer)

    def _fill(self, nodes: list[Node], variables: list["keras.Variable"], path: str) -> None:
        if len(nodes) != len(variables):
            raise _misfit(path, f"had {len(nodes)} arrays of weights, and now has {len(variables)}")
        for node, variable in zip(nodes, variables):
            self._value(node, variable, path)

    def _array(self, node: Node) -> np.ndarray:
        array = self._arrays[node["array"]]
        if "start" in node:
            array = array[node["start"] : node["start"] + math.prod(node["shape"])].reshape(node["shape"])
        return array.copy()


def finalize(model: "keras.Layer") -> None:
    """A Normalization layer works from copies of its weights, which assigning to the weights does not update."""
    for layer in model._flatten_layers():
        if hasattr(layer, "finalize_state"):
            layer.finalize_state()


def _generator(state: Any, present: object) -> object:
    if isinstance(state, dict):
        if not isinstance(present, np.random.Generator):
            present = np.random.default_rng()
        present.bit_generator.state = state
    elif isinstance(state[0], str):
        present = present if isinstance(present, np.random.RandomState) else np.random.RandomState()
        present.set_state(state)
    else:
        present = present if isinstance(present, random.Random) else random.Random()
        present.setstate(state)
    return present


def _misfit(path: str, cause: str) -> RlcourseError:
    return RlcourseError(
        f"The saved agent does not fit: its {path} {cause}. Use the class and the models that it was trained with, "
        "and make every model in __init__, starting from keras.Input."
    )
