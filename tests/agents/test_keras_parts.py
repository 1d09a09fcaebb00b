"""The built-in agents with the user's own Keras objects, and as the parents of variants."""

import os
import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

import rlcourse as rl
from rlcourse.experiments.fingerprint import Fingerprint
from tests.helpers import QUICK, ROOT, Aim, AnySpaces, Counter, latest_weights, quick, run, spaces

pytestmark = pytest.mark.filterwarnings("error::rlcourse.RlcourseWarning")
STATE = np.float32([0.1, -0.3, 0.05, 0.4])


def small(outputs=2, *first, activation="tanh", inputs=4):
    return keras.Sequential([keras.Input((inputs,)), *first, layers.Dense(8, activation), layers.Dense(outputs)])


@pytest.fixture
def reloaded(tmp_path):
    return lambda agent, /, **parts: rl.load(agent.save(tmp_path / "agent.zip"), **parts)


def one_step(**options):
    """One update of Q = 0, from a terminal reward of 10. Returns the loss and the new Q."""
    model = keras.Sequential([keras.Input((1,)), layers.Dense(2, kernel_initializer="zeros")])
    agent = quick("DQN", Counter(), model=model, warmup_steps=0, update_every=1, gradient_steps=1, **options)
    agent.learn(rl.Transition([0], 0, 10.0, [0], True))
    return agent.metrics["loss"], agent.q_values([0])[0]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (lambda: {"optimizer": keras.optimizers.SGD(0.1)}, (100, 2.0)),
        (lambda: {"optimizer": "sgd", "learning_rate": 0.1}, (100, 1.0)),  # The gradient, 20, is clipped to 10.
        (lambda: {"optimizer": keras.optimizers.SGD(0.1), "td_loss": keras.losses.Huber(2.0)}, (18, 0.2)),
        (lambda: {"optimizer": keras.optimizers.SGD(0.1), "td_loss": keras.losses.huber}, (9.5, 0.1)),
        (lambda: {"learning_rate": keras.optimizers.schedules.PiecewiseConstantDecay([5], [0.5, 0.0])}, (100, 0.5)),
    ],
)
def test_optimizers_schedules_and_losses_take_the_step_worked_by_hand(options, expected):
    assert one_step(**options()) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("name", ["PPO", "TD3"])
def test_they_are_saved_and_a_schedule_carries_on(name, reloaded):
    schedule = keras.optimizers.schedules.PiecewiseConstantDecay([1], [0.01, 0.0])
    loss = {"value_loss" if name == "PPO" else "td_loss": keras.losses.Huber()}
    agent = quick(name, Aim(), optimizer=keras.optimizers.RMSprop(schedule), **loss)
    before = latest_weights(agent)
    run(agent, Aim(), steps=70)
    loaded = reloaded(agent)
    run(loaded, Aim(), steps=70)
    assert loaded.updates > agent.updates > 0 and isinstance(loaded.optimizer, keras.optimizers.RMSprop)
    assert np.array_equal(latest_weights(loaded), latest_weights(agent)) and not np.array_equal(
        before, latest_weights(agent)
    )
    assert loaded.value(0) == agent.value(0)


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("DQN", lambda: {"optimizer": keras.optimizers.SGD(0.1), "learning_rate": 0.2}, "rate of its own"),
        ("DQN", lambda: {"optimizer": "adan"}, "must be a Keras optimiser"),
        ("DQN", lambda: {"td_target": keras.losses.Huber()}, "td_loss and value_loss take"),
        ("DQN", lambda: {"model": keras.Sequential([layers.Dense(2, dtype="mixed_float16")])}, "float16.*float32"),
        ("TD3", lambda: dict.fromkeys(["critic", "critic2"], small(1, inputs=3)), "same weights"),
    ],
)
def test_what_cannot_be_honoured_is_refused(name, options, words):
    with pytest.raises(rl.RlcourseError, match=words):
        quick(name, Aim() if name == "TD3" else "CartPole-v1", **options())


@pytest.mark.parametrize("name", ["DQN", "PPO"])
def test_an_adapted_normalization_layer_trains_and_is_saved(name, reloaded):
    (scaling := layers.Normalization()).adapt(np.random.default_rng(0).normal(1, 0.1, (200, 4)))
    agent = quick(name, model=small(2, scaling))
    if name == "DQN":
        assert np.array_equal(agent.target(STATE[None]), agent.model(STATE[None]))
    run(agent, steps=70)
    assert np.array_equal(reloaded(agent).model(STATE[None]), agent.model(STATE[None]))


def test_set_weights_is_seen_by_acting_and_by_the_target():
    agent = quick("DQN", model=(model := small()))
    run(agent, steps=70, eval_every=35, eval_episodes=1)
    model.set_weights([weight + 1 for weight in model.get_weights()])
    np.testing.assert_allclose(agent.q_values(STATE), model(STATE[None])[0], rtol=1e-5)
    expected = model(STATE[None])
    run(agent, steps=1)
    assert np.array_equal(agent.target(STATE[None]), expected) and np.array_equal(model(STATE[None]), expected)


def test_a_shared_trunk_stays_shared_or_loading_refuses(reloaded):
    trunk = layers.Dense(8, "tanh", name="trunk")(inputs := keras.Input((4,)))
    actor, critic = (keras.Model(inputs, layers.Dense(size)(trunk)) for size in (2, 1))
    run(agent := quick("PPO", model=actor, critic=critic), steps=40)
    loaded = reloaded(agent)
    assert loaded.model.get_layer("trunk") is loaded.critic.get_layer("trunk")
    assert loaded.value(STATE) == agent.value(STATE)
    with pytest.raises(rl.RlcourseError, match="shared weights"):
        reloaded(agent, model=small(), critic=small(1))


def test_batch_normalization_sees_no_padding():
    normalization = layers.BatchNormalization(momentum=0.0)
    agent = quick("ActorCritic", Counter(5), critic=small(1, normalization, inputs=1), batch_size=5, init="keras")
    run(agent, Counter(5), steps=5)
    assert (normalization.moving_mean.numpy().item(), normalization.moving_variance.numpy().item()) == (2, 2)


def test_a_sweep_tells_models_apart_by_more_than_their_weights():
    def digest(**options):
        keras.utils.set_random_seed(0)
        return Fingerprint({"model": small(**options)}).digest

    assert digest() == digest() != digest(activation="relu")
    assert Fingerprint(keras.optimizers.SGD(0.1)).digest != Fingerprint(keras.optimizers.SGD(0.2)).digest


class Optimist(rl.DQN):
    class Settings(rl.DQN.Settings):
        bonus: float = 1.0
        n_steps = 1

    def targets(self, batch):
        return super().targets(batch) + self.settings.bonus


class Averaged(rl.DQN):
    def __init__(self, env, decay=0.5, **options):
        super().__init__(env, **options)
        self.decay, self.average = decay, tf.Variable(0.0)

    def gradient_step(self, batch):
        results = super().gradient_step(batch)
        self.average.assign(self.decay * self.average + results["loss"])
        return results


def test_a_variant_has_its_own_settings_and_loads_only_as_itself(reloaded):
    agent = Optimist(Counter(1), seed=0, bonus=4, **QUICK["DQN"] | {"learning_rate": 0.1, "epsilon_end": 1.0})
    run(agent, Counter(1), steps=1_000)
    assert agent.q_values([0]) == pytest.approx([5, 5], abs=0.05) and agent.settings.n_steps == 1
    with pytest.raises(rl.RlcourseError, match="agent=Optimist"):
        reloaded(agent)
    with pytest.raises(rl.RlcourseError, match="lacks its bonus"):
        reloaded(agent, agent=rl.DQN)
    loaded = reloaded(agent, agent=Optimist)
    assert (type(loaded), loaded.settings) == (Optimist, agent.settings)


def test_a_variants_own_default_beats_the_preset():
    assert (Optimist("MountainCar-v0").settings.n_steps, Optimist("MountainCar-v0").settings.gamma) == (1, 0.99)


def test_a_variant_keeps_its_own_arguments_and_attributes(reloaded):
    run(agent := Averaged("CartPole-v1", 0.25, seed=0, model=small(), **QUICK["DQN"]), steps=70)
    loaded = reloaded(agent, agent=Averaged)
    assert (loaded.decay, float(loaded.average), loaded.settings) == (0.25, float(agent.average), agent.settings)
    assert float(agent.average) > 0 and not agent.update.eager


def python(code, **variables):
    environment = {**os.environ, **variables}
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, env=environment, capture_output=True, text=True)
    return done.stdout + done.stderr


@pytest.mark.slow
def test_an_exported_policy_opens_without_rlcourse(tmp_path):
    dueling, sac = quick("DQN", dueling=True), quick("SAC", Aim(), normalize_observations=True)
    run(dueling, steps=100, eval_every=50, eval_episodes=1), run(sac, Aim(), steps=70, eval_every=35)
    dueling.best_weights = latest_weights(dueling) + 0.5
    dueling.export(tmp_path / "dueling.keras"), sac.export(tmp_path / "sac.keras")
    output = python(
        f"import os, sys, keras, numpy as np; os.chdir({str(tmp_path)!r}); load = keras.saving.load_model\n"
        f"np.save('q', load('dueling.keras')(np.array([{STATE.tolist()}])))\n"
        "np.save('a', load('sac.keras')(np.eye(2))); print('alone:', 'rlcourse' not in sys.modules)"
    )
    assert "alone: True" in output, output
    np.testing.assert_allclose(np.load(tmp_path / "q.npy")[0], dueling.q_values(STATE), rtol=1e-5)
    np.testing.assert_allclose(np.load(tmp_path / "a.npy"), [sac.act(0), sac.act(1)], rtol=1e-5)


@pytest.mark.parametrize(
    ("name", "value"),
    [("image_data_format", "channels_first"), ("dtype_policy", "mixed_float16"), ("floatx", "float64")],
)
def test_global_keras_settings_do_not_change_a_default_agent(name, value):
    def trained():
        env = AnySpaces(spaces.Box(0, 255, (6, 6, 2), np.uint8), spaces.Discrete(2))
        run(agent := quick("DQN", env, dueling=True, batch_size=4), env, steps=60)
        return latest_weights(agent)

    expected, usual, change = trained(), getattr(keras.config, name)(), getattr(keras.config, f"set_{name}")
    change(value)
    try:
        np.testing.assert_allclose(trained(), expected, atol=1e-6)
        assert value in str(getattr(keras.config, name)())
    finally:
        change(usual)


def test_another_backend_is_refused():
    assert "Keras is set to use jax" in python("import rlcourse; rlcourse.DQN('CartPole-v1')", KERAS_BACKEND="jax")


@pytest.mark.slow
def test_a_model_on_another_device_keeps_xla():
    output = python(
        "import warnings, keras, tensorflow as tf, rlcourse as rl; from tests.helpers import quick, run\n"
        "warnings.simplefilter('error', rl.RlcourseWarning)\n"
        "tf.config.set_logical_device_configuration(\n"
        "    tf.config.list_physical_devices('CPU')[0], [tf.config.LogicalDeviceConfiguration()] * 2)\n"
        "with tf.device('/CPU:1'): model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(2)])\n"
        "run(agent := quick('DQN', model=model), steps=80)\n"
        "print('updates:', agent.updates, 'xla:', [key[-1] for key in rl.nn.fast.graphs._cache])"
    )
    assert "updates: 8 xla: [True]" in output, output


class Bare(keras.Model):
    def __init__(self):
        super().__init__()
        self.out = layers.Dense(2)

    def call(self, inputs):
        return self.out(inputs)


@pytest.mark.parametrize("make", [Bare, lambda: small(2, layers.Lambda(lambda x: 2 * x))])
def test_a_model_with_code_in_it_gets_a_target_network(make):
    agent = quick("DQN", model=make())
    assert np.array_equal(agent.target(STATE[None]), agent.model(STATE[None]))
    assert not set(map(id, agent.target.weights)) & set(map(id, agent.model.weights))
