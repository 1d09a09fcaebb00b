"""Checking a model of the user's own, and copying any model."""

import inspect
from collections.abc import Sequence

import keras
import numpy as np

from rlcourse.core.saving.restoring import finalize
from rlcourse.core.spaces.encoding import Encoder
from rlcourse.errors import RlcourseError
from rlcourse.nn.inputs import zero_inputs
from rlcourse.nn.keras_setup import require_float32
from rlcourse.nn.models import Form
from rlcourse.nn.structure import activations, output_layers, symbolic_outputs


def require_fit(model: object, name: str, encoder: Encoder, form: Form) -> keras.Model:
    """Build a user's model if need be, and check that it maps a batch of inputs to the right number of outputs."""
    outputs, applies = form.outputs, form.applies
    batch = zero_inputs(encoder, form.action_size, rows=3)
    shapes = keras.tree.map_structure(lambda zeros: ("batch", *zeros.shape[1:]), batch)
    wanted = f"inputs of shape {shapes} to outputs of shape {('batch', outputs)}"
    if not isinstance(model, keras.Model):
        raise RlcourseError(f"{name} must be a Keras model that maps {wanted}, not a {type(model).__name__}.")
    if isinstance(batch, np.ndarray):
        advice = (
            f"Start it with keras.Input({batch.shape[1:]}). Discrete observations arrive one-hot, "
            "and a critic of actions gets observation and action in one vector."
        )
    else:
        advice = (
            "Give it a keras.Input for each part: a dict by key, or a list for a Tuple. Discrete parts arrive one-hot, "
            "and a critic of actions takes [parts, action]. Or give every model of yours one input, for one vector."
        )
    refusal = RlcourseError(f"{name} must map {wanted}, but it cannot take that input. {advice}")
    if symbolic_outputs(model) and len(model.inputs) != len(keras.tree.flatten(batch)):
        raise refusal
    try:
        result = model(batch, training=False)
    except Exception as error:  # Keras and TensorFlow raise many kinds.
        raise refusal from error
    given = tuple(result.shape) if hasattr(result, "shape") else "several outputs"
    if given != (3, outputs):
        raise RlcourseError(
            f"{name} must map {wanted}, but for a batch of 3 it gave {given}. "
            f"End it with keras.layers.Dense({outputs})."
        )
    require_float32(name, result)
    if applies and any(applies in activations(*head) for head in output_layers(model)):
        raise RlcourseError(f"{name} ends in a {applies}, and the agent applies its own. Remove it.")
    if not model.trainable_weights:
        raise RlcourseError(f"{name} has no trainable weights, so it cannot learn. Give it a Dense layer.")
    return model


def copy_weights(weights: Sequence[np.ndarray], model: keras.Model) -> None:
    model.set_weights(weights)
    finalize(model)


def clone(model: keras.Model, encoder: Encoder, action_size: int = 0) -> keras.Model:
    """Return a model of the same structure, with its own copy of the weights."""
    try:
        try:
            twin = keras.models.clone_model(model, clone_function=_remade, recursive=True)
        except ValueError:  # A subclass.
            twin = _remade(model)
        twin(zero_inputs(encoder, action_size), training=False)
        copy_weights(model.get_weights(), twin)
    except Exception as error:
        raise RlcourseError(
            f"The model cannot be copied, for a target network or an export ({str(error).strip()[:200]}). "
            "Give each class of your own in it a get_config method that returns its constructor's arguments."
        ) from error
    return twin


def _remade(layer: keras.Layer) -> keras.Layer:
    """Make another layer of the same kind, from its constructor's arguments."""
    if type(layer) is keras.layers.Lambda:  # Keras will not rebuild code from a config.
        return keras.layers.Lambda(layer.function, arguments=layer.arguments, name=layer.name)
    config = layer.get_config()
    parameters = inspect.signature(type(layer).__init__).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        config = {name: value for name, value in config.items() if name in parameters}
    return type(layer).from_config(config)
