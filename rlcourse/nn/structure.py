"""Reading the structure of a Keras model. Keras has no public way to, so its private one is used only here."""

from collections.abc import Sequence
from typing import NamedTuple

import keras

DUELING = "rlcourse_dueling"  # The name of the small model that turns V and the advantages into Q.
_BOOKKEEPING = {"name", "build", "built", "autocast", "supports_jit", "call_signature_parameters"}


class Call(NamedTuple):
    """The call that made a symbolic tensor."""

    operation: keras.Operation
    inputs: list[keras.KerasTensor]
    outputs: list[keras.KerasTensor]
    arguments: Sequence[object]
    keywords: dict[str, object]


def producer(tensor: keras.KerasTensor) -> tuple[Call, int]:
    """Return the call that made a symbolic tensor, and which of its outputs this is."""
    operation, number, index = tensor._keras_history
    node = operation._inbound_nodes[number]
    return Call(operation, node.input_tensors, node.outputs, node.arguments.args, node.arguments.kwargs), index


def symbolic_outputs(model: keras.Operation) -> list[keras.KerasTensor]:
    """Return the model's outputs, or nothing if it is a subclass that keeps its structure in code."""
    if isinstance(model, keras.Model) and type(model).__module__.startswith("keras.") and "call" not in vars(model):
        return list(getattr(model, "outputs", None) or [])
    return []


def options(owner: object) -> list[str]:
    """Name the attributes that decide what a Keras layer, optimiser, loss or the like computes."""
    private = ["_dtype_policy", "_trainable", "_functional", "_learning_rate", "_fn_kwargs", "call"]
    public = [] if isinstance(owner, keras.Model) else [name for name in vars(owner) if not name.startswith("_")]
    names = [*public, *(name for name in private if hasattr(owner, name)), "__class__"]
    return [name for name in names if not name.endswith("_initializer") and name not in _BOOKKEEPING]


def all_layers(model: keras.Layer) -> list[keras.Layer]:
    """Return the model and every layer inside it, however deep."""
    return model._flatten_layers()


def output_layers(model: keras.Model) -> list[tuple[keras.Layer, list[keras.Operation]]]:
    """Return the last layer with a kernel on each path to an output, each with the operations after it."""
    outputs = symbolic_outputs(model)
    if not outputs:  # All that is left to go by is the order in which the layers were made.
        last = [layer for layer in model.layers if layer.weights][-1:]
        if last and isinstance(last[0], keras.Model):
            return output_layers(last[0])
        return [(layer, []) for layer in last if hasattr(layer, "kernel")]
    found = [head for tensor in outputs for head in _upstream(tensor, [])]
    return list({id(layer): (layer, after) for layer, after in found}.values())


def activations(layer: keras.Operation, after: list[keras.Operation]) -> list[str]:
    """Name what changes the size of the layer's output. Reshaping and a duelling sum do not."""
    harmless = {"linear", "add", "subtract", "mean", "concatenate", "dropout", "identity"}
    harmless |= {"flatten", "reshape", "squeeze", "expanddims", "getitem"}
    functions = [getattr(step, "activation", type(step)) for step in [layer, *after]]
    names = [getattr(function, "__name__", type(function).__name__).lower() for function in functions]
    return ["exponential" if name == "exp" else name for name in names if name not in harmless]


def _upstream(
    tensor: keras.KerasTensor, after: list[keras.Operation]
) -> list[tuple[keras.Layer, list[keras.Operation]]]:
    (operation, inputs, *_), index = producer(tensor)
    if operation.name == DUELING:
        pass
    elif isinstance(operation, keras.Model):
        if not operation.weights:  # Only activations, say.
            after = _inside(operation) + after
        elif outputs := symbolic_outputs(operation):
            return _upstream(outputs[index], after)
        else:
            return [(layer, inner + after) for layer, inner in output_layers(operation)]
    elif hasattr(operation, "kernel"):
        return [(operation, after)]
    else:
        after = [operation, *after]
    return [head for source in inputs for head in _upstream(source, after)]


def _inside(operation: keras.Operation) -> list[keras.Operation]:
    """Return the operations in a model that has no weights, nested models opened up."""
    if not symbolic_outputs(operation) or operation.name == DUELING:
        return [] if isinstance(operation, keras.layers.InputLayer) else [operation]
    parts = operation.layers if isinstance(operation, keras.Sequential) else operation.operations
    return [inner for part in parts for inner in _inside(part)]
