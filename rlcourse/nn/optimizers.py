"""From `optimizer=` and the learning rates to an optimiser for each network."""

import math
from collections.abc import Mapping, Sequence
from typing import SupportsFloat, TypeAlias, cast

import keras
import tensorflow as tf

from rlcourse.errors import RlcourseError
from rlcourse.nn.fast.flat_adam import FlatAdam

Optimizer: TypeAlias = keras.Optimizer | FlatAdam
Schedule: TypeAlias = keras.optimizers.schedules.LearningRateSchedule


def settings_implied_by(optimizer: object, given: Mapping[str, object]) -> dict[str, float | None]:
    """An optimiser that has been made has its own rate and clipping. They take the place of the defaults."""
    if not isinstance(optimizer, keras.Optimizer):
        return {}
    if _inner(optimizer).use_ema and not _inner(optimizer).ema_overwrite_frequency:
        raise RlcourseError(
            "use_ema=True alone changes no weight outside model.fit, so the agent would never use the average. "
            "Give the optimizer ema_overwrite_frequency= too, or leave out use_ema."
        )
    rate = float(keras.optimizers.deserialize(keras.optimizers.serialize(optimizer)).learning_rate)
    if "learning_rate" in given and not math.isclose(cast(SupportsFloat, given["learning_rate"]), rate, rel_tol=1e-5):
        raise RlcourseError(
            f"The optimizer has a learning rate of its own, {rate:.3g}. Leave out learning_rate=, or pass the "
            f"optimizer by name, as in optimizer={type(optimizer).__name__.lower()!r}."
        )
    if given.get("max_grad_norm") is not None and _clips(optimizer):
        raise RlcourseError("The optimizer clips gradients itself. Leave out max_grad_norm=.")
    return {"learning_rate": rate, "critic_learning_rate": rate, "max_grad_norm": None}


def make_optimizer(
    given: object, weights: Sequence[keras.Variable], rate: float | Schedule | None, max_grad_norm: float | None
) -> Optimizer:
    """Return an optimiser that is built for `weights`. A `rate` of None leaves a given optimiser its own."""
    if given is None and isinstance(rate, float):
        return FlatAdam(weights, rate, max_grad_norm)
    if isinstance(given, keras.Optimizer):
        optimizer = given
        if given.built or rate is not None:  # It serves another network, so this one gets a copy.
            optimizer = _copy(given, rate)
    else:
        optimizer = _named(given or "adam")(learning_rate=rate)
    if not _clips(optimizer):
        _inner(optimizer).global_clipnorm = max_grad_norm
    optimizer.build(list(weights))
    return optimizer


def _inner(optimizer: keras.Optimizer) -> keras.Optimizer:
    """A LossScaleOptimizer leaves every option to the optimiser inside it."""
    return getattr(optimizer, "inner_optimizer", optimizer)


def _copy(optimizer: keras.Optimizer, rate: float | Schedule | None) -> keras.Optimizer:
    config = optimizer.get_config()
    if isinstance(optimizer, keras.optimizers.LossScaleOptimizer):
        return type(optimizer)(**config | {"inner_optimizer": _copy(optimizer.inner_optimizer, rate)})
    return type(optimizer).from_config(config if rate is None else config | {"learning_rate": rate})


def _clips(optimizer: keras.Optimizer) -> bool:
    inner = _inner(optimizer)
    return bool(inner.clipnorm or inner.clipvalue or inner.global_clipnorm)


def _named(given: object) -> type[keras.Optimizer]:
    if isinstance(given, type) and issubclass(given, keras.Optimizer):
        return given
    try:
        if isinstance(given, str):
            return type(keras.optimizers.get(given))
    except (ValueError, TypeError):
        pass
    raise RlcourseError(
        f"optimizer must be a Keras optimiser, such as keras.optimizers.RMSprop(1e-3) or 'rmsprop', not {given!r}."
    )


def descend(
    optimizer: Optimizer, tape: tf.GradientTape, loss: tf.Tensor, model: keras.Layer | Sequence[keras.Variable]
) -> None:
    """Take one step down the gradient of `loss`, which `tape` has recorded, for a model or a list of variables."""
    weights = model.trainable_weights if isinstance(model, keras.Layer) else model
    scale = optimizer.scale_loss(tf.ones_like(loss))  # An optimiser that scales the loss divides by this again.
    optimizer.apply_gradients(zip(tape.gradient(loss, weights, scale), weights))
