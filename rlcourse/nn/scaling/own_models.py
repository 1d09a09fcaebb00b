"""`scale_model`: the default networks' treatment of units, for a model of the user's own."""

import keras

from rlcourse.core.environments.making import EnvLike, describe
from rlcourse.core.seeds import resolve_seed
from rlcourse.core.spaces.encoding import Encoder
from rlcourse.errors import RlcourseError, require_fraction, warn
from rlcourse.nn.keras_setup import standard_keras
from rlcourse.nn.scaling import layers
from rlcourse.nn.scaling.initialization import random_steps
from rlcourse.nn.scaling.inputs import observation_statistics


def scale_model(
    model: keras.Model,
    env: EnvLike,
    *,
    values: bool,
    gamma: float = 0.99,
    steps: int = 1_000,
    seed: int | None = None,
) -> keras.Model:
    """Return a model that standardises `env`'s observations and passes them to `model`, whose weights it shares.

    With `values=True`, the outputs are values, and are put on the scale of the returns. Use False for a policy.
    The statistics come from about `steps` random steps. Make any target network from the result.
    """
    if not isinstance(model, keras.Model) or not model.built:
        raise RlcourseError("Expected a Keras model with weights. Start it with keras.Input, or call it once.")
    if len(getattr(model, "inputs", None) or ()) > 1:
        raise RlcourseError("scale_model needs a model with one input. Start each of yours with a scaling layer.")
    encoder = Encoder(describe(env).observation_space)
    shape = tuple(model.input_shape[1:]) if hasattr(model, "input_shape") else encoder.shape
    transitions = random_steps(env, "scaled", steps, resolve_seed(seed))
    with standard_keras(model.weights[0].value.device):
        inputs = keras.Input(shape)
        outputs = model((first := layers.observation_layer())(inputs))
        if values and not isinstance(outputs, keras.KerasTensor):
            raise RlcourseError("values=True needs a model with one output. Scale the policy and the value apart.")
        scaled = keras.Model(inputs, (last := layers.value_layer())(outputs) if values else outputs)
    seen = encoder.many([step.observation for step in transitions])
    layers.set_observation_scaling(first, *observation_statistics(seen, encoder, shape[-1]))
    if values:
        mean, spread = layers.value_statistics(transitions, require_fraction("gamma", gamma))
        if not spread:
            warn(f"Random play earned no reward in {len(transitions):,} steps, so the values are not scaled.")
        layers.set_value_scaling(last, mean, spread or 1.0)
    return scaled
