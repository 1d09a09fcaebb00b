from functools import partial

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

import rlcourse as rl
from rlcourse.nn.fast import weights
from rlcourse.nn.models import dueling_sum

X = np.random.default_rng(0).normal(size=(7, 6)).astype(np.float32)


class Doubled(layers.Dense):
    def call(self, inputs):
        return 2 * super().call(inputs)


class TwoHeads(keras.Model):
    def __init__(self):
        super().__init__()
        self.trunk, self.policy, self.value = layers.Dense(5, "tanh"), layers.Dense(2), layers.Dense(1)

    def call(self, inputs):
        hidden = self.trunk(inputs)
        return self.policy(hidden), self.value(hidden)


def chain(*parts):
    return keras.Sequential([keras.Input((6,)), *parts])


def adapted():
    (layer := layers.Normalization()).adapt(3 * X + 5)
    return layer


def residual():
    inputs = keras.Input((6,))
    return keras.Model(inputs, {"sum": layers.Dense(6)(inputs) + inputs})


MODELS = {
    "dueling": (lambda: chain(layers.Rescaling(0.5, 1), layers.Dropout(0.5), layers.Dense(4), dueling_sum(3)), True),
    "nested": (lambda: chain(keras.Sequential([layers.Dense(5, use_bias=False), layers.ReLU()])), True),
    "activations": (lambda: chain(*(layers.Dense(4, a) for a in ("gelu", "elu", "silu", "sigmoid", "softmax"))), True),
    "more": (lambda: chain(layers.Dense(4, "leaky_relu"), layers.LeakyReLU(0.1), layers.Dense(3, "softplus")), True),
    "normalizing": (lambda: chain(adapted(), layers.Dense(4), layers.LayerNormalization()), True),
    "subclass": (TwoHeads, True),
    "capped": (lambda: chain(layers.Dense(5), layers.ReLU(max_value=0.1)), False),
    "own layer": (lambda: chain(adapted(), layers.BatchNormalization(), Doubled(3)), False),
    "branches": (residual, True),
}


def assert_same(ours, theirs):
    keras.tree.map_structure(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-5), ours, theirs)


@pytest.mark.parametrize("name", MODELS)
def test_it_gives_what_keras_gives(name):
    make, mirrored = MODELS[name]
    model, rng = make(), np.random.default_rng(0)
    predict = rl.predictor(model)
    assert_same(predict(X), model(X))
    for weight in model.trainable_weights:
        weight.assign(rng.uniform(-1, 1, weight.shape))
    assert_same(predict(X), model(X))
    assert predict.is_mirrored == mirrored


def by_fit(model):
    model.compile("sgd", "mse")
    model.fit(X, X[:, :2], verbose=0)


def by_a_function_with_no_inputs_or_outputs(model):
    @tf.function
    def nudge():
        model.weights[-1].assign_add(tf.ones(2))

    return nudge


def by_compiled(model):
    update = rl.compiled(lambda x: {"sum": model.weights[-1].assign_add(x)})
    return lambda: update(np.ones(2))


def by_adapt(model):
    rng = np.random.default_rng(0)
    return lambda: model.layers[0].adapt(rng.normal(size=(3, 6)))


CHANGES = {
    "set_weights": lambda model: lambda: model.set_weights([w + 1 if w.ndim else w for w in model.get_weights()]),
    "assign": lambda model: partial(model.weights[-1].value.assign_add, tf.ones(2)),
    "optimizer": lambda model: lambda: keras.optimizers.SGD(1.0).apply([tf.ones(2)], [model.weights[-1]]),
    "fit": lambda model: lambda: by_fit(model),
    "tf.function": by_a_function_with_no_inputs_or_outputs,
    "compiled": by_compiled,
    "adapt": by_adapt,
}


@pytest.mark.parametrize("last", [layers.Dense, Doubled], ids=["in NumPy", "compiled"])
@pytest.mark.parametrize("how", CHANGES)
def test_it_never_answers_from_old_weights(how, last):
    model = chain(adapted(), last(2))
    predict, change = rl.predictor(model), CHANGES[how](model)
    for _ in range(2):  # The second time, nothing is traced or built.
        before = predict(X)
        change()
        after = predict(X)
        assert not np.allclose(before, after)
        assert_same(after, model(X))


def test_it_reads_no_variable_while_nothing_runs(monkeypatch):
    predict = rl.predictor(chain(layers.Dense(2)))
    expected = predict(X)
    monkeypatch.setattr(weights, "read", None)
    assert np.array_equal(predict(X), expected)


def test_several_inputs():
    inputs = [keras.Input((6,)), keras.Input((1,))]
    model = keras.Model(inputs, layers.Dense(1)(layers.Concatenate()(inputs)))
    predict = rl.predictor(model)
    assert_same(predict([X, X[:, :1]]), model([X, X[:, :1]]))
    assert predict.is_mirrored


def test_named_inputs_and_a_gru_step_run_in_numpy():
    inputs = {"seen": keras.Input((6,), name="seen"), "memory": keras.Input((3,), name="memory")}
    output, state = layers.GRU(3, return_state=True)(inputs["seen"][:, None], initial_state=inputs["memory"])
    model = keras.Model(inputs, {"value": layers.Dense(1)(output), "memory": state})
    predict, batch = rl.predictor(model), {"seen": X, "memory": X[:, :3]}
    for _ in range(2):
        assert_same(predict(batch), model(batch))
    assert predict.is_mirrored


def test_a_stateful_model_moves_on_once_for_each_call():
    model = keras.Sequential([keras.Input(batch_shape=(7, 1, 6)), layers.GRU(4, stateful=True)])
    expected = [model(X[:, None]) for _ in range(3)]
    model.layers[0].reset_state()
    predict = rl.predictor(model)
    assert_same([predict(X[:, None]) for _ in range(3)], expected)


def test_an_option_that_a_later_keras_adds_is_left_to_keras(monkeypatch):
    usual = layers.Dense.get_config
    for value, mirrored in [(None, True), (2, False)]:
        monkeypatch.setattr(layers.Dense, "get_config", lambda layer, value=value: usual(layer) | {"novel": value})
        predict = rl.predictor(chain(layers.Dense(2)))
        predict(X)
        assert predict.is_mirrored == mirrored


def test_small_and_large_batches_of_images_agree():
    model = keras.Sequential([keras.Input((42, 42, 4)), layers.Conv2D(2, 4, 2), layers.Flatten(), layers.Dense(2)])
    predict, images = rl.predictor(model), np.random.default_rng(0).random((40, 42, 42, 4), np.float32)
    for rows in (1, 40, 2):
        assert_same(predict(images[:rows]), model(images[:rows]))


def test_mistakes_are_explained():
    predict = rl.predictor(chain(layers.Dense(2)))
    predict(X)
    with pytest.raises(rl.RlcourseError, match=r"observation\[None\]"):
        predict(X[0])
    with pytest.raises(rl.RlcourseError, match="float64.*float32"):
        rl.predictor(chain(layers.Dense(2, dtype="float64")))(X)
    with pytest.raises(rl.RlcourseError, match="needs a Keras model"):
        rl.predictor(len)


class Tempered(TwoHeads):
    temperature = 1.0

    def call(self, inputs):
        return super().call(inputs)[0] / self.temperature


def test_it_follows_the_models_attributes_and_new_layers():
    predict = rl.predictor(model := Tempered())
    with pytest.warns(rl.RlcourseWarning, match="temperature, which keeps changing"):
        for temperature in range(1, 7):
            model.temperature = float(temperature)
            assert_same(predict(X), model(X))
    predict = rl.predictor(model := chain(layers.Dense(2)))
    predict(X)
    for layer in (layers.Dense(3), layers.Softmax()):
        model.add(layer)
        assert_same(predict(X), model(X))
