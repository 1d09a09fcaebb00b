import random

import keras
import numpy as np
import pytest
import tensorflow as tf

import rlcourse as rl
from rlcourse.agents import dqn
from rlcourse.nn.fast import graphs
from rlcourse.nn.fast.flat_adam import FlatAdam
from rlcourse.nn.optimizers import descend, make_optimizer
from tests.helpers import latest_weights, quick, run, vector_of

SCALE = 1.0


def test_adam_takes_the_steps_that_keras_takes():
    rng = np.random.default_rng(0)
    ours, theirs = ([keras.Variable(np.ones(shape, np.float32)) for shape in [(2, 3), (3,)]] for _ in range(2))
    adam, reference = FlatAdam(ours, 0.1, 2.0), keras.optimizers.Adam(0.1, global_clipnorm=2.0)
    for _ in range(5):
        gradients = [tf.constant(rng.normal(size=weight.shape), tf.float32) for weight in ours]
        adam.apply_gradients(zip(gradients, ours)), reference.apply(gradients, theirs)
    for mine, wanted in zip(ours, theirs):
        np.testing.assert_allclose(mine.numpy(), wanted.numpy(), atol=1e-5)


def test_agents_of_one_shape_share_a_compilation_but_not_weights():
    first = quick("DQN", hidden=(7,))
    run(first, steps=100)
    known, weights = set(graphs._cache), first.model.get_weights()[0]
    run(quick("DQN", hidden=(7,), seed=1, learning_rate=0.5), steps=100)
    assert set(graphs._cache) == known
    assert np.array_equal(first.model.get_weights()[0], weights)


def test_agents_with_keras_optimisers_share_one_too():
    run(quick("DQN", optimizer="rmsprop", max_grad_norm=1.0), steps=100)
    known = set(graphs._cache)
    run(quick("DQN", optimizer="rmsprop", max_grad_norm=1.0, seed=1), steps=100)
    assert set(graphs._cache) == known


def scaled_loss(values, targets):
    return SCALE * tf.square(targets - values)


def test_a_changed_global_is_never_served_from_an_old_compilation(monkeypatch):
    agent = quick("DQN", td_loss=scaled_loss)
    assert run(agent, steps=100).episodes == run(quick("DQN"), steps=100).episodes
    assert agent.metrics["loss"] > 0
    monkeypatch.setitem(globals(), "SCALE", 0.0)
    for trained in (agent, quick("DQN", td_loss=scaled_loss)):
        run(trained, steps=100)
        assert trained.metrics["loss"] == 0
        assert not trained.update.eager


def with_numpy(rewards, next_values, terminated, discounts):
    return rewards + discounts * np.where(terminated, 0, next_values)


def with_noise(rewards, next_values, terminated, discounts):
    return rewards + np.random.normal()


def with_rare_noise(rewards, next_values, terminated, discounts):
    return rewards + (random.random() < 1e-9)


def differs_compiled(rewards, next_values, terminated, discounts):
    return rewards + float(tf.executing_eagerly())


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (with_numpy, "cannot be compiled"),
        (with_noise, "random"),
        (with_rare_noise, "random"),
        (differs_compiled, "different"),
    ],
)
def test_a_doubtful_function_trains_eagerly_with_one_line_on_why(function, words):
    agent = quick("DQN", td_target=function)
    with pytest.warns(rl.RlcourseWarning, match=f"eagerly.*td_target.*{words}") as caught:
        run(agent, steps=80)
    assert sum(issubclass(warning.category, rl.RlcourseWarning) for warning in caught) == 1
    assert agent.updates == 8


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        (
            {"td_loss": lambda values, targets: tf.square(targets[:, None] - values)},
            r"td_loss returned shape \(64, 64\)",
        ),
        ({"td_loss": lambda values, targets: np.square(targets - values)}, "No gradient"),
        ({"td_target": lambda *_: None}, "td_target returned None"),
        ({"epsilon_greedy": lambda *_: 7}, "below 2"),
    ],
)
def test_a_broken_function_is_named(parts, words):
    with pytest.raises(rl.RlcourseError, match=words):
        run(quick("DQN", **parts), steps=80)


def test_a_nan_loss_stops_the_run_and_keeps_the_weights():
    agent = quick("DQN", init="keras", td_loss=lambda values, targets: dqn.td_loss(values, targets) * np.nan)
    before = latest_weights(agent)
    with pytest.raises(rl.NotFiniteError, match="after 59 steps.*loss is nan.*your td_loss"):
        run(agent)
    assert np.array_equal(latest_weights(agent), before)
    assert np.array_equal(vector_of(agent.target), before)
    assert agent.history.stopped == "error" and agent.history.returns


def test_without_xla_the_result_is_the_same(monkeypatch):
    compiled, plain = quick("DQN"), quick("DQN")
    run(compiled, steps=100)
    usual = graphs.trace

    def without_xla(function, specs, *, xla=False):
        if xla:
            raise tf.errors.UnimplementedError(None, None, "No XLA in this build.")
        return usual(function, specs)

    monkeypatch.setattr(graphs, "xla_works", lambda: False)
    monkeypatch.setattr(graphs, "trace", without_xla)
    monkeypatch.setattr(graphs, "_cache", type(graphs._cache)())
    run(plain, steps=100)
    np.testing.assert_allclose(latest_weights(plain), latest_weights(compiled), atol=2e-4)


def test_an_operation_that_xla_lacks_runs_as_a_plain_graph():
    def through_a_string(rewards, next_values, terminated, discounts):
        return tf.strings.to_number(tf.strings.as_string(rewards))

    agent = quick("DQN", td_target=through_a_string)
    with pytest.warns(rl.RlcourseWarning, match="plain graph"):
        run(agent, steps=80)
    assert agent.updates == 8 and not agent.update.eager


def test_a_built_in_agent_honours_a_layer_that_is_frozen_later():
    agent = quick("DQN", optimizer="adam")
    run(agent, steps=80)
    first, *_, last = (layer for layer in agent.model.layers if isinstance(layer, keras.layers.Dense))
    first.trainable = False
    before = first.kernel.numpy(), last.kernel.numpy()
    run(agent, steps=80)
    assert np.array_equal(first.kernel.numpy(), before[0]) and not np.array_equal(last.kernel.numpy(), before[1])


@pytest.mark.parametrize(
    "scaling",
    [
        lambda: keras.optimizers.SGD(0.1, loss_scale_factor=1024.0, global_clipnorm=9.0),
        lambda: keras.optimizers.LossScaleOptimizer(keras.optimizers.SGD(0.5)),
    ],
)
def test_loss_scaling_changes_no_step(scaling):
    weight = keras.Variable(1.0)
    optimizer = make_optimizer(scaling(), [weight], 0.1, 9.0)
    for slope, expected in [(2.0, 0.8), (100.0, -0.1)]:  # The second is clipped to 9.
        with tf.GradientTape() as tape:
            loss = slope * weight
        descend(optimizer, tape, loss, [weight])
        assert weight.numpy() == pytest.approx(expected, abs=1e-5)


def test_an_average_that_would_never_be_used_is_refused():
    with pytest.raises(rl.RlcourseError, match="ema_overwrite_frequency"):
        quick("DQN", optimizer=keras.optimizers.SGD(use_ema=True))
