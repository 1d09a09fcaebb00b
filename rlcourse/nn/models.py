"""The default Keras models."""

from collections.abc import Sequence
from typing import NamedTuple

import gymnasium as gym
import keras
import numpy as np

from rlcourse.core.spaces.encoding import Encoder
from rlcourse.core.spaces.parts import PartsEncoder
from rlcourse.nn.images import byte_layer, image_layers
from rlcourse.nn.inputs import in_order, symbolic_inputs
from rlcourse.nn.scaling import layers as scaling
from rlcourse.nn.scaling.inputs import VECTOR, branch_name, has_own_layers
from rlcourse.nn.structure import DUELING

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
    action_size, scaled = form.action_size, layout.scaled
    has_pixels = scaled and layout.scale_pixels and any(_is_convolved(part, layout) for part in encoder.leaves())
    activation = "relu" if has_pixels else form.activation  # The sum of so many features would saturate a tanh.
    inputs: keras.KerasTensor = symbolic_inputs(encoder, action_size)
    if isinstance(encoder, PartsEncoder):
        features = _joined_parts(encoder, in_order(inputs), activation, rng, layout)
        for layer in _last_layers(form, activation, rng, layout):
            features = layer(features)
        return keras.Model(inputs, features)

    front, back = _first_layers(encoder, rng, layout)
    if len(encoder.shape) > 1 and (front or not (scaled and action_size)):
        front.append(keras.layers.Flatten())
    back += _last_layers(form, activation, rng, layout)
    if not (front and action_size):
        return keras.Sequential([inputs, *front, *back])
    seen = keras.Sequential([keras.layers.Reshape(encoder.shape), *front])(inputs[:, :-action_size])
    joined = keras.layers.Concatenate()([seen, inputs[:, -action_size:]])
    return keras.Model(inputs, keras.Sequential(back)(joined))


def _is_convolved(encoder: Encoder, layout: Layout) -> bool:
    is_board = layout.scaled and scaling.board_layers(encoder.space)
    return layout.convolve and encoder.image_axes is not None and not is_board


def _first_layers(
    encoder: Encoder, rng: np.random.Generator, layout: Layout
) -> tuple[list[keras.Layer], list[keras.Layer]]:
    """Return the layers that take an array in its own shape, and those that take it once it is flat."""
    scaled = layout.scaled
    if _is_convolved(encoder, layout):
        return image_layers(encoder, rng, scaled=scaled, by_pixel=scaled and layout.scale_pixels), []
    if scaled and (cells := scaling.board_layers(encoder.space)):
        is_large = len(encoder.shape) == 2 and max(encoder.shape) > LARGEST_PLAIN_BOARD
        if is_large and layout.convolve and encoder.image_axes is not None:
            cells.append(keras.layers.Conv2D(16, 3, activation="relu", kernel_initializer=_initializer(rng)))
        return cells, []
    if encoder.dtype == np.uint8 and not scaled:
        return [byte_layer(encoder)], []
    if scaled and not isinstance(encoder.space, gym.spaces.Discrete):
        return [], [scaling.observation_layer()]
    return [], []


def _joined_parts(
    encoder: Encoder, inputs: list[keras.KerasTensor], activation: str, rng: np.random.Generator, layout: Layout
) -> keras.KerasTensor:
    """Give each image or board its own layers, and the other parts theirs, and lay the results end to end.

    Each branch ends in a Dense layer of the same size, so that thousands of pixels do not drown out a few numbers.
    """

    def branch(name: str, layers: list[keras.Layer], given: keras.KerasTensor) -> keras.KerasTensor:
        last = [_dense(units, activation, rng) for units in layout.hidden[:1]]
        return keras.Sequential([keras.Input(given.shape[1:]), *layers, *last], name=name)(given)

    parts, branches, others = encoder.leaves(), [], []
    for index, (part, given) in enumerate(zip(parts, inputs)):
        if has_own_layers(part):
            front, back = _first_layers(part, rng, layout)
            branches.append(branch(branch_name(index), [*front, keras.layers.Flatten(), *back], given))
        else:
            others.append(keras.layers.Flatten()(given))
    if others:
        first = scaling.observation_layer() if layout.scaled else keras.layers.Activation("linear")
        branches.append(branch(VECTOR, [first], _end_to_end(others)))
    return _end_to_end(branches + inputs[len(parts) :])  # A critic's last input is the action.


def _end_to_end(vectors: list[keras.KerasTensor]) -> keras.KerasTensor:
    return keras.layers.Concatenate()(vectors) if len(vectors) > 1 else vectors[0]


def _last_layers(form: Form, activation: str, rng: np.random.Generator, layout: Layout) -> list[keras.Layer]:
    layers = [_dense(units, activation, rng) for units in layout.hidden]
    if form.dueling:
        layers += [_dense(form.outputs + 1, None, rng), dueling_sum(form.outputs)]
    else:
        layers.append(_dense(form.outputs, None, rng))
    if layout.scaled and form.gives_values:
        layers.append(scaling.value_layer())
    return layers


def _dense(units: int, activation: str | None, rng: np.random.Generator) -> keras.Layer:
    return keras.layers.Dense(units, activation, kernel_initializer=_initializer(rng))


def _initializer(rng: np.random.Generator) -> keras.Initializer:
    return keras.initializers.GlorotUniform(seed=int(rng.integers(2**31)))
