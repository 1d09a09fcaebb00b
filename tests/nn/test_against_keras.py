"""Generated models, optimisers and edits. Whatever they are, the fast path must give what eager Keras gives."""

import random
import types
import warnings

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers, optimizers

import rlcourse as rl
from rlcourse.nn.fast import graphs, watched, weights
from rlcourse.nn.models import dueling_sum
from rlcourse.nn.optimizers import descend

ACTIVATIONS = [None, "relu", "tanh", "sigmoid", "softmax", "softplus", "silu", "gelu", "elu", "leaky_relu", "selu"]


def seeds(quick, slow):
    return [*range(quick), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(quick, slow))]


class Scaled(layers.Dense):
    factor = 2.0

    def call(self, inputs):
        return self.factor * super().call(inputs)


def some(draw, **options):
    """Each option is usually left at its default."""
    return {name: value for name, value in options.items() if draw.random() < 0.2}


def on_vectors(draw, x):
    units, activation = draw.randint(2, 5), draw.choice(ACTIVATIONS)
    kinds = [
        lambda: layers.Dense(units, activation, **some(draw, use_bias=False, lora_rank=1, kernel_regularizer="l2"))(x),
        lambda: layers.BatchNormalization(**some(draw, center=False, scale=False, renorm=True, trainable=False))(x),
        lambda: layers.LayerNormalization(epsilon=0.1, **some(draw, center=False, scale=False))(x),
        lambda: layers.Normalization(**some(draw, invert=True, axis=None))(x),
        lambda: layers.ReLU(**some(draw, max_value=0.3, negative_slope=0.1, threshold=0.1))(x),
        lambda: layers.LeakyReLU(0.1)(layers.Rescaling(0.5, 0.1)(layers.Dropout(0.0)(x))),
        lambda: keras.Sequential([layers.Dense(units), layers.Activation(activation)])(x),
        lambda: layers.Concatenate()([x[:, :1], layers.Dense(units, activation)(x)]),
        lambda: draw.choice([layers.Add, layers.Multiply])()([x, layers.Dense(x.shape[1])(x)]),
        lambda: 0.5 * x - keras.ops.mean(x, axis=draw.choice([0, 1]), keepdims=True) + 1,
        lambda: dueling_sum(units)(layers.Dense(units + 1)(x)),
        lambda: Scaled(units)(x),
    ]
    return draw.choice(kinds)()


def from_images(draw):
    start = keras.Input((2, 6, 6), dtype=draw.choice(["float32", "float32", "int32"]))
    x = layers.Permute((2, 3, 1))(layers.Rescaling(0.5)(start))
    options = some(draw, padding="same", use_bias=False, **draw.choice([{"strides": 2}, {"dilation_rate": 2}]))
    x = layers.BatchNormalization(trainable=False, **some(draw, axis=1))(x)
    x = layers.Conv2D(2, draw.choice([2, (3, 2)]), activation=draw.choice(ACTIVATIONS), **options)(x)
    return [start], layers.Flatten(**some(draw, data_format="channels_first"))(x)


def from_sequences(draw):
    start, state = keras.Input((3, 2)), keras.Input((4,))
    options = some(draw, return_sequences=True, go_backwards=True, reset_after=False, activation="relu")
    output, last = layers.GRU(4, return_state=True, **options)(start, initial_state=state)
    return [start, state], layers.Concatenate()([layers.Flatten()(output), last])


def from_vectors(draw):
    starts = [keras.Input((3,)) for _ in range(draw.choice([1, 1, 2]))]
    branches = [on_vectors(draw, start) for start in starts]
    return starts, layers.Concatenate()(branches) if len(starts) > 1 else branches[0]


def generated_model(seed):
    draw = random.Random(seed)
    starts, x = draw.choice([from_vectors, from_vectors, from_images, from_sequences])(draw)
    for _ in range(draw.randint(0, 2)):
        x = on_vectors(draw, x)
    model = keras.Model(starts if len(starts) > 1 else starts[0], layers.Dense(2)(x))
    new_weights(draw, model)
    return model


def inputs_for(model, rng, rows):
    arrays = [rng.normal(0, 2, (rows, *start.shape[1:])).astype(np.float32) for start in model.inputs]
    return tuple(arrays) if len(arrays) > 1 else arrays[0]


def each(model, kind):
    return [layer for layer in model._flatten_layers() if isinstance(layer, kind)]


def new_weights(draw, model):
    rng = np.random.default_rng(draw.randrange(1000))
    for weight in model.weights:
        if weight.dtype == "float32":
            is_spread = "variance" in weight.name or "stddev" in weight.name
            weight.assign(rng.uniform(0.5 if is_spread else -0.7, 0.7, weight.shape))


def new_option(draw, model):
    changes = [(layer, "activation", keras.activations.tanh) for layer in each(model, layers.Dense)]
    changes += [(layer, "epsilon", 0.5) for layer in each(model, layers.BatchNormalization | layers.LayerNormalization)]
    changes += [(layer, "offset", -1.0) for layer in each(model, layers.Rescaling)]
    changes += [(layer, "max_value", 0.1) for layer in each(model, layers.ReLU)]
    changes += [(layer, "factor", 0.5) for layer in each(model, Scaled)]
    setattr(*draw.choice(changes))


def adapt(draw, model):
    for layer in each(model, layers.Normalization):
        layer.adapt(np.random.default_rng(draw.randrange(1000)).normal(1, 2, (5, layer.input.shape[1])))


def training_pass(draw, model):
    model(inputs_for(model, np.random.default_rng(draw.randrange(1000)), 4), training=True)


def quantize(draw, model):
    last = model.layers[-1]
    if not (last.quantization_mode or last.lora_enabled):
        draw.choice([lambda: last.quantize("int8"), lambda: last.enable_lora(1)])()
        new_weights(draw, model)


@pytest.mark.filterwarnings("ignore:Predicting eagerly.*keeps changing")
@pytest.mark.filterwarnings("error:Predicting eagerly.*(cannot|draws|iterator)")
@pytest.mark.parametrize("seed", seeds(12, 150))
def test_a_predictor_equals_its_model_after_any_edit(seed):
    model, draw, rng = generated_model(seed), random.Random(-seed), np.random.default_rng(seed)
    predict = rl.predictor(model)
    for edit in draw.sample([new_weights, new_option, adapt, training_pass, quantize], 3) + [None]:
        for rows in (3, draw.choice([1, 3, 40])):
            x = inputs_for(model, rng, rows)
            got, wanted = predict(x), model(x).numpy()
            quantized = model.layers[-1].quantization_mode  # Rounding may then move a number by a whole level.
            np.testing.assert_allclose(got, wanted, atol=(1e-2 if quantized else 1e-4) * max(1, np.abs(wanted).max()))
        if edit:
            edit(draw, model)


def test_many_of_the_generated_models_run_in_numpy_and_many_do_not():
    mirrored = []
    for seed in range(12):
        predict = rl.predictor(model := generated_model(seed))
        predict(inputs_for(model, np.random.default_rng(0), 2))
        mirrored.append(predict.is_mirrored)
    assert 3 <= sum(mirrored) <= 9


def generated_optimizer(draw):
    rate = draw.choice([0.02, optimizers.schedules.ExponentialDecay(0.02, 2, 0.5)])
    options = some(draw, weight_decay=0.1, loss_scale_factor=64.0, gradient_accumulation_steps=2)
    options |= draw.choice([{}, {}, {"global_clipnorm": 0.5}, {"use_ema": True, "ema_overwrite_frequency": 3}])
    # A large epsilon keeps these from turning rounding in a tiny gradient into a whole step.
    kinds = [(kind, {"epsilon": 0.01}) for kind in (optimizers.Adam, optimizers.RMSprop, optimizers.Adagrad)]
    kind, own = draw.choice([*kinds, (optimizers.SGD, {"momentum": 0.5})])
    optimizer = kind(rate, **own, **options)
    return optimizers.LossScaleOptimizer(optimizer, 8.0, 2) if draw.random() < 0.2 else optimizer


class Learner:
    def __init__(self, seed):
        self.draw = random.Random(seed)
        self.model, self.optimizer = generated_model(seed), generated_optimizer(self.draw)
        self.optimizer.build(self.model.trainable_weights)
        self.loss = keras.losses.Huber()
        self.options = {"agent": {"loss": [{"scale": 1.0}]}}
        self.shifts = [0.0] * 200
        self.table = np.zeros(3, np.float32)
        self.config = types.SimpleNamespace(inner=types.SimpleNamespace(flags=set()))

    def target(self, y):
        return self.options["agent"]["loss"][0]["scale"] * y + self.shifts[100] + self.table[1]

    def step(self, batch):
        config = self.config.inner
        with tf.GradientTape() as tape:
            outputs = self.model(batch["x"], training=True)
            wanted = self.target(-batch["y"] if "flip" in config.flags else batch["y"])
            loss = self.loss(wanted, outputs) + sum(self.model.losses)
        descend(self.optimizer, tape, loss, self.model)
        return {"loss": loss}


EDITS = [
    lambda it: it.options["agent"]["loss"][0].update(scale=3.0),
    lambda it: it.shifts.__setitem__(100, 2.0),
    lambda it: it.table.fill(-2),
    lambda it: it.config.inner.flags.add("flip"),
    lambda it: setattr(it, "target", lambda y: y + 3),
    lambda it: setattr(it, "loss", keras.losses.MeanAbsoluteError()),
    lambda it: setattr(getattr(it.optimizer, "inner_optimizer", it.optimizer), "weight_decay", 2.0),
    lambda it: [setattr(layer, "momentum", 0.5) for layer in each(it.model, layers.BatchNormalization)],
    lambda it: new_option(it.draw, it.model),
    lambda it: new_weights(it.draw, it.model),
    lambda it: adapt(it.draw, it.model),
]


@pytest.mark.parametrize("seed", seeds(1, 40))
def test_a_compiled_step_equals_the_plain_one_after_any_edit(seed):
    fast, plain, rng = Learner(seed), Learner(seed), np.random.default_rng(seed)
    update = rl.compiled(fast.step)
    for edit in random.Random(seed).sample(EDITS, 2) + [None]:
        batches = [{"x": inputs_for(plain.model, rng, 8), "y": np.float32(rng.normal(size=(8, 2)))} for _ in range(3)]
        with warnings.catch_warnings():
            warnings.simplefilter("error", rl.RlcourseWarning)  # All of these can be compiled.
            update(batches)
        losses = [plain.step(tf.nest.map_structure(tf.constant, batch))["loss"] for batch in batches]
        np.testing.assert_allclose(update.results["loss"], losses, rtol=1e-3, atol=1e-4)
        for ours, theirs in zip(fast.model.get_weights(), plain.model.get_weights(), strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=2e-4)
        if edit:
            edit(fast), edit(plain)


def test_without_the_private_interfaces_the_results_are_the_same(monkeypatch):
    for module, name in [(graphs, "_can_call_by_name"), (watched, "_counts_assignments"), (weights, "is_watching")]:
        monkeypatch.setattr(module, name, lambda: False)
    model = keras.Sequential([keras.Input((1,)), layers.Dense(1, None, False, "ones")])
    predict, update = rl.predictor(model), rl.compiled(lambda x: model.weights[0].assign_sub(x))
    x = np.ones((1, 1))
    for expected in (0, -1, -2):
        update(x)
        assert predict(x) == expected
    model.layers[0].activation = keras.activations.relu
    assert predict(x) == 0
