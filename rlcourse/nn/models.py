"""The default Keras models, and the checks on a model of the user's own."""

import inspect
import math
from collections.abc import Sequence
from typing import NamedTuple

import gymnasium as gym
import keras
import numpy as np

from rlcourse.core.saving.restoring import finalize
from rlcourse.core.spaces.encoding import Encoder
from rlcourse.errors import RlcourseError
from rlcourse.nn.images import byte_layer, image_layers
from rlcourse.nn.keras_setup import require_float32
from rlcourse.nn.scaling import layers as scaling
from rlcourse.nn.structure import DUELING, activations, output_layers

VALUE_HEAD = "value_head"
LARGEST_PLAIN_BOARD = 10  # A larger one gets a convolution.


def dueling_sum(actions: int) -> keras.Model:
    """Return a model that reads its input as V(s) and then each A(s, a), and gives Q = V + A - mean(A)."""
    inputs = keras.Input((1 + actions,))
    value = inputs[:, :1]
    advantages = inputs[:, 1:]
    return keras.Model(inputs, value + advantages - keras.ops.mean(advantages, axis=1, keepdims=True), name=DUELING)


class Form(NamedTuple):
    """What an agent needs of one of its models."""

    outputs: int
    gives_values: bool = False
    applies: str | None = None  # The activation that the agent puts on the outputs, which the model must leave out.
    activation: str = "relu"  # In the default model's hidden layers.
    dueling: bool = False
    action_size: int = 0  # A critic of continuous actions takes so many numbers after the observation.


class Layout(NamedTuple):
    """What the settings say of a default model."""

    hidden: Sequence[int]
    convolve: bool
    scaled: bool
    scale_pixels: bool


def default_model(encoder: Encoder, form: Form, rng: np.random.Generator, layout: Layout) -> keras.Model:
    """Return convolutions, for an image, and then Dense layers.

    If `scaled`, it has the layers of `scaling/layers.py`: at its start and, if it gives values, at its end.
    The first weights come from `rng`, not from Keras's global seed.
    """

    outputs, action_size, scaled, activation = form.outputs, form.action_size, layout.scaled, form.activation

    def initializer() -> keras.Initializer:
        return keras.initializers.GlorotUniform(seed=int(rng.integers(2**31)))

    def dense(units: int, activation: str | None) -> keras.Layer:
        return keras.layers.Dense(units, activation, kernel_initializer=initializer())

    back = []
    front = scaling.board_layers(encoder.space) if scaled else []
    is_image = layout.convolve and encoder.image_axes is not None
    if front:
        if is_image and max(encoder.shape) > LARGEST_PLAIN_BOARD and len(encoder.shape) == 2:
            front.append(keras.layers.Conv2D(16, 3, activation="relu", kernel_initializer=initializer()))
    elif is_image:
        by_pixel = scaled and layout.scale_pixels
        front += image_layers(encoder, rng, scaled=scaled, by_pixel=by_pixel)
        activation = "relu" if by_pixel else activation  # The sum of so many features would saturate a tanh.
    elif encoder.dtype == np.uint8 and not scaled:
        front.append(byte_layer(encoder))
    elif scaled and not isinstance(encoder.space, gym.spaces.Discrete):
        back.append(scaling.observation_layer())
    if len(encoder.shape) > 1 and (front or not (scaled and action_size)):
        front.append(keras.layers.Flatten())
    back += [dense(units, activation) for units in layout.hidden]
    back += [dense(outputs + 1, None), dueling_sum(outputs)] if form.dueling else [dense(outputs, None)]
    back += [scaling.value_layer()] if scaled and form.gives_values else []

    inputs = keras.Input(input_shape(encoder, action_size))
    if not (front and action_size):
        return keras.Sequential([inputs, *front, *back])
    seen = keras.Sequential([keras.layers.Reshape(encoder.shape), *front])(inputs[:, :-action_size])
    joined = keras.layers.Concatenate()([seen, inputs[:, -action_size:]])
    return keras.Model(inputs, keras.Sequential(back)(joined))


def critic_beside(policy: keras.Model, rng: np.random.Generator, *, scaled: bool) -> tuple[keras.Model, keras.Model]:
    """Return a critic that has a default policy's hidden layers, and a model that gives the outputs of both."""
    inputs = keras.Input(policy.input_shape[1:])
    features = inputs
    for layer in policy.layers[:-1]:
        features = layer(features)
    kernel = keras.initializers.GlorotUniform(seed=int(rng.integers(2**31)))
    values = keras.layers.Dense(1, kernel_initializer=kernel, name=VALUE_HEAD)(features)
    values = scaling.value_layer()(values) if scaled else values
    return keras.Model(inputs, values), keras.Model(inputs, [policy.layers[-1](features), values])


def input_shape(encoder: Encoder, action_size: int) -> tuple[int, ...]:
    return (math.prod(encoder.shape) + action_size,) if action_size else encoder.shape


def require_fit(model: object, name: str, shape: tuple[int, ...], form: Form) -> keras.Model:
    """Build a user's model if need be, and check that it maps a batch of inputs to the right number of outputs."""
    outputs, applies = form.outputs, form.applies
    wanted = f"inputs of shape {('batch', *shape)} to outputs of shape {('batch', outputs)}"
    if not isinstance(model, keras.Model):
        raise RlcourseError(f"{name} must be a Keras model that maps {wanted}, not a {type(model).__name__}.")
    try:
        result = model(np.zeros((3, *shape), np.float32), training=False)
    except Exception as error:  # Keras and TensorFlow raise many kinds.
        raise RlcourseError(
            f"{name} must map {wanted}, but it cannot take that input. Start it with keras.Input({shape}). "
            "Discrete observations arrive one-hot, and a critic of actions gets observation and action in one vector."
        ) from error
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


def clone(model: keras.Model, shape: tuple[int, ...]) -> keras.Model:
    """Return a model of the same structure, with its own copy of the weights."""
    try:
        try:
            twin = keras.models.clone_model(model, clone_function=_remade, recursive=True)
        except ValueError:  # A subclass.
            twin = _remade(model)
        twin(np.zeros((1, *shape), np.float32), training=False)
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
