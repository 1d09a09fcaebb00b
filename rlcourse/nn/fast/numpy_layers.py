"""The Keras layers and operations that we know exactly, again in NumPy."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import keras
import numpy as np
import scipy.special
from keras import layers

from rlcourse.nn.convolution import convolve_arrays

Array = np.ndarray
Step = Callable[..., Array | tuple[Array, ...]]  # Takes one array or, if it joins several, a tuple of them.
_ZERO = np.zeros((), np.float32)


def softmax(logits: Array) -> Array:
    if logits.ndim == 1:  # Once a step, on a few numbers, where Python's max and sum beat NumPy's.
        exponentials = np.exp(logits - max(logits.tolist()))
        return exponentials / sum(exponentials.tolist())
    exponentials = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return exponentials / exponentials.sum(axis=-1, keepdims=True)


_ACTIVATIONS: dict[object, Callable[[Array], Array]] = {
    keras.activations.linear: np.asarray,
    keras.activations.relu: partial(np.maximum, _ZERO),
    keras.activations.tanh: np.tanh,
    keras.activations.sigmoid: scipy.special.expit,
    keras.activations.softmax: softmax,
    keras.activations.softplus: partial(np.logaddexp, _ZERO),
    keras.activations.silu: lambda x: x * scipy.special.expit(x),
    keras.activations.gelu: lambda x: x * scipy.special.ndtr(x),
    keras.activations.elu: lambda x: np.maximum(x, 0) + np.expm1(np.minimum(x, 0)),
    keras.activations.leaky_relu: lambda x: np.maximum(x, 0.2 * x),
}


def _dense(layer: layers.Dense, kernel: Array, bias: Array = _ZERO) -> Step:
    activation, bias = _ACTIVATIONS[layer.activation], bias[None]
    # At this size, `dot` and a bias of the same rank are each twice as quick.
    return lambda x: activation((x.dot(kernel) if x.ndim == 2 else x @ kernel) + bias)


def _convolution(layer: layers.Conv2D, kernel: Array, bias: Array = _ZERO) -> Step:
    return lambda x: _ACTIVATIONS[layer.activation](convolve_arrays(kernel, layer.strides, x) + bias)


def _normalization(layer: layers.Normalization, **_: Array) -> Step:
    mean = np.asarray(layer.mean)  # It uses these copies, and not its weights.
    spread = np.maximum(np.sqrt(np.asarray(layer.variance)), keras.config.epsilon())
    return lambda x: (x - mean) / spread


def _batch_normalization(
    layer: layers.BatchNormalization,
    moving_mean: Array,
    moving_variance: Array,
    gamma: Array = _ZERO + 1,
    beta: Array | None = None,
) -> Step:
    mean, factor = moving_mean[None], gamma / np.sqrt(moving_variance[None] + np.float32(layer.epsilon))
    if beta is None:
        return lambda x: (x - mean) * factor
    shift = beta - mean * factor
    return lambda x: x * factor + shift


def _layer_normalization(layer: layers.LayerNormalization, gamma: Array = _ZERO + 1, beta: Array = _ZERO) -> Step:
    def normalize(x: Array) -> Array:
        centred = x - _mean(x, -1, True)
        return centred / np.sqrt(_mean(centred * centred, -1, True) + layer.epsilon) * gamma + beta

    return normalize


def _mean(x: Array, axis: int, keepdims: bool) -> Array:
    total = x.sum(axis, keepdims=keepdims)
    return total / (x.size // total.size)  # Quicker than np.mean.


def _gru(layer: layers.GRU, kernel: Array, recurrent_kernel: Array, bias: Array) -> Step:
    gates = 2 * layer.units

    def run(given: Array | tuple[Array, Array]) -> Array | tuple[Array, Array]:
        sequences, state = given if isinstance(given, tuple) else (given, np.zeros((len(given), layer.units), "f"))
        states = []
        for x in sequences.swapaxes(0, 1):
            new, old = x.dot(kernel) + bias[0], state.dot(recurrent_kernel) + bias[1]
            opened = scipy.special.expit(new[:, :gates] + old[:, :gates])
            update, reset = opened[:, : layer.units], opened[:, layer.units :]
            state = update * state + (1 - update) * np.tanh(new[:, gates:] + reset * old[:, gates:])
            states.append(state)
        output = np.stack(states, axis=1) if layer.return_sequences else state.copy()
        return (output, state) if layer.return_state else output

    return run


class Known(NamedTuple):
    """`make` takes the layer, and its weights by name. Any option that is not named here must be None or False."""

    make: Callable[..., Step]
    free: str = ""  # The options that may have any value.
    weights: str = ""
    fixed: tuple[tuple[str, object], ...] = ()


def _plain(function: Callable[..., Array], free: str = "", **fixed: object) -> Known:
    """For a layer with no weights. `function` takes the layer and its input."""
    return Known(lambda layer: partial(function, layer), free, "", tuple(fixed.items()))


_LAYERS: dict[type, Known] = {
    layers.Dense: Known(_dense, "units activation use_bias", "kernel bias"),
    layers.Conv2D: Known(
        _convolution,
        "filters kernel_size strides activation use_bias",
        "kernel bias",
        (("data_format", "channels_last"), ("padding", "valid"), ("dilation_rate", (1, 1)), ("groups", 1)),
    ),
    layers.GRU: Known(
        _gru,
        "units return_sequences return_state unroll zero_output_for_mask dropout recurrent_dropout seed",
        "kernel recurrent_kernel bias",
        (("activation", "tanh"), ("recurrent_activation", "sigmoid"), ("use_bias", True), ("reset_after", True)),
    ),
    layers.Embedding: Known(
        lambda _, embeddings: lambda x: embeddings.take(x.astype(np.intp), axis=0), "input_dim output_dim", "embeddings"
    ),
    layers.Normalization: Known(_normalization, "axis mean variance", "mean variance count"),
    layers.BatchNormalization: Known(
        _batch_normalization,
        "momentum epsilon center scale renorm_momentum",
        "gamma beta moving_mean moving_variance",
        (("axis", -1),),
    ),
    layers.LayerNormalization: Known(_layer_normalization, "axis epsilon center scale", "gamma beta"),
    layers.Rescaling: _plain(lambda layer, x: x * np.float32(layer.scale) + np.float32(layer.offset), "scale offset"),
    layers.Activation: Known(lambda layer: _ACTIVATIONS[layer.activation], "activation"),
    layers.ReLU: _plain(lambda _, x: np.maximum(x, _ZERO), negative_slope=0, threshold=0),
    layers.LeakyReLU: _plain(
        lambda layer, x: np.where(x > 0, x, np.float32(layer.negative_slope) * x), "negative_slope"
    ),
    layers.Dropout: _plain(lambda _, x: x, "rate seed noise_shape"),
    layers.Flatten: _plain(lambda _, x: x.reshape(len(x), -1), data_format="channels_last"),
    layers.Reshape: _plain(lambda layer, x: x.reshape(len(x), *layer.target_shape), "target_shape"),
    layers.Permute: _plain(lambda layer, x: x.transpose(0, *layer.dims), "dims"),
    layers.Concatenate: _plain(lambda layer, xs: np.concatenate(xs, layer.axis), "axis"),
    layers.Add: _plain(lambda _, xs: sum(xs[1:], xs[0])),
}
# What `a + b`, `x[:, 1:]` and keras.ops.mean make of symbolic tensors. These classes have only private names.
_OPERATIONS: dict[str, Known] = {
    "Add": _plain(lambda _, pair: pair[0] + pair[1]),
    "Subtract": _plain(lambda _, pair: pair[0] - pair[1]),
    "Multiply": _plain(lambda _, pair: pair[0] * pair[1]),
    "GetItem": _plain(lambda _, pair: pair[0][pair[1]]),
    "Mean": _plain(lambda mean, x: _mean(x, 1, mean.keepdims), "keepdims", axis=1),
    "Concatenate": _LAYERS[layers.Concatenate],
}
_ONLY_FOR_TRAINING = ("_initializer", "_regularizer", "_constraint", "trainable")


def known(operation: keras.Operation) -> Known | None:
    """Return None unless the class, every option and every weight is one that is copied here."""
    kind = type(operation)  # Not isinstance: a subclass may do something else.
    entry = _OPERATIONS.get(kind.__name__) if kind.__module__ == "keras.src.ops.numpy" else _LAYERS.get(kind)
    if entry is None or "call" in vars(operation):
        return None
    if isinstance(operation, keras.Layer):
        weights_are_known = {weight.name for weight in operation.weights} <= set(entry.weights.split())
        if not weights_are_known or operation.dtype_policy.name != "float32":
            return None
    if kind is layers.LayerNormalization:
        last = len(operation.get_build_config()["input_shape"]) - 1
        if operation.axis not in (-1, [-1], [last]):
            return None
    if getattr(operation, "activation", keras.activations.linear) not in _ACTIVATIONS:
        return None
    fixed = dict(entry.fixed)
    for option, value in operation.get_config().items():
        if option in ("name", "dtype", *entry.free.split()) or option.endswith(_ONLY_FOR_TRAINING):
            continue
        is_off = value is None or value is False
        if not (value == fixed[option] if option in fixed else is_off):
            return None
    return entry
